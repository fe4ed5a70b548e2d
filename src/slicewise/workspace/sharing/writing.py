"""Writing a bundle. The workspace is read in one transaction, and streamed as it is read."""

import hashlib
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version as version_of
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pandas as pd
from sqlmodel import Session, col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.packed_cells import PackedCell
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.db import bulk, datasets, references, suites
from slicewise.db import tables as t
from slicewise.workspace.catalog.renaming import workflow_dataset
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.sharing.pictures import PicturePacker
from slicewise.workspace.sharing.zip_stream import Pipe
from slicewise.workspace.storage import Storage

_Row = TypeVar("_Row", bound=t.Row)
_PIECE = 4 * 1024**2


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What to put in a bundle.

    Attributes:
        whole: Datasets to include with everything that is stored on them.
        runs: The ids of runs to include with only what they depend on.
        to_work_on: Datasets to include with their newest version and their suites.
        inferences_of: Models whose current inferences on `to_work_on` are included.
        with_files: Whether to include the uploaded files.
        every_model: Whether to include the models that nothing in the bundle uses.
        pictures: Packs the pictures that are in this machine's folders. By default none are.
    """

    whole: Collection[str] = ()
    runs: Collection[int] = ()
    to_work_on: Collection[str] = ()
    inferences_of: Collection[str] = ()
    with_files: bool = True
    every_model: bool = False
    pictures: PicturePacker | None = None


class Writer:
    """Writes the wanted parts of a workspace as a bundle."""

    def __init__(self, storage: Storage, session: Session, wanted: Wanted) -> None:
        self._storage, self._session, self._wanted = storage, session, wanted
        self._models = {row.id: row for row in self._rows(t.ModelRow)}
        renamed = (workflow_dataset(session, name) for name in wanted.to_work_on)
        self._worked_on = {*wanted.to_work_on, *(row.name for row in renamed if row)}
        self._used_models: set[int] = set()
        self._uploads: list[references.Upload] = []
        self._parts: dict[str, int | PackedCell] = {}  # by hash: a chunk's id, or its bytes

    def pieces(self) -> Iterator[bytes]:
        """Yield the bundle's bytes piece by piece. Some pieces may be empty.

        Raises:
            SlicewiseError: If a stored file is damaged.
        """
        contents, pipe = self._contents(), Pipe()
        with zipfile.ZipFile(pipe, "w") as archive:
            archive.writestr(c.MANIFEST, msgspec.json.encode(contents), zipfile.ZIP_DEFLATED)
            for digest, part in self._parts.items():
                data = self._chunk(part) if isinstance(part, int) else bytes(part)
                archive.writestr(f"parts/{digest}", data)
                yield pipe.drained()
            for digest in contents.files:
                with (
                    self._path_of(digest).open("rb") as file,
                    archive.open(f"files/{digest}", "w", force_zip64=True) as member,
                ):
                    found = hashlib.sha256()
                    while piece := file.read(_PIECE):
                        member.write(piece)
                        found.update(piece)
                        yield pipe.drained()
                if found.hexdigest() != digest:
                    raise SlicewiseError("A stored file is damaged. Run slicewise check.")
        yield pipe.drained()

    def _path_of(self, digest: str) -> Path:
        packed = self._wanted.pictures.zips if self._wanted.pictures else {}
        return packed.get(digest) or self._storage.files.path(digest)

    def _contents(self) -> c.Contents:
        sources: set[tuple[str, str]] = set()
        found: list[c.Dataset] = []
        for row in reversed(self._rows(t.DatasetRow)):  # a plan is newer than its source
            if dataset := self._dataset(row, {digest for n, digest in sources if n == row.name}):
                made_from = (each.bulk.info.get("source") for each in dataset.versions)
                sources |= {(each[0], each[1]) for each in made_from if each}
                found.insert(0, dataset)
        wanted = self._wanted
        files = references.files_of(self._session, self._uploads) if wanted.with_files else {}
        digests = dict.fromkeys([*files, *(wanted.pictures.zips if wanted.pictures else ())])
        versions = (version for dataset in found for version in dataset.versions)
        has_embeddings = any(bulk.EMBEDDINGS in each.bulk.frames for each in versions)
        return c.Contents(
            format=c.FORMAT if has_embeddings else c.FORMAT_WITHOUT_EMBEDDINGS,
            slicewise=version_of("slicewise"),
            models=[
                c.Model(
                    metadata=row.attributes,
                    **c.fields_of(row, "name description threshold archived"),
                )
                for row in self._models.values()
                if wanted.every_model
                or row.id in self._used_models
                or row.name in wanted.inferences_of
            ],
            datasets=found,
            files=[digest for digest in digests if self._path_of(digest).is_file()],
        )

    def _dataset(self, row: t.DatasetRow, as_source: set[str]) -> c.Dataset | None:
        """Describe the wanted parts of a dataset, or return None if there are none.

        `as_source` has the digests of the versions that included plans were made from.
        """
        wanted, session = self._wanted, self._session
        is_whole, is_worked_on = row.name in wanted.whole, row.name in self._worked_on
        every_suite = self._rows(t.SuiteRow, dataset_id=row.id)
        runs = sorted(
            (run for suite in every_suite for run in self._rows(t.RunRow, suite_id=suite.id)),
            key=lambda run: run.id,
        )
        runs = [run for run in runs if is_whole or run.id in wanted.runs]
        if not (runs or is_whole or is_worked_on or as_source):
            return None
        judged = [session.get_one(t.OutcomesRow, run.outcomes_id) for run in runs]
        every = datasets.versions(session, row.id)
        digests = [bulk.digest_of(session, each.bulk_id) for each in every]
        # The newest goes too, since it may be the one that has taken in the receiver's edits.
        needed = {each.dataset_version_id for each in judged} | {every[-1].id}
        names = {ALL_SAMPLES, *(s.name for s in every_suite if s.id in {r.suite_id for r in runs})}
        own_suites = [s for s in every_suite if is_whole or is_worked_on or s.name in names]
        held = [
            [suites.cases_of(session, s.id, must_pass=m) for m in (False, True)] for s in own_suites
        ]
        names = {case.name for kinds in held for kind in kinds for case in kind}
        cases = [
            case
            for case in self._rows(t.CaseRow, dataset_id=row.id)
            if is_whole or is_worked_on or case.name in names
        ]
        needed |= {every[case.dataset_version - 1].id for case in cases if case.dataset_version}
        versions = [
            each
            for each, digest in zip(every, digests, strict=True)
            if is_whole or each.id in needed or digest in as_source
        ]
        revisions = self._revisions(row, {each.revision_id for each in judged})
        self._uploads += [*versions, *revisions]
        version_at, revision_at, suite_at, case_at, run_at = (
            _places(each) for each in (versions, revisions, own_suites, cases, runs)
        )
        pinned = (
            self._rows(t.MilestoneRow, dataset_id=row.id)
            if is_whole or not wanted.with_files
            else []
        )
        described = [self._version(each, digests[: each.version - 1]) for each in versions]
        if wanted.pictures:
            packed = wanted.pictures.pack(self._storage, session, every[-1], revisions)
            described[-1].files = [*described[-1].files, *packed]
        return c.Dataset(
            **c.fields_of(row, "name task former_names"),
            versions=described,
            cases=[
                c.Case(
                    **c.fields_of(case, "name condition description"),
                    version=case.dataset_version and version_at[every[case.dataset_version - 1].id],
                )
                for case in cases
            ],
            suites=[
                c.Suite(
                    **c.fields_of(suite, "name rules description"),
                    cases=[case_at[case.id] for case in usual],
                    must_pass=[case_at[case.id] for case in must_pass],
                )
                for suite, (usual, must_pass) in zip(own_suites, held, strict=True)
            ],
            revisions=[
                c.Revision(
                    **c.fields_of(each, "files"),
                    model=self._name_of(each.model_id),
                    bulk=self._bulk(each.bulk_id),
                )
                for each in revisions
            ],
            runs=[
                self._run(
                    run,
                    version_at[o.dataset_version_id],
                    revision_at[o.revision_id],
                    suite_at[run.suite_id],
                )
                for run, o in zip(runs, judged, strict=True)
            ],
            milestones=[
                c.Milestone(**c.fields_of(each, "name"), run=run_at[each.run_id])
                for each in pinned
                if each.run_id in run_at
            ],
            **(
                self._remarks(row, run_at)
                if is_whole
                else {"decisions": [], "flags": [], "answers": {}}
            ),
        )

    def _remarks(self, row: t.DatasetRow, run_at: dict[Any, int]) -> dict[str, Any]:
        """Describe a dataset's decisions, flags and journaled answers."""
        decisions = [
            c.Decision(
                **c.fields_of(each, "action reason verdict made_by frozen"),
                baseline=run_at.get(each.baseline_id),
                candidate=run_at[each.candidate_id],
            )
            for each in self._rows(t.DecisionRow, dataset_id=row.id)
        ]
        flags = self._rows(t.FlagRow, dataset_id=row.id)
        query = select(t.AnswerRow.model_id, t.AnswerRow.key, t.AnswerRow.answer)
        query = query.filter_by(dataset_id=row.id).where(col(t.AnswerRow.answer).is_not(None))
        given = pd.DataFrame(
            self._session.exec(query.order_by(col(t.AnswerRow.id))).all(),
            columns=["model", "key", "answer"],
        ).drop_duplicates(["model", "key"], keep="last")
        return {
            "decisions": decisions,
            "flags": [c.Flag(**c.fields_of(each, "sample object note")) for each in flags],
            "answers": {
                self._name_of(model): self._packed(
                    bulk.pack({"answers": own.drop(columns="model")}, {})
                )
                for model, own in given.groupby("model")
            },
        }

    def _revisions(self, row: t.DatasetRow, needed: set[int]) -> list[t.RevisionRow]:
        """Return the revisions to include.

        A partial upload needs those before it, back to the last complete one.
        """
        every, wanted = self._rows(t.RevisionRow, dataset_id=row.id), self._wanted
        if row.name in wanted.whole:
            return every
        asked = wanted.inferences_of if row.name in self._worked_on else ()
        waiting, kept = {m.id for m in self._models.values() if m.name in asked}, []
        for each in reversed(every):
            if each.id in needed or each.model_id in waiting:
                kept.append(each)
                is_whole = bulk.info_of(self._session, each.bulk_id).get("whole")
                if is_whole:
                    waiting.discard(each.model_id)
                else:
                    waiting.add(each.model_id)
        return kept[::-1]

    def _version(self, row: t.DatasetVersionRow, after: list[str]) -> c.Version:
        measured = self._rows(t.ImageMeasuresRow, dataset_version_id=row.id)
        return c.Version(
            **c.fields_of(row, "files"),
            bulk=self._bulk(row.bulk_id),
            after=after,
            measures=self._bulk(measured[0].bulk_id) if measured else None,
        )

    def _run(self, row: t.RunRow, version: int, revision: int, suite: int) -> c.Run:
        options = dict(row.options)
        reported = options.pop("reported", None)
        return c.Run(
            **c.fields_of(row, "id samples missing metrics") | options,
            version=version,
            revision=revision,
            suite=suite,
            reported=reported and bulk.info_of(self._session, reported)["reported"],
        )

    def _bulk(self, bulk_id: int) -> c.Bulk:
        session, row = self._session, self._session.get_one(t.BulkRow, bulk_id)
        frames: dict[str, list[str]] = {}
        for frame in bulk.frames_in(session, bulk_id):
            query = select(t.ChunkRow.id).filter_by(bulk_id=bulk_id, frame=frame)
            ids = session.exec(query.order_by(col(t.ChunkRow.position))).all()
            frames[frame] = list(map(self._part, bulk.chunks_of(session, bulk_id, frame), ids))
        return c.Bulk(digest=row.digest, info=row.info, frames=frames)

    def _packed(self, packed: bulk.Packed) -> c.Bulk:
        frames = {
            name: [self._part(bytes(chunk), chunk) for chunk in chunks]
            for name, chunks in packed.chunks.items()
        }
        return c.Bulk(digest=packed.digest, info=packed.info, frames=frames)

    def _part(self, data: bytes, kept_as: int | PackedCell) -> str:
        """Note a chunk to be written later, by its row's id or its bytes, and return its hash."""
        digest = hashlib.sha256(data).hexdigest()
        self._parts[digest] = kept_as
        return digest

    def _chunk(self, chunk_id: int) -> bytes:
        return self._session.exec(select(t.ChunkRow.parquet).filter_by(id=chunk_id)).one()

    def _name_of(self, model_id: Any) -> str:
        """Return a model's name, and note that the bundle must include that model."""
        self._used_models.add(model_id)
        return self._models[model_id].name

    def _rows(self, table: type[_Row], **where: int) -> list[_Row]:
        return list(self._session.exec(select(table).filter_by(**where).order_by(col(table.id))))


def _places(rows: Iterable[t.Row]) -> dict[Any, int]:
    """Return each row's position, by its id."""
    return {row.id: at for at, row in enumerate(rows)}
