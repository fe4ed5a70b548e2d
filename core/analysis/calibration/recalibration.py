"""Fitting and cross-validating a mapping that corrects a model's probabilities."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import check_choice
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS, by_group, t_quantile
from slicewise.core.stats.recalibration import Isotonic, Platt, Temperature, floor_for
from slicewise.core.tasks.capabilities import Confidences

if TYPE_CHECKING:
    from slicewise.core.analysis.calibration.reliability import Calibration

Method = Literal["temperature", "isotonic"]
METHODS: tuple[Method, ...] = get_args(Method)
FOLDS = 5
_MOST_FITTED = 1_000_000  # probabilities; one or two parameters gain nothing from more
_LEAST_FITTED = 2000  # rows


class TooFewGroups(SlicewiseError):
    """The scores come from too few independent groups to cross-validate a mapping."""

    pass


class Recalibration:
    """A mapping that corrects a model's probabilities, and how much it helps.

    `Calibration.recalibrate` returns one. `mapping` and `apply` are fitted on all of the data.
    `after` and `brier` are cross-fitted, with whole groups in each fold, so that no score is judged
    by a mapping that saw it.

    Attributes:
        method: `temperature`, `isotonic`, or `platt` where a temperature was asked for and the
            model states a single score.
        before: The calibration of the stated scores.
        after: The calibration of the corrected scores.
    """

    def __init__(
        self,
        before: "Calibration",
        stated: Confidences,
        method: Method,
        *,
        groups: Ints,
        binned: Callable[[Confidences], "Calibration"],
        seed: int,
    ) -> None:
        check_choice("method of recalibration", method, METHODS)
        self._group = np.unique(groups[stated.sample], return_inverse=True)[1]
        self._group_count = int(self._group.max(initial=-1)) + 1
        self._effective_groups = self._group_count
        if stated.weight is not None:
            self._effective_groups = effective_groups(stated.weight, self._group)
        if self._effective_groups < LEAST_GROUPS:
            raise TooFewGroups(
                f"Recalibration needs scores from {LEAST_GROUPS} independent groups of samples, "
                f"and there are {counted(self._effective_groups, 'group')}."
            )
        self._stated, self._seed, self._isotonic = stated, seed, method == "isotonic"
        self._inputs, self._truth = stated.score, stated.label
        if stated.distribution is not None and not self._isotonic:
            self._inputs, self._truth = stated.distribution(stated.sample)
        self._floor = floor_for(np.append(self._inputs, 1 - stated.score))
        self._fitted = self._fit(np.arange(len(stated.score)))
        self.method: str = self._fitted.method
        self._corrected = self._cross_fitted()
        self.before, self.after = before, binned(replace(stated, score=self._corrected))

    @property
    def mapping(self) -> dict[str, Any]:
        """The fitted mapping as plain JSON: its parameters, and the formula that applies them."""
        fitted = self._fitted
        takes = "every class's probability" if self.method == "temperature" else "the stated score"
        facts = {"fitted_on": self.before.count, "least_score": self.before.min_score}
        return (
            {"method": self.method, "p": takes, "formula": fitted.formula} | asdict(fitted) | facts
        )

    def apply(self, probabilities: ArrayLike) -> Floats:
        """Return corrected probabilities for new ones.

        Args:
            probabilities: Scores, or for the method `temperature` rows of every class's
                probability.
        """
        return self._fitted(np.asarray(probabilities, dtype=np.float64))

    @cached_property
    def brier(self) -> Change:
        """The Brier score of the stated score, before and after, with a paired 95% interval."""
        stated = self._stated
        before, after = ((score - stated.correct) ** 2 for score in (stated.score, self._corrected))
        weights = np.ones(len(before)) if stated.weight is None else stated.weight
        value = float(np.average(after - before, weights=weights))
        residuals = by_group((after - before - value) * weights, self._group) / weights.sum()
        error = (float(residuals @ residuals) * self._group_count / (self._group_count - 1)) ** 0.5
        reach = t_quantile(self._effective_groups) * error
        change = Change(
            metric="brier",
            baseline=float(np.average(before, weights=weights)),
            candidate=float(np.average(after, weights=weights)),
            value=value,
        )
        return change.within(value - reach, value + reach)

    @property
    def reading(self) -> Literal["better", "worse", "no clear difference"]:
        """Whether the Brier score is shown to get `better` or `worse`, or neither."""
        low, high = self.brier.low or 0, self.brier.high or 0
        return "better" if high < 0 else "worse" if low > 0 else "no clear difference"

    def to_dict(self) -> dict[str, Any]:
        """Return the recalibration as the JSON output has it."""
        return {
            "method": self.method,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "brier": asdict(self.brier),
            "reading": self.reading,
            "mapping": self.mapping,
        }

    def _cross_fitted(self) -> Floats:
        fold = (np.random.default_rng(self._seed).permutation(self._group_count) % FOLDS)[
            self._group
        ]
        corrected = np.empty(len(fold))
        for each in range(FOLDS):
            rows = np.flatnonzero(fold == each)
            mapped = self._fit(np.flatnonzero(fold != each))(self._inputs[rows])
            chosen = np.arange(len(rows)), self._stated.label[rows]
            corrected[rows] = mapped[chosen] if mapped.ndim == 2 else mapped
        return corrected

    def _fit(self, rows: Ints) -> Temperature | Platt | Isotonic:
        if self._isotonic:
            return Isotonic.fit(
                self._inputs[rows], self._stated.correct[rows], self._stated.weights_of(rows)
            )
        most = max(_MOST_FITTED // self._inputs[0].size, _LEAST_FITTED)
        if len(rows) > most:
            rows = np.random.default_rng(self._seed).choice(rows, most, replace=False)
        inputs, weights = self._inputs[rows], self._stated.weights_of(rows)
        if inputs.ndim == 2:
            return Temperature.fit(inputs, self._truth[rows], self._floor, weights)
        return Platt.fit(inputs, self._stated.correct[rows], self._floor, weights)
