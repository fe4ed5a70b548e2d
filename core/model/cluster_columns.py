"""A dataset's columns of clusters, and the regions that keep a cluster once it is saved."""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.model.conditions import (
    AnyOf,
    Between,
    Condition,
    Contains,
    Listed,
    OneOf,
    Region,
    key_of,
    with_atoms,
)
from slicewise.core.model.embeddings import Embeddings
from slicewise.core.model.regions import region_of, taken_in

_MOST_REGIONS_KEPT = 256


class ClusterColumns(Mapping[str, pd.Series]):
    """The cluster of each sample or object, by the name of the column for each size.

    Args:
        embeddings: The vectors that were clustered, or None if the dataset has none.
        columns: The name of each vector's cluster, in each column.
        owners: The id of the sample that each vector belongs to.
    """

    def __init__(
        self, embeddings: Embeddings | None, columns: Mapping[str, pd.Series], owners: pd.Index
    ) -> None:
        self._embeddings, self._columns, self._owners = embeddings, columns, owners
        self._regions: dict[tuple[str, str], Region] = {}
        self._taken_in: dict[bytes, Bools | None] = {}

    def __getitem__(self, name: str) -> pd.Series:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def with_regions(self, condition: Condition) -> Condition:
        """Return a condition with a `Region` in place of each cluster that it selects.

        It selects the same now, and still means the same once the dataset is clustered again.
        """

        def lasting(atom: OneOf | Between | Contains | Listed) -> Condition:
            if not isinstance(atom, OneOf) or atom.negate or atom.column not in self:
                return atom
            if not set(atom.values) <= set(self[atom.column].cat.categories):
                return atom
            regions = [self._region(atom.column, str(name)) for name in atom.values]
            return regions[0] if len(regions) == 1 else AnyOf(regions)

        return with_atoms(condition, lasting) if self else condition

    def regions_named(self, name: str) -> list[Region]:
        """Return the region of each present cluster that has this name."""
        columns = (column for column, own in self.items() if name in own.cat.categories)
        return [self._region(column, name) for column in columns]

    def _region(self, column: str, name: str) -> Region:
        if (column, name) not in self._regions:
            assert self._embeddings is not None
            rows = np.flatnonzero(self[column] == name)
            region = region_of(self._embeddings, rows, name, self._owners[rows])
            self._regions[column, name] = region
        return self._regions[column, name]

    def taken_in(self, region: Region) -> Bools | None:
        """Return a mask of the samples or objects that a region takes in by their embeddings.

        It is None if the dataset has no embeddings of the model that the region was made with.
        """
        key, kept = hashlib.sha256(key_of(region)).digest(), self._taken_in
        if key not in kept:
            if len(kept) >= _MOST_REGIONS_KEPT:
                kept = self._taken_in = {}
            kept[key] = taken_in(region, self._embeddings)
        return kept[key]
