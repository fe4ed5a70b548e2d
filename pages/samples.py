"""The Samples screen: a filtered gallery of the samples that broke, were fixed or fail."""

import streamlit as st

from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.pages.views.samples.filters import choose_items
from slicewise.pages.views.samples.image_sources import edit_image_sources
from slicewise.pages.widgets.gallery.cards import show_cards
from slicewise.pages.widgets.gallery.saving import show_flags
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.navigation import batch_button
from slicewise.pages.widgets.selection import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.slice_choice import choose_slice
from slicewise.pages.widgets.text import heading, plain

heading("Samples", "What broke, one by one. The clearest cases come first.")
selection = choose_runs(current_workspace())
kinds, filters = st.container(), st.columns([3.4, 2, 2, 2.6, 1.3], vertical_alignment="bottom")
with filters[0]:
    on = choose_slice(selection)
gallery = gallery_of(selection.result(), on)
viewer = Viewer(selection, gallery)
kind, items, key = choose_items(viewer, kinds, filters[1:])
if caveat := gallery.caveat(kind, on):
    st.caption(plain(caveat))
if batch := selection.workspace.batches.of_run(selection.candidate):
    batch_button("See its logs and output files", batch)
if items.empty:
    st.info("There is nothing of this kind here. Choose another kind, or loosen the filters.")
else:
    show_cards(viewer, items, kind, key)
show_flags(selection)
if viewer.kind in ("image", "parts"):
    edit_image_sources(selection.workspace)
