"""Settles which column, if any, holds a dataset's sample weights, and checks its values.

The weights belong to the dataset. They are read only from its ground truth or its metadata, so a
model's file cannot bring weights that flatter it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats
from slicewise.core.errors import InputError, Problem, SlicewiseError, file_error
from slicewise.core.intake.file_reading import FileReading
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import find_column, find_name, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.tasks import task_named

WEIGHT = "weight"  # the role, in `Upload.columns`
_USUAL_NAMES = ({"sampleweight", "sampleweights"}, {"weight", "weights"})
_LARGEST = 1e30  # so that sums of powers of weights stay numbers
_ROWS_PROBED = 200
_NOT_A_WEIGHT = "A weight is a number, 0 or more. Give 0 to leave a sample out of the metrics."
_AS_METADATA = "give it in the ground truth, or as metadata" + option_hint("--metadata", "FILE")


class UnsettledWeights(InputError):
    """A column is named like sample weights, and nobody has said whether it holds them.

    Attributes:
        column: Its name.
    """

    def __init__(self, file: str, column: str) -> None:
        remedy = (
            f"Its column {quoted(column)} may hold sample weights. Say whether every metric is to "
            "be weighted by it"
            + option_hint("--column", f"{WEIGHT}={column}")
            + ", or it only describes the samples"
            + option_hint("--column", f"{WEIGHT}=")
            + "."
        )
        super().__init__([Problem(file=file, remedy=remedy)])
        self.column = column


def can_be_weighted(dataset: Dataset) -> bool:
    """Return whether a dataset is read from files, and is scored against its ground truth."""
    return task_named(dataset.task).reads_files and dataset.records is None


def reserved_for_weights(upload: Upload, stored: Dataset | None) -> str | None:
    """Return a file's column of weights, if it has one, which must not be guessed another role."""
    name = upload.columns.get(WEIGHT, stored.weight_column if stored else None)
    with suppress(SlicewiseError):  # reading the file will say what is wrong
        if name and is_table(upload.source):
            return find_column(read_table(upload.source), name)
    return None


def weight_choices(dataset: Dataset) -> list[str]:
    """Return the columns of a dataset that could be its weights."""
    if not can_be_weighted(dataset):
        return []
    numeric = map(str, dataset.metadata.select_dtypes("number").columns)
    return list(dict.fromkeys([*filter(None, [_named_like_weights(dataset, None)]), *numeric]))


def with_weights(
    dataset: Dataset, readings: Sequence[FileReading], stored: Dataset | None
) -> Dataset:
    """Return a dataset that has just been read, with the weights that were chosen for it.

    A corrected dataset keeps its column of weights unless another, or none, is chosen.

    Args:
        dataset: The dataset, with all of its metadata.
        readings: Every file of the import.
        stored: The stored dataset that the files are for, if any.

    Raises:
        UnsettledWeights: If a new column is named like weights, and nothing was chosen.
        SlicewiseError: If the chosen column cannot be the dataset's weights.
    """
    chosen, before = _chosen(readings), stored.weight_column if stored else None
    own = [each for each in readings if each.part in ("truth", "metadata")]
    if chosen and not can_be_weighted(dataset):
        raise SlicewiseError(
            "This dataset cannot have sample weights. Only one whose ground truth is read from "
            "files can. Leave them out" + option_hint("--column", f"{WEIGHT}=") + "."
        )
    if not own:
        _check_unchanged(dataset, chosen)
        _compare_with_models(dataset, readings)
        return dataset
    name = before if chosen is None else chosen
    unsettled = _named_like_weights(dataset, stored) if can_be_weighted(dataset) else None
    if name is None and unsettled is not None:
        holder = _holder_of(unsettled, readings) or own[0]
        raise UnsettledWeights(holder.findings.file, unsettled)
    info = {key: value for key, value in dataset.info.items() if key != "weight_column"}
    if not name:
        return replace(dataset, info=info)
    column = _own_column(dataset, name, readings, stored)
    weights = _checked_weights(dataset, column, _holder_of(column, own[::-1]) or own[0])
    weighted = replace(
        dataset,
        metadata=dataset.metadata.assign(**{column: weights}),
        info=info | DatasetInfo(weight_column=column),
    )
    _compare_with_models(weighted, readings)
    return weighted


def _chosen(readings: Sequence[FileReading]) -> str | None:
    """Return the column that any of the uploads names, "" for none, or None if none says."""
    every = (each.upload.columns for each in readings)
    names = list(dict.fromkeys(columns[WEIGHT] for columns in every if WEIGHT in columns))
    if len(names) > 1:
        raise SlicewiseError(
            f"The files name different sample weights: {examples(names)}. A dataset has one "
            "column of weights, for all models."
        )
    return names[0] if names else None


def _check_unchanged(dataset: Dataset, chosen: str | None) -> None:
    """Refuse other weights than a stored dataset's own, where only models' files are given."""
    column = dataset.weight_column
    if chosen is None or (find_name([column], chosen) if column else not chosen):
        return
    state = f"is weighted by {quoted(column)}" if column else "has no sample weights"
    raise SlicewiseError(
        f"The stored dataset {state}, and a model's file cannot change that. Leave the choice of "
        f"weights out, or {'' if chosen else 'to drop them '}correct the dataset: give its ground "
        "truth or metadata too."
    )


def _named_like_weights(dataset: Dataset, stored: Dataset | None) -> str | None:
    """Return a column of numbers with a name such as `weight`, unless it is stored already."""
    known = {*dataset.shared_info.get("truth_columns", []), *(stored.metadata if stored else ())}
    for names in _USUAL_NAMES:
        for name in named_like((n for n in dataset.metadata.columns if n not in known), [names]):
            first = dataset.metadata[name].dropna().head(_ROWS_PROBED)
            if not np.isnan(_as_numbers(first, comma_is_decimal=True)).all():
                return name
    return None


def _holder_of(name: str, readings: Sequence[FileReading]) -> FileReading | None:
    return next((each for each in readings if find_name(each.findings.choices, name)), None)


def _own_column(
    dataset: Dataset, name: str, readings: Sequence[FileReading], stored: Dataset | None
) -> str:
    """Return the column that `name` means, if it is the dataset's own and no model's."""
    own = [each for each in readings if each.model is None]
    column = find_name(list(dataset.metadata.columns), name)
    in_own, in_any = _holder_of(name, own), _holder_of(name, readings)
    is_stored = stored is not None and column in stored.metadata
    if in_any and not in_own and not is_stored:
        raise file_error(
            in_any.findings.file,
            f"Sample weights belong to the dataset, so a model's file cannot bring them. To weight "
            f"by {quoted(name)}, " + _AS_METADATA + ".",
        )
    if column is not None:
        return column
    if in_own:
        remedy = (
            f"Its column {quoted(name)} is not one value for each whole sample, so it cannot be "
            "the sample weights. Give them as metadata" + option_hint("--metadata", "FILE") + "."
        )
        raise file_error(in_own.findings.file, remedy)
    known = examples(dataset.metadata.columns, 20) or "no further column"
    remedy = f"There is no such column for the sample weights. The samples have {known}."
    raise InputError([Problem(file=own[0].findings.file, column=name, remedy=remedy)])


def _as_numbers(cells: pd.Series, *, comma_is_decimal: bool) -> Floats:
    """Return metadata as numbers, with NaN for what is none. `0.5` beside `0.50` is still text."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    text = pa.array(cells.astype("str").fillna("").tolist(), pa.large_string())
    return parse_numbers(text, comma_is_decimal=comma_is_decimal).values


def _checked_weights(dataset: Dataset, column: str, source: FileReading) -> Floats:
    """Return a column as weights, or raise an `InputError` that lists the values that are none."""
    table, file = source.findings.table, source.findings.file
    comma_is_decimal = table is not None and table.comma_is_decimal
    weights = _as_numbers(dataset.metadata[column], comma_is_decimal=comma_is_decimal)
    if (is_bad := ~((weights >= 0) & (weights <= _LARGEST))).any():
        _flag_rows(source, column, is_bad, _NOT_A_WEIGHT)
        lacking = dataset.ids[is_bad]
        raise file_error(
            file,
            f"Column {quoted(column)} has no usable weight for {counted(len(lacking), 'sample')}, "
            f"such as {examples(lacking, 3)}. {_NOT_A_WEIGHT}",
        )
    if weights.max() < 1 / _LARGEST:
        raise file_error(
            file, f"Every weight in column {quoted(column)} is 0, so no sample would count."
        )
    return weights


def _flag_rows(reading: FileReading, column: str, marked: Bools, remedy: str) -> None:
    """Raise an `InputError` that names a file's rows of the marked samples, if it has any."""
    table, places = reading.findings.table, reading.findings.places
    if table is not None and places is not None and (own := find_column(table, column)):
        findings = Findings(file=table.file)
        table.flag(findings, marked[places] & (places >= 0), own, remedy)
        findings.stop_if_flagged()


def _compare_with_models(dataset: Dataset, readings: Sequence[FileReading]) -> None:
    """Warn of weights in a model's file that are not used.

    Raises:
        InputError: If the weights come from a model's file, and another model's disagrees.
    """
    weights, column = dataset.weights, dataset.weight_column
    own = [each for each in readings if each.model is None]
    holder = _holder_of(column, own[::-1]) if column else None
    is_lent = holder is not None and holder.findings.of_model
    for reading in (each for each in readings if each.model is not None):
        findings, table, places = reading.findings, reading.findings.table, reading.findings.places
        if table is None or places is None:
            continue
        if weights is None or column is None:
            spare = (n for n in table.columns if n not in (*findings.outputs, *dataset.metadata))
            for name in named_like(spare, _USUAL_NAMES[:1]):
                findings.warn(
                    f"Its column {quoted(name)} is not used, since the dataset has no sample "
                    "weights. To weight by it, " + _AS_METADATA + "."
                )
            continue
        if (theirs := find_column(table, column)) is None:
            # A file that holds no ground truth relies on the other anyway, unless neither has any.
            if is_lent and ("truth" in findings.roles or "truth" not in own[0].findings.roles):
                raise file_error(
                    findings.file,
                    f"It lacks the weights {quoted(column)} that another model's file has. "
                    "To weight by them, " + _AS_METADATA + ".",
                )
            continue
        if holder is not None and holder.upload is reading.upload:
            continue
        given = parse_numbers(table.columns[theirs], comma_is_decimal=table.comma_is_decimal).values
        differs = ~np.isclose(given, weights[places], rtol=1e-5, atol=0) & (places >= 0)
        if is_lent:
            remedy = "Another model's file has another weight here. All models share one set."
            marked = np.bincount(places[differs], minlength=len(dataset)) > 0
            _flag_rows(reading, column, marked, remedy)
        elif differs.any():
            findings.warn(
                f"Its column {quoted(theirs)} differs from the dataset's weights in "
                f"{counted(int(differs.sum()), 'row')}, and is not used."
            )
