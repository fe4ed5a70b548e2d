"""A metric for every combination of two attributes."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import On, Scope, Slice
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.analysis.slices.attributes import COARSE, Atom, coded
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import AllOf, Between, OneOf, value_text
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.stats.design_effects import LEAST_GROUPS

MOST_VALUES = 20
_MOST_NUMBERS = 12


def heat_map(
    models: Sequence[Judged], scope: Scope, rows: str, columns: str, metric: str, on: On = None
) -> pd.DataFrame:
    """Return a table with a row for each pair of two attributes' levels, empty pairs included.

    Args:
        models: One model, or the baseline and the candidate.
        scope: The samples and their groups.
        rows: The attribute for the rows of the map.
        columns: The attribute for its columns.
        metric: The metric's key.
        on: The slice that the map is of. It is part of each cell's `condition`.

    Returns:
        Each cell's `row` and `column` labels, `samples`, `units` and `condition`. `value 0` is the
        first model's metric, and so on. A cell is `thin` if it has too few independent groups.

    Raises:
        SlicewiseError: If the two attributes are the same.
    """
    if rows == columns:
        raise SlicewiseError("A heat map takes two different attributes. Choose another.")
    facts, first = columns_of(scope.dataset), models[0]
    sides = [
        coded(facts, name, quantiles=COARSE, most_values=MOST_VALUES, most_numbers=_MOST_NUMBERS)
        for name in (rows, columns)
    ]
    whole = scope.slice_of(on)
    outer = scope.condition_of(on) if isinstance(on, str) else on
    units = np.flatnonzero(first.holds(whole))
    unit_codes = [each.of_units(first, units) for each in sides]
    sample_codes = [None if each.of_objects else each.codes[whole.samples] for each in sides]
    owners = first.card.unit_sample[units]
    cells = []
    for (down, row), (across, column) in product(*(enumerate(each.levels) for each in sides)):
        condition = AllOf([row, column] if outer is None else [outer, row, column])
        inside = np.ones(len(whole.samples), dtype=bool)
        for codes, level in zip(sample_codes, (down, across), strict=True):
            if codes is not None:
                inside &= codes == level
        picks_objects = whole.objects is not None or any(each.of_objects for each in sides)
        objects = condition if picks_objects else None
        cell = Slice(name="", samples=whole.samples[inside], objects=objects)
        held = owners[(unit_codes[0] == down) & (unit_codes[1] == across)]
        values = {
            f"value {at}": np.nan if objects and not len(held) else _value(model, cell, metric)
            for at, model in enumerate(models)
        }
        counts = {"samples": len(cell.samples), "units": len(held)}
        if first.weights is None:
            thin = len(pd.unique(scope.groups[held])) < LEAST_GROUPS
        else:
            thin = effective_groups(first.weights[held], scope.groups[held]) < LEAST_GROUPS
        labels = {"row": _label(row), "column": _label(column)}
        cells.append(labels | counts | values | {"thin": thin, "condition": condition})
    return pd.DataFrame(cells)


def _value(model: Judged, cell: Slice, metric: str) -> float:
    value = model.values_of(cell, [metric])[metric]
    return np.nan if value is None else value


def _label(level: Atom) -> str:
    if not isinstance(level, Between):
        return value_text(level.values[0]) if isinstance(level, OneOf) else str(level)
    low, high = value_text(level.low), value_text(level.high)
    if level.is_of_dates and None in (level.low, level.high):
        return f"before {high}" if level.low is None else f"since {low}"
    if level.low is None:
        return "any" if level.high is None else f"under {high}"
    return f"{low} and up" if level.high is None else f"{low} to {high}"
