"""`workspace.deletion`: deleting runs, models, datasets, suites and test cases.

Dependents are deleted only on request, and nothing that a decision rests on is ever deleted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

from sqlmodel import Session, col, delete, func, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.metamorphic.plan import TASK_NAME
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.rules import ALL_SAMPLES
from slicewise.core.settings import check_choice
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
    decisions: list[int]  # any of these keeps it from being deleted

    def __str__(self) -> str:
        numbers = ", ".join(map(str, self.decisions))
        return "; ".join([*self.items, *[f"the decisions numbered {numbers}"] * bool(numbers)])


@dataclass(kw_only=True)
class _Doomed:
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
        """Return what depends on something, without deleting it. See `delete` for the arguments."""
        with self._storage.reading() as session:
            return _described(session, kind, _doomed(session, kind, str(name), dataset))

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
            doomed = _doomed(session, kind, str(name), dataset)
            found, what = _described(session, kind, doomed), f"the {kind} {quoted(name)}"
            if found.decisions:
                raise SlicewiseError(
                    f"These depend on {what}: {found}. A decision is never removed, so it stays."
                )
            if found.items and not with_dependents:
                raise SlicewiseError(
                    f"These depend on {what}: {found}. Confirm that they go too "
                    "(--with-dependents)."
                )
            _remove(session, doomed)


def _doomed(session: Session, kind: Kind, name: str, dataset: str | None) -> _Doomed:
    """Find the rows that deleting something would remove."""
    check_choice("thing to delete", kind, get_args(Kind))
    if kind == "model":
        return _complete(session, _Doomed(models=[models.named(session, name)]))
    if kind == "dataset":
        made = [
            session.get_one(t.DatasetRow, version.dataset_id)
            for version in datasets.latest(session)
            if bulk.info_of(session, version.bulk_id).get("source", [None])[0] == name
        ]
        return _complete(session, _Doomed(datasets=[datasets.named(session, name), *made]))
    if kind == "run":
        is_id = name.isascii() and name.isdigit() and len(name) < 19
        if (run := session.get(t.RunRow, int(name) if is_id else 0)) is None:
            raise SlicewiseError(f"There is no run {quoted(name)}. `slicewise runs` lists them.")
        return _complete(session, _Doomed(runs=[run]))
    home = datasets.named(session, dataset or "").id
    table: Any = t.SuiteRow if kind == "suite" else t.CaseRow
    if not (rows := session.exec(select(table).filter_by(dataset_id=home, name=name)).all()):
        raise SlicewiseError(f"The dataset {quoted(dataset)} has no {kind} {quoted(name)}.")
    doomed = _complete(session, _Doomed(suites=rows) if kind == "suite" else _Doomed(cases=rows))
    if holders := {suite.name for suite in doomed.suites if kind == "case"}:
        raise SlicewiseError(
            f"Some version of the suites {examples(sorted(holders))} holds the test case "
            f"{quoted(name)}, and versions never change. It can go once they are deleted."
        )
    if name == ALL_SAMPLES:
        raise SlicewiseError(f"Every dataset has the suite {quoted(name)}, so it stays.")
    return doomed


def _complete(session: Session, doomed: _Doomed) -> _Doomed:
    def having(table: type[_Row], **parents: Iterable[t.Row]) -> list[_Row]:
        return _having(session, table, **parents)

    own, homes = doomed.models, doomed.datasets
    doomed.cases = doomed.cases or having(t.CaseRow, dataset_id=homes)
    holding = {each.suite_id for each in having(t.SuiteCaseRow, case_id=doomed.cases)}
    doomed.suites = (
        doomed.suites
        or having(t.SuiteRow, dataset_id=homes)
        or [session.get_one(t.SuiteRow, each) for each in holding]
    )
    doomed.revisions = having(t.RevisionRow, model_id=own, dataset_id=homes)
    doomed.runs = doomed.runs or having(t.RunRow, model_id=own, suite_id=doomed.suites)
    doomed.milestones = having(t.MilestoneRow, run_id=doomed.runs)
    return doomed


def _having(session: Session, table: type[_Row], **parents: Iterable[t.Row]) -> list[_Row]:
    """Return the rows of a table that refer to any of the parents, given by foreign key."""
    found = {
        row.id: row
        for column, rows in parents.items()
        for parent in rows
        for row in session.exec(select(table).filter_by(**{column: parent.id}))
    }
    return [found[key] for key in sorted(found)]


def _described(session: Session, kind: Kind, doomed: _Doomed) -> Dependents:
    names = {
        "the results of relations": [d.name for d in doomed.datasets[1:] if d.task == TASK_NAME],
        "the test cases": [case.name for case in doomed.cases if kind == "dataset"],
        "the suites": [
            s.name for s in doomed.suites if kind == "dataset" and s.name != ALL_SAMPLES
        ],
        "the milestones": [each.name for each in doomed.milestones],
    }
    if kind == "model":
        homes = (session.get_one(t.DatasetRow, each.dataset_id) for each in doomed.revisions)
        names["its inferences on"] = [each.name for each in homes]
    else:
        owners = (session.get_one(t.ModelRow, each.model_id) for each in doomed.revisions)
        names["the inferences of"] = [each.name for each in owners]
    items = [f"{words} {examples(dict.fromkeys(own))}" for words, own in names.items() if own]
    loose: list[tuple[Any, str, dict[str, Iterable[t.Row]]]] = [
        (t.AnswerRow, "kept answer", {"model_id": doomed.models, "dataset_id": doomed.datasets}),
        (t.FlagRow, "flagged label", {"dataset_id": doomed.datasets}),
    ]
    for table, noun, owners_by in loose:
        where = ({column: row.id} for column, rows in owners_by.items() for row in rows)
        counts = (select(func.count()).select_from(table).filter_by(**each) for each in where)
        if count := sum(session.exec(query).one() for query in counts):
            items.append(counted(count, noun))
    if doomed.runs and kind != "run":
        items.append(f"{counted(len(doomed.runs), 'run')} ({examples(r.id for r in doomed.runs)})")
    decisions = _having(session, t.DecisionRow, baseline_id=doomed.runs, candidate_id=doomed.runs)
    return Dependents(items=items, decisions=[each.id for each in decisions])


def _remove(session: Session, doomed: _Doomed) -> None:
    def remove(table: Any, column: str, rows: Iterable[t.Row]) -> None:
        for row_id in [row.id for row in rows]:
            session.exec(delete(table).where(getattr(table, column) == row_id))

    versions = _having(session, t.DatasetVersionRow, dataset_id=doomed.datasets)
    remove(t.MilestoneRow, "id", doomed.milestones)
    remove(t.RunRow, "id", doomed.runs)
    remove(t.OutcomesRow, "revision_id", doomed.revisions)
    remove(t.RevisionRow, "id", doomed.revisions)
    remove(t.SuiteCaseRow, "suite_id", doomed.suites)
    remove(t.SuiteRow, "id", doomed.suites)
    remove(t.CaseRow, "id", doomed.cases)
    remove(t.ImageMeasuresRow, "dataset_version_id", versions)
    for table in (t.AnswerRow, t.FlagRow, t.DatasetVersionRow):
        remove(table, "dataset_id", doomed.datasets)
    remove(t.DatasetRow, "id", doomed.datasets)
    remove(t.AnswerRow, "model_id", doomed.models)
    remove(t.ModelRow, "id", doomed.models)
    for unused in set(session.exec(select(t.BulkRow.id))) - references.bulk_in_use(session):
        session.exec(delete(t.ChunkRow).where(col(t.ChunkRow.bulk_id) == unused))
        session.exec(delete(t.BulkRow).where(col(t.BulkRow.id) == unused))
