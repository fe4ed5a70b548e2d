"""Weighted sums into bins and the weighted median, from which the metrics are built."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.parallel import cached_property

# One row per resample, one column per sample. None weighs every sample once.
Weights = Floats | None
_MANY_ROWS = 16  # of weights, from which it pays to add up each group first
MOST_GROUPS = 20_000  # that are resampled; more are first merged into this many


class SharedWeights(np.ndarray):
    """Sample weights that remember the group weights that they were made from.

    A `Tally` can then sum over the groups, which is faster than over all the samples.

    Attributes:
        drawn: The weights of the groups, and each sample's group. It is None in any array that is
            derived from this one, such as a slice or a product, unless `times` made it.
        sample_weights: What `times` has multiplied each sample's drawn weight by, if anything.
    """

    drawn: tuple[Floats, Ints] | None = None
    sample_weights: Floats | None = None

    @classmethod
    def of(cls, weights: Floats, groups: Ints) -> "SharedWeights":
        """Give each sample the weight of its group, from `weights` with a column for each group."""
        shared = weights.take(groups, axis=1).view(cls)
        shared.drawn = np.asfortranarray(weights), groups  # the order that a `Tally` reads
        return shared


def times(weights: Floats, sample_weights: Floats) -> Floats:
    """Return resamples' weights times a row of sample weights, and keep how they were drawn."""
    product: Floats = np.asarray(weights) * sample_weights
    if not isinstance(weights, SharedWeights):
        return product
    shared = product.view(SharedWeights)
    shared.drawn, shared.sample_weights = weights.drawn, sample_weights
    return shared


def weighted_sums(weights: Floats, values: Floats | Bools) -> Floats:
    """Return the sum of a value for each sample, under each row of weights."""
    if not isinstance(weights, SharedWeights) or weights.drawn is None or len(weights) < _MANY_ROWS:
        return np.asarray(weights @ values)
    (of_groups, groups), own = weights.drawn, weights.sample_weights
    sums = np.bincount(groups, values if own is None else values * own[0], of_groups.shape[1])
    return np.asarray(of_groups @ sums)


def laid_out_for_tallies(weights: Weights) -> Weights:
    """Return the same weights in the order in memory that a `Tally` reads.

    Each tally would otherwise copy them into that order, which takes longer than its sums.
    """
    if weights is None or isinstance(weights, SharedWeights):
        return weights
    return np.asfortranarray(weights)


class Tally:
    """Sums of rows' values into bins, as a function of sample weights.

    Each row is weighted as its sample is. Call it with weights to get an array with a row for each
    resample and a column for each bin.

    Args:
        sample: The sample that each row belongs to.
        bins: The bin that each row is added to.
        size: The number of bins.
        values: Each row's value. By default every row counts 1.

    >>> tally = Tally(sample=np.array([0, 0, 1]), bins=np.array([0, 1, 1]), size=2)
    >>> tally(None).tolist(), tally(np.array([[3.0, 0.0]])).tolist()
    ([[1.0, 2.0]], [[3.0, 3.0]])
    """

    def __init__(self, *, sample: Ints, bins: Ints, size: int, values: Any = None) -> None:
        self._sample, self._bins, self._size, self._values = sample, bins, size, values
        self._grouped: tuple[Ints, Weights, Any] | None = None

    def __call__(self, weights: Weights) -> Floats:
        return np.ascontiguousarray(self.by_bin(weights).T)

    def by_bin(self, weights: Weights) -> Floats:
        """Return the sums with a row for each bin and a column for each resample."""
        if weights is None:
            sums = np.bincount(self._bins, self._values, minlength=self._size)
            return sums[:, None].astype(np.float64)
        if isinstance(weights, SharedWeights) and weights.drawn is not None:
            own, known = weights.sample_weights, self._grouped
            weights, groups = weights.drawn
            if known is None or known[0] is not groups or known[1] is not own:
                known = self._grouped = groups, own, self._sums_over(groups[self._sample], own)
            matrix = known[2]
        else:
            matrix = self._matrix
        return np.asarray(matrix @ weights[:, : matrix.shape[1]].T)

    def of_columns(self, weights: NDArray[np.float32]) -> Any:
        """Return the sums in float32, where weights and sums both have a column per resample."""
        return self._float32_matrix @ weights[: self._float32_matrix.shape[1]]

    @cached_property
    def _float32_matrix(self) -> Any:
        return self._matrix.astype(np.float32)

    @cached_property
    def _matrix(self) -> Any:
        return self._sums_over(self._sample)

    def _sums_over(self, owners: Ints, sample_weights: Weights = None) -> Any:
        """Return the sparse matrix that turns the weights of the rows' owners into bin sums."""
        from scipy import sparse  # a tenth of a second that plain metrics need not pay

        values = np.ones(len(self._bins)) if self._values is None else self._values
        if sample_weights is not None:
            values = values * sample_weights[0, self._sample]
        shape = (self._size, int(owners.max(initial=-1)) + 1)
        entries: Any = (values, (self._bins, owners))
        return sparse.csr_array(entries, shape, dtype=np.float64)


class Median:
    """The median of a value for each sample, as a function of sample weights.

    Call it with weights to get a median for each resample, in which a sample counts as often as its
    weight says.

    >>> Median(np.array([4.0, 1.0, 9.0, 2.0]))(np.array([[1, 1, 1, 1], [2, 0, 0, 1]])).tolist()
    [3.0, 4.0]
    """

    def __init__(self, values: Floats) -> None:
        self._values = values

    def __call__(self, weights: Weights) -> Floats:
        if weights is None:
            return np.median(self._values, keepdims=True)
        so_far = np.asarray(weights).take(self._order, axis=1).cumsum(axis=1)
        half = so_far[:, -1:] / 2
        slack = half * 1e-12  # fractional weights reach exactly half only up to rounding
        middles = (so_far >= half - slack).argmax(axis=1), (so_far > half + slack).argmax(axis=1)
        medians = np.mean([self._values[self._order[at]] for at in middles], axis=0)
        return np.where(half[:, 0] > 0, medians, np.nan)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._values)
