"""The area that is selected on the map, which lives in the URL for Slices and Samples to share."""

import math

import streamlit as st

from slicewise.core.analysis.slices.sample_map import SampleMap, Span
from slicewise.core.model.layout import DECIMALS
from slicewise.pages.widgets import choices


def area_as_choice(sample_map: SampleMap, x: Span, y: Span) -> str:
    """Return an area as the URL has it: the layout's digest, and the four edges."""
    return choices.joined([sample_map.digest, *(round(edge, DECIMALS) for edge in (*x, *y))])


def chosen_area(sample_map: SampleMap | None) -> tuple[Span, Span] | None:
    """Return the spans of x and y that the URL names, or None.

    If they are of another layout, where they would hold other samples, a warning says so and the
    choice is cleared.
    """
    if not (parts := choices.get_several("area")):
        return None
    try:
        left, right, bottom, top = edges = [float(each) for each in parts[1:]]
    except ValueError:
        edges = [math.nan]
    if sample_map and all(map(math.isfinite, edges)) and parts[0] == sample_map.digest:
        return (left, right), (bottom, top)
    st.warning(
        "This link is to an area of another map, so nothing is selected. The samples or their "
        "embeddings have changed since, or the link was cut short.",
        icon=":material/link_off:",
    )
    choices.keep("area", None)
    return None
