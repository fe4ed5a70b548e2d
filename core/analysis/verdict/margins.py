"""Tests of each metric's change on each slice against its margin, corrected for their number."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal, Protocol

import numpy as np

from slicewise.core.analysis.scoring.evidence import Evidence, more_samples_needed
from slicewise.core.analysis.scoring.flips import Flips
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.arrays import Bools, Floats
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.rules import ALL_SAMPLES, EVERY_SLICE, Rules, SliceBy
from slicewise.core.model.settings import check_margin
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import quoted
from slicewise.core.stats.multiple_testing import benjamini_hochberg, holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric, metric_named

SliceStatus = Literal["worse", "better", "no worse", "undecided"]
Correction = Callable[[Floats], Floats]
_Question = tuple[Hashable, Metric, float]  # what a slice holds, a metric, and its margin


@dataclass(frozen=True, kw_only=True, eq=False)
class SliceChange:
    """The test of one metric on one slice against its margin.

    Attributes:
        slice: The slice.
        metric: The metric.
        margin: The loss that is tolerated.
        evidence: The change and its uncorrected p-values.
        flips: The slice's broken and fixed units.
        status: The conclusion, after correcting for the number of tests.
        is_worse_in_its_family: Whether it is worse when corrected only among the slices of the same
            columns, though not when corrected among all slices.
        is_blind: Whether the slice has one class, where this metric says nothing. The pass rate
            then holds the margin in its place.
    """

    slice: Slice
    metric: Metric
    margin: float
    evidence: Evidence
    flips: Flips
    status: SliceStatus
    is_worse_in_its_family: bool = False
    is_blind: bool = False

    @property
    def more_samples(self) -> int | None:
        """For an undecided test, about how many more samples would settle it."""
        if self.status != "undecided" or self.is_blind:
            return None
        return more_samples_needed(self.evidence, len(self.slice.samples))

    def to_dict(self) -> dict[str, object]:
        """Return the slice and its result as the JSON output has them."""
        return {
            "name": self.slice.name,
            "where": dict(self.slice.where),
            "samples": len(self.slice.samples),
            "change": asdict(self.evidence.change),
            "flips": asdict(self.flips),
            "status": self.status,
        }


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
    """Return the margins that `rules.margins` sets on a slice. See `margins_on`."""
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


def says_nothing(metric: Metric, chosen: Slice, baseline: Judged) -> bool:
    """Return whether no answer can move a metric on a slice, because the slice has one class."""
    if metric.is_blind_on is None:
        return False
    samples = baseline.with_weight(chosen.samples)
    return len(samples) > 0 and metric.is_blind_on(baseline.card, samples)


class PairedOnSlice(Protocol):
    """A baseline and a candidate on one slice. `PairedSamples` describes each member."""

    @property
    def flips(self) -> Flips:
        """The counts of broken and fixed units."""

    def evidence(self, margins: Mapping[Metric, float]) -> list[Evidence]:
        """Test each metric's change against its margin."""

    def can_wait(self, margins: Mapping[Metric, float]) -> bool:
        """Return whether testing these margins can be put off without missing a failure."""


class MarginTests:
    """Tests slices against their margins, and corrects for the number of tests.

    Slices with the same contents, metric and margin are one *question*. It is tested once, and
    counts once in the correction.

    Args:
        paired_on: Gives the two models on a slice.
        wanted: For each slice, the margin on each metric.
        blind: The slices and metrics among those whose tests say nothing.
    """

    def __init__(
        self,
        paired_on: Callable[[Slice], PairedOnSlice],
        wanted: Mapping[Slice, Mapping[Metric, float]],
        blind: Collection[tuple[Slice, Metric]] = (),
    ) -> None:
        self._paired_on, self._wanted, self._blind = paired_on, wanted, blind
        self._answers: dict[_Question, tuple[Evidence, Flips]] = {}
        self._first_slice: dict[_Question, Slice] = {}
        for chosen in wanted:
            for question in self._questions(chosen):
                self._first_slice.setdefault(question, chosen)

    @classmethod
    def of_rules(
        cls,
        paired_on: Callable[[Slice], PairedOnSlice],
        scope: Scope,
        primary: Metric,
        metrics: Sequence[Metric],
        baseline: Judged,
    ) -> "MarginTests":
        """Return the tests that a verdict rests on: every margin, on the suite and its slices.

        Average precision is 100% on a test case of frauds alone, however many are missed. On such
        a slice, the primary metric's margin is held on the pass rate.

        Args:
            paired_on: Gives the two models on a slice.
            scope: The samples, slices and rules.
            primary: The metric that `rules.margin` is on.
            metrics: Those that further margins can name, with the pass rate.
            baseline: It knows the ground truth and the weights.
        """
        slices = [scope.slice_of(None), *scope.slices]
        wanted = {
            each: margins_on(scope.name_in_margins(each), scope.rules, primary, metrics)
            for each in slices
        }
        blind = set()
        for each in slices[1:]:
            if says_nothing(primary, each, baseline):
                pass_rate, margins = next(m for m in metrics if m.is_pass_rate), wanted[each]
                margins[pass_rate] = min(margins[primary], margins.get(pass_rate, np.inf))
                blind.add((each, primary))
        return cls(paired_on, wanted, blind)

    def for_exploring(self) -> list[SliceChange]:
        """Test every slice, with Benjamini and Hochberg's correction over them all."""
        on_all_cores(self._answer, self._wanted)
        return self._changes(self._statuses(list(self._first_slice), benjamini_hochberg), set())

    def for_a_verdict(self, *, just: Collection[str] | None = None) -> list[SliceChange]:
        """Test the first slice, which is the whole suite, and then the others.

        The whole suite is corrected apart. The other slices share Holm's correction.

        Args:
            just: The names of the slices that must be tested whatever they show. Any other may then
                be left out if it is within its margins as observed, since it cannot be shown to be
                worse. By default, every slice is tested.
        """
        needed = (each for each in self._wanted if just is None or each.name in just)
        needed_slices = {
            self._first_slice[question] for each in needed for question in self._questions(each)
        }
        whole, *slices = self._wanted
        self._answer(whole)  # the largest, so it has all cores to itself
        on_all_cores(
            lambda each: self._answer(each, only_if_it_may_fail=each not in needed_slices), slices
        )
        status = self._statuses(self._questions(whole), holm)
        # A test that says nothing must not weaken the others through the correction.
        for chosen, metric in self._blind:
            status.setdefault((chosen.contents, metric, self._wanted[chosen][metric]), "undecided")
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
        status |= self._statuses([each for each in self._first_slice if each not in status], holm)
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

    def _answer(self, chosen: Slice, *, only_if_it_may_fail: bool = False) -> None:
        """Test the questions that this slice is the first to ask, and keep the results."""
        own = [each for each in self._questions(chosen) if self._first_slice[each] is chosen]
        if all(each in self._answers for each in own):
            return
        margins = {metric: margin for _, metric, margin in own}
        paired = self._paired_on(chosen)
        if not (only_if_it_may_fail and paired.can_wait(margins)):
            found = [(evidence, paired.flips) for evidence in paired.evidence(margins)]
            self._answers.update(zip(own, found, strict=True))

    def _changes(
        self, status: Mapping[_Question, SliceStatus], worse_in_family: Collection[_Question]
    ) -> list[SliceChange]:
        changes = (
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
            if question in status and question in self._answers
        )
        return [
            replace(each, status="undecided", is_worse_in_its_family=False, is_blind=True)
            if (each.slice, each.metric) in self._blind
            else each
            for each in changes
        ]


def count_too_small(tests: Sequence[SliceChange], primary: Metric) -> int:
    """Count the slices that are too small to tell, on the metric that holds their margin."""
    blind = {each.slice for each in tests if each.is_blind}
    return sum(
        each.status == "undecided" and not each.is_worse_in_its_family
        for each in tests[1:]
        if (each.metric.is_pass_rate if each.slice in blind else each.metric == primary)
    )


def slice_changes(
    paired_on: Callable[[Slice], PairedOnSlice],
    scope: Scope,
    metric: Metric,
    metrics: Sequence[Metric],
    slice_by: SliceBy,
) -> list[SliceChange]:
    """Test one metric on all samples and then on each slice, apart from any verdict.

    The margin is the one that the rules give that metric, or else the primary metric's.

    Args:
        paired_on: Gives the two models on a slice.
        scope: The samples, slices and rules.
        metric: The metric. Nothing is tested unless it is among `metrics`.
        metrics: Those that both models have.
        slice_by: Columns to explore by, in place of the scope's slices.
    """
    if metric not in metrics:
        return []

    def tests_of(slices: Sequence[Slice]) -> MarginTests:
        names = map(scope.name_in_margins, slices)
        margins = (margins_on(name, scope.rules, metric, metrics)[metric] for name in names)
        return MarginTests(
            paired_on, {s: {metric: m} for s, m in zip(slices, margins, strict=True)}
        )

    whole = scope.slice_of(None)
    if not slice_by:
        return tests_of([whole, *scope.slices]).for_a_verdict()
    return [*tests_of([whole]).for_a_verdict(), *tests_of(scope.split(slice_by)).for_exploring()]


def p_value_of_pass(tests: Sequence[SliceChange], rules: Rules) -> float:
    """Return the p-value of the claim that the suite and all required slices hold their margins.

    A pass needs all of these at once, so the weakest of them decides. A loss that is shown makes no
    claim: it either fails the verdict, or the rules accept it.
    """
    p_values = [0.0]
    for test in tests:
        if test.is_blind or test.slice.name not in (ALL_SAMPLES, *rules.required):
            continue
        evidence = test.evidence
        if test.status == "undecided":
            p_values.append(1.0)
        elif test.status == "worse":
            p_values.append(0.0 if rules.accepted else 1.0)
        elif not evidence.identical and evidence.p_worse is not None:
            p_values.append(1 - evidence.p_worse)
    return max(p_values)


def statuses(evidence: Sequence[Evidence], correction: Correction, among: int) -> list[SliceStatus]:
    """Return the status of each test, which is one-sided at 2.5% and then corrected.

    "No worse" needs no correction, because a pass requires all such claims at once.

    Args:
        evidence: The tests.
        correction: Adjusts p-values for their number.
        among: How many tests the correction allows for, including any that were not run.
    """
    worse = _significant([each.p_worse for each in evidence], correction, among)
    better = _significant([each.p_better for each in evidence], correction, among)
    found: list[SliceStatus] = []
    for each, is_worse, is_better in zip(evidence, worse, better, strict=True):
        if is_worse:
            found.append("worse")
        elif is_better:
            found.append("better")
        elif each.no_worse or (each.identical and each.change.value == 0):
            found.append("no worse")
        else:
            found.append("undecided")
    return found


def _significant(p_values: Sequence[float | None], correction: Correction, among: int) -> Bools:
    values = np.ones(among)
    values[: len(p_values)] = [1 if each is None else each for each in p_values]
    return np.asarray(correction(values)[: len(p_values)] < TAIL)
