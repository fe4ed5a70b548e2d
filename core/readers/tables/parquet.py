"""Reads Parquet files as tables, after checking how large they are when unpacked."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import file_error
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.narrow_floats import as_decimals
from slicewise.core.readers.tables.table import Table, build_table, column_from_cells

_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "INT96": 12}  # the others take 8
_MEASURED_BYTES, _MEASURED_ROWS = 2**28, 2**16  # at a time
_FEWEST_MEASURED_ROWS = 16


def read_parquet(source: Source) -> Table:
    """Read a Parquet file. Nested records become columns with dotted names.

    Raises:
        InputError: If the file is damaged or exceeds the size limits.
    """
    table = arrow_table(source)
    with _refusing_damage(source):
        columns = [plain_column(cells) for cells in table.columns]
    names = [name.removeprefix("metadata.") for name in table.column_names]
    rows = np.arange(len(table)) + 1
    return build_table(source.name, names, columns, rows, keep_blank_rows=len(names) == 1)


def arrow_table(source: Source, *, rows_at_once: int | None = None) -> pa.Table:
    """Read a Parquet file as `read_parquet` does, but leave its columns of their own types.

    With `rows_at_once` it is decoded in parts, which takes far less memory for long lists.
    """
    import pyarrow.parquet as pq

    with _refusing_damage(source):
        file = pq.ParquetFile(pa.BufferReader(source.content))
        limits.check_shape(
            source.name, rows=file.metadata.num_rows, columns=file.metadata.num_columns
        )
        _check_unpacked_size(source, file.metadata)
        if rows_at_once is None:
            table = file.read()
        else:
            table = pa.Table.from_batches(file.iter_batches(rows_at_once), file.schema_arrow)
        while any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
    return table


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise file_error(
            source.name, f"It is no Parquet that can be read ({error}). Write it again."
        ) from None


def _check_unpacked_size(source: Source, metadata: Any) -> None:
    """Raise an InputError if the file would exceed the size limit when unpacked.

    The sizes that the file states are not enough, since they count a repeated value only once.
    """
    name = f"{source.name}, unpacked"
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    limits.check_bytes(name, sum(group.total_byte_size for group in groups))
    size, texts = 0, {}
    for at in range(metadata.num_columns):
        column, chunks = metadata.schema.column(at), [group.column(at) for group in groups]
        width = max(column.length or 0, 0) or _VALUE_BYTES.get(column.physical_type, 8)
        size += width * sum(chunk.num_values for chunk in chunks)
        if column.physical_type == "BYTE_ARRAY":
            texts[at] = chunks
    limits.check_bytes(name, size)
    for at, chunks in texts.items():
        for more in _text_sizes(source, metadata, at, chunks):
            size += more
            limits.check_bytes(name, size)


def _text_sizes(source: Source, metadata: Any, column: int, chunks: list[Any]) -> Iterator[int]:
    """Yield the unpacked size in bytes of a column of text, a part at a time."""
    import pyarrow.parquet as pq

    for group, chunk in enumerate(chunks):
        stored, encodings = chunk.total_uncompressed_size, " ".join(chunk.encodings)
        shares_prefixes = "DELTA_BYTE_ARRAY" in encodings
        if not shares_prefixes and "DICTIONARY" not in encodings:
            yield stored
            continue
        # Arrow can measure a dictionary without expanding it. It always expands shared prefixes,
        # so those are read a few rows at a time.
        file = pq.ParquetFile(
            pa.BufferReader(source.content),
            metadata=metadata,
            read_dictionary=None if shares_prefixes else [column],
            arrow_extensions_enabled=False,
        )
        rows = _MEASURED_ROWS
        if shares_prefixes:
            rows = min(rows, max(_MEASURED_BYTES // max(stored, 1), _FEWEST_MEASURED_ROWS))
        for batch in file.reader.iter_batches(rows, [group], [column], use_threads=False):
            yield _unpacked_size(batch.column(0))


def _unpacked_size(cells: pa.Array) -> int:
    if isinstance(cells, pa.ExtensionArray):
        return _unpacked_size(cells.storage)
    if pa.types.is_struct(cells.type):
        return sum(map(_unpacked_size, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _unpacked_size(cells.values)
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    return int(cells.nbytes)


def plain_column(cells: pa.ChunkedArray) -> pa.Array:
    """Convert a column to floats, or to text with no nulls, as a `Table` holds them."""
    if not cells.num_chunks:
        return pa.array([], pa.large_string())
    cells = pa.chunked_array([_plain_values(chunk) for chunk in cells.chunks])
    kind = cells.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_nested(kind) or pa.types.is_boolean(kind):
        return column_from_cells(cells.to_pylist())
    return pc.fill_null(pc.cast(cells, pa.large_string()), "")


def _plain_values(cells: pa.Array) -> pa.Array:
    """Convert floats to float64 and bytes to text, at any depth of nesting."""
    kind = cells.type
    if isinstance(cells, pa.ExtensionArray):
        return _plain_values(cells.storage)
    if pa.types.is_dictionary(kind):
        values = _plain_values(cells.dictionary)
        is_text = pa.types.is_string(values.type)  # whose offsets would overflow
        return (values.cast(pa.large_string()) if is_text else values).take(cells.indices)
    if pa.types.is_floating(kind):
        return as_decimals(cells)
    if pa.types.is_struct(kind):
        fields = [_plain_values(each) for each in cells.flatten()]
        return pa.StructArray.from_arrays(fields, kind.names, mask=cells.is_null())
    if pa.types.is_map(kind):
        pairs = pa.struct([kind.key_field, kind.item_field])
        cells = cells.cast(pa.list_(pairs))
        values = _plain_values(cells.flatten())
        return pa.MapArray.from_arrays(_offsets(cells), *values.flatten(), mask=cells.is_null())
    if pa.types.is_nested(kind):
        values = _plain_values(cells.flatten())
        return pa.LargeListArray.from_arrays(_offsets(cells), values, mask=cells.is_null())
    return _bytes_as_text(cells) if "binary" in str(kind) else cells


def _offsets(lists: pa.Array) -> pa.Array:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return pa.array(np.concatenate([[0], lengths.cumsum()]))


def _bytes_as_text(cells: pa.Array) -> pa.Array:
    """Convert binary values to UUIDs if they have 16 bytes, or else to text or hexadecimal."""
    values = cells.to_pylist()
    if cells.type == pa.binary(16):
        return pa.array([each and str(UUID(bytes=each)) for each in values], pa.large_string())
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.large_binary()).cast(pa.large_string())
    return pa.array([_uuid_or_hex(each) for each in values], pa.large_string())


def _uuid_or_hex(value: bytes | None) -> str | None:
    if value is None:
        return None
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
