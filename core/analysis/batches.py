"""A batch against its reference, input by input."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pandas as pd

from slicewise.core.batch import LOG, Batch, MetricSpec, Output, keyed, misses_target, with_dropped
from slicewise.core.tasks.metrics import Metric

_WORST_FIRST = ["now fails", "broken", "fails", "not run", "worse", "changed", "new"]
_WORST_FIRST += ["same", "better", "fixed"]
IDENTICAL = "identical"
_STALE = [("", "from another commit")]


@dataclass(frozen=True, slots=True)
class Sides:
    reference: Output | None
    own: Output


def paired(reference: Batch | None, batch: Batch) -> dict[str, Sides]:
    """Where the reference ran an input just once, every run of that input is held against it."""
    theirs = keyed(reference.outputs) if reference else {}
    counts = Counter(each.input for each in theirs.values())
    only = {each.input: each for each in theirs.values() if counts[each.input] == 1}
    return {
        key: Sides(other if other and other.finished else None, own)
        for key, own in keyed(batch.outputs).items()
        for other in [theirs.get(key) or only.get(own.input)]
    }


def missed_targets(output: Output, metrics: Sequence[MetricSpec]) -> list[str]:
    return [
        each.label
        for each in metrics
        if each.target is not None and (value := output.number(each.key)) is not None
        if misses_target(value, each.target, higher_is_better=not each.smaller_is_better)
    ]


def changes(reference: Batch | None, batch: Batch, metric: Metric | None) -> pd.DataFrame:
    """The worst first. An input is broken or fixed by any target, and worse by this metric."""
    rows = []
    for key, sides in paired(reference, batch).items():
        old, new = (
            each.number(metric.key) if metric and each and not each.failure else None
            for each in (sides.reference, sides.own)
        )
        change = None if old is None or new is None else 0.0 if old == new else new - old
        sign = 1 if metric and metric.higher_is_better else -1
        gain = sign * (change or 0)
        status = _flip(sides, batch.metrics) or _direction(gain, metric)
        missed = ", ".join(missed_targets(sides.own, batch.metrics))
        badness = _WORST_FIRST.index(status), gain, sign * (new or 0)
        rows.append((badness, (key, status, old, new, change, missed, sides.own.failure or "")))
    columns = ["input", "status", "reference", "value", "change", "missed", "failure"]
    table = pd.DataFrame([row for _, row in sorted(rows, key=lambda row: row[0])], columns=columns)
    return table.astype(dict.fromkeys(columns[2:5], float))


def _flip(sides: Sides, metrics: Sequence[MetricSpec]) -> str | None:
    old, new = sides.reference, sides.own
    if not new.finished:
        return "not run"
    if new.failure:
        return "now fails" if old and not old.failure else "fails"
    if old is None:
        return "new"
    passed, passes = (not (each.failure or missed_targets(each, metrics)) for each in (old, new))
    return None if passed == passes else "fixed" if passes else "broken"


def _direction(gain: float, metric: Metric | None) -> str:
    if not gain:
        return "same"
    return "changed" if not (metric and metric.directed) else "better" if gain > 0 else "worse"


def bit_accuracy(reference: Batch, batch: Batch, ignored: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each output file, from the manifests. What cannot be compared is no match."""
    patterns = [LOG, *batch.ignored, *ignored]
    rows = [
        (key, *each)
        for key, sides in paired(reference, with_dropped(batch, reference)).items()
        for each in (_STALE if batch.is_stale(sides.own) else _file_statuses(sides, patterns))
    ]
    table = pd.DataFrame(rows, columns=["input", "file", "status"])
    return table.sort_values("status", key=lambda each: each == IDENTICAL, kind="stable")


def _file_statuses(sides: Sides, ignored: Sequence[str]) -> Iterator[tuple[str, str]]:
    old, new = sides.reference, sides.own
    if not new.finished or new.failure:
        yield "", "run failed" if new.finished else "not run"
    elif old is None or old.failure:
        yield "", "no reference"
    else:
        if old.input_digest != new.input_digest:
            yield "", "input differs"
        for name in sorted(old.files | new.files):
            if not any(fnmatchcase(name, each) for each in ignored):
                yield name, file_status(old, new, name)


def file_status(old: Output, new: Output, name: str) -> str:
    if name in old.files and name in new.files:
        return IDENTICAL if old.files[name] == new.files[name] else "differs"
    return "missing" if name in old.files else "added"


def by_setting(batch: Batch, setting: str, key: str, others: Sequence[str]) -> pd.DataFrame:
    """A metric on each run, beside one setting and, as `with`, the values of the others."""
    rows = [
        (
            each.input,
            each.settings[setting],
            ", ".join(f"{name}={each.settings.get(name)}" for name in others if name != setting),
            value if value is not None and math.isfinite(value) and not each.failure else None,
        )
        for each in batch.outputs
        if setting in each.settings
        for value in [each.number(key)]
    ]
    table = pd.DataFrame(rows, columns=["input", "setting", "with", "value"])
    is_numeric = table["setting"].dtype.kind in "if"
    return table.astype({"value": float}).assign(
        setting=table["setting"] if is_numeric else table["setting"].map(str)
    )
