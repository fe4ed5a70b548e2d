"""Converting between a classifier's inferences and the answers that relations compare."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, DatasetInfo, Inferences
from slicewise.core.robustness.relations.outputs.base import Answer
from slicewise.core.robustness.relations.outputs.labels import top_label
from slicewise.core.tasks.answering import Answering, ids_of_rows
from slicewise.core.tasks.classification.inferences import CLASS_COLUMN
from slicewise.core.tasks.classification.info import Layout, inferences_info


class Classifying(Answering):
    """Converts a classifier's rows to and from answers: a label, or scores by class."""

    def without_truth(self, blank: Dataset) -> list[Dataset]:
        """Return a dataset with no classes, then one in which a lone score is that of class 1."""
        unknown = np.full(len(blank), -1)
        return [
            replace(
                blank,
                truth=pd.DataFrame({"label": pd.Categorical.from_codes(unknown, pd.Index(names))}),
                info=blank.info | DatasetInfo(classes=names, positive=positive),
            )
            for names, positive in (([], None), (["0", "1"], "1"))
        ]

    def answers(self, inferences: Inferences, dataset: Dataset) -> dict[str, Answer]:
        layout, rows = inferences_info(inferences)["layout"], inferences.rows
        if layout["form"] == "score":
            found = _of_one_score(rows["score"].tolist(), layout, dataset.shared_info["classes"])
        elif layout["form"] == "scores":
            sign = -1 if layout["score_type"] == "distance" else 1
            scores = rows.filter(like=CLASS_COLUMN) * sign
            names = [name.removeprefix(CLASS_COLUMN) for name in scores.columns]
            found = [
                # Only NaN differs from itself, so this leaves out the missing scores.
                {name: score for name, score in zip(names, row, strict=True) if score == score}
                for row in scores.to_numpy().tolist()
            ]
        else:
            found = [{}] * len(rows)
        if "label" in rows:
            stated = rows["confidence"].tolist() if "confidence" in rows else [np.nan] * len(rows)
            found = list(map(_with_label, found, rows["label"].tolist(), stated))
        return dict(zip(ids_of_rows(inferences), found, strict=True))

    def positive(self, inferences: Inferences) -> str | None:
        info = inferences_info(inferences)
        return info["layout"].get("score_class") or info["positive"]

    def as_file(
        self, answers: Mapping[str, Answer], dataset: Dataset, threshold: float | None
    ) -> tuple[Any, dict[str, Any]]:
        positive = dataset.shared_info["positive"]
        labels = {key: top_label(each, threshold, positive) for key, each in answers.items()}
        return super().as_file(labels, dataset, threshold)


def _of_one_score(scores: list[float], layout: Layout, classes: list[str]) -> list[Any]:
    """Return the scores of both classes, given the probability or logit of one."""
    if layout["score_type"] not in ("probability", "logit"):
        raise SlicewiseError(
            "With no ground truth to set a threshold on, a lone raw score or distance gives no "
            "label. Give probabilities, logits or the labels themselves."
        )
    own = layout["score_class"]
    total = 1 if layout["score_type"] == "probability" else 0  # the two logits sum to 0
    other = next(name for name in classes if name != own)
    return [{other: total - score, own: score} for score in scores]


def _with_label(scores: dict[str, float], label: Any, confidence: float) -> Answer:
    """Return the scores, or the model's stated label if it is not their top class."""
    if pd.isna(label) or (scores and top_label(scores) == label):
        return scores
    return label if np.isnan(confidence) else {label: confidence}
