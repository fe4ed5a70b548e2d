"""Clusters of embeddings at three sizes. Only the vectors and their keys decide them."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slicewise.core.arrays import Floats, Ints

# For each size: the least, the usual and the greatest number of clusters.
SIZES = {"coarse": (2, 8, 12), "medium": (13, 24, 40), "fine": (41, 72, 120)}
LEAST_PER_CLUSTER = 25  # rows, on average; discovery can confirm nothing in a smaller one

_DIMENSIONS = 48
_POWER_STEPS = 3
_ROWS_FOR_AXES, _ROWS_FOR_TREE, _ROWS_FOR_MEANS = 8_000, 2_500, 15_000
_ROWS_AT_ONCE = 2_000
_CLEAR_GAP = 1.5  # the ratio of two successive merges' costs from which the first ends a grouping
_ROUNDING = 1e-6  # of the last merge's cost; a cheaper merge joins copies of one vector
_SETTLED = 3e-4  # k-means stops once a step shortens the mean distance by less than this


def clusters_of(vectors: NDArray[np.float32], keys: pd.Index) -> pd.DataFrame:
    """Return each row's cluster at each size that there are enough rows for.

    The vectors are reduced to their main axes, and Ward's method groups a sample of them. Its tree
    is cut at each size, and k-means refines the cut. The start is fixed, and the order of the rows
    makes no difference.

    Args:
        vectors: A vector for each row. A row of zeros is in no cluster.
        keys: Each row's id.

    Returns:
        A categorical column for each size. A cluster is named after a hash of its members, so a
        rule that names one can never come to mean other samples.
    """
    rows = shuffled_rows(vectors, keys)
    columns = {}
    for size, labels in _labels(vectors, rows):
        found, codes = np.unique(labels, return_inverse=True)
        names = pd.Index([_name(keys[rows[labels == each]]) for each in found], dtype="str")
        cells = np.full(len(keys), -1)
        cells[rows] = names.unique().sort_values().get_indexer(names)[codes]
        columns[size] = pd.Categorical.from_codes(cells, names.unique().sort_values())
    return pd.DataFrame(columns, index=pd.RangeIndex(len(keys)))


def shuffled_rows(vectors: NDArray[np.float32], keys: pd.Index) -> Ints:
    """Return the rows that have a vector, in a random order that only their keys decide."""
    shuffled = np.argsort(pd.util.hash_array(keys.to_numpy(object)), kind="stable")
    return shuffled[np.asarray(vectors.any(axis=1))[shuffled]]


def _name(members: pd.Index) -> str:
    return hashlib.sha256("\n".join(members.tolist()).encode()).hexdigest()[:6]


def _labels(vectors: NDArray[np.float32], rows: Ints) -> Iterator[tuple[str, Ints]]:
    """Yield each size, and the cluster of each of `rows`, whose first ones are a fair sample."""
    if len(rows) < 2 * LEAST_PER_CLUSTER:
        return
    from scipy.cluster import hierarchy, vq  # slow to import, and only needed here

    points = on_main_axes(vectors, rows)
    sample = points[:_ROWS_FOR_TREE]
    tree = hierarchy.ward(sample)
    costs = tree[::-1, 2]  # that of merging k + 2 clusters into k + 1 is at k
    distinct = 1 + int((costs > _ROUNDING * costs[0]).sum())
    most = min(len(rows) // LEAST_PER_CLUSTER, distinct)
    for size, (least, usual, greatest) in SIZES.items():
        if least > most:
            return
        count = _natural_count(costs, least, min(greatest, most)) or min(usual, most)
        cut = hierarchy.fcluster(tree, count, "maxclust")
        centres = np.array([sample[cut == each].mean(axis=0) for each in np.unique(cut)])
        centres, _ = vq.kmeans(points[:_ROWS_FOR_MEANS], centres, thresh=_SETTLED)
        yield size, vq.vq(points, centres)[0]


def _natural_count(costs: Floats, least: int, greatest: int) -> int | None:
    """Return the number of clusters that the vectors plainly have, if one in the range is so."""
    counts = np.arange(least, greatest + 1)
    gaps = costs[counts - 2] / np.maximum(costs[counts - 1], _ROUNDING * costs[0])
    return int(counts[gaps.argmax()]) if gaps.max() >= _CLEAR_GAP else None


def on_main_axes(vectors: NDArray[np.float32], rows: Ints) -> Floats:
    """Return the rows on their main axes, centred, and scaled to a mean square length of 1.

    It works in double precision, so that another processor's rounding moves no row to another
    cluster. The axes come from subspace iteration, whose time is linear in the vectors' length.
    """
    sample = vectors[rows[:_ROWS_FOR_AXES]].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    if vectors.shape[1] <= _DIMENSIONS:
        axes = np.eye(vectors.shape[1])
    else:
        axes = np.random.RandomState(0).standard_normal((vectors.shape[1], _DIMENSIONS))
        for _ in range(_POWER_STEPS):
            axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    points = np.concatenate([(vectors[part] - mean) @ axes for part in parts])
    return np.asarray(points / (np.linalg.norm(points) / np.sqrt(len(points)) or 1))
