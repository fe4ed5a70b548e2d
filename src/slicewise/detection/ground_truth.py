"""The true objects in an image, in pixels. A subclass's further fields can be sliced by."""

from dataclasses import dataclass

from slicewise.sdk.serialization import DataObject


@dataclass(frozen=True)
class BoundingBox(DataObject):
    """A true object, as a box.

    Attributes:
        label: The name of its class.
        top_left: The (x, y) of its top left corner, in pixels.
        bottom_right: The (x, y) of its bottom right corner, in pixels.
        difficult: Whether it counts as neither a miss nor a false positive.
    """

    label: str
    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    difficult: bool = False
    _kind = "BoundingBox"


@dataclass(frozen=True)
class SegmentationMask(DataObject):
    """A true object, as an outline.

    Attributes:
        label: The name of its class.
        points: The (x, y) points of its outline, in pixels.
        difficult: Whether it counts as neither a miss nor a false positive.
    """

    label: str
    points: list[tuple[float, float]]
    difficult: bool = False
    _kind = "Polygon"
