"""The commands `rules`, `decide` and `history`."""

from pathlib import Path
from typing import Annotated

import typer

from slicewise.cli.options import (
    STORED,
    ConfirmOption,
    DatasetOption,
    FalsePositiveCostOption,
    JsonOption,
    MissCostOption,
    RulesOption,
    WorkspaceOption,
)
from slicewise.core.errors import SlicewiseError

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
    replace: Annotated[
        bool, typer.Option("--replace", help="With --load: confirm a change of a server's rules.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a stored suite's test cases and rules as TOML, or load them from a file."""
    from slicewise.cli.places import server_or_workspace
    from slicewise.cli.printing import say, write
    from slicewise.workspace.releases import release_requests
    from slicewise.workspace.sharing.remote import Remote

    if replace and load is None:
        raise SlicewiseError("--replace confirms the rules of a file. Give it one (--load).")
    asked = release_requests.RulesRequest(
        dataset=dataset, suite=suite, load=_rules_text(load), replace=replace
    )
    place = server_or_workspace(workspace or context.obj)
    if isinstance(place, Remote):
        answer = place.rules(asked)
    else:
        answer = release_requests.rules(place, asked, is_shared=False)
    if load is None:
        write(answer.rules, encoding="utf-8")
        return
    say(f"These rules are version {answer.version} of {answer.suite}, on {answer.dataset}.")
    for model, run in answer.runs:
        say(f"{model} is on them as run {run}.")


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
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="Decide on the candidate at this threshold.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="KEY", help="The primary metric, in place of the rules'.")
    ] = None,
    false_positive_cost: FalsePositiveCostOption = None,
    miss_cost: MissCostOption = None,
    confirm: ConfirmOption = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the HTML report.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Record a decision on a stored run. An approval or a waiver puts it in production."""
    from slicewise.cli import history_display
    from slicewise.cli.places import server_or_workspace
    from slicewise.cli.printing import print_json
    from slicewise.cli.report_files import Outputs, storing
    from slicewise.core.account import user_name
    from slicewise.workspace.releases import release_requests
    from slicewise.workspace.sharing.remote import Remote

    outputs = Outputs({"html": report}, [rules])
    asked = release_requests.DecisionRequest(
        action=action,
        candidate=candidate,
        reason=reason,
        baseline=baseline,
        dataset=dataset,
        suite=suite,
        rules=_rules_text(rules),
        threshold=threshold,
        metric=metric,
        false_positive_cost=false_positive_cost,
        miss_cost=miss_cost,
        confirm=confirm or [],
        report=report is not None,
        account=user_name(),
    )
    place = server_or_workspace(workspace or context.obj)
    if isinstance(place, Remote):
        outputs.check_room()
        with storing(place):
            answer = place.decide(asked)
        outputs.write_texts({"html": answer.report or ""})
    else:
        with storing(place, outputs):
            answer = release_requests.decide(place, asked, made_by=None)
            outputs.write_texts({"html": answer.report or ""})
    if as_json:
        print_json(answer.decision)
    else:
        history_display.show_decision(answer)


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
    from slicewise.cli.places import server_or_workspace
    from slicewise.cli.printing import print_json
    from slicewise.workspace.releases import release_requests
    from slicewise.workspace.sharing.remote import Remote

    asked = release_requests.HistoryRequest(dataset=dataset, suite=suite, metric=metric, pin=pin)
    place = server_or_workspace(workspace or context.obj)
    if isinstance(place, Remote):
        answer = place.history(asked)
    else:
        answer = release_requests.history(place, asked)
    if as_json:
        print_json(answer.history)
    else:
        history_display.show_history(answer)


def _rules_text(file: Path | None) -> str | None:
    """Read a file of rules. It is checked here, where an error can name it."""
    from slicewise.core.model.rules import Rules
    from slicewise.core.readers.files.source import Source

    if file is None:
        return None
    source = Source.open(file)
    Rules.load(source)
    return source.utf8.decode()
