"""Identifying the code that is about to run, by its commit and its uncommitted files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from slicewise.runner import git
from slicewise.runner.project import Project

_NEVER_CODE = [".git", ".hg", ".svn", ".idea", ".ipynb_checkpoints", ".*_cache", "__pycache__"]
_NEVER_CODE += [".DS_Store", "*.swp", "*~", "*.log", "nohup.out"]
# A folder that holds one of these is a Python environment or a workspace.
_SIGNS_OF_A_TOOL = ("pyvenv.cfg", "conda-meta", "slicewise.db")
_REPORTS = ".slicewise-reports"  # in the outputs' folder, with a path on each line
_MOST_BYTES_READ = 64 * 1024**2


class WorkingCopy:
    """A project's files as they are now.

    Args:
        project: The project.
        reports: The files that this command will write, which are no part of the code.

    Attributes:
        commit: The commit, with a digest of the files that differ from it.
        untracked: In a repository, the files that count as code although git does not track them.
    """

    def __init__(self, project: Project, reports: Iterable[Path] = ()) -> None:
        self._project, self._root = project, project.root.resolve()
        self._entrypoint = _located(project.entrypoint)
        self._data_folders = {self._root / "output", *map(Path.resolve, project.databases())}
        self._known_reports = set[Path]()
        with suppress(OSError):
            listed = os.fsdecode((self._root / "output" / _REPORTS).read_bytes())
            self._known_reports = {self._root / each for each in listed.splitlines()}
        self._new_reports = set(map(Path.resolve, reports)) - self._known_reports

        commit = git.current_commit(project.root, project.reference_branches)
        self._top = git.top_folder(self._root)
        self._commit_id = git.commit_named(self._root, "HEAD")
        self._is_in_git = bool(self._commit_id) and git.tracks(self._entrypoint)
        changed, untracked = self._uncommitted()
        self._new_reports |= set(filter(_is_printed_to, untracked))
        untracked -= self._new_reports
        self._contents = {each: _content(each) for each in sorted(changed | untracked)}
        self.untracked = sorted(untracked) if self._commit_id else []

        # In a CI job, what git does not track was made by the build from what it does track.
        has_new_source = any(each.suffix == ".py" for each in self.untracked)
        is_experiment = has_new_source and not git.is_ci()
        self.commit = replace(
            commit, has_changes=bool(changed) or is_experiment, edits=self._digest()
        )

    def has_been_edited(self) -> bool:
        """Return whether a Python file has changed since this object was made.

        Other files are not checked, since the runs themselves may have written them.
        """
        changed, _ = self._uncommitted()
        sources = (each for each in {*changed, *self._contents} if each.suffix == ".py")
        return any(_content(each) != self._contents.get(each) for each in sources)

    def remember_reports(self) -> None:
        """Record this command's report files, so that later commands do not take them for edits."""
        names = (os.path.relpath(each, self._root) for each in self._new_reports)
        if text := "".join(f"{name}\n" for name in names):
            with suppress(OSError), (self._root / "output" / _REPORTS).open("ab") as stream:
                stream.write(os.fsencode(text))

    def _digest(self) -> str:
        """Hash the uncommitted files. Any checkout with the same edits gives the same digest."""
        named = {
            Path(os.path.relpath(path, self._root)).as_posix(): content
            for path, content in self._contents.items()
        }
        return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:8] if named else ""

    def _uncommitted(self) -> tuple[set[Path], set[Path]]:
        """Return the tracked files that differ from the commit, and the untracked ones."""
        outputs = self._root / "output"
        changed: list[Path] = []
        untracked: list[Path] = []
        if self._commit_id:
            changed, untracked = git.uncommitted(self._top, self._commit_id, outputs)
        # Git may ignore the whole project, or know it only as part of a home folder.
        if not self._is_in_git:
            untracked = list(self._walk())
        sources = {each for each in changed if each.parent.name != "__pycache__"}
        return sources - self._known_reports - self._new_reports, self._code_among(untracked)

    def _walk(self) -> Iterator[Path]:
        for folder, inner, names in os.walk(self._root):
            inner[:] = [name for name in inner if not self._is_left_out(Path(folder, name))]
            yield from (Path(folder, name) for name in names)

    def _code_among(self, files: list[Path]) -> set[Path]:
        """Return those of some untracked files that count as code."""
        folders = {each.parent for each in files}
        kept = {each for each in folders if not any(map(self._is_left_out, [each, *each.parents]))}
        inside = (each for each in files if each.parent in kept)
        return {each for each in inside if not self._is_left_out(each)} - self._known_reports

    def _is_left_out(self, path: Path) -> bool:
        """Whether an untracked file or a folder is no part of the code."""
        if self._entrypoint.is_relative_to(path) or self._root.is_relative_to(path):
            return False
        from_root = Path(os.path.relpath(path, self._root)).as_posix()
        return (
            path in self._data_folders
            or any(fnmatchcase(path.name, pattern) for pattern in _NEVER_CODE)
            or any(fnmatchcase(from_root, each.rstrip("/")) for each in self._project.not_code)
            or any(os.path.lexists(path / name) for name in _SIGNS_OF_A_TOOL)
        )


def _located(path: Path) -> Path:
    """Resolve the links above a file, but not the file if it is one."""
    return path.parent.resolve() / path.name


def _is_printed_to(path: Path) -> bool:
    """Return whether the shell redirects this command's output to a file."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(number)) for number in (1, 2))
    return False


def _content(path: Path) -> str:
    """Return a text that changes with what a path holds."""
    try:
        if path.is_file():
            if (facts := path.stat()).st_size > _MOST_BYTES_READ:
                return f"{facts.st_size} bytes, written at {facts.st_mtime_ns}"
            return hashlib.sha256(path.read_bytes()).hexdigest()
        if path.is_symlink():
            return f"a link to {path.readlink()}"
        return git.commit_named(path, "HEAD") if git.is_repository(path) else "no file"
    except OSError:
        return "unreadable"
