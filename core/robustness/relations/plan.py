"""Plans, which say which inputs are checked under which relations.

A plan is stored as a dataset with a sample for each variant: one input under one step of a
relation. In its ground truth, `original` is the input's position in the source dataset, and
`before` and `after` are the keys of the two inferences. A row also has an image's size, or the
`changed` text or cells.
"""

import json
from typing import Any, cast

import pandas as pd

from slicewise.core.model.data import (
    Dataset,
    DatasetInfo,
    InferencesInfo,
    Info,
    JudgedInfo,
    Outcomes,
)
from slicewise.core.parallel import cached_property
from slicewise.core.robustness.relations.change_table import Medium
from slicewise.core.robustness.relations.geometry import Geometry
from slicewise.core.robustness.relations.outputs.base import Swaps
from slicewise.core.robustness.relations.relation import Step

TASK_NAME = "metamorphic"
RELATION, INPUT = "relation", "input"  # columns of its metadata


class PlanInfo(DatasetInfo, total=False):
    """A plan's keys of `Dataset.info`. A plan has all of them."""

    source: list[str]  # the name of the dataset that the inputs come from, and its digest
    outputs: str  # the task of the model that is checked
    medium: Medium  # the kind of input
    column: str | None  # for texts, the source's column that holds them
    relations: list[Info]  # each `Step`, as a dict
    swaps: Swaps  # for each class, the keypoints that change sides in a mirror
    inputs: int  # the number of inputs that were chosen, including those left out
    left_out: list[list[str]]  # the rows of `Plan.left_out`


class AnswersInfo(InferencesInfo, total=False):
    """The keys of `Inferences.info` for a model's answers on a plan. They have all of them."""

    failures: dict[str, str]  # the model's error, by the id of each variant that it failed on
    positive: str | None  # the class that a threshold applies to
    threshold: float | None  # a detector's threshold of best F1 on the labelled originals


class VariantOutcomesInfo(JudgedInfo):
    """The keys of `Outcomes.info` for a plan. Three are copied from `AnswersInfo`."""

    task: str  # the task of the model that is checked
    threshold: float | None
    failures: dict[str, str]
    positive: str | None
    is_constant: bool  # whether the model gave the same output on all of several originals


def variant_outcomes_info(outcomes: Outcomes) -> VariantOutcomesInfo:
    """Return the `info` of a plan's outcomes, with its types."""
    return cast(VariantOutcomesInfo, outcomes.info)


class Plan:
    """A view of a dataset that holds a plan.

    Attributes:
        dataset: The dataset that stores it.
        info: That dataset's `info`, with its types.
        task: The task of the model that is checked.
        medium: The kind of input: images, texts or rows.
        swaps: For each class, the keypoints that change sides in a mirror.
        steps: The steps of the relations, by name.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.info = info = cast(PlanInfo, dataset.info)
        self.task: str = info["outputs"]
        self.medium: Medium = info["medium"]
        self.swaps: Swaps = info["swaps"]
        self.steps = {each["name"]: Step(**each) for each in info["relations"]}

    @cached_property
    def variants(self) -> pd.DataFrame:
        """The ground truth, with each variant's `relation` and the id of its `input`."""
        return self.dataset.truth.join(self.dataset.metadata[[RELATION, INPUT]])

    @property
    def left_out(self) -> pd.DataFrame:
        """The inputs that could not be read or changed. An empty `relation` means all of them."""
        return pd.DataFrame(self.info["left_out"], columns=[INPUT, RELATION, "reason"])

    def geometry(self, variant: Any) -> Geometry | None:
        """Return how the pixels moved for a row of `variants`, or None if they did not."""
        size = int(variant.width), int(variant.height)
        return self.steps[variant.relation].geometry(size, variant.input)

    def changed(self, variant: Any) -> Any:
        """Return the changed text, or the cells that changed, for a row of `variants`."""
        return json.loads(variant.changed)


def is_plan(dataset: Dataset) -> bool:
    """Return whether a dataset holds a plan."""
    return dataset.task == TASK_NAME
