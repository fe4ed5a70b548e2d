"""Reading labels and their scores from the cells and headers of a table."""

import json
import re
from collections.abc import Iterable, Sequence

import numpy as np

from slicewise.core.arrays import Bools, Floats, sigmoid
from slicewise.core.messages import option_hint
from slicewise.core.readers.columns import scores
from slicewise.core.readers.columns.labels import Classes, distinct, label_key
from slicewise.core.readers.columns.lists import listed
from slicewise.core.readers.columns.roles import (
    PREDICTION_NAMES,
    SCORE_NAMES,
    is_role_name,
    named_like,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_ANSWERS = (*PREDICTION_NAMES, *SCORE_NAMES)


def label_columns(columns: Sequence[str], classes: Classes) -> dict[int, str]:
    """Return the column for each label's number, such as `cat` or `score_cat`.

    A label that the ground truth lacks is added to `classes`, if its column is named like the
    others.
    """
    found: dict[int, str] = {}
    unknown: list[tuple[str, str, str]] = []
    words: set[str] = set()
    for column in columns:
        gaps = [(column[: g.start()], column[g.end() :]) for g in re.finditer(r"[\W_]+", column)]
        named = [(a, b) for a, b in [*gaps, *(g[::-1] for g in gaps)] if named_like([a], _ANSWERS)]
        for word, name in (*named, ("", column)):
            if (code := classes.find(name)) is not None and (word or code not in found):
                found[code] = column
                words.add(word)
        if column not in found.values():
            unknown += [(word, name, column) for word, name in named if not is_role_name(name)][:1]
    has_truth = bool(len(classes))
    for word, name, column in unknown:
        if word in words or not has_truth:
            found[int(classes.codes([name])[0])] = column
    return found


def labels_in(cell: str, separator: str) -> list[str]:
    """Return the labels in a cell, which is a list or has `separator` between them.

    >>> labels_in('["a, b", 7]', ","), labels_in("['a']", ",")
    (['a, b', '7'], ['a'])
    >>> labels_in("a; b", ";"), labels_in("", "|")
    (['a', 'b'], [])
    """
    if (items := listed(cell)) is not None:
        return list(filter(None, items))
    return [part.strip() for part in cell.strip("[]").split(separator) if part.strip()]


def packed(labels: Iterable[str]) -> str:
    """Return a set of labels as it is stored: a sorted JSON list."""
    return json.dumps(sorted(set(labels)))


def flags_in(table: Table, column: str) -> Bools | None:
    """Return a column of 0 and 1 as booleans, or None if it holds anything else."""
    cells, places = distinct(table.text(column))
    keys = np.array([label_key(cell) for cell in cells[:10]])
    return (keys == "1")[places] if len(cells) < 10 and set(keys) <= {"0", "1"} else None


def probabilities_in(table: Table, column: str, upload: Upload, findings: Findings) -> Floats:
    """Return one label's probabilities from a column of flags, probabilities or logits.

    Args:
        table: The model's file.
        column: The label's column.
        upload: Says whether the scores are logits.
        findings: Receives a problem for each score that is missing or out of range.
    """
    if (flags := flags_in(table, column)) is not None:
        return flags.astype(np.float64)
    values = table.numbers(column, findings, if_bad=0)
    table.flag(findings, np.isnan(values), column, "Give every label a score, or remove the row.")
    if upload.score_type == "logit":
        return sigmoid(values)
    remedy = (
        "Probabilities run from 0 to 1. Say so if these are logits"
        + option_hint("--score-type", "logit")
        + "."
    )
    table.flag(findings, scores.beyond_probability(values), column, remedy)
    return np.clip(values, 0, 1)
