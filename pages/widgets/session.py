"""The workspace that this browser tab is looking at, and who is signed in to it."""

from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from slicewise.core.errors import SlicewiseError
from slicewise.demo import filled_demo
from slicewise.pages.widgets import choices
from slicewise.web.policy import policy
from slicewise.web.visitors import SignIn, sign_ins
from slicewise.workspace import Workspace


def current_workspace() -> Workspace:
    """Return the workspace that this browser tab shows: the demo if chosen, else the user's."""
    folder = Workspace().path
    return _demo(folder) if choices.get("demo") else _opened(folder)


def signed_in_as() -> str | None:
    """Return the name of this tab's token, or None where there is no sign-in.

    Raises:
        SlicewiseError: If the sign-in has ended, as it may while a screen is being worked out.
    """
    if not policy().needs_sign_in:
        return None
    if (name := sign_ins.name_of(own_sign_in())) is None:
        raise SlicewiseError("You are signed out. Reload the page, and sign in again.")
    return name


def own_sign_in() -> SignIn:
    """Return the sign-in that this tab was opened under."""
    context = get_script_run_ctx()
    assert context is not None
    return sign_ins.bind(context.session_id, SignIn.of(st.context.headers, st.context.cookies))


@st.cache_resource(show_spinner=False)
def _opened(folder: Path) -> Workspace:
    return Workspace(folder)


@st.cache_resource(show_spinner="Filling the demo")
def _demo(folder: Path) -> Workspace:
    return filled_demo(Workspace(folder))
