"""Reading TREC files, nested JSON and tables into a row for each query and item."""

import re
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import dictionary_encoded
from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.readers.columns.lists import listed
from slicewise.core.readers.columns.roles import Tiers, choose_column, listing, named_like
from slicewise.core.readers.columns.samples import adopt_table, open_table
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS, occurrences
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.json_table import QUERIES
from slicewise.core.readers.tables.table import Table
from slicewise.core.text_buffers import are_ascii, trimmed

ITEMS: Tiers = (
    {"docid", "documentid", "docno", "corpusid", "passageid", "pid", "itemid"},
    {"doc", "document", "item"},
)
_LISTS = {"docs", "docids", "documents", "items", "itemids", "retrieved", "ranking", "results"}
_TREC_LAYOUTS = {
    re.compile(
        rb"\s*\S+[ \t]+\S+[ \t]+\S+[ \t]+\d+[ \t]+[-+.\de]+[ \t]+\S+[ \t]*([\r\n]|\Z)", re.I
    ): ["query", "", "document", "rank", "score", ""],
    re.compile(rb"\s*[^\s,;]+[ \t]+(Q?0|[\d.]+)[ \t]+[^\s,;]+[ \t]+-?\d+[ \t]*([\r\n]|\Z)"): [
        "query",
        "",
        "document",
        "relevance",
    ],
}
_COMMENTS = re.compile(rb"\A(\s*#(?!\S)[^\r\n]*)*")  # a query may be a #hashtag
NOTHING = "(nothing)"  # the item in the one row of a query whose list is empty


def trec_layout(source: Source) -> list[str] | None:
    """Return the names of a TREC run's or qrels' fields, or None for any other file.

    A field that is not used has an empty name.
    """
    head = b""
    with suppress(InputError):
        if not source.folder and not source.content.startswith(BINARY_OPENINGS):
            head = source.utf8[:20_000]
    head = _COMMENTS.sub(b"", head)
    return next((names for form, names in _TREC_LAYOUTS.items() if form.match(head)), None)


def read_trec(source: Source) -> Table:
    """Read a TREC run or qrels as a table, with the columns that `trec_layout` names."""
    names = trec_layout(source) or []
    limits.check_shape(source.name, rows=max(occurrences(end, source.utf8) for end in "\n\r"))
    lines = trimmed(pa.array(source.utf8.splitlines(), pa.large_string()))
    rows = np.flatnonzero(~np.array(pc.match_substring_regex(lines, r"^(#\s|#?$)")))
    split = pc.ascii_split_whitespace if are_ascii(lines) else pc.utf8_split_whitespace
    fields = split(lines if len(rows) == len(lines) else lines.take(rows))
    if len(bad := rows[np.array(pc.list_value_length(fields)) != len(names)]):
        remedy = f"Each line of this TREC file has {len(names)} fields, with spaces between them."
        problems = [
            Problem(file=source.name, row=at + 1, value=lines[at].as_py(), remedy=remedy)
            for at in bad[:20].tolist()
        ]
        raise InputError(problems, len(bad))
    columns = {name: pc.list_element(fields, at) for at, name in enumerate(names) if name}
    return Table(file=source.name, columns=columns, rows=rows + 1, notes=("it was read as TREC.",))


def _read_nested(source: Source) -> Table | None:
    """Read BEIR's and ranx's form, `{query: {item: score}}`, or return None for any other."""
    if source.folder or not source.content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return None
    try:
        nested = msgspec.json.decode(source.utf8, type=dict[str, dict[str, float]])
    except msgspec.MsgspecError:
        return None
    rows = [(q, *pair) for q, own in nested.items() for pair in (own or {NOTHING: 0}).items()]
    # With a key such as "query", it is a data frame of numbers that was saved by columns.
    if not any(nested.values()) or named_like(nested, QUERIES):
        return None
    limits.check_shape(source.name, rows=len(rows))
    kinds = {"query": pa.large_string(), "document": pa.large_string(), "score": pa.float64()}
    cells = zip(kinds.items(), zip(*rows, strict=True), strict=True)
    columns = {name: pa.array(each, kind) for (name, kind), each in cells}
    return Table(file=source.name, columns=columns, rows=np.arange(len(rows)) + 1)


def _one_row_an_item(table: Table) -> Table:
    """Expand rows that list all of a query's items, and as many scores, to a row an item."""
    lists = {}
    for name in table.columns:
        cells = table.text(name)
        if pc.all(pc.starts_with(cells, "[")).as_py():
            lists[name] = [listed(cell) for cell in cells.to_pylist()]
    items = named_like(lists, (*ITEMS, _LISTS))
    if len(items) != 1 or None in lists[items[0]]:
        return table
    counts = [len(each or ()) for each in lists[items[0]]]
    rows, columns = np.repeat(np.arange(len(table)), np.maximum(counts, 1)), {}
    for name, cells in table.columns.items():
        if name not in lists:
            columns[name] = cells.take(rows)
        elif [len(each or ()) for each in lists[name]] == counts:
            stand_in = [NOTHING if name in items else "0"]
            flat = [cell for each in lists[name] for cell in each or stand_in]
            columns["document" if name in items else name] = pa.array(flat, pa.large_string())
    return replace(table, columns=columns, rows=table.rows[rows])


def read_pairs(upload: Upload, findings: Findings, item_role: str) -> tuple[Table, pd.DataFrame]:
    """Read judgements or a ranking.

    Args:
        upload: The file, and the options for reading it.
        findings: Receives the columns' roles, and any problems.
        item_role: The role by which the column of items is chosen.

    Returns:
        The table, and a frame with each of its rows' `query` and `item`.

    Raises:
        InputError: If the file is malformed, or no column names the queries or the items.
    """
    source, cells = upload.source, {}
    own = source.parsed(read_trec if trec_layout(source) else _read_nested)
    table = open_table(upload, findings) if own is None else adopt_table(own, findings)
    table = _one_row_an_item(table)
    for name, role, tiers in (("query", "id", (*QUERIES, {"id"})), ("item", item_role, ITEMS)):
        if (column := choose_column(table, upload, findings, role, tiers)) is None:
            raise file_error(
                table.file,
                f"No column names the {name}. Call one {min(tiers[1], key=len)!r}. "
                f"{listing(table)}",
            )
        cells[name] = pd.Series(table.text(column).to_pandas(), dtype="str")
        table.flag(findings, (cells[name] == "").to_numpy(), column, f"Every row needs its {name}.")
    return table, pd.DataFrame(cells)


def without_repeats(rows: pd.DataFrame, table: Table, findings: Findings) -> pd.DataFrame:
    """Keep the first of the `rows` for each query and item, and flag repeats that disagree."""
    query, item = (dictionary_encoded(pa.array(rows[n])).indices for n in ("query", "item"))
    pairs = np.sort(query.to_numpy().astype(np.int64) * len(rows) + item.to_numpy())
    if (pairs[1:] != pairs[:-1]).all():
        return rows
    repeated, exact = rows.duplicated(["query", "item"]), rows.duplicated()
    remedy = "An earlier row has this query and item, with another value. Keep one."
    table.flag(findings, (repeated & ~exact).to_numpy(), findings.roles["id"], remedy)
    return rows[~repeated]
