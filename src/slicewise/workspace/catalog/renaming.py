"""Renaming a dataset, with all that refers to it by name."""

from sqlmodel import Session, select

from slicewise.core.batches.intake import TASK as BATCH_TASK
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, jobs
from slicewise.db.tables import BulkRow, DatasetRow, DatasetVersionRow, JobRow
from slicewise.workspace.catalog.names import checked_name, fitted_name


def rename_dataset(session: Session, name: str, new_name: str) -> DatasetRow:
    """Give a dataset another name. A robustness plan that is named after it follows.

    Raises:
        SlicewiseError: If the name is taken, the dataset is a batch's, or a job is at work on it.
    """
    row, new_name = datasets.named(session, name), checked_name(new_name, "dataset")
    if new_name == name:
        return row
    check_can_be_renamed(name, row.task)
    if datasets.find(session, new_name):
        raise SlicewiseError(f"There is a dataset {quoted(new_name)} already. Choose another name.")
    _rename_in_jobs(session, name, new_name)
    if _is_from_python(session, row):
        row.former_names = [each for each in (*row.former_names, name) if each != new_name]
    row.name = new_name
    plans = _rename_in_plans(session, name, new_name)
    old, new = usual_plan_name(name), usual_plan_name(new_name)
    if old in plans and datasets.find(session, new) is None:
        rename_dataset(session, old, new)
    return row


def check_can_be_renamed(name: str, task: str) -> None:
    """Refuse another name for a batch's dataset, since each sharing works its name out anew."""
    if task == BATCH_TASK:
        raise SlicewiseError(
            f"{quoted(name)} is named after its project and its batch, by which later commits find "
            "it. It cannot have another name."
        )


def usual_plan_name(dataset: str) -> str:
    """Return what a robustness plan on a dataset is called, unless it is given a name."""
    return fitted_name(f"Robustness on {dataset}")


def workflow_dataset(session: Session, name: str) -> DatasetRow | None:
    """Return the dataset that a program means by a name, which it may have lost by renaming."""
    row = datasets.find(session, name)
    if row is not None and _is_from_python(session, row):
        return row
    renamed = [each for each in session.exec(select(DatasetRow)) if name in each.former_names]
    return renamed[-1] if renamed else row


def _is_from_python(session: Session, row: DatasetRow) -> bool:
    newest = datasets.versions(session, row.id)[-1:]
    return any("records" in bulk.frames_in(session, each.bulk_id) for each in newest)


def _rename_in_plans(session: Session, name: str, new_name: str) -> set[str]:
    """Return the plans that were made from it. They keep the digests that bundles know them by."""
    plans = set()
    query = select(BulkRow, DatasetRow.name).select_from(DatasetVersionRow)
    for data, plan in session.exec(query.join(BulkRow).join(DatasetRow)).all():
        if (source := data.info.get("source")) and source[0] == name:
            data.info = data.info | {"source": [new_name, source[1]]}
            plans.add(plan)
    return plans


def _rename_in_jobs(session: Session, name: str, new_name: str) -> None:
    """A job that has ended can be run again, from its request."""
    for job in session.exec(select(JobRow)).all():
        wanted = job.request["runs"]
        if all(run["suite"][0] != name for run in wanted):
            continue
        if jobs.record(job).active:
            raise SlicewiseError(
                f"Job {job.id} is at work on {quoted(name)}. Wait for it, or cancel it."
            )
        renamed = [
            run | {"suite": [new_name, *run["suite"][1:]]} if run["suite"][0] == name else run
            for run in wanted
        ]
        job.request = job.request | {"runs": renamed}
