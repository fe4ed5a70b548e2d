"""Telling what a file of texts holds."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from string import punctuation

from slicewise.core.errors import InputError
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.columns.roles import is_role_name, named_like
from slicewise.core.readers.files.json_text import looks_like_json
from slicewise.core.readers.files.source import TABLE_SUFFIXES, Source
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED, first_cells
from slicewise.core.tasks.text.words import words_of

LEAST_WORDS = 5  # from which a value is a sentence, and hardly a label
_BYTES_PROBED = 2**16
_OWN_VERDICTS = {
    *["pass", "passed", "ispassed", "correct", "iscorrect", "success", "issuccess", "resolved"],
    *["acc", "accuracy", "exactmatch", "em", "verdict", "grade", "judgement", "judgment"],
}
_VERDICT_WORDS = {"pass", "passed", "fail", "failed", "correct", "incorrect", "wrong", "yes", "no"}


def is_named_like_a_table(source: Source) -> bool:
    """Return whether a file has a table's suffix, such as .csv or .jsonl.gz, or none."""
    return PurePath(source.name.lower().removesuffix(".gz")).suffix in ("", *TABLE_SUFFIXES)


def holds_a_text_a_line(source: Source) -> bool:
    """Return whether a file has a text on each line: mostly words, in lines of varied length."""
    if source.folder is not None or is_named_like_a_table(source):
        return False
    try:
        lines = source.utf8[:_BYTES_PROBED].decode(errors="ignore").splitlines()[:ROWS_PROBED]
    except InputError:
        return False
    if not lines or sum(map(is_role_name, re.split(r"[,;|\t]", lines[0]))) > 1:
        return False
    parts = [line.split() for line in lines]
    words = sum(part.strip(punctuation).isalpha() for each in parts for part in each)
    is_prose = words >= max(LEAST_WORDS * len(lines), 0.7 * sum(map(len, parts)))
    is_varied = len(set(map(len, parts))) > 1 and len(set(lines)) > 0.9 * len(lines)
    return is_prose and is_varied and not looks_like_json(source) and "\t" not in lines[0]


def mean_words(texts: Sequence[str]) -> float:
    """Return the mean number of words in a text, or 0 if there are no texts."""
    return sum(len(words_of(text)) for text in texts) / max(len(texts), 1)


def own_verdict(table: Table) -> str | None:
    """Return a column in which a model's file says whether each answer is right."""
    for column in named_like(table.columns, [_OWN_VERDICTS]):
        values = set(map(label_key, first_cells(table, column)))
        if values and values <= {"0", "1", *_VERDICT_WORDS}:
            return column
    return None
