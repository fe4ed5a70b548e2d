"""Samples, or their objects, sorted into a cell for each combination of some columns' values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints, factorized, stable_order
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Value, plain_value, value_text
from slicewise.core.model.dataset_columns import DatasetColumns, Rows
from slicewise.core.phrases import examples

MOST_SLICES = 10_000
_MOST_KEYS = 2**16 - 1  # up to here, counting beats hashing and sorting is by radix


class Cells:
    """The combinations of some columns' values that occur, in the order of their values.

    Args:
        facts: The dataset's columns.
        samples: The positions of the samples to sort into cells.
        columns: The names of the columns.

    Attributes:
        of_objects: Whether any column describes objects, so that the cells hold objects.
        counts: The number of samples, or objects, in each cell.
        values: Each cell's value of each column.
        names: Each cell's name, such as "weather = rain and time = night".

    Raises:
        SlicewiseError: If there are more than `MOST_SLICES` cells.
    """

    def __init__(self, facts: DatasetColumns, samples: Ints, columns: Sequence[str]) -> None:
        self.of_objects = bool(sum(map(facts.is_of_objects, columns)))
        self._samples = samples
        self._chosen = slice(None) if len(samples) == len(facts.ids) else samples
        coded = {name: self._coded(facts, name) for name in columns}
        self._key, self._size, parts = _combined([(c, len(v)) for c, v in coded.values()])
        counts = np.bincount(self._key, minlength=self._size)
        self._used = np.flatnonzero(counts)
        if len(self._used) > MOST_SLICES:
            raise SlicewiseError(
                f"Slicing by {examples(columns)} gives more than {MOST_SLICES:,} slices. "
                "Choose a column with fewer values, or make test cases from ranges."
            )
        self.counts = counts[self._used]
        held = (
            map(plain_value, values[codes[self._used]].tolist())
            for (_, values), codes in zip(coded.values(), parts, strict=True)
        )
        self.values: list[dict[str, Value]] = [
            dict(zip(coded, each, strict=True)) for each in zip(*held, strict=True)
        ]
        self.names = [
            " and ".join(f"{column} = {value_text(value)}" for column, value in where.items())
            for where in self.values
        ]

    def members(self) -> list[Ints]:
        """Return the samples of each cell. This is only for cells of whole samples."""
        ordered = self._samples.take(stable_order(self._key))
        return np.split(ordered, np.cumsum(self.counts)[:-1]) if len(ordered) else []

    def count(self, places: Ints) -> Ints:
        """Count, for each cell, how many of these indices into `samples` lie in it."""
        return np.bincount(self._key.take(places), minlength=self._size)[self._used]

    def _coded(self, facts: DatasetColumns, name: str) -> tuple[Ints, pd.Index]:
        if not self.of_objects:
            codes, values = facts.codes_of(name)
            return codes[self._chosen], values
        assert facts.objects is not None
        table = facts.objects.table
        cells = Rows(facts, table).column(name)
        assert cells is not None
        return factorized(cells[np.isin(table["sample"], self._samples) & facts.objects.counts])


def _combined(columns: Sequence[tuple[Ints, int]]) -> tuple[Ints, int, list[Ints]]:
    """Return each row's key, the number of keys, and each column's code for each key."""
    (key, size), *others = columns
    parts: list[Ints] = [np.arange(size)]
    for codes, values in others:
        if size * values <= _MOST_KEYS:
            key, keys = key.astype(np.uint16) * np.uint16(values) + codes, np.arange(size * values)
        else:
            key, keys = pd.factorize(key.astype(np.int64) * values + codes, sort=True)
        size, parts = len(keys), [*(each[keys // values] for each in parts), keys % values]
    return key, size, parts
