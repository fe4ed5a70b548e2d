"""Annotations for ground truths and inferences. Subclass any of them to add fields.

Coordinates are in pixels and times in seconds. The app shows any `label` and `score`.
"""

from dataclasses import dataclass

from slicewise.sdk.serialization import DataObject


@dataclass(frozen=True)
class Annotation(DataObject):
    """The base class of all annotations."""


@dataclass(frozen=True)
class BoundingBox(Annotation):
    """An axis-aligned box between two (x, y) corners."""

    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    _kind = "BoundingBox"

    @property
    def width(self) -> float:
        """The width in pixels."""
        return self.bottom_right[0] - self.top_left[0]

    @property
    def height(self) -> float:
        """The height in pixels."""
        return self.bottom_right[1] - self.top_left[1]

    @property
    def area(self) -> float:
        """The area in square pixels."""
        return self.width * self.height


@dataclass(frozen=True)
class LabeledBoundingBox(BoundingBox):
    """A `BoundingBox` with a label."""

    label: str


@dataclass(frozen=True)
class ScoredBoundingBox(BoundingBox):
    """A `BoundingBox` with a score."""

    score: float


@dataclass(frozen=True)
class ScoredLabeledBoundingBox(BoundingBox):
    """A `BoundingBox` with a label and a score."""

    label: str
    score: float


@dataclass(frozen=True)
class Polygon(Annotation):
    """A closed shape through (x, y) points."""

    points: list[tuple[float, float]]
    _kind = "Polygon"


@dataclass(frozen=True)
class LabeledPolygon(Polygon):
    """A `Polygon` with a label."""

    label: str


@dataclass(frozen=True)
class ScoredPolygon(Polygon):
    """A `Polygon` with a score."""

    score: float


@dataclass(frozen=True)
class ScoredLabeledPolygon(Polygon):
    """A `Polygon` with a label and a score."""

    label: str
    score: float


@dataclass(frozen=True)
class Polyline(Annotation):
    """An open line through (x, y) points."""

    points: list[tuple[float, float]]
    _kind = "Polyline"


@dataclass(frozen=True)
class LabeledPolyline(Polyline):
    """A `Polyline` with a label."""

    label: str


@dataclass(frozen=True)
class ScoredPolyline(Polyline):
    """A `Polyline` with a score."""

    score: float


@dataclass(frozen=True)
class ScoredLabeledPolyline(Polyline):
    """A `Polyline` with a label and a score."""

    label: str
    score: float


@dataclass(frozen=True)
class Keypoints(Annotation):
    """A list of (x, y) points, such as joints or landmarks."""

    points: list[tuple[float, float]]
    _kind = "Keypoints"


@dataclass(frozen=True)
class LabeledKeypoints(Keypoints):
    """`Keypoints` with a label."""

    label: str


@dataclass(frozen=True)
class ScoredKeypoints(Keypoints):
    """`Keypoints` with a score."""

    score: float


@dataclass(frozen=True)
class ScoredLabeledKeypoints(Keypoints):
    """`Keypoints` with a label and a score."""

    label: str
    score: float


@dataclass(frozen=True)
class TimeSegment(Annotation):
    """A span of time, in seconds."""

    start: float
    end: float
    _kind = "TimeSegment"


@dataclass(frozen=True)
class LabeledTimeSegment(TimeSegment):
    """A `TimeSegment` with a label."""

    label: str


@dataclass(frozen=True)
class ScoredTimeSegment(TimeSegment):
    """A `TimeSegment` with a score."""

    score: float


@dataclass(frozen=True)
class ScoredLabeledTimeSegment(TimeSegment):
    """A `TimeSegment` with a label and a score."""

    label: str
    score: float


@dataclass(frozen=True)
class BitmapMask(Annotation):
    """A binary mask, given as an image file that is black outside the mask."""

    locator: str
    _kind = "Mask"


@dataclass(frozen=True)
class SegmentationMask(Annotation):
    """A mask of several classes, given as an image file whose pixels are the keys of `labels`."""

    labels: dict[int, str]
    locator: str
    _kind = "Mask"


@dataclass(frozen=True)
class Label(Annotation):
    """A class label."""

    label: str
    _kind = "Label"


@dataclass(frozen=True)
class ScoredLabel(Label):
    """A class label with a score."""

    score: float


ClassificationLabel, ScoredClassificationLabel = Label, ScoredLabel
