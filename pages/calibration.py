import streamlit as st

from slicewise.pages.widgets import calibration_views as views
from slicewise.pages.widgets.calibration_controls import choose_calibration
from slicewise.pages.widgets.selection import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading, plain

heading("Calibration", "When a model says 80%, is it right 80% of the time?")
selection = choose_runs(current_workspace())
runs, on, settings = choose_calibration(selection)

calibrations, colours = {}, {}
for run in runs:
    name, calibration = selection.name(run), selection.evaluation(run).calibration(settings, on)
    if calibration is None:
        st.info(f"{plain(name)} states no probabilities, as with labels alone or raw scores.")
    elif not calibration.count:
        st.info(f"{plain(name)} has no score here. Lower the score floor, or choose another slice.")
    else:
        calibrations[name], colours[name] = calibration, selection.colour(run)
if not runs:
    st.info("Choose at least one model above.")
if not calibrations:
    st.stop()

views.show_errors(calibrations)
curves, bins, classes = st.tabs(
    ["Reliability", "Bins", "Per class"], key="calibration-tab", on_change="rerun"
)
if curves.open:
    with curves:
        views.show_curves(calibrations, colours)
if bins.open:
    with bins:
        views.show_bins(calibrations)
if classes.open:
    with classes:
        views.show_per_class(calibrations, colours)

shown = next(iter(calibrations.values()))
st.caption(
    f"Scores of {shown.min_score:g} and up{f', right at IoU {shown.iou:g}' if shown.iou else ''}. "
    f"Bars are 95% {settings.interval.title()} intervals. ECE is the average gap to the diagonal"
    f"{', averaged over classes' * (settings.average == 'macro')}, and MCE the largest. Even a "
    "perfect model shows an ECE near the noise floor, so a small difference between models says "
    "little."
)
