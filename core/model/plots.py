"""Plots as plain data. Tasks and users' evaluators return them, and the app draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted

MOST_POINTS = 20_000


@dataclass(frozen=True)
class AxisConfig:
    """The scale of an axis, whose `type` is "linear" or "log"."""

    type: Literal["linear", "log"] = "linear"

    def __post_init__(self) -> None:
        if self.type not in ("linear", "log"):
            raise SlicewiseError(f'An axis is "linear" or "log", and not {quoted(self.type)}.')


@dataclass(frozen=True)
class Curve:
    """One line of a `CurvePlot`.

    Attributes:
        x: The x of each point.
        y: The y of each point.
        label: The line's name in the legend.
        extra: Further values for each point, by name, such as its threshold. Its tooltip has them.
    """

    x: Sequence[float]
    y: Sequence[float]
    label: str | None = None
    extra: Mapping[str, Sequence[float]] | None = None


@dataclass(frozen=True)
class CurvePlot:
    """A line chart of one or more curves.

    Attributes:
        title: The plot's title.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        curves: The lines to draw.
        x_config: The scale of the x axis. By default it is linear.
        y_config: The scale of the y axis. By default it is linear.

    Raises:
        SlicewiseError: If a curve's series differ in length, or there are over 20,000 points.
    """

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_config: AxisConfig | None = None
    y_config: AxisConfig | None = None

    def __post_init__(self) -> None:
        fits = all(len(each.x) == len(each.y) for each in self.curves)
        _check(self.title, fits, "a y for each x", sum(len(each.x) for each in self.curves))
        fits = all(len(own) == len(c.x) for c in self.curves for own in (c.extra or {}).values())
        _check(self.title, fits, "a value for each x in each series of `extra`", 0)


@dataclass(frozen=True)
class Histogram:
    """A histogram of one or more series that are already counted.

    Attributes:
        title: The plot's title.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        buckets: The edges of the buckets, which are one more than the buckets.
        frequency: The height of each bucket, or a list of heights for each series.
        labels: The name of each series. They are needed if there are several.
        x_config: The scale of the x axis. By default it is linear.
        y_config: The scale of the y axis. By default it is linear.

    Raises:
        SlicewiseError: If the lengths do not fit together, or there are over 20,000 points.
    """

    title: str
    x_label: str
    y_label: str
    buckets: Sequence[float]
    frequency: Sequence[float] | Sequence[Sequence[float]]
    labels: Sequence[str] | None = None
    x_config: AxisConfig | None = None
    y_config: AxisConfig | None = None

    def __post_init__(self) -> None:
        fits = all(len(each) == len(self.buckets) - 1 for each in self.series)
        fits &= len(self.labels or [""]) == len(self.series)
        size = len(self.buckets) * len(self.series)
        _check(self.title, fits, "one more edge than counts, and a label for each list", size)

    @property
    def series(self) -> Sequence[Any]:
        """The heights as a list for each series, even if there is only one."""
        nested = len(self.frequency) and np.ndim(self.frequency[0])
        return self.frequency if nested else [self.frequency]


@dataclass(frozen=True)
class BarPlot:
    """A bar chart.

    Attributes:
        title: The plot's title.
        x_label: The title of the axis of the labels.
        y_label: The title of the axis of the values.
        labels: The name of each bar.
        values: The size of each bar, or None where there is none.
        config: The scale of the axis of the values. By default it is linear.

    Raises:
        SlicewiseError: If labels and values differ in number, or there are over 20,000.
    """

    title: str
    x_label: str
    y_label: str
    labels: Sequence[str | float]
    values: Sequence[float | None]
    config: AxisConfig | None = None

    def __post_init__(self) -> None:
        fits = len(self.labels) == len(self.values)
        _check(self.title, fits, "a value for each label", len(self.values))


@dataclass(frozen=True)
class ConfusionMatrix:
    """A confusion matrix.

    Attributes:
        title: The plot's title.
        labels: The names of the classes.
        matrix: A row for each true class, with a column for each predicted class.
        x_label: The title of the columns.
        y_label: The title of the rows.

    Raises:
        SlicewiseError: If it lacks a row and a column for each label, or has over 20,000 cells.
    """

    title: str
    labels: Sequence[str]
    matrix: Sequence[Sequence[float]]
    x_label: str = "Predicted"
    y_label: str = "Actual"

    def __post_init__(self) -> None:
        fits = {len(self.matrix), *map(len, self.matrix)} == {len(self.labels)}
        _check(self.title, fits, "a row and a column for each label", len(self.labels) ** 2)


Plot = CurvePlot | Histogram | BarPlot | ConfusionMatrix
_KINDS = {kind.__name__: kind for kind in (CurvePlot, Histogram, BarPlot, ConfusionMatrix)}


def _check(title: str, fits: bool, need: str, points: int) -> None:
    """Refuse a plot whose lengths do not fit together, or that has too many points."""
    if not fits:
        raise SlicewiseError(f"The plot {quoted(title)} needs {need}.")
    if points > MOST_POINTS:
        raise SlicewiseError(f"The plot {quoted(title)} has over {MOST_POINTS:,} points. Thin it.")


def to_json(plot: Plot) -> dict[str, Any]:
    """Return a plot as plain JSON, with None for any number that is not finite.

    Raises:
        SlicewiseError: If it is not one of the kinds of plot.
    """
    for name, kind in _KINDS.items():
        if isinstance(plot, kind):
            own = {
                key: value
                for key, value in asdict(plot).items()
                if key in kind.__dataclass_fields__
            }
            return {"kind": name, **_plain(own)}
    raise SlicewiseError(f"{quoted(plot)} is no plot. Give one of: {', '.join(_KINDS)}.")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, pd.Series | pd.Index):
        value = value.to_numpy()
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
        return [_plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def from_json(stored: Mapping[str, Any]) -> Plot:
    """Return the plot that `to_json` encoded."""
    fields = {key: value for key, value in stored.items() if key != "kind"}
    if "curves" in fields:
        fields["curves"] = [Curve(**each) for each in fields["curves"]]
    for key in ("x_config", "y_config", "config"):
        if fields.get(key):  # any other scale than "log" has always been drawn as linear
            fields[key] = AxisConfig("log" if fields[key]["type"] == "log" else "linear")
    plot: Plot = _KINDS[stored["kind"]](**fields)
    return plot


def histogram(
    title: str,
    x_label: str,
    series: Mapping[str, Floats],
    ends: tuple[float, float],
    bins: int = 20,
    *,
    weights: Sequence[Floats | None] = (),
) -> Histogram:
    """Return a histogram of the percentage of each series that falls in bins of equal width.

    Args:
        title: The plot's title.
        x_label: The title of the x axis.
        series: The values of each series, by name.
        ends: The range to cover. A value beyond it counts in the nearest bin.
        bins: The number of bins.
        weights: For each series, its values' weights, or None if they count alike.
    """
    low, high = ends if ends[0] < ends[1] else (ends[0] - 0.5, ends[0] + 0.5)
    edges = np.linspace(low, high, bins + 1)
    shares = []
    for values, own in zip(series.values(), weights or [None] * len(series), strict=True):
        counts = np.histogram(np.clip(values, low, high), edges, weights=own)[0]
        total = len(values) if own is None else own.sum()
        shares.append((counts * 100 / (total or 1)).tolist())
    return Histogram(title, x_label, "Share, in percent", edges.tolist(), shares, list(series))
