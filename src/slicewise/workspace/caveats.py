"""Doubts and warnings that depend on how runs are put together, such as being out of date."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slicewise.core.analysis.scoring.scope import as_applied
from slicewise.core.intake.seeds import RECIPE, seeds_in
from slicewise.core.model.notes import OLD_INFERENCES, OLD_RULES, OLD_TRUTH, Note, doubt, warning
from slicewise.core.model.records import RunRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules, overridden
from slicewise.core.model.rules.edits import changes_in_words
from slicewise.core.phrases import quoted
from slicewise.core.tasks import task_named

if TYPE_CHECKING:
    from slicewise.workspace import Workspace
    from slicewise.workspace.resolve import Question

REPLACED_BASELINE = "replaced"  # the key of the doubt that a baseline has newer inferences


def older_truth_or_rules(question: "Question") -> Iterator[Note]:
    """Yield a doubt if the question's dataset has a newer version, and one if its suite has."""
    workspace, dataset, suite = question.workspace, question.dataset, question.suite
    assert dataset is not None
    task, newest = task_named(dataset.task), workspace.datasets.get(dataset.name)
    if task.newer_dataset_outdates_runs and newest.id != dataset.id:
        remedy = "For a verdict, score it on the newest."
        if question.check is not None:
            remedy = "Check the files again."
        elif task.is_of_relations:
            remedy = "Test the models on the newest relations."
        finding = (
            f"This is on version {dataset.version} of {quoted(dataset.name)}, which is now at "
            f"version {newest.version}."
        )
        yield doubt(OLD_TRUTH, finding, remedy)
    if (
        suite
        and (version := workspace.suites.get(suite.dataset, suite.name).version) > suite.version
    ):
        finding = (
            f"This is under version {suite.version} of the suite {quoted(suite.name)}, which is "
            f"now at version {version}."
        )
        yield doubt(OLD_RULES, finding, "For a verdict, use the newest.")


def other_truth_than_stored(question: "Question") -> Iterator[Note]:
    """Yield a doubt if files are judged on other labels or metadata than their dataset's newest.

    A checkout in CI may well hold the ground truth as it was before someone corrected it.
    """
    check = question.check
    if check is None or not check.accepted().inferences:
        return
    correction = question.workspace.correction(check)
    if correction is None or not correction.needs_confirming:
        return
    part = correction.changes.part
    yield doubt(
        "not-stored",
        f"The given {part} differs from that of the dataset {quoted(correction.dataset)}. "
        f"{correction.changes.sentences[0]}",
        "Leave that file out to use what is stored, or store it as a correction.",
    )


def replaced_inferences(
    question: "Question", run: RunRecord, *, is_baseline: bool
) -> Iterator[Note]:
    """Yield a doubt if a run's inferences have been replaced since it was made.

    There is no doubt if they are in production. For a baseline there is also none if they are a
    milestone, or are compared with what replaced them.
    """
    workspace = question.workspace
    if not workspace.runs.staleness([run])[run.id].inferences:
        return
    decision = workspace.decisions.production(run.dataset)
    if decision is not None and decision.candidate.has_same_inferences(run):
        return
    if workspace.decisions.is_in_production(run):
        return
    finding = f"The inferences of {quoted(run.model)} have been replaced since run {run.id}."
    if not is_baseline:
        yield doubt(OLD_INFERENCES, finding, "Run the model again, and use that run.")
        return
    models = [each.model for each in question.runs[1:]]
    models += question.check.accepted().inferences if question.check else []
    pinned = [each.run for each in workspace.history.milestones(run.dataset)]
    if run.model not in models and not any(map(run.has_same_inferences, pinned)):
        yield doubt(REPLACED_BASELINE, finding, "Choose a run of its newest inferences.")


def other_threshold(workspace: "Workspace", run: RunRecord) -> Iterator[Note]:
    """Yield a doubt if a run was not made at the threshold that its model is deployed with."""
    deployed = workspace.models.get(run.model).threshold
    if deployed not in (None, run.threshold) and not workspace.decisions.is_in_production(run):
        yield doubt(
            "threshold",
            f"{quoted(run.model)} is now deployed with the threshold {deployed:.4g}, and run "
            f"{run.id} was made with another.",
            "Choose a run at the deployed threshold, or give the threshold that is meant.",
        )


def seeds_of_one_recipe(question: "Question") -> Iterator[Note]:
    """Yield a warning if the two models are known to differ only by the luck of training."""
    models = {run.model for run in question.runs}
    recipes = [question.workspace.models.get(name).metadata.get(RECIPE) for name in models]
    if question.check is not None:
        seeds = seeds_in(question.check)
        names = question.check.accepted().inferences
        recipes += [seeds[name].recipe if name in seeds else None for name in names]
    if len(recipes) == 2 and recipes[0] and recipes[0] == recipes[1]:
        yield warning(
            f"Both models are seeds of the recipe {quoted(recipes[0])}. The verdict holds for "
            "these two models, and any difference is the luck of training.",
            "To compare recipes, rank the seeds of each as one.",
        )


def overridden_rules(question: "Question") -> Iterator[Note]:
    """Yield a warning if settings or other rules take the place of a stored suite's own."""
    workspace, version, suite = question.workspace, question.dataset, question.suite
    assert version is not None
    if suite is None:
        name = question.runs[-1].suite if question.runs else ALL_SAMPLES
        suite = workspace.suites.get(version.name, name)
        if suite.rules == Rules():  # nobody has set any, so none is passed over
            return
    dataset = workspace._storage.dataset(version.id)
    applied = overridden(as_applied(question.rules, dataset), question.settings)
    if changes := changes_in_words(as_applied(suite.rules, dataset), applied):
        yield warning(f"The rules of the suite {quoted(suite.name)} are overridden: {changes}.")
