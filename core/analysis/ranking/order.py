"""Putting entries in order by one metric, and finding which are tied with the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from slicewise.core.analysis.comparison import Comparison, paired_samples_of
from slicewise.core.analysis.ranking.contest import Contest
from slicewise.core.analysis.ranking.entries import Entry
from slicewise.core.analysis.ranking.estimates import Estimates
from slicewise.core.analysis.scoring.paired_change import PairedSamples
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.phrases import quoted
from slicewise.core.stats.multiple_testing import holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class Standing:
    """Where one entry stands.

    Attributes:
        entry: The model or recipe.
        value: Its metric, or NaN. That of an entry which does not rank is on its own samples.
        rank: 1 for the best, and the same for equal values. None if it does not rank.
        not_ranked: Why it does not rank.
        interval: The 95% interval of `value`, if it has one.
        gap: Its value minus the best's.
        gap_interval: The paired 95% interval of `gap`, with no correction.
        is_tied: Whether it is the best, or is not shown to be worse than the best.
    """

    entry: Entry
    value: float
    rank: int | None = None
    not_ranked: str | None = None
    interval: Interval | None = None
    gap: float | None = None
    gap_interval: Interval | None = None
    is_tied: bool = False


def value_of(entry: Entry, chosen: Slice, metric: Metric) -> float:
    """Return an entry's metric on those samples of a slice that it has inferences for, or NaN."""
    values = []
    for model in entry.scored:
        if not (metric.is_pass_rate or metric in model.judged.card.metrics):
            return np.nan
        own = chosen.keeping(~model.judged.marks(model.lacking)) if len(model.lacking) else chosen
        values.append(model.judged.values_of(own, [metric.key])[metric.key])
    return float(np.array(values, dtype=float).mean()) if values else np.nan


def standings(contest: Contest, metric: Metric) -> list[Standing]:
    """Return where each entry stands by a directed metric: the best first, the unranked last."""
    whole = contest.scope.slice_of(None)
    values = {entry: value_of(entry, whole, metric) for entry in contest.entries}
    reasons = {entry: entry.not_ranked for entry in contest.entries}
    for entry in contest.entries:
        if not reasons[entry] and np.isnan(values[entry]):
            reasons[entry] = f"its {metric.in_sentence} {metric.verb} undefined"
    eligible = [entry for entry in contest.entries if not reasons[entry]]
    reasons |= {entry: _obstacle(entry, eligible, metric) for entry in eligible}
    ranked = [entry for entry in eligible if not reasons[entry]]
    unranked = [
        Standing(entry=entry, value=values[entry], not_ranked=reason)
        for entry, reason in reasons.items()
        if reason
    ]
    return [*(_ranked(contest, ranked, metric) if ranked else ()), *unranked]


def _obstacle(entry: Entry, others: Sequence[Entry], metric: Metric) -> str | None:
    """Return why an entry's figure cannot be set beside the others', if its task sees a reason."""
    for model in entry.scored:
        for other in (each for each in others if each is not entry):
            theirs, samples = other.judged[0].card, model.scope.samples
            if model.judged.card.paired_with(theirs, samples, {metric.key}).obstacles:
                return f"it lacks results that {quoted(other.name)} has"
    return None


def _compared_already(
    contest: Contest, entries: Sequence[Entry], whole: Slice
) -> PairedSamples | None:
    """Return the entries as their comparison pairs them, if they are a baseline and one model."""
    if len(entries) != 2 or contest.baseline not in entries:
        return None
    comparison = contest.comparisons.get(next(e for e in entries if e is not contest.baseline))
    if isinstance(comparison, Comparison) and comparison.samples == len(whole.samples):
        return paired_samples_of(comparison)
    return None


def _ranked(contest: Contest, entries: Sequence[Entry], metric: Metric) -> list[Standing]:
    whole = entries[0].scored[0].scope.slice_of(None)
    paired = _compared_already(contest, entries, whole) if metric.reads_high else None
    sampling = contest.sampling(entries)
    estimates = Estimates([e.judged for e in entries], whole, metric, sampling, paired)
    badness = np.round(estimates.values * (-1 if metric.higher_is_better else 1), 12)
    order = np.argsort(badness, kind="stable").tolist()
    best = order[0]
    # The best is chosen on these samples, so the correction is over all pairs.
    pairs = list(combinations(order, 2))
    corrected = holm(np.array([estimates.p_value_of_a_gap(*pair) for pair in pairs]))
    is_worse = dict(zip(pairs, (corrected < 2 * TAIL).tolist(), strict=True))
    found = []
    for at in order:
        gap = None if at == best else estimates.change(best, at)
        found.append(
            Standing(
                entry=entries[at],
                value=float(estimates.values[at]),
                rank=int((badness < badness[at]).sum()) + 1,
                interval=estimates.interval(at),
                gap=float(estimates.values[at] - estimates.values[best]),
                gap_interval=gap.interval if gap and gap.error else None,
                is_tied=not is_worse.get((best, at), False),
            )
        )
    return found
