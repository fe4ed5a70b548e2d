"""The commands `evaluate` and `compare`. They also take every option that a task declares."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from slicewise.cli import analyses, display, saving_runs
from slicewise.cli.file_options import FileOptions
from slicewise.cli.options import GATE_CODES, STORED, set_parameters, with_options
from slicewise.cli.question_setup import Setup, set_up
from slicewise.cli.report_files import Outputs, storing
from slicewise.cli.thresholds import chosen_thresholds
from slicewise.cli.uploads import ModelFile
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.options import Option, declared_options
from slicewise.core.model.records import RunRecord
from slicewise.core.tasks import all_tasks
from slicewise.report import Report
from slicewise.workspace.resolve import Question


def _with_task_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--task` and every task's options, which reach it in `options`."""
    names = ", ".join(name for name, task in all_tasks().items() if task.reads_files)
    added = {"task": typer.Option("--task", metavar="NAME", help=f"One of {names}.")}
    added |= {name: _as_typer_option(option) for name, option in declared_options().items()}

    @wraps(command)
    def gathered(options: FileOptions, **arguments: Any) -> None:
        typed = {name: arguments.pop(f"typed_{name}") for name in added}
        command(**arguments, options=replace(options, task=typed["task"], configuration=typed))

    parameters = list(inspect.signature(command).parameters.values())
    for name, option in added.items():
        annotation = Annotated[str | None, option]
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(
            inspect.Parameter(f"typed_{name}", kind, default=None, annotation=annotation)
        )
    set_parameters(gathered, parameters)
    return gathered


def _as_typer_option(option: Option[Any]) -> Any:
    default = f" Default: {option.typed_default}." if option.typed_default else ""
    return typer.Option(option.flag, metavar=option.metavar, help=option.help + default)


@with_options(FileOptions)
@_with_task_options
def evaluate(
    context: typer.Context,
    inferences: Annotated[Path, typer.Argument(help=f"The model's inferences. {STORED}")],
    options: FileOptions,
    name: Annotated[str | None, typer.Option(help="The model's name. Default: the file's.")] = None,
) -> None:
    """Evaluate one model, from a file or a stored run."""
    setup = set_up(options, options.workspace or context.obj, [ModelFile(inferences, name)])
    _gate(_answer(setup, {}), options)


@with_options(FileOptions)
@_with_task_options
def compare(
    context: typer.Context,
    baseline: Annotated[Path, typer.Argument(help=f"The inferences of the model in use. {STORED}")],
    candidate: Annotated[Path, typer.Argument(help="Those of the model that would replace it.")],
    options: FileOptions,
    candidate_column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="Like --column, for the candidate alone."),
    ] = None,
    baseline_name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    candidate_name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    baseline_threshold: Annotated[
        str | None, typer.Option(metavar="X", help="Like --threshold, for it alone.")
    ] = None,
    candidate_threshold: Annotated[
        str | None, typer.Option(metavar="X", help="Like --threshold, for it alone.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the checks as JUnit XML.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")
    ] = None,
) -> None:
    """Compare two models, from files or stored runs."""
    models = [
        ModelFile(baseline, baseline_name, threshold=baseline_threshold),
        ModelFile(candidate, candidate_name, candidate_column or [], candidate_threshold),
    ]
    setup = set_up(options, options.workspace or context.obj, models)
    _gate(_answer(setup, {"junit": junit, "markdown": markdown}), options)


def _answer(setup: Setup, report_paths: Mapping[str, Path | None]) -> list[Any]:
    """Work out each configuration's result, store and write what was asked for, and print them."""
    options, remote = setup.options, setup.place.remote
    inputs = [
        *(model.path for model in setup.files),
        options.truth,
        options.metadata,
        options.rules,
    ]
    outputs = Outputs({"html": options.report, **report_paths}, inputs)
    thresholds = chosen_thresholds(
        [model.threshold or options.threshold for model in setup.models], partial(_models_at, setup)
    )
    question = setup.question.at_thresholds(thresholds)
    if options.deploy:
        saving_runs.check_deployable(setup, question, thresholds)
    results = question.results()
    stores = options.save or options.deploy
    if stores:
        for result in results:  # bad usage must store nothing
            analyses.check_usage(result, setup.calibration, options)
    runs: Sequence[RunRecord] = question.runs
    saved: dict[str, Any] = {}
    with storing(remote or setup.place.workspace, outputs) if stores else nullcontext():
        if options.save:
            file_thresholds = thresholds[len(question.runs) :]
            question, runs, saved = saving_runs.save_files(setup, question, file_thresholds)
            results = question.results()
        if options.deploy:
            saved["deployed"] = saving_runs.deploy_thresholds(setup, runs, thresholds)
        outputs.write(_report(setup, question, results))
        if options.save and remote:
            saved |= saving_runs.push_runs(setup, remote, runs)
    display.report(results, setup.calibration, saved, options)
    return results


def _models_at(setup: Setup, thresholds: list[float | None]) -> list[Evaluation]:
    """Evaluate each model at its threshold. None stands for the model's own."""
    question = setup.question.at_thresholds(thresholds)
    if len(setup.models) == 1:
        return [question.evaluation()]
    comparison = question.comparison()
    return [comparison.baseline, comparison.candidate]


def _report(setup: Setup, question: Question, results: list[Any]) -> Report:
    """Build the report, with the ground truth and the rules named in its subtitle."""
    options, suite = setup.options, question.suite
    truth = options.dataset or (options.truth.name if options.truth else "")
    rules = f"{suite.name} v{suite.version}" if suite else ""
    rules = options.rules.name if options.rules else rules
    return Report(
        results if len(setup.models) == 2 else results[0],
        discover=analyses.named_attributes(options) or analyses.searches(results[0], options),
        subtitle=" · ".join(filter(None, (truth, rules))),
        calibration=setup.calibration,
    )


def _gate(results: list[Any], options: FileOptions) -> None:
    """With --gate, exit with the code of the worst verdict."""
    if options.gate:
        outcomes = {each.verdict.outcome for each in results}
        raise typer.Exit(next(code for word, code in GATE_CODES.items() if word in outcomes))
