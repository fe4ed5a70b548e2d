"""The arguments of `evaluate`, `compare` and `rank`, which also take every task's options.

What is heavy is imported inside the functions, since `slicewise --help` imports this module.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from slicewise.cli.file_options import FileOptions
from slicewise.cli.options import STORED, set_parameters, with_options
from slicewise.core.model.options import Option, declared_options

_JunitOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the checks as JUnit XML.")
]
_MarkdownOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")
]


def with_all_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give one of these commands the options that they share, and those of every task."""
    return with_options(FileOptions)(_with_task_options(command))


def _with_task_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--task` and every task's options, which reach it in `options`."""
    from slicewise.core.tasks import all_tasks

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


def evaluate(
    context: typer.Context,
    inferences: Annotated[Path, typer.Argument(help=f"The model's inferences. {STORED}")],
    options: FileOptions,
    name: Annotated[str | None, typer.Option(help="The model's name. Default: the file's.")] = None,
) -> None:
    """Evaluate one model, from a file or a stored run."""
    from slicewise.cli.answering import answer_and_gate
    from slicewise.cli.question_setup import set_up
    from slicewise.cli.uploads import ModelFile

    setup = set_up(options, options.workspace or context.obj, [ModelFile(inferences, name)])
    answer_and_gate(setup, {})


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
    junit: _JunitOption = None,
    markdown: _MarkdownOption = None,
) -> None:
    """Compare two models, from files or stored runs."""
    from slicewise.cli.answering import answer_and_gate
    from slicewise.cli.question_setup import set_up
    from slicewise.cli.uploads import ModelFile

    models = [
        ModelFile(baseline, baseline_name, threshold=baseline_threshold),
        ModelFile(candidate, candidate_name, candidate_column or [], candidate_threshold),
    ]
    setup = set_up(options, options.workspace or context.obj, models)
    if setup.is_ranking:  # a file holds several seeds
        from slicewise.cli.ranking import compare_recipes

        compare_recipes(setup, {"junit": junit, "markdown": markdown})
    else:
        answer_and_gate(setup, {"junit": junit, "markdown": markdown})


def rank(
    context: typer.Context,
    options: FileOptions,
    models: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE_OR_RUN]...",
            help=f"Files of one model or many. {STORED} Default: every model on a stored suite.",
            show_default=False,
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Add a verdict against this run, file or ranked model."),
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY|NAME=PATTERN",
            help="Rank seeds as one: by a key of the models' metadata, or by name. Repeatable.",
        ),
    ] = None,
    baseline_threshold: Annotated[
        str | None, typer.Option(metavar="X", help="Like --threshold, for it alone.")
    ] = None,
    candidate_threshold: Annotated[
        str | None, typer.Option(metavar="X", help="Like --threshold, for all the others.")
    ] = None,
    junit: _JunitOption = None,
    markdown: _MarkdownOption = None,
) -> None:
    """Rank any number of models, from files or stored runs."""
    from slicewise.cli.ranking import rank_and_gate
    from slicewise.cli.ranking_setup import set_up_ranking

    setup, lineup = set_up_ranking(
        options, options.workspace or context.obj, models or [], baseline, recipe or []
    )
    thresholds = baseline_threshold, candidate_threshold
    rank_and_gate(setup, lineup, thresholds, {"junit": junit, "markdown": markdown})
