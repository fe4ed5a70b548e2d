"""The size limits on input files. docs/formats.md states the same numbers.

Each check takes the name of the file or folder first, for its error message.
"""

from slicewise.core.errors import file_error

MOST_BYTES = 2 * 1024**3
MOST_ROWS = 20_000_000
MOST_COLUMNS = 10_000
MOST_CELLS = 500_000_000
MOST_SHEET_CELLS = 20_000_000
MOST_NESTING = 50
MOST_FILES = 1_000_000
MOST_PIXELS = 100_000_000


def check_bytes(file: str, size: int) -> None:
    """Raise an InputError if `size` is more than `MOST_BYTES`."""
    if size > MOST_BYTES:
        raise file_error(
            file, f"It holds more than {MOST_BYTES / 1024**3:g} GB. Upload it in parts."
        )


def check_shape(file: str, *, rows: int = 0, columns: int = 0) -> None:
    """Raise an InputError if a table has too many rows, columns or cells."""
    if rows > MOST_ROWS:
        raise file_error(file, f"It has more than {MOST_ROWS:,} rows. Upload it in parts.")
    if columns > MOST_COLUMNS:
        raise file_error(
            file, f"It has more than {MOST_COLUMNS:,} columns. Leave out those not needed."
        )
    if rows * columns > MOST_CELLS:
        raise file_error(file, f"It has more than {MOST_CELLS:,} cells. Upload it in parts.")


def check_sheet(file: str, *, rows: int, columns: int) -> None:
    """Raise an InputError if a spreadsheet spans too many columns or cells, filled or not."""
    check_shape(file, columns=columns)
    if rows * columns > MOST_SHEET_CELLS:
        raise file_error(
            file,
            f"A sheet spans more than {MOST_SHEET_CELLS:,} cells. Delete the cells that lie far "
            "outside the table, or save it as CSV.",
        )


def check_nesting(file: str, depth: int) -> None:
    """Raise an InputError if `depth` is more than `MOST_NESTING`."""
    if depth > MOST_NESTING:
        raise file_error(file, f"It nests more than {MOST_NESTING} levels deep. Flatten it.")


def check_files(folder: str, count: int) -> None:
    """Raise an InputError if `count` is more than `MOST_FILES`."""
    if count > MOST_FILES:
        raise file_error(folder, f"It holds more than {MOST_FILES:,} files. Give a part of it.")


def check_pixels(file: str, pixels: int) -> None:
    """Raise an InputError if an image has more than `MOST_PIXELS` pixels."""
    if pixels > MOST_PIXELS:
        raise file_error(file, f"It has more than {MOST_PIXELS:,} pixels. Scale it down.")
