"""`Comparison`: a candidate model against its baseline, with the verdict and what changed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import reduce
from typing import Any, Literal

import pandas as pd

from slicewise.core.analysis import change_tables
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.hidden_losses import HiddenLosses, warnings_of_empty_answers
from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.flips import Flips
from slicewise.core.analysis.scoring.judge_trust import JudgeCheck, check_judge
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.paired_change import Memory, Pair, PairedSamples
from slicewise.core.analysis.scoring.running_costs import doubled_costs
from slicewise.core.analysis.scoring.scope import On, Scope
from slicewise.core.analysis.scoring.scored_model import (
    Side,
    as_ruled,
    paired,
    score_model,
)
from slicewise.core.analysis.scoring.small_sets import Outlook, outlook_of
from slicewise.core.analysis.scoring.weighting import weighting_as_json
from slicewise.core.analysis.scoring.wording import amount, change_in_words
from slicewise.core.analysis.shared_breakdowns import Breakdowns
from slicewise.core.analysis.shared_inspections import Inspections
from slicewise.core.analysis.slices.discovery import Discovery, with_findings_of
from slicewise.core.analysis.slices.heat_map import heat_map
from slicewise.core.analysis.slices.regression_searches import RegressionSearches
from slicewise.core.analysis.verdict.applying_rules import AbsoluteRules, Trial
from slicewise.core.analysis.verdict.checks import Check, checks_as_table
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.analysis.verdict.leaked_answers import warnings_of_a_leak
from slicewise.core.analysis.verdict.margins import (
    MarginTests,
    SliceChange,
    margins_on,
    p_value_of_pass,
    says_nothing,
    slice_changes,
)
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.arrays import Bools, json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import joined
from slicewise.core.model.conditions import Condition
from slicewise.core.model.data import Status
from slicewise.core.model.notes import Note, as_notes, warning
from slicewise.core.model.rules import ALL_SAMPLES, SliceBy
from slicewise.core.model.rules.domain import Domain
from slicewise.core.model.settings import (
    CalibrationSettings,
    Settings,
    settings_as_json,
    with_usual_draws,
)
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import upper_first
from slicewise.core.tasks.capabilities import HasObjects
from slicewise.core.tasks.metrics import Metric, metric_named


class Comparison(Breakdowns, Inspections):
    """The results of a candidate model against its baseline, and the verdict on replacing it.

    `Workspace.compare` and `Workspace.compare_files` return one. Both models are scored on the
    samples that both have an inference for, and each figure is computed when it is first asked for.
    A *unit* is whatever passes or fails: a sample, or in detection a true object. A change is
    always the candidate's value minus the baseline's.

    Many methods take `on`, which is a slice's name, a condition, or None for all samples. They
    raise `SlicewiseError` for a slice or a column that does not exist.

    Attributes:
        baseline: The baseline's `Evaluation` on the shared samples.
        candidate: The candidate's `Evaluation` on the shared samples.
        task: The task's name.
        configuration: The options with which the task judged both models.
        rules: The rules that apply, with any overrides from the settings.
        settings: The settings, with the margin and the grouping that apply.
        primary: The primary metric.
        samples: The number of samples that are scored.
        missing: The number of samples that either model has no inference for.
        weighting: The sample weights that every metric is weighted by, or None without any.
    """

    def __init__(
        self,
        baseline: Subject,
        candidate: Subject,
        scope: Scope,
        settings: Settings,
        memory: Memory | None = None,
    ) -> None:
        self._asked = baseline, candidate, scope, settings
        baseline, candidate = (as_ruled(each, scope, settings) for each in (baseline, candidate))
        old, new = baseline.outcomes, candidate.outcomes
        shared = (old.status == Status.INFERRED) & (new.status == Status.INFERRED)
        if not len(scope.samples):
            raise SlicewiseError("No sample is in any of the suite's test cases. Check them.")
        if not shared[scope.samples].any():
            raise SlicewiseError(
                "The two models have inferences for no sample in common, so they cannot be "
                "compared. Run both on the same samples."
            )
        scope = scope.with_settings(settings)
        self.configuration = new.configuration
        old_model = score_model(
            baseline, scope, settings, threshold=settings.baseline_threshold, paired_samples=shared
        )
        new_model = score_model(
            candidate,
            scope,
            settings,
            threshold=settings.candidate_threshold,
            paired_samples=shared,
            baseline=old,
            primary=old_model.primary,
        )
        old_model, new_model, obstacles = paired(old_model, new_model)
        self._old, self._new = old_model, new_model
        self.baseline = Evaluation(
            baseline, scope, settings, side=Side("baseline", old_model, new_model)
        )
        self.candidate = Evaluation(
            candidate, scope, settings, side=Side("candidate", new_model, old_model)
        )
        self.task, self.rules = self.candidate.task, self.candidate.rules
        self.settings, self.primary = self.candidate.settings, self.candidate.primary
        self._scope, self.weighting = new_model.scope, self.candidate.weighting
        self.samples = len(self._scope.samples)
        self.missing = len(scope.rows) - len(self._scope.rows)
        self._pair = Pair(
            baseline=old_model.judged,
            candidate=new_model.judged,
            fingerprints=(old.fingerprints, new.fingerprints),
            groups=self._scope.groups,
            settings=settings,
            exact=bool(self.rules.exact),
            memory=memory,
        )
        theirs = self._pair.candidate.card.metrics
        self._metrics = [metric for metric in self._pair.baseline.card.metrics if metric in theirs]
        task = self._task = self._new.task
        self._absolute = AbsoluteRules(
            self._pair,
            self._scope,
            metrics=[*theirs, task.pass_rate],
            reported=self._new.reported,
            missing=(
                self.missing,
                self.candidate.example_of_missing or self.baseline.example_of_missing,
            ),
            obstacles=obstacles,
            doubts=lambda: self.doubts,
            gaps=self._gap_rules,
        )
        self._ruled_metrics = [*self._metrics, task.pass_rate]
        self._primary_margin(ALL_SAMPLES)  # refuses a margin on a metric that one model lacks
        self._searches = RegressionSearches(self._pair, self._scope, task, self.primary)
        self._trial = Trial(
            self._pair,
            self._scope,
            task=task,
            primary=self._new.primary,
            metrics=self._ruled_metrics,
            absolute=self._absolute,
            discover=self._searches.for_the_verdict,
            with_usual_draws=self._blocking_with_usual_draws,
        )
        self._given_margin = settings.margin

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the candidate may replace the baseline, as an `outcome` and its `reason`.

        Where the safeguards apply, this runs the search for regressed slices, which can take time.
        """
        verdict, more = self._trial.verdict.under(self.weighting), []
        if self.judge is not None and self.judge.is_used:
            more.append("The change is corrected for the judge's bias, by people's marks.")
        if verdict.outcome == "undecided" and not self.primary.directed:
            more += filter(None, [self._task.remedy_for_no_direction])
        if verdict.outcome == "undecided" and self.outlook and len(self._trial.blocking) == 1:
            more += filter(None, [self.outlook.summary])
        return replace(verdict, reason=joined(" ", [verdict.reason, *more])) if more else verdict

    @cached_property
    def outlook(self) -> Outlook | None:
        """What loss is ruled out, and how many more samples or repeats would settle the margin.

        It is None unless the scores were given, as by a judge, and the margin on all samples is
        undecided.
        """
        whole = self._trial.decisive[0]
        if whole.status != "undecided":
            return None
        return outlook_of(
            self._pair, self._scope.samples, self.primary, whole.margin, whole.evidence
        )

    @cached_property
    def judge(self) -> JudgeCheck | None:
        """How the judge that gave the scores compares with people. None if they marked nothing."""
        return check_judge(self._pair, self._scope.samples, self.primary)

    @property
    def is_verdict_ready(self) -> bool:
        """Whether `verdict` has been worked out, so that asking for it takes no time."""
        return "verdict" in self.__dict__

    @cached_property
    def checks(self) -> pd.DataFrame:
        """A table of every rule's check on every slice, the gravest first.

        An `outcome` is `fail`, `undecided`, `open` or `pass`. Only the first two block a pass.
        """
        return checks_as_table(self._trial.checks)

    @cached_property
    def blocking(self) -> pd.DataFrame:
        """The rows of `checks` that fail or are undecided, and so block a pass."""
        return checks_as_table(self._trial.blocking)

    @property
    def all_checks(self) -> list[Check]:
        """The checks that the table `checks` lists, in the same order."""
        return list(self._trial.checks)

    @property
    def blocking_checks(self) -> list[Check]:
        """The checks that the table `blocking` lists, in the same order."""
        return list(self._trial.blocking)

    @property
    def p_value_of_pass(self) -> float:
        """The p-value of the claim that the suite and every required slice hold their margins.

        That includes the claim that no gap grew too much. A ranking corrects it for the number of
        candidates. With another seed or number of resamples, it is no lower than with the defaults.
        """
        trials = (each._trial for each in (self, self._with_usual_draws) if each is not None)
        return max(self.p_value_of_gaps, *(p_value_of_pass(t.decisive, self.rules) for t in trials))

    @property
    def p_value_of_gaps(self) -> float:
        """The p-value of the claim that no gap grew by more than the rules allow."""
        both = (each for each in (self, self._with_usual_draws) if each is not None)
        return max(each._gap_rules.p_value_of_pass for each in both)

    @property
    def failures(self) -> list[Check]:
        """The checks that fail, the gravest first."""
        return [check for check in self._trial.blocking if check.outcome == "fail"]

    def condition_of(self, check: Check) -> Condition | None:
        """Return the condition that picks a check's samples.

        It is None for a check on all samples, or where no condition can pick them.
        """
        named = {each.name for each in (*self._scope.slices, *self._scope.must_pass)}
        return self._scope.condition_of(check.slice) if check.slice in named else check.condition

    @property
    def losses(self) -> list[Check]:
        """The blocking checks that are losses, which the rules can accept with a reason."""
        return [check for check in self._trial.blocking if check.loss is not None]

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The reasons to distrust the ground truth, the suite or either model's file."""
        return list(dict.fromkeys([*self.baseline.doubts, *self.candidate.doubts]))

    @property
    def doubt_in_verdict(self) -> Doubt | None:
        """The doubt that the verdict's reason spells out, which is the first that is open."""
        return next((each for each in self.doubts if not each.is_confirmed), None)

    def _keeping(self, kept: Bools) -> "Comparison":
        baseline, candidate, scope, settings = self._asked
        return Comparison(baseline, candidate, scope.keeping(kept), settings)

    @cached_property
    def _with_usual_draws(self) -> "Comparison | None":
        """The same comparison with the usual seed and resamples, if others were chosen."""
        baseline, candidate, scope, settings = self._asked
        usual = with_usual_draws(settings)
        if usual == settings or scope.draws_by_position:  # an older decision stays as it was made
            return None
        return Comparison(baseline, candidate, scope, usual)

    def _blocking_with_usual_draws(self) -> list[Check]:
        if (usual := self._with_usual_draws) is None:
            return []
        if usual.settings.seed == self.settings.seed:  # then the searches have the same findings
            usual._searches.adopt(self._searches)
        return usual.blocking_checks

    def _figure_beside(self, whole: "Comparison") -> str:
        here, there = (change_in_words(e.change, e.primary, interval=False) for e in (self, whole))
        return (
            f"{upper_first(self.primary.in_sentence)} would be {here}, and on all samples "
            f"{whole.primary.in_sentence} is {there}."
        )

    @cached_property
    def must_pass(self) -> pd.DataFrame:
        """A table of each model's number of mistakes on each must-pass test case."""
        return pd.DataFrame(
            self._absolute.must_pass, columns=["case", "samples", "baseline", "candidate"]
        )

    @property
    def change(self) -> Change:
        """The change in the primary metric on all samples, with its 95% interval."""
        return self._trial.decisive[0].evidence.change

    @cached_property
    def flips(self) -> Flips:
        """The counts of units that are broken (negative flips) and fixed (positive flips)."""
        return PairedSamples(self._pair, self._scope.samples).flips

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A table of both models' value of each metric, with its change and paired 95% interval."""
        whole = PairedSamples(self._pair, self._scope.samples)
        others = [metric for metric in self._metrics if metric != self.primary]
        changes = [each.change for each in whole.evidence(dict.fromkeys(others, 0))]
        return change_tables.metric_table([self.primary, *others], [self.change, *changes])

    @cached_property
    def slices(self) -> pd.DataFrame:
        """A table of the primary metric's change on each slice of the suite, worst first.

        `status` is `worse` (by more than the margin), `undecided`, `no worse` or `better`. `low`
        and `high` bound the change's 95% interval. For an undecided slice, `more_samples` estimates
        how many more samples would settle it.
        """
        return self._slice_table(self._trial.primary[1:])

    @property
    def slice_names(self) -> list[str]:
        """The names of the slices. Unlike `slices`, this computes nothing."""
        return self.candidate.slice_names

    def slices_by(self, slice_by: SliceBy) -> pd.DataFrame:
        """Return a table like `slices`, with a slice for each value of the given columns.

        These slices are for exploring, and do not affect the verdict.

        Args:
            slice_by: Columns, or combinations of them, with a slice for each value.
        """
        wanted = {
            each: {self.primary: self._primary_margin(each.name)}
            for each in self._scope.split(slice_by)
        }
        return self._slice_table(MarginTests(self._pair.on, wanted).for_exploring())

    def slices_of_one_class(
        self, metric: str | None = None, slice_by: SliceBy = ()
    ) -> pd.DataFrame:
        """Return a table like `slices` of the pass rate, on the slices where a metric says nothing.

        Average precision is 100% on a slice of positives alone, however many are missed. So the
        verdict holds such a slice to the margin on the share of its samples that pass.

        Args:
            metric: The metric's key. By default, the primary one.
            slice_by: Columns to explore by, in place of the suite's slices.
        """
        chosen = metric_named(metric, self._ruled_metrics, "a slice") if metric else self.primary
        if chosen.is_blind_on is None:
            return self._slice_table([])
        if chosen == self.primary and not slice_by:
            tests = self._trial.tests
            blind = {each.slice for each in tests if each.is_blind}
            return self._slice_table(
                [t for t in tests if t.slice in blind and t.metric.is_pass_rate]
            )
        wanted = {
            each: {self._new.task.pass_rate: self._primary_margin(each.name)}
            for each in (self._scope.split(slice_by) if slice_by else self._scope.slices)
            if says_nothing(chosen, each, self._pair.baseline)
        }
        return self._slice_table(MarginTests(self._pair.on, wanted).for_exploring())

    @property
    def testable_metrics(self) -> list[Metric]:
        """The metrics that `slices_on` takes: those that both models have, with a better way."""
        return [each for each in dict.fromkeys(self._ruled_metrics) if each.directed]

    def slices_on(self, metric: str, slice_by: SliceBy = ()) -> pd.DataFrame:
        """Return a table like `slices` for any metric. It does not affect the verdict.

        Args:
            metric: The metric's key. Its margin is the rules' own for it, or else `rules.margin`.
            slice_by: Columns to explore by, in place of the suite's slices.
        """
        chosen = metric_named(metric, self.testable_metrics, "a slice")
        return self._slice_table(self.slice_changes(chosen, slice_by)[1:])

    def slice_changes(self, metric: Metric, slice_by: SliceBy = ()) -> list[SliceChange]:
        """Test a metric on all samples and then on each slice, for a ranking's matrix.

        Args:
            metric: Any metric. The list is empty if one of the models lacks it.
            slice_by: Columns to explore by, in place of the suite's slices.
        """
        if metric == self.primary and not slice_by:
            return self._trial.primary
        return slice_changes(self._pair.on, self._scope, metric, self._ruled_metrics, slice_by)

    def on_slice(self, on: str | Condition) -> pd.Series:
        """Return a row like those of `slices` for any one slice.

        A slice of the suite keeps its status there. Any other is tested alone, for exploring.
        """
        if isinstance(on, str) and on in self.slice_names:
            return self.slices[self.slices["slice"] == on].iloc[0]
        chosen = self._scope.slice_of(on)
        wanted = {chosen: {self.primary: self._primary_margin(chosen.name)}}
        return self._slice_table(MarginTests(self._pair.on, wanted).for_exploring()).iloc[0]

    def undecided_beyond_margin(
        self, slices: pd.DataFrame, metric: Metric | None = None
    ) -> list[str]:
        """Return the names of the undecided slices whose whole interval lies beyond the margin.

        Such a slice looks worse on its own. It is undecided because of the correction for the
        number of slices, or because it has too few groups.

        Args:
            slices: A table from `slices`, `slices_by` or `slices_on`.
            metric: The metric that it is of. By default, the primary one.
        """
        metric = metric or self.primary
        least_loss = -slices["high"] if metric.higher_is_better else slices["low"]
        margin = slices["margin"]
        if metric.kind != "rate":  # the margin is then a share of the baseline's value
            margin = margin * slices["baseline"].abs()
        return list(slices["slice"][(slices["status"] == "undecided") & (least_loss > margin)])

    def other_failures(self, slice_names: Iterable[str]) -> list[Check]:
        """Return the failing checks on the named slices, except the primary metric's margin.

        These are the failures that the `status` in `slices` does not show, the gravest first.
        """
        names = set(slice_names)
        return [
            check
            for check in self.failures
            if check.slice in names and (check.kind, check.metric) != ("margin", self.primary.key)
        ]

    @cached_property
    def reported(self) -> pd.DataFrame:
        """A table of the metrics that the user's own code gave for each model, side by side."""
        return change_tables.reported_table(self._old, self._new)

    def attributes(self, *, usual: bool = False) -> list[str]:
        """Return the names of the attributes that discovery and heat maps can use.

        Args:
            usual: Return only those that discovery searches by default.
        """
        return self.candidate.attributes(usual=usual)

    def discover(self, attributes: Sequence[str] | None = None, *, depth: int = 3) -> Discovery:
        """Search for slices on which the candidate lost more than it did elsewhere.

        Slices are found on half of the samples, and confirmed on the other half.

        Args:
            attributes: The attributes to search. By default, `attributes(usual=True)`.
            depth: The most attributes that one slice combines, from 1 to 3.

        Raises:
            SlicewiseError: If an attribute cannot be used, or the depth is out of range.
        """
        if attributes is not None:
            return self._searches.among(attributes, depth)
        return reduce(with_findings_of, self._searches.usual(depth))

    def heat_map(
        self, rows: str, columns: str, metric: str | None = None, on: On = None
    ) -> pd.DataFrame:
        """Return both models' metric, and its change, for each pair of two attributes' values.

        Args:
            rows: The attribute whose values, or ranges of numbers, make the rows of the map.
            columns: The attribute that makes its columns.
            metric: The metric's key. By default, the primary metric.
            on: A slice's name, or a condition. By default, all samples.

        Raises:
            SlicewiseError: If the metric or an attribute is unknown, or the two are the same.
        """
        key = metric_named(metric or self.primary.key, self._metrics, "a heat map").key
        models = [self._pair.baseline, self._pair.candidate]
        cells = heat_map(models, self._scope, rows, columns, key, on)
        cells.insert(6, "change", cells["value 1"] - cells["value 0"])
        return cells.rename(columns={"value 0": "baseline", "value 1": "candidate"})

    def coverage(self, domain: Domain | None = None) -> pd.DataFrame | None:
        """Return how much data each condition of an operating domain has and needs, gaps first.

        The baseline sets the usual failure rate, so the data needed does not vary by candidate.

        Args:
            domain: The operating domain. By default, that of the rules. With neither, the result is
                None.
        """
        return self.baseline.coverage(domain)

    def broken(self, on: On = None) -> pd.DataFrame:
        """Return a table of the negative flips: units that only the baseline passes.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        return self._flipped("broken", on)

    def fixed(self, on: On = None) -> pd.DataFrame:
        """Return a table of the positive flips: units that only the candidate passes.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        return self._flipped("fixed", on)

    def flaky(self, on: On = None) -> pd.DataFrame | None:
        """Return a table of the samples on which either model's repeats disagree.

        They are neither `broken` nor `fixed`. The result is None if no sample was repeated.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        return None if self._pair.flaky is None else self._flipped("flaky", on)

    def new_false_alarms(self, on: On = None) -> pd.DataFrame | None:
        """Return a table of the false alarms (false positives) that only the candidate has.

        The result is None if the task does not detect objects.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        return change_tables.own_alarms(self._new, self._old, on)

    def removed_false_alarms(self, on: On = None) -> pd.DataFrame | None:
        """Return a table of the false alarms (false positives) that only the baseline has.

        The result is None if the task does not detect objects.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        return change_tables.own_alarms(self._old, self._new, on)

    @cached_property
    def false_alarm_flips(self) -> tuple[int, int] | None:
        """The numbers of new and of removed false alarms, or None if the task has no objects.

        Counting them is far quicker than listing them.
        """
        old, new = self._pair.baseline.card, self._pair.candidate.card
        if not (isinstance(old, HasObjects) and isinstance(new, HasObjects)):
            return None
        inside = self._pair.baseline.marks(self._scope.samples)
        added, removed = (
            int((inside[ours.alarm_samples] & ~ours.shared_alarms(theirs)).sum())
            for ours, theirs in ((new, old), (old, new))
        )
        return added, removed

    def error_types(self, on: On = None) -> pd.DataFrame | None:
        """Return both models' misses, false alarms and cost by type, or None without objects.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        old, new = (model.error_types(on) for model in (self.baseline, self.candidate))
        if old is None or new is None:
            return None
        named, figures = old[["type", "meaning"]], old.columns[2:]
        sides = old[figures].add_prefix("baseline "), new[figures].add_prefix("candidate ")
        return pd.concat([named, *sides], axis=1)

    def per_class(self, on: On = None) -> pd.DataFrame | None:
        """Return both models' metrics for each class, or None if the task has no classes.

        The classes are sorted by the change in the first metric, the largest loss first.

        Args:
            on: A slice's name, or a condition. By default, all samples.
        """
        old, new = (model.per_class(on) for model in (self.baseline, self.candidate))
        return None if old is None or new is None else change_tables.class_table(old, new)

    @cached_property
    def cost_warnings(self) -> list[Note]:
        """A warning if latency, tokens or cost have more than doubled, with no rule on them."""
        return doubled_costs(self._pair, self._scope.samples, self.rules, self.primary)

    @cached_property
    def notes(self) -> list[Note]:
        """The doubts and warnings, and remarks on what was guessed, derived or left out."""
        notes: list[str] = [*self.baseline.notes, *self.candidate.notes]
        metric, margin = self.primary, self._primary_margin(ALL_SAMPLES)
        notes += self.judge.warnings(margin) if self.judge else []
        if self._given_margin not in (None, margin):
            notes.append(
                warning(
                    "The margin that was given does not apply, since the rules list one for "
                    f"{metric.in_sentence} itself: {amount(margin, metric)}."
                )
            )
        notes += self._gap_rules.warnings()
        if self._scope.dataset.embeddings is not None:
            notes += warnings_of_a_leak(self.failures, self._pair, self._scope)
        if not self.candidate.has_objects:  # finding no object is an ordinary answer
            notes += warnings_of_empty_answers(self._pair, self._scope.samples)
        whole = PairedSamples(self._pair, self._scope.samples)
        hidden = HiddenLosses(self.baseline, self.candidate, whole, margin, lambda: self.verdict)
        notes += [*hidden.in_ranking(self._metrics), *self.cost_warnings, *hidden.at_thresholds()]
        return as_notes(notes)

    def to_dict(self, calibration: CalibrationSettings | None = None) -> dict[str, Any]:
        """Return the results as `slicewise compare --json` prints them.

        Args:
            calibration: How to bin the scores for calibration.
        """
        whole, *slices = self._trial.primary
        flips = asdict(self.flips)
        found = self.discover().findings if self.rules.safeguards else ()
        if counts := self.false_alarm_flips:
            flips |= {"new_false_alarms": counts[0], "removed_false_alarms": counts[1]}
        return {
            "task": self.task,
            "verdict": self.verdict.outcome,
            "reason": str(self.verdict.reason),
            "samples": self.samples,
            "missing": self.missing,
            **weighting_as_json(self.weighting),
            "settings": settings_as_json(self.settings),
            "baseline": self.baseline.to_dict(calibration),
            "candidate": self.candidate.to_dict(calibration),
            "change": asdict(whole.evidence.change),
            "flips": flips,
            "slices": [
                each.to_dict() | {"more_samples": each.more_samples}
                for each in change_tables.worst_first(slices)
            ],
            **({"outlook": asdict(self.outlook)} if self.outlook else {}),
            **({"judge": self.judge.to_dict()} if self.judge else {}),
            "must_pass": json_rows(self.must_pass),
            **self._ruled_gaps_as_json(),
            "checks": json_rows(self.checks),
            "rules": self.rules.to_dict(),
            "discovered": [each.to_dict() for each in found],
            "doubts": [each.to_dict() for each in self.doubts],
            "notes": [*map(str, self.notes)],
        }

    def _primary_margin(self, name: str) -> float:
        return margins_on(name, self.rules, self.primary, self._ruled_metrics)[self.primary]

    def _slice_table(self, tested: Sequence[SliceChange]) -> pd.DataFrame:
        return change_tables.slice_table(tested, self.rules.required)

    def _flipped(self, way: Literal["broken", "fixed", "flaky"], on: On) -> pd.DataFrame:
        return change_tables.flipped_units(self._pair, self._scope.slice_of(on), way)


def search_in_words(result: Evaluation | Comparison, discovery: Discovery) -> str:
    """Return a discovery's summary. If it confirmed nothing, name any slice that fails even so.

    A rare value or word is tested on all of its samples, which the search has to halve.
    """
    if discovery.findings or isinstance(result, Evaluation):
        return discovery.summary
    rare = next((each for each in result.failures if each.kind == "discovered"), None)
    if rare is None:
        return discovery.summary
    return f"{discovery.summary} Tested on all of its samples, {rare.slice} has a large loss."


def paired_samples_of(comparison: Comparison) -> PairedSamples:
    """Return both models on all of a comparison's samples. This is not public API."""
    return PairedSamples(comparison._pair, comparison._scope.samples)
