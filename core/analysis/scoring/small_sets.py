"""What an undecided comparison of given scores does show, and what would settle it."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from slicewise.core.analysis.scoring.evidence import Evidence, more_samples_needed
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.wording import amount
from slicewise.core.arrays import Ints, renumbered
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.stats.scored_changes import BoundedChange, critical_value
from slicewise.core.tasks.given_scores import HasGivenScores
from slicewise.core.tasks.metrics import Metric

_MOST_REPEATS = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    """What is known of a change that is neither shown to hold its margin nor to break it.

    The estimates assume that the change stays as it was observed.

    Attributes:
        ruled_out: The loss beyond which the interval ends, as a margin is given. None without one.
        more_samples: About how many more samples would settle it. None if that cannot be told.
        repeats: About how many repeats of each sample would settle it instead. None if no number
            would, or if there are no repeats to tell by.
        summary: The same in sentences, without what the verdict's check says already.
    """

    ruled_out: float | None
    more_samples: int | None
    repeats: int | None
    summary: str


def outlook_of(
    pair: Pair, samples: Ints, metric: Metric, margin: float, evidence: Evidence
) -> Outlook | None:
    """Return the outlook of an undecided test, or None unless the scores were given by a judge."""
    old, new = (model.card for model in pair.models)
    if not (isinstance(old, HasGivenScores) and isinstance(new, HasGivenScores)):
        return None
    sentences, ruled_out = [], _ruled_out(evidence, metric)
    if ruled_out is not None and ruled_out > margin:
        sentences.append(f"A loss of over {amount(ruled_out, metric)} is ruled out.")
    more, repeats = more_samples_needed(evidence, len(samples)), None
    if more and evidence.groups < LEAST_GROUPS:
        sentences.append(f"It would take at least {counted(more, 'more sample')} to settle it.")
    elif not more and evidence.p_worse is not None:
        sentences.append("The change is so near the margin that more samples may not settle it.")
    if new.is_corrected(metric):
        sentences += ["Further samples need people's marks as often as these."] if more else []
    elif pair.flaky is not None and evidence.groups >= LEAST_GROUPS and new.is_bounded(metric):
        repeats = _repeats_needed(pair, (old, new), samples, metric, margin)
        sentences.append(
            f"About {repeats} repeats of each sample would settle it without new samples."
            if repeats
            else "More repeats would not settle it: it takes more samples."
        )
    return Outlook(
        ruled_out=ruled_out, more_samples=more, repeats=repeats, summary=" ".join(sentences)
    )


def _ruled_out(evidence: Evidence, metric: Metric) -> float | None:
    """Return the worse end of the interval as a loss, rounded up to a tenth of a point."""
    change = evidence.change
    if change.low is None or change.high is None or change.low == change.high:
        return None
    loss = -change.low if metric.higher_is_better else change.high
    if metric.kind != "rate":
        if not change.baseline:
            return None
        loss /= abs(change.baseline)
    return ceil(max(loss, 0) * 1000) / 1000


def _repeats_needed(
    pair: Pair,
    cards: tuple[HasGivenScores, HasGivenScores],
    samples: Ints,
    metric: Metric,
    margin: float,
) -> int | None:
    """Return the fewest repeats with which the test would be settled, if any number would do.

    Repeats shrink only the part of the differences' variance that lies within samples. The part
    between samples stays.
    """
    old, new = (card.repeats(metric) for card in cards)
    samples = samples[~np.isnan(old.means + new.means)[samples]]
    differences = (new.means - old.means)[samples]
    if not (total := differences.var()):
        return None
    now = of_one_repeat = 0.0
    for each in (old, new):
        variances = np.nan_to_num(each.variances[samples])
        now += float((variances / each.counts[samples]).mean())
        of_one_repeat += float(variances.mean())
    between, mean = max(total - now, 0), differences.mean()
    groups, weights = renumbered(pair.groups[samples]), cards[1].weights_of(samples)
    at_margin = -margin if metric.higher_is_better else margin
    collapse = (0 if metric.higher_is_better else 1) - float(new.means[samples].mean())
    most = int(max(old.counts[samples].max(), new.counts[samples].max()))
    for repeats in range(most + 1, _MOST_REPEATS + 1):
        shrinking = min(np.sqrt((between + of_one_repeat / repeats) / total), 1)
        test = BoundedChange.of(
            mean + (differences - mean) * shrinking,
            groups,
            np.ones(len(samples)) if weights is None else weights,
            collapse=collapse,
        )
        if abs(test.statistic(at_margin)) >= critical_value(test):
            return repeats
    return None
