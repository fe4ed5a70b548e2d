"""The commands that look after a workspace: tokens, moving data, backups, checks and deleting."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from click.exceptions import Exit

from slicewise.cli.options import (
    AS_JSON,
    DATASET,
    PATH,
    WORKSPACE,
    flag,
    option,
)
from slicewise.cli.printing import escaped, print_json, print_table, say, write, write_aside
from slicewise.core.errors import DamageError, SlicewiseError
from slicewise.core.phrases import counted, examples, quoted

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

_DATASETS = option("--dataset", "NAME", "Repeatable. Default: all.", name="datasets", multiple=True)
_REPLACE = flag("--replace", "Let its ground truth, inferences or rules take the place of others.")


def _workspace(folder: Path | None, *, stored: bool = True) -> "Workspace":
    """Return the local workspace, which must already exist if `stored` is true."""
    from slicewise.cli.places import local_workspace
    from slicewise.workspace.catalog.run_names import opened

    workspace = local_workspace(folder)
    return opened(workspace) if stored else workspace


@click.command()
@option("--add", "NAME", "Make one, and print it once.")
@option("--revoke", "NAME", "It stops working at once.")
@WORKSPACE
def tokens(add: str | None, revoke: str | None, workspace: Path | None) -> None:
    """List, add or revoke the tokens that a shared server on this workspace takes."""
    from slicewise.cli.places import refuse_with_server

    if not workspace:
        refuse_with_server("tokens", "Run it on the server's machine, with its --workspace.")
    known = _workspace(workspace, stored=add is None).tokens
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


@click.command()
@click.argument("file", type=PATH, help="The bundle to write, such as history.zip.")
@_DATASETS
@WORKSPACE
def export(file: Path, datasets: Sequence[str], workspace: Path | None) -> None:
    """Write datasets, with their suites, runs, decisions and files, to one file."""
    from slicewise.cli.places import refuse_with_server

    if datasets and not workspace:
        refuse_with_server("export --dataset", "Export it under Workspace, in the server's app.")
    _workspace(workspace).bundles.export(file, datasets)
    say(f"Wrote {file}.")


@click.command("import")
@click.argument("file", type=PATH, help="What export wrote.")
@option(
    "--name", "[OLD=]NEW", "Another name for its dataset. Repeatable.", name="names", multiple=True
)
@_REPLACE
@WORKSPACE
def import_(file: Path, names: Sequence[str], replace: bool, workspace: Path | None) -> None:
    """Add an exported bundle to the workspace, whole or not at all."""
    bundles = _workspace(workspace, stored=False).bundles
    name = _new_names(names, bundles.datasets_in(file)) if names else None
    merged = bundles.load(file, replace=replace, name=name)
    _say_merged([*merged.changes, *merged.notes], merged.new_runs)


def _new_names(typed: Sequence[str], held: list[str]) -> str | dict[str, str]:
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


@click.command()
@_DATASETS
@_REPLACE
@WORKSPACE
def push(datasets: Sequence[str], replace: bool, workspace: Path | None) -> None:
    """Send what export would write to the server at $SLICEWISE_URL."""
    from slicewise.workspace import Workspace
    from slicewise.workspace.catalog.run_names import opened
    from slicewise.workspace.sharing.remote import Remote

    if (remote := Remote.from_environment()) is None:
        raise SlicewiseError("Set SLICEWISE_URL to the server's address, and SLICEWISE_TOKEN.")
    own = opened(Workspace(workspace))
    merged = remote.push_datasets(own, datasets, replace=replace)
    _say_merged(merged["changes"], merged["new_runs"])


def _say_merged(changes: list[str], runs: int) -> None:
    say("\n".join([*changes, f"Added {counted(runs, 'run')}."]))


@click.command()
@click.argument("kind", help="dataset or model.")
@click.argument("name", help="Its name now.")
@click.argument("new_name", help="Its new name.")
@WORKSPACE
def rename(kind: str, name: str, new_name: str, workspace: Path | None) -> None:
    """Give a dataset or a model another name. Its runs and decisions stay with it."""
    from slicewise.cli.places import refuse_with_server
    from slicewise.core.model.settings import check_choice

    check_choice("thing to rename", kind, ("dataset", "model"))
    if not workspace:
        refuse_with_server("rename", "Rename it under Data or Models, in the server's app.")
    opened = _workspace(workspace)
    if kind == "dataset":
        new_name = opened.datasets.rename(name, new_name).name
    else:
        new_name = opened.models.edit(name, name=new_name).name
    say(f"The {kind} {quoted(name)} is now called {quoted(new_name)}.")


@click.command()
@click.argument("folder", type=PATH, help="A new folder, which then opens as a workspace.")
@WORKSPACE
def backup(folder: Path, workspace: Path | None) -> None:
    """Copy the workspace as it is at one moment. The app may go on running."""
    try:
        lost = _workspace(workspace).upkeep.backup(folder)
    except DamageError as error:
        write_aside(escaped(f"{error}\n"))
        raise Exit(1) from None
    say(f'Backed up. It opens with: slicewise --workspace "{folder}"')
    if lost:
        say(f"The workspace has {counted(len(lost), 'lost or damaged file')}. Run slicewise check.")
        raise Exit(1)


@click.command()
@flag("--clear", "Then remove the files that nothing uses.")
@AS_JSON
@WORKSPACE
def check(clear: bool, as_json: bool, workspace: Path | None) -> None:
    """Verify the database and every file. Exit with 1 if anything is damaged."""
    from dataclasses import asdict

    health = _workspace(workspace).upkeep.check(clear=clear)
    if as_json:
        print_json(asdict(health))
    else:
        say(f"{health}\nNothing was cleared." if clear and health.problems else str(health))
    raise Exit(int(bool(health.problems)))


@click.command()
@click.argument("kind", help="run, model, dataset, suite or case.")
@click.argument("name", help="Its name, or a run's id.")
@DATASET
@flag("--with-dependents", "Delete what depends on it too.")
@WORKSPACE
def delete(
    kind: str, name: str, dataset: str | None, with_dependents: bool, workspace: Path | None
) -> None:
    """Delete something for good. If others depend on it, say which, and stop."""
    from slicewise.cli.places import refuse_with_server
    from slicewise.workspace.catalog.run_names import only_dataset

    # Even beside --workspace, the ids that `slicewise runs` has shown are the server's.
    refuse_with_server("delete", "Delete it under Workspace, in the server's app.")
    opened = _workspace(workspace)
    home = only_dataset(opened, dataset) if kind in ("suite", "case") else None
    opened.deletion.delete(cast(Any, kind), name, dataset=home, with_dependents=with_dependents)
    say(f"Deleted the {kind} {name}.")
