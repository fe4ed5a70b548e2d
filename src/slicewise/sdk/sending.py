"""With `SLICEWISE_URL`, the SDK starts from the server's test cases and sends it each run."""

from collections.abc import Sequence
from functools import cache

from slicewise.core.errors import SlicewiseError
from slicewise.core.records import RunRecord
from slicewise.remote import Pull, Remote
from slicewise.workspace import Workspace


def fetch_if_new(workspace: Workspace, datasets: Sequence[str]) -> None:
    """Pull the datasets that this workspace lacks from the server, if there is one.

    Otherwise a fresh workspace, as in CI, would replace the team's samples with its own few.
    """
    if remote := Remote.from_environment():
        for name in datasets:
            _fetch_once(remote, workspace, name)


@cache
def _fetch_once(remote: Remote, workspace: Workspace, name: str) -> None:
    if name not in [each.name for each in workspace.datasets.all()]:
        remote.pull(workspace, Pull(dataset=name))


def where_to_see(workspace: Workspace, runs: Sequence[RunRecord]) -> tuple[list[str], str]:
    """Push the runs to the server, if there is one, and say where they can be seen.

    Returns:
        A link to each run, and a closing line to print.

    Raises:
        SlicewiseError: If the push fails. The runs stay in the workspace.
    """
    if (remote := Remote.from_environment()) is None:
        opening = f'The app opens with: slicewise --workspace "{workspace.path}"'
        return list(map(workspace.link, runs)), opening
    try:
        sent = remote.push_runs(workspace, [run.id for run in runs])
    except SlicewiseError as error:
        raise SlicewiseError(
            f"{error} The results are in {workspace.path}, so testing again sends them and infers "
            "nothing."
        ) from None
    return [each["link"] for each in sent], f"The results are on {remote.url}."
