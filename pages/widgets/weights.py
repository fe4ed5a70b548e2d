"""Saying that a dataset's figures are weighted, on screens that show no single result."""

import streamlit as st

from slicewise.core.phrases import quoted
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace


def show_weights(workspace: Workspace, dataset: str) -> None:
    """Draw a caption that names a dataset's sample weights, if it has any."""
    if (column := workspace.datasets.weighted_by(dataset)) is not None:
        st.caption(plain(f"Every metric is weighted by {quoted(column)}."))
