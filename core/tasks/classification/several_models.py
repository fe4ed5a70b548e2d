"""Tables that hold several classifiers' outputs side by side, such as pred_v1 and pred_v2."""

import re
from collections.abc import Collection, Iterable

from slicewise.core.readers.columns.labels import Classes, distinct, label_key
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    SCORE_NAMES,
    TRUTH_NAMES,
    is_role_name,
    named_like,
    plain_name,
)
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.classification.class_columns import (
    class_patterns,
    find_class,
    names_a_class,
)

_GAP = re.compile(r"[\W_]+")
_ROWS_PROBED = 200


def models_in(source: Source) -> dict[str, dict[str, str]]:
    """Return each model's prediction and score columns, if a table has two or more models."""
    return source.parsed(_models)


def _models(source: Source) -> dict[str, dict[str, str]]:
    table = read_table(source)
    truth = named_like(table.columns, (*TRUTH_NAMES, *LABEL_NAMES))
    classes = Classes(distinct(table.text(truth[0]))[0] if truth else [])
    free = [name for name in table.columns if not is_role_name(name)]
    predictions = _by_model(free, PREDICTION_NAMES[0], classes)
    patterns = class_patterns(table, free, classes)
    scores = _by_model(free, SCORE_NAMES[0], classes)
    if len(patterns) > 1:
        scores = {_model_of_pattern(pattern): pattern for pattern in patterns}
    elif not predictions and (len(classes) != 2 or names_a_class(table, patterns, classes)):
        scores = {}
    if not predictions and len(patterns) < 2 and named_like(table.columns, PREDICTION_NAMES):
        return {}  # credit_score and risk_score, beside one prediction, are metadata
    if not predictions and not scores and not named_like(table.columns, PREDICTION_NAMES):
        predictions = {name: name for name in free if _holds_classes(table, name, classes)}
    names = list(predictions or scores)
    if len(names) < 2 or (not classes and not _are_separate_models(table, predictions)):
        return {}
    return {
        name: {"prediction": predictions.get(name, ""), "score": scores.get(name, "")}
        for name in names
    }


def _by_model(columns: Iterable[str], words: Collection[str], classes: Classes) -> dict[str, str]:
    """Return columns such as pred_v1 by model name: what is left without one of `words`.

    It is empty if all those names are classes, as in pred_cat and pred_dog.
    """
    found = {}
    for column in columns:
        halves = [(column[: gap.start()], column[gap.end() :]) for gap in _GAP.finditer(column)]
        either_way = halves + [(after, before) for before, after in halves]
        rests = [rest for word, rest in either_way if plain_name(word) in words]
        name = min(rests, key=len, default="").strip("()[] ")
        last = _GAP.split(name)[-1]
        if name and not is_role_name(last) and not is_role_name(_GAP.split(name)[0]):
            found[name] = column
    if any(classes.find(find_class(name, classes)) is None for name in found):
        return found
    return {}


def _model_of_pattern(pattern: str) -> str:
    words = [word for word in _GAP.split(pattern) if word]
    return "_".join(word for word in words if not is_role_name(word)) or pattern


def _holds_classes(table: Table, column: str, classes: Classes) -> bool:
    cells = table.take_first(_ROWS_PROBED).text(column).to_pylist()
    known = sum(classes.find(cell) is not None for cell in cells if not _is_a_flag(cell))
    return known >= 0.9 * len(cells)


def _is_a_flag(cell: str) -> bool:
    """Return whether a cell is digits, yes or no, which are too common to mark a prediction."""
    return cell.isdigit() or label_key(cell) in ("0", "1", "yes", "no", "y", "n")


def _are_separate_models(table: Table, predictions: dict[str, str]) -> bool:
    """Return whether these columns hold labels, and so are several models' predictions.

    With no known classes, pred_cat and pred_dog differ from two models only by holding scores.
    """
    probed = table.take_first(_ROWS_PROBED)
    cells = [cell for column in predictions.values() for cell in probed.text(column).to_pylist()]
    return bool(predictions) and not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", c) for c in cells)
