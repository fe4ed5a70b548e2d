"""The safeguard on slices that no rule names: discovery's findings, and values that collapse."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.scoring.wording import points
from slicewise.core.analysis.slices.discovery import (
    COLLAPSE,
    Discovery,
    Finding,
    is_a_trade_of_thresholds,
)
from slicewise.core.analysis.verdict.checks import Check, CheckOutcome, gravest_first
from slicewise.core.analysis.verdict.collapses import Suspect, Suspects, losses_of
from slicewise.core.analysis.verdict.large_losses import (
    LargeLossTest,
    WatchedFigure,
    shown_to_be_large,
)
from slicewise.core.arrays import Bools, Floats, ratio
from slicewise.core.model.conditions import Condition, Region, all_of, atoms
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.regions import has_region
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import HasClasses
from slicewise.core.tasks.metrics import Metric

_WHOLE_CLASS = 0.9  # of its units, from which a discovered slice is just that class
_MOSTLY_ONE_CLASS = 0.8  # of a cluster's units
_STRAYS_MAY_LOSE = 0.01  # of such a cluster's units, in those of other classes


class DiscoveredSafeguard:
    """Checks that a candidate has no large loss on any slice that discovery finds."""

    def __init__(self, pair: Pair, scope: Scope, task: Task) -> None:
        self._pair, self._scope, self._task = pair, scope, task
        self._width = scope.rules.safeguard_width
        self._test = LargeLossTest(pair, scope)

    def checks(self, discoveries: Sequence[Discovery]) -> list[Check]:
        """Return a check for each finding or collapsed value, or one for all if there is none.

        Findings are few and already confirmed, so they share a correction of their own. Searches
        with clusters have another, so that embeddings can only add to what fails.
        """
        clusters = columns_of(self._scope.dataset).clusters.keys()
        plain = [each for each in discoveries if clusters.isdisjoint(each.attributes)]
        clustered = [each for each in discoveries if not clusters.isdisjoint(each.attributes)]
        if not clustered:
            return self._checks(plain)
        checks = {(each.slice, each.metric): each for each in self._checks(clustered)}
        for check in self._checks(plain):
            if check.outcome != "pass" and check.slice != ALL_SAMPLES:
                key = check.slice, check.metric
                checks[key] = gravest_first([check, checks.get(key, check)])[0]
        return [c for c in checks.values() if c.slice != ALL_SAMPLES or len(checks) == 1]

    def _checks(self, discoveries: Sequence[Discovery]) -> list[Check]:
        """Return the checks of some searches that share one correction.

        What the inputs' words found shares another, so that it takes no power from the rest.
        """
        watched: dict[tuple[str, Metric], WatchedFigure] = {}
        families: dict[bool, dict[tuple[str, Metric], WatchedFigure]] = {False: {}, True: {}}
        for discovery in discoveries:
            for finding in discovery.findings:
                whole = self._scope.slice_of(finding.condition)
                arguments = whole, self._pair, self._scope
                is_a_class = finding.figure.is_pass_rate and is_one_class(
                    finding.condition, *arguments
                )
                if not (is_a_class or is_a_trade_of_true_values(finding, *arguments)):
                    one = self._watch_finding(finding, whole, whole.keeping(discovery.held_out))
                    key = one.place, one.metric
                    families[finding.is_of_content][key] = watched.setdefault(key, one)
        failing = {
            each for own in families.values() for each in shown_to_be_large(list(own.values()))
        }
        checks = [self._test.check(each, fails=each in failing) for each in watched.values()]
        if discoveries:
            further = self._collapses(discoveries[0], failing)
            found = {(check.slice, check.metric) for check in checks}
            further = [
                c for c in further if c.outcome != "open" or (c.slice, c.metric) not in found
            ]
            tested = {(check.slice, check.metric) for check in further}
            checks = [*(c for c in checks if (c.slice, c.metric) not in tested), *further]
        if not checks and discoveries and discoveries[0].attributes:
            rule = f"Each discovered slice within {points(self._width)}"
            outcome: CheckOutcome = "pass" if discoveries[0].has_enough_groups else "open"
            checks = [Check(rule, ALL_SAMPLES, outcome, discoveries[0].summary, "discovered")]
        return [replace(check, kind="discovered") for check in checks]

    def _collapses(self, discovery: Discovery, failing: Collection[WatchedFigure]) -> list[Check]:
        """Return a check for each value or word that is shown to collapse or to be worse.

        One whose loss a failing finding explains gets none.
        """
        explained = np.zeros(len(self._scope.dataset), dtype=bool)
        for each in failing:
            explained[self._scope.slice_of(each.condition).samples] = True
        checks, suspects = [], Suspects(discovery, self._scope)
        for losses in losses_of(self._pair, self._scope, self._task.pass_rate):
            for suspect in suspects.in_losses(losses.without(explained)):
                checks += self._suspect_checks(suspect, losses.metric, explained)
        return checks

    def _suspect_checks(self, suspect: Suspect, metric: Metric, explained: Bools) -> list[Check]:
        """Return a suspect's check, if it has one. If that fails, its samples join `explained`."""
        # Even in an exact suite, one flip at a rare value that nobody named is no collapse.
        pair = replace(self._pair, exact=False)
        condition = columns_of(self._scope.dataset).clusters.with_regions(suspect.condition)
        whole = self._scope.slice_of(condition)
        unexplained = whole.samples[~explained[whole.samples]]
        if not len(unexplained):
            return []
        paired, rest = (PairedSamples(pair, each) for each in (whole.samples, unexplained))
        watched = self._watch_slice(whole, condition, metric, paired)
        p_value = self._test.p_value(paired, watched)
        if len(unexplained) < len(whole.samples):
            p_value = max(p_value, self._test.p_value(rest, watched))
        fails = p_value * suspect.among < TAIL
        if not metric.is_pass_rate:
            is_reported = fails
        elif is_a_trade_of_thresholds(self._pair, paired, self._task):
            is_reported = False
        elif _loses_as_its_class_does(whole, self._pair, self._scope):
            is_reported = fails and (watched.change.value or 0) < -COLLAPSE
        elif fails or suspect.is_of_content:
            is_reported = fails
        else:  # like a finding, it then blocks if its loss seems large, and is otherwise open
            is_reported = _p_value_of_any_loss(rest, metric) * suspect.among < TAIL
        if not is_reported:
            return []
        explained[whole.samples] |= fails
        return [self._test.check(replace(watched, p_value_of_all=p_value), fails=fails)]

    def _watch_slice(
        self, whole: Slice, condition: Condition, metric: Metric, paired: PairedSamples
    ) -> WatchedFigure:
        """Return a metric on a slice, named after any slice of the suite that holds the same."""
        twins = (each.name for each in self._scope.slices if each.contents == whole.contents)
        is_plain = metric == self._task.primary or not metric.is_pass_rate
        return WatchedFigure(
            metric=metric,
            change=paired.changes([metric.key])[0],
            doubling=metric.may_double,
            place=next(twins, whole.name),
            condition=condition,
            words="" if is_plain else f"the share of {self._task.units} that pass",
        )

    def _watch_finding(self, finding: Finding, whole: Slice, held_out: Slice) -> WatchedFigure:
        """Test a discovered slice in the figure that found it.

        To fail, the loss must be shown to be large on the held-out half and on the whole slice.
        """
        metric = finding.figure
        both = [PairedSamples(self._pair.within(s), s.samples) for s in (whole, held_out)]
        watched = self._watch_slice(whole, finding.condition, metric, both[0])
        # False alarms must double, and also rise by the width for each sample.
        rise = watched.change.value or 0
        if (
            finding.kind == "false alarms"
            and rise <= self._width * self._pair.baseline.total_weight(whole.samples)
        ):
            return watched
        on_whole, on_held_out = (self._test.p_value(each, watched) for each in both)
        return replace(watched, p_value=max(on_whole, on_held_out), p_value_of_all=on_whole)


def _p_value_of_any_loss(paired: PairedSamples, metric: Metric) -> float:
    p_value = paired.evidence({metric: 0.0})[0].p_worse
    return 1.0 if p_value is None else p_value


def is_one_class(condition: Condition, whole: Slice, pair: Pair, scope: Scope) -> bool:
    """Return whether a condition's slice is just one class, which has a safeguard of its own."""
    if (masks := _with_commonest_class(whole, pair, scope)) is None:
        return False
    inside, of_class = masks
    if has_region(condition):
        return _stands_for_its_class(inside, of_class, _unit_losses(pair))
    is_unmixed = of_class[inside].all()
    return bool(is_unmixed and inside.sum() >= _WHOLE_CLASS * of_class.sum())


def _loses_as_its_class_does(value: Slice, pair: Pair, scope: Scope) -> bool:
    """Return whether a value lies in one class that loses alike elsewhere.

    Short of a collapse, that is left to the class's safeguard, which can tell a loss from a trade
    of recall for precision.
    """
    masks = _with_commonest_class(value, pair, scope)
    return masks is not None and _shares_its_loss(*masks, _unit_losses(pair))


def _with_commonest_class(chosen: Slice, pair: Pair, scope: Scope) -> tuple[Bools, Bools] | None:
    """Return masks of a slice's units, and of the suite's units of its commonest class.

    The result is None if the slice has no unit, or if units have no class.
    """
    model = pair.baseline
    classes = model.card.unit_class if isinstance(model.card, HasClasses) else None
    if classes is None or not (inside := model.holds(chosen)).any():
        return None
    codes, counts = np.unique(classes[inside], return_counts=True)
    return inside, model.holds(scope.slice_of(None)) & (classes == codes[counts.argmax()])


def _unit_losses(pair: Pair) -> Floats:
    """Return 1 for each unit that broke, -1 for each that was fixed, and otherwise 0."""
    return np.asarray(pair.baseline.card.passed.astype(float) - pair.candidate.card.passed)


def _stands_for_its_class(inside: Bools, of_class: Bools, losses: Floats) -> bool:
    """Return whether a cluster's loss is just that of its commonest class.

    Embeddings often cluster by class, but never exactly. So the cluster may hold a few strays, if
    the loss is not theirs, and may lack a part of the class, if that part loses too.
    """
    is_most_of_it = 2 * (inside & of_class).sum() >= of_class.sum()
    return bool(is_most_of_it) and _shares_its_loss(inside, of_class, losses)


def _shares_its_loss(inside: Bools, of_class: Bools, losses: Floats) -> bool:
    """Return whether a slice's loss is in one class, the rest of which loses too or is little."""
    members, strays, rest = inside & of_class, inside & ~of_class, of_class & ~inside
    if members.sum() < _MOSTLY_ONE_CLASS * inside.sum():
        return False
    if losses[strays].sum() > _STRAYS_MAY_LOSE * inside.sum():
        return False
    is_whole = members.sum() >= _WHOLE_CLASS * of_class.sum()
    return bool(is_whole or losses[rest].mean() >= losses[members].mean() / 2)


def is_a_trade_of_true_values(finding: Finding, whole: Slice, pair: Pair, scope: Scope) -> bool:
    """Whether a slice by true value lost passes only because that answer is given less freely.

    A model that answers 100 to everything is unbeatable where the truth is 100. So, as for a class,
    it is a trade if F1 rose: the passes over the samples that have or were given such a value.
    """
    truths, terms = columns_of(scope.dataset).truth_columns, list(atoms(finding.condition))
    on_truth = [each for each in terms if getattr(each, "column", None) in truths]
    answers = [model.card.answers_like_truth() for model in pair.models] if on_truth else []
    if not answers or answers[0] is None or answers[1] is None:
        return False
    others = [each for each in terms if each not in on_truth]
    around = scope.slice_of(all_of(others) if others else None).samples

    def half_of_f1(model: Judged, own: pd.Series) -> Floats:
        given = around[all_of(on_truth).holds(_Answers(own.iloc[around]))]
        passed = model.weighted(model.passed, whole.samples).sum()
        return ratio(passed, model.total_weight(whole.samples) + model.total_weight(given))

    return bool(half_of_f1(pair.candidate, answers[1]) > half_of_f1(pair.baseline, answers[0]))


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

    def near(self, region: Region) -> Bools:
        return np.ones(len(self), dtype=bool)

    def containing(self, column: str, phrase: str) -> None:
        return None
