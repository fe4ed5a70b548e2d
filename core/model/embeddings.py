"""Embeddings: a vector for each sample of a dataset, or for each of its objects.

The user brings them. `dataset.embeddings` holds them, or is None. They describe the inputs alone,
so whatever is derived from them may be used on both halves of the samples.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.clusters import clusters_of
from slicewise.core.model.layout import layout_of
from slicewise.core.parallel import cached_property

if TYPE_CHECKING:
    from slicewise.core.model.data import Dataset

Vectors = NDArray[np.float32]

# Shorter vectors are coordinates, such as those of a projection, whose length means something.
LEAST_LENGTH_SCALED = 8
_NUMBERS_AT_ONCE = 2**18  # so that no step copies all the vectors


@dataclass(frozen=True, kw_only=True, eq=False)
class Embeddings:
    """A vector for each sample or object. Those that are near each other are alike.

    Compare them by Euclidean distance. Vectors of 8 numbers or more have been scaled to length 1,
    so that distance puts them in the same order as cosine similarity does.

    Attributes:
        vectors: A row for each of `dataset.ids`, or for each row of the dataset's table of objects.
            A row of zeros means that there is no vector, as for a sample that was added later.
        keys: Each row's sample id, or object key.
        of_objects: Whether the rows are objects, and not samples.
        stored_clusters: What `clusters` gave before the dataset was stored.
    """

    vectors: Vectors
    keys: pd.Index
    of_objects: bool = False
    stored_clusters: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def length(self) -> int:
        """The number of numbers in each vector."""
        return int(self.vectors.shape[1])

    @cached_property
    def known(self) -> Bools:
        """Whether each row has a vector."""
        return np.asarray(self.vectors.any(axis=1))

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """The name of each row's cluster, in a column for each size, as `clusters_of` gives it."""
        if self.stored_clusters is not None:
            return self.stored_clusters
        return clusters_of(self.vectors, self.keys)

    @cached_property
    def digest(self) -> str:
        """A hash of the vectors and whose they are, whatever their order and the rows without."""
        rows = np.flatnonzero(self.known)
        rows = rows[self.keys[rows].argsort()]
        digest = hashlib.sha256("\n".join(self.keys[rows].tolist()).encode())
        for block in blocks(len(rows), self.length):
            digest.update(self.vectors[rows[block]].tobytes())
        return digest.hexdigest()

    @cached_property
    def layout(self) -> Floats:
        """Each row's x and y on the map, as `layout_of` gives them."""
        return layout_of(self.vectors, self.keys)

    @cached_property
    def mean(self) -> Floats:
        """The mean of all the vectors."""
        return self.centre_of(np.arange(len(self)))

    def centre_of(self, rows: Ints) -> Floats:
        """Return the mean vector of the rows at some positions, without those that have none."""
        total = np.zeros(self.length)
        for block in blocks(len(rows), self.length):
            total += self.vectors[rows[block]].sum(axis=0, dtype=np.float64)
        return total / max(int(self.known[rows].sum()), 1)

    def distances_to(self, point: ArrayLike) -> Floats:
        """Return each row's distance from a point, or infinity if it has no vector."""
        distances, target = np.empty(len(self)), np.asarray(point, dtype=np.float32)
        for block in blocks(len(self), self.length):
            offsets = self.vectors[block] - target
            distances[block] = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        return np.where(self.known, distances, np.inf)

    def typical_first(self, rows: Ints) -> Ints:
        """Return the positions of some rows, sorted by their distance from their own centre."""
        own = Embeddings(vectors=self.vectors[rows], keys=self.keys[rows])
        return rows[np.argsort(own.distances_to(self.centre_of(rows)), kind="stable")]


def blocks(rows: int, length: int) -> list[slice]:
    """Split some vectors of one length into runs that are small enough to copy."""
    step = max(1, _NUMBERS_AT_ONCE // length)
    return [slice(first, first + step) for first in range(0, rows, step)]


def scaled(numbers: ArrayLike) -> Vectors:
    """Return a copy of finite vectors in the form that `Embeddings` holds.

    >>> scaled([[3, 4, 0, 0, 0, 0, 0, 0]])[0, :2], scaled([[3, 4]])[0]
    (array([0.6, 0.8], dtype=float32), array([3., 4.], dtype=float32))
    """
    vectors = np.array(numbers, dtype=np.float32, order="C")
    scale(vectors)
    return vectors


def scale(vectors: Vectors) -> None:
    """Scale vectors to length 1 in place, unless they are short enough to be coordinates."""
    if vectors.shape[1] < LEAST_LENGTH_SCALED:
        return
    for block in blocks(*vectors.shape):
        sizes = np.linalg.norm(vectors[block].astype(np.float64), axis=1).astype(np.float32)
        vectors[block] /= np.where(sizes > 0, sizes, np.float32(1))[:, None]


def with_embeddings(
    dataset: "Dataset", vectors: ArrayLike, *, object_keys: pd.Series | None = None
) -> "Dataset":
    """Return a copy of a dataset that has these embeddings.

    Users' vectors come through `Workspace.check(embeddings=...)`, which checks them first.

    Args:
        dataset: The dataset.
        vectors: A row of finite numbers for each of `dataset.ids`, or for each object.
        object_keys: For vectors of objects, `columns_of(dataset).object_keys`.
    """
    keys = dataset.ids if object_keys is None else pd.Index(object_keys)
    embeddings = Embeddings(vectors=scaled(vectors), keys=keys, of_objects=object_keys is not None)
    if len(embeddings) != len(keys):
        raise ValueError(f"expected {len(keys)} vectors, got {len(embeddings)}")
    return replace(dataset, embeddings=embeddings)
