"""A comparison as a piece of HTML for a notebook: the verdict, and the worst slices."""

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.analysis.scoring.wording import (
    change_in_words,
    value_text,
    verdict_headline,
)
from slicewise.core.model.data import Dataset
from slicewise.core.tasks import task_for
from slicewise.report import tables
from slicewise.report.templates import template

_MOST_SLICES, _MOST_POINTS = 5, 4
_MOST_COLUMNS, _MOST_VALUES = 10, 12  # of the metadata that is sliced by unasked


def as_card(comparison: Comparison, dataset: Dataset) -> str:
    """Return the HTML that a notebook shows for a comparison on a dataset."""
    verdict, task = comparison.verdict, task_for(comparison.configuration)
    metric, change = comparison.primary, comparison.change
    models = comparison.baseline, comparison.candidate
    old, new = (tables.line(each.model, tables.LONGEST_NAME) for each in models)
    before, after = (value_text(each, metric) for each in (change.baseline, change.candidate))
    findings = comparison.discover().findings if comparison.rules.safeguards else ()
    warnings = [note.text for note in comparison.notes if note.is_warning]
    warnings = [each for each in warnings if each not in verdict.reason]
    warnings += tables.exceptions(comparison.checks)
    is_exploring = not comparison.slice_names
    slices = _explored(comparison, dataset) if is_exploring else comparison.slices
    tested = tables.tested_slices(comparison, slices, metric, comparison.slices_of_one_class())
    rows = (
        [row["slice"], row["status"], f"{row['samples']:,}", *tables.change_cells(row, own)]
        for row, own in tested[:_MOST_SLICES]
    )
    headers = ["Slice", "Status", "Samples", "Baseline", "Candidate", "Change", "95% interval"]
    return template("notebook.html").render(
        outcome=verdict.outcome,
        headline=verdict_headline(verdict.outcome, old, new, task),
        reason=tables.line(verdict.reason),
        overall=f"{metric.label} goes from {before} to {after}, which is "
        f"{change_in_words(change, metric)}. " + tables.flips_sentence(comparison),
        warnings=[tables.line(each) for each in warnings[:_MOST_POINTS]],
        findings=[tables.line(each.sentence) for each in findings[:_MOST_POINTS]],
        metric=metric.in_sentence,
        slices=tables.table(headers, rows, len(slices), _MOST_SLICES, words=2),
        is_exploring=is_exploring,
        basis=f"{comparison.task}, {samples_in_words(comparison.samples, comparison.weighting)}",
    )


def _explored(comparison: Comparison, dataset: Dataset) -> pd.DataFrame:
    """Return a table of the slices by each searched column that has few values, worst first."""
    columns = [
        name
        for name in comparison.attributes(usual=True)
        if name in dataset.metadata and 2 <= dataset.metadata[name].nunique() <= _MOST_VALUES
    ]
    if not comparison.primary.is_pass_rate:  # a metric such as AUC means nothing on one class
        truth = dataset.shared_info.get("truth_columns", ())
        columns = [name for name in columns if name not in truth]
    return comparison.slices_by(columns[:_MOST_COLUMNS]) if columns else comparison.slices
