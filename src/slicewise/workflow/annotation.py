"""Annotations for ground truths and inferences.

To add fields, subclass one or give it extra keywords. Coordinates are in pixels and times in
seconds. The app shows any `label` and `score`.
"""

from dataclasses import dataclass

from slicewise.core.errors import SlicewiseError
from slicewise.sdk.serialization import Extensible
from slicewise.sdk.unsupported import refusing_unsupported

__getattr__ = refusing_unsupported(__name__)


@dataclass(frozen=True)
class Annotation(Extensible):
    """The base class of all annotations. Extra keywords become attributes, and are stored."""


@dataclass(frozen=True)
class BoundingBox(Annotation):
    """An axis-aligned box.

    Attributes:
        top_left: The (x, y) of its top left corner, in pixels.
        bottom_right: The (x, y) of its bottom right corner, in pixels.
    """

    top_left: tuple[float, float]
    bottom_right: tuple[float, float]
    _kind = "BoundingBox"

    @property
    def width(self) -> float:
        """The width in pixels."""
        return abs(self.bottom_right[0] - self.top_left[0])

    @property
    def height(self) -> float:
        """The height in pixels."""
        return abs(self.bottom_right[1] - self.top_left[1])

    @property
    def area(self) -> float:
        """The area in square pixels."""
        return self.width * self.height

    @property
    def aspect_ratio(self) -> float:
        """The width divided by the height, or 0 for a box with no height."""
        return self.width / self.height if self.height else 0.0


@dataclass(frozen=True)
class LabeledBoundingBox(BoundingBox):
    """A `BoundingBox` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredBoundingBox(BoundingBox):
    """A `BoundingBox` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledBoundingBox(BoundingBox):
    """A `BoundingBox` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class Polygon(Annotation):
    """A closed shape.

    Attributes:
        points: The (x, y) points of its outline, in pixels.
    """

    points: list[tuple[float, float]]
    _kind = "Polygon"


@dataclass(frozen=True)
class LabeledPolygon(Polygon):
    """A `Polygon` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredPolygon(Polygon):
    """A `Polygon` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledPolygon(Polygon):
    """A `Polygon` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class Polyline(Annotation):
    """An open line.

    Attributes:
        points: The (x, y) points that it runs through, in pixels.
    """

    points: list[tuple[float, float]]
    _kind = "Polyline"


@dataclass(frozen=True)
class LabeledPolyline(Polyline):
    """A `Polyline` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredPolyline(Polyline):
    """A `Polyline` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledPolyline(Polyline):
    """A `Polyline` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class Keypoints(Annotation):
    """A list of points, such as joints or landmarks.

    Attributes:
        points: The (x, y) of each point, in pixels.
    """

    points: list[tuple[float, float]]
    _kind = "Keypoints"


@dataclass(frozen=True)
class LabeledKeypoints(Keypoints):
    """`Keypoints` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredKeypoints(Keypoints):
    """`Keypoints` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledKeypoints(Keypoints):
    """`Keypoints` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class TimeSegment(Annotation):
    """A span of time in a sound file or a video.

    Attributes:
        start: The second at which it starts.
        end: The second at which it ends.
    """

    start: float
    end: float
    _kind = "TimeSegment"


@dataclass(frozen=True)
class LabeledTimeSegment(TimeSegment):
    """A `TimeSegment` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredTimeSegment(TimeSegment):
    """A `TimeSegment` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledTimeSegment(TimeSegment):
    """A `TimeSegment` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class TextSegment(Annotation):
    """A span of characters in a text.

    Attributes:
        text_field: The name of the field that holds the text. It is a field of the ground truth or
            the inference that the segment is in, or else one of the sample.
        start: The position of its first character, counted from 0.
        end: The position after its last character.
    """

    text_field: str
    start: int
    end: int
    _kind = "TextSegment"

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise SlicewiseError(
                f"A text segment cannot run from {self.start} to {self.end}. Give a start from 0, "
                "and a larger end."
            )


@dataclass(frozen=True)
class LabeledTextSegment(TextSegment):
    """A `TextSegment` with a label.

    Attributes:
        label: The name of its class.
    """

    label: str


@dataclass(frozen=True)
class ScoredTextSegment(TextSegment):
    """A `TextSegment` with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


@dataclass(frozen=True)
class ScoredLabeledTextSegment(TextSegment):
    """A `TextSegment` with a label and a score.

    Attributes:
        label: The name of its class.
        score: The model's confidence in it.
    """

    label: str
    score: float


@dataclass(frozen=True)
class BitmapMask(Annotation):
    """A mask, given as an image file that is black or transparent outside the mask.

    One with transparency, such as an activation map, is laid over the image in its own colours.

    Attributes:
        locator: The image file's path or URL.
    """

    locator: str
    _kind = "Mask"


@dataclass(frozen=True)
class SegmentationMask(Annotation):
    """A mask of several classes, given as an image file whose pixels are the keys of `labels`.

    Attributes:
        labels: The name of the class for each pixel value.
        locator: The image file's path or URL.
    """

    labels: dict[int, str]
    locator: str
    _kind = "Mask"


@dataclass(frozen=True)
class Label(Annotation):
    """A class label.

    Attributes:
        label: The name of the class.
    """

    label: str
    _kind = "Label"


@dataclass(frozen=True)
class ScoredLabel(Label):
    """A class label with a score.

    Attributes:
        score: The model's confidence in it.
    """

    score: float


ClassificationLabel, ScoredClassificationLabel = Label, ScoredLabel
