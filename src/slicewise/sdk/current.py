"""The workspace that the SDK works in."""

import os
from functools import lru_cache
from pathlib import Path

from slicewise.workspace import Workspace

_chosen: list[Path] = []


def use_workspace(path: str | os.PathLike[str] | None) -> Workspace:
    """Choose the workspace that the SDK uses from now on, and return it.

    Args:
        path: The workspace's folder, or None for the default workspace.
    """
    _chosen[:] = [] if path is None else [Workspace(path).path]
    return current_workspace()


def current_workspace() -> Workspace:
    """Return the workspace chosen with `use_workspace`, or else the default one."""
    return _opened(_chosen[0] if _chosen else Workspace().path)


@lru_cache(maxsize=1)
def _opened(path: Path) -> Workspace:
    return Workspace(path)
