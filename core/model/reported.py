"""Metrics and plots that a user's own code reported for whole test cases and suites.

They are not computed from outcomes, so they have no confidence interval, and they are valid only
for exactly the samples that they were computed on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model import plots
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.evaluator_evidence import Evidence
from slicewise.core.tasks.metrics import Metric


@dataclass(frozen=True, slots=True)
class Reported:
    """The metrics and plots that a user's code reported for one model.

    Attributes:
        slices: For each slice's name, what `entry` returned.
        better: For each metric that has a stated direction, "higher" or "lower".
        evidence: What the same evaluator made of other models. It is for all of a run's
            configurations, and is kept with the first.
    """

    slices: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    better: Mapping[str, str] = field(default_factory=dict)
    evidence: Sequence[Evidence] = ()

    def __post_init__(self) -> None:
        """Read evidence that is given as JSON, and refuse any that is malformed."""
        object.__setattr__(self, "evidence", msgspec.convert(self.evidence, list[Evidence]))

    def holding_on(self, dataset: Dataset, slices: Iterable[tuple[str, Ints]]) -> "Reported":
        """Return only the entries whose slices still have the same samples and ground truth.

        Args:
            dataset: The dataset as it is now.
            slices: Each slice's name, and the positions of its samples.
        """
        own = {
            name: self.slices[name]
            for name, samples in slices
            if name in self.slices and self.slices[name]["of"] == _digest(dataset, samples)
        }
        return Reported(own, self.better)

    @property
    def metrics(self) -> list[Metric]:
        """The reported metrics whose values are numbers rather than text."""
        every = (item for each in self.slices.values() for item in each["values"].items())
        keys = dict.fromkeys(key for key, value in every if not isinstance(value, str))
        return [self.metric(key) for key in keys]

    def metric(self, key: str) -> Metric:
        """Return the description of the reported metric with this key."""
        unknown = "it was not reported for these samples"
        way = self.better.get(key)
        return Metric(
            key, key, "", way != "lower", "number", undefined_when=unknown, directed=bool(way)
        )

    def value(self, name: str, key: str) -> float | None:
        """Return the metric `key` on the slice `name`, or None if it is missing or is text."""
        value = self.slices[name]["values"].get(key) if name in self.slices else None
        return None if isinstance(value, str) else value

    def plots(self, name: str) -> list[plots.Plot]:
        """Return the plots that were reported for the slice `name`."""
        return list(map(plots.from_json, self.slices[name]["plots"])) if name in self.slices else []

    @property
    def table(self) -> pd.DataFrame:
        """Every reported value, as rows of `slice`, `metric` and `value`."""
        rows = [
            (name, key, value)
            for name, each in self.slices.items()
            for key, value in each["values"].items()
        ]
        return pd.DataFrame(rows, columns=["slice", "metric", "value"], dtype=object)


def entry(
    dataset: Dataset, samples: Ints, values: Mapping[str, Any], drawn: Iterable[plots.Plot]
) -> dict[str, Any]:
    """Return what was reported for one slice as plain JSON, with a digest of its samples.

    Args:
        dataset: The dataset, which must have been made in Python.
        samples: The positions of the slice's samples.
        values: The metrics, by key.
        drawn: The plots.
    """
    return {
        "of": _digest(dataset, samples),
        "values": dict(values),
        "plots": list(map(plots.to_json, drawn)),
    }


def _digest(dataset: Dataset, samples: Ints) -> str:
    """Return a hash of some samples' ids and ground truth, whatever their order."""
    return str(columns_of(dataset).truth_hashes[samples].sum(dtype=np.uint64))
