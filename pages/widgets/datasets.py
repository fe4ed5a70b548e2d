"""Choosing a dataset on the set-up screens."""

from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.workspace import Workspace


def choose_dataset(workspace: Workspace) -> str:
    names = [dataset.name for dataset in workspace.datasets.all()]
    if not names:
        stop_empty("There is no dataset yet. Upload ground truth first.", "data", "Go to Data")
    return choices.select("Dataset", "dataset", {n: n for n in names}, names[-1], width=420)
