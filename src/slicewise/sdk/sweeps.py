"""Counts of right and wrong answers at each threshold on a score, for evaluators' curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.model.plots import MOST_POINTS


@dataclass(frozen=True)
class Sweep:
    """What is at or above each of some thresholds.

    Attributes:
        thresholds: The thresholds.
        hits: How many true positives there are at each.
        false_alarms: How many false positives there are at each.
        positives: How many there are to find.
    """

    thresholds: Floats
    hits: Ints
    false_alarms: Ints
    positives: int

    @classmethod
    def of(
        cls,
        right: Sequence[float],
        wrong: Sequence[float],
        *,
        missed: int = 0,
        thresholds: Floats | None = None,
    ) -> "Sweep":
        """Count some scored answers.

        Args:
            right: The scores of the answers that are true positives if they are accepted.
            wrong: The scores of those that are false positives.
            missed: How many positives have no answer at all.
            thresholds: The thresholds. By default every distinct score, rising.
        """
        steps = np.unique([*right, *wrong]) if thresholds is None else thresholds
        hits, false = (len(own) - np.searchsorted(np.sort(own), steps) for own in (right, wrong))
        return cls(steps, hits, false, len(right) + missed)

    @property
    def precision(self) -> Floats:
        """The precision at each threshold, or 0 where nothing is accepted."""
        shares: Floats = self.hits / np.maximum(self.hits + self.false_alarms, 1)
        return shares

    @property
    def recall(self) -> Floats:
        """The recall at each threshold, or 0 if there is nothing to find."""
        return self.hits / max(self.positives, 1)

    @property
    def f1(self) -> Floats:
        """The F1 at each threshold."""
        return 2 * self.hits / np.maximum(self.hits + self.false_alarms + self.positives, 1)

    def thinned(self, most: int) -> "Sweep":
        """Return up to `most` evenly spread thresholds of these, with the first and the last."""
        count = len(self.thresholds)
        kept = np.linspace(0, count - 1, min(count, most)).round().astype(int)
        return Sweep(
            self.thresholds[kept], self.hits[kept], self.false_alarms[kept], self.positives
        )


def points_for_each(curves: int) -> int:
    """Return how many points each of some curves may have, so that their plot can be stored."""
    return min(200, max(MOST_POINTS // max(curves, 1) - 1, 1))
