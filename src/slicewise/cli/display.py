"""Results as JSON, or as tables for a person to read."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from slicewise.cli.options import FileOptions
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation, json_rows
from slicewise.core.analysis.wording import (
    flips_in_words,
    interval_text,
    signed_text,
    threshold_text,
    value_text,
)
from slicewise.core.phrases import WARNING, counted, upper_first
from slicewise.core.settings import CalibrationSettings
from slicewise.core.tasks import task_for
from slicewise.core.tasks.base import Metric

if TYPE_CHECKING:
    from slicewise.core.records import RunRecord

_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "undecided": "bold yellow"}
_WIDTH_IN_A_PIPE = 160
_MOST_METRICS_BY_SLICE = 8  # more would not fit a line; --json has all
_RATE = Metric("rate", "", "")


def print_json(result: Any) -> None:
    _write(json.dumps(result, indent=2, allow_nan=False) + "\n")


def report(
    results: Sequence[Evaluation | Comparison],
    calibration: CalibrationSettings,
    saved: dict[str, Any],
    options: FileOptions,
) -> None:
    """Print one result for each configuration."""
    first, *others = figures = [result.to_dict(calibration) for result in results]
    if options.as_json:
        if options.error_types:
            for result, its_figures in zip(results, figures, strict=True):
                _add_error_types(result, its_figures)
        print_json(first | ({"also": others} if others else {}) | saved)
        return
    for result, its_figures in zip(results, figures, strict=True):
        if isinstance(result, Evaluation):
            _print_evaluation(result, its_figures)
        else:
            _print_comparison(result, its_figures)
        if options.error_types:
            _print_error_types(list(_models(result).values()))
    notes = dict.fromkeys(note for each in figures for note in each["notes"])
    _print_closing({"notes": [note for note in notes if not note.startswith(WARNING)], **saved})


def _add_error_types(result: Evaluation | Comparison, figures: dict[str, Any]) -> None:
    for side, model in _models(result).items():
        errors = model.error_types()
        rows = None if errors is None else json_rows(errors.drop(columns="meaning"))
        figures.get(side, figures)["error_types"] = rows


def _models(result: Evaluation | Comparison) -> dict[str, Evaluation]:
    if isinstance(result, Evaluation):
        return {"": result}
    return {"baseline": result.baseline, "candidate": result.candidate}


def run_as_json(run: "RunRecord") -> dict[str, Any]:
    facts = "id model suite suite_version dataset dataset_version task samples missing threshold"
    return {fact: getattr(run, fact) for fact in facts.split()} | {
        "metrics": dict(run.metrics),
        "configurations": [
            {"configuration": each.to_dict(), "metrics": dict(metrics)}
            for each, metrics in run.configurations.items()
        ],
        "created_at": run.created_at.isoformat(),
    }


def print_runs(runs: Sequence["RunRecord"]) -> None:
    if not runs:
        _say("No runs are stored yet. Add --save to evaluate or compare, or use the app.")
    rows = []
    for run in runs:
        primary = task_for(run.configuration).metrics[0]
        result = f"{primary.label} {value_text(run.metrics[primary.key], primary)}"
        dataset = f"{run.dataset} v{run.dataset_version}"
        suite, made = f"{run.suite} v{run.suite_version}", run.created_at.astimezone()
        rows.append(
            [str(run.id), run.model, dataset, suite, f"{run.samples:,}", result, f"{made:%F %H:%M}"]
        )
    _table(["Run", "Model", "Dataset", "Suite", "Samples", "Result", "Made"], rows, words=4)


def _print_evaluation(evaluation: Evaluation, result: dict[str, Any]) -> None:
    task = task_for(evaluation.configuration)
    primary, values = task.metrics[0], evaluation.values
    samples = counted(evaluation.samples, "sample")
    _say(f"{evaluation.model}: {evaluation.configuration} on {samples}", "bold")
    _print_warnings(result)
    _table(
        ["Metric", "Value"],
        [[m.label, value_text(values[m.key], m)] for m in task.metrics if m.key in values],
    )
    _print_threshold_and_calibration(evaluation, result)
    own_column = [] if primary.is_pass_rate else [primary.label]
    _table(
        ["Slice", "Against the rest", "Samples", *own_column, task.pass_rate_label, "95% interval"],
        [
            [row["slice"], row["status"], f"{row['samples']:,}"]
            + [value_text(row["value"], primary)] * len(own_column)
            + [value_text(row["pass_rate"], _RATE), _range(row["low"], row["high"])]
            for row in evaluation.slices.to_dict("records")
        ],
        words=2,
    )
    others = [m for m in task.metrics[1:] if values.get(m.key) is not None]
    others = others if len(others) <= _MOST_METRICS_BY_SLICE else [*others[:2], *others[-3:]]
    _table(
        ["Slice", *(metric.label for metric in others)],
        [
            [each["name"], *(value_text(each["metrics"][m.key], m) for m in others)]
            for each in result["slices"]
        ],
    )


def _print_comparison(comparison: Comparison, result: dict[str, Any]) -> None:
    task, verdict = task_for(comparison.configuration), comparison.verdict
    old, new = comparison.baseline, comparison.candidate
    metrics = {metric.key: metric for metric in task.metrics}
    samples = counted(comparison.samples, "sample")
    _say(f"May {new.model} replace {old.model}? {comparison.configuration}, {samples}")
    _say(f"{verdict.outcome.upper()}. {verdict.reason}", _VERDICT_STYLES[verdict.outcome])
    _print_warnings(result)
    figures = ["Baseline", "Candidate", "Change", "95% interval"]
    _table(
        ["Metric", *figures],
        [
            [row["label"], *_figures(row, metrics[row["metric"]])]
            for row in comparison.metrics.to_dict("records")
        ],
    )
    _say(flips_in_words(comparison.flips, task.unit))
    if "new_false_alarms" in (flips := result["flips"]):
        added, removed = flips["new_false_alarms"], flips["removed_false_alarms"]
        _say(f"False alarms: {added:,} new, {removed:,} removed.")
    for model, part in ((old, "baseline"), (new, "candidate")):
        _print_threshold_and_calibration(model, result[part])
    _table(
        ["Slice", "Status", "Samples", *figures, "Broken", "Fixed"],
        [
            [
                row["slice"],
                row["status"],
                f"{row['samples']:,}",
                *_figures(row, task.metrics[0]),
                f"{row['broken']:,}",
                f"{row['fixed']:,}",
            ]
            for row in comparison.slices.to_dict("records")
        ],
        words=2,
    )


def _print_warnings(result: dict[str, Any]) -> None:
    for note in result["notes"]:
        if note.startswith(WARNING):
            _say(note, "bold yellow")


def _print_error_types(models: Sequence[Evaluation]) -> None:
    tables = [table for model in models if (table := model.error_types()) is not None]
    sides = ["Baseline ", "Candidate "] if len(models) > 1 else [""]
    figures = ("misses", "false alarms", "cost in AP")
    _table(
        ["Error type", *(upper_first(side + figure) for figure in figures for side in sides)],
        [
            [
                rows[0]["type"],
                *(f"{row[count]:,}" for count in ("misses", "false_alarms") for row in rows),
                *(value_text(row["cost"], _RATE) for row in rows),
            ]
            for rows in zip(*(table.to_dict("records") for table in tables), strict=True)
        ],
    )


def _figures(row: dict[Any, Any], metric: Metric) -> list[str]:
    return [
        value_text(row["baseline"], metric),
        value_text(row["candidate"], metric),
        signed_text(row["change"], metric),
        interval_text(row["low"], row["high"], metric),
    ]


def _range(low: float, high: float) -> str:
    return f"{value_text(low, _RATE)} to {value_text(high, _RATE)}" if low == low else ""


def _print_threshold_and_calibration(model: Evaluation, result: dict[str, Any]) -> None:
    facts = [f"threshold {threshold_text(model.threshold)}"] if model.threshold else []
    if (found := result["calibration"])["count"]:
        facts.append(
            f"ECE {found['ece']:.4f} (noise floor {found['noise_floor']:.4f}), "
            f"MCE {found['mce']:.4f}, on {counted(found['count'], 'score')}"
        )
    if facts:
        _say(f"{model.model}: {'; '.join(facts)}.")


def _print_closing(result: dict[str, Any]) -> None:
    if result["notes"]:
        _say("\nNotes", "bold")
    for note in result["notes"]:
        _say(f"- {note}")
    for run in result.get("saved", []):
        _say(f"Saved run {run['id']}: {run['model']} on {run['dataset']}.")
    for run in result.get("rescored", []):
        outcome = f"as run {run['id']}" if run["id"] else f"in vain. {run['error']}"
        _say(f"Scored {run['model']} on {run['suite']} again, {outcome}")


def _print(shown: Text | Table, *, soft_wrap: bool = False) -> None:
    console = Console(width=None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE, highlight=False)
    with console.capture() as capture:
        console.print(shown, soft_wrap=soft_wrap)
    _write(capture.get())


def _write(text: str) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every label
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        # `| head` has seen enough. Typer would exit with 1, which a gate reads as a fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_text(text: str, style: str = "") -> Text:
    """Users' text may hold Rich's markup or a terminal's escape codes; neither takes effect."""
    shown = (char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
    return Text("".join(shown), style)


def _say(text: str, style: str = "") -> None:
    _print(_as_text(text, style), soft_wrap=True)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, words: int = 1) -> None:
    """The first `words` columns hold words, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, header in enumerate(headers):
        table.add_column(header, justify="left" if at < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_as_text, row))
    if table.row_count:
        _print(table)
