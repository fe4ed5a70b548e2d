"""The three kinds of bulk data: a dataset, a model's inferences, and their outcomes.

Each consists of tables and an `info` dict of plain JSON, so storage need not know any task. In a
table with a `sample` column, each row belongs to the sample at that position. A table with
`BOX_COLUMNS` holds boxes: in pixels, or in fractions of the image if its `info` says so.

The keys of `info` that mean the same in every task are declared here, and `shared_info` gives the
dict with those types. A task declares its own keys in its own module, as a further
`TypedDict`. Storage sees only `Info`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, is_among, occurring
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.embeddings import Embeddings
from slicewise.core.model.packed_cells import PACKED

Info = dict[str, Any]  # an `info` as it is stored, with the keys of any task
BOX_COLUMNS = ("x", "y", "width", "height")
COVERED_BY = "covered_by"  # see `counted_once`
OBJECT = "object."  # the prefix of the columns of objects in a condition, as in "object.class"
# Raise this with any change to the outcomes that a task gives. Stored inferences are then judged
# again when they are next opened.
JUDGING_METHOD = 6


class Status(IntEnum):
    """Whether a model answered on a sample, was never run on it, or ran and gave no answer."""

    INFERRED = 0
    MISSING = 1
    FAILED = 2


class ImagePlace(TypedDict, total=False):
    """Where a dataset's images are kept. Exactly one key is present."""

    folder: str  # the path of a folder on disk
    sha256: str  # the digest of an uploaded zip


class UnlabelledRows(TypedDict):
    """The samples that were left out of a dataset because they had no label."""

    ids: list[str]
    rows: list[int]  # their positions in the ground truth's file


class DatasetInfo(TypedDict, total=False):
    """The keys of `Dataset.info` that are not private to one task.

    Every stored dataset has `id_column`, `images` and `notes`. The rest are there if they apply.
    """

    id_column: str | None  # the column that the ids came from; None if the file had none
    images: ImagePlace | None  # where the images that came with the dataset are kept
    notes: list[str]  # what was noticed when it was read; each is a `Note` or plain text
    truth_column: str | None  # the file's column that the ground truth was read from
    truth_columns: list[str]  # the columns of the metadata that repeat the ground truth
    naming_columns: list[str]  # the columns of the metadata that name samples, so make no slices
    prompt_columns: list[str]  # those that repeat the models' prompts, to search their words
    own_columns: list[str]  # the columns of the metadata that came from Python, not from a file
    weight_column: str  # the column of the metadata that holds each sample's weight
    classes: list[str]  # the names of the true classes, in the order of their codes
    positive: str | None  # the positive one of two classes
    skeletons: dict[str, Info]  # by class: the `count` of keypoints, `bones`, `sigmas`, `swaps`
    unlabelled: UnlabelledRows  # the samples that were left out for lack of a label
    ids_name_files: bool  # whether each id is the name of an image's file
    has_output_files: bool  # whether the samples are a batch's inputs, whose runs write files
    scores: list[Info]  # the scores that a judge gave its models, which become the metrics
    slice_by: list[str]  # the columns that are sliced by whatever the rules say, such as the task
    group_by: str | None  # the default of the rule `group_by`: which samples fail together
    exact: bool  # the default of the rule `exact`: whether the samples are a fixed set


class InferencesInfo(TypedDict, total=False):
    """The keys of `Inferences.info` that are not private to one task.

    All stored inferences have `layout` and `notes`.
    """

    layout: Mapping[str, Any]  # the task's record of how to read the rows; equal in joined parts
    notes: list[str]  # what was noticed when they were read
    whole: bool  # whether they replace all earlier revisions, instead of adding to them
    configurations: list[Info]  # for results from the user's code, the configurations they serve
    batch: Info  # for a stored batch, the `Batch` without its outputs
    obstacles: list[str]  # why a batch cannot pass, whatever it is compared with
    code: Any  # in older workspaces only, a record of the code that made them


class JudgedInfo(TypedDict):
    """What every `Task.judge` returns with its tables. A task extends it with its own keys."""

    notes: list[str]  # what was noticed in judging


class OutcomesInfo(JudgedInfo):
    """The keys that every `Outcomes.info` has. Its `notes` begin with those of the inferences."""

    empty: int  # the number of samples that the model ran on without failing, and gave no row for
    configuration: Info  # the fields of the `Configuration` that the model was judged under


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Samples with their metadata and ground truth.

    Attributes:
        task: The name of the task, such as "classification".
        ids: Each sample's id, as unique text.
        metadata: A row for each id.
        truth: The ground truth, with any number of rows for each sample.
        info: Whatever else is known of it, as plain JSON.
        records: For a dataset that was made in Python, each `sample` and its `truth` as JSON.
        embeddings: A vector for each sample or object, if the user brought any.
    """

    task: str
    ids: pd.Index
    metadata: pd.DataFrame
    truth: pd.DataFrame
    info: Info = field(default_factory=dict)
    records: pd.DataFrame | None = None
    embeddings: Embeddings | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def shared_info(self) -> DatasetInfo:
        """`info` itself, typed with the keys that are not private to one task."""
        return cast(DatasetInfo, self.info)

    @property
    def weight_column(self) -> str | None:
        """The name of the column that the samples are weighted by, or None if they are not."""
        return self.shared_info.get("weight_column")

    @property
    def weights(self) -> Floats | None:
        """Each sample's weight, which is 0 or more. None if every sample counts once."""
        column = self.weight_column
        return None if column is None else self.metadata[column].to_numpy(dtype=np.float64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Inferences:
    """A model's outputs, keyed by sample id so that they serve every version of a dataset.

    Attributes:
        ids: The samples that the model was run on.
        failed: For each id, whether the model ran and gave no answer.
        rows: The outputs. Their `sample` is a position in `ids`.
        info: Whatever else is known of them, as plain JSON.
    """

    ids: pd.Index
    failed: Bools
    rows: pd.DataFrame
    info: Info = field(default_factory=dict)

    @property
    def shared_info(self) -> InferencesInfo:
        """`info` itself, typed with the keys that are not private to one task."""
        return cast(InferencesInfo, self.info)

    def aligned(self, dataset: Dataset) -> tuple[Ints, pd.DataFrame]:
        """Match these inferences to a dataset's samples by id.

        Returns:
            The `Status` of each of the dataset's samples, and the rows with `sample` as a position
            in the dataset. Rows of samples that it lacks are dropped.
        """
        same = self.ids is dataset.ids or self.ids.equals(dataset.ids)
        places = np.arange(len(dataset)) if same else dataset.ids.get_indexer(self.ids)
        known = places >= 0
        status = np.full(len(dataset), Status.MISSING, dtype=np.int8)
        status[places[known]] = np.where(self.failed[known], Status.FAILED, Status.INFERRED)
        return status, self.rows if same else renumbered(self.rows, places)

    @property
    def answered(self) -> pd.Index:
        """The ids of the samples that have at least one row."""
        return self.ids[occurring(self.rows["sample"].to_numpy(), len(self.ids))]

    def without(self, ids: pd.Index) -> "Inferences":
        """Return these inferences without the samples that have these ids."""
        kept = ~is_among(self.ids, ids)
        new_places = np.where(kept, np.cumsum(kept) - 1, -1)
        rows = renumbered(self.rows, new_places)
        return Inferences(ids=self.ids[kept], failed=self.failed[kept], rows=rows, info=self.info)


def truth_hashes(dataset: Dataset) -> Ints:
    """Return a hash of each sample's id and ground truth. The dataset must have `records`."""
    assert dataset.records is not None
    truth = dataset.records["truth"].set_axis(dataset.ids)
    return pd.util.hash_pandas_object(truth, categorize=False).to_numpy()


def renumbered(rows: pd.DataFrame, places: Ints) -> pd.DataFrame:
    """Return the rows with each `sample` looked up in `places`, without those that get -1."""
    sample = places[rows["sample"].to_numpy()]
    moved = rows.assign(sample=sample.astype(np.int32))
    return moved if (sample >= 0).all() else moved[sample >= 0].reset_index(drop=True)


def fingerprints(rows: pd.DataFrame, samples: int) -> Ints:
    """Return a hash of each sample's rows that ignores their order, or 0 if it has no row.

    Args:
        rows: A table with a `sample` column.
        samples: The number of samples.
    """
    columns = sorted(name for name in rows.columns.drop("sample") if not name.startswith(PACKED))
    hashes = pd.util.hash_pandas_object(rows[columns], index=False).to_numpy()
    sums = np.zeros(samples, dtype=np.uint64)
    np.add.at(sums, rows["sample"].to_numpy(), hashes + np.uint64(1))
    return sums


class Tables(Mapping[str, pd.DataFrame]):
    """Tables by name. One that is given as a function is computed when it is first asked for."""

    def __init__(self, tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]]) -> None:
        self._tables = dict(tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self._tables[name]
        if not isinstance(table, pd.DataFrame):
            table = self._tables[name] = table()
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes:
    """The result of judging one model on one version of a dataset, with no threshold applied.

    Attributes:
        tables: Three are always there. `units` has a row for each thing that can be right or wrong,
            in the same order for every model. `status` and `fingerprints` have a row for each
            sample. A task adds the tables that its metrics need.
        info: The configuration and whatever else the task records, as plain JSON.
        weights: The dataset's sample weights, if it has any. They are not stored with the outcomes,
            but set when a scorecard is made of them.
    """

    tables: Tables
    info: Info
    weights: Floats | None = None

    @property
    def shared_info(self) -> OutcomesInfo:
        """`info` itself, typed with the keys that every task has."""
        return cast(OutcomesInfo, self.info)

    @property
    def configuration(self) -> Configuration:
        """The configuration that the model was judged under."""
        return Configuration(**self.shared_info["configuration"])

    @property
    def status(self) -> Ints:
        """Each sample's `Status`."""
        return self.tables["status"]["status"].to_numpy()

    @property
    def fingerprints(self) -> Ints:
        """A hash of each sample's inference, which is equal for two models that answered alike."""
        return self.tables["fingerprints"]["hash"].to_numpy()


Record = tuple[str, str]  # a sample and its ground truth, as JSON
Records = dict[str, Record]  # by id


def counted_once(dataset: Dataset, held: Bools) -> Bools:
    """Return a mask of rows without those that another of them covers.

    A test case that counts only some of an image's objects holds a copy of the sample. The column
    `COVERED_BY` of the ground truth names the rows that count all of those objects too.
    """
    if COVERED_BY not in dataset.truth:
        return held
    covering = dataset.truth.set_index("sample")[COVERED_BY].str.split().explode().dropna()
    is_covered = covering.isin(dataset.ids[held]).to_numpy()
    kept = held.copy()
    kept[covering.index[is_covered]] = False
    return kept


def records_in(dataset: Dataset, places: Any) -> Records:
    """Return the records at some positions in a dataset, by sample id."""
    assert dataset.records is not None
    columns = (dataset.records[name].iloc[places].tolist() for name in ("sample", "truth"))
    return dict(zip(dataset.ids[places].tolist(), zip(*columns, strict=True), strict=True))
