"""What a detector finds in an image, in pixels."""

from dataclasses import dataclass

from slicewise.sdk.serialization import DataObject


@dataclass(frozen=True)
class BoundingBox(DataObject):
    """A detection, as a box.

    Attributes:
        label: The name of its class.
        confidence: The model's confidence in it, from 0 to 1.
        top_left: The (x, y) of its top left corner, in pixels.
        bottom_right: The (x, y) of its bottom right corner, in pixels.
    """

    label: str
    confidence: float
    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    _kind = "BoundingBox"


@dataclass(frozen=True)
class SegmentationMask(DataObject):
    """A detection, as an outline.

    Attributes:
        label: The name of its class.
        confidence: The model's confidence in it, from 0 to 1.
        points: The (x, y) points of its outline, in pixels.
    """

    label: str
    confidence: float
    points: list[tuple[float, float]]
    _kind = "Polygon"
