"""The controls of the Calibration screen."""

from typing import Any

import streamlit as st

from slicewise.core.conditions import Condition
from slicewise.core.records import RunRecord
from slicewise.core.settings import CalibrationSettings
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import choose_slice

_MOST_BINS = 100


def choose_calibration(
    selection: Selection,
) -> tuple[list[RunRecord], Condition | None, CalibrationSettings]:
    runs = {run.id: run for run in selection.runs}
    chosen = list(dict.fromkeys(run.id for run in selection.chosen))
    cells = st.columns([4, 3, 1.8, 2.2, 2], vertical_alignment="bottom")
    ids = cells[0].multiselect(
        "Models",
        list(runs),
        chosen,
        lambda run: selection.name(runs[run]),
        key=f"calibrated-{chosen}",
    )
    with cells[1]:
        on = choose_slice(selection, "calibration-slice")
    bins = cells[2].number_input("Bins", 1, _MOST_BINS, 15, **_kept("bins"))
    binning = _one_of(
        cells[3], "Binning", {"quantile": "Equal counts", "equal-width": "Equal widths"}
    )
    more = cells[4].popover("More options", width="stretch")
    min_score = more.number_input(
        "Score floor",
        0.0,
        1.0,
        None,
        0.05,
        placeholder="The task's own",
        help="Lower scores are left out.",
        **_kept("floor"),
    )
    ious = selection.evaluation(selection.candidate).ious
    iou = (
        more.selectbox("IoU", ious, help="What counts as right.", **_kept("iou")) if ious else None
    )
    interval = _one_of(
        more, "Intervals", {"wilson": "Wilson", "clopper-pearson": "Clopper-Pearson"}
    )
    average = _one_of(
        more, "ECE and MCE", {"micro": "Pooled (micro)", "macro": "Mean over classes (macro)"}
    )
    settings = CalibrationSettings(
        bins=bins,
        binning=binning,
        min_score=min_score,
        iou=iou,
        interval=interval,
        per_class=True,
        average=average,
    )
    return [runs[run] for run in ids], on, settings


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"calibration-{name}", "persist_state": "session"}


def _one_of(place: Any, label: str, labels: dict[str, str]) -> Any:
    return place.selectbox(label, list(labels), format_func=labels.__getitem__, **_kept(label))
