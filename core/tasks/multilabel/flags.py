"""Labels as flags of 0 and 1: in a column for each label, or by their places in a list."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats
from slicewise.core.errors import InputError, Problem
from slicewise.core.model.data import Dataset
from slicewise.core.readers.columns.labels import Classes, distinct
from slicewise.core.readers.columns.lists import numbers_by_place, numbers_in
from slicewise.core.readers.columns.roles import ID_NAMES, PREDICTION_NAMES, SCORE_NAMES, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.guessing_evidence import Evidence
from slicewise.core.tasks.multilabel.cells import flags_in, label_columns, probabilities_in
from slicewise.core.tasks.multilabel.info import truth_info


def flag_columns(table: Table, *, without: Collection[str] = ()) -> dict[str, Bools]:
    """Return each column of 0 and 1 as booleans, except those named in `without`."""
    found = {name: flags_in(table, name) for name in table.columns if name not in without}
    return {name: flags for name, flags in found.items() if flags is not None}


def flags_by_place(table: Table, column: str) -> Bools | None:
    """Return a column of lists such as `[1, 0, 0]` as a matrix, or None for any other column.

    They cannot be read as sets of labels, since `[1, 0, 0]` would then equal `[0, 1, 1]`.
    """
    numbers = numbers_by_place(table, column)
    return numbers > 0 if numbers is not None and np.isin(numbers, (0, 1)).all() else None


def answers_each_flag(evidence: Evidence) -> bool:
    """Whether a model's own file answers several of the ground truth's columns of flags.

    A classifier's file may repeat flags as metadata, but then they are the same in both files.
    One-hot ground truth is a classifier's too.
    """
    truth, column = evidence.truth_file, evidence.column
    if truth.chosen.keys() - {"id"} or flags_in(evidence.first_rows, column) is None:
        return False
    names = flag_columns(evidence.first_rows, without=named_like(truth.table.columns, ID_NAMES))
    if len(names) < 2:
        return False
    flags = flag_columns(truth.table, without=truth.table.columns.keys() - names.keys())
    if len(flags) < 2 or (np.sum(list(flags.values()), axis=0) == 1).all():
        return False
    for model in evidence.model_files:
        table = model.table
        classes = Classes(flags)
        by_label = label_columns(list(table.columns), classes)
        others = table.columns.keys() - by_label.values()
        if table is truth.table or named_like(others, (*PREDICTION_NAMES, *SCORE_NAMES)):
            continue
        answered = [
            name
            for code, name in by_label.items()
            if code < len(flags) and not _is_repeated(table, name, flags[classes.names[code]])
        ]
        if len(answered) > 1:
            return True
    return False


def _is_repeated(table: Table, column: str, true: Bools) -> bool:
    """Whether a column has as many flags on as the ground truth's, in whatever order of rows."""
    own = flags_in(table, column)
    return own is not None and bool(own.sum() == true.sum() or len(own) != len(true))


def scores_by_place(
    table: Table, column: str, upload: Upload, dataset: Dataset, findings: Findings
) -> dict[str, Floats]:
    """Return each label's scores from a column of lists that have a number for each label.

    The result is empty if the column holds names or flags instead.

    Args:
        table: The model's file.
        column: Its column of answers.
        upload: The options for reading it.
        dataset: The ground truth.
        findings: Receives any problems.

    Raises:
        InputError: If the lists are not of the same form and length as the ground truth's.
    """
    if not truth_info(dataset).get("is_by_place"):
        if flags_by_place(table, column) is None:
            return {}
        remedy = "The ground truth names its labels, so list their names, or give each a column."
        raise InputError([Problem(file=table.file, column=column, remedy=remedy)])
    numbers, places = numbers_by_place(table, column), len(dataset.shared_info["classes"])
    if numbers is None or numbers.shape[1] != places:
        cells, cell_of_row = distinct(table.text(column))
        is_bad = np.array([len(numbers_in(cell) or ()) != places for cell in cells])
        remedy = f"Give each sample a list of {places} flags or scores, as the ground truth does."
        table.flag(findings, is_bad[cell_of_row], column, remedy)
        findings.stop_if_flagged()
    assert numbers is not None
    if np.isin(numbers, (0, 1)).all():
        return {}
    names = [f"{column}[{at}]" for at in range(places)]
    spread = replace(table, columns=dict(zip(names, map(pa.array, numbers.T), strict=True)))
    return {
        str(at): probabilities_in(spread, name, upload, findings) for at, name in enumerate(names)
    }
