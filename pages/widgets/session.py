"""The workspace that this browser tab is looking at."""

from pathlib import Path

import streamlit as st

from slicewise.demo import filled_demo
from slicewise.pages.widgets import choices
from slicewise.workspace import Workspace


def current_workspace() -> Workspace:
    folder = Workspace().path
    return _demo(folder) if choices.get("demo") else _opened(folder)


@st.cache_resource(show_spinner=False)
def _opened(folder: Path) -> Workspace:
    return Workspace(folder)


@st.cache_resource(show_spinner="Filling the demo")
def _demo(folder: Path) -> Workspace:
    return filled_demo(Workspace(folder))
