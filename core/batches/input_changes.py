"""Comparing a batch with its reference input by input, on metrics and on output files."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import pandas as pd

from slicewise.core.batches.batch import LOG, Batch, Output, keyed, with_dropped
from slicewise.core.batches.intake import configuration_of, inferences_of
from slicewise.core.tasks.batches import Pipeline
from slicewise.core.tasks.metrics import Metric

_WORST_FIRST = ["now fails", "broken", "fails", "not run", "worse", "changed", "new"]
_WORST_FIRST += ["same", "better", "fixed"]
IDENTICAL = "identical"
_STALE = [("", "from another commit")]


@dataclass(frozen=True, slots=True)
class Sides:
    """One run of a batch, and the reference's finished run to compare it with, if there is one."""

    reference: Output | None
    own: Output


def paired(reference: Batch | None, batch: Batch) -> dict[str, Sides]:
    """Pair each output of `batch` with that of `reference`, under the keys that `keyed` gives.

    Where the reference ran an input just once, every run of that input is paired with that one.
    """
    theirs = keyed(reference.outputs) if reference else {}
    counts = Counter(each.input for each in theirs.values())
    only = {each.input: each for each in theirs.values() if counts[each.input] == 1}
    pairs = {}
    for key, own in keyed(batch.outputs).items():
        other = theirs.get(key) or only.get(own.input)
        pairs[key] = Sides(other if other and other.finished else None, own)
    return pairs


def changes(reference: Batch | None, batch: Batch, metric: Metric | None) -> pd.DataFrame:
    """Return a table of how each input changed from the reference, the worst first.

    Args:
        reference: The batch to compare with, or None.
        batch: The batch. Its targets decide whether an input is "broken" or "fixed".
        metric: The metric to show, which decides whether any other input is "worse" or "better".

    Returns:
        The columns input, status, reference, value, change, missed (targets) and failure.
    """
    task = Pipeline(configuration_of(batch, reference or batch))
    passed_before = _checked(task, reference or batch)["passed"].to_dict()
    checked = _checked(task, batch)
    passes, misses = checked["passed"].to_dict(), checked["missed"].to_dict()
    rows = []
    for key, sides in paired(reference, batch).items():
        old, new = (
            each.number(metric.key) if metric and each and not each.failure else None
            for each in (sides.reference, sides.own)
        )
        change = None
        if old is not None and new is not None:
            change = 0.0 if old == new else new - old  # inf - inf would be NaN
        sign = 1 if metric and metric.higher_is_better else -1
        gain = sign * (change or 0)
        status = _flip(sides, passed_before, passes) or _direction(gain, metric)
        missed = misses.get(sides.own.identity, "")
        badness = _WORST_FIRST.index(status), gain, sign * (new or 0)
        rows.append((badness, (key, status, old, new, change, missed, sides.own.failure or "")))
    columns = ["input", "status", "reference", "value", "change", "missed", "failure"]
    table = pd.DataFrame([row for _, row in sorted(rows, key=lambda row: row[0])], columns=columns)
    return table.astype(dict.fromkeys(columns[2:5], float))


def for_single_inputs(metric: Metric, *batches: Batch) -> Metric:
    """Return a metric as it is shown for one input: as a count, if the code only returns integers.

    Its mean over inputs is no whole number, so the task's own metric stays as it is.
    """
    values = [
        each.metrics[metric.key]
        for batch in batches
        for each in batch.outputs
        if each.number(metric.key) is not None
    ]
    is_count = values and metric.scale == 1 and all(isinstance(each, int) for each in values)
    return replace(metric, kind="count") if is_count and metric.kind == "number" else metric


def _checked(task: Pipeline, batch: Batch) -> pd.DataFrame:
    """Return what the task makes of each finished output, indexed by the output's identity."""
    inferences, outputs = inferences_of(batch), keyed(batch.outputs)
    identities = [outputs[key].identity for key in inferences.ids]
    return task.check_targets(inferences.rows).set_axis(identities)


def _flip(
    sides: Sides, passed_before: Mapping[Hashable, bool], passes: Mapping[Hashable, bool]
) -> str | None:
    """Return the status of an input that failed, is new, was not run or flipped, and else None."""
    old, new = sides.reference, sides.own
    if not new.finished:
        return "not run"
    if new.failure:
        return "now fails" if old and not old.failure else "fails"
    if old is None:
        return "new"
    if passed_before[old.identity] == passes[new.identity]:
        return None
    return "fixed" if passes[new.identity] else "broken"


def _direction(gain: float, metric: Metric | None) -> str:
    if not gain:
        return "same"
    if not (metric and metric.directed):
        return "changed"
    return "better" if gain > 0 else "worse"


def bit_accuracy(reference: Batch, batch: Batch, ignored: Sequence[str] = ()) -> pd.DataFrame:
    """Compare each output file with the reference's, by the hashes in their manifests.

    Args:
        reference: The batch to compare with.
        batch: The batch.
        ignored: Patterns of the files to leave out, besides the log and those the batch ignores.

    Returns:
        The columns input, file and status, with identical files last. An input that cannot be
        compared has a row with no file, and does not count as identical.
    """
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
    """Return whether the file `name` is "identical", "differs", is "missing" or was "added"."""
    if name in old.files and name in new.files:
        return IDENTICAL if old.files[name] == new.files[name] else "differs"
    return "missing" if name in old.files else "added"


def by_setting(batch: Batch, setting: str, key: str, others: Sequence[str]) -> pd.DataFrame:
    """Return a metric on each run that has a setting, to plot one against the other.

    Args:
        batch: The batch.
        setting: The setting's dotted name.
        key: The metric's key.
        others: The settings whose values are written in the column `with`.

    Returns:
        The columns input, setting, with and value. A failed or infinite value is NaN.
    """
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
