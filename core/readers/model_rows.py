"""Tables that hold several models' outputs one under the other, with a column that says whose."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.roles import ID_NAMES, chosen_column, find_column, named_like
from slicewise.core.readers.table import Table
from slicewise.core.readers.upload import Upload

_MODEL_NAMES = ({"model", "modelname"}, {"modelid", "modelversion"})
_ID_NAMES = (*ID_NAMES[1:], {"frame", "frameid"}, ID_NAMES[0])  # an `id` may be the row's own


def model_column(table: Table, upload: Upload) -> str | None:
    """A `model` column may be metadata, such as a car's. Then no sample has two values in it."""
    if "model" in upload.columns:
        return upload.columns["model"] and chosen_column(table, "model", upload.columns["model"])
    columns = named_like(table.columns, _MODEL_NAMES)
    keys = [find_column(table, upload.columns.get("id", ""))]
    keys += [name for tier in _ID_NAMES for name in named_like(table.columns, [tier])]
    for key in filter(None, keys if columns else []):
        pairs = pa.table({"id": table.text(key), "model": table.text(columns[0])})
        if len(pairs.group_by(["id", "model"]).aggregate([])) > len(pairs["id"].unique()):
            return columns[0]
    return None


def models_by_row(table: Table, upload: Upload) -> list[str]:
    column = model_column(table, upload)
    return pc.unique(table.text(column)).to_pylist() if column else []


def rows_of_model(table: Table, upload: Upload, findings: Findings) -> Table:
    if not (column := model_column(table, upload)):
        return table
    findings.roles["model"] = column
    names = models_by_row(table, upload)
    if upload.model not in names and len(names) > 1:
        raise file_error(
            table.file,
            f"Column {quoted(column)} names several models: {examples(names)}. Name the one to "
            "read (--name), or say that it names none (--column model=).",
        )
    name = upload.model if len(names) > 1 else names[0]
    findings.note(f"read the rows of the model {quoted(name)}.")
    return table.take(np.array(pc.equal(table.text(column), name))).without([column])
