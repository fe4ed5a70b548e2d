"""The jobs on the Runs screen: the progress of those under way, and a banner if one failed."""

import streamlit as st

from slicewise.core.model.records import JobRecord
from slicewise.pages.widgets.progress import follow
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.text import errors_shown, plain
from slicewise.workspace import Workspace


def show_jobs(workspace: Workspace, dataset: str) -> None:
    """Follow a dataset's jobs that are under way, and say if its last failed or was cancelled."""

    def finish(job: JobRecord) -> None:
        """Select a finished job's runs for the results screens, and announce its success."""
        if job.runs and workspace.runs.get(job.runs[-1]).dataset == dataset:
            made = [workspace.runs.get(run) for run in job.runs]
            released = workspace.decisions.production(dataset)
            show_runs_next(made, against_production=released is not None)
        if job.status == "done":
            st.session_state["announcement"] = job.message

    jobs = workspace.jobs.recent(dataset=dataset)
    for job in jobs:
        if job.active:
            follow(workspace, job.id, finish)
    if jobs and jobs[0].status in ("failed", "cancelled") and not jobs[0].is_dismissed:
        with errors_shown():
            _show_unfinished(workspace, jobs[0])


def _show_unfinished(workspace: Workspace, job: JobRecord) -> None:
    """Say why a job did not finish, with buttons that run it again and that dismiss the banner."""
    if job.status == "failed":
        st.error(plain(f"The last job did not finish cleanly.\n{job.message}"))
    else:
        st.info("The last job was cancelled. The runs that it had finished are kept.")
    buttons = st.container(horizontal=True, vertical_alignment="center")
    if buttons.button("Run it again"):
        workspace.jobs.again(job.id)
        st.rerun()
    if buttons.button("Dismiss", type="tertiary", icon=":material/close:"):
        workspace.jobs.dismiss(job.id)
        st.rerun()
