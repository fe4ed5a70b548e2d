"""Bootstrap resamples in the form of sample weights, and the standard error that they give.

This is the half-sample bootstrap: half of the groups count twice, and the others not at all. For a
mean it has the same variance as drawing with replacement. For AP over many rare classes, drawing
with replacement gives intervals up to a fifth too narrow, since copies of a class's few objects
change nothing.
"""

import json
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from slicewise.core.arrays import Floats, Ints, ratio
from slicewise.core.stats.tally import MOST_GROUPS, SharedWeights

# Raise this with any change to how standard errors are worked out. It invalidates cached ones.
RESAMPLING_METHOD = 4

_MOST_WEIGHTS_AT_ONCE = 2_000_000
_MOST_RESAMPLES_AT_ONCE = 250
_MOST_SUMS = 2_000


def resampled_weights(groups: Ints, *, resamples: int, seed: int) -> Iterator[Floats]:
    """Yield bootstrap resamples of whole groups, a batch at a time.

    Over 20,000 groups are first merged at random into that many. The merged groups are still
    independent, so the variance is the same.

    Args:
        groups: Each sample's group, numbered from 0 with no gaps.
        resamples: The number of resamples in all the batches together.
        seed: The seed of the random draws.

    Yields:
        Weights of 0 or 2, with a row for each resample and a column for each sample.
    """
    rng = np.random.default_rng(seed)
    size = int(groups.max()) + 1
    if is_merged := size > MOST_GROUPS:
        groups, size = (rng.permutation(size) % MOST_GROUPS)[groups], MOST_GROUPS
    # Sums over groups are quicker than sums over samples, if the groups are far fewer.
    is_by_group = is_merged or (size < MOST_GROUPS and 2 * size <= len(groups))
    batch = int(np.clip(_MOST_WEIGHTS_AT_ONCE // len(groups), 1, _MOST_RESAMPLES_AT_ONCE))
    state = json.dumps(rng.bit_generator.state)
    for done in range(0, resamples, batch):
        bits, state = _random_halves(size, min(batch, resamples - done), state)
        counts = (2 * np.unpackbits(bits, axis=1, count=size)).astype(np.float64)
        yield SharedWeights.of(counts, groups) if is_by_group else counts.take(groups, axis=1)


@lru_cache(maxsize=64)
def _random_halves(size: int, count: int, state: str) -> tuple[NDArray[np.uint8], str]:
    """Draw half of `size` groups `count` times, as rows of packed bits.

    The draws are kept, since shuffling is slow and each comparison on a suite needs the same ones.

    Args:
        size: The number of groups.
        count: The number of draws.
        state: The random generator's state, as JSON. Its next state is returned with the draws.
    """
    rng = np.random.default_rng(0)
    rng.bit_generator.state = json.loads(state)
    chosen = np.tile(1 - np.arange(size) % 2, (count, 1))
    rng.permuted(chosen, axis=1, out=chosen)
    return np.packbits(chosen > 0, axis=1), json.dumps(rng.bit_generator.state)


def standard_error_of_ratio(
    tops: Floats, bottoms: Floats, *, resamples: int, seed: int
) -> float | None:
    """Return the bootstrap standard error of one total over another, given each group's parts.

    Only sums matter, so many groups are first dealt into 2,000, and no sample is visited again.
    """
    size = min(len(tops), _MOST_SUMS)
    dealt = np.random.default_rng(seed).permutation(len(tops)) % size
    tops, bottoms = (np.bincount(dealt, each).astype(np.float64) for each in (tops, bottoms))
    draws = resampled_weights(np.arange(size), resamples=resamples, seed=seed)
    return standard_error(np.concatenate([ratio(w @ tops, w @ bottoms) for w in draws]), size)


def standard_error(resampled: Floats, groups: int) -> float | None:
    """Return the bootstrap standard error of a statistic.

    Args:
        resampled: The statistic in each resample, with NaN where it is undefined.
        groups: The number of groups that were resampled.

    Returns:
        The standard error. It is None if there are under two groups, if most resamples leave the
        statistic undefined, or if some do and it is the same in all the others.
    """
    defined = resampled[~np.isnan(resampled)]
    if groups < 2 or len(defined) < max(2, len(resampled) / 2):
        return None
    if len(defined) < len(resampled) and np.ptp(defined) < 1e-6:
        return None  # it depends on a few groups alone, so its spread of 0 means nothing
    # Of an odd number of groups one more is kept than dropped, which understates the variance.
    return float(defined.std(ddof=1) * np.sqrt((groups - groups // 2) / (groups // 2)))
