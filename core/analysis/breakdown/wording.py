"""Gaps and other breakdowns as text, worded the same on every screen, in the shell and reports."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from slicewise.core.analysis.breakdown.figures import CALIBRATION_ERROR
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    NO_INTERVAL,
    interval_text,
    signed_text,
    value_text,
)
from slicewise.core.phrases import examples, quoted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.tasks.metrics import Metric

Row = Mapping[Any, Any]
INTERVAL = "95% interval"
_SCORE_ENDS = "score_lo", "score_hi"


def figure_text(value: float | None, metric: Metric) -> str:
    """Format a group's figure. A rate has two decimals, so that it adds up with the gaps."""
    return value_text(value, replace(metric, decimals=max(metric.decimals, 2)))


def size_text(size: float, metric: Metric) -> str:
    """Format the size of a gap, without its unit. That of a rate is in points."""
    return signed_text(abs(size), metric).removeprefix("+")


def gap_text(size: float, metric: Metric) -> str:
    """Format the size of a gap, with its unit."""
    return size_text(size, metric) + metric.unit


def between_in_words(gaps: Gaps, higher: str, lower: str) -> str:
    """Name two values, each with the last model's figure."""
    first, second = (
        f"{quoted(value)} ({figure_text(gaps.figures_of(value)[-1], gaps.metric)})"
        for value in (higher, lower)
    )
    return f"{first} and {second}"


def growth_in_words(row: Row, metric: Metric) -> str:
    """Say how a gap went from the baseline to the candidate, from a row of `Gaps.pairs`."""
    before, after = size_text(row["baseline"], metric), gap_text(row["candidate"], metric)
    if not row["change"]:
        return f"stays at {after}"
    words = f"goes from {before} to {after}, a change of {signed_text(row['change'], metric)}"
    if pd.notna(row["low"]):
        words += f" (likely {interval_text(row['low'], row['high'], metric)})"
    return words


def why_no_gap(gaps: Gaps) -> str:
    """Say why there is no gap, in a clause."""
    name = gaps.metric.in_sentence
    if gaps.undefined:
        return f"one model's {name} is undefined for {examples(gaps.undefined, 3)}"
    return (
        f"{name} can be measured for fewer than two values of {gaps.column}, as each takes "
        f"{LEAST_GROUPS} independent groups of the samples that it rests on"
    )


def gaps_in_words(gaps: Gaps) -> str:
    """Sum up the widest gap and, with two models, how the gaps changed."""
    if (widest := gaps.widest) is None:
        return f"There is no gap to show: {why_no_gap(gaps)}."
    metric, between = gaps.metric, between_in_words(gaps, *gaps.extremes())
    subject = f"The gap in {metric.in_sentence} by {gaps.column}"
    if not gaps.is_paired:
        words = f"{subject} is {gap_text(widest['value'], metric)}"
        if pd.notna(widest["low"]):
            words += f" (likely {_range(widest, '', metric, are_gaps=True)})"
        return f"{words}, between {between}."
    words = f"{subject} {growth_in_words(widest, metric)}. It is now between {between}."
    wider = gaps.pairs[gaps.pairs["status"] == "wider"]
    if len(gaps.pairs) > 1 and len(wider):
        verb = "is" if len(wider) == 1 else "are"
        words += f" Of {len(gaps.pairs):,} pairs, {len(wider):,} {verb} shown to be further apart."
    if levelling := levelling_in_words(gaps):
        words += f" It is narrower, but {levelling}."
    return words


def levelling_in_words(gaps: Gaps) -> str:
    """Say in a clause that a gap narrowed at the cost of the best group. Empty if it did not."""
    if (best := gaps.levelled_down) is None:
        return ""
    old, new = (figure_text(each, gaps.metric) for each in gaps.figures_of(best))
    return f"{quoted(best)}, where the baseline did best, got worse: from {old} to {new}"


def caveats_in_words(gaps: Gaps) -> str:
    """Say which values no gap counts, and what else a reader must know. It may be empty."""
    sentences = []
    if gaps.left_out:
        sentences.append(
            f"* Left out of the gaps, with under {LEAST_GROUPS} independent groups of the samples "
            f"that the figure rests on: {examples(gaps.left_out)}."
        )
    if gaps.metric.reads_high or gaps.metric is CALIBRATION_ERROR:
        sentences.append(
            f"{gaps.metric.label} reads high on few samples, so small groups stand out."
        )
    return " ".join(sentences)


def figure_cells(row: Row, metric: Metric, *, are_gaps: bool = False) -> dict[str, str]:
    """Format a row's figures, by the headers of their columns.

    Args:
        row: A row of a table like `Gaps.groups` or `Gaps.pairs`.
        metric: The metric.
        are_gaps: Whether its figures are gaps, and not values of the metric.
    """
    text = size_text if are_gaps else figure_text
    if "value" in row:
        header = "Gap" if are_gaps else "Value"
        interval = _range(row, "", metric, are_gaps=are_gaps)
        return {header: text(row["value"], metric), INTERVAL: interval}
    cells = {side.capitalize(): text(row[side], metric) for side in ("baseline", "candidate")}
    # A line has no room for the baseline's interval too, which the chart and the download have.
    if (interval := _range(row, "candidate_", metric, are_gaps=are_gaps)) != NO_INTERVAL:
        cells["Candidate"] += f" ({interval.replace('%', '')})"
    interval = interval_text(row["low"], row["high"], metric)
    return cells | {"Change": signed_text(row["change"], metric), INTERVAL: interval}


def groups_as_text(gaps: Gaps) -> pd.DataFrame:
    """Return `Gaps.groups` for display. A value that is left out is marked with a star."""
    return pd.DataFrame(
        {"Group": row["group"] + (" *" if row["left_out"] else "")}
        | {"Samples": f"{row['samples']:,}"}
        | figure_cells(row, gaps.metric)
        for row in gaps.groups.to_dict("records")
    )


def pairs_as_text(gaps: Gaps) -> pd.DataFrame:
    """Return `Gaps.pairs` for display."""
    return pd.DataFrame(
        {"Between": f"{row['higher']} vs {row['lower']}"}
        | ({"Status": row["status"]} if gaps.is_paired else {})
        | figure_cells(row, gaps.metric, are_gaps=True)
        for row in gaps.pairs.to_dict("records")
    )


def periods_as_text(periods: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Return `Timeline.table` for display."""
    return pd.DataFrame(
        {"Period": row["period"], "Samples": f"{row['samples']:,}"} | figure_cells(row, metric)
        for row in periods.to_dict("records")
    )


def slices_as_text(slices: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Return `Evaluation.slices_on` for display."""
    return pd.DataFrame(
        {"Slice": row["slice"], "Against the rest": row["status"], "Samples": f"{row['samples']:,}"}
        | figure_cells(row, metric)
        | {
            "Gap": signed_text(row["gap"], metric),
            "Gap's interval": interval_text(row["gap_low"], row["gap_high"], metric),
        }
        for row in slices.to_dict("records")
    )


def _range(row: Row, prefix: str, metric: Metric, *, are_gaps: bool) -> str:
    text = size_text if are_gaps else figure_text
    low, high = row[f"{prefix}low"], row[f"{prefix}high"]
    return NO_INTERVAL if pd.isna(low) else f"{text(low, metric)} to {text(high, metric)}"


def outcome_rates_as_text(rates: pd.DataFrame) -> pd.DataFrame:
    """Return `Evaluation.outcome_rates` for display."""
    return pd.DataFrame(
        {
            "Group": row["group"],
            "Score": " to ".join(dict.fromkeys(f"{row[end]:.4g}" for end in _SCORE_ENDS)),
            "Count": f"{row['count']:,}",
            "Outcome rate": value_text(row["rate"], A_RATE),
            INTERVAL: " to ".join(value_text(row[end], A_RATE) for end in ("low", "high")),
        }
        for row in rates.to_dict("records")
    )
