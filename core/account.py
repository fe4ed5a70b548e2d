"""The operating system's account that Slicewise runs under."""

import getpass
from contextlib import suppress


def user_name() -> str:
    """Return the current user's login name, or "" if there is none."""
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""
