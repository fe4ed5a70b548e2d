"""`workspace.batches`: what the user's own code gave at each commit.

A batch's name is a dataset, its commit is a model, and each sharing is a revision with a run.
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO

import msgspec
import pandas as pd
from msgspec.structs import replace

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.judged import Subject
from slicewise.core.analysis.scope import Scope
from slicewise.core.batch import (
    DEFAULT_LABEL,
    MOST_BYTES_KEPT,
    SINGLE_RUNS,
    TUNED,
    Batch,
    File,
    Output,
    keyed,
    with_dropped,
)
from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake import batches as intake
from slicewise.core.notes import Note
from slicewise.core.phrases import quoted
from slicewise.core.records import BatchRecord, RunRecord
from slicewise.core.rules import ALL_SAMPLES, Rules
from slicewise.core.settings import Settings
from slicewise.core.tasks import judge
from slicewise.db import bulk, datasets, decisions, models, revisions
from slicewise.db.database import added
from slicewise.db.tables import ModelRow, RevisionRow
from slicewise.workspace.names import fitted_name
from slicewise.workspace.runs import Runs, make_run
from slicewise.workspace.storage import Storage
from slicewise.workspace.suites import Suites

_LEAST_OF_AN_ID = 4

Opener = Callable[[Output, str], IO[bytes]]


class Batches:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._outputs = lru_cache(maxsize=8)(self._load_outputs)

    def all(self) -> list[BatchRecord]:
        """In the order of their commits, oldest first."""
        runs = {(r.dataset, r.model, r.revision): r for r in Runs(self._storage).all()}
        found: dict[tuple[str, str], BatchRecord] = {}
        with self._storage.reading() as session:
            for row, model, dataset, info in revisions.of_task(session, intake.TASK):
                if run := runs.get((dataset, model, row.revision)):
                    first = found.get((dataset, model), row).id
                    batch = msgspec.convert(info["batch"], Batch)
                    found[dataset, model] = BatchRecord(
                        id=first, batch=batch, run=run, revision_id=row.id
                    )
        return sorted(found.values(), key=lambda each: (each.batch.commit.date, each.id))

    def of_run(self, run: RunRecord) -> BatchRecord | None:
        own = self.all() if run.task == intake.TASK else []
        return next(
            (e for e in own if (e.run.dataset, e.run.model) == (run.dataset, run.model)), None
        )

    def load(self, record: BatchRecord) -> Batch:
        """With its outputs."""
        return replace(record.batch, outputs=self._outputs(record.revision_id))

    def path_of(self, file: File) -> Path | None:
        """None for one that was too large to keep."""
        return path if (path := self._storage.file(file.sha256)).is_file() else None

    def milestones(self, project: str) -> dict[str, BatchRecord]:
        """Of all the project's batches, the one that was pinned last at the end."""
        own = {(e.run.dataset, e.run.model): e for e in self.all() if e.batch.project == project}
        with self._storage.reading() as session:
            pinned = [
                each
                for name in {dataset for dataset, _ in own}
                for each in decisions.milestones(session, datasets.named(session, name).id)
            ]
        return {
            each.name: own[each.run.dataset, each.run.model]
            for each in sorted(pinned, key=lambda each: each.created_at)
        }

    def reference(self, batch: Batch, name: str | None = None) -> BatchRecord | None:
        """By default the main branch's latest; for one of its own commits, the one before.

        `name` is a milestone's, "milestone" for the newest, a branch, or a commit's id.
        """
        every = [each for each in self.all() if each.batch.project == batch.project]
        milestones = self.milestones(batch.project) if name else {}
        if name in milestones or (name == "milestone" and milestones):
            return milestones.get(name or "") or list(milestones.values())[-1]
        own = next((at for at, e in enumerate(every) if _is_same(e.batch, batch)), len(every))
        others = [e for e in every if not _is_same(e.batch, batch) and _is_kin(e.batch, batch)]
        if name is None:
            earlier = every[:own] if batch.is_on_reference_branch else every
            fitting = [e for e in others if e.batch.is_on_reference_branch and e in earlier]
        else:
            fitting = [e for e in [*others, *every[own : own + 1]] if _is_named(e.batch, name)]
            if not fitting:
                raise SlicewiseError(
                    f"No batch {quoted(batch.name)} was shared at {quoted(name)}. Name a commit, "
                    "a branch or a milestone that has one."
                )
        return max(reversed(fitting), key=lambda each: _likeness(each.batch, batch), default=None)

    def compare(
        self,
        reference: Batch,
        batch: Batch,
        *,
        settings: Settings | None = None,
        rules: Rules | None = None,
    ) -> Comparison:
        """On the batch's inputs and metrics, by default under the rules of its "All samples"."""
        stored = self._newest(batch)
        dataset = intake.dataset_of(with_dropped(batch, reference), stored)
        how = intake.configuration_of(batch, reference)
        old, new = (
            Subject(
                name=each.model,
                outcomes=judge(dataset, intake.inferences_of(each), how),
                notes=self._confirmations(each),
            )
            for each in (reference, batch)
        )
        if rules is None:
            is_new = stored is None
            rules = intake.FIRST_RULES if is_new else Suites(self._storage).get(_name(batch)).rules
        scope = Scope.under(dataset, rules, intake.slice_columns(dataset))
        return Comparison(old, new, scope, settings or Settings())

    def _confirmations(self, batch: Batch) -> tuple[Note, ...]:
        """Return the doubts that were confirmed about a batch, if it is one that was shared."""
        for record in self.all():
            if record.batch == replace(batch, outputs=[]) and self.load(record) == batch:
                with self._storage.reading() as session:
                    upload = session.get_one(RevisionRow, record.revision_id)
                    return tuple(bulk.confirmations_of(session, upload.bulk_id))
        return ()

    def share(self, batch: Batch, open_file: Opener) -> BatchRecord:
        """Store it with its files. Sharing it again replaces it, and leaves earlier runs intact."""
        batch = replace(batch, outputs=[self._with_kept_files(o, open_file) for o in batch.outputs])
        with self._storage.lock(_name(batch)):
            shared = [each for each in self.all() if each.batch.dataset == batch.dataset]
            earlier = next((each for each in shared if _is_same(each.batch, batch)), None)
            if earlier:
                batch = _merged(self.load(earlier), batch)
            reference = self.load(usual) if (usual := self.reference(batch)) else None
            dataset = intake.dataset_of(with_dropped(batch, reference), self._newest(batch))
            model = earlier.run.model if earlier else fitted_name(batch.model)
            self._store(batch, dataset, model, [self.load(each) for each in shared[-1:]])
            suite = Suites(self._storage).get(_name(batch), ALL_SAMPLES)
            run = make_run(self._storage, model, suite, slice_by=intake.slice_columns(dataset))
        return next(each for each in self.all() if each.run.is_like(run))

    def _with_kept_files(self, output: Output, open_file: Opener) -> Output:
        files = dict(output.files)
        for name, file in output.files.items():
            if file.st_size <= MOST_BYTES_KEPT and not self._storage.holds(file.sha256):
                with open_file(output, name) as stream:
                    files[name] = File(self._storage.keep_stream(stream), stream.tell())
        return replace(output, files=files)

    def _store(self, batch: Batch, dataset: Dataset, model: str, last: Sequence[Batch]) -> None:
        inferences, outputs = intake.inferences_of(batch), keyed(batch.outputs)
        inferences.info["batch"] = msgspec.to_builtins(replace(batch, outputs=[]))
        inferences.info["configurations"] = [intake.configuration_of(batch, *last).to_dict()]
        texts = [json.dumps(msgspec.to_builtins(each)) for each in outputs.values()]
        answers = pd.DataFrame({"id": list(outputs), "answer": texts}, dtype="str")
        samples, results = bulk.pack_dataset(dataset), bulk.pack_inferences(inferences, answers)
        with self._storage.writing() as session:
            home = datasets.find(session, _name(batch)) or datasets.create(
                session, _name(batch), intake.TASK, intake.FIRST_RULES
            )
            datasets.add_version(session, home.id, samples, samples=len(dataset), files=[])
            facts = {"commit": batch.commit.id, "branch": batch.commit.branch, "label": batch.label}
            row = models.find(session, model) or added(
                session, ModelRow(name=model, description=batch.commit.subject, attributes=facts)
            )
            revisions.add_if_changed(session, row, home.id, results, samples=len(inferences.ids))

    def _newest(self, batch: Batch) -> Dataset | None:
        with self._storage.reading() as session:
            if (row := datasets.find(session, _name(batch))) is None:
                return None
            if row.task != intake.TASK:
                raise SlicewiseError(
                    f"There is another dataset called {quoted(row.name)}. Rename the batch."
                )
        return self._storage.newest_dataset(_name(batch))

    def _load_outputs(self, revision_id: int) -> list[Output]:
        with self._storage.reading() as session:
            bulk_id = session.get_one(RevisionRow, revision_id).bulk_id
            texts = bulk.load_frame(session, bulk_id, "answers")["answer"]
        return [msgspec.convert(json.loads(each), Output) for each in texts]


def _name(batch: Batch) -> str:
    return fitted_name(batch.dataset)


def _is_same(batch: Batch, other: Batch) -> bool:
    return (batch.dataset, batch.model) == (other.dataset, other.model)


def _is_kin(reference: Batch, batch: Batch) -> bool:
    return batch.name in (SINGLE_RUNS, reference.name, reference.name + TUNED)


def _is_named(batch: Batch, name: str) -> bool:
    commit = batch.commit
    by_id = len(name) >= _LEAST_OF_AN_ID and commit.id.startswith(name)
    return name == batch.model or ((by_id or name == commit.branch) and not commit.has_changes)


def _likeness(reference: Batch, batch: Batch) -> tuple[bool, ...]:
    """A label marks an experiment, which is held against the plain batch if there is one."""
    return (
        not _is_same(reference, batch),
        not reference.name.endswith(TUNED),
        reference.platform == batch.platform,
        reference.label == DEFAULT_LABEL,
        reference.label == batch.label,
    )


def _merged(earlier: Batch, batch: Batch) -> Batch:
    """Keep what was shared before and did not finish now. A commit on main stays on main."""
    before = {each.identity: each for each in earlier.outputs}
    now = {e.identity: e if e.finished else before.get(e.identity, e) for e in batch.outputs}
    outputs = before | now if batch.name == SINGLE_RUNS else now
    commit = earlier.commit if earlier.is_on_reference_branch else batch.commit
    return replace(batch, outputs=list(outputs.values()), commit=commit)
