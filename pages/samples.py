"""The Samples screen: a filtered gallery of the samples that broke, were fixed or fail."""

import streamlit as st

from slicewise.core.readers.files.recordings import recording_of
from slicewise.pages.views.samples.filters import choose_items, say_why_empty, suspect_the_labels
from slicewise.pages.views.samples.from_the_map import among_points, chosen_points
from slicewise.pages.views.samples.image_sources import edit_image_sources
from slicewise.pages.views.samples.models import choose_models, say_what_is_covered
from slicewise.pages.views.samples.wrong_labels import show_wrong_labels
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.cards import show_cards
from slicewise.pages.widgets.gallery.saving import show_flags
from slicewise.pages.widgets.navigation import batch_button
from slicewise.pages.widgets.selection_bar import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.slice_choice import choose_slice
from slicewise.pages.widgets.text import heading, plain

heading("Samples", "What broke, one by one. The clearest cases come first.")
selection = choose_runs(current_workspace())
_, labels = choices.tabs(["Outcomes", "Likely wrong labels"])
if labels.open:
    with labels:
        show_wrong_labels(selection)
    st.stop()
points = chosen_points(selection)
models, kinds = st.container(), st.container()
filters = st.columns([3.4, 2, 2, 2.6, 1.6], vertical_alignment="bottom")
with filters[0]:
    on = choose_slice(selection)
with models:
    viewer = choose_models(selection, among_points(on, points))
kind, items, key = choose_items(viewer, kinds, filters[1:], points)
say_what_is_covered(viewer, on)
if caveat := viewer.gallery.caveat(kind, on):
    st.caption(plain(caveat))
if batch := selection.workspace.batches.of_run(selection.candidate):
    batch_button("See its logs and output files", batch)
if items.empty:
    say_why_empty(viewer.gallery)
else:
    suspect_the_labels(viewer.gallery, kind)
    show_cards(viewer, items, kind, key)
show_flags(selection)
if viewer.kind in ("image", "parts") or recording_of(viewer.gallery.dataset, 0):
    edit_image_sources(selection.workspace)
