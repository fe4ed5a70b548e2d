"""The verdict that the checks make together, and the sentences that give its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from slicewise.core.analysis.scoring.weighting import Weighting
from slicewise.core.analysis.scoring.wording import change_in_words, points
from slicewise.core.analysis.verdict.checks import Check, margin_check
from slicewise.core.analysis.verdict.margins import SliceChange
from slicewise.core.messages import joined
from slicewise.core.model.rules import ALL_SAMPLES, SAFEGUARD_WIDTH, Rules
from slicewise.core.phrases import counted, lower_first

_FIRST_MODEL = "There is no baseline, and the model breaks no absolute rule."


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a candidate may replace its baseline.

    Attributes:
        outcome: `pass`, `fail`, or `undecided` if nothing fails but something blocks a pass.
        reason: What decided the outcome, and what to do next.
    """

    outcome: Literal["pass", "fail", "undecided"]
    reason: str

    def under(self, weighting: Weighting | None) -> "Verdict":
        """Return the verdict with a reason that names the sample weights, if there are any."""
        if weighting is None:
            return self
        return replace(self, reason=self.reason + f" The samples are {weighting.label}.")


def blocked_verdict(checks: Sequence[Check], whole: SliceChange | None) -> Verdict | None:
    """Return a fail or an undecided, or None if no check blocks a pass.

    Args:
        checks: The gravest first. The first gives the reason.
        whole: The primary metric on the whole suite. None where there is no baseline.
    """
    blocking = [check for check in checks if check.is_blocking]
    if not blocking:
        return None
    first, *others = blocking
    sentences = [_beside_the_overall_change(first, whole)]
    if more := sum(check.outcome == "fail" for check in others):
        sentences.append(f"{counted(more, 'more check')} {'fails' if more == 1 else 'fail'} too.")
    if advice := _advice(first):
        sentences.append(advice)
    doubts = [check for check in blocking if check.kind == "doubt"]
    if doubts and first is not doubts[0]:
        sentences.append(doubts[0].finding)
    if more := len(doubts[1:]):
        sentences.append(f"There {'is' if more == 1 else 'are'} {counted(more, 'more doubt')}.")
    return Verdict("fail" if first.outcome == "fail" else "undecided", joined(" ", sentences))


def _advice(check: Check) -> str:
    """Say what can be done about a check that blocks a pass, unless its finding does."""
    if check.loss is not None:
        return "Look at the samples, accept this loss with a reason, or waive the verdict."
    if check.outcome == "fail":
        return "Look at the samples, change the rule, or waive the verdict."
    return ""


def passing_verdict(
    whole: SliceChange,
    checks: Sequence[Check],
    rules: Rules,
    *,
    slices: int,
    too_small: int,
    is_identical: bool,
) -> Verdict:
    """Return a pass, whose reason also says what it does not cover.

    Args:
        whole: The primary metric on the whole suite.
        checks: Every check.
        rules: The rules that were applied.
        slices: How many slices the suite has.
        too_small: How many of them are not shown to be within the margin.
        is_identical: Whether both models gave the same inferences, at the same threshold.
    """
    accepted = sum(check.accepted is not None for check in checks)
    discovered = [
        check
        for check in checks
        if check.kind == "discovered" and check.slice != ALL_SAMPLES and check.accepted is None
    ]
    finding = margin_check(whole, required=True).finding
    if is_identical:
        sentences = ["The two models' inferences are identical, so nothing got worse."]
    elif accepted or discovered:  # "any loss is within the margin" is then true only overall
        sentences = [f"Overall, {lower_first(finding)}"]
    elif slices:
        sentences = [f"{finding[:-1]}, and no slice is shown to be worse."]
    else:
        sentences = [finding]
    if too_small:
        verb = "is" if too_small == 1 else "are"
        sentences.append(f"{too_small:,} of {counted(slices, 'slice')} {verb} too small to tell.")
    if discovered:
        found = counted(len(discovered), "regression")
        sentences.append(f"Discovery found {found}, but no loss that is shown to be large.")
        sentences += [check.finding for check in discovered if check.outcome == "open"][:1]
    if accepted:
        sentences.append(f"The rules accept {counted(accepted, 'loss')}.")
    if not rules.safeguards:
        sentences.append("The rules turn the safeguards off.")
    elif rules.safeguard_width != SAFEGUARD_WIDTH:
        sentences.append(f"The rules set the safeguards at {points(rules.safeguard_width)}.")
    return Verdict("pass", " ".join([*sentences, *_confirmed(checks)]))


def first_model_verdict(checks: Sequence[Check]) -> Verdict:
    """Return the verdict on a model that has no baseline."""
    passing = Verdict("pass", " ".join([_FIRST_MODEL, *_confirmed(checks)]))
    return blocked_verdict(checks, None) or passing


def _confirmed(checks: Sequence[Check]) -> list[str]:
    """Return a sentence that counts the settled doubts, in a list that is empty without any."""
    count = sum(check.kind == "doubt" for check in checks)
    verb = "is" if count == 1 else "are"
    return [f"{counted(count, 'doubt')} about the files {verb} settled."] if count else []


def _beside_the_overall_change(check: Check, whole: SliceChange | None) -> str:
    """Return a check's finding, with the overall change added where that gives it context."""
    if whole is None or check.kind == "doubt":
        return check.finding
    metric = whole.metric
    if (check.kind, check.slice, check.metric) == ("margin", ALL_SAMPLES, metric.key):
        return check.finding
    overall = change_in_words(whole.evidence.change, metric, interval=False)
    return f"{check.finding[:-1]}, while overall {metric.in_sentence} is {overall}."
