"""Queries on the uploads of inferences."""

from typing import Any

import numpy as np
import pandas as pd
from sqlmodel import Session, col, select

from slicewise.core.records import RevisionRecord
from slicewise.db import bulk
from slicewise.db.database import added
from slicewise.db.datasets import file_names
from slicewise.db.tables import DatasetRow, ModelRow, RevisionRow


def of(session: Session, model_id: int, dataset_id: int) -> list[RevisionRow]:
    query = select(RevisionRow).where(
        RevisionRow.model_id == model_id, RevisionRow.dataset_id == dataset_id
    )
    return list(session.exec(query.order_by(col(RevisionRow.revision))))


def replaced_by(
    session: Session, earlier: list[RevisionRow], ids: pd.Index, digest: str
) -> int | None:
    """Count the current inferences that an upload would replace. None if it is stored already."""
    covered = np.zeros(len(ids), dtype=bool)
    for row in reversed(earlier):
        if not covered.any() and bulk.digest_of(session, row.bulk_id) == digest:
            return None
        covered |= ids.isin(bulk.load_ids(session, row.bulk_id))
    return int(covered.sum())


def add(
    session: Session,
    model_id: int,
    dataset_id: int,
    packed: bulk.Packed,
    *,
    samples: int,
    files: list[dict[str, Any]],
) -> None:
    row = RevisionRow(
        model_id=model_id,
        dataset_id=dataset_id,
        revision=len(of(session, model_id, dataset_id)) + 1,
        samples=samples,
        bulk_id=bulk.store(session, packed),
        files=files,
    )
    added(session, row)


def every(session: Session) -> list[RevisionRecord]:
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
