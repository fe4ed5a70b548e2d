"""A page of a gallery's items, as a grid of cards."""

from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.charts.panels import Panels
from slicewise.core.phrases import short_name, shortened
from slicewise.pages.widgets.gallery.answers import show_answers
from slicewise.pages.widgets.gallery.detail import badges, offer_more_like, show_detail
from slicewise.pages.widgets.gallery.passages import show_on_a_card
from slicewise.pages.widgets.gallery.sample_parts import Shown
from slicewise.pages.widgets.gallery.saving import offer_saving
from slicewise.pages.widgets.gallery.variants import show_change
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import plain

PAGE, _ACROSS = 24, 3
_MOST_ALIKE = 5  # more answers that are all the same are shown once
_LONGEST_TEXT, _LONGEST_VALUE, _MOST_FIELDS = 240, 40, 5
_FOOTER: dict[str, Any] = {
    "horizontal": True,
    "horizontal_alignment": "distribute",
    "vertical_alignment": "bottom",
    "height": "stretch",
}


@st.fragment
def show_cards(viewer: Viewer, items: pd.DataFrame, kind: str, key: str) -> None:
    """Draw one page of cards, with controls to turn the page, download and save the items.

    Args:
        viewer: The gallery's viewer.
        items: The rows of the gallery to page through.
        kind: What the items are, such as "Broken". It suggests a name for a saved test case.
        key: Identifies this list of items. The page and the ticks are kept under it.
    """
    page, pages = 1, ceil(len(items) / PAGE)
    left, right = st.columns([3, 2], vertical_alignment="center")
    if pages > 1:
        page = left.pagination(pages, key=f"page-{key}", width="stretch")
    with right.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center"
    ):
        offer_download(lambda: viewer.gallery.listing(items, viewer.names), "samples")
        offer_saving(viewer, items, items[items.index.isin(_ticks(key))], kind)
    if viewer.legend:
        (st if pages > 1 else left).caption(viewer.legend)
    shown = items.iloc[(page - 1) * PAGE : page * PAGE]
    pictures = viewer.painter.thumbnails(shown) if viewer.kind == "image" else [None] * len(shown)
    # Keys go by place, not by item, so that the browser keeps its cards when the page turns.
    for at, ((number, item), picture) in enumerate(zip(shown.iterrows(), pictures, strict=True)):
        if at % _ACROSS == 0:
            row = st.columns(_ACROSS)
        with row[at % _ACROSS].container(border=True, height="stretch", gap="xsmall"):
            if viewer.kind != "passage" and not viewer.gallery.has_attempts:
                show_sample(viewer, item, picture)
            if viewer.gallery.has_attempts:
                show_answers(viewer, item, badges(viewer, item))
            elif viewer.gallery.passage_legend:
                show_on_a_card(viewer, item, badges(viewer, item))
            else:
                _show_results(viewer, item)
            with st.container(**_FOOTER):
                _offer_tick(key, number, at)
                if st.button(
                    "Look closer", f"open-{at}", type="tertiary", icon=":material/zoom_in:"
                ):
                    show_detail(viewer, item)
            offer_more_like(viewer, item, f"like-{at}")


def _ticks(key: str) -> set[object]:
    """Return the set of ticked items.

    It is stored apart from the checkboxes, which lose their state when the page turns.
    """
    ticks: set[object] = st.session_state.setdefault(f"ticks-{key}", set())
    return ticks


def _offer_tick(key: str, number: object, place: int) -> None:
    ticks = _ticks(key)
    st.session_state[f"tick-{place}"] = number in ticks
    toggle = ticks.symmetric_difference_update
    st.checkbox("Select", key=f"tick-{place}", on_change=toggle, args=([number],))


def show_sample(viewer: Viewer, item: pd.Series, picture: Panels | None) -> None:
    """Draw an item's input: its picture if it has one, or else its parts, text or fields."""
    if picture is not None:
        st.image(picture.jpegs[0], width="stretch")
        if picture.remark:
            st.caption(f":material/hide_image: {plain(picture.remark)}")
        return
    if viewer.kind == "parts" and (shown := Shown(viewer, item)).parts:
        shown.on_a_card()
        return
    if viewer.kind == "change":
        show_change(viewer, item)
        return
    details = viewer.gallery.details(item)
    if viewer.kind == "text":
        st.markdown(
            f"> {plain(shortened(details.get(viewer.text_column or '', ''), _LONGEST_TEXT))}"
        )
    else:
        fields = [
            f"{name}: {shortened(value, _LONGEST_VALUE)}"
            for name, value in details.items()
            if name not in viewer.truth_columns
        ]
        st.caption(plain("\n".join(fields[:_MOST_FIELDS])))


def _show_results(viewer: Viewer, item: pd.Series) -> None:
    longest = _LONGEST_TEXT if viewer.kind == "parts" or viewer.gallery.changed else _LONGEST_VALUE
    name = plain(shortened(item["class"], longest))
    if name.isdigit() and viewer.gallery.has_objects:
        name = f"class {name}"
    sample = plain(shortened(viewer.name_of(item), _LONGEST_VALUE))
    whose = ":gray[Truth:] " if viewer.kind in ("table", "text") else ""
    title = f"{whose}**{name}** · {'sample ' if sample.isdigit() else ''}{sample}"
    shown = [plain(shortened(answer, longest)) for answer in viewer.answers(item)]
    answers = [
        f"{viewer.dot(at)} :gray[{plain(short_name(name))}:] {each}"
        for at, (name, each) in enumerate(zip(viewer.names, shown, strict=True))
    ]
    if len(shown) > _MOST_ALIKE and len(set(shown)) == 1:
        answers = [f":gray[All {len(shown):,} models:] {shown[0]}"]
    st.markdown("  \n".join([f"{title} {badges(viewer, item)}", *answers]))
