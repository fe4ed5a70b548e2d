"""A candidate held to every rule of a scope."""

from collections.abc import Sequence

from slicewise.core.analysis.change import Pair
from slicewise.core.analysis.coverage import coverage, coverage_in_words
from slicewise.core.analysis.limits import limit_checks, limited_metric
from slicewise.core.analysis.margins import HeldToMargins, SliceChange, margins_on
from slicewise.core.analysis.scope import Scope, Slice
from slicewise.core.analysis.verdict import (
    Check,
    Verdict,
    decide,
    inference_check,
    margin_check,
    must_pass_check,
)
from slicewise.core.facts import facts_of
from slicewise.core.parallel import cached_property
from slicewise.core.reported import Reported
from slicewise.core.rules import ALL_SAMPLES, Rules
from slicewise.core.stats.multiple import holm
from slicewise.core.tasks.base import Metric

_GRAVEST_FIRST = {"fail": 0, "undecided": 1, "open": 2, "pass": 3}


def check_metrics(rules: Rules, metrics: Sequence[Metric], reported: Sequence[Metric]) -> None:
    """Refuse rules that speak of metrics which there are not."""
    margins_on(ALL_SAMPLES, rules, metrics)
    for limit in rules.limits:
        limited_metric(limit, metrics, reported)


class Trial:
    def __init__(
        self,
        pair: Pair,
        scope: Scope,
        metrics: Sequence[Metric],
        missing: tuple[int, str],
        reported: Reported,
        obstacles: Sequence[str],
    ) -> None:
        check_metrics(scope.rules, metrics, reported.metrics)
        self._reported, self._obstacles = reported, obstacles
        self._pair, self._scope, self._metrics, self._missing = pair, scope, metrics, missing

    @cached_property
    def _held(self) -> HeldToMargins:
        scope = self._scope
        slices = [scope.slice_of(None), *scope.slices]
        wanted = {each: margins_on(each.name, scope.rules, self._metrics) for each in slices}
        return HeldToMargins(self._pair, wanted)

    @cached_property
    def tests(self) -> list[SliceChange]:
        """The first is the primary metric on the whole suite. Holm's method covers them all."""
        return self._held.every(holm)

    @cached_property
    def decisive(self) -> list[SliceChange]:
        """The tests that the verdict needs. They include the first, and all that are worse."""
        return self._held.decisive({ALL_SAMPLES, *self._scope.rules.required})

    @property
    def primary(self) -> list[SliceChange]:
        return [each for each in self.tests if each.metric == self._metrics[0]]

    @cached_property
    def must_pass(self) -> list[tuple[str, int, int, int]]:
        """Each case's name and samples, and each model's mistakes on it."""
        old, new = self._pair.baseline, self._pair.candidate
        return [
            (each.name, self._size(each), old.faults(each), new.faults(each))
            for each in self._scope.must_pass
        ]

    def _size(self, case: Slice) -> int:
        is_empty = case.objects is not None and not len(
            facts_of(self._scope.dataset).meeting(case.objects)
        )
        return 0 if is_empty else len(case.samples)

    @cached_property
    def checks(self) -> list[Check]:
        return self._checks(self.tests)

    @cached_property
    def decisive_checks(self) -> list[Check]:
        return self._checks(self.decisive)

    @cached_property
    def verdict(self) -> Verdict:
        sliced, alike = bool(self._scope.slices), self._pair.has_one_threshold
        return decide(self.decisive[0], self.decisive_checks, sliced=sliced, one_threshold=alike)

    def _checks(self, tests: list[SliceChange]) -> list[Check]:
        """The gravest first; among equals, the one that says the most."""
        slices = sorted(tests[1:], key=lambda each: each.evidence.p_worse or 0)
        rules, facts = self._scope.rules, facts_of(self._scope.dataset)
        checks = [
            *(
                must_pass_check(*each, facts.unknown_samples(rules.must_pass[each[0]]))
                for each in self.must_pass
            ),
            inference_check(*self._missing),
            *(Check("Comparable", ALL_SAMPLES, "undecided", each) for each in self._obstacles),
            margin_check(tests[0], required=True),
            *(margin_check(each, required=each.slice.name in rules.required) for each in slices),
            *self._limits,
            *self._coverage,
        ]
        return sorted(checks, key=lambda each: _GRAVEST_FIRST[each.outcome])

    @cached_property
    def _limits(self) -> list[Check]:
        return list(limit_checks(self._pair, self._scope, self._reported))

    @cached_property
    def _coverage(self) -> list[Check]:
        """A gap is no fault of the model's, so at most it leaves the verdict undecided."""
        if (domain := self._scope.rules.coverage) is None:
            return []
        table = coverage(self._pair.baseline, self._scope, domain)
        finding = coverage_in_words(table, domain)
        if (table["status"] == "covered").all():
            return [Check("Coverage", ALL_SAMPLES, "pass", finding)]
        return [Check("Coverage", ALL_SAMPLES, "undecided" if domain.required else "open", finding)]
