"""Which samples are looked at, and how they are sliced and grouped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, run_starts, stable_order
from slicewise.core.conditions import (
    AllOf,
    Condition,
    OneOf,
    Value,
    column_of,
    plain_value,
    value_text,
)
from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted

MOST_SLICES = 10_000

SliceBy = Sequence[str | Sequence[str]]  # each entry is a column, or columns to combine
On = str | Condition | None  # a slice by name or by condition, or every sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Slice:
    name: str
    samples: Ints  # sorted positions in the dataset
    where: Mapping[str, Value] = field(default_factory=dict)  # if it is one value of each column
    required: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Scope:
    dataset: Dataset
    samples: Ints
    slices: tuple[Slice, ...] = ()

    @classmethod
    def whole(cls, dataset: Dataset) -> "Scope":
        return cls(dataset=dataset, samples=np.arange(len(dataset)))

    @classmethod
    def of_cases(cls, dataset: Dataset, cases: Sequence[tuple[str, Condition, bool]]) -> "Scope":
        """A suite holds the samples of its test cases. With no case, it holds all."""
        if not cases:
            return cls.whole(dataset)
        held = np.zeros(len(dataset), dtype=bool)
        slices = []
        for name, condition, required in cases:
            holds = condition.holds(dataset.metadata)
            held |= holds
            slices.append(Slice(name=name, samples=np.flatnonzero(holds), required=required))
        return cls(dataset=dataset, samples=np.flatnonzero(held), slices=tuple(slices))

    def sliced_by(self, slice_by: SliceBy) -> "Scope":
        """Add slices. One that a test case of the same name already covers is not added twice."""
        slices = list(self.slices)
        by_name = {each.name: each for each in slices}
        for new in self.split(slice_by):
            twin = by_name.setdefault(new.name, new)
            if twin is new:
                slices.append(new)
            elif not np.array_equal(twin.samples, new.samples):
                slices.append(replace(new, name=f"{new.name} (by value)"))
        return replace(self, slices=tuple(slices))

    def split(self, slice_by: SliceBy) -> list[Slice]:
        return [each for columns in combinations(slice_by) for each in self._split(columns)]

    def _split(self, columns: Sequence[str]) -> list[Slice]:
        key = np.zeros(len(self.samples), dtype=np.int64)
        for column in columns:
            cells = column_of(self.dataset.metadata, column).iloc[self.samples]
            codes, values = pd.factorize(cells, sort=True, use_na_sentinel=False)
            key, kinds = pd.factorize(key * len(values) + codes, sort=True)
            if len(kinds) > MOST_SLICES:
                raise SlicewiseError(
                    f"Slicing by {examples(columns)} gives more than {MOST_SLICES:,} slices. "
                    "Choose a column with fewer values, or make test cases from ranges."
                )
        order = stable_order(key)
        starts = run_starts(key[order])
        firsts = self.dataset.metadata[list(columns)].iloc[self.samples[order[starts]]]
        slices = []
        for cells_of_first, samples in zip(
            firsts.itertuples(index=False), np.split(self.samples[order], starts[1:]), strict=False
        ):
            where = dict(zip(columns, map(plain_value, cells_of_first), strict=True))
            name = " and ".join(f"{column} = {value_text(v)}" for column, v in where.items())
            slices.append(Slice(name=name, samples=samples, where=where))
        return slices

    def keeping(self, kept: Bools) -> "Scope":
        if kept.all():
            return self
        slices = (replace(each, samples=each.samples[kept[each.samples]]) for each in self.slices)
        return replace(self, samples=self.samples[kept[self.samples]], slices=tuple(slices))

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        return {
            each.name: AllOf([OneOf(column, [value]) for column, value in each.where.items()])
            for each in self.split(slice_by)
        }

    def samples_of(self, chosen: On) -> Ints:
        if chosen is None:
            return self.samples
        if not isinstance(chosen, str):
            return self.samples[chosen.holds(self.dataset.metadata)[self.samples]]
        for each in self.slices:
            if each.name == chosen:
                return each.samples
        known = examples(each.name for each in self.slices) or "none"
        raise SlicewiseError(f"There is no slice {quoted(chosen)}. The slices are: {known}.")

    def groups(self, column: str | None) -> Ints:
        """Number each sample's group. A sample with no value is a group of its own."""
        alone = np.arange(len(self.dataset))
        if column is None:
            return alone
        codes, values = pd.factorize(column_of(self.dataset.metadata, column))
        return np.where(codes >= 0, codes, len(values) + alone)


def combinations(slice_by: SliceBy) -> list[tuple[str, ...]]:
    entries = [slice_by] if isinstance(slice_by, str) else slice_by
    listed = (
        (entry,) if isinstance(entry, str) else tuple(dict.fromkeys(entry)) for entry in entries
    )
    return list(dict.fromkeys(columns for columns in listed if columns))
