"""Finding vectors that lie close together, without comparing every pair."""

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from slicewise.core.arrays import Ints, run_starts

Vectors = NDArray[np.float32]

_LARGEST_NEIGHBOURHOOD = 2048
_DISTANCES_AT_ONCE = 2**22
_PROBES = 128


def squared_distances(ours: Vectors, theirs: Vectors) -> Vectors:
    """Return the squared distance from each of `ours` to each of `theirs`.

    >>> squared_distances(np.float32([[0, 0]]), np.float32([[3, 4], [0, 1]])).tolist()
    [[25.0, 1.0]]
    """
    distances: Vectors = ours @ theirs.T
    distances *= -2
    distances += np.einsum("ij,ij->i", ours, ours)[:, None]
    distances += np.einsum("ij,ij->i", theirs, theirs)
    np.maximum(distances, 0, out=distances)
    return distances


def in_blocks(rows: Ints, others: int) -> list[Ints]:
    """Split rows into runs whose distances to some number of other vectors take little memory."""
    return np.array_split(rows, max(1, ceil(len(rows) * others / _DISTANCES_AT_ONCE)))


def usual_spacing(vectors: Vectors, rows: Ints, *, nth: int, beyond: float) -> float:
    """Return the median squared distance from some of the rows to their `nth` nearest other one.

    Rows within a squared distance of `beyond` are copies, and do not count. The result is infinite
    if most rows have fewer than `nth` others.
    """
    probes = vectors[rows[:: ceil(len(rows) / _PROBES)]]
    nearest = np.full((len(probes), nth), np.inf, dtype=np.float32)
    for block in in_blocks(rows, max(_PROBES, vectors.shape[1])):
        distances = squared_distances(probes, vectors[block])
        distances[distances <= beyond] = np.inf
        nearest = np.partition(np.hstack([nearest, distances]), nth - 1)[:, :nth]
    return float(np.median(nearest.max(axis=1)))


def neighbourhoods(vectors: Vectors, rows: Ints, *, seed: int = 0) -> Iterator[Ints]:
    """Yield small overlapping sets of rows. Two rows that are very close nearly always share one.

    This is an inverted file (Sivic and Zisserman, 2003): each row joins the sets of its two nearest
    among some rows that are drawn at random. A few rows make one set, and then no pair is missed.
    """
    if len(rows) <= _LARGEST_NEIGHBOURHOOD:
        yield rows
        return
    rng = np.random.default_rng(seed)
    centres = vectors[rng.choice(rows, int(1.5 * sqrt(len(rows))), replace=False)]
    blocks = in_blocks(rows, max(centres.shape))
    cells = np.concatenate([_two_nearest(vectors[block], centres) for block in blocks]).ravel()
    order = np.argsort(cells, kind="stable")
    direction = rng.standard_normal((vectors.shape[1],), dtype=np.float32)
    for members in np.split(rows[order // 2], run_starts(cells[order])[1:]):
        if len(members) > _LARGEST_NEIGHBOURHOOD:  # cut across one direction, to keep copies whole
            along = [vectors[block] @ direction for block in in_blocks(members, len(direction))]
            members = members[np.argsort(np.concatenate(along), kind="stable")]
        yield from np.array_split(members, ceil(len(members) / _LARGEST_NEIGHBOURHOOD))


def _two_nearest(vectors: Vectors, centres: Vectors) -> Ints:
    distances = squared_distances(vectors, centres)
    first = distances.argmin(axis=1)
    distances[np.arange(len(first)), first] = np.inf
    return np.column_stack([first, distances.argmin(axis=1)])
