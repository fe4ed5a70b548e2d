"""The safeguards, which apply with no rules file: no metric, class or slice may collapse.

This module watches the suite's metrics and the classes, and `discovered_losses` the discovered
slices. A safeguard fails only on a loss that is shown to be large. So only a loss that is large as
observed is tested, and a comparison in which nothing collapsed costs no resampling.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np

from slicewise.core.analysis.scoring.evidence import Change, p_value_of_excess
from slicewise.core.analysis.scoring.flips import FlipsByGroup
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.analysis.scoring.wording import points
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.analysis.verdict.checks import Check
from slicewise.core.analysis.verdict.discovered_losses import DiscoveredSafeguard
from slicewise.core.analysis.verdict.large_losses import (
    LargeLossTest,
    WatchedFigure,
    shown_to_be_large,
)
from slicewise.core.arrays import Floats, Ints, stable_order
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.stats.proportions import TAIL
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import HasClasses
from slicewise.core.tasks.metrics import PASS_RATE, Fold, Metric
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard

_FEW_CLASSES = 2
_LEAST_WIDTH = 0.001  # since a margin may be 0
_LOST = 0.1  # a class is lost if it keeps less than this share of its figure


class Safeguards:
    """The safeguards that a task declares, applied to two models on a scope."""

    def __init__(self, pair: Pair, scope: Scope, task: Task) -> None:
        self._pair, self._scope, self._task = pair, scope, task
        self._width = scope.rules.safeguard_width
        self._test = LargeLossTest(pair, scope)
        self._whole = PairedSamples(pair, scope.samples)
        # Both scorecards, if they have classes. Only such a task has safeguards of classes.
        self._class_cards = [m.card for m in pair.models if isinstance(m.card, HasClasses)]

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
        guarded = self._watch_suite([each for each in declared if isinstance(each, Safeguard)])
        of_suite = list(guarded.values())
        corrected_together = (
            watched for guard, watched in of_classes.items() if not guard.if_halved
        )
        failing = shown_to_be_large([*chain(*corrected_together), *of_suite])
        places = {each.place for each in failing}
        for guard, watched in of_classes.items():
            if guard.if_halved:  # a correction of their own leaves the others their power
                failing |= {each for each in shown_to_be_large(watched) if each.place not in places}
        by_class = [
            check
            for guard, watched in of_classes.items()
            for check in self._class_checks(guard, watched, [w for w in watched if w in failing])
        ]
        overall = [self._suite_check(*each, fails=each[1] in failing) for each in guarded.items()]
        discovered = DiscoveredSafeguard(self._pair, self._scope, self._task).checks(discoveries)
        # One lost class explains an overall loss. Where many are lost, it is the other way round.
        if len(failing.difference(of_suite)) > _FEW_CLASSES:
            return [*overall, *discovered, *by_class]
        return [*discovered, *by_class, *overall]

    def of_displaced(self, metrics: Sequence[Metric]) -> list[Check]:
        """Return the checks of the metrics that would be primary, had no other been chosen.

        Each is watched on the suite and on its slices, with a correction of their own. A slice gets
        a check only if it fails.
        """
        if not self._scope.rules.safeguards:
            return []
        declared = {
            each.metric
            for each in self._task.safeguards
            if isinstance(each, Safeguard)
            and each.if_baseline_under is None
            and self._applies(each)
        }
        shared = [m for m in metrics if all(m in each.card.metrics for each in self._pair.models)]
        whole = self._scope.slice_of(None)
        of_suite = [self._watch_on(whole, m) for m in shared if m.key not in declared]
        slices = [each for each in self._scope.slices if len(each.samples)]
        of_slices = on_all_cores(lambda both: self._watch_on(*both), product(slices, shared))
        failing = shown_to_be_large(of_suite) | shown_to_be_large(of_slices)
        return [
            self._test.check(each, fails=each in failing)
            for each in (*of_suite, *of_slices)
            if each in failing or (each in of_suite and each.change.baseline is not None)
        ]

    def _watch_on(self, chosen: Slice, metric: Metric) -> WatchedFigure:
        """Return a metric on a slice, with a p-value if its loss is large. An error may double."""
        paired = self._pair.on(chosen)
        (change,) = paired.changes([metric.key])
        doubling = metric.may_double and (change.baseline or 0) >= 0
        one = WatchedFigure(metric=metric, change=change, doubling=doubling, place=chosen.name)
        if change.value is None or not self._test.is_large(change, metric, doubling=doubling):
            return one
        return replace(one, p_value=self._test.p_value(paired, one))

    def _applies(self, guard: Safeguard | ClassSafeguard) -> bool:
        return self._pair.has_given_thresholds or not guard.at_given_thresholds

    def _test_of(self, guard: Safeguard) -> LargeLossTest:
        """Return the test of a guard's metric, at the width that it is held to."""
        rules = self._scope.rules
        if not guard.within_margin or rules.margin >= self._width:
            return self._test
        narrower = replace(rules, safeguard_width=max(rules.margin, _LEAST_WIDTH))
        return LargeLossTest(self._pair, replace(self._scope, rules=narrower))

    def _suite_check(self, guard: Safeguard, watched: WatchedFigure, *, fails: bool) -> Check:
        test, change = self._test_of(guard), watched.change
        blocks = (
            guard.as_observed
            and change.value is not None
            and test.is_large(change, watched.metric, doubling=guard.doubling)
        )
        why = "though it takes more samples to confirm that" if blocks else ""
        return test.check(watched, fails=fails, undecided_because=why)

    def _watch_suite(self, guards: Sequence[Safeguard]) -> dict[Safeguard, WatchedFigure]:
        """Return the guarded metrics on the whole suite, with a p-value for each large loss."""
        cards = self._pair.baseline.card, self._pair.candidate.card
        metrics = {m.key: m for m in cards[0].metrics if m in cards[1].metrics}
        if PASS_RATE in (guard.metric for guard in guards):
            metrics[PASS_RATE] = self._task.pass_rate
        guards = [guard for guard in guards if guard.metric in metrics]
        changes = self._whole.changes([guard.metric for guard in guards]) if guards else []
        watched: dict[Safeguard, WatchedFigure] = {}
        for guard, change in zip(guards, changes, strict=True):
            metric, ceiling = metrics[guard.metric], guard.if_baseline_under or np.inf
            if change.baseline is None or change.baseline >= ceiling:
                continue
            if guard.unless_rises and (self._whole.changes([guard.unless_rises])[0].value or 0) > 0:
                continue
            one = WatchedFigure(metric=metric, change=change, doubling=guard.doubling)
            if guard.metric == PASS_RATE:
                # For transcripts, it is exact match by another name.
                if any(_has_the_same_values(change, each.change) for each in watched.values()):
                    continue
                one = replace(one, words=f"the share of {self._task.units} that pass")
            test = self._test_of(guard)
            if change.value is not None and test.is_large(change, metric, doubling=guard.doubling):
                one = replace(one, p_value=test.p_value(self._whole, one))
            watched[guard] = one
        return watched

    def _watch_classes(self, guard: ClassSafeguard) -> list[WatchedFigure]:
        """Return a guarded metric on each class, with a p-value for each large loss.

        The models number the true classes alike. Each may have further classes of its own.
        """
        metric, samples, baseline = guard.metric, self._scope.samples, self._pair.baseline
        keys = [metric.key, *filter(None, [guard.unless_rises])]
        members = self._members_by_class()
        if only_for := guard.only_for:
            members = {c: own for c, own in members.items() if only_for(baseline.card, samples, c)}
        if not members:
            return []
        folds = [model.class_fold(samples, keys) for model in self._pair.models]
        old, new = (fold(None) for fold in folds)
        watched, large = {}, []
        for code in members:
            before, after = (float(side[metric.key][0, code]) for side in (old, new))
            if np.isnan(before) or np.isnan(after):
                continue
            change = Change(
                metric=metric.key, baseline=before, candidate=after, value=after - before
            )
            name = self._class_cards[0].classes[code]
            condition = self._task.class_condition(baseline.dataset, name)
            place = str(condition) if condition else f"label = {name}"
            watched[code] = WatchedFigure(
                metric=metric, change=change, place=place, condition=condition
            )
            other = guard.unless_rises
            is_a_trade = other is not None and new[other][0, code] > old[other][0, code]
            is_watched = after < before / 2 or not guard.if_halved
            if self._test.is_large(change, metric) and is_watched and not is_a_trade:
                large.append(code)
        tested = {code: watched[code].change for code in large}
        for code, p_value in self._test_classes(metric, tested, members, folds):
            watched[code] = replace(watched[code], p_value=p_value)
        return list(watched.values())

    def _members_by_class(self) -> dict[int, Ints]:
        """Return each class's places in `class_members`, among the samples of the suite."""
        samples, codes = self._class_cards[0].class_members()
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
        pair, owners = self._pair, self._class_cards[0].class_members()[0]
        groups_to_resample = {}
        for code in changes:
            samples = pair.baseline.with_weight(np.unique(owners[members[code]]))
            groups = len(np.unique(pair.groups[samples]))
            if pair.exact:
                yield code, 0.0
            elif metric.is_pass_rate:
                flips = FlipsByGroup.of_units(pair.models, pair.groups, members[code])
                yield code, flips.p_value_of_a_loss(self._width)
            elif groups >= LEAST_GROUPS:
                if (weights := pair.baseline.weights) is not None:
                    groups = effective_groups(weights[samples], pair.groups[samples])
                groups_to_resample[code] = groups
            elif 0.5**groups < TAIL / len(members):  # fewer could never survive the correction
                own = [model.class_fold(samples, [metric.key]) for model in pair.models]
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
        self,
        guard: ClassSafeguard,
        watched: Sequence[WatchedFigure],
        failing: Sequence[WatchedFigure],
    ) -> list[Check]:
        """Return a check for each class that fails, or else one that speaks for them all."""
        if failing or not watched or guard.if_halved:
            worst_first = sorted(failing, key=lambda each: (each.p_value, each.change.value))
            return [self._test.check(each, fails=True) for each in worst_first]
        if lost := _lost_together(watched):
            why = f"and too many small classes are lost for that to be chance: {len(lost):,}"
            return [self._test.check(each, fails=False, undecided_because=why) for each in lost]
        metric, width = guard.metric, points(self._width)
        classes = counted(len(watched), "class")
        finding = f"Of {classes}, none is shown to lose over {width} of {metric.in_sentence}."
        rule = f"Each class's {metric.in_sentence} within {width}"
        return [Check(rule, ALL_SAMPLES, "pass", finding, "safeguard", metric.key)]


def _has_the_same_values(one: Change, other: Change) -> bool:
    return (one.baseline, one.candidate) == (other.baseline, other.candidate)


def _lost_together(classes: Sequence[WatchedFigure]) -> list[WatchedFigure]:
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
