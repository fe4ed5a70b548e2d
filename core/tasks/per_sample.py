"""Base classes for tasks in which each sample passes or fails as a whole.

`ColumnTask` reads the ground truth and the answers from tables. `SampleScorecard` describes the
outcomes.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo, Inferences, InferencesInfo, Outcomes
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    REFERENCE_NAMES,
    TRUTH_NAMES,
    Tiers,
    assign,
    choose_column,
    doubt_a_copy_of_the_truth,
    listing,
    named_like,
    plain_name,
)
from slicewise.core.readers.columns.samples import note_failed, paired_by_position, read_samples
from slicewise.core.readers.columns.unlabelled_rows import without_unlabelled
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table
from slicewise.core.tasks.base import FileTask
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED, Evidence, SeenTable, first_cells
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.scorecard import Scorecard

PASSED = "(passed)"  # the column that every such scorecard has
_GAP = re.compile(r"[\W_]+")


def per_sample(rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return a row for each of the dataset's samples, which is empty if `rows` has none."""
    return rows.set_index("sample").reindex(pd.RangeIndex(len(dataset)))


class SampleScorecard(Scorecard):
    """A scorecard whose units are whole samples. A subclass sets `passed`.

    Args:
        outcomes: Its `units` table has `truth`, `answer`, and a column for each metric that is a
            mean.
        metrics: The metrics that apply.
        threshold: It is not used. If one is given, a note says so.
    """

    scored_by: str | None = None  # the column that a sample is shown with and sorted by

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        self.units, self.info = outcomes.tables["units"], outcomes.info
        self.metrics, self.threshold = metrics, None
        self.sample_weights = outcomes.weights
        self.notes = list(outcomes.shared_info["notes"])
        self.unit_sample = np.arange(len(self.units))
        if threshold is not None:
            self.notes.append("The threshold was not used: this task has none.")

    def column(self, name: str) -> Floats:
        """Return a column of `units` as numbers. `PASSED` is 1 for a sample that passes."""
        if name == PASSED:
            return self.passed.astype(np.float64)
        return self.units[name].to_numpy(dtype=np.float64)

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return self.units[["truth"]].iloc[units].reset_index(drop=True)

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        shown = ["answer", self.scored_by] if self.scored_by else ["answer"]
        return self.units[shown].iloc[units].reset_index(drop=True)

    def review(self, units: Ints) -> pd.DataFrame:
        answers, passed = self.describe_answers(units), self.passed[units]
        return pd.DataFrame(
            {
                "result": as_text(answers["answer"]),
                "score": answers[self.scored_by] if self.scored_by else np.nan,
                "error": np.where(passed, None, self.errors(units)),
                "marginal": ~passed & self.nearly_passed(units),
            }
        )

    def errors(self, units: Ints) -> Any:
        """Return a word or two for each unit's kind of mistake, which is shown if it fails."""
        return "failed"

    def nearly_passed(self, units: Ints) -> Bools:
        """Return whether each unit is close to passing. It is only read for those that fail."""
        return np.zeros(len(units), dtype=bool)


def _spare_columns(table: Table, findings: Findings) -> list[str]:
    return [n for n in table.columns if n not in (UNNAMED_INDEX, *findings.roles.values())]


def _equals_the_truth(answers: pd.Series, dataset: Dataset, findings: Findings) -> bool:
    assert findings.places is not None
    known = findings.places >= 0
    truth = dataset.truth["value"].iloc[findings.places[known]]
    return answers[known].reset_index(drop=True).equals(truth.reset_index(drop=True))


def as_text(cells: pd.Series) -> pd.Series:
    """Return floats as text with six significant digits, and other cells unchanged."""
    return cells.map("{:.6g}".format).astype("str") if cells.dtype.kind == "f" else cells


class ColumnTask(FileTask):
    """A task whose ground truth is one column of a table, and each model's answer another.

    Attributes:
        truth_names: The names that the ground truth's column may have, the likeliest first.
        answer_names: The same for the column of answers.
        answer_role: The role by which the user chooses that column.
        empty_is_an_answer: Whether an empty cell is judged. Otherwise it is a failed inference.
    """

    unit = "sample"
    roles: ClassVar[tuple[str, ...]] = ("id", "truth", "prediction", "model", "seed")
    precedence = 1
    truth_names: ClassVar[Tiers] = (*TRUTH_NAMES, *LABEL_NAMES)
    answer_names: ClassVar[Tiers] = PREDICTION_NAMES
    answer_role: ClassVar[str] = "prediction"
    empty_is_an_answer: ClassVar[bool] = False

    @abstractmethod
    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether the first rows of a column can only be this task's ground truth."""

    @abstractmethod
    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        """Read a column of true values or of answers, with a missing value for an empty cell."""

    def recognise(self, source: Source) -> Contents | None:
        with suppress(InputError):
            table = read_table(source).take_first(ROWS_PROBED)
            found = named_like(table.columns, self.truth_names)
            if found and self.is_plainly_truth(table, found[0]):
                answers = named_like(table.columns, self.answer_names) or self._by_model(table)
                return Contents(truth=True, inferences=bool(answers))
        return None

    def evidence_in(self, truth: SeenTable, models: Sequence[SeenTable]) -> Evidence | None:
        """Gather the values that this task would read, or None if it finds no ground truth."""
        if (column := truth.column_for("truth", self.truth_names)) is None:
            return None
        answers = []
        for model in models:
            by_model = {plain_name(name) for name in self._by_model(model.table).values()}
            tiers = (*self.answer_names, by_model, {plain_name(column)}, *LABEL_NAMES)
            if own := model.column_for(self.answer_role, tiers):
                answers.append(first_cells(model.table, own))
        return Evidence(truth, column, models, answers)

    def fits(self, evidence: Evidence) -> bool:
        """Return whether the ground truth and the answers look like this task's."""
        return self.is_plainly_truth(evidence.first_rows, evidence.column)

    def question_about(self, evidence: Evidence) -> str | None:
        """Return a question for the user if files that fit this task fit another as well."""
        return None

    def models_in(self, source: Source) -> dict[str, dict[str, str]]:
        found = self._by_model(read_table(source))
        if len(found) < 2:
            return {}
        return {name: {self.answer_role: column} for name, column in found.items()}

    def _by_model(self, table: Table) -> dict[str, str]:
        """Return columns of answers such as pred_v1 or sys2, by the model name in each."""
        words, found = {word for tier in self.answer_names for word in tier}, {}
        for column in table.columns:
            parts = _GAP.split(column)
            rest = [part for part in parts if plain_name(part) not in words]
            if rest and len(rest) < len(parts):
                found["_".join(rest)] = column
            elif (
                plain_name(column) not in words and plain_name(column).rstrip("0123456789") in words
            ):
                found[column] = column
        return found

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        """Return an upload's table and its rows' ids. Give `dataset` if it is a model's file."""
        return read_samples(upload, findings, dataset)

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        table, ids = self.open_samples(upload, findings)
        column = self.needed_column(
            table, upload, findings, "truth", (*self.truth_names, REFERENCE_NAMES)
        )
        cells = self.cells(table, column, findings)
        dataset = self.dataset_of(ids, cells, column, findings)
        if findings.faults:
            return dataset
        return without_unlabelled(dataset, cells.isna().to_numpy(), column, findings)

    def dataset_of(
        self, ids: pd.Index, truth: pd.Series, column: str, findings: Findings
    ) -> Dataset:
        """Return the dataset of these samples. A numeric truth is also metadata, to slice by.

        Args:
            ids: The samples' ids.
            truth: Their true values.
            column: The name of the column that those came from.
            findings: Says which column held the ids.
        """
        sliced = {column: truth} if truth.dtype.kind == "f" else {}
        info = DatasetInfo(
            id_column=findings.roles.get("id"),
            truth_column=column,
            truth_columns=list(sliced),
        )
        return Dataset(
            task=self.name,
            ids=ids,
            metadata=pd.DataFrame(sliced, index=pd.RangeIndex(len(ids))),
            truth=pd.DataFrame({"sample": np.arange(len(ids), dtype=np.int32), "value": truth}),
            info=dict(info),
        )

    def needed_column(
        self, table: Table, upload: Upload, findings: Findings, role: str, tiers: Tiers
    ) -> str:
        """Return the column for a role: the one chosen, or named so, or else the only candidate.

        Args:
            table: The file.
            upload: Holds the columns that the user chose.
            findings: Records the role's column.
            role: Such as "truth" or "prediction".
            tiers: The names that the column may have, the likeliest first.

        Raises:
            InputError: If the column cannot be told.
        """
        column = choose_column(table, upload, findings, role, tiers)
        spare = _spare_columns(table, findings)
        # The one column of a model's file is its answer, and no ground truth.
        may_guess = role not in upload.columns and not (role == "truth" and findings.of_model)
        if column is None and may_guess:
            candidates = spare
            if role != "truth":
                named = [name for name in self._by_model(table).values() if name in spare]
                candidates = named or spare
            column = assign(findings, role, candidates[0] if len(candidates) == 1 else None)
        if column is None:
            what = "ground truth" if role == "truth" else role
            other_file = (
                ", or give a file that does" + option_hint("--truth") if role == "truth" else ""
            )
            raise file_error(
                table.file,
                f"It is not plain which column holds the {what}. Choose it"
                + option_hint("--column", f"{role}=NAME")
                + other_file
                + f". {listing(table)}",
            )
        return column

    def read_inferences(self, upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
        table, ids = self.open_samples(upload, findings, dataset)
        self.set_truth_aside(table, upload, dataset, findings)
        columns, layout = self.answers(table, upload, dataset, findings)
        findings.stop_if_flagged()
        rows = pd.DataFrame({"sample": np.arange(len(ids), dtype=np.int32), **columns})
        empty = rows[list(columns)].isna().all(axis=1).to_numpy()
        if empty.all():
            raise file_error(table.file, "Every answer is empty. Check that the run finished.")
        if "answer" in rows and _equals_the_truth(rows["answer"], dataset, findings):
            suspects = [
                dataset.shared_info["truth_column"],
                *self._not_named_as_outputs(table, upload),
            ]
            doubt_a_copy_of_the_truth(findings, self.answer_role, suspects)
        failed = empty & (not self.empty_is_an_answer)
        if failed.any():
            note_failed(ids[failed], findings)
        kept = rows[~failed].reset_index(drop=True)
        info = InferencesInfo(layout=layout)
        return Inferences(ids=ids, failed=failed, rows=kept, info=dict(info))

    def _not_named_as_outputs(self, table: Table, upload: Upload) -> list[str]:
        """Return columns such as `answer` or `doc.text`, which may hold the gold answer."""
        if self.answer_role in upload.columns:
            return []
        return [
            column
            for column in table.columns
            if not named_like([column, *_GAP.split(column)], PREDICTION_NAMES)
        ]

    def answers(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> tuple[Mapping[str, Any], dict[str, Any]]:
        """Read a model's answers from its table.

        Args:
            table: The model's file.
            upload: The options for reading it.
            dataset: The ground truth.
            findings: Receives notes, doubts and problems.

        Returns:
            The columns to store, and the `layout` that `judge` is given with them.
        """
        column = self.needed_column(table, upload, findings, "prediction", self.answer_names)
        findings.outputs.add(column)
        findings.outputs.update(self._by_model(table).values())
        return {"answer": self.cells(table, column, findings)}, {}

    def set_truth_aside(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> None:
        """Find a copy of the ground truth in a model's file, and check that its rows line up.

        The column gets the role "truth", so that it is not taken for the answers. The arguments are
        those of `answers`.

        Raises:
            InputError: If the column differs so much that it may be the model's answers.
        """
        column, places = dataset.shared_info["truth_column"], findings.places
        others = [name for name in _spare_columns(table, findings) if name != column]
        is_answer = upload.columns.get(self.answer_role) == column
        if column not in table.columns or is_answer or not others:
            return
        assert places is not None
        assign(findings, "truth", column)
        own = self.cells(table, column, Findings(file=table.file))
        true = dataset.truth["value"].iloc[np.maximum(places, 0)].reset_index(drop=True)
        differs = (own != true).to_numpy() & own.notna().to_numpy() & (places >= 0)
        is_named = named_like(others, self.answer_names) or self._by_model(table)
        if findings.truth_from_inferences:
            remedy = (
                "The other file has other ground truth here. Give one"
                + option_hint("--truth")
                + "."
            )
            table.flag(findings, differs, column, remedy)
        elif differs.mean() > 0.5 and not is_named and self.answer_role not in upload.columns:
            raise file_error(
                table.file,
                f"Its column {quoted(column)} is named like the ground truth, and differs from it. "
                "If it is the model's, say so"
                + option_hint("--column", f"{self.answer_role}={quoted(column)}")
                + ".",
            )
        elif paired_by_position(findings, dataset):
            remedy = "The ground truth differs here, and rows are paired by position. Add an id."
            table.flag(findings, differs, column, remedy)
        elif differs.any():
            findings.doubt(
                "other-truth",
                f"Its column {quoted(column)} differs from the ground truth in "
                f"{counted(int(differs.sum()), 'row')}.",
                "Check that the rows belong together.",
            )
