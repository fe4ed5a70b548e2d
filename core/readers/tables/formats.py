"""Detects the format of a file that holds a table, and calls the reader for it."""

import io
import re
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from slicewise.core.errors import InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.readers.files.folders import ZipFolder
from slicewise.core.readers.files.json_text import looks_like_json
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS, NPY_OPENING, opens_as_json
from slicewise.core.readers.files.source import Source, is_npz
from slicewise.core.readers.files.text_sets import UTTERANCE_COLUMNS, keyed, lines_in
from slicewise.core.readers.tables.conll import looks_like_conll, read_conll
from slicewise.core.readers.tables.delimited import read_delimited
from slicewise.core.readers.tables.json_table import read_json_table
from slicewise.core.readers.tables.label_studio import is_full_export, read_choices
from slicewise.core.readers.tables.logs import log_reader
from slicewise.core.readers.tables.numpy_files import read_npy, read_npz
from slicewise.core.readers.tables.parquet import read_parquet
from slicewise.core.readers.tables.table import Table, build_table, column_from_cells
from slicewise.core.readers.tables.workbooks import read_workbook

_PREAMBLE = re.compile(rb"\s*((```|//|#|/\*).*\n)+")
_PICKLE_OPENINGS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def read_table(source: Source) -> Table:
    """Read a table from delimited text, CoNLL, JSON, Parquet, NumPy, a workbook or a tool's log.

    The result is cached on the source.

    Raises:
        InputError: If the file cannot be read as a table.
    """
    return source.parsed(_parse)


def is_json_table(source: Source) -> bool:
    """Return whether a file that was read as a table holds JSON."""
    return not source.content.startswith(BINARY_OPENINGS) and looks_like_json(source)


def _parse(source: Source) -> Table:
    if read_log := log_reader(source):
        return read_log(source)
    if source.content.startswith(b"PAR1"):
        return read_parquet(source)
    if source.content.startswith(NPY_OPENING):
        return read_npy(source)
    if source.content.startswith(b"PK\x03\x04"):
        archive = ZipFolder(source.name, io.BytesIO(source.content))
        if is_npz(archive):
            return read_npz(source, archive)
    if source.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(source)
    _refuse_other_files(source)
    if column := UTTERANCE_COLUMNS.get(PurePath(source.name).name):
        return _read_kaldi_column(source, column)
    if is_full_export(source):
        return read_choices(source)
    if looks_like_json(source):
        return read_json_table(source)
    is_conll = source.separator is None and looks_like_conll(source)
    return read_conll(source) if is_conll else read_delimited(source)


def _read_kaldi_column(source: Source, column: str) -> Table:
    """Read a file such as utt2spk, whose name says what follows the id on each line."""
    lines = [keyed(line) if line.strip() else ("", "") for line in lines_in(source.utf8.decode())]
    cells = [column_from_cells(each) for each in zip(*lines, strict=True)]
    return build_table(source.name, ["id", column], cells, np.arange(len(lines)) + 1)


def _refuse_other_files(source: Source) -> None:
    """Raise an InputError for a pickle, an unknown binary file, or JSON after a comment."""
    head = source.content[:4096]
    with suppress(InputError):
        head = source.utf8[:4096]
    if source.content.startswith(_PICKLE_OPENINGS):
        raise file_error(
            source.name,
            "It is a pickle, which is never loaded, since it can run code. Save it as CSV, JSON, "
            "Parquet or a NumPy array.",
        )
    if b"\0" in head:
        raise file_error(
            source.name,
            "It is no table: it holds NUL bytes, which text does not. Give CSV, JSON, xlsx, "
            "Parquet, NumPy arrays or a zip of label files. If it is UTF-16 with no byte-order "
            "mark, say so" + option_hint("--encoding", "utf-16-le or utf-16-be") + ".",
        )
    if (preamble := _PREAMBLE.match(head)) and opens_as_json(head[preamble.end() :]):
        raise file_error(
            source.name, "A comment or a code fence stands before its JSON. Remove that line."
        )
