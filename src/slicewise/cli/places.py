"""Choosing between the local workspace and the server that `SLICEWISE_URL` may name.

With a server, a run's id or a name always means the server's. A command either sends it a request,
or works in a scratch workspace. It then pulls what it needs into that workspace, and pushes back
what it adds.
"""

import sys
import tempfile
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.workspace import Workspace
from slicewise.workspace.sharing.remote import Remote


class Place:
    """Where a command finds and stores things.

    Args:
        folder: The local workspace's folder, or None for the default. It is unused with a server.

    Attributes:
        remote: The server, or None.
        workspace: The local workspace or, with a server, a scratch one.
    """

    def __init__(self, folder: Path | None) -> None:
        self.remote, self.workspace = _server(folder), Workspace(folder)
        if self.remote:
            self.start_afresh()

    def start_afresh(self) -> None:
        """Replace the workspace with an empty one in a temporary folder."""
        self._scratch = tempfile.TemporaryDirectory(prefix="slicewise-")
        self.workspace = Workspace(self._scratch.name)


def server_or_workspace(folder: Path | None) -> Remote | Workspace:
    """Return the server if there is one, and otherwise the local workspace."""
    return _server(folder) or Workspace(folder)


def local_workspace(folder: Path | None) -> Workspace:
    """Return the local workspace, and print a note if a server is set and goes unused."""
    workspace = Workspace(folder)
    if remote := Remote.from_environment():
        print(f"Note: this works on {workspace.path}, and not on {remote.url}.", file=sys.stderr)
    return workspace


def refuse_with_server(command: str, remedy: str) -> None:
    """Refuse a command that works only locally, if a server is set.

    Otherwise it would take the name of something on the server for a local one.

    Args:
        command: The command, as it is typed.
        remedy: A sentence on how to do the same on the server.

    Raises:
        SlicewiseError: `SLICEWISE_URL` is set.
    """
    if remote := Remote.from_environment():
        raise SlicewiseError(
            f"SLICEWISE_URL names {remote.url}, which `slicewise {command}` cannot work on, so "
            f"nothing was done. {remedy} For a workspace on this machine, unset SLICEWISE_URL."
        )


def _server(folder: Path | None) -> Remote | None:
    remote = Remote.from_environment()
    if remote and folder:
        print(f"Note: this works on {remote.url}, and not on {folder}.", file=sys.stderr)
    return remote
