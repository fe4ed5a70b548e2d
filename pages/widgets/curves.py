"""The Curves tab of Compare and of Runs: ROC and precision-recall curves, and operating points."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from slicewise.charts.curves import CAPTION, curve_charts
from slicewise.core.analysis.curves import curves_of
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.wording import A_RATE, value_text
from slicewise.pages.widgets import tables

_COLUMNS = {
    "recall": "Recall",
    "precision": "Precision",
    "fpr": "False-positive rate",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
}


def show_curves(models: Mapping[str, Evaluation], colours: Mapping[str, str]) -> None:
    """Draw the curves of some models, and a table of their operating points.

    Args:
        models: Each model's evaluation, by its name.
        colours: Each one's colour.
    """
    if (curves := curves_of(models)) is None:
        st.info("Curves take scores for two classes, and none of these models gives them.")
        return
    charts = curve_charts(curves, colours)
    for column, (title, chart) in zip(st.columns(2), charts.items(), strict=True):
        column.markdown(f"**{title}**")
        column.altair_chart(chart)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(CAPTION, width="stretch")
        tables.offer_download(lambda: curves.lines, "curves")
    points = curves.points
    thresholds = ["its labels" if pd.isna(at) else f"{at:.4g}" for at in points["threshold"]]
    figures = {
        label: [value_text(each, A_RATE) for each in points[key]]
        for key, label in _COLUMNS.items()
        if points[key].notna().any()
    }
    shown = pd.DataFrame({"Model": points["model"], "Threshold": thresholds, **figures})
    columns = {label: tables.figure_column() for label in shown.columns[1:]}
    tables.show_table(points, "operating-points", shown=shown, columns=columns)
