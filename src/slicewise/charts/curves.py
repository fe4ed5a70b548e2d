"""ROC and precision-recall curves, and the expected cost as the threshold moves."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, model_channels, rate_tooltip
from slicewise.core.analysis.curves import Curves

MOST_MODELS = 6  # as many as have a colour and a shape of their own
CAPTION = "Each line is a model at every threshold, and its mark is where it operates now."
_TITLES = {"fpr": "False-positive rate", "recall": "Recall", "precision": "Precision"}
_SHARES_MARKED = [0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
_MOST_TIMES_THE_LEAST_COST = 4


def curve_charts(curves: Curves, colours: Mapping[str, str]) -> dict[str, alt.LayerChart]:
    """Return the precision-recall and the ROC chart by their titles, given each model's colour."""
    colours = {name: colours[name] for name in curves.points["model"]}
    origins = curves.lines.drop_duplicates("model").assign(fpr=0.0, recall=0.0, threshold=None)
    lines = pd.concat([origins.astype(curves.lines.dtypes), curves.lines], ignore_index=True)
    diagonal = alt.Chart(pd.DataFrame({"fpr": [0, 1], "recall": [0, 1]})).mark_line(
        color=GUIDE, strokeDash=[4, 4], strokeWidth=1
    )
    chance = diagonal.encode(
        x=alt.X("fpr:Q", **_axis("fpr")), y=alt.Y("recall:Q", **_axis("recall"))
    )
    of_precision = _layers(lines, curves.points, "recall", "precision", colours)
    of_recall = _layers(lines, curves.points, "fpr", "recall", colours)
    return {
        "Precision and recall": alt.LayerChart(layer=of_precision, height=340),
        "ROC curve": alt.LayerChart(layer=[chance, *of_recall], height=340),
    }


def cost_curves(curves: Curves, colours: Mapping[str, str]) -> alt.LayerChart | None:
    """Draw each model's expected cost against the share that it flags, or nothing without costs.

    That share puts models whose scores have different scales on one axis.
    """
    rows, points = (each.dropna(subset="cost") for each in (curves.lines, curves.points))
    if rows.empty:
        return None
    colour, shape = model_channels({name: colours[name] for name in points["model"]})
    # Flagging everything can cost a hundred times the least, which would flatten the valley.
    cheapest = rows.groupby("model")["cost"].min().max()
    ceiling = max(_MOST_TIMES_THE_LEAST_COST * cheapest, 1.2 * points["cost"].max())
    top = float(min(ceiling or rows["cost"].max(), rows["cost"].max())) or 1.0
    widest = max(rows["flagged_share"][rows["cost"] <= top].max(), points["flagged_share"].max())
    across = alt.Scale(type="sqrt", domain=[0, min(1.0, 1.2 * float(widest)) or 1.0])
    x = alt.X("flagged_share:Q", title="Share of the samples that is flagged (√ scale)")
    y = alt.Y("cost:Q", title="Expected cost per sample", scale=alt.Scale(domain=[0, top]))
    tooltip = [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("threshold:Q", title="Threshold", format=".4~g"),
        rate_tooltip(rows, "flagged_share", "Flagged"),
        alt.Tooltip("cost:Q", title="Expected cost", format=",.4~g"),
    ]
    x = x.scale(across).axis(format="~%", values=_SHARES_MARKED, labelOverlap="greedy")
    lines = alt.Chart(rows).mark_line(strokeWidth=2, clip=True)
    marks = alt.Chart(points).mark_point(filled=True, size=160, opacity=1)
    return alt.LayerChart(
        layer=[
            lines.encode(x=x, y=y, color=colour, tooltip=tooltip),
            marks.encode(x=x, y=y, color=colour, shape=shape, tooltip=tooltip),
        ],
        height=300,
    )


def _axis(figure: str) -> dict[str, Any]:
    axis = alt.Axis(format="%", tickCount=5)
    return {"title": _TITLES[figure], "scale": alt.Scale(domain=[0, 1]), "axis": axis}


def _layers(
    lines: pd.DataFrame, points: pd.DataFrame, across: str, up: str, colours: Mapping[str, str]
) -> list[alt.Chart]:
    colour, shape = model_channels(colours)
    x, y = alt.X(f"{across}:Q", **_axis(across)), alt.Y(f"{up}:Q", **_axis(up))
    tooltip = [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("threshold:Q", title="Threshold", format=".4~g"),
        *(rate_tooltip(lines, figure, title) for figure, title in _TITLES.items()),
    ]
    # A straight line between two precisions would promise more than any threshold gives.
    drawn = alt.Chart(lines.reset_index(names="step")).mark_line(
        strokeWidth=2, interpolate="step-before" if up == "precision" else "linear"
    )
    marks = alt.Chart(points.dropna(subset=[across, up])).mark_point(
        filled=True, size=160, opacity=1
    )
    return [
        drawn.encode(x=x, y=y, color=colour, order="step:Q", tooltip=tooltip),
        marks.encode(x=x, y=y, color=colour, shape=shape, tooltip=tooltip),
    ]
