"""Two models on one scope."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from slicewise.core.analysis.change import Change, Flips, Pair, PairedSamples
from slicewise.core.analysis.evaluation import Evaluation, json_rows
from slicewise.core.analysis.judged import Subject
from slicewise.core.analysis.scope import On, Scope, Slice, SliceBy
from slicewise.core.analysis.verdict import Correction, SliceChange, Verdict, decide, statuses
from slicewise.core.data import Status
from slicewise.core.errors import SlicewiseError
from slicewise.core.settings import CalibrationSettings, Settings
from slicewise.core.stats.multiple import benjamini_hochberg, holm

_WORST_FIRST = {"worse": 0, "undecided": 1, "no worse": 2, "better": 3}
_CHANGE_COLUMNS = ["baseline", "candidate", "change", "low", "high"]


class Comparison:
    """Both models are scored on the samples that both have an inference for.

    Every figure is computed when first asked for. `on` takes a slice's name, or a condition.
    """

    def __init__(
        self, baseline: Subject, candidate: Subject, scope: Scope, settings: Settings
    ) -> None:
        old, new = baseline.outcomes, candidate.outcomes
        shared = (old.status == Status.INFERRED) & (new.status == Status.INFERRED)
        if not shared[scope.samples].any():
            raise SlicewiseError(
                "The two models have inferences for no sample in common, so they cannot be "
                "compared. Run both on the same samples."
            )
        self.settings = settings
        self.configuration = new.configuration
        self.baseline = Evaluation(
            baseline, scope, settings, threshold=settings.baseline_threshold, shared=shared
        )
        self.candidate = Evaluation(
            candidate,
            scope,
            settings,
            threshold=settings.candidate_threshold,
            shared=shared,
            like=old,
        )
        self.task = self.candidate.task
        self._scope = scope.keeping(shared)
        self.samples = len(self._scope.samples)
        self.missing = len(scope.samples) - self.samples  # samples that either model lacks
        self._pair = Pair(
            baseline=self.baseline._judged,
            candidate=self.candidate._judged,
            differs=old.fingerprints != new.fingerprints,
            groups=scope.groups(settings.group_by),
            settings=settings,
        )
        theirs = self._pair.candidate.card.metrics
        self._metrics = [metric for metric in self._pair.baseline.card.metrics if metric in theirs]

    @cached_property
    def verdict(self) -> Verdict:
        whole, *slices = self._tested
        return decide(
            whole,
            slices,
            metric=self._metrics[0],
            margin=self.settings.margin,
            missing=self.missing,
            must_pass=self.must_pass[["case", "baseline", "candidate"]].itertuples(index=False),
        )

    @cached_property
    def must_pass(self) -> pd.DataFrame:
        """Each model's mistakes on each test case in which the candidate may make none."""
        old, new = self._pair.baseline, self._pair.candidate
        rows = [
            (each.name, len(each.samples), old.faults(each), new.faults(each))
            for each in self._scope.must_pass
        ]
        return pd.DataFrame(rows, columns=["case", "samples", "baseline", "candidate"])

    @property
    def change(self) -> Change:
        """The change in the primary metric."""
        return self._tested[0].evidence.change

    @cached_property
    def flips(self) -> Flips:
        return self._whole.flips

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Every metric side by side, with the paired interval of its change."""
        others = [each.change for each in self._whole.evidence(self._metrics[1:])]
        rows = [
            (metric.key, metric.label, *_figures(change))
            for metric, change in zip(self._metrics, [self.change, *others], strict=True)
        ]
        table = pd.DataFrame(rows, columns=["metric", "label", *_CHANGE_COLUMNS])
        return table.astype(dict.fromkeys(_CHANGE_COLUMNS, float))

    @cached_property
    def slices(self) -> pd.DataFrame:
        """The slices that the verdict rests on, worst first."""
        return self._slice_table(self._tested[1:])

    def slices_by(self, slice_by: SliceBy) -> pd.DataFrame:
        """The same for one slice per value of other columns. They leave the verdict alone."""
        return self._slice_table(self._test(self._scope.split(slice_by), benjamini_hochberg))

    def broken(self, on: On = None) -> pd.DataFrame:
        """The units that the baseline passes and the candidate fails."""
        return self._flipped("broken", on)

    def fixed(self, on: On = None) -> pd.DataFrame:
        """The units that the baseline fails and the candidate passes."""
        return self._flipped("fixed", on)

    def new_false_alarms(self, on: On = None) -> pd.DataFrame | None:
        """The candidate's false alarms that the baseline lacks. None if the task has none."""
        return self._own_alarms(self.candidate, self.baseline, on)

    def removed_false_alarms(self, on: On = None) -> pd.DataFrame | None:
        return self._own_alarms(self.baseline, self.candidate, on)

    def error_types(self, on: On = None) -> pd.DataFrame | None:
        """Both models' misses and false alarms by type, and each type's cost in AP."""
        old, new = (model.error_types(on) for model in (self.baseline, self.candidate))
        if old is None or new is None:
            return None
        named, figures = old[["type", "meaning"]], old.columns[2:]
        sides = old[figures].add_prefix("baseline "), new[figures].add_prefix("candidate ")
        return pd.concat([named, *sides], axis=1)

    def per_class(self, on: On = None) -> pd.DataFrame:
        """Each class's metrics for both models, the largest loss in the first one first."""
        old, new = (model.per_class(on) for model in (self.baseline, self.candidate))
        keys = list(old.columns[2:])
        table = old.merge(new, on=["class", "count"], how="outer", suffixes=("_old", "_new"))
        columns = {"class": table["class"], "count": table["count"]}
        for key in keys:
            before, after = table[f"{key}_old"], table[f"{key}_new"]
            columns |= {f"baseline {key}": before, f"candidate {key}": after}
            columns[f"{key} change"] = after - before
        return pd.DataFrame(columns).sort_values(
            f"{keys[0]} change", kind="stable", ignore_index=True
        )

    @cached_property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.baseline.notes, *self.candidate.notes]))

    def to_dict(self, calibration: CalibrationSettings | None = None) -> dict[str, Any]:
        """What `slicewise compare --json` prints."""
        whole, *slices = self._tested
        new, removed = self.new_false_alarms(), self.removed_false_alarms()
        flips = asdict(self.flips)
        if new is not None and removed is not None:
            flips |= {"new_false_alarms": len(new), "removed_false_alarms": len(removed)}
        return {
            "task": self.task,
            "verdict": self.verdict.outcome,
            "reason": self.verdict.reason,
            "samples": self.samples,
            "missing": self.missing,
            "settings": asdict(self.settings),
            "baseline": self.baseline.to_dict(calibration),
            "candidate": self.candidate.to_dict(calibration),
            "change": asdict(whole.evidence.change),
            "flips": flips,
            "slices": [
                {
                    "name": each.slice.name,
                    "where": dict(each.slice.where),
                    "samples": len(each.slice.samples),
                    "change": asdict(each.evidence.change),
                    "flips": asdict(each.flips),
                    "status": each.status,
                    "more_samples": each.more_samples,
                }
                for each in self._worst_first(slices)
            ],
            "must_pass": json_rows(self.must_pass),
            "discovered": [],
            "notes": self.notes,
        }

    @cached_property
    def _whole(self) -> PairedSamples:
        return PairedSamples(self._pair, self._scope.samples)

    @cached_property
    def _tested(self) -> list[SliceChange]:
        return self._test([self._scope.slice_of(None), *self._scope.slices], holm)

    def _test(self, slices: Sequence[Slice], correction: Correction) -> list[SliceChange]:
        # Two slices that hold the same are one question, and count once in the correction.
        firsts = {each.contents: each for each in slices}
        evidence, flips = [], []
        for each in firsts.values():
            paired = PairedSamples(self._pair.within(each), each.samples)
            evidence += paired.evidence(self._metrics[:1])
            flips.append(paired.flips)
        place = {key: at for at, key in enumerate(firsts)}
        found = statuses(evidence, correction)
        return [
            SliceChange(slice=each, evidence=evidence[at], flips=flips[at], status=found[at])
            for each in slices
            for at in [place[each.contents]]
        ]

    def _worst_first(self, tested: Sequence[SliceChange]) -> list[SliceChange]:
        sign = 1 if self._metrics[0].higher_is_better else -1

        def badness(each: SliceChange) -> tuple[int, float]:
            change = each.evidence.change.value
            return _WORST_FIRST[each.status], np.inf if change is None else sign * change

        return sorted(tested, key=badness)

    def _slice_table(self, tested: Sequence[SliceChange]) -> pd.DataFrame:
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
                each.slice.required,
            )
            for each in self._worst_first(tested)
        ]
        counts = ["units", "broken", "fixed", "more_samples", "required"]
        table = pd.DataFrame(
            rows, columns=["slice", "status", "samples", *_CHANGE_COLUMNS, *counts]
        )
        return table.astype(dict.fromkeys(_CHANGE_COLUMNS, float) | {"more_samples": "Int64"})

    def _flipped(self, way: Literal["broken", "fixed"], on: On) -> pd.DataFrame:
        pair = self._pair.within(chosen := self._scope.slice_of(on))
        judged, old, new = pair.baseline, pair.baseline.card, pair.candidate.card
        flipped = (old.passed != new.passed) & (old.passed if way == "broken" else new.passed)
        units = judged.units_in(chosen.samples, flipped)
        return judged.listing(
            old.unit_sample[units],
            old.describe_truth(units),
            old.describe_answers(units).add_prefix("baseline "),
            new.describe_answers(units).add_prefix("candidate "),
        )

    def _own_alarms(self, model: Evaluation, other: Evaluation, on: On) -> pd.DataFrame | None:
        judged, samples = model._on(on)
        alarms = judged.alarms(other._on(on)[0], samples)
        if alarms is None:
            return None
        own = alarms[~alarms["shared"]].drop(columns=["shared", "marginal"])
        return judged.listing(own["sample"].to_numpy(), own.drop(columns="sample"))


def _figures(change: Change) -> tuple[float | None, ...]:
    return change.baseline, change.candidate, change.value, change.low, change.high
