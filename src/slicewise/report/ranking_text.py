"""A ranking as tables of text, for the shell and for Markdown."""

from collections.abc import Iterator

import pandas as pd

from slicewise.core.analysis.ranking.order import Standing
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.wording import marks_of, standing_in_words
from slicewise.core.analysis.scoring.wording import (
    interval_text,
    signed_text,
    value_text,
)
from slicewise.core.phrases import short_name
from slicewise.core.tasks.metrics import Metric
from slicewise.report.tables import Table, table

SYMBOLS = {"worse": "▼", "undecided": "◆", "no worse": "●", "better": "▲"}
LEGEND = "▼ worse by more than the margin, ◆ undecided, ● no worse, ▲ better"
_GRAVEST_FIRST = {"worse": 0, "undecided": 1}


def own_interval(standing: Standing, metric: Metric) -> str:
    """Format the interval of a model's own value, or nothing if it has none."""
    if standing.interval is None:
        return ""
    return " to ".join(value_text(end, metric) for end in standing.interval)


def standings_table(ranking: Ranking, most: int) -> Table:
    """Return a row for each of the first `most` models, with any verdict."""
    metric, verdicts = ranking.metric, ranking.verdicts
    headers = ["Rank", "Model", "Standing", *(["Verdict"] if verdicts else [])]
    rows = []
    for each in ranking.standings:
        name, marks = each.entry.name, ", ".join(marks_of(each))
        row = [str(each.rank or ""), f"{name} ({marks})" if marks else name]
        row.append(standing_in_words(each, metric))
        if verdicts:
            row.append(verdicts[name].outcome if name in verdicts else "")
        gap = interval_text(*each.gap_interval, metric) if each.gap_interval else ""
        figures = value_text(each.value, metric), own_interval(each, metric)
        rows.append([*row, *figures, gap])
    figures_named = [metric.label, "95% interval", "Gap to the best, 95%"]
    every, words = [*headers, *figures_named], len(headers)
    kept = [at for at in range(len(every)) if at <= words or any(row[at] for row in rows)]
    cells = ([row[at] for at in kept] for row in rows)
    return table([every[at] for at in kept], cells, len(rows), most, words=words)


def worst_first(cells: pd.DataFrame, metric: Metric) -> list[str]:
    """Return the slices of a matrix: all samples, and then the gravest loss of any model first."""
    names = list(dict.fromkeys(cells["slice"]))
    gain = cells["change"] * (1 if metric.higher_is_better else -1)
    gravity = cells["status"].map(_GRAVEST_FIRST).fillna(len(_GRAVEST_FIRST))
    ordered = cells.assign(gain=gain, gravity=gravity).sort_values(
        ["gravity", "gain"], kind="stable"
    )
    return list(dict.fromkeys([*names[:1], *ordered["slice"]]))


def matrix_tables(ranking: Ranking, across: int, most: int) -> Iterator[Table]:
    """Yield the matrix, worst slice first, or nothing if the suite has no slice.

    Args:
        ranking: The ranking.
        across: The most models in one table.
        most: The most slices.
    """
    cells, metric = ranking.matrix(), ranking.metric
    if not ranking.slice_names or cells.empty:
        return
    texts = {}
    for cell in cells.to_dict("records"):
        text = value_text(cell["value"], metric)
        if pd.notna(cell["change"]):
            text += f" {SYMBOLS.get(cell['status'], '')} {signed_text(cell['change'], metric)}"
        texts[cell["slice"], cell["model"]] = text
    slices, models = worst_first(cells, metric), list(dict.fromkeys(cells["model"]))
    for start in range(0, len(models), across):
        shown = models[start : start + across]
        rows = ([name, *(texts[name, model] for model in shown)] for name in slices)
        yield table([f"{metric.label} on", *map(short_name, shown)], rows, len(slices), most)
