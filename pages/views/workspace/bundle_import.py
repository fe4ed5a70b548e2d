"""The form that imports a bundle."""

import streamlit as st

from slicewise.core.phrases import counted
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.session import signed_in_as
from slicewise.pages.widgets.text import announce, plain
from slicewise.workspace import Workspace

_MOST_TOLD = 10


def import_form(workspace: Workspace) -> None:
    """Ask for a bundle, offer another name for each of its datasets, and import it."""
    st.markdown("**Import**")
    st.caption("Add a bundle from another workspace. What is here already is not added again.")
    form = form_key("bundle")
    file = st.file_uploader("Bundle", key=f"{form}-file")
    names = {}
    if file is not None:
        taken = {each.name for each in workspace.datasets.all()}
        for name in workspace.bundles.datasets_in(file):
            typed = st.text_input(
                f"Another name for {plain(name)}",
                key=f"{form}-{file.file_id}-{name}",
                placeholder="Leave empty to add to the one here" if name in taken else "Optional",
            )
            if typed.strip():
                names[name] = typed
    replace = st.checkbox(
        "Replace what differs here",
        key=f"{form}-replace",
        help="Its ground truth, inferences and rules then take the place of others.",
    )
    if st.button("Import", type="primary", disabled=file is None) and file is not None:
        with st.spinner("Importing"):
            merged = workspace.bundles.load(
                file, replace=replace, name=names, made_by=signed_in_as()
            )
        clear_form("bundle")
        added = f"Added {counted(merged.new_runs, 'run')}."
        announce(" ".join([*merged.changes[:_MOST_TOLD], added, *merged.notes[:_MOST_TOLD]]))
