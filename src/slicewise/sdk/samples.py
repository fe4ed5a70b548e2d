"""The types that a workflow's three dataclasses are built on."""

from dataclasses import dataclass
from typing import Any

from slicewise.sdk.serialization import DataObject

Metadata = dict[str, Any]


@dataclass(frozen=True)
class TestSample(DataObject):
    """The base class for a model's input.

    Its fields identify it, except for a field named `metadata`, which you may add.
    """


@dataclass(frozen=True)
class Image(TestSample):
    """An image, given by its path or URL."""

    locator: str
    _kind = "Image"


@dataclass(frozen=True)
class ImagePair(TestSample):
    """Two images that form one sample."""

    a: Image
    b: Image


@dataclass(frozen=True)
class Text(TestSample):
    """A piece of text."""

    text: str
    _kind = "Text"


@dataclass(frozen=True)
class Document(TestSample):
    """A file of any kind, given by its path or URL."""

    locator: str
    _kind = "Document"


@dataclass(frozen=True)
class Video(TestSample):
    """A video, given by its path or URL."""

    locator: str
    _kind = "Video"


@dataclass(frozen=True)
class Composite(TestSample):
    """The base class for a sample whose fields are other samples, such as several cameras' images.

    In a ground truth or an inference, a part's annotations go under a field of the same name.
    """


@dataclass(frozen=True)
class GroundTruth(DataObject):
    """The base class for the expected answer on a sample."""


@dataclass(frozen=True)
class Inference(DataObject):
    """The base class for a model's output on a sample."""
