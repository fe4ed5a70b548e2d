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
    key_of,
    plain_value,
    value_text,
)
from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import Rows, facts_of
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.records import ALL_SAMPLES, SuiteRecord

MOST_SLICES = 10_000

SliceBy = Sequence[str | Sequence[str]]  # each entry is a column, or columns to combine
On = str | Condition | None  # a slice by name or by condition, or every sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Slice:
    name: str
    samples: Ints  # sorted positions in the dataset
    objects: Condition | None = None  # which of the objects in them count; None for all
    where: Mapping[str, Value] = field(default_factory=dict)  # if it is one value of each column
    required: bool = False

    @classmethod
    def of(cls, dataset: Dataset, name: str, condition: Condition) -> "Slice":
        facts = facts_of(dataset)
        samples = np.flatnonzero(facts.samples_where(condition))
        return cls(
            name=name,
            samples=samples,
            objects=condition if facts.picks_objects(condition) else None,
        )

    @property
    def contents(self) -> tuple[bytes, bytes | None]:
        """Equal for two slices that hold the same."""
        objects = None if self.objects is None else key_of(self.objects)
        return self.samples.astype(np.int64).tobytes(), objects

    def keeping(self, kept: Bools) -> "Slice":
        return replace(self, samples=self.samples[kept[self.samples]])


@dataclass(frozen=True, kw_only=True, eq=False)
class Scope:
    dataset: Dataset
    samples: Ints
    slices: tuple[Slice, ...] = ()
    must_pass: tuple[Slice, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def whole(cls, dataset: Dataset) -> "Scope":
        return cls(dataset=dataset, samples=np.arange(len(dataset)))

    @classmethod
    def of_suite(cls, dataset: Dataset, suite: SuiteRecord) -> "Scope":
        """A suite holds the samples of its test cases. With no case, it holds all."""
        slices = tuple(
            replace(Slice.of(dataset, c.name, c.condition), required=c.name in suite.required)
            for c in suite.cases
        )
        must_pass = tuple(Slice.of(dataset, c.name, c.condition) for c in suite.must_pass)
        held = np.full(len(dataset), not slices)
        for each in (*slices, *must_pass):
            held[each.samples] = True
        notes = tuple(
            f"The test case {quoted(case.name)} lists {counted(lacking, 'item')} that the ground "
            "truth has since lost or corrected, and no longer checks them."
            for case in (*suite.cases, *suite.must_pass)
            if (lacking := facts_of(dataset).lacking(case.condition))
        )
        samples = np.flatnonzero(held)
        return cls(
            dataset=dataset, samples=samples, slices=slices, must_pass=must_pass, notes=notes
        )

    def sliced_by(self, slice_by: SliceBy) -> "Scope":
        """Add slices. One that a test case of the same name already covers is not added twice."""
        slices = list(self.slices)
        by_name = {each.name: each for each in slices}
        for new in self.split(slice_by):
            twin = by_name.setdefault(new.name, new)
            if twin is new:
                slices.append(new)
            elif twin.contents != new.contents:
                slices.append(replace(new, name=f"{new.name} (by value)"))
        return replace(self, slices=tuple(slices))

    def split(self, slice_by: SliceBy) -> list[Slice]:
        return [each for columns in combinations(slice_by) for each in self._split(columns)]

    def _split(self, columns: Sequence[str]) -> list[Slice]:
        facts = facts_of(self.dataset)
        rows, places = Rows(facts), self.samples
        if of_objects := sum(map(facts.is_of_objects, columns)):
            assert facts.objects is not None
            rows = Rows(facts, facts.objects.table)
            inside = np.isin(facts.objects.table["sample"], self.samples)
            places = np.flatnonzero(inside & facts.objects.counts)
        cells = {name: found for name in columns if (found := rows.column(name)) is not None}
        slices = []
        for members in _alike(cells, places):
            where = {name: plain_value(cells[name].iloc[members[0]]) for name in columns}
            name = " and ".join(f"{column} = {value_text(v)}" for column, v in where.items())
            own = (
                self.slice_of(_condition(where)) if of_objects else Slice(name="", samples=members)
            )
            slices.append(replace(own, name=name, where=where))
        return slices

    def keeping(self, kept: Bools) -> "Scope":
        if kept.all():
            return self
        return replace(
            self,
            samples=self.samples[kept[self.samples]],
            slices=tuple(each.keeping(kept) for each in self.slices),
            must_pass=tuple(each.keeping(kept) for each in self.must_pass),
        )

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        return {each.name: _condition(each.where) for each in self.split(slice_by)}

    def slice_of(self, chosen: On) -> Slice:
        if chosen is None:
            return Slice(name=ALL_SAMPLES, samples=self.samples)
        if not isinstance(chosen, str):
            own = Slice.of(self.dataset, str(chosen), chosen)
            return replace(own, samples=np.intersect1d(own.samples, self.samples, True))
        for each in (*self.slices, *self.must_pass):
            if each.name == chosen:
                return each
        known = examples(each.name for each in self.slices) or "none"
        raise SlicewiseError(f"There is no slice {quoted(chosen)}. The slices are: {known}.")

    def groups(self, column: str | None) -> Ints:
        """Number each sample's group. A sample with no value is a group of its own."""
        alone = np.arange(len(self.dataset))
        if column is None:
            return alone
        codes, values = pd.factorize(column_of(self.dataset.metadata, column))
        return np.where(codes >= 0, codes, len(values) + alone)


def _alike(cells: Mapping[str, pd.Series], places: Ints) -> list[Ints]:
    """Group the places by their values in every column."""
    key = np.zeros(len(places), dtype=np.int64)
    for column in cells.values():
        codes, values = pd.factorize(column.iloc[places], sort=True, use_na_sentinel=False)
        key, kinds = pd.factorize(key * len(values) + codes, sort=True)
        if len(kinds) > MOST_SLICES:
            raise SlicewiseError(
                f"Slicing by {examples(cells)} gives more than {MOST_SLICES:,} slices. "
                "Choose a column with fewer values, or make test cases from ranges."
            )
    order = stable_order(key)
    return np.split(places[order], run_starts(key[order])[1:]) if len(places) else []


def _condition(where: Mapping[str, Value]) -> Condition:
    parts = [OneOf(column, [value]) for column, value in where.items()]
    return parts[0] if len(parts) == 1 else AllOf(parts)


def combinations(slice_by: SliceBy) -> list[tuple[str, ...]]:
    entries = [slice_by] if isinstance(slice_by, str) else slice_by
    listed = (
        (entry,) if isinstance(entry, str) else tuple(dict.fromkeys(entry)) for entry in entries
    )
    return list(dict.fromkeys(columns for columns in listed if columns))
