"""Tables and curves of several models' calibration, which each function takes by model name."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import streamlit as st

from slicewise.charts.reliability import HEIGHT, reliability_curves, score_histogram
from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.percentages import percent_text, points_text
from slicewise.core.readers.columns.labels import in_natural_order
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.text import plain

Calibrations = Mapping[str, Calibration]

_USUAL_WORST, _MOST_WORST = 5, 10_000
_ERRORS = {
    "model": "Model",
    "class": "Class",
    "ece": tables.decimal_column("ECE", "The average gap between confidence and being right"),
    "noise_floor": tables.decimal_column("Noise floor", "A perfect model's ECE on so many scores"),
    "mce": tables.decimal_column("MCE", "The largest gap in any bin"),
    "count": tables.count_column("Scores"),
}
_BINS = {
    "model": "Model",
    "bin_id": "Bin",
    "score_lo": tables.decimal_column("Scores from"),
    "score_hi": tables.decimal_column("Scores to"),
    "mean_score": tables.decimal_column("Mean score"),
    "accuracy": tables.decimal_column("Accuracy", digits=3),
    "count": tables.count_column("Count"),
    "gap": tables.decimal_column("Gap", "Accuracy minus mean score", digits=3),
    "ci_lo": tables.decimal_column("Interval from", digits=3),
    "ci_hi": tables.decimal_column("Interval to", digits=3),
}


def show_confidence_summary(calibrations: Calibrations) -> None:
    """Write a line for each model with its mean confidence, its accuracy and its typical gap."""
    lines = []
    for name, calibration in calibrations.items():
        bins = calibration.table.query("count > 0")
        said, right = (
            np.average(bins[c], weights=bins["count"]) for c in ("mean_score", "accuracy")
        )
        gap = bins["gap"].abs() @ bins["count"] / calibration.count
        lines.append(
            f"**{plain(name)}** says {percent_text(said, 0)} on average, and that comes true "
            f"{percent_text(right, 0)} of the time. A score is typically {points_text(gap)} points "
            "off."
        )
    st.markdown("  \n".join(lines))


def show_errors(calibrations: Calibrations) -> None:
    """Draw a table of each model's ECE, noise floor, MCE and number of scores."""
    rows = [(name, c.ece, c.noise_floor, c.mce, c.count) for name, c in calibrations.items()]
    table = pd.DataFrame(rows, columns=["model", "ece", "noise_floor", "mce", "count"])
    tables.show_table(table, "calibration", columns=_ERRORS)


def show_curves(
    calibrations: Calibrations, colours: Mapping[str, str], label: str | None = None
) -> None:
    """Draw the reliability curves, beside a histogram of each model's scores.

    Args:
        calibrations: Each model's calibration, by name.
        colours: Each model's colour, by name.
        label: The class to draw. By default, all classes are pooled.
    """
    bins = _stacked(calibrations, lambda c: c.table if label is None else c.table_for(label))
    left, right = st.columns([3, 2])
    with left:
        show_chart(reliability_curves, bins, colours)
    counts = _stacked(calibrations, lambda c: c.histogram(label))
    height = max(HEIGHT // len(colours), 180)
    for model, colour in colours.items():
        with right:
            show_chart(score_histogram, counts, model, colour, height=height)


def show_bins(calibrations: Calibrations) -> None:
    """Draw a table with a row for each bin of each model."""
    tables.show_table(_stacked(calibrations, lambda c: c.table), "reliability", columns=_BINS)


def show_per_class(calibrations: Calibrations, colours: Mapping[str, str]) -> None:
    """Draw a table of the worst-calibrated classes, and the curves of a chosen class."""
    classes = in_natural_order(set(_stacked(calibrations, lambda c: c.per_class)["class"]))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        asked = choices.number(
            "Worst classes of each model",
            "worst",
            low=1,
            high=_MOST_WORST,
            placeholder=str(_USUAL_WORST),
            width=240,
        )
        every = choices.toggle("Show every class", "every")
    k = int(asked or _USUAL_WORST)
    worst = _stacked(calibrations, lambda c: c.worst(len(classes) if every else k))
    tables.show_table(worst, "calibration-per-class", columns=_ERRORS)
    labels = {each: each for each in classes}
    label = choices.select("Curve of the class", "curve", labels, worst["class"][0], width=240)
    show_curves(calibrations, colours, label)


def explain(shown: Calibration) -> None:
    """Write a caption on the settings behind a calibration, and on how to read ECE and MCE."""
    settings = shown.settings
    overlap = f", and are right at IoU {shown.iou:g}" if shown.iou else ""
    averaged = ", averaged over classes" if settings.average == "macro" else ""
    counted = f"Scores of {shown.min_score:g} and up" if shown.min_score else "All scores"
    st.caption(
        f"{counted} are used{overlap}. Bars are 95% {settings.interval.title()} "
        "intervals. ECE is the average gap to the diagonal"
        f"{averaged}, and MCE the largest. Even a "
        "perfect model shows an ECE near the noise floor, so a small difference between models "
        "says little."
    )


def _stacked(
    calibrations: Calibrations, table: Callable[[Calibration], pd.DataFrame]
) -> pd.DataFrame:
    """Concatenate one table from each calibration, adding a `model` column."""
    each = {name: table(calibration) for name, calibration in calibrations.items()}
    return pd.concat(each, names=["model"]).reset_index("model").reset_index(drop=True)
