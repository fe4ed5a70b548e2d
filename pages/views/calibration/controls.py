"""The controls of the Calibration screen."""

from typing import Any

import streamlit as st

from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.model.conditions import Condition
from slicewise.core.model.records import RunRecord
from slicewise.core.model.settings import DEFAULT_BINS, CalibrationSettings
from slicewise.core.phrases import listed
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import choose_slice
from slicewise.pages.widgets.text import plain

_MOST_BINS = 100
_BINNINGS = {"quantile": "Equal counts", "equal-width": "Equal widths"}
_INTERVALS = {"wilson": "Wilson", "clopper-pearson": "Clopper-Pearson"}
_AVERAGES = {"micro": "Pooled (micro)", "macro": "Mean over classes (macro)"}


def choose_calibrations(selection: Selection) -> tuple[dict[str, Calibration], dict[str, str]]:
    """Draw the controls, and compute the calibration of each chosen model.

    The script stops here if no chosen model has scores to calibrate.

    Returns:
        Each model's calibration, and each model's colour, both by the model's name.
    """
    runs, on, settings = _choose(selection)
    calibrations, colours, lacking = {}, {}, []
    for run in runs:
        name, found = selection.name(run), selection.evaluation(run).calibration(settings, on)
        if found is None:
            lacking.append(name)
        elif not found.count:
            st.info(f"{plain(name)} has no score here. Lower the floor, or choose another slice.")
        else:
            calibrations[name], colours[name] = found, selection.colour(run)
    if lacking:
        st.info(
            f"There are no probabilities from {plain(listed(lacking))} on this suite. Calibration "
            "needs a stated confidence, from 0 to 1, in answers that the ground truth can check. "
            "If a raw score stands for a chance, scale it to that range. By score shows the "
            "outcome rate at any score."
        )
    if not runs:
        st.info("Choose at least one model above.")
    if not calibrations:
        st.stop()
    return calibrations, colours


def _choose(
    selection: Selection,
) -> tuple[list[RunRecord], Condition | None, CalibrationSettings]:
    """Draw the controls, and return the chosen runs, slice and settings."""
    runs = {str(run.id): run for run in selection.runs}
    names = {key: selection.name(run) for key, run in runs.items()}
    chosen = [str(run.id) for run in selection.chosen]
    # In a narrow window the row wraps, where columns would cut the names short.
    row = st.container(horizontal=True, vertical_alignment="bottom")
    cells = [row.container(width=width) for width in (340, 280, 90, 150, 140)]
    with cells[0]:
        ids = choices.multiselect("Models", "calibrated", names, chosen)
    with cells[1]:
        on = choose_slice(selection)
    with cells[2]:
        bins = choices.number("Bins", "bins", low=1, high=_MOST_BINS, placeholder=str(DEFAULT_BINS))
    with cells[3]:
        binning = _one_of("Binning", "binning", _BINNINGS)
    with cells[4].popover("More options", width="stretch"):
        min_score = choices.number(
            "Score floor",
            "floor",
            low=0.0,
            high=1.0,
            step=0.05,
            placeholder="The task's own",
            help="Lower scores are left out.",
        )
        model = selection.evaluation(selection.candidate)
        ious = {f"{iou:g}": f"{iou:g}" for iou in model.ious}
        settings = CalibrationSettings(
            bins=int(bins or DEFAULT_BINS),
            binning=binning,
            min_score=min_score,
            iou=float(choices.select("IoU", "iou", ious, f"{model.pass_iou:g}")) if ious else None,
            interval=_one_of("Intervals", "interval", _INTERVALS),
            per_class=True,
            average=_one_of("ECE and MCE", "average", _AVERAGES),
        )
    return [runs[run] for run in ids], on, settings


def _one_of(label: str, key: str, labels: dict[str, str]) -> Any:
    return choices.select(label, key, labels, next(iter(labels)))
