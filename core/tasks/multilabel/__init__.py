"""The multilabel task, in which each sample has a set of true labels that may be empty."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Inferences, InferencesInfo, Outcomes
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.labels import Classes, distinct, in_natural_order, label_key
from slicewise.core.readers.columns.lists import listed
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    choose_column,
)
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table
from slicewise.core.robustness.relations.outputs.base import Answer
from slicewise.core.robustness.relations.outputs.labels import LabelSet
from slicewise.core.tasks.answering import Answering, ids_of_rows
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED, Evidence, SeenTable
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.multilabel.cells import (
    flags_in,
    label_columns,
    labels_in,
    packed,
    probabilities_in,
)
from slicewise.core.tasks.multilabel.flags import (
    answers_each_flag,
    flag_columns,
    flags_by_place,
    scores_by_place,
)
from slicewise.core.tasks.multilabel.info import MultilabelOutcomesInfo, TruthInfo
from slicewise.core.tasks.multilabel.label_matrix import Marks
from slicewise.core.tasks.multilabel.scorecard import (
    ON,
    MultilabelScorecard,
    accuracy,
    hamming_loss,
    macro_f1,
    micro_f1,
    precision,
    recall,
)
from slicewise.core.tasks.per_sample import ColumnTask, per_sample
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard

_SCORE = "score:"
_TAGS = {"tags", "truelabels", "truetags", "classes", "categories"}


class _Tagging(Answering):
    """Converts a model's rows to and from answers: a list of labels, or scores by label."""

    def answers(self, inferences: Inferences, dataset: Dataset) -> dict[str, Answer]:
        if "answer" in inferences.rows:
            return {
                key: json.loads(each) for key, each in super().answers(inferences, dataset).items()
            }
        scored = inferences.rows.filter(like=_SCORE).rename(
            columns=lambda name: name[len(_SCORE) :]
        )
        return dict(zip(ids_of_rows(inferences), scored.to_dict("records"), strict=True))

    def as_file(
        self, answers: Mapping[str, Answer], dataset: Dataset, threshold: float | None
    ) -> tuple[Any, dict[str, Any]]:
        least = ON if threshold is None else threshold
        labels = {
            key: packed(str(n) for n in each if isinstance(each, list) or each[n] >= least)
            for key, each in answers.items()
        }
        return super().as_file(labels, dataset, threshold)


class Multilabel(ColumnTask):
    """Multilabel classification: a sample passes if its set of labels is exactly right."""

    name = "multilabel"
    answering = _Tagging(LabelSet())
    metrics = (accuracy, micro_f1, macro_f1, precision, recall, hamming_loss)
    primary = accuracy
    safeguards = (
        ClassSafeguard(Metric("f1", "F1", "A label's F1")),
        ClassSafeguard(
            Metric("recall", "Recall", "A label's recall"), unless_rises="f1", if_halved=True
        ),
        Safeguard("micro_f1"),
        Safeguard("macro_f1"),
    )
    pass_rule = "A sample passes when its set of labels is exactly right."
    pass_rate_label = "Exact set"
    upload_options = ("score_type",)
    precedence = 2
    truth_names = (*TRUTH_NAMES, *LABEL_NAMES, _TAGS)
    answer_names = (
        *PREDICTION_NAMES,
        {"predictedlabels", "predictedtags", "predlabels"},
        LABEL_NAMES[0],
        _TAGS,
    )
    empty_is_an_answer = True

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether a column holds sets of labels, as lists or with bars between them.

        Commas do not count, since a class's name may hold one. Nor do lists of 0 and 1, which may
        be one-hot.
        """
        cells = distinct(table.text(column))[0]
        sets = [labels_in(cell, "|") for cell in cells]
        names = [label for each in sets for label in set(each)]
        several = any(len(each) > 1 for each in sets) and not {*map(label_key, names)} <= {"0", "1"}
        return several and (any(listed(cell) for cell in cells) or len(names) > len(set(names)))

    def evidence_in(self, truth: SeenTable, models: Sequence[SeenTable]) -> Evidence | None:
        first_flag = next(iter(flag_columns(truth.table.take_first(ROWS_PROBED))), None)
        by_flags = Evidence(truth, first_flag, models, []) if first_flag else None
        return super().evidence_in(truth, models) or by_flags

    def fits(self, evidence: Evidence) -> bool:
        if (flags := flags_by_place(evidence.first_rows, evidence.column)) is not None:
            return bool((flags.sum(axis=1) != 1).any())  # one-hot lists are a classifier's
        return super().fits(evidence) or answers_each_flag(evidence)

    def question_about(self, evidence: Evidence) -> str | None:
        lists = [labels_in(cell, "|") for cell in evidence.truth]
        are_flags = flags_by_place(evidence.first_rows, evidence.column) is not None
        if are_flags or sum(len(each) > len(set(each)) for each in lists) <= len(lists) / 2:
            return None
        return (
            f"Most lists in column {quoted(evidence.column)} repeat a label, as a sequence with a "
            "tag for each token does. To score each tag, give each token a row of its own. If "
            "their order and number do not matter, say so"
            + option_hint("--task", "multilabel")
            + "."
        )

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        """Read a column of label sets, and return each set as a JSON list."""
        if (flags := flags_by_place(table, column)) is not None:
            findings.note(f"the lists in {quoted(column)} were read as a flag for each label.")
            return pd.Series([packed(map(str, np.flatnonzero(row))) for row in flags], dtype="str")
        cells, places = distinct(table.text(column))
        separator = next((mark for mark in "|;," if any(mark in cell for cell in cells)), "|")
        sets = [labels_in(cell, separator) for cell in cells]
        words = {word for cell in cells for word in cell.split()}
        # A name may have a space in it, but then there are more words than names.
        if max(map(len, sets)) == 1 and len(words) < len(set(cells) - {""}):
            sets = [cell.strip("[]").split() for cell in cells]
            findings.note(f"the labels in {quoted(column)} were split at their spaces.")
        # As a set, [0, 1] would equal [1, 0]. Lists of one length are flags even if it is two.
        is_binary = [{*map(label_key, each)} <= {"0", "1"} for each in sets]
        least = 2 if all(is_binary) and len({len(each) for each in sets if each}) == 1 else 3
        is_flags = [len(each) >= least and on for each, on in zip(sets, is_binary, strict=True)]
        table.flag(
            findings,
            np.array(is_flags)[places],
            column,
            "List the labels' names, or give each label a column of 0 and 1.",
        )
        return pd.Series(list(map(packed, sets)), dtype="str").iloc[places].reset_index(drop=True)

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        table, ids = self.open_samples(upload, findings)
        column = choose_column(table, upload, findings, "truth", self.truth_names)
        # A label may be called `y` or `gold`, and is then one of several columns of flags.
        is_a_label = (
            "truth" not in upload.columns and column and flags_in(table, column) is not None
        )
        others = {name for role, name in findings.roles.items() if role != "truth"}
        flags = flag_columns(table, without=others) if is_a_label or not column else {}
        if len(flags) > 1:
            names = np.array(list(flags), dtype=object)
            cells = pd.Series(
                [packed(names[row]) for row in np.column_stack(list(flags.values()))], dtype="str"
            )
            findings.note(f"each column of 0 and 1 was read as a label: {examples(flags)}.")
            findings.table, column = table.without(flags), None
            findings.roles.pop("truth", None)
        else:
            column = column or self.needed_column(
                table, upload, findings, "truth", self.truth_names
            )
            cells = self.cells(table, column, findings)
        by_place = flags_by_place(table, column) if column else None
        places = 0 if by_place is None else by_place.shape[1]
        classes = Classes(map(str, range(places)))
        classes.codes(
            [*flags, *(label for each in cells.unique() for label in json.loads(each))], findings
        )
        if not classes.names:
            raise file_error(
                table.file, "No sample has a label. Check the column of the ground truth."
            )
        limits.check_shape(table.file, columns=len(classes))
        dataset = self.dataset_of(ids, cells, column or "", findings)
        info = TruthInfo(classes=in_natural_order(classes.names))
        if places:
            info["is_by_place"] = True
        return replace(dataset, info=dataset.info | info)

    def answers(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> tuple[Mapping[str, Any], dict[str, Any]]:
        classes = Classes(dataset.shared_info["classes"])
        free = [name for name in table.columns if name not in findings.roles.values()]
        found = label_columns([] if "prediction" in upload.columns else free, classes)
        least_columns = 1 if len(dataset.shared_info["classes"]) == 1 else 2
        are_the_truth = findings.truth_from_inferences and set(found.values()) <= set(classes.names)
        if len(found) < least_columns or are_the_truth:
            column = self.needed_column(table, upload, findings, "prediction", self.answer_names)
            if scored := scores_by_place(table, column, upload, dataset, findings):
                findings.outputs.add(column)
                return {_SCORE + name: each for name, each in scored.items()}, {"scored": True}
            chosen = replace(upload, columns={**upload.columns, "prediction": column})
            columns, layout = super().answers(table, chosen, dataset, findings)
            used = {label for each in columns["answer"].unique() for label in json.loads(each)}
            unknown = sorted(label for label in used if classes.find(label) is None)
            if unknown and dataset.shared_info["classes"]:
                findings.doubt(
                    "class-names",
                    f"The ground truth never has its labels {examples(unknown)}.",
                    "Spell them as the ground truth does.",
                )
            return columns, layout
        if lacking := [name for code, name in enumerate(classes.names) if code not in found]:
            findings.doubt(
                "class-names",
                f"It has no column for the labels {examples(lacking)}, so they are never on.",
                "Give each label a column that is named after it.",
            )
        limits.check_shape(table.file, rows=len(dataset), columns=len(classes))
        findings.outputs.update(found.values())
        findings.note(f"read each label's score from {examples(found.values())}.")
        scores = {
            _SCORE + classes.names[code]: probabilities_in(table, name, upload, findings)
            for code, name in sorted(found.items())
        }
        return scores, {"scored": True}

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, MultilabelOutcomesInfo]:
        answers, classes = per_sample(rows, dataset), Classes(dataset.shared_info["classes"])
        scored = {
            str(name).removeprefix(_SCORE): cells
            for name, cells in answers.items()
            if str(name).startswith(_SCORE)
        }
        given = (
            answers["answer"].fillna("[]")
            if "answer" in answers
            else pd.Series(["[]"] * len(dataset))
        )
        classes.codes([*scored, *(label for each in given.unique() for label in json.loads(each))])
        tables = {"true": Marks.of_cells(dataset.truth["value"], classes).to_frame()}
        marks = Marks.of_cells(given, classes)
        if scored:
            belief = marks.to_matrix(len(classes)).astype(np.float64)
            for name, cells in scored.items():
                belief[:, classes.codes([name])[0]] = cells.fillna(0)
            tables["belief"] = pd.DataFrame(belief).rename(columns=str)
        else:
            tables["given"] = marks.to_frame()
        units = pd.DataFrame({"sample": np.arange(len(dataset))})
        return {"units": units, **tables}, {
            "classes": classes.names,
            "true_classes": len(dataset.shared_info["classes"]),
            "scored": bool(scored),
            "notes": [],
        }

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return MultilabelScorecard(outcomes, self.metrics, threshold)


TASK = Multilabel()
