"""Slices as a chart and a table, for a comparison or for one model."""

import pandas as pd
import streamlit as st

from slicewise.charts.slices import change_by_slice, pass_rate_by_slice
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.wording import A_RATE, amount, interval_text, signed_text, value_text
from slicewise.core.conditions import Condition, in_words
from slicewise.core.phrases import examples
from slicewise.core.records import RunRecord
from slicewise.core.rules import SliceBy
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_MOST_DRAWN = 20
_MOST_LINKED = 3
_SMALL_SLICE = 1000


def draw_changes(selection: Selection, slices: pd.DataFrame, most: int = _MOST_DRAWN) -> None:
    drawn = slices.head(most)
    st.altair_chart(change_by_slice(drawn, selection.task.primary))
    _say_if_cut(drawn, slices)
    with st.container(horizontal=True):
        for name in slices["slice"][slices["status"] == "worse"].head(_MOST_LINKED):
            samples_button(f"See what broke in {plain(name)}", slice=name, show="Broken")


def show_worst_slices(selection: Selection, comparison: Comparison) -> None:
    if len(comparison.slices):
        draw_changes(selection, comparison.slices, most=8)
    else:
        st.caption("No slice is held to the margin. Explore some, or save them as test cases.")
    if len(must_pass := comparison.must_pass):
        st.caption("Mistakes on the test cases that must pass.")
        tables.show_table(must_pass.rename(columns=str.capitalize), "must-pass")
    link("slices", "Open the slices")


def _warn_of_other_rules(comparison: Comparison, names: pd.Series, metric: Metric) -> None:
    """A slice that is no worse in one metric may still fail another's margin, or a limit."""
    failed = comparison.blocking.query("outcome == 'fail'")
    is_drawn = (failed["kind"] == "margin") & (failed["metric"] == metric.key)
    if findings := failed["finding"][failed["slice"].isin(names) & ~is_drawn].tolist():
        more = len(findings) - _MOST_LINKED
        lines = [f"- {plain(each)}" for each in findings[:_MOST_LINKED]]
        lines += [f"- And {more:,} more, under Rules on Compare."] * (more > 0)
        st.error("\n".join(["Some slices fail a rule that the chart does not show.", *lines]))


def _beyond_the_margin_alone(slices: pd.DataFrame, metric: Metric) -> pd.Series:
    least_loss = -slices["high"] if metric.higher_is_better else slices["low"]
    margin = slices["margin"] * (1 if metric.kind == "rate" else slices["baseline"].abs())
    return slices["slice"][(slices["status"] == "undecided") & (least_loss > margin)]


def show_changes(selection: Selection, slices: pd.DataFrame, *, decides: bool) -> None:
    metric = selection.task.primary
    margin = (
        amount(slices["margin"].iloc[0], metric)
        if slices["margin"].nunique() == 1
        else "its margin"
    )
    unit = f"{selection.task.units.capitalize()}"
    draw_changes(selection, slices)
    if decides:
        _warn_of_other_rules(selection.comparison(), slices["slice"], metric)
    rows = [
        {
            "Slice": row["slice"] + " (required)" * row["required"],
            "Status": row["status"],
            "Samples": row["samples"],
            "baseline": value_text(row["baseline"], metric),
            "candidate": value_text(row["candidate"], metric),
            "Change": signed_text(row["change"], metric),
            "95% interval": interval_text(row["low"], row["high"], metric),
            **({} if unit == "Samples" else {unit: row["units"]}),
            "Broken": row["broken"],
            "Fixed": row["fixed"],
            "To settle": "" if pd.isna(row["more_samples"]) else f"{row['more_samples']:,} more",
        }
        for row in slices.to_dict("records")
    ]
    old, new = (selection.name(run) for run in selection.chosen)
    columns = dict.fromkeys(["Samples", unit, "Broken", "Fixed"], tables.count_column()) | {
        "baseline": tables.figure_column(old, f"The baseline's {metric.in_sentence}"),
        "candidate": tables.figure_column(new, f"The candidate's {metric.in_sentence}"),
        "Change": tables.figure_column(),
        "95% interval": tables.figure_column(),
        "To settle": tables.figure_column(help="About how many samples would decide it"),
    }
    shown = pd.DataFrame(rows).drop(
        columns=["To settle"] * bool(slices["more_samples"].isna().all())
    )
    tables.show_table(slices, "slices", shown=shown, columns=columns, status="Status")
    if len(doubtful := _beyond_the_margin_alone(slices, metric)):
        st.caption(
            f"{plain(examples(doubtful, 3))}: the interval lies beyond the margin, but it is "
            "undecided after allowing for the number of slices, or has too few groups."
        )
    with st.expander("What the statuses mean"):
        st.markdown(
            f"- **Worse**: shown to lose more than {margin}.\n"
            "- **Better**: shown to gain.\n"
            "- **No worse**: any loss is shown to be within that margin.\n"
            "- **Undecided**: too few samples to say, or fewer than 20 independent groups.\n\n"
            "*Worse* and *better* allow for the number of slices: by Holm's method for the "
            "suite's, and by Benjamini and Hochberg's when exploring."
        )


def show_failures(selection: Selection, slices: pd.DataFrame, among: Condition) -> None:
    """The same turned round, since it is the failures among a class that have a name."""
    turned = slices.assign(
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
    show_weaknesses(selection, turned, "Failure rate", None, downloaded=slices)


def show_weaknesses(
    selection: Selection,
    slices: pd.DataFrame,
    rate: str,
    overall: float | None,
    downloaded: pd.DataFrame | None = None,
) -> None:
    task, metric, drawn = selection.task, selection.task.primary, slices.head(_MOST_DRAWN)
    st.altair_chart(pass_rate_by_slice(drawn, rate, overall))
    _say_if_cut(drawn, slices)
    rows = [
        {
            "Slice": row["slice"],
            "Against the rest": row["status"],
            "Samples": row["samples"],
            metric.label: value_text(row["value"], metric) + _mark(row["samples"], metric),
            rate: value_text(row["pass_rate"], A_RATE),
            "95% interval": " to ".join(value_text(row[end], A_RATE) for end in ("low", "high")),
            "Failed": row["failed"],
            "Gap": signed_text(row["gap"], A_RATE),
            "Gap's interval": interval_text(row["gap_low"], row["gap_high"], A_RATE),
            "Excess failures (z)": row["poisson_z"],
        }
        for row in slices.to_dict("records")
    ]
    figures = [metric.label, rate, "95% interval", "Gap's interval"]
    columns = dict.fromkeys(figures, tables.figure_column()) | {
        "Samples": tables.count_column(),
        "Failed": tables.count_column(help=f"{task.units.capitalize()} that fail"),
        "Gap": tables.figure_column(help="This slice minus the rest, in points"),
        "Excess failures (z)": tables.decimal_column(
            help="Failures above those expected, in standard deviations (Poisson z)", digits=1
        ),
    }
    shown = pd.DataFrame(rows)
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
    return " *" if samples < _SMALL_SLICE and metric.reads_high else ""


def _say_if_cut(drawn: pd.DataFrame, slices: pd.DataFrame) -> None:
    if len(drawn) < len(slices):
        st.caption(f"The chart has the worst {len(drawn)} of {len(slices):,} slices.")
