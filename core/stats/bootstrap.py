"""Bootstrap resamples as weights, and the standard error they give."""

from collections.abc import Iterator

import numpy as np

from slicewise.core.arrays import Floats, Ints

_MOST_WEIGHTS_AT_ONCE = 2_000_000
_MOST_RESAMPLES_AT_ONCE = 50


def resampled_weights(groups: Ints, *, resamples: int, seed: int) -> Iterator[Floats]:
    """Yield batches of resamples: how often each sample is drawn, when whole groups are drawn.

    `groups` numbers each sample's group from 0, with no gaps.
    """
    rng = np.random.default_rng(seed)
    size = int(groups.max()) + 1
    batch = int(np.clip(_MOST_WEIGHTS_AT_ONCE // len(groups), 1, _MOST_RESAMPLES_AT_ONCE))
    for done in range(0, resamples, batch):
        rows = min(batch, resamples - done)
        drawn = rng.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size)
        yield counts.astype(np.float64).take(groups, axis=1)


def standard_error(resampled: Floats, groups: int) -> float | None:
    """Return a statistic's standard error, or None if most resamples leave it undefined."""
    defined = resampled[~np.isnan(resampled)]
    if groups < 2 or len(defined) < max(2, len(resampled) / 2):
        return None
    # Drawing g of g groups understates the variance by (g - 1) / g.
    return float(defined.std(ddof=1) * np.sqrt(groups / (groups - 1)))
