"""What each threshold would give one model, and the usual ways to choose one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.percentages import percent_text
from slicewise.core.tasks.capabilities import Sweep

_MOST_ROWS = 300
_USUAL_THRESHOLDS = (0.5, 0.0)  # for a probability, and for a logit


@dataclass(frozen=True, slots=True, kw_only=True)
class OperatingPoint:
    """What a model achieves at one threshold. A figure that is undefined is None.

    Attributes:
        threshold: The threshold, or None where the model's own labels decide.
        precision: The share of its positive answers that are right.
        recall: The share of the actual positives that it finds.
        f1: The harmonic mean of the two.
        false_alarms: The number of false positives.
    """

    threshold: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarms: int


class Thresholds:
    """A model's precision and recall at each threshold, with the usual ways to choose one.

    `Evaluation.thresholds` gives one. Only the model's own scores are tried as thresholds, since
    nothing changes between them. Each method returns an `OperatingPoint`, and raises
    `SlicewiseError` if its target is out of range or no threshold reaches it.

    Attributes:
        current: The operating point at which the model was evaluated.
    """

    def __init__(self, sweep: Sweep, threshold: float | None, model: str) -> None:
        self._model, self._positives = model, sweep.positives
        hits, alarms = (int((sweep.kept & side).sum()) for side in (sweep.hit, ~sweep.hit))
        self.current = self._point(threshold, hits, alarms)
        levels = np.unique(sweep.belief)[::-1]
        self._hits, self._alarms = (
            len(side) - np.searchsorted(np.sort(side), levels)
            for side in (sweep.belief[sweep.hit], sweep.belief[~sweep.hit])
        )
        self._thresholds: Floats = sweep.threshold_at(levels)
        self._sweep, self._levels = sweep, levels

    def nearest_to_labels(self) -> tuple[float, int]:
        """Return the threshold that best gives the present answers, and how many it would change.

        This places a model whose own labels decide. For one that answers with the likelier of two
        classes it is 0.5, and changes nothing.
        """
        sweep, levels, thresholds = self._sweep, self._levels, self._thresholds
        kept, dropped = np.sort(sweep.belief[sweep.kept]), np.sort(sweep.belief[~sweep.kept])
        # At each level, and first at one above them all, which keeps nothing.
        tried = np.concatenate([[np.inf], levels])
        changed = np.searchsorted(kept, tried) + len(dropped) - np.searchsorted(dropped, tried)
        # All thresholds between two neighbouring scores act alike, so a usual one is preferred.
        towards_strict = np.sign(np.diff(sweep.threshold_at(np.array([0.0, 1.0]))))[0]
        for usual in _USUAL_THRESHOLDS:
            at = np.count_nonzero(towards_strict * thresholds >= towards_strict * usual)
            if changed[at] == changed.min():
                return usual, int(changed[at])
        best = int(np.argmin(changed[1:]))
        return float(thresholds[best]), int(changed[1:][best])

    @cached_property
    def table(self) -> pd.DataFrame:
        """Up to 300 thresholds, the strictest first, spread over both the scores and the recall."""
        size, half = len(self._thresholds), _MOST_ROWS // 2
        rows = np.arange(size)
        if size > _MOST_ROWS:
            distance = np.abs(self._thresholds - self._thresholds[0])
            spread = [
                np.searchsorted(a, np.linspace(0, a[-1], half)) for a in (distance, self._hits)
            ]
            rows = np.unique(np.minimum(np.concatenate(spread), size - 1))
        columns = {
            "threshold": self._thresholds,
            "precision": self._precision,
            "recall": ratio(self._hits, self._positives),
            "f1": self._f1,
            "false_alarms": self._alarms,
        }
        return pd.DataFrame({name: values[rows] for name, values in columns.items()})

    def best_f1(self) -> OperatingPoint:
        """Return the operating point with the highest F1."""
        return self._best(self._hits > 0, self._f1, "any hit")

    def for_precision(self, target: float) -> OperatingPoint:
        """Return the point with the most recall among those with at least this precision."""
        reached = self._precision >= _share("precision", target)
        return self._best(reached, self._hits, f"a precision of {percent_text(target)}")

    def for_recall(self, target: float) -> OperatingPoint:
        """Return the point of the strictest threshold that has at least this recall."""
        reached = ratio(self._hits, self._positives) >= _share("recall", target)
        return self._best(reached, -self._alarms, f"a recall of {percent_text(target)}")

    def for_false_alarms(self, most: int) -> OperatingPoint:
        """Return the point of the loosest threshold with at most this many false alarms.

        Pass another model's count to compare the two at an equal number of false positives.
        """
        loosest = np.arange(len(self._alarms))
        return self._best(self._alarms <= most, loosest, f"as few as {most:,} false alarms")

    @property
    def _precision(self) -> Floats:
        return ratio(self._hits, self._hits + self._alarms)

    @property
    def _f1(self) -> Floats:
        return ratio(2 * self._hits, self._hits + self._alarms + self._positives)

    def _best(self, allowed: Bools, worth: np.ndarray, aim: str) -> OperatingPoint:
        """Return the allowed point that is worth the most, and of equals the strictest."""
        if not allowed.any():
            raise SlicewiseError(f"No threshold gives {self._model} {aim}. Choose another target.")
        at = np.flatnonzero(allowed)[np.argmax(worth[allowed])]
        return self._point(float(self._thresholds[at]), int(self._hits[at]), int(self._alarms[at]))

    def _point(self, threshold: float | None, hits: int, alarms: int) -> OperatingPoint:
        called, positives = hits + alarms, self._positives
        return OperatingPoint(
            threshold=threshold,
            precision=hits / called if called else None,
            recall=hits / positives if positives else None,
            f1=2 * hits / (called + positives) if called + positives else None,
            false_alarms=alarms,
        )


def _share(name: str, target: float) -> float:
    if not 0 < target <= 1:
        raise SlicewiseError(
            f"A target {name} runs from above 0 to 1, such as 0.9, not {target:g}."
        )
    return target
