"""The History screen: metrics over the runs, drift from the milestone, and past decisions."""

import streamlit as st

from slicewise.pages.widgets import choices
from slicewise.pages.widgets.decisions import decision_in_words
from slicewise.pages.widgets.history import show_decisions, show_drift, show_trend
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.pages.widgets.selection_bar import choose_suite, stop_if_suite_is_unused
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading
from slicewise.pages.widgets.weights import show_weights

workspace = current_workspace()
heading("History", "Each metric and slice over the runs, and what was decided on the way.")
if not (runs := workspace.runs.all()):
    stop_empty("There are no runs yet. Drop two models' files on Home.", "home", "Go to Home")
stop_if_suite_is_unused(workspace, runs)

with st.container(border=True):
    left, right = st.columns([3, 2.6], vertical_alignment="bottom")
    with left:
        suite = choose_suite(workspace, runs)
    choices.keep("dataset", suite.dataset)
    production = workspace.decisions.production(suite.dataset)
    if production:
        right.markdown(f":gray[In production]  \n{decision_in_words(production)}")
    else:
        right.caption("No model is in production yet. Approve one under Compare.")
    show_weights(workspace, suite.dataset)
drift = st.container()

trend, decisions = choices.tabs(["Over the runs", "Decisions"])
if trend.open:
    with trend:
        show_trend(workspace, suite)
else:
    with decisions:
        show_decisions(workspace, suite.dataset)
with drift:
    show_drift(workspace.history.drift(suite))
