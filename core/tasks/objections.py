"""`HasObjections`: the capability of a scorecard to say where its model contradicts the labels."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.tasks.scorecard import Scorecard

# A model is confident of an answer if it is as sure of it as of this share of its right answers.
LEAST_STANDING = 0.15
_LEAST_RIGHT_ANSWERS = 20  # with fewer of one kind, an answer is held against those of all kinds


class HasObjections(Scorecard):
    """A model's mistake can be a sign that the label is wrong.

    An *objection* is a confident answer that contradicts the ground truth.
    """

    @abstractmethod
    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the model's objections on some samples, as `objection_table` makes them."""

    @property
    def states_confidence(self) -> bool:
        """Whether an objection tells more than that the model fails. If not, it takes two."""
        return False

    def seconded(self, ours: pd.DataFrame, other: Self, theirs: pd.DataFrame) -> Ints:
        """Return the position of the same objection among another model's, or -1, for each."""
        keys = ["sample", "claim"]
        known = theirs[keys].assign(partner=np.arange(len(theirs))).drop_duplicates(keys)
        partners = ours[keys].merge(known, how="left", on=keys)["partner"]
        return partners.fillna(-1).to_numpy(dtype=np.int64)

    def sample_labels(self, samples: Ints) -> pd.Series | None:
        """Return the label of each whole sample, if two copies of a sample must have the same."""
        return None

    @property
    def label_tolerance(self) -> float:
        """By how much two labels that are numbers may differ, and count as the same."""
        return 0.0


def objection_table(
    sample: Ints,
    *,
    label: Any,
    answer: Any,
    strength: Any,
    claim: Any = None,
    true_object: Any = -1,
    detection: Any = -1,
) -> pd.DataFrame:
    """Return a row for each objection. Each keyword takes one value, or a value for each row.

    Args:
        sample: The position of each one's sample.
        label: What the ground truth says, in words.
        answer: What the model says, in words.
        strength: From 0 to 1, to rank them by. NaN if nothing sets one above another.
        claim: Text that is equal where two models object alike. By default, the answer.
        true_object: The row of the ground truth that is contradicted, in a task with objects.
        detection: The index among `false_alarms`, if it is that the ground truth lacks an object.
    """
    columns = {
        "object": true_object,
        "detection": detection,
        "label": label,
        "answer": answer,
        "claim": answer if claim is None else claim,
        "strength": strength,
    }
    table = pd.DataFrame({"sample": sample.astype(np.int64)})
    table = table.assign(**{name: _unindexed(values) for name, values in columns.items()})
    return table.astype({"label": "str", "answer": "str", "claim": "str", "strength": float})


def _unindexed(values: Any) -> Any:
    return values.to_numpy() if isinstance(values, pd.Series) else values


def standing(belief: Floats, answer: Ints, is_right: Bools) -> Floats:
    """Return, for each answer, the share of the right ones that the model was no surer of.

    An answer is held against the right answers of its own kind, such as its class. That makes the
    result the same for probabilities, logits and raw scores, however badly they are calibrated.

    Args:
        belief: Rises with how sure the model is of each answer. NaN gives a standing of 0.
        answer: The number of each answer's kind.
        is_right: Whether each agrees with the ground truth.

    >>> belief, is_right = np.array([0.6, 0.7, 0.9, 1.0, 0.8]), np.arange(5) < 4
    >>> float(standing(belief, np.zeros(5, dtype=int), is_right)[-1])
    0.5
    """
    is_stated = ~np.isnan(belief)
    shares, counted = np.zeros(len(belief)), is_right & is_stated
    of_all_kinds = np.sort(belief[counted])
    for rows in pd.Series(answer).groupby(answer).indices.values():
        right = np.sort(belief[rows][counted[rows]])
        right = right if len(right) >= _LEAST_RIGHT_ANSWERS else of_all_kinds
        shares[rows] = np.searchsorted(right, belief[rows], side="right") / max(len(right), 1)
    return np.where(is_stated, shares, 0.0)


def confident_mistakes(belief: Floats | None, answer: Ints, is_right: Bools) -> tuple[Ints, Floats]:
    """Return the positions of the wrong answers that a model is confident of, and their `standing`.

    With no `belief`, they are all its wrong answers, and each standing is NaN.
    """
    if belief is None:
        return np.flatnonzero(~is_right), np.full(int((~is_right).sum()), np.nan)
    shares = standing(belief, answer, is_right)
    chosen = np.flatnonzero(~is_right & (shares >= LEAST_STANDING))
    return chosen, shares[chosen]
