"""Queries on jobs."""

from datetime import timedelta
from typing import Any

from sqlmodel import Session, col, select

from slicewise.core.model.records import JobRecord
from slicewise.db.tables import JobRow, now

_SILENCE = timedelta(seconds=60)
_DIED = "Its process stopped before the work was done. Finished runs are kept."


def recent(session: Session, most: int) -> list[JobRecord]:
    """Return up to `most` jobs, newest first."""
    rows = session.exec(select(JobRow).order_by(col(JobRow.id).desc()).limit(most))
    return [record(row) for row in rows]


def report(session: Session, job_id: int, **changes: Any) -> bool:
    """Update a job's columns and heartbeat. Return False, and change nothing, if it has ended."""
    row = session.get_one(JobRow, job_id)
    if is_active := row.status in ("queued", "running"):
        row.sqlmodel_update(changes | {"heartbeat_at": now()})
    return is_active


def mark_dead(session: Session, job_id: int) -> None:
    """Mark a job as failed because its process died, unless it has already ended."""
    report(session, job_id, status="failed", message=_DIED)


def record(row: JobRow) -> JobRecord:
    """Convert a job's row to its public record. A minute without a heartbeat counts as failure."""
    died = row.status in ("queued", "running") and now() - row.heartbeat_at > _SILENCE
    status: Any = "failed" if died else row.status
    return JobRecord(
        id=row.id,
        status=status,
        progress=row.progress,
        message=_DIED if died else row.message,
        runs=tuple(row.result.get("runs", ())),
        created_at=row.created_at,
    )
