"""One slice's metric over the runs, beside production and the milestone."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE
from slicewise.core.tasks.metrics import Metric


def over_runs(rows: pd.DataFrame, metric: Metric, colours: Mapping[str, str]) -> alt.LayerChart:
    """`rows` has `name`, `role` and `value` for each run, oldest first."""
    form, names = ".1%" if metric.kind == "rate" else ",.4~g", rows["name"].tolist()
    rows = rows.assign(value=rows["value"] * metric.scale)
    y = alt.Y(
        "value:Q",
        title=metric.title,
        scale=alt.Scale(zero=False, padding=28),
        axis=alt.Axis(format=form, tickCount=5),
    )
    axis = alt.Axis(labelAngle=0 if len(rows) <= 8 else -40, labelLimit=180, labelFontSize=13)
    base = alt.Chart(rows[["name", "value"]]).encode(
        x=alt.X("name:N", title="Runs, oldest first", scale=alt.Scale(domain=names), axis=axis),
        y=y,
        tooltip=[
            alt.Tooltip("name:N", title="Model"),
            alt.Tooltip("value:Q", title=metric.label, format=form),
        ],
    )
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    layers = [
        base.mark_line(color=GUIDE, strokeWidth=1.5),
        base.mark_point(filled=True, size=150, opacity=1).encode(
            color=alt.Color("name:N", scale=scale, legend=None)
        ),
    ]
    for role, value in (
        rows.loc[rows["role"] != "", ["role", "value"]].dropna().itertuples(index=False)
    ):
        guide, first = alt.Chart(pd.DataFrame({"value": [value]})).encode(y=y), role != "milestone"
        label = guide.mark_text(
            color=GUIDE,
            text=role,
            dy=-8,
            align="left" if first else "right",
            x=4 if first else "width",
        )
        layers = [
            guide.mark_rule(color=GUIDE, strokeDash=[1, 0] if first else [4, 4]),
            label,
            *layers,
        ]
    return alt.LayerChart(layer=layers, height=320)
