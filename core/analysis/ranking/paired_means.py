"""The change in a metric's mean over seeds, between two recipes on one slice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot

import numpy as np

from slicewise.core.analysis.ranking.estimates import Estimates, Sampling
from slicewise.core.analysis.scoring.evidence import (
    ROUNDING,
    Change,
    Evidence,
    allowing_for_a_rare_class,
    gain_and_margin,
)
from slicewise.core.analysis.scoring.flips import Flips
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import groups_behind, unseen_error
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import or_none
from slicewise.core.parallel import cached_property
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric


class PairedMeans:
    """Two recipes on one slice, which `MarginTests` asks as it would ask `PairedSamples`."""

    def __init__(
        self,
        seeds: Sequence[Sequence[Judged]],
        chosen: Slice,
        sampling: Sampling,
        *,
        has_same_inferences: bool,
    ) -> None:
        self._seeds, self._slice, self._sampling = seeds, chosen, sampling
        self._has_same_inferences = has_same_inferences

    @cached_property
    def flips(self) -> Flips:
        """The broken and fixed units, as a rounded mean over all pairs of seeds."""
        models = [[seed.within(self._slice) for seed in side] for side in self._seeds]
        inside = models[0][0].marks(self._slice.samples)[models[0][0].card.unit_sample]
        old, new = (np.mean([m.card.passed[inside] for m in side], axis=0) for side in models)
        return Flips(
            units=len(old),
            broken=round(old @ (1 - new)),
            fixed=round((1 - old) @ new),
            both_pass=round(old @ new),
            p_value=None,
        )

    def can_wait(self, margins: Mapping[Metric, float]) -> bool:
        """Return False, since every slice of a recipe is tested."""
        return False

    def evidence(self, margins: Mapping[Metric, float]) -> list[Evidence]:
        """Test the change in each metric's mean against its margin."""
        return [self._weighed(metric, margin) for metric, margin in margins.items()]

    def _weighed(self, metric: Metric, margin: float) -> Evidence:
        """Return a metric's evidence, allowing for a seed that lacks it and for a rare class."""
        cards = (seed.card for side in self._seeds for seed in side)
        if not (metric.is_pass_rate or all(metric in card.metrics for card in cards)):
            nothing = Change(metric=metric.key, baseline=None, candidate=None, value=None)
            return Evidence(change=nothing, groups=0, identical=False)
        estimates = Estimates(self._seeds, self._slice, metric, sampling := self._sampling)
        evidence = self._evidence(estimates, metric, margin)
        if estimates.weighted is not None and not sampling.exact:
            unseen = estimates.weighted.unseen_loss(metric)
            evidence = evidence.allowing_for(unseen, metric, margin)
        if sampling.exact:
            return evidence
        groups = groups_behind(metric, self._seeds[1][0], self._slice.samples, sampling.groups)
        return allowing_for_a_rare_class(evidence, groups)

    def _evidence(self, estimates: Estimates, metric: Metric, margin: float) -> Evidence:
        before, after = estimates.values
        change = Change(
            metric=metric.key,
            baseline=or_none(before),
            candidate=or_none(after),
            value=or_none(after - before),
        )
        is_identical = self._has_same_inferences and change.value == 0
        known = Evidence(change=change, groups=estimates.groups, identical=is_identical)
        estimate = estimates.change(0, 1)
        if estimate is not None and not (self._sampling.exact or is_identical):
            on = self._seeds[1][0], self._slice.samples, self._sampling.groups
            estimate = replace(estimate, error=hypot(estimate.error, unseen_error(metric, *on)))
        # No spread is no evidence, unless the samples are all that matters.
        if estimate is None or not (
            self._sampling.exact or estimate.error > ROUNDING * abs(before)
        ):
            return known
        if estimate.error:
            known = replace(known, change=change.within(*estimate.interval))
        if not metric.directed:
            return known
        sign = 1 if metric.higher_is_better else -1
        _, tolerated = gain_and_margin(metric, change, margin)
        p_worse = replace(estimate, value=sign * estimate.value).p_value_under(-tolerated)
        return replace(
            known,
            p_worse=p_worse,
            p_better=replace(estimate, value=-sign * estimate.value).p_value_under(0),
            no_worse=p_worse >= 1 - TAIL,
        )
