"""A classifier's outcomes at one threshold."""

from collections.abc import Collection, Iterable
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean
from slicewise.core.data import Outcomes
from slicewise.core.errors import SlicewiseError
from slicewise.core.notes import Note, doubt
from slicewise.core.phrases import quoted
from slicewise.core.stats.roc import AveragePrecisionOfScores, RocArea
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.base import (
    NEARLY,
    Confidences,
    Fold,
    Scorecard,
    Sweep,
    Threshold,
    best_f1_threshold,
    class_table,
    confusion_counts,
    near_threshold,
)
from slicewise.core.tasks.classification.doubts import doubts_about_labels, doubts_about_scores
from slicewise.core.tasks.classification.metrics import (
    BINARY_METRICS,
    METRICS,
    LabelCounts,
    weighted_mean,
)

_DEFAULT_THRESHOLDS = {"probability": 0.5, "logit": 0.0}


class ClassificationScorecard(Scorecard):
    def __init__(self, outcomes: Outcomes, positive: str | None) -> None:
        self._outcomes = outcomes
        self._units = outcomes.tables["units"]
        self._truth: Ints = self._units["truth"].to_numpy()
        self._predicted: Ints = self._units["predicted"].to_numpy()
        self.classes = outcomes.info["classes"]
        self._positive = None if positive is None else self.classes.index(positive)
        self.metrics = METRICS if positive is None else METRICS + BINARY_METRICS
        self.notes = list(outcomes.info["notes"])
        self.unit_sample = self._units["sample"].to_numpy()
        self.unit_class = self._truth
        self.threshold = None
        stated = [column for column in ("confidence", "score") if column in self._units]
        self.score_meaning = f"the model's {stated[0]}" if stated else ""

    @classmethod
    def at(
        cls, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        positive = outcomes.info["positive"]
        if positive is not None and like is not None:
            positive = like.info["positive"] or positive
        card = cls(outcomes, positive)
        if threshold is not None or (card._predicted[samples] < 0).any():
            card._apply_threshold(samples, threshold)
        card.passed = card._predicted == card._truth
        return card

    def _apply_threshold(self, samples: Ints, given: float | None) -> None:
        info = self._outcomes.info
        if self._positive is None or self._outcomes.tables["ranks"].empty:
            self.notes.append("The threshold was not used: it needs scores for two classes.")
            return
        code = self._scored_class(self._positive)
        rising, sign = self._rank(code), self._sign
        if given is not None:
            self.threshold = Threshold(given, "given")
        elif info["score_type"] in _DEFAULT_THRESHOLDS:
            self.threshold = Threshold(_DEFAULT_THRESHOLDS[info["score_type"]], "default")
        else:
            is_class = self._truth[samples] == code
            best = best_f1_threshold(rising[samples], is_class, int(is_class.sum()))
            self.threshold = Threshold(sign * (best or 0.0), "best F1 on this data")
        decided = np.where(rising >= sign * self.threshold.value, code, 1 - code)
        self._predicted = np.where(np.isnan(rising), self._predicted, decided)

    def _scored_class(self, positive: int) -> int:
        named = self._outcomes.info["score_class"]
        return self.classes.index(named) if named else positive

    def _rank(self, code: int) -> Floats:
        return self._outcomes.tables["ranks"][str(code)].to_numpy()

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        truth = self._truth[samples]
        counts = LabelCounts(truth, self._predicted[samples], len(self.classes))
        losses = {
            key: self._units[key].to_numpy()[samples]
            for key in ("log_loss", "brier")
            if key in keys and key in self._units
        }
        areas = self._roc_areas(samples, truth) if "roc_auc" in keys else []
        precision = self._average_precision(samples, truth) if "average_precision" in keys else None

        def fold(weights: Weights) -> dict[str, Floats]:
            found = counts.metrics(weights, self._positive)
            found |= {key: weighted_mean(values, weights) for key, values in losses.items()}
            if areas:
                found["roc_auc"] = defined_mean(np.stack([area(weights) for area in areas], axis=1))
            if precision:
                found["average_precision"] = precision(weights)
            undefined = np.full(len(found["accuracy"]), np.nan)
            return {key: found.get(key, undefined) for key in keys}

        return fold

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        return LabelCounts(
            self._truth[samples], self._predicted[samples], len(self.classes)
        ).by_class

    def answers_like_truth(self) -> pd.Series:
        return pd.Series(_texts(self.classes, self._predicted))

    def doubts_beside(self, other: Self) -> list[Note]:
        own, others = self._outcomes.info, other._outcomes.info
        if not (own.get("gives_one_label") and others.get("gives_labels")):
            return []
        finding = (
            f"It names {quoted(own['score_class'])} in every row, so it was judged by its score "
            "alone, while the other model's labels vary."
        )
        return [doubt("one-label", finding, "Check its threshold: it may accept everything.")]

    def doubts(self, samples: Ints) -> list[Note]:
        truth = self._truth[samples]
        if self._positive is None or not self._is_scored(samples):
            return doubts_about_labels(truth, self._predicted[samples], self.classes)
        code, stated = self._scored_class(self._positive), self._outcomes.info["insists_on_class"]
        scores = self._rank(code)[samples]
        return doubts_about_scores(scores, truth == code, self.classes[code], stated=stated)

    def _is_scored(self, samples: Ints) -> bool:
        return not (self._outcomes.tables["ranks"].empty or np.isnan(self._rank(0)[samples]).any())

    def _average_precision(self, samples: Ints, truth: Ints) -> AveragePrecisionOfScores | None:
        if self._positive is None or not self._is_scored(samples):
            return None
        scores = self._rank(self._positive)[samples]
        return AveragePrecisionOfScores(scores, truth == self._positive)

    def _roc_areas(self, samples: Ints, truth: Ints) -> list[RocArea]:
        if not self._is_scored(samples):
            return []
        codes = np.unique(truth).tolist() if self._positive is None else [self._positive]
        return [RocArea(self._rank(code)[samples], truth == code) for code in codes]

    def per_class(self, samples: Ints) -> pd.DataFrame:
        counts = LabelCounts(self._truth[samples], self._predicted[samples], len(self.classes))
        return class_table(self.classes, *(tally[0] for tally in counts(None)))

    def confusion(self, samples: Ints) -> pd.DataFrame:
        return confusion_counts(self._truth[samples], self._predicted[samples], self.classes)

    def confidences(self, iou: float | None) -> Confidences | None:
        if iou is not None:
            raise SlicewiseError("A classifier is not judged at any IoU. Leave the IoU out.")
        if "probability" in self._units:
            code = self.classes.index(self._outcomes.info["score_class"])
            score, label = self._units["probability"].to_numpy(), np.full(len(self._truth), code)
        elif "confidence" in self._units:
            score, label = self._units["confidence"].to_numpy(), self._units["predicted"].to_numpy()
        else:
            return None
        stated = np.flatnonzero(~np.isnan(score))
        return Confidences(
            sample=stated,
            score=score[stated],
            correct=(label == self._truth)[stated],
            label=label[stated],
            min_score=0.0,
            distribution=self._distribution if self._states_every_class else None,
        )

    @property
    def _states_every_class(self) -> bool:
        return "confidence" in self._units and "log_loss" in self._units

    def _distribution(self, samples: Ints) -> tuple[Floats, Ints]:
        columns = [self._rank(code)[samples] for code in range(len(self.classes))]
        return np.column_stack(columns), self._truth[samples]

    def sweep(self, samples: Ints) -> Sweep | None:
        if self._positive is None or self._outcomes.tables["ranks"].empty:
            return None
        code = self._scored_class(self._positive)
        rising, sign = self._rank(code)[samples], self._sign
        scored, hit = ~np.isnan(rising), self._truth[samples] == self._positive
        own = code == self._positive

        def threshold_at(level: Floats) -> Floats:
            # Where the score is the other class's, a positive is what falls just short of it.
            return sign * (level if own else np.nextafter(-level, np.inf))

        return Sweep(
            belief=(rising if own else -rising)[scored],
            hit=hit[scored],
            kept=(self._predicted[samples] == self._positive)[scored],
            positives=int(hit[scored].sum()),
            threshold_at=threshold_at,
        )

    @property
    def _sign(self) -> int:
        return -1 if self._outcomes.info["score_type"] == "distance" else 1

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"true label": _texts(self.classes, self._truth[units])})

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        answers = pd.DataFrame({"label": _texts(self.classes, self._predicted[units])})
        for column in ("score", "confidence"):
            if column in self._units:
                answers[column] = self._units[column].to_numpy()[units]
        return answers

    def review(self, units: Ints) -> pd.DataFrame:
        answers, passed = self.describe_answers(units), self.passed[units]
        score = next((answers[c] for c in ("confidence", "score") if c in answers), np.nan)
        mistakes = [*(f"taken for {name}" for name in self.classes), None]
        return pd.DataFrame(
            {
                "result": answers["label"],
                "score": score,
                "error": _texts(mistakes, np.where(passed, -1, self._predicted[units])),
                "marginal": ~passed & self._is_close(units),
            }
        )

    def _is_close(self, units: Ints) -> Bools:
        """Whether the score is near the threshold, or the true class near the chosen one."""
        info = self._outcomes.info
        if self.threshold is not None and self._positive is not None:
            code = self._scored_class(self._positive)
            score = self._units["score"].to_numpy() if "score" in self._units else self._rank(code)
            kind = info["score_type"] if "confidence" not in self._units else "probability"
            return near_threshold(score[units], self.threshold.value, kind, score)
        if not {"confidence", "log_loss"} <= set(self._units):
            return np.zeros(len(units), dtype=bool)
        chosen = self._units.iloc[units]
        return np.asarray(chosen["confidence"] - np.exp(-chosen["log_loss"]) <= NEARLY)


def _texts(names: Iterable[str | None], codes: Ints) -> ExtensionArray:
    """Taken as Arrow's strings, which a million Python ones would have to be made into."""
    return pd.array(list(names), dtype="str").take(codes)
