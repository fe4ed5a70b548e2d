"""Checks a file against the size limits before it is loaded, in chunks and in little memory."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from slicewise.core.readers.files import limits

# A row takes two bytes at least, so a smaller file cannot have too many.
MEASURED_FROM = 2 * limits.MOST_ROWS
NPY_OPENING = b"\x93NUMPY"
BINARY_OPENINGS = (
    *(b"PK\x03\x04", b"PK\x05\x06", b"PAR1", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"),
    NPY_OPENING,
)
_PIECE_BYTES = 2**18
_JSON_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}\']|\[\s*([\[{"\]\d-]|$)|\{\s*$)')
_RECORDS_OPENING = re.compile(rb'\s*\[\s*\{\s*"')
_COMMAS_A_RECORD = 100
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEPS = np.zeros(256, dtype=np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1


def opens_as_json(data: bytes) -> bool:
    """Return whether some bytes begin like a JSON object or list."""
    return bool(_JSON_OPENING.match(data))


def opens_as_records(data: bytes) -> bool:
    """Return whether some bytes begin like a JSON list of objects."""
    return bool(_RECORDS_OPENING.match(data))


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Return an iterator over a stream's bytes, in chunks of 256 kB."""
    return iter(partial(stream.read, _PIECE_BYTES), b"")


def occurrences(character: str, data: bytes) -> int:
    """Count an ASCII character in some bytes, in a tenth of the time that `bytes.count` takes."""
    if ord(character) not in data:
        return 0
    codes = np.frombuffer(data, np.uint8)
    pieces = (codes[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def measure(file: str, stream: IO[bytes]) -> None:
    """Raise an InputError about `file` if a seekable stream has too many bytes or rows."""
    head = stream.read(_PIECE_BYTES)
    is_json_document = opens_as_json(head) and not _is_json_lines(head)
    by_line = not is_json_document and not head.startswith(BINARY_OPENINGS)
    separator = "," if is_json_document else "\n"
    is_list_of_records = is_json_document and opens_as_records(head)
    size = separators = records = 0
    for piece in chain([head], pieces_of(stream)):
        size += len(piece)
        separators += occurrences(separator, piece)
        if is_list_of_records:
            records += occurrences("{", piece)
        limits.check_bytes(file, size)
        if by_line:
            limits.check_shape(file, rows=separators - 1)  # the header is no row
    # Short records account for their own commas, so a list of few enough needs no closer look.
    has_few_records = records <= limits.MOST_ROWS and separators <= _COMMAS_A_RECORD * records
    if is_json_document and separators >= limits.MOST_ROWS and not has_few_records:
        stream.seek(0)
        measure_json(file, pieces_of(stream))


def _is_json_lines(head: bytes) -> bool:
    first, _, rest = head.partition(b"\n")
    if not rest.strip():
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return False
    return True


def measure_json(file: str, pieces: Iterable[bytes]) -> None:
    """Check the structure of JSON without parsing it.

    Args:
        file: The file's name, for error messages.
        pieces: The JSON, in consecutive chunks.

    Raises:
        InputError: If it nests too deeply, or has a list or object that is clearly too long.
    """
    depth, in_string, carried = 0, False, b""
    members: dict[int, int] = {}  # by depth, of the containers that are still open
    for piece in pieces:
        if carried or b"\\" in piece:  # remove escapes, so that each quote opens or ends a string
            piece = (carried + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
            carried = b"\\" if piece.endswith(b"\\") else b""
        marks = np.frombuffer(piece.translate(None, _NOT_STRUCTURE), np.uint8)
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
        in_string = bool(quoted[-1]) if len(quoted) else in_string
        if len(marks := marks.compress(~quoted)):
            depths = depth + np.cumsum(_DEPTH_STEPS.take(marks), dtype=np.int32)
            limits.check_nesting(file, int(depths.max()))
            depth, outer = int(depths[-1]), int(depths.min())
            members = {level: count for level, count in members.items() if level <= outer}
            commas = int(np.count_nonzero((marks == ord(",")) & (depths == outer)))
            members[outer] = members.get(outer, 0) + commas
            limits.check_shape(file, rows=members[outer])
