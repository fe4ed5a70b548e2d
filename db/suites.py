"""Queries on test cases and suites. Each row is one version, and none is ever changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sqlmodel import Session, col, select

from slicewise.core.model.conditions import Condition, from_json, to_json
from slicewise.core.model.records import CaseRecord, SuiteRecord
from slicewise.core.model.rules import from_document
from slicewise.db.database import added
from slicewise.db.tables import CaseRow, DatasetRow, SuiteCaseRow, SuiteRow
from slicewise.db.tags import tags_in, without_tags

_Versioned = TypeVar("_Versioned", CaseRow, SuiteRow)


def history(session: Session, kind: type[_Versioned], dataset_id: int) -> list[_Versioned]:
    """Return every version of a dataset's test cases or suites, oldest first."""
    query = select(kind).where(kind.dataset_id == dataset_id).order_by(col(kind.id))
    return list(session.exec(query))


def newest(session: Session, kind: type[_Versioned], dataset_id: int) -> dict[str, _Versioned]:
    """Return the newest version of each of a dataset's test cases or suites, by name."""
    return {row.name: row for row in history(session, kind, dataset_id)}


def save_case(
    session: Session,
    dataset_id: int,
    name: str,
    condition: Condition,
    earlier: CaseRow | None,
    *,
    description: str | None = None,
    dataset_version: int | None = None,
) -> CaseRow:
    """Add a test case's next version and return it, or return `earlier` if nothing changed.

    Args:
        session: The open transaction.
        dataset_id: The id of its dataset.
        name: Its name.
        condition: What its samples meet.
        earlier: Its newest version, or None if it is new.
        description: Free text. By default the earlier description is kept.
        dataset_version: For a test case from Python, the version that has its ground truth.
    """
    stored, description = to_json(condition), _described(description, earlier)
    if (
        earlier is not None
        and (earlier.condition, earlier.description) == (stored, description)
        and dataset_version in (None, earlier.dataset_version)
    ):
        return earlier
    row = CaseRow(
        dataset_id=dataset_id,
        name=name,
        version=1 if earlier is None else earlier.version + 1,
        condition=stored,
        description=description,
        dataset_version=dataset_version,
    )
    return added(session, row)


def _described(description: str | None, earlier: CaseRow | SuiteRow | None) -> str:
    """Return the given description, or the earlier version's if none is given."""
    if description is None and earlier:
        return earlier.description
    return description or ""


def cases_of(session: Session, suite_id: int, *, must_pass: bool = False) -> list[CaseRow]:
    """Return a suite's ordinary test cases in order, or with `must_pass` its must-pass ones."""
    query = select(CaseRow).join(SuiteCaseRow).where(SuiteCaseRow.suite_id == suite_id)
    query = query.where(SuiteCaseRow.must_pass == must_pass)
    return list(session.exec(query.order_by(col(SuiteCaseRow.position))))


def save_suite(
    session: Session,
    dataset_id: int,
    name: str,
    cases: Sequence[CaseRow],
    rules: dict[str, Any],
    must_pass: Sequence[CaseRow] = (),
    description: str | None = None,
) -> SuiteRow:
    """Add a suite's next version and return it, or return the newest if nothing changed.

    The test cases are rows of their own, so `rules` holds everything else, and any tags.
    """
    earlier = newest(session, SuiteRow, dataset_id).get(name)
    description = _described(description, earlier)
    says_the_same = earlier and (earlier.rules, earlier.description) == (rules, description)
    if earlier and says_the_same and holds_just(session, earlier.id, cases, must_pass):
        return earlier
    version = 1 if earlier is None else earlier.version + 1
    suite = added(
        session,
        SuiteRow(
            dataset_id=dataset_id, name=name, version=version, rules=rules, description=description
        ),
    )
    add_cases(session, suite.id, cases, must_pass)
    return suite


def holds_just(
    session: Session, suite_id: int, cases: Sequence[CaseRow], must_pass: Sequence[CaseRow]
) -> bool:
    """Return whether a suite holds exactly these versions of test cases, in this order."""
    return list(map(_ids, _both_kinds(session, suite_id))) == [_ids(cases), _ids(must_pass)]


def add_cases(
    session: Session, suite_id: int, cases: Sequence[CaseRow], must_pass: Sequence[CaseRow]
) -> None:
    """Link a new suite to its ordinary and its must-pass test cases."""
    session.add_all(
        SuiteCaseRow(suite_id=suite_id, case_id=case.id, position=at, must_pass=at >= len(cases))
        for at, case in enumerate([*cases, *must_pass])
    )
    session.flush()


def _both_kinds(session: Session, suite_id: int) -> list[list[CaseRow]]:
    """Return a suite's ordinary test cases, and its must-pass ones."""
    return [cases_of(session, suite_id, must_pass=kind) for kind in (False, True)]


def _ids(cases: Sequence[CaseRow]) -> list[int]:
    return [case.id for case in cases]


def follow_edited_cases(session: Session, dataset_id: int, edited: Sequence[CaseRow]) -> None:
    """Give a new version to each suite that holds an older version of one of these."""
    cases = {case.name: case for case in edited}
    for suite in newest(session, SuiteRow, dataset_id).values():
        held, must_pass = (
            [cases.get(c.name, c) for c in kind] for kind in _both_kinds(session, suite.id)
        )
        save_suite(session, dataset_id, suite.name, held, suite.rules, must_pass)


def case_record(row: CaseRow, dataset: str) -> CaseRecord:
    """Convert a test case's row to its public record. `dataset` is its dataset's name."""
    return CaseRecord(
        id=row.id,
        dataset=dataset,
        name=row.name,
        version=row.version,
        condition=from_json(row.condition),
        description=row.description,
        dataset_version=row.dataset_version,
        created_at=row.created_at,
    )


def suite_record(session: Session, row: SuiteRow) -> SuiteRecord:
    """Convert a suite's row to its public record, with its test cases."""
    dataset = session.get_one(DatasetRow, row.dataset_id).name
    cases, must_pass = (
        tuple(case_record(case, dataset) for case in kind) for kind in _both_kinds(session, row.id)
    )
    held, musts = ({case.name: case.condition for case in kind} for kind in (cases, must_pass))
    return SuiteRecord(
        id=row.id,
        dataset=dataset,
        name=row.name,
        version=row.version,
        description=row.description,
        cases=cases,
        must_pass=must_pass,
        rules=replace(from_document(without_tags(row.rules)), cases=held, must_pass=musts),
        tags=tags_in(row.rules),
        created_at=row.created_at,
    )
