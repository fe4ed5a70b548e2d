"""Reads a model's scored answers, with a row for each repeat."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Inferences, InferencesInfo
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.roles import listing
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.scores.declared import Score
from slicewise.core.tasks.scores.samples import IDENTITY, column_for
from slicewise.core.tasks.scores.sheets import Sheet, open_sheet


def value_column(key: str) -> str:
    """Return the column of the rows that holds a score, under a name that no text has."""
    return f"={key}"


def read_answers(upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
    """Return a model's answers with the scores that the dataset declares.

    A sample with no score in any repeat is a failed inference.

    Raises:
        InputError: If the file lacks the dataset's first score, or holds a value that is no score.
    """
    sheet = open_sheet(upload, findings, dataset)
    ids, _, places = sheet.samples(findings, dataset)
    declared: list[Score] = dataset.info["scores"]
    columns = _columns_of_scores(sheet, declared, findings)
    rows = pd.DataFrame({"sample": places.astype(np.int32)})
    for key, column in columns.items():
        rows[value_column(key)] = sheet.values(column, findings)
    findings.stop_if_flagged()
    for role in ("prompt", "answer", "reason"):
        if (name := sheet.columns.texts.get(role)) is not None:
            cells = sheet.table.columns[name]  # as they are, since trimming would copy them all
            is_text = pa.types.is_large_string(cells.type)
            rows[role] = (cells if is_text else sheet.table.text(name)).to_pandas()
    if sheet.has_failed.any():
        reasons = rows.get("reason", "")
        rows["reason"] = sheet.errors.to_pandas().where(sheet.has_failed, reasons)
    for name, roles in IDENTITY.items():
        rows[name] = sheet.hashes(*roles)
    rows["judge_hash"] = sheet.judge_hashes()

    scores = [value_column(s["key"]) for s in declared if s["role"] == "score"]
    is_scored = rows[rows.columns.intersection(scores)].notna().any(axis=1).to_numpy()
    failed = np.bincount(places[is_scored & (places >= 0)], minlength=len(ids)) == 0
    errors = sheet.errors.filter(sheet.has_failed)
    cause = f" The first error is {quoted(errors[0].as_py())}." if len(errors) else ""
    if failed.all():
        raise file_error(
            sheet.table.file, f"No row has a score.{cause} Check that the run finished."
        )
    if failed.any():
        findings.note(
            f"no score for {counted(int(failed.sum()), 'sample')} (ids {examples(ids[failed])}). "
            f"They count as failed inferences, and not as wrong answers.{cause}"
        )
    _note_repeats(sheet, places, findings)
    for warning in sheet.table.log.warnings if sheet.table.log else ():
        findings.warn(warning)
    findings.outputs |= {*sheet.columns.numbers, *columns.values(), *dataset.info["of_models"]}
    findings.outputs |= {
        name for role, name in sheet.columns.texts.items() if role not in ("question", "task")
    }.difference(dataset.shared_info.get("prompt_columns", []))
    is_kept = (places >= 0) & ~failed[places]
    kept = rows if is_kept.all() else rows[is_kept].reset_index(drop=True)
    info = InferencesInfo(layout={"scores": sorted(columns)})
    return Inferences(ids=ids, failed=failed, rows=kept, info=dict(info))


def _columns_of_scores(sheet: Sheet, declared: list[Score], findings: Findings) -> dict[str, str]:
    """Return the model's column for each declared score that it has."""
    found = {}
    for score in declared:
        column = column_for(sheet, score["key"], is_first=score is declared[0])
        if score["role"] == "human":
            is_stated = "human" in sheet.upload.columns
            column = sheet.columns.human if is_stated else column or sheet.columns.human
        if column is not None:
            found[score["key"]] = column
    if (first := declared[0]["key"]) not in found:
        raise file_error(
            sheet.table.file,
            f"It has no score {quoted(first)}, which the dataset's models are compared by. Score "
            "it with the same judge. If a column holds that very score, choose it"
            + option_hint("--column", "score=NAME")
            + f". {listing(sheet.table)}",
        )
    own = [found[s["key"]] for s in declared if s["role"] == "score" and s["key"] in found]
    findings.roles["score"] = ",".join(own)
    unread = [name for name in sheet.columns.unread if name not in found.values()]
    if unread and not sheet.are_scores_chosen:
        findings.doubt(
            "unread-score",
            f"Column {examples(unread)} is named like a score or a measure, but holds other text "
            "too, and is not used.",
            "Write plain numbers or marks there, with an empty cell for none.",
        )
    if others := [name for name in sheet.columns.numbers if name not in found.values()]:
        findings.note(f"the dataset has no score {examples(others)}, so that is not used.")
    return found


def _note_repeats(sheet: Sheet, places: Ints, findings: Findings) -> None:
    """Note how often the samples were repeated, and warn of repeats under different ids."""
    counts = np.bincount(places[places >= 0])
    if counts.max() > 1:
        least = "" if counts.min() == counts.max() else f"{counts.min()} to "
        findings.note(f"a sample has {least}{counts.max()} repeats, whose scores are averaged.")
    questions = sheet.text("question")
    if questions is not None and sheet.table.log is None:
        distinct = len(pc.unique(questions))
        if 1 < distinct <= len(counts) / 2:
            findings.warn(
                f"Its {len(counts):,} samples ask only {distinct:,} questions. If they are "
                "repeats, choose the question as the id" + option_hint("--column", "id=NAME") + "."
            )
