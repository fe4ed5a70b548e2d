"""The table of all commands, and the three that have no module: the app, `demo` and `runs`.

Commands import what is heavy inside their functions, so that others do not wait for it.
"""

import gc
from dataclasses import dataclass, fields
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import typer
from typer.core import TyperGroup

from slicewise.cli import runner_commands
from slicewise.cli.options import (
    JsonOption,
    LeadingOptions,
    ServerOptions,
    WorkspaceOption,
    with_options,
)

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

# Each command's module and function, in the order that --help lists them.
_COMMANDS = {
    "demo": ("commands", "demo"),
    "evaluate": ("evaluating", "evaluate"),
    "compare": ("evaluating", "compare"),
    "rank": ("evaluating", "rank"),
    "runs": ("commands", "runs"),
    "rules": ("release_commands", "rules"),
    "decide": ("release_commands", "decide"),
    "history": ("release_commands", "history"),
    "init": ("runner_commands", "init"),
    "run": ("runner_commands", "run"),
    "postprocess": ("runner_commands", "postprocess"),
    "batch": ("runner_commands", "batch"),
    "check-bit-accuracy": ("runner_commands", "check_bit_accuracy"),
    "tokens": ("admin_commands", "tokens"),
    "export": ("admin_commands", "export"),
    "import": ("admin_commands", "import_"),
    "push": ("admin_commands", "push"),
    "backup": ("admin_commands", "backup"),
    "check": ("admin_commands", "check"),
    "delete": ("admin_commands", "delete"),
    "rename": ("admin_commands", "rename"),
}
# These commands hand the arguments that they do not know to the user's code.
_FORWARDING_COMMANDS = ("run", "postprocess", "batch")
_FORWARDING = {"allow_extra_args": True, "ignore_unknown_options": True}


class _LazyCommands(TyperGroup):
    """A group that imports and builds a command only when it is asked for.

    This keeps `slicewise run` quick. The options of `evaluate` and `compare`, for example, come
    from the tasks, which import pandas.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Typer reads the names here, to list them and to suggest one for a misspelt command.
        self.commands = cast(Any, dict.fromkeys(_COMMANDS))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Build the command of this name, or return None if there is none."""
        if cmd_name not in _COMMANDS:
            return None
        function = _function_of(cmd_name)
        if cmd_name in ("evaluate", "compare", "rank"):
            # These import the most and end soon, so a search for garbage would only cost time.
            gc.set_threshold(1_000_000)
            function = import_module("slicewise.cli.evaluating").with_all_options(function)
        settings = _FORWARDING if cmd_name in _FORWARDING_COMMANDS else None
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(cmd_name, context_settings=settings)(function)
        return typer.main.get_command(single)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands for --help, each with its docstring's first line, and build none."""
        rows = [(name, _function_of(name).__doc__.splitlines()[0]) for name in _COMMANDS]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def _function_of(command: str) -> Any:
    module, function = _COMMANDS[command]
    return getattr(import_module(f"slicewise.cli.{module}"), function)


app = typer.Typer(
    cls=_LazyCommands, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


@dataclass(frozen=True, kw_only=True)
class _TopLevelOptions(LeadingOptions, ServerOptions):
    """The options that may come before a command, or with none."""


@app.callback(invoke_without_command=True)
@with_options(_TopLevelOptions)
def open_app(context: typer.Context, options: _TopLevelOptions) -> None:
    """May this model replace that one, and where did it get worse?

    With no command, open the app.
    """
    context.obj = options.workspace
    leading = {each.name: getattr(options, each.name) for each in fields(LeadingOptions)}
    runner_commands.remember_leading(context, LeadingOptions(**leading))
    if context.invoked_subcommand is None:
        from slicewise.workspace import Workspace

        _serve(Workspace(context.obj), options)
        return
    for each in fields(ServerOptions):
        if getattr(options, each.name) not in (each.default, []):
            flag = f"--{each.name.replace('_', '-')}"
            raise typer.BadParameter(f"{flag} is for the app. With demo, put it after that word.")


@with_options(ServerOptions)
def demo(context: typer.Context, options: ServerOptions, workspace: WorkspaceOption = None) -> None:
    """Open the app on a demo, kept in a folder of its own inside the workspace."""
    from slicewise.demo import filled_demo
    from slicewise.workspace import Workspace

    _serve(filled_demo(Workspace(workspace or context.obj)), options)


def _serve(workspace: "Workspace", options: ServerOptions) -> None:
    from slicewise.web.server import serve

    serve(
        workspace,
        host=options.host,
        port=options.port,
        open_browser=not options.no_browser,
        sign_in=options.sign_in,
        hosts=options.allow_host or (),
        folders=options.allow_folder or (),
    )


def runs(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the stored runs."""
    from slicewise.cli import display
    from slicewise.cli.places import Place
    from slicewise.cli.printing import print_json

    place = Place(workspace or context.obj)
    own = place.workspace.runs.listing() if place.workspace.exists else []
    stored = place.remote.runs() if place.remote else own
    if as_json:
        print_json(stored)
    else:
        display.print_runs(stored)
