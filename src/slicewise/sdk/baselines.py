"""Choosing the stored runs that a test judges again, so that its own can be compared with them."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import quoted
from slicewise.sdk.inferring import console
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.run_names import find_runs
from slicewise.workspace.judged_alike import StoredRun
from slicewise.workspace.sharing.remote import Pull, Remote

Named = Sequence[RunRecord | int | str]  # text is as the command line names a run

_ROLES = ("production", "milestone")
_MOST_STORED, _MOST_PULLED = 50, 10


@dataclass(frozen=True)
class Baselines:
    """Stored runs on one dataset.

    Attributes:
        needed: Those that are judged again whatever it costs.
        further: Those that are judged again while that is cheap, the latest first.
    """

    needed: list[StoredRun]
    further: list[StoredRun]


def check_baselines(named: Named | None) -> None:
    """Raise `SlicewiseError` unless `baselines=` is None or a list of runs, ids or names."""
    is_listed = isinstance(named, list | tuple) and all(
        isinstance(each, RunRecord | int | str) for each in named
    )
    if named is not None and not is_listed:
        raise SlicewiseError(
            f'`baselines` is a list of runs, such as ["production", "run:3"], not {quoted(named)}.'
        )


@contextmanager
def baselines_of(
    workspace: Workspace, dataset: str, model: str, named: Named | None
) -> Iterator[Baselines]:
    """Find the runs that a model may be compared with, here and on the server if there is one.

    Args:
        workspace: The one that the model is tested in.
        dataset: The one that it is tested on.
        model: Its name.
        named: The runs that the user asked for. With None, production, the milestone and the last
            other model are needed, and the rest are further ones.

    Raises:
        SlicewiseError: If a run that was named is not there.
    """
    with tempfile.TemporaryDirectory() as folder:
        local, remote = _Local(workspace, dataset), Remote.from_environment()
        server = _Server(remote, Path(folder), dataset) if remote else None
        if named is not None:
            # With a server, a name means its run, as on the command line.
            texts = [str(each) for each in named if not isinstance(each, RunRecord)]
            own = [str(each.id) for each in named if isinstance(each, RunRecord)]
            yield Baselines([*local.find(own), *(server or local).find(texts)], [])
            return
        found = [_default_baselines(place, model) for place in (server, local) if place]
        yield Baselines(
            needed=list(chain.from_iterable(each.needed for each in found)),
            further=list(chain.from_iterable(each.further for each in found)),
        )


def last_run_of(workspace: Workspace, dataset: str, model: str) -> StoredRun | None:
    """Return a model's latest run on its latest inferences, if it has one here."""
    own = [run for run in workspace.runs.all() if (run.dataset, run.model) == (dataset, model)]
    last = max(own, key=lambda run: (run.revision, run.id), default=None)
    return workspace.runs.load(last) if last else None


def _default_baselines(place: "_Local | _Server", model: str) -> Baselines:
    """Return the default baselines of a model, from this workspace or from the server."""
    try:
        latest = place.latest()
    except SlicewiseError as error:
        console().print(f"The server's runs are not judged again. {error}")
        return Baselines([], [])
    needed: list[StoredRun] = []
    for role in _ROLES if latest else ():
        with suppress(SlicewiseError):  # no run has that role
            needed += place.find([role])
    needed += [run for run in latest if run.record.model != model][:1]
    return Baselines(needed, latest)


class _Local:
    """Finds a dataset's stored runs in this workspace."""

    def __init__(self, workspace: Workspace, dataset: str) -> None:
        self._workspace, self._dataset = workspace, dataset

    def find(self, names: list[str]) -> list[StoredRun]:
        found = find_runs(self._workspace, names, self._dataset)
        return [self._workspace.runs.load(run) for run in found]

    def latest(self) -> list[StoredRun]:
        """Return the last run on each set of inferences, the latest first."""
        last: dict[tuple[str, int], RunRecord] = {}
        for run in reversed(self._workspace.runs.all()):
            if run.dataset == self._dataset:
                last.setdefault((run.model, run.revision), run)
        return [self._workspace.runs.load(run) for run in last.values()][:_MOST_STORED]


class _Server:
    """Finds a dataset's runs on the server, and pulls them into a temporary folder.

    A job in CI starts with an empty workspace, so it has no baselines of its own.
    """

    def __init__(self, remote: Remote, folder: Path, dataset: str) -> None:
        self._remote, self._folder, self._dataset = remote, folder, dataset

    def find(self, names: list[str]) -> list[StoredRun]:
        if not names:
            return []
        pulled = Workspace(tempfile.mkdtemp(dir=self._folder))
        ids = self._remote.pull(pulled, Pull(dataset=self._dataset, runs=names))
        return [pulled.runs.load(pulled.runs.get(each)) for each in ids]

    def latest(self) -> list[StoredRun]:
        """Return the last run of each model on each suite, the latest first."""
        last: dict[tuple[str, str], str] = {}
        for run in reversed(self._remote.runs()):
            if run["dataset"] == self._dataset:
                last.setdefault((run["model"], run["suite"]), str(run["id"]))
        return self.find(list(last.values())[:_MOST_PULLED])
