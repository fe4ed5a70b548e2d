"""What a detector finds in an image, in pixels."""

from dataclasses import dataclass

from slicewise.sdk.serialization import DataObject


@dataclass(frozen=True)
class BoundingBox(DataObject):
    """A detection, as a box between two (x, y) corners with a confidence from 0 to 1."""

    label: str
    confidence: float
    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    _kind = "BoundingBox"


@dataclass(frozen=True)
class SegmentationMask(DataObject):
    """A detection, as the (x, y) points of its outline with a confidence from 0 to 1."""

    label: str
    confidence: float
    points: list[tuple[float, float]]  # of its outline
    _kind = "Polygon"
