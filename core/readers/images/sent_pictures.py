"""Pictures that came with a push, in zips, since a server cannot read the sender's disk."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.readers.files.folders import ZipFolder

MOST_BYTES_OF_A_PICTURE = 25 * 1024**2


def member_name(key: str) -> str:
    """Return the name in a zip of the picture for a locator or a sample's id.

    It is a hash, so that nothing that a sender names is ever used as a path.
    """
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


class SentPictures:
    """The pictures that were pushed for a dataset, by their locators or their samples' ids.

    Args:
        zips: The stored zips. Where several have a picture, the first counts.
    """

    def __init__(self, zips: Sequence[Path] = ()) -> None:
        self._paths = zips

    def __bool__(self) -> bool:
        return bool(self._paths)

    @cached_property
    def _folders(self) -> list[ZipFolder]:
        folders = []
        for path in self._paths:
            with suppress(SlicewiseError):  # `slicewise check` reports one that is gone or damaged
                folders.append(ZipFolder("the pushed pictures", path))
        return folders

    def open(self, keys: Sequence[str]) -> IO[bytes] | None:
        """Open the picture that was sent under any of some keys, or return None if none was.

        Raises:
            SlicewiseError: If it is damaged.
        """
        for folder in self._folders:
            for name in map(member_name, keys):
                if 0 < folder.sizes.get(name, 0) <= MOST_BYTES_OF_A_PICTURE:
                    return io.BytesIO(folder.read(name))
        return None
