"""One model's outcomes at its threshold, with the counts per sample that analyses sum."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, or_none, positions_within
from slicewise.core.data import Dataset, Outcomes
from slicewise.core.tasks.base import Scorecard


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """A model to be evaluated."""

    name: str
    outcomes: Outcomes
    threshold: float | None = None  # the one it is deployed with
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Judged:
    dataset: Dataset
    card: Scorecard

    @cached_property
    def units(self) -> Floats:
        return self.per_sample(np.ones(len(self.card.passed), dtype=bool))

    @cached_property
    def passed(self) -> Floats:
        return self.per_sample(self.card.passed)

    def per_sample(self, marked: Bools) -> Floats:
        counts = np.bincount(self.card.unit_sample[marked], minlength=len(self.dataset))
        return counts.astype(np.float64)

    def marks(self, samples: Ints) -> Bools:
        return positions_within(samples, len(self.dataset)) >= 0

    def values(self, samples: Ints, keys: Collection[str]) -> dict[str, float | None]:
        if not len(samples):
            return dict.fromkeys(keys)
        counts = {metric.key for metric in self.card.metrics if metric.kind == "count"}
        folded = self.card.fold(samples, keys)(None)
        return {
            key: int(folded[key][0]) if key in counts else or_none(folded[key][0]) for key in keys
        }

    def units_in(self, samples: Ints, marked: Bools) -> Ints:
        return np.flatnonzero(marked & self.marks(samples)[self.card.unit_sample])

    def listing(self, samples: Ints, *parts: pd.DataFrame) -> pd.DataFrame:
        """Put each row's sample id before the parts, and its metadata after them."""
        ids = pd.DataFrame({"id": self.dataset.ids[samples]})
        listed = pd.concat([ids, *(part.reset_index(drop=True) for part in parts)], axis=1)
        metadata = self.dataset.metadata.iloc[samples].reset_index(drop=True)
        metadata = metadata.drop(columns=self.dataset.info.get("truth_columns", []))
        clashes = {name: f"{name} (metadata)" for name in metadata.columns if name in listed}
        return pd.concat([listed, metadata.rename(columns=clashes)], axis=1)
