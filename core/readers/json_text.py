"""JSON and JSON Lines to Python values, with errors that say where."""

import json
import re
from typing import Any

import msgspec

from slicewise.core.errors import InputError, Problem
from slicewise.core.readers import limits
from slicewise.core.readers.source import Source

_OPENING = re.compile(rb'\s*(\{\s*["}\']|\[\s*([\[{"\]\d-]|$)|\{\s*$)')
_SPACE = re.compile(r"\s*")


def looks_like_json(source: Source) -> bool:
    binary = source.content.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"))
    return not binary and bool(_OPENING.match(source.utf8))


def read_json(source: Source) -> Any:
    """Return the file's value. JSON Lines gives the list of its values."""
    try:
        return _decoded(source)
    except RecursionError:
        limits.check_nesting(source.name, limits.MOST_NESTING + 1)
        raise


def _decoded(source: Source) -> Any:
    try:
        return msgspec.json.decode(source.utf8)
    except msgspec.DecodeError:
        pass
    try:
        return msgspec.json.Decoder().decode_lines(source.utf8)
    except msgspec.DecodeError:
        # Python's own parser accepts the NaN that Python writes, and knows line numbers.
        return _decoded_leniently(source)


def _decoded_leniently(source: Source) -> Any:
    text, decoder = source.utf8.decode(), json.JSONDecoder()
    values, at = [], 0
    try:
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = decoder.raw_decode(text, space.end())
            values.append(value)
        json.dumps(values, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        remedy = (
            f"This is no valid JSON: {error.msg}, at line {error.lineno}, character "
            f"{error.colno}. Mend it there, or check that the file was written in full."
        )
        raise InputError([Problem(file=source.name, value=near, remedy=remedy)]) from None
    except ValueError:
        remedy = "It holds half a Unicode character or an overlong number. Write it again."
        raise InputError([Problem(file=source.name, remedy=remedy)]) from None
    return values[0] if len(values) == 1 else values
