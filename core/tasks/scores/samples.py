"""Makes a dataset from scored answers: its samples, their metadata, and the scores it declares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.ids import match_ids
from slicewise.core.readers.columns.roles import find_name, listing
from slicewise.core.readers.columns.score_columns import (
    guess_columns,
    holds_losses,
    holds_marks,
    holds_words,
    is_lower_better,
    is_pass_mark,
    states_its_direction,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table
from slicewise.core.tasks.scores.declared import Score
from slicewise.core.tasks.scores.sheets import Sheet, open_sheet

# For each thing that two models' files must agree on, the roles that may tell it, the best first.
IDENTITY = {"question_hash": ("document", "question", "prompt"), "reference_hash": ("reference",)}
_Part = tuple[Sheet, pd.Index, Ints]  # a sheet, some of its samples' ids, and their first rows
_TOP_RATING, _MARKED_SHIFT = 10, 0.05


class ScoresInfo(DatasetInfo, total=False):
    """This task's keys of `Dataset.info`."""

    of_models: list[str]  # the columns that differ between models, and so are no metadata


def read_dataset(task: str, upload: Upload, findings: Findings) -> Dataset:
    """Return the dataset of a file of questions, or of all the samples that the models' files have.

    Args:
        task: The task's name.
        upload: The file of questions, or else the first model's file.
        findings: That file's findings, whose companions are the models' files.

    Raises:
        InputError: If the file cannot be read, or no model has a score.
    """
    sheet = open_sheet(upload, findings)
    ids, rows, _ = sheet.samples(findings, None)
    models = _sheets_of_models(sheet, findings)
    parts: list[_Part] = [(sheet, ids, rows)]
    if findings.truth_from_inferences and sheet.id is not None:
        ids = _with_further_samples(parts, models[1:])
    of_models = _columns_of_models(models)
    stored = findings.companions.stored
    scores = stored.info["scores"] if stored else _declared(models or [sheet], of_models, findings)

    # Beside a question, a prompt is a part of the model. With none, it is the samples' only text.
    prompt = None if "question" in sheet.columns.texts else sheet.columns.texts.get("prompt")
    own = {*sheet.columns.texts.values(), *(each["key"] for each in scores), "model"}
    if findings.of_model:
        own |= {*sheet.columns.numbers, *of_models}
        kept = {prompt, *map(sheet.columns.texts.get, ("question", "task"))}
        findings.outputs |= own - kept
    else:
        own = {sheet.columns.texts.get(role, "") for role in ("question", "reference")}
    names = [n for n in sheet.table.columns if n not in own or n == sheet.columns.texts.get("task")]
    cells = {name: _gathered(parts, name) for name in names if name != sheet.id}
    findings.table = replace(sheet.table, columns=cells, rows=np.arange(1, len(ids) + 1))
    findings.places = np.arange(len(ids))

    texts = sheet.columns.texts
    question = texts.get("question")
    truth = pd.DataFrame(
        {
            "sample": np.arange(len(ids), dtype=np.int32),
            "value": _gathered(parts, texts.get("reference"), as_text=True).to_pandas(),
            "question": _gathered(parts, question, as_text=True).to_pandas(),
        }
    )
    for name, roles in IDENTITY.items():
        hashes = np.concatenate([each.hashes(*roles)[first] for each, _, first in parts])
        truth[name] = hashes if findings.of_model else 0  # a file of questions may word them anyhow
    metadata = pd.DataFrame(index=truth.index)
    if question not in (None, sheet.id):
        metadata[question] = truth["question"]
    prompts = [prompt] if findings.of_model and prompt and prompt != sheet.id else []
    for name in prompts:
        metadata[name] = _gathered(parts, name, as_text=True).to_pandas()
    info = ScoresInfo(
        id_column=sheet.id,
        truth_column=texts.get("reference"),
        truth_columns=[],
        naming_columns=list(metadata.columns),
        scores=list(map(dict, scores)),
        of_models=sorted(of_models),
    )
    if prompts:
        info["prompt_columns"] = prompts
    if "task" in texts and len(pc.unique(cells[texts["task"]])) > 1:
        info["slice_by"] = [texts["task"]]
    return Dataset(task=task, ids=ids, metadata=metadata, truth=truth, info=dict(info))


def _sheets_of_models(first: Sheet, findings: Findings) -> list[Sheet]:
    """Open the models' files. One that cannot be read says so when its turn comes."""
    sheets, errors = [], []
    for at, upload in enumerate(findings.companions.models):
        try:
            if at == 0 and findings.truth_from_inferences:
                sheets.append(first)
            else:
                sheets.append(open_sheet(upload, Findings(file=upload.source.name, of_model=True)))
        except InputError as error:
            errors.append(error)
    if errors and not sheets:
        raise errors[0]
    return sheets


def _with_further_samples(parts: list[_Part], others: Sequence[Sheet]) -> pd.Index:
    """Add a part for the samples that only a later model has, and return all the ids.

    Otherwise a baseline whose run was cut short would decide what the candidate is tested on.
    """
    ids = parts[0][1]
    for sheet in (each for each in others if each.id is not None):
        scratch = Findings(file=sheet.table.file, of_model=True)
        try:
            own, rows, _ = sheet.samples(scratch, None)
        except InputError:
            continue
        is_new = match_ids(own, ids, scratch) < 0
        if is_new.any() and not is_new.all():
            parts.append((sheet, own[is_new], rows[is_new]))
            ids = ids.append(own[is_new])
    return ids


def _gathered(parts: Sequence[_Part], column: str | None, *, as_text: bool = False) -> pa.Array:
    """Return a column's cell for each sample, which is empty where a file lacks the column."""
    if column is not None and len(parts) == 1 and not as_text:
        return parts[0][0].table.columns[column].take(parts[0][2])
    pieces = [
        sheet.table.text(column).take(rows)
        if column is not None and column in sheet.table.columns
        else pa.repeat(pa.scalar("", pa.large_string()), len(rows))
        for sheet, _, rows in parts
    ]
    return _end_to_end(pieces)


def _end_to_end(pieces: Sequence[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for each in pieces for chunk in getattr(each, "chunks", [each])])


def _columns_of_models(sheets: Sequence[Sheet]) -> list[str]:
    """Return the columns of no known role that have two values for one sample.

    Each file is taken whole, so that the result is the same whichever of its models are read.
    """
    if not sheets or sheets[0].table.log is not None:
        return []
    first = sheets[0]
    tables: list[Table] = [read_table(s) for s in {each.upload.source: 0 for each in sheets}]
    known = {first.id, UNNAMED_INDEX, *first.columns.texts.values(), *first.columns.numbers}
    varying = []
    for name in (each for each in first.table.columns if each not in known):
        having = [
            t for t in tables if name in t.columns and (not first.id or first.id in t.columns)
        ]
        if not having:
            continue
        keys = [t.text(first.id) if first.id else pa.array(np.arange(len(t))) for t in having]
        cells = _end_to_end([each.text(name) for each in having])
        rows = pa.table({"id": _end_to_end(keys), "cell": cells})
        rows = rows.filter(pc.not_equal(cells, ""))
        firsts = rows["cell"].take(pc.index_in(rows["id"], rows["id"].combine_chunks()))
        if not firsts.equals(rows["cell"]):
            varying.append(name)
    return varying


def _declared(sheets: Sequence[Sheet], of_models: Sequence[str], findings: Findings) -> list[Score]:
    """Return the first model's scores, measures and marks, on the scale of all models' values."""
    first = sheets[0]
    columns, table = first.columns, first.table
    if not first.are_scores_chosen:
        further = [name for name in of_models if holds_words(table, name)]
        if not (columns.scores or further):
            further = _unnamed_scores(first)
        columns.scores |= {name: holds_losses(table, name) for name in further}
    if not columns.scores and columns.human:
        columns.scores, columns.human = {columns.human: False}, None
    if not columns.scores:
        raise file_error(
            table.file,
            "It is not plain which column holds the scores. Choose it"
            + option_hint("--column", "score=NAME")
            + f". {listing(table)}",
        )
    guessed = guess_columns(table).scores
    if unused := [n for n in of_models if n not in columns.scores and n not in guessed]:
        findings.note_about_dataset(
            f"left out {examples(unused)}, which differs between models or repeats and so is no "
            "metadata. If it is a score, choose it" + option_hint("--column", "score=A,B") + "."
        )
    if not first.are_scores_chosen:
        _doubt_unused_ratings(sheets, [n for n in unused if n not in columns.judging], findings)
    # Where each model has a column of its own, those are one score.
    chosen = [list(each.columns.scores) for each in sheets if each.are_scores_chosen]
    is_one_score = {len(each) for each in chosen} == {1} and len(set(map(tuple, chosen))) > 1
    human = next((each.columns.human for each in sheets if each.columns.human), None)
    declared: list[Score] = []
    for name in (*columns.scores, *columns.measures, *filter(None, [human])):
        is_first = not declared
        values = np.concatenate([_values(each, name, is_first) for each in sheets])
        values = values[~np.isnan(values)]
        if not len(values) and is_first:
            raise file_error(
                table.file,
                f"No row has a score in column {quoted(name)}. Check that the run finished.",
            )
        if not len(values):
            continue
        is_measure = name in columns.measures
        is_share = not is_measure and bool(values.min() >= 0 and values.max() <= 1)
        is_lower = is_measure or columns.scores.get(name, False)
        declared.append(
            Score(
                key="score" if is_first and is_one_score else name,
                role="measure" if is_measure else "score" if name in columns.scores else "human",
                is_share=is_share,
                is_pass_mark=is_share and not is_lower and name != human and is_pass_mark(name),
                lower_is_better=is_lower,
                passes_from=None if is_share or is_measure else _middle(values),
            )
        )
        is_by_name = table.log is None or (is_lower and is_lower_better(name))
        if name in columns.scores and is_by_name and not states_its_direction(table, name):
            declared[-1]["is_way_guessed"] = True
    return declared


def _doubt_unused_ratings(
    sheets: Sequence[Sheet], unused: Sequence[str], findings: Findings
) -> None:
    """Doubt the columns that are left out, but look like ratings on which the models differ."""
    shifted = []
    for name in unused:
        having = [s for s in sheets if name in s.table.columns and holds_marks(s.table, name)]
        by_model = [_values(each, name, False) for each in having]
        by_model = [each[~np.isnan(each)] for each in by_model if not np.isnan(each).all()]
        if len(by_model) < 2 or not any(np.ptp(each) for each in by_model):
            continue  # a setting, such as a temperature, has one value for each model
        values = np.concatenate(by_model)
        shift = np.ptp([each.mean() for each in by_model])
        by_chance = 3 * values.std() * np.sqrt(2 / min(map(len, by_model)))
        is_rating = values.min() >= 0 and values.max() <= _TOP_RATING
        is_share_or_whole = values.max() <= 1 or not (values % 0.5).any()
        if is_rating and is_share_or_whole and shift > max(_MARKED_SHIFT * values.max(), by_chance):
            shifted.append(name)
    if shifted:
        scores = ",".join([*sheets[0].columns.scores, *shifted])
        findings.doubt(
            "unused-score",
            f"Column {examples(shifted)} looks like a score on which the models differ, and is not "
            "used.",
            "Choose the columns that are scores" + option_hint("--column", f"score={scores}") + ".",
        )


def _unnamed_scores(sheet: Sheet) -> list[str]:
    """Return the scores of a table in which none is named so: its marks, or its one number."""
    table, columns = sheet.table, sheet.columns
    taken = {sheet.id, UNNAMED_INDEX, *columns.numbers, *columns.texts.values()}
    numbers = [name for name in table.columns if name not in taken and holds_marks(table, name)]
    return [] if columns.human or len(numbers) != 1 else numbers


def column_for(sheet: Sheet, key: str, *, is_first: bool) -> str | None:
    """Return a model's column for a declared score.

    One column that the user chose for it stands for the dataset's first score, whatever its name.
    """
    if is_first and sheet.are_scores_chosen and len(sheet.columns.scores) == 1:
        return next(iter(sheet.columns.scores))
    return find_name(sheet.table.columns, key)


def _values(sheet: Sheet, key: str, is_first: bool) -> Floats:
    column = column_for(sheet, key, is_first=is_first)
    return np.zeros(0) if column is None else sheet.values(column, Findings(file=""))


def _middle(values: Floats) -> float:
    """Return the median score, or the next one if that is the lowest or the highest."""
    steps = np.unique(values)
    at = np.searchsorted(steps, np.quantile(values, 0.5, method="higher"))
    return float(steps[np.clip(at, 1, len(steps) - 2)] if len(steps) > 2 else steps.mean())
