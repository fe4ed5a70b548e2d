"""Colours and shapes. Colour never carries meaning alone: each has a shape or a word beside it."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from slicewise.core.percentages import decimals_for

# Told apart with the common kinds of colour blindness, on light and on dark. Green is the truth's.
_MODEL_COLOURS = ["#0f7fc4", "#e08a00", "#8c6bb1", "#2ba3dc", "#d6569b", "#a6761d"]
_MODEL_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"]
GUIDE = "#8a94a3"
BAD, GOOD, NEUTRAL, OPEN = "#d1342f", "#1a8f55", "#5b7fae", "#c98a00"
STATUSES = {
    "worse": (BAD, "triangle-down"),
    "weaker": (BAD, "triangle-down"),
    "undecided": (OPEN, "diamond"),
    "no worse": (NEUTRAL, "circle"),
    "no clear difference": (NEUTRAL, "circle"),
    "lower": (GUIDE, "triangle-down"),
    "higher": (GUIDE, "triangle-up"),
    "better": (GOOD, "triangle-up"),
    "stronger": (GOOD, "triangle-up"),
}
LEGEND = alt.Legend(title=None, orient="top", labelLimit=320, symbolOpacity=1)
# Two long names must fit side by side, and often differ only at the end.
_SHORT_NAME = "slice(datum.label, 0, 11) + '…' + slice(datum.label, -12)"
_IS_LONG = "length(datum.label) > 24 && indexof(datum.label, '…') < 0"  # the report cuts its own
MODEL_LEGEND = alt.Legend(**LEGEND.to_dict(), labelExpr=f"{_IS_LONG} ? {_SHORT_NAME} : datum.label")


def rate_tooltip(rows: pd.DataFrame, column: str, title: str) -> alt.Tooltip:
    """Return a tooltip for a column of rates, with the decimals that `decimals_for` asks for."""
    return alt.Tooltip(f"{column}:Q", title=title, format=rate_format(rows[column]))


def rate_format(rates: pd.Series) -> str:
    """Return a chart's format for some rates, in which none is rounded to 0% or to 100%."""
    return f".{decimals_for(rates.dropna() * 100, 1)}%"


def model_colour(model_id: int) -> str:
    """Return the colour of the model with an id, counted from 1. The colours repeat after six."""
    return _MODEL_COLOURS[(model_id - 1) % len(_MODEL_COLOURS)]


def model_channels(colours: Mapping[str, str]) -> tuple[alt.Color, alt.Shape]:
    """Return the colour and shape encodings of a `model` column, from each model's colour."""
    names = list(colours)
    shapes = [_MODEL_SHAPES[at % len(_MODEL_SHAPES)] for at in range(len(names))]
    scale = alt.Scale(domain=names, range=list(colours.values()))
    return (
        alt.Color("model:N", scale=scale, legend=MODEL_LEGEND),
        alt.Shape("model:N", scale=alt.Scale(domain=names, range=shapes), legend=MODEL_LEGEND),
    )


def status_channels(present: set[str]) -> tuple[alt.Color, alt.Shape]:
    """Return the colour and shape encodings of a `status` column, for the statuses present."""
    names = [status for status in STATUSES if status in present]
    colours, shapes = ([STATUSES[name][part] for name in names] for part in (0, 1))
    return (
        alt.Color("status:N", scale=alt.Scale(domain=names, range=colours), legend=LEGEND),
        alt.Shape("status:N", scale=alt.Scale(domain=names, range=shapes), legend=LEGEND),
    )
