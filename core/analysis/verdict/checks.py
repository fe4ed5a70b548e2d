"""`Check`, the result of one rule on one slice, and the wording for each kind of rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.wording import amount, change_in_words
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.analysis.verdict.margins import SliceChange
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import joined, option_hint, reworded
from slicewise.core.model.conditions import Condition, OneOf, name_in_words, value_text
from slicewise.core.model.rules import ALL_SAMPLES, AcceptedLoss
from slicewise.core.phrases import counted, examples, lower_first, upper_first
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

CheckOutcome = Literal["pass", "fail", "undecided", "open"]  # "open" does not block a pass
CheckKind = Literal[
    "margin",
    "safeguard",
    "discovered",
    "limit",
    "gap",
    "gap growth",
    "must pass",
    "doubt",
    "missing",
    "comparable",
    "coverage",
]

_GRAVEST_FIRST = {"fail": 0, "undecided": 1, "open": 2, "pass": 3}
_COLUMNS = ["rule", "slice", "outcome", "finding", "kind", "metric", "accepted"]
_DOUBTED = {"truth": "ground truth"}


@dataclass(frozen=True, slots=True)
class Check:
    """The result of testing one rule on one slice.

    Attributes:
        rule: What is required, in a few words.
        slice: The name of the slice, or "All samples".
        outcome: `pass`, `fail`, `undecided`, or `open` if it is unsettled and blocks nothing.
        finding: What was found, in a sentence.
        kind: The kind of rule.
        metric: The key of the metric that it is about, if any.
        loss: For a loss that can be accepted, both models' values.
        accepted: The reason that the rules give for accepting the loss, if they do.
        condition: What picks the slice's samples, where the suite has no slice of that name.
    """

    rule: str
    slice: str
    outcome: CheckOutcome
    finding: str
    kind: CheckKind
    metric: str | None = None
    loss: Change | None = field(default=None, kw_only=True)
    accepted: str | None = field(default=None, kw_only=True)
    condition: Condition | None = field(default=None, kw_only=True)

    @property
    def is_blocking(self) -> bool:
        """Whether the check blocks a pass, as one that fails or is undecided does."""
        return self.outcome in ("fail", "undecided")

    def acceptance(self, reason: str) -> AcceptedLoss:
        """Return the rule that accepts this loss at about its present size, for `Rules.accepted`.

        Args:
            reason: Why the loss is accepted. It is shown with the verdict.

        Raises:
            SlicewiseError: If the check is not a loss that can be accepted.
        """
        if self.loss is None or self.loss.baseline is None or self.loss.candidate is None:
            raise SlicewiseError("This is no loss that can be accepted: " + self.finding)
        return AcceptedLoss(
            self.loss.metric,
            slice=None if self.slice == ALL_SAMPLES else self.slice,
            baseline=float(f"{self.loss.baseline:.4g}"),
            candidate=float(f"{self.loss.candidate:.4g}"),
            reason=reason.strip(),
        )


def gravest_first(checks: Sequence[Check]) -> list[Check]:
    """Sort checks by outcome: fail, undecided, open and pass. Ties keep their order."""
    return sorted(checks, key=lambda check: _GRAVEST_FIRST[check.outcome])


def checks_as_table(checks: Sequence[Check]) -> pd.DataFrame:
    """Return a table of text with a row for each check."""
    rows = [[getattr(check, name) for name in _COLUMNS] for check in checks]
    return pd.DataFrame(rows, columns=_COLUMNS, dtype="str")


def place_in_words(name: str, condition: Condition | None) -> str:
    """Return what a sentence calls the slice that has this name and this condition.

    >>> place_in_words("object.class = pond", OneOf("object.class", ["pond"]))
    'the class pond'
    """
    match condition:
        case OneOf(column="object.class", values=[value], negate=False) if name == str(condition):
            return f"the class {value_text(value)}"
    return name_in_words(name, condition)


def on_slice(name: str, condition: Condition | None) -> str:
    """Return "on NAME, " to begin a sentence with, or nothing for all samples."""
    return "" if name == ALL_SAMPLES else f"on {place_in_words(name, condition)}, "


def unless_accepted(
    check: Check, metric: Metric, accepted: Sequence[AcceptedLoss], *, part_of: str | None = None
) -> Check:
    """Turn the check of a loss into a pass if the rules accept that loss, at about its size.

    The loss may also be accepted on the test case that the check's slice is `part_of`.
    """
    if (loss := check.loss) is None or loss.baseline is None or loss.candidate is None:
        return check
    for rule in accepted:
        is_named = rule.metric.casefold() == metric.key.casefold()
        if not is_named or (rule.slice or ALL_SAMPLES) not in (check.slice, part_of):
            continue
        if rule.covers(loss.baseline, loss.candidate, higher_is_better=metric.higher_is_better):
            finding = f"{check.finding} That loss is accepted: {rule.reason}"
            return replace(check, outcome="pass", finding=finding, accepted=rule.reason, loss=None)
        check = replace(check, finding=f"{check.finding[:-1]}, and beyond the accepted loss.")
    return check


def margin_check(test: SliceChange, *, required: bool) -> Check:
    """Return the check for a test against a margin.

    An unsettled test blocks a pass if it is on the whole suite or its slice is `required`.
    Otherwise it is usually just open.
    """
    metric, name, change = test.metric, test.slice.name, test.evidence.change
    allowed = f"the margin of {amount(test.margin, metric)}"
    words = f"{metric.in_sentence} {metric.verb} {change_in_words(change, metric)}"
    place, whole = on_slice(name, test.slice.objects), name == ALL_SAMPLES
    outcome: CheckOutcome
    if test.is_blind:
        words = f"{metric.in_sentence} says nothing of samples of one class"
        outcome, rest = "open", "so the share of them that pass holds the margin"
    elif test.status == "worse":
        outcome, rest = "fail", f"which is beyond {allowed}" if whole else f"beyond {allowed}"
    elif test.is_worse_in_its_family:
        outcome = "undecided"
        rest = (
            f"which is beyond {allowed} among the slices of the same columns, though not after "
            "allowing for all the others"
        )
    elif test.status != "undecided":
        outcome, rest = "pass", f"so any loss is within {allowed}"
    else:
        outcome = "undecided" if whole or required else "open"
        rest = _why_unsettled(test, allowed)
        if required and not whole:
            place = f"on the required test case {name}, "
    return Check(
        f"{metric.label} within {amount(test.margin, metric)}",
        name,
        outcome,
        upper_first(f"{place}{words}, {rest}."),
        "margin",
        metric.key,
        loss=change if test.status == "worse" or test.is_worse_in_its_family else None,
    )


def must_pass_check(
    case: str, samples: int, old_faults: int | None, faults: int, unknown: Sequence[str]
) -> Check:
    """Return the check of a test case on which the model may make no mistake.

    Args:
        case: The test case's name.
        samples: How many of its samples are scored.
        old_faults: The baseline's number of mistakes, or None if there is no baseline.
        faults: The candidate's number of mistakes.
        unknown: The ids that the test case lists and the dataset lacks.
    """
    model = "model" if old_faults is None else "candidate"
    outcome: CheckOutcome = "undecided"
    if not samples:
        finding = f"The must-pass test case {case} holds nothing that both models were run on."
    elif faults:
        too = f" (the baseline makes {old_faults:,})" if old_faults else ""
        mistakes = counted(faults, "mistake")
        outcome = "fail"
        finding = f"The {model} makes {mistakes} on {case}, where it may make none{too}."
    elif unknown:
        finding = f"The must-pass test case {case} lists unknown samples: {examples(unknown)}."
    else:
        outcome, finding = "pass", f"The {model} makes no mistake on {case}."
    return Check("Must pass", case, outcome, finding, "must pass")


def inference_check(missing: int, example: str) -> Check:
    """Return the check that no inference is missing, from their count and an example in words."""
    rule = "No inference missing"
    if not missing:
        return Check(rule, ALL_SAMPLES, "pass", "No sample lacks an inference.", "missing")
    lacking = f"{counted(missing, 'sample')} ({example})"
    finding = f"An inference is missing for {lacking}, and that blocks a pass."
    return Check(rule, ALL_SAMPLES, "undecided", finding, "missing")


def doubt_check(doubt: Doubt) -> Check:
    """Return the check for a doubt, which is undecided until the doubt is confirmed.

    The finding leaves out the file's name, so that it reads the same however the file arrived.
    """
    whose, note = _DOUBTED.get(doubt.about, doubt.about), doubt.note
    rule, seen = f"No doubt about the {whose} ({note.key})", reworded(note.finding, lower_first)
    if doubt.is_confirmed:
        finding = f"The {whose} was in doubt: " + seen + " " + note.remedy
        return Check(rule, ALL_SAMPLES, "pass", finding, "doubt")
    if not doubt.can_be_confirmed:
        finding = "The result is out of date. " + note.finding + " " + note.remedy
        return Check("The result is current", ALL_SAMPLES, "undecided", finding, "doubt")
    confirming = "If it is right as it is, confirm that" + option_hint("--confirm", doubt.id) + "."
    finding = joined(
        " ", filter(None, [f"The {whose} is in doubt: " + seen, note.remedy, confirming])
    )
    return Check(rule, ALL_SAMPLES, "undecided", finding, "doubt")


def _why_unsettled(test: SliceChange, allowed: str) -> str:
    evidence = test.evidence
    if evidence.change.value is None:
        if test.slice.name != ALL_SAMPLES or not test.metric.undefined_when:
            return "so nothing can be shown"
        return f"so nothing can be shown: {test.metric.undefined_when}"
    if not test.metric.directed:
        return "but no metric says which way is better"
    if evidence.groups < LEAST_GROUPS and evidence.is_weighted:
        return (
            f"but with their weights the samples are worth only "
            f"{counted(evidence.groups, 'independent group')}, and a pass takes {LEAST_GROUPS}"
        )
    if evidence.groups < LEAST_GROUPS:
        samples = "samples of one class" if test.metric.rests_on else "samples"
        return (
            f"but that rests on only {counted(evidence.groups, 'independent group')} of {samples}, "
            f"and a pass takes {LEAST_GROUPS}"
        )
    if evidence.p_worse is None:
        return "but resampling shows no variation at all, which is no evidence"
    if evidence.p_worse < TAIL:
        return f"which alone would be beyond {allowed}, but not after allowing for so many slices"
    more = test.more_samples
    advice = f"; about {counted(more, 'more sample')} would settle it" if more else ""
    if evidence.is_top_heavy:
        return (
            f"but a few samples weigh so much that a loss beyond {allowed} could go unseen{advice}"
        )
    return f"so a loss beyond {allowed} cannot be ruled out{advice}"


def as_of_usual_draws(check: Check) -> Check:
    """Return a check that says that it was made with the usual seed and resamples."""
    usual = "the usual seed and resamples"
    return replace(
        check,
        rule=f"{check.rule}, with {usual}",
        finding=f"With {usual}, which a pass needs too, {lower_first(check.finding)}",
    )
