"""`Evaluation`: one model's metrics, slices, failures and calibration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.breakdown.against_the_rest import metric_against_the_rest
from slicewise.core.analysis.breakdown.gaps import slices_of_values
from slicewise.core.analysis.calibration.outcome_rates import USUAL_BINS, outcome_rates
from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.analysis.scoring import wording
from slicewise.core.analysis.scoring.judge_trust import Agreement, agreement_of
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.pricing import ExpectedCost, expected_cost_of
from slicewise.core.analysis.scoring.scope import On, Scope, Slice
from slicewise.core.analysis.scoring.scored_model import ScoredModel, Side, as_ruled, score_model
from slicewise.core.analysis.scoring.slice_metrics import metrics_on_slices
from slicewise.core.analysis.scoring.thresholds import Thresholds
from slicewise.core.analysis.scoring.weighting import Weighting, weighting_as_json
from slicewise.core.analysis.shared_breakdowns import Breakdowns
from slicewise.core.analysis.shared_inspections import Inspections
from slicewise.core.analysis.slices.attributes import offered_attributes, usual_attributes
from slicewise.core.analysis.slices.discovery import Discovery, weaknesses
from slicewise.core.analysis.slices.heat_map import heat_map
from slicewise.core.analysis.slices.search import Scan
from slicewise.core.analysis.slices.weak_slices import slices_against_the_rest
from slicewise.core.analysis.verdict.applying_rules import AbsoluteRules
from slicewise.core.analysis.verdict.checks import Check, checks_as_table, gravest_first
from slicewise.core.analysis.verdict.coverage import coverage
from slicewise.core.analysis.verdict.doubts import About, Doubt, doubts_among, signs_of_a_misread
from slicewise.core.analysis.verdict.outcome import Verdict, first_model_verdict
from slicewise.core.arrays import Bools, json_rows, or_none
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import Condition, from_key, key_of, value_text
from slicewise.core.model.data import Status
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import Note, as_notes, confirmations_in
from slicewise.core.model.plots import Plot
from slicewise.core.model.rules import ALL_SAMPLES, SliceBy
from slicewise.core.model.rules.domain import Domain
from slicewise.core.model.settings import CalibrationSettings, Settings
from slicewise.core.parallel import SharedCache, cached_property
from slicewise.core.phrases import counted, examples, quoted, upper_first
from slicewise.core.robustness.analysis.violations import Robustness
from slicewise.core.tasks.capabilities import (
    HasBoxes,
    HasClasses,
    HasConfusion,
    HasObjects,
    HasScores,
    HasVariants,
)
from slicewise.core.tasks.costs import HasCosts
from slicewise.core.tasks.metrics import Metric, metric_named

_WORST_FIRST = {"weaker": 0, "no clear difference": 1, "stronger": 1, "undecided": 2}
_NO_CALIBRATION = {"ece": None, "mce": None, "noise_floor": None, "count": 0, "min_score": None}


class Evaluation(Breakdowns, Inspections):
    """The results of one model on a test suite or a dataset.

    `Workspace.evaluate` and `Workspace.evaluate_files` return one. Each figure is computed when it
    is first asked for. A *unit* is whatever passes or fails: a sample, or in detection a true
    object.

    Many methods take `on`, which is a slice's name, a condition, or None for all samples. They
    raise `SlicewiseError` for a slice or a column that does not exist.

    Attributes:
        model: The model's name.
        task: The task's name.
        configuration: The options with which the task judged the model.
        rules: The rules that apply, with any overrides from the settings.
        settings: The settings, with the margin and the grouping that apply.
        threshold: The score threshold, with its `value` and `origin`. None where none applies.
        primary: The primary metric.
        default_metric: What that is on this data, unless the rules or the settings choose one.
        why_primary: Why the data calls for another metric than the task's usual one, or "".
        has_objects: Whether the task's units are objects in the samples, such as boxes.
        cost_metric: The metric that the costs in `error_types` are in. None without objects.
        ious: The overlaps at which calibration can be asked for. Empty without boxes.
        pass_iou: The overlap at which an object counts as found. None without boxes.
        samples: The number of samples that are scored.
        missing: The number of samples with no inference, or a failed one.
        weighting: The sample weights that every metric is weighted by, or None without any.
    """

    def __init__(
        self, subject: Subject, scope: Scope, settings: Settings, *, side: Side | None = None
    ) -> None:
        """Score a model on a scope. A comparison has done that already, and gives it as `side`."""
        self._asked = subject, scope, settings
        subject = as_ruled(subject, scope, settings)
        scored = score_model(subject, scope, settings) if side is None else side.model
        self._subject, self._scored, self._side = subject, scored, side
        self._task, self._scope, self._judged = scored.task, scored.scope, scored.judged
        self._reported, self._lacking = scored.reported, scored.lacking
        self._groups = scored.scope.groups
        card = scored.judged.card

        self.model = subject.name
        self.task = self._task.name
        self.configuration = subject.outcomes.configuration
        self.rules = scored.scope.rules
        self.settings = replace(settings, margin=self.rules.margin, group_by=self.rules.group_by)
        self.threshold = card.threshold
        self.primary, self.default_metric = scored.primary.metric, scored.primary.default
        self.why_primary = scored.primary.note
        self.has_objects = isinstance(card, HasObjects)
        self.cost_metric = card.cost_metric if isinstance(card, HasObjects) else None
        self.ious = card.judged_ious if isinstance(card, HasBoxes) else ()
        self.pass_iou = card.pass_iou if isinstance(card, HasBoxes) else None
        self.samples = len(self._scope.samples)
        self.missing = len(self._lacking)
        self.weighting = Weighting.of(self._scope)
        self._discoveries: dict[object, Discovery] = {}
        self._calibration = SharedCache(self._calibrate, 2)

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The reasons to distrust the ground truth, the suite or this model's file."""
        subject, confirm = self._subject, self.settings.confirm
        own = [*self._judged.card.notes, *subject.notes]
        inferred = np.flatnonzero(subject.outcomes.status == Status.INFERRED)
        role: About = self._side.role if self._side else "model"
        other = self._side.other.judged if self._side else None
        signs = signs_of_a_misread(self._judged, inferred, other, own)
        if role == "baseline" and other is not None:
            signs += self._judged.card.doubts_as_baseline(other.card, self._scope.samples)
        of_truth = [*self._scope.dataset.shared_info["notes"], *subject.truth_notes]
        # Whoever confirms a doubt about a test case does so for the dataset that it is on.
        of_suite = [*self._scope.notes, *confirmations_in(of_truth)]
        return [
            *doubts_among("truth", of_truth, confirm),
            *doubts_among("suite", of_suite, confirm),
            *doubts_among(role, [*own, *(n.about(self.model) for n in signs)], confirm),
        ]

    def doubts_beside(self, other: "Evaluation") -> list[Doubt]:
        """Return the further doubts that arise where this model is set beside another."""
        own = [*self._judged.card.notes, *self._subject.notes]
        known = {each.note.key for each in self.doubts}
        signs = self._judged.card.doubts_beside(other._judged.card)
        notes = [note.about(self.model) for note in signs if note.key not in known]
        return doubts_among("model", [*confirmations_in(own), *notes], self.settings.confirm)

    @property
    def verdict(self) -> Verdict:
        """The verdict on a first model, which has no baseline: only absolute rules can block it."""
        return first_model_verdict(self._checks).under(self.weighting)

    @property
    def checks(self) -> pd.DataFrame:
        """A table of the checks behind `verdict`, the gravest first.

        They cover the doubts, the must-pass samples, the limits and the coverage.
        """
        return checks_as_table(self._checks)

    @cached_property
    def _pair(self) -> Pair:  # type: ignore[override]
        model, prints = self._judged, self._subject.outcomes.fingerprints
        return Pair(
            baseline=model,
            candidate=model,
            fingerprints=(prints, prints),
            groups=self._groups,
            settings=self.settings,
            exact=bool(self.rules.exact),
        )

    @cached_property
    def _checks(self) -> list[Check]:
        model, scope = self._judged, self._scope
        rules = AbsoluteRules(
            self._pair,
            scope,
            metrics=[*model.card.metrics, self._task.pass_rate],
            reported=self._reported,
            missing=(self.missing, self.example_of_missing),
            obstacles=model.card.paired_with(model.card, scope.rows, ()).obstacles,
            doubts=lambda: self.doubts,
            gaps=self._gap_rules,
        )
        return gravest_first([*rules.preconditions, *rules.bounds])

    @property
    def example_of_missing(self) -> str:
        """A few samples that the model has no inference for, in words. Empty if there are none."""
        ids = self._scope.dataset.ids[self._lacking[:3]]
        return f"{self.model} lacks {examples(ids, 2)}" if self.missing else ""

    @property
    def known_metrics(self) -> list[Metric]:
        """The metrics that apply to this model and dataset, the primary one first."""
        return list(dict.fromkeys([self.primary, *self._judged.card.metrics]))

    @cached_property
    def values(self) -> dict[str, float | None]:
        """Each metric's value, the primary one first. None where it is undefined."""
        return self._judged.values(self._scope.samples, self._keys)

    def values_on(self, on: On) -> dict[str, float | None]:
        """Return each metric's value on a slice, as `values` does on all samples."""
        return self._judged.values_of(self._scope.slice_of(on), self._keys)

    @property
    def pass_rate(self) -> float | None:
        """The share of units that pass."""
        return or_none(self._judged.pass_rate(self._scope.samples))

    @cached_property
    def judge_agreement(self) -> Agreement | None:
        """How far the judge of given scores agrees with people, or None if they marked nothing."""
        return agreement_of(self._judged, self._scope.samples)

    @property
    def flaky(self) -> int | None:
        """The number of samples whose repeats disagree on passing, or None without repeats."""
        flaky = self._judged.card.flaky()
        return None if flaky is None else int(flaky[self._scope.samples].sum())

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A table with a row for each metric: its key in `metric`, its `label` and its `value`."""
        rows = [(m.key, m.label, self.values[m.key]) for m in self.known_metrics]
        return pd.DataFrame(rows, columns=["metric", "label", "value"]).astype({"value": float})

    @cached_property
    def slices(self) -> pd.DataFrame:
        """A table of the slices, weakest first, each tested against the rest of the samples.

        `value` is the primary metric. `pass_rate` has a 95% interval from `low` to `high`, and
        `gap` is its difference from the rest's. `status` is `weaker`, `stronger`, `no clear
        difference`, or `undecided` where there is too little data to test.
        """
        return self._slice_table(self._scope.slices, self._scope)

    @property
    def slice_names(self) -> list[str]:
        """The names of the slices. Unlike `slices`, this computes nothing."""
        return [each.name for each in self._scope.slices]

    def slices_by(self, slice_by: SliceBy = (), on: On = None) -> pd.DataFrame:
        """Return a table like `slices` for other slices, or within a part of the samples.

        Among the true negatives, for example, a slice's failure rate is its false positive rate.

        Args:
            slice_by: Columns, or combinations of them, with a slice for each value. By default, the
                suite's slices are used.
            on: The samples among which the slices are compared.

        Raises:
            SlicewiseError: If `on` picks objects and not whole samples.
        """
        scope = self._among(on)
        return self._slice_table(scope.split(slice_by) if slice_by else scope.slices, scope)

    def slices_on(self, metric: str, slice_by: SliceBy = (), on: On = None) -> pd.DataFrame:
        """Return a table of the slices, weakest first, each tested on any metric against the rest.

        `value` has a 95% interval from `low` to `high`. `gap` is its difference from the `rest`,
        from `gap_low` to `gap_high`. `status` is as in `slices`, or `lower` or `higher` for a
        metric with no better way.

        Args:
            metric: The key of one of `figures`.
            slice_by: The columns to slice by, as for `slices_by`.
            on: The samples among which the slices are compared.

        Raises:
            SlicewiseError: If the metric is unknown, or `on` picks objects.
        """
        chosen, scope = metric_named(metric, self.figures, "a slice"), self._among(on)
        slices = scope.split(slice_by) if slice_by else scope.slices
        return metric_against_the_rest(self._pair, scope.samples, slices, chosen)

    def metrics_by_slice(
        self, slice_by: SliceBy = (), on: On = None, *, metrics: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Return a table with a row for each slice and a column for each metric, with no tests.

        Args:
            slice_by: The columns to slice by, as for `slices_by`.
            on: The samples to slice.
            metrics: The keys of the metrics. By default, all of them.

        Raises:
            SlicewiseError: If a metric is unknown, or `on` picks objects.
        """
        known = self._judged.card.metrics
        chosen = [metric_named(key, known, "a slice") for key in metrics] or known
        return metrics_on_slices(self._judged, self._among(on), slice_by, chosen)

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        """Return the condition of each slice that `slices_by(slice_by)` lists, by its name."""
        return self._scope.conditions_by(slice_by)

    def condition_of(self, slice: str) -> Condition | None:
        """Return the condition of the slice with this name, or None for "All samples"."""
        return self._scope.condition_of(slice)

    def per_class(self, on: On = None) -> pd.DataFrame | None:
        """Return a table of each class's metrics, or None if the task has no classes.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        judged, samples = self._scored.on(on)
        return judged.card.per_class(samples) if isinstance(judged.card, HasClasses) else None

    def confusion(self, on: On = None) -> pd.DataFrame | None:
        """Return the count of each pair of true and predicted class that occurs.

        The result is None if the task has no confusion matrix.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        judged, samples = self._scored.on(on)
        return judged.card.confusion(samples) if isinstance(judged.card, HasConfusion) else None

    @cached_property
    def has_classes(self) -> bool:
        """Whether `per_class` or `confusion` gives a table."""
        return isinstance(self._judged.card, HasClasses | HasConfusion)

    @cached_property
    def has_plots(self) -> bool:
        """Whether the task or the user's own code gives any plot."""
        return bool(self.plotted or self.plots())

    @property
    def plotted(self) -> list[str]:
        """The names of the slices that the user's own code gave plots for."""
        return [name for name, each in self._reported.slices.items() if each["plots"]]

    @property
    def reported(self) -> pd.DataFrame:
        """A table of the metrics that the user's own code gave for test cases and the suite."""
        return self._reported.table

    def plots(self, on: On = None) -> list[Plot]:
        """Return the plots that the user's code gave for a named slice, then the task's own.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        judged, samples = self._scored.on(on)
        given = self._reported.plots(on or ALL_SAMPLES) if on is None or isinstance(on, str) else []
        samples = judged.with_weight(samples)
        return given + (judged.card.plots(samples) if len(samples) else [])

    def error_types(self, on: On = None) -> pd.DataFrame | None:
        """Return each error type's misses, false alarms and cost, or None without objects.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        judged, samples = self._scored.on(on)
        return judged.objects_card.error_types(samples) if self.has_objects else None

    def precision_recall(self, on: On = None, *, iou: float | None = None) -> pd.DataFrame | None:
        """Return each class's precision at 101 recalls, or None if the task has no AP.

        Args:
            on: The samples or objects to score.
            iou: The overlap that a match needs. By default, `pass_iou`.

        Raises:
            SlicewiseError: If the run was not judged at that overlap.
        """
        judged, samples = self._scored.on(on)
        return judged.card.curves(samples, iou) if isinstance(judged.card, HasBoxes) else None

    def failures(self, on: On = None) -> pd.DataFrame:
        """Return a table of the units that fail, with their truth, answer and metadata.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        judged, samples = self._scored.on(on)
        card, units = judged.card, judged.units_in(samples, ~judged.card.passed)
        parts = card.describe_truth(units), card.describe_answers(units)
        return self._judged.listing(card.unit_sample[units], *parts)

    def calibration(
        self, settings: CalibrationSettings | None = None, on: On = None
    ) -> Calibration | None:
        """Return the model's calibration, or None if it gives no probabilities.

        Args:
            settings: How to bin the scores. By default, `CalibrationSettings()`.
            on: The samples or objects whose scores are used.
        """
        key = on if on is None or isinstance(on, str) else key_of(on)
        return self._calibration(settings or CalibrationSettings(), key)

    def _calibrate(
        self, settings: CalibrationSettings, on: str | bytes | None
    ) -> Calibration | None:
        judged, samples = self._scored.on(from_key(on) if isinstance(on, bytes) else on)
        return Calibration.of(
            judged, samples, settings, groups=self._groups, seed=self.settings.seed
        )

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the model states probabilities, and so has a `calibration`."""
        card, no_samples = self._judged.card, self._scope.samples[:0]
        if not isinstance(card, HasScores):
            return False
        return card.confidences_on(no_samples, self._groups, None) is not None

    @cached_property
    def has_raw_scores(self) -> bool:
        """Whether a threshold decides on scores that are no probabilities."""
        card = self._judged.card
        if self.has_probabilities or not isinstance(card, HasScores):
            return False
        return card.sweep(self._scope.samples) is not None

    def outcome_rates(
        self, by: str | None = None, *, bins: int = USUAL_BINS
    ) -> pd.DataFrame | None:
        """Return how often the outcome is positive at each score, which may be on any scale.

        Args:
            by: A column. Each of its values gets rows too, after those of all samples.
            bins: The number of bins of equal counts. Up to 20 distinct scores get one each instead.

        Returns:
            For each `group` and bin: `score_lo`, `score_hi`, `mean_score`, `count`, and the `rate`
            with its 95% interval from `low` to `high`. None where no threshold decides.

        Raises:
            SlicewiseError: If the column is unknown, or has over 60 values.
        """
        slices = slices_of_values(self._scope, by) if by else []
        groups = {value_text(*each.where.values()): each for each in slices}
        return outcome_rates(self._judged, self._scope.slice_of(None), groups, bins)

    @cached_property
    def thresholds(self) -> Thresholds | None:
        """The precision and recall at each threshold, with ways to choose one.

        It is None where no threshold decides: with more than two classes, or with no scores.
        """
        card = self._judged.card
        sweep = card.sweep(self._scope.samples) if isinstance(card, HasScores) else None
        if sweep is None or not len(sweep.belief):
            return None
        return Thresholds(
            sweep, self.threshold.value if self.threshold else None, quoted(self.model)
        )

    @cached_property
    def has_curves(self) -> bool:
        """Whether the model has a ROC curve, as one with scores for two classes does."""
        card = self._judged.card
        if not isinstance(card, HasScores) or "roc_auc" not in self._keys:
            return False
        return card.sweep(self._scope.samples[:1]) is not None

    @property
    def takes_costs(self) -> bool:
        """Whether costs can be put on its false positives and misses."""
        card = self._judged.card
        return isinstance(card, HasCosts) and card.truly_positive() is not None

    @cached_property
    def expected_cost(self) -> ExpectedCost | None:
        """What its mistakes cost per sample, with a 95% interval. None unless costs are given."""
        return expected_cost_of(self._judged, self._scope) if self.takes_costs else None

    @cached_property
    def robustness(self) -> Robustness | None:
        """The violations of each relation. None unless the run is one on changed inputs."""
        if not isinstance(self._judged.card, HasVariants):
            return None
        return Robustness(self._judged, self._scope, self._subject.outcomes, self._lacking)

    def attributes(self, *, usual: bool = False) -> list[str]:
        """Return the names of the attributes that discovery and heat maps can use.

        Args:
            usual: Return only those that discovery searches by default.
        """
        listed = usual_attributes if usual else offered_attributes
        return listed(columns_of(self._scope.dataset), self.rules.group_by)

    def discover(self, attributes: Sequence[str] | None = None, *, depth: int = 3) -> Discovery:
        """Search for slices on which the model is weak.

        Slices are found on half of the samples, and confirmed on the other half.

        Args:
            attributes: The attributes to search. By default, `attributes(usual=True)`.
            depth: The most attributes that one slice combines, from 1 to 3.

        Raises:
            SlicewiseError: If an attribute cannot be used, or the depth is out of range.
        """
        key = None if attributes is None else tuple(attributes), depth
        if key not in self._discoveries:
            scan = Scan([self._judged], self._scope, attributes, depth, self.settings.seed)
            self._discoveries[key] = weaknesses(
                scan, self._judged, self._scope, self._task, self.primary
            )
        return self._discoveries[key]

    def heat_map(
        self, rows: str, columns: str, metric: str | None = None, on: On = None
    ) -> pd.DataFrame:
        """Return a table with a metric's `value` for each pair of values of two attributes.

        Args:
            rows: The attribute whose values, or ranges of numbers, make the rows of the map.
            columns: The attribute that makes its columns.
            metric: The metric's key. By default, the primary metric.
            on: The samples or objects that the map is of.

        Raises:
            SlicewiseError: If the metric or an attribute is unknown, or the two are the same.
        """
        key = metric_named(metric or self.primary.key, self._judged.card.metrics, "a heat map").key
        cells = heat_map([self._judged], self._scope, rows, columns, key, on)
        return cells.rename(columns={"value 0": "value"})

    def coverage(self, domain: Domain | None = None) -> pd.DataFrame | None:
        """Return how much data each condition of an operating domain has and needs, gaps first.

        Args:
            domain: The operating domain. By default, that of the rules. With neither, the result is
                None.
        """
        domain = domain or self.rules.coverage
        return None if domain is None else coverage(self._judged, self._scope, domain)

    @cached_property
    def notes(self) -> list[Note]:
        """The doubts and warnings, and remarks on what was guessed, derived or left out."""
        dataset, card = self._scope.dataset, self._judged.card
        given = [
            *dataset.shared_info["notes"],
            *card.notes,
            *self._subject.notes,
            *self._scope.notes,
            *filter(None, [self.why_primary]),
        ]
        notes: list[str] = [each.note for each in self.doubts]
        if self.weighting is not None:
            notes.append(self.weighting.note)
        notes += [note for note in as_notes(given) if note.level in ("info", "warning")]
        if caveat := columns_of(dataset).caveat(each.objects for each in self._scope.slices):
            notes.append(caveat)
        if stale := self._subject.reported.slices.keys() - self._reported.slices.keys():
            notes.append(
                f"What was reported for {quoted(self.model)} on {examples(sorted(stale))} "
                "is left out, "
                "as the samples are no longer the same. Test it again."
            )
        if self.missing:
            notes.append(
                f"{quoted(self.model)} has no inference for {counted(self.missing, 'sample')}, "
                f"such as {examples(dataset.ids[self._lacking[:6]])}. They are not scored."
            )
        if self.flaky:
            notes.append(
                f"{quoted(self.model)} is flaky on {counted(self.flaky, 'sample')}: some of its "
                "repeats pass there, and some fail."
            )
        if empty := self._subject.outcomes.shared_info["empty"]:
            notes.append(
                f"{quoted(self.model)} has no output for {counted(empty, 'sample')}, read as "
                "'found nothing'. If it never ran on them, say so" + option_hint("--partial") + "."
            )
        if self.threshold and self.threshold.origin == "best F1 on this data":
            notes.append(
                f"The threshold of {quoted(self.model)}, {self.threshold.value:g}, was chosen on "
                "this data for the best F1. Give the one it is deployed with"
                + option_hint("--threshold")
                + "."
            )
        return as_notes([*notes, *(f"Undefined: {gap}" for gap in self._undefined(self.values))])

    def to_dict(self, calibration: CalibrationSettings | None = None) -> dict[str, Any]:
        """Return the results as `slicewise evaluate --json` prints them.

        Args:
            calibration: How to bin the scores for calibration.
        """
        calibrated, gaps = self.calibration(calibration), self.coverage()
        slices, undefined_for = [], defaultdict(list)
        tests = self._against_the_rest(self._scope.slices, self._scope).drop(
            columns=["slice", "samples"]
        )
        every = self._judged.values_on(self._scope.slices, self._keys)
        for each, values, test in zip(self._scope.slices, every, json_rows(tests), strict=True):
            slices.append(
                {"name": each.name, "where": dict(each.where), "samples": len(each.samples)}
                | {"metrics": values, **test}
            )
            if len(each.samples):
                defined_overall = {k: v for k, v in values.items() if self.values[k] is not None}
                for gap in self._undefined(defined_overall):
                    undefined_for[gap].append(each.name)
        notes = [*map(str, self.notes)] + [
            f"Undefined for {names[0]}{_and_others(names)}: {gap}"
            for gap, names in undefined_for.items()
        ]
        return {
            "task": self.task,
            "configuration": self.configuration.to_dict(),
            "model": self.model,
            "samples": self.samples,
            "missing": self.missing,
            **weighting_as_json(self.weighting),
            "threshold": self.threshold and self.threshold.value,
            "metric": self.primary.key,
            "metrics": self.values,
            "calibration": calibrated.to_dict() if calibrated else _NO_CALIBRATION | {"bins": []},
            "slices": slices,
            **({"reported": json_rows(self.reported)} if len(self.reported) else {}),
            **({"flaky": self.flaky} if self.flaky is not None else {}),
            **({"judge": asdict(self.judge_agreement)} if self.judge_agreement else {}),
            **({"relations": self.robustness.to_dict()} if self.robustness else {}),
            **self._costs_as_json(),
            **({} if self._side else self._ruled_gaps_as_json()),
            "coverage": None if gaps is None else json_rows(gaps.drop(columns="condition")),
            "doubts": [each.to_dict() for each in self.doubts],
            "notes": notes,
        }

    def _costs_as_json(self) -> dict[str, Any]:
        if self.expected_cost is None:
            return {}
        cheapest = self.thresholds and asdict(self.thresholds.cheapest())
        return {"expected_cost": asdict(self.expected_cost) | {"cheapest": cheapest}}

    def _keeping(self, kept: Bools) -> "Evaluation":
        subject, scope, settings = self._asked
        if self._side is not None:  # it keeps the samples and the threshold of its comparison
            kept = kept & self._judged.marks(np.append(self._scope.rows, self._lacking))
            settings = replace(settings, threshold=self._judged.card.threshold_value)
        return Evaluation(subject, scope.keeping(kept), settings)

    def _figure_beside(self, whole: "Evaluation") -> str:
        here, there = (
            wording.value_text(e.values[e.primary.key], e.primary) for e in (self, whole)
        )
        return (
            f"{upper_first(self.primary.in_sentence)} would be {here}, and on all samples "
            f"{whole.primary.in_sentence} is {there}."
        )

    def _among(self, on: On) -> Scope:
        """Return the scope narrowed to some samples, without the slices that are then empty."""
        if on is None:
            return self._scope
        if (among := self._scope.slice_of(on)).objects is not None:
            raise SlicewiseError(
                f"{quoted(among.name)} picks objects, and slices are compared among whole samples. "
                "Slice by that column too."
            )
        scope = self._scope.keeping(self._judged.marks(among.samples))
        slices = tuple(each for each in scope.slices if len(each.samples))
        return replace(scope, samples=among.samples, copies=scope.copies[:0], slices=slices)

    @property
    def _keys(self) -> list[str]:
        return [metric.key for metric in self.known_metrics]

    def _undefined(self, values: dict[str, float | None]) -> list[str]:
        """Return a sentence for each reason why some of these metrics are undefined."""
        by_reason: dict[str, list[str]] = {}
        for metric in self._judged.card.metrics:
            if values.get(metric.key, 0) is None:
                by_reason.setdefault(metric.undefined_when, []).append(metric.key)
        return [f"{', '.join(keys)}; {why}." for why, keys in by_reason.items()]

    def _against_the_rest(self, slices: Sequence[Slice], among: Scope) -> pd.DataFrame:
        return slices_against_the_rest(self._judged, among.samples, slices, self._groups)

    def _slice_table(self, slices: Sequence[Slice], among: Scope) -> pd.DataFrame:
        table, primary = self._against_the_rest(slices, among), self.primary.key
        values = [each[primary] for each in self._judged.values_on(slices, [primary])]
        table.insert(2, "value", np.array(values, dtype=float))
        order = np.lexsort((table["pass_rate"], table["status"].map(_WORST_FIRST)))
        return table.iloc[order].reset_index(drop=True)


def scored_model_of(evaluation: Evaluation) -> ScoredModel:
    """Return the model behind an evaluation, for other analyses. This is not public API."""
    return evaluation._scored


def _and_others(names: list[str]) -> str:
    return f" and {counted(len(names) - 1, 'other slice')}" if len(names) > 1 else ""
