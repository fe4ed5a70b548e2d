"""Precision and recall as the threshold moves."""

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, LEGEND, rate_tooltip


def threshold_curves(table: pd.DataFrame, current: float | None, colour: str) -> alt.LayerChart:
    """Draw precision and recall from `Thresholds.table`, with a line at the current threshold."""
    rows = table.melt(["threshold", "false_alarms"], ["precision", "recall"], "figure")
    scale = alt.Scale(zero=False, nice=False)
    x = alt.X("threshold:Q", title="Threshold", scale=scale, axis=alt.Axis(tickCount=6))
    dashes = alt.Scale(domain=["precision", "recall"], range=[[1, 0], [5, 4]])
    lines = (
        alt.Chart(rows)
        .mark_line(color=colour, strokeWidth=2)
        .encode(
            x=x,
            y=alt.Y(
                "value:Q",
                title=None,
                scale=alt.Scale(domain=[0, 1]),
                axis=alt.Axis(format="%", tickCount=5),
            ),
            strokeDash=alt.StrokeDash("figure:N", scale=dashes, legend=LEGEND),
            tooltip=[
                alt.Tooltip("threshold:Q", title="Threshold", format=".4~g"),
                rate_tooltip(rows, "value", "Value"),
                alt.Tooltip("false_alarms:Q", title="False alarms", format=","),
            ],
        )
    )
    chosen = pd.DataFrame({"threshold": [] if current is None else [current]}, dtype=float)
    now = alt.Chart(chosen).mark_rule(color=GUIDE, strokeWidth=2).encode(x=x)
    return alt.LayerChart(layer=[now, lines], height=260)
