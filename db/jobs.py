"""Queries on jobs."""

from datetime import timedelta
from typing import Any

from sqlmodel import Session, col, func, select

from slicewise.core.model.records import JobRecord
from slicewise.db.tables import JobRow, now

_SILENCE = timedelta(seconds=60)
_DIED = "Its process stopped before the work was done. Finished runs are kept."


def recent(session: Session, most: int, dataset: str | None) -> list[JobRecord]:
    """Return up to `most` jobs, newest first: those on a dataset, or with None on any."""
    query = select(JobRow).order_by(col(JobRow.id).desc()).limit(most)
    if dataset is not None:
        wanted = func.json_each(JobRow.request, "$.runs").table_valued("value")
        is_on_it = func.json_extract(wanted.c.value, "$.suite[0]") == dataset
        query = query.where(select(wanted.c.value).where(is_on_it).exists())
    return [record(row) for row in session.exec(query)]


def dismiss(session: Session, job_id: int) -> None:
    """Mark a job as dismissed."""
    row = session.get_one(JobRow, job_id)
    row.result = row.result | {"dismissed": True}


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
        datasets=tuple(dict.fromkeys(each["suite"][0] for each in row.request["runs"])),
        is_dismissed=bool(row.result.get("dismissed")),
    )
