"""The Recalibrate tab: the effect of recalibrating a model, and a download of the mapping."""

import json
from collections.abc import Mapping

import pandas as pd
import streamlit as st

from slicewise.charts.reliability import reliability_curves
from slicewise.charts.style import GUIDE
from slicewise.core.analysis.calibration.recalibration import FOLDS, METHODS, Recalibration
from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.percentages import points_text
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.text import plain

_NAMES = {"temperature": "Temperature", "platt": "Platt", "isotonic": "Isotonic"}
_READINGS = {
    "better": (st.success, "makes the probabilities better"),
    "worse": (st.error, "makes the probabilities worse, so leave them alone"),
    "no clear difference": (st.info, "is not shown to help"),
}
_COLUMNS = {
    "method": "Method",
    "ece": tables.decimal_column("ECE"),
    "noise_floor": tables.decimal_column("Noise floor", "A perfect model's ECE on so many scores"),
    "brier": tables.decimal_column("Brier", "The squared error of the stated score"),
    "reading": "Effect",
}


def show_recalibration(calibrations: Mapping[str, Calibration], colours: Mapping[str, str]) -> None:
    """Fit each recalibration method to a chosen model, and draw its curve before and after.

    Args:
        calibrations: Each model's calibration, by name.
        colours: Each model's colour, by name.
    """
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = {name: name for name in calibrations}
        last = list(models)[-1]
        model = choices.select("Model to recalibrate", "recalibrated", models, last, width=240)
        with st.spinner("Fitting"):
            fits = [calibrations[model].recalibrate(each) for each in METHODS]
        named = {_NAMES[fit.method]: fit for fit in fits}
        methods: dict[str, str] = {fit.method: _NAMES[fit.method] for fit in fits}
        name = _NAMES[choices.segments("Method", "method", methods, fits[0].method)]
    fit = named[name]
    left, right = st.columns([3, 2.4])
    curves = pd.concat(
        [fit.before.table.assign(model="As it is"), fit.after.table.assign(model="Recalibrated")]
    )
    with left:
        show_chart(reliability_curves, curves, {"As it is": GUIDE, "Recalibrated": colours[model]})
    with right:
        alert, words = _READINGS[fit.reading]
        after, before, floor = (
            "undefined" if each is None else points_text(each)
            for each in (fit.after.ece, fit.before.ece, fit.after.noise_floor)
        )
        alert(
            f"{name} {words}. A score is typically {after} points off with it, and {before} "
            f"without. Even a perfect model would show {floor}."
        )
        st.download_button(
            "Download the mapping",
            json.dumps({"model": model} | fit.mapping, indent=2),
            f"{fit.method}.json",
            "application/json",
            on_click="ignore",
            icon=":material/download:",
        )
    tables.show_table(_side_by_side(named), "recalibration", columns=_COLUMNS, status="reading")
    with st.expander("How this is worked out"):
        st.markdown(
            f"The samples are split into {FOLDS} parts, and each score is mapped by a fit that "
            "never saw its part. Whether that helps is judged by the change in Brier score. The "
            "download is fitted on all the scores, and its formula is: "
            + plain(fit.mapping["formula"])
        )


def _side_by_side(fits: Mapping[str, Recalibration]) -> pd.DataFrame:
    first = next(iter(fits.values()))
    rows = [("As it is", first.before.ece, first.before.noise_floor, first.brier.baseline, "")]
    rows += [
        (n, f.after.ece, f.after.noise_floor, f.brier.candidate, f.reading) for n, f in fits.items()
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS))
