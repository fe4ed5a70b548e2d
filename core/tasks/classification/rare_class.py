"""The default primary metric where one of two classes is rare, so that accuracy says little."""

from collections.abc import Callable

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import quoted
from slicewise.core.tasks.base import DefaultMetric
from slicewise.core.tasks.classification.metrics import average_precision, f1, macro_f1, roc_auc
from slicewise.core.tasks.classification.scorecard import ClassificationScorecard
from slicewise.core.tasks.scorecard import Scorecard

RARE = 0.1  # a class with under this share of the samples


def is_rare_and_negative(card: ClassificationScorecard, samples: Ints, code: int) -> bool:
    """Return whether a class is the negative one of two, and is rare among some samples."""
    if card.positive in (None, code):
        return False
    return bool(np.average(card.truth[samples] == code, weights=card.weights_of(samples)) < RARE)


def defaults_for_a_rare_class(dataset: Dataset) -> list[DefaultMetric]:
    """Return the metrics that take accuracy's place on a dataset, the preferred one first."""
    classes = dataset.shared_info.get("classes", [])
    if len(classes) != 2:
        return []
    truth = dataset.truth["label"].cat.codes.to_numpy()
    shares = [float(np.average(truth == code, weights=dataset.weights)) for code in (0, 1)]
    rare = int(np.argmin(shares))
    if not 0 < shares[rare] < RARE:
        return []

    def where(*, is_positive: bool, needs_scores: bool) -> Callable[[Scorecard, Ints], bool]:
        def suits(card: Scorecard, samples: Ints) -> bool:
            assert isinstance(card, ClassificationScorecard)
            # A suite may hold other shares than its dataset, or one class alone.
            share = np.average(truth[samples] == rare, weights=card.weights_of(samples))
            is_rare_here = 0 < share < RARE
            if not is_rare_here or (is_positive and card.positive != rare):
                return False
            return not needs_scores or (card.positive is not None and card.is_scored(samples))

        return suits

    by_weight = "" if dataset.weights is None else ", by weight,"
    why = (
        f"Only {percent_text(shares[rare])} of the samples{by_weight} are of the class "
        f"{quoted(classes[rare])}, so a model that never finds one has an accuracy of "
        f"{percent_text(1 - shares[rare])}."
    )
    no_scores = f"{why} Average precision would take scores."
    # The average precision and F1 of the common class are as blind as accuracy.
    not_positive = (
        f"{why} Average precision and F1 would take that class as the positive one"
        + option_hint("--positive")
        + "."
    )
    return [
        DefaultMetric(average_precision, why, where(is_positive=True, needs_scores=True)),
        DefaultMetric(f1, no_scores, where(is_positive=True, needs_scores=False)),
        DefaultMetric(roc_auc, not_positive, where(is_positive=False, needs_scores=True)),
        DefaultMetric(macro_f1, not_positive, where(is_positive=False, needs_scores=False)),
    ]
