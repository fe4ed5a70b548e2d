"""Packing the local pictures of a dataset for a push, and keeping those that arrive.

They travel as zips, each listed among the files of a dataset's version. So they are stored, backed
up, exported and deleted as uploads are, and the receiver reads no path and no address of the
sender's.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO

from sqlmodel import Session

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.python_objects import locators_in
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.folders import ZipFolder
from slicewise.core.readers.images.image_files import check_is_image
from slicewise.core.readers.images.locators import Locators
from slicewise.core.readers.images.sent_pictures import MOST_BYTES_OF_A_PICTURE, member_name
from slicewise.db import bulk, datasets, remarks
from slicewise.db import tables as t
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.storage import Storage

LIMIT_VARIABLE = "SLICEWISE_PICTURES_MB"
_USUAL_MEGABYTES, _MOST_MEGABYTES = 200, 1500

_Open = Callable[[], AbstractContextManager[IO[bytes]]]


class PicturePacker:
    """Packs pictures from this machine's folders for one push, up to a total size.

    Only images in the dataset's folder or in an image source are packed, and nothing is fetched.
    Other kinds of file never are, since a locator may have been written by someone else.

    Args:
        folder: A temporary folder for the zips.

    Attributes:
        zips: The path of each zip that was packed, by its hash.
        notes: What was left out for its size, in words.

    Raises:
        SlicewiseError: If `SLICEWISE_PICTURES_MB` is not a usable size.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._megabytes = folder, _megabytes_allowed()
        self._room = self._megabytes * 1024**2
        self.zips: dict[str, Path] = {}
        self.notes: list[str] = []

    def pack(
        self,
        storage: Storage,
        session: Session,
        version: t.DatasetVersionRow,
        revisions: Sequence[t.RevisionRow],
    ) -> list[c.Json]:
        """Pack a dataset's pictures, and return the records to list among its version's files.

        Args:
            storage: The sender's storage.
            session: An open session on it.
            version: The dataset's version.
            revisions: The inferences that are sent, whose masks are packed too.
        """
        info = bulk.info_of(session, version.bulk_id)
        folders = [mirror for mirror in remarks.mirrors(session) if mirror.folder]
        place = info["images"] or {}
        # A zip of images is sent as it is, and a robustness plan has those of its source.
        is_sent_anyway = "sha256" in place or "source" in info
        if not self._megabytes or is_sent_anyway or not (folders or place):
            return []
        dataset = storage.dataset(version.id)
        locators = Locators(dataset, storage.images_of(dataset), folders)
        groups: list[Iterable[tuple[str, _Open]]] = []
        if dataset.records is not None:
            groups.append(_named_in(dataset.records.to_numpy().ravel(), locators))
        elif locators.are_reachable:
            groups.append((key, partial(locators.open, at)) for at, key in enumerate(dataset.ids))
        # Each model's masks get a zip of their own, so that the samples' zip stays the same.
        for each in revisions:
            if "answers" in bulk.frames_in(session, each.bulk_id):
                answers = bulk.load_frame(session, each.bulk_id, "answers")["answer"]
                groups.append(_named_in(answers, locators))
        name = session.get_one(t.DatasetRow, version.dataset_id).name
        digests = [self._zip(group, name) for group in groups]
        return [_record(digest) for digest in digests if digest]

    def _zip(self, pictures: Iterable[tuple[str, _Open]], dataset: str) -> str | None:
        """Write the pictures that fit to a zip, and return its hash. With none, return None."""
        path, too_large = self._folder / f"{len(self.zips)}.zip", 0
        with zipfile.ZipFile(path, "w") as archive:
            for key, opened in pictures:
                try:
                    with opened() as stream:
                        data = stream.read(MOST_BYTES_OF_A_PICTURE + 1)
                    check_is_image(io.BytesIO(data))
                except SlicewiseError:  # it cannot be shown here either
                    continue
                if len(data) > MOST_BYTES_OF_A_PICTURE:
                    too_large += 1
                elif len(data) > self._room:
                    self.notes.append(
                        f"Not all pictures of {quoted(dataset)} are sent, since a push takes "
                        f"{self._megabytes:g} MB of them. Raise {LIMIT_VARIABLE}, or add an image "
                        "source on the server."
                    )
                    break
                else:
                    # With no real timestamp, the same pictures give the same zip, stored once.
                    archive.writestr(zipfile.ZipInfo(member_name(key)), data)
                    self._room -= len(data)
            is_empty = not archive.namelist()
        if too_large:
            self.notes.append(
                f"Not sent, for being over {MOST_BYTES_OF_A_PICTURE >> 20} MB: "
                f"{counted(too_large, 'picture')} of {quoted(dataset)}."
            )
        if is_empty:
            return None
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        self.zips.setdefault(digest, path)
        return digest


def _megabytes_allowed() -> float:
    text = os.environ.get(LIMIT_VARIABLE, "").strip() or str(_USUAL_MEGABYTES)
    if not text.replace(".", "", 1).isdecimal() or float(text) > _MOST_MEGABYTES:
        raise SlicewiseError(
            f"{LIMIT_VARIABLE} is {quoted(text)}. Give a number from 0, which sends no pictures, "
            f"to {_MOST_MEGABYTES}."
        )
    return float(text)


def _named_in(values: Iterable[object], locators: Locators) -> Iterator[tuple[str, _Open]]:
    """Yield each picture that some samples, ground truths or answers name in their JSON, once."""
    texts = (each for each in values if isinstance(each, str) and '"locator"' in each)
    for name in dict.fromkeys(each for text in texts for each in locators_in(json.loads(text))):
        yield name, partial(locators.open_locator, name)


def _record(digest: str) -> c.Json:
    """Describe a zip of pictures with the fields that the record of any uploaded file has."""
    named = {"name": "pushed pictures.zip", "sha256": digest, "part": datasets.SENT_PICTURES}
    return named | {"model": None, "layout": "", "corrections": {}}


def take_pictures(given: c.Dataset, carried: Sequence[str]) -> list[str]:
    """Take the zips of pictures off a bundle's versions, and return their hashes, oldest first.

    Args:
        given: A dataset of the bundle. It is changed in place.
        carried: The hashes of the files that the bundle holds. A pull holds none.
    """
    digests = []
    for version in given.versions:
        digests += datasets.sent_pictures(version.files)
        version.files = datasets.uploaded_files(version.files)
    return [digest for digest in digests if digest in carried]


def keep_pictures(
    storage: Storage, session: Session, dataset_id: int, digests: Sequence[str]
) -> None:
    """List stored zips of pictures on a dataset, in place of any earlier ones that they cover.

    Raises:
        SlicewiseError: If one is no zip, or unpacks to too much.
    """

    def members(digest: str) -> set[str]:
        return set(ZipFolder("The pushed pictures", storage.files.path(digest)).sizes)

    versions = datasets.versions(session, dataset_id)
    for digest in digests:
        new = members(digest)
        for row in versions:
            earlier = datasets.sent_pictures(row.files)
            kept = [each for each in earlier if storage.files.holds(each) and members(each) - new]
            if row is versions[-1]:
                kept.append(digest)
            if kept != earlier:
                row.files = [*datasets.uploaded_files(row.files), *map(_record, kept)]
