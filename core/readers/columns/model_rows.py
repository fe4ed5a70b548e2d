"""Reads tables in long format, where columns name the model and the seed that each row is from."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.roles import ID_NAMES, chosen_column, find_column, named_like
from slicewise.core.readers.columns.score_columns import SAMPLE_IDS, TEXT_NAMES, holds_own_scores
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_MODEL_NAMES = ({"model", "modelname"}, {"modelid", "modelversion"})
_SEED_NAMES = ({"seed", "randomseed", "runseed", "trainseed", "trainingseed"},)
_WHOLE = re.compile(r"(-?\d+(\.0*)?)?")  # or empty, for a model that has no seed
MOST_MODELS = 200  # in one table, with each seed counted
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
    names_models = _varies_within_samples(table, upload, columns[0])
    return columns[0] if names_models or _names_scored_models(table, columns[0]) else None


def _names_scored_models(table: Table, column: str) -> bool:
    """Return whether a column names several models in a table of scores, which needs no ids.

    It does unless each sample has one row, as where a router sent it to one of the models.
    """
    if len(pc.unique(table.text(column))) < 2 or not holds_own_scores(table):
        return False
    keys = [
        *named_like(table.columns, SAMPLE_IDS),
        *named_like(table.columns, TEXT_NAMES["question"]),
    ]
    return table.log is not None or not keys or not all(map(table.is_unique, keys))


def seed_column(table: Table, upload: Upload) -> str | None:
    """Return the column that says which training seed each row is from, or None.

    The user's choice comes first. Otherwise a column such as `seed` counts only if it holds a few
    whole numbers, and one model has two of them for some sample.

    Raises:
        InputError: If the user chose a column that the table lacks.
    """
    if "seed" in upload.columns:
        return upload.columns["seed"] and chosen_column(table, "seed", upload.columns["seed"])
    columns = named_like(table.columns, _SEED_NAMES)
    if not columns or columns[0] in upload.columns.values():
        return None
    seeds = pc.unique(table.text(columns[0]))
    if len(seeds) > MOST_MODELS or not all(map(_WHOLE.fullmatch, seeds.to_pylist())):
        return None
    model = model_column(table, upload)
    return columns[0] if _varies_within_samples(table, upload, columns[0], model) else None


def _varies_within_samples(
    table: Table, upload: Upload, column: str, beside: str | None = None
) -> bool:
    """Return whether a column has two values for one sample and one value of `beside`."""
    keys = [find_column(table, upload.columns.get("id", ""))]
    keys += [name for tier in _ID_NAMES for name in named_like(table.columns, [tier])]
    if not any(keys) and holds_own_scores(table):
        keys = [*named_like(table.columns, (*SAMPLE_IDS, *TEXT_NAMES["question"]))]
    for key in filter(None, keys):
        names = list(dict.fromkeys(filter(None, [key, beside])))
        rows = pa.table({name: table.text(name) for name in [*names, column]})
        with_column, without = (
            rows.group_by(by).aggregate([]) for by in (rows.column_names, names)
        )
        if len(with_column) > len(without):
            return True
    return False


def models_by_row(table: Table, upload: Upload) -> list[str]:
    """Return the distinct names in the table's model column, or an empty list if it has none."""
    column = model_column(table, upload)
    return pc.unique(table.text(column)).to_pylist() if column else []


def seeds_by_row(table: Table, upload: Upload) -> dict[str | None, list[str]]:
    """Return the seeds of each model in the table, or nothing if it has no seed column.

    Without a model column, the only key is None.
    """
    if not (column := seed_column(table, upload)):
        return {}
    if not (model := model_column(table, upload)):
        return {None: pc.unique(table.text(column)).to_pylist()}
    rows = pa.table({"model": table.text(model), "seed": table.text(column)})
    seeds: dict[str | None, list[str]] = {}
    for row in rows.group_by(["model", "seed"], use_threads=False).aggregate([]).to_pylist():
        seeds.setdefault(row["model"], []).append(row["seed"])
    return seeds


def stated_recipe(table: Table) -> tuple[str, str] | None:
    """Return the model and the seed of a table that names the same ones in every row."""
    columns = [named_like(table.columns, names) for names in (_MODEL_NAMES, _SEED_NAMES)]
    if not all(columns):
        return None
    models, seeds = (pc.unique(table.text(each[0])).to_pylist() for each in columns)
    is_stated = len(models) == len(seeds) == 1 and models[0] and seeds[0]
    return (models[0], seeds[0]) if is_stated else None


def rows_of_model(table: Table, upload: Upload, findings: Findings) -> Table:
    """Keep the rows of the model and the seed that `upload` names, and drop those two columns.

    A table without such columns is returned as it is. The choice is noted in `findings`.

    Raises:
        InputError: If the table holds several models or seeds, and `upload` names none of them.
    """
    model, seed = model_column(table, upload), seed_column(table, upload)
    if model:
        remedy = "Name the one to read" + option_hint("--name")
        table = _rows_of(table, "model", model, upload.model, remedy, findings)
    if seed:
        remedy = "Rank or compare them as one recipe, which takes their mean"
        table = _rows_of(table, "seed", seed, upload.seed, remedy, findings)
    return table


def _rows_of(
    table: Table, role: str, column: str, wanted: str | None, remedy: str, findings: Findings
) -> Table:
    findings.roles[role] = column
    names = pc.unique(table.text(column)).to_pylist()
    if wanted not in names and len(names) > 1:
        raise file_error(
            table.file,
            f"Column {quoted(column)} names several {role}s: {examples(names)}. "
            + remedy
            + ", or say that it names none"
            + option_hint("--column", f"{role}=")
            + ".",
        )
    name = wanted if len(names) > 1 else names[0]
    findings.note(f"read the rows of the {role} {quoted(name)}.")
    return table.take(np.array(pc.equal(table.text(column), name))).without([column])
