"""The true objects in an image, in pixels. A subclass's further fields can be sliced by."""

from dataclasses import dataclass

from slicewise.sdk.serialization import DataObject


@dataclass(frozen=True)
class BoundingBox(DataObject):
    """A true object, as a box between two (x, y) corners."""

    label: str
    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    difficult: bool = False  # if so, it counts as neither a miss nor a false positive
    _kind = "BoundingBox"


@dataclass(frozen=True)
class SegmentationMask(DataObject):
    """A true object, as the (x, y) points of its outline."""

    label: str
    points: list[tuple[float, float]]  # of its outline
    difficult: bool = False
    _kind = "Polygon"
