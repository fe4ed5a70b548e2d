"""Attributes: columns encoded as integers, with a code for each value or range of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Bools, Floats, Ints, factorized, ratio
from slicewise.core.model.conditions import Between, Contains, OneOf, plain_value
from slicewise.core.model.data import OBJECT
from slicewise.core.model.dataset_columns import DatasetColumns, columns_of
from slicewise.core.model.derived_columns import IMAGE_MEASURES
from slicewise.core.model.periods import calendar_edges, period_column
from slicewise.core.readers.columns.dates import Days
from slicewise.core.readers.columns.roles import (
    is_named_like_an_outcome,
    is_named_like_an_output,
    plain_name,
)
from slicewise.core.stats.ranges import readable_edges
from slicewise.core.stats.roc import RocArea
from slicewise.core.tasks.capabilities import HasClasses, HasObjects, HasScores

Atom = OneOf | Between | Contains

FINE = (0.05, *(tenth / 10 for tenth in range(1, 10)), 0.95)
COARSE = (0.2, 0.4, 0.6, 0.8)
_BOOKKEEPING = {"width", "height", "license", "datecaptured"}
_IMPLIED_BY_AREA = {f"{OBJECT}width", f"{OBJECT}height"}
_ANSWERS_PROBED = 200
_TELLS_MISTAKES = 0.95  # the ROC AUC of such a column, for a model's passes against its fails
_LEAST_PER_CODE = 40  # samples, on average
_MOST_PERIODS = 36
_MOST_IN_A_RANGE = 0.85  # of the rows; a wider one describes what it leaves out


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribute:
    """A column encoded for discovery and heat maps.

    Attributes:
        name: The column's name.
        of_objects: Whether it describes objects, and not samples.
        codes: The level of each sample or object, or `len(levels)` where it is in none.
        levels: The condition that each code stands for.
        starts: The lower ends of the levels that are numbers or dates. They come first.
    """

    name: str
    of_objects: bool
    codes: Ints
    levels: list[Atom]
    starts: Sequence[float | str]

    def of_units(self, judged: Judged, units: Ints) -> Ints:
        """Return the code of each of a model's units at the given positions."""
        card = judged.card
        rows = judged.objects_card.unit_object if self.of_objects else card.unit_sample
        return self.codes[rows[units]]

    def gives_the_answer(self, judged: Judged, samples: Ints) -> bool:
        """Return whether this column determines a classifier's answer on the samples.

        Such a copy of the output, crossed with the truth, would only list the model's mistakes.
        """
        card, truths = judged.card, columns_of(judged.dataset).truth_columns
        if not isinstance(card, HasClasses) or isinstance(card, HasObjects) or self.name in truths:
            return False
        for rows in (samples[:: len(samples) // _ANSWERS_PROBED + 1], samples):
            answers, distinct = pd.factorize(card.describe_answers(rows).iloc[:, 0])
            answer_of = np.zeros(len(self.levels) + 1, dtype=answers.dtype)
            answer_of[self.codes[rows]] = answers
            is_mixed = (answer_of[self.codes[rows]] != answers).any()
            if is_mixed and not self._is_the_score_behind(answers, judged, rows):
                return False
        return len(distinct) > 1

    def copies_the_output(self, judged: Judged, samples: Ints) -> bool:
        """Return whether this column follows from a classifier's output, and is named like one.

        A model may be a rule on a real column, such as an amount, where a comparison must look.
        """
        return is_named_like_an_output(self.name) and (
            self.gives_the_answer(judged, samples) or self._bands_the_score(judged, samples)
        )

    def _bands_the_score(self, judged: Judged, samples: Ints) -> bool:
        """Return whether each level holds its own range of a score, as "Low" and "High" would."""
        card = judged.card
        if not isinstance(card, HasScores) or isinstance(card, HasObjects):
            return False
        if (sweep := card.sweep(samples)) is None or len(sweep.belief) != len(samples):
            return False
        by_level = pd.Series(sweep.belief).groupby(self.codes[samples])
        lowest, highest = (np.sort(ends) for ends in (by_level.min(), by_level.max()))
        return len(lowest) > 1 and bool((highest[:-1] < lowest[1:]).all())

    def _is_the_score_behind(self, answers: Ints, judged: Judged, rows: Ints) -> bool:
        """Return whether this is a score whose threshold, within some range, gives the answers."""
        if not is_named_like_an_output(self.name) or self.starts[:1] != [-np.inf]:
            return False
        cells = columns_of(judged.dataset).of_samples(self.name)
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)[rows]
        one, other = numbers[answers == 0], numbers[answers != 0]
        return bool(answers.max() == 1 and (one.max() < other.min() or other.max() < one.min()))

    def spells_out_mistakes(self, judged: Judged, samples: Ints) -> bool:
        """Return whether this column records a model's own outcome, as `is_correct` would.

        Slicing by such a column picks out the model's mistakes by definition. Its name must suggest
        that too, since a real slice can also hold all of a model's mistakes.
        """
        if isinstance(judged.card, HasObjects) or not is_named_like_an_outcome(self.name):
            return False
        codes, passed = self.codes[samples], judged.passed[samples]
        rate = ratio(np.bincount(codes, passed), np.bincount(codes))
        return bool(RocArea(rate[codes], passed > 0)(None)[0] >= _TELLS_MISTAKES)

    def options(self) -> tuple[list[Atom], Bools]:
        """Return the conditions that a search may try, and a mask of the codes that each covers.

        The conditions are each level, and each run of neighbouring levels of numbers.
        """
        size, numbers = len(self.levels) + 1, len(self.starts)
        atoms, taken = list(self.levels), list(np.eye(size, dtype=bool)[:-1])
        shares = np.bincount(self.codes, minlength=size) / len(self.codes)
        ends = [None, *self.starts[1:], None]
        for first, last in combinations(range(numbers), 2):
            marks = (np.arange(size) >= first) & (np.arange(size) <= last)
            if last - first + 1 < numbers and shares @ marks <= _MOST_IN_A_RANGE:
                atoms.append(Between(self.name, *map(_plain, (ends[first], ends[last + 1]))))
                taken.append(marks)
        return atoms, np.array(taken).reshape(len(atoms), size)


def coded(
    facts: DatasetColumns,
    name: str,
    *,
    quantiles: Sequence[float],
    most_values: int,
    most_numbers: int,
) -> Attribute:
    """Encode a column as an attribute.

    Args:
        facts: The dataset's columns.
        name: The column's name.
        quantiles: Where to cut a column of numbers into ranges.
        most_values: How many values a column of text keeps, the most common first.
        most_numbers: Up to this many distinct numbers get a level each, and are not cut.
    """
    of_objects = facts.is_of_objects(name)
    cells = facts.objects.table[name] if of_objects and facts.objects else facts.of_samples(name)
    starts: Sequence[float | str] = []
    if name in facts.dates:
        codes, levels, starts = _periods(name, facts.dates[name], min(most_values, _MOST_PERIODS))
    elif pd.api.types.is_numeric_dtype(cells):
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        codes, levels, starts = _ranges(name, numbers, quantiles, most_numbers)
    else:
        known = factorized(cells) if of_objects else facts.codes_of(name)
        codes, levels = _values(name, *known, most_values)
    narrow = codes.astype(np.uint16)
    return Attribute(name=name, of_objects=of_objects, codes=narrow, levels=levels, starts=starts)


def as_codes(facts: DatasetColumns, ranged: Attribute, most: int) -> Attribute | None:
    """Encode a column of whole numbers value by value, since they may be ids of cameras or stores.

    Dates are encoded day by day, since one bad day would be lost in its month.

    Args:
        facts: The dataset's columns.
        ranged: The column as `coded` encoded it.
        most: The most distinct values to allow.

    Returns:
        The attribute, or None unless `ranged` is metadata in ranges that could be such ids or days.
    """
    name = ranged.name
    if name in facts.dates:
        days = period_column(name, "day")
        distinct = len(facts.codes_of(days)[1])
        if not len(ranged.levels) < distinct <= len(facts.ids) / 2:
            return None
        return coded(facts, days, quantiles=(), most_values=most, most_numbers=0)
    is_in_ranges = ranged.starts[:1] == [-np.inf] and name in facts.metadata
    if not is_in_ranges or name in facts.truth_columns or plain_name(name) in _BOOKKEEPING:
        return None
    numbers = facts.of_samples(name).to_numpy(dtype=float, na_value=np.nan)
    if (numbers % 1 > 0).any():
        return None
    codes, values = pd.factorize(numbers, sort=True)
    if len(values) > min(most, len(numbers) / _LEAST_PER_CODE):
        return None
    levels: list[Atom] = [OneOf(name, [plain_value(each)]) for each in values.tolist()]
    narrow = np.where(codes < 0, len(levels), codes).astype(np.uint16)
    return Attribute(name=name, of_objects=False, codes=narrow, levels=levels, starts=[])


def _ranges(
    name: str, numbers: Floats, quantiles: Sequence[float], most: int
) -> tuple[Ints, list[Atom], list[float]]:
    known = np.isfinite(numbers)
    ordered = np.sort(numbers[known])
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    levels: list[Atom]
    if len(distinct) <= most:
        starts = distinct.tolist()
        levels = [OneOf(name, [plain_value(each)]) for each in starts]
    else:
        edges = readable_edges(ordered, quantiles)
        starts = [-np.inf, *edges]
        levels = [Between(name, *map(_plain, ends)) for ends in pairwise([None, *edges, None])]
    codes = np.zeros(len(numbers), dtype=np.uint8)
    for start in starts[1:]:  # a few passes beat a binary search for each row
        codes += numbers >= start
    if not known.all():
        codes[~known] = len(levels)
        levels.append(OneOf(name, [None]))
    return codes, levels, starts


def _periods(name: str, days: Days, most: int) -> tuple[Ints, list[Atom], list[str]]:
    edges = calendar_edges(days, most)
    codes = np.searchsorted(np.array(edges, dtype=days.dtype), days, side="right")
    levels: list[Atom] = [Between(name, *ends) for ends in pairwise([None, *edges, None])]
    if not edges:  # a range with no end would not be one of dates
        levels = [Between(name, str(np.nanmin(days)))]
    if np.isnat(days).any():
        codes[np.isnat(days)] = len(levels)
        levels.append(OneOf(period_column(name, "day"), [None]))
    return codes, levels, ["", *edges]


def _values(name: str, codes: Ints, values: pd.Index, most: int) -> tuple[Ints, list[Atom]]:
    if len(values) <= most:
        return codes, [OneOf(name, [plain_value(each)]) for each in values]
    counts = np.bincount(codes)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    renumbered = np.full(len(values), len(kept))
    renumbered[kept] = np.arange(len(kept))
    return renumbered[codes], [OneOf(name, [plain_value(values[at])]) for at in kept]


def _plain(end: float | str | None) -> float | str | None:
    return int(end) if isinstance(end, float) and end.is_integer() and abs(end) < 2**53 else end


def offered_attributes(facts: DatasetColumns, without: str | None = None) -> list[str]:
    """Return the name of every column that could describe a slice, except `without`."""
    dates = (name for name in facts.dates if plain_name(name) not in _BOOKKEEPING)
    columns = dict.fromkeys([*facts.informative_columns, *dates])
    own = sorted(columns, key=lambda name: plain_name(name) in _BOOKKEEPING)
    of_texts = facts.text_attributes
    derived = [name for name in facts.derived if name not in (*IMAGE_MEASURES, *of_texts)]
    measures = [name for name in facts.derived if name in IMAGE_MEASURES]
    measures = measures if facts.can_measure_images else []
    offered = (*own, *facts.informative_object_columns, *derived, *measures, *of_texts)
    # Of two attributes that pick the same rows the earlier wins, and a cluster says the least.
    return sorted((name for name in offered if name != without), key=facts.clusters.__contains__)


def usual_attributes(facts: DatasetColumns, without: str | None = None) -> list[str]:
    """Return the names of the columns that discovery searches by default, except `without`.

    Reading every image takes time, so measures of the images are used only if there is no metadata.
    """
    offered = offered_attributes(facts, without)
    has_metadata = any(
        plain_name(name) not in _BOOKKEEPING and name not in facts.truth_columns
        for name in offered
        if name in facts.metadata
    )
    left_out = {*_IMPLIED_BY_AREA, *(IMAGE_MEASURES if has_metadata else ())}
    return [name for name in offered if name in facts.metadata or name not in left_out]
