"""Writes the arguments of `compare` as tables in memory, which are then read as any file is."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.reading import File
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.files.source import Source
from slicewise.notebook.columns import Truth, outputs_of, truth_of
from slicewise.notebook.pairing import Paired, check_one_order, pair
from slicewise.notebook.rows import Rows, is_file, rows_of, text_of

_WITH_FILES = (
    "Beside a file, that index could be its ids or its row numbers. If it holds ids, name it with "
    ".rename_axis('id'). If the rows are in the file's order, use .reset_index(drop=True)."
)


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """The data that `compare` was given.

    Attributes:
        truth: The ground truth, or None if the models' tables hold it.
        models: Each model's outputs, by its name.
        metadata: A table of further columns, or None.
        more_columns: Further columns of metadata that were given one by one, by their names.
        embeddings: The samples' vectors, or None.
        classes: The class of each column of a matrix, or None.
        task: The task's name, or None to guess it.
        columns: The columns that the user chose, by their roles.
        has_score_type: Whether the user said what kind of scores the models give.
    """

    truth: Any
    models: Mapping[str, Any]
    metadata: Any
    more_columns: Mapping[str, Any]
    embeddings: Any
    classes: Sequence[str] | None
    task: str | None
    columns: Mapping[str, str]
    has_score_type: bool


@dataclass(kw_only=True)
class Tables:
    """The same data as files.

    Attributes:
        embeddings: The vectors, as `Workspace.check` takes them, or None.
        task: The task that was named, or that the shape of the ground truth implies.
        chosen: The ground truth's columns whose roles are known. An empty name means none.
        notes: How rows were paired, and what was assumed about columns.
    """

    truth: File | None
    models: dict[str, File]
    metadata: File | None
    embeddings: Any
    task: str | None
    chosen: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def as_tables(given: Arguments) -> Tables:
    """Pair the rows of the arguments, name their columns, and write each as a file in memory.

    Raises:
        SlicewiseError: If an argument cannot be read, or it is not plain how its rows or columns
            belong to the ground truth.
    """

    def read(name: str, value: Any) -> Rows:
        return rows_of(name, value, id_column=given.columns.get("id"))

    models = {name: read(name, each) for name, each in given.models.items() if not is_file(each)}
    parts = [_as_column(read(name, each), name) for name, each in given.more_columns.items()]
    if given.metadata is not None and not is_file(given.metadata):
        parts.insert(0, _with_headers(read("metadata", given.metadata)))
    elif given.metadata is not None and parts:
        raise SlicewiseError(
            f"{quoted(parts[0].name)} cannot be added to a file of metadata. Make it a column of "
            "that file and give its name, or give the metadata as a DataFrame."
        )
    tables = Tables(
        truth=given.truth,
        models=dict(given.models),
        metadata=given.metadata,
        embeddings=given.embeddings,
        task=given.task,
    )
    truth = None if given.truth is None or is_file(given.truth) else read("truth", given.truth)
    vectors = []
    if not (given.embeddings is None or _has_own_ids(given.embeddings)):
        vectors.append(read("embeddings", given.embeddings))
    if given.truth is None and len(models) == 2 and not is_file(given.metadata):
        # With no file beside them, an index can only be the samples' ids.
        first, *rest = *models.values(), *parts
        pair(first, rest)
        models = {name: _with_index_as_ids(rows) for name, rows in models.items()}
        parts = list(map(_with_index_as_ids, parts))
    others = [*models.values(), *parts]
    if truth is None or _are_like_files(truth, others, vectors, len(parts)):
        _check_unpaired(truth, [*others, *vectors])
        _write_unpaired(tables, given, truth, models, parts)
    else:
        _write_paired(tables, given, truth, models, parts, vectors)
    return tables


def _with_index_as_ids(rows: Rows) -> Rows:
    if rows.ids is not None or not rows.has_own_index:
        return rows
    return replace(rows, frame=rows.frame.rename_axis("id"))


def _has_own_ids(embeddings: Any) -> bool:
    """Return whether embeddings are a file or a dict by id, which their own reader pairs."""
    return is_file(embeddings) or isinstance(embeddings, Mapping)


def _are_like_files(
    truth: Rows, others: Sequence[Rows], vectors: Sequence[Rows], parts: int
) -> bool:
    """Return whether all are tables whose index adds nothing, such as files that pandas has read.

    The readers then pair them, which also serves tasks with several rows for a sample.
    """
    every = [truth, *others]
    if parts > 1 or any(each.has_own_index for each in vectors):
        return False
    if not all(each.has_headers and each.frame.shape[1] > 1 for each in every):
        return False
    if not any(each.has_own_index for each in every):
        return True
    return all(each.id_column for each in (*every, *vectors))


def _check_unpaired(truth: Rows | None, others: Sequence[Rows]) -> None:
    """Refuse labels that would be lost in a file, or that the readers would not pair by."""
    for rows in others:
        if rows.has_own_index and rows.ids is None:
            raise SlicewiseError(f"{rows.name} has an index with no name. {_WITH_FILES}")
    if truth is not None and truth.ids is None:
        check_one_order(others)


def _write_unpaired(
    tables: Tables,
    given: Arguments,
    truth: Rows | None,
    models: Mapping[str, Rows],
    parts: Sequence[Rows],
) -> None:
    """Write each argument with the ids that it has, and leave the pairing to the readers."""
    if truth is not None:
        tables.truth = _source("truth", truth.frame)
    for name, rows in models.items():
        outputs = outputs_of(rows, None, None, given.classes, given.task, tables.notes)
        tables.models[name] = _source(name, _with_own_ids(outputs, rows))
    if parts:
        first, *rest = parts
        if unlike := [each for each in rest if (each.ids is None) != (first.ids is None)]:
            raise SlicewiseError(
                f"Only one of {first.name} and {unlike[0].name} has ids, so they may be in "
                "different orders. Make them columns of one DataFrame of metadata."
            )
        frame = _side_by_side(
            first, [first.values, *(_in_order(p, first) for p in pair(first, rest))]
        )
        tables.metadata = _source("metadata", _with_own_ids(frame, first))


def _write_paired(
    tables: Tables,
    given: Arguments,
    rows: Rows,
    models: Mapping[str, Rows],
    parts: Sequence[Rows],
    vectors: Sequence[Rows],
) -> None:
    """Pair every argument with the ground truth, and write each with the ground truth's ids."""
    truth = truth_of(rows, given.classes, given.task, given.columns.get("truth"))
    paired = pair(rows, [*models.values(), *parts, *vectors])
    of_models, of_parts = paired[: len(models)], paired[len(models) : len(models) + len(parts)]
    if vectors:
        tables.embeddings = _as_vectors(paired[-1], rows)
    outputs = [
        outputs_of(
            each.rows,
            truth,
            each.places,
            given.classes,
            given.task,
            tables.notes,
            has_score_type=given.has_score_type,
        )
        for each in of_models
    ]
    metadata = _side_by_side(rows, [_in_order(each, rows) for each in of_parts])
    if not is_file(given.metadata):
        metadata = _with_repeating_levels(metadata, rows, truth)
    ids = rows.index if rows.ids is None else rows.ids
    has_ids = (rows.has_own_index or rows.ids is not None) and ids.is_unique and "" not in ids
    if not has_ids:
        ids = pd.RangeIndex(len(rows)).astype("str")
    taken = {name for frame in (truth.frame, *outputs, metadata) for name in frame.columns}
    column = rows.id_column if has_ids and rows.id_column else "id"
    while column in taken:
        column = f"sample_{column}"
    # Row numbers must not be joined to the ids in a file. Without them it is paired by position.
    is_beside_a_file = len(models) < len(given.models) or is_file(given.metadata)
    is_beside_a_file = is_beside_a_file or _has_own_ids(given.embeddings)
    if is_beside_a_file and not has_ids:
        column = ""
    tables.truth = _source("truth", _with_ids(truth.frame, column, ids))
    tables.chosen["id"] = column
    for name, each, frame in zip(models, of_models, outputs, strict=True):
        own = ids.take(np.maximum(each.places, 0))
        if each.labels is not None:
            own = own.where(each.places >= 0, each.labels)
        is_kept = (each.places >= 0) | ~own.isin(ids)
        tables.models[name] = _source(name, _with_ids(frame, column, own)[is_kept])
    if len(metadata.columns):
        tables.metadata = _source("metadata", _with_ids(metadata, column, ids))
    tables.task = truth.task
    if truth.column is not None:
        tables.chosen["truth"] = truth.column
    for way in dict.fromkeys(each.by for each in paired):
        names = examples(each.rows.name for each in paired if each.by == way)
        tables.notes.append(f"The rows of {names} were paired with the ground truth by {way}.")


def _as_vectors(paired: Paired, truth: Rows) -> Any:
    """Return embeddings in the order of the ground truth, with nothing else to pair them by."""
    frame = _in_order(paired, truth).drop(columns=paired.rows.id_column or [], errors="ignore")
    if paired.rows.has_headers:
        return frame.reset_index(drop=True)
    return frame.to_numpy() if frame.shape[1] > 1 else frame.iloc[:, 0].tolist()


def _as_column(rows: Rows, name: str) -> Rows:
    if rows.frame.shape[1] != 1:
        raise SlicewiseError(f"{quoted(name)} has several columns. Give one value for each sample.")
    frame = rows.frame.set_axis([name], axis="columns")
    return Rows(name=name, frame=frame, has_headers=True, is_indexed=rows.is_indexed)


def _with_headers(rows: Rows) -> Rows:
    if rows.has_headers:
        return rows
    if rows.frame.shape[1] == 1:
        return _as_column(rows, rows.title or "metadata")
    frame = rows.frame.add_prefix("column ")
    return Rows(name=rows.name, frame=frame, has_headers=True, is_indexed=rows.is_indexed)


def _in_order(part: Paired, truth: Rows) -> pd.DataFrame:
    """Return metadata or embeddings with a row for each row of `truth`, in that order."""
    row = np.full(len(truth), -1)
    row[part.places[part.places >= 0]] = np.flatnonzero(part.places >= 0)
    if lacking := int((row < 0).sum()):
        # It is most likely of another split, and a slice that lacks its samples cannot fail.
        raise SlicewiseError(
            f"{part.rows.name} has no row for {counted(lacking, 'sample')} of {len(truth):,}. "
            "Check that it is of the same samples. If their values are unknown, add empty rows "
            "with .reindex(truth.index)."
        )
    return (part.rows.values if part.by == "id" else part.rows.frame).iloc[row]


def _side_by_side(rows: Rows, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join frames that are in the order of `rows`. A column may repeat if its values do too."""
    columns: dict[str, pd.Series] = {}
    for frame in frames:
        for name, cells in frame.reset_index(drop=True).items():
            if not columns.setdefault(str(name), cells).equals(cells):
                raise SlicewiseError(
                    f"The metadata has another column called {quoted(name)}. Rename one of them."
                )
    return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))


def _with_repeating_levels(metadata: pd.DataFrame, rows: Rows, truth: Truth) -> pd.DataFrame:
    """Add the named levels of the truth's index that repeat, such as a patient, to group by."""
    index = rows.frame.index
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    taken = {*metadata.columns, *truth.frame.columns}
    added = [each for each in levels if isinstance(each.name, str) and each.has_duplicates]
    return metadata.assign(**{str(each.name): each for each in added if each.name not in taken})


def _with_ids(frame: pd.DataFrame, column: str, ids: pd.Index) -> pd.DataFrame:
    """Return a frame with the ids as its first column, unless the column's name is empty."""
    if not column:
        return frame
    return pd.concat([pd.DataFrame({column: ids}), frame.reset_index(drop=True)], axis="columns")


def _with_own_ids(frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    if rows.ids is None:
        return frame
    name = rows.id_column or rows.frame.index.name
    column = name if isinstance(name, str) else "id"
    return _with_ids(frame.drop(columns=column, errors="ignore"), column, rows.ids)


def _source(name: str, frame: pd.DataFrame) -> Source:
    """Write a frame's columns as Parquet, without its index."""
    table = pa.table({str(column): _as_arrow(cells) for column, cells in frame.items()})
    pq.write_table(table, written := pa.BufferOutputStream())
    return Source(name, written.getvalue().to_pybytes())


def _as_arrow(cells: pd.Series) -> pa.Array:
    """Convert a column. What Parquet has no plain type for, such as an interval, becomes text."""
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(cells.to_numpy())
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.PeriodDtype):
        cells = cells.astype(object)
    if cells.dtype.kind not in "mc":
        with suppress(pa.ArrowException, OverflowError):
            converted = pa.array(cells, from_pandas=True)
            if "struct<>" not in str(converted.type):  # from empty dicts
                return converted
    return pa.array([text_of(each) for each in cells], pa.large_string())
