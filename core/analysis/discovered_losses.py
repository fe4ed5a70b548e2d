"""Which of the slices that nobody named are the safeguards' business."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.analysis.attributes import Attribute
from slicewise.core.analysis.change import Pair
from slicewise.core.analysis.findings import Finding
from slicewise.core.analysis.scope import Scope, Slice
from slicewise.core.arrays import Bools, ratio
from slicewise.core.conditions import Condition, all_of, atoms
from slicewise.core.facts import facts_of
from slicewise.core.tasks.capabilities import HasClasses

_WHOLE_CLASS = 0.9  # of its units, from which a discovered slice is just that class
_COLLAPSE = 0.2  # the share of a value's units that must be lost, beyond the share lost elsewhere
_MOST_COLLAPSED = 20


def is_one_class(finding: Finding, whole: Slice, pair: Pair, scope: Scope) -> bool:
    """Whether a finding is just one class, which has a safeguard of its own."""
    model = pair.baseline
    classes = model.card.unit_class if isinstance(model.card, HasClasses) else None
    if classes is None or not finding.figure.is_pass_rate:
        return False
    own = classes[model.holds(whole)]
    in_suite = classes[model.holds(scope.slice_of(None))]
    is_pure = bool(len(own)) and not np.ptp(own)
    return is_pure and len(own) >= _WHOLE_CLASS * int((in_suite == own[0]).sum())


def is_a_trade_of_true_values(finding: Finding, whole: Slice, pair: Pair, scope: Scope) -> bool:
    """Whether a slice by true value lost passes only because that answer is given less freely.

    A model that answers 100 to everything is unbeatable where the truth is 100. So, as for a class,
    it is a trade if F1 rose: the passes over the samples that have or were given such a value.
    """
    truths, terms = facts_of(scope.dataset).truth_columns, list(atoms(finding.condition))
    on_truth = [each for each in terms if getattr(each, "column", None) in truths]
    answers = [model.card.answers_like_truth() for model in pair.models] if on_truth else []
    if not answers or answers[0] is None or answers[1] is None:
        return False
    others = [each for each in terms if each not in on_truth]
    around = scope.slice_of(all_of(others) if others else None).samples
    old, new = (
        model.passed[whole.samples].sum()
        / (len(whole.samples) + all_of(on_truth).holds(_Answers(own.iloc[around])).sum())
        for model, own in ((pair.baseline, answers[0]), (pair.candidate, answers[1]))
    )
    return bool(new > old)


@dataclass(frozen=True)
class _Answers:
    """A model's answers, in the place of the ground truth's column."""

    answers: pd.Series

    def __len__(self) -> int:
        return len(self.answers)

    def column(self, name: str) -> pd.Series:
        return self.answers

    def listed(self, samples: Sequence[str], objects: Sequence[str] | None) -> Bools:
        return np.ones(len(self), dtype=bool)


def collapsed_values(
    columns: Sequence[Attribute], pair: Pair, scope: Scope
) -> tuple[list[Condition], int]:
    """Return the values of single columns at which the passes collapse, and how many values exist.

    The search confirms on half of the samples, which is too few for a small slice. These values can
    be counted in advance, so each may be tested on all of its samples. The worst comes first.
    """
    truths, samples = facts_of(scope.dataset).truth_columns, scope.samples
    units, lost = pair.baseline.units[samples], (pair.broken - pair.fixed)[samples]
    found: list[tuple[float, Condition]] = []
    values = 0
    for column in columns:
        if column.of_objects or column.name in truths:
            continue
        size = len(column.levels)
        own_units, own_lost = (
            np.bincount(column.codes[samples], each, size)[:size] for each in (units, lost)
        )
        elsewhere = ratio(lost.sum() - own_lost, units.sum() - own_units)
        excess = ratio(own_lost, own_units) - np.maximum(elsewhere, 0)
        weight = excess * np.sqrt(own_units)
        found += [(weight[at], column.levels[at]) for at in np.flatnonzero(excess > _COLLAPSE)]
        values += int(np.count_nonzero(own_units))
    found.sort(key=lambda each: -each[0])
    return [condition for _, condition in found[:_MOST_COLLAPSED]], values
