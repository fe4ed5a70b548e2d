"""The capability of a task to read its ground truth and inferences from files."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import Images


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """What a task recognises in a file: ground truth, inferences, or both."""

    truth: bool
    inferences: bool


class ReadsFiles(ABC):
    """How a task reads files. Each method records what it guessed or found faulty in `findings`.

    Attributes:
        roles: What the columns of a table can be chosen for, such as `id` and `prediction`.
        upload_options: The fields of `Upload` that it reads for inferences.
        truth_upload_options: Those that it reads for ground truth.
        needs: The columns of metadata that it may need in order to read inferences.
        precedence: Where two tasks recognise a file, the one with the higher number reads it.
        truth_may_hold_photos: Whether image files in a folder of ground truth are the samples'.
    """

    roles: ClassVar[tuple[str, ...]] = ()
    upload_options: ClassVar[tuple[str, ...]] = ()
    truth_upload_options: ClassVar[tuple[str, ...]] = ()
    needs: ClassVar[tuple[str, ...]] = ()
    precedence: ClassVar[int] = 0
    truth_may_hold_photos: ClassVar[bool] = True

    @abstractmethod
    def recognise(self, source: Source) -> Contents | None:
        """Return what a file holds, or None if it is not in one of this task's formats."""

    @abstractmethod
    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        """Return the dataset whose ground truth a file holds."""

    @abstractmethod
    def read_inferences(self, upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
        """Return the inferences that a file holds for a dataset's samples."""

    def models_in(self, source: Source) -> dict[str, dict[str, str]]:
        """Return each model's name and columns by role, if a file has columns for several."""
        return {}

    def ids_in(self, source: Source) -> list[str] | None:
        """Return the distinct sample ids of a file in a format that only this task reads."""
        return None

    def with_images(self, dataset: Dataset, images: Images, findings: Findings) -> Dataset:
        """Return a dataset with what only its images can tell, such as their sizes."""
        return dataset

    def check_guess(  # noqa: B027 (most tasks have nothing to check)
        self, dataset: Dataset, inferences: Inferences, findings: Findings
    ) -> None:
        """Raise an `InputError` if a model's answers show that another task may be meant."""


@dataclass(frozen=True)
class NoFiles(ReadsFiles):
    """Stands in for a task whose data comes from elsewhere. Its datasets still take metadata.

    Attributes:
        refusal: The sentence that says where its ground truth and inferences come from.
    """

    refusal: str

    def recognise(self, source: Source) -> None:
        return None

    def read_truth(self, *_: Any, **__: Any) -> NoReturn:
        raise SlicewiseError(self.refusal)

    read_inferences = read_truth
