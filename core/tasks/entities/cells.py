"""Parses the cell of one sentence's entities: a tag for each token, or spans of characters."""

import json
import math
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from slicewise.core.messages import option_hint
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.lists import listed
from slicewise.core.readers.columns.roles import plain_name
from slicewise.core.readers.tables.tag_forms import TAG, usual_tags
from slicewise.core.tasks.passages import Span

_STARTS = ("start", "startchar", "startoffset", "charstart", "begin")
_ENDS = ("end", "endchar", "endoffset", "charend")
_TYPES = ("label", "type", "entitygroup", "entitytype", "tag", "labels", "category", "entity")
_SCORES = ("score", "confidence", "probability")
_NUMBERED = re.compile(r"(?:LABEL_)?([0-9]+)")  # as Hugging Face calls a tag that has no name
_SEPARATORS = re.compile(r"[\s,;|]+")
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
_LEAST_SENTENCES = 5
_HOW = (
    'Give a tag for each token, such as ["O", "B-PER"], or spans such as '
    '[{"start": 0, "end": 4, "label": "PER"}].'
)


class CellError(ValueError):
    """A cell holds no entities that can be read. The only argument says how to mend it."""


class Entity(NamedTuple):
    """An entity, from its first token or character to after its last."""

    start: int
    end: int
    type: str
    score: float | None = None


class Tagged(NamedTuple):
    """The entities of one sentence.

    Attributes:
        tokens: The number of tags, if the entities count tokens. None if they count characters.
    """

    entities: list[Entity]
    tokens: int | None

    def packed(self) -> str:
        """Return the JSON that is stored, which `unpacked` reads."""
        return _ENCODER.encode(self)


def unpacked(cell: str) -> Tagged:
    """Return the entities that `Tagged.packed` wrote."""
    entities, tokens = msgspec.json.decode(cell)
    return Tagged([Entity(*each) for each in entities], tokens)


def tag_names(cells: Sequence[str], class_map: Mapping[str, str]) -> dict[str, str]:
    """Return the usual form of each tag in a column, after any renaming by `class_map`."""
    written: Counter[str] = Counter()
    for cell in filter(None, cells):
        with suppress(CellError):
            written.update([str(item) for item in _items(cell) if isinstance(item, (str, int))])
    counts: Counter[str] = Counter()
    for tag, count in written.items():
        counts[tag.strip()] += count
    names = {}
    for tag in counts:
        number = _NUMBERED.fullmatch(tag)
        names[tag] = class_map.get(tag, class_map.get(number[1], tag) if number else tag)
    usual = usual_tags(map(names.__getitem__, counts.elements()))
    return {tag: usual.get(name, name) for tag, name in names.items()}


def parse_cell(cell: str, class_map: Mapping[str, str], names: Mapping[str, str]) -> Tagged:
    """Return the entities in a cell that is not empty.

    Args:
        cell: A list of tags or of spans, or tags with spaces between them.
        class_map: Other names for types.
        names: The `tag_names` of the cell's column.

    Raises:
        CellError: If it holds neither tags nor spans.

    >>> [each[:3] for each in parse_cell("[(3, 7, 'PER')]", {"PER": "person"}, {}).entities]
    [(3, 7, 'person')]
    """
    items = _items(cell)
    if not items or not {dict, list, tuple}.isdisjoint(map(type, items)):
        entities, tokens = list(map(_span, items)), None
    else:
        tags = [str(item).strip() for item in items]
        entities, tokens = entities_in([names.get(tag, tag) for tag in tags]), len(tags)
    if class_map:
        entities = [each._replace(type=class_map.get(each.type, each.type)) for each in entities]
    if tokens is not None:  # the entities of tags are in order, and cannot repeat
        return Tagged(entities, tokens)
    surest_last = sorted(entities, key=lambda each: (each[:3], each.score or 0))
    return Tagged(list({each[:3]: each for each in surest_last}.values()), tokens)


def hold_entities(cells: Sequence[str]) -> bool:
    """Return whether some cells are plainly sequences of tags or lists of spans."""
    is_plain, failures, names = False, 0, tag_names(cells, {})
    for cell in cells:
        try:
            tagged = parse_cell(cell, {}, names)
        except CellError:
            failures += 1
            if failures > len(cells) / 10:
                return False
            continue
        if tagged.tokens is None:
            is_plain |= bool(tagged.entities)
        else:
            tags = [str(item).strip() for item in _items(cell)]
            outside = sum(names.get(tag) == "O" for tag in tags)
            # A set of labels may have one that is called O, but not twice.
            least = 1 if all(map(TAG.fullmatch, tags)) else 2
            is_plain |= tagged.tokens > 1 and outside >= least
    return is_plain


def hold_numbered_tags(cells: Sequence[str]) -> bool:
    """Return whether cells list numbers that repeat, as no set of labels does, in varied count."""
    lists = [listed(cell) or [] for cell in cells]
    if len(lists) < _LEAST_SENTENCES or len(set(map(len, lists))) < 3:
        return False
    are_numbers = all(_NUMBERED.fullmatch(item) for items in lists for item in items)
    return are_numbers and 2 * sum(len(set(items)) < len(items) for items in lists) > len(lists)


def tokens_in(cell: str) -> list[str]:
    """Return the tokens of a cell that lists them, or has spaces between them."""
    tokens = listed(cell)
    return cell.split() if tokens is None else tokens


def _items(cell: str) -> list[Any]:
    if not cell.startswith(("[", "(")):
        has_marks = "," in cell or ";" in cell or "|" in cell
        return _SEPARATORS.split(cell) if has_marks else cell.split() or [""]
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    if (tags := listed(cell)) is not None:
        return tags
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return list(literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell)))
    raise CellError(_HOW)


def entities_in(tags: Sequence[str]) -> list[Entity]:
    """Return the entities that tags mark, by conlleval's rule: an I- tag may open an entity.

    The schemes IOB1, BIO, BIOES, BILOU and BMES are all read by that rule.

    >>> [each[:3] for each in entities_in(["I-PER", "L-PER", "I-PER", "I-LOC", "O", "U-LOC"])]
    [(0, 2, 'PER'), (2, 3, 'PER'), (3, 4, 'LOC'), (5, 6, 'LOC')]
    """
    entities: list[Entity] = []
    is_open = False
    for at, tag in enumerate(tags):
        if tag == "O":
            is_open = False
            continue
        place, kind = _place_and_type(tag)
        if is_open and place in "IMEL" and entities[-1].type == kind:
            entities[-1] = Entity(entities[-1].start, at + 1, kind)
        else:
            entities.append(Entity(at, at + 1, kind))
        is_open = place in "BIM"
    return entities


@lru_cache(maxsize=1024)
def _place_and_type(tag: str) -> tuple[str, str]:
    if not TAG.fullmatch(tag):
        raise CellError(_why_no_tag(tag))
    return tag[0], tag[2:] or "entity"


def _why_no_tag(tag: str) -> str:
    if _NUMBERED.fullmatch(tag):
        return (
            "Its tags are numbers. Give the list of their names"
            + option_hint("--class-map")
            + ", for the ground truth too"
            + option_hint("--truth-class-map")
            + "."
        )
    return f"{quoted(tag)} is no tag. {_HOW}"


def _span(item: Any) -> Entity:
    if isinstance(item, dict):
        fields = {plain_name(str(name)): value for name, value in item.items()}
        item = [
            next((fields[name] for name in names if name in fields), None)
            for names in (_STARTS, _ENDS, _TYPES, _SCORES)
        ]
    if not isinstance(item, list | tuple) or len(item) not in (3, 4):
        raise CellError(_HOW)
    start, end, kind, score = _offset(item[0]), _offset(item[1]), item[2], (*item, None)[3]
    if isinstance(kind, list) and len(kind) == 1:
        kind = kind[0]
    if not (isinstance(kind, str) and kind.strip()):
        raise CellError(_HOW)
    if end <= start:
        raise CellError("A span must end after it starts. Its end is the first character after it.")
    with suppress(TypeError, ValueError, OverflowError):
        if score is not None and math.isfinite(float(score)):
            return Entity(start, end, kind.strip(), float(score))
    return Entity(start, end, kind.strip())


def _offset(value: Any) -> int:
    whole = re.fullmatch(r"([0-9]{1,9})(\.0*)?", str(value))
    if whole is None:
        raise CellError("A span needs a start and an end, as whole numbers from 0. " + _HOW)
    return int(whole[1])


def in_characters(tagged: Tagged, text: str, tokens: Sequence[Span]) -> list[Entity]:
    """Return a sentence's entities as spans of its text, without white space at their ends.

    Args:
        tagged: The entities. If they count tokens, they count as many as `tokens` has.
        text: The sentence.
        tokens: Where each token is in it.
    """
    if tagged.tokens is not None:
        return [
            Entity(tokens[start][0], tokens[end - 1][1], kind, score)
            for start, end, kind, score in tagged.entities
        ]
    trimmed = {}
    for each in tagged.entities:
        words = text[each.start : each.end]
        if words.strip():  # some tokenizers count the space before a word as part of it
            start = each.start + len(words) - len(words.lstrip())
            each = each._replace(start=start, end=each.end - len(words) + len(words.rstrip()))
        trimmed[each[:3]] = each
    return list(trimmed.values())
