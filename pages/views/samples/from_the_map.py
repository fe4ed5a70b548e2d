"""Narrows the Samples screen to an area of the map, or to the samples that are most like one."""

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition, Listed, all_of
from slicewise.core.phrases import counted, quoted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.map_area import chosen_area
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_MOST_ALIKE = 48


def chosen_points(selection: Selection) -> pd.DataFrame | None:
    """Return the points of the map that the URL names, if any, and say which they are."""
    like = choices.get("like")
    if like is None and choices.get("area") is None:
        return None
    sides = {"baseline": selection.baseline, "candidate": selection.candidate}
    alone = sides.get(choices.get("side") or "")
    sample_map = (selection.evaluation(alone) if alone else selection.result()).map
    noun = selection.task.unit if sample_map and sample_map.of_objects else "sample"
    if like is None:
        if (area := chosen_area(sample_map)) is None or sample_map is None:
            return None
        points = sample_map.within(*area)
        words = f"{counted(len(points), noun)} selected on the map"
    else:
        try:
            if sample_map is None:
                raise SlicewiseError("This dataset has no embeddings to find alike samples by.")
            points = sample_map.nearest(like, _MOST_ALIKE)
        except SlicewiseError as error:
            st.warning(plain(f"{error} All samples are shown."), icon=":material/link_off:")
            choices.keep("like", None)
            return None
        words = f"The {counted(len(points), noun)} most like {quoted(like)}, the nearest first"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/scatter_plot: **{plain(words)}**", width="content")
        st.button("Show all samples", on_click=choices.change, args=("area", None))
    return points


def among_points(on: Condition | None, points: pd.DataFrame | None) -> Condition | None:
    """Return a slice's condition, narrowed to the samples of any points."""
    if points is None:
        return on
    listed = Listed(points["id"].unique().tolist())
    return listed if on is None else all_of([on, listed])
