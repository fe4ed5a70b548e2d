"""The words that set some texts apart from the others."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.texts.words import WordIndex, completed, is_unspaced
from slicewise.core.stats.standing_out import standing_out

_LEAST_SHARE, _LEAST_RATIO = 0.04, 3.0
_MOST_TRIED = 40
# These go with a style, and name no subject. In other languages the ratio alone keeps most out.
_FUNCTION_WORDS = {
    *["the", "an", "and", "or", "but", "of", "in", "on", "at", "to", "for", "from", "with", "by"],
    *["as", "is", "are", "was", "were", "be", "been", "has", "have", "had", "do", "does", "did"],
    *["it", "its", "this", "that", "he", "his", "she", "her", "they", "their", "we", "our", "my"],
    *["me", "you", "your", "will", "would", "can", "after", "over", "about", "into", "if", "so"],
}
_LEAST_STEM, _LONGEST_ENDING = 3, 3


@dataclass(frozen=True, slots=True, kw_only=True)
class TellingWord:
    """A word that is far more common in some texts than in the others.

    Attributes:
        word: The word, in lower case.
        here: The share of those texts that contain it.
        elsewhere: The share of the others that do.
    """

    word: str
    here: float
    elsewhere: float


class Vocabulary:
    """The words of some texts, ready to describe any part of those texts.

    Attributes:
        index: Which text contains which word.
    """

    def __init__(self, texts: pa.ChunkedArray) -> None:
        self._texts, self.index = texts, WordIndex.of(texts, 3)
        self._totals = self._counts(None)

    def _counts(self, rows: Ints | None) -> Ints:
        held = self.index.held if rows is None else self.index.held[rows]
        return np.bincount(held.indices, minlength=len(self.index.words))

    def telling(
        self, inside: Bools, most: int, besides: tuple[str, ...] = ()
    ) -> dict[int, TellingWord]:
        """Return the words that best set some texts apart, by their columns in `index`.

        Args:
            inside: A mask of the texts.
            most: The most words to return.
            besides: Words that are known already. Like each chosen one, they rule out their other
                forms, so that "price" is not followed by "prices".
        """
        rows = np.flatnonzero(inside)
        own, others = self._counts(rows), len(inside) - len(rows)
        rest = self._totals - own
        ranked = standing_out(
            own, len(rows), rest, others, least_share=_LEAST_SHARE, least_ratio=_LEAST_RATIO
        )
        found: dict[int, TellingWord] = {}
        known = list(besides)
        for at in list(ranked)[:_MOST_TRIED]:
            word = self.index.words[at]
            if not has_meaning(word) or any(_is_a_form_of(word, each) for each in known):
                continue
            if is_unspaced(word):
                holders = rows[self.index.held[rows][:, [at]].nonzero()[0]]
                word = completed(word, self._texts.take(holders))
            known.append(word)
            found[at] = TellingWord(
                word=word, here=float(own[at] / len(rows)), elsewhere=float(rest[at] / others)
            )
            if len(found) == most:
                break
        return found


def has_meaning(word: str) -> bool:
    """Return whether a word could describe a subject, as a number or "the" cannot."""
    return not word.isdigit() and word not in _FUNCTION_WORDS


def _is_a_form_of(word: str, other: str) -> bool:
    shorter, longer = sorted((word, other), key=len)
    if is_unspaced(word):
        return shorter in longer
    has_an_ending = len(shorter) >= _LEAST_STEM and len(longer) - len(shorter) <= _LONGEST_ENDING
    return word == other or (has_an_ending and longer.startswith(shorter))
