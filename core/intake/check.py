"""The import check, which shows what some files would store before anything is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import Note
from slicewise.core.phrases import counted
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import Images

Part = Literal["truth", "metadata", "images", "embeddings", "inferences"]


@dataclass(frozen=True, kw_only=True, eq=False)
class FileCheck:
    """A report on how one file was read, as far as the reading got.

    Attributes:
        part: What the file was given as.
        model: The name of the model whose inferences it holds, if it was given as inferences.
        upload: The file and its options.
        columns: The column that plays each role.
        choices: The columns that a role could be set to instead.
        layout: What files from the same tool have in common, such as their column names.
        box_format: The format in which its boxes were read.
        classes: A mapping from each class as the file has it to the ground truth's class.
        preview: The first few rows.
        notes: Remarks on how the file was read.
        warnings: The warnings, and the doubts that are not confirmed. A doubt blocks a pass.
        samples: The number of samples in the dataset, or None if the file was refused.
        missing: The ids of the samples that the file lacks.
        empty: The ids of the samples in which the model found nothing.
        unknown: The ids in the file that belong to no sample.
    """

    part: Part
    model: str | None
    upload: Upload
    columns: Mapping[str, str]
    choices: Sequence[str]
    layout: Sequence[str]
    box_format: str | None
    classes: Mapping[str, str | None]
    preview: pd.DataFrame | None
    notes: Sequence[str]
    warnings: Sequence[Note]
    samples: int | None
    missing: Sequence[str]
    empty: Sequence[str]
    unknown: Sequence[str]

    @property
    def summary(self) -> str:
        """A few words on the result, such as "98 of 100 matched"."""
        if self.samples is None:
            return "Not read"
        if self.part == "truth":
            return counted(self.samples, "sample")
        return f"{self.samples - len(self.missing):,} of {self.samples:,} matched"

    @property
    def unmatched(self) -> pd.DataFrame:
        """A table of the missing, unknown and empty ids, with the columns `id` and `problem`."""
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
    """The data that was read from a set of files, ready to be stored.

    Attributes:
        dataset: The ground truth and metadata.
        inferences: Each model's inferences, by its name.
        images: The samples' images, if there are any.
        stored_version: The version of the stored dataset that the files were checked against.
    """

    dataset: Dataset
    inferences: Mapping[str, Inferences]
    images: Images | None = None
    stored_version: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class ImportCheck:
    """The result of reading a set of files without storing them.

    Attributes:
        task: The name of the task, or None if the reading failed before one was chosen.
        files: How each file was read. After an error, it says how far each got.
        error: Why the files cannot be used, or None if they can.
        imported: The data that was read, for the workspace's own use.
        weight_choices: The columns that could be chosen as the dataset's sample weights.
    """

    task: str | None
    files: Sequence[FileCheck]
    error: SlicewiseError | None = None
    imported: Imported | None = field(default=None, repr=False)
    weight_choices: Sequence[str] = ()

    @property
    def slice_columns(self) -> dict[str, int]:
        """The columns that suit one slice per value, each with its number of values."""
        return dict(columns_of(self.accepted().dataset).slice_columns)

    def without_inferences(self) -> "ImportCheck":
        """Return the check of the ground truth, metadata, images and embeddings alone."""
        files = [file for file in self.files if file.model is None]
        return replace(self, files=files, imported=replace(self.accepted(), inferences={}))

    def accepted(self) -> Imported:
        """Return the data that was read, or raise `error` if there is one."""
        if self.error is not None:
            raise self.error
        assert self.imported is not None
        return self.imported
