"""Encoding a data frame as zstd Parquet chunks, hashing its values, and decoding it again.

Packed cells, such as masks, pass through memory a small chunk at a time in both directions, so
that storing or opening many takes no more memory than a few.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from slicewise.core.arrays import batches
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.packed_cells import PACKED, PackedCell, Spool

_CHUNK_BYTES = 4 * 1024**2  # before compression; SQLite refuses a blob over 1 GB
_PACKED_CHUNK_BYTES = 512 * 1024
_LEAST_BYTES_FOR_THREADS = 128 * 1024  # with less, handing the work over takes longer than doing it
_CATEGORIES = b"slicewise.categories"
_MISSING = b"\0"  # what an empty cell is hashed as


class ChunkedFrame:
    """A data frame in the form in which it is encoded and hashed."""

    def __init__(self, frame: pd.DataFrame) -> None:
        # Parquet keeps neither the order of a categorical's values nor the unused ones.
        categories = {
            name: frame[name].cat.categories.tolist()
            for name in frame.select_dtypes("category").columns
        }
        self._packed: dict[str, list[PackedCell | None]] = {
            name: frame[name].where(frame[name].notna(), None).tolist()
            for name in frame.columns
            # A user's column may have such a name too.
            if str(name).startswith(PACKED) and frame[name].dtype == object
        }
        # Until a chunk is encoded, each packed cell's length stands in its place.
        lengths = {
            name: np.array([len(_MISSING if cell is None else cell) for cell in cells], np.int64)
            for name, cells in self._packed.items()
        }
        codes = {name: frame[name].cat.codes for name in categories}
        threads = 1 if 8 * frame.size < _LEAST_BYTES_FOR_THREADS else None
        table = pa.Table.from_pandas(
            frame.assign(**codes, **lengths), preserve_index=False, nthreads=threads
        )
        self._table = table.replace_schema_metadata({_CATEGORIES: json.dumps(categories)})

    def chunks(self, pool: Executor) -> Iterator[PackedCell]:
        """Return the encoded chunks in order. Those with packed cells wait on disk."""
        bounds = list(pairwise([*self._first_rows(), self._table.num_rows]))
        if self._packed:
            return map(Spool().add, map(self._encoded, bounds))
        if self._table.nbytes < _LEAST_BYTES_FOR_THREADS:
            return map(self._encoded, bounds)
        return pool.map(self._encoded, bounds)

    def hashed_parts(self, name: str) -> Iterator[bytes]:
        """Yield what identifies the frame, which is stored under `name`, for a digest."""
        table = self._table
        yield json.dumps([name, len(table), *table.column_names]).encode()
        yield table.schema.metadata[_CATEGORIES]
        for column, cells in zip(table.column_names, table.columns, strict=True):
            if column in self._packed:
                digest = hashlib.sha256(cells.to_numpy().data)
                for cell in self._packed[column]:
                    digest.update(_MISSING if cell is None else bytes(cell))
                yield digest.digest()
            else:
                yield _values_hash(cells)

    def _first_rows(self) -> list[int]:
        """Return the row that each chunk begins with. An empty frame has one chunk too."""
        table = self._table
        rows = max(1, table.num_rows * _CHUNK_BYTES // max(table.nbytes, 1))
        firsts = set(range(0, max(table.num_rows, 1), rows))
        for name in self._packed:
            parts = batches(table[name].to_numpy(), _PACKED_CHUNK_BYTES)
            firsts.update(part.start for part in parts)
        return sorted(firsts)

    def _encoded(self, bounds: tuple[int, int]) -> bytes:
        first, end = bounds
        table = self._table.slice(first, end - first)
        # Arrow's own pool would keep the memory of many chunks of masks.
        pool = pa.system_memory_pool() if self._packed else None
        for name, cells in self._packed.items():
            unspooled = [None if cell is None else bytes(cell) for cell in cells[first:end]]
            place = table.schema.get_field_index(name)
            table = table.set_column(
                place, name, pa.array(unspooled, pa.binary(), memory_pool=pool)
            )
        buffer = pa.BufferOutputStream(pool)
        # Trying a dictionary on ids and scores triples the time, and zstd finds the repeats anyway.
        pq.write_table(
            table,
            buffer,
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
            memory_pool=pool,
        )
        encoded: bytes = buffer.getvalue().to_pybytes()
        return encoded


def _values_hash(cells: pa.ChunkedArray) -> bytes:
    """Hash a column's values, independently of their memory layout and of Arrow's version."""
    if pa.types.is_primitive(cells.type) and not pa.types.is_null(cells.type):
        return hashlib.sha256(np.ascontiguousarray(cells.to_numpy()).data).digest()
    kind = pa.large_binary() if pa.types.is_binary(cells.type) else pa.large_string()
    text = pc.fill_null(cells.cast(kind), _MISSING.decode()).combine_chunks()
    digest = hashlib.sha256(pc.binary_length(text).to_numpy().data)
    if len(text):
        offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset :]
        digest.update(memoryview(text.buffers()[2])[offsets[0] : offsets[len(text)]])
    return digest.digest()


def decoded(chunks: Iterable[PackedCell]) -> pd.DataFrame:
    """Decode a frame from its Parquet chunks. Its packed cells wait on disk.

    Raises:
        SlicewiseError: If there are no chunks, which means that the data has been deleted.
    """
    packed: dict[str, list[PackedCell | None]] = {}
    tables = list(map(partial(_read, Spool(), packed), chunks))
    if not tables:
        raise SlicewiseError("This data has been deleted meanwhile. Choose another run.")
    whole = pa.concat_tables(tables)
    is_large = whole.nbytes >= _LEAST_BYTES_FOR_THREADS
    loaded: pd.DataFrame = whole.to_pandas(split_blocks=True, use_threads=is_large)
    for name, values in json.loads(tables[0].schema.metadata[_CATEGORIES]).items():
        loaded[name] = pd.Categorical.from_codes(loaded[name], pd.Index(values, dtype="str"))
    for name, cells in packed.items():
        loaded[name] = np.fromiter(cells, dtype=object, count=len(cells))
    return loaded


def _read(spool: Spool, packed: dict[str, list[PackedCell | None]], chunk: PackedCell) -> pa.Table:
    """Read one chunk, and move its packed cells to the `spool` and to their lists in `packed`."""
    file = pq.ParquetFile(pa.BufferReader(bytes(chunk)), pre_buffer=False)
    cells = file.metadata.num_rows * file.metadata.num_columns
    is_large = max(len(chunk), 8 * cells) >= _LEAST_BYTES_FOR_THREADS
    # Packed cells are compressed already, and each thread that read some would keep their memory.
    is_packed = any(name.startswith(PACKED) for name in file.schema.names)
    table = file.read(use_threads=is_large and not is_packed)
    for place, field in enumerate(table.schema):
        if field.name.startswith(PACKED) and pa.types.is_binary(field.type):
            packed.setdefault(field.name, []).extend(
                None if cell is None else spool.add(cell) for cell in table[place].to_pylist()
            )
            table = table.set_column(place, field.name, pa.nulls(len(table)))
    return table
