"""Fast readers for long lists of JSON records, and for JSON Lines.

As Python objects, all the records at once would take ten times the memory. Each function raises
ValueError for input that it cannot handle, and the caller then falls back on a more general reader.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.readers.files import limits
from slicewise.core.readers.files.size_checks import measure_json, occurrences

_BATCH_BYTES, _CACHED_BYTES = 2**19, 2**13
_LIST = re.compile(rb"\s*\[")
_NEXT_LINE = re.compile(rb"\}\s*\n\s*\{")
_DECODER, _ENCODER = msgspec.json.Decoder(), msgspec.json.Encoder()
_Plain = str | int | float | bool | None
_Flat = _Plain | list[_Plain] | dict[str, _Plain]
# It refuses records that nest more deeply than lists of pairs do, so they need not be measured.
_SHALLOW_DECODER = msgspec.json.Decoder(dict[str, _Plain | list[_Flat] | dict[str, _Flat]])
_FLAT_KINDS = {str: pa.large_string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def as_lines(file: str, data: bytes) -> bytes:
    """Return a JSON list as JSON Lines. Data that is JSON Lines already is returned as it is.

    Raises:
        ValueError: If the data is neither.
        InputError: If the list has too many rows. The message names `file`.
    """
    if not _LIST.match(data):
        if not _NEXT_LINE.search(data, 0, _BATCH_BYTES):
            raise ValueError("it is one document")
        return data
    # JSON has line breaks only between its values, never inside one.
    values = msgspec.json.decode(data.translate(None, b"\r\n"), type=list[msgspec.Raw])
    limits.check_shape(file, rows=len(values))
    return b"\n".join(values)


def record_batches(file: str, lines: bytes) -> Iterator[list[Any]]:
    """Decode JSON Lines in batches of about half a megabyte, and yield each batch's values.

    A list directly in a record is given as its JSON text, which is how a table holds it.

    Raises:
        ValueError: If a line is not valid JSON.
        InputError: If the values nest too deeply. The message names `file`.
    """
    for piece in _pieces(lines, _BATCH_BYTES, b"\n"):
        # Without lists, the depth is checked when the records are flattened.
        yield _batch_with_lists(file, piece) if b"[" in piece else _DECODER.decode_lines(piece)


def _pieces(lines: bytes, size: int, boundary: bytes) -> Iterator[bytes]:
    """Yield pieces of at least `size` bytes, cut after the line break that opens `boundary`."""
    start = 0
    while start < len(lines):
        end = lines.find(boundary, start + size) + 1 or len(lines)
        yield lines[start:end]
        start = end


def _batch_with_lists(file: str, lines: bytes) -> list[Any]:
    if len(lines) < 2 * limits.MOST_ROWS:  # too short for a list that is too long
        with suppress(ValueError):
            return list(_with_lists_as_text(lines, _SHALLOW_DECODER))
    measure_json(file, [lines])
    return list(_with_lists_as_text(lines, _DECODER))


def _with_lists_as_text(lines: bytes, decoder: msgspec.json.Decoder[Any]) -> Iterator[Any]:
    # A few lines at a time, so that the lists' many small objects stay in the processor's cache.
    for piece in _pieces(lines, _CACHED_BYTES, b"\n{"):
        for record in decoder.decode_lines(piece):
            for name, value in record.items() if type(record) is dict else ():
                if type(value) is list:
                    record[name] = _ENCODER.encode(value).decode()
            yield record


def uniform_columns(file: str, lines: bytes) -> dict[tuple[str, ...], pa.ChunkedArray]:
    """Read JSON Lines with Arrow, if all records have the first ones' types and hold no lists.

    Returns:
        Each column by its path of keys, as floats or as text.

    Raises:
        ValueError: If the data is short or not uniform.
        InputError: If it exceeds the size limits. The message names `file`.
    """
    import pyarrow.json

    if len(lines) < _BATCH_BYTES:
        raise ValueError("it is short")
    first = next(_pieces(lines, _BATCH_BYTES, b"\n"))
    measure_json(file, [first])
    # A file with lists in its records is declined on its first line, before more is decoded.
    _arrow_type(file, _DECODER.decode_lines(first.partition(b"\n")[0]), depth=1)
    # Left to guess, Arrow would turn text that looks like a date into one.
    schema = pa.schema(_arrow_type(file, _DECODER.decode_lines(first), depth=1))
    rows = occurrences("\n", lines)
    if lines.count(b"\n{") < rows - lines.endswith(b"\n"):
        raise ValueError("it is not a record a line")
    limits.check_shape(file, rows=rows, columns=len(schema))
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(lines), parse_options=options)
        table.validate(full=True)  # it lets half a Unicode character through
    except pa.ArrowNotImplementedError as error:
        raise ValueError(error) from None
    return dict(_leaves((), table.column_names, table.columns))


def _arrow_type(file: str, cells: list[Any], depth: int) -> pa.DataType:
    """Return the Arrow type that fits all the cells, or raise ValueError if there is none."""
    limits.check_nesting(file, depth)
    kinds = set(map(type, cells))
    if depth > 1:  # a field may be null, but a whole record may not
        kinds.discard(type(None))
    if kinds == {dict}:
        records = list(filter(None, cells))
        names = dict.fromkeys(chain.from_iterable(records))
        limits.check_shape(file, rows=len(records), columns=len(names))
        return pa.struct(
            {n: _arrow_type(file, [r.get(n) for r in records], depth + 1) for n in names}
        )
    if kinds == {int, float}:
        kinds = {float}
    elif not kinds:
        kinds = {str}
    if depth == 1 or len(kinds) > 1 or list in kinds:
        raise ValueError("the values are not of one plain kind")
    return _FLAT_KINDS[kinds.pop()]


def _leaves(
    path: tuple[str, ...], names: list[str], columns: list[pa.ChunkedArray]
) -> Iterator[tuple[tuple[str, ...], pa.ChunkedArray]]:
    """Yield the key path and the values of each column, descending into nested records."""
    for name, cells in zip(names, columns, strict=True):
        if pa.types.is_struct(cells.type):
            yield from _leaves((*path, name), cells.type.names, cells.flatten())
        elif pa.types.is_floating(cells.type):
            yield (*path, name), cells
        else:
            text = pc.if_else(cells, "True", "False") if cells.type == pa.bool_() else cells
            yield (*path, name), pc.fill_null(text.cast(pa.large_string()), "")
