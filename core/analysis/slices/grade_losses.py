"""What each sample loses in its grade, which can fall far without turning a pass into a fail."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.tasks.metrics import Metric


class GradeLosses(NamedTuple):
    """Two models' grades, such as each sample's error or ROUGE-L.

    Attributes:
        metric: The metric that the grades stand for.
        samples: The samples that both models have a grade for.
        grades: The baseline's and the candidate's grades of those.
        losses: What each of them lost. For an error, it is what the error has beyond double.
        level: The mean of `losses` above which a loss is large.
        stands_alone: Whether the grades measure something that the task's other figures do not.
    """

    metric: Metric
    samples: Ints
    grades: list[Floats]
    losses: Floats
    level: float
    stands_alone: bool

    def worst_among(self, marked: Bools) -> Ints:
        """Return the worse half of the marked samples that lost anything."""
        lost = np.flatnonzero(marked[self.samples] & (self.losses > 0))
        worst_first = lost[np.argsort(-self.losses[lost], kind="stable")]
        return self.samples[worst_first[: (len(lost) + 1) // 2]]


def grade_losses(models: Sequence[Judged], samples: Ints, width: float) -> Iterator[GradeLosses]:
    """Yield the losses on some samples in each set of grades that both models have.

    Args:
        models: The baseline and the candidate.
        samples: The samples' positions.
        width: The safeguards' width.
    """
    olds, news = ({(each.metric, each.among): each for each in m.card.grades()} for m in models)
    metrics = {each.key: each for each in models[0].card.metrics}
    for key, old in olds.items():
        if (new := news.get(key)) is None:
            continue
        metric = metrics[old.metric]
        graded = samples[~np.isnan(old.values[samples] + new.values[samples])]
        before, after = old.values[graded], new.values[graded]
        if metric.may_double:
            losses, level = after - 2 * before, 0.0
        elif metric.higher_is_better:
            losses, level = before - after, width
        else:
            losses, level = after - before, width
        if len(graded):
            yield GradeLosses(metric, graded, [before, after], losses, level, old.stands_alone)
