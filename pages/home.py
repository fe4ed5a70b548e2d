"""The Home screen: the state of each dataset's releases, the drop zone and the demo."""

import streamlit as st

from slicewise import demo
from slicewise.pages.views.home.dashboard import show_dashboard
from slicewise.pages.views.home.demo_story import show_story
from slicewise.pages.views.home.drop_form import drop_form
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.files import offer_examples
from slicewise.pages.widgets.navigation import link, page
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

workspace = current_workspace()
heading(
    "May this model replace that one?",
    "Give the models' inferences and the ground truth. Get a verdict, and where it got worse.",
)
in_demo = demo.is_demo(workspace)
above = st.empty()
with st.container(border=True):
    has_files = drop_form(workspace)

# While files are being checked, the form has the screen to itself.
verdicts = []
if not has_files:
    with above.container():
        if in_demo:
            with st.container(border=True):
                show_story(workspace)
        verdicts = show_dashboard(workspace)
offer_examples()

if has_files:
    wants_demo = False
elif not in_demo and not workspace.runs.all():
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        st.markdown("**Or set up step by step**")
        st.caption("Register models, upload data, and build suites that every release must pass.")
        link("models", "Register a model")
    with right.container(border=True, height="stretch"):
        st.markdown("**No files at hand?**")
        st.caption("The demo has a model that is better on average and still must not ship.")
        wants_demo = st.button("Open the demo", icon=":material/play_circle:")
else:
    wants_demo = not in_demo and st.button(
        "Open the demo", icon=":material/play_circle:", type="tertiary"
    )
if wants_demo:
    choices.reset()
    choices.keep("demo", 1)
    st.switch_page(page("home"))

for fill_in in verdicts:
    fill_in()
