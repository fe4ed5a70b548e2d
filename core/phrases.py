"""Helpers that word notes and errors: quoting, plurals, lists and shortening."""

from collections.abc import Iterable, Sequence
from itertools import islice


def quoted(value: object) -> str:
    """Return the `repr` of a user's value, cut to 120 characters."""
    text = repr(str(value) if isinstance(value, str) else value)
    return text if len(text) <= 120 else f"{text[:117]}..."


def counted(count: int, noun: str) -> str:
    """Return a count followed by its noun, in the singular or the plural.

    >>> counted(1, "sample"), counted(2500, "box")
    ('1 sample', '2,500 boxes')
    """
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    """Return the plural of a regular English noun."""
    if noun.endswith(("ry", "ty")):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("x", "s")) else f"{noun}s"


def upper_first(text: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, this keeps a later name or acronym.

    >>> upper_first("recall of AP"), upper_first("mIoU fell")
    ('Recall of AP', 'mIoU fell')
    """
    return text if text[1:2].isupper() else text[0].upper() + text[1:]


def lower_first(text: str) -> str:
    """Lower a sentence's first letter, so that it can be a part of another sentence.

    A first word that is an acronym, or has more than letters as a file name does, stays as it is.

    >>> lower_first("Its AP is low."), lower_first("AP is low."), lower_first("Model.csv: no")
    ('its AP is low.', 'AP is low.', 'Model.csv: no')
    """
    word = text.partition(" ")[0]
    return text[0].lower() + text[1:] if word.isalpha() and word.istitle() else text


def shortened(text: object, most: int) -> str:
    """Return a text on one line, cut to `most` characters with an ellipsis if it is longer.

    >>> shortened("one\\n two three", 8)
    'one two…'
    """
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def short_name(name: str, most: int = 24) -> str:
    """Shorten a name to `most` characters by cutting out its middle.

    The end is kept because the names of two models often differ only there.

    >>> short_name("resnet50-finetuned-2026-11-30-seed17")
    'resnet50-fi…11-30-seed17'
    """
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def examples(values: Iterable[object], most: int = 5) -> str:
    """Quote the first `most` values, and add "and more" if there are others.

    >>> examples("abcd", most=2)
    "'a', 'b' and more"
    """
    first = [quoted(value) for value in islice(values, most + 1)]
    shown = ", ".join(first[:most])
    return f"{shown} and more" if len(first) > most else shown


def listed(parts: Sequence[str]) -> str:
    """Join one or more phrases with commas and a final "and".

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
