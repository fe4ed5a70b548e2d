"""Adding a bundle to a workspace, in one transaction. What is there already is not added again.

A row is the same row in two workspaces if it has the same contents and the same time of making.
Otherwise equal contents stand in, unless the bundle shows that they were deliberately restored.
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
from slicewise.workspace.sharing.ground_truth import add_versions, is_from_code
from slicewise.workspace.sharing.identities import Homes, add_model, models_here
from slicewise.workspace.sharing.keeping_rules import check_rules_are_kept
from slicewise.workspace.sharing.reading import Bundle, judging_of
from slicewise.workspace.sharing.reconciling import SuiteMerger
from slicewise.workspace.sharing.releases import DecisionMerger
from slicewise.workspace.sharing.signing import sign
from slicewise.workspace.storage import Storage

__all__ = ["Choices", "Merged", "Merger", "OvertakenError"]

_Dated = TypeVar("_Dated", bound=t.DatedRow)
_Chain = Sequence[c.Revision]  # some inferences, and the parts that were added to them


class Merger:
    """Adds one bundle, in a session that is rolled back if any part of it is refused."""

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
        if self._choices.sender is not None:
            sign(self._session, self._bundle.contents, self._choices.sender)
        for dataset in self._bundle.contents.datasets:
            self._dataset(dataset)
        names = {"dataset": self._homes.names}
        names["model"] = {there: row.name for there, row in self._models.items()}
        self.merged.notes += [
            f"The {kind} {quoted(there)} is called {quoted(here)} here."
            for kind, own in names.items()
            for there, here in own.items()
            if there != here
        ]
        return self.merged

    def _dataset(self, given: c.Dataset) -> None:
        arrival = self._homes.place(given)
        home, changes = arrival.home, arrival.changes
        for data in (version.bulk for version in given.versions):
            if source := data.info.get("source"):
                data.info["source"] = [self._homes.names.get(source[0], source[0]), source[1]]
                datasets.version_with(self._session, *data.info["source"])
        truth = add_versions(arrival, self._bundle)
        (rules := SuiteMerger(arrival, truth)).merge()
        uploads = self._revisions(home, given, changes)
        made = [
            self._run(
                given, run, truth.rows[run.version], uploads[run.revision], rules.rows[run.suite]
            )
            for run in given.runs
        ]
        check_rules_are_kept(arrival, truth, rules.before)
        DecisionMerger(arrival, self._storage, truth, rules).merge(made)
        self._remarks(home, given, made)
        self.merged.notes += arrival.notes
        if arrival.is_new:
            changes = [f"The dataset {quoted(home.name)} is new."]
        self.merged.changes += changes

    def _revisions(
        self, home: t.DatasetRow, given: c.Dataset, changes: list[str]
    ) -> dict[int, t.RevisionRow]:
        found: dict[int, t.RevisionRow] = {}
        for model in dict.fromkeys(each.model for each in given.revisions):
            chains: list[dict[int, c.Revision]] = []
            for at, each in enumerate(given.revisions):
                if each.model == model:
                    chains += [{}] * (not chains or bool(each.bulk.info.get("whole")))
                    chains[-1][at] = each
            listed = [list(chain.values()) for chain in chains]
            row = self._owner(home, model, listed, is_from_code(given.versions[-1]))
            before = revisions.of(self._session, row.id, home.id)
            newest = before[-1:] * self._choices.on_newest
            times = {each.created_at for each in given.revisions}
            if any(each.created_at not in times for each in newest):
                raise OvertakenError(f"{quoted(model)} has had newer inferences meanwhile.")
            here = self._known(before, listed[-1])
            is_past = (
                len(here) == len(listed[-1]) and here[0].created_at == listed[-1][0].created_at
            )
            said = Merged() if is_past else replace(self.merged, changes=changes)
            for chain, own in zip(chains, listed, strict=True):
                found |= dict(zip(chain, self._chain(home, row, own, said), strict=True))
            if is_past:
                revisions.restore(self._session, before)
        return found

    def _owner(
        self, home: t.DatasetRow, model: str, chains: Sequence[_Chain], is_restated: bool
    ) -> t.ModelRow:
        """The model that they go to. Uploads replace other uploads only when that is confirmed."""
        session, row = self._session, self._models[model]
        others = numbered(re.sub(r" \(\d+\)$", "", row.name))
        theirs = {each.bulk.digest for chain in chains for each in chain}
        while True:
            every = revisions.of(session, row.id, home.id)
            if not every or is_restated or self._choices.replace or self._known(every, chains[-1]):
                return row
            # They have replaced inferences that are here. Those must be our newest.
            is_related = any(self._known(every, chain) for chain in chains)
            if is_related and bulk.digest_of(session, every[-1].bulk_id) in theirs:
                return row
            if not self._choices.renumber:
                break
            name = next(others)
            row = models.find(session, name) or add_model(session, self._described[model], name)
        raise SlicewiseError(
            f"{quoted(row.name)} has other inferences on {quoted(home.name)} here. Choose another "
            "model name, or confirm that these replace them" + option_hint("--replace") + "."
        )

    def _chain(
        self, home: t.DatasetRow, model: t.ModelRow, chain: _Chain, said: Merged
    ) -> list[t.RevisionRow]:
        every = revisions.of(self._session, model.id, home.id)
        rows = self._known(every, chain)
        for row, each in zip(rows, chain, strict=False):
            self._bundle.add_confirmations(self._session, row.bulk_id, each.bulk)
        for number, each in enumerate(chain[len(rows) :], start=len(every) + 1):
            # The first stands for all, so that it means here just what it meant there.
            info = each.bulk.info | ({"whole": True} if every and not rows else {})
            place = {"model_id": model.id, "dataset_id": home.id, "revision": number}
            stored = self._bundle.stored(self._session, each.bulk, info)
            rows.append(self._add(t.RevisionRow, each, "files", **place, **stored))
            said.changes.append(f"{quoted(model.name)} has new inferences on it.")
            if every and len(rows) == 1 and "batch" not in info:
                said.notes.append(
                    f"These inferences of {quoted(model.name)} take the place of others. Its "
                    "earlier runs stay as they were."
                )
        return rows

    def _known(self, every: Sequence[t.RevisionRow], chain: _Chain) -> list[t.RevisionRow]:
        """The first of a chain's revisions that are here, if the rest can follow them."""
        session, theirs = self._session, [each.bulk.digest for each in chain]
        ours = [bulk.digest_of(session, each.bulk_id) for each in every]
        for start in reversed(range(len(every))):
            found = list(every[start : start + len(theirs)])
            is_current = found[-1] is every[-1] or found[0].created_at == chain[0].created_at
            fits = ours[start : start + len(found)] == theirs[: len(found)]
            if (
                fits
                and is_current
                and (not start or bulk.info_of(session, found[0].bulk_id).get("whole"))
            ):
                return found
        return []

    def _run(
        self,
        dataset: c.Dataset,
        given: c.Run,
        version: t.DatasetVersionRow,
        upload: t.RevisionRow,
        suite: t.SuiteRow,
    ) -> int:
        session, way = self._session, Configuration(**given.configurations[0])
        # Its version or its suite may have been repeated since it first came.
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
        row = t.RunRow(
            **c.fields_of(given, "samples missing metrics" + " id" * self._choices.keep_ids),
            model_id=upload.model_id,
            suite_id=suite.id,
            outcomes_id=runs.add_outcomes(session, version.id, upload.id, way, packed).id,
            options=options,
        )
        self.merged.runs[given.id] = run_id = runs.add(session, row)
        self.merged.new_runs += row in session
        return run_id

    def _remarks(self, home: t.DatasetRow, given: c.Dataset, made: Sequence[int]) -> None:
        def is_new(table: Any, **where: Any) -> bool:
            query = select(table.id).filter_by(dataset_id=home.id, **where)
            return self._session.exec(query).first() is None

        for pinned in given.milestones:
            if is_new(t.MilestoneRow, name=pinned.name):
                self._add(
                    t.MilestoneRow, pinned, "name", dataset_id=home.id, run_id=made[pinned.run]
                )
        for flag in given.flags:
            if is_new(t.FlagRow, sample=flag.sample, object=flag.object):
                self._add(t.FlagRow, flag, "sample object note", dataset_id=home.id)
        for model, answers in given.answers.items():
            place = {"model_id": self._models[model].id, "dataset_id": home.id}
            known = set(self._session.exec(select(t.AnswerRow.key).filter_by(**place)))
            rows = self._bundle.frame(answers, "answers")[["key", "answer"]].to_dict("records")
            if new := [{**place, **row} for row in rows if row["key"] not in known]:
                self._session.connection().execute(insert(t.AnswerRow), new)

    def _add(self, table: type[_Dated], given: Any, copied: str, **more: Any) -> _Dated:
        return added(self._session, table(**c.fields_of(given, copied), **more))
