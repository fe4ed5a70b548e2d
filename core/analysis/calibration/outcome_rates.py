"""The outcome rate at each score, which is the calibration view of a score on any scale."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import Floats
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.stats.proportions import wilson_interval
from slicewise.core.tasks.capabilities import HasScores, Sweep

USUAL_BINS = 10
_MOST_LEVELS = 20


def outcome_rates(
    model: Judged, whole: Slice, groups: Mapping[str, Slice], bins: int
) -> pd.DataFrame | None:
    """Return how often the outcome is positive at each score, overall and in each group.

    Args:
        model: The model.
        whole: The samples. Their scores set the bins, which all groups share.
        groups: Parts of them, by name.
        bins: The number of bins of equal counts. Up to 20 distinct scores get one each instead.

    Returns:
        For each `group` and bin that has scores: `score_lo`, `score_hi` and `mean_score` on the
        model's own scale, the `count`, and the `rate` with Wilson's interval from `low` to `high`.
        None if the model has no score that a threshold would decide on.
    """
    CalibrationSettings(bins=bins)  # refuses a number of bins that is out of range
    if (every := _sweep(model, whole)) is None or not len(scores := _scores(every)[0]):
        return None
    if len(edges := np.unique(scores)) > _MOST_LEVELS:
        edges = np.unique(np.quantile(scores, np.arange(bins) / bins, method="higher"))
    sweeps = [(whole.name, every), *((name, _sweep(model, s)) for name, s in groups.items())]
    tables = [_binned(name, sweep, edges) for name, sweep in sweeps if sweep is not None]
    return pd.concat(tables, ignore_index=True)


def _sweep(model: Judged, chosen: Slice) -> Sweep | None:
    card = model.within(chosen).card
    return card.sweep(chosen.samples) if isinstance(card, HasScores) else None


def _scores(sweep: Sweep) -> tuple[Floats, Floats, Floats]:
    """Return the scores on the model's own scale, with their outcomes and their weights."""
    weights = np.ones(len(sweep.hit)) if sweep.weight is None else sweep.weight
    kept = np.isfinite(sweep.belief) & (weights > 0)
    # A threshold may lie one float beside its score, which rounding takes back.
    scores = np.round(sweep.threshold_at(sweep.belief[kept]), 12)
    return scores, sweep.hit[kept].astype(np.float64), weights[kept]


def _binned(name: str, sweep: Sweep, edges: Floats) -> pd.DataFrame:
    scores, hits, weights = _scores(sweep)
    rows = pd.DataFrame({"score": scores, "weight": weights, "square": weights**2})
    rows = rows.assign(hits=hits * weights, total=scores * weights)
    by_bin = rows.groupby(np.searchsorted(edges[1:], scores, side="right"))
    sums = by_bin.sum()
    rate, size = sums["hits"] / sums["weight"], sums["weight"] ** 2 / sums["square"]
    low, high = wilson_interval((rate * size).to_numpy(), size.to_numpy())
    return pd.DataFrame(
        {
            "group": name,
            "score_lo": by_bin["score"].min(),
            "score_hi": by_bin["score"].max(),
            "mean_score": sums["total"] / sums["weight"],
            "count": by_bin.size(),
            "rate": rate,
            "low": low,
            "high": high,
        }
    )
