"""Type aliases for arrays, and small vectorised helpers that replace loops over rows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]

# A `size_hint` for `pd.factorize`, whose hash table otherwise starts with room for every row.
FEW_VALUES = 4096


def run_starts(keys: Ints) -> Ints:
    """Return where each run of equal keys begins.

    >>> run_starts(np.array([4, 4, 7, 9, 9])).tolist()
    [0, 2, 3]
    """
    begins = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def place_in_run(keys: Ints) -> Ints:
    """Number the members of each run of equal keys from 0.

    >>> place_in_run(np.array([4, 4, 7, 9, 9])).tolist()
    [0, 1, 0, 0, 1]
    """
    starts = run_starts(keys)
    return np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """Return, one after another, the `counts` whole numbers from each of `firsts` on.

    >>> ranges(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    numbers = np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    numbers += np.arange(len(numbers))
    return numbers


def sums_between(values: NDArray[Any], bounds: Ints) -> NDArray[Any]:
    """Sum the values between each bound and the next. The last bound is the number of values.

    >>> sums_between(np.array([1, 2, 4]), np.array([0, 2, 2, 3])).tolist()
    [3, 0, 4]
    """
    sums, filled = np.zeros(len(bounds) - 1, values.dtype), bounds[:-1] < bounds[1:]
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled])
    return sums


def batches(sizes: Ints, size: int) -> list[slice]:
    """Split items of some `sizes` into consecutive batches that each add up to about `size`.

    >>> [(each.start, each.stop) for each in batches(np.array([3, 3, 3, 20]), 8)]
    [(0, 2), (2, 3), (3, 4)]
    """
    starts = run_starts(np.cumsum(sizes) // size).tolist()
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def stable_order(codes: Ints) -> Ints:
    """Return the stable sort order of codes that are 0 or more."""
    # numpy radix-sorts 16-bit integers only, and that is ten times as fast as its merge sort.
    narrow = len(codes) > 0 and codes.max() < 2**16
    return np.argsort(codes.astype(np.uint16, copy=False) if narrow else codes, kind="stable")


def factorized(cells: pd.Series) -> tuple[Ints, pd.Index]:
    """Encode a column as integer codes.

    Returns:
        Each cell's code, in the narrowest integer type, and the sorted values that the codes index.
        The missing value, if any, comes last.

    >>> codes, values = factorized(pd.Series(["b", None, "a", "b"]))
    >>> codes.tolist(), values.tolist()
    ([1, 2, 0, 1], ['a', 'b', nan])
    """
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    places, values = pd.factorize(values, sort=True, use_na_sentinel=False)
    return places.astype(np.min_scalar_type(len(values))).take(codes), values


def dictionary_encoded(cells: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """Return a column as its distinct values, null among them, and each cell's index in those."""
    encoded = pc.dictionary_encode(cells, "encode")
    return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded


def renumbered(codes: Ints) -> Ints:
    """Replace each code with its rank among the distinct codes, counted from 0.

    >>> renumbered(np.array([7, 2, 7])).tolist(), renumbered(np.array([2, 7])).tolist()
    ([1, 0, 1], [0, 1])
    """
    if (codes[1:] > codes[:-1]).all():
        return np.arange(len(codes))
    if codes.min() < 0 or codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    is_used = np.zeros(int(codes.max()) + 1, dtype=bool)  # far quicker than sorting dense codes
    is_used[codes] = True
    ranks: Ints = (is_used.cumsum() - 1)[codes]
    return ranks


def count_distinct(codes: Ints) -> int:
    """Count the different values among codes that are 0 or more. `np.unique` is far slower.

    >>> count_distinct(np.array([7, 2, 7]))
    2
    """
    return int(np.count_nonzero(occurring(codes, int(codes.max(initial=0)) + 1)))


def occurring(codes: Ints, size: int) -> Bools:
    """Return whether each number below `size` is among some codes.

    >>> occurring(np.array([2, 0, 2]), 4).tolist()
    [True, False, True, False]
    """
    seen = np.zeros(size, dtype=bool)
    seen[codes] = True
    return seen


def positions_within(chosen: Ints, size: int) -> Ints:
    """Return, for each position below `size`, its index in `chosen`, or -1 if it is not there.

    >>> positions_within(np.array([1, 3]), 4).tolist()
    [-1, 0, -1, 1]
    """
    places = np.full(size, -1, dtype=np.int32)
    places[chosen] = np.arange(len(chosen))
    return places


def ids_left_out(ids: pd.Index, places: Ints) -> list[str]:
    """Return the ids whose positions are not among `places`, in which -1 stands for none.

    >>> ids_left_out(pd.Index(["a", "b", "c"]), np.array([1, -1]))
    ['a', 'c']
    """
    is_left = np.ones(len(ids) + 1, dtype=bool)
    is_left[places] = False
    return ids[np.flatnonzero(is_left[:-1])].tolist()


def ratio(top: Any, bottom: Any) -> Floats:
    """Return `top / bottom` element by element, with NaN where `bottom` is 0."""
    undefined = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), np.nan)
    np.divide(top, bottom, out=undefined, where=np.asarray(bottom) != 0)
    return undefined


def defined_mean(values: Floats) -> Floats:
    """Return the mean over the last axis, ignoring NaN. It is NaN where all the values are."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def or_none(value: float) -> float | None:
    """Return a value as a float, or None if it is NaN.

    Arrays mark what is undefined with NaN, while results use None.
    """
    return None if np.isnan(value) else float(value)


def json_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return a table as a dict for each row, with None for missing values."""
    return [
        {name: None if pd.isna(cell) is True else cell for name, cell in row.items()}
        for row in table.to_dict("records")
    ]


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function of each value."""
    from scipy.special import expit

    return np.asarray(expit(logits), dtype=np.float64)


def is_among(texts: Any, others: Any) -> Bools:
    """Return whether each of `texts` is in `others`.

    pandas' `isin` makes an Arrow scalar of each of the others, which takes 50 times as long.

    >>> is_among(["a", "b"], ["b", "c"]).tolist()
    [False, True]
    """
    ours, theirs = (pa.array(each, pa.large_string()) for each in (texts, others))
    return np.asarray(pc.is_in(ours, theirs).to_numpy(zero_copy_only=False), dtype=bool)
