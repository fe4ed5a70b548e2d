"""The ROC, precision-recall and cost curves of several models, with their operating points."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.wording import number_text
from slicewise.core.parallel import on_all_cores

_FIGURES = ["threshold", "fpr", "recall", "precision", "flagged_share", "cost"]
_AREAS = ["roc_auc", "average_precision"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves:
    """What each threshold would give several models, and where each of them stands.

    Attributes:
        lines: `model`, `threshold`, `fpr`, `recall` and `precision`, at up to 300 thresholds for
            each model that gives scores, the strictest first.
        points: The same at each model's own threshold or labels, with its `roc_auc` and
            `average_precision`.

    Both tables also have `flagged_share` and `cost`, which is missing unless costs are given.
    """

    lines: pd.DataFrame
    points: pd.DataFrame


def curves_of(models: Mapping[str, Evaluation]) -> Curves | None:
    """Return the curves of some models by their names, or None if none of them has any."""
    if not any(model.has_curves for model in models.values()):
        return None
    every = on_all_cores(lambda model: model.thresholds, models.values())
    lines, points = [], []
    for (name, model), thresholds in zip(models.items(), every, strict=True):
        figures = dict(model.values)  # a model that gives labels alone still has its point
        if thresholds is not None:
            lines.append(thresholds.table.reindex(columns=_FIGURES).assign(model=name))
            figures |= {key: getattr(thresholds.current, key) for key in _FIGURES}
        points.append((name, *map(figures.get, [*_FIGURES, *_AREAS])))
    if not lines:
        return None
    table = pd.DataFrame(points, columns=["model", *_FIGURES, *_AREAS])
    return Curves(
        lines=pd.concat(lines, ignore_index=True)[["model", *_FIGURES]],
        points=table.astype(dict.fromkeys([*_FIGURES, *_AREAS], float)),
    )


def cost_in_words(model: Evaluation) -> str:
    """Say what a model's mistakes cost, and what they would at its cheapest threshold."""
    words = f"its mistakes cost {model.expected_cost}."
    if model.thresholds is None:
        return words
    cheapest = model.thresholds.cheapest()
    cost = number_text(cheapest.cost or 0)
    if not cheapest.flagged:
        return f"{words} Flagging nothing would be cheapest, at {cost}."
    return f"{words} Its cheapest threshold on this data is {cheapest.threshold:.4g}, at {cost}."
