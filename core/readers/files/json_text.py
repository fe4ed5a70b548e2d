"""Parses JSON and JSON Lines into Python values, with errors that say where the fault is."""

import io
import json
import re
from typing import Any

import msgspec

from slicewise.core.errors import InputError, Problem
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.size_checks import measure_json, opens_as_json, pieces_of
from slicewise.core.readers.files.source import Source

_SPACE = re.compile(r"\s*")


def looks_like_json(source: Source) -> bool:
    """Return whether a file begins as JSON does, in any Unicode encoding."""
    return opens_as_json(source.opening[:1000].replace(b"\0", b"").lstrip(b"\xff\xfe"))


def read_json(source: Source) -> Any:
    """Return the value in a JSON file, or the list of values in a JSON Lines file.

    Raises:
        InputError: If the JSON is invalid, nests too deeply or is too long.
    """
    measure_json(source.name, pieces_of(io.BytesIO(source.utf8)))
    try:
        return _decoded(source)
    except RecursionError:  # an unclosed quote hid the depth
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
        json.dumps(values, ensure_ascii=False).encode()  # raises on a lone surrogate
    except json.JSONDecodeError as error:
        if problems := _faulty_lines(source.name, text):
            raise InputError(problems) from None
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


def _faulty_lines(file: str, text: str) -> list[Problem]:
    """Return a problem for each invalid line of JSON Lines, or none if the text is not that."""
    lines = text.split("\n")
    opening = [line for line in lines[:20] if line.strip()]
    records = sum(line.startswith("{") and line.rstrip().endswith("}") for line in opening)
    if len(opening) < 2 or records < len(opening) / 2:
        return []
    problems = []
    for row, line in enumerate(lines, start=1):
        try:
            json.loads(line.strip() or "0")
        except ValueError as error:
            cause = getattr(error, "msg", error)
            remedy = f"This is no valid JSON: {cause}. Write one whole record a line."
            problems.append(Problem(file=file, row=row, value=line.strip(), remedy=remedy))
    return [] if opening[0].startswith("[") else problems
