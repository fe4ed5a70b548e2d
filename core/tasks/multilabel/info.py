"""The keys that the multi-label task keeps in the `info` of its datasets and outcomes."""

from typing import cast

from slicewise.core.model.data import Dataset, DatasetInfo, JudgedInfo, Outcomes


class TruthInfo(DatasetInfo, total=False):
    """The multi-label task's keys of `Dataset.info`."""

    is_by_place: bool  # whether the ground truth was lists of flags, so a label is a position


class MultilabelOutcomesInfo(JudgedInfo):
    """The multi-label task's keys of `Outcomes.info`."""

    classes: list[str]  # the true labels, then those that only the model gives
    true_classes: int  # how many of those the ground truth has
    scored: bool  # whether the model gives a score for each label, so that a threshold applies


def truth_info(dataset: Dataset) -> TruthInfo:
    """Return the `info` of a multi-label dataset, with its types."""
    return cast(TruthInfo, dataset.info)


def outcomes_info(outcomes: Outcomes) -> MultilabelOutcomesInfo:
    """Return the `info` of multi-label outcomes, with its types."""
    return cast(MultilabelOutcomesInfo, outcomes.info)
