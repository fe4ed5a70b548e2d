"""The matrix: one metric of every model on every slice, with its change against the baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.analysis.ranking.contest import Contest
from slicewise.core.analysis.ranking.entries import Entry
from slicewise.core.analysis.ranking.order import value_of
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.analysis.verdict.margins import SliceChange
from slicewise.core.model.rules import SliceBy
from slicewise.core.parallel import on_all_cores
from slicewise.core.tasks.metrics import Metric

_FIGURES = ["value", "change", "low", "high"]


def matrix_of(
    contest: Contest, entries: Sequence[Entry], metric: Metric, slice_by: SliceBy, *, tested: bool
) -> pd.DataFrame:
    """Return a row for each entry on each slice, as `Ranking.matrix` describes."""
    scope, baseline = contest.scope, contest.baseline
    slices = [scope.slice_of(None), *(scope.split(slice_by) if slice_by else scope.slices)]
    before = [np.nan if baseline is None else value_of(baseline, s, metric) for s in slices]
    comparisons = contest.comparisons if tested else {}

    def rows_of(entry: Entry) -> list[tuple[object, ...]]:
        comparison = comparisons.get(entry)
        tests = comparison.slice_changes(metric, slice_by) if comparison else []
        by_name = {each.slice.name: each for each in tests}
        # With no test, a change is given only where both are scored on the same samples.
        is_paired = (
            baseline is not None and entry is not baseline and entry.missing == baseline.missing
        )
        rows = []
        for chosen, old in zip(slices, before, strict=True):
            test = by_name.get(chosen.name)
            value = old if entry is baseline else _value(entry, chosen, metric, test)
            change = value - old if is_paired else None
            outcome = (change, None, None, None) if test is None else _outcome(test)
            rows.append((chosen.name, entry.name, len(chosen.samples), value, *outcome))
        return rows

    threads = 1 if metric.is_pass_rate else len(entries)  # counting is too fine for threads
    rows = [row for own in on_all_cores(rows_of, entries, most=threads) for row in own]
    table = pd.DataFrame(rows, columns=["slice", "model", "samples", *_FIGURES, "status"])
    return table.astype(dict.fromkeys(_FIGURES, float) | {"status": "str"})


def _outcome(test: SliceChange) -> tuple[object, ...]:
    change = test.evidence.change
    has_status = test.metric.directed and change.value is not None
    return change.value, change.low, change.high, test.status if has_status else None


def _value(entry: Entry, chosen: Slice, metric: Metric, test: SliceChange | None) -> float:
    """Return an entry's metric on a slice, from its test if that was on the same samples."""
    if test is None or len(test.slice.samples) < len(chosen.samples):
        return value_of(entry, chosen, metric)
    value = test.evidence.change.candidate
    return np.nan if value is None else value
