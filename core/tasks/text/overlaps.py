"""Compares one answer with its references: ROUGE, and the edits of words and of characters.

RapidFuzz is imported where it is used, since every command loads this module.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from slicewise.core.tasks.passages import Piece
from slicewise.core.tasks.text.words import words_of


class Edits(NamedTuple):
    """The fewest changes that turn a reference into an answer, and that reference's length."""

    substituted: int
    deleted: int
    inserted: int
    length: int

    @property
    def rate(self) -> float:
        """The changes for each word or character of the reference."""
        return (self.substituted + self.deleted + self.inserted) / max(self.length, 1)


def rouges(references: Sequence[str], answer: str) -> list[float]:
    """Return the best F-measure of ROUGE-L, ROUGE-1 and ROUGE-2 over the references.

    >>> rouges(["the cat sat", "a dog"], "The cat ran off now")
    [0.5, 0.5, 0.3333333333333333]
    """
    from rapidfuzz.distance import LCSseq

    said, figures = words_of(answer), []
    for true in map(words_of, references):
        in_order = LCSseq.similarity(*_numbered(true, said))
        figures.append(
            (
                2 * in_order / max(len(true) + len(said), 1),
                _shared_share(true, said),
                _shared_share(list(pairwise(true)), list(pairwise(said))),
            )
        )
    return [max(each) for each in zip(*figures, strict=True)]


def _shared_share(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> float:
    """Return the F-measure of two texts' items, each counted as often as both texts have it."""
    left, shared = Counter(ours), 0
    for item in theirs:
        if count := left.get(item):
            left[item] = count - 1
            shared += 1
    return 2 * shared / max(len(ours) + len(theirs), 1)


def _numbered(*texts: Sequence[str]) -> list[list[int]]:
    """Number the words, as RapidFuzz is quickest on small numbers and would compare hashes."""
    numbers: dict[str, int] = {}
    return [[numbers.setdefault(word, len(numbers)) for word in words] for words in texts]


def word_edits(reference: str, answer: str) -> Edits:
    """Return the edits of words, which are parted by white space.

    >>> word_edits("the cat sat", "the cat sits down")
    Edits(substituted=1, deleted=0, inserted=1, length=3)
    """
    from rapidfuzz.distance import Levenshtein

    true, said = _numbered(reference.split(), answer.split())
    kinds = Counter(each.tag for each in Levenshtein.editops(true, said))
    return Edits(kinds["replace"], kinds["delete"], kinds["insert"], len(true))


def character_edits(references: Sequence[str], answer: str) -> tuple[int, int]:
    """Return the edits of characters against the closest reference, and that one's length."""
    from rapidfuzz.distance import Levenshtein

    # The hint lets long texts that are alike be compared in a narrow band.
    counts = [(Levenshtein.distance(own, answer, score_hint=64), len(own)) for own in references]
    return min(counts, key=lambda each: each[0] / max(each[1], 1))


def aligned_words(reference: str, answer: str) -> list[Piece]:
    """Return a piece for each word, paired with the reference's as `word_edits` pairs them.

    >>> [(each.instead_of, each.text) for each in aligned_words("a b c", "a x")]
    [('', 'a'), ('b', 'x'), ('c', '')]
    """
    from rapidfuzz.distance import Levenshtein

    true, said = reference.split(), answer.split()
    pieces = []
    for kind, a, b, c, d in Levenshtein.opcodes(*_numbered(true, said)).as_list():
        if kind == "equal":
            pieces += [Piece(word) for word in said[c:d]]
        else:
            pairs = zip(said[c:d] or [""] * (b - a), true[a:b] or [""] * (d - c), strict=True)
            pieces += [Piece(word, "wrong", instead_of=lacked) for word, lacked in pairs]
    return pieces
