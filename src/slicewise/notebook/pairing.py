"""Decides which row of each argument belongs to which row of the ground truth.

Users mean rows to be paired in one of two ways: by their labels, as pandas does, or by their
places, as scikit-learn does. Where both readings are possible and differ, the user is asked. A
baseline with mispaired rows would flatter any candidate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted, examples
from slicewise.notebook.rows import Rows

_SAME_ORDER = (
    "Put every argument in the order of the ground truth, as with .loc[truth.index]. If they are "
    "in that order already, drop their labels with .to_numpy() or .reset_index(drop=True)."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Paired:
    """An argument's rows, each with its row of the ground truth.

    Attributes:
        rows: The argument.
        by: What the rows were paired by.
        labels: Each row's id or index. None if they were paired by position.
        places: Each row's place in the ground truth, or -1 if it has none.
    """

    rows: Rows
    by: Literal["position", "index", "id"]
    labels: pd.Index | None
    places: Ints


def pair(truth: Rows, others: Sequence[Rows]) -> list[Paired]:
    """Pair the rows of each of `others` with those of the ground truth.

    Raises:
        SlicewiseError: If they cannot be paired, or could be paired in two ways.
    """
    paired = [_pair(truth, each) for each in others]
    check_one_order([each.rows for each in paired if each.by == "position"])
    _check_order_of_arrays(truth, paired)
    return paired


def check_one_order(by_position: Sequence[Rows]) -> None:
    """Refuse to pair by position where the arguments' own labels show that their orders differ."""
    for one, other in combinations(by_position, 2):
        labels = [(one.ids, other.ids)]
        if one.has_own_index and other.has_own_index:
            labels.append((one.index, other.index))
        for ours, theirs in labels:
            if ours is None or theirs is None or ours.equals(theirs):
                continue
            if ours.isin(theirs).any():
                raise SlicewiseError(
                    f"{one.name} and {other.name} do not list the same samples in the same order, "
                    "and the ground truth has no labels to pair them by. Give it the same index or "
                    "ids as they have."
                )


def _pair(truth: Rows, other: Rows) -> Paired:
    if truth.ids is not None and other.ids is not None:
        are_one_kind = truth.id_column == other.id_column
        if are_one_kind or other.ids.isin(truth.ids).any():
            return _by_label(truth, other, truth.ids, other.ids, "id")
    if truth.has_own_index and other.has_own_index:
        return _by_label(truth, other, truth.index, other.index, "index")
    if not truth.has_own_index and not other.has_own_index:
        return _by_position(truth, other)
    # One side counts its rows from 0. Those may be the labels that the other side was cut from, or
    # they may be new, as after reset_index or around the array that a model returned.
    counting, labelled = (other, truth) if truth.has_own_index else (truth, other)
    may_be_cut = not labelled.index_names_samples and labelled.index.isin(counting.index).all()
    if may_be_cut and counting.is_indexed and len(labelled) < len(counting):
        return _by_label(truth, other, truth.index, other.index, "index")
    # An array follows a shuffled truth. But a model's Series may be its folds, joined in any order.
    is_shuffled = may_be_cut and len(labelled) == len(counting) and labelled.index.is_unique
    if is_shuffled and (counting.is_indexed or counting is truth):
        raise SlicewiseError(
            f"The rows of {counting.name} count from 0, and the index of {labelled.name} has the "
            "same numbers in another order. They could be paired by index or by position. "
            + _SAME_ORDER
        )
    return _by_position(truth, other)


def _by_position(truth: Rows, other: Rows) -> Paired:
    if len(other) != len(truth):
        raise SlicewiseError(
            f"{other.name} has {counted(len(other), 'row')} and the ground truth has "
            f"{len(truth):,}, and they share no index to pair them by. Give both the same samples, "
            "in the same order."
        )
    return Paired(rows=other, by="position", labels=None, places=np.arange(len(truth)))


def _by_label(
    truth: Rows, other: Rows, known: pd.Index, labels: pd.Index, by: Literal["index", "id"]
) -> Paired:
    if labels.equals(known):
        return Paired(rows=other, by=by, labels=labels, places=np.arange(len(truth)))
    for rows, own in ((truth, known), (other, labels)):
        if own.has_duplicates:
            raise SlicewiseError(
                f"The {by} of {rows.name} repeats {examples(own[own.duplicated()].unique(), 3)}, "
                f"and is not the same for {other.name} as for the ground truth, so their rows "
                "cannot be paired. Give each sample a label of its own. If the rows are in one "
                "order, drop the labels with .to_numpy() or .reset_index(drop=True)."
            )
    places = known.get_indexer(labels)
    if (places < 0).all():
        raise SlicewiseError(
            f"The {by} of {other.name} has {examples(labels, 3)}, and none of it is in the ground "
            f"truth, which has {examples(known, 3)}. Check that both are of the same samples. If "
            "so, and they are in one order, drop the labels with .to_numpy() or "
            ".reset_index(drop=True)."
        )
    return Paired(rows=other, by=by, labels=labels, places=places)


def _check_order_of_arrays(truth: Rows, paired: Sequence[Paired]) -> None:
    """Refuse rows without labels where the labelled ones come in two orders.

    `model.predict(X)` follows the order of X, which may be the metadata's and not the truth's.
    """
    unlabelled = [each.rows for each in paired if each.by == "position"]
    in_order = np.arange(len(truth))
    for each in paired if unlabelled else ():
        if len(each.rows) == len(truth) and (each.places != in_order).any():
            raise SlicewiseError(
                f"{each.rows.name} and the ground truth differ in the order or the labels of their "
                f"rows, and {unlabelled[0].name} has no labels to say which of them it follows. "
                + _SAME_ORDER
            )
