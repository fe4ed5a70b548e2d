"""Reads tables in long format, with several models' outputs and a column that names the model."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.roles import ID_NAMES, chosen_column, find_column, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_MODEL_NAMES = ({"model", "modelname"}, {"modelid", "modelversion"})
_ID_NAMES = (*ID_NAMES[1:], {"frame", "frameid"}, ID_NAMES[0])  # an `id` may be the row's own


def model_column(table: Table, upload: Upload) -> str | None:
    """Return the column that says which model each row is from, or None if there is none.

    The user's choice in `upload` comes first. Otherwise a column such as `model` counts only if
    some sample has two values in it, since it may be metadata, such as the model of a car.

    Raises:
        InputError: If the user chose a column that the table lacks.
    """
    if "model" in upload.columns:
        return upload.columns["model"] and chosen_column(table, "model", upload.columns["model"])
    columns = named_like(table.columns, _MODEL_NAMES)
    if not columns:
        return None
    keys = [find_column(table, upload.columns.get("id", ""))]
    keys += [name for tier in _ID_NAMES for name in named_like(table.columns, [tier])]
    for key in filter(None, keys):
        pairs = pa.table({"id": table.text(key), "model": table.text(columns[0])})
        if len(pairs.group_by(["id", "model"]).aggregate([])) > len(pairs["id"].unique()):
            return columns[0]
    return None


def models_by_row(table: Table, upload: Upload) -> list[str]:
    """Return the distinct names in the table's model column, or an empty list if it has none."""
    column = model_column(table, upload)
    return pc.unique(table.text(column)).to_pylist() if column else []


def rows_of_model(table: Table, upload: Upload, findings: Findings) -> Table:
    """Keep the rows of the model that `upload` names, and drop the model column.

    A table without such a column is returned as it is. The choice is noted in `findings`.

    Raises:
        InputError: If the table holds several models, and `upload` names none of them.
    """
    if not (column := model_column(table, upload)):
        return table
    findings.roles["model"] = column
    names = models_by_row(table, upload)
    if upload.model not in names and len(names) > 1:
        raise file_error(
            table.file,
            f"Column {quoted(column)} names several models: {examples(names)}. Name the one to read"
            + option_hint("--name")
            + ", or say that it names none"
            + option_hint("--column", "model=")
            + ".",
        )
    name = upload.model if len(names) > 1 else names[0]
    findings.note(f"read the rows of the model {quoted(name)}.")
    return table.take(np.array(pc.equal(table.text(column), name))).without([column])
