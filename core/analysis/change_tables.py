"""The tables in which a `Comparison` sets two models side by side."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import On, Slice
from slicewise.core.analysis.scoring.scored_model import ScoredModel
from slicewise.core.analysis.verdict.margins import SliceChange
from slicewise.core.tasks.metrics import Metric

_WORST_FIRST = {"worse": 0, "undecided": 1, "no worse": 2, "better": 3}
_CHANGE_COLUMNS = ["baseline", "candidate", "change", "low", "high"]


def metric_table(metrics: Sequence[Metric], changes: Sequence[Change]) -> pd.DataFrame:
    """Return a row for each metric and its change."""
    rows = [
        (metric.key, metric.label, *_figures(change))
        for metric, change in zip(metrics, changes, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["metric", "label", *_CHANGE_COLUMNS])
    return table.astype(dict.fromkeys(_CHANGE_COLUMNS, float))


def worst_first(tested: Sequence[SliceChange]) -> list[SliceChange]:
    """Sort slices by their status, and then by their change."""

    def badness(each: SliceChange) -> tuple[int, float]:
        change, sign = each.evidence.change.value, 1 if each.metric.higher_is_better else -1
        return _WORST_FIRST[each.status], np.inf if change is None else sign * change

    return sorted(tested, key=badness)


def slice_table(tested: Sequence[SliceChange], required: Collection[str]) -> pd.DataFrame:
    """Return a row for each slice, the worst first, given the names of the required ones."""
    rows = [
        (
            each.slice.name,
            each.status,
            len(each.slice.samples),
            *_figures(each.evidence.change),
            each.flips.units,
            each.flips.broken,
            each.flips.fixed,
            each.more_samples,
            each.slice.name in required,
            each.margin,
        )
        for each in worst_first(tested)
    ]
    counts = ["units", "broken", "fixed", "more_samples", "required", "margin"]
    table = pd.DataFrame(rows, columns=["slice", "status", "samples", *_CHANGE_COLUMNS, *counts])
    return table.astype(dict.fromkeys(_CHANGE_COLUMNS, float) | {"more_samples": "Int64"})


def reported_table(baseline: ScoredModel, candidate: ScoredModel) -> pd.DataFrame:
    """Return a row for each slice and metric that the user's own code gave for either model."""
    old, new = baseline.reported, candidate.reported
    new_values, old_values = (
        each.table.set_index(["slice", "metric"])["value"] for each in (new, old)
    )
    rows = []
    for name, key in dict.fromkeys([*new_values.index, *old_values.index]):
        before, after, metric = old.value(name, key), new.value(name, key), new.metric(key)
        change = None if before is None or after is None else after - before
        reading = ""
        if change and metric.directed:
            reading = "better" if (change > 0) == metric.higher_is_better else "worse"
        values = old_values.get((name, key)), new_values.get((name, key))
        rows.append((name, key, *values, change, reading))
    return pd.DataFrame(
        rows,
        columns=["slice", "metric", "baseline", "candidate", "change", "reading"],
        dtype=object,
    )


def class_table(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Join two models' metrics by class, with the largest loss in the first metric first."""
    keys = list(old.columns[2:])
    table = old.merge(new, on=["class", "count"], how="outer", suffixes=("_old", "_new"))
    columns = {"class": table["class"], "count": table["count"]}
    for key in keys:
        before, after = table[f"{key}_old"], table[f"{key}_new"]
        columns |= {f"baseline {key}": before, f"candidate {key}": after}
        columns[f"{key} change"] = after - before
    return pd.DataFrame(columns).sort_values(f"{keys[0]} change", kind="stable", ignore_index=True)


def flipped_units(
    whole: Pair, chosen: Slice, way: Literal["broken", "fixed", "flaky"]
) -> pd.DataFrame:
    """List the units of a slice that changed in one way, with both models' answers."""
    pair = whole.within(chosen)
    judged, old, new = pair.baseline, pair.baseline.card, pair.candidate.card
    flipped = (old.passed != new.passed) & (old.passed if way == "broken" else new.passed)
    if pair.flaky is not None:
        flipped = pair.flaky if way == "flaky" else flipped & ~pair.flaky
    units = judged.units_in(chosen.samples, flipped)
    return judged.listing(
        old.unit_sample[units],
        old.describe_truth(units),
        old.describe_answers(units).add_prefix("baseline "),
        new.describe_answers(units).add_prefix("candidate "),
    )


def own_alarms(model: ScoredModel, other: ScoredModel, on: On) -> pd.DataFrame | None:
    """List the false alarms of `model` that `other` does not share."""
    judged, samples = model.on(on)
    alarms = judged.alarms(other.on(on)[0], samples)
    if alarms is None:
        return None
    own = alarms[~alarms["shared"]].drop(columns=["shared", "marginal"])
    return judged.listing(own["sample"].to_numpy(), own.drop(columns="sample"))


def _figures(change: Change) -> tuple[float | None, ...]:
    return change.baseline, change.candidate, change.value, change.low, change.high
