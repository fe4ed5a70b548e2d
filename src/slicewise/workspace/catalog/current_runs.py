"""The runs, the suite and the baseline that a ranking has unless others are chosen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES

if TYPE_CHECKING:
    from slicewise.workspace import Workspace


def identity_of(run: RunRecord) -> tuple[str, int, float | None]:
    """Return what is the same for all runs of the same inferences at the same threshold."""
    return run.model, run.revision, run.threshold


def current_runs(
    workspace: "Workspace", suite: SuiteRecord, *, archived: bool = False
) -> list[RunRecord]:
    """Return the run in production, and the one that represents each model on a suite's version.

    Args:
        workspace: Where the runs are.
        suite: The version of the suite.
        archived: Whether to include archived models. The one in production always is.
    """
    active = {model.name for model in workspace.models.all(archived=archived)}
    own = [run for run in workspace.runs.all() if run.suite_id == suite.id and run.model in active]
    by_model = {run.model: run for run in [*own, *workspace.runs.representative_last(own)]}
    production = workspace.decisions.production_run(suite.dataset, suite)
    if production is None:
        return list(by_model.values())
    others = (run for run in by_model.values() if identity_of(run) != identity_of(production))
    return [production, *others]


def usual_suite(workspace: "Workspace", dataset: str) -> str:
    """Return the name of the suite that production was released on, or that of the newest run."""
    if release := workspace.decisions.production(dataset):
        return release.candidate.suite
    names = [run.suite for run in workspace.runs.all() if run.dataset == dataset]
    return names[-1] if names else ALL_SAMPLES


def ranking_baseline(
    workspace: "Workspace", suite: SuiteRecord, runs: Sequence[RunRecord]
) -> RunRecord | None:
    """Return the baseline that the app opens on: production, or else the oldest complete model."""
    if production := workspace.decisions.production_run(suite.dataset, suite):
        return next((run for run in runs if identity_of(run) == identity_of(production)), None)
    staleness = workspace.runs.staleness(runs)
    usable = sorted(runs, key=lambda run: (staleness[run.id].inferences, run.missing, run.id))
    return usable[0] if len(runs) > 1 else None


def distinct_runs(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """Return the first of each set of runs that have the same inferences and threshold."""
    first: dict[object, RunRecord] = {}
    for run in runs:
        first.setdefault((run.dataset, identity_of(run)), run)
    return list(first.values())
