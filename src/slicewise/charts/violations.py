"""Violation rates with their intervals: by relation or slice, and against strength."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from slicewise.charts.style import model_channels

_TITLE = "Violations, in percent, with 95% interval"
_TOOLTIP = [alt.Tooltip("model:N", title="Model"), alt.Tooltip("finding:N", title="Found")]


def violations_by(rows: pd.DataFrame, column: str, colours: Mapping[str, str]) -> alt.LayerChart:
    """Draw each model's violation rate and its interval, with a row for each value of a column.

    Args:
        rows: The `model`, `rate`, `low`, `high` and `finding` for each value of the column.
        column: The column's name, such as `relation`.
        colours: Each model's colour, by its name.
    """
    names, (colour, shape) = rows[column].unique().tolist(), model_channels(colours)
    axis = alt.Axis(labelLimit=300, labelFontSize=13, ticks=False, domain=False)
    base = alt.Chart(_in_percent(rows).rename(columns={column: "name"})).encode(
        y=alt.Y("name:N", title=None, axis=axis, scale=alt.Scale(domain=names, paddingInner=0.35)),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(domain=list(colours))),
        color=colour,
        tooltip=[alt.Tooltip("name:N", title=column.capitalize()), *_TOOLTIP],
    )
    layers = [
        base.mark_rule(strokeWidth=2.5).encode(x=_percent(alt.X, "low"), x2="high:Q"),
        base.mark_point(filled=True, size=90, opacity=1).encode(
            x=_percent(alt.X, "rate"), shape=shape
        ),
    ]
    return alt.LayerChart(layer=layers, height=(14 + 11 * len(colours)) * len(names) + 110)


def against_strength(
    rows: pd.DataFrame, meaning: str, colours: Mapping[str, str]
) -> alt.LayerChart:
    """Draw each model's violation rate against a relation's strength, with a band for its interval.

    Args:
        rows: As for `violations_by`, with a `strength` column.
        meaning: What the strength measures, for the title of the axis.
        colours: Each model's colour, by its name.
    """
    colour, shape = model_channels(colours)
    axis = alt.Axis(values=sorted(rows["strength"].unique().tolist()), format="~g")
    scale = alt.Scale(zero=False, nice=False, padding=20)
    base = alt.Chart(_in_percent(rows)).encode(
        x=alt.X("strength:Q", title=meaning, scale=scale, axis=axis), color=colour
    )
    rate = _percent(alt.Y, "rate")
    layers = [
        base.mark_area(opacity=0.15).encode(y=_percent(alt.Y, "low"), y2="high:Q"),
        base.mark_line().encode(y=rate),
        base.mark_point(filled=True, size=90, opacity=1).encode(
            y=rate, shape=shape, tooltip=_TOOLTIP
        ),
    ]
    return alt.LayerChart(layer=layers, height=340)


def _percent(channel: Any, column: str) -> Any:
    return channel(f"{column}:Q", title=_TITLE, axis=alt.Axis(tickCount=6))


def _in_percent(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].astype(float) * 100 for name in ("rate", "low", "high")})
