"""The checks that apply with no rules file: no metric, class or discovered slice may collapse.

A safeguard fails only on a loss that is shown to be large. So only a loss that is large as observed
is tested, and a comparison in which nothing collapsed costs no resampling.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from slicewise.core.analysis.change import (
    Change,
    FlipsByGroup,
    Pair,
    PairedSamples,
    p_value_of_excess,
)
from slicewise.core.analysis.checks import Check, CheckOutcome, on_slice, unless_accepted
from slicewise.core.analysis.discovered_losses import (
    collapsed_values,
    is_a_trade_of_true_values,
    is_one_class,
)
from slicewise.core.analysis.findings import Discovery, Finding, is_a_trade_of_thresholds
from slicewise.core.analysis.scope import Scope, Slice
from slicewise.core.analysis.wording import points, value_text
from slicewise.core.arrays import Floats, Ints, stable_order
from slicewise.core.conditions import Condition
from slicewise.core.phrases import counted, upper_first
from slicewise.core.rules import ALL_SAMPLES
from slicewise.core.stats.groups import LEAST_GROUPS
from slicewise.core.stats.multiple import holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import HasClasses
from slicewise.core.tasks.metrics import Fold, Metric
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard

_ROUNDING, _FEW_CLASSES = 1e-9, 2
_LOST = 0.1  # a class is lost if it keeps less than this share of its figure


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class _Watched:
    """One figure under a safeguard."""

    metric: Metric
    change: Change
    doubling: bool = False
    p_value: float = 1.0  # against "the loss is not large". Only a large one is tested
    p_value_of_all: float = 1.0  # for a discovered slice: on both halves, which the search inflates
    place: str = ALL_SAMPLES
    condition: Condition | None = None
    words: str = ""  # for the figure in a sentence, where the metric's label would not do


class Safeguards:
    """A task's safeguards, applied to two models."""

    def __init__(self, pair: Pair, scope: Scope, task: Task) -> None:
        self._pair, self._scope, self._task = pair, scope, task
        self._width = scope.rules.safeguard_width
        self._whole = PairedSamples(pair, scope.samples)
        # Both scorecards, if they have classes. Only such a task has safeguards of classes.
        self._classed = [m.card for m in pair.models if isinstance(m.card, HasClasses)]

    @property
    def exemption(self) -> Check | None:
        """The check that says why no safeguard applies, or None if they do."""
        if not self._scope.rules.safeguards:
            finding = "The rules turn the safeguards off, so only margins and limits are checked."
        elif self._pair.is_constant("baseline", self._scope.samples):
            finding = "The baseline gives one answer to everything, so it has nothing to safeguard."
        else:
            return None
        return Check("Safeguards", ALL_SAMPLES, "open", finding, "safeguard")

    def checks(self, discoveries: Sequence[Discovery]) -> list[Check]:
        """Return the checks of the discovered slices, the classes and the suite."""
        declared = [each for each in self._task.safeguards if self._applies(each)]
        of_classes = {
            guard: self._watch_classes(guard)
            for guard in declared
            if isinstance(guard, ClassSafeguard)
        }
        of_suite = self._watch_suite([each for each in declared if isinstance(each, Safeguard)])
        shared = (watched for guard, watched in of_classes.items() if not guard.if_halved)
        failing = _shown_to_be_large([*chain(*shared), *of_suite])
        places = {each.place for each in failing}
        for guard, watched in of_classes.items():
            if guard.if_halved:  # a correction of their own leaves the others their power
                failing |= {
                    each for each in _shown_to_be_large(watched) if each.place not in places
                }
        by_class = [
            check
            for guard, watched in of_classes.items()
            for check in self._class_checks(guard, watched, [w for w in watched if w in failing])
        ]
        overall = [self._check(each, fails=each in failing) for each in of_suite]
        # One lost class explains an overall loss. Where many are lost, it is the other way round.
        if len(failing.difference(of_suite)) > _FEW_CLASSES:
            return [*overall, *self._discovered(discoveries), *by_class]
        return [*self._discovered(discoveries), *by_class, *overall]

    def _applies(self, guard: Safeguard | ClassSafeguard) -> bool:
        return self._pair.has_given_thresholds or not guard.at_given_thresholds

    def _is_large(self, change: Change, metric: Metric, *, doubling: bool = False) -> bool:
        assert change.baseline is not None and change.value is not None
        loss = -change.value if metric.higher_is_better else change.value
        return loss > (change.baseline if doubling else self._width) + _ROUNDING

    def _watch_suite(self, guards: Sequence[Safeguard]) -> list[_Watched]:
        cards = self._pair.baseline.card, self._pair.candidate.card
        metrics = {m.key: m for m in cards[0].metrics if m in cards[1].metrics}
        guards = [guard for guard in guards if guard.metric in metrics]
        changes = self._whole.changes([guard.metric for guard in guards]) if guards else []
        watched = []
        for guard, change in zip(guards, changes, strict=True):
            metric, ceiling = metrics[guard.metric], guard.if_baseline_under or np.inf
            if change.baseline is None or change.baseline >= ceiling:
                continue
            one = _Watched(metric=metric, change=change, doubling=guard.doubling)
            if change.value is not None and self._is_large(change, metric, doubling=guard.doubling):
                one = replace(one, p_value=self._p_value(self._whole, one))
            watched.append(one)
        return watched

    def _p_value(self, paired: PairedSamples, watched: _Watched) -> float:
        if watched.doubling:
            return paired.p_value_of_doubling(watched.metric)
        p_value = paired.evidence({watched.metric: self._width})[0].p_worse
        return 1.0 if p_value is None else p_value

    def _watch_classes(self, guard: ClassSafeguard) -> list[_Watched]:
        """The models number the true classes alike. Each may have further classes of its own."""
        metric, samples, baseline = guard.metric, self._scope.samples, self._pair.baseline
        keys = [metric.key, *filter(None, [guard.unless_rises])]
        folds = [card.class_fold(samples, keys) for card in self._classed]
        old, new = (fold(None) for fold in folds)
        members = self._members_by_class()
        watched, large = {}, []
        for code in members:
            before, after = (float(side[metric.key][0, code]) for side in (old, new))
            if np.isnan(before) or np.isnan(after):
                continue
            change = Change(
                metric=metric.key, baseline=before, candidate=after, value=after - before
            )
            name = self._classed[0].classes[code]
            condition = self._task.class_condition(baseline.dataset, name)
            place = str(condition) if condition else f"label = {name}"
            watched[code] = _Watched(metric=metric, change=change, place=place, condition=condition)
            other = guard.unless_rises
            is_a_trade = other is not None and new[other][0, code] > old[other][0, code]
            is_watched = after < before / 2 or not guard.if_halved
            if self._is_large(change, metric) and is_watched and not is_a_trade:
                large.append(code)
        tested = {code: watched[code].change for code in large}
        for code, p_value in self._test_classes(metric, tested, members, folds):
            watched[code] = replace(watched[code], p_value=p_value)
        return list(watched.values())

    def _members_by_class(self) -> dict[int, Ints]:
        """Return each class's places in `class_members`, among the samples of the suite."""
        samples, codes = self._classed[0].class_members()
        kept = np.flatnonzero(self._pair.baseline.marks(self._scope.samples)[samples])
        kept = kept[stable_order(codes[kept])]
        present, starts = np.unique(codes[kept], return_index=True)
        return dict(zip(present.tolist(), np.split(kept, starts[1:]), strict=False))

    def _test_classes(
        self,
        metric: Metric,
        changes: dict[int, Change],
        members: dict[int, Ints],
        folds: Sequence[Fold],
    ) -> Iterator[tuple[int, float]]:
        """Yield each class with its p-value against a loss that is within the width."""
        pair, owners = self._pair, self._classed[0].class_members()[0]
        groups_to_resample = {}
        for code in changes:
            samples = np.unique(owners[members[code]])
            groups = len(np.unique(pair.groups[samples]))
            if pair.exact:
                yield code, 0.0
            elif metric.is_pass_rate:
                flips = FlipsByGroup.of_units(pair, members[code])
                yield code, flips.p_value_of_a_loss(self._width)
            elif groups >= LEAST_GROUPS:
                groups_to_resample[code] = groups
            elif 0.5**groups < TAIL / len(members):  # fewer could never survive the correction
                own = [card.class_fold(samples, [metric.key]) for card in self._classed]
                figures = [_column_of(fold, metric.key, code) for fold in own]
                paired = PairedSamples(pair, samples)
                yield code, paired.exact_p_value(figures, metric, self._width)
        if not groups_to_resample:
            return

        def differences(old: dict[str, Floats], new: dict[str, Floats]) -> dict[str, Floats]:
            key = metric.key
            return {str(c): new[key][:, c] - old[key][:, c] for c in groups_to_resample}

        question = "classes", metric.key, list(groups_to_resample)
        errors = self._whole.standard_errors(question, folds, differences)
        for code, groups in groups_to_resample.items():
            excess = -(changes[code].value or 0) - self._width
            yield code, p_value_of_excess(excess, errors[str(code)], groups)

    def _class_checks(
        self, guard: ClassSafeguard, watched: Sequence[_Watched], failing: Sequence[_Watched]
    ) -> list[Check]:
        """Return a check for each class that fails, or else one that speaks for them all."""
        if failing or not watched or guard.if_halved:
            worst_first = sorted(failing, key=lambda each: (each.p_value, each.change.value))
            return [self._check(each, fails=True) for each in worst_first]
        if lost := _lost_together(watched):
            why = f"and too many small classes are lost for that to be chance: {len(lost):,}"
            return [self._check(each, fails=False, undecided_because=why) for each in lost]
        metric, width = guard.metric, points(self._width)
        classes = counted(len(watched), "class")
        finding = f"Of {classes}, none is shown to lose over {width} of {metric.in_sentence}."
        rule = f"Each class's {metric.in_sentence} within {width}"
        return [Check(rule, ALL_SAMPLES, "pass", finding, "safeguard", metric.key)]

    def _discovered(self, discoveries: Sequence[Discovery]) -> list[Check]:
        """Findings are few, and confirmed already, so they share a correction of their own."""
        watched: dict[tuple[str, Metric], _Watched] = {}
        for discovery in discoveries:
            for finding in discovery.findings:
                whole = self._scope.slice_of(finding.condition)
                about = finding, whole, self._pair, self._scope
                if not (is_one_class(*about) or is_a_trade_of_true_values(*about)):
                    one = self._watch_finding(finding, whole, whole.keeping(discovery.held_out))
                    watched.setdefault((one.place, one.metric), one)
        failing = _shown_to_be_large(list(watched.values()))
        checks = [self._check(each, fails=each in failing) for each in watched.values()]
        if discoveries:
            further = self._collapsed_values(discoveries[0], failing)
            tested = {(check.slice, check.metric) for check in further}
            checks = [*(c for c in checks if (c.slice, c.metric) not in tested), *further]
        if not checks and discoveries and discoveries[0].attributes:
            rule = f"Each discovered slice within {points(self._width)}"
            checks = [Check(rule, ALL_SAMPLES, "pass", discoveries[0].summary, "discovered")]
        return [replace(check, kind="discovered") for check in checks]

    def _collapsed_values(self, discovery: Discovery, failing: Collection[_Watched]) -> list[Check]:
        """Return a check for each value that is shown to collapse, unless a finding explains it."""
        conditions, values = collapsed_values(discovery.columns, self._pair, self._scope)
        explained = np.zeros(len(self._scope.dataset), dtype=bool)
        for each in failing if conditions else ():
            explained[self._scope.slice_of(each.condition).samples] = True
        # Even in an exact suite, one flip at a rare value that nobody named is no collapse.
        checks, pair = [], replace(self._pair, exact=False)
        for condition in conditions:
            whole = self._scope.slice_of(condition)
            paired = PairedSamples(pair, whole.samples)
            watched = self._watch_slice(whole, condition, self._task.pass_rate, paired)
            rest = PairedSamples(pair, whole.samples[~explained[whole.samples]])
            is_shown = all(self._p_value(each, watched) * values < TAIL for each in (paired, rest))
            if is_shown and not is_a_trade_of_thresholds(self._pair, paired, self._task):
                checks.append(self._check(watched, fails=True))
                explained[whole.samples] = True
        return checks

    def _watch_slice(
        self, whole: Slice, condition: Condition, metric: Metric, paired: PairedSamples
    ) -> _Watched:
        twins = (each.name for each in self._scope.slices if each.contents == whole.contents)
        is_plain = metric == self._task.primary or not metric.is_pass_rate
        return _Watched(
            metric=metric,
            change=paired.changes([metric.key])[0],
            doubling=metric.kind != "rate",
            place=next(twins, whole.name),
            condition=condition,
            words="" if is_plain else f"the share of {self._task.units} that pass",
        )

    def _watch_finding(self, finding: Finding, whole: Slice, held_out: Slice) -> _Watched:
        """Test a discovered slice in the figure that found it.

        To fail, the loss must be shown to be large on the held-out half and on the whole slice.
        """
        metric = finding.figure
        both = [PairedSamples(self._pair.within(s), s.samples) for s in (whole, held_out)]
        watched = self._watch_slice(whole, finding.condition, metric, both[0])
        # False alarms must double, and also rise by the width for each sample.
        rise = watched.change.value or 0
        if finding.kind == "false alarms" and rise <= self._width * len(whole.samples):
            return watched
        on_whole, on_held_out = (self._p_value(each, watched) for each in both)
        return replace(watched, p_value=max(on_whole, on_held_out), p_value_of_all=on_whole)

    def _check(self, watched: _Watched, *, fails: bool, undecided_because: str = "") -> Check:
        metric, change, width = watched.metric, watched.change, points(self._width)
        rule = f"{metric.label} {'at most doubled' if watched.doubling else f'within {width}'}"
        subject = f"{on_slice(watched.place)}{watched.words or metric.in_sentence}"
        old, new = (value_text(each, metric) for each in (change.baseline, change.candidate))
        moved = f"{subject} {'go' if metric.is_plural else 'goes'} from {old} to {new}"
        large = "more than double" if watched.doubling else f"a loss of over {width}"
        outcome: CheckOutcome
        if fails:
            outcome, finding = "fail", f"{moved}, which is {large}."
        elif undecided_because:
            outcome, finding = "undecided", f"{moved}, which is {large}, {undecided_because}."
        elif watched.p_value_of_all < TAIL:
            outcome = "undecided"
            finding = (
                f"{moved}, which is {large}, though its held-out half is too small to show that."
            )
        elif change.value is None:
            # A candidate must not get by through giving nothing that could be measured.
            is_blind = self._pair.is_constant("candidate", self._scope.samples)
            outcome = "undecided" if is_blind else "open"
            cause = "it gives one answer to everything" if is_blind else metric.undefined_when
            finding = f"The candidate's {subject} is undefined: {cause}."
        elif self._is_large(change, metric, doubling=watched.doubling):
            outcome, finding = "open", f"{moved}, but that is not shown to be {large}."
        else:
            outcome, finding = "pass", f"{moved}."
        check = Check(
            rule,
            watched.place,
            outcome,
            upper_first(finding),
            "safeguard",
            metric.key,
            loss=change if outcome in ("fail", "undecided") and change.value else None,
            condition=watched.condition,
        )
        return unless_accepted(check, metric, self._scope.rules.accepted)


def _shown_to_be_large(watched: Sequence[_Watched]) -> set[_Watched]:
    corrected = holm(np.array([each.p_value for each in watched]))
    return {each for each, p_value in zip(watched, corrected, strict=True) if p_value < TAIL}


def _lost_together(classes: Sequence[_Watched]) -> list[_Watched]:
    """Return the classes that are all but lost, if chance would not lose so many of them."""
    from scipy.special import bdtrc

    lost = [
        each
        for each in classes
        if each.p_value < TAIL
        and (each.change.candidate or 0) < _LOST * (each.change.baseline or 0)
    ]
    lost.sort(key=lambda each: each.p_value)
    chances = [bdtrc(at, len(classes), each.p_value) for at, each in enumerate(lost)]
    return lost if len(lost) > 1 and min(chances) * len(lost) < TAIL else []


def _column_of(fold: Fold, key: str, code: int) -> Fold:
    """Narrow a fold by class to one class."""

    def column(weights: Weights) -> dict[str, Floats]:
        return {key: fold(weights)[key][:, code]}

    return column
