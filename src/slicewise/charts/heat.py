"""A metric, or its change, over two attributes."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from slicewise.charts.style import BAD, GUIDE
from slicewise.core.analysis.scoring.wording import signed_text, value_text
from slicewise.core.tasks.metrics import Metric

PICK = "cell"
_ROW_HEIGHT = 44
_PALE, _BLUE, _INK = "#f3f5f8", "#1f6fb2", "#1b2430"
_MOST_COLUMNS_LEVEL = 8
_LONGEST_LEVEL = 3  # characters of a heading that stays level among more columns


def heat_chart(
    cells: pd.DataFrame, figure: str, metric: Metric, sides: tuple[str, str]
) -> alt.LayerChart:
    """Draw a heat map whose cells can be clicked. Thin cells are bracketed and have no colour.

    Args:
        cells: The table from a result's `heat_map`.
        figure: The column to show, such as `value` or `change`.
        metric: The metric that the column holds.
        sides: The titles of the rows and of the columns.
    """
    is_change = figure == "change"
    words = [(signed_text if is_change else value_text)(each, metric) for each in cells[figure]]
    good = cells[figure] * (1 if metric.higher_is_better else -1)
    shade = _shades(good.where(~cells["thin"]), around_zero=is_change)
    rows = cells[["row", "column", "samples", "units"]].assign(
        at=np.arange(len(cells)),
        shade=shade.fillna(0),
        thin=cells["thin"] | good.isna(),
        text=np.select([good.isna(), cells["thin"]], ["-", [f"({w})" for w in words]], words),
    )
    down, across = (list(dict.fromkeys(rows[side])) for side in ("row", "column"))
    plain: dict[str, Any] = {"ticks": False, "domain": False, "labelFontSize": 13, "grid": False}
    is_roomy = len(across) <= _MOST_COLUMNS_LEVEL
    angle = 0 if is_roomy or max(len(str(each)) for each in across) <= _LONGEST_LEVEL else -40
    top = alt.Axis(orient="top", labelAngle=angle, labelLimit=130, labelOverlap=False, **plain)
    base = alt.Chart(rows).encode(
        x=alt.X("column:N", title=sides[1], scale=alt.Scale(domain=across), axis=top),
        y=alt.Y(
            "row:N",
            title=sides[0],
            scale=alt.Scale(domain=down),
            axis=alt.Axis(labelLimit=220, **plain),
        ),
        tooltip=[
            alt.Tooltip(
                "text:N", title=f"Change in {metric.in_sentence}" if is_change else metric.label
            ),
            alt.Tooltip("samples:Q", title="Samples", format=","),
            alt.Tooltip("units:Q", title="Judged", format=","),
        ],
    )
    scale = alt.Scale(domain=[-1, 0, 1], range=[BAD, _PALE, _BLUE], interpolate="rgb")
    fill = alt.Fill("shade:Q", scale=scale, legend=None)
    squares = base.mark_rect(stroke=GUIDE, strokeWidth=0.4, cursor="pointer").encode(
        fill=alt.when(alt.datum.thin).then(alt.value("transparent")).otherwise(fill)
    )
    ink = (
        alt.when(alt.datum.thin)
        .then(alt.value(GUIDE))
        .when("abs(datum.shade) > 0.65")
        .then(alt.value("white"))
        .otherwise(alt.value(_INK))
    )
    labels = base.mark_text(fontSize=14 if is_roomy else 11).encode(text="text:N", color=ink)
    picked = squares.add_params(alt.selection_point(PICK, fields=["at"], toggle=False))
    layered: alt.LayerChart = alt.layer(picked, labels)  # type: ignore[assignment]
    return layered.properties(height=_ROW_HEIGHT * len(down) + (90 if angle == 0 else 150))


def _shades(good: pd.Series, *, around_zero: bool) -> pd.Series:
    """Scale values to run from -1 for the worst to 1 for the best, around zero or the median."""
    if good.isna().all():
        return good
    centred = good - (0 if around_zero else good.median())
    return centred / max(float(centred.abs().max()), 1e-12)
