"""The files that a command is asked to write."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.report import Report


class Outputs:
    """Each kind is a method of Report. The places are checked first, before any long work."""

    def __init__(self, paths: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
        self._paths = {kind: path for kind, path in paths.items() if path is not None}
        taken = {os.path.realpath(each) for each in inputs if each is not None}
        for path in self._paths.values():
            if (real := os.path.realpath(path)) in taken:
                raise SlicewiseError(f"{path} is in use by this command. Write to another file.")
            taken.add(real)
            if not _can_be_written(path.absolute()):
                raise SlicewiseError(f"{path} cannot be written. Name a file in a writable folder.")

    def clear(self) -> None:
        """With nothing to write, an earlier command's files must not pass for this one's."""
        for path in self._paths.values():
            if path.is_file() and not path.is_symlink():
                path.unlink()

    def write(self, report: Report) -> None:
        self.write_texts({kind: getattr(report, kind)() for kind in self._paths})

    def write_texts(self, texts: Mapping[str, str]) -> None:
        """Write a report that is made already, as one from a server is."""
        for kind, path in self._paths.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(texts[kind], encoding="utf-8", errors="replace")
            except OSError as error:
                raise SlicewiseError(f"{path} cannot be written ({error.strerror}).") from None


def _can_be_written(path: Path) -> bool:
    try:
        nearest = next(each for each in (path, *path.parents) if each.exists())
    except OSError:
        return False
    return nearest.is_dir() == (nearest != path) and os.access(nearest, os.W_OK)
