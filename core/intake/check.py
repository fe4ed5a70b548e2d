"""The import check: what some files would store, shown before anything is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.notes import (
    Note,
)
from slicewise.core.phrases import counted
from slicewise.core.readers.images import Images
from slicewise.core.readers.upload import Upload

Part = Literal["truth", "metadata", "images", "inferences"]


@dataclass(frozen=True, kw_only=True, eq=False)
class FileCheck:
    """How one file was read, as far as reading got."""

    part: Part
    model: str | None
    upload: Upload
    columns: Mapping[str, str]  # the column that plays each role
    choices: Sequence[str]  # what a role could be set to instead
    layout: Sequence[str]  # what files of the same make share
    box_format: str | None
    classes: Mapping[str, str | None]  # as the file has each, and as the ground truth does
    preview: pd.DataFrame | None
    notes: Sequence[str]
    warnings: Sequence[Note]  # those of the level "doubt" block a pass
    samples: int | None  # in the dataset; None if the file was refused
    missing: Sequence[str]  # samples that the file lacks
    empty: Sequence[str]  # samples in which the model found nothing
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
        """The ids that only one side has, and what became of each."""
        lacking = "never ran" if self.upload.partial else "not in this file"
        kinds = {
            lacking: self.missing,
            "not in the ground truth": self.unknown,
            "found nothing": self.empty,
        }
        rows = [(each, problem) for problem, ids in kinds.items() for each in ids]
        return pd.DataFrame(rows, columns=["id", "problem"])


@dataclass(frozen=True, kw_only=True, eq=False)
class Imported:
    dataset: Dataset
    inferences: Mapping[str, Inferences]
    images: Images | None = None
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
        return dict(facts_of(self.accepted().dataset).slice_columns)

    def without_inferences(self) -> "ImportCheck":
        """Return the check of the ground truth, metadata and images alone."""
        files = [file for file in self.files if file.model is None]
        return replace(self, files=files, imported=replace(self.accepted(), inferences={}))

    def accepted(self) -> Imported:
        """Raise the error, if there is one."""
        if self.error is not None:
            raise self.error
        assert self.imported is not None
        return self.imported
