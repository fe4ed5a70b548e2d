"""The commands around a release: its rules, the decision on it, and the history of them all."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from slicewise.cli.options import (
    STORED,
    ConfirmOption,
    DatasetOption,
    JsonOption,
    RulesOption,
    WorkspaceOption,
)

SuiteOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A suite, in its newest version.")
]


def rules(
    context: typer.Context,
    dataset: DatasetOption = None,
    suite: SuiteOption = None,
    load: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save these rules as the suite's next version."),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a stored suite's test cases and rules as TOML, or load them from a file."""
    from slicewise.cli.printing import say, write
    from slicewise.cli.stand_in import local_workspace
    from slicewise.core.rules import ALL_SAMPLES, Rules
    from slicewise.workspace.naming import only_dataset

    opened = local_workspace(workspace or context.obj)
    address = only_dataset(opened, dataset), suite or ALL_SAMPLES
    if load is None:
        write(opened.suites.get(*address).rules.to_toml(), encoding="utf-8")
    else:
        saved = opened.suites.save(*address, rules=Rules.load(load))
        say(f"These rules are version {saved.version} of {saved.name}, on {saved.dataset}.")
        for run in opened.runs.carry_over(saved):
            say(f"{run.model} is on them as run {run.id}.")


def decide(
    context: typer.Context,
    action: Annotated[str, typer.Argument(help="approve, reject, or waive the verdict.")],
    candidate: Annotated[str, typer.Argument(help=STORED)],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It goes on the record.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Default: the one in production, if any.")
    ] = None,
    dataset: DatasetOption = None,
    suite: SuiteOption = None,
    rules: RulesOption = None,
    confirm: ConfirmOption = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the HTML report.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Record a decision on a stored run. An approval or a waiver puts it in production."""
    from slicewise.cli import history_display
    from slicewise.cli.outputs import Outputs
    from slicewise.cli.stand_in import local_workspace
    from slicewise.core.rules import Rules
    from slicewise.core.settings import Settings
    from slicewise.workspace.naming import find_runs

    opened, outputs = local_workspace(workspace or context.obj), Outputs({"html": report}, [rules])
    new, *old = find_runs(opened, [candidate, *filter(None, [baseline])], dataset, suite)
    production = opened.decisions.production_run(new.dataset)
    if not old and production and not production.is_like(new):
        old = [production]
    decision = opened.decisions.record(
        cast(Any, action),
        next(iter(old), None),
        new,
        reason=reason,
        settings=Settings(confirm=confirm or ()),
        rules=Rules.load(rules) if rules else None,
        suite=suite,
    )
    if report is not None:
        outputs.write(opened.decisions.report(decision))
    history_display.show_decision(opened, decision, as_json=as_json)


def history(
    context: typer.Context,
    dataset: DatasetOption = None,
    suite: SuiteOption = None,
    metric: Annotated[
        str | None, typer.Option(metavar="KEY", help="Default: the primary one.")
    ] = None,
    pin: Annotated[
        str | None, typer.Option(metavar="RUN", help="Make this run the milestone.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the decisions, and each slice over the runs against production and the milestone."""
    from slicewise.cli import history_display
    from slicewise.cli.stand_in import local_workspace
    from slicewise.core.rules import ALL_SAMPLES
    from slicewise.workspace.naming import find_runs, only_dataset

    opened = local_workspace(workspace or context.obj)
    if pin is not None:
        dataset = opened.history.pin(find_runs(opened, [pin], dataset)[0]).run.dataset
    dataset = only_dataset(opened, dataset)
    used = [ALL_SAMPLES, *(run.suite for run in opened.runs.all() if run.dataset == dataset)]
    if production := opened.decisions.production(dataset):
        used.append(production.candidate.suite)
    chosen = opened.suites.get(dataset, suite or used[-1])
    history_display.show_history(opened, chosen, metric, as_json=as_json)
