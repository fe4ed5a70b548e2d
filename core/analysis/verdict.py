"""From the evidence on a suite and its slices to each one's status, and to the verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicewise.core.analysis.change import Evidence, Flips, more_samples_needed
from slicewise.core.analysis.scope import Slice
from slicewise.core.analysis.wording import amount, change_in_words
from slicewise.core.arrays import Bools, Floats
from slicewise.core.phrases import counted
from slicewise.core.stats.groups import LEAST_GROUPS
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.base import Metric

SliceStatus = Literal["worse", "better", "no worse", "undecided"]
Correction = Callable[[Floats], Floats]


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Literal["pass", "fail", "undecided"]
    reason: str  # one sentence


@dataclass(frozen=True, kw_only=True, eq=False)
class SliceChange:
    slice: Slice
    evidence: Evidence
    flips: Flips
    status: SliceStatus

    @property
    def more_samples(self) -> int | None:
        if self.status != "undecided":
            return None
        return more_samples_needed(self.evidence, len(self.slice.samples))


def statuses(evidence: Sequence[Evidence], correction: Correction) -> list[SliceStatus]:
    """Each test is one-sided at 2.5%, like an end of the 95% interval, and is then corrected.

    "No worse" needs no correction: a pass requires all such claims at once.
    """
    worse = _significant([each.p_worse for each in evidence], correction)
    better = _significant([each.p_better for each in evidence], correction)
    return [
        "worse"
        if is_worse
        else "better"
        if is_better
        else "no worse"
        if each.no_worse or (each.identical and each.change.value is not None)
        else "undecided"
        for each, is_worse, is_better in zip(evidence, worse, better, strict=True)
    ]


def _significant(p_values: Sequence[float | None], correction: Correction) -> Bools:
    values = np.array(p_values, dtype=float)
    tested = ~np.isnan(values)
    if tested.any():
        values[tested] = correction(values[tested])
    return np.asarray(values < TAIL)


def decide(
    whole: SliceChange,
    slices: Sequence[SliceChange],
    *,
    metric: Metric,
    margin: float,
    missing: int,
    must_pass: Iterable[tuple[str, int, int]],  # each case, and both models' mistakes on it
) -> Verdict:
    overall = f"{metric.label} is {change_in_words(whole.evidence.change, metric)}"
    allowed = f"the margin of {amount(margin, metric)}"
    worse = [each for each in slices if each.status == "worse"]
    for case, old_faults, faults in must_pass:
        if faults:
            too = f" (the baseline makes {old_faults:,})" * bool(old_faults)
            return Verdict(
                "fail",
                f"The candidate makes {counted(faults, 'mistake')} on {case}, where it may make "
                f"none{too}, while overall {metric.in_sentence} is "
                f"{change_in_words(whole.evidence.change, metric, interval=False)}.",
            )
    if whole.status == "worse":
        return Verdict("fail", f"{overall}, which is beyond {allowed}.")
    if worse:
        first = min(worse, key=lambda each: each.evidence.p_worse or 0)
        others = f", as on {counted(len(worse) - 1, 'other slice')}" if len(worse) > 1 else ""
        return Verdict(
            "fail",
            f"On {first.slice.name}, {metric.in_sentence} is "
            f"{change_in_words(first.evidence.change, metric)}, beyond {allowed}{others}, while "
            f"overall it is {change_in_words(whole.evidence.change, metric, interval=False)}.",
        )
    if missing:
        return Verdict(
            "undecided",
            f"{overall}, but an inference is missing for {counted(missing, 'sample')}, "
            "and that blocks a pass.",
        )
    if whole.status == "undecided":
        return Verdict("undecided", f"{overall}, {_why_open(whole, allowed)}.")
    for each in slices:
        if each.slice.required and each.status == "undecided":
            return Verdict(
                "undecided",
                f"On the required test case {each.slice.name}, {metric.in_sentence} is "
                f"{change_in_words(each.evidence.change, metric)}, {_why_open(each, allowed)}.",
            )
    if whole.evidence.identical:
        return Verdict("pass", "The two models' inferences are identical, so nothing got worse.")
    rest = ", and no slice is shown to be worse" if slices else ""
    return Verdict("pass", f"{overall}, so any loss is within {allowed}{rest}.")


def _why_open(open_one: SliceChange, allowed: str) -> str:
    evidence = open_one.evidence
    if evidence.change.value is None:
        return "so nothing can be shown"
    if evidence.groups < LEAST_GROUPS:
        return (
            f"but that rests on only {counted(evidence.groups, 'independent group')} of samples, "
            f"and a verdict takes {LEAST_GROUPS}"
        )
    if evidence.p_worse is None:
        return "but resampling shows no variation at all, which is no evidence"
    if evidence.p_worse < TAIL:
        return f"which alone would be beyond {allowed}, but not after allowing for so many slices"
    more = open_one.more_samples
    advice = f"; about {counted(more, 'more sample')} would settle it" if more else ""
    return f"so a loss beyond {allowed} cannot be ruled out{advice}"
