"""The tags of a model or a suite, which are kept in its JSON beside its metadata or its rules."""

from collections.abc import Iterable, Mapping
from typing import Any

_KEY = "$tags"


def tags_in(document: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the tags in a row's JSON. A bundle may bring anything, so only text is returned."""
    stored = document.get(_KEY)
    return tuple(each for each in stored if isinstance(each, str)) if type(stored) is list else ()


def without_tags(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row's JSON without its tags."""
    return {key: value for key, value in document.items() if key != _KEY}


def with_tags(document: Mapping[str, Any], tags: Iterable[str]) -> dict[str, Any]:
    """Return a row's JSON with these tags in place of its own."""
    listed = sorted(tags)
    return without_tags(document) | ({_KEY: listed} if listed else {})
