"""The types that a workflow's three dataclasses are built on."""

import inspect
from abc import ABCMeta
from dataclasses import dataclass
from numbers import Real
from typing import Any, cast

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


class _OwnFieldsWin(ABCMeta):
    """Bases a subclass of `Video` on `BaseVideo` instead, if it declares a clip's fields itself.

    A field that is declared again keeps its inherited place and default, so the subclass's
    arguments would silently come in another order than it wrote them in.
    """

    def __init__(cls, name: str, bases: tuple[type, ...], *others: Any, **options: Any) -> None:
        super().__init__(name, bases, *others, **options)
        is_subclass = any(isinstance(each, _OwnFieldsWin) for each in bases)
        if is_subclass and inspect.get_annotations(cls).keys() & {"thumbnail", "start", "end"}:
            cls.__bases__ = tuple(BaseVideo if each is Video else each for each in bases)
            Video.register(cast(type[Any], cls))


@dataclass(frozen=True)
class Video(BaseVideo, metaclass=_OwnFieldsWin):
    """A video, or a clip of one. Two clips of one video are two samples.

    A subclass that declares any of these fields itself inherits none of them.

    Attributes:
        thumbnail: An image that stands for it on a card.
        start: The second at which the clip starts.
        end: The second at which it ends.
    """

    thumbnail: ImageAsset | None = optional_keyword()  # noqa: RUF009 (it is a field)
    start: float | None = optional_keyword()
    end: float | None = optional_keyword()

    def __post_init__(self) -> None:
        # A subclass's own fields of these names may hold something else, such as dates.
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
