"""Queries on the uploads of inferences."""

from collections.abc import Mapping
from typing import Any

from sqlmodel import Session, col, select

from slicewise.core.intake.inference_parts import current_inferences
from slicewise.core.model.data import Inferences
from slicewise.core.model.records import RevisionRecord
from slicewise.db import bulk
from slicewise.db.database import added
from slicewise.db.datasets import file_names
from slicewise.db.tables import BulkRow, DatasetRow, ModelRow, RevisionRow


def of(session: Session, model_id: int, dataset_id: int) -> list[RevisionRow]:
    """Return a model's revisions on a dataset, oldest first."""
    query = select(RevisionRow).where(
        RevisionRow.model_id == model_id, RevisionRow.dataset_id == dataset_id
    )
    return list(session.exec(query.order_by(col(RevisionRow.revision))))


def current(session: Session, rows: list[RevisionRow]) -> Inferences | None:
    """Load each sample's latest inference among these revisions. Return None if there are none."""
    loaded: list[Inferences] = []
    for row in reversed(rows):
        loaded.insert(0, bulk.load_inferences(session, row.bulk_id))
        if loaded[0].info.get("whole"):
            break
    return current_inferences(loaded) if loaded else None


def add(
    session: Session,
    model_id: int,
    dataset_id: int,
    packed: bulk.Packed,
    *,
    samples: int,
    files: list[dict[str, Any]],
) -> None:
    """Store inferences as a model's next revision on a dataset."""
    row = RevisionRow(
        model_id=model_id,
        dataset_id=dataset_id,
        revision=len(of(session, model_id, dataset_id)) + 1,
        samples=samples,
        bulk_id=bulk.store(session, packed),
        files=files,
    )
    added(session, row)


def add_if_changed(
    session: Session, model: ModelRow, dataset_id: int, packed: bulk.Packed, *, samples: int
) -> None:
    """Add a revision unless it equals the newest, and unarchive the model.

    This is for inferences that a program gives in full each time.
    """
    model.archived = False
    earlier = of(session, model.id, dataset_id)
    if not earlier or bulk.digest_of(session, earlier[-1].bulk_id) != packed.digest:
        add(session, model.id, dataset_id, packed, samples=samples, files=[])


def restore(session: Session, before: list[RevisionRow]) -> None:
    """Make earlier revisions current again by appending copies, if others were added since."""
    count = len(of(session, before[0].model_id, before[0].dataset_id))
    if count == len(before):
        return
    wholes = [at for at, r in enumerate(before) if bulk.info_of(session, r.bulk_id).get("whole")]
    for at, row in enumerate(before[max(wholes, default=0) :]):
        copy = row.model_dump(exclude={"id"})
        copy["revision"] = count + at + 1
        if at == 0 and not wholes:  # the first copy must hide the revisions before it
            copy["bulk_id"] = bulk.copy(session, row.bulk_id, {"whole": True})
        added(session, RevisionRow(**copy))


def of_task(session: Session, task: str) -> list[tuple[RevisionRow, str, str, Mapping[str, Any]]]:
    """Return (row, model name, dataset name, info) for each revision of a task, oldest first."""
    query = select(RevisionRow, ModelRow.name, DatasetRow.name, BulkRow.info)
    query = query.join(ModelRow).join(DatasetRow).join(BulkRow).where(DatasetRow.task == task)
    return list(session.exec(query.order_by(col(RevisionRow.id))))


def every(session: Session) -> list[RevisionRecord]:
    """Return the record of every revision, oldest first."""
    query = select(RevisionRow, ModelRow.name, DatasetRow.name).join(ModelRow).join(DatasetRow)
    return [
        RevisionRecord(
            id=row.id,
            model=model,
            dataset=dataset,
            revision=row.revision,
            samples=row.samples,
            files=file_names(row.files),
            created_at=row.created_at,
        )
        for row, model, dataset in session.exec(query.order_by(col(RevisionRow.id)))
    ]
