"""The Over time tab: a metric of each model by day, week or month."""

from collections.abc import Mapping
from typing import cast

import streamlit as st

from slicewise.charts.breakdowns import metric_over_time
from slicewise.core.analysis.breakdown.wording import periods_as_text
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.periods import PERIODS, Period
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.pages.views.slices.figures import choose_figure, show_figures
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.text import errors_shown, plain


def show_over_time(result: Evaluation | Comparison, colours: Mapping[str, str]) -> None:
    """Draw a metric by period, for the one or two models whose colours are given by name."""
    for reason in result.unread_dates:
        st.warning(plain(reason), icon=":material/event_busy:")
    if not (columns := result.date_columns):
        st.info("To follow a model over time, add metadata with a column of dates.")
        link("data", "Go to Data")
        return
    with errors_shown():
        with st.container(horizontal=True):
            names = {name: name for name in columns}
            column = choices.select("Dates", "dates", names, columns[0], width=200)
            metric = choose_figure(result.figures, result.usual_figure, "time_metric")
            periods: dict[str, str] = {each: each.capitalize() for each in PERIODS}
            usual = result.over_time(column).period
            period = cast(Period, choices.select("By", "period", periods, usual, width=140))
        with st.spinner("Scoring each period"):
            timeline = result.over_time(column, period, metric.key)
            table = timeline.table
        show_chart(metric_over_time, table, metric, colours)
        remarks = ["No period is tested here. Discover can find the date at which a loss began."]
        if table["thin"].any():
            remarks.append(f"A pale point rests on under {LEAST_GROUPS} independent groups.")
        if timeline.undated:
            remarks.append(f"Left out, with no date: {counted(timeline.undated, 'sample')}.")
        st.caption(" ".join(remarks))
        show_figures(table, "over-time", periods_as_text(table, metric), list(colours))
        sizes = dict(zip(table["period"], table["samples"], strict=True))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            names = {name: name for name in sizes}
            name = choices.select(periods[period], "during", names, list(names)[-1], width=200)
            label = f"See its {counted(sizes[name], 'sample')}"
            samples_button(label, where=timeline.condition_of(name), side=choices.get("side"))
