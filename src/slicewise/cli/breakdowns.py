"""The options that break a metric down: by group, over time, by slice and by score."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from slicewise.cli.file_options import FileOptions
from slicewise.cli.printing import print_table, say
from slicewise.core.analysis.breakdown import wording
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.timeline import Timeline
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.wording import without_idle_intervals
from slicewise.core.arrays import json_rows
from slicewise.core.model.periods import PERIODS
from slicewise.report.tables import slices_on_as_text

Result = Evaluation | Comparison

_MOST_PAIRS = 15


def asked_gaps(result: Result, options: FileOptions) -> list[Gaps]:
    """Return the gaps that --gap asks for."""
    return [result.gaps(*_with_metric(result, typed)) for typed in options.gap]


def gaps_of(result: Result, options: FileOptions) -> list[Gaps]:
    """Return the gaps that --gap asks for, and then those that the rules limit."""
    return list(dict.fromkeys([*asked_gaps(result, options), *result.ruled_gaps]))


def timeline_of(result: Result, options: FileOptions) -> Timeline | None:
    """Return what --over-time asks for, if it was given."""
    if options.over_time is None:
        return None
    column, metric = _with_metric(result, options.over_time)
    for period in PERIODS:
        if column.endswith(f".{period}") and column not in result.date_columns:
            return result.over_time(column.removesuffix(f".{period}"), period, metric)
    return result.over_time(column, None, metric)


def add_to(figures: dict[str, Any], result: Result, options: FileOptions) -> None:
    """Add the breakdowns that the options ask for to a result's JSON, in place."""
    if options.gap:
        figures["gaps"] = [each.to_dict() for each in gaps_of(result, options)]
    if timeline := timeline_of(result, options):
        figures["over_time"] = timeline.to_dict()
    if options.slice_metric:
        slices = json_rows(result.slices_on(options.slice_metric))
        figures["slices_on"] = {"metric": options.slice_metric, "slices": slices}
    for side, model in _models(result):
        if (rates := _outcome_rates(model, options)) is not None:
            figures.get(side, figures)["outcome_rates"] = json_rows(rates)


def show(result: Result, options: FileOptions) -> None:
    """Print the breakdowns that the options ask for, and the gaps that the rules limit."""
    if options.slice_metric:
        _print_slices(result, options.slice_metric)
    for gaps in gaps_of(result, options):
        say(wording.gaps_in_words(gaps), "bold")
        _print(wording.groups_as_text(gaps))
        if len(gaps.pairs) > 1:
            _print(wording.pairs_as_text(gaps).head(_MOST_PAIRS), words=1 + gaps.is_paired)
        if len(gaps.pairs) > _MOST_PAIRS:
            say(f"And {len(gaps.pairs) - _MOST_PAIRS:,} more pairs, which --json lists.")
        if caveats := wording.caveats_in_words(gaps):
            say(caveats)
    if timeline := timeline_of(result, options):
        say(f"{timeline.metric.label} by {timeline.period} of {timeline.column}", "bold")
        _print(wording.periods_as_text(timeline.table, timeline.metric))
    for _, model in _models(result):
        if (rates := _outcome_rates(model, options)) is not None:
            say(f"Outcome rate by the score of {model.model}", "bold")
            _print(wording.outcome_rates_as_text(rates))
        elif options.outcome_rates:
            say(f"{model.model} has no score that tells two outcomes apart.")


def _with_metric(result: Result, typed: str) -> tuple[str, str | None]:
    """Split COL[,METRIC]. A column's name may have a comma of its own."""
    column, _, metric = typed.rpartition(",")
    if not column or typed in (*result.group_columns, *result.date_columns):
        return typed, None
    return column.strip(), metric.strip()


def _models(result: Result) -> Sequence[tuple[str, Evaluation]]:
    if isinstance(result, Evaluation):
        return [("", result)]
    return [("baseline", result.baseline), ("candidate", result.candidate)]


def _outcome_rates(model: Evaluation, options: FileOptions) -> pd.DataFrame | None:
    """Return the rates that were asked for. A raw score has no other calibration, so gets them."""
    if options.outcome_rates or model.has_raw_scores:
        return model.outcome_rates(options.outcome_rates)
    return None


def _print_slices(result: Result, key: str) -> None:
    title, shown = slices_on_as_text(result, key)
    if shown.empty:
        say("--slice-metric tests the slices, and there are none. Add some with --slice-by.")
        return
    say(title, "bold")
    _print(shown, words=2)


def _print(table: pd.DataFrame, words: int = 1) -> None:
    headers, rows = without_idle_intervals(table.columns.tolist(), table.to_numpy().tolist())
    print_table(headers, rows, words=words)
