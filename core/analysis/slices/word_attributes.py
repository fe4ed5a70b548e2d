"""Attributes that say whether a text contains a word, for the words that seem to matter."""

from itertools import islice

import numpy as np

from slicewise.core.analysis.slices.attributes import Atom, Attribute
from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Contains
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.model.texts.inputs import TEXT_WORDS, TextColumn
from slicewise.core.model.texts.telling_words import has_meaning
from slicewise.core.model.texts.words import WordIndex, completed, within_budget
from slicewise.core.phrases import quoted
from slicewise.core.stats.screening import telling_features

_TEXTS_PROBED = 200
_MOST_BYTES = 2_000_000  # that are read to find the commonest words


def word_attributes(
    facts: DatasetColumns, owners: Ints, losses: Floats, level: float | None, weights: Floats | None
) -> tuple[list[Attribute], int]:
    """Score every common word of the input texts, and return an attribute for each of the worst.

    The losses choose the words, so the rows must all be of the half that is searched.

    Args:
        facts: The dataset's columns.
        owners: The sample of each row.
        losses: How bad each row is.
        level: The mean loss that a word's rows must exceed, or None to compare only with the rest.
        weights: Each row's weight, if the means are weighted.

    Returns:
        The attributes, and the number of words that were scored.
    """
    attributes, scored = [], 0
    for name in facts.input_texts:
        column = facts.text_of(name)
        read, index = column.index(np.flatnonzero(np.bincount(owners)))
        places = np.full(len(facts.ids), -1)
        places[read] = np.arange(len(read))
        rows = np.flatnonzero(places[owners] >= 0)
        own_weights = None if weights is None else weights[rows]
        picked, count = telling_features(
            index.held, places[owners[rows]], losses[rows], level, own_weights
        )
        scored += count
        words = (whole_word(column, read, index, at) for at in picked)
        attributes += [_attribute(facts, name, word) for word in words]
    return attributes, scored


def whole_word(column: TextColumn, read: Ints, index: WordIndex, at: int) -> str:
    """Return the word at some place in an index of the rows `read`, as a reader would know it."""
    holders = read[index.held[:, [at]].nonzero()[0]]
    spread = holders[:: len(holders) // _TEXTS_PROBED + 1]
    return completed(index.words[at], column.texts.take(spread))


def commonest_words(facts: DatasetColumns, most: int) -> list[Attribute]:
    """Return an attribute for each of the commonest words of the first input text.

    Raises:
        SlicewiseError: If no text has a word.
    """
    name = facts.input_texts[0]
    texts = facts.text_of(name).texts
    index = WordIndex.of(texts.take(within_budget(texts, np.arange(len(texts)), _MOST_BYTES)), 1)
    order = np.argsort(-index.held.sum(axis=0), kind="stable")
    words = list(islice(filter(has_meaning, (index.words[at] for at in order)), most))
    if not words:
        raise SlicewiseError(f"Column {quoted(name)} has no words. Choose another attribute.")
    return [_attribute(facts, name, word) for word in words]


def _attribute(facts: DatasetColumns, column: str, word: str) -> Attribute:
    codes = (~facts.text_of(column).containing(word)).astype(np.uint16)
    levels: list[Atom] = [Contains(column, [word])]
    return Attribute(name=TEXT_WORDS, of_objects=False, codes=codes, levels=levels, starts=[])
