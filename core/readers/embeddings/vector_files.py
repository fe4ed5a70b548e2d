"""Reads the vectors in a NumPy file or a table, apart from the columns that say whose they are.

A `Table` holds text, which is too slow for millions of numbers, so NumPy and Parquet bypass it.
"""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError, Problem, SlicewiseError, file_error
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import ID_NAMES, is_role_name, named_like, words_in_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.folders import ZipFolder
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS, NPY_OPENING
from slicewise.core.readers.files.source import Source, is_npz
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.numpy_files import checked_shape, loaded_array
from slicewise.core.readers.tables.parquet import arrow_table, plain_column
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table, column_from_cells

Numbers = NDArray[Any]
Likelihood = Literal["yes", "maybe", "no"]

_WORDS = {"embedding", "embeddings", "embed", "embeds", "emb", "embs", "vector", "vectors", "vec"}
_SPLITS = {"train", "val", "valid", "validation", "dev", "eval", "test"}
_NUMBERED = re.compile(r"(.*?)(\d+)\]?")
_LIST = re.compile(r"[\[({]\s*[-+.\d][-+.\deE]*[\s,;]|[-+.\d][-+.\de]*([ ,;]+[-+.\d][-+.\de]*){3}")
_AXES = ("x", "y", "z")
_A_WORD = re.compile(rb"(?i)(?<![a-z])(emb|vec)")
_FIRST_BYTES, _LAST_BYTES = 1000, 2**18
_LEAST_LENGTH_GUESSED = 8
_ROWS_PROBED, _ROWS_AT_ONCE = 200, 4096
_LAYOUTS = (
    "Give each vector as a list in one column, or in numbered columns such as e0, e1 and e2, "
    "beside a column of ids."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class VectorFile:
    """The vectors of one file, in the file's order.

    Attributes:
        numbers: A row for each vector. A cell that holds no number is NaN.
        others: The file's other columns, which may be none, and the number of each row.
        columns: The column that holds the vectors, or one for each number. Empty for a .npy.
    """

    numbers: Numbers
    others: Table
    columns: Sequence[str] = ()


def is_named_like_embeddings(name: str) -> bool:
    """Return whether a file's stem or a column's name says that it holds embeddings.

    >>> [is_named_like_embeddings(name) for name in ("clip_embeddings", "emb_12", "member")]
    [True, True, False]
    """
    return not _WORDS.isdisjoint(words_in_name(name))


def holds_embeddings(source: Source) -> Likelihood:
    """Guess whether a file holds embeddings and nothing else, from its name or its columns' names.

    An array's values tell only if its rows have length 1. Otherwise a model's logits look the same.
    So it is "maybe" if the only sign is one word of a name, which may be a model's name.
    """
    return source.parsed(_holds_embeddings)


def _holds_embeddings(source: Source) -> Likelihood:
    words, is_named = set(words_in_name(source.stem)), is_named_like_embeddings(source.stem)
    if is_named and words <= _WORDS | _SPLITS:
        return "yes"
    with suppress(SlicewiseError):
        if source.folder is not None:
            return "no"
        if (content := source.content).startswith(NPY_OPENING):
            is_matrix = len(checked_shape(source.name, io.BytesIO(content))) > 1
            if not is_matrix or any(map(is_role_name, words)):
                return "no"
            if words - _SPLITS == {"features"}:
                return "yes"
            is_named |= "features" in words
            with suppress(SlicewiseError):
                if _are_directions(read_vectors(source).numbers[:_ROWS_PROBED]):
                    return "yes"
            return "maybe" if is_named else "no"
        # Parquet and zip name their contents at the end.
        is_binary = content.startswith(BINARY_OPENINGS)
        names = content[-_LAST_BYTES:] if is_binary else content[:_FIRST_BYTES]
        if not (is_named or _A_WORD.search(names)):
            return "no"
        read = read_vectors(source)
        others = set(read.others.columns).difference(named_like(read.others.columns, ID_NAMES))
        if any(map(is_role_name, others)) or any(map(_is_score, read.columns[:1])):
            return "no"
        if any(map(is_named_like_embeddings, read.columns[:1])):
            return "yes"
        if is_named:
            return "yes" if _are_directions(read.numbers[:_ROWS_PROBED]) else "maybe"
    return "no"


def _are_directions(numbers: Numbers) -> bool:
    """Return whether rows have length 1 and negative numbers, which a model's scores never have."""
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(numbers.astype(np.float64), axis=1)
    is_scaled = np.allclose(lengths[lengths != 0], 1, atol=0.01)
    return bool(is_scaled and numbers.shape[1] >= _LEAST_LENGTH_GUESSED and (numbers < 0).any())


def _is_score(column: str) -> bool:
    """Return whether a column is named like a model's output, and not just by default."""
    return not column.startswith("score_") and any(map(is_role_name, words_in_name(column)))


def read_vectors(source: Source) -> VectorFile:
    """Read the vectors in a file. The result is not cached, since it may be large.

    Raises:
        InputError: If the file holds no vectors, or vectors of several lengths.
    """
    content = source.content
    if content.startswith(NPY_OPENING):
        shape = checked_shape(source.name, io.BytesIO(content))
        if sum(size > 1 for size in shape[1:]) > 1 or not shape:
            remedy = "Save a matrix with one vector per row, such as the mean over the tokens."
            raise file_error(source.name, f"Its array has the shape {shape}. {remedy}")
        return _from_arrays(source.name, {"": loaded_array(source.name, io.BytesIO(content))})
    if content.startswith(b"PAR1"):
        return _from_parquet(source)
    if content.startswith(b"PK\x03\x04") and is_npz(
        archive := ZipFolder(source.name, io.BytesIO(content))
    ):
        return _from_npz(source.name, archive)
    return _from_table(read_table(source))


def _from_npz(file: str, archive: ZipFolder) -> VectorFile:
    limits.check_bytes(f"{file}, unpacked", sum(archive.sizes.values()))
    arrays = {}
    for member in archive.sizes:
        with archive.open(member) as stream:
            shape = checked_shape(archive.name_of(member), stream)
        if sum(size > 1 for size in shape[1:]) > 1 or not shape:
            continue
        with archive.open(member) as stream:
            arrays[member.removesuffix(".npy")] = loaded_array(archive.name_of(member), stream)
    return _from_arrays(file, arrays)


def _from_arrays(file: str, arrays: dict[str, Numbers]) -> VectorFile:
    matrices = [name for name, own in arrays.items() if own.ndim == 2 and own.dtype.kind in "biuf"]
    if not matrices:
        raise file_error(
            file, "It holds no vectors. Save a matrix with a row of two or more numbers per sample."
        )
    numbers = arrays[chosen := _only(file, matrices, "arrays")]
    columns = {}
    for name, own in arrays.items():
        if own.ndim == 1 and len(own) == len(numbers):
            cells = np.char.decode(own, errors="replace") if own.dtype.kind == "S" else own
            columns[name] = column_from_cells(cells.tolist())
        elif own.ndim == 1 and named_like([name.removesuffix("s")], ID_NAMES):
            raise file_error(
                file, f"It has {len(own):,} ids for {len(numbers):,} vectors. Give one for each."
            )
    # An array is named in the plural, where a column is not.
    columns = {name.removesuffix("s"): cells for name, cells in columns.items()}
    rows = np.arange(len(numbers)) + 1
    others = Table(file=file, columns=columns, rows=rows)
    return VectorFile(numbers=numbers, others=others, columns=[chosen] if chosen else [])


def _only(file: str, names: list[str], kind: str) -> str:
    """Return the one of some arrays or columns that holds the embeddings."""
    likely = [name for name in names if is_named_like_embeddings(name)] or names
    if len(likely) > 1:
        raise file_error(
            file, f"Several {kind} could be the vectors: {examples(likely)}. Keep one."
        )
    return likely[0]


def _from_parquet(source: Source) -> VectorFile:
    read = arrow_table(source, rows_at_once=_ROWS_AT_ONCE)
    cells = dict(zip(read.column_names, read.columns, strict=True))
    table = Table(file=source.name, columns={}, rows=np.arange(len(read)) + 1)

    def plain(names: Sequence[str]) -> Table:
        kept = (name for name in names if not pa.types.is_nested(cells[name].type))
        own = {n.replace("__index_level_0__", UNNAMED_INDEX): plain_column(cells[n]) for n in kept}
        return replace(table, columns=own)

    if not len(read):
        raise file_error(source.name, "It has no rows of data. Check that it was written in full.")
    if lists := [name for name, own in cells.items() if _is_list_of_numbers(own.type)]:
        column = _only(source.name, lists, "columns")
        lengths = pc.list_value_length(cells[column]).fill_null(0).to_numpy()
        _check_lengths(table, column, lengths)
        numbers = pc.list_flatten(cells[column]).to_numpy().reshape(len(read), -1)
        return VectorFile(numbers=numbers, others=plain(list(cells)), columns=[column])
    if not (columns := _numbered([name for name, own in cells.items() if _is_number(own.type)])):
        return _from_table(plain(list(cells)))
    numbers = np.empty((len(read), len(columns)), np.float32, order="F")
    with np.errstate(over="ignore"):
        for at, name in enumerate(columns):
            numbers[:, at] = cells[name].to_numpy()
    others = plain([name for name in cells if name not in columns])
    return VectorFile(numbers=numbers, others=others, columns=columns)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _is_list_of_numbers(kind: pa.DataType) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests) and _is_number(kind.value_type)


def _from_table(table: Table) -> VectorFile:
    probed = table.take_first(_ROWS_PROBED)
    if lists := [name for name in table.columns if _holds_lists(probed, name)]:
        columns = [_only(table.file, lists, "columns")]
        numbers = _listed_numbers(table, columns[0])
    else:
        table, columns = _columns_of_numbers(table)
        numbers = np.empty((len(table), len(columns)), np.float32, order="F")
        for at, name in enumerate(columns):
            read = parse_numbers(table.columns[name], comma_is_decimal=table.comma_is_decimal)
            with np.errstate(over="ignore"):
                numbers[:, at] = read.values
    return VectorFile(numbers=numbers, others=table.without(columns), columns=columns)


def _holds_lists(probed: Table, column: str) -> bool:
    cells = probed.text(column).to_pylist()
    return 2 * sum(bool(_LIST.match(cell)) for cell in cells) > len(cells)


def _listed_numbers(table: Table, column: str) -> Numbers:
    """Parse a column of cells such as `[0.1, 0.2]`, as JSON, Python or NumPy prints them."""
    text = table.text(column)
    if (at := pc.index(pc.match_substring(text, "..."), True).as_py()) >= 0:
        remedy = "The vector was shortened with '...' as it was saved. Save .npy or Parquet."
        raise _refusal(table, at, column, remedy)
    for mark in ",;":
        text = pc.replace_substring(text, mark, " ")
    text = pc.utf8_trim(text, "[](){} \t\r\n")
    items = pc.ascii_split_whitespace(text)
    lengths = np.where(np.array(pc.equal(text, "")), 0, np.array(pc.list_value_length(items)))
    _check_lengths(table, column, lengths)
    return parse_numbers(pc.list_flatten(items)).values.reshape(len(table), -1)


def _check_lengths(table: Table, column: str, lengths: Ints) -> None:
    usual = int(pd.Series(lengths).mode().iloc[-1])
    limits.check_shape(table.file, rows=len(lengths), columns=usual)
    if len(odd := np.flatnonzero(lengths != usual)):
        remedy = (
            f"This vector has {counted(int(lengths[odd[0]]), 'number')}, and most have {usual:,}. "
            f"{counted(len(odd), 'row')} in all cannot be used. Give every vector the same length."
        )
        raise _refusal(table, int(odd[0]), column, remedy)
    if usual < 2:
        raise file_error(table.file, f"Column {quoted(column)} holds no vectors. {_LAYOUTS}")


def _refusal(table: Table, at: int, column: str, remedy: str) -> InputError:
    file, row = table.locate(at)
    return InputError([Problem(file=file, row=row, column=column, remedy=remedy)])


def _columns_of_numbers(table: Table) -> tuple[Table, list[str]]:
    """Return the table with a name for any unnamed ids, and the columns that make up the vectors.

    Only numbered columns count, so that a label or a score beside them never shapes the clusters.
    """
    if next(iter(table.columns)) == "column 1" and _are_ids(table, "column 1", "column 2"):
        named = {"id" if name == "column 1" else name: own for name, own in table.columns.items()}
        table = replace(table, columns=named)
    axes = [name for axis in _AXES for name in table.columns if words_in_name(name)[-1:] == [axis]]
    if len(columns := _numbered(list(table.columns)) or axes) < 2:
        raise file_error(table.file, f"It holds no vectors. {_LAYOUTS}")
    return table, columns


def _are_ids(table: Table, first: str, second: str) -> bool:
    """Return whether the first column of a file with no header is unlike the numbers after it."""
    if second not in table.columns or not table.is_unique(first):
        return False
    numbers = parse_numbers(table.columns[first], comma_is_decimal=table.comma_is_decimal).values
    return not (numbers % 1 > 0).any()


def _numbered(names: Sequence[str]) -> list[str]:
    """Return the largest family of names such as e0, e1 and e2, in the order of their numbers."""
    families: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        if match := _NUMBERED.fullmatch(name):
            families[match[1].casefold()].append((int(match[2]), name))
    several = (stem for stem, own in families.items() if len(own) > 1)
    stem = max(several, key=lambda s: (is_named_like_embeddings(s), len(families[s])), default=None)
    return [] if stem is None else [name for _, name in sorted(families[stem])]
