"""The progress bar of a background job."""

from collections.abc import Callable

import streamlit as st

from slicewise.core.model.records import JobRecord
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace


@st.fragment(run_every=0.5)
def follow(workspace: Workspace, job_id: int, when_over: Callable[[JobRecord], None]) -> None:
    """Draw a job's progress and a Cancel button, refreshed twice a second.

    Args:
        workspace: The open workspace.
        job_id: The job's id.
        when_over: Called with the job once it has ended, before the whole screen is redrawn.
    """
    job = workspace.jobs.get(job_id)
    if not job.active:
        when_over(job)
        st.rerun()
    show_progress(job)
    if st.button("Cancel", f"cancel-{job_id}"):
        workspace.jobs.cancel(job_id)


def show_progress(job: JobRecord) -> None:
    """Draw a job's progress bar with its latest message."""
    st.progress(job.progress, plain(job.message))
    st.caption("The work goes on if you close this tab.")
