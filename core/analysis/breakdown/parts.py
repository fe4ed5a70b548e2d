"""One figure of one or two models on several parts of the samples, with their joint errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.analysis.breakdown.figures import fold_of, hits_and_trials
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import Bools, Floats, Ints, ratio, renumbered
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.stats.bootstrap import resampled_weights, standard_error
from slicewise.core.stats.design_effects import LEAST_GROUPS, by_group
from slicewise.core.stats.gaps import reach_of
from slicewise.core.stats.proportions import TAIL, Z, wilson_interval
from slicewise.core.stats.tally import Weights
from slicewise.core.stats.weighting import effective_count, effective_size, kish_scale
from slicewise.core.tasks.metrics import Metric

_NO_SPREAD = 1e-20  # a variance under this is a rounding error


@dataclass(frozen=True, eq=False)
class _Share:
    """A share of counts on one part.

    Attributes:
        value: The weighted hits over the weighted trials, or NaN.
        groups: The groups that hold a trial.
        residuals: Each of those groups' part in the error of the value.
        size: The number of independent trials that the part is worth.
        is_plain: Whether every trial is independent and counts once.
    """

    value: float
    groups: Ints
    residuals: Floats
    size: float
    is_plain: bool

    @classmethod
    def of(cls, hits: Floats, trials: Floats, weights: Floats | None, groups: Ints) -> "_Share":
        own = np.ones(len(hits)) if weights is None else weights
        held = trials * own > 0
        hits, trials, own = hits[held], trials[held], own[held]
        place, distinct = _numbered(groups[held])
        won, tried = (by_group(each * own, place) for each in (hits, trials))
        if not len(tried):
            return cls(np.nan, distinct, tried, np.nan, False)
        value = float(won.sum() / tried.sum())
        residuals = (won - value * tried) / tried.sum()
        if weights is None and tried.max() == 1:
            return cls(value, distinct, residuals, len(tried), True)
        residuals *= np.sqrt(len(tried) / max(len(tried) - 1, 1))
        size = effective_size(tried)  # if nothing varies, a group's trials may all be alike
        if (variance := float(residuals @ residuals)) > _NO_SPREAD:
            size = min(tried.sum() * kish_scale(own, trials), value * (1 - value) / variance)
        return cls(value, distinct, residuals, size, False)


class Parts:
    """A figure of each model on each of some parts of the samples.

    A share of counts, such as the false positive rate, has cluster-robust errors. Any other figure
    is resampled by group, with the same draws for every model and part. Arrays have a row for each
    model and a column for each part.

    Args:
        pair: The baseline and the candidate, or one model paired with itself.
        slices: The parts. They may share groups.
        metric: The figure.
    """

    def __init__(self, pair: Pair, slices: Sequence[Slice], metric: Metric) -> None:
        self.slices, self.metric, self.exact, self._pair = slices, metric, pair.exact, pair
        models = pair.models[:1] if pair.baseline is pair.candidate else pair.models
        self._cells = [(model.within(each), each.samples) for model in models for each in slices]
        self._shape = len(models), len(slices)

    @property
    def is_paired(self) -> bool:
        """Whether there are two models."""
        return self._shape[0] == 2

    @property
    def is_share(self) -> bool:
        """Whether the figure is a share of counts."""
        return self._shares is not None

    @cached_property
    def values(self) -> Floats:
        """The figure, with NaN where it is undefined."""
        if self._shares is not None:
            return np.reshape([each.value for each in self._shares], self._shape)
        return np.reshape([fold(None)[0] for fold in self._folds], self._shape)

    @cached_property
    def witnesses(self) -> Ints:
        """For each part, how many independent groups the figure rests on, allowing for weights."""
        return self._groups if self._pair.baseline.weights is None else self._counted(weighted=True)

    @property
    def is_small(self) -> Bools:
        """For each part, whether it has too few independent groups, whatever their weights."""
        return self._groups < (1 if self.exact else LEAST_GROUPS)

    @property
    def is_thin(self) -> Bools:
        """For each part, whether it cannot be tested: it is small, or a few weights decide it."""
        return self.witnesses < (1 if self.exact else LEAST_GROUPS)

    @cached_property
    def freedom(self) -> Floats:
        """The degrees of freedom of each part's errors."""
        plain = [each.is_plain for each in self._shares or ()] or [False] * len(self._cells)
        is_plain = np.reshape(plain, self._shape).all(axis=0)
        return np.where(is_plain, np.inf, np.maximum(self.witnesses - 1, 1))

    @cached_property
    def sizes(self) -> Floats:
        """For a share of counts, the number of independent trials that each value is worth."""
        return np.reshape([each.size for each in self._shares or ()], self._shape)

    @cached_property
    def is_identical(self) -> Bools:
        """For each part, whether two models have the same inferences and the same figure there."""
        is_same = [not self._pair.differs[each.samples].any() for each in self.slices]
        return np.asarray(np.array(is_same, dtype=bool) & (self.values[0] == self.values[-1]))

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of `values`, by model, part, model and part. NaN is unknown."""
        size, shape = len(self._cells), (*self._shape, *self._shape)
        if self.exact:
            return np.zeros(shape)
        flat = self._resampled() if self._shares is None else self._clustered(self._shares)
        if self.is_paired:
            old, new = np.arange(size).reshape(self._shape)
            of_change = flat[old, old] + flat[new, new] - 2 * flat[old, new]
            if self._shares is None:  # no spread is no evidence
                extra = np.where(of_change > _NO_SPREAD, 0, np.nan)
            else:
                # With few flips the variance is too small. One more flip is added, as Agresti and
                # Min do, and the interval of no flips is made as wide as Tango's.
                one_flip = self.sizes.min(axis=0) ** -2.0
                extra = np.maximum(one_flip, Z**2 * one_flip - of_change)
            extra[self.is_thin] = np.nan
            for model in (old, new):
                flat[model, model] += np.where(self.is_identical, 0, extra) / 2
        return flat.reshape(shape)

    def limits(self, tail: float = TAIL) -> tuple[Floats, Floats]:
        """Return the ends of each value's interval, with `tail` beyond each. NaN if it has none.

        A figure that reads high on few samples, as AP does, has no honest interval of its own.
        """
        if self.exact or self.metric.reads_high:
            return np.full(self._shape, np.nan), np.full(self._shape, np.nan)
        reach = reach_of(self.freedom, tail)
        if self._shares is not None:
            return wilson_interval(self.values * self.sizes, self.sizes, z=reach)
        variances = np.einsum("mkmk->mk", self.covariance)
        has_one = (variances > _NO_SPREAD) & ~self.is_thin
        half = np.where(has_one, reach * np.sqrt(np.abs(variances)), np.nan)
        low, high = self.values - half, self.values + half
        if self.metric.kind == "rate":
            return np.maximum(low, 0), np.minimum(high, 1)
        return (np.maximum(low, 0) if self.metric.is_never_negative else low), high

    def table(self) -> pd.DataFrame:
        """Return a row for each part: its `samples`, its figures, and whether it is `thin`.

        One model has `value`, `low` and `high`. Two have `baseline` and `candidate`, each with ends
        such as `baseline_low`, and the `change` with its own `low` and `high`.
        """
        columns: dict[str, object] = {"samples": [len(each.samples) for each in self.slices]}
        columns |= figure_columns(self.values, *self.limits())
        if self.is_paired:
            own = np.einsum("mknk->mnk", self.covariance)
            error = np.sqrt(np.abs(own[0, 0] + own[1, 1] - 2 * own[0, 1]))
            half = np.where(self.is_thin | self.exact, np.nan, reach_of(self.freedom, TAIL) * error)
            change = self.values[1] - self.values[0]
            columns |= {"change": change, "low": change - half, "high": change + half}
        return pd.DataFrame(columns | {"thin": self.is_thin})

    @cached_property
    def _shares(self) -> list[_Share] | None:
        shares, counted = [], {}
        for model, samples in self._cells:
            if model not in counted:
                counted[model] = hits_and_trials(model, self.metric)
            if (counts := counted[model]) is None:
                return None
            hits, trials = (each[samples] for each in counts)
            weights = None if model.weights is None else model.weights[samples]
            shares.append(_Share.of(hits, trials, weights, self._pair.groups[samples]))
        return shares

    @cached_property
    def _folds(self) -> list[Callable[[Weights], Floats]]:
        return [fold_of(model, samples, self.metric) for model, samples in self._cells]

    @cached_property
    def _groups(self) -> Ints:
        return self._counted(weighted=False)

    def _counted(self, *, weighted: bool) -> Ints:
        """Return each part's number of groups, for the model whose figure rests on more."""
        if self._shares is not None and not weighted:
            counts = [len(each.groups) for each in self._shares]
        else:
            counts = [self._witnesses(model, samples, weighted) for model, samples in self._cells]
        return np.asarray(np.array(counts, dtype=int).reshape(self._shape).max(axis=0))

    def _witnesses(self, model: Judged, samples: Ints, weighted: bool) -> int:
        """Count the groups that hold the scarcest kind of sample that the figure rests on."""
        kinds = [model.units[samples] > 0]
        if marks := model.card.hits_and_trials(self.metric.key):
            kinds.append(marks[1][samples])
        elif self.metric.rests_on:
            kinds += [kind[samples] for kind in self.metric.rests_on(model.card)]

        def count(held: Ints) -> int:
            place, distinct = _numbered(self._pair.groups[held])
            if model.weights is None or not weighted:
                return len(distinct)
            return effective_count(ratio(by_group(model.weights[held], place), np.bincount(place)))

        return min(count(samples[kind]) for kind in kinds)

    def _clustered(self, shares: Sequence[_Share]) -> Floats:
        from scipy import sparse

        rows = np.repeat(np.arange(len(shares)), [len(each.groups) for each in shares])
        groups = np.concatenate([each.groups for each in shares])
        residuals = np.concatenate([each.residuals for each in shares])
        shape = len(shares), int(groups.max(initial=0)) + 1
        matrix = sparse.csr_array((residuals, (rows, groups)), shape)
        return np.asarray((matrix @ matrix.T).toarray(), dtype=np.float64)

    def _resampled(self) -> Floats:
        every = np.unique(np.concatenate([each.samples for each in self.slices]))
        if not len(every):
            return np.full((len(self._cells),) * 2, np.nan)
        groups, settings = renumbered(self._pair.groups[every]), self._pair.settings
        places = [np.searchsorted(every, samples) for _, samples in self._cells]

        def under(weights: Floats) -> list[Floats]:
            return on_all_cores(
                lambda at: self._folds[at](np.asarray(weights).take(places[at], axis=1)),
                range(len(places)),
            )

        draws = resampled_weights(groups, resamples=settings.resamples, seed=settings.seed)
        resampled = np.concatenate([under(weights) for weights in draws], axis=1)
        errors = np.array([standard_error(each, groups.max() + 1) for each in resampled], float)
        means = ratio(np.nansum(resampled, axis=1), (~np.isnan(resampled)).sum(axis=1))
        centred = np.nan_to_num(resampled - means[:, None])
        norms = np.sqrt((centred**2).sum(axis=1))
        scaled = centred * np.where(norms > 0, ratio(errors, norms), errors)[:, None]
        return np.asarray(scaled @ scaled.T)


def _numbered(groups: Ints) -> tuple[Ints, Ints]:
    """Return each entry's place among the distinct groups, and those groups."""
    if (groups[1:] > groups[:-1]).all():  # every sample is a group of its own, as is usual
        return np.arange(len(groups)), groups
    return pd.factorize(groups)


def figure_columns(values: Floats, low: Floats, high: Floats) -> dict[str, Floats]:
    """Name the rows of one model's figures and their ends, or those of two, for a table."""
    if len(values) == 1:
        return {"value": values[0], "low": low[0], "high": high[0]}
    return {
        side + suffix: figures[at]
        for at, side in enumerate(("baseline", "candidate"))
        for suffix, figures in (("", values), ("_low", low), ("_high", high))
    }
