"""What `--save` and `--deploy` store, in a workspace or on a server."""

from collections.abc import Sequence
from typing import Any

from slicewise.cli.question_setup import Setup
from slicewise.core.model.records import RunRecord
from slicewise.workspace.resolve import Question
from slicewise.workspace.sharing.remote import Remote


def save_files(
    setup: Setup, question: Question, thresholds: list[float | None]
) -> tuple[Question, Sequence[RunRecord], dict[str, Any]]:
    """Store the files and the rules, and make a run of each model that is a file.

    Args:
        setup: What the command was asked.
        question: The question, at the chosen thresholds.
        thresholds: The threshold of each file, or None for its own.

    Returns:
        The question to answer, every model's run, and what was stored as plain JSON.
    """
    from slicewise.workspace import saving

    options, workspace, remote = setup.options, setup.place.workspace, setup.place.remote
    stored = saving.store_files(
        question,
        dataset=options.dataset,
        suite=options.suite,
        has_own_rules=options.rules is not None,
        replace_earlier=options.replace,
        renumber=_may_renumber(setup),
    )
    baselines = question.runs
    on_runs = saving.run_stored_files(question, stored, thresholds, is_ranking=setup.is_ranking)
    made, dataset = on_runs.runs[len(baselines) :], stored.suite.dataset
    asked = saving.files_alone(question, stored) if stored.mixed and options.gate else on_runs
    corrected = {"corrected": list(stored.changes)} if stored.changes else {}
    if remote:
        workspace.datasets.keep_image_measures(dataset)
        return asked, on_runs.runs, corrected
    for baseline in baselines:
        saving.put_on_suite(workspace, baseline, stored.suite)
    return (
        asked,
        on_runs.runs,
        {
            **corrected,
            "saved": [{"id": run.id, "model": run.model, "dataset": run.dataset} for run in made],
            "rescored": saving.rescore_outdated(workspace, dataset),
        },
    )


def push_runs(setup: Setup, remote: Remote, runs: Sequence[RunRecord]) -> dict[str, Any]:
    """Send the runs that were made of the files to the server.

    Args:
        setup: What the command was asked.
        remote: The server.
        runs: Every model's run, as `save_files` returned them.

    Returns:
        Plain JSON that gives each new run's id and link on the server.
    """
    options, made = setup.options, runs[-len(setup.file_places) :]
    # A baseline that came from the server goes back only to record a confirmed doubt.
    ids = [run.id for run in (runs if options.confirm else made)]
    sent = remote.push_runs(
        setup.place.workspace, ids, replace=options.replace, renumber=_may_renumber(setup)
    )
    keys = ("id", "model", "dataset", "link")
    saved = [{key: each[key] for key in keys} for each in sent[-len(made) :]]
    return {"saved": saved, "rescored": []}


def _may_renumber(setup: Setup) -> bool:
    """Whether a name that is taken may get a number, which needs the user to have named nothing."""
    is_named = any(model.name for model in setup.files)
    return not (is_named or setup.options.dataset or setup.options.replace)


def check_deployable(setup: Setup, question: Question, thresholds: Sequence[float | None]) -> None:
    """Refuse a new threshold for a model in production, before anything is stored.

    Args:
        setup: What the command was asked.
        question: The question, which names the models.
        thresholds: The threshold of each model, or None to leave it alone.

    Raises:
        SlicewiseError: A model cannot take its threshold.
    """
    names = [run.model for run in question.runs]
    if question.check is not None and question.dataset is not None:
        names += question.check.accepted().inferences
    for name, threshold in zip(names, thresholds, strict=False):
        if threshold is not None:
            setup.place.workspace.models.check_threshold(name, threshold)


def deploy_thresholds(
    setup: Setup, runs: Sequence[RunRecord], thresholds: Sequence[float | None]
) -> list[dict[str, Any]]:
    """Store thresholds as the models' own.

    Args:
        setup: What the command was asked.
        runs: Every model's run.
        thresholds: The threshold for each run, or None to leave its model alone.

    Returns:
        The model, the threshold and the resulting run's id for each, as plain JSON.
    """
    deploy = setup.place.workspace.runs.deploy
    return [
        {"model": run.model, "threshold": threshold, "id": deploy(run, threshold).id}
        for run, threshold in zip(runs, thresholds, strict=True)
        if threshold is not None
    ]
