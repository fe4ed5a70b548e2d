"""Queries on runs, and on the outcomes that they share."""

import json
import math

from sqlmodel import Session, col, select

from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import JUDGING_METHOD
from slicewise.core.model.records import RunRecord
from slicewise.db import bulk
from slicewise.db.database import added
from slicewise.db.tables import (
    DatasetRow,
    DatasetVersionRow,
    ModelRow,
    OutcomesRow,
    RevisionRow,
    RunRow,
    SuiteRow,
)


def find_outcomes(
    session: Session, version_id: int, revision_id: int, configuration: Configuration
) -> OutcomesRow | None:
    """Return the outcomes that the current judging method stored for these inputs, or None."""
    query = select(OutcomesRow).where(
        OutcomesRow.dataset_version_id == version_id,
        OutcomesRow.revision_id == revision_id,
        OutcomesRow.configuration == json.dumps(configuration.to_dict()),
        OutcomesRow.method == JUDGING_METHOD,
    )
    return session.exec(query).first()


def add_outcomes(
    session: Session,
    version_id: int,
    revision_id: int,
    configuration: Configuration,
    packed: bulk.Packed,
) -> OutcomesRow:
    """Store outcomes and return their row, or the row that another process has stored first."""
    return find_outcomes(session, version_id, revision_id, configuration) or added(
        session,
        OutcomesRow(
            dataset_version_id=version_id,
            revision_id=revision_id,
            configuration=json.dumps(configuration.to_dict()),
            method=JUDGING_METHOD,
            bulk_id=bulk.store(session, packed),
        ),
    )


def add(session: Session, run: RunRow) -> int:
    """Store a run and return its id, or the id of an earlier run of exactly the same.

    A run keeps the figures that it recorded. So where a corrected method gives other figures for
    the same inferences, that is a new run.
    """
    judged = session.get_one(OutcomesRow, run.outcomes_id)
    alike = (
        select(RunRow)
        .join(OutcomesRow)
        .where(
            RunRow.suite_id == run.suite_id,
            OutcomesRow.dataset_version_id == judged.dataset_version_id,
            OutcomesRow.revision_id == judged.revision_id,
        )
    )
    for earlier in session.exec(alike).all():
        if earlier.options == run.options and all(map(_agree, earlier.metrics, run.metrics)):
            return earlier.id
    return added(session, run).id


def _agree(ours: dict[str, float | None], theirs: dict[str, float | None]) -> bool:
    """Whether two runs have the same figures, but for the rounding of another machine."""
    return ours.keys() == theirs.keys() and all(
        a == b or (a is not None and b is not None and math.isclose(a, b, abs_tol=1e-12))
        for a, b in ((ours[key], theirs[key]) for key in ours)
    )


def records(session: Session, run_id: int | None = None) -> list[RunRecord]:
    """Return every run, oldest first, or only the one with `run_id`."""
    query = select(RunRow).order_by(col(RunRow.id))
    rows = session.exec(query if run_id is None else query.where(RunRow.id == run_id)).all()
    # The session remembers only rows that are still referenced; these spare a query per run.
    kinds = (ModelRow, SuiteRow, OutcomesRow, DatasetVersionRow, DatasetRow, RevisionRow)
    _held = [session.exec(select(kind)).all() for kind in kinds if len(rows) > 1]
    return [_record(session, row) for row in rows]


def _record(session: Session, row: RunRow) -> RunRecord:
    suite = session.get_one(SuiteRow, row.suite_id)
    outcomes = session.get_one(OutcomesRow, row.outcomes_id)
    dataset = session.get_one(DatasetRow, suite.dataset_id)
    return RunRecord(
        id=row.id,
        model=session.get_one(ModelRow, row.model_id).name,
        dataset=dataset.name,
        dataset_version=session.get_one(DatasetVersionRow, outcomes.dataset_version_id).version,
        suite=suite.name,
        suite_version=suite.version,
        suite_id=suite.id,
        revision=session.get_one(RevisionRow, outcomes.revision_id).revision,
        slice_by=tuple(tuple(columns) for columns in row.options["slice_by"]),
        threshold=row.options["threshold"],
        samples=row.samples,
        missing=row.missing,
        configurations={
            Configuration(**each): metrics
            for each, metrics in zip(row.options["configurations"], row.metrics, strict=True)
        },
        created_at=row.created_at,
        outcomes_id=row.outcomes_id,
        reported_id=row.options.get("reported"),
    )
