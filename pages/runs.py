"""The Runs screen: run models on suites, follow the jobs, and see the leaderboard."""

import streamlit as st

from slicewise.pages.views.runs.jobs import show_jobs
from slicewise.pages.views.runs.leaderboard import show_leaderboard
from slicewise.pages.views.runs.run_form import show_run_form
from slicewise.pages.widgets.datasets import choose_dataset
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

workspace = current_workspace()
heading("Runs", "A run is one model on one version of a suite. It never changes afterwards.")

dataset = choose_dataset(workspace)
uploads = workspace.models.uploads()
uploaded = set(uploads["model"][uploads["dataset"] == dataset])
ready = [model.name for model in workspace.models.all() if model.name in uploaded]
if not uploaded:
    stop_empty("No model has inferences for this dataset yet.", "data", "Upload inferences")

with st.container(border=True):
    show_run_form(workspace, dataset, ready)
    show_jobs(workspace, dataset)

st.subheader("Leaderboard", anchor=False)
show_leaderboard(workspace, dataset)
