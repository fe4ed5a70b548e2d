"""Metrics, changes and verdicts as text, worded the same on every screen and in the shell."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.flips import Flips, FlipsOfRepeats, WeightedFlips
from slicewise.core.percentages import ROUNDING, percent_text, points_text
from slicewise.core.phrases import counted
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.scorecard import Threshold

A_RATE = Metric("rate", "", "")  # for wording a share that is no metric
UNDEFINED, NO_INTERVAL = "undefined", "no interval"
DECIDED = {"approve": "Approved", "reject": "Rejected", "waive": "Released under a waiver"}


def value_text(value: float | None, metric: Metric) -> str:
    """Format a metric's value: a rate in percent, a count whole, and others with their unit.

    A rate gets more decimals where it would otherwise read as 0% or as 100%.
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    if metric.is_share and not -ROUNDING <= value <= 1 + ROUNDING:
        return "over 100%" if value > 1 else "under 0%"
    if metric.kind == "rate":
        return percent_text(value, metric.decimals)
    if metric.kind == "count":
        return _count_text(value) + metric.suffix
    return _scaled(value, metric) + metric.suffix


def number_text(value: float) -> str:
    """Format a plain number with a precision that suits its size.

    >>> [number_text(each) for each in (3.41508, 48211.3, 0.0000123, 0)]
    ['3.4151', '48,211', '1.23e-05', '0.0000']
    """
    if 0 < abs(value) < 5e-5 or abs(value) >= 1e15:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:,.{2 if abs(value) >= 100 else 4}f}"


def rough_decimals(value: float) -> int:
    """Return how many decimals show three digits of a number, or all of its whole part.

    A number under 0.001 is long enough with two.

    >>> [f"{each:,.{rough_decimals(each)}f}" for each in (1036.4, 97.583, 1.8697, 0.0012345, 0)]
    ['1,036', '97.6', '1.87', '0.00123', '0']
    """
    if not value or not math.isfinite(value):
        return 0
    digits = 2 if abs(value) < 0.001 else 3
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0)


def signed_text(value: float | None, metric: Metric) -> str:
    """Format a change with its sign. That of a rate is in points: 95% to 96% is +1.00."""
    if value is None or math.isnan(value):
        return UNDEFINED
    size = _size(value, metric, decimals=max(metric.decimals, 2))
    is_rounding = abs(value) <= ROUNDING and metric.kind == "rate"
    return size if value == 0 or is_rounding else f"{'+' if value > 0 else '-'}{size}"


def interval_text(low: float | None, high: float | None, metric: Metric) -> str:
    """Format the interval of a change, or say that it has none."""
    if low is None or math.isnan(low):
        return NO_INTERVAL
    return f"{signed_text(low, metric)} to {signed_text(high, metric)}"


def interval_reading(low: float | None, high: float | None, metric: Metric) -> str:
    """Say what the interval of a change shows: "better", "worse" or "no clear difference".

    A metric with no direction is "higher" or "lower" instead. With no interval, the result is "".

    >>> [interval_reading(low, 0.02, A_RATE) for low in (0.01, -0.01, math.nan)]
    ['better', 'no clear difference', '']
    """
    has_risen = low is not None and low > 0
    has_fallen = high is not None and high < 0
    if not (has_risen or has_fallen):
        return "" if low is None or math.isnan(low) else "no clear difference"
    if not metric.directed:
        return "higher" if has_risen else "lower"
    return "better" if has_risen == metric.higher_is_better else "worse"


def without_idle_intervals(
    headers: Sequence[str], rows: Iterable[Sequence[str]]
) -> tuple[list[str], list[list[str]]]:
    """Return a table's headers and rows without any column that only says "no interval".

    An exact suite would otherwise have such a column.
    """
    cells = list(rows)
    kept = [at for at in range(len(headers)) if {row[at] for row in cells} != {NO_INTERVAL}]
    return [headers[at] for at in kept], [[row[at] for at in kept] for row in cells]


def amount(size: float, metric: Metric) -> str:
    """Word a margin: in points for a rate, and otherwise as a share of the baseline's value."""
    if metric.kind != "rate":
        return f"{size * 100:g}% of the baseline's value"
    return points(size)


def points(share: float) -> str:
    """Word a share in percentage points, such as "2 points" for 0.02."""
    return f"{share * 100:g} {'point' if share == 0.01 else 'points'}"


def change_in_words(change: Change, metric: Metric, *, interval: bool = True) -> str:
    """Say by how much a metric got better or worse and, if `interval`, the likely range.

    >>> loss = Change(metric="AP", baseline=0.5, candidate=0.459, value=-0.041)
    >>> change_in_words(loss.within(-0.063, -0.02), Metric("AP", "AP", ""))
    'worse by 4.1 points (likely between 2.0 and 6.3)'
    """
    if change.value is None:
        return UNDEFINED
    sign = 1 if metric.higher_is_better else -1
    unit = metric.unit
    gain = sign * change.value
    # Around a margin of one point, the second decimal decides.
    fine = any(figure and abs(figure) < 0.0105 for figure in (gain, change.low, change.high))
    size = partial(_size, metric=metric, decimals=2 if fine else 1)
    if not metric.directed:
        if not gain:
            return "unchanged"
        return f"{'higher' if change.value > 0 else 'lower'} by {size(gain)}{unit}"
    words = f"{_direction(gain)} by {size(gain)}{unit}" if gain else "unchanged"
    if not interval or change.low is None or change.high is None or change.low == change.high:
        return words
    worst, best = sorted((sign * change.low, sign * change.high))
    if worst * best > 0:
        near, far = sorted((abs(worst), abs(best)))
        return f"{words} (likely between {size(near)} and {size(far)})"
    return f"{words} (likely between {size(worst)} worse and {size(best)} better)"


def verdict_headline(outcome: str, old: str, new: str, task: Task) -> str:
    """Return the headline for an outcome, given the baseline's and the candidate's names."""
    return {
        "pass": f"Pass: {new} may replace {old}{task.verdict_scope}",
        "fail": f"Fail: {new} may not replace {old}",
        "undecided": f"Undecided: it is not shown that {new} may replace {old}",
    }[outcome]


def flips_in_words(flips: Flips, unit: str, *, exact: bool | None) -> str:
    """Say how many units are broken and fixed, and whether the difference could be chance.

    Args:
        flips: The counts.
        unit: What the task calls one unit, such as "object".
        exact: Whether the suite is exact, in which case chance is not mentioned.
    """
    if isinstance(flips, FlipsOfRepeats) and flips.flaky:
        steady = flips_in_words(replace(flips, flaky=0), unit, exact=exact)
        verb = "is" if flips.flaky == 1 else "are"
        return (
            f"{steady} Apart from those, {flips.flaky:,} {verb} flaky: a model's repeats disagree."
        )
    if (not flips.broken and not flips.fixed) or flips.p_value is None:
        return f"None of {counted(flips.units, unit)} is broken or fixed."
    counts = f"Of {counted(flips.units, unit)}, {flips.broken:,} broken and {flips.fixed:,} fixed."
    is_better = flips.fixed > flips.broken
    if isinstance(flips, WeightedFlips):
        broken, fixed = percent_text(flips.broken_share), percent_text(flips.fixed_share)
        counts += f" By weight, {broken} is broken and {fixed} fixed."
        is_better = flips.fixed_share > flips.broken_share
    if exact:
        return counts
    finding = "That difference could be chance"
    if flips.p_value < 2 * TAIL:
        more = "fixes more than it breaks" if is_better else "breaks more than it fixes"
        finding = f"The candidate {more}, beyond chance"
    p_value = "p < 0.0001" if flips.p_value < 1e-4 else f"p = {flips.p_value:.2g}"
    return f"{counts} {finding} ({p_value})."


def threshold_text(threshold: Threshold) -> str:
    """Format a threshold, with how it was chosen unless it was given."""
    origin = "" if threshold.origin == "given" else f" ({threshold.origin})"
    return f"{threshold.value:.4g}{origin}"


def _count_text(count: float) -> str:
    """Format a count. Under sample weights a small one may be a fraction, which must not read 0."""
    return f"{count:.2g}" if 0 < count < 1 else f"{count:,.0f}"


def _scaled(value: float, metric: Metric) -> str:
    """Format a value in its metric's scale. With a unit, two decimals are usually enough."""
    figure = value * metric.scale
    if metric.is_rough and (not figure or 1e-8 <= abs(figure) < 1e15):
        return f"{figure:,.{rough_decimals(figure)}f}"
    if metric.suffix and (not figure or 0.1 <= abs(figure) < 100):
        return f"{figure:.2f}"
    return number_text(figure)


def _direction(gain: float) -> str:
    return "better" if gain > 0 else "worse"


def _size(figure: float, metric: Metric, *, decimals: int) -> str:
    size = abs(figure)
    if metric.kind == "rate":
        return points_text(size, decimals)
    return f"{size:,.0f}" if metric.kind == "count" else _scaled(size, metric)
