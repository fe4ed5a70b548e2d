"""Texts of a sample defined in Python, with their `TextSegment`s marked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from slicewise.core.model.python_objects import KIND, Described, annotations_in, label_of, text_at
from slicewise.pages.widgets.text import plain

_MOST_SEGMENTS = 300


def marked_texts(value: Any, holders: Sequence[Any], colour: str, longest: int) -> Iterator[str]:
    """Yield as Markdown each text that a value has segments in, with those marked.

    Args:
        value: A ground truth or a model's answer.
        holders: Where to look for the field that a segment names, in order.
        colour: The colour of the marks, as `#rrggbb`.
        longest: How many characters of a text to show.
    """
    by_field = defaultdict(list)
    for each in annotations_in(value):
        if each[KIND] == "TextSegment":
            by_field[str(each.get("text_field"))].append(each)
    for name, segments in by_field.items():
        found = (text_at(holder, name) for holder in holders)
        if (text := next((each for each in found if each is not None), None)) is None:
            yield f":gray[Segments name the field {plain(name)}, which holds no text.]"
        else:
            marked = _marked(text[:longest], segments[:_MOST_SEGMENTS], colour)
            yield f":gray[{plain(name)}:] {marked}" + ("…" if len(text) > longest else "")


def _marked(text: str, segments: Sequence[Described], colour: str) -> str:
    """Mark what any segment covers, and put each one's caption at its end. They may overlap."""
    spans = [
        (max(each["start"], 0), min(each["end"], len(text)), label_of(each))
        for each in segments
        if isinstance(each.get("start"), int) and isinstance(each.get("end"), int)
    ]
    spans = [(start, end, caption) for start, end, caption in spans if start < end]
    pieces = []
    for left, right in pairwise(sorted({0, len(text), *(at for s in spans for at in s[:2])})):
        piece = plain(text[left:right].replace("\n", " "))
        if any(start <= left < end for start, end, _ in spans):
            piece = f':color[{piece}]{{background="{colour}55"}}'
        pieces.append(piece)
        pieces += [f":gray-badge[{plain(c)}]" for _, end, c in spans if end == right and c]
    return "".join(pieces)
