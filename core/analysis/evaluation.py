"""One model on one scope."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.calibration import Calibration
from slicewise.core.analysis.judged import Judged, Subject
from slicewise.core.analysis.scope import On, Scope, Slice, SliceBy
from slicewise.core.analysis.weak_slices import slices_against_the_rest
from slicewise.core.arrays import Bools, Ints
from slicewise.core.conditions import Condition
from slicewise.core.data import Outcomes, Status
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.settings import CalibrationSettings, Settings
from slicewise.core.tasks import task_for

_WORST_FIRST = {"weaker": 0, "no clear difference": 1, "stronger": 1, "undecided": 2}


class Evaluation:
    """Every figure is computed when first asked for. `on` takes a slice's name, or a condition."""

    def __init__(
        self,
        subject: Subject,
        scope: Scope,
        settings: Settings,
        *,
        threshold: float | None = None,
        shared: Bools | None = None,
        like: Outcomes | None = None,
    ) -> None:
        """`shared` and `like` hold a model to the samples and conventions of another."""
        outcomes = subject.outcomes
        inferred = outcomes.status == Status.INFERRED
        self._subject = subject
        self._lacking = scope.samples[~inferred[scope.samples]]
        self._scope = scope.keeping(inferred if shared is None else inferred & shared)
        self._groups = scope.groups(settings.group_by)
        self._task = task_for(outcomes.configuration)
        if not len(self._scope.samples):
            raise SlicewiseError(
                f"{quoted(subject.name)} has no inference for any sample that is to be scored. "
                "Upload its inferences, or choose another suite."
            )
        given = (t for t in (threshold, settings.threshold, subject.threshold) if t is not None)
        card = self._task.scorecard(outcomes, self._scope.samples, next(given, None), like)
        self._judged = Judged(scope.dataset, card)

        self.model = subject.name
        self.task = self._task.name
        self.configuration = outcomes.configuration
        self.settings = settings
        self.threshold = card.threshold
        self.ious = card.judged_ious  # those at which calibration can be asked for
        self.pass_iou = card.pass_iou  # the one at which objects pass
        self.samples = len(self._scope.samples)
        self.missing = len(self._lacking)  # samples with no inference, or a failed one

    @cached_property
    def values(self) -> dict[str, float | None]:
        """Each metric's value, the primary one first. None where it is undefined."""
        return self._judged.values(self._scope.samples, self._keys)

    @property
    def pass_rate(self) -> float | None:
        """The share of units that pass."""
        samples = self._scope.samples
        units = self._judged.units[samples].sum()
        return float(self._judged.passed[samples].sum() / units) if units else None

    @cached_property
    def metrics(self) -> pd.DataFrame:
        rows = [(m.key, m.label, self.values[m.key]) for m in self._judged.card.metrics]
        return pd.DataFrame(rows, columns=["metric", "label", "value"]).astype({"value": float})

    @cached_property
    def slices(self) -> pd.DataFrame:
        """The slices, weakest first, each tested against the rest of the samples."""
        return self._slice_table(self._scope.slices)

    def slices_by(self, slice_by: SliceBy) -> pd.DataFrame:
        """The same for one slice per value of other columns."""
        return self._slice_table(tuple(self._scope.split(slice_by)))

    def metrics_by_slice(self, slice_by: SliceBy = ()) -> pd.DataFrame:
        """Every metric on each slice, or on one slice per value of other columns."""
        slices = self._scope.split(slice_by) if slice_by else self._scope.slices
        rows = [
            (each.name, len(each.samples), *self._judged.values_of(each, self._keys).values())
            for each in slices
        ]
        table = pd.DataFrame(rows, columns=["slice", "samples", *self._keys])
        return table.astype(dict.fromkeys(self._keys, float))

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        """The condition of each slice that `slices_by` names."""
        return self._scope.conditions_by(slice_by)

    def per_class(self, on: On = None) -> pd.DataFrame:
        judged, samples = self._on(on)
        return judged.card.per_class(samples)

    def confusion(self, on: On = None) -> pd.DataFrame:
        """The count of each pair of true and predicted class that occurs."""
        judged, samples = self._on(on)
        return judged.card.confusion(samples)

    def error_types(self, on: On = None) -> pd.DataFrame | None:
        """Each type's misses, false alarms and cost in AP. None for a task that has no AP."""
        judged, samples = self._on(on)
        return judged.card.error_types(samples)

    def precision_recall(self, on: On = None, *, iou: float | None = None) -> pd.DataFrame | None:
        """Each class's precision at 101 recalls. None for a task that has no AP."""
        judged, samples = self._on(on)
        return judged.card.curves(samples, iou)

    def failures(self, on: On = None) -> pd.DataFrame:
        """The units that fail, with their samples' metadata."""
        judged, samples = self._on(on)
        card, units = judged.card, judged.units_in(samples, ~judged.card.passed)
        parts = card.describe_truth(units), card.describe_answers(units)
        return self._judged.listing(card.unit_sample[units], *parts)

    def calibration(
        self, settings: CalibrationSettings | None = None, on: On = None
    ) -> Calibration | None:
        """None if the model gives no probabilities."""
        judged, samples = self._on(on)
        settings, card = settings or CalibrationSettings(), judged.card
        confidences = card.confidences(settings.iou)
        if confidences is None:
            return None
        chosen = judged.marks(samples)
        return Calibration(confidences, chosen, card.classes, settings, seed=self.settings.seed)

    @cached_property
    def notes(self) -> list[str]:
        """What was guessed, derived or left out."""
        dataset, card = self._scope.dataset, self._judged.card
        notes = [*dataset.info["notes"], *card.notes, *self._subject.notes, *self._scope.notes]
        if caveat := facts_of(dataset).caveat(each.objects for each in self._scope.slices):
            notes.append(caveat)
        if self.missing:
            notes.append(
                f"{quoted(self.model)} has no inference for {counted(self.missing, 'sample')}, "
                f"such as {examples(dataset.ids[self._lacking[:6]])}. They are not scored."
            )
        if empty := self._subject.outcomes.info["empty"]:
            notes.append(
                f"{quoted(self.model)} has no output for {counted(empty, 'sample')}, read as "
                "'found nothing'. If it never ran on them, say so (--partial)."
            )
        if self.threshold and self.threshold.origin == "best F1 on this data":
            notes.append(
                f"The threshold of {quoted(self.model)}, {self.threshold.value:g}, was chosen on "
                "this data for the best F1. Give the one it is deployed with (--threshold)."
            )
        return list(
            dict.fromkeys([*notes, *(f"Undefined: {gap}" for gap in self._undefined(self.values))])
        )

    def to_dict(self, calibration: CalibrationSettings | None = None) -> dict[str, Any]:
        """What `slicewise evaluate --json` prints."""
        calibrated = self.calibration(calibration)
        slices, undefined_for = [], defaultdict(list)
        tests = self._tests(self._scope.slices).drop(columns=["slice", "samples"])
        for each, test in zip(self._scope.slices, json_rows(tests), strict=True):
            values = self._judged.values_of(each, self._keys)
            slices.append(
                {"name": each.name, "where": dict(each.where), "samples": len(each.samples)}
                | {"metrics": values, **test}
            )
            only_here = {key: v for key, v in values.items() if self.values[key] is not None}
            for gap in self._undefined(only_here) if len(each.samples) else ():
                undefined_for[gap].append(each.name)
        notes = self.notes + [
            f"Undefined for {names[0]}{_and_others(names)}: {gap}"
            for gap, names in undefined_for.items()
        ]
        return {
            "task": self.task,
            "configuration": self.configuration.to_dict(),
            "model": self.model,
            "samples": self.samples,
            "missing": self.missing,
            "threshold": self.threshold and self.threshold.value,
            "metrics": self.values,
            "calibration": calibrated.to_dict() if calibrated else _NO_CALIBRATION | {"bins": []},
            "slices": slices,
            "notes": notes,
        }

    def _on(self, on: On) -> tuple[Judged, Ints]:
        chosen = self._scope.slice_of(on)
        return self._judged.within(chosen), chosen.samples

    @property
    def _keys(self) -> list[str]:
        return [metric.key for metric in self._judged.card.metrics]

    def _undefined(self, values: dict[str, float | None]) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for metric in self._judged.card.metrics:
            if values.get(metric.key, 0) is None:
                by_reason.setdefault(metric.undefined_when, []).append(metric.key)
        return [f"{', '.join(keys)}; {why}." for why, keys in by_reason.items()]

    def _tests(self, slices: tuple[Slice, ...]) -> pd.DataFrame:
        return slices_against_the_rest(self._judged, self._scope.samples, slices, self._groups)

    def _slice_table(self, slices: tuple[Slice, ...]) -> pd.DataFrame:
        table, primary = self._tests(slices), self._keys[0]
        values = [self._judged.values_of(each, [primary])[primary] for each in slices]
        table.insert(2, "value", np.array(values, dtype=float))
        order = np.lexsort((table["pass_rate"], table["status"].map(_WORST_FIRST)))
        return table.iloc[order].reset_index(drop=True)


_NO_CALIBRATION = {"ece": None, "mce": None, "noise_floor": None, "count": 0}


def _and_others(names: list[str]) -> str:
    return f" and {counted(len(names) - 1, 'other slice')}" if len(names) > 1 else ""


def json_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
