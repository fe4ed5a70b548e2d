"""The commands. Heavy imports wait inside them, so that --help answers at once."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slicewise.cli import own_code, releases, team
from slicewise.cli.options import (
    GATE_CODES,
    STORED,
    FileOptions,
    JsonOption,
    ServerOptions,
    WorkspaceOption,
    with_options,
)
from slicewise.cli.run_options import LeadingOptions

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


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
@with_options(FileOptions)
def evaluate(
    context: typer.Context,
    inferences: Annotated[Path, typer.Argument(help=f"The model's inferences. {STORED}")],
    options: FileOptions,
    name: Annotated[str | None, typer.Option(help="The model's name. Default: the file's.")] = None,
) -> None:
    """Evaluate one model, from a file or a stored run."""
    from slicewise.cli.job import Job
    from slicewise.cli.uploads import ModelFile

    job = Job(options, options.workspace or context.obj, [ModelFile(inferences, name)])
    _gate(job.run({}), options)


@app.command()
@with_options(FileOptions)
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
    from slicewise.cli.job import Job
    from slicewise.cli.uploads import ModelFile

    models = [
        ModelFile(baseline, baseline_name, threshold=baseline_threshold),
        ModelFile(candidate, candidate_name, candidate_column or [], candidate_threshold),
    ]
    job = Job(options, options.workspace or context.obj, models)
    _gate(job.run({"junit": junit, "markdown": markdown}), options)


def _gate(results: list[Any], options: FileOptions) -> None:
    """With --gate, exit with the code of the gravest verdict."""
    if options.gate:
        outcomes = {each.verdict.outcome for each in results}
        raise typer.Exit(next(code for word, code in GATE_CODES.items() if word in outcomes))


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
