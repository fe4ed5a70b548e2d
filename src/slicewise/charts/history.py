"""One slice's metric over the runs, beside production and the milestone."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, rate_format
from slicewise.core.tasks.metrics import Metric


def over_runs(rows: pd.DataFrame, metric: Metric, colours: Mapping[str, str]) -> alt.LayerChart:
    """Draw a metric over runs, with a horizontal line at each run that has a role.

    Args:
        rows: The `name`, `role` and `value` of each run, oldest first. An ordinary run's role is
            "".
        metric: The metric.
        colours: Each run's colour, by its name.
    """
    form = rate_format(rows["value"]) if metric.kind == "rate" else ",.4~g"
    names = rows["name"].tolist()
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
    with_roles = rows.loc[rows["role"] != "", ["role", "value"]].dropna()
    for role, value in with_roles.itertuples(index=False):
        guide = alt.Chart(pd.DataFrame({"value": [value]})).encode(y=y)
        is_milestone = role == "milestone"
        label = guide.mark_text(
            color=GUIDE,
            text=role,
            dy=-8,
            align="right" if is_milestone else "left",
            x="width" if is_milestone else 4,
        )
        layers = [
            guide.mark_rule(color=GUIDE, strokeDash=[4, 4] if is_milestone else [1, 0]),
            label,
            *layers,
        ]
    return alt.LayerChart(layer=layers, height=320)
