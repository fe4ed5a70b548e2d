"""Opens a sample's image, given its locator: a path or URL in its id or metadata.

Nothing is read outside the folders and addresses that the user named as image sources.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.model.records import MirrorRecord
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.roles import FILE_NAMES, plain_name
from slicewise.core.readers.files.access import check_allowed
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.folders import DiskFolder
from slicewise.core.readers.images.image_files import Images
from slicewise.core.readers.images.sent_pictures import SentPictures

_LOCATOR_NAMES = {*FILE_NAMES, "url", "uri", "imageuri", "cocourl"}
_MOST_FETCHED_BYTES = 100 * 1024**2
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
# fsspec reads this machine's own files through these, and a folder is the way to name those.
_LOCAL_ADDRESS = re.compile(r"(file|local|dir|zip|tar|git|\w*cached?|reference)://", re.IGNORECASE)


def check_fetchable(prefix: str) -> None:
    """Raise a SlicewiseError unless `prefix` is a remote address, such as s3://bucket/set/."""
    if not re.match(rf"{_ADDRESS.pattern}[^/]", prefix) or "::" in prefix:
        raise SlicewiseError(
            f"{quoted(prefix)} cannot be fetched from. Give an address such as s3://bucket/set/."
        )
    if _LOCAL_ADDRESS.match(prefix):
        raise SlicewiseError(f"{quoted(prefix)} is on this machine. Give its folder instead.")


class Locators:
    """Finds a dataset's images, among those that it came with, through a mirror, or as pushed.

    Args:
        dataset: The dataset whose samples are looked up.
        images: The images that were imported with it, if any.
        mirrors: The image sources. Each maps a prefix of locators to a folder, or allows it to be
            fetched. The longest prefix is tried first.
        sent: The pictures that came with pushes. They are used where the others have none.
    """

    def __init__(
        self,
        dataset: Dataset,
        images: Images | None,
        mirrors: Sequence[MirrorRecord],
        sent: SentPictures | None = None,
    ) -> None:
        self._sent = sent or SentPictures()
        self._dataset, self._images = dataset, images
        self._mirrors = sorted(mirrors, key=lambda mirror: -len(mirror.prefix))
        self._columns = [n for n in dataset.metadata if plain_name(str(n)) in _LOCATOR_NAMES]
        folders = [Path(mirror.folder) for mirror in mirrors if mirror.folder]
        if images is not None and isinstance(images.folder, DiskFolder):
            folders.append(images.folder.path)
        self._source_folders = [folder.resolve() for folder in folders]

    @cached_property
    def _places(self) -> Ints | None:
        return None if self._images is None else self._images.places_of(self._dataset)

    @cached_property
    def are_images(self) -> bool:
        """Whether the samples are images, even if none of them can be found."""
        if self._dataset.shared_info.get("has_output_files"):
            return False
        names = (each.lower().partition("?")[0] for each in self.of(0))
        came_with_images = bool(self._images or self._sent or self._dataset.shared_info["images"])
        return came_with_images or any(name.endswith(IMAGE_SUFFIXES) for name in names)

    @property
    def are_reachable(self) -> bool:
        """Whether there is anywhere to look for the images, judged by the first sample."""
        covered = (_after_prefix(m.prefix, each) for m in self._mirrors for each in self.of(0))
        if self._images or self._sent:
            return True
        return self.are_images and any(c is not None for c in covered)

    def of(self, sample: int) -> list[str]:
        """Return the locators of the sample at this index, from its metadata and its id."""
        cells = [self._dataset.metadata[name].iloc[sample] for name in self._columns]
        own = self._dataset.ids[sample]
        if own.lower().endswith(IMAGE_SUFFIXES) or _ADDRESS.match(own):
            cells.append(own)
        return [cell for cell in cells if isinstance(cell, str) and cell]

    @contextmanager
    def open(self, sample: int) -> Iterator[IO[bytes]]:
        """Open the image of the sample at this index as a binary stream.

        Raises:
            SlicewiseError: If there is no image. The message says why.
        """
        if self._images is not None and self._places is not None and self._places[sample] >= 0:
            folder, name = self._images.folder, self._images.names[self._places[sample]]
            if isinstance(folder, DiskFolder):
                self._confined(folder.path / name)
            with folder.open(name) as stream:
                yield stream
        else:
            with self._open_elsewhere(self.of(sample), self._dataset.ids[sample]) as stream:
                yield stream

    def open_locator(self, locator: str) -> IO[bytes]:
        """Open any file that a sample refers to, such as a video or a mask, through the mirrors.

        Raises:
            SlicewiseError: If no mirror covers the locator, or the file cannot be read.
        """
        return self._open_elsewhere([locator])

    def _open_elsewhere(self, locators: list[str], *ids: str) -> IO[bytes]:
        """Open a file through the mirrors, or else as it was pushed under a locator or an id."""
        try:
            return self._open_from_mirrors(locators)
        except SlicewiseError:
            if (stream := self._sent.open([*locators, *ids])) is None:
                raise
            return stream

    def _open_from_mirrors(self, locators: list[str]) -> IO[bytes]:
        failures = []
        for mirror in self._mirrors:
            for locator in locators:
                if (rest := _after_prefix(mirror.prefix, locator)) is not None:
                    try:
                        return self._read(mirror, locator, rest)
                    except SlicewiseError as failure:
                        failures.append(failure)
        if failures:
            raise failures[0]
        if self._dataset.shared_info["images"]:
            gone = self._images is None
            raise SlicewiseError(
                "The folder of images is gone." if gone else "Its image was not given."
            )
        where = next(iter(locators), None)
        raise SlicewiseError(
            f"No image source covers {quoted(where)}." if where else "No images were given."
        )

    def _read(self, mirror: MirrorRecord, locator: str, rest: str) -> IO[bytes]:
        if ".." in re.split(r"[/\\]", unquote(rest)) or "::" in rest or "\0" in rest:
            raise SlicewiseError("Its locator leads out of the image source, so it is not read.")
        if mirror.folder is None:
            return _fetched(locator)
        path = Path(mirror.folder, rest.replace("\\", "/").lstrip("/"))
        try:
            if not (real := self._confined(path)).is_file():
                raise SlicewiseError(f"The image source has no file {quoted(rest)}.")
            return real.open("rb")
        except OSError as error:
            raise SlicewiseError(f"The file cannot be read ({error.strerror}).") from None

    def _confined(self, path: Path) -> Path:
        """Resolve a path, and raise a SlicewiseError if it leads outside every image source."""
        try:
            check_allowed(path)
            real = path.resolve()
        except RuntimeError:
            raise SlicewiseError("It is a link that leads back to itself.") from None
        if not any(real.is_relative_to(folder) for folder in self._source_folders):
            raise SlicewiseError("It is a link to a folder that is no image source.")
        return real


def _after_prefix(prefix: str, locator: str) -> str | None:
    """Return the rest of a locator after a prefix of whole folders, or None if it lacks that.

    An empty prefix covers every locator that is not a URL.

    >>> _after_prefix("s3://a/set", "s3://a/set/1.jpg"), _after_prefix("s3://a/set", "s3://a/set2/1.jpg")
    ('1.jpg', None)
    """
    if not prefix:
        return None if _ADDRESS.match(locator) else locator
    rest = locator.removeprefix(prefix)
    whole = rest != locator and (prefix[-1] in "/\\" or rest[:1] in ("/", "\\"))
    return rest.lstrip("/\\") if whole else None


def _fetched(locator: str) -> IO[bytes]:
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise SlicewiseError("Fetching needs fsspec. Add it: pip install fsspec aiohttp") from None
    try:
        system, path = url_to_fs(locator)
        with system.open(path, "rb") as stream:
            data = stream.read(_MOST_FETCHED_BYTES + 1)
    except Exception as error:  # each kind of store raises its own
        raise SlicewiseError(f"It cannot be fetched: {type(error).__name__} {error}") from None
    if len(data) > _MOST_FETCHED_BYTES:
        raise SlicewiseError(f"It is larger than {_MOST_FETCHED_BYTES >> 20} MB.")
    return io.BytesIO(data)
