"""The workspace's folder: its database, its files, and the bulk data last read from them."""

import os
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from slicewise.core.configuration import Configuration
from slicewise.core.data import Dataset, Inferences, Outcomes
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.folders import DiskFolder, ZipFolder
from slicewise.core.readers.images import Images
from slicewise.core.readers.source import Source
from slicewise.core.tasks import judge
from slicewise.db import bulk, datasets, revisions, runs
from slicewise.db.database import Database
from slicewise.db.tables import DatasetRow, DatasetVersionRow, OutcomesRow, RevisionRow


class Storage:
    def __init__(self, database: Path) -> None:
        self.folder = database.parent
        try:
            (self.folder / "files").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._unwritable(error) from None
        self.database = Database(database)
        self.reading, self.writing = self.database.reading, self.database.writing
        # Versions and outcomes never change, so nothing here can go stale.
        self.dataset = lru_cache(maxsize=4)(self._load_dataset)
        self.outcomes = lru_cache(maxsize=8)(self._load_outcomes)

    def keep_file(self, source: Source) -> None:
        """Keep the bytes as they came, under their hash."""
        target = self._file(source.digest)
        if target.exists():
            return
        try:
            target.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                with Path(scratch, "part").open("wb") as part:
                    part.write(source.data)
                    part.flush()
                    os.fsync(part.fileno())
                Path(scratch, "part").replace(target)
        except OSError as error:
            raise self._unwritable(error) from None

    def images_of(self, dataset: Dataset) -> Images | None:
        """None if it was given none, or if their folder is gone."""
        if not (place := dataset.info["images"]):
            return None
        with suppress(SlicewiseError):
            if "folder" in place:
                return Images(DiskFolder(place["folder"], Path(place["folder"])))
            return Images(ZipFolder("the stored images", self._file(place["sha256"])))
        return None

    def _file(self, digest: str) -> Path:
        return self.folder / "files" / digest[:2] / digest

    def newest_dataset(self, name: str) -> Dataset:
        with self.reading() as session:
            version = datasets.versions(session, datasets.named(session, name).id)[-1]
        return self.dataset(version.id)

    def judged(self, version_id: int, revision_id: int, configuration: Configuration) -> int:
        """Return the id of these outcomes, judging and storing them the first time."""
        with self.reading() as session:
            if found := runs.find_outcomes(session, version_id, revision_id, configuration):
                return found.id
        outcomes = judge(
            self.dataset(version_id), self._inferences_as_of(revision_id), configuration
        )
        packed = bulk.pack(outcomes.tables, outcomes.info)
        with self.writing() as session:
            return runs.add_outcomes(session, version_id, revision_id, configuration, packed).id

    def _inferences_as_of(self, revision_id: int) -> Inferences:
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
            return bulk.load_dataset(session, version.bulk_id, task)

    def _load_outcomes(self, outcomes_id: int) -> Outcomes:
        with self.reading() as session:
            row = session.get_one(OutcomesRow, outcomes_id)
        return bulk.load_outcomes(self.database, row.bulk_id)

    def _unwritable(self, error: OSError) -> SlicewiseError:
        return SlicewiseError(
            f"The workspace {self.folder} cannot be written to ({error.strerror}). "
            "Check the folder and its disk, or choose another (--workspace)."
        )
