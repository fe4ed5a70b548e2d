"""A scatter of two figures of several models, with their Pareto front."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from slicewise.charts.style import GUIDE
from slicewise.core.phrases import short_name

_LABEL_ROOM = 0.16, 0.06  # the share of each axis that a name needs


def trade_off_chart(
    points: pd.DataFrame,
    titles: tuple[str, str],
    colours: Mapping[str, str],
    ink: str,
    baseline: str | None,
) -> alt.LayerChart:
    """Draw each model as a point. Those on the front are filled, and joined by a line.

    Args:
        points: What `Ranking.trade_off` gave, in the units of the titles.
        titles: Of the two axes.
        colours: Each model's colour, by name.
        ink: The colour of the models' names.
        baseline: The name of the model to mark as the baseline, if any.
    """
    rows = points.dropna()
    rows = rows.assign(label=_labels(rows, baseline))
    names = rows["model"].tolist()
    scale, axis = alt.Scale(zero=False, padding=56), alt.Axis(tickCount=6)
    base = alt.Chart(rows).encode(
        x=alt.X("x:Q", title=titles[0], scale=scale, axis=axis),
        y=alt.Y("y:Q", title=titles[1], scale=scale, axis=axis),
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
    layers = [
        base.transform_filter(on_front).mark_line(color=GUIDE, strokeDash=[5, 4]),
        dots.transform_filter(behind).mark_point(size=120, strokeWidth=2, opacity=1),
        dots.transform_filter(on_front).mark_point(size=190, filled=True, opacity=1),
        base.mark_text(dy=-16, fontSize=13, color=ink).encode(text="label:N"),
    ]
    return alt.LayerChart(layer=layers, height=440)


def _labels(rows: pd.DataFrame, baseline: str | None) -> list[str]:
    """Return each model's name, or nothing where it would overprint a more important one."""
    places = rows[["x", "y"]].to_numpy()
    room = np.ptp(places, axis=0) * _LABEL_ROOM if len(rows) else 0
    names, on_front = rows["model"].tolist(), rows["on_front"].tolist()
    labels, taken = [""] * len(rows), list[int]()
    for at in sorted(range(len(rows)), key=lambda at: (names[at] != baseline, not on_front[at])):
        if not any((np.abs(places[at] - places[other]) <= room).all() for other in taken):
            labels[at] = short_name(names[at]) + (" (baseline)" if names[at] == baseline else "")
            taken.append(at)
    return labels
