"""Files that go with a sample, a ground truth, an inference or a sample's metrics."""

from dataclasses import dataclass
from itertools import pairwise

from slicewise.core.errors import SlicewiseError
from slicewise.sdk.serialization import Extensible, optional_keyword


def check_span(start: float | None, end: float | None) -> None:
    """Raise `SlicewiseError` unless a clip's ends, where given, are in order from 0 seconds."""
    ends = [0, *(each for each in (start, end) if each is not None)]
    if not all(earlier <= later for earlier, later in pairwise(ends)):
        raise SlicewiseError(
            f"A clip cannot run from {start} to {end}. Give seconds from 0, the start first."
        )


@dataclass(frozen=True)
class Asset(Extensible):
    """The base class of all assets. Extra keywords become attributes, and are shown."""


@dataclass(frozen=True)
class ImageAsset(Asset):
    """An image, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "ImageAsset"


@dataclass(frozen=True)
class AudioAsset(Asset):
    """A sound file, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "AudioAsset"


@dataclass(frozen=True)
class BaseVideoAsset(Asset):
    """A whole video, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "VideoAsset"


@dataclass(frozen=True)
class VideoAsset(BaseVideoAsset):
    """A video, or a clip of one.

    Attributes:
        thumbnail: An image that stands for it on a card.
        start: The second at which the clip starts.
        end: The second at which it ends.
    """

    thumbnail: ImageAsset | None = optional_keyword()  # noqa: RUF009 (it is a field)
    start: float | None = optional_keyword()
    end: float | None = optional_keyword()

    def __post_init__(self) -> None:
        check_span(self.start, self.end)


@dataclass(frozen=True)
class PlainTextAsset(Asset):
    """A text file, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "PlainTextAsset"


@dataclass(frozen=True)
class DocumentAsset(Asset):
    """A document, such as a PDF, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "DocumentAsset"


@dataclass(frozen=True)
class BinaryAsset(Asset):
    """A file of any other kind, such as an array, given by its path or URL.

    Attributes:
        locator: The file's path or URL.
    """

    locator: str
    _kind = "DocumentAsset"
