"""`workspace.batches`: storing and comparing the results of the user's code at each commit.

A batch's name is stored as a dataset and its commit as a model. Each time that it is shared, a
*sharing*, adds a revision and a run.
"""

import dataclasses
import json
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from pathlib import Path
from typing import IO

import msgspec
import pandas as pd
from msgspec.structs import replace

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.batches import intake
from slicewise.core.batches.batch import (
    MOST_BYTES_KEPT,
    SINGLE_RUNS,
    Batch,
    File,
    Output,
    keyed,
    with_dropped,
)
from slicewise.core.batches.lineage import Lineage
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.notes import Note
from slicewise.core.model.records import BatchRecord, RunRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import quoted
from slicewise.core.tasks import judge
from slicewise.db import bulk, datasets, decisions, models, revisions
from slicewise.db.database import added
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import ModelRow, RevisionRow
from slicewise.workspace.batches.references import References, is_same, milestone_for
from slicewise.workspace.catalog.names import fitted_name
from slicewise.workspace.catalog.run_making import make_run
from slicewise.workspace.catalog.runs import Runs
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.storage import Storage

Opener = Callable[[Output, str], IO[bytes]]


class Batches:
    """The batches that were shared to a workspace.

    A batch holds the results of your own code at one commit, as `slicewise batch` makes them. Each
    time that it is shared is a *sharing*.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._outputs = lru_cache(maxsize=8)(self._load_outputs)

    def all(self) -> list[BatchRecord]:
        """Return each batch as it was last shared. A commit comes after its ancestors."""
        sharings = self.sharings()
        lineage = Lineage(each.batch.commit for each in sharings)
        last = {(each.run.dataset, each.run.model): each for each in sharings}
        return sorted(last.values(), key=lambda each: lineage.rank(each.batch.commit))

    def sharings(self) -> list[BatchRecord]:
        """Return every sharing, with those that a later one has replaced, oldest first."""
        runs = {(r.dataset, r.model, r.revision): r for r in Runs(self._storage).all()}
        with self._storage.reading() as session:
            found = [
                (row.id, msgspec.convert(info["batch"], Batch), run)
                for row, model, dataset, info in revisions.of_task(session, intake.TASK)
                if (run := runs.get((dataset, model, row.revision)))
            ]
        last = set({(run.dataset, run.model): number for number, _, run in found}.values())
        return [
            BatchRecord(id=number, batch=batch, run=run, is_replaced=number not in last)
            for number, batch, run in found
        ]

    def of_run(self, run: RunRecord) -> BatchRecord | None:
        """Return the sharing whose outputs a run scored, or None if it is not of a batch."""
        own = self.sharings() if run.task == intake.TASK else []
        return next((each for each in own if each.run.has_same_inferences(run)), None)

    def in_commit_order(self, runs: list[RunRecord]) -> list[RunRecord]:
        """Sort one dataset's runs by their commits. Runs that are not of batches stay in order."""
        if not runs or runs[0].task != intake.TASK:
            return runs
        places = {(each.run.dataset, each.run.model): at for at, each in enumerate(self.all())}
        return sorted(runs, key=lambda run: places.get((run.dataset, run.model), len(places)))

    def load(self, record: BatchRecord) -> Batch:
        """Return a record's batch with its outputs."""
        return replace(record.batch, outputs=self._outputs(record.id))

    def path_of(self, file: File) -> Path | None:
        """Return where an output file is stored, or None if it is not, as when it was too large."""
        return path if (path := self._storage.files.path(file.sha256)).is_file() else None

    def milestones(self, project: str) -> dict[str, BatchRecord]:
        """Return a project's milestones by name, the one that was pinned last at the end."""
        return dict(self.pinned(project))

    def pinned(self, project: str) -> list[tuple[str, BatchRecord]]:
        """Return a project's milestones as (name, batch) pairs, in the order they were pinned.

        Unlike `milestones`, this keeps them all where several batches have one of the same name.
        """
        own = {
            (each.run.dataset, each.run.model, each.run.revision): each
            for each in self.sharings()
            if each.batch.project == project
        }
        with self._storage.reading() as session:
            pinned = [
                each
                for name in {dataset for dataset, _, _ in own}
                for each in decisions.milestones(session, datasets.named(session, name).id)
            ]
        return [
            (each.name, dataclasses.replace(own[run.dataset, run.model, run.revision], run=run))
            for each in sorted(pinned, key=lambda each: each.created_at)
            for run in [each.run]
        ]

    def reference(self, batch: Batch, name: str | None = None) -> BatchRecord | None:
        """Return the shared batch that a batch is compared with, or None if there is none.

        Args:
            batch: The batch, which need not have been shared.
            name: A milestone's name, "milestone" for the newest, a branch, or a commit's id. By
                default it is the reference branch's latest commit or, for one of that branch's own
                commits, the one before.

        Raises:
            SlicewiseError: If nothing was shared under that name.
        """
        found = self.first_named(batch, [] if name is None else [name])
        if found is None and name is not None:
            raise not_shared(batch, name)
        return found

    def first_named(self, batch: Batch, names: Sequence[str]) -> BatchRecord | None:
        """Return a batch's reference under the first of `names` that has one, or None.

        With no names, return the default reference, as `reference` does.
        """
        references = self._references(batch)
        if not names:
            return references.usual()
        pinned = self.pinned(batch.project)
        found = (milestone_for(batch, name, pinned) or references.named(name) for name in names)
        return next(filter(None, found), None)

    def needed_to_share(self, batch: Batch) -> list[BatchRecord]:
        """Return the stored batches that `share` would read, for a client to pull first."""
        shared = [each for each in self.all() if each.batch.dataset == batch.dataset]
        own = [each for each in shared if is_same(each.batch, batch)]
        return [*shared[-1:], *own, *self._neighbours(batch)]

    def _references(self, batch: Batch) -> References:
        return References(batch, [e for e in self.sharings() if e.batch.project == batch.project])

    def _neighbours(self, batch: Batch) -> list[BatchRecord]:
        """Return the batches whose inputs must stay in the dataset when this one is shared."""
        references = self._references(batch)
        return list(filter(None, [references.usual(), references.latest()]))

    def compare(
        self,
        reference: Batch,
        batch: Batch,
        *,
        settings: Settings | None = None,
        rules: Rules | None = None,
    ) -> Comparison:
        """Compare a batch with a reference, on the batch's inputs and metrics. Nothing is stored.

        Args:
            reference: The baseline, with its outputs.
            batch: The candidate. An input that only the reference ran counts as not run.
            settings: The comparison's settings, or None for the defaults.
            rules: By default, those of the batch's suite "All samples".
        """
        stored = self._newest(batch)
        dataset = intake.dataset_of(with_dropped(batch, reference), stored)
        how = intake.configuration_of(batch, reference)
        old, new = (
            Subject(
                name=each.model,
                outcomes=judge(dataset, _inferences_of(each), how),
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
        for record in reversed(self.sharings()):
            if record.batch == replace(batch, outputs=[]) and self.load(record) == batch:
                with self._storage.reading() as session:
                    upload = session.get_one(RevisionRow, record.id)
                    return tuple(bulk.confirmations_of(session, upload.bulk_id))
        return ()

    @connections_kept()
    def share(self, batch: Batch, open_file: Opener) -> BatchRecord:
        """Store a batch with its files, and make a run of it.

        Sharing the same commit again replaces its results, and leaves earlier runs intact.

        Args:
            batch: The batch, with its outputs.
            open_file: Opens an output's file by name. It is not called for a file that is already
                stored, or too large to keep.

        Returns:
            The record of this sharing.

        Raises:
            SlicewiseError: A dataset of another task has the batch's name.
        """
        batch = replace(batch, outputs=[self._with_kept_files(o, open_file) for o in batch.outputs])
        with self._storage.lock(_name(batch)):
            shared = [each for each in self.all() if each.batch.dataset == batch.dataset]
            earlier = next((each for each in shared if is_same(each.batch, batch)), None)
            if earlier:
                batch = _merged(self.load(earlier), batch)
            whole = reduce(with_dropped, map(self.load, self._neighbours(batch)), batch)
            dataset = intake.dataset_of(whole, self._newest(batch))
            model = earlier.run.model if earlier else fitted_name(batch.model)
            self._store(batch, dataset, model, [self.load(each) for each in shared[-1:]])
            suite = Suites(self._storage).get(_name(batch), ALL_SAMPLES)
            run = make_run(self._storage, model, suite, slice_by=intake.slice_columns(dataset))
        return next(each for each in self.sharings() if each.run.has_same_inferences(run))

    def _with_kept_files(self, output: Output, open_file: Opener) -> Output:
        """Copy an output's files into storage, and return it with the hashes of the copies."""
        files = dict(output.files)
        for name, file in output.files.items():
            if file.st_size <= MOST_BYTES_KEPT and not self._storage.files.holds(file.sha256):
                with open_file(output, name) as stream:
                    files[name] = File(self._storage.files.keep(stream), stream.tell())
        return replace(output, files=files)

    def _store(self, batch: Batch, dataset: Dataset, model: str, last: Sequence[Batch]) -> None:
        inferences, outputs = _inferences_of(batch), keyed(batch.outputs)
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
        """Return the newest version of a batch's dataset, or None if it was never shared."""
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


def not_shared(batch: Batch, name: str) -> SlicewiseError:
    """Return the error for a reference that was named and is not there."""
    return SlicewiseError(
        f"No batch {quoted(batch.name)} was shared at {quoted(name)}. Name a commit, a branch or a "
        "milestone that has one."
    )


def _inferences_of(batch: Batch) -> Inferences:
    """Return a batch's inferences, with its commit and its metrics file in their `info`."""
    inferences = intake.inferences_of(batch)
    inferences.info["batch"] = msgspec.to_builtins(replace(batch, outputs=[]))
    return inferences


def _name(batch: Batch) -> str:
    return fitted_name(batch.dataset)


def _merged(earlier: Batch, batch: Batch) -> Batch:
    """Merge a new sharing with the earlier one of the same commit.

    An output that did not finish now keeps its earlier result. A commit on the reference branch
    stays on it.
    """
    before = {each.identity: each for each in earlier.outputs}
    now = {e.identity: e if e.finished else before.get(e.identity, e) for e in batch.outputs}
    outputs = before | now if batch.name == SINGLE_RUNS else now
    commit = batch.commit
    if earlier.is_on_reference_branch:
        commit = replace(commit, branch=earlier.commit.branch, date=earlier.commit.date)
    return replace(batch, outputs=list(outputs.values()), commit=commit)
