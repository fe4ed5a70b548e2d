"""Letting the app show the files on this machine that a program names."""

import os
from collections.abc import Iterable
from pathlib import Path

from slicewise.workspace import Workspace

_MOST_FOLDERS = 20


def register_image_folders(workspace: Workspace, locators: Iterable[str]) -> None:
    """Register the folders of local files as image sources, since the app reads no others.

    If there are many folders, their parents are registered instead.
    """
    typed = {os.path.dirname(each) for each in locators if "://" not in each}  # noqa: PTH120 (as typed)
    while len(typed) > _MOST_FOLDERS:
        above = {os.path.dirname(each) for each in typed}  # noqa: PTH120
        if above == typed or any(
            Path(each).absolute() == Path(each).absolute().parent for each in above
        ):
            break
        typed = above
    known = {mirror.prefix for mirror in workspace.images.all()} if typed else set()
    for prefix in sorted(typed - known)[: 10 * _MOST_FOLDERS]:
        if os.path.isdir(prefix or "."):  # noqa: PTH112 (any text is safe)
            workspace.images.mirror(prefix, prefix or ".")
