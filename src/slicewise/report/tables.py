"""Results as rows of text, cut to a length that bounds the size of any report."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from slicewise.core.analysis.breakdown.wording import INTERVAL, slices_as_text
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    flips_in_words,
    interval_text,
    signed_text,
    value_text,
    without_idle_intervals,
)
from slicewise.core.messages import without_hints
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import Metric, metric_named

LONGEST_NAME, LONGEST_SENTENCE = 120, 700
_WORST_FIRST = ["worse", "undecided", "no worse", "better"]
# A message names its file as "PATH: ", at its own start or at that of a sentence within another.
_FOLDERS_OF_A_FILE = re.compile(
    r"(?:^|(?<=[.:] ))(?:/|\\\\|~/|[A-Za-z]:[/\\])(?:[^:]*[/\\])?(?=[^:/\\]+[/\\]?: )"
)


@dataclass(frozen=True, slots=True)
class Table:
    """A table of text for a report.

    Attributes:
        headers: The column headers.
        rows: The cells of each row that is shown.
        words: How many columns at the left hold words, and not numbers.
        left_out: How many rows were cut.
    """

    headers: Sequence[str]
    rows: list[list[str]]
    words: int
    left_out: int


def line(text: object, most: int = LONGEST_SENTENCE) -> str:
    """Return text as one line of at most `most` characters.

    Unprintable characters become spaces, since XML refuses some and others reverse the text.
    """
    whole = str(text)
    shown = "".join(char if char.isprintable() else " " for char in whole[:most])
    return shown if len(whole) <= most else f"{shown[:-1]}…"


def sentence(message: str) -> str:
    """Return a note or a finding as a `line`, with a file's name in place of its full path.

    A report is handed over, and must not tell how the machine that made it is laid out.

    >>> sentence("Warning: /home/me/test runs/v2.csv: it is empty.")
    'Warning: v2.csv: it is empty.'
    >>> sentence("On route = /api/orders, accuracy is worse: look at the samples.")
    'On route = /api/orders, accuracy is worse: look at the samples.'
    """
    return line(_FOLDERS_OF_A_FILE.sub("", message))


def sentence_for_readers(message: str) -> str:
    """Return a `sentence` without the shell's options, which a page's readers cannot give."""
    return sentence(without_hints(message))


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], total: int, most: int, words: int = 1
) -> Table:
    """Return a `Table` with its rows and cells cut to length.

    Args:
        headers: The column headers.
        rows: The cells of each row.
        total: The number of rows before any were cut.
        most: The most rows to keep.
        words: How many columns at the left hold words.
    """
    kept = [[line(cell, 300) for cell in row] for row in islice(rows, most)]
    headers, kept = without_idle_intervals(headers, kept)
    return Table([line(each, 40) for each in headers], kept, words, total - len(kept))


def table_of_text(shown: pd.DataFrame, most: int, words: int = 1) -> Table:
    """Return the first `most` rows of a frame whose cells are text already."""
    return table(shown.columns.tolist(), shown.to_numpy().tolist(), len(shown), most, words)


def _records(frame: pd.DataFrame, most: int) -> list[dict[Any, Any]]:
    return frame.head(most).to_dict("records")


def change_cells(row: dict[Any, Any], metric: Metric) -> list[str]:
    """Format a row's baseline, candidate, change and interval as four cells."""
    return [
        value_text(row["baseline"], metric),
        value_text(row["candidate"], metric),
        signed_text(row["change"], metric),
        interval_text(row["low"], row["high"], metric),
    ]


def metrics_table(result: Evaluation | Comparison, most: int) -> Table:
    """Return a table of up to `most` metrics, without those that no model has a value for."""
    metrics = {metric.key: metric for metric in task_for(result.configuration).metrics}
    if isinstance(result, Evaluation):
        found = result.metrics.dropna()
        rows = (
            [r["label"], value_text(r["value"], metrics[r["metric"]])]
            for r in _records(found, most)
        )
        return table(["Metric", "Value"], rows, len(found), most)
    found = result.metrics.dropna(subset=["baseline", "candidate"], how="all")
    rows = ([r["label"], *change_cells(r, metrics[r["metric"]])] for r in _records(found, most))
    return table(
        ["Metric", "Baseline", "Candidate", "Change", "95% interval"], rows, len(found), most
    )


def count_columns(result: Evaluation | Comparison) -> dict[str, str]:
    """Return the columns that give a slice's size, by their headers.

    Units are included where they differ from samples. A slice of objects holds every image, so its
    samples say little about its size.
    """
    slices, units = result.slices, task_for(result.configuration).units.capitalize()
    if units == "Samples" or (slices["units"] == slices["samples"]).all():
        return {"Samples": "samples"}
    return {"Samples": "samples", units: "units"}


def flips_sentence(comparison: Comparison) -> str:
    """Say how many units are broken and fixed, or that nothing says when one passes."""
    task = task_for(comparison.configuration)
    if not task.has_pass_rule:
        return task.pass_rule
    return flips_in_words(comparison.flips, task.unit, exact=comparison.rules.exact)


def tested_slices(
    comparison: Comparison, slices: pd.DataFrame, metric: Metric, one_class: pd.DataFrame
) -> list[tuple[dict[Any, Any], Metric]]:
    """Return the rows of a table of slices, worst first, each with the metric that it is of.

    A metric such as ROC AUC cannot change on a slice of one class. That slice's row is taken from
    `one_class`, which is of the pass rate, and its name says so.
    """
    pass_rate = task_for(comparison.configuration).pass_rate
    instead = f" (one class, so tested on {pass_rate.in_sentence})"
    others = slices[~slices["slice"].isin(one_class["slice"])]
    rows = [(row, metric) for row in others.to_dict("records")]
    for row in one_class.to_dict("records"):
        rows.append((row | {"slice": row["slice"] + instead}, pass_rate))
    return sorted(rows, key=lambda each: _WORST_FIRST.index(each[0]["status"]))


def slice_changes_as_text(
    comparison: Comparison, most: int | None = None
) -> tuple[list[str], list[list[str]]]:
    """Return the headers and the rows of a comparison's slices, or of the worst `most`."""
    counts, flips = count_columns(comparison), {"Broken": "broken", "Fixed": "fixed"}
    if not task_for(comparison.configuration).has_pass_rule:
        flips = {}
    one_class = comparison.slices_of_one_class()
    tested = tested_slices(comparison, comparison.slices, comparison.primary, one_class)
    rows = [
        [
            row["slice"],
            row["status"],
            *(f"{row[key]:,}" for key in counts.values()),
            *change_cells(row, metric),
            *(f"{row[key]:,}" for key in flips.values()),
        ]
        for row, metric in tested[:most]
    ]
    return ["Slice", "Status", *counts, "Baseline", "Candidate", "Change", INTERVAL, *flips], rows


def slices_table(result: Evaluation | Comparison, most: int) -> Table:
    """Return a table of the worst `most` slices."""
    task, slices = task_for(result.configuration), result.slices
    if isinstance(result, Comparison):
        return table(*slice_changes_as_text(result, most), len(slices), most, words=2)
    counts = count_columns(result)
    headers = ["Slice", "Against the rest", *counts, task.pass_rate_label, "From", "To"]
    rows = (
        [
            row["slice"],
            row["status"],
            *(f"{row[key]:,}" for key in counts.values()),
            *(value_text(row[key], A_RATE) for key in ("pass_rate", "low", "high")),
        ]
        for row in _records(slices, most)
    )
    return table(headers, rows, len(slices), most, words=2)


def slices_on_as_text(result: Evaluation | Comparison, key: str) -> tuple[str, pd.DataFrame]:
    """Return the title and the table of a result's slices, tested on the metric with this key."""
    slices = result.slices_on(key)
    known = result.figures if isinstance(result, Evaluation) else result.testable_metrics
    metric = metric_named(key, known, "a slice")
    title = f"{metric.label} by slice"
    if isinstance(result, Evaluation):
        return title, slices_as_text(slices, metric)
    headers = ["Slice", "Status", "Samples", "Baseline", "Candidate", "Change", INTERVAL]
    rows = [
        [row["slice"], row["status"], f"{row['samples']:,}", *change_cells(row, own)]
        for row, own in tested_slices(result, slices, metric, result.slices_of_one_class(key))
    ]
    return title, pd.DataFrame(rows, columns=headers)


def checks_table(checks: pd.DataFrame, most: int) -> Table:
    """Return a table of the first `most` checks."""
    rows = (
        [row["outcome"], row["rule"], sentence(row["finding"])] for row in _records(checks, most)
    )
    return table(["Outcome", "Rule", "Finding"], rows, len(checks), most, words=3)


def exceptions(checks: pd.DataFrame) -> list[str]:
    """Return what a reader of a verdict must know: the accepted losses and the settled doubts."""
    is_settled_doubt = (checks["kind"] == "doubt") & (checks["outcome"] == "pass")
    return [*map(sentence, checks.loc[checks["accepted"].notna() | is_settled_doubt, "finding"])]


def coverage_table(coverage: pd.DataFrame, most: int) -> Table:
    """Return a table of the first `most` conditions of the operating domain."""
    rows = (
        [row["slice"], row["status"], f"{row['samples']:,}", f"{row['more_samples']:,}"]
        for row in _records(coverage, most)
    )
    return table(
        ["Condition", "Status", "Samples", "More needed"], rows, len(coverage), most, words=2
    )
