"""The test that all safeguards share: is the loss in a figure shown to be large?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.wording import amount, value_text
from slicewise.core.analysis.verdict.checks import Check, CheckOutcome, on_slice, unless_accepted
from slicewise.core.model.conditions import Condition
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.phrases import upper_first
from slicewise.core.stats.multiple_testing import holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class WatchedFigure:
    """One metric on one slice or class that a safeguard watches.

    Attributes:
        metric: The metric.
        change: Both models' values.
        doubling: Whether a large loss means more than doubling, and not losing the safeguard width.
        p_value: For the null hypothesis that the loss is not large. Only a loss that is large as
            observed is tested.
        p_value_of_all: For a discovered slice, the same on both halves of the samples. The search
            makes it look stronger than it is.
        place: The name of the slice or class.
        condition: What picks its samples, if a condition can.
        words: What a sentence calls the figure, where the metric's label would not do.
    """

    metric: Metric
    change: Change
    doubling: bool = False
    p_value: float = 1.0
    p_value_of_all: float = 1.0
    place: str = ALL_SAMPLES
    condition: Condition | None = None
    words: str = ""


class LargeLossTest:
    """Tests two models' figures against the safeguard width of a scope's rules."""

    def __init__(self, pair: Pair, scope: Scope) -> None:
        self._pair, self._scope = pair, scope
        self._width = scope.rules.safeguard_width

    def is_large(self, change: Change, metric: Metric, *, doubling: bool = False) -> bool:
        """Return whether the observed loss exceeds the width, or with `doubling` the baseline."""
        assert change.baseline is not None and change.value is not None
        loss = -change.value if metric.higher_is_better else change.value
        width = self._width * (1 if metric.kind == "rate" else abs(change.baseline))
        return loss > (change.baseline if doubling else width) + _ROUNDING

    def p_value(self, paired: PairedSamples, watched: WatchedFigure) -> float:
        """Return the p-value that a figure's loss on the paired samples is not large."""
        if watched.doubling:
            return paired.p_value_of_doubling(watched.metric)
        p_value = paired.evidence({watched.metric: self._width})[0].p_worse
        return 1.0 if p_value is None else p_value

    def check(self, watched: WatchedFigure, *, fails: bool, undecided_because: str = "") -> Check:
        """Return the check that reports a figure, with any accepted loss applied.

        Args:
            watched: The figure.
            fails: Whether its loss is shown to be large.
            undecided_because: A clause that says why a loss that does not fail still blocks a pass.
        """
        metric, change = watched.metric, watched.change
        width = amount(self._width, metric)
        rule = f"{metric.label} {'at most doubled' if watched.doubling else f'within {width}'}"
        subject = on_slice(watched.place, watched.condition) + (watched.words or metric.in_sentence)
        old, new = (value_text(each, metric) for each in (change.baseline, change.candidate))
        moved = f"{subject} {'go' if metric.is_plural else 'goes'} from {old} to {new}"
        large = "more than double" if watched.doubling else f"a loss of over {width}"
        outcome: CheckOutcome
        if fails:
            outcome, finding = "fail", f"{moved}, which is {large}."
        elif undecided_because:
            outcome, finding = "undecided", f"{moved}, which is {large}, {undecided_because}."
        elif watched.p_value_of_all < TAIL:
            outcome = "undecided"
            finding = f"{moved}, which is {large}, though it takes more samples to confirm that."
        elif change.value is None:
            # A candidate must not get by through giving nothing that could be measured.
            is_blind = self._pair.is_constant("candidate", self._scope.samples)
            outcome = "undecided" if is_blind else "open"
            cause = "it gives one answer to everything" if is_blind else metric.undefined_when
            finding = f"The candidate's {subject} is undefined: {cause}."
        elif self.is_large(change, metric, doubling=watched.doubling):
            outcome, finding = "open", f"{moved}, but that is not shown to be {large}."
        else:
            outcome, finding = "pass", f"{moved}."
        check = Check(
            rule,
            watched.place,
            outcome,
            upper_first(finding),
            "safeguard",
            metric.key,
            loss=change if outcome in ("fail", "undecided") and change.value else None,
            condition=watched.condition,
        )
        return unless_accepted(check, metric, self._scope.rules.accepted)


def shown_to_be_large(watched: Sequence[WatchedFigure]) -> set[WatchedFigure]:
    """Return the figures whose loss is significantly large after Holm's correction."""
    corrected = holm(np.array([each.p_value for each in watched]))
    return {each for each, p_value in zip(watched, corrected, strict=True) if p_value < TAIL}
