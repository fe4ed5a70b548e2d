"""Helpers that show text, headings and errors.

Streamlit reads nearly every label as Markdown and fetches the images in it, so text from users must
go through `plain`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import NoReturn

import streamlit as st

from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.messages import in_app

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Arrows, :icons: and links are found after escapes are undone. An empty span inside one hides it.
_INSIDE_SHORTHAND = re.compile(
    r"(?<![^\s][-<>~])(?<=[-<>~])(?=(?:->|[-=>])(?:\s|$))"
    r"|(?<=:)(?=[\w/+-]+:|//)|(?<=www)(?=\.)|(?=@)",
    re.IGNORECASE,
)
_EMPTY_SPAN = ":small[]"
_EXAMPLES_OF_A_PROBLEM = 3


def plain(text: object) -> str:
    """Escape text so that Markdown shows it as typed."""
    pieces = (_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in _INSIDE_SHORTHAND.split(str(text)))
    return _EMPTY_SPAN.join(pieces).replace("\n", "  \n")


def word_diff(reference: str, answer: str) -> str:
    """Return an answer as Markdown, with added words in bold and missing words struck out."""
    ours, theirs, parts = reference.split(), answer.split(), []
    old, new = ([word.casefold() for word in each] for each in (ours, theirs))
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lacks, has = plain(" ".join(ours[a:b])), plain(" ".join(theirs[c:d]))
        if change == "equal":
            parts.append(has)
        else:
            if lacks:
                parts.append(f":gray[~~{lacks}~~]")
            if has:
                parts.append(f":orange[**{has}**]")
    return " ".join(parts)


def heading(title: str, purpose: str) -> None:
    """Draw a screen's title and purpose, and any message that `announce` left."""
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(purpose)
    if message := st.session_state.pop("announcement", None):
        st.success(plain(message), icon=":material/check_circle:")


def announce(message: str) -> NoReturn:
    """Rerun the script, and show a success message under the screen's heading."""
    st.session_state["announcement"] = message
    st.rerun()


def show_error(error: SlicewiseError) -> None:
    """Draw an error. A long one scrolls, so that the controls that correct it stay in sight."""
    if isinstance(error, InputError) and error.count > len(error.problems):
        has_one_cause = len({each.remedy for each in error.problems}) == 1
        if has_one_cause:  # nobody mends so many row by row
            error = InputError(error.problems[:_EXAMPLES_OF_A_PROBLEM], error.count)
    place = st.container(height=260, border=False) if str(error).count("\n") > 7 else st.container()
    place.error(plain(in_app(error.message)), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Catch a `SlicewiseError`, draw it in place, and carry on with the rest of the screen."""
    try:
        yield
    except SlicewiseError as error:
        show_error(error)


def show_notes(notes: Sequence[str]) -> None:
    """Draw a result's notes as a bulleted list."""
    st.caption("What was guessed, derived or left out.")
    st.markdown("\n".join(f"- {plain(in_app(note))}" for note in notes))
