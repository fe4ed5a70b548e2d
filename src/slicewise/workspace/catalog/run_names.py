"""Finding the stored runs and datasets that command-line arguments name."""

import os

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import examples, quoted
from slicewise.workspace import Workspace

_PREFIX = "run:"
_ROLES = ("production", "milestone")


def names_a_run(argument: str) -> bool:
    """Return whether an argument names a stored run, and not a file.

    It does if it starts with "run:", or is an id, "production" or "milestone", unless a file has
    that name.
    """
    bare = argument in _ROLES or (argument.isascii() and argument.isdigit())
    return (argument.startswith(_PREFIX) or bare) and not os.path.lexists(argument)


def opened(workspace: Workspace) -> Workspace:
    """Return the workspace, or raise `SlicewiseError` if it has not been created."""
    if not workspace.exists:
        raise SlicewiseError(
            f"Nothing is stored in {workspace.path}. Choose another workspace"
            + option_hint("--workspace")
            + ", or store some runs"
            + option_hint("--save")
            + "."
        )
    return workspace


def find_runs(
    workspace: Workspace, arguments: list[str], dataset: str | None, suite: str | None = None
) -> list[RunRecord]:
    """Return the run that each command-line argument names.

    Args:
        workspace: Where the runs are.
        arguments: Run ids, model names, "production" or "milestone", each with or without "run:".
        dataset: The dataset's name. If it is None, an id or a model among the arguments settles
            which dataset "production" and "milestone" refer to.
        suite: The suite to prefer among a model's runs.

    Raises:
        SlicewiseError: If a run is unknown or ambiguous, or the runs are not all on that dataset.
    """
    names, found = [each.removeprefix(_PREFIX) for each in arguments], {}
    # Ids come first and roles last, since the first run that is found settles the dataset.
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
            f"runs on {examples(sorted(datasets))}. Choose one" + option_hint("--dataset")
            if runs
            else "no run"
        )
        raise SlicewiseError(f"The model {quoted(model)} has " + where + ".")
    in_order = workspace.runs.representative_last(runs)
    usual = in_order[-1]
    on_suite = [run for run in in_order if run.has_same_inferences(usual) and run.suite == suite]
    return on_suite[-1] if on_suite else usual


def only_dataset(workspace: Workspace, name: str | None) -> str:
    """Return the name of the given dataset, or by default of the workspace's only one.

    Raises:
        SlicewiseError: If the name is unknown, or there is no name and not exactly one dataset.
    """
    if name is not None:
        return opened(workspace).datasets.get(name).name
    names = [each.name for each in opened(workspace).datasets.all()]
    if len(names) != 1:
        raise SlicewiseError(
            "Name the dataset"
            + option_hint("--dataset")
            + f". There are: {examples(names) or 'none'}."
        )
    return names[0]
