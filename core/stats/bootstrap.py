"""Resamples as weights, and the standard error they give.

This is the half-sample bootstrap: half of the groups count twice, and the others not at all. For a
mean it has the variance of drawing with replacement. For AP over many rare classes, drawing with
replacement is up to a fifth too narrow, since copies of a class's few objects change nothing.
"""

from collections.abc import Iterator

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.tally import SharedWeights

# Raise this with any change to how standard errors are worked out. Cached ones then lapse.
RESAMPLING_METHOD = 3

_MOST_WEIGHTS_AT_ONCE = 2_000_000
_MOST_RESAMPLES_AT_ONCE = 250
_MOST_DRAWN = 20_000


def resampled_weights(groups: Ints, *, resamples: int, seed: int) -> Iterator[Floats]:
    """Yield batches of resamples: how often each sample counts, when whole groups are drawn.

    `groups` numbers each sample's group from 0, with no gaps. Very many are first dealt at random
    into larger groups, which are as independent as they were, so the variance is the same.
    """
    rng = np.random.default_rng(seed)
    size = int(groups.max()) + 1
    if is_dealt := size > _MOST_DRAWN:
        groups, size = (rng.permutation(size) % _MOST_DRAWN)[groups], _MOST_DRAWN
    twice_or_never = np.where(np.arange(size) % 2, 0.0, 2.0)
    batch = int(np.clip(_MOST_WEIGHTS_AT_ONCE // len(groups), 1, _MOST_RESAMPLES_AT_ONCE))
    for done in range(0, resamples, batch):
        counts = np.tile(twice_or_never, (min(batch, resamples - done), 1))
        rng.permuted(counts, axis=1, out=counts)
        yield SharedWeights.of(counts, groups) if is_dealt else counts.take(groups, axis=1)


def standard_error(resampled: Floats, groups: int) -> float | None:
    """Return a statistic's standard error, or None if most resamples leave it undefined."""
    defined = resampled[~np.isnan(resampled)]
    if groups < 2 or len(defined) < max(2, len(resampled) / 2):
        return None
    if len(defined) < len(resampled) and np.ptp(defined) < 1e-6:
        return None  # it rests on the few groups in which it is defined
    # Of an odd number of groups one more is kept than dropped, which understates the variance.
    return float(defined.std(ddof=1) * np.sqrt((groups - groups // 2) / (groups // 2)))
