"""The HTML report of a ranking. Its tables are cut, so its size does not grow with the data."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from slicewise.charts.curves import CAPTION
from slicewise.charts.style import model_colour
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.wording import METHOD, ranking_headline, verdicts_in_words
from slicewise.report.curves import curve_images
from slicewise.report.figures import labelled
from slicewise.report.ranking_grids import matrix_html, standings_html
from slicewise.report.ranking_text import LEGEND, worst_first
from slicewise.report.tables import LONGEST_NAME, line, sentence_for_readers
from slicewise.report.templates import template

_MOST_MODELS, _MOST_SLICES, _MOST_NOTES, _MOST_UP_FRONT = 50, 30, 30, 6
_MODELS_ACROSS = 7  # as many as fit a printed page
_MOST_CONFIGURATIONS = 4


def ranking_as_html(rankings: Sequence[Ranking], subtitle: str, colours: Sequence[str]) -> str:
    """Return a page with a section for each ranking.

    Args:
        rankings: Those of the same models, in different configurations.
        subtitle: A line of context.
        colours: The models' colours as `#rrggbb`, in the order of the first ranking, if any.
    """
    names = rankings[0].models["model"]
    every = {name: model_colour(at + 1) for at, name in enumerate(names)} | dict(
        zip(names, colours, strict=False)
    )
    return template("ranking_page.html").render(
        sections=[_section(each, every) for each in rankings[:_MOST_CONFIGURATIONS]],
        subtitle=line(subtitle, 2 * LONGEST_NAME),
        made=f"{datetime.now().astimezone():%Y-%m-%d}",
        version=version("slicewise"),
        legend=LEGEND,
        method=METHOD,
        about_curves=CAPTION,
    )


def _section(ranking: Ranking, colours: Mapping[str, str]) -> dict[str, Any]:
    cells, metric = ranking.matrix(), ranking.metric
    slices, models = (
        worst_first(cells, metric),
        list(dict.fromkeys(cells["model"]))[: 2 * _MODELS_ACROSS],
    )
    parts = (models[at : at + _MODELS_ACROSS] for at in range(0, len(models), _MODELS_ACROSS))
    matrices = [
        matrix_html(
            cells[cells["model"].isin(part)],
            metric,
            slices[:_MOST_SLICES],
            colours,
            baseline=ranking.baseline,
        )
        for part in (parts if ranking.slice_names else ())
    ]
    return {
        "configuration": line(ranking.configuration, LONGEST_NAME),
        "samples": ranking.samples,
        "headline": line(ranking_headline(ranking)),
        "verdicts": line(verdicts_in_words(ranking)) if ranking.verdicts else "",
        "warnings": [sentence_for_readers(note) for note in ranking.notes if note.is_warning][
            :_MOST_UP_FRONT
        ],
        "standings": standings_html(ranking, colours, most=_MOST_MODELS),
        "more_models": max(len(ranking.standings) - _MOST_MODELS, 0),
        "matrices": matrices,
        "more_columns": cells["model"].nunique() - len(models),
        "more_slices": max(len(slices) - _MOST_SLICES, 0),
        "curves": _curves(ranking, colours),
        "notes": [sentence_for_readers(note) for note in ranking.notes][:_MOST_NOTES],
    }


def _curves(ranking: Ranking, colours: Mapping[str, str]) -> list[tuple[str, str]]:
    models = ranking.single_models
    labels = labelled(pd.DataFrame({"model": list(models)}), "model")["model"]
    return curve_images(
        dict(zip(labels, models.values(), strict=True)),
        {label: colours[name] for label, name in zip(labels, models, strict=True)},
    )
