"""Keeps a form on the version of a record that it opened, while other users save newer ones."""

from typing import Protocol, TypeVar

import streamlit as st

from slicewise.pages.widgets.text import plain


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Record = TypeVar("_Record", bound=_Named)


def as_opened(newest: _Record | None, key: str, *, consequence: str) -> _Record | None:
    """Return a record as it was when this tab began to edit it, and say if it has changed since.

    A form that followed the newest version would drop what has been typed into it.

    Args:
        newest: The chosen record as it is stored now. None if a new one is being made.
        key: The form's key. Clearing the form forgets the record.
        consequence: A sentence on what saving will do if someone else has saved meanwhile.
    """
    kept, reload = f"{key}-as-opened", f"{key}-reload"
    opened: _Record | None = st.session_state.get(kept)
    if not opened or not newest or opened.name != newest.name or st.session_state.get(reload):
        opened = st.session_state[kept] = newest
    if newest and opened != newest:
        with st.container(horizontal=True, vertical_alignment="center"):
            words = f"{newest.name} has been changed since you opened it here. {consequence}"
            st.warning(plain(words), icon=":material/history:", width="stretch")
            st.button("Drop my edit and load it", reload)
    return opened
