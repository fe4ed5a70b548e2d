"""The table of metrics on Compare, for two models side by side or for one alone."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import (
    interval_reading,
    interval_text,
    signed_text,
    value_text,
)
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.views.compare.plots import show_plots
from slicewise.pages.views.compare.reported import show_reported
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.curves import show_curves
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import figure_column, show_table
from slicewise.pages.widgets.text import plain, show_notes

_QUICKLY_RESAMPLED = 10_000  # units
_METHOD = """
Both models are scored on the same samples, and each interval is for the *change* between them.
A pass rate such as accuracy has Tango's score interval. Other metrics are resampled, with the same
draws for both models. Where samples fail together, whole groups are drawn, and the interval is
widened by Student's t. Intervals cover the choice of test samples, not the luck of training.

The **verdict** fails if the suite or any slice is worse by more than the margin, after Holm's
correction for asking many times. It passes if nothing fails, and the suite and every required test
case are shown to be no worse than the margin. Otherwise it is undecided.
"""


def show_metrics(selection: Selection, comparison: Comparison) -> Callable[[], None]:
    """Start the table of both models' metrics, and return a function that completes it.

    The function computes the intervals and draws the full table. Where that is slow, the values are
    drawn at once without them.
    """
    place = st.container()
    with st.expander("What each metric measures"):
        meanings = (
            f"- **{plain(m.label)}**: {plain(m.meaning)}"
            for m in selection.task.metrics
            if comparison.candidate.values.get(m.key) is not None
            or comparison.baseline.values.get(m.key) is not None
        )
        st.markdown("\n".join(meanings))
    with st.expander("How this is worked out"):
        st.markdown(_METHOD)
    is_quick = "metrics" in vars(comparison) or comparison.flips.units < _QUICKLY_RESAMPLED
    if not is_quick:
        place = place.empty()
        with place.container():
            st.dataframe(
                _without_intervals(selection, comparison), hide_index=True, height="content"
            )

    def fill_in() -> None:
        table = comparison.metrics
        with place.container():
            _show_intervals(selection, table)

    return fill_in


def _without_intervals(selection: Selection, comparison: Comparison) -> pd.DataFrame:
    old, new = comparison.baseline.values, comparison.candidate.values
    rows = [
        (
            each.label,
            value_text(old[each.key], each),
            value_text(new[each.key], each),
            "resampling…",
        )
        for each in selection.task.metrics
        if each.key in old and each.key in new
    ]
    return pd.DataFrame(rows, columns=["Metric", "Baseline", "Candidate", "95% interval"])


def _show_intervals(selection: Selection, table: pd.DataFrame) -> None:
    metrics = {metric.key: metric for metric in selection.task.metrics}
    # A metric that neither model has is left to the download and the notes, as in the report.
    is_shown = table[["baseline", "candidate"]].notna().any(axis=1)
    is_shown |= table["metric"] == selection.primary.key
    rows = [_row(row, metrics[row["metric"]]) for row in table[is_shown].to_dict("records")]
    old, new = (selection.name(run) for run in selection.chosen)
    columns = {
        "baseline": figure_column(old, "The baseline"),
        "candidate": figure_column(new, "The candidate"),
        "Change": figure_column(help="Candidate minus baseline; in points for a percentage"),
        "95% interval": figure_column(),
        "Reading": st.column_config.TextColumn(width=160),
    }
    show_table(table, "metrics", shown=pd.DataFrame(rows), columns=columns, status="Reading")


def show_one_model(selection: Selection) -> None:
    """Draw the tabs for a candidate with no baseline: its metrics, plots and notes."""
    model = selection.evaluation(selection.candidate)
    metrics = {metric.key: metric for metric in selection.task.metrics}
    rows = [
        (metrics[k].label, value_text(v, metrics[k]), metrics[k].meaning)
        for k, v in model.values.items()
    ]
    shown = pd.DataFrame(rows, columns=["Metric", "Value", "What it measures"])
    views: dict[str, Callable[[], object]] = {
        "Metrics": lambda: show_table(
            model.metrics, "metrics", shown=shown, columns={"Value": figure_column()}
        ),
        **({"Your metrics": lambda: show_reported(selection)} if len(model.reported) else {}),
        **(
            {"Curves": lambda: show_curves(selection.named_models(), selection.colours)}
            if model.has_curves
            else {}
        ),
        **({"Plots": lambda: show_plots(selection)} if model.has_plots else {}),
        "Notes": lambda: show_notes(model.notes),
    }
    choices.show_tabs(views)


def _row(row: dict[Any, Any], metric: Metric) -> dict[str, str]:
    """Format a row of `Comparison.metrics` for display, with its interval read in words."""
    return {
        "Metric": metric.label,
        "baseline": value_text(row["baseline"], metric),
        "candidate": value_text(row["candidate"], metric),
        "Change": signed_text(row["change"], metric),
        "95% interval": interval_text(row["low"], row["high"], metric),
        "Reading": interval_reading(row["low"], row["high"], metric),
    }
