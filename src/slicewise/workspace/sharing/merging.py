"""Adds the contents of a bundle to a workspace, in one transaction and without duplicates.

A row of the bundle is already here if a row here has the same contents and creation time. Failing
that, a row with the same contents is reused, unless the bundle shows that its sender deliberately
went back to those contents.

In this module, "here" is the receiving workspace, and `given` is what the bundle holds. A revision
is one upload of a model's inferences. A chain is a revision that replaces all earlier ones,
followed by the revisions that add further parts to it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import insert
from sqlmodel import Session, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, models, revisions, runs
from slicewise.db import tables as t
from slicewise.db.database import added
from slicewise.workspace.catalog.names import numbered
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.sharing.arrival import Choices, Merged, OvertakenError
from slicewise.workspace.sharing.datasets_and_models import Homes, add_model, models_here
from slicewise.workspace.sharing.ground_truth import add_versions, is_from_code
from slicewise.workspace.sharing.keeping_rules import check_rules_are_kept
from slicewise.workspace.sharing.pictures import keep_pictures, take_pictures
from slicewise.workspace.sharing.reading import Bundle, judging_of
from slicewise.workspace.sharing.releases import DecisionMerger
from slicewise.workspace.sharing.signing import sign
from slicewise.workspace.sharing.suites import SuiteMerger
from slicewise.workspace.storage import Storage

__all__ = ["Choices", "Merged", "Merger", "OvertakenError"]

_Dated = TypeVar("_Dated", bound=t.DatedRow)
_Chain = Sequence[c.Revision]


class Merger:
    """Adds one bundle to a workspace.

    Args:
        storage: The receiving workspace's storage.
        session: An open transaction, which the caller rolls back if anything is refused.
        bundle: The opened and validated bundle.
        choices: Who sent it, and what to do where it conflicts with what is here.
    """

    def __init__(
        self, storage: Storage, session: Session, bundle: Bundle, choices: Choices
    ) -> None:
        self._storage, self._session = storage, session
        self._bundle, self._choices = bundle, choices
        self._described = {model.name: model for model in bundle.contents.models}
        self._models = models_here(session, bundle.contents.models)
        self._homes = Homes(session, bundle.contents, choices)
        self.merged = Merged()

    def merge(self) -> Merged:
        """Add every dataset of the bundle, and return a summary of what changed.

        Raises:
            SlicewiseError: If it conflicts with what is here, and the choices do not settle that.
            OvertakenError: If it was made from data that is no longer the newest here.
        """
        if self._choices.sender is not None:
            sign(self._session, self._bundle.contents, self._choices.sender)
        for dataset in self._bundle.contents.datasets:
            self._add_dataset(dataset)
        model_names = {there: row.name for there, row in self._models.items()}
        for kind, names in (("dataset", self._homes.names), ("model", model_names)):
            self.merged.notes += [
                f"The {kind} {quoted(there)} is called {quoted(here)} here."
                for there, here in names.items()
                if there != here
            ]
        return self.merged

    def _add_dataset(self, given: c.Dataset) -> None:
        """Add one dataset's ground truth, suites, inferences, runs and decisions, in order."""
        arrival = self._homes.place(given)
        home, changes = arrival.home, arrival.changes
        for data in (version.bulk for version in given.versions):
            # A robustness plan refers to the dataset that it was made from.
            if source := data.info.get("source"):
                name, digest = self._homes.names.get(source[0], source[0]), source[1]
                data.info["source"] = [name, digest]
                datasets.version_with(self._session, name, digest)  # raises if it is missing
        pictures = take_pictures(given, self._bundle.contents.files)
        truth = add_versions(arrival, self._bundle)
        keep_pictures(self._storage, self._session, home.id, pictures)
        rules = SuiteMerger(arrival, truth)
        rules.merge()
        uploads = self._add_revisions(home, given, changes)
        run_ids = [
            self._add_run(
                given, run, truth.rows[run.version], uploads[run.revision], rules.rows[run.suite]
            )
            for run in given.runs
        ]
        check_rules_are_kept(arrival, truth, rules.before)
        DecisionMerger(arrival, self._storage, truth, rules).merge(run_ids)
        self._add_extras(home, given, run_ids)
        self.merged.notes += arrival.notes
        if arrival.is_new:
            changes = [f"The dataset {quoted(home.name)} is new."]
        self.merged.changes += changes

    def _add_revisions(
        self, home: t.DatasetRow, given: c.Dataset, changes: list[str]
    ) -> dict[int, t.RevisionRow]:
        """Add each model's inferences. Return each revision's row by its place in the bundle."""
        found: dict[int, t.RevisionRow] = {}
        for model in dict.fromkeys(each.model for each in given.revisions):
            positions = _chain_positions(given, model)
            chains = [[given.revisions[at] for at in own] for own in positions]
            row = self._model_for(home, model, chains, is_from_code(given.versions[-1]))
            before = revisions.of(self._session, row.id, home.id)
            if self._choices.on_newest and before:
                times = {each.created_at for each in given.revisions}
                if before[-1].created_at not in times:
                    raise OvertakenError(f"{quoted(model)} has had newer inferences meanwhile.")
            latest = chains[-1]
            known = self._known_start(before, latest)
            # If the bundle's latest inferences are here already, it can only add older ones. Those
            # are not reported as changes, and must not become the current ones.
            is_past = len(known) == len(latest) and known[0].created_at == latest[0].created_at
            summary = Merged() if is_past else replace(self.merged, changes=changes)
            for own, chain in zip(positions, chains, strict=True):
                found.update(zip(own, self._add_chain(home, row, chain, summary), strict=True))
            if is_past:
                revisions.restore(self._session, before)
        return found

    def _model_for(
        self, home: t.DatasetRow, model: str, chains: Sequence[_Chain], is_from_program: bool
    ) -> t.ModelRow:
        """Return the model here that gets the inferences of the bundle's `model`.

        That is normally the same model. If it has unrelated inferences here, those are replaced
        only if that is confirmed, or if a program made the dataset. Otherwise `renumber` picks a
        model such as "name (2)", and without that the bundle is refused.
        """
        session, row = self._session, self._models[model]
        other_names = numbered(re.sub(r" \(\d+\)$", "", row.name))
        theirs = {each.bulk.digest for chain in chains for each in chain}
        while True:
            every = revisions.of(session, row.id, home.id)
            if (
                not every
                or is_from_program
                or self._choices.replace
                or self._known_start(every, chains[-1])
            ):
                return row
            # The sender may have replaced inferences that are here. That is accepted if the
            # bundle also holds our newest ones, since the sender has then seen them.
            is_related = any(self._known_start(every, chain) for chain in chains)
            if is_related and bulk.digest_of(session, every[-1].bulk_id) in theirs:
                return row
            if not self._choices.renumber:
                break
            name = next(other_names)
            row = models.find(session, name) or add_model(session, self._described[model], name)
        raise SlicewiseError(
            f"{quoted(row.name)} has other inferences on {quoted(home.name)} here. Choose another "
            "model name, or confirm that these replace them" + option_hint("--replace") + "."
        )

    def _add_chain(
        self, home: t.DatasetRow, model: t.ModelRow, chain: _Chain, summary: Merged
    ) -> list[t.RevisionRow]:
        """Add the revisions of a chain that are not here yet, and return the rows of them all."""
        every = revisions.of(self._session, model.id, home.id)
        rows = self._known_start(every, chain)
        for row, each in zip(rows, chain, strict=False):
            self._bundle.add_confirmations(self._session, row.bulk_id, each.bulk)
        for number, each in enumerate(chain[len(rows) :], start=len(every) + 1):
            # A chain's first revision must hide the earlier ones here, as it did for the sender.
            info = each.bulk.info | ({"whole": True} if every and not rows else {})
            place = {"model_id": model.id, "dataset_id": home.id, "revision": number}
            stored = self._bundle.stored(self._session, each.bulk, info)
            rows.append(self._insert(t.RevisionRow, each, "files", **place, **stored))
            summary.changes.append(f"{quoted(model.name)} has new inferences on it.")
            if every and len(rows) == 1 and "batch" not in info:
                summary.notes.append(
                    f"These inferences of {quoted(model.name)} take the place of others. Its "
                    "earlier runs stay as they were."
                )
        return rows

    def _known_start(self, every: Sequence[t.RevisionRow], chain: _Chain) -> list[t.RevisionRow]:
        """Return the rows among `every` that hold the start of a chain, or all of it.

        Rows with the same contents count only if they reach up to the model's newest revision, or
        if the first was created at the same time as the chain's first.
        """
        session, theirs = self._session, [each.bulk.digest for each in chain]
        ours = [bulk.digest_of(session, each.bulk_id) for each in every]
        for start in reversed(range(len(every))):
            found = list(every[start : start + len(theirs)])
            is_current = found[-1] is every[-1] or found[0].created_at == chain[0].created_at
            fits = ours[start : start + len(found)] == theirs[: len(found)]
            if not (fits and is_current):
                continue
            starts_chain = start == 0 or bulk.info_of(session, found[0].bulk_id).get("whole")
            if starts_chain:
                return found
        return []

    def _add_run(
        self,
        dataset: c.Dataset,
        given: c.Run,
        version: t.DatasetVersionRow,
        upload: t.RevisionRow,
        suite: t.SuiteRow,
    ) -> int:
        """Add a run with its outcomes, unless it is here already, and return its id here."""
        session, configuration = self._session, Configuration(**given.configurations[0])
        # Match on the suite's name rather than on ids, since a merge may have copied the run's
        # dataset version or suite to a new row after the run first arrived.
        same = select(t.RunRow.id).filter_by(model_id=upload.model_id, created_at=given.created_at)
        same = same.join(t.SuiteRow).filter_by(dataset_id=suite.dataset_id, name=suite.name)
        if (known := session.exec(same).first()) is not None:
            self.merged.runs[given.id] = known
            return known
        packed = self._bundle.outcomes[judging_of(dataset, given)]
        options = {n: getattr(given, n) for n in ("slice_by", "threshold", "configurations")}
        if given.reported:
            options["reported"] = bulk.store_once(
                session, bulk.pack({}, {"reported": given.reported})
            )
        copied = c.fields_of(given, "samples missing metrics")
        if self._choices.keep_ids:
            copied["id"] = given.id
        row = t.RunRow(
            **copied,
            model_id=upload.model_id,
            suite_id=suite.id,
            outcomes_id=runs.add_outcomes(session, version.id, upload.id, configuration, packed).id,
            options=options,
        )
        self.merged.runs[given.id] = run_id = runs.add(session, row)
        if row in session:  # otherwise an identical run was reused
            self.merged.new_runs += 1
        return run_id

    def _add_extras(self, home: t.DatasetRow, given: c.Dataset, run_ids: Sequence[int]) -> None:
        """Add the milestones, flags and journaled answers that are not here yet."""

        def is_new(table: Any, **where: Any) -> bool:
            query = select(table.id).filter_by(dataset_id=home.id, **where)
            return self._session.exec(query).first() is None

        for pinned in given.milestones:
            if is_new(t.MilestoneRow, name=pinned.name):
                self._insert(
                    t.MilestoneRow, pinned, "name", dataset_id=home.id, run_id=run_ids[pinned.run]
                )
        for flag in given.flags:
            if is_new(t.FlagRow, sample=flag.sample, object=flag.object):
                self._insert(t.FlagRow, flag, "sample object note", dataset_id=home.id)
        for model, answers in given.answers.items():
            place = {"model_id": self._models[model].id, "dataset_id": home.id}
            known = set(self._session.exec(select(t.AnswerRow.key).filter_by(**place)))
            rows = self._bundle.frame(answers, "answers")[["key", "answer"]].to_dict("records")
            if new := [{**place, **row} for row in rows if row["key"] not in known]:
                self._session.connection().execute(insert(t.AnswerRow), new)

    def _insert(self, table: type[_Dated], given: Any, copied: str, **more: Any) -> _Dated:
        """Insert a row with the fields of `given` that `copied` names, and those in `more`."""
        return added(self._session, table(**c.fields_of(given, copied), **more))


def _chain_positions(dataset: c.Dataset, model: str) -> list[list[int]]:
    """Split a model's revisions into chains, each as positions in `dataset.revisions`."""
    chains: list[list[int]] = []
    for at, revision in enumerate(dataset.revisions):
        if revision.model != model:
            continue
        if not chains or revision.bulk.info.get("whole"):
            chains.append([])
        chains[-1].append(at)
    return chains
