"""Telling whether other rules could pass a candidate that the present ones stop."""

from collections.abc import Collection, Iterator
from dataclasses import fields

from slicewise.core.model.conditions import Condition, Listed, key_of
from slicewise.core.model.rules import ALL_SAMPLES, EVERY_SLICE, GapLimit, Limit, Rules
from slicewise.core.model.rules.domain import Domain
from slicewise.core.model.rules.notation import written
from slicewise.core.phrases import counted, quoted

# Any change to another rule can turn a verdict either way, so it counts as loosening.
_CAN_BE_TIGHTENED = {
    *["cases", "must_pass", "samples", "slice_by", "required", "margin", "margins", "limits"],
    *["safeguards", "safeguard_width", "accepted", "coverage", "gaps"],
}


def loosenings(old: Rules, new: Rules, *, primary: Collection[str]) -> list[str]:
    """Return, in words, each way in which the new rules ask less than the old.

    Args:
        old: The rules in force.
        new: Those that would replace them.
        primary: The keys of the metrics that `Rules.margin` may be about, unless the rules say.

    >>> loosenings(Rules(exact=True), Rules(margin=0.05), primary=["accuracy"])
    ['the margin widens from 0.01 to 0.05', '`exact` changes']
    >>> loosenings(Rules(), Rules(margin=0, slice_by=["weather"]), primary=["accuracy"])
    []
    """
    possible = [old.metric] if old.metric else sorted(primary)
    of_margins = (each for key in possible for each in _of_margins(old, new, key))
    found = [*_of_cases(old, new), *of_margins, *_of_other_checks(old, new)]
    for name in (each.name for each in fields(Rules) if each.name not in _CAN_BE_TIGHTENED):
        if (getattr(old, name) or None) != (getattr(new, name) or None):
            found.append(f"`{name}` changes")
    return list(dict.fromkeys(found))


def named_slices(rules: Rules) -> set[str]:
    """Return the slices and test cases that some rule refers to by name."""
    named = [each.slice for each in rules.margins] + [each.slice for each in rules.limits]
    return {*rules.required, *rules.reference, *filter(None, named)}


def _of_cases(old: Rules, new: Rules) -> Iterator[str]:
    for name, condition in old.cases.items():
        yield from _of_case(f"the test case {quoted(name)}", condition, new.cases.get(name))
    for name, condition in old.must_pass.items():
        yield from _of_case(
            f"the must-pass case {quoted(name)}", condition, new.must_pass.get(name)
        )
    for name in sorted((new.cases.keys() - old.cases.keys()) & named_slices(old)):
        yield f"a test case takes the place of the slice {quoted(name)}"
    if new.samples == "cases" and old.samples != "cases":
        yield "only the samples in test cases count"
    for columns in old.slice_by:
        if columns not in new.slice_by:
            yield f"the slices by {quoted(', '.join(columns))} are removed"
    for name in old.required:
        if name not in new.required:
            yield f"{quoted(name)} is no longer required"


def _of_case(case: str, old: Condition, new: Condition | None) -> Iterator[str]:
    """A list may grow. A wider condition could drown the samples that the case was made for."""
    if new is None:
        yield f"{case} is removed"
    elif type(old) is Listed and type(new) is Listed:
        if lost := set(old.samples) - set(new.samples):
            yield f"{case} loses {counted(len(lost), 'sample')}"
        elif (old.objects is None) != (new.objects is None):
            yield f"{case} is changed"
        elif lost := set(old.objects or ()) - set(new.objects or ()):
            yield f"{case} loses {counted(len(lost), 'object')}"
    elif written(old) != written(new):
        yield f"{case} is changed"


def _of_margins(old: Rules, new: Rules, primary: str) -> Iterator[str]:
    if new.margin > old.margin:
        yield f"the margin widens from {old.margin:g} to {new.margin:g}"
    for rule in (*old.margins, *new.margins):
        place = rule.slice or ALL_SAMPLES
        if place in new.cases and place not in old.cases and not old.slice_by:
            continue  # nothing was asked of it before
        before, after = (_margin(each, rule.metric, place, primary) for each in (old, new))
        words = f"the margin of {quoted(rule.metric)} on {quoted(place)}"
        if before is not None and after is None:
            yield f"{words} is removed"
        elif before is not None and after is not None and after > before:
            yield f"{words} widens from {before:g} to {after:g}"


def _margin(rules: Rules, metric: str, place: str, primary: str) -> float | None:
    """Return the margin that applies. One that names the slice wins over "*"."""
    key = metric.casefold()
    own = {m.slice or ALL_SAMPLES: m.margin for m in rules.margins if m.metric.casefold() == key}
    usual = rules.margin if key == primary.casefold() else None
    return own.get(place, own.get(EVERY_SLICE, usual))


def _of_other_checks(old: Rules, new: Rules) -> Iterator[str]:
    for limit in old.limits:
        if not _is_kept(limit, new):
            yield f"the limit on {quoted(limit.metric)} is removed or eased"
    for gap in old.gaps:
        if not _is_gap_kept(gap, new):
            named = f"{quoted(gap.metric)} by {quoted(gap.column)}"
            yield f"the limit on the gap in {named} is removed or eased"
    if old.safeguards and not new.safeguards:
        yield "the safeguards are turned off"
    elif old.safeguards and new.safeguard_width > old.safeguard_width:
        yield f"the safeguards widen from {old.safeguard_width:g} to {new.safeguard_width:g}"
    for loss in new.accepted:
        if loss not in old.accepted:
            yield f"a loss of {quoted(loss.metric)} is accepted"
    if old.coverage is not None and not _covers(new.coverage, old.coverage):
        yield "the coverage is removed or eased"


def _is_kept(limit: Limit, rules: Rules) -> bool:
    def figure(each: Limit) -> tuple[str, str]:
        return each.metric.casefold(), each.slice or ALL_SAMPLES

    alike = [each for each in rules.limits if figure(each) == figure(limit)]
    keeps_least = limit.least is None or any(
        each.least is not None and each.least >= limit.least for each in alike
    )
    keeps_most = limit.most is None or any(
        each.most is not None and each.most <= limit.most for each in alike
    )
    return keeps_least and keeps_most


def _is_gap_kept(gap: GapLimit, rules: Rules) -> bool:
    """Naming more values asks more. Naming none does not, as it passes over the small ones."""

    def compares_as_much(each: GapLimit) -> bool:
        has_values = set(gap.values) <= set(each.values) if gap.values else not each.values
        is_same = (each.column, each.metric.casefold()) == (gap.column, gap.metric.casefold())
        return is_same and has_values

    alike = [each for each in rules.gaps if compares_as_much(each)]
    keeps_most = gap.most is None or any(
        each.most is not None and each.most <= gap.most for each in alike
    )
    keeps_growth = gap.growth is None or any(
        each.growth is not None and each.growth <= gap.growth for each in alike
    )
    return keeps_most and keeps_growth


def _covers(new: Domain | None, old: Domain) -> bool:
    if new is None or new.weakness > old.weakness or (old.required and not new.required):
        return False
    return set(map(key_of, old.conditions)) <= set(map(key_of, new.conditions))
