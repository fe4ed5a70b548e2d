"""The command line in the test's own process, which takes no time to start."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from slicewise.cli import main


def command(*arguments):
    """Run a command, and return its exit code and all that it printed."""
    with (
        patch.object(sys, "argv", ["slicewise", *map(str, arguments)]),
        redirect_stdout(printed := io.StringIO()),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as end,
    ):
        main()
    return end.value.code or 0, printed.getvalue()
