"""`RecipeComparison`: one recipe against another, allowing for the luck of their seeds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.ranking.entries import Contestant, Entry
from slicewise.core.analysis.ranking.estimates import Estimates, Sampling
from slicewise.core.analysis.ranking.paired_means import PairedMeans
from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.scoring.weighting import Weighting, weighting_as_json
from slicewise.core.analysis.verdict.checks import (
    Check,
    as_of_usual_draws,
    checks_as_table,
    gravest_first,
    margin_check,
    unless_accepted,
)
from slicewise.core.analysis.verdict.margins import (
    MarginTests,
    SliceChange,
    count_too_small,
    p_value_of_pass,
    slice_changes,
)
from slicewise.core.analysis.verdict.outcome import Verdict, blocked_verdict, passing_verdict
from slicewise.core.arrays import json_rows, or_none
from slicewise.core.model.rules import SliceBy
from slicewise.core.model.settings import with_usual_draws
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.given_scores import HasGivenScores
from slicewise.core.tasks.metrics import Metric

Compare = Callable[[Contestant, Contestant], Comparison]
_Seeds = tuple[Contestant, Contestant]  # one of the baseline's, and one of the candidate's


class RecipeComparison:
    """A candidate against a baseline, where at least one is a recipe of several seeds.

    The margins are held on the means over the seeds. Every seed is also compared with one of the
    other side, for the rules that have no mean: doubts, limits, must-pass samples and safeguards.

    Args:
        baseline: The baseline, with all of its members scored.
        candidate: The candidate, likewise.
        scope: The samples, slices and rules.
        sampling: How to allow for the luck of the samples.
        compare: Compares one seed of the baseline with one of the candidate.

    Attributes:
        rules: The rules that apply.
        primary: The primary metric.
        samples: The number of samples that every seed has an inference for.
        missing: The number of samples that some seed has none for.
        weighting: The sample weights that every metric is weighted by, or None without any.
    """

    def __init__(
        self, baseline: Entry, candidate: Entry, scope: Scope, sampling: Sampling, compare: Compare
    ) -> None:
        self._old, self._new, self._sampling = baseline, candidate, sampling
        self._compare = cache(compare)
        members = *baseline.members, *candidate.members
        self._scope = scope.keeping(np.all([each.inferred for each in members], axis=0))
        self._task = task = candidate.scored[0].task
        cards = [each.card for each in (*baseline.judged, *candidate.judged)]
        shared = (m for m in cards[0].metrics if all(m in card.metrics for card in cards))
        self._metrics = [*shared, task.pass_rate]
        self.rules, self.primary = scope.rules, baseline.scored[0].primary.metric
        self.samples = len(self._scope.samples)
        self.missing = len(scope.rows) - len(self._scope.rows)
        self.weighting = Weighting.of(self._scope)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the candidate recipe is no worse than the baseline, and why."""
        whole, *slices = (each for each in self._tests if each.metric == self.primary)
        verdict = blocked_verdict(self.all_checks, whole) or passing_verdict(
            whole,
            self.all_checks,
            self.rules,
            slices=len(slices),
            too_small=count_too_small(self._tests, self.primary),
            is_identical=whole.evidence.identical,
        )
        new, old = (counted(len(each.members), "seed") for each in (self._new, self._old))
        return replace(
            verdict, reason=verdict.reason + f" This is the mean of {new} against {old}."
        ).under(self.weighting)

    @property
    def is_verdict_ready(self) -> bool:
        """Whether `verdict` has been worked out, so that asking for it takes no time."""
        return "verdict" in self.__dict__

    @cached_property
    def all_checks(self) -> list[Check]:
        """The margins on the means, and whatever blocks a pass for single seeds, gravest first."""
        of_seeds = [*self._growth_of_gaps(), *self._large_losses(), *self._margins_on_scores()]
        checks = [*self._absolute_checks(), *self._margin_checks(self._tests), *of_seeds]
        if not any(each.is_blocking for each in checks) and self._tests_with_usual_draws:
            usual = self._margin_checks(self._tests_with_usual_draws)
            checks += [as_of_usual_draws(each) for each in usual if each.is_blocking]
        return gravest_first(checks)

    def _margin_checks(self, tests: Sequence[SliceChange]) -> list[Check]:
        whole, *others = tests
        return [
            unless_accepted(
                margin_check(test, required=test.slice.name in self.rules.required),
                test.metric,
                self.rules.accepted,
            )
            for test in (whole, *sorted(others, key=lambda each: each.evidence.p_worse or 0))
        ]

    @property
    def checks(self) -> pd.DataFrame:
        """A table of `all_checks`, as `Comparison.checks` is."""
        return checks_as_table(self.all_checks)

    @property
    def change(self) -> Change:
        """The change in the mean of the primary metric on all samples, with its 95% interval."""
        return self._tests[0].evidence.change

    @property
    def p_value_of_pass(self) -> float:
        """The p-value of the claim that a pass makes. See `Comparison.p_value_of_pass`."""
        pairs = self._pairs if self.rules.gaps else []
        of_gaps = (self._compare(*each).p_value_of_gaps for each in pairs)
        of_scores = (self._compare(*each).p_value_of_pass for each in self._pairs_of_scores)
        draws = filter(None, [self._tests, self._tests_with_usual_draws])
        return max([*(p_value_of_pass(each, self.rules) for each in draws), *of_gaps, *of_scores])

    def slice_changes(self, metric: Metric, slice_by: SliceBy = ()) -> list[SliceChange]:
        """Test a metric on all samples and on each slice. See `Comparison.slice_changes`."""
        if metric == self.primary and not slice_by:
            return [each for each in self._tests if each.metric == metric]
        paired = partial(self._paired, self._sampling)
        return slice_changes(paired, self._scope, metric, self._metrics, slice_by)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `slicewise compare --json` prints them for files of seeds."""
        whole, *slices = self.slice_changes(self.primary)
        pairs = [self._compare(*each) for each in self._pairs]
        doubts = dict.fromkeys(doubt for each in pairs for doubt in each.doubts)
        return {
            "task": self._task.name,
            "verdict": self.verdict.outcome,
            "reason": str(self.verdict.reason),
            "samples": self.samples,
            "missing": self.missing,
            **weighting_as_json(self.weighting),
            "baseline": self._side(self._old),
            "candidate": self._side(self._new),
            "change": asdict(self.change),
            "flips": asdict(whole.flips),
            "slices": [each.to_dict() for each in slices],
            "checks": json_rows(self.checks),
            "rules": self.rules.to_dict(),
            "doubts": [each.to_dict() for each in doubts],
            "notes": list(dict.fromkeys(str(note) for each in pairs for note in each.notes)),
        }

    def _side(self, entry: Entry) -> dict[str, Any]:
        whole = self._scope.slice_of(None)
        values = {
            metric.key: or_none(Estimates([entry.judged], whole, metric, self._sampling).values[0])
            for metric in self._metrics[:-1]
        }
        seeds = [each.name for each in entry.members]
        return {"model": entry.name, "seeds": seeds, "metrics": values}

    @cached_property
    def _tests(self) -> list[SliceChange]:
        return self._tested(self._sampling)

    @cached_property
    def _tests_with_usual_draws(self) -> list[SliceChange]:
        """The same tests with the usual seed and resamples. Empty unless others were chosen."""
        usual = with_usual_draws(self._sampling.settings)
        if usual == self._sampling.settings:
            return []
        return self._tested(replace(self._sampling, settings=usual, memory=None))

    def _tested(self, sampling: Sampling) -> list[SliceChange]:
        paired = partial(self._paired, sampling)
        return MarginTests.of_rules(
            paired, self._scope, self.primary, self._metrics, self._old.judged[0]
        ).for_a_verdict()

    def _paired(self, sampling: Sampling, chosen: Slice) -> PairedMeans:
        is_identical = len(chosen.samples) > 0 and all(
            np.array_equal(old[chosen.samples], new[chosen.samples])
            for old, new in self._fingerprints
        )
        seeds = self._old.judged, self._new.judged
        return PairedMeans(seeds, chosen, sampling, has_same_inferences=is_identical)

    @cached_property
    def _fingerprints(self) -> list[list[Any]]:
        return [
            [e.subject.outcomes.fingerprints for e in pair if e.subject] for pair in self._pairs
        ]

    @cached_property
    def _pairs(self) -> list[_Seeds]:
        """The fewest pairs in which every seed of either side takes part."""
        old, new = self._old.members, self._new.members
        return [(old[at % len(old)], new[at % len(new)]) for at in range(max(len(old), len(new)))]

    def _absolute_checks(self) -> Iterator[Check]:
        """Yield each rule that holds at any sample size and blocks some seed, once."""
        seen = set()
        for pair in self._pairs:
            for check in self._compare(*pair).blocking_checks:
                is_absolute = check.kind not in ("margin", "safeguard", "discovered", "gap growth")
                if is_absolute and (key := (check.rule, check.slice, check.outcome)) not in seen:
                    seen.add(key)
                    yield replace(check, finding=_naming(pair, check))

    def _growth_of_gaps(self) -> Iterator[Check]:
        """Yield each rule on a gap's growth that blocks some seed, once.

        Gaps are not averaged over seeds, since two that lean opposite ways would cancel. A rule
        fails if every pair of seeds breaks it, and otherwise blocks a pass.
        """
        blocked: dict[str, list[tuple[_Seeds, Check]]] = {}
        for pair in self._pairs:
            own = (c for c in self._compare(*pair).blocking_checks if c.kind == "gap growth")
            for rule, check in {each.rule: each for each in own}.items():
                blocked.setdefault(rule, []).append((pair, check))
        for found in blocked.values():
            failed = [each for each in found if each[1].outcome == "fail"]
            pair, check = (failed or found)[0]
            finding = _naming(pair, check)
            if len(failed) == len(self._pairs):
                yield replace(check, finding=f"{finding} So does every pair of seeds.")
            else:
                remark = " Not every pair of seeds shows that." if failed else ""
                yield replace(check, outcome="undecided", finding=finding + remark)

    @property
    def _pairs_of_scores(self) -> list[_Seeds]:
        """The pairs of seeds if a judge gave the scores, and otherwise none."""
        return self._pairs if isinstance(self._new.judged[0].card, HasGivenScores) else []

    def _margins_on_scores(self) -> Iterator[Check]:
        """Yield each margin on a judge's scores that some pair of seeds is not shown to hold.

        Only single models are tested for what the means cannot show: losses that a small set may
        hide, the error of people's marks, and scores that one side lacks. So those must pass too.
        """
        found: dict[object, Check] = {}
        for pair in self._pairs_of_scores:
            for check in self._compare(*pair).blocking_checks:
                if check.kind == "margin":
                    unsettled = replace(check, outcome="undecided", finding=_naming(pair, check))
                    found.setdefault((check.slice, check.metric), unsettled)
        yield from found.values()

    def _large_losses(self) -> Iterator[Check]:
        """Yield the losses that only single seeds can be tested for.

        One fails if every seed of the candidate shows it against every seed of the baseline. If
        only some do, it may be luck, but it still blocks a pass.
        """
        found: dict[object, tuple[_Seeds, Check]] = {}
        for pair in self._pairs:
            for key, check in self._losses_of(pair).items():
                found.setdefault(key, (pair, check))
        every = dict.fromkeys([*self._pairs, *product(self._old.members, self._new.members)])
        for key, (pair, check) in found.items():
            shown = (self._losses_of(each).get(key) for each in every)
            if all(each is not None and each.outcome == "fail" for each in shown):
                yield replace(check, finding=_naming(pair, check) + " So does every pair of seeds.")
            else:
                remark = " Not every pair of seeds shows that, so it may be the luck of training."
                yield replace(check, outcome="undecided", finding=_naming(pair, check) + remark)

    def _losses_of(self, pair: _Seeds) -> dict[object, Check]:
        """Return a pair's blocking safeguards, and its losses on slices too small for a mean."""
        untested = {
            (each.slice.name, each.metric.key)
            for each in self._tests
            if each.evidence.p_worse is None
        }
        return {
            (check.slice, check.metric): check
            for check in self._compare(*pair).blocking_checks
            if check.kind in ("safeguard", "discovered")
            or (check.loss is not None and (check.slice, check.metric) in untested)
        }


def _naming(pair: _Seeds, check: Check) -> str:
    """Return a check's finding, after the names of the seeds that it is about."""
    old, new = (quoted(each.name) for each in pair)
    return f"For {new} against {old}: " + check.finding
