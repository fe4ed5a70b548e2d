"""The results of slice discovery, and how a scan's leads are measured and worded to make them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.flips import Flips
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.analysis.scoring.wording import change_in_words, value_text
from slicewise.core.analysis.slices.attributes import Attribute
from slicewise.core.analysis.slices.explanation import Explainer, Explanation
from slicewise.core.analysis.slices.search import Kind, Lead, Scan
from slicewise.core.arrays import Bools, Ints, count_distinct
from slicewise.core.model.conditions import Condition, Contains, OneOf, Region, atoms, in_words
from slicewise.core.model.regions import has_region
from slicewise.core.model.rules import Margin, Rules
from slicewise.core.model.rules.notation import written
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, examples
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import false_alarms
from slicewise.core.tasks.metrics import Metric

_MOST_FINDINGS = 10  # of each of a scan's two searches
COLLAPSE = 0.2  # the loss, in a pass rate or another rate, from which a slice has collapsed
_SURGE = 2  # times the growth of false alarms elsewhere, which no threshold explains


@dataclass(frozen=True, slots=True, kw_only=True)
class WholeSlice:
    """A finding's figures on all of its samples, and not only on the held-out half.

    Attributes:
        samples: The number of samples that the finding's condition picks.
        here: Each model's figure on them, as in `Finding`.
        elsewhere: Each model's figure on all other samples.
        change: With two models, the change in the primary metric.
        flips: With two models, the counts of broken and fixed units.
        metrics: With one model, each metric's value.
    """

    samples: int
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    change: Change | None = None
    flips: Flips | None = None
    metrics: dict[str, float | None] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A slice on which a model is weak, or on which the candidate regressed.

    Discovery finds it on half of the samples, and confirms it on the held-out half. `sentence`,
    `what`, `whole` and `total_samples` describe the whole slice. The other figures are the
    evidence: they come from the held-out half, so the search has not inflated them.

    Attributes:
        name: The condition as text.
        condition: What picks the slice. It can be saved as a test case, or passed as `on`.
        sentence: What was found, in a sentence.
        what: The sentence without the slice's name.
        kind: What `here` and `elsewhere` measure: the `pass rate`, `false alarms` per sample, or a
            `grade`, which is a metric with a value for each sample, such as the size of an error.
        figure: The metric that measures the same as `kind`.
        is_of_primary: Whether `figure` is the primary metric.
        whole: The figures on both halves of the slice.
        here: The figure within the slice, for the one model or for the baseline and the candidate.
        elsewhere: The same outside the slice.
        z: The test statistic. The larger it is, the stronger is the evidence.
        p_value: The p-value of that test.
        samples: The number of the slice's samples in the held-out half.
        total_samples: The number in both halves.
        alike: The names of nearly identical slices that were merged into this one.
        explanation: Its typical samples, and the words, classes and metadata that set it apart.
        is_of_content: Whether it was found by what the inputs contain, such as their words.
        change: With two models, the change in the primary metric, with its interval.
        flips: With two models, the counts of broken and fixed units.
        metrics: With one model, each metric's value.
    """

    name: str
    condition: Condition
    sentence: str
    what: str
    kind: Kind
    figure: Metric
    is_of_primary: bool
    whole: WholeSlice
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    z: float
    p_value: float
    samples: int
    total_samples: int
    alike: tuple[str, ...]
    explanation: Explanation = field(default_factory=Explanation)
    is_of_content: bool = False
    change: Change | None = None
    flips: Flips | None = None
    metrics: dict[str, float | None] | None = None

    def added_to(self, rules: Rules, name: str) -> Rules:
        """Return a copy of `rules` that has this slice as a test case called `name`.

        If `figure` is not the primary metric, the test case also gets a margin on it.
        """
        margins, key = list(rules.margins), self.figure.key
        if not self.is_of_primary and not any((m.metric, m.slice) == (key, name) for m in margins):
            margins.append(Margin(key, rules.margin, name))
        return replace(rules, cases={**rules.cases, name: self.condition}, margins=margins)

    def saved_as(self, rules: Rules) -> list[str]:
        """Return the names of the test cases in `rules` that check this slice on `figure`."""
        alike = (name for name, condition in rules.cases.items() if str(condition) == self.name)
        return [name for name in alike if self.added_to(rules, name).margins == list(rules.margins)]

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as the JSON output has it, without the fields that are None."""
        where: dict[str, Any] = {}
        for atom in atoms(self.condition):
            if isinstance(atom, OneOf):
                where[atom.column] = atom.values[0]
            elif isinstance(atom, Region):
                where["cluster"] = atom.name
            elif isinstance(atom, Contains) and isinstance(where.get(atom.column), dict):
                same = (a for a in atoms(self.condition) if isinstance(a, Contains))
                words = [each.words[0] for each in same if each.column == atom.column]
                where[atom.column] = {"contains_all": words}
            else:
                where |= written(atom)["where"]
        status = "worse" if self.change else "weaker"
        stated = {key: value for key, value in asdict(self).items() if value is not None}
        if has_region(self.condition):
            stated["case"] = written(self.condition)  # which `where` is too short to hold
        for name in ("condition", "what", "is_of_primary", "is_of_content"):
            del stated[name]
        stated["explanation"] = self.explanation.to_dict()
        stated["figure"] = self.figure.key
        stated["whole"] = {k: v for k, v in stated["whole"].items() if v is not None}
        return {"name": self.name, "where": where, "status": status, **stated}


@dataclass(frozen=True, slots=True, kw_only=True)
class Discovery:
    """The result of a search for weak or regressed slices.

    Attributes:
        findings: The confirmed slices, the strongest evidence first. There are up to ten, and up
            to ten more that were found by the inputs' content. With embeddings, a comparison also
            lists those that it finds without their clusters.
        searched: The number of slices that were tried.
        attributes: The names of the attributes that were searched.
        summary: What was searched and confirmed, in words.
        held_out: For each sample of the dataset, whether it is in the half that confirms.
        columns: The searched attributes as integer codes, which the safeguards use again.
        of_content: The names of those that describe the inputs' content.
        has_enough_groups: Whether there were enough independent groups to confirm anything.
    """

    findings: tuple[Finding, ...]
    searched: int
    attributes: tuple[str, ...]
    summary: str
    held_out: Bools = field(repr=False, compare=False)
    columns: tuple[Attribute, ...] = field(repr=False, compare=False)
    of_content: frozenset[str] = field(repr=False, compare=False)
    has_enough_groups: bool = field(repr=False, compare=False)

    @property
    def table(self) -> pd.DataFrame:
        """The findings as a table, with a row for each."""
        columns = ["name", "kind", "samples", "total_samples", "z", "p_value", "sentence"]
        rows = [[getattr(each, column) for column in columns] for each in self.findings]
        return pd.DataFrame(rows, columns=["slice", *columns[1:]])


def with_findings_of(clustered: Discovery, plain: Discovery) -> Discovery:
    """Add to a search with clusters what only the same search without them confirmed."""
    known = {(each.name, each.figure) for each in clustered.findings}
    if not (more := [each for each in plain.findings if (each.name, each.figure) not in known]):
        return clustered
    added = counted(len(more), "other regression" if known else "regression")
    return replace(
        clustered,
        findings=tuple(sorted([*clustered.findings, *more], key=lambda each: -each.z)),
        summary=f"{clustered.summary} A search without the clusters confirmed {added}.",
    )


def where_and_what(finding: Finding) -> tuple[str, str]:
    """Return a finding's slice in words, and what happened there, for a screen or a report."""
    return in_words(finding.condition), finding.what


def weaknesses(scan: Scan, model: Judged, scope: Scope, task: Task, primary: Metric) -> Discovery:
    """Measure and word the leads of a scan of one model, and return them as a discovery."""
    keys = [metric.key for metric in model.card.metrics]
    findings: dict[str, Finding] = {}
    explainer = Explainer(scan, [model], scope, task)
    for lead in scan.leads:
        if str(lead.condition) in findings or _has_enough(findings.values(), lead):
            continue
        whole = scope.slice_of(lead.condition)
        held = whole.keeping(scan.held_out)
        finding = _finding(lead, whole, held, task, primary, _rates_in_words(lead, task))
        findings[finding.name] = replace(
            finding,
            explanation=explainer.explain(lead, whole),
            metrics=model.values_of(held, keys),
            whole=replace(finding.whole, metrics=model.values_of(whole, keys)),
        )
    return _discovery(scan, scope, list(findings.values()), "weak slice")


def regressions(scan: Scan, pair: Pair, scope: Scope, task: Task, metric: Metric) -> Discovery:
    """Measure and word the leads of a scan of two models, and return them as a discovery.

    A lead is dropped if the choice of thresholds explains it, or if it is a loss in a grade that is
    small or that another lead covers.

    Args:
        scan: The finished search.
        pair: The two models.
        scope: The samples and rules.
        task: The task.
        metric: The primary metric.
    """
    findings: dict[tuple[str, Kind, Metric | None], Finding] = {}
    explainer = Explainer(scan, pair.models, scope, task)
    for lead in scan.leads:
        if lead.subject in findings or _has_enough(findings.values(), lead):
            continue
        whole = scope.slice_of(lead.condition)
        held = whole.keeping(scan.held_out)
        on_whole, on_held = (PairedSamples(pair.within(s), s.samples) for s in (whole, held))
        if lead.graded is None and _is_a_trade(lead, pair, on_held, task):
            continue
        (change,) = on_whole.changes([metric.key])
        if lead.graded is not None:
            lead = _in_its_metric(lead, lead.graded, pair, scope, whole, scan.held_out)
            if not _adds_a_large_loss(lead, whole, scan, scope):
                continue
        words = _rates_in_words(lead, task)
        is_said = metric.is_pass_rate and lead.kind == "pass rate"
        is_blind = metric.is_blind_on and metric.is_blind_on(pair.baseline.card, whole.samples)
        if lead.graded is None and not is_said and not is_blind:
            words += f"; {metric.in_sentence} {metric.verb} {change_in_words(change, metric)} there"
        finding = _finding(lead, whole, held, task, metric, words)
        findings[lead.subject] = replace(
            finding,
            change=on_held.evidence({metric: scope.rules.margin})[0].change,
            explanation=explainer.explain(lead, whole),
            flips=on_held.flips,
            whole=replace(finding.whole, change=change, flips=on_whole.flips),
        )
    return _discovery(scan, scope, list(findings.values()), "regression")


def _has_enough(findings: Iterable[Finding], lead: Lead) -> bool:
    """Whether the search that gave a lead has its fill. Neither may crowd out the other's."""
    return sum(each.is_of_content == lead.is_of_content for each in findings) == _MOST_FINDINGS


def _in_its_metric(
    lead: Lead, metric: Metric, pair: Pair, scope: Scope, whole: Slice, held_out: Bools
) -> Lead:
    """Replace a lead's mean grades, which only resemble the metric, with the metric itself."""

    def figures(samples: Ints) -> tuple[float, ...]:
        return tuple(
            model.values(samples, [metric.key])[metric.key] or 0.0 for model in pair.models
        )

    rest = np.setdiff1d(scope.samples, whole.samples, assume_unique=True)
    return replace(
        lead,
        here=figures(whole.keeping(held_out).samples),
        elsewhere=figures(rest[held_out[rest]]),
        all_here=figures(whole.samples),
        all_elsewhere=figures(rest),
    )


def _adds_a_large_loss(lead: Lead, whole: Slice, scan: Scan, scope: Scope) -> bool:
    """Whether a graded loss is large, and is not that of a slice whose pass rate collapsed."""
    assert lead.losses is not None
    metric = lead.losses.metric
    old, new = lead.all_here
    loss = old - new if metric.higher_is_better else new - old
    is_large = loss > (old if metric.may_double else scope.rules.safeguard_width)
    if lead.losses.stands_alone:
        return is_large
    collapsed = (
        scope.slice_of(each.condition).samples
        for each in scan.leads
        if each.kind == "pass rate" and each.all_here[0] - each.all_here[1] >= COLLAPSE
    )
    return is_large and not any(np.array_equal(each, whole.samples) for each in collapsed)


def _is_a_trade(lead: Lead, pair: Pair, held: PairedSamples, task: Task) -> bool:
    """Whether the loss comes from where the thresholds happen to lie, and not from the model."""
    if lead.kind == "false alarms":
        primary = task.primary  # a chosen one, such as recall, may rise with any flood of them
        gain = held.changes([primary.key])[0].value or 0
        return (gain if primary.higher_is_better else -gain) > 0 and not _is_surge(lead)
    return is_a_trade_of_thresholds(pair, held, task)


def is_a_trade_of_thresholds(pair: Pair, paired: PairedSamples, task: Task) -> bool:
    """Return whether fewer of the paired units pass only because of the chosen thresholds.

    That is so if a threshold was not given, and the task's trade-off metric rose on those samples.
    """
    if task.trade_off_metric is None or pair.has_given_thresholds:
        return False
    return (paired.changes([task.trade_off_metric])[0].value or 0) > 0


def _is_surge(lead: Lead) -> bool:
    """Return whether false alarms grew far more in the slice than they did elsewhere."""
    (old, new), (old_rest, new_rest) = lead.here, lead.elsewhere
    growth = max(1.0, new_rest / old_rest) if old_rest else 1.0
    return lead.kind == "false alarms" and new >= _SURGE * growth * old


def _finding(
    lead: Lead, whole: Slice, held: Slice, task: Task, primary: Metric, words: str
) -> Finding:
    figure = false_alarms if lead.kind == "false alarms" else lead.graded or task.pass_rate
    return Finding(
        name=whole.name,
        condition=lead.condition,
        sentence=f"On {whole.name}, {words}.",
        what=f"{words}.",
        kind=lead.kind,
        figure=figure,
        is_of_primary=figure == primary,
        whole=WholeSlice(
            samples=len(whole.samples), here=lead.all_here, elsewhere=lead.all_elsewhere
        ),
        here=lead.here,
        elsewhere=lead.elsewhere,
        z=lead.z,
        p_value=lead.p_value,
        samples=len(held.samples),
        total_samples=len(whole.samples),
        alike=tuple(map(str, lead.alike)),
        is_of_content=lead.is_of_content,
    )


def _rates_in_words(lead: Lead, task: Task) -> str:
    sides = lead.all_here, lead.all_elsewhere
    if (metric := lead.graded) is not None:
        subject = metric.in_sentence
        here, elsewhere = ([value_text(each, metric) for each in side] for side in sides)
    elif lead.kind == "false alarms":
        subject = "the number of false alarms per sample"
        here, elsewhere = ([f"{rate:.2f}" for rate in side] for side in sides)
    else:
        subject = f"the share of {task.units} that pass"
        here, elsewhere = ([percent_text(rate) for rate in side] for side in sides)
    if len(here) == 1:
        return f"{subject} is {here[0]}, against {elsewhere[0]} elsewhere"
    return (
        f"{subject} goes from {here[0]} to {here[1]} there, "
        f"and from {elsewhere[0]} to {elsewhere[1]} elsewhere"
    )


def _discovery(scan: Scan, scope: Scope, findings: list[Finding], noun: str) -> Discovery:
    groups = count_distinct(scope.groups[scope.samples]) if not findings else np.inf
    if not findings and (weights := scope.dataset.weights) is not None:
        groups = effective_groups(weights[scope.samples], scope.groups[scope.samples])
    has_enough_groups = groups >= 4 * LEAST_GROUPS
    if not scan.attributes:
        summary = "The samples have no attribute to search by. Add metadata, embeddings or images."
    elif not has_enough_groups:
        summary = (
            f"With {counted(int(groups), 'independent group')} of samples, nothing can be "
            f"confirmed. Discovery takes at least {4 * LEAST_GROUPS}."
        )
    elif not scan.searched:
        summary = "There was no slice to search."
    else:
        summary = (
            f"Searched {counted(scan.searched, 'slice')} of "
            f"{counted(len(scan.attributes), 'attribute')} on half of the samples, and confirmed "
            f"{counted(len(findings), noun) if findings else f'no {noun}'} on the other half."
        )
    if left_out := examples(scan.left_out):
        summary += f" Left out, as each gives a model's answer or mistakes: {left_out}."
    return Discovery(
        findings=tuple(findings),
        searched=scan.searched,
        attributes=tuple(scan.attributes),
        summary=summary,
        held_out=scan.held_out,
        columns=tuple(scan.columns),
        of_content=frozenset(scan.of_content),
        has_enough_groups=bool(has_enough_groups),
    )
