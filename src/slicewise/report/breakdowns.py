"""The parts of a report on gaps between groups, on time, and on raw scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from slicewise.charts.breakdowns import metric_by_group, metric_over_time, outcome_by_score
from slicewise.core.analysis.breakdown import wording
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.timeline import Timeline
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.report.figures import chart_image, labelled
from slicewise.report.tables import LONGEST_NAME, line, slices_on_as_text, table_of_text

_WIDTH = 760
_MOST_GAPS, _MOST_ROWS, _MOST_PAIRS, _MOST_PERIODS_DRAWN = 6, 60, 10, 400


def gap_sections(every: Sequence[Gaps], colours: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the words, the chart and the tables of each of the first few gaps."""
    return [
        {
            "words": line(wording.gaps_in_words(gaps)),
            "chart": chart_image(
                metric_by_group(labelled(gaps.groups, "group"), gaps.metric, colours), _WIDTH
            ),
            "groups": table_of_text(wording.groups_as_text(gaps), _MOST_ROWS),
            "caveats": line(wording.caveats_in_words(gaps)),
            "pairs": table_of_text(wording.pairs_as_text(gaps), _MOST_PAIRS, 1 + gaps.is_paired),
        }
        for gaps in every[:_MOST_GAPS]
    ]


def time_section(timeline: Timeline, colours: Mapping[str, str]) -> dict[str, Any]:
    """Return the title, the chart and the table of a metric over time."""
    metric, drawn = timeline.metric, timeline.table.tail(_MOST_PERIODS_DRAWN)
    title = f"{metric.label} by {timeline.period} of {timeline.column}"
    if len(drawn) < len(timeline.table):
        title += f", with the last {len(drawn):,} in the chart"
    return {
        "title": line(title, 2 * LONGEST_NAME),
        "chart": chart_image(metric_over_time(drawn, metric, colours), _WIDTH, 320),
        "table": table_of_text(wording.periods_as_text(timeline.table, metric), _MOST_ROWS),
    }


def slices_section(result: Evaluation | Comparison, key: str) -> dict[str, Any]:
    """Return the title and the table of the slices on a further metric."""
    title, shown = slices_on_as_text(result, key)
    return {"title": line(title, LONGEST_NAME), "table": table_of_text(shown, _MOST_ROWS, words=2)}


def raw_score_charts(models: Mapping[str, Evaluation], by: str | None) -> dict[str, str]:
    """Draw the outcome rate by score, for each model that states no probabilities."""
    every = {name: each.outcome_rates(by) for name, each in models.items() if each.has_raw_scores}
    return {
        name: chart_image(outcome_by_score(_with_short_names(rates)), _WIDTH, 320)
        for name, rates in every.items()
        if rates is not None
    }


def _with_short_names(rates: pd.DataFrame) -> pd.DataFrame:
    names = rates[["group"]].drop_duplicates()
    short = dict(zip(names["group"], labelled(names, "group")["group"], strict=True))
    return rates.assign(group=rates["group"].map(short))
