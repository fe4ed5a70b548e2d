"""The heat map of two attributes."""

import pandas as pd
import streamlit as st

from slicewise.charts.heat import PICK, heat_chart
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation, scored_model_of
from slicewise.core.analysis.slices.heat_map import MOST_VALUES
from slicewise.core.model.conditions import from_key, key_of
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.parallel import shared_cache
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import choose_slice
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import plain


def show_heat_map(selection: Selection, result: Evaluation | Comparison) -> None:
    """Draw a heat map of a metric, or of its change, over two attributes that the user picks."""
    names = result.attributes()
    if len(names) < 2:
        st.info("A heat map takes two attributes, and these samples have fewer. Add metadata.")
        link("data", "Go to Data")
        return
    if result.primary.is_blind_on is not None:
        # Such a metric cannot change within one true class, so the map would open on nothing.
        truth = columns_of(scored_model_of(selection.models()[-1]).judged.dataset).truth_columns
        names = sorted(names, key=lambda name: name in truth)
    known = result.values if isinstance(result, Evaluation) else result.candidate.values
    in_order = [result.primary, *selection.task.metrics_beside(result.primary)]
    metrics = {m.key: m for m in in_order if known.get(m.key) is not None}
    first, second, third, last = st.columns([2, 2, 2, 3])
    with first:
        rows = choices.select("Rows", "rows", {n: n for n in names}, names[0])
    with second:
        others = {n: n for n in names if n != rows}
        columns = choices.select("Columns", "columns", others, next(iter(others)))
    metrics = metrics or {result.primary.key: result.primary}
    with third:
        labels = {key: each.label for key, each in metrics.items()}
        metric = metrics[choices.select("Metric", "metric", labels, next(iter(labels)))]
    with last:
        on = choose_slice(selection)
    with st.spinner("Scoring each cell"):
        cells = _cells(result, rows, columns, metric.key, None if on is None else key_of(on))
    figure = "change" if "change" in cells else "value"
    chart = heat_chart(cells, figure, metric, (rows, columns))
    event = st.altair_chart(chart, on_select="rerun", key=f"heat-{rows}-{columns}-{figure}")
    what = f"Each cell is {metric.in_sentence}. Red is worse than the median cell"
    if figure == "change":
        unit = ", in points" if metric.kind == "rate" else ""
        what = f"Each cell is the change in {metric.in_sentence}{unit}. Red is worse"
    cut = max(cells[side].nunique() for side in ("row", "column")) >= MOST_VALUES
    cut_note = f" Only the {MOST_VALUES} most common values are shown." if cut else ""
    st.caption(
        f"{what}, and blue better. A figure in brackets is thin: it rests on fewer than "
        f"{LEAST_GROUPS} independent groups. No cell is tested, so confirm a pattern "
        f"under Discover.{cut_note}"
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        offer_download(lambda: cells.drop(columns="condition"), "heat-map")
        picked = [
            each["at"] for each in event["selection"].get(PICK, []) if each["at"] < len(cells)
        ]
        for cell in cells.iloc[picked].to_dict("records"):
            label = f"See {plain(cell['condition'])} ({counted(cell['samples'], 'sample')})"
            samples_button(label, primary=True, where=cell["condition"], side=choices.get("side"))
        if not picked:
            st.caption("Click a cell to reach its samples.")


@shared_cache(8)
def _cells(
    result: Evaluation | Comparison, rows: str, columns: str, metric: str, on: bytes | None
) -> pd.DataFrame:
    return result.heat_map(rows, columns, metric, None if on is None else from_key(on))
