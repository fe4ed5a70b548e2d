"""Restricts the paths that a shared server reads to the folders that its operator lists.

The list is kept in an environment variable, so that it also applies to the server's child
processes.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint

_CONFINED_TO = "SLICEWISE_CONFINED_TO"


def confine_to(folders: Iterable[Path]) -> None:
    """Allow this process and its future children to read only under `folders`."""
    os.environ[_CONFINED_TO] = json.dumps([os.path.realpath(each) for each in folders])


def allowed_folders() -> list[str] | None:
    """Return the folders under which files may be read, or None if there is no restriction."""
    listed: list[str] | None = json.loads(os.environ.get(_CONFINED_TO, "null"))
    return listed


def is_allowed(path: Path) -> bool:
    """Return whether a path may be read, once its symbolic links are resolved."""
    folders = allowed_folders()
    return folders is None or any(map(Path(os.path.realpath(path)).is_relative_to, folders))


def check_allowed(path: Path) -> None:
    """Raise an InputError if a path is outside the allowed folders.

    The message is the same whether or not the path exists, so it reveals nothing about the disk.
    """
    if not is_allowed(path):
        raise file_error(
            str(path),
            "This server reads only under the folders that its operator lists"
            + option_hint("--allow-folder")
            + ". Upload it instead.",
        )
