"""Queries on models."""

from sqlmodel import Session, col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import ModelRecord
from slicewise.core.phrases import quoted
from slicewise.db.tables import ModelRow
from slicewise.db.tags import tags_in, without_tags


def find(session: Session, name: str) -> ModelRow | None:
    """Return the model with this name, or None."""
    return session.exec(select(ModelRow).where(ModelRow.name == name)).first()


def named(session: Session, name: str) -> ModelRow:
    """Return the model with this name, or raise `SlicewiseError`."""
    if row := find(session, name):
        return row
    raise SlicewiseError(f"There is no model {quoted(name)}. Register it, or check the name.")


def every(session: Session) -> list[ModelRecord]:
    """Return all models, archived ones included, oldest first."""
    return [record(row) for row in session.exec(select(ModelRow).order_by(col(ModelRow.id)))]


def record(row: ModelRow) -> ModelRecord:
    """Convert a model's row to its public record."""
    return ModelRecord(
        id=row.id,
        name=row.name,
        description=row.description,
        metadata=without_tags(row.attributes),
        tags=tags_in(row.attributes),
        threshold=row.threshold,
        archived=row.archived,
        created_at=row.created_at,
    )
