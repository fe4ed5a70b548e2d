"""Storing a question's files, rules and runs, so that it can be asked again of the stored runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import joined, option_hint
from slicewise.core.model.conditions import Condition
from slicewise.core.model.notes import Note, doubt, warning
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, overridden
from slicewise.core.model.rules.loosening import loosenings
from slicewise.core.phrases import quoted
from slicewise.db.kept_connections import connections_kept
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.corrections import Correction
from slicewise.workspace.catalog.suites import check_storable
from slicewise.workspace.resolve import Question


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredFiles:
    """The models that were stored, and what to run them on."""

    models: tuple[str, ...]
    mixed: tuple[str, ...]  # those of them that also have inferences from earlier uploads
    suite: SuiteRecord
    slice_by: tuple[tuple[str, ...], ...]  # those that the suite does not hold
    changes: Sequence[str]  # what the files corrected in a stored dataset, in sentences
    notes: tuple[Note, ...]  # warnings that belong beside the result


@connections_kept()
def store_files(
    question: Question,
    *,
    dataset: str | None = None,
    suite: str | None = None,
    has_own_rules: bool = False,
    replace_earlier: bool = False,
    correct_dataset: bool = False,
    renumber: bool = False,
    slices_in_new_suite: bool = False,
) -> StoredFiles:
    """Store a question's files, and its rules as a suite.

    Args:
        question: A question that has checked files.
        dataset: The name for a new dataset. By default it is called after its file.
        suite: The suite to store the rules as. By default, the one that the question is on.
        has_own_rules: Whether the rules were given. Otherwise the stored suite's stay in force.
        replace_earlier: Whether the files may correct stored ground truth or inferences.
        correct_dataset: Whether they may correct the stored dataset, but no inferences.
        renumber: Whether a name that other data has may be given a number.
        slices_in_new_suite: Whether a suite that has no run yet takes in the further slices.

    Raises:
        SlicewiseError: If the rules cannot be stored, or the files would change stored data and
            that is not confirmed.
    """
    workspace, check = question.workspace, question.check
    assert check is not None
    if has_own_rules and not suite and question.rules.samples == "cases":
        raise SlicewiseError(
            "These rules hold only some samples. Name a suite" + option_hint("--suite") + "."
        )
    usual = question.runs[-1].suite if question.runs else ALL_SAMPLES
    name = suite or (question.suite.name if question.suite else usual)
    rules, slice_by = question.rules, question.slice_by
    new_cases: dict[str, Condition] | None = None if has_own_rules else {}
    check_storable(check.accepted().dataset, name, overridden(rules, question.settings), new_cases)
    correction = workspace.correction(check)
    if correction and correction.needs_confirming and not (replace_earlier or correct_dataset):
        raise SlicewiseError(_refusal(correction))
    changes = correction.summary(with_verdicts=False) if correction else []
    stored = workspace.datasets.store(check, dataset, replace=replace_earlier, renumber=renumber)
    dataset = stored.dataset.name
    if not has_own_rules:
        # The same files may have been stored before, and their suite given rules since.
        rules = workspace.suites.get(dataset, name).rules
    if slices_in_new_suite and not any(run.dataset == dataset for run in workspace.runs.all()):
        rules, slice_by = replace(rules, slice_by=[*rules.slice_by, *slice_by]), ()
    earlier = [each for each in workspace.suites.all(dataset) if each.name == name]
    saved = workspace.suites.save(dataset, name, rules=overridden(rules, question.settings))
    return StoredFiles(
        models=stored.models,
        mixed=stored.mixed,
        suite=saved,
        slice_by=slice_by,
        changes=changes,
        notes=tuple(_loosened(workspace, earlier[0], saved)) if earlier else (),
    )


def _loosened(workspace: Workspace, before: SuiteRecord, after: SuiteRecord) -> Iterator[Note]:
    """Yield a warning if a suite that is in use now asks less of every later candidate."""
    is_in_use = any(
        (run.dataset, run.suite) == (after.dataset, after.name) for run in workspace.runs.all()
    )
    primary = workspace.suites.primary_metric(after.dataset, before).key
    if is_in_use and (found := loosenings(before.rules, after.rules, primary=[primary])):
        yield warning(
            f"The suite {quoted(after.name)} asks less from version {after.version} on, of later "
            f"models too: {'; '.join(found)}.",
            "If that was not meant, load the earlier rules again with `slicewise rules`.",
        )


def _refusal(correction: Correction) -> str:
    part = correction.changes.part
    lines = joined("", ("\n- " + line for line in correction.summary()))
    return (
        f"This {part} differs from that of the dataset {quoted(correction.dataset)}."
        + lines
        + "\nConfirm that it is a correction"
        + option_hint("--replace")
        + ", or choose another name"
        + option_hint("--dataset")
        + "."
    )


@connections_kept()
def run_stored_files(
    question: Question,
    stored: StoredFiles,
    thresholds: Sequence[float | None],
    *,
    is_ranking: bool = False,
) -> Question:
    """Run the models that were stored, each at its threshold, and return the question on runs.

    The doubts that the question's settings confirm are recorded with the uploads. For a ranking
    that is left to its `Lineup`, which knows the baseline.
    """
    workspace = question.workspace
    how: dict[str, Any] = {"configurations": question.configurations}
    made = [
        workspace.runs.run(model, stored.suite, slice_by=stored.slice_by, threshold=own, **how)
        for model, own in zip(stored.models, thresholds, strict=True)
    ]
    on_runs = workspace.resolve(
        runs=[*question.runs, *made], suite=stored.suite, settings=question.settings, **how
    )
    on_runs = replace(on_runs, notes=(*stored.notes, *map(_earlier_parts, stored.mixed)))
    if question.settings.confirm and not is_ranking:
        for result in on_runs.results():
            workspace.runs.record_confirmations(result.doubts, *on_runs.runs)
    return on_runs


def put_on_suite(workspace: Workspace, baseline: RunRecord, suite: SuiteRecord) -> None:
    """Run a stored baseline on a suite, unless it is there or in production.

    The app offers only those runs, so it could not show the comparison otherwise.
    """
    offered = [run for run in workspace.runs.all() if run.suite_id == suite.id]
    production = workspace.decisions.production_run(suite.dataset, suite)
    if not any(run and run.has_same_inferences(baseline) for run in (*offered, production)):
        workspace.runs.rescore(baseline, suite=suite)


def rescore_outdated(workspace: Workspace, dataset: str) -> list[dict[str, Any]]:
    """Repeat the runs that are on older ground truth or inferences, and say how each went.

    One that cannot be repeated does not undo what has been stored.

    Returns:
        The `model`, the `suite` and the new run's `id` for each. If it failed, `id` is None and
        `error` says why.
    """
    outcomes = []
    for run in workspace.runs.outdated(dataset):
        outcome: dict[str, Any] = {"model": run.model, "suite": run.suite}
        try:
            outcomes.append(outcome | {"id": workspace.runs.repeat(run).id})
        except SlicewiseError as error:
            outcomes.append(outcome | {"id": None, "error": str(error)})
    return outcomes


def files_alone(question: Question, stored: StoredFiles) -> Question:
    """Return the question on the given files alone, once they have been stored.

    A gate asks this where a stored run also holds a model's earlier answers, which could hide that
    the file is short or poor.
    """
    assert question.check is not None
    workspace, name = question.workspace, stored.suite.dataset
    newest = workspace.datasets.get(name)
    imported = replace(question.check.accepted(), stored_version=newest.id)
    notes = [
        f"The gate judges the file alone. The stored run of {quoted(model)} also holds inferences "
        "from earlier uploads."
        for model in stored.mixed
    ]
    return replace(
        question,
        check=replace(question.check, imported=imported),
        dataset=newest,
        suite=stored.suite,
        rules=stored.suite.rules,
        notes=(*stored.notes, *notes),
    )


def _earlier_parts(model: str) -> Note:
    """Return the doubt that a model's run also holds inferences from earlier uploads."""
    return doubt(
        "earlier-parts",
        f"The run of {quoted(model)} also holds inferences that were stored earlier, for samples "
        "that this file does not answer.",
        "Give the whole file, or store it under another name.",
    )
