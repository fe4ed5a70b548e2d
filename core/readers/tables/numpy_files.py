"""Reads NumPy's .npy and .npz files as tables. Nothing in them is ever unpickled."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib import format as npy
from numpy.typing import NDArray

from slicewise.core.errors import InputError, file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.roles import SCORE_NAMES, is_role_name, named_like, plain_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.headerless import LABEL, class_numbers, is_one_hot
from slicewise.core.readers.tables.narrow_floats import as_decimals
from slicewise.core.readers.tables.table import Table, build_table, column_from_cells

Array = NDArray[Any]

_CLASS_LISTS = {"classes", "classnames", "labelnames", "targetnames"}
_PLAIN_KINDS = "biufUS"


def read_npy(source: Source) -> Table:
    """Read a .npy file that has a value, a record or a row of class scores for each sample.

    Raises:
        InputError: If the array is damaged, pickled, too large, or of another shape or type.
    """
    shape = checked_shape(source.name, io.BytesIO(source.content))
    if not _is_tabular(shape):
        raise file_error(
            source.name,
            f"Its array has the shape {shape}. Save a value or a row of class scores per sample.",
        )
    return _table_from_arrays(
        source.name, {"": loaded_array(source.name, io.BytesIO(source.content))}
    )


def read_npz(source: Source, archive: Folder) -> Table:
    """Read a .npz file, in which each array becomes a column, or a column for each class.

    An array with a name such as `classes` gives the classes their names.

    Args:
        source: The file.
        archive: The same file, opened as a zip.

    Raises:
        InputError: If an array cannot be read, none is usable, or their lengths differ.
    """
    shapes = {}
    limits.check_bytes(f"{source.name}, unpacked", sum(archive.sizes.values()))
    for member in archive.sizes:
        with archive.open(member) as stream:
            shapes[member] = checked_shape(archive.name_of(member), stream)
    used = [m for m, shape in shapes.items() if _is_tabular(shape)]
    if len(used) > 1:  # among other arrays, a matrix with an unknown name is taken for features
        used = [
            m
            for m in used
            if math.prod(shapes[m][1:]) == 1 or _may_hold_class_scores(_array_name(m))
        ]
    if not used:
        raise file_error(
            source.name, "None of its arrays holds a value or a row of class scores per sample."
        )
    limits.check_shape(
        source.name,
        rows=max(shapes[member][0] for member in used),
        columns=sum(math.prod(shapes[member][1:]) for member in used),
    )
    arrays = {}
    for member in used:
        with archive.open(member) as stream:
            arrays[_array_name(member)] = loaded_array(archive.name_of(member), stream)
    left_out = [_array_name(member) for member in shapes if member not in used]
    notes = [f"left out the arrays {examples(left_out)}."] if left_out else []
    widths = {array.shape[1] for array in arrays.values() if array.ndim == 2}
    classes = None
    for key in named_like(arrays, [_CLASS_LISTS]):
        if arrays[key].ndim == 1 and widths == {len(arrays[key])}:
            classes = arrays.pop(key)
            notes.append(f"named the classes after its array {quoted(key)}.")
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{quoted(key)} has {len(array):,}" for key, array in arrays.items())
        raise file_error(
            source.name, f"Its arrays differ in length: {lengths}. Save one value per sample."
        )
    if len(arrays) == 1 and not is_role_name(key := next(iter(arrays))):
        arrays = {"": arrays[key]}
    return _table_from_arrays(source.name, arrays, classes, notes)


def _array_name(member: str) -> str:
    return member.removesuffix(".npy")


def _may_hold_class_scores(key: str) -> bool:
    return key.startswith("arr_") or any(map(is_role_name, [key, *re.split(r"[\W_]+", key)]))


def _is_tabular(shape: tuple[int, ...]) -> bool:
    """Return whether an array is a vector or a matrix, ignoring later axes of length 1."""
    return bool(shape) and 0 not in shape[1:] and sum(size > 1 for size in shape[1:]) <= 1


def checked_shape(file: str, stream: IO[bytes]) -> tuple[int, ...]:
    """Return an array's shape from its header, after checking its type and the size limits."""
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise _damaged(file, error) from None
    if dtype.hasobject:
        raise file_error(
            file,
            "It holds pickled Python objects, which are never loaded, since they can run code. "
            "Save an array of numbers or text, as in labels.astype(str).",
        )
    kinds = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    if any(kind.kind not in _PLAIN_KINDS for kind in kinds):
        raise file_error(file, f"Its values are of the type {dtype}. Save numbers or text.")
    limits.check_bytes(file, math.prod(shape) * dtype.itemsize)
    if _is_tabular(shape):
        limits.check_shape(file, rows=shape[0], columns=math.prod(shape[1:]) * len(kinds))
    return shape


def loaded_array(file: str, stream: IO[bytes]) -> Array:
    """Load an array whose header has been checked, as a vector or a matrix."""
    try:
        array = npy.read_array(stream, allow_pickle=False)
        if stream.read(1):
            raise ValueError("more follows its first array")
    except ValueError as error:
        raise _damaged(file, error) from None
    width = math.prod(array.shape[1:])
    return array.reshape(len(array), width) if width > 1 else array.reshape(len(array))


def _damaged(file: str, cause: Exception) -> InputError:
    return file_error(file, f"It is no NumPy array that can be read ({cause}). Save it again.")


def _table_from_arrays(
    file: str, arrays: dict[str, Array], classes: Array | None = None, notes: Sequence[str] = ()
) -> Table:
    """Build a table from arrays by their names. An empty name marks an array that has none."""
    all_notes = list(notes)
    named: list[tuple[str, pa.Array]] = []
    class_names = None if classes is None else _column(classes).cast(pa.large_string())
    for key, array in arrays.items():
        if array.dtype.names and array.ndim == 1:
            named += [(field, _column(array[field])) for field in array.dtype.names]
        elif array.ndim == 1:
            named.append((key or LABEL, _as_class_names(_column(array), key, class_names)))
        elif array.dtype.kind not in "biuf":
            raise file_error(file, "Its rows hold several texts. Save one label per sample.")
        elif is_one_hot(array) and not named_like([key], SCORE_NAMES):
            all_notes.append("each row has a single 1, whose place is the class number.")
            named.append((key or LABEL, _as_class_names(class_numbers(array), LABEL, class_names)))
        else:
            named += _class_columns(key, array, class_names, all_notes)
    rows = np.arange(len(named[0][1])) + 1
    names, columns = zip(*named, strict=True)
    table = build_table(file, names, columns, rows, notes=all_notes, keep_blank_rows=True)
    is_unnamed = list(arrays) == [""] and names == (LABEL,)
    return replace(table, aliases={"column 1": LABEL}) if is_unnamed else table


def _as_class_names(cells: pa.Array, key: str, class_names: pa.Array | None) -> pa.Array:
    """Replace class numbers with class names, unless the numbers are class names themselves."""
    if class_names is None or not is_role_name(key) or "id" in plain_name(key):
        return cells
    numbers = pa.array(range(len(class_names))).cast(pa.large_string())
    places = pc.index_in(text := cells.cast(pa.large_string()), numbers)
    if places.null_count or pc.any(pc.is_in(text, class_names)).as_py():
        return cells
    return class_names.take(places)


def _class_columns(
    key: str, matrix: Array, class_names: pa.Array | None, notes: list[str]
) -> list[tuple[str, pa.Array]]:
    """Split a matrix into named columns, and add a note to `notes` if the names are guessed."""
    width = matrix.shape[1]
    is_flags = bool(((matrix == 0) | (matrix == 1)).all())
    if not is_flags and matrix.dtype.kind != "f":  # such as ids and labels, or the top five
        notes.append("its columns have no names, so they were numbered.")
        names = [f"{key or 'column'} {number + 1}" for number in range(width)]
    else:
        if key:
            prefix = f"{key}_"
        elif is_flags:
            prefix = ""
        else:
            prefix = "score_"
        if class_names is None:
            notes.append(f"its {width:,} columns were read as the classes 0 to {width - 1}.")
        classes = range(width) if class_names is None else class_names.to_pylist()
        names = [f"{prefix}{name}" for name in classes]
    return [(name, _column(values)) for name, values in zip(names, matrix.T, strict=True)]


def _column(values: Array) -> pa.Array:
    if values.dtype.kind == "S":
        values = np.char.decode(values, errors="backslashreplace")
    if values.dtype.kind == "b":
        return column_from_cells(values.tolist())
    if values.dtype.kind == "f":
        native = values.astype(f"=f{min(values.dtype.itemsize, 8)}")
        numbers = as_decimals(pa.array(native))
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    return pa.array(values.astype(values.dtype.newbyteorder("="))).cast(pa.large_string())
