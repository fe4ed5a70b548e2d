"""The commands. Heavy imports wait inside them, so that --help answers at once."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperGroup

from slicewise.cli import own_code, releases, team
from slicewise.cli.options import (
    JsonOption,
    ServerOptions,
    WorkspaceOption,
    with_options,
)
from slicewise.cli.run_options import LeadingOptions

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

_ON_FILES = ("evaluate", "compare")


class _Commands(TyperGroup):
    """Loads `evaluate` and `compare` only when one is asked for.

    Their options come from the tasks, whose imports would slow every other command down.
    """

    def list_commands(self, ctx: Any) -> list[str]:
        first, *others = super().list_commands(ctx)
        return [first, *_ON_FILES, *others]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _ON_FILES:
            return super().get_command(ctx, cmd_name)
        from slicewise.cli import evaluating

        return typer.main.get_group(evaluating.app).get_command(ctx, cmd_name)


app = typer.Typer(
    cls=_Commands, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


@dataclass(frozen=True, kw_only=True)
class _Opening(LeadingOptions, ServerOptions):
    pass


@app.callback(invoke_without_command=True)
@with_options(_Opening)
def open_app(context: typer.Context, options: _Opening) -> None:
    """May this model replace that one, and where did it get worse?

    With no command, open the app.
    """
    context.obj = options.workspace
    leading = {each.name: getattr(options, each.name) for each in fields(LeadingOptions)}
    own_code.remember_leading(context, LeadingOptions(**leading))
    if context.invoked_subcommand is None:
        from slicewise.workspace import Workspace

        _serve(Workspace(context.obj), options)
        return
    for each in fields(ServerOptions):
        if getattr(options, each.name) not in (each.default, []):
            flag = f"--{each.name.replace('_', '-')}"
            raise typer.BadParameter(f"{flag} is for the app. With demo, put it after that word.")


@app.command()
@with_options(ServerOptions)
def demo(context: typer.Context, options: ServerOptions, workspace: WorkspaceOption = None) -> None:
    """Open the app on a demo, kept in a folder of its own inside the workspace."""
    from slicewise.demo import filled_demo
    from slicewise.workspace import Workspace

    _serve(filled_demo(Workspace(workspace or context.obj)), options)


def _serve(workspace: "Workspace", options: ServerOptions) -> None:
    from slicewise.server import serve

    serve(
        workspace,
        host=options.host,
        port=options.port,
        open_browser=not options.no_browser,
        sign_in=options.sign_in,
        hosts=options.allow_host or (),
        folders=options.allow_folder or (),
    )


@app.command()
def runs(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the stored runs."""
    from slicewise.cli import display
    from slicewise.cli.printing import print_json
    from slicewise.cli.stand_in import Place

    place = Place(workspace or context.obj)
    own = place.workspace.runs.listing() if place.workspace.exists else []
    stored = place.remote.runs() if place.remote else own
    (print_json if as_json else display.print_runs)(stored)


for command in (releases.rules, releases.decide, releases.history, own_code.init):
    app.command()(command)
for command in (own_code.run, own_code.postprocess, own_code.batch):
    app.command(context_settings=own_code.FORWARDING)(command)
app.command()(own_code.check_bit_accuracy)
for name in ("tokens", "export", "import_", "push", "backup", "check", "delete", "rename"):
    app.command(name.rstrip("_"))(getattr(team, name))
