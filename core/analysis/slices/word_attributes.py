"""Attributes that say whether a text contains a word, for the words that seem to matter."""

import numpy as np

from slicewise.core.analysis.slices.attributes import Attribute
from slicewise.core.arrays import Floats, Ints
from slicewise.core.model.conditions import Contains
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.model.texts.inputs import TEXT_WORDS
from slicewise.core.model.texts.words import completed
from slicewise.core.stats.screening import telling_features

_TEXTS_PROBED = 200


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
        for at in picked:
            holders = read[index.held[:, [at]].nonzero()[0]]
            spread = holders[:: len(holders) // _TEXTS_PROBED + 1]
            word = completed(index.words[at], column.texts.take(spread))
            attributes.append(
                Attribute(
                    name=TEXT_WORDS,
                    of_objects=False,
                    codes=(~column.containing(word)).astype(np.uint16),
                    levels=[Contains(name, [word])],
                    starts=[],
                )
            )
    return attributes, scored
