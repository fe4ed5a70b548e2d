"""A scatter of two figures of several models, with their Pareto front."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE
from slicewise.core.phrases import short_name

_MOST_LABELLED = 15  # with more models, only those on the front are named


def trade_off_chart(
    points: pd.DataFrame, titles: tuple[str, str], colours: Mapping[str, str], ink: str
) -> alt.LayerChart:
    """Draw each model as a point. Those on the front are filled, and joined by a line.

    Args:
        points: What `Ranking.trade_off` gave, in the units of the titles.
        titles: Of the two axes.
        colours: Each model's colour, by name.
        ink: The colour of the models' names.
    """
    rows = points.dropna().assign(label=lambda table: table["model"].map(short_name))
    names = rows["model"].tolist()
    scale = alt.Scale(zero=False, padding=56)
    base = alt.Chart(rows).encode(
        x=alt.X("x:Q", title=titles[0], scale=scale), y=alt.Y("y:Q", title=titles[1], scale=scale)
    )
    palette = alt.Scale(domain=names, range=[colours[name] for name in names])
    dots = base.encode(
        color=alt.Color("model:N", scale=palette, legend=None),
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("x:Q", title=titles[0], format=",.5~g"),
            alt.Tooltip("y:Q", title=titles[1], format=",.5~g"),
        ],
    )
    on_front, behind = "datum.on_front", "!datum.on_front"
    named = base if len(rows) <= _MOST_LABELLED else base.transform_filter(on_front)
    layers = [
        base.transform_filter(on_front).mark_line(color=GUIDE, strokeDash=[5, 4]),
        dots.transform_filter(behind).mark_point(size=120, strokeWidth=2, opacity=1),
        dots.transform_filter(on_front).mark_point(size=190, filled=True, opacity=1),
        named.mark_text(dy=-16, fontSize=13, color=ink).encode(text="label:N"),
    ]
    return alt.LayerChart(layer=layers, height=440)
