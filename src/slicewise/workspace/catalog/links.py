"""Links to the app's pages for stored runs and batches."""

from slicewise.core.model.records import BatchRecord, RunRecord
from slicewise.core.tasks import task_named


def screen_of(shown: RunRecord | BatchRecord) -> str:
    """Return the path and query of the app's page for a run or a batch."""
    if isinstance(shown, BatchRecord):
        return f"batches?batch={shown.id}"
    name = "robustness" if task_named(shown.task).is_of_relations else "compare"
    return f"{name}?suite={shown.suite_id}&candidate={shown.id}"
