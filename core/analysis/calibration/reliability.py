"""`Calibration`: a model's stated probabilities, binned and compared with its accuracy.

It uses stored outcomes, so no detection is matched again.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.analysis.calibration.recalibration import Method, Recalibration
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints, json_rows, run_starts, stable_order
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.parallel import cached_property
from slicewise.core.stats.reliability import (
    Bins,
    bin_between,
    bin_scores,
    noise_floor,
    reliability_table,
    with_counts,
)
from slicewise.core.tasks.capabilities import Confidences, HasClasses, HasScores

_HISTOGRAM_STEPS = 20


@dataclass(frozen=True, slots=True)
class _Binned:
    """The scores of one class and their bins. `label` is None where all classes are pooled."""

    label: str | None
    scores: Floats
    bins: Bins
    counts: Ints | None = None  # of the predictions that each score stands for, if not of one


class Calibration:
    """How well a model's stated probabilities match how often it is right.

    `Evaluation.calibration` returns one. `ece`, `mce` and `noise_floor` pool all scores, unless the
    settings ask for the macro average over classes. They are None if there are no scores.

    Attributes:
        settings: How the scores are binned and averaged.
        count: The number of scores.
        min_score: Scores below this are left out.
        iou: For detections, the overlap at which one counts as right.
    """

    def __init__(
        self,
        confidences: Confidences,
        classes: list[str],
        settings: CalibrationSettings,
        *,
        groups: Ints,
        seed: int,
    ) -> None:
        self.settings = settings
        self.iou, self.min_score = confidences.iou, confidences.min_score
        self._stated, self._classes, self._groups, self._seed = confidences, classes, groups, seed
        self._score, self._correct = confidences.score, confidences.correct
        self._label = confidences.label
        self.count = len(self._score) if confidences.count is None else int(confidences.count.sum())
        self._recalibrated: dict[Method, Recalibration] = {}

    @classmethod
    def of(
        cls, model: Judged, samples: Ints, settings: CalibrationSettings, *, groups: Ints, seed: int
    ) -> "Calibration | None":
        """Return a model's calibration on some samples, or None if it gives no probabilities.

        Args:
            model: The model.
            samples: The positions of the samples in the dataset.
            settings: How to choose and bin the scores.
            groups: Each sample's group, which recalibration keeps together in one fold.
            seed: The seed for the noise floor and the folds.
        """
        card, samples = model.card, model.with_weight(samples)
        if not isinstance(card, HasScores):
            return None
        if (stated := card.confidences_on(samples, groups, settings.iou)) is None:
            return None
        floor = stated.min_score if settings.min_score is None else settings.min_score
        kept = model.marks(samples)[stated.sample] & (stated.score >= floor)
        columns = {n: getattr(stated, n)[kept] for n in ("sample", "score", "correct", "label")}
        if stated.count is not None:
            columns |= {
                "count": stated.count[kept],
                "weight": stated.weights_of(np.flatnonzero(kept)),
            }
        elif model.weights is not None:
            columns["weight"] = model.weights[columns["sample"]]
        chosen = replace(stated, **columns, min_score=floor)
        classes = card.classes if isinstance(card, HasClasses) else []
        return cls(chosen, classes, settings, groups=groups, seed=seed)

    def recalibrate(self, method: Method = "temperature") -> Recalibration:
        """Fit a mapping that corrects the probabilities, and measure it by cross-validation.

        Args:
            method: `temperature` for temperature scaling, which becomes Platt scaling where the
                model states a single score, or `isotonic` for isotonic regression.

        Raises:
            SlicewiseError: If the method is unknown, or there are too few independent groups.
        """
        shared_options: dict[str, Any] = {"groups": self._groups, "seed": self._seed}
        binned = partial(
            Calibration, classes=self._classes, settings=self.settings, **shared_options
        )
        if method not in self._recalibrated:
            self._recalibrated[method] = Recalibration(
                self, self._stated, method, binned=binned, **shared_options
            )
        return self._recalibrated[method]

    @property
    def ece(self) -> float | None:
        """The expected calibration error: the bins' count-weighted gap from score to accuracy."""
        return _mean([part.bins.ece for part in self._averaged_parts])

    @property
    def mce(self) -> float | None:
        """The maximum calibration error: the largest gap between score and accuracy in a bin."""
        return _mean([part.bins.mce for part in self._averaged_parts])

    @cached_property
    def noise_floor(self) -> float | None:
        """The ECE that a perfectly calibrated model would show on this many scores."""
        return _mean([self._noise(part) for part in self._averaged_parts])

    @cached_property
    def table(self) -> pd.DataFrame:
        """The pooled reliability table, one row per bin."""
        return self._table(self._pooled)

    def table_for(self, label: str) -> pd.DataFrame:
        """Return the reliability table of one class. It is empty if the class has no scores.

        Args:
            label: The name of the class.
        """
        return self._table([part for part in self._by_class if part.label == label])

    def residuals(self) -> tuple[Ints, Ints, Floats]:
        """Return each score's sample, its pooled bin, and its outcome minus the score."""
        return self._stated.sample, self._pooled[0].bins.members, self._correct - self._score

    def histogram(self, label: str | None = None) -> pd.DataFrame:
        """Return the distribution of the scores, in 20 equal steps from 0 to 1.

        It does not follow the settings' bins, since quantile bins all have the same count.

        Args:
            label: The class whose scores are counted. By default, all are.

        Returns:
            The columns `score_lo`, `score_hi` and `count`. A step includes its lower end, and the
            last includes 1.
        """
        parts = self._pooled if label is None else self._by_class
        found = ((part.scores, part.counts) for part in parts if part.label == label)
        scores, repeats = next(found, (np.zeros(0), None))
        edges = np.arange(_HISTOGRAM_STEPS + 1) / _HISTOGRAM_STEPS
        counts = np.histogram(
            np.clip(scores, 0, 1), edges, weights=None if repeats is None else repeats.astype(int)
        )[0]
        return pd.DataFrame({"score_lo": edges[:-1], "score_hi": edges[1:], "count": counts})

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """A table of each class's `ece`, `noise_floor`, `mce` and `count` of scores."""
        rows = [
            (part.label, part.bins.ece, self._noise(part), part.bins.mce, part.bins.counts.sum())
            for part in self._by_class
        ]
        return pd.DataFrame(rows, columns=["class", "ece", "noise_floor", "mce", "count"])

    def worst(self, k: int) -> pd.DataFrame:
        """Return the `k` rows of `per_class` with the highest ECE.

        Raises:
            SlicewiseError: If `k` is less than 1.
        """
        if k < 1:
            raise SlicewiseError(f"The worst {k} classes cannot be listed. Ask for 1 or more.")
        ranked = self.per_class.sort_values("ece", ascending=False, kind="stable")
        return ranked.head(k).reset_index(drop=True)

    def to_arrow(self) -> dict[str, pa.Table]:
        """Return the `reliability` and `per_class` tables for Arrow, with null where undefined."""
        tables = {"reliability": self.table, "per_class": self.per_class}
        return {name: pa.Table.from_pandas(t, preserve_index=False) for name, t in tables.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the bins as the JSON output has them."""
        return {
            "ece": self.ece,
            "mce": self.mce,
            "noise_floor": self.noise_floor,
            "count": self.count,
            "min_score": self.min_score,
            "bins": json_rows(self.table),
        }

    @property
    def _averaged_parts(self) -> list[_Binned]:
        macro = self.settings.per_class and self.settings.average == "macro"
        return self._by_class if macro else self._pooled

    @cached_property
    def _pooled(self) -> list[_Binned]:
        if not self.count:
            return []
        scores, settings = self._score, self.settings
        bins = bin_scores(
            scores,
            self._correct,
            bins=settings.bins,
            binning=settings.binning,
            weights=self._stated.weight,
        )
        return [self._part(None, slice(None), bins)]

    @cached_property
    def _by_class(self) -> list[_Binned]:
        order = stable_order(self._label)
        parts = np.split(order, run_starts(self._label[order])[1:]) if self.count else []
        return [self._binned(self._classes[self._label[rows[0]]], rows) for rows in parts]

    def _binned(self, label: str, rows: Ints) -> _Binned:
        """Bin one class's scores with the pooled edges, as vernier does, so tables line up."""
        edges, scores = self._pooled[0].bins.edges, self._score[rows]
        bins = bin_between(edges, scores, self._correct[rows], self._stated.weights_of(rows))
        return self._part(label, rows, bins)

    def _part(self, label: str | None, rows: Ints | slice, bins: Bins) -> _Binned:
        if self._stated.count is None:
            return _Binned(label, self._score[rows], bins)
        counts, groups = self._stated.count[rows], self._groups[self._stated.sample[rows]]
        bins = with_counts(bins, counts, self._correct[rows], groups)
        return _Binned(label, self._score[rows], bins, counts)

    def _noise(self, part: _Binned) -> float:
        return noise_floor(part.scores, part.bins, seed=self._seed, among=self.count)

    def _table(self, parts: list[_Binned]) -> pd.DataFrame:
        if parts:
            return reliability_table(parts[0].bins, self.settings.interval)
        # With no scores the table is empty, but it keeps its columns and their types.
        any_bins = bin_scores(np.zeros(1), np.zeros(1, dtype=bool), bins=1, binning="quantile")
        return reliability_table(any_bins, self.settings.interval).head(0)


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
