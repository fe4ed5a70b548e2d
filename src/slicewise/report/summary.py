"""The report's first page: the headline figures, and what got worse or better, in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.wording import (
    change_in_words,
    interval_reading,
    signed_text,
    value_text,
)
from slicewise.core.analysis.slices.discovery import Finding, where_and_what
from slicewise.core.model.conditions import Condition, in_words
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, upper_first
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import Metric
from slicewise.report.figures import Example, examples
from slicewise.report.tables import line

_MOST_POINTS, _MOST_EXAMPLES = 4, 2
_LONGEST_PLACE, _LONGEST_POINT = 100, 200


@dataclass(frozen=True, slots=True)
class Column:
    """One column of the first page, such as "What got worse".

    Attributes:
        title: Its heading.
        mood: `good` or `bad`, which sets its colour and symbol.
        points: For each point, a slice and what happened there.
        more: How many points were cut.
        otherwise: What to say if there are no points.
        examples: The samples to show below.
    """

    title: str
    mood: str
    points: list[tuple[str, str]]
    more: int
    otherwise: str
    examples: list[Example]


def headline_figures(result: Evaluation | Comparison) -> list[tuple[str, str, str]]:
    """Return the label, value and remark of each card at the top of the page."""
    task = task_for(result.configuration)
    if isinstance(result, Evaluation):
        defined = [m for m in result.known_metrics if result.values.get(m.key) is not None][:4]
        return [(m.label, value_text(result.values[m.key], m), m.meaning) for m in defined]
    metric, change, flips = result.primary, result.change, result.flips
    values = " → ".join(value_text(v, metric) for v in (change.baseline, change.candidate))
    unit = "" if change.value is None else metric.unit
    good, bad = task.result_words
    figures = [(metric.label, values, f"{signed_text(change.value, metric)}{unit}")]
    if task.has_pass_rule:
        figures += [
            (f"Broken {task.units}", f"{flips.broken:,}", f"were {good}, and are now {bad}"),
            (f"Fixed {task.units}", f"{flips.fixed:,}", f"were {bad}, and are now {good}"),
        ]
    if counts := result.false_alarm_flips:
        added, removed = counts
        figures.append(("New false alarms", f"{added:,}", f"false positives; {removed:,} removed"))
    return figures


def better_and_worse(
    comparison: Comparison, findings: Sequence[Finding], colours: Sequence[str]
) -> list[Column]:
    """Return the two columns of a comparison: what got worse, and what improved.

    Args:
        comparison: The comparison.
        findings: Its discovered slices. One that a failed check or a slice covers is not repeated.
        colours: Each model's colour, for the examples.
    """
    task, slices, checks = task_for(comparison.configuration), comparison.slices, comparison.checks
    metric, whole = comparison.primary, comparison.change
    sign = 1 if metric.higher_is_better else -1
    ends = [sign * end for end in (whole.low, whole.high) if end is not None]
    if not ends:  # with no interval, only an exact suite shows a gain or a loss
        ends = [sign * (whole.value or 0) if comparison.rules.exact else 0]
    overall = ALL_SAMPLES, _words(whole, metric)
    better, worse = (slices[slices["status"] == status] for status in ("better", "worse"))
    gains, losses = _points(better[::-1], metric), _points(worse, metric)
    if min(ends) > 0:
        gains.insert(0, overall)
    if max(ends) < 0:
        losses.insert(0, overall)
    failed = checks[checks["outcome"] == "fail"]
    is_said = failed["slice"].isin([name for name, _ in losses]) & (failed["metric"] == metric.key)
    is_said &= ~failed["kind"].isin(["limit", "gap", "gap growth"])
    failed = failed[~is_said]
    losses += list(zip(failed["slice"], failed["finding"], strict=True))
    said = {(name, metric.key) for name in worse["slice"]}
    said |= set(zip(failed["slice"], failed["metric"], strict=True))
    new = [each for each in findings if (each.name, each.figure.key) not in said]
    losses += [(f"Discovered: {in_words(f.condition)}", upper_first(f.what)) for f in new]
    losses += _other_metrics(comparison, task.metrics_beside(metric), gained=False)
    gains += _other_metrics(comparison, task.metrics_beside(metric), gained=True)
    places = [
        *(comparison.condition_of(check) for check in comparison.failures[:1]),
        *(f.condition for f in new),
    ]
    best = next(map(comparison.candidate.condition_of, better["slice"][::-1]), None)
    breaks = fixes = ""
    if task.has_pass_rule:
        breaks = f" The candidate breaks {counted(comparison.flips.broken, task.unit)}."
        fixes = f" The candidate fixes {counted(comparison.flips.fixed, task.unit)}."
    chance = "beyond chance"
    if len(slices):
        chance += ", allowing for the number of slices"
    return [
        _column(
            "What got worse",
            "bad",
            losses,
            f"No loss is shown {chance}.{breaks}",
            _examples(
                comparison, next(iter(places), None), ["Broken", "New false alarms"], colours
            ),
        ),
        _column(
            "What improved",
            "good",
            gains,
            f"No gain is shown {chance}.{fixes}",
            _examples(comparison, best, ["Fixed", "Removed false alarms"], colours),
        ),
    ]


def weak_spots(
    evaluation: Evaluation, findings: Sequence[Finding], colours: Sequence[str]
) -> list[Column]:
    """Return the one column of an evaluation: its weaker slices, and those that were discovered."""
    label, slices = task_for(evaluation.configuration).pass_rate_label, evaluation.slices
    weaker = slices[slices["status"] == "weaker"]
    points = [
        (
            row["slice"],
            f"{label}: {percent_text(row['pass_rate'])}, against "
            f"{percent_text(row['pass_rate'] - row['gap'])} elsewhere.",
        )
        for row in weaker.to_dict("records")
    ]
    new = [where_and_what(each) for each in findings if each.name not in set(weaker["slice"])]
    points += [(f"Discovered: {where}", upper_first(what)) for where, what in new]
    places = [*map(evaluation.condition_of, weaker["slice"][:1]), *(f.condition for f in findings)]
    shown = examples(evaluation, next(iter(places), None), ["Failed", "False alarms"], colours, 4)
    return [_column("Where it is weak", "bad", points, "No slice is shown to be weaker.", shown)]


def _other_metrics(
    comparison: Comparison, metrics: Sequence[Metric], *, gained: bool
) -> list[tuple[str, str]]:
    """Return one point that lists the metrics whose whole interval is a gain, or a loss."""
    rows = comparison.metrics.set_index("metric").to_dict("index")
    wanted = "better" if gained else "worse"
    moved = [
        f"{m.in_sentence} from {value_text(row['baseline'], m)} to "
        f"{value_text(row['candidate'], m)}"
        for m in metrics
        if (row := rows.get(m.key)) and interval_reading(row["low"], row["high"], m) == wanted
    ]
    more = f", and {len(moved) - 3} more" if len(moved) > 3 else ""
    return [("Other metrics", f"{upper_first('; '.join(moved[:3]))}{more}.")] if moved else []


def _examples(
    comparison: Comparison, on: Condition | None, kinds: list[str], colours: Sequence[str]
) -> list[Example]:
    return examples(comparison, on, kinds, colours, _MOST_EXAMPLES)


def _column(
    title: str, mood: str, points: list[tuple[str, str]], otherwise: str, shown: list[Example]
) -> Column:
    kept = [(line(a, _LONGEST_PLACE), line(b, _LONGEST_POINT)) for a, b in points[:_MOST_POINTS]]
    return Column(title, mood, kept, len(points) - len(kept), otherwise, shown)


def _points(slices: pd.DataFrame, metric: Metric) -> list[tuple[str, str]]:
    points = []
    for row in slices.to_dict("records"):
        change = Change(
            metric=metric.key,
            baseline=row["baseline"],
            candidate=row["candidate"],
            value=row["change"],
        )
        points.append((row["slice"], _words(change, metric)))
    return points


def _words(change: Change, metric: Metric) -> str:
    old, new = (value_text(each, metric) for each in (change.baseline, change.candidate))
    return (
        f"{metric.label} is {change_in_words(change, metric, interval=False)}, from {old} to {new}."
    )
