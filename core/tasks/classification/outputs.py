"""Reading a classifier's output columns, before it is known what form they take."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns import scores
from slicewise.core.readers.columns.labels import Classes, as_spelt_in, distinct, translated
from slicewise.core.readers.columns.roles import (
    PREDICTION_NAMES,
    SCORE_NAMES,
    assign,
    choose_column,
    listing,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.classification.class_columns import (
    are_probabilities,
    class_columns,
    class_patterns,
    names_a_class,
)
from slicewise.core.tasks.classification.score_lists import Pairs, holds_lists, read_score_lists

# Rows of rounded probabilities miss 1 by this much.
SUM_TOLERANCE = 0.05
_MOST_SCORES = 200_000_000


@dataclass(kw_only=True, eq=False)
class Outputs:
    """The labels and scores read so far from a classifier's table, with a value for each row.

    Attributes:
        classes: The ground truth's classes, then any others that the model gives.
        true_classes: How many of `classes` are the ground truth's.
        predicted: The predicted class number, or -1 for none.
        score: A lone score, or NaN for none.
        by_class: The scores for each class number.
    """

    table: Table
    upload: Upload
    findings: Findings
    classes: Classes
    true_classes: int
    predicted: Ints | None = None
    score: Floats | None = None
    by_class: dict[int, Floats] = field(default_factory=dict)

    def labels(self, cells: pa.Array) -> Ints:
        """Return the class number of the label in each cell."""
        spellings, places = distinct(cells)
        return self.codes(spellings)[places]

    def codes(self, written: list[str]) -> Ints:
        """Return the class number of each label, and record which true class it was taken for."""
        meant = [translated(label, self.upload) for label in written]
        meant = as_spelt_in(self.classes.names[: self.true_classes], meant, self.findings)
        codes = self.classes.codes(meant, self.findings)
        self.findings.classes |= {
            label: self.classes.names[code] if code < self.true_classes else None
            for label, code in zip(written, codes.tolist(), strict=True)
            if label
        }
        return codes

    def scores_in(self, column: str) -> Floats:
        """Return a column's scores, and flag those that should be probabilities and are not."""
        self.findings.outputs.add(column)
        values = self.table.numbers(column, self.findings)
        if self.upload.score_type != "probability":
            return values
        beyond = scores.beyond_probability(values)
        self.table.flag(self.findings, beyond, column, scores.NO_PROBABILITY)
        return values if beyond.any() else scores.clipped_to_probability(values, self.findings)

    def read_prediction(self, column: str) -> None:
        """Read a column as the predicted labels."""
        self.findings.outputs.add(column)
        self.predicted = self.labels(self.table.text(column))


def read_outputs(table: Table, upload: Upload, findings: Findings, classes: Classes) -> Outputs:
    """Find and read a table's predicted labels and scores.

    Args:
        table: The model's file.
        upload: The options for reading it.
        findings: Receives the columns' roles, notes and problems.
        classes: The ground truth's classes. Any new ones are added to it.

    Raises:
        InputError: If it is unclear which columns hold the scores, or they cannot be read.
    """
    outputs = Outputs(
        table=table, upload=upload, findings=findings, classes=classes, true_classes=len(classes)
    )
    prediction = choose_column(table, upload, findings, "prediction", PREDICTION_NAMES)
    if prediction and holds_lists(table, prediction):
        _read_lists(outputs, prediction)
        return outputs
    if prediction and "score" not in upload.columns and _holds_fractions(outputs, prediction):
        outputs.score = outputs.scores_in(findings.roles.pop("prediction"))
        findings.roles["score"] = prediction
        return outputs
    if prediction:
        outputs.read_prediction(prediction)
    if pattern := _score_pattern(outputs):
        _read_class_columns(outputs, pattern)
    elif column := choose_column(table, upload, findings, "score", SCORE_NAMES):
        if holds_lists(table, column):
            _read_lists(outputs, column)
        else:
            outputs.score = outputs.scores_in(column)
    return outputs


def _holds_fractions(outputs: Outputs, column: str) -> bool:
    """Return whether a prediction column holds fractions, where there are two classes.

    `y_pred` is often the positive class's probability rather than a label.
    """
    probed = outputs.table.text(column)[:200].to_pylist()
    unknown = [cell for cell in probed if cell and outputs.classes.find(cell) is None]
    fractions = [cell for cell in unknown if cell.strip("-0123456789e%") in (".", ",")]
    return len(outputs.classes) == 2 and bool(fractions) and len(fractions) > len(unknown) / 2


def _free_columns(outputs: Outputs) -> list[str]:
    taken = set(outputs.findings.roles.values())
    return [column for column in outputs.table.columns if column not in taken]


def _score_pattern(outputs: Outputs) -> str | None:
    """Return the pattern of the columns that hold a score for each class, or None."""
    table, upload = outputs.table, outputs.upload
    known = Classes([*outputs.classes.names, *upload.class_map])
    patterns = class_patterns(table, _free_columns(outputs), known)
    outputs.findings.choices += patterns
    if "score" in upload.columns:
        chosen = upload.columns["score"]
        return chosen if "*" in chosen and chosen not in table.columns else None
    if outputs.predicted is not None and upload.score_type == "probability":
        patterns = [
            each
            for each in patterns
            if names_a_class(table, [each], known)
            or are_probabilities(table, each, [*table.columns])
        ]
    if len(patterns) > 1:
        raise file_error(
            table.file,
            f"Columns {examples(patterns)} could each be the scores. Choose one set"
            + option_hint("--column", f"score={quoted(patterns[0])}")
            + ".",
        )
    return patterns[0] if patterns else None


def _read_class_columns(outputs: Outputs, pattern: str) -> None:
    table, findings = outputs.table, outputs.findings
    known = Classes([*outputs.classes.names, *outputs.upload.class_map])
    columns = class_columns(table, pattern, _free_columns(outputs), known)
    if not columns:
        remedy = f"No column of scores fits this pattern. {listing(table)}"
        raise InputError([Problem(file=table.file, column=pattern, remedy=remedy)])
    assign(findings, "score", pattern)
    for column, code in zip(columns, outputs.codes(list(columns.values())).tolist(), strict=True):
        if code in outputs.by_class or code < 0:
            remedy = "Another column is for the same class. Keep one column a class."
            raise InputError([Problem(file=table.file, column=column, remedy=remedy)])
        outputs.by_class[code] = outputs.scores_in(column)


def _read_lists(outputs: Outputs, column: str) -> None:
    """Read a column whose cells are lists of scores, or of labels with scores."""
    table, findings = outputs.table, outputs.findings
    findings.outputs.add(column)
    lists = read_score_lists(table, column, findings)
    batches, size = lists.batches, len(table)
    if outputs.upload.score_type == "probability":
        beyond = [each.sum_by_row(scores.beyond_probability(each.score)) > 0 for each in batches]
        table.flag(findings, np.concatenate(beyond), column, scores.NO_PROBABILITY)
        findings.stop_if_flagged()
        batches = [
            replace(each, score=scores.clipped_to_probability(each.score, findings))
            for each in batches
        ]
    if lists.names == ["0"] and outputs.true_classes == 2:
        outputs.score = np.full(size, np.nan)  # one sigmoid, as Keras gives it
        for each in batches:
            outputs.score[each.rows][each.row] = each.score
        findings.roles = {r: name for r, name in findings.roles.items() if name != column}
        findings.roles["score"] = column
        return
    codes = outputs.codes(lists.names)
    used = np.concatenate([np.flatnonzero(np.bincount(each.label)) for each in batches])
    listed = np.unique(codes[used])
    if size * len(listed) <= _MOST_SCORES and all(_are_whole(b, len(listed)) for b in batches):
        matrix, places = np.full((len(listed), size), np.nan), np.searchsorted(listed, codes)
        for each in batches:
            matrix[:, each.rows][places.take(each.label), each.row] = each.score
        outputs.by_class = dict(zip(listed.tolist(), matrix, strict=True))
        return
    findings.note("the lists leave classes out, so only each top label and its score are used.")
    outputs.predicted, outputs.score = np.full(size, -1, dtype=np.int32), np.full(size, np.nan)
    sign = 1 if outputs.upload.score_type == "distance" else -1
    for each in batches:
        row = each.row
        ranked = np.lexsort((sign * each.score, row))
        top = ranked[np.unique(row[ranked], return_index=True)[1]]
        outputs.predicted[each.rows][row[top]] = codes[each.label[top]]
        outputs.score[each.rows][row[top]] = each.score[top]


def _are_whole(pairs: Pairs, classes: int) -> bool:
    """Return whether every row lists all the classes or none, or has scores that sum to 1."""
    sums_to_one = np.abs(pairs.sum_by_row(pairs.score) - 1) <= 1e-3
    return bool(((pairs.lengths == classes) | (pairs.lengths == 0) | sums_to_one).all())
