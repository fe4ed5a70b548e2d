"""Reading a classifier's inferences into one of three forms.

`label`: a predicted label, with its confidence if given. `score`: one score for one of two
classes. `scores`: a score for each class, in columns that start with CLASS_COLUMN.
"""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.labels import (
    Classes,
    class_map_hint,
    distinct,
    doubt_class_names,
    label_key,
    label_number,
)
from slicewise.core.readers.columns.roles import (
    CONFIDENCE_NAMES,
    LABEL_NAMES,
    TRUTH_NAMES,
    assign,
    choose_column,
    doubt_a_copy_of_the_truth,
    listing,
    named_like,
    plain_name,
)
from slicewise.core.readers.columns.samples import note_failed, paired_by_position, read_samples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.classification.doubts import labels_as_numbers
from slicewise.core.tasks.classification.info import AnswerForm, ClassifierInfo
from slicewise.core.tasks.classification.outputs import Outputs, read_outputs
from slicewise.core.tasks.classification.truth import chosen_positive

CLASS_COLUMN = "score:"
_MARKS_FOR_NO_LABEL = {
    "-1",
    "-100",
    "nan",
    "na",
    "n/a",
    "<na>",
    "null",
    "?",
    "unlabeled",
    "unlabelled",
}


def read_inferences(upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
    """Read a classifier's predicted labels and scores from a table.

    Args:
        upload: The file, and the options for reading it.
        dataset: The ground truth.
        findings: Receives notes, doubts and problems.

    Raises:
        InputError: If the file has no usable predictions, or does not fit the ground truth.
    """
    table, ids = read_samples(upload, findings, dataset)
    assert findings.places is not None
    labels = dataset.truth["label"].cat.codes.to_numpy()
    truth = np.where(findings.places >= 0, labels[findings.places], -1)
    choose_column(table, upload, findings, "truth", TRUTH_NAMES)
    outputs = read_outputs(table, upload, findings, Classes(dataset.shared_info["classes"]))
    _settle_plain_label(outputs, dataset, truth)
    findings.stop_if_flagged()
    if outputs.predicted is None and outputs.score is None and not outputs.by_class:
        raise file_error(
            table.file,
            "No column holds a prediction or a score. Choose one"
            + option_hint("--column", "prediction=NAME", "score=NAME")
            + f". {listing(table)}",
        )
    _compare_truth(outputs, dataset, truth)
    _check_classes(outputs, dataset, truth)
    agrees = None if outputs.predicted is None else (outputs.predicted == truth)[truth >= 0]
    if agrees is not None and len(agrees) and agrees.all():
        doubt_a_copy_of_the_truth(
            findings, "prediction", dataset.shared_info.get("truth_columns", ())
        )

    columns, layout = _columns_and_layout(outputs, dataset)
    rows = pd.DataFrame({"sample": np.arange(len(ids), dtype=np.int32), **columns}, copy=False)
    answers = ["label"] if "label" in rows else list(columns)
    if layout["form"] == "score":
        answers = ["score"]
    failed = rows[answers].isna().all(axis=1).to_numpy()
    if failed.all():
        raise file_error(table.file, "Every prediction is empty. Check that the run finished.")
    if failed.any():
        note_failed(ids[failed], findings)
        rows = rows[~failed].reset_index(drop=True)
    info: ClassifierInfo = {
        "layout": {**layout, "score_type": upload.score_type},
        "positive": chosen_positive(upload, dataset.shared_info["classes"]),
    }
    return Inferences(ids=ids, failed=failed, rows=rows, info=dict(info))


def _settle_plain_label(outputs: Outputs, dataset: Dataset, truth: Ints) -> None:
    """Decide whether a column called `label` repeats the truth or is the model's answer."""
    table, upload, findings = outputs.table, outputs.upload, outputs.findings
    free = [column for column in table.columns if column not in findings.roles.values()]
    found = named_like(free, LABEL_NAMES)
    if len(found) != 1:
        return
    column = found[0]
    written = _codes_as_written(outputs, column)
    agrees = bool((written == truth)[truth >= 0].all() and (truth >= 0).any())
    answered = outputs.predicted is not None or outputs.by_class or "prediction" in upload.columns
    is_a_copy = agrees or _is_an_older_truth(outputs, written, truth)
    if answered or (is_a_copy and _may_be_positive_score(outputs, dataset)):
        if outputs.by_class and not agrees and (written == _top_labels(outputs)).all():
            findings.outputs.add(column)  # it repeats the top score's class
        elif "truth" not in findings.roles and "truth" not in upload.columns:
            assign(findings, "truth", column)
        return
    if findings.truth_from_inferences and "truth" not in findings.roles:
        raise file_error(
            table.file,
            f"Column {quoted(column)} cannot be both the ground truth and the prediction. Give the "
            "ground truth"
            + option_hint("--truth")
            + ", or choose the columns"
            + option_hint("--column", "prediction=NAME")
            + ".",
        )
    assign(findings, "prediction", column)
    outputs.read_prediction(column)


def _is_an_older_truth(outputs: Outputs, written: Ints, truth: Ints) -> bool:
    """Return whether a column of labels looks like an earlier version of the ground truth.

    It does if it mostly agrees with the truth, and no threshold on the score would give it.
    """
    if outputs.score is None or not (outputs.score < 0.5).any():
        return False
    sides = [outputs.score[(written == code) & ~np.isnan(outputs.score)] for code in (0, 1)]
    if not all(map(len, sides)) or (written == truth).sum() <= (truth >= 0).sum() / 2:
        return False
    return bool(max(each.min() for each in sides) < min(each.max() for each in sides))


def _may_be_positive_score(outputs: Outputs, dataset: Dataset) -> bool:
    """Return whether the lone score could be for one of two classes, and not a confidence."""
    if outputs.score is None or len(dataset.shared_info["classes"]) != 2:
        return False
    # Between two classes, the confidence in the chosen one is never below a half.
    named_confidence = plain_name(outputs.findings.roles["score"]) in CONFIDENCE_NAMES
    return not named_confidence or bool((outputs.score < 0.5).any())


def _codes_as_written(outputs: Outputs, column: str) -> Ints:
    spellings, places = distinct(outputs.table.text(column))
    return Classes(outputs.classes.names).codes(spellings)[places]


def _compare_truth(outputs: Outputs, dataset: Dataset, truth: Ints) -> None:
    """Compare the file's own ground truth with the dataset's, and note or flag differences."""
    table, findings = outputs.table, outputs.findings
    column = findings.roles.get("truth")
    if column is None:
        return
    if column == findings.roles.get("prediction") and not findings.truth_from_inferences:
        del findings.roles["truth"]  # one name serves both files, as in a Kaggle submission
        return
    written = _codes_as_written(outputs, column)
    if outputs.upload.class_map or outputs.upload.class_shift:
        written = np.where(written == truth, written, outputs.labels(table.text(column)))
    differs = (written != truth) & (truth >= 0) & (written >= 0)
    if not differs.any():
        return
    if paired_by_position(findings, dataset):
        remedy = "Rows are paired by position, so they must be in one order. Add an id column."
    elif findings.truth_from_inferences:
        remedy = "Give the ground truth that both models are held to" + option_hint("--truth") + "."
    else:
        findings.note(
            f"column {quoted(column)} differs from the ground truth in "
            f"{counted(int(differs.sum()), 'row')}, and was not used."
        )
        return
    table.flag(findings, differs, column, "The ground truth has another label here. " + remedy)
    findings.stop_if_flagged()


def _check_classes(outputs: Outputs, dataset: Dataset, truth: Ints) -> None:
    """Catch a model that names its classes in another way than the ground truth does."""
    names, known = outputs.classes.names, len(dataset.shared_info["classes"])
    used = set(outputs.by_class)
    if outputs.predicted is not None:
        used |= set(np.unique(outputs.predicted).tolist()) - {-1}
    unused = [name for code, name in enumerate(names[:known]) if code not in used]
    _doubt_a_mark_for_no_label(unused, known, outputs.findings)
    extra = [names[code] for code in sorted(used) if code >= known]
    if not extra or not known:
        return
    findings = outputs.findings
    unscored = bool(outputs.by_class) and min(outputs.by_class) >= known
    if len(extra) == len(used) or unscored:
        roles = findings.roles
        if unscored and roles.get("score"):
            column = roles["score"]
        else:
            column = roles.get("prediction") or roles["score"]
        remedy = (
            f"None of its classes ({examples(extra)}) is in the ground truth, which has "
            f"{examples(names[:known])}. Say which is which"
            + class_map_hint(extra[0], names[0])
            + "."
        )
        if not np.isnan(labels_as_numbers([extra[0], names[0]])).any():
            remedy += (
                " If these are amounts and not classes, say so"
                + option_hint("--task", "regression")
                + "."
            )
        raise InputError([Problem(file=findings.file, column=column, remedy=remedy)])
    findings.note(f"kept classes that the ground truth never uses: {examples(extra)}.")
    top = _top_labels(outputs)
    numbers = np.array([label_number(name) for name in names], dtype=float)
    both = (top >= 0) & (truth >= 0)
    gaps = numbers[truth[both]] - numbers[top[both]]
    for shift in (1, -1):
        if (gaps == shift).sum() > max(2 * (gaps == 0).sum(), len(gaps) / 2):
            findings.doubt(
                "class-numbers",
                f"Its class numbers fit far better when moved by {shift:+d}.",
                "If they count from another start, say so"
                + option_hint("--class-shift", str(outputs.upload.class_shift + shift))
                + ".",
            )
            return
    if unused:
        doubt_class_names(extra, unused, findings)


def _doubt_a_mark_for_no_label(unused: list[str], classes: int, findings: Findings) -> None:
    """Doubt a true class such as -1 or `nan`, if it is the only one that the model never gives."""
    if len(unused) == 1 and classes > 2 and label_key(unused[0]) in _MARKS_FOR_NO_LABEL:
        findings.doubt(
            "unlabelled",
            f"It never gives the class {quoted(unused[0])}, so all such samples count as mistakes.",
            "If that marks a sample with no label, leave those cells of the ground truth empty.",
        )


def _top_labels(outputs: Outputs) -> Ints:
    if outputs.predicted is not None:
        return outputs.predicted
    codes = sorted(outputs.by_class)
    sign = -1 if outputs.upload.score_type == "distance" else 1
    matrix = np.nan_to_num([sign * outputs.by_class[code] for code in codes], nan=-np.inf)
    return np.array(codes).take(np.asarray(matrix.argmax(axis=0)))


def _columns_and_layout(outputs: Outputs, dataset: Dataset) -> tuple[dict[str, Any], AnswerForm]:
    """Return the columns to store, and the layout that says which of the three forms they take."""
    names, findings = outputs.classes.names, outputs.findings
    true_classes = len(dataset.shared_info["classes"])
    binary = true_classes == 2
    columns: dict[str, Any] = {}
    if outputs.predicted is not None:
        columns["label"] = pd.Categorical.from_codes(outputs.predicted, pd.Index(names))
    if len(outputs.by_class) > 1:
        columns |= {CLASS_COLUMN + names[code]: s for code, s in sorted(outputs.by_class.items())}
        return columns, {"form": "scores"}

    score_class = None
    if binary and (only := _class_that_every_row_names(outputs)) is not None:
        findings.note(f"every row names {quoted(only)}, so its score is for that class.")
        return {"score": outputs.score}, {"form": "score", "score_class": only, "one_label": True}
    if outputs.by_class:
        ((code, outputs.score),) = outputs.by_class.items()
        score_class = names[code]
    elif outputs.score is not None and binary:
        score_class = _class_of_single_score(outputs, dataset)
    if outputs.predicted is not None and (score_class is None or not binary):
        if outputs.score is not None and score_class is None:
            columns["confidence"] = outputs.score
        return columns, {"form": "label"}
    if not binary:
        raise file_error(
            findings.file,
            f"One score cannot choose among {counted(true_classes, 'class')}. Add the predicted "
            "label" + option_hint("--column", "prediction=NAME") + ", or a column for each class.",
        )
    assert score_class is not None
    findings.note(f"read its score as that of the class {quoted(score_class)}.")
    return columns | {"score": outputs.score}, {"form": "score", "score_class": score_class}


def _class_of_single_score(outputs: Outputs, dataset: Dataset) -> str | None:
    """Return the class that the score speaks for, or None if it is the label's confidence."""
    names: list[str] = dataset.shared_info["classes"]
    positive: str | None = chosen_positive(outputs.upload, names) or dataset.shared_info["positive"]
    score, predicted = outputs.score, outputs.predicted
    assert score is not None
    if predicted is None:
        if positive is None:
            raise file_error(
                outputs.findings.file,
                f"Its score could be for {quoted(names[0])} or for {quoted(names[1])}. Say which"
                + option_hint("--positive", "CLASS")
                + ".",
            )
        return positive
    kind = outputs.upload.score_type
    if (predicted > 1).any() or (kind == "probability" and not (score < 0.5).any()):
        return None
    rising = -score if kind == "distance" else score
    for code in sorted((0, 1), key=lambda code: names[code] != positive):
        chosen, passed_over = rising[predicted == code], rising[predicted == 1 - code]
        above = np.nanmin(chosen, initial=np.inf) >= np.nanmax(passed_over, initial=-np.inf)
        if above and len(passed_over) and (len(chosen) or positive == names[code]):
            return names[code]
    if (only := _only_label(predicted)) is None or kind != "probability":
        return None
    # One label for every row. Scores that never reach a half are the other class's.
    is_for_the_other = positive is None and not (score >= 0.5).any()
    return names[1 - only if is_for_the_other else only]


def _only_label(predicted: Ints) -> int | None:
    """Return the label that every answered row gives, or None if they differ."""
    said = np.unique(predicted[predicted >= 0])
    return int(said[0]) if len(said) == 1 else None


def _class_that_every_row_names(outputs: Outputs) -> str | None:
    """Return the class of a model that gives one label's confidence, however low that is.

    Such a label is no prediction: between two classes, the chosen one has a half or more.
    """
    score, predicted = outputs.score, outputs.predicted
    if score is None or predicted is None or outputs.upload.score_type != "probability":
        return None
    only = _only_label(predicted)
    if only is None or only > 1 or not ((score < 0.5).any() and (score >= 0.5).any()):
        return None
    name = outputs.classes.names[only]
    return name if plain_name(outputs.findings.roles["score"]) in CONFIDENCE_NAMES else None
