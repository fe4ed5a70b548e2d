"""The three bodies of bulk data: a dataset, a model's inferences, and their outcomes.

Each is columns plus an `info` mapping of plain JSON, so storage needs to know no task. A frame
with a `sample` column is tied, row by row, to the sample at that position. One with
BOX_COLUMNS holds boxes: in pixels, or in fractions of the image where its `info` says so.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, is_among
from slicewise.core.configuration import Configuration

Info = dict[str, Any]
BOX_COLUMNS = ("x", "y", "width", "height")
OBJECT = "object."  # before the name of a column that a condition finds on objects
# Raise this with any change to the outcomes that a task gives. Stored inferences are then judged
# again when they are next opened.
JUDGING_METHOD = 3


class Status(IntEnum):
    INFERRED = 0
    MISSING = 1
    FAILED = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    task: str
    ids: pd.Index  # unique text
    metadata: pd.DataFrame  # one row per id
    truth: pd.DataFrame  # any number of rows per sample
    info: Info = field(default_factory=dict)
    records: pd.DataFrame | None = None  # if made in Python: each `sample` and `truth`, as JSON

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, kw_only=True, eq=False)
class Inferences:
    """A model's outputs, keyed by sample id so that they serve every version of a dataset."""

    ids: pd.Index  # the samples the model was run on
    failed: Bools  # per id: the model ran and gave no answer
    rows: pd.DataFrame  # `sample` is a position in `ids`
    info: Info = field(default_factory=dict)

    def aligned(self, dataset: Dataset) -> tuple[Ints, pd.DataFrame]:
        """Return each of the dataset's samples' status, and the rows renumbered to them."""
        same = self.ids is dataset.ids
        places = np.arange(len(dataset)) if same else dataset.ids.get_indexer(self.ids)
        known = places >= 0
        status = np.full(len(dataset), Status.MISSING, dtype=np.int8)
        status[places[known]] = np.where(self.failed[known], Status.FAILED, Status.INFERRED)
        return status, self.rows if same else renumbered(self.rows, places)

    @property
    def answered(self) -> pd.Index:
        """The ids that have a row."""
        return self.ids[np.bincount(self.rows["sample"].to_numpy(), minlength=len(self.ids)) > 0]

    def without(self, ids: pd.Index) -> "Inferences":
        kept = ~is_among(self.ids, ids)
        rows = renumbered(self.rows, np.where(kept, np.cumsum(kept) - 1, -1))
        return Inferences(ids=self.ids[kept], failed=self.failed[kept], rows=rows, info=self.info)


def truth_hashes(dataset: Dataset) -> Ints:
    """Of each sample's id and ground truth, in a dataset that was made in Python."""
    assert dataset.records is not None
    truth = dataset.records["truth"].set_axis(dataset.ids)
    return pd.util.hash_pandas_object(truth, categorize=False).to_numpy()


def renumbered(rows: pd.DataFrame, places: Ints) -> pd.DataFrame:
    """Give each row its sample's new position, and drop those whose position is -1."""
    sample = places[rows["sample"].to_numpy()]
    moved = rows.assign(sample=sample.astype(np.int32))
    return moved if (sample >= 0).all() else moved[sample >= 0].reset_index(drop=True)


def fingerprints(rows: pd.DataFrame, samples: int) -> Ints:
    """Hash each sample's rows, in any order. One with no row gets 0."""
    columns = sorted(rows.columns.drop("sample"))
    hashes = pd.util.hash_pandas_object(rows[columns], index=False).to_numpy()
    sums = np.zeros(samples, dtype=np.uint64)
    np.add.at(sums, rows["sample"].to_numpy(), hashes + np.uint64(1))
    return sums


class Tables(Mapping[str, pd.DataFrame]):
    """Named frames. One given as a function is computed, or loaded, when first asked for."""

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
    """One model judged on one dataset version, with no threshold applied.

    Three tables are always there. `units` has a row for each thing that can be right or wrong,
    in the same order for every model. `status` and `fingerprints` have one per sample. A task
    adds what its metrics need.
    """

    tables: Tables
    info: Info

    @property
    def configuration(self) -> Configuration:
        return Configuration(**self.info["configuration"])

    @property
    def status(self) -> Ints:
        return self.tables["status"]["status"].to_numpy()

    @property
    def fingerprints(self) -> Ints:
        """Per sample, a hash of the inference: equal for two models that said the same."""
        return self.tables["fingerprints"]["hash"].to_numpy()
