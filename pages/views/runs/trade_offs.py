"""The Trade-offs tab of Runs: two figures of every model, and their Pareto front."""

import streamlit as st

from slicewise.charts.trade_off import trade_off_chart
from slicewise.core.phrases import examples
from slicewise.pages.views.runs.lineup import Shown
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import plain


def show_trade_offs(shown: Shown) -> None:
    """Draw selectboxes for two metrics or numbers from the models' metadata, and their scatter."""
    ranking = shown.ranking
    metrics = {each.key: each for each in ranking.metrics}
    numbers = [key for key in ranking.numbers if key not in metrics]
    labels = {key: key for key in numbers} | {key: each.title for key, each in metrics.items()}
    if ranking.best is None or len(labels) < 2:
        st.info("A trade-off takes models that rank, and two figures of each.")
        return
    others = (key for key in labels if key != shown.metric.key)
    usual = next(
        (key for key in others if key in numbers or ranking.value(ranking.best, key) is not None),
        shown.metric.key,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        x = choices.select("Across", "x", labels, usual, width=200)
        y = choices.select("Up", "y", labels, shown.metric.key, width=200)
        free = {key: key for key in (x, y) if key in numbers}
        more_is_better = []
        if free:
            more_is_better = choices.multiselect(
                "More is better for", "higher", free, placeholder="Neither", width=200
            )
    points = ranking.trade_off(x, y, higher_is_better=more_is_better)
    factors = [metrics[key].factor if key in metrics else 1 for key in (x, y)]
    scaled = points.assign(x=points["x"] * factors[0], y=points["y"] * factors[1])
    across, up = (
        labels[key] + (", in percent" if key in metrics and metrics[key].kind == "rate" else "")
        for key in (x, y)
    )
    ink = "#e6eaf0" if st.context.theme.type == "dark" else "#1b2430"
    st.altair_chart(trade_off_chart(scaled, (across, up), shown.colours, ink, ranking.baseline))
    remark = (
        "A filled point is a best trade-off: no other model is as good in both, and better in one."
    )
    if len(lacking := points["model"][points[["x", "y"]].isna().any(axis=1)]):
        remark += f" Left out for lack of a figure: {plain(examples(lacking))}."
    st.caption(remark)
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_download(lambda: points.rename(columns={"x": x, "y": y}), "trade-off")
        if not numbers and not any(each.is_rough for each in metrics.values()):
            link("models", "Add a latency or a cost to each model's metadata")
