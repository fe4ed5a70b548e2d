"""Outputs that are one label, or a set of labels, with or without scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.labels import in_natural_order, label_key
from slicewise.core.robustness.relations.outputs.base import (
    CHANGED,
    KEPT,
    ROUNDING,
    WAVERED,
    Answer,
    Case,
    Compared,
    Outputs,
    alone,
    finite,
    plain,
)
from slicewise.core.robustness.relations.outputs.values import number_result

Scores = dict[str, float]
_DEFAULT_THRESHOLD = 0.5
_SCORED_COLUMNS = ["case", "label", "old", "new", "tolerance"]
_TOLERANCE_MEANING = "how far a score may move, and change the label, and still only waver"


class Label(Outputs):
    """The output of a classifier: one label for each input.

    An answer is a bare label, the probability of the label 1, or a dict of each class's score.
    """

    form = "a label, a probability, (label, score), or a dict or list of each class's score"
    tolerance_meaning = _TOLERANCE_MEANING
    can_rise = True

    def _answer(self, given: Any) -> Answer:
        value = plain(given)
        is_pair = isinstance(given, tuple) and len(value) == 2
        if not is_pair:
            value = alone(value)
        if isinstance(value, float) and finite(value) % 1 and not 0 < value < 1:
            raise SlicewiseError(
                f"The output {value:g} is no label and no probability. If it is an amount, give "
                'task="regression".'
            )
        if isinstance(value, str | int | float):
            return value
        if isinstance(value, list) and [type(each) for each in value] in _LABEL_AND_SCORE:
            value = [value]
        if isinstance(value, list) and all(isinstance(each, int | float) for each in value):
            value = dict(enumerate(value))
        if not (scores := _scores(value)):
            raise ValueError
        return scores

    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        rows, scored = [], []
        for at, case in enumerate(cases):
            tolerance = self.tolerance_of(case.step)
            old, new = _as_scores(case.expected), _as_scores(case.actual)
            if case.direction:
                rows.append(_compare_monotonic(case, old, new, tolerance))
                continue
            before, after = top_label(case.expected), top_label(case.actual)
            result = KEPT if label_key(before) == label_key(after) else CHANGED
            if result == CHANGED and tolerance and _movement(case, old, new) <= tolerance:
                result = WAVERED
            rows.append(
                (
                    result,
                    f"{_describe_answer(case.expected)} → {_describe_answer(case.actual)}",
                    True,
                )
            )
            if len(old) == 2 and old.keys() == new.keys():
                name = _positive_of(old, positive)
                scored.append((at, name, old[name], new[name], tolerance))
        units = pd.DataFrame(rows, columns=["result", "answer", "telling"])
        return {"units": units, "scored": pd.DataFrame(scored, columns=_SCORED_COLUMNS)}

    def results(self, compared: Compared, threshold: float | None) -> pd.DataFrame:
        """Return each case's result. Between two classes, a given threshold picks the label."""
        results, scored = super().results(compared, threshold).copy(), compared["scored"]
        if threshold is not None and len(scored):
            results.loc[scored["case"], "result"] = _crossings(scored, threshold)
            results.loc[scored["case"], "answer"] = _describe_moves(scored).to_numpy()
        return results


class LabelSet(Outputs):
    """The output of a multilabel classifier: any number of labels for each input.

    An answer is a list of the labels that apply, or a dict of each label's score.
    """

    form = "a list of labels, or a dict of each label's score"
    tolerance_meaning = _TOLERANCE_MEANING
    usual_threshold = _DEFAULT_THRESHOLD
    can_rise = True

    def _answer(self, given: Any) -> Answer:
        value = plain(given)
        if isinstance(value, list) and value and all(type(e) in (float, bool) for e in value):
            value = dict(enumerate(map(float, value)))
        if isinstance(value, list) and all(type(each) in (str, int) for each in value):
            if value in ([0, 0], [1, 1]):  # then its [1, 0] would be taken for two labels
                raise SlicewiseError("Two flags look like two labels. Return them as booleans.")
            if len(set(value)) < len(value):  # flags, such as [0, 1, 0]
                return _scores(dict(enumerate(value)))
            return value
        return _scores(value)

    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        rows, scored = [], []
        for at, case in enumerate(cases):
            tolerance = self.tolerance_of(case.step)
            old, new = _as_scores(case.expected), _as_scores(case.actual)
            if case.direction:
                rows.append(_compare_monotonic(case, old, new, tolerance))
                continue
            rows.append((KEPT, "the same labels", True))
            for name in old | new:
                old_score, new_score = old.get(name, 0), new.get(name, 0)
                if old_score != new_score:
                    scored.append((at, name, old_score, new_score, tolerance))
        units = pd.DataFrame(rows, columns=["result", "answer", "telling"])
        return {"units": units, "scored": pd.DataFrame(scored, columns=_SCORED_COLUMNS)}

    def results(self, compared: Compared, threshold: float | None) -> pd.DataFrame:
        results, scored = super().results(compared, threshold).copy(), compared["scored"]
        crossings = _crossings(scored, _DEFAULT_THRESHOLD if threshold is None else threshold)
        for result in (WAVERED, CHANGED):
            own = scored[crossings == result]
            words = _describe_moves(own).groupby(own["case"]).agg("; ".join)
            results.loc[words.index, "result"] = result
            results.loc[words.index, "answer"] = words.to_numpy()
        return results


_LABEL_AND_SCORE = ([str, float], [str, int], [int, float], [bool, float])


def top_label(answer: Answer, threshold: float | None = None, positive: str | None = None) -> str:
    """Return the label that a classifier's answer predicts.

    Args:
        answer: A label, the probability of the label 1, or a dict of scores.
        threshold: For two classes, the score from which the positive one is predicted. By default
            the highest score wins.
        positive: The positive label of two in a dict. By default it is the last in natural order.

    >>> top_label({"cat": 0.3, "dog": 0.7}), top_label(0.7), top_label(0.7, 0.8), top_label(3.0)
    ('dog', '1', '0', '3')
    """
    if isinstance(answer, float):
        if not 0 <= answer <= 1:
            return str(int(answer))
        return str(int(answer >= (_DEFAULT_THRESHOLD if threshold is None else threshold)))
    if not isinstance(answer, dict):
        return str(answer)
    if threshold is not None and len(answer) == 2:
        first = _positive_of(answer, positive)
        return first if answer[first] >= threshold else next(n for n in answer if n != first)
    return str(max(sorted(answer), key=answer.__getitem__))


def _scores(value: Any) -> Scores:
    """Read scores from a dict, from pairs, or from records that have a `label` and a `score`."""
    if isinstance(value, dict):
        value = [value] if "label" in value else list(value.items())
    if not isinstance(value, list) or any(isinstance(each, str) for each in value):
        raise TypeError
    pairs = (
        (e["label"], e.get("score", e.get("confidence", 1))) if isinstance(e, dict) else e
        for e in value
    )
    return {str(label): finite(score) for label, score in pairs}


def _as_scores(answer: Answer) -> Scores:
    """Return any answer as scores by normalised label. A label with no score gets 1."""
    if isinstance(answer, dict):
        return {label_key(name): score for name, score in answer.items()}
    if isinstance(answer, float) and 0 <= answer <= 1:
        return {"0": 1 - answer, "1": answer}
    labels = answer if isinstance(answer, list) else [answer]
    return {label_key(str(label)): 1.0 for label in labels}


def _positive_of(scores: Scores, positive: str | None) -> str:
    """Return the label that matches `positive`, or else the last one in natural order."""
    named = (name for name in scores if label_key(name) == label_key(positive or ""))
    return next(named, in_natural_order(scores)[-1])


def _movement(case: Case, old: Scores, new: Scores) -> float:
    """Return the larger change in score of the two top labels. A missing score counts as 0."""
    tops = (label_key(top_label(each)) for each in (case.expected, case.actual))
    return max(abs(old.get(name, 0) - new.get(name, 0)) for name in tops) - ROUNDING


def _compare_monotonic(
    case: Case, old: Scores, new: Scores, tolerance: float
) -> tuple[str, str, bool]:
    """Compare the scores of the label that a monotonic relation watches.

    Returns:
        The result, its description, and whether the model knows that label.
    """
    label = case.step.options["label"]
    before, after = (scores.get(label_key(label), 0) for scores in (old, new))
    is_known = label_key(label) in old | new or {label_key(label), *old, *new} <= {"0", "1"}
    words = f"score of {quoted(label)}: {before:.4g} → {after:.4g}"
    return number_result(before, after, case.direction, tolerance), words, is_known


def _crossings(scored: pd.DataFrame, threshold: float) -> Any:
    """Return the result for each pair of scores, by whether and how far it crosses a threshold."""
    old, new, tolerance = (scored[name].to_numpy(float) for name in _SCORED_COLUMNS[2:])
    is_slight = (tolerance > 0) & (np.abs(old - new) <= tolerance + ROUNDING)
    crossed = (old >= threshold) != (new >= threshold)
    return np.where(crossed, np.where(is_slight, WAVERED, CHANGED), KEPT)


def _describe_moves(scored: pd.DataFrame) -> pd.Series:
    rows = zip(scored["label"], scored["old"], scored["new"], strict=True)
    words = [f"score of {quoted(label)}: {old:.2f} → {new:.2f}" for label, old, new in rows]
    return pd.Series(words, scored.index, "str")


def _describe_answer(answer: Answer) -> str:
    label = top_label(answer)
    if isinstance(answer, dict):
        return f"{label} ({answer[label]:.2f})"
    return f"{label} ({answer:.2f})" if isinstance(answer, float) and answer % 1 else label
