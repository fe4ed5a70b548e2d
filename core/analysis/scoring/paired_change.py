"""The paired change in metrics on some samples, with its uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import hypot
from operator import methodcaller
from typing import Literal

import numpy as np

from slicewise.core.analysis.scoring.evidence import (
    ROUNDING,
    Change,
    Evidence,
    allowing_for_a_rare_class,
    gain_and_margin,
    growth_to_settle,
    p_value_of_excess,
    weaker_of,
)
from slicewise.core.analysis.scoring.flips import Flips, FlipsByGroup, FlipsOfRepeats, WeightedFlips
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.analysis.scoring.weighted_groups import WeightedGroups, effective_groups
from slicewise.core.arrays import Bools, Floats, Ints, count_distinct, or_none, renumbered
from slicewise.core.model.conditions import key_of
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.stats.bootstrap import (
    resampled_weights,
    standard_error,
    standard_error_of_ratio,
)
from slicewise.core.stats.design_effects import (
    LEAST_GROUPS,
    by_group,
    t_cdf,
    t_quantile,
)
from slicewise.core.stats.paired import (
    few_groups_p_value,
    sign_flip_p_value,
    tango_interval,
    tango_z,
)
from slicewise.core.stats.proportions import Z
from slicewise.core.stats.scored_changes import critical_value
from slicewise.core.tasks.given_scores import HasGivenScores
from slicewise.core.tasks.metrics import Fold, Metric

Errors = dict[str, float | None]  # each figure's standard error
Figures = dict[str, Floats]  # each figure in each resample
# A cache of standard errors. It takes a key, and a function that computes them on a miss.
Memory = Callable[[bytes, Callable[[], Errors]], Errors]


@dataclass(frozen=True, kw_only=True, eq=False)
class Pair:
    """Two models on one dataset, with all that a paired test of them needs.

    Attributes:
        baseline: The baseline.
        candidate: The candidate.
        fingerprints: For each model, a hash of its inference for each sample.
        groups: Each sample's group. The samples of a group tend to fail together.
        settings: The number of resamples and the seed.
        exact: Whether changes are taken as observed, with no intervals.
        memory: A cache of resampled standard errors.
        objects: For a slice of objects, the key of the condition that picks them.
    """

    baseline: Judged
    candidate: Judged
    fingerprints: tuple[Ints, Ints]
    groups: Ints
    settings: Settings
    exact: bool = False
    memory: Memory | None = None
    objects: bytes = b""

    def within(self, chosen: Slice) -> "Pair":
        """Return the pair as it is judged within a slice. See `Judged.within`."""
        if chosen.objects is None:
            return self
        old, new = (model.within(chosen) for model in (self.baseline, self.candidate))
        return replace(self, baseline=old, candidate=new, objects=key_of(chosen.objects))

    def on(self, chosen: Slice) -> "PairedSamples":
        """Return both models on a slice, ready to be tested."""
        return PairedSamples(self.within(chosen), chosen.samples)

    @property
    def models(self) -> tuple[Judged, Judged]:
        """The baseline and the candidate."""
        return self.baseline, self.candidate

    @cached_property
    def has_groups(self) -> bool:
        """False if the groups only number the samples, so that sums by group change nothing."""
        return count_distinct(self.groups) < len(self.groups)

    @cached_property
    def differs(self) -> Bools:
        """Per sample, whether the two inferences are not the same."""
        is_unknown = not self.candidate.card.knows_answers()
        return np.asarray((self.fingerprints[0] != self.fingerprints[1]) | is_unknown)

    @cached_property
    def flaky(self) -> Bools | None:
        """Per sample, whether either model's repeats disagree. None if neither has repeats."""
        own = [each for model in self.models if (each := model.card.flaky()) is not None]
        return np.any(own, axis=0) if own else None

    @cached_property
    def uncorrected(self) -> "Pair":
        """The pair with a judge's scores as it gave them, whatever people marked."""
        old, new = (
            Judged(each.dataset, each.card.uncorrected())
            if isinstance(each.card, HasGivenScores)
            else each
            for each in self.models
        )
        return replace(self, baseline=old, candidate=new, memory=None)

    def is_constant(self, model: Literal["baseline", "candidate"], samples: Ints) -> bool:
        """Whether a model gives one answer to all of several samples."""
        old, new = self.fingerprints
        answers = (new if model == "candidate" else old)[samples]
        return len(answers) > 1 and bool((answers == answers[0]).all())

    @property
    def has_given_thresholds(self) -> bool:
        """Whether both thresholds were given or deployed, and not chosen on this data."""
        thresholds = (model.card.threshold for model in self.models)
        return all(each is not None and each.origin == "given" for each in thresholds)

    @property
    def has_one_threshold(self) -> bool:
        """Whether both models have the same threshold, or neither has one."""
        old, new = self.baseline.card.threshold, self.candidate.card.threshold
        return (old and old.value) == (new and new.value)

    @cached_property
    def broken(self) -> Floats:
        """For each sample, the number of units that only the baseline passes."""
        return self.baseline.per_sample(self.baseline.card.passed & ~self.candidate.card.passed)

    @cached_property
    def fixed(self) -> Floats:
        """For each sample, the number of units that only the candidate passes."""
        return self.baseline.per_sample(~self.baseline.card.passed & self.candidate.card.passed)


class PairedSamples:
    """Both models on the same samples, with paired tests that treat each group as independent.

    Attributes:
        groups: The number of groups that hold a unit. With sample weights, one that weighs over 0.
        identical: Whether the models have the same inferences on these samples, and nothing flips.
    """

    def __init__(self, pair: Pair, samples: Ints) -> None:
        self._pair, self._samples = pair, samples
        self._fold_cache: dict[tuple[str, ...], list[Fold]] = {}
        totals = (pair.baseline.units, pair.baseline.passed, pair.broken, pair.fixed)
        counts = [each[samples] for each in totals]
        if pair.has_groups:
            counts = [by_group(each, self._group) for each in counts]
        units, _, broken, fixed = counts
        held = units > 0
        self._by_group = FlipsByGroup(*(counts if held.all() else (each[held] for each in counts)))
        self.groups, self._all_groups = int(np.count_nonzero(held)), len(held)
        self.identical = len(samples) > 0 and not (
            pair.differs[samples].any() or broken.any() or fixed.any()
        )
        self._counted, self._weighted = self._by_group, None
        if pair.baseline.weights is not None:
            self._weighted = weighted = WeightedGroups(pair.baseline, samples, self._group)
            counts = [by_group(each[samples] * weighted.scaled, self._group) for each in totals]
            self._by_group = FlipsByGroup.of_weighted(counts, weighted.count)
            self.groups = self._by_group.groups

    @cached_property
    def _group(self) -> Ints:
        return renumbered(self._pair.groups[self._samples])

    @cached_property
    def flips(self) -> Flips:
        """The counts of broken and fixed units, with a sign-flip test over the groups."""
        if self._pair.flaky is None:
            return self._flips_of_all()
        steady = self._samples[~self._pair.flaky[self._samples]]
        flips = PairedSamples(self._pair, steady)._flips_of_all()
        return FlipsOfRepeats(
            units=len(self._samples),
            broken=flips.broken,
            fixed=flips.fixed,
            both_pass=flips.both_pass,
            p_value=flips.p_value,
            flaky=len(self._samples) - len(steady),
        )

    def _flips_of_all(self) -> Flips:
        counts, weighted = self._counted, self._by_group
        net = (counts.fixed - counts.broken).astype(np.int64)
        flips = Flips(
            units=int(counts.units.sum()),
            broken=int(counts.broken.sum()),
            fixed=int(counts.fixed.sum()),
            both_pass=int(counts.passed.sum() - counts.broken.sum()),
            p_value=sign_flip_p_value(net) if self.groups and self._weighted is None else None,
        )
        if self._weighted is None or not self.groups:
            return flips
        return WeightedFlips(
            **asdict(replace(flips, p_value=weighted.p_value_by_weight())),
            broken_share=float(weighted.broken.sum() / weighted.units.sum()),
            fixed_share=float(weighted.fixed.sum() / weighted.units.sum()),
        )

    def evidence(self, margins: Mapping[Metric, float]) -> list[Evidence]:
        """Test each metric's change against its margin, and return the results in that order.

        A pass rate gets Tango's score interval, and any other metric a paired bootstrap. In an
        exact suite, each change is taken as observed. With sample weights, all get the bootstrap.
        """
        metrics = list(margins)
        keys = [metric.key for metric in metrics]
        if not len(self._samples):
            nothing = (Change(metric=k, baseline=None, candidate=None, value=None) for k in keys)
            return [Evidence(change=change, groups=0, identical=False) for change in nothing]
        given = {m: found for m in metrics if (found := self._of_given_scores(m, margins[m]))}
        if given:
            rest = {metric: margin for metric, margin in margins.items() if metric not in given}
            given |= zip(rest, self.evidence(rest) if rest else (), strict=True)
            return [given[metric] for metric in metrics]
        is_counted = len(metrics) == 1 and metrics[0].is_pass_rate and self.groups
        changes = [self._change_in_pass_rate(keys[0])] if is_counted else self.changes(keys)
        if self._pair.exact:
            return list(map(self._as_observed, metrics, changes, margins.values()))
        resampled = [
            metric.key
            for metric, change in zip(metrics, changes, strict=True)
            if not metric.is_pass_rate and change.value is not None
            if self._groups_for(metric) >= LEAST_GROUPS
        ]
        errors = self._errors_of_changes(resampled)
        if self._weighted is not None:
            return [
                self._under_weights(metric, change, errors.get(metric.key), margins[metric])
                for metric, change in zip(metrics, changes, strict=True)
            ]
        return [
            self._by_tango(change, margins[metric])
            if metric.is_pass_rate and self.groups
            else allowing_for_a_rare_class(
                self._by_bootstrap(metric, change, errors.get(metric.key), margins[metric]),
                groups_behind(metric, self._pair.candidate, self._samples, self._pair.groups),
            )
            for metric, change in zip(metrics, changes, strict=True)
        ]

    def can_wait(self, margins: Mapping[Metric, float]) -> bool:
        """Return whether testing these margins can be put off without missing a failure.

        It can if it takes resampling, and no change is beyond its margin as observed.
        """
        if self._pair.exact or not len(self._samples) or all(m.is_pass_rate for m in margins):
            return False
        changes = self.changes([metric.key for metric in margins])
        return all(
            change.value is None or sum(gain_and_margin(metric, change, margin)) >= 0
            for (metric, margin), change in zip(margins.items(), changes, strict=True)
        )

    def _error_of_weighted_pass_rate(self) -> float | None:
        """Return the bootstrap standard error of its change, or None if groups are few."""
        counts, settings = self._by_group, self._pair.settings
        if counts.groups < LEAST_GROUPS:
            return None
        return standard_error_of_ratio(
            counts.fixed - counts.broken,
            counts.units,
            resamples=settings.resamples,
            seed=settings.seed,
        )

    def _effective_groups_for(self, metric: Metric) -> int:
        """Return what the groups that a metric rests on are worth, given any sample weights."""
        return (
            self._groups_for(metric) if self._weighted is None else self._weighted.count_for(metric)
        )

    def _groups_for(self, metric: Metric) -> int:
        """Return the number of groups that a metric rests on.

        False alarms are also counted on samples with no unit, such as an empty road.
        """
        return self._all_groups if metric.kind == "count" else self.groups

    def _folds(self, keys: Sequence[str]) -> list[Fold]:
        if tuple(keys) not in self._fold_cache:
            models = self._pair.models
            self._fold_cache[tuple(keys)] = [model.fold(self._samples, keys) for model in models]
        return self._fold_cache[tuple(keys)]

    def changes(self, keys: Sequence[str]) -> list[Change]:
        """Return the observed change in each of the metrics with these keys, with no interval."""
        before, after = (fold(None) for fold in self._folds(keys))
        return [
            Change(
                metric=key,
                baseline=or_none(before[key][0]),
                candidate=or_none(after[key][0]),
                value=or_none(after[key][0] - before[key][0]),
            )
            for key in keys
        ]

    def _change_in_pass_rate(self, key: str) -> Change:
        """Return the change in the share of units that pass, from counts that need no fold."""
        counts = self._by_group
        units, passed = float(counts.units.sum()), float(counts.passed.sum())
        before, after = (
            passed / units,
            float(passed + counts.fixed.sum() - counts.broken.sum()) / units,
        )
        return Change(metric=key, baseline=before, candidate=after, value=after - before)

    def p_value_of_doubling(self, metric: Metric) -> float:
        """Return the p-value of a lower-is-better metric having more than doubled."""
        key, groups = metric.key, self._groups_for(metric)
        (change,) = self.changes([key])
        if change.baseline is None or change.value is None or change.value <= change.baseline:
            return 1.0
        if self._pair.exact:
            return 0.0
        if groups < LEAST_GROUPS:
            return self.exact_p_value(self._folds([key]), metric, 1.0, relative=True)
        errors = self.standard_errors(
            ("doubling", key), self._folds([key]), lambda old, new: {key: new[key] - 2 * old[key]}
        )
        return p_value_of_excess(
            change.value - change.baseline, errors[key], self._effective_groups_for(metric)
        )

    def exact_p_value(
        self, folds: Sequence[Fold], metric: Metric, margin: float, *, relative: bool = False
    ) -> float:
        """Test a loss beyond a margin on a few groups, from the metric within each group.

        Args:
            folds: Of the baseline and the candidate, on these samples.
            metric: The metric, which the folds give.
            margin: The loss that is tolerated.
            relative: Whether the margin is a share of the baseline's value.
        """
        own, baseline = np.arange(self._all_groups), self._pair.baseline
        if metric.kind != "count":
            own = np.unique(self._group[baseline.weighted(baseline.units, self._samples) > 0])
        each_alone = (self._group == own[:, None]).astype(np.float64)
        old, new = (fold(each_alone)[metric.key] for fold in folds)
        loss = old - new if metric.higher_is_better else new - old
        excess = loss - margin * (np.abs(old) if relative else 1)
        return few_groups_p_value(excess[~np.isnan(excess)])

    def standard_errors(
        self,
        question: object,
        folds: Sequence[Fold],
        compared: Callable[[Figures, Figures], Figures],
    ) -> Errors:
        """Resample whole groups, and return the standard error of each figure.

        Args:
            question: A cache key, which tells these figures from others on the same samples.
            folds: Of the baseline and the candidate, on these samples.
            compared: Computes the figures from the baseline's and the candidate's metrics.
        """

        def resampled() -> Errors:
            settings, parts = self._pair.settings, []
            draws = resampled_weights(self._group, resamples=settings.resamples, seed=settings.seed)
            for weights in draws:
                parts.append(compared(*on_all_cores(methodcaller("__call__", weights), folds)))
            figures = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
            return {key: standard_error(each, self._all_groups) for key, each in figures.items()}

        if (memory := self._pair.memory) is None:
            return resampled()
        asked = repr((question, self._pair.objects)).encode() + self._pair.baseline.weights_key
        return memory(asked + self._samples.astype(np.int64).tobytes(), resampled)

    def error_of_change(self, key: str) -> float | None:
        """Return the bootstrap standard error of the change in one metric."""
        return self._errors_of_changes([key])[key]

    def _errors_of_changes(self, keys: Sequence[str]) -> Errors:
        if not keys:
            return {}
        if self.identical and self._pair.has_one_threshold:
            return dict.fromkeys(keys, 0.0)
        return self.standard_errors(
            keys, self._folds(keys), lambda old, new: {key: new[key] - old[key] for key in keys}
        )

    def _as_observed(self, metric: Metric, change: Change, margin: float) -> Evidence:
        known = Evidence(change=change, groups=self.groups, identical=self.identical)
        if change.value is None or not metric.directed:
            return known
        gain, tolerated = gain_and_margin(metric, change, margin)
        within = gain >= -tolerated - ROUNDING
        return replace(
            known, p_worse=float(within), p_better=float(gain <= ROUNDING), no_worse=within
        )

    def _under_weights(
        self, metric: Metric, change: Change, error: float | None, margin: float
    ) -> Evidence:
        """Test a weighted change by the bootstrap, and allow for what resampling cannot see.

        With few flips the bootstrap's interval is too narrow, so that of a pass rate is widened to
        hold Tango's, on counts of Kish's effective size.
        """
        assert self._weighted is not None
        if not (metric.is_pass_rate and self.groups):
            found = self._by_bootstrap(metric, change, error, margin)
        else:
            found, error = self._by_tango(change, margin), self._error_of_weighted_pass_rate()
            if error is not None and error > ROUNDING:
                found = weaker_of(found, self._by_bootstrap(metric, change, error, margin))
        found = allowing_for_a_rare_class(
            replace(found, groups=self._effective_groups_for(metric)),
            groups_behind(metric, self._pair.candidate, self._samples, self._pair.groups),
        )
        return found.allowing_for(self._weighted.unseen_loss(metric), metric, margin)

    def _of_given_scores(self, metric: Metric, margin: float) -> Evidence | None:
        """Test a judge's scores as their scorecard says to. None leaves it to the bootstrap."""
        pair, samples = self._pair, self._samples
        old, new = (model.card for model in pair.models)
        if not (isinstance(old, HasGivenScores) and isinstance(new, HasGivenScores)):
            return None
        if pair.exact and not new.is_corrected(metric):  # marks are a sample even of a fixed set
            return None
        test = new.change_from(old, metric, samples, pair.groups[samples])
        if test is None:
            if not new.is_corrected(metric):
                return None
            # With too few marks, the judge alone can show a loss, but cannot rule one out.
            (plain,) = PairedSamples(pair.uncorrected, samples).evidence({metric: margin})
            return replace(plain, no_worse=False, p_better=None, growth=None)
        (change,) = self.changes([metric.key])
        gain, tolerated = gain_and_margin(metric, change, margin)
        sign, needed = 1 if metric.higher_is_better else -1, critical_value(test)
        at_margin, enough = sign * test.statistic(-sign * tolerated), test.groups >= LEAST_GROUPS
        p_worse = t_cdf(at_margin, test.freedom)
        if self.groups < LEAST_GROUPS:
            folds, relative = self._folds([metric.key]), metric.kind != "rate"
            is_beyond = gain < -tolerated
            p_worse = (
                self.exact_p_value(folds, metric, margin, relative=relative) if is_beyond else 1
            )
        found = Evidence(
            change=change.within(*test.interval()),
            groups=test.groups,
            identical=self.identical,
            p_worse=p_worse,
            p_better=t_cdf(-sign * test.statistic(0), test.freedom) if enough else None,
            no_worse=enough and at_margin >= needed,
            growth=growth_to_settle(at_margin, needed, test.groups),
        )
        if self._weighted is None:
            return found
        return found.allowing_for(self._weighted.unseen_loss(metric), metric, margin)

    def _by_tango(self, change: Change, margin: float) -> Evidence:
        counts, freedom = self._by_group.counts, self._by_group.freedom
        z = Z if freedom is None else t_quantile(freedom)
        low, high = tango_interval(counts, z=z)
        enough = self.groups >= LEAST_GROUPS
        return Evidence(
            change=change.within(low, high),
            groups=self.groups,
            identical=self.identical,
            p_worse=self._by_group.p_value_of_a_loss(margin),
            p_better=t_cdf(-tango_z(counts, 0), freedom) if enough else None,
            no_worse=enough and low >= -margin,
            growth=growth_to_settle(tango_z(counts, -margin), z, freedom or self.groups),
        )

    def _by_bootstrap(
        self, metric: Metric, change: Change, error: float | None, margin: float
    ) -> Evidence:
        """Test a change from its bootstrap standard error, or exactly if groups are few."""
        groups = self._groups_for(metric)
        known = Evidence(change=change, groups=groups, identical=self.identical)
        if 0 < groups < LEAST_GROUPS:
            known = replace(known, growth=LEAST_GROUPS / groups)
            if change.value is None or not metric.directed:
                return known
            if sum(gain_and_margin(metric, change, margin)) >= 0:
                return known
            folds, relative = self._folds([metric.key]), metric.kind != "rate"
            p_worse = self.exact_p_value(folds, metric, margin, relative=relative)
            return replace(known, p_worse=p_worse)
        if change.value is None or change.baseline is None or error is None:
            return known
        if not (self.identical and self._pair.has_one_threshold):
            pair = self._pair
            error = hypot(error, unseen_error(metric, pair.candidate, self._samples, pair.groups))
        freedom = groups if self._weighted is None else self._weighted.freedom_for(metric)
        t = t_quantile(freedom)
        known = replace(
            known, change=change.within(change.value - t * error, change.value + t * error)
        )
        if not metric.directed:
            return known
        gain, margin = gain_and_margin(metric, change, margin)
        if error <= ROUNDING * min(abs(change.baseline) or 1, 1):
            # No spread is no evidence for a pass. But a loss in every group fails the sign test.
            return replace(known, p_worse=0.5**freedom) if gain < -margin - ROUNDING else known
        return replace(
            known,
            p_worse=t_cdf((gain + margin) / error, freedom),
            p_better=t_cdf(-gain / error, freedom),
            no_worse=gain - t * error >= -margin,
            growth=growth_to_settle(
                (gain + margin) / error, t, self._effective_groups_for(metric) or 1
            ),
        )


def groups_behind(metric: Metric, model: Judged, samples: Ints, groups: Ints) -> int | None:
    """Count the groups that hold the scarcest kind of sample that a metric rests on.

    It is None for a metric that every sample informs. With sample weights, it is Kish's effective
    number.
    """
    kinds = metric.rests_on(model.card) if metric.rests_on else ()
    members = (samples[kind[samples]] for kind in kinds)
    if (weights := model.weights) is not None:
        return min((effective_groups(weights[own], groups[own]) for own in members), default=None)
    return min((count_distinct(groups[own]) for own in members), default=None)


def unseen_error(metric: Metric, model: Judged, samples: Ints, groups: Ints) -> float:
    """Return what to add in quadrature to a bootstrap's error, for flips that did not happen.

    One fix and no break among 100 positives would otherwise show a one-point margin on recall. This
    term makes the interval of no flips as wide as Tango's. It is 0 unless the metric counts
    decisions.
    """
    if not metric.counts_decisions:
        return 0.0
    if metric.decision_size is not None:
        return Z * metric.decision_size(model.card, samples)
    return Z / (groups_behind(metric, model, samples, groups) or count_distinct(groups[samples]))
