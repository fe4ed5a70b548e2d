"""Reads the logs of tools that evaluate language models, as tables with a row for each answer."""

from collections.abc import Callable
from contextlib import suppress

from slicewise.core.errors import InputError
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.logs import inspect_ai, lm_eval, promptfoo
from slicewise.core.readers.tables.table import Table

Reader = Callable[[Source], Table]


def log_reader(source: Source) -> Reader | None:
    """Return the reader for a log or a folder of logs, or None if the source is neither."""
    return source.parsed(_reader)


def _reader(source: Source) -> Reader | None:
    for tool in (inspect_ai, lm_eval, promptfoo):
        with suppress(InputError):  # reading it as anything else will say why
            if tool.is_log(source):
                read: Reader = tool.read_log
                return read
    return None
