"""The filters of the Samples screen."""

import hashlib
from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.core.analysis.gallery.items import Gallery, GalleryFilter
from slicewise.core.analysis.gallery.lineup import SHARED_ALARMS
from slicewise.core.analysis.gallery.picked import items_at
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_ANY, _ALL_FAIL, _EVERY_KIND = "(any)", "all-fail", "All"
_GOOD = ("Fixed", "Removed false alarms", "Both pass", "All pass", "Passed")
_MOST_OFFERED = 2000
_LARGEST_SCORE = 1e12


def choose_items(
    viewer: Viewer,
    above: DeltaGenerator,
    cells: Sequence[DeltaGenerator],
    points: pd.DataFrame | None,
) -> tuple[str, pd.DataFrame, str]:
    """Draw the filters, and apply them to the gallery.

    Args:
        viewer: The gallery's viewer.
        above: The place for the buttons that choose the kind of item, such as "Broken".
        cells: Four places, for the class, error type, search and score filters.
        points: The points of the map to keep, if any. Their items can be shown all together.

    Returns:
        The chosen kind, the items that pass every filter, and a key that changes with them.
    """
    gallery = viewer.gallery
    with cells[0]:
        names = gallery.unsorted["class"]
        classes = _one_of("Class", "class", names if gallery.has_classes else names.head(0))
    with cells[1]:
        errors = _one_of("Error type", "error", gallery.unsorted["error"])
    with cells[2]:
        search = choices.text(
            "Search",
            "search",
            placeholder="Words, a=b or a<5",
            help="In the ids, the metadata and the objects' attributes. Every word must be found. "
            "For a whole word in one column, write `text~refund`.",
        )
    bounded = choices.get("least") or choices.get("most")
    with cells[3].popover("Score •" if bounded else "Score", width="stretch"):
        least, most = (
            choices.number(
                label, key, low=-_LARGEST_SCORE, high=_LARGEST_SCORE, step=0.05, format="%g"
            )
            for label, key in (("Score at least", "least"), ("Score at most", "most"))
        )
        sides = {str(at): name for at, name in enumerate(viewer.names)}
        whose = choices.select("Whose score", "whose", sides, str(gallery.lineup.candidate))
        st.caption("A model with no detection there counts as having the lowest score.")
    sieve = GalleryFilter(
        classes=classes,
        errors=errors,
        scored_by=int(whose),
        least_score=least,
        most_score=most,
        search=search,
    )
    if points is None:
        passing = gallery.passing(sieve)
        with above:
            kind = _choose_kind(gallery, gallery.unsorted["kind"][passing], offers_all=False)
        items = gallery.of_kind(kind)
        items = items[passing[items.index]]
    else:
        items = items_at(gallery.sifted(sieve), points)
        with above:
            kind = _choose_kind(gallery, items["kind"], offers_all=True)
        if kind != _EVERY_KIND:
            items = items[items["kind"] == kind]
    state = repr((id(gallery), sieve, kind, choices.get("area"), choices.get("like"))).encode()
    return kind, items, hashlib.sha256(state).hexdigest()[:12]


def _choose_kind(gallery: Gallery, kinds: pd.Series, *, offers_all: bool) -> str:
    """Draw a button for each kind, and return the chosen one: by default the worst that has any.

    `kinds` holds the kind of each item to count.
    """
    counts = kinds.value_counts()
    names = {kind: choices.url_name(kind) for kind in gallery.kinds}
    if gallery.lineup.all_fail in names:
        names[gallery.lineup.all_fail] = _ALL_FAIL  # so that it stays chosen as models are added
    if linked := gallery.kind_named(choices.get("show") or ""):
        choices.keep("show", names[linked])
    labels = {name: f"{kind} ({counts[kind]:,})" for kind, name in names.items()}
    worst_first = sorted(gallery.kinds, key=lambda kind: kind in _GOOD)
    filled = next((kind for kind in worst_first if counts[kind]), gallery.kinds[0])
    if offers_all:
        filled, names[_EVERY_KIND] = _EVERY_KIND, "all"
        labels = {"all": f"{_EVERY_KIND} ({counts.sum():,})", **labels}
    chosen = choices.segments("Show", "show", labels, names[filled])
    return next(kind for kind, name in names.items() if name == chosen)


def say_why_empty(gallery: Gallery) -> None:
    """Say why no item is shown, which may be that the search finds nothing."""
    if reason := gallery.why_nothing_is_found(choices.get("search") or ""):
        st.info(plain(f"The search finds nothing. {reason}"), icon=":material/search_off:")
    else:
        st.info("There is nothing of this kind here. Choose another kind, or loosen the filters.")


def suspect_the_labels(gallery: Gallery, kind: str) -> None:
    """Where all models make a mistake, say that the ground truth may be what is wrong."""
    if gallery.lineup.models == 1 or gallery.changed:
        return
    if kind == gallery.lineup.all_fail:
        suspicion = "Where every model fails, the label itself is often wrong."
    elif kind == SHARED_ALARMS:
        suspicion = "Where every model sees an object, the ground truth often lacks it."
    else:
        return
    advice = "Press *Look closer* to check one and flag it. *Likely wrong labels* ranks them."
    st.info(f"{suspicion} {advice}", icon=":material/flag:")


def _one_of(label: str, key: str, values: pd.Series) -> list[str]:
    """Draw a selectbox of values. Return the choice in a list, which is empty for "(any)"."""
    # The chosen value stays though nothing has it here, or the list would quietly grow.
    linked = {choices.get(key) or _ANY} - {_ANY}
    offered = sorted({*values.value_counts().index[:_MOST_OFFERED], *linked})
    chosen = choices.select(
        label, key, {each: each for each in (_ANY, *offered)}, _ANY, disabled=not offered
    )
    return [] if chosen == _ANY else [chosen]
