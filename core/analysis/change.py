"""The paired change in metrics on some samples, with its uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from operator import methodcaller

import numpy as np

from slicewise.core.analysis.judged import Judged
from slicewise.core.analysis.scope import Slice
from slicewise.core.arrays import Floats, Ints, or_none, renumbered
from slicewise.core.conditions import key_of
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.settings import Settings
from slicewise.core.stats.bootstrap import resampled_weights, standard_error
from slicewise.core.stats.groups import (
    LEAST_GROUPS,
    by_group,
    change_design_effect,
    t_below,
    t_quantile,
)
from slicewise.core.stats.paired import PairedCounts, sign_flip_p_value, tango_interval, tango_z
from slicewise.core.stats.proportions import Z
from slicewise.core.tasks.base import Fold, Metric

_NO_WIDTH = 1e-10
_MOST_GROWTH = 1000

Errors = dict[str, float | None]  # each metric's standard error
# Given a question and how to work out its answer, it may know the answer already.
Memory = Callable[[bytes, Callable[[], Errors]], Errors]


@dataclass(frozen=True, slots=True, kw_only=True)
class Flips:
    units: int
    broken: int  # the baseline passes, the candidate fails
    fixed: int  # the reverse
    both_pass: int
    p_value: float | None  # that neither model is better

    @property
    def both_fail(self) -> int:
        return self.units - self.broken - self.fixed - self.both_pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """Candidate minus baseline, with a 95% interval."""

    metric: str
    baseline: float | None
    candidate: float | None
    value: float | None
    low: float | None = None
    high: float | None = None

    def within(self, low: float, high: float) -> "Change":
        return replace(self, low=float(low), high=float(high))


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """What a change says about the margin. A p-value is None where nothing can be said."""

    change: Change
    groups: int
    identical: bool
    p_worse: float | None = None  # against "no worse than the margin"
    p_better: float | None = None  # against "no better"
    no_worse: bool = False
    growth: float | None = None  # how many times the samples would probably settle it


@dataclass(frozen=True, kw_only=True, eq=False)
class Pair:
    """Two models on one dataset."""

    baseline: Judged
    candidate: Judged
    differs: np.ndarray  # per sample: the inferences are not the same
    groups: Ints
    settings: Settings
    exact: bool = False
    memory: Memory | None = None
    objects: bytes = b""  # which of them count, for a slice of objects

    def within(self, chosen: Slice) -> "Pair":
        if chosen.objects is None:
            return self
        old, new = (model.within(chosen) for model in (self.baseline, self.candidate))
        return replace(self, baseline=old, candidate=new, objects=key_of(chosen.objects))

    @property
    def has_one_threshold(self) -> bool:
        old, new = self.baseline.card.threshold, self.candidate.card.threshold
        return (old and old.value) == (new and new.value)

    @cached_property
    def broken(self) -> Floats:
        return self.baseline.per_sample(self.baseline.card.passed & ~self.candidate.card.passed)

    @cached_property
    def fixed(self) -> Floats:
        return self.baseline.per_sample(~self.baseline.card.passed & self.candidate.card.passed)


class PairedSamples:
    """Both models on the same samples, counted by group."""

    def __init__(self, pair: Pair, samples: Ints) -> None:
        self._pair, self._samples = pair, samples
        self._made: dict[tuple[str, ...], list[Fold]] = {}
        self._group = renumbered(pair.groups[samples])
        totals = (pair.baseline.units, pair.baseline.passed, pair.broken, pair.fixed)
        units, passed, broken, fixed = (by_group(each[samples], self._group) for each in totals)
        held = units > 0
        self._units, self._passed = units[held], passed[held]
        self._broken, self._fixed = broken[held], fixed[held]
        self._grouped = bool(units.max(initial=0) > 1)
        self.groups, self._all_groups = int(held.sum()), len(held)
        self.identical = len(samples) > 0 and not (
            pair.differs[samples].any() or broken.any() or fixed.any()
        )

    @cached_property
    def flips(self) -> Flips:
        net = (self._fixed - self._broken).astype(np.int64)
        return Flips(
            units=int(self._units.sum()),
            broken=int(self._broken.sum()),
            fixed=int(self._fixed.sum()),
            both_pass=int(self._passed.sum() - self._broken.sum()),
            p_value=sign_flip_p_value(net) if self.groups else None,
        )

    def evidence(self, margins: Mapping[Metric, float]) -> list[Evidence]:
        metrics = list(margins)
        keys = [metric.key for metric in metrics]
        if not len(self._samples):
            nothing = (Change(metric=k, baseline=None, candidate=None, value=None) for k in keys)
            return [Evidence(change=change, groups=0, identical=False) for change in nothing]
        changes = self.changes(keys)
        if self._pair.exact:
            return list(map(self._as_observed, metrics, changes, margins.values()))
        resampled = [
            metric.key
            for metric, change in zip(metrics, changes, strict=True)
            if not metric.is_pass_rate and change.value is not None
            if self._groups_for(metric) >= LEAST_GROUPS
        ]
        errors = self._standard_errors(resampled)
        return [
            self._by_tango(change, margins[metric])
            if metric.is_pass_rate and self.groups
            else self._by_bootstrap(metric, change, errors.get(metric.key), margins[metric])
            for metric, change in zip(metrics, changes, strict=True)
        ]

    def can_wait(self, margins: Mapping[Metric, float]) -> bool:
        """Whether the evidence takes resampling, and no change is beyond its margin as observed."""
        if self._pair.exact or not len(self._samples) or all(m.is_pass_rate for m in margins):
            return False
        changes = self.changes([metric.key for metric in margins])
        return all(
            change.value is None or sum(_gain_and_margin(metric, change, margin)) >= 0
            for (metric, margin), change in zip(margins.items(), changes, strict=True)
        )

    def _groups_for(self, metric: Metric) -> int:
        """False alarms are counted on samples with no unit too, such as an empty road."""
        return self._all_groups if metric.kind == "count" else self.groups

    def _folds(self, keys: Sequence[str]) -> list[Fold]:
        if tuple(keys) not in self._made:
            models = (self._pair.baseline, self._pair.candidate)
            self._made[tuple(keys)] = [model.card.fold(self._samples, keys) for model in models]
        return self._made[tuple(keys)]

    def changes(self, keys: Sequence[str]) -> list[Change]:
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

    def _standard_errors(self, keys: Sequence[str]) -> Errors:
        if not keys:
            return {}
        if self.identical and self._pair.has_one_threshold:
            return dict.fromkeys(keys, 0.0)
        if (memory := self._pair.memory) is None:
            return self._resampled(keys)
        asked = repr((keys, self._pair.objects)).encode() + self._samples.astype(np.int64).tobytes()
        return memory(asked, lambda: self._resampled(keys))

    def _resampled(self, keys: Sequence[str]) -> Errors:
        settings, folds = self._pair.settings, self._folds(keys)
        draws = resampled_weights(self._group, resamples=settings.resamples, seed=settings.seed)
        changes: dict[str, list[Floats]] = {key: [] for key in keys}
        for weights in draws:
            old, new = on_all_cores(methodcaller("__call__", weights), folds)
            for key in keys:
                changes[key].append(new[key] - old[key])
        return {k: standard_error(np.concatenate(changes[k]), self._all_groups) for k in keys}

    def _as_observed(self, metric: Metric, change: Change, margin: float) -> Evidence:
        known = Evidence(change=change, groups=self.groups, identical=self.identical)
        if change.value is None or not metric.directed:
            return known
        gain, tolerated = _gain_and_margin(metric, change, margin)
        within = gain >= -tolerated - _NO_WIDTH
        return replace(
            known, p_worse=float(within), p_better=float(gain <= _NO_WIDTH), no_worse=within
        )

    def _by_tango(self, change: Change, margin: float) -> Evidence:
        counts = PairedCounts(
            n=self._units.sum(), broken=self._broken.sum(), fixed=self._fixed.sum()
        )
        z = Z
        if self._grouped:
            effect = change_design_effect(
                broken=self._broken, fixed=self._fixed, passed=self._passed, units=self._units
            )
            counts, z = counts.scaled(1 / effect), t_quantile(self.groups)
        low, high = tango_interval(counts, z=z)
        freedom = self.groups if self._grouped else None
        enough = self.groups >= LEAST_GROUPS
        return Evidence(
            change=change.within(low, high),
            groups=self.groups,
            identical=self.identical,
            p_worse=t_below(tango_z(counts, -margin), freedom) if enough else None,
            p_better=t_below(-tango_z(counts, 0), freedom) if enough else None,
            no_worse=enough and low >= -margin,
            growth=_growth(tango_z(counts, -margin), z, self.groups),
        )

    def _by_bootstrap(
        self, metric: Metric, change: Change, error: float | None, margin: float
    ) -> Evidence:
        groups = self._groups_for(metric)
        known = Evidence(change=change, groups=groups, identical=self.identical)
        if change.value is None or change.baseline is None or error is None:
            few = 0 < groups < LEAST_GROUPS
            return replace(known, growth=LEAST_GROUPS / groups if few else None)
        t = t_quantile(groups)
        known = replace(
            known, change=change.within(change.value - t * error, change.value + t * error)
        )
        if not metric.directed:
            return known
        gain, margin = _gain_and_margin(metric, change, margin)
        if error <= _NO_WIDTH * min(abs(change.baseline) or 1, 1):
            # No spread is no evidence for a pass. But a loss in every group fails the sign test.
            return replace(known, p_worse=0.5**groups) if gain < -margin - _NO_WIDTH else known
        return replace(
            known,
            p_worse=t_below((gain + margin) / error, groups),
            p_better=t_below(-gain / error, groups),
            no_worse=gain - t * error >= -margin,
            growth=_growth((gain + margin) / error, t, groups),
        )


def _growth(statistic: float, needed: float, groups: int) -> float | None:
    """At the same rates, a test statistic grows as the square root of the sample size."""
    if abs(statistic) * _MOST_GROWTH**0.5 < needed:
        return None
    return max((needed / statistic) ** 2, LEAST_GROUPS / groups)


def _gain_and_margin(metric: Metric, change: Change, margin: float) -> tuple[float, float]:
    """The margin of a metric that is no rate is a share of the baseline's value."""
    assert change.value is not None and change.baseline is not None
    gain = change.value if metric.higher_is_better else -change.value
    return gain, margin * (1 if metric.kind == "rate" else abs(change.baseline))


def more_samples_needed(evidence: Evidence, samples: int) -> int | None:
    if evidence.growth is None or evidence.growth <= 1:
        return None
    return ceil(samples * evidence.growth - 1e-9) - samples
