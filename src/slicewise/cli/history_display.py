"""Printing decisions and the history of runs."""

from datetime import datetime

import pandas as pd

from slicewise.cli.printing import print_table, say
from slicewise.core.analysis.scoring.wording import DECIDED, signed_text, value_text
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.metrics import Metric
from slicewise.report.decision import overrides_in_words
from slicewise.workspace.releases.history import left_out_in_words
from slicewise.workspace.releases.release_requests import DecisionAnswer, HistoryAnswer

_MOST_RUNS_ACROSS = 6


def show_decision(answer: DecisionAnswer) -> None:
    """Print a decision, its verdict, and which model is now in production."""
    decision = answer.decision
    model, dataset = decision["candidate"]["model"], answer.dataset
    say(f"Decision {decision['id']}. {DECIDED[decision['action']]}: {model}.", "bold")
    if decision["baseline"] or decision["action"] != "reject":
        say(f"The verdict is {decision['verdict']}. {decision['why']}")
    if overrides := overrides_in_words(decision):
        say(overrides, "bold yellow")
    say(f"{answer.production or 'No model'} is now in production on {dataset}.")


def show_history(answer: HistoryAnswer) -> None:
    """Print each slice over the newest runs, the drift from the milestone, and the decisions."""
    history, metric = answer.history, Metric(**answer.metric)
    suite = f"{history['suite']} v{answer.suite_version}"
    weights = f", weighted by {quoted(history['weighted_by'])}" if "weighted_by" in history else ""
    say(f"{metric.label} on {suite}, {history['dataset']}{weights}", "bold")
    if history["runs"]:
        _print_runs(pd.DataFrame(history["runs"]), metric)
    for line in left_out_in_words(history.get("left_out", ())):  # an older server gives none
        say(line)
    if answer.drift_models:
        (old, new), drift = answer.drift_models, history["drift"]
        say(f"{new} against the milestone {old}: {drift['verdict']}. {drift['reason']}")
    rows = [
        [
            str(decision["id"]),
            f"{datetime.fromisoformat(decision['created_at']).astimezone():%F}",
            decision["made_by"],
            model,
            decision["action"],
            f"{decision['verdict']}, under other rules"
            if decision["suite_rules_changed"]
            else decision["verdict"],
            decision["reason"],
        ]
        for decision, model in zip(history["decisions"], answer.decided_models, strict=True)
    ]
    print_table(["Decision", "Made", "By", "Model", "Action", "Verdict", "Reason"], rows, words=7)


def _print_runs(table: pd.DataFrame, metric: Metric) -> None:
    """Print the newest runs side by side, and the last against production and the milestone."""
    runs = table.drop_duplicates("run").tail(_MOST_RUNS_ACROSS).to_dict("records")
    by_run = [table[table["run"] == run["run"]].set_index("slice") for run in runs]
    headers = []
    for run in runs:
        role = f", {run['role']}" if run["role"] else ""
        headers.append(f"{run['model']} (run {run['run']}{role})")
    against = [c for c in ("against_production", "against_milestone") if table[c].notna().any()]
    rows = [
        [name]
        + [value_text(each["value"].get(name), metric) for each in by_run]
        + [signed_text(by_run[-1][column].get(name), metric) for column in against]
        for name in by_run[-1].index
    ]
    print_table(["Slice", *headers, *(f"Last {each.replace('_', ' ')}" for each in against)], rows)
    if earlier := table["run"].nunique() - len(runs):
        say(f"Not shown, for lack of room: {counted(earlier, 'earlier run')}. --json has all.")
