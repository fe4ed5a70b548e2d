"""Queries on what people say about their data: which labels are wrong, and where images are."""

from sqlmodel import Session, col, select

from slicewise.core.model.records import FlagRecord, MirrorRecord
from slicewise.db.tables import FlagRow, MirrorRow


def flags(session: Session, dataset_id: int) -> list[FlagRecord]:
    """Return a dataset's label flags, oldest first."""
    query = select(FlagRow).where(FlagRow.dataset_id == dataset_id).order_by(col(FlagRow.id))
    return [
        FlagRecord(sample=row.sample, object=row.object, note=row.note, created_at=row.created_at)
        for row in session.exec(query)
    ]


def set_flag(session: Session, dataset_id: int, sample: str, key: str, note: str | None) -> None:
    """Set the flag on a sample, or on its object `key`. A `note` of None removes the flag."""
    query = select(FlagRow).filter_by(dataset_id=dataset_id, sample=sample, object=key)
    for row in session.exec(query):
        session.delete(row)
    session.flush()
    if note is not None:
        session.add(FlagRow(dataset_id=dataset_id, sample=sample, object=key, note=note))


def mirrors(session: Session) -> list[MirrorRecord]:
    """Return the image sources, sorted by prefix."""
    rows = session.exec(select(MirrorRow).order_by(col(MirrorRow.prefix)))
    return [MirrorRecord(prefix=row.prefix, folder=row.folder) for row in rows]


def set_mirror(session: Session, prefix: str, mirror: MirrorRecord | None) -> None:
    """Set the image source for a prefix. None removes it."""
    for row in session.exec(select(MirrorRow).filter_by(prefix=prefix)):
        session.delete(row)
    session.flush()
    if mirror is not None:
        session.add(MirrorRow(prefix=prefix, folder=mirror.folder))
