"""The analyses that an option asks for: error types, discovery, a heat map and recalibration."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from slicewise.cli import breakdowns, wrong_labels
from slicewise.cli.file_options import FileOptions
from slicewise.cli.printing import print_table, say
from slicewise.core.analysis.calibration.recalibration import METHODS, Recalibration, TooFewGroups
from slicewise.core.analysis.comparison import Comparison, search_in_words
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.wording import A_RATE, signed_text, value_text
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.analysis.verdict.coverage import coverage_in_words
from slicewise.core.arrays import json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.phrases import quoted, upper_first
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import metric_named
from slicewise.report.tables import coverage_table

Result = Evaluation | Comparison

_MOST_GAPS, _MOST_TYPICAL = 20, 3


def check_usage(result: Result, calibration: CalibrationSettings, options: FileOptions) -> None:
    """Raise any error that the analyses in `options` would raise for this result.

    The default search for slices is skipped, since it is slow and cannot be misused.
    """
    add_to({}, result, calibration, options, search=bool(options.discover_by))


def add_to(
    figures: dict[str, Any],
    result: Result,
    calibration: CalibrationSettings,
    options: FileOptions,
    *,
    search: bool = True,
) -> None:
    """Add the analyses that the options ask for to a result's JSON.

    This runs before anything is printed, so that an error leaves no partial output.

    Args:
        figures: What `result.to_dict` returned. It is changed in place.
        result: The evaluation or comparison.
        calibration: How scores are binned.
        options: The command's options.
        search: Whether to include the search for weak slices.

    Raises:
        SlicewiseError: An option is malformed, or names an unknown column or metric.
    """
    for side, model in models_of(result).items():
        own = figures.get(side, figures)
        if options.error_types:
            errors = model.error_types()
            own["error_types"] = (
                None if errors is None else json_rows(errors.drop(columns="meaning"))
            )
        if options.recalibrate:
            own["recalibration"] = [each.to_dict() for each in _recalibrated(model, calibration)]
    breakdowns.add_to(figures, result, options)
    if search and (discovery := discovered(result, options)):
        figures["discovered"] = [each.to_dict() for each in discovery.findings]
        figures["discovery"] = {
            key: getattr(discovery, key) for key in ("searched", "attributes", "summary")
        }
    if options.wrong_labels:
        figures["wrong_labels"] = wrong_labels.as_json(result)
    if options.heat_map:
        figures["heat_map"] = json_rows(
            _heat_map(result, options.heat_map)[0].drop(columns="condition")
        )


def show(result: Result, calibration: CalibrationSettings, options: FileOptions) -> None:
    """Print the analyses of `result` that `options` asks for, and any gaps in its coverage."""
    models = list(models_of(result).values())
    breakdowns.show(result, options)
    if options.error_types:
        _print_error_types(models)
    if options.recalibrate:
        _print_recalibration(models, calibration)
    if options.heat_map:
        _print_heat_map(result, options.heat_map)
    if options.wrong_labels:
        wrong_labels.show(result)
    if (domain := result.rules.coverage) and (coverage := result.coverage()) is not None:
        say(f"Coverage. {coverage_in_words(coverage, domain)}")
        gaps = coverage_table(coverage[coverage["status"] != "covered"], _MOST_GAPS)
        print_table(gaps.headers, gaps.rows, words=gaps.words)
    discovery = discovered(result, options)
    if discovery and (discovery.attributes or options.discover or options.discover_by):
        _print_discovery(discovery, result)


def models_of(result: Result) -> dict[str, Evaluation]:
    """Return a result's evaluations under "baseline" and "candidate", or a single one under ""."""
    if isinstance(result, Evaluation):
        return {"": result}
    return {"baseline": result.baseline, "candidate": result.candidate}


def named_attributes(options: FileOptions) -> list[str]:
    """Return the attributes that --discover-by lists, or none if it was not given."""
    return [name.strip() for name in options.discover_by.split(",")] if options.discover_by else []


def searches(result: Result, options: FileOptions) -> bool:
    """Return whether a search for weak slices is shown.

    It is shown on request, and for any comparison with safeguards, which searches anyway.
    """
    is_unasked = isinstance(result, Comparison) and result.rules.safeguards
    return is_unasked or options.discover or bool(options.discover_by)


def discovered(result: Result, options: FileOptions) -> Discovery | None:
    """Return the search for weak slices, or None if none is to be shown."""
    return result.discover(named_attributes(options) or None) if searches(result, options) else None


def _print_discovery(discovery: Discovery, result: Result) -> None:
    say("Discovered slices", "bold")
    say(search_in_words(result, discovery))
    for each in discovery.findings:
        say(f"- {each.sentence}")
        if summary := each.explanation.summary:
            say(f"  {summary}")
        typical = each.explanation.typical[:_MOST_TYPICAL]
        if any(one.text for one in typical):
            for one in typical:
                say(f'  Typical: "{one.text or ""}" ({one.id})')
        elif typical:
            say(f"  Typical samples: {', '.join(one.id for one in typical)}.")
    if discovery.findings:
        say(
            "To hold every candidate to the margin on the first, add this to the rules (--rules):\n"
        )
        first, rules = discovery.findings[0], Rules(margin=result.rules.margin)
        say(first.added_to(rules, first.name).to_toml().partition("\n\n")[2])


def _heat_map(result: Result, typed: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the cells of a heat map, and the names that were typed after --heat-map."""
    names = [name.strip() for name in typed.split(",")]
    if len(names) not in (2, 3):
        raise SlicewiseError(f"--heat-map takes ROWS,COLUMNS[,METRIC], and not {quoted(typed)}.")
    return result.heat_map(*names), names


def _print_heat_map(result: Result, typed: str) -> None:
    cells, names = _heat_map(result, typed)
    metrics = task_for(result.configuration).metrics
    metric = metric_named(names[2], metrics, "a heat map") if names[2:] else result.primary
    figure, text = ("change", signed_text) if "change" in cells else ("value", value_text)
    say(f"{'Change in ' + metric.in_sentence if figure == 'change' else metric.label}", "bold")
    rows: dict[str, list[str]] = {}
    for cell in cells.to_dict("records"):
        words = "-" if pd.isna(cell[figure]) else text(cell[figure], metric)
        rows.setdefault(cell["row"], []).append(f"({words})" if cell["thin"] else words)
    headers = [f"{names[0]} by {names[1]}", *dict.fromkeys(cells["column"])]
    print_table(headers, [[name, *row] for name, row in rows.items()])
    if cells["thin"].any():
        say(f"A figure in brackets rests on fewer than {LEAST_GROUPS} independent groups.")


def _recalibrated(model: Evaluation, settings: CalibrationSettings) -> list[Recalibration]:
    """Recalibrate by each method. Empty if there are no probabilities, or too few groups."""
    calibration = model.calibration(settings)
    try:
        return [calibration.recalibrate(each) for each in METHODS] if calibration else []
    except TooFewGroups:
        return []


def _print_recalibration(models: Sequence[Evaluation], settings: CalibrationSettings) -> None:
    rows = []
    for model in models:
        for each in _recalibrated(model, settings):
            ece = each.before.ece, each.after.ece, each.after.noise_floor
            brier = each.brier.baseline, each.brier.candidate
            cells = [f"{value:.4f}" for value in (*ece, *brier)]
            rows.append([model.model, each.method, each.reading, *cells])
    figures = ["ECE before", "ECE after", "Noise floor", "Brier before", "Brier after"]
    print_table(["Model", "Recalibrated by", "Reading", *figures], rows, words=3)
    if rows:
        say("With --json, each has its mapping.")
    elif any(model.calibration(settings) for model in models):
        say(f"Recalibration takes at least {LEAST_GROUPS} independent groups of samples.")
    else:
        say(
            "Recalibration takes probabilities, and none are stated. If a raw score stands for a "
            "chance, scale it to run from 0 to 1."
        )


def _print_error_types(models: Sequence[Evaluation]) -> None:
    tables = [table for model in models if (table := model.error_types()) is not None]
    sides = ["Baseline ", "Candidate "] if len(models) > 1 else [""]
    figures = ("misses", "false alarms", f"cost in {models[0].cost_metric}")
    print_table(
        ["Error type", *(upper_first(side + figure) for figure in figures for side in sides)],
        [
            [
                rows[0]["type"],
                *(f"{row[count]:,}" for count in ("misses", "false_alarms") for row in rows),
                *(value_text(row["cost"], A_RATE) for row in rows),
            ]
            for rows in zip(*(table.to_dict("records") for table in tables), strict=True)
        ],
    )
