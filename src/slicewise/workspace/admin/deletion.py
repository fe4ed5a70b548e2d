"""`workspace.deletion`: deleting runs, models, datasets, suites and test cases.

Dependents are deleted only on request, and nothing that a decision rests on is ever deleted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

from sqlmodel import Session, col, delete, func, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.model.settings import check_choice
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.robustness.relations.plan import TASK_NAME
from slicewise.db import bulk, datasets, models, references
from slicewise.db import tables as t
from slicewise.workspace.storage import Storage

Kind = Literal["run", "model", "dataset", "suite", "case"]
_Row = TypeVar("_Row", bound=t.Row)


@dataclass(frozen=True, slots=True, kw_only=True)
class Dependents:
    """What depends on something that is to be deleted.

    Attributes:
        items: A phrase for each kind of thing that would be deleted with it.
        decisions: The ids of the decisions that rest on it. Any of them prevents the deletion.
    """

    items: list[str]
    decisions: list[int]

    def __str__(self) -> str:
        phrases = list(self.items)
        if self.decisions:
            numbers = ", ".join(map(str, self.decisions))
            phrases.append(f"the decisions numbered {numbers}")
        return "; ".join(phrases)


@dataclass(kw_only=True)
class _RowsToDelete:
    """The rows to delete. `_complete` adds the rows that depend on those asked for."""

    models: Sequence[t.ModelRow] = ()
    datasets: Sequence[t.DatasetRow] = ()
    cases: Sequence[t.CaseRow] = ()
    suites: Sequence[t.SuiteRow] = ()
    runs: Sequence[t.RunRow] = ()
    revisions: Sequence[t.RevisionRow] = ()
    milestones: Sequence[t.MilestoneRow] = ()


class Deletion:
    """Deletes stored things, and lists beforehand what depends on them."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def dependents(self, kind: Kind, name: str | int, *, dataset: str | None = None) -> Dependents:
        """Return what depends on something, without deleting it.

        Args:
            kind: "run", "model", "dataset", "suite" or "case".
            name: A run's id, or the name of anything else.
            dataset: The dataset that a suite or a test case is on.
        """
        with self._storage.reading() as session:
            return _dependents_of(session, kind, _rows_to_delete(session, kind, str(name), dataset))

    def delete(
        self,
        kind: Kind,
        name: str | int,
        *,
        dataset: str | None = None,
        with_dependents: bool = False,
    ) -> None:
        """Delete a run, a model, a dataset, or all versions of a suite or a test case.

        Args:
            kind: "run", "model", "dataset", "suite" or "case".
            name: A run's id, or the name of anything else.
            dataset: The dataset that a suite or a test case is on.
            with_dependents: Confirms that what depends on it is deleted too.

        Raises:
            SlicewiseError: If it is unknown, a decision rests on it, or it has dependents that were
                not confirmed. Also for the suite "All samples", and for a test case that a suite
                holds.
        """
        with self._storage.writing() as session:
            targets = _rows_to_delete(session, kind, str(name), dataset)
            found, what = _dependents_of(session, kind, targets), f"the {kind} {quoted(name)}"
            if found.decisions:
                raise SlicewiseError(
                    f"These depend on {what}: {found}. A decision is never removed, so it stays."
                )
            if found.items and not with_dependents:
                raise SlicewiseError(
                    f"These depend on {what}: {found}. Confirm that they go too"
                    + option_hint("--with-dependents")
                    + "."
                )
            _remove(session, targets)


def _rows_to_delete(session: Session, kind: Kind, name: str, dataset: str | None) -> _RowsToDelete:
    """Find the rows that deleting something would remove."""
    check_choice("thing to delete", kind, get_args(Kind))
    if kind == "model":
        return _complete(session, _RowsToDelete(models=[models.named(session, name)]))
    if kind == "dataset":
        made = [
            session.get_one(t.DatasetRow, version.dataset_id)
            for version in datasets.latest(session)
            if bulk.info_of(session, version.bulk_id).get("source", [None])[0] == name
        ]
        return _complete(session, _RowsToDelete(datasets=[datasets.named(session, name), *made]))
    if kind == "run":
        is_id = name.isascii() and name.isdigit() and len(name) < 19
        if (run := session.get(t.RunRow, int(name) if is_id else 0)) is None:
            raise SlicewiseError(f"There is no run {quoted(name)}. `slicewise runs` lists them.")
        return _complete(session, _RowsToDelete(runs=[run]))
    home = datasets.named(session, dataset or "").id
    table: Any = t.SuiteRow if kind == "suite" else t.CaseRow
    if not (rows := session.exec(select(table).filter_by(dataset_id=home, name=name)).all()):
        raise SlicewiseError(f"The dataset {quoted(dataset)} has no {kind} {quoted(name)}.")
    targets = _complete(
        session, _RowsToDelete(suites=rows) if kind == "suite" else _RowsToDelete(cases=rows)
    )
    if kind == "case" and targets.suites:
        holders = {suite.name for suite in targets.suites}
        raise SlicewiseError(
            f"Some version of the suites {examples(sorted(holders))} holds the test case "
            f"{quoted(name)}, and versions never change. It can go once they are deleted."
        )
    if name == ALL_SAMPLES:
        raise SlicewiseError(f"Every dataset has the suite {quoted(name)}, so it stays.")
    return targets


def _complete(session: Session, targets: _RowsToDelete) -> _RowsToDelete:
    def having(table: type[_Row], **parents: Iterable[t.Row]) -> list[_Row]:
        return _having(session, table, **parents)

    own, homes = targets.models, targets.datasets
    targets.cases = targets.cases or having(t.CaseRow, dataset_id=homes)
    holding = {each.suite_id for each in having(t.SuiteCaseRow, case_id=targets.cases)}
    targets.suites = (
        targets.suites
        or having(t.SuiteRow, dataset_id=homes)
        or [session.get_one(t.SuiteRow, each) for each in holding]
    )
    targets.revisions = having(t.RevisionRow, model_id=own, dataset_id=homes)
    targets.runs = targets.runs or having(t.RunRow, model_id=own, suite_id=targets.suites)
    targets.milestones = having(t.MilestoneRow, run_id=targets.runs)
    return targets


def _having(session: Session, table: type[_Row], **parents: Iterable[t.Row]) -> list[_Row]:
    """Return the rows of a table that refer to any of the parents, given by foreign key."""
    found = {
        row.id: row
        for column, rows in parents.items()
        for parent in rows
        for row in session.exec(select(table).filter_by(**{column: parent.id}))
    }
    return [found[key] for key in sorted(found)]


def _dependents_of(session: Session, kind: Kind, targets: _RowsToDelete) -> Dependents:
    names = {
        "the results of relations": [d.name for d in targets.datasets[1:] if d.task == TASK_NAME],
        "the test cases": [case.name for case in targets.cases if kind == "dataset"],
        "the suites": [
            s.name for s in targets.suites if kind == "dataset" and s.name != ALL_SAMPLES
        ],
        "the milestones": [each.name for each in targets.milestones],
    }
    if kind == "model":
        homes = (session.get_one(t.DatasetRow, each.dataset_id) for each in targets.revisions)
        names["its inferences on"] = [each.name for each in homes]
    else:
        owners = (session.get_one(t.ModelRow, each.model_id) for each in targets.revisions)
        names["the inferences of"] = [each.name for each in owners]
    items = [f"{words} {examples(dict.fromkeys(own))}" for words, own in names.items() if own]
    loose: list[tuple[Any, str, dict[str, Iterable[t.Row]]]] = [
        (t.AnswerRow, "kept answer", {"model_id": targets.models, "dataset_id": targets.datasets}),
        (t.FlagRow, "flagged label", {"dataset_id": targets.datasets}),
    ]
    for table, noun, owners_by in loose:
        where = ({column: row.id} for column, rows in owners_by.items() for row in rows)
        counts = (select(func.count()).select_from(table).filter_by(**each) for each in where)
        if count := sum(session.exec(query).one() for query in counts):
            items.append(counted(count, noun))
    if targets.runs and kind != "run":
        items.append(
            f"{counted(len(targets.runs), 'run')} ({examples(r.id for r in targets.runs)})"
        )
    decisions = _having(session, t.DecisionRow, baseline_id=targets.runs, candidate_id=targets.runs)
    return Dependents(items=items, decisions=[each.id for each in decisions])


def _remove(session: Session, targets: _RowsToDelete) -> None:
    def remove(table: Any, column: str, rows: Iterable[t.Row]) -> None:
        for row_id in [row.id for row in rows]:
            session.exec(delete(table).where(getattr(table, column) == row_id))

    versions = _having(session, t.DatasetVersionRow, dataset_id=targets.datasets)
    remove(t.MilestoneRow, "id", targets.milestones)
    remove(t.RunRow, "id", targets.runs)
    remove(t.OutcomesRow, "revision_id", targets.revisions)
    remove(t.RevisionRow, "id", targets.revisions)
    remove(t.SuiteCaseRow, "suite_id", targets.suites)
    remove(t.SuiteRow, "id", targets.suites)
    remove(t.CaseRow, "id", targets.cases)
    remove(t.ImageMeasuresRow, "dataset_version_id", versions)
    for table in (t.AnswerRow, t.FlagRow, t.DatasetVersionRow):
        remove(table, "dataset_id", targets.datasets)
    remove(t.DatasetRow, "id", targets.datasets)
    remove(t.AnswerRow, "model_id", targets.models)
    remove(t.ModelRow, "id", targets.models)
    for unused in set(session.exec(select(t.BulkRow.id))) - references.bulk_in_use(session):
        session.exec(delete(t.ChunkRow).where(col(t.ChunkRow.bulk_id) == unused))
        session.exec(delete(t.BulkRow).where(col(t.BulkRow.id) == unused))
