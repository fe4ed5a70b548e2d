"""The standings and the matrix as HTML tables, which the app and the report both show."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slicewise.core.analysis.ranking.order import Standing
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.wording import behind_in_words, marks_of, standing_in_words
from slicewise.core.analysis.scoring.wording import interval_text, signed_text, value_text
from slicewise.core.phrases import counted, short_name
from slicewise.core.tasks.metrics import Metric
from slicewise.report.ranking_text import SYMBOLS, own_interval
from slicewise.report.tables import LONGEST_NAME, line, sentence_for_readers
from slicewise.report.templates import template

# Gives the address that a model's figure leads to, on a slice or on all samples.
LinkTo = Callable[[str, str | None], str | None]

_VERDICT_SYMBOLS = {"pass": "✔", "fail": "✖", "undecided": "◆"}
_IN_SIGHT = 7  # with more models across, a row counts those that are worse
_FAINTEST, _STRONGEST = 14, 42  # the percentages of colour in a cell's tint


def _no_link(model: str, slice_name: str | None) -> None:
    return None


def style() -> Markup:
    """Return the CSS of both tables."""
    return Markup(template("ranking.css").render())


def standings_html(
    ranking: Ranking,
    colours: Mapping[str, str],
    *,
    link_to: LinkTo = _no_link,
    waits: bool = True,
    most: int | None = None,
) -> Markup:
    """Return a table of the models in order, with their intervals, ties and verdicts.

    Args:
        ranking: The ranking.
        colours: Each model's colour, by name.
        link_to: Gives the address of each verdict.
        waits: Whether to work out the verdicts and doubts. Otherwise a verdict that is not ready
            shows as "Checking".
        most: The most rows, or None for all.
    """
    metric, standings = ranking.metric, ranking.standings[:most]
    bars = _bars(standings)
    rows = [
        {
            "rank": each.rank,
            "name": line(each.entry.name, LONGEST_NAME),
            "colour": colours[each.entry.name],
            "marks": [line(mark, LONGEST_NAME) for mark in marks_of(each)],
            "doubts": [line(d.note.finding) for d in ranking.doubts(each.entry.name)]
            if waits
            else [],
            "value": value_text(each.value, metric) if each.entry.scored else "",
            "interval": own_interval(each, metric),
            "bar": bars.get(each),
            "standing": line(standing_in_words(each, metric), 200),
            "is_tied": each.is_tied,
            "gap": _gap(each, metric),
            "verdict": _verdict(ranking, each, waits),
            "link": link_to(each.entry.name, None),
        }
        for each in standings
    ]
    baseline = ranking.baseline and short_name(line(ranking.baseline, LONGEST_NAME))
    return _rendered("standings", rows=rows, metric=line(metric.title, 40), baseline=baseline)


def _gap(standing: Standing, metric: Metric) -> str:
    """Return the interval of the gap to the best, or for a tie its size.

    The interval has no correction, so that of a tie may exclude zero and seem to contradict it.
    """
    if standing.is_tied:
        return behind_in_words(standing, metric) if standing.gap else ""
    return interval_text(*standing.gap_interval, metric) if standing.gap_interval else ""


def _verdict(ranking: Ranking, standing: Standing, waits: bool) -> dict[str, str] | None:
    name = standing.entry.name
    if not (waits or ranking.is_verdict_ready(name)):
        return {"outcome": "checking", "symbol": "…", "reason": ""}
    if (verdict := ranking.verdict_of(name)) is None:
        return None
    reason = sentence_for_readers(verdict.reason)
    return {
        "outcome": verdict.outcome,
        "symbol": _VERDICT_SYMBOLS[verdict.outcome],
        "reason": reason,
    }


def _bars(standings: Sequence[Standing]) -> dict[Standing, list[float]]:
    """Return where each model's interval starts, its value lies, and it ends, from 0 to 100.

    A model with no interval of its own gets that of its gap to the best.
    """
    ends = {}
    for each in (each for each in standings if each.rank):
        around = [each.value - (each.gap or 0) + end for end in each.gap_interval or ()]
        low, high = each.interval or around or (each.value, each.value)
        ends[each] = np.array([low, each.value, high])
    if not ends:
        return {}
    least, most = np.min(list(ends.values())), np.max(list(ends.values()))
    if most == least:
        return {each: [50.0] * 3 for each in ends}
    return {
        each: (100 * (own - least) / (most - least)).round(1).tolist() for each, own in ends.items()
    }


def matrix_html(
    cells: pd.DataFrame,
    metric: Metric,
    slices: Sequence[str],
    colours: Mapping[str, str],
    *,
    baseline: str | None,
    link_to: LinkTo = _no_link,
) -> Markup:
    """Return a table with slices down and models across.

    Args:
        cells: What `Ranking.matrix` gave, or the rows of some of its models.
        metric: The metric that it holds.
        slices: The slices to show, in order.
        colours: Each model's colour, by name.
        baseline: The baseline's name, if there is one.
        link_to: Gives the address of each cell.
    """
    models = list(dict.fromkeys(cells["model"]))
    largest = cells["change"][cells["status"].isin(["worse", "better"])].abs().max()
    shown = cells[cells["slice"].isin(slices)].to_dict("records")
    by_place = {(cell["slice"], cell["model"]): cell for cell in shown}
    rows = [
        {
            "name": line(name, LONGEST_NAME),
            "samples": counted(by_place[name, models[0]]["samples"], "sample"),
            "worse": sum(by_place[name, model]["status"] == "worse" for model in models)
            if len(models) > _IN_SIGHT
            else 0,
            "cells": [
                _cell(by_place[name, model], metric, largest) | {"link": link_to(model, name)}
                for model in models
            ],
        }
        for name in slices
    ]
    columns = [
        {
            "name": line(name, LONGEST_NAME),
            "short": short_name(line(name, 10 * LONGEST_NAME)),
            "colour": colours[name],
            "is_baseline": name == baseline,
        }
        for name in models
    ]
    return _rendered("matrix", rows=rows, columns=columns, metric=line(metric.title, 40))


def _cell(cell: dict[Any, Any], metric: Metric, largest: float) -> dict[str, Any]:
    status = cell["status"] if cell["status"] in SYMBOLS else ""
    has_change = not np.isnan(cell["change"])
    tint = 0
    if status in ("worse", "better"):
        tint = round(_FAINTEST + (_STRONGEST - _FAINTEST) * abs(cell["change"]) / largest)
    tip = status.capitalize()
    if not np.isnan(cell["low"]):
        tip += f". Likely {interval_text(cell['low'], cell['high'], metric)}{metric.unit}"
    return {
        "value": "–" if np.isnan(cell["value"]) else value_text(cell["value"], metric),  # noqa: RUF001
        "change": signed_text(cell["change"], metric) if has_change else "",
        "status": status.replace(" ", "-"),
        "symbol": SYMBOLS.get(status, ""),
        "tint": tint,
        "tip": tip.removeprefix(". "),
    }


def _rendered(name: str, **parts: Any) -> Markup:
    return Markup(template(f"ranking_{name}.html").render(parts))
