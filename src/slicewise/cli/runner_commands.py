"""The commands that run the user's own code. Some of their options may also come before them."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from slicewise.cli.options import (
    ConfirmOption,
    Gate,
    LeadingOptions,
    RulesOption,
    RunOptions,
    with_options,
)

_LEADING = "options before the command"

InputOption = Annotated[
    str, Option("--input", "-i", metavar="PATH", help="From the folder of the inputs.")
]
NamesArgument = Annotated[list[str], typer.Argument(help="Batches, aliases, or patterns of them.")]
ReferenceOption = Annotated[
    str | None,
    Option(metavar="NAME", help="A commit, branch or milestone. Default: main's latest."),
]


class OnExisting(StrEnum):
    """The choices of --action-on-existing."""

    RUN = "run"
    POSTPROCESS = "postprocess"
    SKIP = "skip"
    ASSERT_EXISTS = "assert-exists"


def remember_leading(context: typer.Context, options: LeadingOptions) -> None:
    """Keep the options that came before the command in `context`, for the command to use.

    Raises:
        BadParameter: The command would ignore one of them.
    """
    context.meta[_LEADING] = given = {name: value for name, value in vars(options).items() if value}
    commands = ("run", "postprocess", "batch", "check-bit-accuracy")
    misplaced = [name for name in given if name != "workspace"]
    if misplaced and context.invoked_subcommand not in commands:
        raise typer.BadParameter(f"--{misplaced[0]} is for the commands {', '.join(commands)}.")


def _with_leading(context: typer.Context, options: RunOptions) -> RunOptions:
    """Merge in the options from before the command. Those after it win."""
    given = {name: value for name, value in vars(options).items() if value}
    return RunOptions(**context.meta[_LEADING] | given)


def init() -> None:
    """Write a starter project for run and batch, in this folder."""
    from slicewise.cli.printing import say
    from slicewise.runner.starter import write_starter

    say(f"Wrote {', '.join(write_starter(Path.cwd()))}.\nTry: slicewise batch example")


@with_options(RunOptions)
def run(
    context: typer.Context,
    input: InputOption,
    options: RunOptions,
    no_postprocess: Annotated[bool, Option("--no-postprocess", help="Call run() alone.")] = False,
) -> None:
    """Run your code on one input. Arguments that Slicewise does not know are handed to it."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(
        _with_leading(context, options), context.args, postprocess=not no_postprocess
    )
    raise typer.Exit(command.run_one(input, only_postprocess=False))


@with_options(RunOptions)
def postprocess(context: typer.Context, input: InputOption, options: RunOptions) -> None:
    """Call postprocess() again, on the files of an input's last run."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(_with_leading(context, options), context.args)
    raise typer.Exit(command.run_one(input, only_postprocess=True))


@with_options(RunOptions)
def batch(
    context: typer.Context,
    names: NamesArgument,
    options: RunOptions,
    action_on_existing: Annotated[
        OnExisting | None, Option(help="What to do with an input that has results. Default: run.")
    ] = None,
    tuning_search: Annotated[
        str | None, Option(metavar="YAML", help="A grid, like {a: [1, 2]}, or a file of one.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, max=256, metavar="N", help="At once. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the runs over this Dask cluster.")
    ] = None,
    no_postprocess: Annotated[bool, Option("--no-postprocess", help="Call run() alone.")] = False,
    gate: Annotated[
        bool, Option("--gate", help="Compare with the reference, and exit as compare --gate does.")
    ] = False,
    reference: ReferenceOption = None,
    rules: RulesOption = None,
    confirm: ConfirmOption = None,
    junit: Annotated[
        Path | None, Option(metavar="FILE", help="Write the checks as JUnit XML.")
    ] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write the HTML report.")] = None,
) -> None:
    """Run your code on batches of inputs. Options that are unknown here go to it."""
    from slicewise.cli.batch_command import BatchCommand

    # The names end where the arguments for the user's code begin.
    own = next((at for at, each in enumerate(names) if each.startswith("-")), len(names))
    if "--" in sys.argv:  # the parser has dropped it, and joined what follows to the names
        own = min(own, len(names) - len(sys.argv[sys.argv.index("--") + 1 :]))
    files = {"junit": junit, "markdown": markdown, "html": report}
    command = BatchCommand(
        _with_leading(context, options),
        names[own:],
        postprocess=not no_postprocess,
        reports=filter(None, files.values()),
    )
    is_compared = gate or reference or rules or any(files.values())
    raise typer.Exit(
        command.run_batch(
            names[:own],
            action_on_existing.value if action_on_existing else None,
            tuning_search,
            jobs,
            Gate(gate, reference, rules, files, confirm or ()) if is_compared else None,
            scheduler,
        )
    )


@with_options(RunOptions)
def check_bit_accuracy(
    context: typer.Context,
    names: NamesArgument,
    options: RunOptions,
    reference: ReferenceOption = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Files to leave out. Repeatable.")
    ] = None,
) -> None:
    """Exit with 1 unless a batch's output files here are the reference's, bit for bit."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(_with_leading(context, options), [])
    raise typer.Exit(command.check_bit_accuracy(names, reference, ignore or []))
