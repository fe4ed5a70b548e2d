"""With `SLICEWISE_URL`, the SDK works from the server's test cases and sends it each run."""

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
_FETCHED: WeakKeyDictionary[Workspace, set[tuple[str, str]]] = WeakKeyDictionary()


def fetch(workspace: Workspace, workflow: Workflow, *, may_clash: bool = False) -> None:
    """Bring in the server's samples, test cases and suites, and merge them with the edits here.

    A workspace that has some can work on without the server, which checks what it is sent.

    Args:
        workspace: The local workspace.
        workflow: Its datasets are fetched.
        may_clash: Whether to go on after a clash too, so that an edit can settle it.

    Raises:
        SlicewiseError: If the edits clash, or the server cannot be used and nothing is here.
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
    """Fetch, unless this process has. A program may name hundreds of test cases."""
    remote = Remote.from_environment()
    if remote and (remote.url, workflow.name) not in _FETCHED.get(workspace, ()):
        fetch(workspace, workflow, may_clash=True)


def stored_names(workspace: Workspace, workflow: Workflow) -> dict[str, str]:
    """Return what each of a workflow's datasets is called now, by the name that it uses."""
    return {name: workspace.datasets.current_name(name) for name in workflow.datasets}


def push_and_link(
    workspace: Workspace, runs: Sequence[RunRecord], workflow: Workflow | None = None
) -> tuple[list[str], str]:
    """Send the runs, if there is a server. Return a link to each, and a last line.

    With their `workflow`, samples that others have sent meanwhile are merged with those here.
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
    if workflow is not None:
        for _ in range(_MOST_MERGES):
            try:
                return remote.push_runs(workspace, runs)
            except OvertakenError:
                _pull(remote, workspace, workflow)
    return remote.push_runs(workspace, runs)


def _go_on_without(remote: Remote, error: SlicewiseError) -> None:
    print(f"Note: going on without the newest from {remote.url}. {error}", file=sys.stderr)
