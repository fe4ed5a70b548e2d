"""Choosing a dataset on the set-up screens."""

from slicewise.core.model.records import DatasetRecord
from slicewise.core.tasks import task_named
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.workspace import Workspace


def choose_dataset(workspace: Workspace) -> str:
    """Draw a selectbox of datasets, and return the chosen name. With none, stop the script."""
    names = [dataset.name for dataset in workspace.datasets.all()]
    if not names:
        stop_empty("There is no dataset yet. Upload ground truth first.", "data", "Go to Data")
    # The default is the uploaded dataset that was last stored or run on.
    times = {each.name: each.created_at for each in uploaded_datasets(workspace)}
    for run in workspace.runs.all():
        if run.dataset in times:
            times[run.dataset] = max(times[run.dataset], run.created_at)
    newest = max(reversed(times), key=times.__getitem__, default=names[-1])
    return choices.select("Dataset", "dataset", {n: n for n in names}, newest, width=420)


def uploaded_datasets(workspace: Workspace) -> list[DatasetRecord]:
    """Return the datasets that users uploaded, without those generated for robustness tests."""
    return [each for each in workspace.datasets.all() if not task_named(each.task).is_of_relations]
