"""The table of all commands, and the three that have no module: the app, `demo` and `runs`.

Commands import what is heavy inside their functions, so that others do not wait for it.
"""

import gc
import os
from dataclasses import dataclass, fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from click.exceptions import Exit

from slicewise.cli.options import (
    AS_JSON,
    INTERRUPTED,
    WORKSPACE,
    LeadingOptions,
    ServerOptions,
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
_TAKING_LEADING_OPTIONS = ("run", "postprocess", "batch", "check-bit-accuracy")


class _LazyCommands(click.Group):
    """A group that imports a command only when it is asked for.

    This keeps `slicewise run` quick. The options of `evaluate` and `compare`, for example, come
    from the tasks, which import pandas.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Click reads the names here, to list them and to suggest one for a misspelt command.
        self.commands = cast(Any, dict.fromkeys(_COMMANDS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command of this name, or None if there is none."""
        if cmd_name not in _COMMANDS:
            return None
        command = _imported(cmd_name)
        if cmd_name in ("evaluate", "compare", "rank"):
            from slicewise.cli.evaluating import with_task_options

            # These import the most and end soon, so a search for garbage would only cost time.
            gc.set_threshold(1_000_000)
            # By default OpenBLAS's idle threads spin for long, on the cores that ours need.
            os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
            return with_task_options(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands for --help, each with its docstring's first line."""
        rows = [(name, (_imported(name).help or "").splitlines()[0]) for name in _COMMANDS]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. Click would end an interrupted one with 1, which means a failed gate."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise Exit(INTERRUPTED) from None


def _imported(name: str) -> click.Command:
    module, function = _COMMANDS[name]
    command: click.Command = getattr(import_module(f"slicewise.cli.{module}"), function)
    return command


@dataclass(frozen=True, kw_only=True)
class _TopLevelOptions(LeadingOptions, ServerOptions):
    """The options that may come before a command, or with none."""


@click.group(cls=_LazyCommands, invoke_without_command=True)
@with_options(_TopLevelOptions)
@click.version_option(package_name="slicewise", message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context, options: _TopLevelOptions) -> None:
    """May this model replace that one, and where did it get worse?

    With no command, open the app.
    """
    command = context.invoked_subcommand
    if command not in _TAKING_LEADING_OPTIONS:
        for spelling in _typed(context, LeadingOptions):
            if spelling != "--workspace":
                commands = ", ".join(_TAKING_LEADING_OPTIONS)
                raise click.UsageError(f"{spelling} is for the commands {commands}.")
    if command is None:
        from slicewise.workspace import Workspace

        _serve(Workspace(options.workspace), options)
    elif typed := _typed(context, ServerOptions):
        raise click.UsageError(f"{typed[0]} is for the app. With demo, put it after that word.")


def _typed(context: click.Context, kind: type) -> list[str]:
    """Return those of a dataclass's options that were given another value than their default."""
    names = {each.name for each in fields(kind)}
    return [
        each.opts[0]
        for each in context.command.params
        if each.name in names
        and context.params[each.name]
        and context.params[each.name] != each.default
    ]


@click.command()
@with_options(ServerOptions)
@WORKSPACE
def demo(options: ServerOptions, workspace: Path | None) -> None:
    """Open the app on a demo, kept in a folder of its own inside the workspace."""
    from slicewise.demo import filled_demo
    from slicewise.workspace import Workspace

    _serve(filled_demo(Workspace(workspace)), options)


def _serve(workspace: "Workspace", options: ServerOptions) -> None:
    from slicewise.web.server import serve

    serve(
        workspace,
        host=options.host,
        port=options.port,
        open_browser=not options.no_browser,
        sign_in=options.sign_in,
        hosts=options.allow_host,
        folders=options.allow_folder,
    )


@click.command()
@WORKSPACE
@AS_JSON
def runs(workspace: Path | None, as_json: bool) -> None:
    """List the stored runs."""
    from slicewise.cli import display
    from slicewise.cli.places import Place
    from slicewise.cli.printing import print_json

    place = Place(workspace)
    own = place.workspace.runs.listing() if place.workspace.exists else []
    stored = place.remote.runs() if place.remote else own
    if as_json:
        print_json(stored)
    else:
        display.print_runs(stored)
