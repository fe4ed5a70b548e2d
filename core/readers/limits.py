"""How large an input may be. docs/formats.md states the same numbers."""

from slicewise.core.errors import file_error

MOST_BYTES = 2 * 1024**3
MOST_ROWS = 20_000_000
MOST_COLUMNS = 10_000
MOST_NESTING = 50


def check_bytes(file: str, size: int) -> None:
    if size > MOST_BYTES:
        raise file_error(
            file, f"It holds more than {MOST_BYTES / 1024**3:g} GB. Upload it in parts."
        )


def check_shape(file: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MOST_ROWS:
        raise file_error(file, f"It has more than {MOST_ROWS:,} rows. Upload it in parts.")
    if columns > MOST_COLUMNS:
        raise file_error(
            file, f"It has more than {MOST_COLUMNS:,} columns. Leave out those not needed."
        )


def check_nesting(file: str, depth: int) -> None:
    if depth > MOST_NESTING:
        raise file_error(file, f"It nests more than {MOST_NESTING} levels deep. Flatten it.")
