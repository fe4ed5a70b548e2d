"""What conditions can ask of a dataset: its metadata, its objects, and what is derived."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, factorized, is_among
from slicewise.core.conditions import (
    Between,
    Condition,
    Listed,
    OneOf,
    atoms,
    numbers_in,
    sliceable_columns,
    unknown_column,
)
from slicewise.core.data import Dataset, truth_hashes
from slicewise.core.derived import IMAGE_MEASURES, OBJECT_COUNT, TEXT_LENGTH, Media, text_column
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples
from slicewise.core.readers.locators import Locators
from slicewise.core.tasks import task_named
from slicewise.core.tasks.base import Objects

_MOST_VALUES_CHECKED = 50
_ROWS_PROBED = 5000


class Facts:
    """Made by `facts_of`. It holds no dataset, so that a dataset that is dropped takes it along."""

    def __init__(self, dataset: Dataset) -> None:
        self.ids, self.metadata = dataset.ids, dataset.metadata
        self._copy = replace(dataset)
        self.media: Media | None = None
        self._codes: dict[str, tuple[Ints, pd.Index]] = {}

    @property
    def locators(self) -> Locators:
        return self.media.locators(self._copy) if self.media else Locators(self._copy, None, ())

    @property
    def has_images(self) -> bool:
        return (self if self.source is None else facts_of(self.source)).locators.are_reachable

    @property
    def can_measure_images(self) -> bool:
        """Whether brightness and the like are known, or the images are there to tell."""
        return self.has_images or bool(self.media and self.media.has_measures())

    @cached_property
    def source(self) -> Dataset | None:
        """For changed inputs, the dataset that they were made from."""
        return self.media.source() if self.media and self.media.source else None

    @property
    def truth_columns(self) -> list[str]:
        """The metadata that only repeats the ground truth."""
        return list(self._copy.info.get("truth_columns", []))

    @property
    def descriptive(self) -> pd.DataFrame:
        """The metadata, without what is known to name a sample."""
        return self.metadata.drop(columns=self._copy.info.get("naming_columns", []))

    @cached_property
    def truth_hashes(self) -> Ints:
        return truth_hashes(self._copy)

    @cached_property
    def text_column(self) -> str | None:
        return text_column(self.metadata.drop(columns=self.truth_columns, errors="ignore"))

    @cached_property
    def derived(self) -> dict[str, Callable[[], pd.Series]]:
        """Further columns of the samples. Metadata of the same name wins."""
        found: dict[str, Callable[[], pd.Series]] = {}
        if (objects := self.objects) is not None:
            owners = objects.table["sample"].to_numpy()[objects.counts]
            found[OBJECT_COUNT] = lambda: pd.Series(np.bincount(owners, minlength=len(self.ids)))
        if (text := self.text_column) is not None:
            found[TEXT_LENGTH] = lambda: self.metadata[text].str.len().astype(float)
        found |= {name: partial(self._measure, name) for name in IMAGE_MEASURES}
        return {name: cache(make) for name, make in found.items() if name not in self.metadata}

    def _measure(self, name: str) -> pd.Series:
        measures = self._measures
        if measures is None or measures[name].isna().all():
            self.__dict__.pop("_measures", None)  # an image source may yet be added
            raise SlicewiseError(
                f"{name} needs the samples' images, and none can be read. Give them (--images)."
            )
        return measures[name]

    @cached_property
    def _measures(self) -> pd.DataFrame | None:
        if self.source is not None:
            return facts_of(self.source)._measures_of(self._copy.truth["original"].to_numpy())
        return self.media.measures(self._copy) if self.media else None

    def _measures_of(self, samples: Ints) -> pd.DataFrame | None:
        measures = self.media.measures(self._copy) if self.media else None
        return None if measures is None else measures.iloc[samples].reset_index(drop=True)

    def of_samples(self, column: str) -> pd.Series:
        """A column of the metadata, or a derived one."""
        return self.metadata[column] if column in self.metadata else self.derived[column]()

    def codes_of(self, column: str) -> tuple[Ints, pd.Index]:
        """A column of the samples as codes, and its sorted values."""
        if column not in self._codes:
            self._codes[column] = factorized(self.of_samples(column))
        return self._codes[column]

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
        found = sliceable_columns(self.descriptive)
        if self.objects is not None:
            found |= sliceable_columns(self.objects.table[self.objects.counts][self.object_columns])
        return found

    @cached_property
    def telling_columns(self) -> list[str]:
        """The metadata that is neither the same nor new in each row."""
        return [str(name) for name, cells in self.descriptive.items() if _tells(cells)]

    @cached_property
    def telling_object_columns(self) -> list[str]:
        table = self.objects.table if self.objects else pd.DataFrame()
        return [name for name in self.object_columns if _tells(table[name])]

    def is_of_objects(self, column: str) -> bool:
        if column in self.metadata:
            return False
        if column in self.object_columns:
            return True
        if column in self.derived:
            return False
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

    def meeting(self, condition: Condition) -> Ints:
        """The samples that meet a condition; for one on objects, each such object's sample."""
        if self.objects is None or not self.picks_objects(condition):
            return np.flatnonzero(self.samples_where(condition))
        chosen = self.objects_where(condition) & self.objects.counts
        samples: Ints = self.objects.table["sample"].to_numpy()[chosen]
        return samples

    def admits(self, condition: Condition, detections: pd.DataFrame) -> Bools:
        """A detection meets every part of a condition that asks what it cannot know."""
        return condition.holds(Rows(self, detections))

    def unknown_samples(self, condition: Condition) -> list[str]:
        """The ids that a condition lists and this dataset lacks."""
        lists = (a for a in atoms(condition) if isinstance(a, Listed) and a.objects is None)
        listed = pd.Index([each for atom in lists for each in atom.samples], dtype="str")
        return list(listed[~is_among(listed, self.ids)].unique())

    def lost_objects(self, condition: Condition) -> int:
        lists = (a.objects for a in atoms(condition) if isinstance(a, Listed) and a.objects)
        return sum(len(set(objects) - set(self.object_keys)) for objects in lists)

    def words_in_ranges(self, condition: Condition) -> dict[str, list[str]]:
        """For each column that a condition takes a range of, the values that are no numbers."""
        found = {}
        for atom in atoms(condition):
            if isinstance(atom, Between):
                table = self.objects.table if self.objects else None
                cells = Rows(self, table if self.is_of_objects(atom.column) else None).column(
                    atom.column
                )
                if cells is not None and not pd.api.types.is_numeric_dtype(cells):
                    words = cells[numbers_in(cells).isna()].dropna().unique()
                    found[atom.column] = list(map(str, words))
        return {column: words for column, words in found.items() if words}

    def unknown_values(self, condition: Condition) -> list[OneOf]:
        """Each value that a condition names and nothing has, which may be a slip."""
        lists = (atom for atom in atoms(condition) if isinstance(atom, OneOf))
        named = (OneOf(atom.column, [value]) for atom in lists for value in atom.values)
        return [each for each in islice(named, _MOST_VALUES_CHECKED) if not len(self.meeting(each))]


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
            return self.facts.of_samples(name).iloc[self._sample]
        return None if self.table is None else self.table.get(name)

    def listed(self, samples: Sequence[str], objects: Sequence[str] | None) -> Bools:
        if objects is not None and self.are_objects:
            return is_among(self.facts.object_keys, objects)
        return is_among(self.facts.ids, samples)[self._sample]


_KNOWN: WeakKeyDictionary[Dataset, Facts] = WeakKeyDictionary()


def facts_of(dataset: Dataset) -> Facts:
    return _KNOWN.setdefault(dataset, Facts(dataset))


def _tells(cells: pd.Series) -> bool:
    probe = cells.iloc[:: max(1, len(cells) // _ROWS_PROBED)]
    if (values := probe.nunique(dropna=False)) == 1:
        return cells.nunique(dropna=False) > 1
    return pd.api.types.is_numeric_dtype(cells) or values <= len(probe) / 2
