"""Writing to the terminal: JSON, lines and tables."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

# Rich is imported on first use, since `slicewise run` has no time for it.
if TYPE_CHECKING:
    from rich.table import Table
    from rich.text import Text

_WIDTH_IN_A_PIPE = 160


def print_json(result: Any) -> None:
    """Print a value as strict, indented JSON on standard output."""
    write(json.dumps(result, indent=2, allow_nan=False) + "\n")


def _print(shown: "Text | Table", *, soft_wrap: bool = False) -> None:
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE, highlight=False)
    with console.capture() as capture:
        console.print(shown, soft_wrap=soft_wrap)
    write(capture.get())


def write(text: str, encoding: str | None = None) -> None:
    """Write text to standard output as it is, switching to `encoding` if one is given."""
    if hasattr(sys.stdout, "reconfigure"):
        # A legacy console cannot show every label.
        sys.stdout.reconfigure(encoding=encoding, errors="replace")
    _put(text, sys.stdout)


def write_aside(text: str) -> None:
    """Write text to standard error, where it does not mix with JSON."""
    _put(text, sys.stderr)


def _put(text: str, stream: TextIO) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        # Otherwise Python would try again as it exits, and put a code of its own in place of ours.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # `| head` has seen enough. Click would exit with 1, which a gate reads as a fail.
        if not isinstance(error, BrokenPipeError):
            raise


def escaped(text: str) -> str:
    """Return text with its control characters spelt out, except for newlines.

    Users' text may hold a terminal's escape codes.
    """
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _as_text(text: str, style: str = "") -> "Text":
    """Return text for Rich in which neither escape codes nor markup take effect."""
    from rich.text import Text

    return Text(escaped(text), style)


def say(text: str, style: str = "") -> None:
    """Print a line of escaped text, in a Rich `style` such as "bold"."""
    _print(_as_text(text, style), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, words: int = 1) -> None:
    """Print a table, or nothing if it has no rows.

    Args:
        headers: The columns' titles.
        rows: The cells of each row.
        words: How many leading columns hold words, and are aligned left. The rest hold numbers.
    """
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, header in enumerate(headers):
        table.add_column(
            _as_text(header), justify="left" if at < words else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(_as_text, row))
    if table.row_count:
        _print(table)
