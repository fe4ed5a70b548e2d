"""What a finding's card shows of its samples: what sets them apart, and the most typical ones."""

import pandas as pd
import streamlit as st

from slicewise.core.analysis.slices.explanation import Explanation
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import shortened
from slicewise.pages.widgets.gallery.cards import show_sample
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_ACROSS, _PHOTOS_ACROSS, _QUOTED = 3, 6, 3
_LONGEST_NAME = 40


def show_explanation(explanation: Explanation, viewer: Viewer, items: pd.DataFrame) -> None:
    """Draw what sets a slice apart, and its typical samples, which are `items` of the viewer."""
    shares = [(f"“{each.word}”", each.here, each.elsewhere) for each in explanation.words]
    shares += [(each.name, each.here, each.elsewhere) for each in explanation.traits]
    if shares:
        badges = " ".join(_badge(*each) for each in shares)
        st.markdown(f":small[:gray[More common here than elsewhere:]]  \n{badges}")
    quotations = [each.text for each in explanation.typical if each.text]
    if viewer.kind == "image" and columns_of(viewer.gallery.dataset).has_images:
        _show_sheet(viewer, items)
    elif quotations:
        st.markdown("\n>\n".join(f"> “{plain(each)}”" for each in quotations[:_QUOTED]))
        st.space("xxsmall")
    elif viewer.kind in ("parts", "change"):
        _show_sheet(viewer, items)
    elif len(items):
        _show_rows(viewer, items.head(_QUOTED))


def _badge(name: str, here: float, elsewhere: float) -> str:
    return f":gray-badge[**{plain(name)}**: {percent_text(here)} vs {percent_text(elsewhere)}]"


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
