"""The options that several commands share, and a way to declare options as a dataclass."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

WorkspaceOption = Annotated[
    Path | None,
    Option(metavar="DIR", help="Default: $SLICEWISE_WORKSPACE, else ~/.slicewise."),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
RulesOption = Annotated[Path | None, Option(metavar="FILE", help="Test cases and rules, as TOML.")]
DatasetOption = Annotated[str | None, Option(metavar="NAME", help="Needed if there are several.")]
ConfirmOption = Annotated[
    list[str] | None,
    Option(metavar="DOUBT", help="Settle a doubt, such as baseline:chance. Repeatable."),
]
FalsePositiveCostOption = Annotated[
    str | None, Option(metavar="X|COL", help="What a false positive costs: a number or a column.")
]
MissCostOption = Annotated[
    str | None, Option(metavar="X|COL", help="The same for a miss. Both give expected_cost.")
]
GATE_CODES = {"fail": 1, "undecided": 3, "pass": 0}  # the worst first
FAILED, INTERRUPTED = 1, 130  # the exit codes of the commands that run a batch
STORED = "A stored run is run:ID, run:MODEL, run:production or run:milestone."


def value_option(metavar: str, help: str) -> Any:
    """Return a Typer option that takes a value, shown as `metavar` and explained by `help`."""
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """The options of the commands that start the app."""

    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="Default: the first free from 8501.")
    ] = None
    host: Annotated[
        str, value_option("ADDRESS", "Where to listen. Beyond loopback, everyone must sign in.")
    ] = "127.0.0.1"
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False
    sign_in: Annotated[
        bool, Option("--sign-in", help="Ask for a token on loopback too, as behind a proxy.")
    ] = False
    allow_host: Annotated[
        list[str] | None,
        value_option("NAME", "A name that a shared server is reached by. Repeatable."),
    ] = None
    allow_folder: Annotated[
        list[Path] | None, value_option("DIR", "Where a shared server may read paths. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class LeadingOptions:
    """The options of `run` and `batch` that may also come before the command, as in QA-Board."""

    share: Annotated[bool, Option("--share", help="Store your code's results. CI always does.")] = (
        False
    )
    offline: Annotated[bool, Option("--offline", help="Store none, even in CI.")] = False
    dryrun: Annotated[
        bool, Option("--dryrun", help="Empty no output folder, and store nothing.")
    ] = False
    label: Annotated[str | None, value_option("TEXT", "Keeps an experiment's results apart.")] = (
        None
    )
    platform: Annotated[
        str | None, value_option("NAME", "For your code. Default: linux or windows.")
    ] = None
    workspace: WorkspaceOption = None


@dataclass(frozen=True, kw_only=True)
class RunOptions(LeadingOptions):
    """The options of every command that runs the user's code."""

    config: Annotated[
        list[str] | None, value_option("YAML", "One more name or mapping. Repeatable.")
    ] = None
    tuning: Annotated[
        str | None, value_option("YAML", "Parameters that win over all, like {a: 1}.")
    ] = None
    type: Annotated[str | None, value_option("NAME", "One of inputs.types.")] = None
    database: Annotated[Path | None, value_option("DIR", "The inputs' folder.")] = None
    timeout: Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="A run that takes longer fails.")
    ] = None
    as_json: JsonOption = False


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


def with_options(kind: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that gives a command one option for each field of a dataclass.

    Args:
        kind: The dataclass. The command gets an instance as its `options` argument. Fields with
            `repr=False` get no option.
    """
    return partial(_spread, kind)


def _spread(kind: type, command: Callable[..., None]) -> Callable[..., None]:
    shown = {each.name for each in fields(kind) if each.repr}
    shared = {n: each for n, each in inspect.signature(kind).parameters.items() if n in shown}

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        options = kind(**{name: arguments.pop(name) for name in shared})
        command(**arguments, options=options)

    parameters = [
        parameter
        for name, own in inspect.signature(command).parameters.items()
        for parameter in (shared.values() if name == "options" else [own])
    ]
    set_parameters(gathered, parameters)
    return gathered


def set_parameters(command: Callable[..., None], parameters: Iterable[inspect.Parameter]) -> None:
    """Replace the signature that Typer sees on `command` with `parameters`, all keyword-only."""
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in keywords}
