"""`Scope` and `Slice`: the samples that an analysis covers, and how they are sliced and grouped."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.case_faults import notes_on_cases
from slicewise.core.analysis.scoring.cells import Cells
from slicewise.core.analysis.scoring.embedding_notes import notes_on_embeddings
from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import (
    Condition,
    Listed,
    OneOf,
    Value,
    all_of,
    atoms,
    column_of,
    key_of,
)
from slicewise.core.model.data import Dataset, counted_once
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import CASE_DOUBT, doubt
from slicewise.core.model.regions import first_members, has_region
from slicewise.core.model.rules import (
    ALL_SAMPLES,
    EVERY_SLICE,
    Limit,
    Margin,
    Rules,
    SliceBy,
    combinations,
    overridden,
)
from slicewise.core.model.rules.domain import atom_of
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.phrases import examples, quoted
from slicewise.core.spelling import spelling_key

On = str | Condition | None  # a slice by name or by condition, or every sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Slice:
    """A named part of a dataset.

    Attributes:
        name: The slice's name.
        samples: The sorted positions of its samples in the dataset.
        objects: The condition on which of their objects count, or None if all do.
        where: For a slice that is one value of each of some columns, those values.
        family: A key that is the same for slices that are made alike, from the same columns.
        part_of: For the first members of a region that has grown, the name of its test case.
    """

    name: str
    samples: Ints
    objects: Condition | None = None
    where: Mapping[str, Value] = field(default_factory=dict)
    family: Hashable = None
    part_of: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, name: str, condition: Condition) -> "Slice":
        """Return the slice of a dataset that a condition picks, under the given name."""
        facts = columns_of(dataset)
        samples = np.flatnonzero(facts.samples_where(condition))
        return cls(
            name=name,
            samples=samples,
            objects=condition if facts.picks_objects(condition) else None,
            family=("cases", frozenset(getattr(atom, "column", None) for atom in atoms(condition))),
        )

    @cached_property
    def contents(self) -> tuple[bytes, bytes | None]:
        """A key that is equal for two slices with the same samples and objects."""
        objects = None if self.objects is None else key_of(self.objects)
        return self.samples.astype(np.int64).tobytes(), objects

    def keeping(self, kept: Bools) -> "Slice":
        """Return the slice with only the samples that are true in a mask over the dataset."""
        return replace(self, samples=self.samples[kept[self.samples]])


@dataclass(frozen=True, kw_only=True, eq=False)
class Scope:
    """The samples that an analysis covers, with their slices and the rules that apply.

    Attributes:
        dataset: The version of the dataset.
        samples: The positions of the samples in it.
        copies: The positions of rows that count only some objects of one of `samples`. They count
            in their test cases, and not a second time in the whole.
        slices: The test cases, and the slices by column values.
        must_pass: The test cases on which a model may make no mistake.
        notes: Doubts and remarks about the test cases.
        rules: The rules, with the dataset's own defaults filled in.
        draws_by_position: Whether the groups are numbered in the order of the rows. That is only
            for reopening a decision from before they were numbered by their ids.
    """

    dataset: Dataset
    samples: Ints
    copies: Ints = field(default_factory=lambda: np.arange(0))
    slices: tuple[Slice, ...] = ()
    must_pass: tuple[Slice, ...] = ()
    notes: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)
    draws_by_position: bool = False

    @classmethod
    def whole(cls, dataset: Dataset) -> "Scope":
        """Return a scope of all of a dataset's samples, with no slices and the default rules."""
        return cls(dataset=dataset, samples=np.arange(len(dataset)))

    @classmethod
    def under(
        cls, dataset: Dataset, rules: Rules, slice_by: SliceBy = (), *, are_stored: bool = False
    ) -> "Scope":
        """Return the samples and slices that some rules speak of.

        Args:
            dataset: The version of the dataset.
            rules: The rules.
            slice_by: Further columns, each with one slice per value.
            are_stored: Whether the rules are a stored suite's. They were checked when they were
                saved, so a test case that no longer applies is a doubt, and not an error.
        """
        slices, must_pass = (
            tuple(_slice_of_case(dataset, *case, are_stored) for case in cases.items())
            for cases in (rules.cases, rules.must_pass)
        )
        in_cases = np.zeros(len(dataset), dtype=bool)
        for each in (*slices, *must_pass):
            in_cases[each.samples] = True
        held = in_cases if slices and rules.samples == "cases" else np.ones_like(in_cases)
        once = counted_once(dataset, held)
        scope = cls(
            dataset=dataset,
            samples=np.flatnonzero(once),
            copies=np.flatnonzero(in_cases & ~once),
            slices=(*slices, *_first_members_of(slices, dataset, rules)),
            must_pass=must_pass,
            notes=(
                *notes_on_cases(dataset, {**rules.cases, **rules.must_pass}),
                *notes_on_embeddings(dataset),
            ),
            rules=as_applied(rules, dataset),
        )
        own = [
            [name] for name in dataset.shared_info.get("slice_by", ()) if name in dataset.metadata
        ]
        return scope.sliced_by([*rules.slice_by, *combinations(slice_by), *own])._with_all_named()

    @property
    def rows(self) -> Ints:
        """The positions of all rows that are scored: the samples, and any copies of them."""
        return np.union1d(self.samples, self.copies) if len(self.copies) else self.samples

    @property
    def reference(self) -> Ints:
        """The samples that a threshold is set on."""
        marked = [self.slice_of(name).samples for name in self.rules.reference]
        return np.unique(np.concatenate(marked)) if marked else self.samples

    def check(self) -> None:
        """Check that the columns named for grouping, gaps and coverage exist, as `under` does not.

        Raises:
            SlicewiseError: If the dataset lacks such a column.
        """
        if self.rules.group_by is not None:
            column_of(self.dataset.metadata, self.rules.group_by)
        for gap in self.rules.gaps:
            columns_of(self.dataset).is_of_objects(gap.column)
        if not self.rules.coverage:
            return
        for column, levels in self.rules.coverage.values.items():
            for level in levels:
                columns_of(self.dataset).meeting(atom_of(column, level))

    def _with_all_named(self) -> "Scope":
        """Return the scope with a slice for every name in the rules, so no rule lapses unseen.

        A value whose spelling has changed keeps the name that the rules have for it. A value that
        no sample has gets an empty slice and a doubt.
        """
        rules = self.rules
        named = _slices_named_in(rules)
        accepted = [loss.slice for loss in rules.accepted]
        spelt = {spelling_key(name): name for name in [*accepted, *named] if name}
        present = {each.name for each in self.slices}
        slices = [
            replace(each, name=name)
            if each.where and (name := spelt.get(spelling_key(each.name))) and name not in present
            else each
            for each in self.slices
        ]
        known = {None, ALL_SAMPLES, EVERY_SLICE, *(each.name for each in slices)}
        notes = list(self.notes)
        for name in dict.fromkeys(each for each in named if each and each not in known):
            if not any(name.startswith(f"{columns[0]} = ") for columns in rules.slice_by):
                held = examples((each.name for each in self.slices), 10) or "none"
                raise SlicewiseError(
                    f"The rules name the slice {quoted(name)}, which must be in the suite. "
                    f"Its slices are: {held}."
                )
            slices.append(Slice(name=name, samples=self.samples[:0]))
            finding = f"The rules name the slice {quoted(name)}, which holds nothing."
            notes.append(doubt(f"{CASE_DOUBT}{name}", finding, "Correct that rule, or remove it."))
        return replace(self, slices=tuple(slices), notes=tuple(notes))

    def sliced_by(self, slice_by: SliceBy) -> "Scope":
        """Return the scope with a further slice for each value of some columns.

        A slice is skipped if a test case has the same name and contents.
        """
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
        """Return a slice for each value that occurs in each column, or combination of columns."""
        return [each for own in on_all_cores(self._split, combinations(slice_by)) for each in own]

    def _split(self, columns: Sequence[str]) -> list[Slice]:
        cells = Cells(columns_of(self.dataset), self.samples, columns)
        if cells.of_objects:
            parts = [self.slice_of(_condition(where)) for where in cells.values]
        else:
            parts = [Slice(name="", samples=members) for members in cells.members()]
        return [
            replace(own, name=name, where=where, family=("values", frozenset(columns)))
            for own, name, where in zip(parts, cells.names, cells.values, strict=True)
        ]

    def with_settings(self, settings: Settings) -> "Scope":
        """Return the scope with its rules overridden by the settings."""
        rules = overridden(self.rules, settings)
        return self if rules == self.rules else replace(self, rules=rules)

    def keeping(self, kept: Bools) -> "Scope":
        """Return the scope and its slices with only the samples that are true in a mask."""
        if kept.all():
            return self
        return replace(
            self,
            samples=self.samples[kept[self.samples]],
            copies=self.copies[kept[self.copies]],
            slices=tuple(each.keeping(kept) for each in self.slices),
            must_pass=tuple(each.keeping(kept) for each in self.must_pass),
        )

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        """Return the condition of each slice that `split` gives, by the slice's name."""
        facts = columns_of(self.dataset)
        conditions = {}
        for columns in combinations(slice_by):
            cells = Cells(facts, self.samples, columns)
            for name, where in zip(cells.names, cells.values, strict=True):
                conditions[name] = _condition(where)
        return conditions

    def condition_of(self, name: str) -> Condition | None:
        """Return the condition of the slice with this name, or None for "All samples"."""
        if name == ALL_SAMPLES:
            return None
        cases = {**self.rules.cases, **self.rules.must_pass}
        if name in cases:
            return cases[name]
        chosen = self.slice_of(name)
        return first_members(cases[chosen.part_of]) if chosen.part_of else _condition(chosen.where)

    def name_in_margins(self, chosen: Slice) -> str:
        """Return the name whose margins a slice is held to. A part of a case shares the case's."""
        has_its_own = any(margin.slice == chosen.name for margin in self.rules.margins)
        return chosen.name if has_its_own else chosen.part_of or chosen.name

    def slice_of(self, chosen: On) -> Slice:
        """Return the slice that a name or a condition picks. None picks all of the samples.

        Raises:
            SlicewiseError: If no slice has the name, or the condition cannot be applied.
        """
        if chosen is None or chosen == ALL_SAMPLES:
            return Slice(name=ALL_SAMPLES, samples=self.samples)
        if not isinstance(chosen, str):
            holds = self._holds
            if len(self.copies) and any(isinstance(atom, Listed) for atom in atoms(chosen)):
                holds = holds.copy()  # a copy counts only where it is asked for by its id
                holds[self.copies] = True
            return Slice.of(self.dataset, str(chosen), chosen).keeping(holds)
        for each in (*self.slices, *self.must_pass):
            if each.name == chosen:
                return each
        known = examples(each.name for each in self.slices) or "none"
        raise SlicewiseError(f"There is no slice {quoted(chosen)}. The slices are: {known}.")

    @cached_property
    def _holds(self) -> Bools:
        held = np.zeros(len(self.dataset), dtype=bool)
        held[self.samples] = True
        return held

    @cached_property
    def groups(self) -> Ints:
        """The number of each sample's group. A sample with no value is a group of its own.

        Resamples and discovery's halves are drawn by these numbers. They follow the order of the
        samples' ids, so that the order of a file's rows moves no verdict.
        """
        order = None if self.draws_by_position else columns_of(self.dataset).id_order
        numbers = np.arange(len(self.dataset))
        if (column := self.rules.group_by) is not None:
            codes, values = pd.factorize(column_of(self.dataset.metadata, column))
            if order is not None:
                codes = codes[order]
                codes[codes >= 0] = pd.factorize(codes[codes >= 0])[0]
            numbers = np.where(codes >= 0, codes, len(values) + numbers)
        if order is None:
            return numbers
        by_position = np.empty_like(numbers)
        by_position[order] = numbers
        return by_position


def as_applied(rules: Rules, dataset: Dataset) -> Rules:
    """Return the rules with `group_by` and `exact` taken from the dataset where they are unset.

    A dataset may know which of its samples fail together, or that it is a fixed set.
    """
    unstated = (name for name in ("group_by", "exact") if getattr(rules, name) is None)
    own = {name: dataset.info[name] for name in unstated if dataset.info.get(name)}
    return replace(rules, **own) if own else rules


def _slice_of_case(dataset: Dataset, name: str, condition: Condition, is_stored: bool) -> Slice:
    try:
        return Slice.of(dataset, name, condition)
    except SlicewiseError:
        if not is_stored:
            raise
        return Slice(name=name, samples=np.arange(0))


def _slices_named_in(rules: Rules) -> list[str | None]:
    placed: list[Margin | Limit] = [*rules.margins, *rules.limits]
    return [*rules.required, *rules.reference, *(each.slice for each in placed)]


def _first_members_of(cases: Sequence[Slice], dataset: Dataset, rules: Rules) -> Iterator[Slice]:
    """Yield the members that each region was saved with, once it has taken in others.

    Otherwise enough newcomers on which the models agree would hide a loss on those members.
    """
    for case in cases:
        condition, name = rules.cases[case.name], f"{case.name} (first members)"
        if not has_region(condition) or not len(case.samples) or name in rules.cases:
            continue
        listed, facts = first_members(condition), columns_of(dataset)
        has_grown = 0 < len(facts.meeting(listed)) < len(facts.meeting(condition))
        if has_grown or name in _slices_named_in(rules):
            own = Slice.of(dataset, name, listed)
            yield replace(own, family="first members", part_of=case.name)


def _condition(where: Mapping[str, Value]) -> Condition:
    return all_of([OneOf(column, [value]) for column, value in where.items()])
