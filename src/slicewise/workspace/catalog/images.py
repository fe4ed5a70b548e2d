"""`workspace.images`: where the images behind samples' locators are."""

import os
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import MirrorRecord
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.access import allowed_folders, check_allowed
from slicewise.core.readers.images.locators import check_fetchable
from slicewise.db import remarks
from slicewise.workspace.storage import Storage


class ImageSources:
    """The places where images are looked up, each for the locators with one prefix."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self) -> list[MirrorRecord]:
        """Return the image sources, sorted by prefix."""
        with self._storage.reading() as session:
            return remarks.mirrors(session)

    def mirror(self, prefix: str, folder: str | os.PathLike[str]) -> None:
        """Look in a local folder for the images whose locators begin with a prefix.

        Args:
            prefix: The start of the locators. Use "" for plain file names.
            folder: The folder that holds the images.

        Raises:
            SlicewiseError: If the folder does not exist, or this server may not read it.
        """
        try:
            check_allowed(path := Path(folder).expanduser().absolute())
            found = bool(os.fspath(folder).strip()) and path.is_dir()
        except (OSError, RuntimeError):
            found = False
        if not found:
            raise SlicewiseError(f"There is no folder {quoted(os.fspath(folder))}. Check the path.")
        self._set(prefix, MirrorRecord(prefix=prefix, folder=str(path)))

    def fetch(self, prefix: str) -> None:
        """Let fsspec fetch the locators that begin with `prefix`.

        Raises:
            SlicewiseError: If such locators cannot be fetched, or this process may read only
                certain folders, as on a shared server.
        """
        check_fetchable(prefix)
        if allowed_folders() is not None:
            raise SlicewiseError(
                "Fetching uses this server's network and credentials, so only its operator can add "
                "such a source, from Python."
            )
        self._set(prefix, MirrorRecord(prefix=prefix, folder=None))

    def remove(self, prefix: str) -> None:
        """Remove the image source for a prefix, if there is one."""
        self._set(prefix, None)

    def _set(self, prefix: str, mirror: MirrorRecord | None) -> None:
        with self._storage.writing() as session:
            remarks.set_mirror(session, prefix, mirror)
        self._storage.dataset.cache_clear()
