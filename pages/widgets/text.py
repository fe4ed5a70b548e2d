"""Showing text. Streamlit reads nearly every label as Markdown, and fetches the images in it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import NoReturn

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.pages.widgets.option_names import with_controls_named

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


def word_diff(reference: str, answer: str) -> str:
    """The answer as Markdown, with the words that it adds in bold and those it lacks struck out."""
    ours, theirs, parts = reference.split(), answer.split(), []
    old, new = ([word.casefold() for word in each] for each in (ours, theirs))
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lacks, has = plain(" ".join(ours[a:b])), plain(" ".join(theirs[c:d]))
        if change == "equal":
            parts.append(has)
        else:
            parts += [f":gray[~~{lacks}~~]"] * bool(lacks) + [f":orange[**{has}**]"] * bool(has)
    return " ".join(parts)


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
    place.error(plain(with_controls_named(str(error))), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an error where it happens, and carry on with the rest of the screen."""
    try:
        yield
    except SlicewiseError as error:
        show_error(error)


def show_tabs(views: Mapping[str, Callable[[], object]], key: str) -> None:
    """Only the open one is worked out."""
    for tab, show in zip(
        st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                show()


def show_notes(notes: Sequence[str]) -> None:
    st.caption("What was guessed, derived or left out.")
    st.markdown("\n".join(f"- {plain(with_controls_named(note))}" for note in notes))
