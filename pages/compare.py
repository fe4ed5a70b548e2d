"""The Compare screen: the verdict on a candidate against its baseline, and the evidence."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from slicewise.pages.views.compare.classes import show_classes
from slicewise.pages.views.compare.error_types import show_error_types
from slicewise.pages.views.compare.judge import show_judge
from slicewise.pages.views.compare.metric_table import show_metrics, show_one_model
from slicewise.pages.views.compare.one_slice import show_one_slice
from slicewise.pages.views.compare.plots import show_plots
from slicewise.pages.views.compare.reported import show_reported
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.curves import show_curves
from slicewise.pages.widgets.decisions import offer_decision, offer_report, show_decision
from slicewise.pages.widgets.doubts_and_losses import offer_accepting, show_doubts
from slicewise.pages.widgets.flips import show_flips
from slicewise.pages.widgets.history import show_drift
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.selection_bar import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.slice_changes import show_worst_slices
from slicewise.pages.widgets.slice_choice import a_slice, chosen_slice
from slicewise.pages.widgets.tested_slices import prepare_slices
from slicewise.pages.widgets.text import heading, show_notes
from slicewise.pages.widgets.verdict import (
    link_to_samples,
    reserve_verdict,
    show_checks,
    show_headline_figures,
    show_verdict,
    show_warnings,
    warn_of_findings,
)

heading("Compare", "May the candidate replace the baseline?")
selection = choose_runs(current_workspace())
if selection.baseline is None:
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_decision(selection)
        report = st.container(horizontal=True, width="content")
    decision = show_decision(selection)
    with report:
        offer_report(selection, decision)
    st.info("Choose a baseline above to get a verdict. A first model can be approved with none.")
    show_doubts(selection)
    show_warnings(selection.result())
    link("runs", "Run another model")
    show_one_model(selection)
    st.stop()

comparison = selection.comparison()
# What takes long is filled in last, so that the rest can be read and used meanwhile.
verdict, later = st.container(), list[Callable[[], object]]()
with verdict:
    banner = reserve_verdict(comparison)
with st.container(horizontal=True, vertical_alignment="center"):
    offer_decision(selection)
    accepting = st.container(width="content")
    report = st.container(horizontal=True, vertical_alignment="center", width="content")
decided = st.container()
on_slice = st.container()
with on_slice:
    chosen = chosen_slice(selection)
show_headline_figures(selection, comparison)
links, warnings = st.container(), st.container()


def after_the_verdict(show: Callable[[], object]) -> None:
    """Reserve a place on the screen now, and call `show` in it once the verdict is drawn."""
    place = st.container()

    def fill_in() -> None:
        with place, st.spinner("Resampling the slices"):
            show()

    later.append(fill_in)


views: dict[str, Callable[[], object]] = {
    "Metrics": lambda: later.append(show_metrics(selection, comparison)),
    "Worst slices": lambda: after_the_verdict(lambda: show_worst_slices(selection, comparison)),
    "Rules": lambda: after_the_verdict(lambda: show_checks(comparison, selection.suite)),
}
if selection.task.has_pass_rule:
    views["Broken and fixed"] = lambda: show_flips(selection, comparison)
if comparison.candidate.has_objects:
    views["Why it failed"] = lambda: show_error_types(selection, comparison, a_slice(selection))
if comparison.baseline.has_curves or comparison.candidate.has_curves:
    views["Curves"] = lambda: show_curves(selection.named_models(), selection.colours)
if comparison.candidate.has_classes:
    views["Classes"] = lambda: show_classes(selection, comparison, a_slice(selection))
if comparison.judge:
    views["Judge"] = lambda: show_judge(selection, comparison)
if len(comparison.reported):
    views["Your metrics"] = lambda: show_reported(selection)
if comparison.candidate.has_plots:
    views["Plots"] = lambda: show_plots(selection)
views["Notes"] = lambda: show_notes(comparison.notes)
choices.show_tabs(views)

with verdict:
    show_verdict(comparison, map(selection.name, selection.chosen), banner)
    show_doubts(selection)
if chosen is not None:
    with on_slice:
        show_one_slice(selection, chosen)
with decided:
    decision = show_decision(selection)
with report:
    offer_report(selection, decision)
with accepting:
    offer_accepting(selection, comparison)
with links:
    link_to_samples(comparison)
with warnings:
    warn_of_findings(comparison)
    drift = selection.workspace.history.drift(
        selection.suite,
        selection.candidate,
        settings=replace(selection.settings, baseline_threshold=None),
        configuration=selection.configuration,
    )
    if drift is not None and drift.baseline.model != comparison.baseline.model:
        show_drift(drift, quietly=True)
for fill_in in later:
    fill_in()
prepare_slices(selection)
