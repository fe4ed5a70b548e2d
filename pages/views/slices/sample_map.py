"""The Map tab: the samples in two dimensions, where a dragged area can be opened and saved."""

from functools import lru_cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.charts.sample_map import AREA, map_chart
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.slices.sample_map import BROKEN, SampleMap, Span
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, listed, plural, shortened
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.saving import save_case
from slicewise.pages.widgets.map_area import area_as_choice, chosen_area
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import announce, errors_shown, plain

_LONGEST_TEXT = 120
_METHOD = """
The map is made from the embeddings alone, and not from any model's outcomes. Up to 1,500 points are
laid out by t-SNE, and each of the others is placed among the nearest of those. Points that lie
together are alike. The axes mean nothing, and nor do the size of an island or the gap between two.

A sample with several objects is broken if more of them are broken than fixed. For one model, it is
failing if any of them fails. False alarms are not marked.
"""


def show_map(selection: Selection, result: Evaluation | Comparison) -> None:
    """Draw the map of `result`, and beside it what the dragged area holds."""
    if (sample_map := result.map) is None:
        st.info(
            "A map takes embeddings: a vector for each sample, from any model that you like. Add "
            "them to this dataset under Data, as a table with ids or a `.npy` file. The script "
            "`examples/write_embeddings.py` writes them for texts or images.",
            icon=":material/scatter_plot:",
        )
        link("data", "Go to Data")
        return
    with st.spinner("Laying out the map, which is done once"):
        points = sample_map.points
    noun = selection.task.unit if sample_map.of_objects else "sample"
    if points.empty:
        st.info(f"None of these {plural(noun)} has an embedding. Add theirs under Data.")
        link("data", "Go to Data")
        return
    area = chosen_area(sample_map)
    left, right = st.columns([5, 2])
    with left.container(border=True):
        _show_chart(sample_map, area)
    with right:
        chosen = None if area is None else sample_map.within(*area)
        if chosen is None:
            st.markdown(f"**Drag over the map** to select the {plural(noun)} in an area.")
        elif chosen.empty:
            st.markdown(f"**No {noun} lies in this area.** Drag over another.")
        else:
            _show_chosen(selection, sample_map, chosen, noun)
        if area is not None:
            clear = partial(choices.change, "area", None)
            st.button(
                "Clear the selection", on_click=clear, type="tertiary", icon=":material/close:"
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_what_is_drawn(sample_map, noun), width="stretch")
        offer_download(lambda: points, "map")
    with st.expander("How the map is made"):
        st.markdown(_METHOD)


@lru_cache(maxsize=4)
def _drawn(sample_map: SampleMap) -> pd.DataFrame:
    """Return the points to draw, with what their tooltips show."""
    points = sample_map.drawn.astype({"status": "str"})
    if (texts := sample_map.texts(points)) is not None:
        points["text"] = [shortened(each, _LONGEST_TEXT) for each in texts.fillna("")]
    return points.reset_index(drop=True)


def _show_chart(sample_map: SampleMap, area: tuple[Span, Span] | None) -> None:
    """Draw the chart, and keep what is dragged on it in the URL.

    A chart that changes is drawn anew, which would end a drag that is under way. So it is given the
    URL's area only if that did not come from it, as after a link or the browser's Back.
    """
    state = st.session_state
    if state.get("map-key") not in state or state["map-area"] != (sample_map.digest, area):
        state["map-charts"] = state.get("map-charts", 0) + 1
        state["map-key"], state["map-first-area"] = f"map-{state['map-charts']}", area
        state["map-area"] = sample_map.digest, area
    chart = map_chart(_drawn(sample_map), sample_map.statuses, state["map-first-area"])
    st.altair_chart(chart, key=state["map-key"], on_select=partial(_keep_area, sample_map))


def _keep_area(sample_map: SampleMap) -> None:
    spans = st.session_state[st.session_state["map-key"]]["selection"].get(AREA)
    choices.change("area", area_as_choice(sample_map, spans["x"], spans["y"]) if spans else None)
    st.session_state["map-area"] = sample_map.digest, chosen_area(sample_map)


def _what_is_drawn(sample_map: SampleMap, noun: str) -> str:
    every, drawn = (each["status"].value_counts() for each in (sample_map.points, sample_map.drawn))
    if len(sample_map.drawn) == len(sample_map.points):
        parts = [f"{every[status]:,} {status}" for status in sample_map.statuses]
        words = f"Every {noun} is drawn: {listed(parts)}."
    else:
        parts = [f"{drawn[each]:,} of {every[each]:,} {each}" for each in sample_map.statuses]
        words = (
            f"A random part of the {plural(noun)} is drawn: {listed(parts)}. A drag selects all "
            "that lie in its area, drawn or not."
        )
    if sample_map.lacking:
        words += f" The map leaves out {counted(sample_map.lacking, noun)} with no embedding."
    return words


def _show_chosen(
    selection: Selection, sample_map: SampleMap, chosen: pd.DataFrame, noun: str
) -> None:
    here, everywhere = sample_map.counts(chosen), sample_map.counts(sample_map.points)
    is_comparison = BROKEN in sample_map.statuses
    st.markdown(f"**{counted(len(chosen), noun)} selected**")
    lines = [f":red[▼] {here.bad:,} {'broken' if is_comparison else 'failing'}"]
    if here.units and (others := everywhere.units - here.units):
        shares = here.bad / here.units, (everywhere.bad - here.bad) / others
        lines[0] += " ({} here, {} elsewhere)".format(*map(percent_text, shares))
    if is_comparison:
        lines.append(f":green[✚] {here.fixed:,} fixed")
    if selection.task.unit != noun:
        lines.insert(0, f"They hold {counted(here.units, selection.task.unit)}.")
    st.markdown("  \n".join(lines))
    st.caption(
        "This is not confirmed. The area was chosen after seeing the outcomes, and some areas look "
        "bad by chance. Discover tests on held-out samples."
    )
    filters: dict[str, Any] = {"area": choices.get("area"), "side": choices.get("side")}
    label = f"See its {counted(len(chosen), noun)}"
    if sample_map.of_objects:
        label = f"See its {plural(noun)} ({len(chosen):,})"
    samples_button(label, primary=True, key="area", **filters)
    if here.bad:
        kind, verb = ("Broken", "broke") if is_comparison else ("Failed", "fails")
        samples_button(f"See what {verb} ({here.bad:,})", key="bad-in-area", show=kind, **filters)
    with st.form("save-area", border=False):
        name = st.text_input("Name of the test case").strip()
        pressed = st.form_submit_button(
            "Save as a test case",
            icon=":material/bookmark_add:",
            help=plain(f"It lists these {plural(noun)}, to test later models on."),
        )
    with errors_shown():
        if pressed:
            announce(save_case(selection, sample_map.condition(chosen), name, must_pass=False))
