"""The demo's story on Home, with links to what it tells of."""

import streamlit as st

from slicewise import demo
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.pages.widgets.navigation import link
from slicewise.workspace import Workspace


def show_story(workspace: Workspace) -> None:
    """Draw the story. A link whose runs a visitor has deleted is left out."""
    st.subheader("The demo", anchor=False)
    st.markdown(demo.STORY)
    with st.container(horizontal=True):
        if unasked := _comparison_on(workspace, ALL_SAMPLES):
            link("compare", "See what it finds unasked", **unasked)
        if story := _comparison_on(workspace, demo.STORY_SUITE):
            link("compare", "See the verdict", **story)
            link("slices", "See where it got worse", **story)
            link("samples", "See what broke", **story)
            link("calibration", "See whether its confidence can be trusted", **story)
    with st.expander("What else is in the demo"):
        st.markdown(demo.MORE_STORIES)
        if loans := _comparison_on(
            workspace, demo.LOANS_SUITE, demo.LOANS_DATASET, demo.LOANS_MODELS
        ):
            link("slices", "See the gap between the young and the old", tab="gaps", **loans)


def _comparison_on(
    workspace: Workspace,
    suite: str,
    dataset: str = demo.STORY_DATASET,
    models: tuple[str, str] = demo.STORY_MODELS,
) -> dict[str, object]:
    """Return the choices of two models' newest runs on one version of a suite, if any."""
    own = [r for r in workspace.runs.all() if (r.dataset, r.suite) == (dataset, suite)]
    for suite_id in dict.fromkeys(run.suite_id for run in reversed(own)):
        on_it = workspace.runs.representative_last(run for run in own if run.suite_id == suite_id)
        ids = {run.model: run.id for run in on_it}
        baseline, candidate = map(ids.get, models)
        if baseline and candidate:
            runs = {"baseline": baseline, "candidate": candidate}
            return {"dataset": dataset, "suite": suite_id, **runs}
    return {}
