"""Queries on datasets and their versions."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd
from sqlmodel import Session, col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import DatasetRecord, RunRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.phrases import quoted
from slicewise.core.tasks import task_named
from slicewise.db import bulk, suites
from slicewise.db.database import added
from slicewise.db.tables import (
    BulkRow,
    DatasetRow,
    DatasetVersionRow,
    ImageMeasuresRow,
    RevisionRow,
)

SENT_PICTURES = "sent pictures"  # the `part` of a zip that a push packed, among a version's files


def find(session: Session, name: str) -> DatasetRow | None:
    """Return the dataset with this name, or None."""
    return session.exec(select(DatasetRow).where(DatasetRow.name == name)).first()


def named(session: Session, name: str) -> DatasetRow:
    """Return the dataset with this name, or raise `SlicewiseError`."""
    if row := find(session, name):
        return row
    raise SlicewiseError(f"There is no dataset {quoted(name)}. Upload it, or check the name.")


def create(session: Session, name: str, task: str, rules: Rules | None = None) -> DatasetRow:
    """Add a dataset that has no version yet, and its suite "All samples" with these rules."""
    dataset = added(session, DatasetRow(name=name, task=task))
    suites.save_suite(session, dataset.id, ALL_SAMPLES, [], (rules or Rules()).to_dict())
    return dataset


def versions(session: Session, dataset_id: int) -> list[DatasetVersionRow]:
    """Return a dataset's versions, oldest first."""
    query = select(DatasetVersionRow).where(DatasetVersionRow.dataset_id == dataset_id)
    return list(session.exec(query.order_by(col(DatasetVersionRow.version))))


def version_with(session: Session, name: str, digest: str) -> DatasetVersionRow:
    """Return a dataset's version with this digest, or raise `SlicewiseError`.

    Unlike a version number, a digest means the same in every workspace.
    """
    query = select(DatasetVersionRow).filter_by(dataset_id=named(session, name).id).join(BulkRow)
    if row := session.exec(query.where(BulkRow.digest == digest)).first():
        return row
    raise SlicewiseError(f"The version of {quoted(name)} that this was made from is not here.")


def version_to_judge(session: Session, runs: Sequence[RunRecord]) -> DatasetVersionRow:
    """Return the version of their dataset that a verdict on some runs is given on.

    That is the newest, unless the runs' inferences answer only their own version's samples, as
    those of relations and batches do.
    """
    dataset = named(session, runs[0].dataset)
    every, task = versions(session, dataset.id), task_named(dataset.task)
    if task.newer_dataset_outdates_runs and not task.is_of_relations:
        return every[-1]
    return every[max(run.dataset_version for run in runs) - 1]


def latest(session: Session) -> list[DatasetVersionRow]:
    """Return the newest version of each dataset."""
    ids = session.exec(select(DatasetRow.id).order_by(col(DatasetRow.id))).all()
    return [versions(session, each)[-1] for each in ids]


def add_version(
    session: Session,
    dataset_id: int,
    packed: bulk.Packed,
    *,
    samples: int,
    files: list[dict[str, Any]],
) -> DatasetVersionRow:
    """Add a version to a dataset and return it, or return the newest if that has the same data."""
    earlier = versions(session, dataset_id)
    if earlier and bulk.digest_of(session, earlier[-1].bulk_id) == packed.digest:
        return earlier[-1]
    row = DatasetVersionRow(
        dataset_id=dataset_id,
        version=len(earlier) + 1,
        samples=samples,
        bulk_id=bulk.store(session, packed),
        files=files,
    )
    return added(session, row)


def has_image_measures(session: Session, version_id: int) -> bool:
    """Return whether image measures are stored for a dataset version."""
    query = select(ImageMeasuresRow.id).filter_by(dataset_version_id=version_id)
    return session.exec(query).first() is not None


def image_measures(session: Session, version_id: int) -> pd.DataFrame | None:
    """Load the image measures of a dataset version, or return None if there are none."""
    row = session.exec(select(ImageMeasuresRow).filter_by(dataset_version_id=version_id)).first()
    return None if row is None else bulk.load_frame(session, row.bulk_id, "measures")


def add_image_measures(session: Session, version_id: int, packed: bulk.Packed) -> None:
    """Store a dataset version's image measures, unless another process has already done so."""
    if image_measures(session, version_id) is None:
        bulk_id = bulk.store(session, packed)
        session.add(ImageMeasuresRow(dataset_version_id=version_id, bulk_id=bulk_id))


def stored_files(session: Session) -> list[dict[str, Any]]:
    """Return the record of how each stored file was read, newest first."""
    dated = [
        row
        for kind in (DatasetVersionRow, RevisionRow)
        for row in session.exec(select(kind.created_at, kind.files))
    ]
    return [file for _, files in sorted(dated, key=lambda row: row[0])[::-1] for file in files]


def file_names(files: list[dict[str, Any]]) -> tuple[str, ...]:
    """Return the names of the `uploaded_files` among some, without their folders."""
    return tuple(PurePath(file["name"]).name for file in uploaded_files(files))


def uploaded_files(files: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the records of the files that data was read from, without pictures pushed beside."""
    return [file for file in files if file["part"] != SENT_PICTURES]


def sent_pictures(files: list[dict[str, Any]]) -> list[str]:
    """Return the hashes of the zips of pushed pictures among a version's files, oldest first."""
    return [file["sha256"] for file in files if file["part"] == SENT_PICTURES]


def record(session: Session, row: DatasetVersionRow) -> DatasetRecord:
    """Convert a dataset version's row to its public record."""
    dataset = session.get_one(DatasetRow, row.dataset_id)
    return DatasetRecord(
        id=row.id,
        name=dataset.name,
        task=dataset.task,
        version=row.version,
        samples=row.samples,
        files=file_names(row.files),
        created_at=row.created_at,
    )
