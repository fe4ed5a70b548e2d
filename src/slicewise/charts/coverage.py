"""The samples that each condition has, against those that it needs."""

import altair as alt
import pandas as pd

from slicewise.charts.style import LEGEND, NEUTRAL

_ROW_HEIGHT = 28
_LACKING = "#ecc977"  # far lighter than what is there, so that grey print tells them apart


def coverage_gaps(gaps: pd.DataFrame) -> alt.Chart:
    """Draw a bar for each row of a coverage table: the samples that it has and still needs."""
    parts = {"samples": "has", "more_samples": "still needs"}
    rows = gaps[["slice", *parts]].rename(columns=parts).melt("slice", var_name="part")
    axis = alt.Axis(labelLimit=340, labelFontSize=13, ticks=False, domain=False)
    colours = alt.Scale(domain=list(parts.values()), range=[NEUTRAL, _LACKING])
    bars: alt.Chart = alt.Chart(rows, height=_ROW_HEIGHT * len(gaps) + 110).mark_bar(size=16)
    return bars.encode(
        y=alt.Y("slice:N", title=None, axis=axis, scale=alt.Scale(domain=gaps["slice"].tolist())),
        x=alt.X("value:Q", title="Samples", axis=alt.Axis(tickCount=8)),
        color=alt.Color("part:N", scale=colours, legend=LEGEND),
        order="part:N",
        tooltip=[
            alt.Tooltip("slice:N", title="Condition"),
            alt.Tooltip("value:Q", title="Samples"),
        ],
    )
