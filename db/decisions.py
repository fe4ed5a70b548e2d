"""Queries on decisions and milestones. A decision is never changed or removed."""

from sqlmodel import Session, col, select

from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import DecisionRecord, MilestoneRecord, RunRecord
from slicewise.core.model.rules import from_document
from slicewise.core.model.settings import Settings
from slicewise.db import runs
from slicewise.db.tables import DecisionRow, MilestoneRow


def _run(session: Session, run_id: int) -> RunRecord:
    return runs.records(session, run_id)[0]


def every(session: Session, dataset_id: int | None) -> list[DecisionRecord]:
    """Return the decisions on a dataset, or with None on all datasets, oldest first."""
    query = select(DecisionRow).order_by(col(DecisionRow.created_at), col(DecisionRow.id))
    if dataset_id is not None:
        query = query.where(DecisionRow.dataset_id == dataset_id)
    return [record(session, row) for row in session.exec(query).all()]


def record(session: Session, row: DecisionRow) -> DecisionRecord:
    """Convert a decision's row to its public record."""
    return DecisionRecord(
        id=row.id,
        action=row.action,  # type: ignore[arg-type]
        reason=row.reason,
        baseline=None if row.baseline_id is None else _run(session, row.baseline_id),
        candidate=_run(session, row.candidate_id),
        verdict=row.verdict,
        made_by=row.made_by,
        rules=from_document(row.frozen["rules"]),
        settings=Settings(**row.frozen["settings"]),
        configuration=Configuration(**row.frozen["configuration"]),
        evidence=row.frozen,
        created_at=row.created_at,
    )


def milestones(session: Session, dataset_id: int) -> list[MilestoneRecord]:
    """Return a dataset's milestones, in the order that they were pinned."""
    query = select(MilestoneRow).filter_by(dataset_id=dataset_id).order_by(col(MilestoneRow.id))
    return [
        MilestoneRecord(name=row.name, run=_run(session, row.run_id), created_at=row.created_at)
        for row in session.exec(query).all()
    ]


def set_milestone(session: Session, dataset_id: int, name: str, run_id: int | None) -> None:
    """Pin a run under a name, in place of any milestone of that name. None only removes it."""
    for row in session.exec(select(MilestoneRow).filter_by(dataset_id=dataset_id, name=name)):
        session.delete(row)
    session.flush()
    if run_id is not None:
        session.add(MilestoneRow(dataset_id=dataset_id, name=name, run_id=run_id))
