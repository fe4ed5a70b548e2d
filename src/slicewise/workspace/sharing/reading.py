"""Opens a bundle, and validates all of it before anything is stored."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sqlmodel import Session

from slicewise.core.batches.batch import Batch, Output
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.inference_parts import current_inferences
from slicewise.core.model.conditions import from_json
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import with_notes_from_json
from slicewise.core.model.packed_cells import Spool
from slicewise.core.model.reported import Reported
from slicewise.core.model.rules import ALL_SAMPLES, from_document
from slicewise.core.model.settings import Settings
from slicewise.core.readers.files import limits
from slicewise.core.tasks import judge, task_named
from slicewise.db import bulk
from slicewise.db.first_format import upgraded_info
from slicewise.db.parquet_chunks import decoded
from slicewise.db.tags import without_tags
from slicewise.workspace.sharing import contents as c

_MOST_IN_A_PART = 512 * 1024**2  # bytes in the manifest, or in one chunk of a table
_MOST_UNPACKED = 16 * 1024**3  # bytes in one table
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, msgspec.MsgspecError, pa.ArrowException)
# What well-formed files raise when their contents are not what a bundle should hold.
_MISFITS = (LookupError, TypeError, ValueError, AttributeError, RuntimeError)

Judging = tuple[str, int, int, str]  # a dataset's name, a version, a revision and a configuration


class Bundle:
    """An open bundle file whose contents have been validated.

    A bundle holds no outcomes, so each run's are computed on opening. That also shows that its
    ground truth and inferences can be used.

    Args:
        name: What error messages call the bundle.
        file: The zip file.
        scratch: A temporary folder for the outcomes. It must last as long as they are used.

    Attributes:
        contents: The bundle's manifest.
        outcomes: The outcomes of the runs, by the key that `judging_of` gives.
        samples: The number of samples in each dataset version and revision, by its digest.

    Raises:
        SlicewiseError: If it is damaged, too large, or from a newer Slicewise.
    """

    def __init__(self, name: str, file: IO[bytes] | Path, scratch: Path) -> None:
        self.name, self._scratch = name, scratch
        self.outcomes: dict[Judging, bulk.Packed] = {}
        self.samples: dict[str, int] = {}
        with _explaining_errors(name):
            self._zip = zipfile.ZipFile(file)
            self.contents = _contents(self._zip)
            self._check_files()
            for dataset in self.contents.datasets:
                if self.contents.format == 1:
                    _upgrade_first_format(dataset)
                self._check_dataset(dataset)

    def close(self) -> None:
        """Close the zip file."""
        self._zip.close()

    def packed(self, given: c.Bulk) -> bulk.Packed:
        """Return some of the bundle's data, ready to store. Its chunks are read when used."""
        chunks = {frame: map(self._part, parts) for frame, parts in given.frames.items()}
        return bulk.Packed(chunks, given.info, given.digest)

    def stored(self, session: Session, given: c.Bulk, info: c.Json | None = None) -> dict[str, int]:
        """Store some data, with another `info` if given. Return its `bulk_id` and `samples`."""
        packed = replace(self.packed(given), info=info or given.info)
        return {"bulk_id": bulk.store(session, packed), "samples": self.samples[given.digest]}

    def add_confirmations(self, session: Session, bulk_id: int, given: c.Bulk) -> None:
        """Copy the sender's confirmations of doubts to the same data that is stored here."""
        bulk.add_confirmations(session, bulk_id, with_notes_from_json(given.info)["notes"])

    def frame(self, given: c.Bulk, name: str) -> pd.DataFrame:
        """Read the table called `name` from some of the bundle's data.

        Raises:
            SlicewiseError: If its Parquet metadata shows that it is too large to unpack.
        """
        chunks = list(map(Spool().add, map(self._part, given.frames[name])))
        footers = [pq.ParquetFile(pa.BufferReader(bytes(each))).metadata for each in chunks]
        rows, columns = sum(each.num_rows for each in footers), footers[0].num_columns
        limits.check_shape("A table in it", rows=rows, columns=columns)
        groups = (each.row_group(at) for each in footers for at in range(each.num_row_groups))
        if sum(group.total_byte_size for group in groups) > _MOST_UNPACKED:
            raise SlicewiseError(f"A table in it unpacks to over {_MOST_UNPACKED >> 30} GB.")
        return decoded(chunks)

    def file(self, digest: str) -> IO[bytes]:
        """Open an uploaded file that the bundle carries, by its SHA-256."""
        return self._zip.open(f"files/{digest}")

    def _part(self, digest: str) -> bytes:
        return _member(self._zip, f"parts/{digest}")

    def _check_files(self) -> None:
        """Check that the uploaded files are within the size limit, and match their hashes."""
        entries = [self._zip.getinfo(f"files/{digest}") for digest in self.contents.files]
        # Slicewise writes files uncompressed, so limit only what they grow by when unpacked.
        limits.check_bytes(
            "What it unpacks to", sum(e.file_size - e.compress_size for e in entries)
        )
        for digest in self.contents.files:
            with self.file(digest) as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                    raise ValueError(f"the file {digest} has other contents")

    def _check_dataset(self, given: c.Dataset) -> None:
        """Load every part of a dataset to validate it, and compute the outcomes of its runs."""
        task, models = task_named(given.task), {model.name for model in self.contents.models}
        _require({*given.answers, *(each.model for each in given.revisions)} <= models)
        _require(ALL_SAMPLES in [suite.name for suite in given.suites])
        # Only one version is kept in memory at a time.
        version = lru_cache(maxsize=1)(partial(self._load_version, given))
        for at in range(len(given.versions)):
            version(at)
        for revision in given.revisions:
            self._check_revision(revision)
        self._check_rules(given)
        for run in given.runs:
            configurations = [Configuration(**each) for each in run.configurations]
            _require(len(configurations) == len(run.metrics) and run.suite < len(given.suites))
            _require(all(each.task in (task.name, *task.also_judged_as) for each in configurations))
            for each in run.reported or ():
                Reported(**each)
            if (key := judging_of(given, run)) not in self.outcomes:
                chain = _chain(given, run.revision)
                parts = [
                    bulk.as_inferences(partial(self.frame, r.bulk), r.bulk.info) for r in chain
                ]
                outcomes = judge(version(run.version), current_inferences(parts), configurations[0])
                self.outcomes[key] = self._spooled(bulk.pack(outcomes.tables, outcomes.info))
        for answers in given.answers.values():
            _require(self.frame(answers, "answers")[["key", "answer"]].notna().all(axis=None))

    def _load_version(self, given: c.Dataset, at: int) -> Dataset:
        """Load and validate the dataset version at a position, and record its size."""
        version = given.versions[at]
        frames, info = version.bulk.frames, version.bulk.info
        dataset = bulk.as_dataset(partial(self.frame, version.bulk), frames, info, given.task)
        _require(dataset.ids.is_unique and {"notes", "images"} <= info.keys())
        if (embeddings := dataset.embeddings) is not None:
            keys = columns_of(dataset).object_keys if embeddings.of_objects else dataset.ids
            _require(embeddings.keys.equals(pd.Index(keys)) and len(embeddings) == len(keys))
            _require(embeddings.length > 1 and np.isfinite(embeddings.vectors).all())
        if version.measures is not None:
            _require(len(self.frame(version.measures, "measures")) == len(dataset))
        _check_provenance(version.files)
        self.samples[version.bulk.digest] = len(dataset)
        return dataset

    def _check_revision(self, revision: c.Revision) -> None:
        """Load and validate one upload of inferences, and record its size."""
        frames = {name: self.frame(revision.bulk, name) for name in revision.bulk.frames}
        inferences = bulk.as_inferences(frames.__getitem__, revision.bulk.info)
        _require({"layout", "notes"} <= inferences.info.keys())
        if "batch" in inferences.info:
            msgspec.convert(inferences.info["batch"], Batch)
            for each in frames["answers"]["answer"]:
                files = msgspec.convert(json.loads(each), Output).files.values()
                msgspec.convert([file.sha256 for file in files], list[c.Hash])
        _check_provenance(revision.files)
        self.samples[revision.bulk.digest] = len(inferences.ids)

    def _check_rules(self, given: c.Dataset) -> None:
        """Check that test cases, suites, decisions and milestones parse and refer to real rows."""
        for case in given.cases:
            from_json(case.condition)
            _require((case.version or 0) < len(given.versions))
        for suite in given.suites:
            from_document(without_tags(suite.rules))
            _require(all(at < len(given.cases) for at in (*suite.cases, *suite.must_pass)))
        for each in given.decisions:
            from_document(each.frozen["rules"])
            Settings(**each.frozen["settings"])
            Configuration(**each.frozen["configuration"])
            _require(max(each.baseline or 0, each.candidate) < len(given.runs))
        _require(all(each.run < len(given.runs) for each in given.milestones))

    def _spooled(self, packed: bulk.Packed) -> bulk.Packed:
        """Move packed data to disk, since a whole workspace's outcomes may not fit in memory."""
        paths: dict[str, list[Path]] = {frame: [] for frame in packed.chunks}
        for frame, chunks in packed.chunks.items():
            for chunk in chunks:
                paths[frame].append(path := self._scratch / os.urandom(8).hex())
                path.write_bytes(bytes(chunk))
        lazy = {frame: map(Path.read_bytes, own) for frame, own in paths.items()}
        return bulk.Packed(lazy, packed.info, packed.digest)


def contents_of(name: str, file: IO[bytes] | Path) -> c.Contents:
    """Read a bundle's manifest, and none of its data. Errors call the bundle `name`.

    Raises:
        SlicewiseError: If the manifest is damaged, or from a newer Slicewise.
    """
    with _explaining_errors(name), zipfile.ZipFile(file) as archive:
        return _contents(archive)


def _upgrade_first_format(dataset: c.Dataset) -> None:
    """Convert, in place, the `info` of a dataset's data from format 1 to the present one."""
    for version in dataset.versions:
        version.bulk.info = upgraded_info(version.bulk.info)
    for revision in dataset.revisions:
        revision.bulk.info = upgraded_info(revision.bulk.info)


def _contents(archive: zipfile.ZipFile) -> c.Contents:
    manifest = _member(archive, c.MANIFEST)
    if (found := msgspec.json.decode(manifest, type=c.Header).format) > c.FORMAT:
        raise SlicewiseError(
            f"It is from a newer Slicewise (format {found}, where this one reads {c.FORMAT}). "
            "Upgrade Slicewise here."
        )
    return msgspec.json.decode(manifest, type=c.Contents)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member of the zip into memory, unless it is too large."""
    if archive.getinfo(name).file_size > _MOST_IN_A_PART:
        raise SlicewiseError(f"Its {name} is larger than {_MOST_IN_A_PART >> 20} MB.")
    return archive.read(name)


@contextmanager
def _explaining_errors(name: str) -> Iterator[None]:
    """Turn any error from reading a bundle into a `SlicewiseError` that names the bundle."""
    try:
        yield
    except SlicewiseError as error:
        raise SlicewiseError(f"{name} cannot be imported. " + error.message) from None
    except (*_DAMAGE, *_MISFITS) as error:
        cause = str(error)[:200]
        raise SlicewiseError(
            f"{name} is no bundle, or is damaged ({cause}). Export it again."
        ) from error


def judging_of(dataset: c.Dataset, run: c.Run) -> Judging:
    """Return the key of a run's outcomes in `Bundle.outcomes`. Runs may share one."""
    return dataset.name, run.version, run.revision, json.dumps(run.configurations[0])


def _chain(dataset: c.Dataset, at: int) -> list[c.Revision]:
    """Return the revisions that make up a model's inferences as of the revision at `at`."""
    model = dataset.revisions[at].model
    own = [each for each in dataset.revisions[: at + 1] if each.model == model]
    starts = [place for place, each in enumerate(own) if each.bulk.info.get("whole")]
    return own[max(starts, default=0) :]


class _Provenance(msgspec.Struct):
    """The fields that the record of an uploaded file must have."""

    name: str
    sha256: c.Hash | None
    part: str
    model: str | None
    layout: str
    corrections: c.Json


def _check_provenance(files: list[c.Json]) -> None:
    msgspec.convert(files, list[_Provenance])


def _require(fits: object) -> None:
    """Raise an error that reports the bundle as damaged, unless `fits` is true."""
    if not fits:
        raise ValueError("its parts do not fit together")
