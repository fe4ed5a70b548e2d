"""Pairs decided at a threshold, and their error rates."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import JudgedInfo
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.plots import AxisConfig, Curve, CurvePlot, Plot, histogram
from slicewise.core.phrases import counted
from slicewise.core.stats.chance import (
    skill_of_scores,
)
from slicewise.core.stats.roc import RocArea
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.stats.weighting import least_step
from slicewise.core.tasks.capabilities import (
    HasConfusion,
    HasScores,
    Sweep,
    confusion_counts,
    near_threshold,
    total_of,
)
from slicewise.core.tasks.doubts import (
    OutputCounts,
    chance_doubts,
)
from slicewise.core.tasks.metrics import Weighted, mean_of, metric
from slicewise.core.tasks.objections import HasObjections, confident_mistakes, objection_table
from slicewise.core.tasks.per_sample import SampleScorecard
from slicewise.core.tasks.scorecard import Grades, Threshold

SAME, DIFFERENT = "same", "different"
_POINTS = 150
_LEAST_PAIRS = 10
_LEAST_SHARE_CODED, _TIMES_THE_NEXT = 0.01, 5


_BOTH_KINDS = "it needs pairs of both kinds"


class VerificationOutcomesInfo(JudgedInfo):
    """Verification's keys of `Outcomes.info`."""

    sign: int  # -1 for distances and 1 otherwise: times this, a higher score means more alike


@metric("FNMR", better="lower", undefined_when="no pair is genuine")
def fnmr(pairs: "Weighted[Decisions]") -> Floats:
    """Genuine pairs that are not matched."""
    return pairs.mean(pairs["missed"])


@metric(
    "FMR", better="lower", undefined_when="no pair is an impostor", decimals=3, is_rare_error=True
)
def fmr(pairs: "Weighted[Decisions]") -> Floats:
    """Impostor pairs that are matched."""
    return pairs.mean(pairs["false match"])


@metric("Failure to enrol", better="lower")
def fte(pairs: "Weighted[Decisions]") -> Floats:
    """Images that gave no embedding."""
    return pairs.fold(Decisions.failures_to_enrol)


@metric("ROC AUC", undefined_when=_BOTH_KINDS)
def roc_auc(pairs: "Weighted[Decisions]") -> Floats:
    """How well scores rank genuine pairs first."""
    return pairs.fold(Decisions.roc_area)


@metric("EER", better="lower", undefined_when=_BOTH_KINDS)
def eer(pairs: "Weighted[Decisions]") -> Floats:
    """The error where FMR and FNMR are equal."""
    return pairs.fold(Decisions.equal_error_rate)


class Decisions(SampleScorecard, HasScores, HasConfusion, HasObjections):
    """A verifier's scorecard: whether each pair is matched at a threshold.

    Call `decide` before anything else. `_belief` rises with similarity, and is minus infinity for a
    pair with no score.
    """

    scored_by = "score"

    def decide(self, reference: Ints, given: float | None, target: float) -> None:
        """Set the threshold, and decide every pair.

        Args:
            reference: The samples on which a threshold is chosen.
            given: The threshold, or None to choose one.
            target: The false-match rate to choose it for.

        Raises:
            SlicewiseError: If one must be chosen, and `reference` has no impostor pair.
        """
        self._sign = cast(VerificationOutcomesInfo, self.info)["sign"]
        self._belief = np.nan_to_num(self._sign * self.column("score"), nan=-np.inf)
        self._genuine = (self.units["truth"] == SAME).to_numpy()
        self.threshold = (
            Threshold(given, "given")
            if given is not None
            else self._threshold_for_fmr(reference, target)
        )
        self._matched = self._belief >= self._sign * self.threshold.value
        self.passed = self._matched == self._genuine

    def _threshold_for_fmr(self, reference: Ints, target: float) -> Threshold:
        """Return the loosest of the model's scores that lets through no more than the target."""
        if self.sample_weights is not None:
            reference = reference[self.sample_weights[reference] > 0]
        belief, others = self._belief[reference], reference[~self._genuine[reference]]
        others = others[np.argsort(-self._belief[others])]
        impostors, weights = self._belief[others], self.weights_of(others)
        if not len(impostors):
            raise SlicewiseError(
                "There is no impostor pair to set the threshold on. Add some, or give one"
                + option_hint("--threshold")
                + "."
            )
        so_far = np.cumsum(
            np.ones(len(others)) if weights is None else weights / least_step(weights)
        )
        tolerated = target * so_far[-1] + 1e-9
        allowed = int(np.searchsorted(so_far, max(tolerated, 1), side="right"))
        if tolerated < 1:
            self.notes.append(
                f"{counted(len(impostors), 'impostor pair')} cannot show an FMR of {target:g}, so "
                f"the threshold is set for {1 / so_far[-1]:.3g}."
            )
        refused = impostors[allowed] if allowed < len(impostors) else -np.inf
        above = belief[belief > refused]
        if len(above):
            level = above.min()
        elif np.isfinite(refused):
            level = np.nextafter(refused, np.inf)
        else:
            level = 0.0
        return Threshold(float(self._sign * level), "for the target FMR")

    def column(self, name: str) -> Floats:
        """Return a column, with `missed` for genuine pairs and `false match` for impostors."""
        if name == "missed":
            return np.where(self._genuine, ~self._matched, np.nan)
        if name == "false match":
            return np.where(self._genuine, np.nan, self._matched)
        return super().column(name)

    def hits_and_trials(self, key: str) -> tuple[Bools, Bools] | None:
        trials = {"fnmr": self._genuine, "fmr": ~self._genuine}.get(key)
        return None if trials is None else (trials & ~self.passed, trials)

    def roc_area(self, samples: Ints) -> RocArea:
        """Return the fold of the area under the ROC curve."""
        return RocArea(self._belief[samples], self._genuine[samples])

    def equal_error_rate(self, samples: Ints) -> Callable[[Weights], Floats]:
        """Return the fold of the error at the threshold where FMR and FNMR are closest."""
        return _ErrorRates(self._belief[samples], self._genuine[samples]).equal

    def doubts(self, samples: Ints) -> list[Note]:
        belief, genuine = self._belief[samples], self._genuine[samples]
        scored = ~np.isnan(self.column("score")[samples])
        for kind, is_kind in (("genuine", genuine), ("impostor", ~genuine)):
            own, others = scored[is_kind], scored[~is_kind]
            if min(len(own), len(others)) >= _LEAST_PAIRS and own.mean() < others.mean() / 2:
                finding = (
                    f"It has no score for {(~own).sum():,} of the {len(own):,} {kind} pairs, and "
                    "has one for far more of the others."
                )
                return [doubt("cut-short", finding, "Check that the run scored every pair.")]
        if not scored.any() or not np.ptp(belief[scored]):
            return []
        return self._placeholder_doubts(samples[scored]) or chance_doubts(
            skill_of_scores(belief[scored], genuine[scored])
        )

    def _placeholder_doubts(self, scored: Ints) -> list[Note]:
        """Doubt one score that refuses pairs of both kinds alike, as a code for "no score" does.

        A score that is merely clipped or rounded is far commoner among the impostors.
        """
        genuine, impostors = (scored[self._genuine[scored] == kind] for kind in (True, False))
        score = self.column("score")
        values, counts = np.unique(score[genuine[~self._matched[genuine]]], return_counts=True)
        if not len(values) or not len(impostors):
            return []
        value = values[counts.argmax()]
        runner_up, count = np.sort(np.append(counts, 0))[-2:]
        least = max(_LEAST_PAIRS, _LEAST_SHARE_CODED * len(genuine), _TIMES_THE_NEXT * runner_up)
        is_clipped = count / len(genuine) < (score[impostors] == value).mean() / 2
        if count < least or is_clipped:
            return []
        finding = f"It gives exactly {value:g} to {count:,} of the {len(genuine):,} genuine pairs."
        return [doubt("wild-value", finding, 'If that is a code for "no score", leave it empty.')]

    def grades(self) -> list[Grades]:
        """Return the false matches, which are too few to move the share of pairs that pass."""
        return [Grades(fmr.key, self.column("false match"))]

    def output_counts(self) -> OutputCounts:
        return OutputCounts.of_answers(~np.isnan(self.column("score")), "score")

    def failures_to_enrol(self, samples: Ints) -> Callable[[Weights], Floats]:
        """Return the fold of the share of images with no embedding.

        Each image counts once, shared among the pairs that it is in, whatever their weights. Where
        the images have no names, each pair stands for its own, with its weight.
        """
        images, enrolled = (
            self.units[[f"{name}_a", f"{name}_b"]].to_numpy()[samples]
            for name in ("image", "enrolled")
        )
        weights = self.weights_of(samples)
        if weights is None or (images[:, 0] == images[:, 1]).all():
            shares = 1 / np.bincount(images.ravel())[images]
        else:
            shares = np.nan_to_num(ratio(1, np.bincount(images.ravel(), weights.repeat(2))))[images]
        failed, every = (shares * ~enrolled).sum(axis=1), shares.sum(axis=1)
        return lambda weights: mean_of(failed, weights) / mean_of(every, weights)

    def sweep(self, samples: Ints) -> Sweep:
        scored = samples[np.isfinite(self._belief[samples])]
        return Sweep(
            belief=self._belief[scored],
            hit=self._genuine[scored],
            kept=self._matched[scored],
            positives=total_of(self._genuine[samples], self.weights_of(samples)),
            negatives=total_of(~self._genuine[samples], self.weights_of(samples)),
            threshold_at=lambda level: self._sign * level,
            weight=self.weights_of(scored),
        )

    def confusion(self, samples: Ints) -> pd.DataFrame:
        truth, decided = self._genuine[samples] * 1, self._matched[samples] * 1
        return confusion_counts(truth, decided, [DIFFERENT, SAME], self.weights_of(samples))

    def unit_kinds(self) -> Ints:
        return self._genuine * 1

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        score = self.column("score")[units]
        answer = np.select(
            [np.isnan(score), self._matched[units]], ["no embedding", SAME], DIFFERENT
        )
        return pd.DataFrame({"answer": answer, "score": score})

    @property
    def states_confidence(self) -> bool:
        return True

    def objections(self, samples: Ints) -> pd.DataFrame:
        assert self.threshold is not None
        scored = samples[np.isfinite(self._belief[samples])]
        belief = np.abs(self._belief[scored] - self._sign * self.threshold.value)
        matched = self._matched[scored]
        at, strength = confident_mistakes(belief, matched.astype(np.int8), self.passed[scored])
        label, answer = (np.where(same, SAME, DIFFERENT) for same in (~matched[at], matched[at]))
        return objection_table(scored[at], label=label, answer=answer, strength=strength)

    def errors(self, units: Ints) -> Any:
        kinds = [np.isinf(self._belief[units]), self._genuine[units]]
        return np.select(kinds, ["failure to enrol", "false non-match"], "false match")

    def nearly_passed(self, units: Ints) -> Bools:
        assert self.threshold is not None
        score = self.column("score")
        return near_threshold(score[units], self.threshold.value, "raw", score)

    def plots(self, samples: Ints) -> list[Plot]:
        genuine, score = self._genuine[samples], self.column("score")[samples]
        if not (scored := ~np.isnan(score)).any():
            return []
        members = {"genuine": scored & genuine, "impostor": scored & ~genuine}
        kinds = {kind: score[own] for kind, own in members.items()}
        weights = [self.weights_of(samples[own]) for own in members.values()]
        ends = float(np.nanmin(score)), float(np.nanmax(score))
        plots: list[Plot] = [
            histogram(
                "Scores",
                "Similarity" if self._sign > 0 else "Distance",
                kinds,
                ends,
                30,
                weights=weights,
            )
        ]
        if all(total_of(kind, self.weights_of(samples)) for kind in (genuine, ~genuine)):
            rates = _ErrorRates(self._belief[samples], genuine)(self.as_observed(samples))
            fmr, fnmr = (each[0] for each in rates)
            steps = np.geomspace(fmr[fmr > 0].min(), 1, _POINTS)
            kept = np.unique(np.searchsorted(fmr, steps * (1 + 1e-12), side="right") - 1)
            curve = Curve((100 * fmr[kept]).tolist(), (100 * fnmr[kept]).tolist())
            plots.insert(
                0,
                CurvePlot(
                    "DET curve", "FMR, in percent", "FNMR, in percent", [curve], AxisConfig("log")
                ),
            )
        return plots


class _ErrorRates:
    """FMR and FNMR at every threshold, from the strictest down."""

    def __init__(self, belief: Floats, genuine: Bools) -> None:
        levels, place = np.unique(-belief, return_inverse=True)
        self._tallies = [
            Tally(sample=rows, bins=place[rows] + 1, size=len(levels) + 1)
            for rows in (np.flatnonzero(~genuine), np.flatnonzero(genuine))
        ]

    def __call__(self, weights: Weights) -> tuple[Floats, Floats]:
        impostors, genuine = (tally(weights).cumsum(axis=1) for tally in self._tallies)
        return ratio(impostors, impostors[:, -1:]), 1 - ratio(genuine, genuine[:, -1:])

    def equal(self, weights: Weights) -> Floats:
        """Return the mean of FMR and FNMR at the threshold where they are closest."""
        fmr, fnmr = self(weights)
        closest = np.arange(len(fmr)), np.nan_to_num(np.abs(fmr - fnmr)).round(12).argmin(axis=1)
        return np.asarray((fmr[closest] + fnmr[closest]) / 2)
