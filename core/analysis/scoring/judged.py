"""One model's outcomes at its threshold, with the counts per sample that analyses sum."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import sha256
from typing import TypeVar

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import Bools, Floats, Ints, or_none, positions_within, ratio
from slicewise.core.model.conditions import from_key, key_of
from slicewise.core.model.data import Dataset, Outcomes
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.reported import Reported
from slicewise.core.parallel import cached_property, on_all_cores
from slicewise.core.stats.tally import Weights, times
from slicewise.core.tasks.capabilities import HasClasses, HasObjects
from slicewise.core.tasks.metrics import PASS_RATE, Fold
from slicewise.core.tasks.scorecard import Scorecard

_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """A model to be evaluated.

    Attributes:
        name: The model's name.
        outcomes: Its inferences as the task judged them, with no threshold applied.
        threshold: The threshold that it is deployed with, if any.
        notes: Notes about the model, beyond those that came with its outcomes.
        truth_notes: Notes about the ground truth, beyond those that came with the dataset.
        reported: The metrics and plots that the user's own code gave.
    """

    name: str
    outcomes: Outcomes
    threshold: float | None = None
    notes: tuple[str, ...] = ()
    truth_notes: tuple[str, ...] = ()
    reported: Reported = field(default_factory=Reported)


@dataclass(frozen=True, eq=False)
class Judged:
    """A model's scorecard on a dataset, with helpers to count and list its units.

    A unit is whatever passes or fails: a sample, or a true object. Throughout, `samples` are
    positions in the dataset, and `keys` are the keys of metrics.

    This is where the dataset's sample weights enter: `fold`, `class_fold`, `values` and `pass_rate`
    are weighted, as is any other fold after `weigh`. `units`, `passed` and `faults` stay counts.
    """

    dataset: Dataset
    card: Scorecard

    @property
    def objects_card(self) -> HasObjects:
        """The scorecard as `HasObjects`, for callers that know that the task has objects."""
        assert isinstance(self.card, HasObjects)
        return self.card

    def within(self, chosen: Slice) -> "Judged":
        """Return the model as it is judged within a slice.

        A slice of objects is matched again, with the other objects ignored. For a slice of whole
        samples, the result is this model itself.
        """
        return self if chosen.objects is None else self._narrowed(key_of(chosen.objects))

    @cached_property
    def _narrowed(self) -> Callable[[bytes], "Judged"]:
        dataset, card, facts = self.dataset, self.objects_card, columns_of(self.dataset)

        @lru_cache(maxsize=8)
        def narrowed(key: bytes) -> Judged:
            condition = from_key(key)
            admits = partial(facts.admits, condition)
            return Judged(dataset, card.within(facts.objects_where(condition), admits))

        return narrowed

    def holds(self, chosen: Slice) -> Bools:
        """Return, for each unit, whether it lies in the slice."""
        inside = self.marks(chosen.samples)[self.card.unit_sample]
        if chosen.objects is None:
            return inside
        objects = columns_of(self.dataset).objects_where(chosen.objects)
        return inside & objects[self.objects_card.unit_object]

    def faults(self, chosen: Slice) -> int:
        """Count the units that fail in a slice, plus the false alarms if it is of whole samples."""
        alarms = self.alarm_counts if chosen.objects is None else None
        fails = ~self.card.passed
        if (flaky := self.card.flaky()) is not None:  # one failing repeat is a mistake
            fails = fails | flaky
        failed = int((self.holds(chosen) & fails).sum())
        return failed + (0 if alarms is None else int(alarms[chosen.samples].sum()))

    @cached_property
    def alarm_counts(self) -> Floats | None:
        """The number of false alarms on each sample, or None for a task that has none."""
        if not isinstance(self.card, HasObjects):
            return None
        return np.bincount(self.card.alarm_samples, minlength=len(self.dataset)).astype(np.float64)

    def alarms(self, other: "Judged | None", samples: Ints) -> pd.DataFrame | None:
        """Return a table of the false alarms on some samples, or None for a task that has none.

        Its `shared` column says whether the `other` model has the same false alarm.
        """
        if not isinstance(self.card, HasObjects):
            return None
        alarms = self._alarms(other)
        return alarms[self.marks(samples)[alarms["sample"].to_numpy()]]

    @cached_property
    def _alarms(self) -> Callable[["Judged | None"], pd.DataFrame]:
        card = self.objects_card
        return lru_cache(maxsize=2)(lambda other: card.false_alarms(other and other.card))

    def values_of(self, chosen: Slice, keys: Collection[str]) -> dict[str, float | None]:
        """Return the values of some metrics on a slice."""
        return self.within(chosen).values(chosen.samples, keys)

    def values_on(
        self, slices: Sequence[Slice], keys: Collection[str]
    ) -> list[dict[str, float | None]]:
        """Return the values of some metrics on each of several slices, computed in parallel."""
        return on_all_cores(lambda each: self.values_of(each, keys), slices)

    def pass_rate(self, samples: Ints) -> float:
        """Return the weighted share of the samples' units that pass, or NaN if they have none."""
        passed, units = (self.weighted(each, samples).sum() for each in (self.passed, self.units))
        return float(ratio(passed, units))

    @cached_property
    def weights(self) -> Floats | None:
        """Each sample's weight, or None if every sample counts once."""
        return self.dataset.weights

    def weighted(self, counts: Floats, samples: Ints) -> Floats:
        """Take some samples' entries from a count for every sample, each times its weight."""
        return counts[samples] if self.weights is None else counts[samples] * self.weights[samples]

    def total_weight(self, samples: Ints) -> float:
        """Return the sum of some samples' weights, which without weights is their number."""
        return len(samples) if self.weights is None else float(self.weights[samples].sum())

    @cached_property
    def units(self) -> Floats:
        """The number of units in each sample."""
        return self.per_sample(np.ones(len(self.card.passed), dtype=bool))

    @cached_property
    def passed(self) -> Floats:
        """The number of units that pass in each sample."""
        return self.per_sample(self.card.passed)

    def per_sample(self, marked: Bools) -> Floats:
        """Count, for each sample, its units that are true in a mask of all units."""
        if self._are_units_the_samples:
            return marked.astype(np.float64)
        counts = np.bincount(self.card.unit_sample[marked], minlength=len(self.dataset))
        return counts.astype(np.float64)

    @cached_property
    def _are_units_the_samples(self) -> bool:
        own = self.card.unit_sample
        return len(own) == len(self.dataset) and bool((own[1:] > own[:-1]).all())

    def marks(self, samples: Ints) -> Bools:
        """Return a mask over the dataset that is true at the given samples."""
        return positions_within(samples, len(self.dataset)) >= 0

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Return a function from weights of the samples to the values of some metrics.

        `keys` may name the task's metrics, and the pass rate that every task has. The dataset's
        sample weights multiply the weights that the function is given.
        """
        return self.weigh(self._unweighted_fold(samples, keys), samples)

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Return a fold like that of `fold`, whose results have a column for each class."""
        assert isinstance(self.card, HasClasses)
        return self.weigh(self.card.class_fold(samples, keys), samples)

    def weigh(
        self, fold: Callable[[Weights], _Result], samples: Ints
    ) -> Callable[[Weights], _Result]:
        """Return any fold of some samples with the dataset's sample weights applied, if any."""
        if self.weights is None:
            return fold
        own = self.weights[None, samples]
        return lambda weights: fold(own if weights is None else times(weights, own))

    def with_weight(self, samples: Ints) -> Ints:
        """Return the samples without those whose weight is 0."""
        return samples if self.weights is None else samples[self.weights[samples] > 0]

    @cached_property
    def weights_key(self) -> bytes:
        """A digest of the sample weights for the keys of caches. It is empty without weights."""
        return b"" if self.weights is None else sha256(self.weights.tobytes()).digest()

    def _unweighted_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        if PASS_RATE not in keys or any(m.key == PASS_RATE for m in self.card.metrics):
            return self.card.fold(samples, keys)
        own = self.card.fold(samples, [key for key in keys if key != PASS_RATE])
        passed, units = self.passed[samples], self.units[samples]

        def fold(weights: Weights) -> dict[str, Floats]:
            weighing = np.ones((1, len(samples))) if weights is None else np.asarray(weights)
            return own(weights) | {PASS_RATE: ratio(weighing @ passed, weighing @ units)}

        return fold

    def values(self, samples: Ints, keys: Collection[str]) -> dict[str, float | None]:
        """Return the values of some metrics on some samples, with None where undefined."""
        if not len(samples):
            return dict.fromkeys(keys)
        counts = {metric.key for metric in self.card.metrics if metric.kind == "count"}
        if self.weights is not None:  # a weighted count need not be whole
            counts = set()
        folded = self.fold(samples, keys)(None)
        return {
            key: int(folded[key][0]) if key in counts else or_none(folded[key][0]) for key in keys
        }

    def units_in(self, samples: Ints, marked: Bools) -> Ints:
        """Return the positions of the units that lie in the samples and are true in `marked`."""
        return np.flatnonzero(marked & self.marks(samples)[self.card.unit_sample])

    def listing(self, samples: Ints, *parts: pd.DataFrame) -> pd.DataFrame:
        """Join tables side by side, with each row's sample id first and its metadata last.

        Args:
            samples: The sample of each row.
            *parts: Tables with a row for each entry of `samples`.
        """
        ids = pd.DataFrame({"id": self.dataset.ids[samples]})
        listed = pd.concat([ids, *(part.reset_index(drop=True) for part in parts)], axis=1)
        metadata = self.dataset.metadata.iloc[samples].reset_index(drop=True)
        metadata = metadata.drop(columns=self.dataset.shared_info.get("truth_columns", []))
        clashes = {name: f"{name} (metadata)" for name in metadata.columns if name in listed}
        return pd.concat([listed, metadata.rename(columns=clashes)], axis=1)
