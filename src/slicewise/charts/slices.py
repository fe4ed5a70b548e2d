"""Charts of slices, with a row for each slice that shows its value and interval."""

from typing import Literal

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, status_channels
from slicewise.core.percentages import decimals_for
from slicewise.core.tasks.metrics import Metric

_ROW_HEIGHT = 32


def change_by_slice(slices: pd.DataFrame, metric: Metric) -> alt.LayerChart:
    """Draw the change in a metric for each row of `Comparison.slices`.

    Lines mark no change and, for a rate on which all slices have one margin, that margin.
    """
    rate = metric.kind == "rate"
    scale = metric.factor
    guides = {"no change": 0.0}
    if rate and slices["margin"].nunique() == 1 and (margin := slices["margin"].iloc[0]):
        guides["margin"] = margin * scale * (-1 if metric.higher_is_better else 1)
    title = f"Change in {metric.in_sentence}"
    if unit := metric.unit.strip():
        title += f", in {unit}"
    if slices["low"].notna().any():
        title += ", with 95% interval"
    return _intervals(slices, "change", scale, title, guides)


def pass_rate_by_slice(slices: pd.DataFrame, label: str, overall: float | None) -> alt.LayerChart:
    """Draw the pass rate for each row of `Evaluation.slices`.

    Args:
        slices: The rows.
        label: What the task calls its pass rate.
        overall: The pass rate on all samples, at which a line is drawn.
    """
    guides = {} if overall is None else {"all samples": overall * 100}
    return _intervals(slices, "pass_rate", 100, f"{label}, in percent, with 95% interval", guides)


def metric_by_slice(slices: pd.DataFrame, metric: Metric) -> alt.LayerChart:
    """Draw a metric for each row of `Evaluation.slices_on`."""
    title = f"{metric.label}, in percent" if metric.kind == "rate" else metric.title
    return _intervals(slices, "value", metric.factor, f"{title}, with 95% interval", {})


def _intervals(
    slices: pd.DataFrame, column: str, scale: float, title: str, guides: dict[str, float]
) -> alt.LayerChart:
    rows = slices[["slice", "status", "samples"]].assign(
        value=slices[column] * scale, low=slices["low"] * scale, high=slices["high"] * scale
    )
    colour, shape = status_channels(set(rows["status"]))
    axis = alt.Axis(
        labelLimit=300, labelFontSize=13, ticks=False, labelFlush=False, domain=False, grid=True
    )
    base = alt.Chart(rows).encode(
        y=alt.Y("slice:N", title=None, axis=axis, scale=alt.Scale(domain=rows["slice"].tolist())),
        color=colour,
        tooltip=[
            alt.Tooltip("slice:N", title="Slice"),
            alt.Tooltip("status:N", title="Status"),
            alt.Tooltip("samples:Q", title="Samples", format=","),
            *(
                alt.Tooltip(f"{name}:Q", title=words, format=f".{decimals_for(rows[name], 2)}f")
                for name, words in (("value", "Value"), ("low", "From"), ("high", "To"))
            ),
        ],
    )

    # The padding may reach past 100%, which is no rate.
    is_rate = column != "change" and scale == 100
    is_shown = "inrange(datum.value, [0, 100])" if is_rate else "true"
    ticks = alt.Axis(tickCount=8, labelExpr=f"{is_shown} ? datum.label : ''")

    def x(field: str) -> alt.X:
        scale = alt.Scale(zero=False, padding=24)
        return alt.X(f"{field}:Q", title=title, scale=scale, axis=ticks)

    layers = [
        base.mark_rule(strokeWidth=2.5).encode(x=x("low"), x2="high:Q"),
        base.mark_point(filled=True, size=130, opacity=1).encode(x=x("value"), shape=shape),
    ]
    for name, at in guides.items():
        guide = alt.Chart(pd.DataFrame({"at": [at]})).encode(x=x("at"))
        dash = [4, 4] if name == "margin" else [1, 0]
        side: Literal["left", "right"] = "right" if at < 0 else "left"
        label = guide.mark_text(color=GUIDE, align=side, dx=-4 if at < 0 else 4, y=-6, text=name)
        layers = [guide.mark_rule(color=GUIDE, strokeDash=dash), label, *layers]
    return alt.LayerChart(layer=layers, height=_ROW_HEIGHT * len(rows) + 110)
