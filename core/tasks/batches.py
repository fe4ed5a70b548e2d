"""The task of a batch: the user's own code, run on some inputs.

Its metrics and their targets are listed in the configuration's `evaluator`.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self, cast

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.batches.batch import Batch, MetricSpec, unreported
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, InferencesInfo, JudgedInfo, Outcomes
from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import counted, examples, listed, quoted
from slicewise.core.tasks.base import JudgedTables, Task
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.per_sample import per_sample
from slicewise.core.tasks.reading import NoFiles
from slicewise.core.tasks.scorecard import Pairing, Scorecard
from slicewise.core.tasks.workflow import Measured

_ON_TARGET = Metric(
    "on_target", "On target", "Inputs that ran and met every target", is_pass_rate=True
)
_FAILED = Metric("is_failed", "Failed runs", "Inputs on which the code failed", False)


class PipelineOutcomesInfo(JudgedInfo):
    """The pipeline task's keys of `Outcomes.info`."""

    obstacles: list[str]  # those of the inferences
    declared: list[dict[str, Any]]  # the batch's own `MetricSpec`s, whatever it is judged by


class Pipeline(Task):
    """A task in which an input passes if the code ran on it and met every target."""

    name = "pipeline"
    unit = "input"
    files = NoFiles("A pipeline's results come from `slicewise batch`, not from files.")
    newer_dataset_outdates_runs = False
    takes_evaluator = True
    pass_rule = "An input passes when its run does not fail, and meets every target."
    pass_rate_label = _ON_TARGET.label

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        evaluator = self.configuration.evaluator or {}
        self._user_metrics = [Metric(**each) for each in evaluator.get("metrics", ())]
        self._targets: dict[str, float] = evaluator.get("targets", {})
        directed = [each for each in self._user_metrics if each.directed]
        self.primary = next(iter(directed), _ON_TARGET)
        self.metrics = tuple(dict.fromkeys([*directed, _ON_TARGET, _FAILED, *self._user_metrics]))

    def check_targets(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Hold each row of a batch's inferences to the targets.

        A value that equals its target meets it, and a missing value misses nothing.

        Returns:
            The columns `missed`, with the labels of the targets that the row misses, and `passed`.
        """
        missed = np.full(len(rows), "", dtype=object)
        for metric in self._user_metrics:
            if (target := self._targets.get(metric.key)) is not None:
                values = _values_of(metric, rows)
                misses = values < target if metric.higher_is_better else values > target
                missed[misses] += f", {metric.label}"
        return pd.DataFrame(
            {
                "missed": [labels.removeprefix(", ") for labels in missed],
                "passed": rows["failure"].isna().to_numpy() & (missed == ""),
            }
        )

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, PipelineOutcomesInfo]:
        """Check each input's values against the targets.

        An infinite value can meet a target, but is left out of the metric's mean.
        """
        given = per_sample(rows, dataset)
        failed = given["failure"].notna().to_numpy()
        checked = self.check_targets(given)
        columns, notes = {}, []
        for metric in self._user_metrics:
            values = _values_of(metric, given)
            if infinite := int(np.isinf(values).sum()):
                notes.append(
                    f"{metric.label} is infinite on {counted(infinite, 'input')}, which its mean "
                    "leaves out."
                )
            columns[f"={metric.key}"] = np.where(failed | np.isinf(values), np.nan, values)
            perfect = np.inf if metric.higher_is_better else -np.inf
            columns[f"perfect {metric.key}"] = values == perfect
        # Workspace format 0001 stored no doubt with a batch that gave no number at all.
        has_numbers = any(name.startswith("=") for name in rows.columns)
        if "batch" in info and not has_numbers and rows["failure"].isna().any():
            notes += unreported(msgspec.convert(info["batch"], Batch).metrics, ())
        words = [f"missed {each}" if each else "on target" for each in checked["missed"]]
        units = pd.DataFrame(
            {
                "truth": dataset.truth["value"],
                "answer": given["failure"].fillna(pd.Series(words)).astype("str"),
                "input digest": given["input digest"].fillna(""),
                **columns,
                f"={_ON_TARGET.key}": checked["passed"].to_numpy(float),
                f"={_FAILED.key}": failed.astype(float),
            }
        )
        declared = info["batch"]["metrics"] if "batch" in info else []
        return {"units": units}, {
            "notes": notes,
            "obstacles": info["obstacles"],
            "declared": declared,
        }

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        card = _BatchScorecard(outcomes, self.metrics, threshold)
        card.passed, card.targeted = card.column(_ON_TARGET.key) > 0, list(self._targets)
        return card


def _values_of(metric: Metric, rows: pd.DataFrame) -> Floats:
    """Return a metric's value in each row, which is NaN where the code did not give it."""
    return rows.reindex(columns=[f"={metric.key}"]).iloc[:, 0].to_numpy(float)


class _BatchScorecard(Measured):
    """The scorecard of a batch.

    Attributes:
        targeted: The keys of the metrics that have a target.
    """

    targeted: list[str]

    @property
    def _declared(self) -> list[MetricSpec]:
        return msgspec.convert(cast(PipelineOutcomesInfo, self.info)["declared"], list[MetricSpec])

    def errors(self, units: Ints) -> Any:
        return np.where(self.column(_FAILED.key)[units] > 0, "failed", "missed a target")

    def _lacks(self, metric: Metric) -> Bools:
        """Return where a value is missing. A perfect one, such as an infinite PSNR, is not."""
        return super()._lacks(metric) & ~self._is_perfect(metric)

    def _is_perfect(self, metric: Metric) -> Bools:
        """Return where the metric is infinite in its better direction."""
        none = np.zeros(len(self.units), dtype=bool)
        return np.asarray(self.units.get(f"perfect {metric.key}", none))

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Pair the values of two batches, with checks beyond those of `Measured`.

        Inputs whose contents differ raise a doubt, and so does a metrics file that asks less. A
        perfect value that the candidate has lost blocks a pass, since the means leave it out.
        """
        old, new = (card.units["input digest"].iloc[samples] for card in (baseline, self))
        changed = self.units["truth"].iloc[samples][(old != new) & (old != "") & (new != "")]
        notes = []
        if len(changed):
            finding = f"The two were run on different contents of {examples(changed.unique())}."
            notes.append(
                doubt("other-inputs", finding, "Run the reference again on today's inputs.")
            )
        notes += _doubts_about_declarations(baseline._declared, self._declared)
        obstacles = [*cast(PipelineOutcomesInfo, self.info)["obstacles"]]
        for metric in (each for each in self.metrics if each.key in keys):
            is_lost = baseline._is_perfect(metric) & ~self._is_perfect(metric)
            if lost := int(is_lost[samples].sum()):
                obstacles.append(
                    f"{metric.label} is no longer infinite on {counted(lost, 'input')}, a loss "
                    "that no mean can hold, and that blocks a pass."
                )
        pairing = Measured.paired_with(
            self.with_notes(notes), baseline, samples, {*keys, *self.targeted}
        )
        return replace(pairing, obstacles=[*obstacles, *pairing.obstacles])


def _doubts_about_declarations(old: list[MetricSpec], new: list[MetricSpec]) -> list[Note]:
    """Return a doubt if the candidate's metrics file could flatter it.

    Both batches are judged by that file, and it is part of the code that is being tested.
    """
    now, changes = {spec.key: spec for spec in new}, []
    if old and (not new or new[0].key != old[0].key):
        changes.append(f"{quoted(old[0].key)} is no longer the primary metric")
    for before in old:
        after, name = now.get(before.key), quoted(before.key)
        if after is not None and after.smaller_is_better != before.smaller_is_better:
            better = "smaller" if after.smaller_is_better else "larger"
            changes.append(f"{better} is now better for {name}")
        elif before.target is not None and _asks_less(before, after):
            is_gone = after is None or after.target is None
            changes.append(f"the target of {name} is {'gone' if is_gone else 'looser'}")
    if not changes:
        return []
    finding = f"Its metrics file differs from the reference's: {listed(changes)}."
    return [doubt("metrics-file", finding, "If that is a slip, undo it.")]


def _asks_less(before: MetricSpec, after: MetricSpec | None) -> bool:
    if after is None or after.target is None or before.target is None:
        return True
    return (
        after.target > before.target if before.smaller_is_better else after.target < before.target
    )


TASK = Pipeline()
