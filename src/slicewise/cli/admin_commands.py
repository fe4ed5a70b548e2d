"""The commands that look after a workspace: tokens, moving data, backups, checks and deleting."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Argument, Option

from slicewise.cli.options import DatasetOption, JsonOption, WorkspaceOption
from slicewise.cli.printing import escaped, print_json, print_table, say, write, write_aside
from slicewise.core.errors import DamageError, SlicewiseError
from slicewise.core.phrases import counted, examples, quoted

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

DatasetsOption = Annotated[
    list[str] | None, Option("--dataset", metavar="NAME", help="Repeatable. Default: all.")
]
ReplaceOption = Annotated[
    bool,
    Option("--replace", help="Let its ground truth, inferences or rules take the place of others."),
]


def _workspace(context: typer.Context, folder: Path | None, *, stored: bool = True) -> "Workspace":
    """Return the local workspace, which must already exist if `stored` is true."""
    from slicewise.cli.places import local_workspace
    from slicewise.workspace.catalog.run_names import opened

    workspace = local_workspace(folder or context.obj)
    return opened(workspace) if stored else workspace


def tokens(
    context: typer.Context,
    add: Annotated[str | None, Option(metavar="NAME", help="Make one, and print it once.")] = None,
    revoke: Annotated[str | None, Option(metavar="NAME", help="It stops working at once.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """List, add or revoke the tokens that a shared server on this workspace takes."""
    from slicewise.cli.places import refuse_with_server

    if not (workspace or context.obj):
        refuse_with_server("tokens", "Run it on the server's machine, with its --workspace.")
    known = _workspace(context, workspace, stored=add is None).tokens
    if revoke is not None:
        known.revoke(revoke)
    if add is not None:
        write(f"{known.add(add)}\n")
        return
    rows = [
        [each.name, "revoked" if each.revoked else "in use", f"{each.created_at.astimezone():%F}"]
        for each in known.all()
    ]
    print_table(["Token", "State", "Made"], rows, words=3)
    if not rows:
        say("There is no token yet. Add one (--add NAME).")


def export(
    context: typer.Context,
    file: Annotated[Path, Argument(help="The bundle to write, such as history.zip.")],
    datasets: DatasetsOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write datasets, with their suites, runs, decisions and files, to one file."""
    from slicewise.cli.places import refuse_with_server

    if datasets and not (workspace or context.obj):
        refuse_with_server("export --dataset", "Export it under Workspace, in the server's app.")
    _workspace(context, workspace).bundles.export(file, datasets or ())
    say(f"Wrote {file}.")


def import_(
    context: typer.Context,
    file: Annotated[Path, Argument(help="What export wrote.")],
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="[OLD=]NEW", help="Another name for its dataset. Repeatable."),
    ] = None,
    replace: ReplaceOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add an exported bundle to the workspace, whole or not at all."""
    bundles = _workspace(context, workspace, stored=False).bundles
    name = _new_names(names, bundles.datasets_in(file)) if names else None
    merged = bundles.load(file, replace=replace, name=name)
    _say_merged([*merged.changes, *merged.notes], merged.new_runs)


def _new_names(typed: list[str], held: list[str]) -> str | dict[str, str]:
    """Read the values of --name. A name may hold "=" itself, so the bundle's are looked for."""
    names = {}
    for text in typed:
        if olds := [name for name in held if text.startswith(f"{name}=")]:
            old = max(olds, key=len)
            names[old] = text.removeprefix(f"{old}=")
        elif len(typed) == 1 and "=" not in text:
            return text
        else:
            raise SlicewiseError(
                f"--name {quoted(text)} must read OLD=NEW, where OLD is one of the bundle's "
                f"datasets: {examples(held, 20)}."
            )
    return names


def push(
    context: typer.Context,
    datasets: DatasetsOption = None,
    replace: ReplaceOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Send what export would write to the server at $SLICEWISE_URL."""
    from slicewise.workspace import Workspace
    from slicewise.workspace.catalog.run_names import opened
    from slicewise.workspace.sharing.remote import Remote

    if (remote := Remote.from_environment()) is None:
        raise SlicewiseError("Set SLICEWISE_URL to the server's address, and SLICEWISE_TOKEN.")
    own = opened(Workspace(workspace or context.obj))
    merged = remote.push_datasets(own, datasets or (), replace=replace)
    _say_merged(merged["changes"], merged["new_runs"])


def _say_merged(changes: list[str], runs: int) -> None:
    say("\n".join([*changes, f"Added {counted(runs, 'run')}."]))


def rename(
    context: typer.Context,
    kind: Annotated[str, Argument(help="dataset or model.")],
    name: Annotated[str, Argument(help="Its name now.")],
    new_name: Annotated[str, Argument(help="Its new name.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Give a dataset or a model another name. Its runs and decisions stay with it."""
    from slicewise.cli.places import refuse_with_server
    from slicewise.core.model.settings import check_choice

    check_choice("thing to rename", kind, ("dataset", "model"))
    if not (workspace or context.obj):
        refuse_with_server("rename", "Rename it under Data or Models, in the server's app.")
    opened = _workspace(context, workspace)
    if kind == "dataset":
        new_name = opened.datasets.rename(name, new_name).name
    else:
        new_name = opened.models.edit(name, name=new_name).name
    say(f"The {kind} {quoted(name)} is now called {quoted(new_name)}.")


def backup(
    context: typer.Context,
    folder: Annotated[Path, Argument(help="A new folder, which then opens as a workspace.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the workspace as it is at one moment. The app may go on running."""
    try:
        lost = _workspace(context, workspace).upkeep.backup(folder)
    except DamageError as error:
        write_aside(escaped(f"{error}\n"))
        raise typer.Exit(1) from None
    say(f'Backed up. It opens with: slicewise --workspace "{folder}"')
    if lost:
        say(f"The workspace has {counted(len(lost), 'lost or damaged file')}. Run slicewise check.")
        raise typer.Exit(1)


def check(
    context: typer.Context,
    clear: Annotated[
        bool, Option("--clear", help="Then remove the files that nothing uses.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Verify the database and every file. Exit with 1 if anything is damaged."""
    from dataclasses import asdict

    health = _workspace(context, workspace).upkeep.check(clear=clear)
    if as_json:
        print_json(asdict(health))
    else:
        say(f"{health}\nNothing was cleared." if clear and health.problems else str(health))
    raise typer.Exit(int(bool(health.problems)))


def delete(
    context: typer.Context,
    kind: Annotated[str, Argument(help="run, model, dataset, suite or case.")],
    name: Annotated[str, Argument(help="Its name, or a run's id.")],
    dataset: DatasetOption = None,
    with_dependents: Annotated[
        bool, Option("--with-dependents", help="Delete what depends on it too.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Delete something for good. If others depend on it, say which, and stop."""
    from slicewise.cli.places import refuse_with_server
    from slicewise.workspace.catalog.run_names import only_dataset

    # Even beside --workspace, the ids that `slicewise runs` has shown are the server's.
    refuse_with_server("delete", "Delete it under Workspace, in the server's app.")
    opened = _workspace(context, workspace)
    home = only_dataset(opened, dataset) if kind in ("suite", "case") else None
    opened.deletion.delete(cast(Any, kind), name, dataset=home, with_dependents=with_dependents)
    say(f"Deleted the {kind} {name}.")
