"""Charts of the plots that a task or an evaluator gives."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from slicewise.charts.style import LEGEND, model_channels
from slicewise.core.model.plots import (
    AxisConfig,
    BarPlot,
    ConfusionMatrix,
    CurvePlot,
    Histogram,
    Plot,
)

HEIGHT = 340
_MOST_POINTS, _MOST_BARS, _MOST_LABELS = 2000, 60, 30
_DASHES = [[1, 0], [6, 4], [2, 3], [10, 3, 2, 3], [1, 5], [12, 6]]
_MOST_MARKED = 25

Chart = alt.Chart | alt.LayerChart


def plot_charts(
    plots: Mapping[str, Sequence[Plot]], colours: Mapping[str, str]
) -> list[tuple[str, Chart]]:
    """Return each plot's title and chart, given each model's plots and colour by its name.

    Plots of one type and title are drawn together. A confusion matrix is drawn for each model.
    """
    together: dict[tuple[type, str], dict[str, Any]] = {}
    for model, own in plots.items():
        for plot in own:
            title = plot.title
            if isinstance(plot, ConfusionMatrix) and len(plots) > 1:
                title += f" · {model}"
            together.setdefault((type(plot), title), {})[model] = plot
    draw: dict[type, Any] = {
        CurvePlot: _curves,
        Histogram: _histograms,
        BarPlot: _bars,
        ConfusionMatrix: _matrix,
    }
    return [
        (
            title,
            draw[kind](each, {model: colours[model] for model in each}).properties(height=HEIGHT),
        )
        for (kind, title), each in together.items()
    ]


def _curves(plots: Mapping[str, CurvePlot], colours: Mapping[str, str]) -> Chart:
    curves = [(m, at, curve) for m, plot in plots.items() for at, curve in enumerate(plot.curves)]
    extras = list(dict.fromkeys(name for _, _, curve in curves for name in curve.extra or {}))
    rows = [
        (model, curve.label or "", at, *point)
        for model, at, curve in curves
        for point in zip(
            curve.x,
            curve.y,
            *((curve.extra or {}).get(name, [None] * len(curve.x)) for name in extras),
            strict=True,
        )
    ]
    return _lines(rows, next(iter(plots.values())), colours, "linear", extras)


def _histograms(plots: Mapping[str, Histogram], colours: Mapping[str, str]) -> Chart:
    """Draw histograms as outlines, since the filled bars of two models would hide each other."""
    first = next(iter(plots.values()))
    heights = [height for plot in plots.values() for counts in plot.series for height in counts]
    floor = _floor(heights) if _is_log(first.y_config) else 0
    rows = [
        (model, label, at, x, y or floor)
        for model, plot in plots.items()
        for at, (label, counts) in enumerate(zip(plot.labels or [""], plot.series, strict=True))
        for x, y in [(plot.buckets[0], 0), *zip(plot.buckets, [*counts, 0], strict=True)]
    ]
    return _lines(rows, first, colours, "step-after")


def _is_log(axis: AxisConfig | None) -> bool:
    return axis is not None and axis.type == "log"


def _floor(heights: Iterable[float | None]) -> float:
    """Return what stands for 0 on a logarithmic axis: half of the least positive height."""
    return min((each for each in heights if each is not None and each > 0), default=1) / 2


def _lines(
    rows: list[Any],
    plot: CurvePlot | Histogram,
    colours: Mapping[str, str],
    joined: Any,
    extras: Sequence[str] = (),
) -> Chart:
    """Draw rows of a model, a label, a curve's number, x, y, and a value for each of `extras`."""
    # Vega reads dots and brackets in a field's name, so users' names are only titles.
    further = {f"extra{at}": name for at, name in enumerate(extras)}
    points = pd.DataFrame(rows, columns=["model", "label", "curve", "x", "y", *further])
    points = points.astype({"x": float, "y": float})
    scales = []
    for side, axis in zip("xy", (plot.x_config, plot.y_config), strict=True):
        is_log = _is_log(axis)
        points = points[points[side] > 0] if is_log else points
        scales.append(
            alt.Scale(type="log", nice=False)
            if is_log
            else alt.Scale(zero=side == "y", nice=side == "y")
        )
    points = points.dropna(subset=["x", "y"])
    points = points.iloc[:: len(points) // _MOST_POINTS + 1].reset_index(names="order")
    labels, (colour, shape) = list(dict.fromkeys(points["label"])), model_channels(colours)
    dashes = alt.Scale(domain=labels, range=_DASHES)
    base = alt.Chart(points).encode(
        x=alt.X("x:Q", title=plot.x_label, scale=scales[0], axis=alt.Axis(tickCount=6)),
        y=alt.Y("y:Q", title=plot.y_label, scale=scales[1], axis=alt.Axis(tickCount=5)),
        color=colour,
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            *([alt.Tooltip("label:N", title="Curve")] if any(labels) else []),
            alt.Tooltip("x:Q", title=plot.x_label, format=".4~g"),
            alt.Tooltip("y:Q", title=plot.y_label, format=".4~g"),
            *(alt.Tooltip(f"{key}:Q", title=name, format=".4~g") for key, name in further.items()),
        ],
    )
    lines = base.mark_line(interpolate=joined, strokeWidth=2).encode(
        strokeDash=alt.StrokeDash("label:N", scale=dashes, legend=LEGEND if any(labels) else None),
        detail="curve:N",
        order="order:Q",
    )
    # A few marks give each model its shape, so that colour is not all that tells them apart.
    marked = points.groupby(["model", "curve"]).cumcount() % (len(points) // _MOST_MARKED + 1) == 0
    marks = base.properties(data=points[marked]).mark_point(filled=True, size=40, opacity=1)
    layers = [lines, marks.encode(shape=shape)]
    if extras:  # every point gets a tooltip, and not only those that are marked
        layers.append(base.mark_point(size=80, opacity=0, filled=True))
    return alt.LayerChart(layer=layers)


def _bars(plots: Mapping[str, BarPlot], colours: Mapping[str, str]) -> Chart:
    rows = [
        (model, str(label), value)
        for model, plot in plots.items()
        for label, value in list(zip(plot.labels, plot.values, strict=True))[:_MOST_BARS]
    ]
    bars = pd.DataFrame(rows, columns=["model", "label", "value"])
    first = next(iter(plots.values()))
    labels = list(dict.fromkeys(bars["label"]))
    axis = alt.Axis(labelAngle=0 if len(labels) <= 6 else -40, labelLimit=120)
    chart: alt.Chart = alt.Chart(bars).mark_bar()
    scale = alt.Scale()
    if _is_log(first.config):  # a bar cannot start from 0 there
        floor = _floor(bars["value"].dropna())
        chart = chart.properties(data=bars[bars["value"] > 0]).encode(y2=alt.datum(floor))
        scale = alt.Scale(type="log", domainMin=floor, nice=False)
    return chart.encode(
        x=alt.X("label:N", title=first.x_label, scale=alt.Scale(domain=labels), axis=axis),
        xOffset=alt.XOffset("model:N", scale=alt.Scale(domain=list(plots))),
        y=alt.Y(
            "value:Q",
            title=first.y_label,
            scale=scale,
            stack=None,
            axis=alt.Axis(tickCount=5, format=",.4~g"),
        ),
        color=model_channels(colours)[0],
        tooltip=[alt.Tooltip("model:N", title="Model"), alt.Tooltip("value:Q", format=".4~g")],
    )


def _matrix(plots: Mapping[str, ConfusionMatrix], colours: Mapping[str, str]) -> Chart:
    model, plot = list(plots.items())[-1]
    labels = [str(each) for each in plot.labels[:_MOST_LABELS]]
    cells = [(a, b, plot.matrix[i][j]) for i, a in enumerate(labels) for j, b in enumerate(labels)]
    base = alt.Chart(pd.DataFrame(cells, columns=["row", "column", "value"])).encode(
        x=alt.X("column:N", title=plot.x_label, scale=alt.Scale(domain=labels)),
        y=alt.Y("row:N", title=plot.y_label, scale=alt.Scale(domain=labels)),
    )
    shade = alt.Color("value:Q", scale=alt.Scale(range=["#f3f5f8", colours[model]]), legend=None)
    numbers = base.mark_text(color="#1b2430").encode(text=alt.Text("value:Q", format=".4~g"))
    return alt.LayerChart(layer=[base.mark_rect().encode(color=shade), numbers])
