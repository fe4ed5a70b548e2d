"""What a finding's card shows of its samples: what sets them apart, and the most typical ones."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from slicewise.core.analysis.slices.explanation import Explanation
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import shortened
from slicewise.pages.widgets.gallery.cards import show_sample
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_ACROSS, _PHOTOS_ACROSS, _QUOTED = 3, 6, 3
_LONGEST_NAME = 40


def show_explanation(explanation: Explanation, viewer: Viewer, items: pd.DataFrame) -> None:
    """Draw what sets a slice apart, and its typical samples, which are `items` of the viewer."""
    _show_shares("Words", [(f"“{w.word}”", w.here, w.elsewhere) for w in explanation.words])
    _show_shares("Often", [(t.name, t.here, t.elsewhere) for t in explanation.traits])
    quotations = [each.text for each in explanation.typical if each.text]
    if viewer.kind == "image" and viewer.locators.are_reachable:
        _show_sheet(viewer, items)
    elif quotations:
        st.markdown("\n>\n".join(f"> “{plain(each)}”" for each in quotations[:_QUOTED]))
    elif viewer.kind in ("parts", "change"):
        _show_sheet(viewer, items)
    elif len(items):
        _show_rows(viewer, items.head(_QUOTED))


def _show_shares(title: str, shares: Sequence[tuple[str, float, float]]) -> None:
    if shares:
        parts = (
            f"**{plain(name)}** :gray[{percent_text(here)} here, {percent_text(rest)} elsewhere]"
            for name, here, rest in shares
        )
        st.markdown(f":small[{title}: {' · '.join(parts)}]")


def _show_sheet(viewer: Viewer, items: pd.DataFrame) -> None:
    """Draw a row of samples. Those with the models' answers drawn on them need more room."""
    gallery, is_image = viewer.gallery, viewer.kind == "image"
    is_plain = is_image and not (gallery.has_marks or gallery.has_pixels or gallery.changed)
    cells = st.columns(_PHOTOS_ACROSS if is_plain else _ACROSS, gap="xsmall")
    items = items.head(len(cells))
    pictures = viewer.painter.thumbnails(items) if is_image and len(items) else [None] * len(items)
    for cell, (_, item), picture in zip(cells, items.iterrows(), pictures, strict=False):
        with cell.container(gap="xxsmall"):
            show_sample(viewer, item, picture)
            names = filter(None, [item["class"], viewer.name_of(item)])
            st.caption(plain(" · ".join(shortened(each, _LONGEST_NAME) for each in names)))


def _show_rows(viewer: Viewer, items: pd.DataFrame) -> None:
    rows = [{"id": item["id"]} | viewer.gallery.details(item) for _, item in items.iterrows()]
    st.dataframe(pd.DataFrame(rows), hide_index=True)
