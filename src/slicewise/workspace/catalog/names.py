"""The names that people give to models, datasets, test cases and suites."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted

_LONGEST = 200


def checked_name(name: str, kind: str) -> str:
    """Return a name without its surrounding spaces. `kind` says what it names, for messages.

    Raises:
        SlicewiseError: If it is empty, is over 200 characters long, or has control characters.
    """
    name = name.strip()
    if not name:
        raise SlicewiseError(f"Give the {kind} a name.")
    if len(name) > _LONGEST or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise SlicewiseError(
            f"{quoted(name)} cannot name a {kind}. Use one line of up to {_LONGEST} characters."
        )
    return name


def fitted_name(text: str) -> str:
    """Turn arbitrary text, such as a cell's value, into one line short enough for a name."""
    line = "".join(char if char.isprintable() else " " for char in text).strip()
    return line if len(line) <= _LONGEST - 10 else f"{line[: _LONGEST - 13]}..."


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, `name (2)`, `name (3)` and so on."""
    yield name
    yield from (f"{name} ({number})" for number in count(2))


def checked_tags(tags: Iterable[str]) -> set[str]:
    """Return some tags without their surrounding spaces. A single text is one tag.

    Raises:
        SlicewiseError: If one is not text, or could not be a name.
    """
    given = [tags] if isinstance(tags, str) else list(tags)
    if wrong := [each for each in given if not isinstance(each, str)]:
        raise SlicewiseError(f"A tag is text, and {quoted(wrong[0])} is not.")
    return {checked_name(each, "tag") for each in given}
