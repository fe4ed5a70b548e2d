"""Opening a bundle, and trying all of it before any is stored."""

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
from slicewise.core.model.notes import with_notes_from_json
from slicewise.core.model.reported import Reported
from slicewise.core.model.rules import ALL_SAMPLES, from_document
from slicewise.core.model.settings import Settings
from slicewise.core.readers.files import limits
from slicewise.core.tasks import judge, task_named
from slicewise.db import bulk
from slicewise.db.first_format import upgraded_info
from slicewise.workspace.sharing import contents as c

_MOST_IN_A_PART = 512 * 1024**2  # the manifest, or a chunk
_MOST_UNPACKED = 16 * 1024**3  # of a frame
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, msgspec.MsgspecError, pa.ArrowException)
_MISFITS = (LookupError, TypeError, ValueError, AttributeError, RuntimeError)

Judging = tuple[str, int, int, str]  # a dataset's name, a version, a revision and a configuration


class Bundle:
    """A bundle has no outcomes. Working them out here shows that its data is sound."""

    def __init__(self, name: str, file: IO[bytes] | Path, scratch: Path) -> None:
        self.name, self._scratch = name, scratch
        self.outcomes: dict[Judging, bulk.Packed] = {}
        self.samples: dict[str, int] = {}  # by digest
        with _explained(name):
            self._zip = zipfile.ZipFile(file)
            self.contents = _contents(self._zip)
            self._check_files()
            for dataset in self.contents.datasets:
                if self.contents.format == 1:
                    for data in [v.bulk for v in dataset.versions] + [
                        r.bulk for r in dataset.revisions
                    ]:
                        data.info = upgraded_info(data.info)
                self._try(dataset)

    def close(self) -> None:
        self._zip.close()

    def packed(self, given: c.Bulk) -> bulk.Packed:
        chunks = {frame: map(self._part, parts) for frame, parts in given.frames.items()}
        return bulk.Packed(chunks, given.info, given.digest)

    def stored(self, session: Session, given: c.Bulk, info: c.Json | None = None) -> dict[str, int]:
        """Store some data, with other `info` if given. Return the fields of a row that holds it."""
        packed = replace(self.packed(given), info=info or given.info)
        return {"bulk_id": bulk.store(session, packed), "samples": self.samples[given.digest]}

    def add_confirmations(self, session: Session, bulk_id: int, given: c.Bulk) -> None:
        """Add the doubts that were confirmed elsewhere to data that is here already."""
        bulk.add_confirmations(session, bulk_id, with_notes_from_json(given.info)["notes"])

    def frame(self, given: c.Bulk, name: str) -> pd.DataFrame:
        chunks = list(map(self._part, given.frames[name]))
        facts = [pq.ParquetFile(pa.BufferReader(each)).metadata for each in chunks]
        rows, columns = sum(each.num_rows for each in facts), facts[0].num_columns
        limits.check_shape("A table in it", rows=rows, columns=columns)
        groups = (each.row_group(at) for each in facts for at in range(each.num_row_groups))
        if sum(group.total_byte_size for group in groups) > _MOST_UNPACKED:
            raise SlicewiseError(f"A table in it unpacks to over {_MOST_UNPACKED >> 30} GB.")
        return bulk.decoded(chunks)

    def file(self, digest: str) -> IO[bytes]:
        return self._zip.open(f"files/{digest}")

    def _part(self, digest: str) -> bytes:
        return _member(self._zip, f"parts/{digest}")

    def _check_files(self) -> None:
        entries = [self._zip.getinfo(f"files/{digest}") for digest in self.contents.files]
        # Files are written uncompressed, so only one that was packed again can grow.
        limits.check_bytes(
            "What it unpacks to", sum(e.file_size - e.compress_size for e in entries)
        )
        for digest in self.contents.files:
            with self.file(digest) as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                    raise ValueError(f"the file {digest} has other contents")

    def _try(self, given: c.Dataset) -> None:
        task, models = task_named(given.task), {model.name for model in self.contents.models}
        _require({*given.answers, *(each.model for each in given.revisions)} <= models)
        _require(ALL_SAMPLES in [suite.name for suite in given.suites])
        version = lru_cache(maxsize=1)(partial(self._version, given))
        for at in range(len(given.versions)):
            version(at)
        for revision in given.revisions:
            self._check_revision(revision)
        self._check_rules(given)
        for run in given.runs:
            ways = [Configuration(**each) for each in run.configurations]
            _require(len(ways) == len(run.metrics) and run.suite < len(given.suites))
            _require(all(each.task in (task.name, *task.also_judged_as) for each in ways))
            for each in run.reported or ():
                Reported(**each)
            if (key := judging_of(given, run)) not in self.outcomes:
                chain = _chain(given, run.revision)
                parts = [
                    bulk.as_inferences(partial(self.frame, r.bulk), r.bulk.info) for r in chain
                ]
                outcomes = judge(version(run.version), current_inferences(parts), ways[0])
                self.outcomes[key] = self._spooled(bulk.pack(outcomes.tables, outcomes.info))
        for answers in given.answers.values():
            _require(self.frame(answers, "answers")[["key", "answer"]].notna().all(axis=None))

    def _version(self, given: c.Dataset, at: int) -> Dataset:
        version = given.versions[at]
        frames, info = version.bulk.frames, version.bulk.info
        dataset = bulk.as_dataset(partial(self.frame, version.bulk), frames, info, given.task)
        _require(dataset.ids.is_unique and {"notes", "images"} <= info.keys())
        if version.measures is not None:
            _require(len(self.frame(version.measures, "measures")) == len(dataset))
        _check_provenance(version.files)
        self.samples[version.bulk.digest] = len(dataset)
        return dataset

    def _check_revision(self, revision: c.Revision) -> None:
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
        for case in given.cases:
            from_json(case.condition)
            _require((case.version or 0) < len(given.versions))
        for suite in given.suites:
            from_document(suite.rules)
            _require(all(at < len(given.cases) for at in (*suite.cases, *suite.must_pass)))
        for each in given.decisions:
            from_document(each.frozen["rules"])
            Settings(**each.frozen["settings"]), Configuration(**each.frozen["configuration"])
            _require(max(each.baseline or 0, each.candidate) < len(given.runs))
        _require(all(each.run < len(given.runs) for each in given.milestones))

    def _spooled(self, packed: bulk.Packed) -> bulk.Packed:
        """On disk, since a whole workspace's outcomes may not fit in memory."""
        paths: dict[str, list[Path]] = {frame: [] for frame in packed.chunks}
        for frame, chunks in packed.chunks.items():
            for chunk in chunks:
                paths[frame].append(path := self._scratch / os.urandom(8).hex())
                path.write_bytes(chunk)
        lazy = {frame: map(Path.read_bytes, own) for frame, own in paths.items()}
        return bulk.Packed(lazy, packed.info, packed.digest)


def contents_of(name: str, file: IO[bytes] | Path) -> c.Contents:
    """Read what a bundle says that it holds, and none of its data."""
    with _explained(name), zipfile.ZipFile(file) as archive:
        return _contents(archive)


def _contents(archive: zipfile.ZipFile) -> c.Contents:
    manifest = _member(archive, c.MANIFEST)
    if (found := msgspec.json.decode(manifest, type=c.Header).format) > c.FORMAT:
        raise SlicewiseError(
            f"It is from a newer Slicewise (format {found}, where this one reads {c.FORMAT}). "
            "Upgrade Slicewise here."
        )
    return msgspec.json.decode(manifest, type=c.Contents)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _MOST_IN_A_PART:
        raise SlicewiseError(f"Its {name} is larger than {_MOST_IN_A_PART >> 20} MB.")
    return archive.read(name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except SlicewiseError as error:
        raise SlicewiseError(f"{name} cannot be imported. {error}") from None
    except (*_DAMAGE, *_MISFITS) as error:
        cause = str(error)[:200]
        raise SlicewiseError(
            f"{name} is no bundle, or is damaged ({cause}). Export it again."
        ) from error


def judging_of(dataset: c.Dataset, run: c.Run) -> Judging:
    return dataset.name, run.version, run.revision, json.dumps(run.configurations[0])


def _chain(dataset: c.Dataset, at: int) -> list[c.Revision]:
    model = dataset.revisions[at].model
    own = [each for each in dataset.revisions[: at + 1] if each.model == model]
    return own[max((n for n, each in enumerate(own) if each.bulk.info.get("whole")), default=0) :]


class _Provenance(msgspec.Struct):
    name: str
    sha256: c.Hash | None
    part: str
    model: str | None
    layout: str
    corrections: c.Json


def _check_provenance(files: list[c.Json]) -> None:
    msgspec.convert(files, list[_Provenance])


def _require(fits: object) -> None:
    if not fits:
        raise ValueError("its parts do not fit together")
