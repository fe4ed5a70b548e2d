"""Showing text. Streamlit reads nearly every label as Markdown, and fetches the images in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st

from slicewise.core.errors import SlicewiseError

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Arrows, :icons: and links are found after escapes are undone. An empty span inside one hides it.
_INSIDE_SHORTHAND = re.compile(
    r"(?<![^\s][-<>~])(?<=[-<>~])(?=(?:->|[-=>])(?:\s|$))"
    r"|(?<=:)(?=[\w/+-]+:|//)|(?<=www)(?=\.)|(?=@)",
    re.IGNORECASE,
)
_EMPTY_SPAN = ":small[]"


def plain(text: object) -> str:
    """Escape text so that Markdown shows it as typed."""
    pieces = (_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in _INSIDE_SHORTHAND.split(str(text)))
    return _EMPTY_SPAN.join(pieces).replace("\n", "  \n")


def heading(title: str, purpose: str) -> None:
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(purpose)
    if message := st.session_state.pop("announcement", None):
        st.success(plain(message), icon=":material/check_circle:")


def announce(message: str) -> NoReturn:
    """Redraw the screen, with this under its heading."""
    st.session_state["announcement"] = message
    st.rerun()


def show_error(error: SlicewiseError) -> None:
    """A long list scrolls, so that the controls that mend it stay in sight."""
    place = st.container(height=260, border=False) if str(error).count("\n") > 7 else st.container()
    place.error(plain(error), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an error where it happens, and carry on with the rest of the screen."""
    try:
        yield
    except SlicewiseError as error:
        show_error(error)


def show_notes(notes: list[str]) -> None:
    st.markdown("\n".join(f"- {plain(note)}" for note in notes))
