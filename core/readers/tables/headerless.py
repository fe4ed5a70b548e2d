"""Guesses names for the columns of a table that has no header, from their values."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Floats
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.numbers import is_fraction, is_number, parse_numbers
from slicewise.core.readers.columns.roles import find_name, plain_name
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.header_detection import (
    ENOUGH_TO_REPEAT,
    TRIAL_WORDS,
    Cells,
    are_ids,
    are_trial_pairs,
)
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table

LABEL = "label"  # the truth in one file, and the prediction in another
_ROWS_PROBED = 200
_SUM_TOLERANCE = 0.05


def numbered(width: int) -> list[str]:
    """Return the placeholder names "column 1", "column 2" and so on for `width` columns."""
    return [f"column {number + 1}" for number in range(width)]


def with_guessed_names(table: Table) -> Table:
    """Rename a table's numbered columns where their values show their roles, and add a note."""
    while len(table.columns) > 1 and _is_empty(table, last := list(table.columns)[-1]):
        table = table.without([last])  # a separator at the end of each line
    placeholders = list(table.columns)
    if len(placeholders) == 1:
        return _as_one_column(table)
    probed = [table.text(name)[:_ROWS_PROBED].to_pylist() for name in placeholders]
    has_ids = are_ids(probed[0])
    first_value = 1 if has_ids else 0
    if all(sum(map(is_number, cells)) >= len(cells) / 2 for cells in probed[first_value:]):
        matrix = _matrix(table.take_first(_ROWS_PROBED), placeholders[first_value:])
        could_be_one_hot = not has_ids and len(placeholders) > 2 and is_one_hot(matrix)
        if could_be_one_hot and is_one_hot(whole := _matrix(table, placeholders)):
            note = "it has no header, and each row has a single 1, whose place is the class number."
            return replace(table, columns={LABEL: class_numbers(whole)}, notes=(*table.notes, note))
        if names := _names_by_class(matrix, has_ids):
            return _renamed(table, ["id", *names] if has_ids else names)
    return _renamed(
        table, ["id", LABEL] if has_ids and len(placeholders) == 2 else _trial_names(probed)
    )


def _is_empty(table: Table, column: str) -> bool:
    return bool(pc.all(pc.equal(table.text(column), "")).as_py())


def is_one_hot(matrix: Floats) -> bool:
    """Return whether each row of a matrix has a single 1, and 0 everywhere else."""
    return bool(((matrix == 0) | (matrix == 1)).all() and (matrix.sum(axis=1) == 1).all())


def class_numbers(one_hot: Floats) -> pa.Array:
    """Return the position of the 1 in each row of a one-hot matrix, as text."""
    return pa.array(one_hot.argmax(axis=1)).cast(pa.large_string())


def _matrix(table: Table, names: Sequence[str]) -> Floats:
    read = (parse_numbers(table.columns[name], comma_is_decimal=True) for name in names)
    return np.column_stack([each.values for each in read])


def _names_by_class(matrix: Floats, has_ids: bool) -> list[str]:
    """Return names for columns that hold a flag or a score for each class, or an empty list."""
    rows, width = matrix[np.isfinite(matrix).all(axis=1)], matrix.shape[1]
    if np.isin(rows, (0, 1)).all():  # two such columns may be the truth and the prediction
        return [str(number) for number in range(width)] if width > 2 and len(rows) else []
    if _are_probabilities(rows):
        return [f"prob_{number}" for number in range(width)]
    if not (rows[:, 0] % 1).any() and _are_probabilities(rows[:, 1:]):
        return [LABEL, *(f"prob_{number}" for number in range(width - 1))]
    if width > 2 and not has_ids and (rows % 1).any(axis=0).all():
        return [f"score_{number}" for number in range(width)]
    return []


def _are_probabilities(rows: Floats) -> bool:
    if rows.shape[1] < 2 or not ((rows >= 0) & (rows < 1 + _SUM_TOLERANCE)).all():
        return False
    return bool((rows % 1).any() and abs(rows.sum(axis=1) - 1).mean() < _SUM_TOLERANCE)


def _trial_names(probed: Sequence[Cells]) -> list[str] | None:
    """Return names for the columns of verification trials, or None if they are something else.

    A trial has an optional pair of files, whether the two are the same, and a score.
    """
    start = next(
        (at for at, pair in enumerate(pairwise(probed[:4])) if are_trial_pairs(*pair)), None
    )
    sides = {} if start is None else {start: "file_a", start + 1: "file_b"}
    names = []
    for at, cells in enumerate(probed):
        if at in sides:
            names.append(sides[at])
        elif set(map(plain_name, cells)) <= TRIAL_WORDS:
            names.append("same")
        elif set(cells) <= {"0", "1", "-1"}:
            names.append("same" if sides else LABEL)
        elif all(map(is_number, cells)) and (sides or any(map(is_fraction, cells))):
            names.append("score")
        else:
            return None
    return names if len(set(names)) == len(names) else None


def _renamed(table: Table, names: Sequence[str] | None) -> Table:
    if names is None:
        note = "it has no header, so its columns were numbered."
        return replace(table, notes=(*table.notes, note))
    note = f"it has no header, so its columns were named by their values: {examples(names)}."
    return replace(
        table,
        columns=dict(zip(names, table.columns.values(), strict=True)),
        aliases=dict(zip(table.columns, names, strict=True)),
        notes=(*table.notes, note),
    )


def _as_one_column(table: Table) -> Table:
    ((name, cells),) = table.columns.items()
    first = table.cell(name, 0).strip()
    note = f"it has no header, so every line was read as a value, from {quoted(first)} on."
    return replace(
        table,
        columns={LABEL: cells},
        aliases={first: LABEL, name: LABEL},
        notes=(*table.notes, note),
        first_line=first,
    )


def revise_guessed_names(table: Table, chosen: Collection[str], findings: Findings) -> Table:
    """Revise the guessed names of a headerless table, now that the file's purpose is known.

    A first line that the user named as a column becomes the header. In a model's file, a guessed
    column of labels that holds fractions becomes "prediction".

    Args:
        table: The file as read.
        chosen: The columns that the user named.
        findings: Where a doubt about the first line is recorded.
    """
    if (first := table.first_line) and not is_number(first) and len(table) > 1:
        counts = pc.value_counts(table.text(LABEL)).field("counts").to_numpy()
        first_is_unique = counts[0] == 1
        if first_is_unique and any(find_name([first], name) for name in chosen):
            rest = table.take(np.arange(len(table)) > 0)
            return replace(rest, columns={first: rest.columns[LABEL]}, aliases={}, notes=())
        if first_is_unique and len(table) > ENOUGH_TO_REPEAT and (counts[1:] > 1).mean() > 0.8:
            findings.doubt(
                "first-line",
                f"Its first line, {quoted(first)}, is scored, and no other line has that value.",
                "If it is a header, write 'label' in its place.",
            )
    has_only_labels = set(table.columns) <= {"id", UNNAMED_INDEX, LABEL}
    is_guessed = LABEL in table.aliases.values() and has_only_labels
    if is_guessed and findings.of_model and not findings.truth_from_inferences:
        probed = table.text(LABEL)[:_ROWS_PROBED].to_pylist()
        if any(map(is_fraction, probed)):  # an amount or a score, not a class
            columns = {"prediction" if n == LABEL else n: c for n, c in table.columns.items()}
            aliases = {old: "prediction" for old, new in table.aliases.items() if new == LABEL}
            aliases = {**table.aliases, **aliases, LABEL: "prediction"}
            return replace(table, columns=columns, aliases=aliases)
    return table
