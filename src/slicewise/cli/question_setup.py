"""Turning the arguments of `evaluate`, `compare` and `rank` into a question for the workspace."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from slicewise.cli import analyses
from slicewise.cli.configurations import configurations_in
from slicewise.cli.file_options import FileOptions
from slicewise.cli.places import Place
from slicewise.cli.uploads import ModelFile, Uploads, as_options
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.records import RunRecord
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import Binning, CalibrationSettings, Settings
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.source import stem_of
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.current_runs import current_runs, usual_suite
from slicewise.workspace.catalog.names import fitted_name
from slicewise.workspace.catalog.run_names import find_runs, names_a_run, only_dataset
from slicewise.workspace.resolve import Question
from slicewise.workspace.sharing.remote import Pull, Remote

_FILE_ONLY_OPTIONS = ("truth", "metadata", "images", "embeddings", "column", "save", "replace")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What `evaluate` or `compare` was asked, with its files read and its runs found.

    Attributes:
        options: The command's options. With stored runs, `dataset` is theirs.
        place: The workspace, and the server if there is one.
        models: Every model, the baseline first. Stored runs come before files.
        files: The models that are files.
        file_places: For each model that was read, the place of its file in `files`.
        calibration: How scores are binned.
        question: The models, rules and slices, before any typed threshold is applied.
        is_ranking: Whether a ranking answers it. Two files of seeds are compared by one too.
    """

    options: FileOptions
    place: Place
    models: list[ModelFile]
    files: list[ModelFile]
    file_places: list[int]
    calibration: CalibrationSettings
    question: Question
    is_ranking: bool


def set_up(
    options: FileOptions, folder: Path | None, models: list[ModelFile], *, is_ranking: bool = False
) -> Setup:
    """Check the options, find the stored runs and read the files. Nothing is stored.

    Args:
        options: The command's options.
        folder: The workspace's folder, or None for the default.
        models: One model to evaluate, a baseline and a candidate, or all that are to be ranked.
        is_ranking: Whether each file gives all of its models. With no `models`, the question then
            holds every model on a stored suite.

    Raises:
        SlicewiseError: The options conflict, a run is unknown, or a file cannot be used.
    """
    place = Place(folder)
    workspace = place.workspace
    calibration = CalibrationSettings(bins=options.bins, binning=cast(Binning, options.binning))
    settings = Settings(
        metric=options.metric,
        margin=options.margin,
        false_positive_cost=options.false_positive_cost,
        miss_cost=options.miss_cost,
        group_by=options.group_by,
        resamples=options.resamples,
        confirm=options.confirm,
        discover_by=analyses.named_attributes(options),
    )
    rules = Rules.load(options.rules) if options.rules else None
    run_names = [str(model.path) for model in models if names_a_run(str(model.path))]
    if place.remote and (run_names or options.dataset or options.save or not models):
        run_names = _pull(place.remote, workspace, run_names, models[len(run_names) :], options)
    runs = find_runs(workspace, run_names, options.dataset, options.suite)
    files = models[len(run_names) :]
    if not models:
        runs, options = _every_model(workspace, options)
    if runs:
        options = replace(options, dataset=runs[0].dataset)
    _check_usage(options, models, files)
    configurations = configurations_in(options)
    check, file_places = None, []
    if files:
        uploads = Uploads(options, files, takes_all=is_ranking, takes_seeds=len(models) > 1)
        check, file_places = _read_files(workspace, options, uploads), uploads.places
    columns = columns_of(check.accepted().dataset).metadata.columns if check else ()
    question = workspace.resolve(
        runs=runs,
        check=check,
        suite=options.suite,
        rules=rules,
        slice_by=[[by] if by in columns else by.split(",") for by in options.slice_by],
        settings=settings,
        configurations=[] if configurations == [Configuration()] else configurations,
    )
    asks_anew = is_ranking or options.gate or options.deploy or options.suite or options.rules
    if len(runs) == len(models) == 1 and not asks_anew:
        question = question.as_it_was_made()
    return Setup(
        options=options,
        place=place,
        models=models,
        files=files,
        file_places=file_places,
        calibration=calibration,
        question=question,
        is_ranking=is_ranking or len(file_places) > len(files),
    )


def _every_model(workspace: Workspace, options: FileOptions) -> tuple[list[RunRecord], FileOptions]:
    """Return each model's run on the named suite, or else on the dataset's usual one."""
    dataset = only_dataset(workspace, options.dataset)
    suite = workspace.suites.get(dataset, options.suite or usual_suite(workspace, dataset))
    # A suite that was just edited has no run yet, so those of its last version are scored on it.
    versions = (workspace.suites.get(dataset, suite.name, v) for v in range(suite.version, 0, -1))
    for version in versions:
        if any(run.suite_id == version.id for run in workspace.runs.all()):
            named = None if options.rules else suite.name
            return current_runs(workspace, version), replace(options, suite=named)
    raise SlicewiseError(f"No model has been run on the suite {quoted(suite.name)}.")


def _pull(
    remote: Remote,
    workspace: Workspace,
    run_names: list[str],
    files: list[ModelFile],
    options: FileOptions,
) -> list[str]:
    """Copy what the command needs from the server, and return the runs' names in the copy."""
    if options.deploy:
        raise SlicewiseError("--deploy cannot reach a server. Use Thresholds, in its app.")
    default_dataset = (
        None if run_names or not files else fitted_name(stem_of(options.truth or files[0].path))
    )
    asked = Pull(
        dataset=options.dataset or default_dataset,
        suite=options.suite,
        runs=run_names,
        inferences_of=[each.name or stem_of(each.path) for each in files if options.save],
        every_model=True,
    )
    return [f"run:{each}" for each in remote.pull(workspace, asked)]


def _check_usage(options: FileOptions, models: list[ModelFile], files: list[ModelFile]) -> None:
    if any(names_a_run(str(model.path)) for model in files):
        raise SlicewiseError("Only the baseline can be a stored run where the other is a file.")
    file_options = [name for name in _FILE_ONLY_OPTIONS if getattr(options, name)]
    if file_options and not files:
        raise SlicewiseError(f"--{file_options[0]} is for files. Leave it out with stored runs.")
    given = options.threshold or any(model.threshold for model in models)
    if options.deploy and not (given and (options.save or not files)):
        raise SlicewiseError("--deploy takes a threshold (--threshold), and runs or --save.")
    if options.rules and options.suite and not options.save:
        raise SlicewiseError("Give either --rules or --suite. Both together need --save.")


def _read_files(workspace: Workspace, options: FileOptions, uploads: Uploads) -> ImportCheck:
    """Read the files. If that fails, say which options a similar file was last stored with."""
    stored = workspace.datasets.all() if options.dataset and workspace.exists else []
    names = [each.name for each in stored]
    if options.dataset and not options.save and options.dataset not in names:
        # Going on without it would gate on other rules than the user means.
        raise SlicewiseError(
            f"There is no dataset {quoted(options.dataset)}"
            + (f"; there are {examples(names)}. " if names else " in this workspace. ")
            + "Check the name and the workspace, or store the files under it (--save)."
        )
    check = workspace.check(
        truth=uploads.truth,
        metadata=uploads.metadata,
        images=options.images,
        embeddings=uploads.embeddings,
        inferences=uploads.inferences,
        task=options.task,
        dataset=options.dataset if options.dataset in names else None,
    )
    if check.error is None or not workspace.exists:
        return check
    offers = [
        f"A file like {file.upload.source.name} was last stored with: "
        + as_options(offer, file.part)
        for file in check.files
        if file.samples is None and (offer := workspace.datasets.remembered(file))
    ]
    raise SlicewiseError("\n".join([str(check.error), *offers]))
