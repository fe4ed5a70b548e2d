"""The map of samples, on which an area can be dragged."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from slicewise.charts.style import BAD, GOOD, GUIDE, LEGEND
from slicewise.core.analysis.slices.sample_map import (
    BROKEN,
    FAILING,
    FIXED,
    PASSING,
    UNCHANGED,
    Span,
)

AREA = "area"  # the name of the chart's selection
_HEIGHT, _EDGE = 480, 0.03
_LOOKS = {
    BROKEN: (BAD, "triangle-down"),
    FAILING: (BAD, "triangle-down"),
    FIXED: (GOOD, "cross"),  # a small triangle is hard to tell from one that is upside down
    UNCHANGED: (GUIDE, "circle"),
    PASSING: (GUIDE, "circle"),
}


def map_chart(
    points: pd.DataFrame, statuses: Sequence[str], area: tuple[Span, Span] | None
) -> alt.Chart:
    """Return a chart of points, each with the shape and the colour of its status.

    Args:
        points: `x`, `y` and `status`. The other columns are shown in the tooltip.
        statuses: Those that a point can have. The last is drawn small and faint.
        area: The spans of x and y that are selected at first, if any.
    """
    first: dict[str, Any] = (
        {} if area is None else {"value": {"x": list(area[0]), "y": list(area[1])}}
    )
    outline = alt.BrushConfig(fillOpacity=0.12, stroke=GUIDE, strokeWidth=2)
    drag = alt.selection_interval(AREA, encodings=["x", "y"], zoom=False, mark=outline, **first)
    whole, names = alt.Scale(domain=[-_EDGE, 1 + _EDGE], nice=False), list(statuses)
    colours, shapes = ([_LOOKS[name][part] for name in names] for part in (0, 1))
    is_quiet = alt.datum.status == names[-1]
    chart: alt.Chart = (
        alt.Chart(points, height=_HEIGHT)
        .mark_point(filled=True, aria=False)
        .encode(
            x=alt.X("x:Q", axis=None, scale=whole),
            y=alt.Y("y:Q", axis=None, scale=whole),
            color=alt.Color(
                "status:N", scale=alt.Scale(domain=names, range=colours), legend=LEGEND
            ),
            shape=alt.Shape("status:N", scale=alt.Scale(domain=names, range=shapes), legend=LEGEND),
            size=alt.condition(is_quiet, alt.value(20), alt.value(55)),
            opacity=alt.condition(is_quiet, alt.value(0.4), alt.value(0.85)),
            tooltip=[f"{name}:N" for name in points.columns.drop(["x", "y"])],
        )
        .add_params(drag)
    )
    return chart
