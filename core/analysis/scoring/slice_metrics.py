"""One model's metrics on many slices, with no tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.cells import Cells
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import positions_within, ratio
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.rules import SliceBy, combinations
from slicewise.core.parallel import on_all_cores
from slicewise.core.tasks.metrics import Metric


def metrics_on_slices(
    judged: Judged, scope: Scope, slice_by: SliceBy, metrics: Sequence[Metric]
) -> pd.DataFrame:
    """Return a table with a row for each slice, and a column for each metric.

    Args:
        judged: The model.
        scope: The samples.
        slice_by: The columns to slice by. If it is empty, the scope's own slices are used.
        metrics: The metrics.
    """
    keys = list(dict.fromkeys(metric.key for metric in metrics))
    is_counted = judged.weights is None and all(metric.is_pass_rate for metric in metrics)
    if slice_by and len(keys) == 1 and is_counted:
        rows = _pass_rates(judged, scope, slice_by)
    else:
        slices = scope.split(slice_by) if slice_by else scope.slices
        rows = [
            (each.name, len(each.samples), *values.values())
            for each, values in zip(slices, judged.values_on(slices, keys), strict=True)
        ]
    table = pd.DataFrame(rows, columns=["slice", "samples", *keys])
    return table.astype(dict.fromkeys(keys, float))


def _pass_rates(judged: Judged, scope: Scope, slice_by: SliceBy) -> list[tuple[object, ...]]:
    """Return each slice's name, size and pass rate by counting, without listing its samples."""
    facts, every = columns_of(scope.dataset), combinations(slice_by)
    places = positions_within(scope.samples, len(scope.dataset)).take(judged.card.unit_sample)
    units, failed = places[places >= 0], places[(places >= 0) & ~judged.card.passed]
    has_one_each = np.array_equal(units, np.arange(len(scope.samples)))
    names = dict.fromkeys(name for columns in every for name in columns)
    on_all_cores(facts.codes_of, (name for name in names if not facts.is_of_objects(name)))

    def rows(columns: Sequence[str]) -> list[tuple[object, ...]]:
        cells = Cells(facts, scope.samples, columns)
        if cells.of_objects:
            own = scope.split([columns])
            return [(s.name, len(s.samples), judged.within(s).pass_rate(s.samples)) for s in own]
        held = cells.counts if has_one_each else cells.count(units)
        rates = ratio(held - cells.count(failed), held)
        return list(zip(cells.names, cells.counts.tolist(), rates.tolist(), strict=True))

    return [row for own in on_all_cores(rows, every) for row in own]
