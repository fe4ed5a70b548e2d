"""Why a detector failed: the cost of each type of error, and precision against recall."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, MODEL_LEGEND, model_channels, rate_tooltip
from slicewise.core.percentages import decimals_for, points_text

_DASHES = [[6, 4], [1, 0]]


def error_costs(costs: pd.DataFrame, colours: Mapping[str, str], metric: str) -> alt.LayerChart:
    """Draw what each type of error costs each model, as bars.

    Args:
        costs: A `type`, a `model` and its `cost` in each row.
        colours: Each model's colour, by its name.
        metric: The name of the metric that the costs are in.
    """
    axis = alt.Axis(labelFontSize=13, ticks=False, domain=False)
    points = costs["cost"] * 100
    base = alt.Chart(costs.assign(points=points, figure=costs["cost"].map(points_text))).encode(
        y=alt.Y("type:N", title=None, sort=None, axis=axis),
        yOffset=alt.YOffset("model:N", sort=list(colours)),
        x=alt.X("points:Q", title=f"Cost, in points of {metric}", axis=alt.Axis(tickCount=6)),
        tooltip=[
            alt.Tooltip("model:N"),
            alt.Tooltip("type:N"),
            alt.Tooltip("points:Q", format=f".{decimals_for(points, 2)}f"),
        ],
    )
    figures = base.mark_text(align="left", dx=4, color=GUIDE).encode(text="figure:N")
    return alt.LayerChart(
        layer=[base.mark_bar().encode(color=model_channels(colours)[0]), figures], height=380
    )


def precision_recall(curves: pd.DataFrame, colours: Mapping[str, str], title: str) -> alt.Chart:
    """Draw one class's precision-recall curves from rows of `model`, `recall` and `precision`."""
    unit, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%", tickCount=4)
    dashes = alt.Scale(domain=list(colours), range=_DASHES[-len(colours) :])
    heading = alt.Title(title, anchor="start", fontSize=14)
    lines: alt.Chart = alt.Chart(curves, title=heading, height=340).mark_line(strokeWidth=2.2)
    legend = MODEL_LEGEND.copy()
    legend["columns"] = 1  # charts share a row, which leaves no room for two names in a line
    return lines.encode(
        x=alt.X("recall:Q", title="Recall", scale=unit, axis=axis),
        y=alt.Y("precision:Q", title="Precision", scale=unit, axis=axis),
        color=model_channels(colours)[0].legend(legend),
        strokeDash=alt.StrokeDash("model:N", scale=dashes, legend=legend),
        tooltip=[
            alt.Tooltip("model:N"),
            alt.Tooltip("recall:Q", format=".0%"),
            rate_tooltip(curves, "precision", "precision"),
        ],
    )
