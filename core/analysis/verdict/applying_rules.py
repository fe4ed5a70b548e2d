"""Applying all of a scope's rules to a model, to make its checks and its verdict."""

from collections.abc import Callable, Sequence

from slicewise.core.analysis.scoring.case_faults import unknown_samples
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.primary_metric import Primary
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.analysis.verdict.checks import (
    Check,
    as_of_usual_draws,
    doubt_check,
    gravest_first,
    inference_check,
    margin_check,
    must_pass_check,
    unless_accepted,
)
from slicewise.core.analysis.verdict.coverage import coverage, coverage_in_words
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.analysis.verdict.gap_rules import GapRules
from slicewise.core.analysis.verdict.limits import limit_checks, limited_metric
from slicewise.core.analysis.verdict.margins import (
    MarginTests,
    SliceChange,
    count_too_small,
    further_margins_on,
)
from slicewise.core.analysis.verdict.outcome import Verdict, blocked_verdict, passing_verdict
from slicewise.core.analysis.verdict.safeguards import Safeguards
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.reported import Reported
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.parallel import cached_property
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric


def check_metrics(rules: Rules, metrics: Sequence[Metric], reported: Sequence[Metric]) -> None:
    """Check that the rules' margins and limits name metrics that exist, and suit them.

    Args:
        rules: The rules.
        metrics: The task's metrics.
        reported: The metrics from the user's own code, which only limits can name.

    Raises:
        SlicewiseError: If a metric is unknown, or cannot take its margin or limit.
    """
    further_margins_on(ALL_SAMPLES, rules, metrics)
    for limit in rules.limits:
        limited_metric(limit, metrics, reported)


class AbsoluteRules:
    """The checks that need no baseline: doubts, must-pass samples, limits, gaps and coverage.

    Args:
        pair: The two models. A first model is paired with itself.
        scope: The samples, slices and rules.
        metrics: Those that limits can name, beside the reported ones.
        reported: What the user's own code gave for the candidate.
        missing: How many samples lack an inference, and an example in words.
        obstacles: The task's own reasons why the models cannot be compared.
        doubts: Gives the doubts about both models and the ground truth.
        gaps: The rules on gaps between groups.
    """

    def __init__(
        self,
        pair: Pair,
        scope: Scope,
        *,
        metrics: Sequence[Metric],
        reported: Reported,
        missing: tuple[int, str],
        obstacles: Sequence[str],
        doubts: Callable[[], Sequence[Doubt]],
        gaps: GapRules,
    ) -> None:
        check_metrics(scope.rules, metrics, reported.metrics)
        self._pair, self._scope, self._metrics, self._reported = pair, scope, metrics, reported
        self._missing, self._obstacles, self._doubts = missing, obstacles, doubts
        self.gaps = gaps

    @cached_property
    def must_pass(self) -> list[tuple[str, int, int, int]]:
        """For each must-pass case: its name, its size, and each model's number of mistakes."""
        old, new = self._pair.models
        return [
            (each.name, self._size(each), old.faults(each), new.faults(each))
            for each in self._scope.must_pass
        ]

    @cached_property
    def preconditions(self) -> list[Check]:
        """The checks that come before any metric, since they say whether it can be believed."""
        facts, cases = columns_of(self._scope.dataset), self._scope.rules.must_pass
        is_alone = self._pair.baseline is self._pair.candidate
        return [
            *(
                must_pass_check(
                    name, size, None if is_alone else old, new, unknown_samples(facts, cases[name])
                )
                for name, size, old, new in self.must_pass
            ),
            inference_check(*self._missing),
            *(
                Check("Comparable", ALL_SAMPLES, "undecided", obstacle, "comparable")
                for obstacle in self._obstacles
            ),
            *map(doubt_check, self._doubts()),
        ]

    @cached_property
    def bounds(self) -> list[Check]:
        """The checks of the limits, the gaps, and the coverage of the operating domain."""
        limits = limit_checks(self._pair, self._scope, self._metrics, self._reported)
        return [*limits, *self.gaps.limits, *self._coverage()]

    def _size(self, case: Slice) -> int:
        """Return a case's number of samples, or 0 if it picks objects and there are none."""
        facts = columns_of(self._scope.dataset)
        if case.objects is not None and not len(facts.meeting(case.objects)):
            return 0
        return len(case.samples)

    def _coverage(self) -> list[Check]:
        """Check the coverage. A gap is not the model's fault, so at worst it is undecided."""
        if (domain := self._scope.rules.coverage) is None:
            return []
        table = coverage(self._pair.baseline, self._scope, domain)
        finding = coverage_in_words(table, domain)
        if (table["status"] == "covered").all():
            return [Check("Coverage", ALL_SAMPLES, "pass", finding, "coverage")]
        if domain.required:
            return [Check("Coverage", ALL_SAMPLES, "undecided", finding, "coverage")]
        return [Check("Coverage", ALL_SAMPLES, "open", finding, "coverage")]


class Trial:
    """A candidate against its baseline: the absolute rules, the margins and the safeguards.

    Args:
        pair: The two models.
        scope: The samples, slices and rules.
        task: It declares the safeguards.
        primary: The primary metric.
        metrics: Those that margins can name.
        absolute: The rules that need no baseline.
        discover: Searches for regressed slices. It is called only where safeguards apply.
        with_usual_draws: Gives the checks that block a pass with the usual seed and resamples. It
            is called only if nothing else blocks one.
    """

    def __init__(
        self,
        pair: Pair,
        scope: Scope,
        *,
        task: Task,
        primary: Primary,
        metrics: Sequence[Metric],
        absolute: AbsoluteRules,
        discover: Callable[[], Sequence[Discovery]],
        with_usual_draws: Callable[[], Sequence[Check]],
    ) -> None:
        self._pair, self._scope, self._task, self._metrics = pair, scope, task, metrics
        self._primary, self._absolute, self._discover = primary, absolute, discover
        self._with_usual_draws = with_usual_draws

    @cached_property
    def _margin_tests(self) -> MarginTests:
        pair, primary = self._pair, self._primary.metric
        return MarginTests.of_rules(pair.on, self._scope, primary, self._metrics, pair.baseline)

    @cached_property
    def tests(self) -> list[SliceChange]:
        """Every margin on every slice. The first is the primary metric on the whole suite."""
        return self._margin_tests.for_a_verdict()

    @cached_property
    def decisive(self) -> list[SliceChange]:
        """The tests that can block a pass, which take far less resampling than all do."""
        return self._margin_tests.for_a_verdict(just={ALL_SAMPLES, *self._scope.rules.required})

    @property
    def primary(self) -> list[SliceChange]:
        """Those of `tests` that are on the primary metric, the whole suite first."""
        return [each for each in self.tests if each.metric == self._primary.metric]

    @cached_property
    def checks(self) -> list[Check]:
        """Every check, the gravest first."""
        return gravest_first([*self._checks(self.tests), *self._blocking_with_usual_draws])

    @cached_property
    def blocking(self) -> list[Check]:
        """The checks that fail or are undecided. They need only the `decisive` tests."""
        return self._own_blocking or self._blocking_with_usual_draws

    @cached_property
    def _own_blocking(self) -> list[Check]:
        every = self._checks(self.decisive)
        return [check for check in every if check.is_blocking]

    @cached_property
    def _blocking_with_usual_draws(self) -> list[Check]:
        """The checks that keep anyone from trying seeds until a borderline candidate passes."""
        return [] if self._own_blocking else list(map(as_of_usual_draws, self._with_usual_draws()))

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict. Only a pass needs every test, to say which slices are too small."""
        if blocked := blocked_verdict(self.blocking, self.decisive[0]):
            return blocked
        whole, *slices = self.primary
        return passing_verdict(
            whole,
            self.checks,
            self._scope.rules,
            slices=len(slices),
            too_small=count_too_small(self.tests, self._primary.metric),
            is_identical=whole.evidence.identical and self._pair.has_one_threshold,
        )

    @cached_property
    def _safeguards(self) -> list[Check]:
        safeguards = Safeguards(self._pair, self._scope, self._task)
        # Even a constant baseline keeps these, since its margin would otherwise have been on them.
        displaced = safeguards.of_displaced(self._primary.displaced)
        if exemption := safeguards.exemption:
            return [exemption, *displaced]
        usual = safeguards.checks(self._discover())
        failing = {(each.slice, each.metric) for each in usual if each.outcome == "fail"}
        displaced = [each for each in displaced if (each.slice, each.metric) not in failing]
        return [*usual, *displaced]

    def _checks(self, tests: list[SliceChange]) -> list[Check]:
        """Return all checks, the gravest first, and among margins the lowest p-value first."""
        rules = self._scope.rules
        slices = sorted(tests[1:], key=lambda each: each.evidence.p_worse or 0)
        margins = [
            unless_accepted(
                margin_check(test, required=test.slice.name in rules.required),
                test.metric,
                rules.accepted,
                part_of=test.slice.part_of,
            )
            for test in (tests[0], *slices)
        ]
        absolute = self._absolute
        bounds = [*absolute.gaps.growth, *absolute.bounds]
        return gravest_first([*absolute.preconditions, *margins, *bounds, *self._safeguards])
