"""Warnings of a loss that the primary metric cannot show."""

from collections.abc import Callable, Sequence

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.wording import change_in_words
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.arrays import Ints
from slicewise.core.model.notes import Note, warning
from slicewise.core.percentages import percent_text
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import Metric

_LEAST_EMPTY, _TIMES_AS_MANY = 5, 3


def warnings_of_empty_answers(pair: Pair, samples: Ints) -> list[Note]:
    """Warn if the candidate leaves many more samples unanswered, which a mean hardly shows."""
    old, new = (model.card.output_counts() for model in pair.models)
    if old is None or new is None:
        return []
    due = samples[new.wanted[samples] > 0]
    before, after = (int((each.given[due] == 0).sum()) for each in (old, new))
    if after < max(_LEAST_EMPTY, _TIMES_AS_MANY * before):
        return []
    return [
        warning(
            f"The candidate has no {new.noun} for {after:,} samples, and the baseline for "
            f"{before:,}.",
            "Check whether it failed on them.",
        )
    ]


class HiddenLosses:
    """Looks for losses that a reader of the verdict would not expect.

    Args:
        baseline: The baseline on the shared samples.
        candidate: The candidate on those.
        whole: Both models on those, paired.
        margin: The margin of the primary metric.
        verdict: Returns the verdict. It is slow, and so is called last.
    """

    def __init__(
        self,
        baseline: Evaluation,
        candidate: Evaluation,
        whole: PairedSamples,
        margin: float,
        verdict: Callable[[], Verdict],
    ) -> None:
        self._baseline, self._candidate, self._whole = baseline, candidate, whole
        self._primary, self._margin, self._verdict = candidate.primary, margin, verdict

    def in_ranking(self, metrics: Sequence[Metric]) -> list[Note]:
        """Warn if the candidate passes at these thresholds, but is shown to rank samples worse.

        A threshold that suits the candidate can hide a loss that is too small for a safeguard.
        """
        metric = next((each for each in metrics if each.ranks_scores), None)
        if metric is None or self._primary.ranks_scores or self._primary.kind != "rate":
            return []
        old, new = (model.values.get(metric.key) for model in (self._baseline, self._candidate))
        if (
            old is None
            or new is None
            or old - new <= self._margin
            or self._verdict().outcome != "pass"
        ):
            return []
        (evidence,) = self._whole.evidence({metric: self._margin})
        if evidence.p_worse is None or evidence.p_worse >= TAIL:
            return []
        return [
            warning(
                f"The candidate ranks the samples less well: {metric.in_sentence} is "
                f"{change_in_words(evidence.change, metric)}. At other thresholds it may lose.",
                f"If their order matters, make {metric.in_sentence} the primary metric.",
            )
        ]

    def at_thresholds(self) -> list[Note]:
        """Warn if the pass rate at the given thresholds falls though the verdict is no fail.

        AP covers all thresholds, so it can rise while the model as deployed finds far less.
        """
        metric, threshold = self._primary, self._candidate.threshold
        if metric.is_pass_rate or threshold is None or threshold.origin != "given":
            return []
        flips, units = self._whole.flips, task_for(self._candidate.configuration).units
        chance = flips.p_value is None or flips.p_value >= 2 * TAIL
        old, new = (model.pass_rate or 0 for model in (self._baseline, self._candidate))
        if chance or old - new <= self._margin + 1e-12:
            return []
        if self._verdict().outcome == "fail":
            return []
        return [
            warning(
                f"At these thresholds, the share of {units} that pass falls from "
                f"{percent_text(old)} to {percent_text(new)}, "
                f"which {metric.in_sentence} does not show.",
                "Give each model a threshold of its own, or add a rule for what matters at the "
                "threshold, such as recall.",
            )
        ]
