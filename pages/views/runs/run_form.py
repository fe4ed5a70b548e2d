"""The form on the Runs screen that starts a job: which models, on which suites, judged how."""

import streamlit as st

from slicewise.core.model.records import RunRecord
from slicewise.core.tasks import task_named
from slicewise.pages.views.runs.configurations import choose_configurations
from slicewise.pages.widgets.text import errors_shown
from slicewise.workspace import Workspace


def has_work_waiting(
    workspace: Workspace, dataset: str, ready: list[str], runs: list[RunRecord]
) -> bool:
    """Return whether a model or a suite has not been run yet, or a run is out of date."""
    newest_suite = workspace.suites.all(dataset)[-1]
    on_suite = {run.model for run in runs if run.suite_id == newest_suite.id}
    return not on_suite.issuperset(ready) or bool(workspace.runs.outdated(dataset))


def show_run_form(workspace: Workspace, dataset: str, ready: list[str]) -> None:
    """Draw the form, and start a job when its button is pressed.

    Args:
        workspace: Where the job is started.
        dataset: The dataset whose suites are offered.
        ready: The models that have inferences for the dataset.
    """
    suites = {suite.name: suite for suite in workspace.suites.all(dataset)}
    cells = st.columns([4, 4, 3, 1.4], vertical_alignment="bottom")
    models = cells[0].multiselect("Models", ready, ready, wrap=True)
    names = cells[1].multiselect("Suites", list(suites), list(suites)[-1:], wrap=True)
    columns = workspace.datasets.slice_columns(dataset)
    # New runs are the ones shown next, and with fewer slices they might pass where these failed.
    earlier = [run.slice_by for run in workspace.runs.all() if run.dataset == dataset]
    known = workspace.datasets.metadata(dataset).columns.union(list(columns))
    last = [each for own in earlier[-1:] for each in own if set(each) <= set(known)]
    slice_by = cells[2].multiselect(
        "Also slice by",
        list(dict.fromkeys([*((name,) for name in columns), *last])),
        last,
        " and ".join,
        wrap=True,
        placeholder="Optional",
        help="One more slice for each value, beside the suites' test cases.",
    )
    configurations = None
    with errors_shown():
        configurations = choose_configurations(
            task_named(workspace.datasets.get(dataset).task), dataset
        )
    if cells[3].button(
        "Run",
        type="primary",
        width="stretch",
        disabled=not (models and names) or configurations is None,
    ):
        chosen = [suites[name] for name in names]
        workspace.jobs.start(models, chosen, slice_by=slice_by, configurations=configurations or ())
