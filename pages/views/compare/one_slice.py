"""The figures of the slice that the URL names, under the verdict on Compare."""

import pandas as pd
import streamlit as st

from slicewise.core.analysis.scoring.wording import interval_text, signed_text, value_text
from slicewise.core.phrases import counted
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.navigation import samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import ChosenSlice
from slicewise.pages.widgets.text import plain
from slicewise.report.ranking_text import SYMBOLS

_COLOURS = {"worse": "red", "undecided": "orange", "no worse": "blue", "better": "green"}


def show_one_slice(selection: Selection, chosen: ChosenSlice) -> None:
    """Draw both models' figures on a slice, with buttons to its samples and to clear it."""
    comparison, metric = selection.comparison(), selection.primary
    is_of_suite = chosen.name in comparison.slice_names
    row = comparison.on_slice(chosen.name if is_of_suite else chosen.condition)
    if is_of_suite:
        one_class = comparison.slices_of_one_class()
        if len(own := one_class[one_class["slice"] == chosen.name]):
            row, metric = own.iloc[0], selection.task.pass_rate
    old, new = map(selection.name, selection.chosen)
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"#### On {plain(chosen.name)} {_badge(row['status'])}", width="stretch")
            st.button(
                "Clear the slice",
                on_click=choices.change,
                args=("slice", None),
                type="tertiary",
                icon=":material/close:",
            )
        before, after = (plain(value_text(row[side], metric)) for side in ("baseline", "candidate"))
        words = f"{plain(metric.label)} is **{before}** for {plain(old)} and **{after}** for "
        words += f"{plain(new)}."
        if pd.notna(row["change"]):
            words += f" The change is **{plain(signed_text(row['change'], metric) + metric.unit)}**"
            if pd.notna(row["low"]):
                words += f" (95% interval {plain(interval_text(row['low'], row['high'], metric))})"
            words += "."
        st.markdown(words + _on_another_metric(selection, chosen))
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            within = choices.slice_in_url()
            label = f"See what broke here ({row['broken']:,})"
            samples_button(label, primary=True, show="Broken", **within)
            samples_button(f"See what was fixed here ({row['fixed']:,})", show="Fixed", **within)
            with st.popover("Every metric", type="tertiary"):
                _show_every_metric(selection, chosen)
        role = "" if is_of_suite else " It is not one of the suite's."
        size = counted(row["samples"], "sample")
        if comparison.candidate.has_objects:
            size = f"{counted(row['units'], selection.task.unit)}, among {size}"
        st.caption(
            f"The slice has {size}.{role} The verdict above and the cards below are of the whole "
            "suite."
        )


def _on_another_metric(selection: Selection, chosen: ChosenSlice) -> str:
    """Return a sentence on the metric that the URL names, as a cell of the matrix does."""
    others = {each.key: each for each in selection.task.metrics_beside(selection.primary)}
    if (metric := others.get(choices.get("metric") or "")) is None:
        return ""
    old, new = (
        plain(value_text(model.values_on(chosen.condition).get(metric.key), metric))
        for model in selection.models()
    )
    return f" {plain(metric.label)} goes from **{old}** to **{new}**."


def _show_every_metric(selection: Selection, chosen: ChosenSlice) -> None:
    old, new = (model.values_on(chosen.condition) for model in selection.models())
    metrics = [each for each in selection.task.metrics if each.key in old and each.key in new]
    rows = [(each.key, old[each.key], new[each.key]) for each in metrics]
    shown = [(m.label, value_text(old[m.key], m), value_text(new[m.key], m)) for m in metrics]
    sides = ["baseline", "candidate"]
    names = map(selection.name, selection.chosen)
    with st.container(width=480):
        tables.show_table(
            pd.DataFrame(rows, columns=["metric", *sides]),
            "metrics-on-slice",
            shown=pd.DataFrame(shown, columns=["Metric", *sides]),
            columns=dict(zip(sides, map(tables.figure_column, names), strict=True)),
        )


def _badge(status: str) -> str:
    return f":{_COLOURS[status]}-badge[{SYMBOLS[status]} {status}]"
