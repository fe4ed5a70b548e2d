"""Reliability curves, and the distribution of the scores behind them."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.charts.style import GUIDE, model_channels, rate_tooltip

HEIGHT = 430
_UNIT = alt.Scale(domain=[0, 1])


def _tooltip(bins: pd.DataFrame) -> list[alt.Tooltip]:
    return [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("score_lo:Q", title="Scores from", format=".3f"),
        alt.Tooltip("score_hi:Q", title="Scores to", format=".3f"),
        alt.Tooltip("mean_score:Q", title="Mean score", format=".3f"),
        rate_tooltip(bins, "accuracy", "Right"),
        rate_tooltip(bins, "ci_lo", "Likely from"),
        rate_tooltip(bins, "ci_hi", "Likely to"),
        alt.Tooltip("count:Q", title="Count", format=","),
    ]


def _confidence_axis(field: str = "mean_score") -> alt.X:
    axis = alt.Axis(format="%", tickCount=5)
    return alt.X(f"{field}:Q", title="Confidence that the model states", scale=_UNIT, axis=axis)


def _accuracy_axis(field: str) -> alt.Y:
    axis = alt.Axis(format="%", tickCount=5)
    return alt.Y(f"{field}:Q", title="How often it is right", scale=_UNIT, axis=axis)


def reliability_curves(bins: pd.DataFrame, colours: Mapping[str, str]) -> alt.LayerChart:
    """Draw each model's accuracy against its confidence, with intervals and the diagonal.

    Args:
        bins: The models' `Calibration.table`s, joined, with a `model` column.
        colours: Each model's colour, by its name.
    """
    colour, shape = model_channels(colours)
    base = alt.Chart(bins[bins["count"] > 0]).encode(
        x=_confidence_axis(), color=colour, tooltip=_tooltip(bins)
    )
    ends = pd.DataFrame({"at": [0, 1]})
    diagonal = alt.Chart(ends).encode(x=_confidence_axis("at"), y=_accuracy_axis("at"))
    words = pd.DataFrame({"x": [0.17, 0.85], "y": [0.94, 0.06], "say": ["too modest", "too sure"]})
    return alt.LayerChart(
        layer=[
            diagonal.mark_line(color=GUIDE, strokeDash=[4, 4], strokeWidth=1),
            alt.Chart(words)
            .mark_text(color=GUIDE, fontSize=13)
            .encode(x=_confidence_axis("x"), y=_accuracy_axis("y"), text="say:N"),
            base.mark_rule(opacity=0.55, strokeWidth=2).encode(
                y=_accuracy_axis("ci_lo"), y2="ci_hi:Q"
            ),
            base.mark_line(strokeWidth=1.5).encode(y=_accuracy_axis("accuracy")),
            base.mark_point(filled=True, size=70, opacity=1).encode(
                y=_accuracy_axis("accuracy"), shape=shape
            ),
        ],
        height=HEIGHT,
    )


def score_histogram(counts: pd.DataFrame, model: str, colour: str, *, height: int) -> alt.Chart:
    """Draw the distribution of one model's scores.

    Args:
        counts: The models' `Calibration.histogram`s, joined, with a `model` column. All of them set
            the scale, so that their charts match.
        model: The model to draw.
        colour: Its colour.
        height: The chart's height in pixels.
    """
    # Most scores are often in one bar, beside which the others would vanish on a linear scale.
    scale = alt.Scale(type="sqrt", domain=[0, max(int(counts["count"].max()), 1)], nice=True)
    own = counts[(counts["model"] == model) & (counts["count"] > 0)]
    title = alt.Title(model, anchor="start", fontSize=13, fontWeight="normal")
    bars: alt.Chart = alt.Chart(own, height=height, title=title).mark_rect(
        fill=colour, fillOpacity=0.45, stroke=colour, strokeWidth=1
    )
    return bars.encode(
        x=_confidence_axis("score_lo").title("Confidence"),
        x2="score_hi:Q",
        y=alt.Y("count:Q", title="Scores (√ scale)", scale=scale, axis=alt.Axis(tickCount=3)),
        y2=alt.datum(0),
        tooltip=[
            alt.Tooltip("score_lo:Q", title="Scores from", format=".2f"),
            alt.Tooltip("score_hi:Q", title="Scores to", format=".2f"),
            alt.Tooltip("count:Q", title="Count", format=","),
        ],
    )
