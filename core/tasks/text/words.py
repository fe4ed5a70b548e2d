"""Splitting a text of any script into the words that ROUGE counts."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af"
)
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def composed(text: str) -> str:
    """Return the text with each accent written in one way, whichever system saved it."""
    return unicodedata.normalize("NFC", text)


def words_of(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case. On ASCII they are rouge-score's.

    In a script with no spaces, each letter is a word. Accents and vowel signs belong to their word.

    >>> words_of("It's 2.5 Crèmes, мир: Max很好。")
    ['it', 's', '2', '5', 'crèmes', 'мир', 'max', '很', '好']
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    lowered = text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i")  # from the Turkish capital
    return _any_word().findall(composed(lowered))


def is_unspaced(texts: Iterable[str]) -> bool:
    """Return whether texts are mostly in a script that has no spaces between words, and have few.

    >>> is_unspaced(["今天天气很好"]), is_unspaced(["今天 天气 很 好"]), is_unspaced(["fine"])
    (True, False, False)
    """
    text = " ".join(texts)
    letters = len(re.findall(f"[{_UNSPACED}]", text))
    return letters > max(len(text) / 2, 4 * len(text.split()))


@cache
def _any_word() -> re.Pattern[str]:
    """Return the pattern of a word in any script, with its combining marks.

    Python's `\\w` leaves out those marks, and has no class for them.
    """
    characters = map(chr, range(sys.maxunicode // 8))  # the later planes hold no marks of a script
    marks = "".join(each for each in characters if unicodedata.category(each).startswith("M"))
    letter = rf"[^\W_{_UNSPACED}]"
    return re.compile(rf"(?=\w)[{_UNSPACED}][{marks}]*|{letter}(?:{letter}|[{marks}])*")
