"""Printing evaluations, comparisons and lists of runs, as JSON or as tables."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from slicewise.cli import analyses
from slicewise.cli.file_options import FileOptions
from slicewise.cli.printing import print_json, print_table, say
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.curves import cost_in_words
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    threshold_text,
    value_text,
    without_idle_intervals,
)
from slicewise.core.arrays import json_rows
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks import task_for
from slicewise.report import judge_tables
from slicewise.report.tables import (
    change_cells,
    count_columns,
    flips_sentence,
    slice_changes_as_text,
)

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "undecided": "bold yellow"}
_MOST_METRICS_BY_SLICE = 8  # more would not fit a line; --json has all
_MOST_CHECKS = 10


def report(
    results: Sequence[Evaluation | Comparison],
    calibration: CalibrationSettings,
    saved: dict[str, Any],
    options: FileOptions,
) -> None:
    """Print the results of `evaluate` or `compare`, as JSON or as tables.

    Args:
        results: One result for each configuration.
        calibration: How scores are binned.
        saved: What the command stored, as plain JSON.
        options: The command's options.
    """
    figures = [result.to_dict(calibration) for result in results]
    first, *others = figures
    for result, its_figures in zip(results, figures, strict=True):
        if options.gate and isinstance(result, Evaluation):
            verdict, checks = result.verdict, json_rows(result.checks)
            its_figures |= {"verdict": verdict.outcome, "reason": verdict.reason, "checks": checks}
        analyses.add_to(its_figures, result, calibration, options)
    if options.as_json:
        print_json(first | ({"also": others} if others else {}) | saved)
        return
    for result, its_figures in zip(results, figures, strict=True):
        if isinstance(result, Evaluation):
            _print_evaluation(result, its_figures)
        else:
            print_comparison(result, its_figures)
        analyses.show(result, calibration, options)
    shown = {note for result in results for note in result.notes if note.is_warning}
    every = dict.fromkeys(note for each in figures for note in each["notes"])
    print_closing({"notes": [note for note in every if note not in shown], **saved})


def print_runs(runs: Sequence[dict[str, Any]]) -> None:
    """Print the runs that `workspace.runs.listing` gives, here or on a server."""
    if not runs:
        say("No runs are stored yet. Add --save to evaluate or compare, or use the app.")
    rows = []
    for run in runs:
        task = task_for(Configuration(**run["configurations"][0]["configuration"]))
        recorded = (
            m for m in task.metrics if m.key == run.get("metric") and m.key in run["metrics"]
        )
        primary = next(recorded, task.primary)
        weights = f", weighted by {quoted(run['weighted_by'])}" if "weighted_by" in run else ""
        rows.append(
            [
                *(str(run["id"]), run["model"], f"{run['dataset']} v{run['dataset_version']}"),
                *(f"{run['suite']} v{run['suite_version']}", f"{run['samples']:,}"),
                f"{primary.label} {value_text(run['metrics'][primary.key], primary)}{weights}",
                f"{datetime.fromisoformat(run['created_at']).astimezone():%F %H:%M}",
                run["outdated"] or "",
            ]
        )
    headings = ["Run", "Model", "Dataset", "Suite", "Samples", "Result", "Made", "Out of date"]
    if not any(run["outdated"] for run in runs):
        headings, rows = headings[:-1], [row[:-1] for row in rows]
    print_table(headings, rows, words=4)


def _print_evaluation(evaluation: Evaluation, result: dict[str, Any]) -> None:
    task = task_for(evaluation.configuration)
    primary, values = evaluation.primary, evaluation.values
    samples = samples_in_words(evaluation.samples, evaluation.weighting)
    say(f"{evaluation.model}: {evaluation.configuration} on {samples}", "bold")
    if "verdict" in result:
        _print_verdict(evaluation, evaluation.checks.query("outcome in ['fail', 'undecided']"))
    else:
        _print_warnings(evaluation, "doubt", "warning")
    print_table(
        ["Metric", "Value"],
        [[m.label, value_text(values[m.key], m)] for m in evaluation.known_metrics],
    )
    _print_threshold_and_calibration(evaluation, result)
    _print_judge(evaluation)
    own_column = [] if primary.is_pass_rate else [primary.label]
    counts = count_columns(evaluation)
    print_table(
        ["Slice", "Against the rest", *counts, *own_column, task.pass_rate_label, "95% interval"],
        [
            [row["slice"], row["status"], *(f"{row[key]:,}" for key in counts.values())]
            + ([value_text(row["value"], primary)] if own_column else [])
            + [value_text(row["pass_rate"], A_RATE), _range(row["low"], row["high"])]
            for row in evaluation.slices.to_dict("records")
        ],
        words=2,
    )
    others = [m for m in task.metrics_beside(primary) if values.get(m.key) is not None]
    others = others if len(others) <= _MOST_METRICS_BY_SLICE else [*others[:2], *others[-4:]]
    print_table(
        ["Slice", *(metric.label for metric in others)],
        [
            [each["name"], *(value_text(each["metrics"][m.key], m) for m in others)]
            for each in result["slices"]
        ],
    )


def print_comparison(comparison: Comparison, result: dict[str, Any]) -> None:
    """Print a comparison's verdict, metrics, flips and slices. `result` is its `to_dict()`."""
    task = task_for(comparison.configuration)
    old, new = comparison.baseline, comparison.candidate
    metrics = {metric.key: metric for metric in task.metrics}
    samples = samples_in_words(comparison.samples, comparison.weighting)
    say(f"May {new.model} replace {old.model}? {comparison.configuration}, {samples}")
    _print_verdict(comparison, comparison.blocking)
    _print_how_to_accept(comparison)
    figures = ["Baseline", "Candidate", "Change", "95% interval"]
    print_table(
        *without_idle_intervals(
            ["Metric", *figures],
            [
                [row["label"], *change_cells(row, metrics[row["metric"]])]
                for row in comparison.metrics.to_dict("records")
            ],
        )
    )
    say(flips_sentence(comparison))
    _print_judge(comparison)
    if "new_false_alarms" in (flips := result["flips"]):
        added, removed = flips["new_false_alarms"], flips["removed_false_alarms"]
        say(f"False alarms: {added:,} new, {removed:,} removed.")
    for model, part in ((old, "baseline"), (new, "candidate")):
        _print_threshold_and_calibration(model, result[part])
    print_table(*without_idle_intervals(*slice_changes_as_text(comparison)), words=2)


def _print_judge(result: Evaluation | Comparison) -> None:
    """Print how far the judge agrees with people, if they marked any sample."""
    agreement = judge_tables.agreement_table(result)
    print_table(list(agreement.headers), agreement.rows)
    if isinstance(result, Comparison) and result.judge:
        say(result.judge.summary)


def _print_verdict(result: Evaluation | Comparison, blocking: pd.DataFrame) -> None:
    verdict = result.verdict
    say(f"{verdict.outcome.upper()}. {verdict.reason}", VERDICT_STYLES[verdict.outcome])
    others = blocking[1:]
    for check in others.head(_MOST_CHECKS).to_dict("records"):
        say(f"- Also {check['outcome']}: {check['finding']}")
    _print_warnings(result, "warning")
    if len(others) > _MOST_CHECKS:
        say(f"- And {len(others) - _MOST_CHECKS:,} more, which --json lists.")
        _print_warnings(result, "doubt")


def _print_how_to_accept(comparison: Comparison) -> None:
    """Print the rules that would accept the losses on the first slice that fails."""
    if losses := comparison.losses:
        first = [loss.acceptance("Say why") for loss in losses if loss.slice == losses[0].slice]
        first = list({each.metric: each for each in first}.values())  # a margin and a safeguard
        say("To accept the first loss, add this to the rules (--rules):\n")
        say(Rules(accepted=first).to_toml().partition("\n\n")[2])


def _print_warnings(result: Evaluation | Comparison, *levels: str) -> None:
    for note in result.notes:
        if note.level in levels:
            say(note, "bold yellow")


def _range(low: float, high: float) -> str:
    return f"{value_text(low, A_RATE)} to {value_text(high, A_RATE)}" if pd.notna(low) else ""


def _print_threshold_and_calibration(model: Evaluation, result: dict[str, Any]) -> None:
    facts = [f"threshold {threshold_text(model.threshold)}"] if model.threshold else []
    if (found := result["calibration"])["count"]:
        lowest = f" of {found['min_score']:g} and up" if found["min_score"] else ""
        facts.append(
            f"ECE {found['ece']:.4f} (noise floor {found['noise_floor']:.4f}), "
            f"MCE {found['mce']:.4f}, on {counted(found['count'], 'score')}{lowest}"
        )
    if facts:
        say(f"{model.model}: {'; '.join(facts)}.")
    if model.expected_cost:
        say(f"{model.model}: {cost_in_words(model)}")
    for each in result.get("relations", ()):
        wrong = each["wrong_both_times"]
        more = f" {wrong:,} keep it and are wrong both times." if wrong else ""
        say(f"{model.model}, {each['relation']}: {each['finding']}.{more}")


def print_closing(result: dict[str, Any]) -> None:
    """Print the remaining notes, and what was corrected, saved, deployed or scored again."""
    if result["notes"]:
        say("\nNotes", "bold")
    for note in result["notes"]:
        say(f"- {note}")
    if corrected := result.get("corrected"):
        say("\nCorrected", "bold")
        say("\n".join(f"- {line}" for line in corrected))
    for run in result.get("saved", []):
        link = f" {run['link']}" if "link" in run else ""
        say(f"Saved run {run['id']}: {run['model']} on {run['dataset']}.{link}")
    for model in result.get("deployed", []):
        say(f"{model['model']} is now deployed with the threshold {model['threshold']:g}.")
    for run in result.get("rescored", []):
        outcome = f"as run {run['id']}" if run["id"] else f"in vain. {run['error']}"
        say(f"Scored {run['model']} on {run['suite']} again, {outcome}")
