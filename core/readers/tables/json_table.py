"""Reads a table from JSON, in any of the layouts that people and pandas write."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.roles import (
    ID_NAMES,
    LABEL_NAMES,
    Tiers,
    is_role_name,
    named_like,
)
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.grid import table_from_grid, table_from_rows
from slicewise.core.readers.tables.json_records import as_lines, record_batches, uniform_columns
from slicewise.core.readers.tables.table import Table, build_table, cell_text, column_from_cells
from slicewise.core.readers.tables.tag_forms import TAG

Columns = Mapping[str, Sequence[Any]]

QUERIES: Tiers = ({"queryid", "qid", "topicid"}, {"query", "topic"})
_UNPREFIXED = {"metadata", "meta"}
_SHAPES = "Give a list of records, one record a line, a list per column, or a record per id."


def read_json_table(source: Source) -> Table:
    """Read a table from JSON or JSON Lines.

    The table may be a list of records or of rows, a list per column, a record per id, or pandas'
    "split" layout, and may be wrapped in an outer object. Nested records become columns with dotted
    names.

    Raises:
        InputError: If the JSON is invalid, holds no table or several, or exceeds the size limits.
    """
    with suppress(ValueError, RecursionError):
        return _table_from_lines(source.name, as_lines(source.name, source.utf8))
    notes: list[str] = []
    document = _unwrapped(source.name, read_json(source), notes)
    if is_split := isinstance(document, dict) and {"columns", "data"} <= document.keys():
        document = _split_as_rows(source.name, document)
    if isinstance(document, list) and document and all(isinstance(r, list) for r in document):
        if not any(document):
            raise file_error(source.name, f"It holds no table. {_SHAPES}")
        if not is_split and (sentences := _tagged_sentences(document)):
            return _table_from_columns(source.name, sentences, notes)
        rows = [[cell_text(cell) for cell in row] for row in document]
        if is_split:
            return table_from_rows(source.name, rows[0], rows[1:], first_row=2, notes=notes)
        return table_from_grid(source.name, rows, first_row=1, notes=notes)
    return _table_from_columns(source.name, _columns(source.name, document), notes)


def table_from_records(file: str, records: Sequence[dict[str, Any]]) -> Table:
    """Build a table with a row for each record. Its messages name `file`."""
    return _table_from_columns(file, _transposed(file, records))


def _tagged_sentences(rows: list[list[Any]]) -> Columns:
    """Return the columns of seqeval's lists of tags or of spaCy's training pairs, or none."""
    if all(len(row) == 2 and isinstance(row[1], dict) and "entities" in row[1] for row in rows):
        return {"text": [row[0] for row in rows], "entities": [row[1]["entities"] for row in rows]}
    are_tags = all(isinstance(cell, str) and TAG.fullmatch(cell) for row in rows for cell in row)
    if are_tags and any("O" in row for row in rows) and any(len(row) > 1 for row in rows):
        return {"label": rows}
    return {}


def _table_from_columns(file: str, columns: Columns, notes: Sequence[str] = ()) -> Table:
    flat = list(_flattened(file, columns, prefix="", depth=1))
    return build_table(
        file,
        [name for name, _ in flat],
        [column_from_cells(cells) for _, cells in flat],
        np.arange(len(flat[0][1]) if flat else 0) + 1,
        notes=notes,
    )


def _table_from_lines(file: str, lines: bytes) -> Table:
    try:
        columns = uniform_columns(file, lines)
    except ValueError:
        return _table_from_batches(file, record_batches(file, lines))
    names = [
        ".".join([*(p for p in path if p not in _UNPREFIXED), name]) for *path, name in columns
    ]
    rows = np.arange(min(map(len, columns.values()), default=0)) + 1
    return build_table(file, names, list(columns.values()), rows)


def _table_from_batches(file: str, batches: Iterable[list[Any]]) -> Table:
    """Build a table from batches of records, converting each to Arrow before the next is read."""
    parts: dict[str, dict[int, pa.Array]] = {}
    sizes: list[int] = []
    for records in filter(None, batches):
        if set(map(type, records)) != {dict}:
            raise ValueError("these are not all records")
        for name, cells in _flattened(file, _transposed(file, records), prefix="", depth=1):
            if len(sizes) in parts.setdefault(name, {}):
                raise ValueError("two columns share a name")
            # A copy has no spare room, where an array that grew may hold twice its size.
            parts[name][len(sizes)] = pa.concat_arrays([column_from_cells(cells)])
        sizes.append(len(records))
        limits.check_shape(file, rows=sum(sizes), columns=len(parts))
    # Where a whole batch has null in place of an object, it left a blank column of that name.
    parent_names = {name.rpartition(".")[0] for name in parts} | _UNPREFIXED
    columns = {name: _joined(parts.pop(name), sizes) for name in list(parts)}
    kept = {n: c for n, c in columns.items() if n not in parent_names or not _is_blank(c)}
    return build_table(file, list(kept), list(kept.values()), np.arange(sum(sizes)) + 1)


def _joined(parts: dict[int, pa.Array], sizes: list[int]) -> pa.ChunkedArray:
    """Join one column's parts, keyed by batch number. Batches that lack it give empty cells."""
    kinds = {part.type for part in parts.values()}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    chunks = [parts.get(at, pa.nulls(size)).cast(kind) for at, size in enumerate(sizes)]
    cells = pa.chunked_array(chunks, kind)
    return cells if pa.types.is_floating(kind) or not cells.null_count else pc.fill_null(cells, "")


def _is_blank(cells: pa.ChunkedArray) -> bool:
    return not pa.types.is_floating(cells.type) and pc.all(pc.equal(cells, "")).as_py()


def _unwrapped(file: str, document: Any, notes: list[str]) -> Any:
    """Return the table inside a wrapper such as `{"model": "v2", "predictions": [...]}`."""
    for depth in range(limits.MOST_NESTING + 2):
        limits.check_nesting(file, depth)
        if not isinstance(document, dict) or {"columns", "data"} <= document.keys():
            break
        inner = {key: value for key, value in document.items() if isinstance(value, list | dict)}
        tables = [key for key, value in inner.items() if _holds_table(value)]
        uniform = len(inner) == len(document) > 1 and len(set(map(type, inner.values()))) == 1
        if not tables or (uniform and len(tables) > 1) or _has_id_column(inner):
            break
        if len(tables) > 1:
            raise file_error(
                file, f"It holds several tables: {examples(tables)}. Save one to its own file."
            )
        notes.append(f"read the rows under {quoted(tables[0])}.")
        document = inner[tables[0]]
    return document


def _has_id_column(inner: dict[str, Any]) -> bool:
    """Return whether an object's keys are column names, so that it is the table and no wrapper."""
    return bool(named_like(inner, ID_NAMES)) or any(
        isinstance(value, list) and is_role_name(key) and not _holds_table(value)
        for key, value in inner.items()
        if not named_like([key], LABEL_NAMES)  # "labels" beside the rows lists the classes
    )


def _holds_table(value: list[Any] | dict[str, Any]) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict)
    return bool(value) and all(isinstance(part, list | dict) for part in value.values())


def _split_as_rows(file: str, document: dict[str, Any]) -> list[Any]:
    """Convert pandas' "split" layout to a header followed by rows."""
    header, rows = document["columns"], document["data"]
    if not (isinstance(header, list) and isinstance(rows, list)):
        raise file_error(file, f"It holds no table. {_SHAPES}")
    index = document.get("index")
    if isinstance(index, list) and len(index) == len(rows):
        rows = [[at, *r] if isinstance(r, list) else r for at, r in zip(index, rows, strict=True)]
        header = ["", *header]
    return [header, *rows]


def _columns(file: str, document: Any) -> Columns:
    """Return a document's values by column, whether it is laid out by row, by column or by id."""
    if isinstance(document, list):
        return _columns_from_records(file, document)
    if not isinstance(document, dict) or not document:
        raise file_error(file, f"It holds no table. {_SHAPES}")
    values = list(document.values())
    if any(not isinstance(document[key], list | dict) for key in named_like(document, QUERIES)):
        return _columns_from_records(file, [document])  # JSON Lines with a single query
    by_column = any(map(is_role_name, document))
    if all(isinstance(value, dict) for value in values):
        inner = list(dict.fromkeys(chain.from_iterable(values)))
        if by_column or (len(inner) > len(values) and not any(map(is_role_name, inner))):
            return {"": inner} | {name: list(map(document[name].get, inner)) for name in document}
    elif by_column:
        return _columns_from_lists(file, document)
    return {"id": list(document)} | dict(_columns_from_records(file, values))


def _columns_from_lists(file: str, document: dict[str, Any]) -> Columns:
    """Return the columns of an object that has a list per column, or that is a single record."""
    lists = {name: cells for name, cells in document.items() if isinstance(cells, list)}
    if not named_like(lists, ID_NAMES) and named_like(document, ID_NAMES):
        return _columns_from_records(file, [document])  # JSON Lines with a single line
    if len({len(cells) for cells in lists.values()}) > 1:
        lengths = ", ".join(f"{quoted(name)} has {len(cells):,}" for name, cells in lists.items())
        raise file_error(file, f"Its columns differ in length: {lengths}. Give one value a row.")
    return lists or _columns_from_records(file, [document])


def _columns_from_records(file: str, records: list[Any]) -> Columns:
    """Return the columns of a list of records. A list of plain values is a single column."""
    limits.check_shape(file, rows=len(records))
    kinds = set(map(type, records))
    if dict not in kinds:
        return {"score" if kinds & {float, list} else "label": records}
    if kinds != {dict}:
        remedy = 'Each row must be a record, such as {"id": 1, "label": "cat"}.'
        raise InputError(
            [
                Problem(file=file, row=row, value=cell_text(record) or "null", remedy=remedy)
                for row, record in enumerate(records, start=1)
                if not isinstance(record, dict)
            ]
        )
    return _transposed(file, records)


def _transposed(file: str, records: Sequence[dict[str, Any]]) -> Columns:
    """Turn records into columns, with None where a record lacks a key."""
    names = dict.fromkeys(chain.from_iterable(records))
    limits.check_shape(file, rows=len(records), columns=len(names))
    return {name: list(map(dict.get, records, repeat(name))) for name in names}


def _flattened(
    file: str, columns: Columns, *, prefix: str, depth: int
) -> Iterator[tuple[str, Sequence[Any]]]:
    """Yield each column's name and cells, turning `{"probs": {"cat": 0.9}}` into `probs.cat`."""
    limits.check_nesting(file, depth)
    for name, cells in columns.items():
        kinds = set(map(type, cells))
        if dict in kinds and kinds <= {dict, type(None)}:
            inner = _transposed(file, [cell or {} for cell in cells])
            path = prefix if name in _UNPREFIXED else f"{prefix}{name}."
            yield from _flattened(file, inner, prefix=path, depth=depth + 1)
        else:
            yield prefix + name, cells
