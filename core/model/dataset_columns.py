"""The columns that conditions can name: a dataset's metadata, objects and derived columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, factorized, is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.cluster_columns import ClusterColumns
from slicewise.core.model.cluster_names import ClusterNamer
from slicewise.core.model.conditions import (
    Condition,
    Listed,
    Region,
    atoms,
    sliceable_columns,
    unknown_column,
)
from slicewise.core.model.data import OBJECT, Dataset, truth_hashes
from slicewise.core.model.derived_columns import (
    IMAGE_MEASURES,
    OBJECT_COUNT,
    TEXT_LENGTH,
    Media,
    text_column,
)
from slicewise.core.model.id_order import id_order
from slicewise.core.model.periods import PERIODS, period_column, period_names
from slicewise.core.model.texts.inputs import TEXT_REFERENCE, TEXT_WORDS, TextColumn, input_columns
from slicewise.core.model.texts.traits import TRAITS
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples, quoted, upper_first
from slicewise.core.readers.columns.dates import Dates, Days, read_dates
from slicewise.core.readers.columns.roles import FILE_NAMES, plain_name
from slicewise.core.readers.images.locators import Locators
from slicewise.core.tasks import task_named
from slicewise.core.tasks.base import Objects, References

_ROWS_PROBED = 5000


class DatasetColumns:
    """The columns of one dataset that conditions can name, computed on first use and then kept.

    Get it from `columns_of`. It holds only a shallow copy of the dataset, so that the weak cache
    there frees it together with the dataset.

    Attributes:
        ids: The samples' ids.
        metadata: The samples' metadata.
        embeddings: The vectors of the samples or of the objects, if there are any.
        media: Access to the images, once whoever loaded the dataset has set it.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.ids, self.metadata = dataset.ids, dataset.metadata
        self.embeddings = dataset.embeddings
        self._copy = replace(dataset)
        self.media: Media | None = None
        self._codes: dict[str, tuple[Ints, pd.Index]] = {}
        self._texts: dict[str, TextColumn] = {}

    @property
    def locators(self) -> Locators:
        """Where the samples' images are."""
        return self.media.locators(self._copy) if self.media else Locators(self._copy, None, ())

    @property
    def has_images(self) -> bool:
        """Whether the images can be reached. For changed inputs, those of the originals count."""
        owner = self if self.source is None else columns_of(self.source)
        return owner.locators.are_reachable

    @property
    def can_measure_images(self) -> bool:
        """Whether brightness and the other image measures are stored or can be computed."""
        return self.has_images or bool(self.media and self.media.has_measures())

    @cached_property
    def source(self) -> Dataset | None:
        """For changed inputs, the dataset that they were made from."""
        return self.media.source() if self.media and self.media.source else None

    @property
    def truth_columns(self) -> list[str]:
        """The metadata columns that only repeat the ground truth."""
        return list(self._copy.shared_info.get("truth_columns", []))

    @property
    def descriptive(self) -> pd.DataFrame:
        """The metadata without the weights, and the columns known to only identify a sample."""
        naming, weights = self._copy.shared_info.get("naming_columns", []), self._copy.weight_column
        return self.metadata.drop(columns=[*naming, *filter(None, [weights])])

    @cached_property
    def truth_hashes(self) -> Ints:
        """A hash of each sample's id and ground truth, for a dataset that was made in Python."""
        return truth_hashes(self._copy)

    @cached_property
    def id_order(self) -> Ints | None:
        """The samples' positions in the order of their ids, or None if they are in that order."""
        return id_order(self._copy.ids)

    @cached_property
    def text_column(self) -> str | None:
        """The metadata column that seems to hold the samples' text, if there is one."""
        others = [*self.truth_columns, *self._copy.shared_info.get("prompt_columns", [])]
        return text_column(self.metadata.drop(columns=others, errors="ignore"))

    @cached_property
    def input_texts(self) -> list[str]:
        """The columns that seem to hold the texts that the models were given, the likeliest first.

        Where the ids are such texts, as a file's queries may be, their column counts too. So do
        any references, which say what was spoken, translated or summarised.
        """
        columns = self.metadata.drop(columns=self.truth_columns, errors="ignore")
        if (name := self._id_column) is not None:
            columns[name] = self.ids
        found, references = input_columns(columns), self._references
        if references is None or not input_columns(references.texts.to_frame("text")):
            return found
        return [TEXT_REFERENCE, *found] if references.are_inputs else [*found, TEXT_REFERENCE]

    @cached_property
    def _references(self) -> References | None:
        return task_named(self._copy.task).references_of(self._copy)

    @property
    def _id_column(self) -> str | None:
        name = self._copy.shared_info.get("id_column")
        return None if name in self.metadata else name

    @cached_property
    def text_attributes(self) -> list[str]:
        """The names of the attributes that are derived from the words of the input texts."""
        names = [*TRAITS, TEXT_WORDS] if self.input_texts else []
        return [name for name in names if name not in self.metadata]

    def text_of(self, column: str) -> TextColumn:
        """Return a column of the samples for searching its words.

        Raises:
            SlicewiseError: If it holds numbers.
        """
        if column not in self._texts:
            self._texts[column] = _as_text(column, self.of_samples(column))
        return self._texts[column]

    @cached_property
    def dates(self) -> dict[str, Days]:
        """Each sample's day, for each metadata column that holds dates."""
        return {name: each.days for name, each in self._dates.items() if each.days is not None}

    @cached_property
    def _dates(self) -> dict[str, Dates]:
        cells = self.metadata.drop(columns=self.truth_columns, errors="ignore")
        read = {str(name): read_dates(str(name), own) for name, own in cells.items()}
        return {name: dates for name, dates in read.items() if dates is not None}

    @property
    def unread_dates(self) -> dict[str, str]:
        """For each column whose dates cannot be read for sure, why not and how to mend it."""
        return {n: upper_first(each.remark) for n, each in self._dates.items() if each.days is None}

    def days_of(self, column: str) -> Days:
        """Return each sample's day in a column of dates, or NaT.

        Raises:
            SlicewiseError: If there is no such column, or its dates cannot be read.
        """
        if column in self.dates:
            return self.dates[column]
        if column not in self.metadata:
            raise unknown_column(column, self.metadata.columns)
        holds_none = f"Column {quoted(column)} holds no dates. Write them like 2024-03-31."
        raise SlicewiseError(self.unread_dates.get(column, holds_none))

    @cached_property
    def period_columns(self) -> dict[str, Callable[[], pd.Series]]:
        """A function that computes the months, the weeks and the days of each column of dates."""
        return {
            period_column(name, period): cache(partial(period_names, days, period))
            for name, days in self.dates.items()
            for period in reversed(PERIODS)
        }

    @cached_property
    def derived(self) -> dict[str, Callable[[], pd.Series]]:
        """A function that computes each derived column, unless the metadata has one of its name."""
        found: dict[str, Callable[[], pd.Series]] = {}
        if (objects := self.objects) is not None:
            owners = objects.table["sample"].to_numpy()[objects.counts]
            found[OBJECT_COUNT] = lambda: pd.Series(np.bincount(owners, minlength=len(self.ids)))
        has_references_first = self.input_texts[:1] == [TEXT_REFERENCE]
        if (text := TEXT_REFERENCE if has_references_first else self.text_column) is not None:
            found[TEXT_LENGTH] = lambda: self.of_samples(text).str.len().astype(float)
        if self.input_texts:
            found |= {name: partial(self._trait, name) for name in TRAITS}
        found |= {name: partial(self._measure, name) for name in IMAGE_MEASURES}
        if self.embeddings is not None and not self.embeddings.of_objects:
            found |= {name: partial(self.clusters.__getitem__, name) for name in self.clusters}
        return {name: cache(make) for name, make in found.items() if name not in self.metadata}

    @cached_property
    def clusters(self) -> ClusterColumns:
        """The cluster of each sample or object at each size, by a name such as `cluster.fine`."""
        if self.embeddings is None:
            return ClusterColumns(None, {}, self.ids)
        prefix = f"{OBJECT if self.embeddings.of_objects else ''}cluster."
        cells = {f"{prefix}{size}": own for size, own in self.embeddings.clusters.items()}
        objects = task_named(self._copy.task).objects_of(self._copy)
        owners = self.ids
        if self.embeddings.of_objects and objects is not None:
            owners = self.ids[objects.table["sample"].to_numpy()]
        namer = self._cluster_namer(objects)
        named = {name: namer.named(own) for name, own in cells.items() if name not in self.metadata}
        return ClusterColumns(self.embeddings, named, owners)

    def _cluster_namer(self, objects: Objects | None) -> ClusterNamer:
        assert self.embeddings is not None
        files = [name for name in self.metadata.columns if plain_name(name) in FILE_NAMES]
        labels: pd.Series = pd.Series(self.ids)
        labels = self.of_samples(files[0]).astype("str").fillna(labels) if files else labels
        quotable = (name for name in self.informative_columns if name not in self.input_texts)
        columns = {name: self.metadata[name] for name in quotable}
        texts = self.of_samples(self.input_texts[0]).fillna("") if self.input_texts else None
        if self.embeddings.of_objects and objects is not None:
            owners = objects.table["sample"].to_numpy()
            columns = {name: cells.iloc[owners] for name, cells in columns.items()}
            columns |= {str(n): cells for n, cells in objects.table.items() if n != "sample"}
            labels, texts = labels.iloc[owners], None if texts is None else texts.iloc[owners]
        are_texts = not files and self._id_column in self.input_texts
        return ClusterNamer(self.embeddings, texts, columns, None if are_texts else labels)

    def _trait(self, name: str) -> pd.Series:
        return TRAITS[name](self.of_samples(self.input_texts[0]))

    def _measure(self, name: str) -> pd.Series:
        measures = self._measures
        if measures is None or measures[name].isna().all():
            self.__dict__.pop("_measures", None)  # an image source may yet be added
            raise SlicewiseError(
                f"{name} needs the samples' images, and none can be read. Give them"
                + option_hint("--images")
                + "."
            )
        return measures[name]

    @cached_property
    def _measures(self) -> pd.DataFrame | None:
        if self.source is not None:
            return columns_of(self.source)._measures_of(self._copy.truth["original"].to_numpy())
        return self.media.measures(self._copy) if self.media else None

    def _measures_of(self, samples: Ints) -> pd.DataFrame | None:
        measures = self.media.measures(self._copy) if self.media else None
        return None if measures is None else measures.iloc[samples].reset_index(drop=True)

    def of_samples(self, column: str) -> pd.Series:
        """Return a column of the samples: one of the metadata, or a derived one.

        Raises:
            SlicewiseError: If it is an image measure, and no image can be read.
        """
        if column in self.metadata:
            return self.metadata[column]
        if column == self._id_column:
            return pd.Series(self.ids)
        if column == TEXT_REFERENCE and self._references is not None:
            return self._references.texts
        return (self.derived.get(column) or self.period_columns[column])()

    def codes_of(self, column: str) -> tuple[Ints, pd.Index]:
        """Return a column of the samples as integer codes, and their sorted values."""
        if column not in self._codes:
            self._codes[column] = factorized(self.of_samples(column))
        return self._codes[column]

    @cached_property
    def objects(self) -> Objects | None:
        """The ground truth's objects, or None if the task has none."""
        objects = task_named(self._copy.task).objects_of(self._copy)
        if objects is None or self.embeddings is None or not self.embeddings.of_objects:
            return objects
        table = objects.table.assign(**{name: own.array for name, own in self.clusters.items()})
        return replace(objects, table=table, attributes=[*objects.attributes, *self.clusters])

    @cached_property
    def object_keys(self) -> pd.Series:
        """The key of each object, by which a `Listed` condition names it."""
        return pd.Series([], dtype="str") if self.objects is None else self.objects.keys()

    @cached_property
    def object_columns(self) -> list[str]:
        """The columns of the objects, except any whose name the metadata also has."""
        names = [] if self.objects is None else list(self.objects.table.columns.drop("sample"))
        return [name for name in names if name not in self.metadata]

    @cached_property
    def slice_columns(self) -> dict[str, int]:
        """The columns that suit one slice per value, each with its number of values."""
        periods = pd.DataFrame({name: self.of_samples(name) for name in self.period_columns})
        found = sliceable_columns(self.descriptive) | sliceable_columns(periods)
        if self.objects is not None:
            found |= sliceable_columns(self.objects.table[self.objects.counts][self.object_columns])
        return {name: values for name, values in found.items() if name not in self.clusters}

    @cached_property
    def informative_columns(self) -> list[str]:
        """The metadata columns that vary, without those of text that is mostly unique."""
        return [str(name) for name, cells in self.descriptive.items() if _is_informative(cells)]

    @cached_property
    def informative_object_columns(self) -> list[str]:
        """The objects' columns that vary, without those of text that is mostly unique."""
        table = self.objects.table if self.objects else pd.DataFrame()
        return [name for name in self.object_columns if _is_informative(table[name])]

    def is_of_objects(self, column: str) -> bool:
        """Return whether a column describes objects rather than samples.

        Raises:
            SlicewiseError: If there is no such column.
        """
        if column in self.metadata:
            return False
        if column in self.object_columns:
            return True
        if column in self.derived or column in self.period_columns or column in self.input_texts:
            return False
        if column == TEXT_REFERENCE and self._references is not None:
            return False
        if column in self.text_attributes:
            raise SlicewiseError(
                f"{TEXT_WORDS} has no values, so only discovery and heat maps can use it. "
                f"To pick samples, test whether {quoted(self.input_texts[0])} contains a word."
            )
        owner, _, period = column.rpartition(".")
        if owner and period in PERIODS:
            self.days_of(owner)  # raises an error that says why it has no such periods
        raise unknown_column(column, [*self.metadata.columns, *self.object_columns])

    def picks_objects(self, condition: Condition) -> bool:
        """Return whether a condition selects single objects rather than whole samples."""
        return any(
            atom.objects is not None
            if isinstance(atom, Listed)
            else self.is_of_objects(atom.column)
            for atom in atoms(condition)
        )

    def caveat(self, conditions: Iterable[Condition | None]) -> str | None:
        """Return a caution if any condition names an attribute that detections lack."""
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
        """Return a mask of the samples that meet a condition.

        For a condition on objects, it marks the samples in which such an object could be.
        """
        return condition.holds(Rows(self))

    def objects_where(self, condition: Condition) -> Bools:
        """Return a mask of the objects that meet a condition. The task must have objects."""
        assert self.objects is not None
        return condition.holds(Rows(self, self.objects.table, are_objects=True))

    def meeting(self, condition: Condition) -> Ints:
        """Return the positions of the samples that meet a condition.

        For a condition on objects, a sample appears once for each of its objects that meets it, not
        counting crowds and ignored objects.
        """
        if self.objects is None or not self.picks_objects(condition):
            return np.flatnonzero(self.samples_where(condition))
        chosen = self.objects_where(condition) & self.objects.counts
        samples: Ints = self.objects.table["sample"].to_numpy()[chosen]
        return samples

    def admits(self, condition: Condition, detections: pd.DataFrame) -> Bools:
        """Return a mask of the detections that meet a condition.

        A part of the condition that names an attribute that detections lack holds for all of them.
        """
        return condition.holds(Rows(self, detections))


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that a condition is tested on, as `conditions.Rows` describes them.

    Attributes:
        facts: The dataset's columns.
        table: Objects or detections, with a `sample` column. None means the samples themselves.
        are_objects: Whether `table` holds the ground truth's objects.
    """

    facts: DatasetColumns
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

    def near(self, region: Region) -> Bools:
        facts = self.facts
        if (inside := facts.clusters.taken_in(region)) is None:
            return np.zeros(len(self), dtype=bool)
        if region.objects is None or facts.objects is None:
            return inside[self._sample]
        if self.are_objects:
            return inside
        owners = facts.objects.table["sample"].to_numpy()[inside]
        return (np.bincount(owners, minlength=len(facts.ids)) > 0)[self._sample]

    def containing(self, column: str, phrase: str) -> Bools | None:
        if not self.facts.is_of_objects(column):
            return self.facts.text_of(column).containing(phrase)[self._sample]
        cells = self.column(column)
        return None if cells is None else _as_text(column, cells).containing(phrase)


def _as_text(name: str, cells: pd.Series) -> TextColumn:
    if pd.api.types.is_numeric_dtype(cells):
        raise SlicewiseError(
            f"Column {quoted(name)} holds numbers, so it has no words. Choose values or a range."
        )
    return TextColumn(cells)


_FACTS_BY_DATASET: WeakKeyDictionary[Dataset, DatasetColumns] = WeakKeyDictionary()


def columns_of(dataset: Dataset) -> DatasetColumns:
    """Return a dataset's `DatasetColumns`, which are the same object on every call."""
    return _FACTS_BY_DATASET.setdefault(dataset, DatasetColumns(dataset))


def _is_informative(cells: pd.Series) -> bool:
    """Return whether a column varies, and is either numeric or repeats its values."""
    probe = cells.iloc[:: max(1, len(cells) // _ROWS_PROBED)]
    if (values := probe.nunique(dropna=False)) == 1:
        return cells.nunique(dropna=False) > 1
    return pd.api.types.is_numeric_dtype(cells) or values <= len(probe) / 2
