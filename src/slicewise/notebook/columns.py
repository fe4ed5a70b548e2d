"""Gives headers to values that have none, so that the readers of files know what they hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    TRUTH_NAMES,
    is_named_like_an_output,
    is_role_name,
    named_like,
)
from slicewise.core.readers.tables.headerless import LABEL, is_one_hot
from slicewise.notebook.rows import Rows, text_of

_MULTILABEL = "multilabel"
_GIVE_CLASSES = "Give the class of each column, as in classes=model.classes_, or name the columns."


@dataclass(frozen=True, kw_only=True, eq=False)
class Truth:
    """The ground truth under headers.

    Attributes:
        frame: Its columns, without any ids.
        column: The one that holds the true values, unless the readers are to find it.
        flags: The classes in the order of their columns, if it came as a matrix of 0 and 1.
        task: The task that the user named, or that such a matrix implies.
    """

    frame: pd.DataFrame
    column: str | None = None
    flags: list[str] | None = None
    task: str | None = None

    def labels(self) -> pd.Series | None:
        """Return each sample's true value, or None if no one column holds a plain one."""
        found = [self.column] if self.column else _truth_columns(self.frame)
        if len(found) != 1 or self.task == _MULTILABEL:
            return None
        cells = self.frame[found[0]]
        is_plain = cells.dtype != object or all(map(pd.api.types.is_scalar, cells))
        return cells if is_plain else None


def truth_of(
    rows: Rows, classes: Sequence[str] | None, task: str | None, chosen: str | None
) -> Truth:
    """Give the ground truth its headers.

    Args:
        rows: The ground truth as it was given.
        classes: The class of each column of a matrix, if the user gave them.
        task: The task that the user named.
        chosen: The column that the user named as the truth.

    Raises:
        SlicewiseError: If it is a matrix of anything but 0 and 1, or `classes` does not fit it.
    """
    values = rows.values
    if rows.has_headers and (chosen or _truth_columns(values)):
        return Truth(frame=values, column=chosen if chosen in values else None, task=task)
    if values.shape[1] == 1:
        column = values.columns[0] if rows.has_headers else rows.title or "truth"
        return Truth(frame=values.set_axis([column], axis="columns"), column=column, task=task)
    if not values.isin([0, 1]).all(axis=None):
        if rows.has_headers:
            return Truth(frame=values, task=task)
        raise SlicewiseError(
            f"The ground truth has {values.shape[1]:,} columns, which are not all 0 and 1. Give "
            "one value for each sample, and compare several outputs one at a time."
        )
    names = list(values.columns) if rows.has_headers or classes is None else list(classes)
    _check_width(rows, names)
    matrix = values.to_numpy(dtype=np.int8)
    if task != _MULTILABEL and is_one_hot(matrix.astype(float)):
        labels = pd.DataFrame({"truth": np.array(names)[matrix.argmax(axis=1)]})
        return Truth(frame=labels, column="truth", flags=names, task=task)
    return Truth(frame=pd.DataFrame(matrix, columns=names), flags=names, task=task or _MULTILABEL)


def outputs_of(
    rows: Rows,
    truth: Truth | None,
    places: Ints | None,
    classes: Sequence[str] | None,
    task: str | None,
    notes: list[str],
    *,
    has_score_type: bool = False,
) -> pd.DataFrame:
    """Give a model's outputs their headers.

    Args:
        rows: The outputs as they were given.
        truth: The ground truth, or None if it is in a file.
        places: Each row's place in `truth`, or -1.
        classes: The class of each column of a matrix, if the user gave them.
        task: The task that the user named.
        notes: Gets a sentence if the classes of a matrix are assumed.
        has_score_type: Whether the user said what kind of scores the models give.

    Raises:
        SlicewiseError: If it is not plain which class each column of a matrix is for.
    """
    values = rows.values
    first, width = values.columns[0], values.shape[1]
    if rows.has_headers and (width > 1 or is_role_name(first) or is_named_like_an_output(first)):
        return values
    if width == 1:
        if truth is not None and places is not None and _is_the_truth(values[first], truth, places):
            return values.set_axis([LABEL], axis="columns")  # which raises a doubt, as in a file
        are_scores = task == "scores" or (
            truth and _are_scores(values[first], truth, has_score_type)
        )
        return values.set_axis(["score" if are_scores else "prediction"], axis="columns")
    if not all(map(pd.api.types.is_numeric_dtype, values.dtypes)):
        raise SlicewiseError(
            f"{rows.name} has {width:,} columns, which are not all numbers. Give one answer for "
            "each sample, or a score for each class."
        )
    if classes is None and truth is not None and truth.flags is not None:
        classes = truth.flags
    if classes is None:
        classes = _assumed_classes(rows, truth, places)
        notes.append(f"{rows.name}: its columns were read as the classes {examples(classes)}.")
    _check_width(rows, classes)
    return values.set_axis([f"score_{name}" for name in classes], axis="columns")


def _truth_columns(frame: pd.DataFrame) -> list[str]:
    return named_like(frame.columns, (*TRUTH_NAMES, *LABEL_NAMES))


def _check_width(rows: Rows, classes: Sequence[str]) -> None:
    if (width := rows.values.shape[1]) != len(classes):
        raise SlicewiseError(
            f"{rows.name} has {width:,} columns for {counted(len(classes), 'class')} "
            f"({examples(classes)}). {_GIVE_CLASSES}"
        )


def _is_the_truth(cells: pd.Series, truth: Truth, places: Ints) -> bool:
    """Return whether a model's answers are the true values in every row that has one."""
    if (labels := truth.labels()) is None:
        return False
    true = labels.iloc[places]
    is_known = (places >= 0) & true.notna().to_numpy()
    ours, theirs = (each[is_known].astype(object).reset_index(drop=True) for each in (cells, true))
    return ours.equals(theirs)


def _are_scores(cells: pd.Series, truth: Truth, has_score_type: bool) -> bool:
    """Return whether a column holds the scores of one of two classes, and not their labels.

    Whole numbers, such as deciles, are scores only if the user gave a score type.
    """
    is_whole = has_score_type and pd.api.types.is_integer_dtype(cells)
    may_be_scores = is_whole or pd.api.types.is_float_dtype(cells)
    if truth.task not in (None, "classification") or not may_be_scores:
        return False
    if (labels := truth.labels()) is None or labels.nunique() != 2:
        return False
    known = {label_key(text_of(each)) for each in labels.dropna().unique()}
    return not all(label_key(text_of(each)) in known for each in cells.dropna().unique()[:3])


def _assumed_classes(rows: Rows, truth: Truth | None, places: Ints | None) -> list[str]:
    """Return the classes of a matrix's columns: class numbers, or the true labels in order.

    That order is the one of scikit-learn's `predict_proba`. Other libraries have their own, so it
    is only assumed where the scores bear it out.
    """
    numbers = [str(number) for number in range(rows.values.shape[1])]
    if truth is None or places is None:
        return numbers  # as for a .npy file
    labels, found = truth.labels(), None
    if labels is not None:
        with suppress(TypeError):  # numbers and texts have no common order
            found = sorted(labels.dropna().unique())
    if labels is None or found is None:
        raise SlicewiseError(f"The columns of {rows.name} have no names. {_GIVE_CLASSES}")
    names = [text_of(each) for each in found]
    keys = list(map(label_key, names))
    columns = np.arange(len(names))  # of each true label
    # Class numbers that are held as text sort otherwise: "10" comes before "2".
    known = set(keys)
    if {numbers[0], numbers[-1]} <= known and keys == [n for n in numbers if n in known]:
        if len(keys) == len(numbers):
            return numbers
        # The samples may lack class 1 of 0, 1 and 2, or class 5 of 0, 2 and 5.
        names, columns = numbers, np.array(keys, dtype=int)
    _check_width(rows, names)
    true = np.append(columns, -1)[pd.Index(found).get_indexer(pd.Index(labels))]
    true = np.append(true, -1)[places]
    scores = rows.values.to_numpy(dtype=float, na_value=np.nan)
    if (swap := _better_order(scores, true)) is not None:
        raise SlicewiseError(
            f"The columns of {rows.name} do not seem to be the classes in sorted order: the one "
            f"for {quoted(names[swap[0]])} fits {quoted(names[swap[1]])} better. {_GIVE_CLASSES}"
        )
    return names


def _better_order(scores: Floats, true: Ints) -> tuple[int, int] | None:
    """Return a column and the class that it would have, if another order fits the scores better."""
    from scipy.optimize import linear_sum_assignment

    is_usable = (true >= 0) & np.isfinite(scores).all(axis=1)
    means = pd.DataFrame(scores[is_usable]).groupby(true[is_usable]).mean()
    fit, classes = means.to_numpy(), means.index.to_numpy(dtype=int)
    each, columns = linear_sum_assignment(fit, maximize=True)
    if np.isclose(fit[each, columns].sum(), fit[each, classes].sum()):
        return None
    moved = np.flatnonzero(classes != columns)[0]
    return int(columns[moved]), int(classes[moved])
