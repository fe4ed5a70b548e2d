"""Any file that holds a table, whatever its format."""

from slicewise.core.errors import InputError, file_error
from slicewise.core.readers.binary_tables import read_parquet, read_workbook
from slicewise.core.readers.delimited import read_delimited
from slicewise.core.readers.json_table import read_json_table
from slicewise.core.readers.json_text import looks_like_json
from slicewise.core.readers.source import Source
from slicewise.core.readers.table import Table


def read_table(source: Source) -> Table:
    return source.parsed(_parse)


def _parse(source: Source) -> Table:
    if source.content.startswith(b"PAR1"):
        return read_parquet(source)
    if source.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(source)
    if _is_binary(source):
        raise file_error(
            source.name, "It is no table. Give CSV, JSON, xlsx or Parquet, or a zip of label files."
        )
    return read_json_table(source) if looks_like_json(source) else read_delimited(source)


def _is_binary(source: Source) -> bool:
    try:
        return b"\0" in source.utf8[:4096]
    except InputError:
        if b"\0" not in source.content[:4096]:
            raise
        return True
