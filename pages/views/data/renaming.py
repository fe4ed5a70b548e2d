"""The control that renames a dataset."""

import streamlit as st

from slicewise.core.phrases import quoted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.text import announce, errors_shown
from slicewise.workspace import Workspace


def offer_renaming(workspace: Workspace) -> None:
    """Ask for a dataset and its new name, and rename it."""
    form = form_key("rename-dataset")
    with st.expander("Rename a dataset", icon=":material/edit:"), errors_shown():
        with st.form(f"{form}-form", border=False):
            left, right = st.columns(2)
            names = [each.name for each in workspace.datasets.all()]
            name = left.selectbox("Dataset to rename", names, None, key=f"{form}-old")
            new_name = right.text_input("New name", key=f"{form}-new")
            st.caption("Its suites, runs and decisions stay with it. Commands need the new name.")
            if not st.form_submit_button("Rename"):
                return
        if name is None:
            st.info("Choose the dataset to rename.")
            return
        renamed = workspace.datasets.rename(name, new_name)
        if choices.get("dataset") == name:
            choices.keep("dataset", renamed.name)
        clear_form("rename-dataset")
        announce(f"{quoted(name)} is now called {quoted(renamed.name)}.")
