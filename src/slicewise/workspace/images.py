"""`workspace.images`: where the images behind samples' locators are."""

import os
import time
from functools import lru_cache
from pathlib import Path

from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.readers.locators import Locators, check_fetchable
from slicewise.core.records import MirrorRecord
from slicewise.db import remarks
from slicewise.workspace.storage import Storage

_SECONDS_LISTED = 60  # a folder may be large, so it is not listed again for each page


class ImageSources:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._listed = lru_cache(maxsize=2)(self._list)

    def all(self) -> list[MirrorRecord]:
        with self._storage.reading() as session:
            return remarks.mirrors(session)

    def mirror(self, prefix: str, folder: str | os.PathLike[str]) -> None:
        """Look under `folder` for locators that begin with `prefix`; with "", for plain names."""
        try:
            path = Path(folder).expanduser().absolute()
            found = bool(os.fspath(folder).strip()) and path.is_dir()
        except (OSError, RuntimeError):
            found = False
        if not found:
            raise SlicewiseError(f"There is no folder {quoted(os.fspath(folder))}. Check the path.")
        self._set(prefix, MirrorRecord(prefix=prefix, folder=str(path)))

    def fetch(self, prefix: str) -> None:
        """Let fsspec fetch the locators that begin with `prefix`."""
        check_fetchable(prefix)
        self._set(prefix, MirrorRecord(prefix=prefix, folder=None))

    def remove(self, prefix: str) -> None:
        self._set(prefix, None)

    def _set(self, prefix: str, mirror: MirrorRecord | None) -> None:
        with self._storage.writing() as session:
            remarks.set_mirror(session, prefix, mirror)

    def _locators(self, dataset: Dataset) -> Locators:
        return self._listed(dataset, tuple(self.all()), time.monotonic() // _SECONDS_LISTED)

    def _list(self, dataset: Dataset, mirrors: tuple[MirrorRecord, ...], when: float) -> Locators:
        return Locators(dataset, self._storage.images_of(dataset), mirrors)


def locators_of(sources: ImageSources, dataset: Dataset) -> Locators:
    return sources._locators(dataset)
