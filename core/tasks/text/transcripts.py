"""Reads transcripts: Kaldi's lines of an id and words, and manifests that name recordings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from slicewise.core.errors import InputError
from slicewise.core.model.data import Dataset
from slicewise.core.readers.columns.roles import ID_NAMES, is_role_name, named_like, plain_name
from slicewise.core.readers.files.recordings import is_recording
from slicewise.core.readers.files.source import TABLE_SUFFIXES, Source
from slicewise.core.readers.files.text_sets import KALDI_TEXT, keyed, lines_in
from slicewise.core.readers.tables.table import Table, cell_text
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED
from slicewise.core.tasks.text.words import words_of

TRANSCRIPT_NAMES = {"transcript", "transcription"}
_SPOKEN_NAMES = {"text", "sentence", "reference", "ref", "truth", "groundtruth", "target"}
_ID = re.compile(r"(?=.*[\d_])\w[\w.:/@+#=~-]*")
_ID_AT_THE_END = re.compile(r"(.*)\((\S+)\)\s*")  # as in the trn files of NIST's sclite
_LEAST_TO_DIFFER = 30  # lines, of which prose would begin two with the same word
_BYTES_PROBED, _LEAST_WORDS, _LEAST_WORDS_AFTER_A_TAB = 2**18, 2, 5


def keyed_lines(source: Source, dataset: Dataset | None = None) -> Table | None:
    """Return a table of `id` and `transcript` if each line of a file is an id and its words.

    Args:
        source: The file.
        dataset: The ground truth, if the file is a model's. Its ids settle a doubtful case.
    """
    name = PurePath(source.name.lower().removesuffix(".gz"))
    try:
        if source.folder is not None or name.suffix in TABLE_SUFFIXES:
            return None
        head = source.utf8[:_BYTES_PROBED].decode(errors="ignore")
    except InputError:
        return None
    whole_lines = lines_in(head)[: None if len(source.utf8) <= _BYTES_PROBED else -1]
    lines = [line for line in whole_lines if line.strip()][:ROWS_PROBED]
    if not lines or any(line.count("\t") > 1 for line in lines):
        return None
    ends = [_ID_AT_THE_END.fullmatch(line) for line in lines]
    is_trn = _are_ids([end[2] if end else "" for end in ends])
    split = _with_id_at_the_end if is_trn else keyed
    ids, texts = zip(*map(split, lines), strict=True)
    if is_role_name(ids[0]):
        return None
    if dataset is None or dataset.ids.isin(ids).sum() <= len(ids) / 2:
        least_words = _LEAST_WORDS_AFTER_A_TAB if "\t" in lines[0] else _LEAST_WORDS
        is_kaldis = name.name == KALDI_TEXT and len(set(ids)) == len(ids) > _LEAST_TO_DIFFER
        is_named_or_spoken = name.name == KALDI_TEXT or _are_speech(texts, least_words)
        if not (is_kaldis or (_are_ids(ids) and is_named_or_spoken)):
            return None
    numbered = enumerate(lines_in(source.utf8.decode()), start=1)
    rows, *columns = zip(*((n, *split(line)) for n, line in numbered if line.strip()), strict=True)
    id_cells, text_cells = (pa.array(cells, pa.large_string()) for cells in columns)
    note = "each line was read as an id and its words."
    cells = {"id": id_cells, "transcript": text_cells}
    return Table(file=source.name, columns=cells, rows=np.array(rows), notes=(note,))


def _are_ids(keys: Sequence[str]) -> bool:
    """Return whether nearly all keys differ, and have a digit or an underscore as words do not."""
    return len(set(filter(_ID.fullmatch, keys))) >= 0.9 * len(keys)


def _with_id_at_the_end(line: str) -> tuple[str, str]:
    found = _ID_AT_THE_END.fullmatch(line)
    return (found[2], " ".join(found[1].split())) if found else ("", line)


def _are_speech(texts: tuple[str, ...], least_words: int) -> bool:
    """Return whether texts are words in varied number, and not labels, names of files or scores."""
    fields = [field for text in texts for field in text.split()]
    is_wordy = sum(not re.search(r"[\d_/]", field) for field in fields) >= 0.7 * len(fields)
    counts = [len(words_of(text)) for text in texts]
    is_varied = len(set(texts)) > len(texts) / 4 and (len(set(counts)) > 1 or min(counts) > 4)
    return is_wordy and is_varied and sum(counts) >= least_words * len(counts)


def audio_column(table: Table) -> str | None:
    """Return the column that names each row's recording, if there is one."""
    return next((name for name in table.columns if is_recording(table.cell(name, 0).strip())), None)


def holds_transcripts(table: Table, column: str) -> bool:
    """Return whether a column holds what was said, by its name or by the recordings beside it."""
    name = plain_name(column)
    return name in TRANSCRIPT_NAMES or (name in _SPOKEN_NAMES and audio_column(table) is not None)


def with_recordings_as_ids(table: Table) -> Table | None:
    """Return a manifest with an `id` made of each row's recording and any offset into it.

    The result is None if the table has ids of its own, or names no recordings.
    """
    if named_like(table.columns, ID_NAMES) or (column := audio_column(table)) is None:
        return None
    ids = table.text(column).to_pylist()
    if "offset" in table.columns:
        offsets = (
            cell_text(each).removesuffix(".0") for each in table.columns["offset"].to_pylist()
        )
        ids = [p if at in ("", "0") else f"{p} at {at}" for p, at in zip(ids, offsets, strict=True)]
    return replace(table, columns={"id": pa.array(ids, pa.large_string()), **table.columns})
