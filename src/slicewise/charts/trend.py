"""A small chart of one metric over a dataset's models, for Home."""

from typing import Any

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE
from slicewise.core.phrases import short_name
from slicewise.core.tasks.metrics import Metric

_MOST_NAMED = 8


def small_trend(rows: pd.DataFrame, metric: Metric) -> alt.LayerChart:
    """Draw a metric over models, with the one in production as a diamond on a dashed line.

    Args:
        rows: The `model`, `value`, `text`, `colour` and `is_in_production` of each, oldest first.
        metric: The metric.
    """
    # Places, not names, go along the axis: a model may be there twice, with other inferences.
    rows = rows.assign(place=range(len(rows)), value=rows["value"] * metric.scale)
    names = [short_name(name, 14) for name in rows["model"]]
    is_named = len(rows) <= _MOST_NAMED
    base = alt.Chart(rows.assign(name=names)).encode(
        x=alt.X("place:O", axis=None),
        y=alt.Y(
            "value:Q",
            title=None,
            scale=alt.Scale(zero=False, padding=14),
            axis=alt.Axis(format="~%" if metric.kind == "rate" else ",.4~g", tickCount=3),
        ),
        tooltip=[alt.Tooltip("model:N", title="Model"), alt.Tooltip("text:N", title=metric.label)],
    )
    is_released = alt.datum.is_in_production
    layers = [
        base.transform_filter(is_released)
        .mark_rule(color=GUIDE, strokeDash=[4, 4])
        .encode(x=alt.value(0), x2=alt.value("width")),
        base.mark_line(color=GUIDE, strokeWidth=1.5),
        base.mark_point(filled=True, opacity=1).encode(
            color=alt.Color("colour:N", scale=None),
            shape=alt.condition(is_released, alt.value("diamond"), alt.value("circle")),
            size=alt.condition(is_released, alt.value(220), alt.value(70)),
        ),
    ]
    if is_named:
        is_crowded = sum(map(len, names)) > 36
        slant: dict[str, Any] = {"angle": 325, "align": "right"} if is_crowded else {}
        names_below = base.mark_text(color=GUIDE, baseline="top", dy=6, fontSize=12, **slant)
        layers.append(names_below.encode(y=alt.value("height"), text="name:N"))
    return alt.LayerChart(layer=layers, height=170)
