"""Reading the commit, the branch and the uncommitted files from git and the environment."""

import os
import re
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from slicewise.core.batches.batch import ID_LENGTH, Commit
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted

# CI checks a commit out with no branch. A pull request's own comes before the one that it targets.
_BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_COMMIT_REF_NAME",
    "BRANCH_NAME",
    "GIT_BRANCH",
)
_MOST_COMMITS = 100  # in a history, from the checkout and again from the reference branch
_WHATEVER_THE_CONFIG = "--no-show-signature", "--decorate=short"


def is_ci() -> bool:
    """Return whether this is a CI job, going by the variables `CI` and `GIT_COMMIT`."""
    said = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return said or bool(os.environ.get("GIT_COMMIT"))


def current_commit(folder: Path, reference_branches: Sequence[str]) -> Commit:
    """Describe the commit that is checked out, without regard to any edits.

    Args:
        folder: A folder in the repository. Outside git, only the environment is read.
        reference_branches: The branches whose tips and recent history are recorded too.

    Raises:
        SlicewiseError: `GIT_AUTHORED_DATETIME` is not a date.
    """
    head = _git(folder, "log", "-1", *_WHATEVER_THE_CONFIG, "--format=%H%n%cI%n%D%n%B")
    commit, date, references, message = (*head.split("\n", 3), "", "", "")[:4]
    branch = references.partition("HEAD -> ")[2].partition(", ")[0]
    branch = branch or next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), "")
    branch = branch.removeprefix("origin/")
    tips = _tips(folder, reference_branches) if commit else {}
    if commit and branch in reference_branches:
        tips[commit] = branch  # CI may have fetched no branch at all
    elif not branch:
        branch = next((name for tip, name in tips.items() if _passes(folder, tip, commit)), "")
    return Commit(
        id=commit or os.environ.get("GIT_COMMIT", ""),
        branch=branch,
        message=os.environ.get("GIT_MESSAGE") or message.strip(),
        date=_in_utc(os.environ.get("GIT_AUTHORED_DATETIME") or date),
        history=_history(folder, [commit, *tips]) if commit else "",
        reference_tips=[each[:ID_LENGTH] for each in tips],
    )


def _tips(folder: Path, branches: Sequence[str]) -> dict[str, str]:
    """Return the commits that some branches are at, here and at origin, each with its branch."""
    names = {f"refs/{at}/{name}": name for name in branches for at in ("heads", "remotes/origin")}
    lines = _git(folder, "for-each-ref", "--format=%(objectname) %(refname)", *names).splitlines()
    return {tip: names[name] for tip, name in map(str.split, lines) if name in names}


def _passes(folder: Path, tip: str, commit: str) -> bool:
    """Whether a commit is on a branch's own line, and not on a branch that it merged."""
    return commit in _git(folder, "rev-list", "--first-parent", tip, "--not", f"{commit}^@", "--")


def _history(folder: Path, starts: Sequence[str]) -> str:
    """Return a line for each recent ancestor of `starts`: its id, and then its parents' ids.

    Git's raw format is used, as only that names the parents that a shallow clone has not fetched.
    """
    lines: list[str] = []
    for start in dict.fromkeys(starts):
        raw = _git(folder, "rev-list", "--format=raw", f"--max-count={_MOST_COMMITS}", start, "--")
        for kind, found in re.findall(r"^(commit|parent) ([0-9a-f]+)", raw, re.MULTILINE):
            if kind == "commit":
                lines.append(found[:ID_LENGTH])
            else:
                lines[-1] += f" {found[:ID_LENGTH]}"
    return "\n".join(dict.fromkeys(lines))


def top_folder(folder: Path) -> Path:
    """Return the top of the repository that a folder is in, or else the folder."""
    return (folder / _git(folder, "rev-parse", "--show-cdup")).resolve()


def is_repository(path: Path) -> bool:
    """Return whether a path is the top folder of a repository, and not a link to one."""
    return os.path.lexists(path / ".git") and not path.is_symlink()


def tracks(file: Path) -> bool:
    """Return whether git tracks a file."""
    return bool(_git(file.parent, "ls-files", "--", f":(literal){file.name}"))


def uncommitted(top: Path, commit: str, left_out: Path) -> tuple[list[Path], list[Path]]:
    """Return the tracked files that differ from a commit, and the untracked ones.

    Staging makes no difference, since it is the files that are run. Submodules are searched too,
    and one is listed itself if it is at another commit.

    Args:
        top: The top folder of a repository.
        commit: The commit.
        left_out: A folder that is not searched.

    Raises:
        SlicewiseError: Git cannot list them, which must not be taken for a clean checkout.
    """
    paths = ["--", "."]
    if left_out.is_relative_to(top):
        paths.append(f":(exclude,literal){left_out.relative_to(top).as_posix()}")

    def listed(*arguments: str) -> list[Path]:
        done = _call(top, *arguments, *paths)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise SlicewiseError(f"Git cannot list the edits in {top}. Mend this first: {cause}")
        return [top / os.fsdecode(name) for name in done.stdout.split(b"\0") if name]

    differing = "-c", "diff.autoRefreshIndex=true", "diff", "-z", "--name-only", "--no-renames"
    untracked = listed("ls-files", "-z", "--others", "--exclude-standard")
    edited = listed(*differing, "--ignore-submodules=none", commit)
    changed = list(edited)
    if any(map(is_repository, edited)):  # a submodule is listed for any stray file in it
        changed = listed(*differing, "--ignore-submodules=dirty", commit)
    for nested in list(filter(is_repository, [*edited, *untracked])):
        if own := commit_named(nested, "HEAD"):
            inner_changed, inner_untracked = uncommitted(nested, own, left_out)
            (changed if nested in edited else untracked).extend(inner_changed)
            untracked.extend(inner_untracked)
        else:
            untracked.extend(nested.rglob("*"))
    return changed, untracked


def commit_named(folder: Path, name: str) -> str:
    """Return the id of the commit that a name such as a tag or HEAD~1 means, or "" if none."""
    return _git(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
    )


def _git(folder: Path, *arguments: str) -> str:
    """Return what git prints, or nothing if it fails or is not installed."""
    try:
        done = _call(folder, *arguments)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def _call(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True)


def _in_utc(date: str) -> str:
    try:
        moment = datetime.fromisoformat(date) if date else datetime.now(UTC)
        return moment.astimezone(UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        raise SlicewiseError(
            f"GIT_AUTHORED_DATETIME cannot be {quoted(date)}. Write it like 2026-01-31T12:00:00Z."
        ) from None
