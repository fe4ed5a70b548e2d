"""`Sheet`, one model's scored answers as its file holds them, with a row for each repeat."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.ids import places_among
from slicewise.core.readers.columns.marks import LARGEST, parse_marks
from slicewise.core.readers.columns.roles import (
    assign,
    choose_column,
    chosen_column,
    find_column,
)
from slicewise.core.readers.columns.samples import open_table, read_samples
from slicewise.core.readers.columns.score_columns import (
    SAMPLE_IDS,
    ScoreColumns,
    as_one_model,
    guess_columns,
    holds_losses,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_TEXT_ROLES = {"truth": "reference", "prediction": "answer", "question": "question"}
_NO_ERROR = pa.array(["", "0", "false", "no", "none", "null", "nan", "na", "n/a", "ok", "-"])
_FAILED = pa.array(["error", "errored", "timeout", "timed out", "exception", "cancelled"])


@dataclass(frozen=True, kw_only=True, eq=False)
class Sheet:
    """A model's table, and what its columns hold.

    Attributes:
        upload: The file and its options.
        table: The model's rows.
        id: The column of the samples' ids, or None if rows are paired by position.
        columns: What the other columns hold.
        are_scores_chosen: Whether the user named the scores.
    """

    upload: Upload
    table: Table
    id: str | None
    columns: ScoreColumns
    are_scores_chosen: bool

    @cached_property
    def first_row(self) -> Ints:
        """For each row, the first row of its sample."""
        if self.id is None:
            return np.arange(len(self.table))
        ids = self.table.text(self.id)
        return places_among(ids, ids)

    def samples(self, findings: Findings, dataset: Dataset | None) -> tuple[pd.Index, Ints, Ints]:
        """Match the rows to samples, as `read_samples` does with one row for each.

        Returns:
            The samples' ids, the first row of each, and each row's place among the samples. That
            is -1 for a row that is left out.
        """
        is_first = self.first_row == np.arange(len(self.table))
        firsts = self.table if is_first.all() else self.table.take(is_first)
        stated = replace(self.upload, columns={"id": self.id or ""})
        kept, ids = read_samples(stated, findings, dataset, table=firsts)
        findings.stop_if_flagged()
        rows = np.flatnonzero(is_first)[: len(kept)]  # only rows of sums, at the end, are dropped
        places = np.full(len(self.table), -1)
        places[rows] = np.arange(len(rows))
        return ids, rows, places[self.first_row]

    def text(self, role: str) -> pa.Array | None:
        """Return the cells of the column that has a role, if there is one."""
        column = self.columns.texts.get(role)
        return None if column is None else self.table.text(column)

    def hashes(self, *roles: str) -> Ints:
        """Return a hash of each row's text in the first of some roles, or 0 where there is none."""
        role = next((each for each in roles if each in self.columns.texts), None)
        if role is None or (cells := self.text(role)) is None:
            return np.zeros(len(self.table), dtype=np.int64)
        return _hashed(cells)

    def judge_hashes(self) -> Ints:
        """Return a hash of each row's judge with its settings, or 0 where neither is given."""
        hashes = self.hashes("judge")
        for name in self.columns.judging:
            hashes = hashes + _hashed(pc.replace_substring(self.table.text(name), ",", "."))
        return hashes

    @cached_property
    def errors(self) -> pa.Array:
        """Each row's error, which is empty unless the provider or the judge failed."""
        errors = pa.repeat(pa.scalar("", pa.large_string()), len(self.table))
        if (status := self.text("status")) is not None:
            errors = pc.if_else(pc.is_in(pc.utf8_lower(status), _FAILED), status, errors)
        if (stated := self.text("error")) is not None:
            errors = pc.if_else(pc.is_in(pc.utf8_lower(stated), _NO_ERROR), errors, stated)
        return errors

    @cached_property
    def has_failed(self) -> Bools:
        """Whether each row has an error."""
        return np.asarray(pc.not_equal(self.errors, ""))

    def values(self, column: str, findings: Findings) -> Floats:
        """Return a column's scores, with NaN for an empty cell and for a row that has an error."""
        table = self.table
        read = parse_marks(table.columns[column], comma_is_decimal=table.comma_is_decimal)
        bad = (read.bad | (np.abs(read.values) > LARGEST)) & ~self.has_failed
        remedy = (
            "Write a number, true or false, yes or no, or C, P or I. No score is an empty cell."
        )
        table.flag(findings, bad, column, remedy)
        if table.comma_is_decimal:
            remedy = "Its point may separate thousands. Write the number without one."
            table.flag(findings, _may_be_thousands(table.text(column)), column, remedy)
        if read.percent:
            findings.note("percentages were read as fractions of 1.")
        return np.where(bad | self.has_failed, np.nan, read.values)


def _hashed(cells: pa.Array) -> Ints:
    # A spreadsheet changes line ends, and writes 3.0 as 3.
    cells = pc.replace_substring(cells, "\r", "")
    cells = pc.replace_substring_regex(cells, r"^(-?\d+)[.,]0+$", r"\1")
    texts = cells.to_numpy(zero_copy_only=False)
    hashes = pd.util.hash_array(texts, categorize=False).view(np.int64)
    return np.where(texts == "", 0, hashes)


def _may_be_thousands(cells: pa.Array) -> Bools:
    """Return a mask of the cells such as 1.395, if all the others are whole numbers such as 870."""
    grouped, whole = (
        np.asarray(pc.match_substring_regex(cells, pattern))
        for pattern in (r"^[1-9]\d{0,2}\.\d{3}$", r"^\d*$")
    )
    is_mixed = (grouped | whole).all() and np.asarray(
        pc.match_substring_regex(cells, r"^\d{3}$")
    ).any()
    return np.asarray(grouped & is_mixed)


def open_sheet(upload: Upload, findings: Findings, dataset: Dataset | None = None) -> Sheet:
    """Open a file, and settle what its columns hold.

    Args:
        upload: The file and the columns that the user chose.
        findings: Receives the columns' roles.
        dataset: The dataset that it is a model's file for, if that is known yet.

    Raises:
        InputError: If a chosen column is missing, or rows of one id are no repeats of one sample.
    """
    table, chosen = open_table(upload, findings), dict(upload.columns)
    scores = _chosen_scores(table, chosen.get("score", ""))
    if len(scores) == 1 and (own := as_one_model(table, scores[0])) is not None:
        findings.note(f"read the model that has the column {quoted(scores[0])}.")
        table, scores = own, []
    stated = {
        role: chosen[role] and chosen_column(table, role, chosen[role])
        for role in (*_TEXT_ROLES, "human")
        if role in chosen
    }
    columns = guess_columns(table, [*filter(None, stated.values()), *scores])
    if scores:
        known = table.log.scores if table.log else {}
        findings.outputs.update(columns.scores)
        columns.scores = {name: known.get(name, holds_losses(table, name)) for name in scores}
    if "human" in stated:
        findings.outputs.update(filter(None, [columns.human]))
        columns.human = stated.pop("human") or None
    columns.texts |= {_TEXT_ROLES[role]: column for role, column in stated.items()}
    columns.texts = {role: column for role, column in columns.texts.items() if column}
    column = _id_column(table, upload, findings, columns, dataset)
    for role, name in (*_TEXT_ROLES.items(), ("human", "")):
        assign(findings, role, columns.texts.get(name) if name else columns.human)
    sheet = Sheet(
        upload=upload, table=table, id=column, columns=columns, are_scores_chosen=bool(scores)
    )
    _check_repeats(sheet, findings)
    return sheet


def _chosen_scores(table: Table, typed: str) -> list[str]:
    """Return the columns in a list that the user typed. A name may itself hold a comma."""
    if not typed:
        return []
    if whole := find_column(table, typed):
        return [whole]
    return [chosen_column(table, "score", name.strip()) for name in typed.split(",")]


def _id_column(
    table: Table, upload: Upload, findings: Findings, columns: ScoreColumns, dataset: Dataset | None
) -> str | None:
    """Choose the column of ids, so that the repeats of a sample are never taken for samples."""
    shared = dataset.shared_info["id_column"] if dataset else None
    if "id" in upload.columns or table.log is not None:
        return choose_column(table, upload, findings, "id", SAMPLE_IDS)
    if shared is not None and shared in table.columns:
        return assign(findings, "id", shared)
    column = choose_column(table, upload, findings, "id", SAMPLE_IDS)
    question, prompt, repeat = map(columns.texts.get, ("question", "prompt", "repeat"))
    if prompt is not None and question is None and not table.is_unique(prompt):
        question = prompt
    has_repeats = repeat is not None and len(pc.unique(table.text(repeat))) > 1
    if has_repeats and all(table.is_unique(each) for each in filter(None, [column])):
        if question is not None and not table.is_unique(question):
            return assign(findings, "id", question)
        if column is None or question is None:
            raise file_error(
                table.file,
                f"Column {quoted(repeat)} numbers repeats, and no id says which sample each is "
                "of. Choose the column that the repeats of a sample share"
                + option_hint("--column", "id=NAME")
                + ".",
            )
    return column or assign(findings, "id", question)


def _check_repeats(sheet: Sheet, findings: Findings) -> None:
    """Flag the rows that share an id with an earlier one, and are no repeat of it."""
    if (sheet.first_row == np.arange(len(sheet.table))).all():
        return
    remedies = {
        "question": "An earlier row has this id and another question. Choose another id"
        + option_hint("--column", "id=NAME")
        + ".",
        "judge": "An earlier row has this id and another judge or metric. Give each of those a "
        "column of its own.",
    }
    for role, remedy in remedies.items():
        own = sheet.hashes(role)
        first = own[sheet.first_row]
        if sheet.table.log is None and sheet.id is not None:
            sheet.table.flag(findings, (own != first) & (own != 0) & (first != 0), sheet.id, remedy)
