"""The app's frame: navigation, and what happens when a page raises."""

import errno
import gc
from pathlib import Path
from typing import Any

import scipy.special  # noqa: F401 (loaded now, or the first comparison would wait for it)
import streamlit as st
from altair.utils.schemapi import disable_debug_mode
from starlette.middleware import Middleware

from slicewise import pages
from slicewise.core.errors import SlicewiseError, disk_full
from slicewise.db.kept_connections import connections_kept
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.dead_links import stop_at_dead_link
from slicewise.pages.widgets.navigation import SECTIONS, page
from slicewise.pages.widgets.session import own_sign_in, signed_in_as
from slicewise.pages.widgets.text import plain, show_error
from slicewise.web import api, downloads, sign_in
from slicewise.web.back_button import BackButton
from slicewise.web.bursts import Bursts
from slicewise.web.guard import Guard
from slicewise.web.policy import policy
from slicewise.web.styles import style_sheet

_ASSETS = Path(pages.__file__).with_name("assets")
_SIDEBAR_WIDTH = 200  # in pixels; the least that Streamlit allows leaves the most for tables
_ADDRESSES = {"", *(name for names in SECTIONS.values() for name in names)}


# A chart is still validated once whole, but not again for each of its parts.
disable_debug_mode()
# All that was imported stays, so collecting garbage need not go through it.
gc.freeze()


@connections_kept()
def main() -> None:
    """Draw the navigation and run the chosen page, showing any `SlicewiseError` as a message."""
    st.set_page_config(
        page_icon=str(_ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=_SIDEBAR_WIDTH
    )
    st.html(style_sheet())
    st.logo(str(_ASSETS / "logo.svg"), size="large", icon_image=str(_ASSETS / "icon.svg"))
    screens = {title: list(map(page, names)) for title, names in SECTIONS.items()}
    chosen = st.navigation(screens, expanded=True)
    st.set_page_config(page_title=f"{chosen.title} · Slicewise")
    choices.sync_with_url()
    if choices.get("demo"):
        st.sidebar.button("Leave the demo", on_click=choices.reset, icon=":material/logout:")
    try:
        if policy().needs_sign_in:
            _show_sign_in()
        stop_at_dead_link(chosen.url_path)
        chosen.run()
    except SlicewiseError as error:
        show_error(error)


def _show_sign_in() -> None:
    caption = st.sidebar.empty()
    # The script goes first, so that a tab whose sign-in has just ended gets it too.
    st.sidebar.html(sign_in.controls(own_sign_in()), unsafe_allow_javascript=True)
    caption.caption(f"Signed in as {plain(signed_in_as())}")


def _on_unexpected_error(error: Exception) -> bool:
    """Show a short message in place of a traceback, which Streamlit has already logged."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        show_error(disk_full("the workspace"))
        return True
    st.error(
        f"Slicewise met a fault of its own ({type(error).__name__}). Nothing was lost. "
        "The terminal that started it has the details."
    )
    return True


OPTIONS: dict[str, Any] = {
    "routes": [*api.ROUTES, *downloads.ROUTES, *sign_in.ROUTES],
    "middleware": [
        Middleware(Guard),
        Middleware(BackButton, screens=_ADDRESSES),
        Middleware(Bursts),
    ],
    "on_script_error": _on_unexpected_error,
}
