"""What conditions can ask of a dataset: its samples' metadata, and its objects' columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.conditions import Condition, Listed, atoms, sliceable_columns, unknown_column
from slicewise.core.data import Dataset
from slicewise.core.phrases import examples
from slicewise.core.tasks import task_named
from slicewise.core.tasks.base import Objects


class Facts:
    """Made by `facts_of`. It holds no dataset, so that a dataset that is dropped takes it along."""

    def __init__(self, dataset: Dataset) -> None:
        self.ids, self.metadata = dataset.ids, dataset.metadata
        self._copy = replace(dataset)

    @cached_property
    def objects(self) -> Objects | None:
        return task_named(self._copy.task).objects_of(self._copy)

    @cached_property
    def object_keys(self) -> pd.Series:
        return pd.Series([], dtype="str") if self.objects is None else self.objects.keys()

    @cached_property
    def object_columns(self) -> list[str]:
        names = [] if self.objects is None else list(self.objects.table.columns.drop("sample"))
        return [name for name in names if name not in self.metadata]

    @cached_property
    def slice_columns(self) -> dict[str, int]:
        """The columns that suit one slice per value, each with its number of values."""
        found = sliceable_columns(self.metadata)
        if self.objects is not None:
            found |= sliceable_columns(self.objects.table[self.objects.counts][self.object_columns])
        return found

    def is_of_objects(self, column: str) -> bool:
        if column in self.metadata:
            return False
        if column in self.object_columns:
            return True
        raise unknown_column(column, [*self.metadata.columns, *self.object_columns])

    def picks_objects(self, condition: Condition) -> bool:
        return any(
            atom.objects is not None
            if isinstance(atom, Listed)
            else self.is_of_objects(atom.column)
            for atom in atoms(condition)
        )

    def caveat(self, conditions: Iterable[Condition | None]) -> str | None:
        """What a reader must know of slices by attributes."""
        every = (atom for each in conditions if each is not None for atom in atoms(each))
        named = {atom.column for atom in every if not isinstance(atom, Listed)}
        if not named or self.objects is None:
            return None
        if not (used := [name for name in self.objects.attributes if name in named]):
            return None
        return (
            f"A detection has no {examples(used)}, so a slice by that counts every false alarm "
            "that meets the slice's other conditions."
        )

    def samples_where(self, condition: Condition) -> Bools:
        """For a condition on objects: the samples in which such an object could be."""
        return condition.holds(Rows(self))

    def objects_where(self, condition: Condition) -> Bools:
        assert self.objects is not None
        return condition.holds(Rows(self, self.objects.table, are_objects=True))

    def admits(self, condition: Condition, detections: pd.DataFrame) -> Bools:
        """A detection meets every part of a condition that asks what it cannot know."""
        return condition.holds(Rows(self, detections))

    def lacking(self, condition: Condition) -> int:
        """How many of the samples or objects that a condition lists are not in this dataset."""
        return sum(
            len(set(atom.samples) - set(self.ids))
            if atom.objects is None
            else len(set(atom.objects) - set(self.object_keys))
            for atom in atoms(condition)
            if isinstance(atom, Listed)
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """The samples, or the rows of a table of things in them."""

    facts: Facts
    table: pd.DataFrame | None = None
    are_objects: bool = False

    def __len__(self) -> int:
        return len(self.facts.ids if self.table is None else self.table)

    @property
    def _sample(self) -> Ints | slice:
        return slice(None) if self.table is None else self.table["sample"].to_numpy()

    def column(self, name: str) -> pd.Series | None:
        if not self.facts.is_of_objects(name):
            return self.facts.metadata[name].iloc[self._sample]
        return None if self.table is None else self.table.get(name)

    def listed(self, samples: Sequence[str], objects: Sequence[str] | None) -> Bools:
        if objects is not None and self.are_objects:
            return self.facts.object_keys.isin(objects).to_numpy()
        return np.asarray(self.facts.ids.isin(samples)[self._sample])


_KNOWN: WeakKeyDictionary[Dataset, Facts] = WeakKeyDictionary()


def facts_of(dataset: Dataset) -> Facts:
    return _KNOWN.setdefault(dataset, Facts(dataset))
