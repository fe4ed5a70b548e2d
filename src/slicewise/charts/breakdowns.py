"""Charts of a metric by group and over time, and of the outcome rate by score."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import LEGEND, model_channels
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.tasks.metrics import Metric

MOST_GROUPS = 6
_GROUP_COLOURS = ["#8a6fd6", "#1b9e77", "#d95f02", "#e7298a", "#66a61e", "#808080"]
_GROUP_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"]


def metric_by_group(
    groups: pd.DataFrame, metric: Metric, colours: Mapping[str, str]
) -> alt.LayerChart:
    """Draw each model's metric and its interval, with a row for each group.

    Args:
        groups: A table like `Gaps.groups`.
        metric: The metric.
        colours: Each model's colour by its name, the baseline first.
    """
    last = "value" if "value" in groups else "candidate"
    order = groups.sort_values(last, ascending=False)["group"].tolist()
    rows = _by_model(groups.rename(columns={"left_out": "thin"}), "group", metric, colours)
    colour, shape = model_channels(colours)
    axis = alt.Axis(labelLimit=300, labelFontSize=13, ticks=False, domain=False)
    base = alt.Chart(rows).encode(
        y=alt.Y("group:N", title=None, axis=axis, scale=alt.Scale(domain=order, paddingInner=0.4)),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(domain=list(colours))),
        color=colour,
        opacity=alt.condition(alt.datum.thin, alt.value(0.35), alt.value(1)),
        tooltip=_tooltip("group"),
    )

    def x(field: str) -> alt.X:
        scale, axis = alt.Scale(zero=False, padding=24), _figure_axis(metric)
        return alt.X(f"{field}:Q", title=_title(rows, metric), scale=scale, axis=axis)

    layers = [
        base.mark_rule(strokeWidth=2.5).encode(x=x("low"), x2="high:Q"),
        base.mark_point(filled=True, size=110).encode(x=x("value"), shape=shape),
    ]
    return alt.LayerChart(layer=layers, height=(18 + 14 * len(colours)) * len(order) + 110)


def metric_over_time(
    periods: pd.DataFrame, metric: Metric, colours: Mapping[str, str]
) -> alt.LayerChart:
    """Draw each model's metric by period, in a band that is its interval.

    Args:
        periods: A table like `Timeline.table`.
        metric: The metric.
        colours: Each model's colour by its name, the baseline first.
    """
    rows = _by_model(periods, "period", metric, colours)
    colour, shape = model_channels(colours)
    # Times are plain numbers, since a browser would move dates into its own zone.
    starts = pd.to_datetime(periods["start"])
    times = [int(each.timestamp() * 1000) for each in starts]
    rows["start"] = rows["period"].map(dict(zip(periods["period"], times, strict=True)))
    form = "%b %Y" if (starts.dt.day == 1).all() else "%-d %b %Y"
    scale = alt.Scale(zero=False, nice=False, padding=32)
    axis = alt.Axis(
        values=times[:: (len(times) - 1) // 9 + 1],
        labelExpr=f"utcFormat(datum.value, '{form}')",
        labelOverlap=True,
        labelSeparation=6,
        grid=False,
    )
    base = alt.Chart(rows).encode(
        x=alt.X("start:Q", title=None, scale=scale, axis=axis), color=colour
    )

    def y(field: str) -> alt.Y:
        scale, axis = alt.Scale(zero=False, padding=10), _figure_axis(metric)
        return alt.Y(f"{field}:Q", title=_title(rows, metric), scale=scale, axis=axis)

    points = base.mark_point(filled=True, size=80 if len(periods) <= 60 else 20).encode(
        y=y("value"),
        shape=shape,
        opacity=alt.condition(alt.datum.thin, alt.value(0.35), alt.value(1)),
        tooltip=_tooltip("period"),
    )
    band = base.mark_area(opacity=0.13).encode(y=y("low"), y2="high:Q")
    line = base.mark_line(strokeWidth=2).encode(y=y("value"))
    return alt.LayerChart(layer=[band, line, points], height=380)


def outcome_by_score(rates: pd.DataFrame) -> alt.LayerChart:
    """Draw the outcome rate against the score, with a line for each of the largest groups.

    Args:
        rates: `Evaluation.outcome_rates`. Its first group, which is all samples, is only drawn if
            there is no other. A point with under 20 scores is left out, unless all are so small.
    """
    if len(parts := rates[rates["group"] != rates["group"].iloc[0]]):
        rates = parts
    if len(enough := rates[rates["count"] >= LEAST_GROUPS]):
        rates = enough
    names = rates.groupby("group")["count"].sum().nlargest(MOST_GROUPS).index.tolist()
    rows = rates[rates["group"].isin(names)]
    colours, shapes = (alt.Scale(domain=names, range=r) for r in (_GROUP_COLOURS, _GROUP_SHAPES))
    scale = alt.Scale(zero=False, nice=False, padding=20)
    base = alt.Chart(rows).encode(
        x=alt.X("mean_score:Q", title="Score", scale=scale, axis=alt.Axis(tickCount=10)),
        color=alt.Color("group:N", scale=colours, legend=LEGEND),
        tooltip=[
            alt.Tooltip("group:N", title="Group"),
            alt.Tooltip("score_lo:Q", title="Scores from", format=".4~g"),
            alt.Tooltip("score_hi:Q", title="Scores to", format=".4~g"),
            alt.Tooltip("rate:Q", title="Outcome rate", format=".1%"),
            alt.Tooltip("count:Q", title="Count", format=","),
        ],
    )

    def y(field: str) -> alt.Y:
        axis = alt.Axis(format="%", tickCount=5)
        return alt.Y(f"{field}:Q", title="Outcome rate, with 95% interval", axis=axis)

    shape = alt.Shape("group:N", scale=shapes, legend=LEGEND)
    layers = [
        base.mark_rule(opacity=0.4, strokeWidth=2).encode(y=y("low"), y2="high:Q"),
        base.mark_line(strokeWidth=1.5).encode(y=y("rate")),
        base.mark_point(filled=True, size=70, opacity=1).encode(y=y("rate"), shape=shape),
    ]
    return alt.LayerChart(layer=layers, height=380)


def _by_model(
    table: pd.DataFrame, name: str, metric: Metric, colours: Mapping[str, str]
) -> pd.DataFrame:
    """Return a row for each model and row of a table, with the figures as they are shown."""
    sides = [("value", "low", "high")]
    if "value" not in table:
        sides = [(side, f"{side}_low", f"{side}_high") for side in ("baseline", "candidate")]
    return pd.concat(
        table[[name, "samples", "thin"]].assign(
            model=model,
            value=table[value] * metric.factor,
            low=table[low] * metric.factor,
            high=table[high] * metric.factor,
        )
        for model, (value, low, high) in zip(colours, sides, strict=False)
    ).reset_index(drop=True)


def _title(rows: pd.DataFrame, metric: Metric) -> str:
    return metric.title + (", with 95% interval" if rows["low"].notna().any() else "")


def _figure_axis(metric: Metric) -> alt.Axis:
    if metric.kind != "rate":
        return alt.Axis(tickCount=7)
    # The padding may reach past 0% or 100%, which is no rate.
    return alt.Axis(
        tickCount=7, labelExpr="inrange(datum.value, [0, 100]) ? datum.label + '%' : ''"
    )


def _tooltip(name: str) -> list[alt.Tooltip]:
    figures = {"value": "Value", "low": "From", "high": "To"}
    return [
        alt.Tooltip(f"{name}:N", title=name.capitalize()),
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("samples:Q", title="Samples", format=","),
        *(
            alt.Tooltip(f"{field}:Q", title=words, format=".4~g")
            for field, words in figures.items()
        ),
    ]
