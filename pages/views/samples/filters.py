"""The filters of the Samples screen."""

import hashlib
from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.core.analysis.gallery.items import GalleryFilter
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.viewers import Viewer

_ANY = "(any)"
_GOOD = ("Fixed", "Removed false alarms", "Both pass", "Passed")
_MOST_OFFERED = 2000
_LARGEST_SCORE = 1e12


def choose_items(
    viewer: Viewer, above: DeltaGenerator, cells: Sequence[DeltaGenerator]
) -> tuple[str, pd.DataFrame, str]:
    """Draw the filters, and apply them to the gallery.

    Args:
        viewer: The gallery's viewer.
        above: The place for the buttons that choose the kind of item, such as "Broken".
        cells: Four places, for the class, error type, search and score filters.

    Returns:
        The chosen kind, the items that pass every filter, and a key that changes with them.
    """
    gallery = viewer.gallery
    with cells[0]:
        names = gallery.items["class"]
        classes = _one_of("Class", "class", names if gallery.has_classes else names.head(0))
    with cells[1]:
        errors = _one_of("Error type", "error", gallery.items["error"])
    with cells[2]:
        search = choices.text(
            "Search",
            "search",
            placeholder="Words, a=b or a<5",
            help="In the ids, the metadata and the objects' attributes. Every word must be found.",
        )
    bounded = choices.get("least") or choices.get("most")
    with cells[3].popover("Score •" if bounded else "Score", width="stretch"):
        least, most = (
            choices.number(
                label, key, low=-_LARGEST_SCORE, high=_LARGEST_SCORE, step=0.05, format="%g"
            )
            for label, key in (("Score at least", "least"), ("Score at most", "most"))
        )
        sides = dict(zip(("0", "1")[-len(viewer.names) :], viewer.names, strict=True))
        whose = choices.select("Whose score", "whose", sides, "1")
        st.caption("A model with no detection there counts as having the lowest score.")
    sieve = GalleryFilter(
        classes=classes,
        errors=errors,
        scored_by=int(whose),
        least_score=least,
        most_score=most,
        search=search,
    )
    items = gallery.sifted(sieve)
    counts = items["kind"].value_counts()
    with above:
        labels = {kind: f"{kind} ({counts[kind]:,})" for kind in gallery.kinds}
        worst_first = sorted(gallery.kinds, key=lambda kind: kind in _GOOD)
        filled = next((kind for kind in worst_first if counts[kind]), gallery.kinds[0])
        kind = choices.segments("Show", "show", labels, filled)
    state = repr((id(gallery), sieve, kind)).encode()
    return kind, items[items["kind"] == kind], hashlib.sha256(state).hexdigest()[:12]


def _one_of(label: str, key: str, values: pd.Series) -> list[str]:
    """Draw a selectbox of values. Return the choice in a list, which is empty for "(any)"."""
    offered = sorted(values.value_counts().index[:_MOST_OFFERED])
    chosen = choices.select(
        label, key, {each: each for each in (_ANY, *offered)}, _ANY, disabled=not offered
    )
    return [] if chosen == _ANY else [chosen]
