"""Judging a classifier: each sample's true and predicted class, and its log loss and Brier."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints, sigmoid
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.labels import Classes
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.classification.inferences import CLASS_COLUMN
from slicewise.core.tasks.classification.info import (
    ClassificationOutcomesInfo,
    ClassifierInfo,
    Layout,
)
from slicewise.core.tasks.classification.outputs import SUM_TOLERANCE
from slicewise.core.tasks.classification.truth import obvious_positive
from slicewise.core.tasks.per_sample import per_sample

_EPSILON = np.finfo(np.float64).eps  # scikit-learn's floor for a probability in the log loss


def judge(
    dataset: Dataset, rows: pd.DataFrame, info: ClassifierInfo
) -> tuple[JudgedTables, ClassificationOutcomesInfo]:
    """Compare a classifier's inferences with the ground truth.

    Args:
        dataset: The ground truth.
        rows: The inferences, in one of the forms that `inferences.py` describes.
        info: The inferences' info, with their `layout`.

    Returns:
        The tables, and the info needed to read them. `units` has a row for each sample. `ranks` has
        a column for each class that rises with the belief in it, or is empty.

    Raises:
        SlicewiseError: If the model gives one score, and it is not for one of exactly two classes.
    """
    layout = info["layout"]
    rows = per_sample(rows, dataset)
    classes = Classes(dataset.shared_info["classes"])
    truth = dataset.truth["label"].cat.codes.to_numpy().astype(np.int32)
    predicted = np.full(len(rows), -1, dtype=np.int32)
    if "label" in rows:
        labels = rows["label"].cat
        codes, numbers = labels.codes.to_numpy(), np.full(len(labels.categories) + 1, -1, np.int32)
        used = np.flatnonzero(np.bincount(codes[codes >= 0]))
        numbers[used] = classes.codes(labels.categories[used].tolist())
        predicted = numbers[codes]
    units: dict[str, Any] = {
        "sample": np.arange(len(rows), dtype=np.int32),
        "truth": truth,
        "predicted": predicted.astype(np.int32),
    }
    notes: list[str] = []
    score_class = _score_class(layout, classes)
    positive = info["positive"] or dataset.shared_info["positive"] or score_class
    if layout["form"] == "scores":
        ranks = _judge_class_scores(units, rows, classes, layout["score_type"], notes)
    elif layout["form"] == "score":
        assert score_class is not None
        ranks = _judge_single_score(units, rows, classes.names.index(score_class), layout)
    else:
        ranks = _judge_labels(units, rows, classes, layout["score_type"], notes)
    if len(classes) == 2 and positive not in classes.names:
        positive = classes.names[1]
        notes.append(
            f"{quoted(positive)} is taken as the positive class" + option_hint("--positive") + "."
        )
    # One option reads both models' files, so only insisting on the usual class says much.
    insists_on_class = info["positive"] is not None and (
        info["positive"] == score_class == obvious_positive(classes.names)
    )
    tables = {
        "units": pd.DataFrame(units, copy=False),
        "ranks": pd.DataFrame({str(code): values for code, values in ranks.items()}, copy=False),
    }
    return tables, {
        "classes": classes.names,
        "positive": positive if len(classes) == 2 else None,
        "score_class": score_class,
        "insists_on_class": insists_on_class,
        "score_type": layout["score_type"],
        "gives_labels": "label" in rows,
        "gives_one_label": layout.get("one_label", False),
        "notes": notes,
    }


def _score_class(layout: Layout, classes: Classes) -> str | None:
    if layout["form"] != "score":
        return None
    code = classes.find(layout["score_class"])
    if code is None or len(classes) != 2:
        raise SlicewiseError(
            f"The model gives one score, for {quoted(layout['score_class'])}, which must be one "
            "of exactly two classes in the ground truth. Upload a score for each class."
        )
    return classes.names[code]


def _judge_class_scores(
    units: dict[str, Any], rows: pd.DataFrame, classes: Classes, kind: str, notes: list[str]
) -> dict[int, Floats]:
    """Add the top class, its confidence and the losses to `units`, and return the ranks."""
    columns = [column for column in rows.columns if column.startswith(CLASS_COLUMN)]
    codes = classes.codes([column.removeprefix(CLASS_COLUMN) for column in columns])
    unlisted = 0.0 if kind == "probability" else -np.finfo(np.float64).max
    matrix = np.full((len(classes), len(rows)), unlisted)
    answered = np.zeros(len(rows), dtype=bool)
    for code, column in zip(codes, columns, strict=True):
        values = rows[column].to_numpy()
        answered |= ~np.isnan(values)
        matrix[code] = np.nan_to_num(-values if kind == "distance" else values, nan=unlisted)
    top = np.where(answered, matrix.argmax(axis=0), -1).astype(np.int32)
    if kind == "logit":
        with np.errstate(over="ignore"):
            matrix = np.exp(matrix - matrix.max(axis=0))
        matrix /= matrix.sum(axis=0)
    given, every = units["predicted"], np.arange(len(rows))
    overruled = (given >= 0) & answered & (matrix[given, every] < matrix[top, every])
    if overruled.any():
        notes.append(
            f"In {counted(int(overruled.sum()), 'row')} the predicted label does not have the top "
            "score. The label was used."
        )
    units["predicted"] = np.where(given >= 0, given, top)
    matrix[:, ~answered] = np.nan
    if kind in ("probability", "logit"):
        units["confidence"] = matrix[units["predicted"], every]
        if (np.abs(matrix.sum(axis=0) - 1) > SUM_TOLERANCE).any():
            notes.append("The class scores do not sum to 1, so log loss and Brier are undefined.")
        else:
            _add_losses(units, matrix)
    return dict(enumerate(matrix))


def _judge_single_score(
    units: dict[str, Any], rows: pd.DataFrame, code: int, layout: Layout
) -> dict[int, Floats]:
    """Add the score for class `code` and any losses to `units`, and return the ranks."""
    score = units["score"] = rows["score"].to_numpy()
    kind = layout["score_type"]
    if kind in ("probability", "logit"):
        probability = units["probability"] = sigmoid(score) if kind == "logit" else score
        _add_losses(units, _two_classes(probability, code))
    rising = -score if kind == "distance" else score
    return {code: rising, 1 - code: -rising}


def _judge_labels(
    units: dict[str, Any], rows: pd.DataFrame, classes: Classes, kind: str, notes: list[str]
) -> dict[int, Floats]:
    """Add any confidence to `units`. With two classes, also add losses and return ranks."""
    if "confidence" not in rows or kind != "probability":
        return {}
    confidence = units["confidence"] = rows["confidence"].to_numpy()
    if len(classes) != 2 or (confidence < 0.5).any():
        return {}
    notes.append(
        "With two classes, the other one's probability is taken as 1 minus the confidence."
    )
    second = np.where(units["predicted"] == 1, confidence, 1 - confidence)
    matrix = _two_classes(second, 1)
    _add_losses(units, matrix)
    return dict(enumerate(matrix))


def _two_classes(probability: Floats, code: int) -> Floats:
    """Return a row of probabilities for each of two classes, given those of class `code`."""
    return np.array([1 - probability, probability] if code else [probability, 1 - probability])


def _add_losses(units: dict[str, Any], probabilities: Floats) -> None:
    truth: Ints = units["truth"]
    on_truth = probabilities[truth, np.arange(len(truth))]
    units["log_loss"] = -np.log(np.clip(on_truth, _EPSILON, 1 - _EPSILON))
    squares = np.einsum("ij,ij->j", probabilities, probabilities) - 2 * on_truth + 1
    # For two classes the Brier score is customarily that of one class alone: half the sum.
    units["brier"] = np.maximum(squares, 0) / (2 if len(probabilities) == 2 else 1)
