"""The Calibration screen: reliability curves, recalibration and decision thresholds."""

import streamlit as st

from slicewise.pages.views.calibration import reliability
from slicewise.pages.views.calibration.by_score import (
    has_only_raw_scores,
    show_outcome_rates,
    show_raw_scores,
)
from slicewise.pages.views.calibration.controls import choose_calibrations
from slicewise.pages.views.calibration.recalibration import show_recalibration
from slicewise.pages.views.calibration.thresholds import show_thresholds
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection_bar import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

heading("Calibration", "When a model says 80%, is it right 80% of the time?")
selection = choose_runs(current_workspace())
if has_only_raw_scores(selection):
    choices.show_tabs(
        {
            "By score": lambda: show_raw_scores(selection),
            "Thresholds": lambda: show_thresholds(selection),
        }
    )
    st.stop()
curves, bins, classes, by_score, recalibrate, thresholds = tabs = choices.tabs(
    ["Reliability", "Bins", "Per class", "By score", "Recalibrate", "Thresholds"]
)
with next((tab for tab in tabs if tab.open), curves):
    if thresholds.open:
        show_thresholds(selection)
        st.stop()
    if by_score.open:
        show_outcome_rates(selection)
        st.stop()
    calibrations, colours = choose_calibrations(selection)
    if recalibrate.open:
        show_recalibration(calibrations, colours)
        st.stop()
    reliability.show_confidence_summary(calibrations)
    if bins.open:
        reliability.show_bins(calibrations)
    elif classes.open:
        reliability.show_per_class(calibrations, colours)
    else:
        reliability.show_curves(calibrations, colours)
    reliability.show_errors(calibrations)
    reliability.explain(next(iter(calibrations.values())))
