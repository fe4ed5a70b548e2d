"""What each threshold would give one model, and the usual ways to choose one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, or_none, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.parallel import cached_property
from slicewise.core.percentages import percent_text
from slicewise.core.tasks.capabilities import Sweep

Figures = dict[str, Floats]  # each figure of `OperatingPoint`, for several choices of what to keep

_MOST_ROWS = 300
_ROUNDING = 1e-12
_COUNTS = ("false_alarms", "flagged")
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
        flagged: The number of outputs that it calls positive.
        flagged_share: Their share of all its outputs.
        fpr: The share of the actual negatives that it calls positive. A detector has none.
        cost: The expected cost per sample, if costs are given.
    """

    threshold: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarms: int
    flagged: int
    flagged_share: float | None
    fpr: float | None = None
    cost: float | None = None


class Thresholds:
    """A model's precision and recall at each threshold, with the usual ways to choose one.

    `Evaluation.thresholds` gives one. Only the model's own scores are tried as thresholds, since
    nothing changes between them. Each method returns an `OperatingPoint`, and raises
    `SlicewiseError` if its target is out of range or no threshold reaches it.

    Attributes:
        current: The operating point at which the model was evaluated.
    """

    def __init__(self, sweep: Sweep, threshold: float | None, model: str) -> None:
        self._model, self._sweep = model, sweep
        negated, self._level_of = np.unique(-sweep.belief, return_inverse=True)
        self._levels = 0.0 - negated  # a plain minus would turn a score of 0 into -0
        self._thresholds: Floats = sweep.threshold_at(self._levels)
        self._figures = _figures(sweep, self._kept_at_each_level)
        self.current = _point(threshold, _figures_of_one_choice(sweep, sweep.kept), 0)

    def _kept_at_each_level(self, values: Floats) -> Floats:
        return np.bincount(self._level_of, values, len(self._levels)).cumsum()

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
        """The figures of `OperatingPoint` at up to 300 thresholds, the strictest first.

        They are spread over the scores, the hits and the false alarms, and include the cheapest.
        A figure that the model lacks, such as `cost` where no costs are given, has no column.
        """
        figures, size = self._figures, len(self._thresholds)
        rows = np.arange(size)
        if size > _MOST_ROWS:
            distance = np.abs(self._thresholds - self._thresholds[0])
            hits = figures["flagged"] - figures["false_alarms"]
            # The root puts most of them where false alarms are few, which is where models operate.
            axes = distance, hits, np.sqrt(figures["false_alarms"])
            spread = [np.searchsorted(a, np.linspace(0, a[-1], _MOST_ROWS // 3 - 1)) for a in axes]
            cheapest = np.argmin(figures["cost"]) if "cost" in figures else 0
            rows = np.unique(np.minimum(np.hstack([*spread, cheapest, size]), size - 1))
        columns = {"threshold": self._thresholds, **figures}
        table = pd.DataFrame({name: values[rows] for name, values in columns.items()})
        return table.astype(dict.fromkeys(_COUNTS, int))

    def best_f1(self) -> OperatingPoint:
        """Return the operating point with the highest F1."""
        return self._best(self._figures["recall"] > 0, self._figures["f1"], "any hit")

    def for_precision(self, target: float) -> OperatingPoint:
        """Return the point with the most recall among those with at least this precision.

        Args:
            target: The least precision, from 0 to 1.
        """
        reached = self._figures["precision"] >= _share("precision", target) - _ROUNDING
        aim = f"a precision of {percent_text(target)}"
        return self._best(reached, self._figures["recall"], aim)

    def for_recall(self, target: float) -> OperatingPoint:
        """Return the point of the strictest threshold that has at least this recall.

        Args:
            target: The least recall, from 0 to 1.
        """
        reached = self._figures["recall"] >= _share("recall", target) - _ROUNDING
        return self._best(reached, -self._figures["flagged"], f"a recall of {percent_text(target)}")

    def for_false_alarms(self, most: int) -> OperatingPoint:
        """Return the point of the loosest threshold with at most this many false alarms.

        Pass another model's count to compare the two at an equal number of false positives.

        Args:
            most: The largest number of false positives to allow.
        """
        return self._loosest("false_alarms", most, f"as few as {most:,} false alarms")

    def for_fpr(self, most: float) -> OperatingPoint:
        """Return the point of the loosest threshold with at most this false-positive rate.

        Args:
            most: The largest false positive rate to allow, from 0 to 1.
        """
        if not 0 <= most <= 1:
            raise SlicewiseError(
                f"A false-positive rate runs from 0 to 1, such as 0.01, not {most:g}."
            )
        if "fpr" not in self._figures:
            raise SlicewiseError(
                f"{self._model} has no false-positive rate, since there is no number of negatives "
                "to divide by. Aim at a precision, or at equal false alarms."
            )
        return self._loosest("fpr", most, f"a false-positive rate as low as {most * 100:g}%")

    def for_top(self, count: int) -> OperatingPoint:
        """Return the point of the loosest threshold that flags at most this many outputs.

        Outputs with equal scores are flagged together, so it may flag fewer.

        Args:
            count: The largest number of outputs to call positive.
        """
        if count < 1:
            raise SlicewiseError(f"A budget takes at least one output, not {count:,}.")
        return self._loosest("flagged", count, f"as few as {count:,} flagged outputs")

    def for_top_share(self, share: float) -> OperatingPoint:
        """Return the point of the loosest threshold that flags at most this share of outputs."""
        aim = f"as few as {share * 100:g}% of its outputs flagged"
        return self._loosest("flagged_share", _share("share of the outputs", share), aim)

    def cheapest(self) -> OperatingPoint:
        """Return the point with the lowest expected cost. That may be to flag nothing at all."""
        if "cost" not in self._figures:
            raise SlicewiseError(
                "The cheapest threshold takes the cost of a false positive"
                + option_hint("--false-positive-cost")
                + " and that of a miss"
                + option_hint("--miss-cost")
                + "."
            )
        sweep, at = self._sweep, int(np.argmin(self._figures["cost"]))
        nothing = _figures_of_one_choice(sweep, np.zeros_like(sweep.kept))
        if nothing["cost"][0] < self._figures["cost"][at]:
            above_all = sweep.threshold_at(np.nextafter(self._levels[:1], np.inf))
            return _point(float(above_all[0]), nothing, 0)
        return _point(float(self._thresholds[at]), self._figures, at)

    def _loosest(self, figure: str, most: float, aim: str) -> OperatingPoint:
        values = self._figures[figure]
        allowed = values <= most + _ROUNDING
        if len(values) and not allowed.any() and (tied := int(self._figures["flagged"][0])) > 1:
            aim += f", since {tied:,} outputs share its top score"
        return self._best(allowed, np.arange(len(values)), aim)

    def _best(self, allowed: Bools, worth: np.ndarray, aim: str) -> OperatingPoint:
        """Return the allowed point that is worth the most, and of equals the strictest."""
        if not allowed.any():
            raise SlicewiseError(f"No threshold gives {self._model} {aim}. Choose another target.")
        at = np.flatnonzero(allowed)[np.argmax(worth[allowed])]
        return _point(float(self._thresholds[at]), self._figures, at)


def _figures(sweep: Sweep, kept: Callable[[Floats], Floats]) -> Figures:
    """Return the figures of some choices of what to keep. Rates are weighted, and counts are not.

    Args:
        sweep: The outputs.
        kept: Sums a value for each output over those that each choice keeps.
    """
    ones = np.ones(len(sweep.hit))
    weight = ones if sweep.weight is None else sweep.weight
    hits, alarms = kept(weight * sweep.hit), kept(weight * ~sweep.hit)
    figures = {
        "precision": ratio(hits, hits + alarms),
        "recall": ratio(hits, sweep.positives),
        "f1": ratio(2 * hits, hits + alarms + sweep.positives),
        "false_alarms": kept(ones * ~sweep.hit),
        "flagged": kept(ones),
        "flagged_share": ratio(hits + alarms, weight.sum()),
    }
    if sweep.negatives:
        figures["fpr"] = alarms / sweep.negatives
    if (stakes := sweep.stakes) is not None:
        missed = np.maximum(stakes[sweep.hit].sum() - kept(stakes * sweep.hit), 0)
        figures["cost"] = sweep.other_cost + missed + kept(stakes * ~sweep.hit)
    return figures


def _figures_of_one_choice(sweep: Sweep, is_kept: Bools) -> Figures:
    return _figures(sweep, lambda values: values[is_kept].sum(keepdims=True))


def _point(threshold: float | None, figures: Figures, at: int) -> OperatingPoint:
    own: dict[str, Any] = {
        name: int(values[at]) if name in _COUNTS else or_none(values[at])
        for name, values in figures.items()
    }
    return OperatingPoint(threshold=threshold, **own)


def _share(name: str, target: float) -> float:
    if not 0 < target <= 1:
        raise SlicewiseError(
            f"A target {name} runs from above 0 to 1, such as 0.9, not {target:g}."
        )
    return target
