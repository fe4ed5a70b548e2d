"""The Runs screen: run models on suites, follow the jobs, and see the leaderboard."""

import streamlit as st

from slicewise.core.model.records import JobRecord
from slicewise.core.tasks import task_named
from slicewise.pages.views.runs.configurations import choose_configurations
from slicewise.pages.views.runs.leaderboard import show_leaderboard
from slicewise.pages.widgets.datasets import choose_dataset
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.pages.widgets.progress import follow
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import errors_shown, heading, plain

workspace = current_workspace()
heading("Runs", "A run is one model on one version of a suite. It never changes afterwards.")


def finish(job: JobRecord) -> None:
    """Select a finished job's runs for the results screens, and announce it if it succeeded."""
    if job.runs and workspace.runs.get(job.runs[-1]).dataset == dataset:
        made, released = map(workspace.runs.get, job.runs), workspace.decisions.production(dataset)
        show_runs_next(list(made), against_production=released is not None)
    if job.status == "done":
        st.session_state["announcement"] = job.message


dataset = choose_dataset(workspace)
uploads = workspace.models.uploads()
uploaded = set(uploads["model"][uploads["dataset"] == dataset])
ready = [model.name for model in workspace.models.all() if model.name in uploaded]
if not uploaded:
    stop_empty("No model has inferences for this dataset yet.", "data", "Upload inferences")

suites = {suite.name: suite for suite in workspace.suites.all(dataset)}
with st.container(border=True):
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
    jobs = workspace.jobs.recent()
    for job in jobs:
        if job.active:
            follow(workspace, job.id, finish)
    if jobs and jobs[0].status in ("failed", "cancelled"):
        if jobs[0].status == "failed":
            st.error(plain(f"The last job did not finish cleanly.\n{jobs[0].message}"))
        else:
            st.info("The last job was cancelled. The runs that it had finished are kept.")
        if st.button("Run it again"):
            workspace.jobs.again(jobs[0].id)
            st.rerun()

st.subheader("Leaderboard", anchor=False)
show_leaderboard(workspace, dataset)
