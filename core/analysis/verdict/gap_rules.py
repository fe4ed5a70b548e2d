"""The rules on gaps between groups: how wide one may be, and how much it may grow."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from slicewise.core.analysis.breakdown.figures import (
    CALIBRATION_ERROR,
    FURTHER_FIGURES,
    figures_among,
    figures_of,
)
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.wording import (
    Row,
    between_in_words,
    gap_text,
    growth_in_words,
    levelling_in_words,
    why_no_gap,
)
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.wording import points
from slicewise.core.analysis.verdict.checks import Check, CheckKind, CheckOutcome
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import Note, warning
from slicewise.core.model.rules import ALL_SAMPLES, GapLimit
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric, metric_named

_ROUNDING = 1e-12
_WATCHED = ("fpr", "recall")  # together, the equalized odds
_MOST_WATCHED_VALUES = 12


def gap_metric(rule: GapLimit, figures: Sequence[Metric]) -> Metric:
    """Return the one of some figures that a rule on a gap names.

    Raises:
        SlicewiseError: If there is none, or the bound on a share is 1 or more.
    """
    metric = metric_named(rule.metric, figures, "a gap")
    is_share = metric.kind == "rate" or metric is CALIBRATION_ERROR
    if is_share and max(rule.most or 0, rule.growth or 0) >= 1:
        raise SlicewiseError(
            f"A gap in {quoted(metric.key)} runs from 0 to below 1. Write 5 points as 0.05."
        )
    return metric


class GapRules:
    """The gaps of one or two models, and the checks that the rules make of them.

    Args:
        pair: The two models. A first model is paired with itself, and has no growth to check.
        scope: The samples and the rules.
        task: The task, whose metrics a rule may name even if a model lacks them.

    Raises:
        SlicewiseError: If a rule names an unknown column or metric.
    """

    def __init__(self, pair: Pair, scope: Scope, task: Task) -> None:
        self._pair, self._scope = pair, scope
        self._known: dict[object, Gaps] = {}
        self._figures = figures_of(pair.models, task.pass_rate) if scope.rules.gaps else []
        known = figures_among([*self._figures, *task.metrics, *FURTHER_FIGURES])
        self._rules = [(rule, gap_metric(rule, known)) for rule in scope.rules.gaps]
        for rule in scope.rules.gaps:
            columns_of(scope.dataset).is_of_objects(rule.column)  # refuses an unknown column

    def gaps(self, column: str, metric: Metric, values: Sequence[str] = ()) -> Gaps:
        """Return the gaps of a metric by a column, which are worked out only once."""
        named = (values,) if isinstance(values, str) else tuple(values)
        if (key := (column, metric, named)) not in self._known:
            self._known[key] = Gaps(self._pair, self._scope, *key)
        return self._known[key]

    @cached_property
    def ruled(self) -> list[Gaps]:
        """The gaps that the rules name, without any that cannot be worked out."""
        found = []
        for rule, metric in self._rules:
            if metric not in self._figures:
                continue
            with suppress(SlicewiseError):  # its check says why
                found.append(self.gaps(rule.column, metric, rule.values))
        return list(dict.fromkeys(found))

    @cached_property
    def limits(self) -> list[Check]:
        """The checks of each gap's width. Like other limits, they hold at any sample size."""
        return [
            self._limit_check(rule, metric, rule.most)
            for rule, metric in self._rules
            if rule.most is not None
        ]

    @property
    def growth(self) -> list[Check]:
        """The checks of each gap's growth."""
        return [check for check, _ in self._growth_tests]

    @property
    def p_value_of_pass(self) -> float:
        """The p-value of the claim that no gap grew by more than the rules allow."""
        return max((p_value for _, p_value in self._growth_tests), default=0.0)

    def warnings(self) -> Iterator[Note]:
        """Warn of what the rules on gaps pass over."""
        for gaps in self.ruled:
            if gaps.left_out and gaps.has_gap:
                yield warning(
                    f"The gap in {gaps.metric.in_sentence} by {gaps.column} does not count "
                    f"{examples(gaps.left_out)}, where the samples are too few."
                )
            if levelling := levelling_in_words(gaps):
                yield warning(
                    f"The gap in {gaps.metric.in_sentence} by {gaps.column} is narrower, but "
                    f"{levelling}.",
                    "A rule on a gap does not count that. A further margin on that group would.",
                )
        yield from self._unruled_growth()

    def _unruled_growth(self) -> Iterator[Note]:
        """Warn of a large growth in a gap that the suite is sliced across, and no rule limits.

        Each of two slices can be better while the gap between them widens.
        """
        rules, metrics = self._scope.rules, self._pair.baseline.card.metrics
        if not rules.safeguards:
            return
        named = [next(iter(each.where)) for each in self._scope.slices if len(each.where) == 1]
        truths = columns_of(self._scope.dataset).truth_columns
        ruled = {(rule.column, metric.key) for rule, metric in self._rules}
        for column in dict.fromkeys(named):
            if column in truths or named.count(column) > _MOST_WATCHED_VALUES:
                continue
            for metric in (each for each in metrics if each.key in _WATCHED):
                is_share = all(m.card.hits_and_trials(metric.key) for m in self._pair.models)
                if not is_share or (column, metric.key) in ruled:
                    continue
                if not (gaps := self.gaps(column, metric)).may_have_grown(rules.safeguard_width):
                    continue
                wider = gaps.pairs[gaps.pairs["status"] == "wider"]
                for row in (
                    wider[wider["change"] > rules.safeguard_width].head(1).to_dict("records")
                ):
                    remedy = "No rule limits this gap, so the verdict does not count it."
                    yield warning(f"{_pair_in_words(gaps, row)}.", remedy)

    @cached_property
    def _growth_tests(self) -> list[tuple[Check, float]]:
        if self._pair.baseline is self._pair.candidate:
            return []
        return [
            self._growth_test(rule, metric, rule.growth)
            for rule, metric in self._rules
            if rule.growth is not None
        ]

    def _usable(self, rule: GapLimit, metric: Metric) -> Gaps | str:
        """Return a rule's gaps or, if they cannot be checked, a sentence on why."""
        subject = f"The gap in {metric.in_sentence} by {rule.column} cannot be checked"
        if metric not in self._figures:
            return f"{subject}, since a model does not have that figure."
        try:
            gaps = self.gaps(rule.column, metric, rule.values)
        except SlicewiseError as error:
            return f"{subject}. " + error.message
        if not gaps.has_gap:
            return f"{subject}: {why_no_gap(gaps)}."
        if rule.values and gaps.left_out:
            return f"{subject}: the rule names {examples(gaps.left_out)}, with too few samples."
        return gaps

    def _limit_check(self, rule: GapLimit, metric: Metric, most: float) -> Check:
        allowed = _amount(most, metric)
        check = _unchecked(rule, metric, f"at most {allowed}", "gap")
        if isinstance(gaps := self._usable(rule, metric), str):
            return replace(check, finding=gaps)
        higher, lower = gaps.extremes()
        size = gaps.figures_of(higher)[-1] - gaps.figures_of(lower)[-1]
        finding = (
            f"The gap in {metric.in_sentence} by {rule.column} is {gap_text(size, metric)}, "
            f"between {between_in_words(gaps, higher, lower)}"
        )
        if size <= most + _ROUNDING:
            return replace(check, outcome="pass", finding=f"{finding}{_leaving_out(gaps)}.")
        worst = lower if metric.higher_is_better else higher
        return _on(check, gaps, worst, "fail", f"{finding}, over the limit of {allowed}.")

    def _growth_test(self, rule: GapLimit, metric: Metric, growth: float) -> tuple[Check, float]:
        """Return the check of a gap's growth, and the p-value of its claim to a pass."""
        allowed = _amount(growth, metric)
        check = _unchecked(rule, metric, f"grows by at most {allowed}", "gap growth")
        if isinstance(gaps := self._usable(rule, metric), str):
            return replace(check, finding=gaps), 1.0
        tests = gaps.growth_tests(growth)
        if (tests["p_beyond"] < TAIL).any():
            row = tests.sort_values("p_beyond", kind="stable").to_dict("records")[0]
            finding = f"{_pair_in_words(gaps, row)}, beyond the allowed growth of {allowed}."
            worst = row["lower" if metric.higher_is_better else "higher"]
            return _on(check, gaps, worst, "fail", finding), 1.0
        row = tests.sort_values("p_within", ascending=False, kind="stable").to_dict("records")[0]
        finding = _pair_in_words(gaps, row)
        if row["p_within"] < TAIL:
            others = f", as it is for all {counted(len(tests), 'pair')}" if len(tests) > 1 else ""
            finding += f", so any growth is within {allowed}{others}{_leaving_out(gaps)}."
            return replace(check, outcome="pass", finding=finding), row["p_within"]
        remedy = "add samples" + (", or name the values that matter" if len(tests) > 1 else "")
        finding += f", so a growth beyond {allowed} cannot be ruled out; to settle it, {remedy}."
        return replace(check, finding=finding), 1.0


def _unchecked(rule: GapLimit, metric: Metric, asked: str, kind: CheckKind) -> Check:
    """Return a rule's check as undecided, with its finding yet to be filled in."""
    among = f" ({', '.join(rule.values)})" if rule.values else ""
    name = f"Gap in {metric.in_sentence} by {rule.column}{among} {asked}"
    return Check(name, ALL_SAMPLES, "undecided", "", kind, metric.key)


def _on(check: Check, gaps: Gaps, value: str, outcome: CheckOutcome, finding: str) -> Check:
    """Return a check that leads to the samples with one value."""
    condition = gaps.condition_of(value)
    return replace(
        check, slice=str(condition), outcome=outcome, finding=finding, condition=condition
    )


def _pair_in_words(gaps: Gaps, row: Row) -> str:
    return (
        f"By {gaps.column}, the gap in {gaps.metric.in_sentence} between "
        f"{quoted(row['higher'])} and {quoted(row['lower'])} {growth_in_words(row, gaps.metric)}"
    )


def _leaving_out(gaps: Gaps) -> str:
    return f"; too small to count: {examples(gaps.left_out, 3)}" if gaps.left_out else ""


def _amount(size: float, metric: Metric) -> str:
    return points(size) if metric.kind == "rate" else f"{size * metric.scale:,g}{metric.suffix}"
