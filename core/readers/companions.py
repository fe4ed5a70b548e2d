"""The files that are given together with a ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slicewise.core.data import Dataset
    from slicewise.core.readers.upload import Upload


@dataclass(frozen=True, slots=True)
class Companions:
    """The other inputs of an import, for a reader of ground truth that needs to look at them.

    Attributes:
        images: The folder or zip of images, if one is given.
        metadata: The file of metadata, if one is given.
        models: The files of inferences.
        stored: The stored dataset that the ground truth corrects, if any.
    """

    images: "Upload | None" = None
    metadata: "Upload | None" = None
    models: "Sequence[Upload]" = ()
    stored: "Dataset | None" = None
