"""The `slicewise` command: its entry point, and the exit codes of its errors."""

import atexit
import errno
import gc
import sys
from typing import NoReturn

from slicewise.cli import report_files
from slicewise.core.errors import NO_MEMORY, SlicewiseError, disk_full

BAD_INPUT, FAILED_AFTER_STORING = 2, 4


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code.

    An error is printed on standard error. The code is then 2 if nothing was stored, and else 4.
    """
    # Imports make a million objects that stay, and collecting among them frees nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    report_files.has_stored = False
    try:
        from slicewise.cli.commands import app

        app(prog_name="slicewise")
    except (SlicewiseError, MemoryError) as error:
        print(NO_MEMORY if isinstance(error, MemoryError) else error, file=sys.stderr)
        _fail()
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            print(disk_full(error.filename or "this command's files"), file=sys.stderr)
        else:
            sys.excepthook(*sys.exc_info())
        _fail()  # Python would exit with 1, which a gate reads as "the model failed"


def _fail() -> NoReturn:
    """Exit with 2, which promises that nothing was stored, unless something was."""
    if report_files.has_stored:
        print("Everything was stored before that error.", file=sys.stderr)
        sys.exit(FAILED_AFTER_STORING)
    sys.exit(BAD_INPUT)
