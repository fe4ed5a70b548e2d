"""Reads tables that have one row per sample: finds the id column, and joins rows to a dataset."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints, ids_left_out
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import Dataset
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.ids import as_index, match_ids, places_among
from slicewise.core.readers.columns.model_rows import rows_of_model
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import (
    ID_NAMES,
    assign,
    choose_column,
    is_role_name,
    named_like,
)
from slicewise.core.readers.columns.unlabelled_rows import places_of_truth_rows, unlabelled_ids
from slicewise.core.readers.files.file_names import match_despite_endings
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.headerless import revise_guessed_names
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table

_ENDS_IN_ID = re.compile(r"([\W_][iI][dD]|[a-z]I[dD])$")
_SUMS = {"total", "totals", "grand total", "sum", "average", "mean"}
_ROWS_PROBED = 200


def open_table(upload: Upload, findings: Findings) -> Table:
    """Read an upload as a table, and record its preview, notes and faults in `findings`.

    If the file holds several models' inferences, only the chosen model's rows are kept.

    Raises:
        InputError: If the file cannot be read as a table.
    """
    table = revise_guessed_names(read_table(upload.source), upload.columns.values(), findings)
    table = adopt_table(table, findings)
    return rows_of_model(table, upload, findings) if findings.of_model else table


def adopt_table(table: Table, findings: Findings) -> Table:
    """Record a table's preview, columns, notes and faults in `findings`, and return the table."""
    findings.preview = table.preview()
    findings.choices, findings.layout = list(table.columns), sorted(table.columns)
    findings.adopt(table.notes, table.faults)
    return table


def read_samples(
    upload: Upload,
    findings: Findings,
    dataset: Dataset | None = None,
    *,
    table: Table | None = None,
) -> tuple[Table, pd.Index]:
    """Read a table with one row per sample, and match its rows to a dataset's samples.

    Repeated rows and rows of totals at the end are dropped. Without an id column, rows are paired
    with samples by position.

    Args:
        upload: The file and its options.
        findings: Receives the table, each row's sample, and the missing and unknown ids.
        dataset: The dataset to match to, or None if this file is the ground truth.
        table: The file's table, if it has been opened already.

    Returns:
        The table, and each row's id, spelt as the dataset spells it.

    Raises:
        InputError: If the rows cannot be matched to the dataset.
    """
    table = open_table(upload, findings) if table is None else table
    column = _id_column(table, upload, findings, dataset)
    if column is None:
        ids = _row_numbers(len(table))
    else:
        table = _without_repeats(table, column, dataset, findings)
        table = _without_sums(table, column, dataset, findings)
        ids = as_index(table.text(column))
    findings.table, findings.places = table, np.arange(len(table))
    if dataset is None:
        return table, ids

    places = findings.places = _places(ids, column, dataset, findings)
    known = places >= 0
    is_by_position = paired_by_position(findings, dataset)
    unmatched = ids[:0] if is_by_position else ids[~known]
    findings.unknown = unmatched[~unmatched.isin(unlabelled_ids(dataset))].tolist()
    findings.missing = ids_left_out(dataset.ids, places)
    if not known.any():
        raise file_error(
            table.file,
            f"None of its ids, such as {examples(ids, 3)}, is in the ground truth, which has "
            f"{examples(dataset.ids, 3)}. Check the files, or choose the id"
            + option_hint("--column", "id=NAME")
            + ".",
        )
    if len(ids) == len(dataset) and (places == np.arange(len(ids))).all():
        return table, dataset.ids
    if is_by_position and not known.all():  # a row's number could be another sample's id
        ids = dataset.ids.append(unlabelled_ids(dataset))
        return table, ids.take(np.where(known, places, len(dataset) + np.cumsum(~known) - 1))
    return table, dataset.ids.take(np.maximum(places, 0)).where(known, ids)


def _row_numbers(count: int) -> pd.Index:
    return as_index(pc.cast(pa.array(np.arange(count)), pa.large_string()))


def _without_sums(table: Table, column: str, dataset: Dataset | None, findings: Findings) -> Table:
    """Drop the summary rows, such as Total and Mean, that a spreadsheet has at its end."""
    while len(table) > 1:
        name = table.cell(column, len(table) - 1).strip()
        if not _is_named_like_a_sum(name) or (dataset and name in dataset.ids):
            break
        if dataset is None and not _ends_in_a_summary(table, column):
            findings.doubt(
                "row-of-sums",
                f"Its last row, {quoted(name)}, is scored.",
                "If it is a sum, remove it.",
            )
            break
        findings.note(f"left out the row {quoted(name)} at its end, which sums up the others.")
        table = table.take_first(len(table) - 1)
    return table


def _is_named_like_a_sum(name: str) -> bool:
    return name.casefold().rstrip(":") in _SUMS


def _ends_in_a_summary(table: Table, id_column: str) -> bool:
    """Return whether the last row is a summary rather than a sample with an id such as "mean".

    It is if the other ids all have digits, or one of its numbers is its column's sum or mean.
    """
    cells, count = table.text(id_column), len(table) - 1
    while count and _is_named_like_a_sum(cells[count - 1].as_py()):
        count -= 1
    if all(re.search(r"\d", each) for each in cells[: min(count, _ROWS_PROBED)].to_pylist()):
        return True
    for name in table.columns.keys() - {id_column}:
        numbers = parse_numbers(table.columns[name], comma_is_decimal=table.comma_is_decimal).values
        above, last = numbers[:count], numbers[-1]
        if np.isclose(last, [above.sum(), above.mean()], rtol=1e-3).any() and above.any():
            return True
    return False


def paired_by_position(findings: Findings, dataset: Dataset) -> bool:
    """Return whether the file of `findings` is matched to the dataset by row order, not by id."""
    column = findings.roles.get("id")
    return column is None or (
        not dataset.shared_info["id_column"] and column not in dataset.metadata
    )


def _id_column(
    table: Table, upload: Upload, findings: Findings, dataset: Dataset | None
) -> str | None:
    """Choose the id column and record it in `findings`. Return None if there is none."""
    if "id" not in upload.columns and dataset and dataset.shared_info["id_column"] in table.columns:
        shared: str = dataset.shared_info["id_column"]
        if shared != UNNAMED_INDEX:
            return assign(findings, "id", shared)
    files = [] if "id" in upload.columns else named_like(table.columns, ID_NAMES)
    if len(files) > 1 and named_like(files, ID_NAMES[-1:]) and all(map(table.is_unique, files)):
        return assign(findings, "id", files[0])  # a name and a path: either tells the samples apart
    column = choose_column(table, upload, findings, "id", ID_NAMES)
    if column is not None or "id" in upload.columns:
        return column
    spare = [
        name
        for name in table.columns
        if not is_role_name(name) and name not in upload.columns.values()
    ]
    likely = [name for name in spare if _could_be_id(table, name, dataset)]
    return assign(findings, "id", likely[0] if likely else None)


def _could_be_id(table: Table, name: str, dataset: Dataset | None) -> bool:
    """Return whether a column with an unusual name holds the ids.

    This is worth the effort, because pairing rows by position can go wrong unnoticed.
    """
    if name == UNNAMED_INDEX:
        likely = not _counts_rows(table.text(name))
    elif dataset is None:
        likely = bool(_ENDS_IN_ID.search(name))
    elif name in dataset.metadata:
        keys = _unique_keys(dataset, name) if could_be_key(table, name) else None
        likely = keys is not None and bool(as_index(table.text(name)).isin(keys).all())
    else:
        likely = bool(dataset.shared_info["id_column"]) and could_be_key(table, name)
        likely = likely and as_index(table.text(name)).isin(dataset.ids).mean() > 0.5
    return likely and table.is_unique(name)


def could_be_key(table: Table, name: str) -> bool:
    """Return whether a column's first values are all different, and none is a fraction."""
    probed = table.columns[name][:_ROWS_PROBED]
    numbers = parse_numbers(probed, comma_is_decimal=True).values
    fractional = (numbers[np.isfinite(numbers)] % 1 != 0).any()
    return not fractional and pc.count_distinct(probed).as_py() == len(probed)


def _counts_rows(cells: pa.Array) -> bool:
    numbers = parse_numbers(cells).values
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _unique_keys(dataset: Dataset, column: str) -> pd.Index | None:
    """Return a metadata column as text if its values are all different, or else None."""
    cells = dataset.metadata[column]
    return as_index([value_text(cell) for cell in cells]) if cells.is_unique else None


def _without_repeats(
    table: Table, column: str, dataset: Dataset | None, findings: Findings
) -> Table:
    """Keep each id's first row. Flag rows that lack an id, or repeat one with other values."""
    ids = table.text(column)
    if (unnamed := np.array(pc.equal(ids, ""))).any():
        table.flag(findings, unnamed, column, "Every row needs an id.")
        if unnamed.all():
            findings.stop_if_flagged()
        table, ids = table.take(~unnamed), ids.filter(~unnamed)
    # A dataset's ids never repeat, and comparing with them is far quicker than hashing.
    if (dataset is not None and as_index(ids).equals(dataset.ids)) or table.is_unique(column):
        return table
    first = places_among(ids, ids)
    repeats = np.flatnonzero(first != np.arange(len(table)))
    differs = np.zeros(len(table), dtype=bool)
    for name in table.columns.keys() - {UNNAMED_INDEX}:
        cells = table.text(name)
        differs[repeats] |= np.array(pc.not_equal(cells.take(repeats), cells.take(first[repeats])))
    table.flag(
        findings,
        differs,
        column,
        "An earlier row has this id and other values. Keep one row for each sample, or choose "
        "another id" + option_hint("--column", "id=NAME") + ".",
    )
    if merged := len(repeats) - int(differs.sum()):
        findings.note(f"merged {counted(merged, 'row')} that repeated an earlier one exactly.")
    return table.take(first == np.arange(len(table)))


def _places(ids: pd.Index, column: str | None, dataset: Dataset, findings: Findings) -> Ints:
    """Return the index of each row's sample in the dataset, or -1."""
    if column is not None and column in dataset.metadata:
        keys = _unique_keys(dataset, column)
        if keys is not None:
            return match_ids(ids, keys, findings)
    if column is None or not dataset.shared_info["id_column"]:
        return _places_by_position(ids, column, dataset, findings)
    places = match_ids(ids, dataset.ids, findings)
    for name in named_like(dataset.metadata.columns, ID_NAMES[-1:]):
        if not (places >= 0).any() and (keys := _unique_keys(dataset, name)) is not None:
            places = match_ids(ids, keys, findings)
            findings.note(f"its ids were matched to the ground truth's {quoted(name)}.")
    if not (places >= 0).any() and dataset.shared_info.get("ids_name_files"):
        places, _ = match_despite_endings(ids.tolist(), dataset.ids.tolist())
    return places


def _places_by_position(
    ids: pd.Index, column: str | None, dataset: Dataset, findings: Findings
) -> Ints:
    lacking = "it has" if column is None else "the ground truth has"
    places = places_of_truth_rows(dataset)
    if len(ids) not in (len(places), len(dataset)):
        findings.stop_if_flagged()  # the rows that were set aside explain it
        raise file_error(
            findings.file,
            f"It has {counted(len(ids), 'row')} for {counted(len(places), 'sample')}, and "
            f"{lacking} no id column to pair them by. Add one, or choose it"
            + option_hint("--column", "id=NAME")
            + ".",
        )
    numbers = _row_numbers(len(ids))
    if column is not None and not ids.equals(numbers) and ids.isin(numbers).all():
        raise file_error(
            findings.file,
            f"Column {quoted(column)} holds row numbers out of order, and the ground truth has no "
            "id column. Give it one, or pair the rows as they stand"
            + option_hint("--column", "id=")
            + ".",
        )
    findings.note(f"{lacking} no id column, so rows were paired by position.")
    return places if len(ids) == len(places) else np.arange(len(ids))


def note_failed(ids: pd.Index, findings: Findings) -> None:
    """Note in `findings` that the samples with these ids have no answer, and so count as failed."""
    findings.note(
        f"no answer in {counted(len(ids), 'row')} (ids {examples(ids)}). They count as failed "
        "inferences."
    )
