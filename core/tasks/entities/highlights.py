"""Marks the entities in a sentence, for the view on Samples."""

import pandas as pd

from slicewise.core.tasks.passages import Piece, Span

_CONTEXT = 60  # characters on each side of the entity in question
_CUT = Piece("\N{HORIZONTAL ELLIPSIS}")


def highlighted(text: str, entities: pd.DataFrame, around: Span | None) -> list[Piece]:
    """Return a text in pieces, with each entity marked. One inside another follows in brackets.

    Args:
        text: The sentence. If it is empty, the entities are only listed.
        entities: The `class`, `entity`, `start`, `end` and `mark` of each.
        around: The characters to show the surroundings of, or None for the whole text.
    """
    first, last = 0, len(text)
    if around is not None and text:
        first = text.rfind(" ", 0, max(around[0] - _CONTEXT, 0)) + 1
        first = max(first, around[0] - 2 * _CONTEXT)
        space = text.find(" ", around[1] + _CONTEXT)
        last = min(len(text) if space < 0 else space, around[1] + 2 * _CONTEXT)
        entities = entities[(entities["end"] > first) & (entities["start"] < last)]
    pieces, at = [_CUT] if first else [], first
    outer_first = entities.sort_values(["start", "end"], ascending=[True, False])
    for each in outer_first.to_dict("records"):
        marked = Piece(each["entity"], each["mark"], each["class"])
        if each["start"] < at and pieces not in ([], [_CUT]):
            pieces += [Piece(" ("), marked, Piece(")")]
        else:
            pieces += [Piece(text[at : each["start"]] if text else " "), marked]
        at = max(at, each["end"])
    return [*pieces, Piece(text[at:last]), *([_CUT] if max(at, last) < len(text) else [])]
