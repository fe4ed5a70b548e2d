"""The suite's slices, or those of any columns, and what is inside each."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.charts.slices import metric_by_slice
from slicewise.core.analysis.breakdown.wording import slices_as_text
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.scope import On
from slicewise.core.model.conditions import AllOf, key_of
from slicewise.core.model.records import RunRecord
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.views.slices.figures import choose_figure, show_figures
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.flips import show_flipped_units, show_units
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_changes import (
    show_changes,
    show_every_metric,
    show_failures,
    show_weaknesses,
)
from slicewise.pages.widgets.slice_choice import choose_among, chosen_slice
from slicewise.pages.widgets.tested_slices import first_to_explore, tested_slices
from slicewise.pages.widgets.text import plain

_MOST_DRAWN = 20


def show_slices(selection: Selection, run: RunRecord | None) -> None:
    """Draw the Slices tab for one run, or for the comparison if `run` is None."""
    candidate = selection.candidate
    offered = selection.workspace.datasets.slice_columns(
        candidate.dataset, candidate.dataset_version
    )
    evaluation = selection.evaluation(run or candidate)
    with st.container(horizontal=True):
        columns = choices.multiselect(
            "Explore other slices",
            "explore",
            {name: name for name in offered},
            placeholder="Choose columns",
            help="One slice for each value, or each combination. They do not change the verdict.",
        )
        metric = _choose_metric(selection, evaluation if run else None)
        among = choose_among(selection) if run else None
    is_usual = metric.is_pass_rate if run else metric == selection.primary
    result = evaluation if run else selection.comparison()
    if not columns and not evaluation.slice_names and (column := first_to_explore(offered)):
        columns = [column]
        st.caption(
            plain(f"The suite has no slices, so these are by {column}. They are for exploring.")
        )
    slice_by = [columns] if columns else []
    conditions = evaluation.conditions_by(slice_by)
    with st.spinner("Weighing the evidence"):
        tested = None if is_usual else metric.key
        key = None if among is None else key_of(among)
        slices = tested_slices(result, tested, tuple(columns), key)
    if slices.empty:
        st.info("There are no slices yet. Choose columns above, open Discover, or save test cases.")
        link("suites", "Go to Suites")
        return
    if run and not is_usual:
        _show_against_the_rest(slices, metric)
    elif among is not None:
        show_failures(selection, slices, evaluation.primary, among)
    elif run:
        show_weaknesses(
            selection,
            slices,
            evaluation.primary,
            selection.task.pass_rate_label,
            evaluation.pass_rate,
        )
    else:
        show_changes(
            selection,
            slices,
            metric,
            decides=is_usual and not columns,
            conditions=conditions,
            one_class=selection.comparison().slices_of_one_class(tested, slice_by),
        )

    every = st.expander("Every metric, by slice", key="every-metric", on_change="rerun")
    if every.open:
        with every:
            show_every_metric(selection, [run] if run else selection.chosen, slice_by, among)

    st.subheader("Inside a slice", anchor=False)
    names = {name: name for name in slices["slice"]}
    if linked := chosen_slice(selection):
        names[linked.name] = linked.name
    name = choices.select("Slice", "slice", names, next(iter(names)), width=420)
    on: On
    if linked:
        on, link_to = linked.condition, choices.slice_in_url()
    else:
        on, link_to = conditions.get(name) or name, {"slice": name, "where": conditions.get(name)}
    if among is not None:
        own = evaluation.condition_of(on) if isinstance(on, str) else on
        on = among if own is None else AllOf([own, among])
        link_to = {"where": on}
    if run:
        _show_failures_inside(selection, evaluation.failures(on), link_to)
    else:
        show_flipped_units(selection.comparison(), on, link_to)


def _choose_metric(selection: Selection, alone: Evaluation | None) -> Metric:
    """Draw the choice of the metric that the slices are tested on, for one model or for two."""
    if alone is None:
        return choose_figure(selection.comparison().testable_metrics, selection.primary, "tested")
    is_chosen = alone.primary != selection.task.primary
    usual = alone.usual_figure if is_chosen else selection.task.pass_rate
    return choose_figure(alone.figures, usual, "tested")


def _show_against_the_rest(slices: pd.DataFrame, metric: Metric) -> None:
    show_chart(metric_by_slice, slices.head(_MOST_DRAWN), metric)
    show_figures(slices, "slices", slices_as_text(slices, metric))
    st.caption(
        f"The chart has up to {_MOST_DRAWN} slices. Each is tested against all other samples, "
        "allowing for their number. One is undecided if the metric rests on under 20 independent "
        "groups on either side, if it reads high on few samples, or if the slice picks objects."
    )


def _show_failures_inside(
    selection: Selection, failures: pd.DataFrame, link_to: Mapping[str, Any]
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"The {selection.task.units} that fail.", width="content")
        label = f"See them one by one ({len(failures):,})"
        samples_button(label, primary=True, show="Failed", side=choices.get("side"), **link_to)
    show_units(failures, "failures")
