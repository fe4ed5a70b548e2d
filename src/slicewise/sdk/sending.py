"""Keeps the SDK's local workspace in step with the shared server named by `SLICEWISE_URL`.

Test cases and suites are pulled from the server, and finished runs are pushed to it. If that
variable is not set, nothing is pulled or pushed.
"""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord
from slicewise.sdk.workflows import Workflow
from slicewise.workspace import Workspace
from slicewise.workspace.sharing.arrival import ClashError, OvertakenError
from slicewise.workspace.sharing.remote import Pull, Remote

_MOST_MERGES = 20
# For each workspace, the server URL and workflow name of each fetch that this process has made.
_FETCHED: WeakKeyDictionary[Workspace, set[tuple[str, str]]] = WeakKeyDictionary()


def fetch(workspace: Workspace, workflow: Workflow, *, may_clash: bool = False) -> None:
    """Pull the server's samples, test cases and suites, and merge them with the local edits.

    If the pull fails and the workspace already has one of the workflow's datasets, this prints a
    note and carries on. That is safe, because the server checks whatever is pushed to it later.

    Args:
        workspace: The local workspace.
        workflow: The workflow whose datasets to pull.
        may_clash: Whether to carry on if local edits conflict with the server's, so that the
            program can make an edit that resolves the conflict.

    Raises:
        ClashError: If the edits conflict, and `may_clash` is not set.
        SlicewiseError: If the pull fails, and none of the workflow's datasets is stored locally.
    """
    if (remote := Remote.from_environment()) is None:
        return
    try:
        _pull(remote, workspace, workflow)
    except ClashError as error:
        if not may_clash:
            raise ClashError(
                f"What {remote.url} has cannot be merged with {workspace.path}. {error} To "
                "confirm it, run `slicewise push --replace`."
            ) from None
        _go_on_without(remote, error)
    except SlicewiseError as error:
        stored = {each.name for each in workspace.datasets.all()}
        if stored.isdisjoint(stored_names(workspace, workflow).values()):
            raise
        _go_on_without(remote, error)
    _FETCHED.setdefault(workspace, set()).add((remote.url, workflow.name))


def fetch_if_new(workspace: Workspace, workflow: Workflow) -> None:
    """Call `fetch`, unless this process has already fetched the workflow into the workspace.

    A program may construct hundreds of test cases, and should not ask the server for each.
    """
    remote = Remote.from_environment()
    if remote and (remote.url, workflow.name) not in _FETCHED.get(workspace, ()):
        fetch(workspace, workflow, may_clash=True)


def stored_names(workspace: Workspace, workflow: Workflow) -> dict[str, str]:
    """Map the workflow's names for its datasets to their present names, after any renaming."""
    return {name: workspace.datasets.current_name(name) for name in workflow.datasets}


def push_and_link(
    workspace: Workspace, runs: Sequence[RunRecord], workflow: Workflow | None = None
) -> tuple[list[str], str]:
    """Push runs to the server, if there is one, and return where to see them.

    Args:
        workspace: The local workspace that holds the runs.
        runs: The runs to push.
        workflow: Their workflow, if any. With it, samples that others have pushed in the meantime
            are merged with the local ones, and the push is tried again.

    Returns:
        A link to each run, and a closing line to print that says where the results are.

    Raises:
        SlicewiseError: If the push fails. The runs stay in the local workspace.
    """
    if (remote := Remote.from_environment()) is None:
        opening = f'The app opens with: slicewise --workspace "{workspace.path}"'
        return list(map(workspace.link, runs)), opening
    try:
        sent = _push(remote, workspace, [run.id for run in runs], workflow)
    except SlicewiseError as error:
        raise SlicewiseError(
            f"{error} The results are in {workspace.path}, so once that is settled, testing again "
            "sends them and infers nothing."
        ) from None
    return [each["link"] for each in sent], f"The results are on {remote.url}."


def _pull(remote: Remote, workspace: Workspace, workflow: Workflow) -> None:
    for name in workflow.datasets:
        remote.pull(workspace, Pull(dataset=name), build=partial(workflow.build, name))


def _push(
    remote: Remote, workspace: Workspace, runs: list[int], workflow: Workflow | None
) -> list[dict[str, Any]]:
    """Push runs. Given a workflow, pull and try again whenever someone else has pushed first."""
    if workflow is not None:
        for _ in range(_MOST_MERGES):
            try:
                return remote.push_runs(workspace, runs)
            except OvertakenError:
                _pull(remote, workspace, workflow)
    return remote.push_runs(workspace, runs)


def _go_on_without(remote: Remote, error: SlicewiseError) -> None:
    """Tell the user that the local data is used, because the pull failed."""
    print(f"Note: going on without the newest from {remote.url}. {error}", file=sys.stderr)
