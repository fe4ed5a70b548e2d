"""Choosing a dataset on the set-up screens."""

import streamlit as st

from slicewise.pages.widgets.navigation import stop_empty
from slicewise.workspace import Workspace


def choose_dataset(workspace: Workspace) -> str:
    names = [dataset.name for dataset in workspace.datasets.all()]
    if not names:
        stop_empty("There is no dataset yet. Upload ground truth first.", "data", "Go to Data")
    key = f"dataset-of-{len(names)}"  # a new dataset becomes the choice
    return st.selectbox(
        "Dataset", names, len(names) - 1, key=key, persist_state="session", width=420
    )
