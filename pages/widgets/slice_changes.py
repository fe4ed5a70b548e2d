"""Slices as a chart and a table, for a comparison or for one model."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from slicewise.charts.slices import change_by_slice, pass_rate_by_slice
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    amount,
    interval_text,
    signed_text,
    value_text,
)
from slicewise.core.model.conditions import Condition, in_words
from slicewise.core.model.records import RunRecord
from slicewise.core.model.rules import SliceBy
from slicewise.core.phrases import examples
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_MOST_DRAWN = 20
_MOST_LINKED = 3
_SMALL_SLICE = 1000


def draw_changes(
    selection: Selection,
    slices: pd.DataFrame,
    most: int = _MOST_DRAWN,
    conditions: Mapping[str, Condition] | None = None,
    metric: Metric | None = None,
) -> None:
    """Chart the change on the worst slices, with buttons to the samples that broke.

    Args:
        selection: The selected runs.
        slices: A table like `Comparison.slices`, worst first.
        most: The largest number of slices to draw.
        conditions: The condition of each slice that is not one of the suite's, by its name.
        metric: The metric that the table is of. By default, the primary one.
    """
    drawn = slices.head(most)
    show_chart(change_by_slice, drawn, metric or selection.primary)
    _say_if_cut(drawn, slices)
    with st.container(horizontal=True):
        for row in slices[slices["status"] == "worse"].head(_MOST_LINKED).to_dict("records"):
            name = row["slice"]
            label = f"See what broke in {plain(name)} ({row['broken']:,})"
            samples_button(label, slice=name, where=(conditions or {}).get(name), show="Broken")


def show_worst_slices(selection: Selection, comparison: Comparison) -> None:
    """Draw the Worst slices tab of Compare: a short chart, and the must-pass test cases."""
    one_class = comparison.slices_of_one_class()
    if len(others := without(comparison.slices, one_class)):
        draw_changes(selection, others, most=8)
    if len(one_class):
        _say_why_apart(selection, selection.primary)
        draw_changes(selection, one_class, most=8, metric=selection.task.pass_rate)
    if comparison.slices.empty:
        st.caption("No slice is held to the margin. Explore some, or save them as test cases.")
    if len(must_pass := comparison.must_pass):
        st.caption("Mistakes on the test cases that must pass.")
        tables.show_table(must_pass.rename(columns=str.capitalize), "must-pass")
    link("slices", "Open the slices")


def without(slices: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table of slices that another such table does not name."""
    return slices[~slices["slice"].isin(others["slice"])]


def _say_why_apart(selection: Selection, metric: Metric) -> None:
    instead = selection.task.pass_rate.in_sentence
    st.markdown(
        f"**Slices of one class.** {plain(metric.label)} cannot change on these, so they are "
        f"tested on {plain(instead)}."
    )


def _warn_of_other_rules(comparison: Comparison, names: pd.Series, drawn: Metric) -> None:
    """Show an error if a named slice fails a rule that is not drawn, such as a limit."""
    failures = comparison.other_failures(names)
    if findings := [c.finding for c in failures if (c.kind, c.metric) != ("margin", drawn.key)]:
        more = len(findings) - _MOST_LINKED
        lines = [f"- {plain(each)}" for each in findings[:_MOST_LINKED]]
        if more > 0:
            lines.append(f"- And {more:,} more, under Rules on Compare.")
        st.error("\n".join(["Some slices fail a rule that the chart does not show.", *lines]))


def show_changes(
    selection: Selection,
    slices: pd.DataFrame,
    metric: Metric,
    *,
    decides: bool,
    conditions: Mapping[str, Condition] | None = None,
    one_class: pd.DataFrame | None = None,
    unsaid: str = "",
) -> None:
    """Draw a metric's change on each slice, as a chart and a table.

    Args:
        selection: The selected runs, with a baseline.
        slices: A table like `Comparison.slices`.
        metric: The metric that it is of.
        decides: Whether these slices count toward the verdict. If so, any other rules that they
            fail are shown too.
        conditions: The condition of each slice that is not one of the suite's, by its name.
        one_class: The table of `Comparison.slices_of_one_class`, whose slices are drawn apart.
        unsaid: A start of the slices' names that the table leaves out, to save room.
    """
    margin = (
        amount(slices["margin"].iloc[0], metric)
        if slices["margin"].nunique() == 1
        else "its margin"
    )
    if len(others := slices if one_class is None else without(slices, one_class)):
        _show_chart_and_table(selection, others, metric, "slices", decides, conditions, unsaid)
    if one_class is not None and len(one_class):
        _say_why_apart(selection, metric)
        name, pass_rate = "slices-of-one-class", selection.task.pass_rate
        _show_chart_and_table(selection, one_class, pass_rate, name, decides, conditions)
    with st.expander("What the statuses mean"):
        st.markdown(
            f"- **Worse**: shown to lose more than {margin}.\n"
            "- **Better**: shown to gain.\n"
            "- **No worse**: any loss is shown to be within that margin.\n"
            "- **Undecided**: too few samples to say, or fewer than 20 independent groups.\n\n"
            "*Worse* and *better* allow for the number of slices: by Holm's method for the "
            "suite's, and by Benjamini and Hochberg's when exploring."
        )


def _show_chart_and_table(
    selection: Selection,
    slices: pd.DataFrame,
    metric: Metric,
    name: str,
    decides: bool,
    conditions: Mapping[str, Condition] | None,
    unsaid: str = "",
) -> None:
    """Draw one table of changes, whose download is called `name`. See `show_changes`."""
    unit = selection.task.units.capitalize()
    draw_changes(selection, slices, conditions=conditions, metric=metric)
    if decides:
        _warn_of_other_rules(selection.comparison(), slices["slice"], metric)
    rows = [
        {
            "Slice": row["slice"].removeprefix(unsaid) + (" (required)" if row["required"] else ""),
            "Status": row["status"],
            unit: row["units"],
            "baseline": value_text(row["baseline"], metric),
            "candidate": value_text(row["candidate"], metric),
            "Change": signed_text(row["change"], metric),
            "95% interval": interval_text(row["low"], row["high"], metric),
            "Broken": row["broken"],
            "Fixed": row["fixed"],
            "To settle": "" if pd.isna(row["more_samples"]) else f"{row['more_samples']:,} more",
        }
        for row in slices.to_dict("records")
    ]
    old, new = (selection.name(run) for run in selection.chosen)
    columns = dict.fromkeys([unit, "Broken", "Fixed"], tables.count_column()) | {
        "baseline": tables.figure_column(old, f"The baseline's {metric.in_sentence}"),
        "candidate": tables.figure_column(new, f"The candidate's {metric.in_sentence}"),
        "Change": tables.figure_column(),
        "95% interval": tables.figure_column(),
        "To settle": tables.figure_column(help="About how many samples would decide it"),
    }
    shown = pd.DataFrame(rows)
    if slices["more_samples"].isna().all():
        shown = shown.drop(columns="To settle")
    tables.show_table(slices, name, shown=shown, columns=columns, status="Status")
    if doubtful := selection.comparison().undecided_beyond_margin(slices, metric):
        st.caption(
            f"{plain(examples(doubtful, 3))}: the interval lies beyond the margin, but it is "
            "undecided after allowing for the number of slices, or has too few groups."
        )


def show_failures(
    selection: Selection, slices: pd.DataFrame, metric: Metric, among: Condition
) -> None:
    """Draw one model's slices as `show_weaknesses` does, but with failure rates.

    Within one true class, the failure rate is the familiar figure: the false positive rate or the
    miss rate.

    Args:
        selection: The selected runs.
        slices: A table like `Evaluation.slices`.
        metric: The metric in its `value` column.
        among: The condition that the slices were restricted to.
    """
    failure_rates = slices.assign(
        pass_rate=1 - slices["pass_rate"],
        low=1 - slices["high"],
        high=1 - slices["low"],
        gap=-slices["gap"],
        gap_low=-slices["gap_high"],
        gap_high=-slices["gap_low"],
    )
    st.caption(
        f"Among {plain(in_words(among))}. If that is a true class, the failure rate is the false "
        "positive rate for the negative one, and the miss rate for any other."
    )
    show_weaknesses(selection, failure_rates, metric, "Failure rate", None, downloaded=slices)


def show_weaknesses(
    selection: Selection,
    slices: pd.DataFrame,
    metric: Metric,
    rate: str,
    overall: float | None,
    downloaded: pd.DataFrame | None = None,
) -> None:
    """Draw one model's rate on each slice against the rest, as a chart and a table.

    Args:
        selection: The selected runs.
        slices: A table like `Evaluation.slices`.
        metric: The metric in its `value` column.
        rate: The label of its `pass_rate` column.
        overall: The rate on all samples, to mark on the chart, if any.
        downloaded: The table to download, if it is not `slices`.
    """
    task, drawn = selection.task, slices.head(_MOST_DRAWN)
    show_chart(pass_rate_by_slice, drawn, rate, overall)
    _say_if_cut(drawn, slices)
    rows = [
        {
            "Slice": row["slice"],
            "Against the rest": row["status"],
            "Samples": row["samples"],
            metric.label: value_text(row["value"], metric) + _mark(row["samples"], metric),
            rate: value_text(row["pass_rate"], A_RATE),
            "Failed": row["failed"],
            "Gap": signed_text(row["gap"], A_RATE),
            "Gap's interval": interval_text(row["gap_low"], row["gap_high"], A_RATE),
            "z": row["poisson_z"],
        }
        for row in slices.to_dict("records")
    ]
    # A line has no room for the rate's own interval, which the chart and the download have.
    figures = [metric.label, rate, "Gap's interval"]
    columns = dict.fromkeys(figures, tables.figure_column()) | {
        "Samples": tables.count_column(),
        "Failed": tables.count_column(help=f"{task.units.capitalize()} that fail"),
        "Gap": tables.figure_column(help="This slice minus the rest, in points"),
        "z": tables.decimal_column(
            help="Failures above those expected, in standard deviations (Poisson z)", digits=1
        ),
    }
    shown = pd.DataFrame(rows)
    if metric.label != rate:  # the primary metric takes its room
        shown = shown.drop(columns="z")
    whole = slices if downloaded is None else downloaded
    tables.show_table(whole, "slices", shown=shown, columns=columns, status="Against the rest")
    if any(_mark(samples, metric) for samples in slices["samples"]):
        st.caption(f"\\* On under {_SMALL_SLICE:,} samples, one model's {metric.label} reads high.")
    with st.expander("What the statuses mean"):
        st.markdown(
            f"{task.pass_rule} Each slice's pass rate is tested against that of all other samples, "
            "by Fisher's test with Newcombe's interval. **Weaker** and **stronger** allow for the "
            "number of slices, by Benjamini and Hochberg's method. With fewer than 20 independent "
            "groups on either side, a slice is **undecided**."
        )


def show_every_metric(
    selection: Selection, runs: list[RunRecord], slice_by: SliceBy, among: Condition | None
) -> None:
    """Draw a table of every metric, with a row for each slice and model.

    Args:
        selection: The selected suite and settings.
        runs: The runs to include.
        slice_by: The columns to slice by. If empty, the suite's slices are used.
        among: A condition to restrict the samples to, if any.
    """
    each = {
        selection.name(r): selection.evaluation(r).metrics_by_slice(slice_by, among) for r in runs
    }
    table = pd.concat(each, names=["model"]).sort_index(
        level=1, sort_remaining=False, kind="stable"
    )
    before = {
        "slice": st.column_config.TextColumn("Slice", pinned=True),
        "model": "Model",
        "samples": tables.count_column("Samples"),
    }
    table = table.reset_index("model").reset_index(drop=True)
    tables.show_metric_columns(table, "metrics-by-slice", before, selection.task.metrics)


def _mark(samples: int, metric: Metric) -> str:
    """Return a footnote mark if a slice is small enough to bias the metric upward."""
    return " *" if samples < _SMALL_SLICE and metric.reads_high else ""


def _say_if_cut(drawn: pd.DataFrame, slices: pd.DataFrame) -> None:
    if len(drawn) < len(slices):
        st.caption(f"The chart has the worst {len(drawn)} of {len(slices):,} slices.")
