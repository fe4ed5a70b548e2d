"""Which class each value of a mask stands for, in the ground truth and in a model's masks."""

from collections.abc import Collection, Mapping
from typing import TypedDict, cast

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.model.data import Dataset
from slicewise.core.readers.masks.legend import Legend, value_in, value_text
from slicewise.core.readers.masks.runs import COLOUR
from slicewise.core.spelling import spelling_key

VOID = -1  # in place of a class's number
WHITE = 255
_VOID_NAMES = {"void", "ignore", "ignored"}

StoredLegend = list[tuple[int, str]]  # a list, since JSON's keys keep neither type nor order


class TruthInfo(TypedDict):
    """The keys of `Dataset.info` that only this task has."""

    legend: StoredLegend  # as it was given
    stated_void: str | None  # as it was given
    names: StoredLegend  # of each value that the legend or a mask has, the void ones too
    void: list[int]  # the values that are not scored


class Layout(TypedDict):
    """How a model's masks are read."""

    legend: StoredLegend
    shift: int


class ModelInfo(TypedDict):
    """The keys of `Inferences.info`."""

    layout: Layout


def truth_info(dataset: Dataset) -> TruthInfo:
    """Return a dataset's `info`, typed with this task's keys."""
    return cast(TruthInfo, dataset.info)


def true_classes(dataset: Dataset) -> list[str]:
    """Return the names of the classes that the ground truth has pixels of."""
    return list(dataset.truth["label"].cat.categories)


def is_void_name(name: str) -> bool:
    """Return whether a legend's name says that its pixels are not to be scored."""
    return name.casefold().strip("_") in _VOID_NAMES


def as_legend_has_it(value: int, legend: Collection[int]) -> int:
    """Return a grey as the colour that a legend lists, or else as a number. Other values stay.

    >>> as_legend_has_it(COLOUR + 0x070707, []), as_legend_has_it(COLOUR, [COLOUR]) == COLOUR
    (7, True)
    """
    level = value & 0xFF
    is_grey = value == COLOUR + level * 0x010101
    return level if is_grey and value not in legend else value


def by_position(legend: Legend) -> Legend:
    """Add to a legend of colours alone the number of each line, for masks that hold numbers."""
    if not all(value >= COLOUR for value in legend):
        return legend
    return legend | dict(enumerate(legend.values()))


class ModelClasses:
    """The class that each value in a model's masks stands for.

    A value means what the model's own legend says, and otherwise what it means in the ground truth.

    Args:
        dataset: The ground truth.
        layout: The model's legend and shift.
        values: Every value in the model's masks.

    Attributes:
        names: The true classes, and then those that only the model gives.
        numbers: Each value's position in `names`, or `VOID`.
        strangers: The names from the model's legend that the ground truth does not know.
        stands_in: A value that is read as the other of 1 and 255, in masks of two classes.
    """

    def __init__(self, dataset: Dataset, layout: Layout, values: Collection[int]) -> None:
        info = truth_info(dataset)
        self._true, self._void = dict(info["names"]), set(info["void"])
        self._own, self._shift = by_position(dict(layout["legend"])), layout["shift"]
        self._by_name = {spelling_key(name): value for value, name in self._true.items()}
        self._is_named = bool(info["legend"])
        self.names, self.strangers = true_classes(dataset), list[str]()
        plain = {value: as_legend_has_it(value, {*self._own, *self._true}) for value in values}
        self.stands_in = self._other_foreground(dataset, set(plain.values()))
        self.numbers = {value: self._number_of(plain[value]) for value in sorted(values)}

    def _other_foreground(self, dataset: Dataset, values: set[int]) -> tuple[int, int] | None:
        truth = dataset.truth
        scored = truth["value"][truth["label"].notna()].unique().tolist()
        true_values = {as_legend_has_it(value, ()) for value in scored}
        for ours, theirs in ((1, WHITE), (WHITE, 1)):
            if ours in values and values <= {0, ours} and true_values == {0, theirs}:
                return ours, theirs
        return None

    def _number_of(self, value: int) -> int:
        name = self._name_of(value)
        if name is None:
            return VOID
        if name not in self.names:
            self.names.append(name)
        return self.names.index(name)

    def _name_of(self, value: int) -> str | None:
        if (own := self._own.get(value)) is not None:
            if is_void_name(own):
                return None
            meant = self._by_name.get(spelling_key(own), value_in(own))
            if meant is not None:
                return self._true_name(meant)
            if self._is_named or value >= COLOUR:
                self.strangers.append(own)
                return own
        if self.stands_in and value == self.stands_in[0]:
            return self._true_name(self.stands_in[1])
        if value < COLOUR and not (value == WHITE and WHITE in self._void):
            value += self._shift
        # Where the ground truth was renumbered, as by 7 = 0, a model gives the new numbers.
        return self._true_name(self._by_name.get(str(value), value))

    def _true_name(self, value: int) -> str | None:
        if value in self._void or (value >= COLOUR and value not in self._true):
            return None
        return self._true.get(value, value_text(value))


def looked_up(values: Ints, numbers: Mapping[int, int]) -> Ints:
    """Return the class's number for each of some values, all of which `numbers` has."""
    known = np.array(sorted(numbers), dtype=np.int64)
    classes = np.array([numbers[value] for value in known.tolist()], dtype=np.int32)
    return classes[np.searchsorted(known, values)]


def true_numbers(dataset: Dataset) -> dict[int, int]:
    """Return the class's number, or `VOID`, for each value in the masks of the ground truth."""
    rows = dataset.truth[["value", "label"]].drop_duplicates("value")
    return dict(zip(rows["value"].tolist(), rows["label"].cat.codes.tolist(), strict=True))
