"""Small pieces of the sentences in notes and errors."""

from collections.abc import Iterable, Sequence
from itertools import islice


def quoted(value: object) -> str:
    """Show a user's value on one line, cut if it is long."""
    text = repr(str(value) if isinstance(value, str) else value)
    return text if len(text) <= 120 else f"{text[:117]}..."


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "sample"), counted(2500, "box")
    ('1 sample', '2,500 boxes')
    """
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("ry"):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("x", "s")) else f"{noun}s"


def upper_first(text: str) -> str:
    """Unlike `str.capitalize`, leave the rest as it is: it may hold a name, or AP."""
    return text[0].upper() + text[1:]


def lower_first(text: str) -> str:
    """Make a sentence part of another. A first word that is a name or an acronym stays as it is.

    >>> lower_first("Its AP is low."), lower_first("AP is low."), lower_first("Model.csv: no")
    ('its AP is low.', 'AP is low.', 'Model.csv: no')
    """
    word = text.partition(" ")[0]
    return text[0].lower() + text[1:] if word.isalpha() and word.istitle() else text


def shortened(text: object, most: int) -> str:
    """
    >>> shortened("one\\n two three", 8)
    'one two…'
    """
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def short_name(name: str, most: int = 24) -> str:
    """Cut in the middle, since the names of two models often differ only at the end.

    >>> short_name("resnet50-finetuned-2026-11-30-seed17")
    'resnet50-fi…11-30-seed17'
    """
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def examples(values: Iterable[object], most: int = 5) -> str:
    """
    >>> examples("abcd", most=2)
    "'a', 'b' and more"
    """
    first = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + " and more" * (len(first) > most)


def listed(parts: Sequence[str]) -> str:
    """Join some phrases as a sentence does.

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
