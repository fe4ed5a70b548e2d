"""Decisions and the history of runs, as JSON or for a person to read."""

from typing import Any

import pandas as pd

from slicewise.cli.printing import print_json, print_table, say
from slicewise.core.analysis.limits import ECE
from slicewise.core.analysis.margins import metric_named
from slicewise.core.analysis.wording import DECIDED, signed_text, value_text
from slicewise.core.arrays import json_rows
from slicewise.core.records import DecisionRecord, SuiteRecord
from slicewise.core.tasks.metrics import Metric
from slicewise.workspace import Workspace

_MOST_RUNS_ACROSS = 6


def show_decision(workspace: Workspace, decision: DecisionRecord, *, as_json: bool) -> None:
    if as_json:
        print_json(decision.to_dict())
        return
    model, dataset = decision.candidate.model, decision.candidate.dataset
    say(f"Decision {decision.id}. {DECIDED[decision.action]}: {model}.", "bold")
    if decision.baseline or decision.action != "reject":
        say(f"The verdict is {decision.verdict}. {decision.evidence['why']}")
    standing = workspace.decisions.production(dataset)
    say(
        f"{standing.candidate.model if standing else 'No model'} is now in production on {dataset}."
    )


def show_history(
    workspace: Workspace, suite: SuiteRecord, key: str | None, *, as_json: bool
) -> None:
    table, decisions = workspace.history.table(suite, key), workspace.decisions.all(suite.dataset)
    metrics, drift = workspace.suites.metrics(suite.dataset), workspace.history.drift(suite)
    metric = metric_named(
        next(iter(table["metric"]), key or workspace.suites.primary_metric(suite.dataset).key),
        [*metrics, ECE],
        "the history",
    )
    if as_json:
        runs = table.assign(created_at=[each.isoformat() for each in table["created_at"]])
        found: dict[str, Any] = {
            "dataset": suite.dataset,
            "suite": suite.name,
            "metric": metric.key,
        }
        found["drift"] = drift and {
            "verdict": drift.verdict.outcome,
            "reason": drift.verdict.reason,
        }
        print_json(found | {"runs": json_rows(runs), "decisions": [d.to_dict() for d in decisions]})
        return
    say(f"{metric.label} on {suite.name} v{suite.version}, {suite.dataset}", "bold")
    if len(table):
        _print_runs(table, metric)
    if drift:
        old, new = drift.baseline.model, drift.candidate.model
        say(f"{new} against the milestone {old}: {drift.verdict.outcome}. {drift.verdict.reason}")
    rows = [
        [
            str(d.id),
            f"{d.created_at.astimezone():%F}",
            d.made_by,
            d.candidate.model,
            d.action,
            d.verdict,
            d.reason,
        ]
        for d in decisions
    ]
    print_table(["Decision", "Made", "By", "Model", "Action", "Verdict", "Reason"], rows, words=7)


def _print_runs(table: pd.DataFrame, metric: Metric) -> None:
    """The newest runs side by side, and how the last stands against both references."""
    runs = table.drop_duplicates("run").tail(_MOST_RUNS_ACROSS).to_dict("records")
    by_run = [table[table["run"] == run["run"]].set_index("slice") for run in runs]
    headers = [f"{r['model']} (run {r['run']}{', ' * bool(r['role'])}{r['role']})" for r in runs]
    against = [c for c in ("against_production", "against_milestone") if table[c].notna().any()]
    rows = [
        [name]
        + [value_text(each["value"].get(name), metric) for each in by_run]
        + [signed_text(by_run[-1][column].get(name), metric) for column in against]
        for name in by_run[-1].index
    ]
    print_table(["Slice", *headers, *(f"Last {each.replace('_', ' ')}" for each in against)], rows)
