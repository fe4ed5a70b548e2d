"""A metric for every combination of two attributes."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import On, Scope, Slice
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.analysis.slices.attributes import COARSE, Atom, Attribute, coded
from slicewise.core.analysis.slices.word_attributes import commonest_words
from slicewise.core.arrays import Ints, count_distinct
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import AllOf, Between, Contains, value_text
from slicewise.core.model.dataset_columns import DatasetColumns, columns_of
from slicewise.core.model.texts.inputs import TEXT_WORDS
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
    sides = [_levels(facts, name) for name in (rows, columns)]
    whole = scope.slice_of(on)
    outer = scope.condition_of(on) if isinstance(on, str) else on
    units = np.flatnonzero(first.holds(whole))
    attributes = {each for side in sides for each, _ in side}
    unit_codes = {each: each.of_units(first, units) for each in attributes}
    sample_codes = {each: each.codes[whole.samples] for each in attributes if not each.of_objects}
    owners = first.card.unit_sample[units]
    samples_in = _cell_members(whole.samples, sample_codes)
    owners_in = _cell_members(owners, unit_codes)
    cells = []
    for (one, down), (other, across) in product(*sides):
        row, column = one.levels[down], other.levels[across]
        condition = AllOf([row, column] if outer is None else [outer, row, column])
        picks_objects = whole.objects is not None or one.of_objects or other.of_objects
        objects = condition if picks_objects else None
        cell = Slice(name="", samples=samples_in(one, down, other, across), objects=objects)
        held = owners_in(one, down, other, across)
        values = {
            f"value {at}": np.nan if objects and not len(held) else _value(model, cell, metric)
            for at, model in enumerate(models)
        }
        counts = {"samples": len(cell.samples), "units": len(held)}
        if first.weights is None:
            thin = count_distinct(scope.groups[held]) < LEAST_GROUPS
        else:
            thin = effective_groups(first.weights[held], scope.groups[held]) < LEAST_GROUPS
        labels = {"row": _label(row), "column": _label(column)}
        cells.append(labels | counts | values | {"thin": thin, "condition": condition})
    return pd.DataFrame(cells)


def _levels(facts: DatasetColumns, name: str) -> list[tuple[Attribute, int]]:
    """Return the attribute and the code of each row of a map. Each word has its own."""
    if name == TEXT_WORDS and name in facts.text_attributes:
        return [(each, 0) for each in commonest_words(facts, MOST_VALUES)]
    own = coded(facts, name, quantiles=COARSE, most_values=MOST_VALUES, most_numbers=_MOST_NUMBERS)
    return [(own, code) for code in range(len(own.levels))]


def _cell_members(
    members: Ints, codes: Mapping[Attribute, Ints]
) -> Callable[[Attribute, int, Attribute, int], Ints]:
    """Return a function from two attributes' levels to the members at both, quickest row by row.

    Args:
        members: Samples, or the owners of units.
        codes: Their codes of each attribute. They are at every level of one that is left out.
    """

    @lru_cache(maxsize=1)
    def in_row(one: Attribute, down: int) -> Ints:
        return np.flatnonzero(codes[one] == down) if one in codes else np.arange(len(members))

    def in_cell(one: Attribute, down: int, other: Attribute, across: int) -> Ints:
        places = in_row(one, down)
        return members[places[codes[other][places] == across] if other in codes else places]

    return in_cell


def _value(model: Judged, cell: Slice, metric: str) -> float:
    value = model.values_of(cell, [metric])[metric]
    return np.nan if value is None else value


def _label(level: Atom) -> str:
    if isinstance(level, Contains):
        return level.words[0]
    if not isinstance(level, Between):
        return value_text(level.values[0])
    low, high = value_text(level.low), value_text(level.high)
    if level.is_of_dates and None in (level.low, level.high):
        return f"before {high}" if level.low is None else f"since {low}"
    if level.low is None:
        return "any" if level.high is None else f"under {high}"
    return f"{low} and up" if level.high is None else f"{low} to {high}"
