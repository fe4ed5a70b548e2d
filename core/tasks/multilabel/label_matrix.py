"""A sparse matrix of which samples have which labels."""

import json
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.parallel import cached_property
from slicewise.core.readers.columns.labels import Classes


@dataclass(frozen=True, kw_only=True, eq=False)
class Marks:
    """The cells that are on in a matrix of samples by labels, sorted by sample and label.

    >>> marks = Marks.of_matrix(np.array([[0, 1, 1], [0, 0, 0], [1, 0, 0]], dtype=bool))
    >>> marks.counts.tolist(), marks.take(np.array([2, 0])).label.tolist()
    ([2, 0, 1], [0, 1, 2])
    """

    sample: Ints
    label: Ints
    samples: int

    @classmethod
    def of_matrix(cls, matrix: Bools) -> "Marks":
        """Return the marks of a dense matrix of samples by labels."""
        sample, label = np.nonzero(matrix)
        return cls(sample=sample, label=label, samples=len(matrix))

    @classmethod
    def of_cells(cls, cells: pd.Series, classes: Classes) -> "Marks":
        """Read each sample's JSON list of labels."""
        places, written = pd.factorize(cells)
        sets = [sorted(set(classes.codes(json.loads(each)).tolist())) for each in written]
        return cls(
            sample=np.repeat(np.arange(len(sets)), list(map(len, sets))),
            label=np.array([code for each in sets for code in each], dtype=np.int64),
            samples=len(sets),
        ).take(places)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, samples: int) -> "Marks":
        """Return the marks that `to_frame` stored, given the number of samples."""
        sample, label = (frame[name].to_numpy(dtype=np.int64) for name in ("sample", "label"))
        return cls(sample=sample, label=label, samples=samples)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each mark, with its `sample` and `label`."""
        return pd.DataFrame({"sample": self.sample, "label": self.label}, dtype=np.int32)

    def to_matrix(self, labels: int) -> Bools:
        """Return the dense matrix, given the number of labels."""
        matrix = np.zeros((self.samples, labels), dtype=bool)
        matrix[self.sample, self.label] = True
        return matrix

    @cached_property
    def counts(self) -> Ints:
        """How many labels each sample has."""
        return np.bincount(self.sample, minlength=self.samples)

    @cached_property
    def _starts(self) -> Ints:
        return np.concatenate([[0], self.counts.cumsum()])

    def take(self, samples: Ints) -> "Marks":
        """Return the marks of these samples, renumbered in the order given. They may repeat."""
        counts = self.counts[samples]
        owner = np.repeat(np.arange(len(counts)), counts)
        shifts = self._starts[:-1][samples] - (counts.cumsum() - counts)
        label = self.label[np.arange(len(owner)) + shifts[owner]]
        return Marks(sample=owner, label=label, samples=len(counts))

    def __and__(self, other: "Marks") -> "Marks":
        own, others = ((each.sample << 32) + each.label for each in (self, other))
        shared = np.isin(own, others, assume_unique=True)
        return Marks(sample=self.sample[shared], label=self.label[shared], samples=self.samples)

    def equals(self, other: "Marks") -> bool:
        """Return whether both have the same marks."""
        return np.array_equal(self.sample, other.sample) and np.array_equal(self.label, other.label)

    def by_sample(self) -> list[Ints]:
        """Return each sample's label numbers."""
        return [self.label[start:end] for start, end in pairwise(self._starts)]
