"""Picking the single values and words at which a figure seems to collapse.

Discovery confirms on half of the samples, which is too few for a small slice. Values and words can
be counted in advance, so each may be tested on all of its samples, with a correction for them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.slices.attributes import Attribute
from slicewise.core.analysis.slices.discovery import COLLAPSE, Discovery
from slicewise.core.analysis.slices.grade_losses import grade_losses
from slicewise.core.analysis.slices.word_attributes import whole_word
from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.model.conditions import Condition, Contains
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.texts.inputs import TEXT_WORDS
from slicewise.core.model.texts.words import WordIndex, within_budget
from slicewise.core.parallel import cached_property
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.tasks.metrics import Metric

_MOST_SUSPECTS = 20  # of one kind, in one figure
_MOST_BYTES = 10_000_000  # of a column's texts; beyond that, a random part is read


class Suspect(NamedTuple):
    """A value or a word whose loss is worth a test.

    Attributes:
        condition: What picks its samples.
        among: The number of slices that it was picked from, which its test is corrected for.
        is_of_content: Whether it is a word or another trait of the inputs' texts.
    """

    condition: Condition
    among: int
    is_of_content: bool


@dataclass(frozen=True, eq=False)
class Losses:
    """What each sample of a dataset lost in one figure.

    Attributes:
        metric: The figure.
        units: Each sample's weight in it, which is 0 outside the suite.
        lost: Each sample's loss, times that weight.
        level: The mean loss above which a loss is large.
    """

    metric: Metric
    units: Floats
    lost: Floats
    level: float

    def without(self, samples: Bools) -> "Losses":
        """Return the losses of all but the marked samples."""
        units, lost = (np.where(samples, 0, each) for each in (self.units, self.lost))
        return replace(self, units=units, lost=lost)

    def standing_out(self, sums: Sequence[Floats], *, is_of_content: bool) -> tuple[Ints, Floats]:
        """Return the places of the slices whose loss is large and unusual, and how bad each is.

        Args:
            sums: Each slice's sums of `units`, of `lost` and of the squares of `lost`.
            is_of_content: Whether they are slices of texts, of which only a collapse counts.
        """
        units, lost, squares = sums
        elsewhere = ratio(self.lost.sum() - lost, self.units.sum() - units)
        excess = ratio(lost, units) - np.maximum(elsewhere, 0)
        # Among thousands of words, chance alone gives some a loss of the safeguards' width.
        least = COLLAPSE if is_of_content and not self.metric.may_double else self.level
        # A loss this near to the level cannot be shown, so its test is spared. That of a grade
        # takes resampling, and counts only if it survives the correction.
        errors = 1 if self.metric.is_pass_rate and not is_of_content else 2
        may_be_shown = lost - self.level * units > errors * np.sqrt(squares)
        places = np.flatnonzero((excess > least) & may_be_shown)
        return places, excess[places] * np.sqrt(units[places])


def losses_of(pair: Pair, scope: Scope, pass_rate: Metric) -> Iterator[Losses]:
    """Yield the losses in the pass rate, and then those in each grade, such as an error's size."""
    model, width, size = pair.baseline, scope.rules.safeguard_width, len(scope.dataset)

    def weighted(samples: Ints, values: Floats | float) -> Floats:
        every = np.zeros(size)
        every[samples] = values
        return every if model.weights is None else every * model.weights

    samples = scope.samples
    units, lost = model.units[samples], (pair.broken - pair.fixed)[samples]
    yield Losses(pass_rate, weighted(samples, units), weighted(samples, lost), width)
    for graded in grade_losses(pair.models, samples, width):
        own_units, own_lost = (weighted(graded.samples, each) for each in (1, graded.losses))
        yield Losses(graded.metric, own_units, own_lost, graded.level)


class Suspects:
    """Looks through the values and the words that a discovery searched."""

    def __init__(self, discovery: Discovery, scope: Scope) -> None:
        self._discovery, self._scope = discovery, scope
        self._facts = columns_of(scope.dataset)

    def in_losses(self, losses: Losses) -> list[Suspect]:
        """Return the metadata's values, then the texts' traits and their words, the worst first."""
        if not (losses.lost > 0).any():
            return []
        truths, of_content = self._facts.truth_columns, self._discovery.of_content
        columns = [a for a in self._discovery.columns if not (a.of_objects or a.name in truths)]
        plain = [each for each in columns if each.name not in of_content]
        traits = [each for each in columns if each.name in of_content]
        return [
            *self._values(plain, losses, is_of_content=False),
            *self._values(traits, losses, is_of_content=True),
            *self._words(losses),
        ]

    def _values(
        self, columns: Sequence[Attribute], losses: Losses, *, is_of_content: bool
    ) -> list[Suspect]:
        changed = np.flatnonzero(losses.lost)
        lost, among = losses.lost[changed], 0
        found: list[tuple[float, Condition]] = []
        for column in columns:
            size = len(column.levels)
            units = _sums(column.codes, losses.units, size)
            sums = (_sums(column.codes[changed], each, size) for each in (lost, lost**2))
            places, badness = losses.standing_out([units, *sums], is_of_content=is_of_content)
            found += zip(badness.tolist(), (column.levels[at] for at in places), strict=True)
            among += int(np.count_nonzero(units))
        found.sort(key=lambda each: -each[0])
        return [Suspect(level, among, is_of_content) for _, level in found[:_MOST_SUSPECTS]]

    def _words(self, losses: Losses) -> list[Suspect]:
        found: list[tuple[float, str, int]] = []
        for name, (read, index) in self._indexes.items():
            terms = np.column_stack([losses.units[read], losses.lost[read], losses.lost[read] ** 2])
            places, badness = losses.standing_out(list(terms.T @ index.held), is_of_content=True)
            found += [(bad, name, at) for bad, at in zip(badness, places, strict=True)]
        found.sort(key=lambda each: -each[0])
        among, suspects = sum(len(index.words) for _, index in self._indexes.values()), []
        for _, name, at in found[:_MOST_SUSPECTS]:
            word = whole_word(self._facts.text_of(name), *self._indexes[name], at)
            suspects.append(Suspect(Contains(name, [word]), among, is_of_content=True))
        return suspects

    @cached_property
    def _indexes(self) -> dict[str, tuple[Ints, WordIndex]]:
        """For each column of input texts, the samples that were read and their words."""
        indexes = {}
        for name in self._facts.input_texts if TEXT_WORDS in self._discovery.attributes else ():
            texts = self._facts.text_of(name).texts
            read = within_budget(texts, self._scope.samples, _MOST_BYTES)
            indexes[name] = read, WordIndex.of(texts.take(read), LEAST_GROUPS)
        return indexes


def _sums(codes: Ints, values: Floats, size: int) -> Floats:
    """Return the sum of the values with each of the first `size` codes."""
    return np.asarray(np.bincount(codes, values, size)[:size], dtype=np.float64)
