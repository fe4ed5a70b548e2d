"""Turns an array, a list, a Series or a data frame into `Rows`, which knows what labels it has."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.reading import File
from slicewise.core.readers.columns.roles import ID_NAMES, named_like
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import cell_text


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """One argument's values, with a row for each sample.

    Attributes:
        name: What messages call it.
        frame: The values under text headers, with the index that they came with.
        has_headers: Whether the user named the columns. A Series' name is no header.
        is_indexed: Whether it came with a pandas index. An array or a list has only places.
        title: The name of a Series, if it has one.
        id_column: The column that holds the samples' ids, if there is one.
    """

    name: str
    frame: pd.DataFrame
    has_headers: bool
    is_indexed: bool
    title: str | None = None
    id_column: str | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def has_own_index(self) -> bool:
        """Whether the index says more than the rows' places 0, 1, 2 and so on."""
        return self.index_names_samples or not self.frame.index.equals(pd.RangeIndex(len(self)))

    @property
    def index_names_samples(self) -> bool:
        """Whether the index has a name, or holds anything but whole numbers."""
        index = self.frame.index
        return index.name is not None or not pd.api.types.is_integer_dtype(index)

    @cached_property
    def index(self) -> pd.Index:
        """The index as text, which is how ids are compared."""
        return _as_text(self.frame.index)

    @cached_property
    def ids(self) -> pd.Index | None:
        """What names the samples: a column of ids, or else an index that does.

        An unnamed index of whole numbers is left out, since it only tells where in some frame each
        row once stood.
        """
        if self.id_column is not None:
            return _as_text(pd.Index(self.frame[self.id_column]))
        return self.index if self.index_names_samples else None

    @property
    def values(self) -> pd.DataFrame:
        """The columns other than the ids."""
        return self.frame if self.id_column is None else self.frame.drop(columns=self.id_column)


def is_file(value: object) -> TypeGuard[File]:
    """Return whether an argument stands for a file, and does not hold the values itself."""
    return isinstance(value, str | os.PathLike | Source | Upload)


def rows_of(name: str, value: Any, *, id_column: str | None = None) -> Rows:
    """Read what a user gave for one argument.

    Args:
        name: What messages call it.
        value: A list, a Series, a data frame, or anything that NumPy can make an array of.
        id_column: The column of ids that the user chose, "" for none, or None to guess it.

    Raises:
        SlicewiseError: If it is empty, or has no row for each sample.
    """
    is_indexed = isinstance(value, pd.DataFrame | pd.Series)
    if hasattr(value, "to_pandas"):  # Polars, Arrow and Hugging Face's datasets
        value = value.to_pandas()
    if not isinstance(value, pd.DataFrame | pd.Series):
        value = _as_pandas(name, value)
    if 0 in value.shape:
        raise SlicewiseError(f"{name} is empty. Give it a value for each sample.")
    if isinstance(value, pd.Series):
        title = value.name if isinstance(value.name, str) and value.name.strip() else None
        return Rows(
            name=name, frame=_spread(value), has_headers=False, is_indexed=is_indexed, title=title
        )
    if list(value.columns) == [f"column_{at}" for at in range(value.shape[1])]:
        value = value.set_axis(pd.RangeIndex(value.shape[1]), axis="columns")  # Polars' default
    has_headers = not isinstance(value.columns, pd.RangeIndex)
    frame = value.set_axis(_as_text(value.columns), axis="columns")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise SlicewiseError(f"{name} has two columns called {repeated!r}. Rename one of them.")
    found = named_like(frame.columns, ID_NAMES) if id_column is None else [id_column]
    ids = next((column for column in found if column in frame), None)
    if id_column is None and value.index.name is not None:
        ids = None  # the user has made another column the index
    return Rows(
        name=name, frame=frame, has_headers=has_headers, is_indexed=is_indexed, id_column=ids
    )


def text_of(value: object) -> str:
    """Return a label or a cell as a file would hold it. A missing value is empty."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple):  # one of a MultiIndex
        return " / ".join(map(text_of, value))
    return "" if value is pd.NA else cell_text(value).strip()


def _as_text(index: pd.Index) -> pd.Index:
    if pd.api.types.is_integer_dtype(index) and not index.hasnans:
        return index.astype("str")
    return pd.Index([text_of(each) for each in index], dtype="str")


def _as_pandas(name: str, value: Any) -> pd.Series | pd.DataFrame:
    if hasattr(value, "detach"):  # a tensor, which may be sparse or on a GPU, and have a gradient
        value = value.detach().cpu().to_dense()
        if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
            value = value.float()
    if hasattr(value, "toarray"):  # a sparse matrix
        value = value.toarray()
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        if value and all(isinstance(each, Mapping) for each in value):
            return pd.DataFrame(list(value))
        return pd.Series([_untensored(each) for each in value])
    if not hasattr(value, "__array__"):
        raise SlicewiseError(
            f"{name} cannot be of the type {type(value).__name__}. Give an array, a list, a Series "
            "or a DataFrame with a row for each sample, or the path of a file."
        )
    array = np.asanyarray(value)  # which keeps a mask
    if array.ndim not in (1, 2):
        raise SlicewiseError(
            f"{name} has the shape {array.shape}. Give a value or a row of scores for each sample."
        )
    array = array.astype(array.dtype.newbyteorder("="), copy=False)  # pandas takes no other
    return pd.DataFrame(array) if array.ndim == 2 or array.dtype.names else pd.Series(array)


def _untensored(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "detach") else cell


def _spread(cells: pd.Series) -> pd.DataFrame:
    """Return a Series as one column, or as several if each cell is a row of scores or of flags.

    Other lists, such as sets of labels or the tags of tokens, stay in their cells.
    """
    if cells.dtype == object and all(isinstance(c, list | tuple | np.ndarray) for c in cells):
        try:
            matrix = np.array(cells.tolist())
        except ValueError:  # they differ in length
            return cells.to_frame("0")
        is_numeric = matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "biuf"
        if is_numeric and (matrix.dtype.kind == "f" or np.isin(matrix, (0, 1)).all()):
            return pd.DataFrame(matrix, index=cells.index).rename(columns=str)
    return cells.to_frame("0")
