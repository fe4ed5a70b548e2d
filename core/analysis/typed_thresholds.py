"""Turning a typed threshold, such as `recall=0.9`, into a number for each model."""

from collections.abc import Callable, Sequence

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.thresholds import OperatingPoint, Thresholds
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import THRESHOLDS
from slicewise.core.phrases import quoted

EQUAL = "equal-false-alarms"
_SHARES: dict[str, Callable[[Thresholds, float], OperatingPoint]] = {
    "precision": Thresholds.for_precision,
    "recall": Thresholds.for_recall,
    "fpr": Thresholds.for_fpr,
}


def chosen_thresholds(
    typed: Sequence[str | None], models_at: Callable[[list[float | None]], Sequence[Evaluation]]
) -> list[float | None]:
    """Return each model's threshold as a number, or None where it keeps its own.

    Args:
        typed: For each model a number, a target such as "best-f1", or None. If all ask for equal
            false alarms, the first model keeps its threshold.
        models_at: Evaluates the models at given thresholds. It is called only to meet a target.

    Raises:
        SlicewiseError: A text is not understood, or its model has no scores to threshold.
    """
    chosen = [_number(each) if each else None for each in typed]
    if all(each == EQUAL for each in typed):
        typed = [None, *typed[1:]]
    # Equal false alarms follow the other model's threshold, so that is settled first.
    for at in sorted(range(len(typed)), key=lambda at: typed[at] == EQUAL):
        if (words := typed[at]) and chosen[at] is None:
            models = models_at(chosen)
            chosen[at] = _aimed_at(words, models[at], models[0 if at else -1]).threshold
    return chosen


def _aimed_at(words: str, model: Evaluation, other: Evaluation) -> OperatingPoint:
    """Return the operating point at which a model meets a typed target."""
    aim, _, target = words.lower().partition("=")
    if words == EQUAL:
        return _thresholds_of(model).for_false_alarms(_thresholds_of(other).current.false_alarms)
    if aim == "best-f1" and not target:
        return _thresholds_of(model).best_f1()
    if aim == "cheapest" and not target:
        return _thresholds_of(model).cheapest()
    is_percent = target.endswith("%")
    if (number := _number(target.removesuffix("%"))) is not None:
        if aim in _SHARES:
            return _SHARES[aim](_thresholds_of(model), number / 100 if is_percent else number)
        if aim == "top" and is_percent:
            return _thresholds_of(model).for_top_share(number / 100)
        if aim == "top" and number.is_integer():
            return _thresholds_of(model).for_top(int(number))
    raise SlicewiseError(f"The threshold {quoted(words)} cannot be used. Give {THRESHOLDS}.")


def _thresholds_of(model: Evaluation) -> Thresholds:
    if model.thresholds is None:
        raise SlicewiseError(
            f"No threshold applies to {quoted(model.model)}. That takes detections, or scores for "
            "two classes."
        )
    return model.thresholds


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
