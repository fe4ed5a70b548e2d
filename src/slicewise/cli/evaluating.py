"""The arguments of `evaluate`, `compare` and `rank`, which also take every task's options.

What is heavy is imported inside the functions, since `slicewise --help` imports this module.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from slicewise.cli.file_options import FileOptions
from slicewise.cli.options import (
    JUNIT,
    MARKDOWN,
    PATH,
    STORED,
    option,
    with_options,
)
from slicewise.core.model.options import Option, declared_options


def with_task_options(command: click.Command) -> click.Command:
    """Return one of these commands with `--task` and every task's options added to its own."""
    from slicewise.core.tasks import all_tasks

    names = ", ".join(name for name, task in all_tasks().items() if task.reads_files)
    added = {
        "task": click.Option(["--task", "typed_task"], metavar="NAME", help=f"One of {names}.")
    }
    added |= {name: _as_click_option(name, each) for name, each in declared_options().items()}

    def gathered(**arguments: Any) -> None:
        typed = {name: arguments.pop(f"typed_{name}") for name in added}
        assert command.callback is not None
        command.callback(**arguments, task=typed["task"], configuration=typed)

    parameters = [*command.params, *added.values()]
    return click.Command(command.name, callback=gathered, params=parameters, help=command.help)


def _as_click_option(name: str, declared: Option[Any]) -> click.Option:
    default = f" Default: {declared.typed_default}." if declared.typed_default else ""
    names = [declared.flag, f"typed_{name}"]
    return click.Option(names, metavar=declared.metavar, help=declared.help + default)


@click.command()
@click.argument("inferences", type=PATH, help=f"The model's inferences. {STORED}")
@with_options(FileOptions)
@option("--name", "NAME", "The model's name. Default: the file's.")
def evaluate(inferences: Path, options: FileOptions, name: str | None) -> None:
    """Evaluate one model, from a file or a stored run."""
    from slicewise.cli.answering import answer_and_gate
    from slicewise.cli.question_setup import set_up
    from slicewise.cli.uploads import ModelFile

    setup = set_up(options, options.workspace, [ModelFile(inferences, name)])
    answer_and_gate(setup, {})


@click.command()
@click.argument("baseline", type=PATH, help=f"The inferences of the model in use. {STORED}")
@click.argument("candidate", type=PATH, help="Those of the model that would replace it.")
@with_options(FileOptions)
@option("--candidate-column", "ROLE=NAME", "Like --column, for the candidate alone.", multiple=True)
@option("--baseline-name", "NAME", "Default: the file's name.")
@option("--candidate-name", "NAME", "Default: the file's name.")
@option("--baseline-threshold", "X", "Like --threshold, for it alone.")
@option("--candidate-threshold", "X", "Like --threshold, for it alone.")
@JUNIT
@MARKDOWN
def compare(
    baseline: Path,
    candidate: Path,
    options: FileOptions,
    candidate_column: Sequence[str],
    baseline_name: str | None,
    candidate_name: str | None,
    baseline_threshold: str | None,
    candidate_threshold: str | None,
    junit: Path | None,
    markdown: Path | None,
) -> None:
    """Compare two models, from files or stored runs."""
    from slicewise.cli.answering import answer_and_gate
    from slicewise.cli.question_setup import set_up
    from slicewise.cli.uploads import ModelFile

    models = [
        ModelFile(baseline, baseline_name, threshold=baseline_threshold),
        ModelFile(candidate, candidate_name, candidate_column, candidate_threshold),
    ]
    setup = set_up(options, options.workspace, models)
    if setup.is_ranking:  # a file holds several seeds
        from slicewise.cli.ranking import compare_recipes

        compare_recipes(setup, {"junit": junit, "markdown": markdown})
    else:
        answer_and_gate(setup, {"junit": junit, "markdown": markdown})


@click.command()
@with_options(FileOptions)
@click.argument(
    "models",
    type=PATH,
    nargs=-1,
    metavar="[FILE_OR_RUN]...",
    help=f"Files of one model or many. {STORED} Default: every model on a stored suite.",
)
@option("--baseline", "RUN", "Add a verdict against this run, file or ranked model.")
@option(
    "--recipe",
    "KEY|NAME=PATTERN",
    "Rank seeds as one: by a key of the models' metadata, or by name. Repeatable.",
    multiple=True,
)
@option("--baseline-threshold", "X", "Like --threshold, for it alone.")
@option("--candidate-threshold", "X", "Like --threshold, for all the others.")
@JUNIT
@MARKDOWN
def rank(
    options: FileOptions,
    models: Sequence[Path],
    baseline: str | None,
    recipe: Sequence[str],
    baseline_threshold: str | None,
    candidate_threshold: str | None,
    junit: Path | None,
    markdown: Path | None,
) -> None:
    """Rank any number of models, from files or stored runs."""
    from slicewise.cli.ranking import rank_and_gate
    from slicewise.cli.ranking_setup import set_up_ranking

    setup, lineup = set_up_ranking(options, options.workspace, models, baseline, recipe)
    thresholds = baseline_threshold, candidate_threshold
    rank_and_gate(setup, lineup, thresholds, {"junit": junit, "markdown": markdown})
