"""The keys that classification keeps in the `info` of its inferences and outcomes."""

from typing import Literal, NotRequired, TypedDict, cast

from slicewise.core.model.data import Inferences, JudgedInfo, Outcomes
from slicewise.core.readers.files.upload import ScoreType


class AnswerForm(TypedDict):
    """The form that a classifier's answers take."""

    form: Literal["label", "score", "scores"]  # a label, one class's score, or a score for each
    score_class: NotRequired[str]  # in the form "score", the class that the score is for
    one_label: NotRequired[bool]  # whether every row named that class, so none is a prediction


class Layout(AnswerForm):
    """How the rows of a classifier's inferences are read."""

    score_type: ScoreType


class ClassifierInfo(TypedDict):
    """Classification's keys of `Inferences.info`."""

    layout: Layout
    positive: str | None  # the positive class that was stated with the model's file


class ClassificationOutcomesInfo(JudgedInfo):
    """Classification's keys of `Outcomes.info`."""

    classes: list[str]  # the true classes, then those that only the model gives
    positive: str | None  # the positive class; None unless there are two classes
    score_class: str | None  # the class that a single score is for
    insists_on_class: bool  # whether that class was stated, though it is the usual positive one
    score_type: ScoreType
    gives_labels: bool  # whether the model states its own labels
    gives_one_label: bool  # the layout's `one_label`


def inferences_info(inferences: Inferences) -> ClassifierInfo:
    """Return the `info` of a classifier's inferences, with its types."""
    return cast(ClassifierInfo, inferences.info)


def outcomes_info(outcomes: Outcomes) -> ClassificationOutcomesInfo:
    """Return the `info` of a classifier's outcomes, with its types."""
    return cast(ClassificationOutcomesInfo, outcomes.info)
