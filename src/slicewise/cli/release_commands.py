"""The commands `rules`, `decide` and `history`."""

from collections.abc import Sequence
from pathlib import Path

import click

from slicewise.cli.options import (
    AS_JSON,
    CONFIRM,
    DATASET,
    FALSE_POSITIVE_COST,
    MISS_COST,
    PATH,
    REPORT,
    RULES,
    STORED,
    WORKSPACE,
    flag,
    option,
)
from slicewise.core.errors import SlicewiseError

_SUITE = option("--suite", "NAME", "A suite, in its newest version.")


@click.command()
@DATASET
@_SUITE
@option("--load", "FILE", "Save these rules as the suite's next version.", type=PATH)
@flag("--replace", "With --load: confirm a change of a server's rules.")
@WORKSPACE
def rules(
    dataset: str | None, suite: str | None, load: Path | None, replace: bool, workspace: Path | None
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
    place = server_or_workspace(workspace)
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


@click.command()
@click.argument("action", help="approve, reject, or waive the verdict.")
@click.argument("candidate", help=STORED)
@option("--reason", "TEXT", "Why. It goes on the record.", required=True)
@option("--baseline", "RUN", "Default: the one in production, if any.")
@DATASET
@_SUITE
@RULES
@option("--threshold", "X", "Decide on the candidate at this threshold.", type=float)
@option("--metric", "KEY", "The primary metric, in place of the rules'.")
@FALSE_POSITIVE_COST
@MISS_COST
@CONFIRM
@REPORT
@AS_JSON
@WORKSPACE
def decide(
    action: str,
    candidate: str,
    reason: str,
    baseline: str | None,
    dataset: str | None,
    suite: str | None,
    rules: Path | None,
    threshold: float | None,
    metric: str | None,
    false_positive_cost: str | None,
    miss_cost: str | None,
    confirm: Sequence[str],
    report: Path | None,
    as_json: bool,
    workspace: Path | None,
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
        confirm=list(confirm),
        report=report is not None,
        account=user_name(),
    )
    place = server_or_workspace(workspace)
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


@click.command()
@DATASET
@_SUITE
@option("--metric", "KEY", "Default: the primary one.")
@option("--pin", "RUN", "Make this run the milestone.")
@AS_JSON
@WORKSPACE
def history(
    dataset: str | None,
    suite: str | None,
    metric: str | None,
    pin: str | None,
    as_json: bool,
    workspace: Path | None,
) -> None:
    """Show the decisions, and each slice over the runs against production and the milestone."""
    from slicewise.cli import history_display
    from slicewise.cli.places import server_or_workspace
    from slicewise.cli.printing import print_json
    from slicewise.workspace.releases import release_requests
    from slicewise.workspace.sharing.remote import Remote

    asked = release_requests.HistoryRequest(dataset=dataset, suite=suite, metric=metric, pin=pin)
    place = server_or_workspace(workspace)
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
