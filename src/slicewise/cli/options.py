"""The options that several commands share, and a way to declare options as a dataclass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import click

Function = Callable[..., None]
Decorator = Callable[[Function], Function]

# Whatever opens a path explains what is wrong with it.
PATH = click.Path(path_type=Path, readable=False)
GATE_CODES = {"fail": 1, "undecided": 3, "pass": 0}  # the worst first
FAILED, INTERRUPTED = 1, 130  # the exit codes of the commands that run a batch
STORED = "A stored run is run:ID, run:MODEL, run:production or run:milestone."


def option(spelling: str, metavar: str, help: str, *, name: str = "", **settings: Any) -> Decorator:
    """Return a decorator that gives a command an option with a value.

    Args:
        spelling: The option as it is typed, such as "--margin".
        metavar: What stands for its value in --help.
        help: What --help says about it.
        name: The argument that receives the value, if that is not named like the option.
        **settings: Further arguments of `click.option`.
    """
    names = [spelling, name] if name else [spelling]
    return click.option(*names, metavar=metavar, help=help, show_default=True, **settings)


def single_option(spelling: str, metavar: str, help: str, **settings: Any) -> Decorator:
    """Return an `option` that may not be repeated.

    Click keeps only the last value. Dropping a file of rules or of metadata could pass a model.
    """

    def only_value(_: click.Context, __: click.Parameter, values: Sequence[Any]) -> Any:
        if len(set(values)) > 1:
            given = " and ".join(map(str, values))
            raise click.UsageError(f"{spelling} takes one value, but was given {given}.")
        return values[0] if values else None

    return option(spelling, metavar, help, multiple=True, callback=only_value, **settings)


def flag(spelling: str, help: str) -> Decorator:
    """Return a decorator that gives a command an option without a value."""
    return click.option(spelling, is_flag=True, help=help)


def _given_workspace(context: click.Context, _: click.Parameter, own: Path | None) -> Path | None:
    """Return the workspace that was named after the command, or else the one before it."""
    return own or context.find_root().params.get("workspace")


WORKSPACE = option(
    "--workspace",
    "DIR",
    "Default: $SLICEWISE_WORKSPACE, else ~/.slicewise.",
    type=PATH,
    callback=_given_workspace,
)
AS_JSON = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON alone on standard output."
)
RULES = single_option("--rules", "FILE", "Test cases and rules, as TOML.", type=PATH)
DATASET = option("--dataset", "NAME", "Needed if there are several.")
CONFIRM = option(
    "--confirm", "DOUBT", "Settle a doubt, such as baseline:chance. Repeatable.", multiple=True
)
FALSE_POSITIVE_COST = option(
    "--false-positive-cost", "X|COL", "What a false positive costs: a number or a column."
)
MISS_COST = option("--miss-cost", "X|COL", "The same for a miss. Both give expected_cost.")
JUNIT = option("--junit", "FILE", "Write the checks as JUnit XML.", type=PATH)
MARKDOWN = option("--markdown", "FILE", "Write a summary for a pull request.", type=PATH)
REPORT = option("--report", "FILE", "Write the HTML report.", type=PATH)


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """The options of the commands that start the app."""

    port: Annotated[
        int | None,
        option("--port", "N", "Default: the first free from 8501.", type=click.IntRange(1, 65535)),
    ]
    host: Annotated[
        str,
        option(
            "--host",
            "ADDRESS",
            "Where to listen. Beyond loopback, everyone must sign in.",
            default="127.0.0.1",
        ),
    ]
    no_browser: Annotated[bool, flag("--no-browser", "Do not open a browser.")]
    sign_in: Annotated[
        bool, flag("--sign-in", "Ask for a token on loopback too, as behind a proxy.")
    ]
    allow_host: Annotated[
        Sequence[str],
        option(
            "--allow-host",
            "NAME",
            "A name that a shared server is reached by. Repeatable.",
            multiple=True,
        ),
    ]
    allow_folder: Annotated[
        Sequence[Path],
        option(
            "--allow-folder",
            "DIR",
            "Where a shared server may read paths. Repeatable.",
            type=PATH,
            multiple=True,
        ),
    ]


@dataclass(frozen=True, kw_only=True)
class LeadingOptions:
    """The options of `run` and `batch` that may also come before the command, as in QA-Board."""

    share: Annotated[bool, flag("--share", "Store your code's results. CI always does.")]
    offline: Annotated[bool, flag("--offline", "Store none, even in CI.")]
    dryrun: Annotated[bool, flag("--dryrun", "Empty no output folder, and store nothing.")]
    label: Annotated[str | None, option("--label", "TEXT", "Keeps an experiment's results apart.")]
    platform: Annotated[
        str | None, option("--platform", "NAME", "For your code. Default: linux or windows.")
    ]
    workspace: Annotated[Path | None, WORKSPACE]


@dataclass(frozen=True, kw_only=True)
class RunOptions(LeadingOptions):
    """The options of every command that runs the user's code."""

    config: Annotated[
        Sequence[str],
        option("--config", "YAML", "One more name or mapping. Repeatable.", multiple=True),
    ]
    tuning: Annotated[
        str | None, option("--tuning", "YAML", "Parameters that win over all, like {a: 1}.")
    ]
    type: Annotated[str | None, option("--type", "NAME", "One of inputs.types.")]
    database: Annotated[Path | None, option("--database", "DIR", "The inputs' folder.", type=PATH)]
    timeout: Annotated[
        float | None,
        option(
            "--timeout", "SECONDS", "A run that takes longer fails.", type=click.FloatRange(0.001)
        ),
    ]
    as_json: Annotated[bool, AS_JSON]


@dataclass(frozen=True)
class Gate:
    """How a batch is compared with its reference.

    Attributes:
        sets_exit_code: Whether the verdict decides the exit code.
        reference: A commit, branch or milestone, or None for the default.
        rules: A file of rules, or None for the stored ones.
        files: Where to write each kind of report, or None for no such report.
        confirm: The ids of the doubts that the user has confirmed.
    """

    sets_exit_code: bool
    reference: str | None
    rules: Path | None
    files: Mapping[str, Path | None]
    confirm: Sequence[str] = ()


def with_options(kind: type) -> Decorator:
    """Return a decorator that gives a command the option that annotates each field of a dataclass.

    Args:
        kind: The dataclass. The command gets an instance as its `options` argument.
    """

    def decorate(command: Function) -> Function:
        @wraps(command)
        def gathered(**arguments: Any) -> None:
            options = kind(**{each.name: arguments.pop(each.name) for each in fields(kind)})
            command(**arguments, options=options)

        for each in reversed(fields(kind)):
            for add_option in getattr(each.type, "__metadata__", ()):
                add_option(gathered)
        return gathered

    return decorate
