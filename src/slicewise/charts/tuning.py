"""A metric against a tuning parameter."""

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, LEGEND, NEUTRAL
from slicewise.core.tasks.metrics import Metric

_MOST_FAINT_POINTS = 2000


def against_setting(
    runs: pd.DataFrame, setting: str, metric: Metric, target: float | None
) -> alt.LayerChart:
    """Draw a metric's mean against a setting, with a faint line for each input behind it.

    Args:
        runs: The table that `by_setting` gives.
        setting: The setting's name.
        metric: The metric.
        target: The value at which to draw a line, if any.
    """
    runs = runs.dropna().assign(value=runs["value"] * metric.scale)
    means = runs.groupby(["with", "setting"], as_index=False).agg(value=("value", "mean"))
    x = alt.X("setting:N", title=setting, axis=alt.Axis(labelAngle=0))
    if runs["setting"].dtype.kind in "if":
        scale, axis = alt.Scale(zero=False, padding=24, nice=False), alt.Axis(tickCount=8)
        x = alt.X("setting:Q", title=setting, scale=scale, axis=axis)
    y = alt.Y(
        "value:Q", title=metric.title, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=6)
    )
    value = alt.Tooltip("value:Q", title=metric.title, format=".4~g")
    lines = alt.Chart(means).encode(x=x, y=y, tooltip=[alt.Tooltip("setting:N"), value])
    marks = lines.mark_point(filled=True, size=110, opacity=1, color=NEUTRAL)
    mean = lines.mark_line(strokeWidth=3, color=NEUTRAL)
    if means["with"].nunique() > 1:
        colour = alt.Color("with:N", legend=LEGEND)
        mean = mean.encode(color=colour)
        marks = marks.encode(color=colour, shape=alt.Shape("with:N", legend=LEGEND))
    faint = alt.Chart(runs if len(runs) <= _MOST_FAINT_POINTS else runs[:0]).encode(
        x=x, y=y, detail=["input:N", "with:N"], tooltip=[alt.Tooltip("input:N"), value]
    )
    layers = [faint.mark_line(color=GUIDE, opacity=0.45, strokeWidth=1), mean, marks]
    if target is not None:
        guide = alt.Chart(pd.DataFrame({"value": [target * metric.scale]})).encode(y=y)
        layers += [
            guide.mark_rule(color=GUIDE, strokeDash=[4, 4]),
            guide.mark_text(color=GUIDE, text="target", dy=-8, align="right", x="width"),
        ]
    return alt.LayerChart(layer=layers, height=360)
