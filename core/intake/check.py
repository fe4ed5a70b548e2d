"""The import check: what some files would store, shown before anything is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from slicewise.core.conditions import sliceable_columns
from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted
from slicewise.core.readers.source import Upload

Part = Literal["truth", "metadata", "inferences"]


@dataclass(frozen=True, kw_only=True, eq=False)
class FileCheck:
    """How one file was read, as far as reading got."""

    part: Part
    model: str | None
    upload: Upload
    columns: Mapping[str, str]  # the column that plays each role
    choices: Sequence[str]  # what a role could be set to instead
    preview: pd.DataFrame | None
    notes: Sequence[str]
    warnings: Sequence[str]
    samples: int | None  # in the dataset; None if the file was refused
    missing: Sequence[str]  # samples that the file lacks
    unknown: Sequence[str]  # ids in the file that are no sample's

    @property
    def summary(self) -> str:
        if self.samples is None:
            return "Not read"
        if self.part == "truth":
            return counted(self.samples, "sample")
        return f"{self.samples - len(self.missing):,} of {self.samples:,} matched"

    @property
    def unmatched(self) -> pd.DataFrame:
        problems = ["not in this file"] * len(self.missing)
        problems += ["not in the ground truth"] * len(self.unknown)
        return pd.DataFrame({"id": [*self.missing, *self.unknown], "problem": problems})


@dataclass(frozen=True, kw_only=True, eq=False)
class Imported:
    dataset: Dataset
    inferences: Mapping[str, Inferences]
    stored_version: int | None = None  # the dataset version that the files were checked against


@dataclass(frozen=True, kw_only=True, eq=False)
class ImportCheck:
    """`error` is set if the files cannot be used; `files` then says how far each was read."""

    task: str | None
    files: Sequence[FileCheck]
    error: SlicewiseError | None = None
    imported: Imported | None = field(default=None, repr=False)  # for the workspace's own use

    @property
    def slice_columns(self) -> dict[str, int]:
        """The columns that suit one slice per value, each with its number of values."""
        return sliceable_columns(self.accepted().dataset.metadata)

    def accepted(self) -> Imported:
        """Raise the error, if there is one."""
        if self.error is not None:
            raise self.error
        assert self.imported is not None
        return self.imported
