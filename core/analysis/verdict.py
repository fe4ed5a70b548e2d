"""Every rule's outcome as a check, and the verdict that they make together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from slicewise.core.analysis.margins import SliceChange
from slicewise.core.analysis.wording import amount, change_in_words
from slicewise.core.phrases import counted, examples, upper_first
from slicewise.core.rules import ALL_SAMPLES
from slicewise.core.stats.groups import LEAST_GROUPS
from slicewise.core.stats.proportions import TAIL

CheckOutcome = Literal["pass", "fail", "undecided", "open"]  # "open" does not block a pass


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Literal["pass", "fail", "undecided"]
    reason: str  # one sentence


@dataclass(frozen=True, slots=True)
class Check:
    rule: str
    slice: str
    outcome: CheckOutcome
    finding: str  # one sentence


def on_slice(name: str) -> str:
    return "" if name == ALL_SAMPLES else f"on {name}, "


def margin_check(test: SliceChange, *, required: bool) -> Check:
    name, allowed = test.slice.name, f"the margin of {amount(test.margin, test.metric)}"
    metric = test.metric
    words = f"{metric.in_sentence} {metric.verb} {change_in_words(test.evidence.change, metric)}"
    place, whole = on_slice(name), name == ALL_SAMPLES
    outcome: CheckOutcome
    if test.status == "worse":
        outcome, rest = "fail", f"{'which is ' * whole}beyond {allowed}"
    elif test.status != "undecided":
        outcome, rest = "pass", f"so any loss is within {allowed}"
    else:
        outcome, rest = "undecided" if whole or required else "open", _why_open(test, allowed)
        place = f"on the required test case {name}, " if required and not whole else place
    rule = f"{test.metric.label} within {amount(test.margin, test.metric)}"
    return Check(rule, name, outcome, upper_first(f"{place}{words}, {rest}."))


def must_pass_check(
    case: str, samples: int, old_faults: int, faults: int, unknown: Sequence[str]
) -> Check:
    if not samples:
        finding = f"The must-pass test case {case} holds nothing that both models were run on."
        return Check("Must pass", case, "undecided", finding)
    if unknown and not faults:
        finding = f"The must-pass test case {case} lists unknown samples: {examples(unknown)}."
        return Check("Must pass", case, "undecided", finding)
    if not faults:
        return Check("Must pass", case, "pass", f"The candidate makes no mistake on {case}.")
    too = f" (the baseline makes {old_faults:,})" * bool(old_faults)
    mistakes = counted(faults, "mistake")
    finding = f"The candidate makes {mistakes} on {case}, where it may make none{too}."
    return Check("Must pass", case, "fail", finding)


def inference_check(missing: int, example: str) -> Check:
    rule = "No inference missing"
    if not missing:
        return Check(rule, ALL_SAMPLES, "pass", "Both models have an inference for every sample.")
    lacking = f"{counted(missing, 'sample')} ({example})"
    finding = f"An inference is missing for {lacking}, and that blocks a pass."
    return Check(rule, ALL_SAMPLES, "undecided", finding)


def decide(
    whole: SliceChange, checks: Sequence[Check], *, sliced: bool, one_threshold: bool
) -> Verdict:
    """Of the checks with one outcome, the first gives the reason."""
    own = margin_check(whole, required=True)
    change, metric = whole.evidence.change, whole.metric
    overall = f"{metric.in_sentence} is {change_in_words(change, metric, interval=False)}"
    outcomes: tuple[Literal["fail", "undecided"], ...] = ("fail", "undecided")
    for outcome in outcomes:
        if found := [each for each in checks if each.outcome == outcome]:
            first, others = found[0].finding[:-1], len(found) - 1
            more = f" {counted(others, 'more check')} {'fails' if others == 1 else 'fail'} too."
            context = f", while overall {overall}" * (found[0] != own)
            return Verdict(outcome, f"{first}{context}.{more * bool(others and outcome == 'fail')}")
    if whole.evidence.identical and one_threshold:
        return Verdict("pass", "The two models' inferences are identical, so nothing got worse.")
    return Verdict("pass", f"{own.finding[:-1]}{', and no slice is shown to be worse' * sliced}.")


def _why_open(open_one: SliceChange, allowed: str) -> str:
    evidence = open_one.evidence
    if evidence.change.value is None:
        return "so nothing can be shown"
    if not open_one.metric.directed:
        return "but no metric says which way is better"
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
