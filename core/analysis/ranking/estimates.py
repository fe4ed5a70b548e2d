"""One metric of several models or recipes on the same samples, with the errors of their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from slicewise.core.analysis.scoring.evidence import ROUNDING
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Errors, Memory, PairedSamples
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.analysis.scoring.weighted_groups import WeightedGroups
from slicewise.core.arrays import Floats, Ints, renumbered
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.stats.bootstrap import resampled_weights, standard_error
from slicewise.core.stats.design_effects import (
    LEAST_GROUPS,
    by_group,
    rate_design_effect,
    t_quantile,
)
from slicewise.core.stats.differences import Estimate, variance_between_seeds
from slicewise.core.stats.paired import few_groups_p_value
from slicewise.core.stats.proportions import Z, wilson_interval
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.given_scores import HasGivenScores
from slicewise.core.tasks.metrics import Fold, Metric


@dataclass(frozen=True, kw_only=True, eq=False)
class Sampling:
    """How the luck of the test samples is allowed for.

    Attributes:
        groups: Each sample's group. The samples of a group tend to fail together.
        settings: The number of resamples and the seed.
        exact: Whether the samples are all that matters, so that they add no error.
        memory: A cache of resampled standard errors.
    """

    groups: Ints
    settings: Settings
    exact: bool
    memory: Memory | None = None


class Estimates:
    """A metric's value for each of several entries, and the uncertainty of the gaps between them.

    An entry is one model, or the seeds of one recipe, whose value is the mean of theirs. All
    entries share their resamples. Methods take entries by their place in `entries`.

    Args:
        entries: The seeds of each entry. All have an inference for every sample of the slice.
        chosen: The slice.
        metric: The metric.
        sampling: How to allow for the luck of the samples.
        paired: For two single models and a metric that reads high, their comparison on the same
            samples. Only their gap then needs an error, which its verdict has resampled already.
    """

    def __init__(
        self,
        entries: Sequence[Sequence[Judged]],
        chosen: Slice,
        metric: Metric,
        sampling: Sampling,
        paired: PairedSamples | None = None,
    ) -> None:
        self._entries = [[seed.within(chosen) for seed in seeds] for seeds in entries]
        self._slice, self._metric, self._sampling = chosen, metric, sampling
        self._paired = paired

    @cached_property
    def values_by_seed(self) -> list[Floats]:
        """For each entry, the value of each of its seeds. NaN is undefined."""
        return on_all_cores(
            lambda folds: np.concatenate([self._folded(fold, None) for fold in folds]), self._folds
        )

    @cached_property
    def values(self) -> Floats:
        """Each entry's value. It is NaN if that of any of its seeds is undefined."""
        return np.array([seeds.mean() for seeds in self.values_by_seed])

    @cached_property
    def groups(self) -> int:
        """The number of independent groups that the metric rests on, or Kish's effective one."""
        return self._real_groups if self.weighted is None else self.weighted.count_for(self._metric)

    @cached_property
    def weighted(self) -> WeightedGroups | None:
        """The slice's groups under the dataset's sample weights, if it has any."""
        model = self._entries[0][0]
        if model.weights is None:
            return None
        return WeightedGroups(model, self._slice.samples, self._group)

    @cached_property
    def _real_groups(self) -> int:
        if self._metric.kind == "count":  # false alarms are also counted where there is no unit
            return len(self._units)
        return int(np.count_nonzero(self._units))

    def interval(self, entry: int) -> tuple[float, float] | None:
        """Return the 95% interval of an entry's own value, or None if no honest one exists.

        AP has none, since it reads high on few samples and its interval would not cover the truth.
        """
        seeds, metric = self.values_by_seed[entry], self._metric
        estimate = None if metric.reads_high else self._estimate(self.values[entry], entry, entry)
        if estimate is None or not estimate.error:
            return None
        if metric.is_pass_rate and len(seeds) == 1:
            units = self._effective_units[entry]
            z = t_quantile(self.groups) if self._units.max() > 1 or self.weighted else Z
            low, high = map(float, wilson_interval(seeds[0] * units, units, z=z))
        else:
            low, high = estimate.interval
        return (max(low, 0.0), min(high, 1.0)) if metric.kind == "rate" else (low, high)

    def change(self, old: int, new: int) -> Estimate | None:
        """Return one entry's value minus another's, or None if its error cannot be known."""
        return self._estimate(self.values[new] - self.values[old], old, new)

    def p_value_of_a_gap(self, one: int, other: int) -> float:
        """Return the two-sided p-value for the null hypothesis that two entries are equal."""
        gap = abs(self.values[one] - self.values[other])
        if not gap > ROUNDING * min(abs(self.values[one]) or 1, 1):
            return 1.0
        if (change := self.change(one, other)) is not None:
            return 2 * replace(change, value=-gap).p_value_under(0)
        if not 0 < self._real_groups < LEAST_GROUPS:
            return 1.0
        lead = (self._in_each_group[one] - self._in_each_group[other]) * np.sign(
            self.values[one] - self.values[other]
        )
        of_samples = few_groups_p_value(lead[~np.isnan(lead) & (lead != 0)])
        of_seeds = Estimate.of(-gap, self._between_seeds(one, other)).p_value_under(0)
        return min(1.0, 2 * max(of_samples, of_seeds))

    def _estimate(self, value: float, one: int, other: int) -> Estimate | None:
        """Add the samples' variance to the seeds', for one entry or for the gap between two."""
        if np.isnan(value):
            return None
        variances = self._between_seeds(one, other)
        if not self._sampling.exact:
            if self._real_groups < LEAST_GROUPS:
                return None
            if (error := self._sampling_errors[_key(one, other)]) is None:
                return None
            groups = self.weighted.freedom_for(self._metric) if self.weighted else self.groups
            variances.append((error**2 + self._unseen_error**2, max(groups - 1, 1)))
        return Estimate.of(float(value), variances)

    @cached_property
    def _unseen_error(self) -> float:
        """What resampling misses in given scores from 0 to 1, where few samples differ."""
        cards = [seed.card for seeds in self._entries for seed in seeds]
        given = [card for card in cards if isinstance(card, HasGivenScores)]
        if not given or not all(card.is_bounded(self._metric) for card in given):
            return 0.0
        samples, sizes = self._slice.samples, [self.groups]
        for card in given:
            if card.is_corrected(self._metric) and (marks := card.marks()) is not None:
                sizes.append(int(np.count_nonzero(~np.isnan(marks.people[samples]))))
        return Z / max(min(sizes), 1)

    def _between_seeds(self, *entries: int) -> list[tuple[float, float]]:
        seeds = (self.values_by_seed[each] for each in set(entries))
        return [variance for own in seeds for variance in variance_between_seeds(own)]

    @cached_property
    def _group(self) -> Ints:
        return renumbered(self._sampling.groups[self._slice.samples])

    @cached_property
    def _units(self) -> Floats:
        """The number of units in each group."""
        return self._by_group(self._entries[0][0].units[self._slice.samples])

    def _by_group(self, counts: Floats) -> Floats:
        """Sum the samples' counts by group. With weights, the units add up to Kish's size."""
        scaled = counts * self.weighted.scaled if self.weighted else counts
        return by_group(scaled, self._group) if self._has_groups else scaled

    @cached_property
    def _has_groups(self) -> bool:
        return not np.array_equal(self._group, np.arange(len(self._group)))

    @cached_property
    def _passes(self) -> Floats:
        """The units that pass, as a mean over seeds: a row for each entry, a column for a group."""
        samples = self._slice.samples
        passes = np.zeros((len(self._entries), len(self._units)))
        for row, seeds in zip(passes, self._entries, strict=True):
            for seed in seeds:
                row += self._by_group(seed.passed[samples])
            row /= len(seeds)
        return passes

    @cached_property
    def _effective_units(self) -> Floats:
        """For each entry, the number of independent units that its pass rate is worth."""
        held = self._units > 0
        units = self._units[held]
        if units.max() == 1 and self.weighted is None:
            return np.full(len(self._entries), units.sum())
        return np.array(
            [units.sum() / rate_design_effect(own[held], units) for own in self._passes]
        )

    @cached_property
    def _folds(self) -> list[list[Fold | None]]:
        """Each seed's fold, or None where it lacks the metric."""
        metric, samples = self._metric, self._slice.samples
        return [
            [
                seed.fold(samples, [metric.key])
                if len(samples) and (metric.is_pass_rate or metric in seed.card.metrics)
                else None
                for seed in seeds
            ]
            for seeds in self._entries
        ]

    def _folded(self, fold: Fold | None, weights: Weights) -> Floats:
        if fold is None:
            return np.full(1 if weights is None else len(weights), np.nan)
        return fold(weights)[self._metric.key]

    def _under(self, weights: Floats) -> Floats:
        """Return each entry's value under each row of weights, with a row for each entry."""

        def mean_of(folds: list[Fold | None]) -> Floats:
            return np.asarray(np.mean([self._folded(fold, weights) for fold in folds], axis=0))

        return np.array(on_all_cores(mean_of, self._folds))

    @cached_property
    def _in_each_group(self) -> Floats:
        if self._metric.is_pass_rate:
            return self._passes
        groups = np.arange(len(self._units))
        if self.weighted is not None:
            groups = np.unique(self._group[self.weighted.scaled > 0])
        return self._under((self._group == groups[:, None]).astype(float))

    @cached_property
    def _sampling_errors(self) -> Errors:
        """The standard error that the samples give each entry, and each gap between two."""
        if self._metric.is_pass_rate:
            return self._clustered_errors()
        if self._paired is not None:
            (change,) = self._paired.changes([self._metric.key])
            if {change.baseline, change.candidate} == set(self.values.tolist()):
                return {_key(0, 1): self._paired.error_of_change(self._metric.key)}
        if (memory := self._sampling.memory) is None:
            return self._resampled_errors()
        samples, objects = self._slice.contents
        shape = [len(seeds) for seeds in self._entries]
        asked = repr(("gaps", self._metric.key, shape, objects)).encode()
        asked += self._entries[0][0].weights_key
        return memory(asked + samples, self._resampled_errors)

    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations_with_replacement(range(len(self._entries)), 2))

    def _clustered_errors(self) -> Errors:
        """Work out cluster-robust errors of pass rates, which needs no resampling."""
        units, groups = self._units.sum(), self._real_groups
        # The products of the residuals, passes - value * units, multiplied out to spare a copy.
        passes, values = self._passes, self.values
        cross = np.outer(passes @ self._units, values)
        products = passes @ passes.T - cross - cross.T
        products += np.outer(values, values) * (self._units @ self._units)
        covariance = products / units**2 * groups / (groups - 1)
        errors: Errors = {}
        for one, other in self._pairs():
            variance = covariance[one, one]
            if one != other:
                variance += covariance[other, other] - 2 * covariance[one, other]
            # With few flips that variance is too small. This term makes the interval of no flips
            # as wide as Tango's.
            floor = Z / min(self._effective_units[one], self._effective_units[other])
            errors[_key(one, other)] = float(np.sqrt(max(variance, 0) + floor**2))
        return errors

    def _resampled_errors(self) -> Errors:
        settings = self._sampling.settings
        draws = resampled_weights(self._group, resamples=settings.resamples, seed=settings.seed)
        resampled = np.concatenate([self._under(weights) for weights in draws], axis=1)
        return {
            _key(one, other): standard_error(
                resampled[one] if one == other else resampled[one] - resampled[other],
                len(self._units),
            )
            for one, other in self._pairs()
        }


def _key(one: int, other: int) -> str:
    return f"{min(one, other)} {max(one, other)}"
