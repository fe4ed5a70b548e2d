"""What a user's own code reported for whole test cases and suites. It is no fold of outcomes, so it
has no interval, and holds only for the very samples that it was computed on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core import plots
from slicewise.core.arrays import Ints
from slicewise.core.data import Dataset
from slicewise.core.facts import facts_of
from slicewise.core.rejudging import Evidence
from slicewise.core.tasks.base import Metric


@dataclass(frozen=True, slots=True)
class Reported:
    slices: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by name, as `entry`
    better: Mapping[str, str] = field(default_factory=dict)  # "higher" or "lower", if it was said
    evidence: Sequence[Evidence] = ()  # for all of a run's configurations, kept with the first

    def __post_init__(self) -> None:
        """Read evidence that is given as JSON, and refuse any that is malformed."""
        object.__setattr__(self, "evidence", msgspec.convert(self.evidence, list[Evidence]))

    def holding_on(self, dataset: Dataset, slices: Iterable[tuple[str, Ints]]) -> "Reported":
        own = {
            name: self.slices[name]
            for name, samples in slices
            if name in self.slices and self.slices[name]["of"] == _digest(dataset, samples)
        }
        return Reported(own, self.better)

    @property
    def metrics(self) -> list[Metric]:
        """Those that are numbers."""
        every = (item for each in self.slices.values() for item in each["values"].items())
        return [
            self.metric(key) for key in {k: 0 for k, value in every if not isinstance(value, str)}
        ]

    def metric(self, key: str) -> Metric:
        unknown = "it was not reported for these samples"
        way = self.better.get(key)
        return Metric(
            key, key, "", way != "lower", "number", undefined_when=unknown, directed=bool(way)
        )

    def value(self, name: str, key: str) -> float | None:
        value = self.slices[name]["values"].get(key) if name in self.slices else None
        return None if isinstance(value, str) else value

    def plots(self, name: str) -> list[plots.Plot]:
        return list(map(plots.from_json, self.slices[name]["plots"])) if name in self.slices else []

    @property
    def table(self) -> pd.DataFrame:
        rows = [(n, *item) for n, each in self.slices.items() for item in each["values"].items()]
        return pd.DataFrame(rows, columns=["slice", "metric", "value"], dtype=object)


def entry(
    dataset: Dataset, samples: Ints, values: Mapping[str, Any], drawn: Iterable[plots.Plot]
) -> dict[str, Any]:
    return {
        "of": _digest(dataset, samples),
        "values": dict(values),
        "plots": list(map(plots.to_json, drawn)),
    }


def _digest(dataset: Dataset, samples: Ints) -> str:
    return str(facts_of(dataset).truth_hashes[samples].sum(dtype=np.uint64))
