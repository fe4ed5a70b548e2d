"""The Home screen: a quick comparison of dropped files, the release status and the demo."""

import streamlit as st

from slicewise import demo
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.pages.views.home.drop_form import drop_form
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.decisions import decision_in_words
from slicewise.pages.widgets.files import offer_examples
from slicewise.pages.widgets.navigation import link, page
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading, plain

workspace = current_workspace()
heading(
    "May this model replace that one?",
    "Give two models' inferences and the ground truth. Get a verdict, and where it got worse.",
)
runs = workspace.runs.all()
in_demo = demo.is_demo(workspace)

if in_demo:
    with st.container(border=True):
        st.subheader("The demo", anchor=False)
        st.markdown(demo.STORY)
        suite_ids = {run.suite: str(run.suite_id) for run in runs}
        story_params = (
            {"suite": suite_ids[demo.STORY_SUITE]} if demo.STORY_SUITE in suite_ids else {}
        )
        runs_without_rules = (
            r for r in runs[::-1] if (r.dataset, r.suite) == (demo.STORY_DATASET, ALL_SAMPLES)
        )
        with st.container(horizontal=True):
            if run := next(runs_without_rules, None):
                link("compare", "See what it finds unasked", suite=str(run.suite_id))
            link("compare", "See the verdict", **story_params)
            link("slices", "See where it got worse", **story_params)
            link("samples", "See what broke", **story_params)
            link("calibration", "See whether its confidence can be trusted", **story_params)

if decisions := workspace.decisions.all():
    datasets = dict.fromkeys(each.candidate.dataset for each in decisions[::-1])
    released = [each for name in datasets if (each := workspace.decisions.production(name))]
    left, right = st.columns(2)
    with left.container(border=True, height="stretch", gap="xsmall"):
        st.caption("In production")
        for run in (each.candidate for each in released[:3]):
            st.markdown(f"**{plain(run.model)}**, on {plain(run.dataset)}")
        if not released:
            st.markdown("No model yet.")
    with right.container(border=True, height="stretch", gap="xsmall"):
        st.caption("The last decision")
        st.markdown(decision_in_words(decisions[-1]))
        link("history", "Open the history")

with st.container(border=True):
    drop_form(workspace)
offer_examples()

left, right = st.columns(2)
with left.container(border=True, height="stretch"):
    if runs:
        st.markdown("**Pick up where you left off**")
        st.caption(
            plain(f"The latest run is {runs[-1].model} on {runs[-1].suite}, {runs[-1].dataset}.")
        )
        link("runs", "Open the leaderboard")
    else:
        st.markdown("**Or set up step by step**")
        st.caption("Register models, upload data, and build suites that every release must pass.")
        link("models", "Register a model")
if not in_demo:
    with right.container(border=True, height="stretch"):
        st.markdown("**No files at hand?**")
        st.caption("The demo has a model that is better on average and still must not ship.")
        if st.button("Open the demo", icon=":material/play_circle:"):
            choices.reset()
            choices.keep("demo", 1)
            st.switch_page(page("home"))
