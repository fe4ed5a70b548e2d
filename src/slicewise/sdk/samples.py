"""The types that a workflow's three dataclasses are built on."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from slicewise.sdk.assets import ImageAsset, check_span
from slicewise.sdk.serialization import DataObject, optional_keyword

Metadata = dict[str, Any]


@dataclass(frozen=True)
class TestSample(DataObject):
    """The base class for a model's input.

    Its fields identify it, except for a field named `metadata`, which you may add.
    """


@dataclass(frozen=True)
class Image(TestSample):
    """An image, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "Image"


@dataclass(frozen=True)
class ImagePair(TestSample):
    """Two images that form one sample.

    Attributes:
        a: The first image.
        b: The second image.
    """

    a: Image
    b: Image


@dataclass(frozen=True)
class Text(TestSample):
    """A piece of text.

    Attributes:
        text: The text itself.
    """

    text: str
    _kind = "Text"


@dataclass(frozen=True)
class Document(TestSample):
    """A file of any kind, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "Document"


@dataclass(frozen=True)
class Audio(TestSample):
    """A sound file, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "Audio"


@dataclass(frozen=True)
class BaseVideo(TestSample):
    """A whole video, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "Video"


@dataclass(frozen=True)
class Video(BaseVideo):
    """A video, or a clip of one. Two clips of one video are two samples.

    Attributes:
        thumbnail: An image that stands for it on a card.
        start: The second at which the clip starts.
        end: The second at which it ends.
    """

    thumbnail: ImageAsset | None = optional_keyword()  # noqa: RUF009 (it is a field)
    start: float | None = optional_keyword()
    end: float | None = optional_keyword()

    def __post_init__(self) -> None:
        # A subclass may have fields of these names that hold something else, such as dates.
        if all(isinstance(each, Real | None) for each in (self.start, self.end)):
            check_span(self.start, self.end)


@dataclass(frozen=True)
class Composite(TestSample):
    """The base class for a sample whose fields are other samples, such as several cameras' images.

    In a ground truth or an inference, a part's annotations go under a field of the same name. If
    only one part can have them, such as the only image for a box, they may go anywhere.
    """


@dataclass(frozen=True)
class ImageText(Composite):
    """An image and a text that form one sample, such as a picture and a question about it.

    Attributes:
        image: The image.
        text: The text.
    """

    image: Image
    text: Text


@dataclass(frozen=True)
class GroundTruth(DataObject):
    """The base class for the expected answer on a sample."""


@dataclass(frozen=True)
class Inference(DataObject):
    """The base class for a model's output on a sample."""
