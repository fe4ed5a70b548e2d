"""Stored runs and datasets, as the command line names them."""

import os

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.core.records import RunRecord
from slicewise.workspace import Workspace

_PREFIX = "run:"
_ROLES = ("production", "milestone")


def names_a_run(argument: str) -> bool:
    """A bare id or role is a run too, unless there is a file of that name."""
    bare = argument in _ROLES or (argument.isascii() and argument.isdigit())
    return (argument.startswith(_PREFIX) or bare) and not os.path.lexists(argument)


def opened(workspace: Workspace) -> Workspace:
    if not workspace.exists:
        raise SlicewiseError(
            f"Nothing is stored in {workspace.path}. Choose another workspace (--workspace), or "
            "store some runs (--save)."
        )
    return workspace


def find_runs(
    workspace: Workspace, arguments: list[str], dataset: str | None, suite: str | None = None
) -> list[RunRecord]:
    """An id or a model says which dataset a role is meant on."""
    names, found = [each.removeprefix(_PREFIX) for each in arguments], {}
    for name in sorted(names, key=lambda each: (not each.isdigit(), each in _ROLES)):
        run = found[name] = _find(opened(workspace), name, dataset, suite)
        if dataset not in (None, run.dataset):
            raise SlicewiseError(
                f"Run {run.id} is on {quoted(run.dataset)}, not on {quoted(dataset)}."
            )
        dataset = run.dataset
    return [found[name] for name in names]


def _find(workspace: Workspace, name: str, dataset: str | None, suite: str | None) -> RunRecord:
    if name.isascii() and name.isdigit():
        return workspace.runs.get(int(name[:30]))
    if name == "production":
        if run := workspace.decisions.production_run(dataset := only_dataset(workspace, dataset)):
            return run
        raise SlicewiseError(
            f"No model is in production on {quoted(dataset)}. Approve one (slicewise decide)."
        )
    if name == "milestone":
        if pinned := workspace.history.milestones(dataset := only_dataset(workspace, dataset)):
            return pinned[-1].run
        raise SlicewiseError(
            f"{quoted(dataset)} has no milestone. Pin one (slicewise history --pin)."
        )
    model = workspace.models.get(name).name
    runs = [r for r in workspace.runs.all() if r.model == model and dataset in (None, r.dataset)]
    if len(datasets := {run.dataset for run in runs}) != 1:
        where = (
            f"runs on {examples(sorted(datasets))}. Choose one (--dataset)" if runs else "no run"
        )
        raise SlicewiseError(f"The model {quoted(model)} has {where}.")
    *_, usual = in_order = workspace.runs.usual_last(runs)
    on_suite = [run for run in in_order if run.is_like(usual) and run.suite == suite]
    return on_suite[-1] if on_suite else usual


def only_dataset(workspace: Workspace, name: str | None) -> str:
    if name is not None:
        return opened(workspace).datasets.get(name).name
    names = [each.name for each in opened(workspace).datasets.all()]
    if len(names) != 1:
        raise SlicewiseError(
            f"Name the dataset (--dataset). There are: {examples(names) or 'none'}."
        )
    return names[0]
