"""A classifier's scorecard: its predictions, metrics and calibration data at one threshold."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Outcomes
from slicewise.core.model.notes import Note, doubt
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.stats.roc import parts_of_areas
from slicewise.core.stats.tally import Weights, laid_out_for_tallies
from slicewise.core.tasks.capabilities import (
    NEARLY,
    Confidences,
    HasClasses,
    HasConfusion,
    HasScores,
    Sweep,
    best_f1_threshold,
    class_table,
    confusion_counts,
    near_threshold,
    total_of,
)
from slicewise.core.tasks.classification.doubts import doubts_about_labels, doubts_about_scores
from slicewise.core.tasks.classification.info import outcomes_info
from slicewise.core.tasks.classification.metrics import (
    BINARY_METRICS,
    CLASSES_AHEAD,
    METRICS,
    TOP_K_METRICS,
    class_counts,
)
from slicewise.core.tasks.costs import COST, STAKE, HasCosts, expected_cost
from slicewise.core.tasks.metrics import Fold, Metric
from slicewise.core.tasks.objections import HasObjections, confident_mistakes, objection_table
from slicewise.core.tasks.scorecard import Grades, Scorecard, Threshold

_DEFAULT_THRESHOLDS = {"probability": 0.5, "logit": 0.0}


class ClassificationScorecard(HasClasses, HasScores, HasConfusion, HasCosts, HasObjections):
    """Each sample's true and predicted class, with the scores that the model gave.

    Build one with `at`, which also decides which samples pass.
    """

    def __init__(self, outcomes: Outcomes, positive: str | None) -> None:
        self._outcomes, self._info = outcomes, outcomes_info(outcomes)
        self._units = outcomes.tables["units"]
        self.truth: Ints = self._units["truth"].to_numpy()
        self.predicted: Ints = self._units["predicted"].to_numpy()
        self.classes = self._info["classes"]
        self.positive = None if positive is None else self.classes.index(positive)
        self.metrics = METRICS + (self._top_k_metrics() if positive is None else BINARY_METRICS)
        self.notes = list(self._info["notes"])
        self.unit_sample = self._units["sample"].to_numpy()
        self.unit_class = self.truth
        self.threshold, self.sample_weights = None, outcomes.weights
        self._stakes: Floats | None = None
        stated = [column for column in ("confidence", "score") if column in self._units]
        self.score_meaning = f"the model's {stated[0]}" if stated else ""

    @classmethod
    def at(
        cls, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        """Return the scorecard of a model's outcomes at a threshold.

        Args:
            outcomes: The model's outcomes.
            samples: The samples on which a threshold is chosen, if one has to be.
            threshold: The threshold on a binary classifier's score. With None, the model's own
                labels are used, or else the default threshold, or else the one with the best F1.
            like: Another model's outcomes, whose positive class is used.
        """
        positive = outcomes_info(outcomes)["positive"]
        if positive is not None and like is not None:
            positive = outcomes_info(like)["positive"] or positive
        card = cls(outcomes, positive)
        if threshold is not None or (card.predicted[samples] < 0).any():
            card._apply_threshold(samples, threshold)
        card.passed = card.predicted == card.truth
        return card

    def _top_k_metrics(self) -> tuple[Metric, ...]:
        if self._outcomes.tables["ranks"].empty:
            return ()
        return tuple(each for k, each in TOP_K_METRICS.items() if k < len(self.classes))

    @cached_property
    def _classes_ahead(self) -> Floats:
        """How many classes outscore each sample's true one. A tie goes to the later class.

        That is scikit-learn's rule.
        """
        ranks = [self.rank(code) for code in range(len(self.classes))]
        own = np.full(len(self.truth), np.nan)
        for code, scores in enumerate(ranks):
            np.copyto(own, scores, where=self.truth == code)
        ahead = np.zeros(len(own))
        for code, scores in enumerate(ranks):
            ahead += np.where(code > self.truth, scores >= own, scores > own)
        return np.where(np.isnan(own), np.nan, ahead)

    def _apply_threshold(self, samples: Ints, given: float | None) -> None:
        info = self._info
        if self.positive is None or self._outcomes.tables["ranks"].empty:
            self.notes.append("The threshold was not used: it needs scores for two classes.")
            return
        code = self._scored_class(self.positive)
        rising, sign = self.rank(code), self._sign
        if given is not None:
            self.threshold = Threshold(given, "given")
        elif info["score_type"] in _DEFAULT_THRESHOLDS:
            self.threshold = Threshold(_DEFAULT_THRESHOLDS[info["score_type"]], "default")
        else:
            is_class, weights = self.truth[samples] == code, self.weights_of(samples)
            best = best_f1_threshold(
                rising[samples], is_class, total_of(is_class, weights), weights
            )
            self.threshold = Threshold(sign * (best or 0.0), "best F1 on this data")
        decided = np.where(rising >= sign * self.threshold.value, code, 1 - code)
        self.predicted = np.where(np.isnan(rising), self.predicted, decided)

    def _scored_class(self, positive: int) -> int:
        """Return the class that the threshold applies to: a lone score's, or else `positive`."""
        named = self._info["score_class"]
        return self.classes.index(named) if named else positive

    def rank(self, code: int) -> Floats:
        return self._outcomes.tables["ranks"][str(code)].to_numpy()

    def column(self, name: str) -> Floats:
        if name in (STAKE, COST) and self._stakes is not None:
            return self._stakes if name == STAKE else np.where(self.passed, 0.0, self._stakes)
        return self._classes_ahead if name == CLASSES_AHEAD else self._units[name].to_numpy()

    def truly_positive(self) -> Bools | None:
        return None if self.positive is None else self.truth == self.positive

    def price(self, stakes: Floats) -> None:
        self._stakes, self.metrics = stakes, (*self.metrics, expected_cost)

    def has_column(self, name: str) -> bool:
        return name in self._units

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        fold = super().fold(samples, keys)
        return lambda weights: fold(laid_out_for_tallies(weights))

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        counting = class_counts(self, samples)

        def fold(weights: Weights) -> dict[str, Floats]:
            counts = counting(weights)
            return {"recall": counts.recall, "precision": counts.precision, "f1": counts.f1}

        return fold

    def hits_and_trials(self, key: str) -> tuple[Bools, Bools] | None:
        if self.positive is None:
            return None
        true, called = self.truth == self.positive, self.predicted == self.positive
        return {
            "recall": (true & called, true),
            "fnr": (true & ~called, true),
            "fpr": (~true & called, ~true),
            "precision": (true & called, called),
            "selection_rate": (called, np.ones_like(called)),
        }.get(key)

    def answers_like_truth(self) -> pd.Series:
        return pd.Series(_texts(self.classes, self.predicted))

    def doubts_beside(self, other: Self) -> list[Note]:
        own, others = self._info, other._info
        if not (own.get("gives_one_label") and others.get("gives_labels")):
            return []
        finding = (
            f"It names {quoted(own['score_class'])} in every row, so it was judged by its score "
            "alone, while the other model's labels vary."
        )
        return [doubt("one-label", finding, "Check its threshold: it may accept everything.")]

    def doubts(self, samples: Ints) -> list[Note]:
        truth = self.truth[samples]
        if self.positive is None or not self.is_scored(samples):
            return doubts_about_labels(truth, self.predicted[samples], self.classes)
        code, stated = self._scored_class(self.positive), self._info["insists_on_class"]
        scores = self.rank(code)[samples]
        return doubts_about_scores(scores, truth == code, self.classes[code], stated=stated)

    def grades(self) -> list[Grades]:
        """Return how well each of two classes is ranked, which can collapse with no flip.

        The samples of a rare class may all lie under the threshold, for either model.
        """
        return self._ranking_grades

    @cached_property
    def _ranking_grades(self) -> list[Grades]:
        if self.positive is None or self._outcomes.tables["ranks"].empty:
            return []
        is_positive = self.truth == self.positive
        ordered, precision = parts_of_areas(self.rank(self.positive), is_positive)
        return [
            Grades("roc_auc", np.where(is_positive, ordered, np.nan), "positives"),
            Grades("roc_auc", np.where(is_positive, np.nan, ordered), "negatives"),
            Grades("average_precision", np.where(is_positive, precision, np.nan)),
        ]

    def is_scored(self, samples: Ints) -> bool:
        return not (self._outcomes.tables["ranks"].empty or np.isnan(self.rank(0)[samples]).any())

    def per_class(self, samples: Ints) -> pd.DataFrame:
        counting = class_counts(self, samples)
        return class_table(self.classes, counting(None), counting(self.as_observed(samples)))

    def confusion(self, samples: Ints) -> pd.DataFrame:
        truth, predicted = self.truth[samples], self.predicted[samples]
        return confusion_counts(truth, predicted, self.classes, self.weights_of(samples))

    def confidences(self, iou: float | None) -> Confidences | None:
        if iou is not None:
            raise SlicewiseError("A classifier is not judged at any IoU. Leave the IoU out.")
        if "probability" in self._units:
            score_class = self._info["score_class"]
            assert score_class is not None  # only a single score gives that column
            code = self.classes.index(score_class)
            score, label = self._units["probability"].to_numpy(), np.full(len(self.truth), code)
        elif "confidence" in self._units:
            score, label = self._units["confidence"].to_numpy(), self._units["predicted"].to_numpy()
        else:
            return None
        stated = np.flatnonzero(~np.isnan(score))
        return Confidences(
            sample=stated,
            score=score[stated],
            correct=(label == self.truth)[stated],
            label=label[stated],
            min_score=0.0,
            distribution=self._distribution if self._states_every_class else None,
        )

    @property
    def _states_every_class(self) -> bool:
        return "confidence" in self._units and "log_loss" in self._units

    def _distribution(self, samples: Ints) -> tuple[Floats, Ints]:
        columns = [self.rank(code)[samples] for code in range(len(self.classes))]
        return np.column_stack(columns), self.truth[samples]

    def sweep(self, samples: Ints) -> Sweep | None:
        if self.positive is None or self._outcomes.tables["ranks"].empty:
            return None
        code = self._scored_class(self.positive)
        rising, sign = self.rank(code)[samples], self._sign
        scored, hit = ~np.isnan(rising), self.truth[samples] == self.positive
        own, weight = code == self.positive, self.weights_of(samples[scored])

        def threshold_at(level: Floats) -> Floats:
            # Where the score is the other class's, a positive is what falls just short of it.
            return sign * (level if own else np.nextafter(-level, np.inf))

        sweep = Sweep(
            belief=(rising if own else -rising)[scored],
            hit=hit[scored],
            kept=(self.predicted[samples] == self.positive)[scored],
            positives=total_of(hit[scored], weight),
            negatives=total_of(~hit[scored], weight),
            threshold_at=threshold_at,
            weight=weight,
        )
        if self._stakes is None:
            return sweep
        weights = self.weights_of(samples)
        shares = np.ones(len(samples)) if weights is None else weights
        stakes = self._stakes[samples] * shares / (shares.sum() or 1)
        other_cost = float(stakes[~scored & ~self.passed[samples]].sum())
        return replace(sweep, stakes=stakes[scored], other_cost=other_cost)

    @property
    def _sign(self) -> int:
        return -1 if self._info["score_type"] == "distance" else 1

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"true label": _texts(self.classes, self.truth[units])})

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        answers = pd.DataFrame({"label": _texts(self.classes, self.predicted[units])})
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
                "error": _texts(mistakes, np.where(passed, -1, self.predicted[units])),
                "marginal": ~passed & self._is_close(units),
            }
        )

    @property
    def states_confidence(self) -> bool:
        return "confidence" in self._units or not self._outcomes.tables["ranks"].empty

    def objections(self, samples: Ints) -> pd.DataFrame:
        belief = self._belief_in_answers()[samples] if self.states_confidence else None
        at, strength = confident_mistakes(belief, self.predicted[samples], self.passed[samples])
        label, answer = (
            _texts(self.classes, codes[samples[at]]) for codes in (self.truth, self.predicted)
        )
        return objection_table(samples[at], label=label, answer=answer, strength=strength)

    def _belief_in_answers(self) -> Floats:
        """Return each sample's score for the class that is predicted at this threshold."""
        if "confidence" in self._units and self.threshold is None:
            return self._units["confidence"].to_numpy()
        belief = np.full(len(self.truth), np.nan)
        for code in range(len(self.classes)):
            np.copyto(belief, self.rank(code), where=self.predicted == code)
        return belief

    def sample_labels(self, samples: Ints) -> pd.Series:
        return pd.Series(_texts(self.classes, self.truth[samples]))

    def _is_close(self, units: Ints) -> Bools:
        """Return whether the score is near the threshold, or the true class near the top one."""
        info = self._info
        if self.threshold is not None and self.positive is not None:
            code = self._scored_class(self.positive)
            score = self._units["score"].to_numpy() if "score" in self._units else self.rank(code)
            kind = info["score_type"] if "confidence" not in self._units else "probability"
            return near_threshold(score[units], self.threshold.value, kind, score)
        if not {"confidence", "log_loss"} <= set(self._units):
            return np.zeros(len(units), dtype=bool)
        chosen = self._units.iloc[units]
        return np.asarray(chosen["confidence"] - np.exp(-chosen["log_loss"]) <= NEARLY)


def _texts(names: Iterable[str | None], codes: Ints) -> ExtensionArray:
    """Return the name for each code as Arrow strings, which avoids converting Python ones."""
    return pd.array(list(names), dtype="str").take(codes)
