"""What sample weights do to the evidence that some samples give."""

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints, renumbered, run_starts, stable_order
from slicewise.core.parallel import cached_property
from slicewise.core.stats.design_effects import by_group
from slicewise.core.stats.weighting import effective_count, kish_scale, unseen_share
from slicewise.core.tasks.metrics import Metric


def effective_groups(weights: Floats, groups: Ints) -> int:
    """Return Kish's effective number of groups, given the weight and the group of each unit.

    A group weighs as its units do on average, so equal weights give the number of groups.
    """
    group = renumbered(groups)
    return effective_count(by_group(weights, group) / np.bincount(group))


class WeightedGroups:
    """The groups of some samples of a dataset that has sample weights.

    Args:
        model: Any model on that dataset.
        samples: The samples.
        group: The group of each of `samples`, numbered from 0 with no gaps.

    Attributes:
        scaled: The samples' weights, scaled so that their units add up to Kish's effective size.
        count: Kish's effective number of the groups that hold a unit.
    """

    def __init__(self, model: Judged, samples: Ints, group: Ints) -> None:
        assert model.weights is not None
        self._model, self._samples, self._group = model, samples, group
        weights, units = model.weights[samples], model.units[samples]
        self.scaled: Floats = weights * kish_scale(weights, units)
        self._weights, self._hinges = weights, dict[Metric, Ints]()
        self._totals, self._sizes = by_group(weights * units, group), by_group(units, group)
        held = self._sizes > 0
        self.count = effective_count(self._totals[held] / self._sizes[held])

    def count_for(self, metric: Metric) -> int:
        """Return the effective number of groups that a metric rests on.

        False alarms are also counted on samples with no unit.
        """
        return (
            effective_groups(self._weights, self._group) if metric.kind == "count" else self.count
        )

    def freedom_for(self, metric: Metric) -> int:
        """Return the number of groups that Student's t is to allow for.

        Where negatives are downsampled, precision is decided by the handful that score high, and
        so its standard error is itself uncertain. Satterthwaite's count of those is Kish's size of
        the squared weights.
        """
        if metric.hinges_on is None:
            return self.count_for(metric)
        places = self._hinge(metric)
        group = renumbered(self._group[places])
        weights = by_group(self.scaled[places], group) / np.bincount(group)
        return min(self.count, effective_count(weights**2))

    def _hinge(self, metric: Metric) -> Ints:
        """Return the places of the samples that a metric hinges on, without the weightless."""
        assert metric.hinges_on is not None
        if metric not in self._hinges:
            places = metric.hinges_on(self._model.card, self._samples)
            self._hinges[metric] = places[self._weights[places] > 0]
        return self._hinges[metric]

    def unseen_loss(self, metric: Metric) -> float:
        """Return how much of a metric could be lost unseen on heavy samples, as a margin is given.

        A rate such as recall rests on one class alone, whose own weights then decide. With more
        than two classes, each has a smaller part in the metric. And any heavy sample could join
        the few that a metric such as precision hinges on.
        """
        if metric.hinges_on is None:
            return self._unseen_in_its_classes(metric)
        places = self._hinge(metric)
        part = float(self._weights[places].sum()), len(places)
        joining = unseen_share(self._totals, self._sizes, part)
        return max(joining, self._unseen_in_its_classes(metric))

    def _unseen_in_its_classes(self, metric: Metric) -> float:
        if metric.rests_on is not None:
            kinds = metric.rests_on(self._model.card)
            if shares := [self._unseen_among(np.flatnonzero(k[self._samples])) for k in kinds]:
                return max(shares)
        overall = unseen_share(self._totals, self._sizes)
        if metric.is_pass_rate or metric.kind != "rate":
            return overall
        by_kind = self._unseen_by_kind
        return max(overall, max(by_kind, default=0) * 2 / max(len(by_kind), 2))

    @cached_property
    def _unseen_by_kind(self) -> list[float]:
        model, card = self._model, self._model.card
        if (kinds := card.unit_kinds()) is None:
            return []
        units = model.units_in(self._samples, np.ones(len(kinds), dtype=bool))
        units = units[stable_order(kinds[units])]
        places = np.searchsorted(self._samples, card.unit_sample[units])
        return [self._unseen_among(own) for own in np.split(places, run_starts(kinds[units])[1:])]

    def _unseen_among(self, places: Ints) -> float:
        """Return the unseen share among some units, given the place of each one's sample."""
        group = renumbered(self._group[places])
        sizes = by_group(np.ones(len(places)), group)
        return unseen_share(by_group(self._weights[places], group), sizes)
