"""Each metric's change on each slice, held to its margin."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicewise.core.analysis.change import Evidence, Flips, Pair, PairedSamples, more_samples_needed
from slicewise.core.analysis.scope import Slice
from slicewise.core.arrays import Bools, Floats
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import examples, quoted
from slicewise.core.rules import ALL_SAMPLES, EVERY_SLICE, Rules
from slicewise.core.settings import check_margin
from slicewise.core.stats.multiple import benjamini_hochberg, holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

SliceStatus = Literal["worse", "better", "no worse", "undecided"]
Correction = Callable[[Floats], Floats]
_Question = tuple[Hashable, Metric, float]  # what a slice holds, a metric, and its margin


@dataclass(frozen=True, kw_only=True, eq=False)
class SliceChange:
    slice: Slice
    metric: Metric
    margin: float
    evidence: Evidence
    flips: Flips
    status: SliceStatus
    is_worse_in_its_family: bool = False  # though not among all slices

    @property
    def more_samples(self) -> int | None:
        if self.status != "undecided":
            return None
        return more_samples_needed(self.evidence, len(self.slice.samples))


def metric_named(key: str, metrics: Sequence[Metric], use: str) -> Metric:
    for metric in sorted(metrics, key=lambda each: each.key != key):
        if key.casefold() == metric.key.casefold():
            return metric
    known = examples(dict.fromkeys(metric.key for metric in metrics), 40)
    raise SlicewiseError(f"There is no metric {quoted(key)} for {use}. Choose from: {known}.")


def margins_on(
    name: str, rules: Rules, primary: Metric, metrics: Sequence[Metric]
) -> dict[Metric, float]:
    """Return the margins on a slice: the primary metric's, and then any others.

    A margin that names the slice wins over one for every slice.

    Args:
        name: The slice.
        rules: The rules.
        primary: The metric that `rules.margin` is on.
        metrics: Those that further margins can name.

    Raises:
        SlicewiseError: If a margin names no such metric, or one that has no better direction.
    """
    return {primary: rules.margin} | further_margins_on(name, rules, metrics)


def further_margins_on(name: str, rules: Rules, metrics: Sequence[Metric]) -> dict[Metric, float]:
    """Return the margins on a slice that the rules list by metric."""
    margins = {}
    for rule in sorted(rules.margins, key=lambda rule: rule.slice != EVERY_SLICE):
        metric = metric_named(rule.metric, metrics, "a margin")
        if not metric.directed:
            raise SlicewiseError(
                f"Neither way is better for {quoted(metric.key)}, so it has no margin. Give "
                "it a limit."
            )
        if metric.kind == "rate":
            check_margin(rule.margin)
        if (rule.slice or ALL_SAMPLES) in (name, EVERY_SLICE):
            margins[metric] = rule.margin
    return margins


class HeldToMargins:
    """Two slices that hold the same are one question, and count once in the correction."""

    def __init__(self, pair: Pair, wanted: Mapping[Slice, Mapping[Metric, float]]) -> None:
        self._pair, self._wanted = pair, wanted
        self._answers: dict[_Question, tuple[Evidence, Flips]] = {}
        self._asker: dict[_Question, Slice] = {}
        for chosen in wanted:
            for question in self._questions(chosen):
                self._asker.setdefault(question, chosen)

    def for_exploring(self) -> list[SliceChange]:
        """Test every slice, with Benjamini and Hochberg's correction over them all."""
        on_all_cores(self._answer, self._wanted)
        return self._changes(self._statuses(list(self._asker), benjamini_hochberg), set())

    def for_a_verdict(self, *, just: Collection[str] | None = None) -> list[SliceChange]:
        """Test the whole suite, which comes first, alone. The slices share Holm's correction.

        Args:
            just: The slices that are needed whatever they show. Any other is then left out if it is
                within its margins as observed, since it cannot be shown to be worse.
        """
        needed = (each for each in self._wanted if just is None or each.name in just)
        askers = {self._asker[question] for each in needed for question in self._questions(each)}
        whole, *slices = self._wanted
        self._answer(whole)  # the largest, so it has all cores to itself
        on_all_cores(lambda each: self._answer(each, if_in_doubt=each not in askers), slices)
        status = self._statuses(self._questions(whole), holm)
        families: dict[Hashable, dict[_Question, None]] = {}
        for chosen in slices:
            own = (question for question in self._questions(chosen) if question not in status)
            families.setdefault(chosen.family, {}).update(dict.fromkeys(own))
        # More slices weaken the correction across all families, but never that within one.
        worse_in_family = {
            question
            for family in families.values()
            for question, found in self._statuses(list(family), holm).items()
            if found == "worse"
        }
        status |= self._statuses([each for each in self._asker if each not in status], holm)
        return self._changes(status, worse_in_family)

    def _statuses(
        self, questions: Sequence[_Question], correction: Correction
    ) -> dict[_Question, SliceStatus]:
        """Return the status of those that are answered. The others count in the correction too."""
        answered = [each for each in questions if each in self._answers]
        found = statuses([self._answers[each][0] for each in answered], correction, len(questions))
        return dict(zip(answered, found, strict=True))

    def _questions(self, chosen: Slice) -> list[_Question]:
        return [(chosen.contents, *rule) for rule in self._wanted[chosen].items()]

    def _answer(self, chosen: Slice, *, if_in_doubt: bool = False) -> None:
        own = [each for each in self._questions(chosen) if self._asker[each] is chosen]
        if all(each in self._answers for each in own):
            return
        margins = {metric: margin for _, metric, margin in own}
        paired = PairedSamples(self._pair.within(chosen), chosen.samples)
        if not (if_in_doubt and paired.can_wait(margins)):
            found = [(evidence, paired.flips) for evidence in paired.evidence(margins)]
            self._answers.update(zip(own, found, strict=True))

    def _changes(
        self, status: Mapping[_Question, SliceStatus], worse_in_family: Collection[_Question]
    ) -> list[SliceChange]:
        return [
            SliceChange(
                slice=chosen,
                metric=question[1],
                margin=question[2],
                evidence=self._answers[question][0],
                flips=self._answers[question][1],
                status=status[question],
                is_worse_in_its_family=question in worse_in_family and status[question] != "worse",
            )
            for chosen in self._wanted
            for question in self._questions(chosen)
            if question in status
        ]


def statuses(evidence: Sequence[Evidence], correction: Correction, among: int) -> list[SliceStatus]:
    """Each test is one-sided at 2.5%, and is then corrected for being one of `among`.

    "No worse" needs no correction: a pass requires all such claims at once.
    """
    worse = _significant([each.p_worse for each in evidence], correction, among)
    better = _significant([each.p_better for each in evidence], correction, among)
    return [
        "worse"
        if is_worse
        else "better"
        if is_better
        else "no worse"
        if each.no_worse or (each.identical and each.change.value == 0)
        else "undecided"
        for each, is_worse, is_better in zip(evidence, worse, better, strict=True)
    ]


def _significant(p_values: Sequence[float | None], correction: Correction, among: int) -> Bools:
    values = np.ones(among)
    values[: len(p_values)] = [1 if each is None else each for each in p_values]
    return np.asarray(correction(values)[: len(p_values)] < TAIL)
