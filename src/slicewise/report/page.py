"""The HTML report. Every list and text in it is cut, so its size does not grow with the data."""

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from slicewise.charts.coverage import coverage_gaps
from slicewise.charts.curves import CAPTION
from slicewise.charts.plots import plot_charts
from slicewise.charts.reliability import reliability_curves
from slicewise.charts.slices import change_by_slice, pass_rate_by_slice
from slicewise.charts.style import model_colour
from slicewise.charts.violations import violations_by
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.timeline import Timeline
from slicewise.core.analysis.comparison import Comparison, search_in_words
from slicewise.core.analysis.curves import cost_in_words
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.pricing import costs_in
from slicewise.core.analysis.scoring.wording import (
    DECIDED,
    amount,
    points,
    threshold_text,
    verdict_headline,
)
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.analysis.verdict.coverage import coverage_in_words
from slicewise.core.model.records import DecisionRecord
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.phrases import upper_first
from slicewise.core.tasks import task_for
from slicewise.report import breakdowns, judge_tables, summary, tables
from slicewise.report.curves import curve_images
from slicewise.report.decision import differences_in_terms, does_not_cover, overrides_in_words
from slicewise.report.figures import chart_image, labelled
from slicewise.report.findings import explained
from slicewise.report.tables import LONGEST_NAME, line, sentence_for_readers
from slicewise.report.templates import template

_WIDTH = 760
_MOST_ROWS, _MOST_DRAWN, _MOST_UP_FRONT, _MOST_NOTES = 60, 24, 6, 30
_MOST_BINS_DRAWN, _MOST_PLOTS, _MOST_PLOT_BYTES = 100, 4, 150_000


def as_html(
    result: Evaluation | Comparison,
    discovery: Discovery | None,
    others: Sequence[Comparison],
    *,
    subtitle: str,
    decision: DecisionRecord | None,
    calibration: CalibrationSettings | None,
    colours: Sequence[str],
    gaps: Sequence[Gaps],
    timeline: Timeline | None,
    slice_metric: str | None,
) -> str:
    """Fill in the template `page.html`, and return the page.

    Args:
        result: The evaluation or comparison to show.
        discovery: Its discovered slices, or None to leave them out.
        others: The comparisons in other configurations, of which only the verdicts are listed.
        subtitle: A line of context under the title.
        decision: A recorded decision to show, if any.
        calibration: How to bin the scores for calibration, or None for the default.
        colours: The models' colours as `#rrggbb`. A model without one gets its usual colour.
        gaps: The gaps between groups to show.
        timeline: The metric over time to show, if any.
        slice_metric: The key of a further metric to test the slices on, if any.
    """
    models = [result] if isinstance(result, Evaluation) else [result.baseline, result.candidate]
    colours = [*colours, *map(model_colour, (1, 2))][: len(models)]
    names = [line(model.model, LONGEST_NAME) for model in models]
    findings = discovery.findings if discovery else ()
    notes = [sentence_for_readers(note) for note in result.notes]
    by_name = dict(zip(_distinct_names(models), models, strict=True))
    coloured = dict(zip(by_name, colours, strict=True))
    grouping = next((each.column for each in gaps if each.column in result.group_columns), None)
    parts: dict[str, Any] = {
        "gaps": breakdowns.gap_sections(gaps, coloured),
        "over_time": timeline and breakdowns.time_section(timeline, coloured),
        "raw_scores": breakdowns.raw_score_charts(by_name, grouping),
        "names": names,
        "subtitle": line(subtitle, 2 * LONGEST_NAME),
        "made": f"{datetime.now().astimezone():%Y-%m-%d}",
        "version": version("slicewise"),
        "samples": result.samples,
        "figures": summary.headline_figures(result),
        "warnings": [sentence_for_readers(note.text) for note in result.notes if note.is_warning][
            :_MOST_UP_FRONT
        ],
        "exceptions": [],
        "notes": notes[:_MOST_NOTES],
        "discovery": discovery and search_in_words(result, discovery),
        "findings": explained(result, findings, colours),
        "metrics": tables.metrics_table(result, _MOST_ROWS),
        "slices": tables.slices_table(result, _MOST_ROWS),
        "slices_on": slice_metric and breakdowns.slices_section(result, slice_metric),
        "slice_charts": _slice_charts(result),
        "calibration": _calibration(calibration, models, colours),
        "relations": _relations(models, colours),
        "plots": _plots(models, colours),
        "curves": _curves(models, colours),
        "coverage": _coverage(result),
        "settings": _settings(result, models),
        "task": task_for(result.configuration),
        "primary": result.primary,
        "exact": result.rules.exact,
        "agreement": judge_tables.agreement_table(result),
        "judge": None,
        "decision": _decision(decision, result),
    }
    if isinstance(result, Evaluation):
        parts |= {"verdict": None, "title": f"How {names[0]} does"}
        parts["columns"] = summary.weak_spots(result, findings, colours)
    else:
        parts |= {
            "verdict": result.verdict.outcome,
            "title": verdict_headline(result.verdict.outcome, names[0], names[1], parts["task"]),
            "reason": sentence_for_readers(result.verdict.reason),
            "columns": summary.better_and_worse(result, findings, colours),
            "exceptions": tables.exceptions(result.checks)[:_MOST_UP_FRONT],
            "judge": result.judge and sentence_for_readers(result.judge.summary),
            "checks": tables.checks_table(result.checks, _MOST_ROWS),
            "others": [
                (line(c.configuration), c.verdict.outcome, sentence_for_readers(c.verdict.reason))
                for c in others[:_MOST_NOTES]
            ],
        }
    return template("page.html").render(parts)


def _slice_charts(result: Evaluation | Comparison) -> list[str]:
    """Draw the worst and best few slices for the first page and, if there are more, the worst."""
    task, slices = task_for(result.configuration), result.slices
    if isinstance(result, Comparison):  # the metric says nothing of these, as the table explains
        slices = slices[~slices["slice"].isin(result.slices_of_one_class()["slice"])]

    def drawn(rows: pd.DataFrame) -> str:
        if isinstance(result, Evaluation):
            chart = pass_rate_by_slice(labelled(rows), task.pass_rate_label, result.pass_rate)
        else:
            chart = change_by_slice(labelled(rows), result.primary)
        return chart_image(chart, _WIDTH, 22 * len(rows) + 100)

    if len(slices) <= _MOST_UP_FRONT:
        return [drawn(slices)] if len(slices) else []
    ends = pd.concat([slices.head(_MOST_UP_FRONT - 2), slices.tail(2)])
    return [drawn(ends), drawn(slices.head(_MOST_DRAWN))]


def _calibration(
    settings: CalibrationSettings | None, models: list[Evaluation], colours: list[str]
) -> dict[str, Any] | None:
    names = _distinct_names(models)
    every = {name: model.calibration(settings) for name, model in zip(names, models, strict=True)}
    if not (found := {name: each for name, each in every.items() if each and each.count}):
        return None
    bins = pd.concat(
        each.table.iloc[:: len(each.table) // _MOST_BINS_DRAWN + 1].assign(model=name)
        for name, each in found.items()
    )
    shown = {name: colour for name, colour in zip(names, colours, strict=True) if name in found}
    rows = [
        [name, *(f"{figure:.4f}" for figure in (c.ece, c.noise_floor, c.mce)), f"{c.count:,}"]
        for name, c in found.items()
    ]
    return {
        "chart": chart_image(reliability_curves(bins, shown), 520, 340),
        "table": tables.table(["Model", "ECE", "Noise floor", "MCE", "Scores"], rows, len(rows), 2),
    }


def _relations(models: list[Evaluation], colours: list[str]) -> dict[str, Any] | None:
    names = _distinct_names(models)
    found = [
        pd.DataFrame(model.robustness.to_dict()).assign(model=name)
        for name, model in zip(names, models, strict=True)
        if model.robustness
    ]
    if not found:
        return None
    rows = pd.concat(labelled(each, "relation") for each in found).sort_index(kind="stable")
    chart = violations_by(
        rows.loc[: _MOST_DRAWN - 1], "relation", dict(zip(names, colours, strict=True))
    )
    cells = rows[["relation", "model", "finding", "wavered", "left_out"]].astype(str)
    cells["wrong"] = ["" if pd.isna(n) else f"{n:,.0f}" for n in rows["wrong_both_times"]]
    headers = ["Relation", "Model", "Violations", "Only wavered", "Left out", "Wrong both times"]
    table = tables.table(headers, cells.to_numpy().tolist(), len(cells), _MOST_ROWS, words=3)
    return {"chart": chart_image(chart, _WIDTH), "table": table}


def _plots(models: list[Evaluation], colours: list[str]) -> list[tuple[str, str]]:
    names = _distinct_names(models)
    plots = {
        name: model.plots(next(iter(model.plotted), None))[:_MOST_PLOTS]
        for name, model in zip(names, models, strict=True)
    }
    charts = plot_charts(plots, dict(zip(names, colours, strict=True)))[:_MOST_PLOTS]
    drawn = ((line(title, LONGEST_NAME), chart_image(chart, 400, 300)) for title, chart in charts)
    return [(title, image) for title, image in drawn if len(image) < _MOST_PLOT_BYTES]


def _curves(models: list[Evaluation], colours: list[str]) -> dict[str, Any]:
    by_name = dict(zip(_distinct_names(models), models, strict=True))
    priced = {name: each for name, each in by_name.items() if each.expected_cost}
    return {
        "images": curve_images(by_name, dict(zip(by_name, colours, strict=True))),
        "caption": CAPTION,
        "costs": [f"{name}: {cost_in_words(each)}" for name, each in priced.items()],
    }


def _distinct_names(models: list[Evaluation]) -> list[str]:
    names = [line(model.model, 50) for model in models]
    if len(set(names)) == len(names):
        return names
    return [f"{side} ({name})" for side, name in zip(("baseline", "candidate"), names, strict=True)]


def _coverage(result: Evaluation | Comparison) -> dict[str, Any] | None:
    if (domain := result.rules.coverage) is None or (table := result.coverage()) is None:
        return None
    gaps = table[table["status"] != "covered"].head(_MOST_DRAWN // 2)
    return {
        "words": line(coverage_in_words(table, domain)),
        "chart": chart_image(coverage_gaps(labelled(gaps)), _WIDTH) if len(gaps) else None,
        "table": tables.coverage_table(table, _MOST_ROWS),
    }


def _settings(result: Evaluation | Comparison, models: list[Evaluation]) -> list[tuple[str, str]]:
    rules, settings = result.rules, result.settings
    samples = f"{result.samples:,}"
    if result.weighting is not None:
        samples += f", {result.weighting.label}"
    if result.missing:
        samples += f", and {result.missing:,} with no inference"
    facts = [
        ("Judged as", str(result.configuration)),
        ("Samples", samples),
        ("Samples that fail together", rules.group_by or "Each sample is independent"),
        *((f"Threshold of {m.model}", threshold_text(m.threshold)) for m in models if m.threshold),
    ]
    if costs := costs_in(rules):
        facts.append(("Costs", upper_first(str(costs))))
    if isinstance(result, Comparison):
        facts.append(("Primary metric", result.primary.label))
        facts.append(("Margin", amount(rules.margin, result.primary)))
        width = f"On, at {points(rules.safeguard_width)}"
        facts.append(("Safeguards", width if rules.safeguards else "Turned off by the rules"))
        facts.append(("Resamples and seed", f"{settings.resamples:,} and {settings.seed}"))
    return [(line(name, LONGEST_NAME), line(value)) for name, value in facts]


def _decision(
    decision: DecisionRecord | None, result: Evaluation | Comparison
) -> dict[str, Any] | None:
    if decision is None:
        return None
    sides = (decision.evidence[side] for side in ("dataset", "baseline", "candidate"))
    files = [
        [each["name"], each["sha256"] or "not kept"]
        for side in sides
        if side
        for each in side["files"]
    ]
    remarks = [overrides_in_words(decision.evidence), _beside_this_result(decision, result)]
    return {
        "action": DECIDED[decision.action],
        "day": f"{decision.created_at.astimezone():%Y-%m-%d}",
        "by": line(decision.made_by, LONGEST_NAME),
        "reason": line(decision.reason, 400),
        "remarks": list(filter(None, map(sentence_for_readers, remarks))),
        "whole_reason": decision.reason,
        "files": tables.table(["File", "SHA-256"], files, len(files), _MOST_ROWS, words=2),
    }


def _beside_this_result(decision: DecisionRecord, result: Evaluation | Comparison) -> str:
    """Return a remark if a decision was made on other terms, or recorded another verdict."""
    if differences := differences_in_terms(decision, result):
        return does_not_cover(differences)
    if decision.verdict == result.verdict.outcome:
        return ""
    return (
        f"The verdict on that day was {decision.verdict}, and this report is worked out anew. "
        f"{decision.evidence['why']}"
    )
