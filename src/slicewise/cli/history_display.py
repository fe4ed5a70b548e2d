"""Decisions and the history of runs, for a person to read."""

from datetime import datetime

import pandas as pd

from slicewise.cli.printing import print_table, say
from slicewise.core.analysis.wording import DECIDED, signed_text, value_text
from slicewise.core.tasks.metrics import Metric
from slicewise.workspace.release_requests import DecisionAnswer, HistoryAnswer

_MOST_RUNS_ACROSS = 6


def show_decision(answer: DecisionAnswer) -> None:
    decision = answer.decision
    model, dataset = decision["candidate"]["model"], answer.dataset
    say(f"Decision {decision['id']}. {DECIDED[decision['action']]}: {model}.", "bold")
    if decision["baseline"] or decision["action"] != "reject":
        say(f"The verdict is {decision['verdict']}. {decision['why']}")
    say(f"{answer.production or 'No model'} is now in production on {dataset}.")


def show_history(answer: HistoryAnswer) -> None:
    history, metric = answer.history, Metric(**answer.metric)
    suite = f"{history['suite']} v{answer.suite_version}"
    say(f"{metric.label} on {suite}, {history['dataset']}", "bold")
    if history["runs"]:
        _print_runs(pd.DataFrame(history["runs"]), metric)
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
            decision["verdict"],
            decision["reason"],
        ]
        for decision, model in zip(history["decisions"], answer.decided_models, strict=True)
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
