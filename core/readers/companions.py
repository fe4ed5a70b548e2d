"""The files that are given together with a ground truth, for a reader that needs to look ahead."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slicewise.core.data import Dataset
    from slicewise.core.readers.upload import Upload


@dataclass(frozen=True, slots=True)
class Companions:
    images: "Upload | None" = None
    metadata: "Upload | None" = None
    models: "Sequence[Upload]" = ()
    stored: "Dataset | None" = None  # the dataset that the ground truth corrects
