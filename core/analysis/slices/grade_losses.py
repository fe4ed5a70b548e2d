"""What each sample loses in its grade, which can fall far without turning a pass into a fail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints
from slicewise.core.tasks.metrics import Metric


class GradeLosses(NamedTuple):
    """Two models' grades, such as each sample's error or ROUGE-L.

    Attributes:
        metric: The metric that the grades stand for.
        samples: The samples that both models have a grade for.
        grades: The baseline's and the candidate's grades of those.
        losses: What each of them lost. For an error, it is what the error has beyond double.
        level: The mean of `losses` above which a loss is large.
    """

    metric: Metric
    samples: Ints
    grades: list[Floats]
    losses: Floats
    level: float


def grade_losses(models: Sequence[Judged], samples: Ints, width: float) -> GradeLosses | None:
    """Return the losses on some samples, or None if the task has no grades.

    Args:
        models: The baseline and the candidate.
        samples: The samples' positions.
        width: The safeguards' width.
    """
    old, new = (model.card.grades() for model in models)
    if old is None or new is None:
        return None
    metric = next(each for each in models[0].card.metrics if each.key == old.metric)
    samples = samples[~np.isnan(old.values[samples] + new.values[samples])]
    before, after = old.values[samples], new.values[samples]
    if metric.higher_is_better:
        return GradeLosses(metric, samples, [before, after], before - after, width)
    return GradeLosses(metric, samples, [before, after], after - 2 * before, 0)
