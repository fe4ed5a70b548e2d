"""Changes to a text: letter case, spacing, typos and swapped terms.

In each function, `share` is the share of the possible places that change, and `random` chooses
them. At least one place changes, if there is any.
"""

import re
from collections.abc import Callable, Sequence
from random import Random

_WORD = re.compile(r"[^\W\d_]+")
_GAP = re.compile(r"\s+")
_LEAST_FOR_A_TYPO = 4


def other_case(text: str, share: float, random: Random) -> str:
    """Put a share of the words in capitals, or in lower case if they are in capitals.

    >>> other_case("Call the FBI", 1, Random(0))
    'CALL THE fbi'
    """
    words = [word for word in _WORD.finditer(text) if word[0].upper() != word[0].lower()]

    def switch(word: str) -> str:
        return word.lower() if word.isupper() else word.upper()

    return _replaced(text, words, share, random, switch)


def wider_gaps(text: str, share: float, random: Random) -> str:
    """Add a space to a share of the gaps. A text with no gap gets a space at each end."""
    gaps = list(_GAP.finditer(text))
    return _replaced(text, gaps, share, random, "{} ".format) if gaps else f" {text} "


def with_typos(text: str, share: float, random: Random) -> str:
    """Drop, double or swap a letter in a share of the words of four letters or more."""

    def slip(word: str) -> str:
        at = 1 + _random_below(len(word) - 2, random)  # readers go by the first letter, so it stays
        head, one, other, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
        slips = [other, one + one + other]  # the letter dropped, and doubled
        if one != other:
            slips.append(other + one)
        return head + slips[_random_below(len(slips), random)] + tail

    words = [word for word in _WORD.finditer(text) if len(word[0]) >= _LEAST_FOR_A_TYPO]
    return _replaced(text, words, share, random, slip)


def with_terms_swapped(
    text: str, pairs: Sequence[Sequence[str]], share: float, random: Random
) -> str:
    """Replace a share of the terms in `pairs` with their partners, keeping their capitals.

    >>> with_terms_swapped("He told her: the HERO is he.", [("he", "she")], 1, Random(0))
    'She told her: the HERO is she.'
    """
    others = {b.casefold(): a for a, b in pairs} | {a.casefold(): b for a, b in pairs}
    terms = sorted({term for pair in pairs for term in pair}, key=len, reverse=True)
    found = re.finditer("|".join(map(_whole_term_pattern, terms)), text, re.IGNORECASE)

    def swap(term: str) -> str:
        other = others.get(term.casefold(), term)
        if term in terms or not term[0].isupper():
            return other
        return other.upper() if term.isupper() and len(term) > 1 else other[0].upper() + other[1:]

    return _replaced(text, list(found), share, random, swap)


def _whole_term_pattern(term: str) -> str:
    """Return a regex for a term as a whole word, or anywhere if it is Chinese or Japanese.

    Those languages put no spaces around a word.
    """
    unspaced = re.match("[\u3040-\u30ff\u3400-\u9fff]", term)
    return re.escape(term) if unspaced else rf"(?<!\w){re.escape(term)}(?!\w)"


def _replaced(
    text: str,
    places: list[re.Match[str]],
    share: float,
    random: Random,
    replace: Callable[[str], str],
) -> str:
    """Return the text with `replace` applied to a random share of the matches in `places`."""
    shuffled = sorted(places, key=lambda _: random.random())
    chosen = shuffled[: max(round(share * len(places)), 1)]
    # From the end of the text, so that the earlier positions stay valid.
    for place in sorted(chosen, key=lambda each: -each.start()):
        text = text[: place.start()] + replace(place[0]) + text[place.end() :]
    return text


def _random_below(count: int, random: Random) -> int:
    """Return a random whole number from 0 to `count - 1`.

    It avoids `randrange`, since only `random` is promised to stay the same in later Pythons.
    """
    return int(random.random() * count)
