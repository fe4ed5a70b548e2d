"""Chooses whose answers the Samples screen shows: both models, one alone, or further ones too."""

import streamlit as st

from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.model.conditions import Condition, name_in_words
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import counted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.selection_bar import choose_side
from slicewise.pages.widgets.text import plain
from slicewise.workspace.side_by_side import evaluated_beside

_LONGEST_IN_ITS_BOX = 25  # characters of a slice's name, in a window of 1024 pixels


def choose_models(selection: Selection, on: Condition | None) -> Viewer:
    """Draw the choice of models, and return the viewer of their gallery on the slice `on`."""
    with st.container(horizontal=True, vertical_alignment="center"):
        alone = choose_side(selection) if selection.baseline else None
        further = [] if alone else _choose_further(selection)
    if alone is None:
        others = evaluated_beside(selection.question, further, selection.configuration)
        gallery = gallery_of(selection.result(), on, others)
        return Viewer(selection, gallery, [*selection.chosen, *further])
    # The counts on Compare are of the samples that both models have. Those on Slices are not.
    if choices.get("paired"):
        model = selection.models()[0 if choices.get("side") == "baseline" else 1]
    else:
        model = selection.evaluation(alone)
    return Viewer(selection, gallery_of(model, on), [alone])


def _choose_further(selection: Selection) -> list[RunRecord]:
    offered = {str(run.id): run for run in selection.runs if run not in selection.chosen}
    if not offered:
        return []
    labels = {key: selection.name(run) for key, run in offered.items()}
    chosen = choices.multiselect(
        "More models",
        "models",
        labels,
        placeholder="Show more models beside these",
        label_visibility="collapsed",
        wrap=True,
    )
    return [offered[key] for key in chosen]


def say_what_is_covered(viewer: Viewer, on: Condition | None) -> None:
    """Write a caption with the number of samples, the slice `on`, and any that a model lacks."""
    gallery = viewer.gallery
    words = [f"Among {counted(gallery.samples, 'sample')}."]
    if on is not None and len(name := choices.get("slice") or "") > _LONGEST_IN_ITS_BOX:
        words.append(f"The slice is {name_in_words(name, on)}.")
    if gallery.lineup.has_baseline and gallery.lineup.has_further:
        old, new = viewer.names[:2]
        words.append(f"Broken and fixed hold {new} against {old}.")
    for name, lacking in zip(viewer.names, gallery.lacking, strict=True):
        if lacking:
            words.append(f"{name} has no inference for {counted(lacking, 'sample')}.")
    st.caption(plain(" ".join(words)))
