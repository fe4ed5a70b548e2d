"""Adding a bundle to a workspace, in one transaction. What is there already is not added again.

A row is the same row in two workspaces if it has the same contents and creation time. Failing that,
a row with equal contents is reused, unless the bundle shows that those contents were deliberately
restored.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain as chain_of
from typing import Any, TypeVar

from sqlalchemy import insert
from sqlmodel import Session, select

from slicewise.core.configuration import Configuration
from slicewise.core.errors import SlicewiseError
from slicewise.core.notes import (
    with_notes_from_json,
)
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, models, revisions, runs, suites
from slicewise.db import tables as t
from slicewise.db.database import added
from slicewise.workspace.bundles import contents as c
from slicewise.workspace.bundles.reading import Bundle, judging_of
from slicewise.workspace.bundles.reconciling import reconcile
from slicewise.workspace.names import numbered

_Dated = TypeVar("_Dated", bound=t.DatedRow)
_Chain = Sequence[c.Revision]  # some inferences, and the parts that were added to them


class OvertakenError(SlicewiseError):
    """The workspace got newer inferences first, so the sender must build on those and resend."""


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options for merging a bundle into a workspace."""

    replace: bool = False  # other ground truth, or a model's other inferences, take over
    renumber: bool = False  # a model whose name has other inferences becomes "name (2)"
    on_newest: bool = False  # its inferences were made from the newest here, or are refused
    keep_ids: bool = False  # of runs, for an empty workspace that stands in for a server
    sender: str | None = None  # the name of the token that it came with


@dataclass(kw_only=True)
class Merged:
    """What importing a bundle did.

    Attributes:
        runs: Each run's id in this workspace, by its id in the bundle.
        changes: A sentence for each thing that is now in force and was not before.
        new_runs: How many of the runs were not here before.
        notes: A sentence for each effect that the sender may not expect.
    """

    runs: dict[int, int] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    new_runs: int = 0
    notes: list[str] = field(default_factory=list)


class Merger:
    """Adds a validated bundle's rows to a workspace, within the caller's transaction."""

    def __init__(self, session: Session, bundle: Bundle, choices: Choices) -> None:
        self._session, self._bundle, self._choices = session, bundle, choices
        self._described = {model.name: model for model in bundle.contents.models}
        self.merged = Merged()

    def merge(self) -> Merged:
        """Add the bundle's models and datasets, and return what changed.

        Raises:
            SlicewiseError: If the bundle conflicts with stored data, and the choices do not resolve
                that.
        """
        for name in self._described:
            self._model(name, name)
        for dataset in self._bundle.contents.datasets:
            self._dataset(dataset)
        return self.merged

    def _model(self, name: str, described_as: str) -> t.ModelRow:
        """Find or add the model `name`. An existing one keeps its description and threshold."""
        given = self._described[described_as]
        return models.find(self._session, name) or self._add(
            t.ModelRow,
            given,
            "description threshold archived",
            name=name,
            attributes=given.metadata,
        )

    def _dataset(self, given: c.Dataset) -> None:
        session = self._session
        known = datasets.find(session, given.name)
        home = known or self._add(t.DatasetRow, given, "name task")
        if home.task != given.task:
            raise SlicewiseError(
                f"The dataset {quoted(given.name)} is for {home.task} here, and for {given.task} "
                "there. Choose another name (--dataset)."
            )
        changes: list[str] = []
        versions = self._versions(home, given.versions, changes)
        for version in given.versions:
            if source := version.bulk.info.get("source"):
                datasets.version_with(session, *source)
        cases = self._cases(home, given, versions)
        own_suites = self._suites(home, given, cases, changes)
        uploads = self._revisions(home, given, changes)
        made = [
            self._run(
                given, run, versions[run.version], uploads[run.revision], own_suites[run.suite]
            )
            for run in given.runs
        ]
        self._remarks(home, given, made, changes)
        self.merged.changes += changes if known else [f"The dataset {quoted(home.name)} is new."]

    def _versions(
        self, home: t.DatasetRow, given: Sequence[c.Version], changes: list[str]
    ) -> list[t.DatasetVersionRow]:
        """Find or add the row of each of a dataset's versions.

        If the bundle's last version is here already, the others are its past, and the newest stored
        version stays in force.
        """
        session, last = self._session, given[-1]
        before = datasets.versions(session, home.id)
        is_past = any(
            row.created_at == last.created_at
            and bulk.digest_of(session, row.bulk_id) == last.bulk.digest
            for row in before
        )
        rows = [self._version(home, each, [] if is_past else changes, is_past) for each in given]
        if is_past and (count := len(datasets.versions(session, home.id))) > len(before):
            copied = "files dataset_id bulk_id samples"
            self._add(t.DatasetVersionRow, before[-1], copied, version=count + 1)
        return rows

    def _version(
        self, home: t.DatasetRow, given: c.Version, changes: list[str], is_past: bool
    ) -> t.DatasetVersionRow:
        session, digest = self._session, given.bulk.digest
        every = datasets.versions(session, home.id)
        digests = {each.id: bulk.digest_of(session, each.bulk_id) for each in every}
        newest = digests[every[-1].id] if every else None
        follows = newest != digest and newest in given.after
        if not (row := _among(every, given, lambda each: digests[each.id] == digest, follows)):
            may_differ = is_past or self._choices.replace or self._is_from_code(given)
            if every and not (follows or may_differ):
                raise SlicewiseError(
                    f"The dataset {quoted(home.name)} has other ground truth here. Choose another "
                    "name (--dataset), or confirm that this is a correction (--replace)."
                )
            row = self._add(
                t.DatasetVersionRow,
                given,
                "files",
                dataset_id=home.id,
                version=len(every) + 1,
                **self._stored(given.bulk),
            )
            changes.append(f"{quoted(home.name)} is now at version {row.version}.")
        self._confirm(row.bulk_id, given.bulk)
        if given.measures is not None:
            datasets.add_image_measures(session, row.id, self._bundle.packed(given.measures))
        return row

    def _confirm(self, bulk_id: int, given: c.Bulk) -> None:
        """Add the doubts that were confirmed elsewhere to data that is here already."""
        bulk.add_confirmations(self._session, bulk_id, with_notes_from_json(given.info)["notes"])

    def _is_from_code(self, given: c.Version) -> bool:
        """Return whether a program made this dataset version.

        A program states its samples anew each time, so its latest replace others without
        confirmation.
        """
        info = given.bulk.info
        return "records" in given.bulk.frames or "source" in info or "has_output_files" in info

    def _cases(
        self, home: t.DatasetRow, given: c.Dataset, versions: Sequence[t.DatasetVersionRow]
    ) -> list[t.CaseRow]:
        named = _Versions(suites.history(self._session, t.CaseRow, home.id))
        for case in given.cases:

            def is_same(row: t.CaseRow, case: c.Case = case) -> bool:
                return (row.condition, row.description) == (case.condition, case.description)

            if not named.take(case, is_same):
                number = None if case.version is None else versions[case.version].version
                named.add(
                    self._add(
                        t.CaseRow,
                        case,
                        "name condition description",
                        dataset_id=home.id,
                        version=named.following(case.name),
                        dataset_version=number,
                    )
                )
        return named.rows

    def _suites(
        self, home: t.DatasetRow, given: c.Dataset, cases: Sequence[t.CaseRow], changes: list[str]
    ) -> list[t.SuiteRow]:
        session = self._session
        history = suites.history(session, t.SuiteRow, home.id)
        named = _Versions(history)
        newest, shared, arrived = {row.name: row for row in history}, {}, {}
        for suite in given.suites:
            held = [[cases[at] for at in kind] for kind in (suite.cases, suite.must_pass)]

            def is_same(row: t.SuiteRow, suite: c.Suite = suite, held: Any = held) -> bool:
                is_equal = (row.rules, row.description) == (suite.rules, suite.description)
                return is_equal and suites.holds_just(session, row.id, *held)

            if named.take(suite, is_same):
                shared[suite.name] = named.rows[-1]
            else:
                place = {"dataset_id": home.id, "version": named.following(suite.name)}
                row = self._add(t.SuiteRow, suite, "name rules description", **place)
                named.add(row)
                suites.add_cases(session, row.id, *held)
                arrived[row.name] = row
        for name, row in arrived.items():
            here, before = newest.get(name), shared.get(name)
            if here is not None and here is not before and not self._choices.replace:
                row = reconcile(session, shared=before, here=here, arrived=row) or row
            changes.append(f"Its suite {quoted(name)} is now at version {row.version}.")
        return named.rows

    def _revisions(
        self, home: t.DatasetRow, given: c.Dataset, changes: list[str]
    ) -> dict[int, t.RevisionRow]:
        """Find or add the row of each upload of inferences, by its position in the bundle."""
        found: dict[int, t.RevisionRow] = {}
        for model in dict.fromkeys(each.model for each in given.revisions):
            chains: list[dict[int, c.Revision]] = []
            for at, each in enumerate(given.revisions):
                if each.model == model:
                    if not chains or each.bulk.info.get("whole"):
                        chains.append({})
                    chains[-1][at] = each
            is_from_code = self._is_from_code(given.versions[-1])
            listed = [list(chain.values()) for chain in chains]
            row = self._owner(home, model, listed, is_from_code)
            before = revisions.of(self._session, row.id, home.id)
            times = {each.created_at for each in given.revisions}
            if self._choices.on_newest and before and before[-1].created_at not in times:
                raise OvertakenError(f"{quoted(model)} has had newer inferences meanwhile.")
            here = self._known(before, listed[-1])
            is_past = (
                len(here) == len(listed[-1]) and here[0].created_at == listed[-1][0].created_at
            )
            report = Merged() if is_past else replace(self.merged, changes=changes)
            for chain, own in zip(chains, listed, strict=True):
                found |= dict(zip(chain, self._chain(home, row, own, report), strict=True))
            if is_past:
                revisions.restore(self._session, before)
        return found

    def _owner(
        self, home: t.DatasetRow, model: str, chains: Sequence[_Chain], is_from_code: bool
    ) -> t.ModelRow:
        """Return the model to store these uploads under.

        They replace other uploads only if that is confirmed, or they come from a program.
        """
        for name in chain_of([model], numbered(re.sub(r" \(\d+\)$", "", model))):
            row = self._model(name, model)
            every = revisions.of(self._session, row.id, home.id)
            is_known = any(self._known(every, chain) for chain in chains)
            if not every or is_known or is_from_code or self._choices.replace:
                return row
            if not self._choices.renumber:
                break
        raise SlicewiseError(
            f"{quoted(model)} has other inferences on {quoted(home.name)} here. Choose another "
            "model name, or confirm that these replace them (--replace)."
        )

    def _chain(
        self, home: t.DatasetRow, model: t.ModelRow, chain: _Chain, report: Merged
    ) -> list[t.RevisionRow]:
        """Find or add the rows of an upload and its later parts, and report them in `report`."""
        every = revisions.of(self._session, model.id, home.id)
        rows = self._known(every, chain)
        for row, each in zip(rows, chain, strict=False):
            self._confirm(row.bulk_id, each.bulk)
        for number, each in enumerate(chain[len(rows) :], start=len(every) + 1):
            # Mark the first as complete, so that it is not merged with earlier local uploads.
            info = each.bulk.info | ({"whole": True} if every and not rows else {})
            place = {"model_id": model.id, "dataset_id": home.id, "revision": number}
            rows.append(
                self._add(t.RevisionRow, each, "files", **place, **self._stored(each.bulk, info))
            )
            report.changes.append(f"{quoted(model.name)} has new inferences on it.")
            if every and len(rows) == 1 and "batch" not in info:
                report.notes.append(
                    f"These inferences of {quoted(model.name)} take the place of others. Its "
                    "earlier runs stay as they were."
                )
        return rows

    def _known(self, every: Sequence[t.RevisionRow], chain: _Chain) -> list[t.RevisionRow]:
        """Return the stored rows for the start of a chain, if its other parts can follow them."""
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
            outcomes_id=runs.add_outcomes(session, version.id, upload.id, way, packed).id,
            options=options,
        )
        self.merged.runs[given.id] = run_id = runs.add(session, row)
        if row in session:  # otherwise an earlier run was reused
            self.merged.new_runs += 1
        return run_id

    def _remarks(
        self, home: t.DatasetRow, given: c.Dataset, made: Sequence[int], changes: list[str]
    ) -> None:
        """Add the dataset's new decisions, milestones, flags and journaled answers."""

        def is_new(table: Any, **where: Any) -> bool:
            query = select(table.id).filter_by(dataset_id=home.id, **where)
            return self._session.exec(query).first() is None

        sent = f" (sent by {self._choices.sender})" if self._choices.sender else ""
        for each in given.decisions:
            if is_new(t.DecisionRow, created_at=each.created_at, action=each.action):
                self._add(
                    t.DecisionRow,
                    each,
                    "action reason verdict frozen",
                    dataset_id=home.id,
                    baseline_id=None if each.baseline is None else made[each.baseline],
                    candidate_id=made[each.candidate],
                    made_by=each.made_by + sent,
                )
                changes.append("It has more decisions, which may change what is in production.")
        for pinned in given.milestones:
            if is_new(t.MilestoneRow, name=pinned.name):
                self._add(
                    t.MilestoneRow, pinned, "name", dataset_id=home.id, run_id=made[pinned.run]
                )
        for flag in given.flags:
            if is_new(t.FlagRow, sample=flag.sample, object=flag.object):
                self._add(t.FlagRow, flag, "sample object note", dataset_id=home.id)
        for model, answers in given.answers.items():
            place = {"model_id": self._model(model, model).id, "dataset_id": home.id}
            known = set(self._session.exec(select(t.AnswerRow.key).filter_by(**place)))
            rows = self._bundle.frame(answers, "answers")[["key", "answer"]].to_dict("records")
            if new := [{**place, **row} for row in rows if row["key"] not in known]:
                self._session.connection().execute(insert(t.AnswerRow), new)

    def _stored(self, given: c.Bulk, info: c.Json | None = None) -> dict[str, int]:
        """Store a bundle's frames, and return the `bulk_id` and `samples` for their row."""
        packed = replace(self._bundle.packed(given), info=info or given.info)
        samples = self._bundle.samples[given.digest]
        return {"bulk_id": bulk.store(self._session, packed), "samples": samples}

    def _add(self, table: type[_Dated], given: Any, copied: str, **more: Any) -> _Dated:
        """Insert a row with the space-separated fields `copied` from `given`, and `more`."""
        return added(self._session, table(**c.fields_of(given, copied), **more))


class _Versions:
    """Matches a bundle's test cases or suites to the stored versions of the same name.

    Attributes:
        rows: The stored row for each of the bundle's entries so far.
    """

    def __init__(self, history: Sequence[Any]) -> None:
        self.rows: list[Any] = []
        self._by_name: dict[str, list[Any]] = {}
        self._last: dict[str, Any] = {}
        for row in history:
            self._by_name.setdefault(row.name, []).append(row)

    def take(self, given: c.Case | c.Suite, is_same: Callable[[Any], bool]) -> bool:
        """Reuse a stored version that matches `given`, and return whether there was one."""
        every = self._by_name.get(given.name, [])
        follows = bool(every) and self._last.get(given.name) is every[-1]
        if row := _among(every, given, is_same, follows):
            self.rows.append(row)
            self._last[given.name] = row
        return row is not None

    def following(self, name: str) -> int:
        """Return the next version number for a name."""
        return len(self._by_name.get(name, ())) + 1

    def add(self, row: Any) -> None:
        """Record a new row as the match for the bundle's next entry."""
        self._by_name.setdefault(row.name, []).append(row)
        self.rows.append(row)
        self._last[row.name] = row


def _among(
    every: Sequence[_Dated], given: Any, is_same: Callable[[_Dated], bool], follows: bool
) -> _Dated | None:
    """Return the stored row that matches `given`, preferring one with the same creation time.

    `follows` says that `given` came after the newest stored row, so only such an exact match
    counts.
    """
    alike = list(filter(is_same, every))
    exact = (row for row in alike if row.created_at == given.created_at)
    return next(exact, alike[-1] if alike and not follows else None)
