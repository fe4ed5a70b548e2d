"""The commands that run the user's own code. Some of their options may also come before them."""

import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import click
from click.exceptions import Exit

from slicewise.cli.options import (
    CONFIRM,
    JUNIT,
    MARKDOWN,
    REPORT,
    RULES,
    Gate,
    LeadingOptions,
    RunOptions,
    flag,
    option,
    with_options,
)
from slicewise.runner.on_existing import ON_EXISTING, OnExisting

# These commands hand the arguments that they do not know to the user's code.
_FORWARDING = {"allow_extra_args": True, "ignore_unknown_options": True}
_INPUT = click.option(
    "--input", "-i", metavar="PATH", required=True, help="From the folder of the inputs."
)
_NAMES = click.argument(
    "names", nargs=-1, required=True, help="Batches, aliases, or patterns of them."
)
_REFERENCE = option("--reference", "NAME", "A commit, branch or milestone. Default: main's latest.")


def _with_leading(context: click.Context, options: RunOptions) -> RunOptions:
    """Merge in the options from before the command. Those after it win."""
    before, names = context.find_root().params, (each.name for each in fields(LeadingOptions))
    return replace(options, **{name: getattr(options, name) or before[name] for name in names})


@click.command()
def init() -> None:
    """Write a starter project for run and batch, in this folder."""
    from slicewise.cli.printing import say
    from slicewise.runner.starter import write_starter

    say(f"Wrote {', '.join(write_starter(Path.cwd()))}.\nTry: slicewise batch example")


@click.command(context_settings=_FORWARDING)
@_INPUT
@with_options(RunOptions)
@flag("--no-postprocess", "Call run() alone.")
@click.pass_context
def run(context: click.Context, input: str, options: RunOptions, no_postprocess: bool) -> None:
    """Run your code on one input. Arguments that Slicewise does not know are handed to it."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(
        _with_leading(context, options), context.args, postprocess=not no_postprocess
    )
    raise Exit(command.run_one(input, only_postprocess=False))


@click.command(context_settings=_FORWARDING)
@_INPUT
@with_options(RunOptions)
@click.pass_context
def postprocess(context: click.Context, input: str, options: RunOptions) -> None:
    """Call postprocess() again, on the files of an input's last run."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(_with_leading(context, options), context.args)
    raise Exit(command.run_one(input, only_postprocess=True))


@click.command(context_settings=_FORWARDING)
@_NAMES
@with_options(RunOptions)
@option(
    "--action-on-existing",
    "ACTION",
    f"For an input that has results: {', '.join(ON_EXISTING)}. Default: run.",
    type=click.Choice(ON_EXISTING),
)
@option("--tuning-search", "YAML", "A grid, like {a: [1, 2]}, or a file of one.")
@option("--jobs", "N", "At once. Default: one for each core.", type=click.IntRange(1, 256))
@option("--scheduler", "ADDRESS", "Spread the runs over this Dask cluster.")
@flag("--no-postprocess", "Call run() alone.")
@flag("--gate", "Compare with the reference, and exit as compare --gate does.")
@_REFERENCE
@RULES
@CONFIRM
@JUNIT
@MARKDOWN
@REPORT
@click.pass_context
def batch(
    context: click.Context,
    names: Sequence[str],
    options: RunOptions,
    action_on_existing: OnExisting | None,
    tuning_search: str | None,
    jobs: int | None,
    scheduler: str | None,
    no_postprocess: bool,
    gate: bool,
    reference: str | None,
    rules: Path | None,
    confirm: Sequence[str],
    junit: Path | None,
    markdown: Path | None,
    report: Path | None,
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
    raise Exit(
        command.run_batch(
            names[:own],
            action_on_existing,
            tuning_search,
            jobs,
            Gate(gate, reference, rules, files, confirm) if is_compared else None,
            scheduler,
        )
    )


@click.command()
@_NAMES
@with_options(RunOptions)
@_REFERENCE
@option("--ignore", "PATTERN", "Files to leave out. Repeatable.", multiple=True)
@click.pass_context
def check_bit_accuracy(
    context: click.Context,
    names: Sequence[str],
    options: RunOptions,
    reference: str | None,
    ignore: Sequence[str],
) -> None:
    """Exit with 1 unless a batch's output files here are the reference's, bit for bit."""
    from slicewise.cli.batch_command import BatchCommand

    command = BatchCommand(_with_leading(context, options), [])
    raise Exit(command.check_bit_accuracy(names, reference, ignore))
