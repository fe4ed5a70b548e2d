"""The workspace's folder: its database, its files, and the bulk data last read from them."""

import hashlib
import itertools
import time
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd
from filelock import BaseFileLock, FileLock

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, Inferences, Outcomes, Tables
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.derived_columns import Media, measure_images
from slicewise.core.model.notes import with_notes_from_json
from slicewise.core.model.records import MirrorRecord
from slicewise.core.model.reported import Reported
from slicewise.core.parallel import SharedCache
from slicewise.core.readers.files.folders import DiskFolder, ZipFolder
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.images.image_files import Images
from slicewise.core.readers.images.locators import Locators
from slicewise.core.readers.images.sent_pictures import SentPictures
from slicewise.core.tasks import judge
from slicewise.db import bulk, datasets, remarks, revisions, runs
from slicewise.db.database import Database
from slicewise.db.disk import make_folder
from slicewise.db.parquet_chunks import decoded
from slicewise.db.read_only import is_read_only
from slicewise.db.tables import DatasetRow, DatasetVersionRow, OutcomesRow, RevisionRow
from slicewise.workspace.file_store import FILES, FileStore

JOBS_LOG = "jobs.log"
_SECONDS_LISTED = 60  # a folder may be large, so it is not listed again for each page


class Storage:
    """A workspace's database and uploaded files, with caches of what was last loaded.

    Args:
        database: The path of the SQLite file. The workspace is its folder.

    Attributes:
        files: The copies of uploaded files.
        reading: Opens a session for reading.
        writing: Opens a transaction.
        dataset: Loads a dataset by its version's id, through a cache.
        outcomes: Loads outcomes by their id, through a cache.
        answers: Loads the answers that Python code gave, by the id of their outcomes.
    """

    def __init__(self, database: Path) -> None:
        self.folder = database.parent
        try:
            if not is_read_only(database):
                make_folder(self.folder / FILES)
        except OSError as error:
            raise unwritable(self.folder, error) from None
        self.database = Database(database)
        self.files = FileStore(self.database)
        self.reading, self.writing = self.database.reading, self.database.writing
        # What a read-only workspace cannot store. The ids are negative, which no row's is.
        self._unstored_ids: dict[tuple[int, int, Configuration], int] = {}
        self._unstored: dict[int, bulk.Packed] = {}
        self._new_ids = itertools.count(-1, -1)
        # Versions and outcomes never change. What is measured of images does, with their sources.
        self.dataset = SharedCache(self._load_dataset, 4)
        self.outcomes = SharedCache(self._load_outcomes, 8)
        self.answers = lru_cache(maxsize=2)(self._load_answers)
        self._listed = lru_cache(maxsize=2)(self._list)

    def lock(self, *names: str) -> BaseFileLock:
        """Return a lock for a change of several steps. It ends with the process that holds it."""
        self.database.check_is_writable()
        name = hashlib.sha256("\n".join(names).encode()).hexdigest()[:16]
        folder = self.folder / "locks"
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / name, is_singleton=True)
        self.database.hold_until_committed(lock)
        return lock

    def images_of(self, dataset: Dataset) -> Images | None:
        """Return a dataset's images, or None if it was given none or they are gone."""
        if not (place := dataset.info["images"]):
            return None
        with suppress(SlicewiseError):
            if "folder" in place:
                return Images(DiskFolder(place["folder"], Path(place["folder"])))
            return Images(ZipFolder("the stored images", self.files.path(place["sha256"])))
        return None

    def truth_file(self, version_id: int) -> Source | None:
        """Return the file that a dataset version's ground truth was read from, if it is here."""
        with self.reading() as session:
            files = session.get_one(DatasetVersionRow, version_id).files
        for file in files:
            is_kept_truth = file["part"] == "truth" and file["sha256"]
            if is_kept_truth and (path := self.files.path(file["sha256"])).is_file():
                return Source(file["name"], path.read_bytes())
        return None

    def newest_dataset(self, name: str) -> Dataset:
        """Load the newest version of a dataset."""
        with self.reading() as session:
            version = datasets.versions(session, datasets.named(session, name).id)[-1]
            source = bulk.info_of(session, version.bulk_id).get("source")
        if self.dataset(version.id).info.get("source") != source:  # which was renamed since
            self.dataset.cache_clear()
        return self.dataset(version.id)

    def _source(self, bulk_id: int) -> Dataset:
        with self.reading() as session:
            version = datasets.version_with(session, *bulk.info_of(session, bulk_id)["source"])
        return self.dataset(version.id)

    def reported(self, bulk_id: int) -> list[Reported]:
        """Return what a user's code reported for a run, in each of its configurations."""
        with self.reading() as session:
            return [Reported(**each) for each in bulk.info_of(session, bulk_id)["reported"]]

    def _load_answers(self, outcomes_id: int) -> pd.Series:
        with self.reading() as session:
            upload = session.get_one(
                RevisionRow, session.get_one(OutcomesRow, outcomes_id).revision_id
            )
            if "answers" not in bulk.frames_in(session, upload.bulk_id):
                return pd.Series([], dtype="str")
            return bulk.load_frame(session, upload.bulk_id, "answers").set_index("id")["answer"]

    def judged(self, version_id: int, revision_id: int, configuration: Configuration) -> int:
        """Return the id of a revision's outcomes on a dataset version, computing them if new.

        A read-only workspace keeps them in memory instead.
        """
        key, is_read_only = (version_id, revision_id, configuration), self.database.is_read_only
        with self.reading() as session:
            if found := runs.find_outcomes(session, *key):
                return found.id
        if is_read_only and key in self._unstored_ids:
            return self._unstored_ids[key]
        outcomes = judge(
            self.dataset(version_id), self.inferences_as_of(revision_id), configuration
        )
        packed = bulk.pack(outcomes.tables, outcomes.info)
        if is_read_only:
            new_id = next(self._new_ids)
            self._unstored[new_id] = packed
            return self._unstored_ids.setdefault(key, new_id)
        with self.writing(derived=True) as session:
            return runs.add_outcomes(session, *key, packed).id

    def outcomes_digest(self, outcomes_id: int) -> str:
        """Return the digest of some outcomes, whether they are stored or only in memory."""
        if packed := self._unstored.get(outcomes_id):
            return packed.digest
        with self.reading() as session:
            return bulk.digest_of(session, session.get_one(OutcomesRow, outcomes_id).bulk_id)

    def inferences_as_of(self, revision_id: int) -> Inferences:
        """Load a model's inferences as they stood after one upload."""
        with self.reading() as session:
            last = session.get_one(RevisionRow, revision_id)
            rows = revisions.of(session, last.model_id, last.dataset_id)[: last.revision]
            inferences = revisions.current(session, rows)
        assert inferences is not None
        return inferences

    def _load_dataset(self, version_id: int) -> Dataset:
        with self.reading() as session:
            version = session.get_one(DatasetVersionRow, version_id)
            task = session.get_one(DatasetRow, version.dataset_id).task
            dataset = bulk.load_dataset(session, version.bulk_id, task)
        source = dataset.info.get("source") and partial(self._source, version.bulk_id)
        measures = partial(self._image_measures, version_id)
        columns_of(dataset).media = Media(
            partial(self.locators, version_id=version_id),
            measures,
            source,
            partial(self._has_image_measures, version_id),
        )
        return dataset

    def _has_image_measures(self, version_id: int) -> bool:
        with self.reading() as session:
            return datasets.has_image_measures(session, version_id)

    def locators(self, dataset: Dataset, version_id: int | None = None) -> Locators:
        """Return the lookup for a dataset's images. It is reused for up to a minute.

        Args:
            dataset: The dataset.
            version_id: Its version's id, if it is stored. Pushed pictures are then found too.
        """
        with self.reading() as session:
            mirrors = tuple(remarks.mirrors(session))
            version = session.get(DatasetVersionRow, version_id) if version_id else None
            every = datasets.versions(session, version.dataset_id) if version else []
            sent = [digest for row in every for digest in datasets.sent_pictures(row.files)]
        newest_first = tuple(map(self.files.path, dict.fromkeys(reversed(sent))))
        return self._listed(dataset, mirrors, newest_first, time.monotonic() // _SECONDS_LISTED)

    def _list(
        self,
        dataset: Dataset,
        mirrors: tuple[MirrorRecord, ...],
        sent: tuple[Path, ...],
        when: float,
    ) -> Locators:
        """Build the lookup for a dataset's images. `when` only makes the cache expire."""
        return Locators(dataset, self.images_of(dataset), mirrors, SentPictures(sent))

    def _image_measures(self, version_id: int, dataset: Dataset) -> pd.DataFrame:
        with self.reading() as session:
            kept = datasets.image_measures(session, version_id)
        if kept is not None:  # an image that could not be read may have got a source since
            unread = kept.index[kept.isna().any(axis=1)].tolist()
            if not unread:
                return kept
            return kept.fillna(measure_images(self.locators(dataset, version_id), unread))
        measures = measure_images(self.locators(dataset, version_id), range(len(dataset)))
        if measures.notna().any(axis=None) and not self.database.is_read_only:
            packed = bulk.pack({"measures": measures}, {})
            with self.writing(derived=True) as session:
                datasets.add_image_measures(session, version_id, packed)
        return measures

    def _load_outcomes(self, outcomes_id: int) -> Outcomes:
        if packed := self._unstored.get(outcomes_id):
            tables = {name: partial(decoded, each) for name, each in packed.chunks.items()}
            return Outcomes(tables=Tables(tables), info=with_notes_from_json(packed.info))
        with self.reading() as session:
            row = session.get_one(OutcomesRow, outcomes_id)
        return bulk.load_outcomes(self.database, row.bulk_id)
