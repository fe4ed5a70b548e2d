"""What discovery found: each slice as a whole, and the held-out half that confirms it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.attributes import Attribute
from slicewise.core.analysis.change import Change, Flips, Pair, PairedSamples
from slicewise.core.analysis.discovery import Kind, Lead, Scan
from slicewise.core.analysis.judged import Judged
from slicewise.core.analysis.scope import Scope, Slice
from slicewise.core.analysis.wording import change_in_words, value_text
from slicewise.core.arrays import Bools, Ints
from slicewise.core.conditions import Condition, OneOf, atoms, in_words
from slicewise.core.phrases import counted, examples
from slicewise.core.rules import Margin, Rules
from slicewise.core.rules.notation import written
from slicewise.core.stats.groups import LEAST_GROUPS
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import false_alarms
from slicewise.core.tasks.metrics import Metric

_MOST_FINDINGS = 10
_COLLAPSE = 0.2  # of the units; the safeguard needs no second finding to see such a loss
_SURGE = 2  # times the growth of false alarms elsewhere, which no threshold explains


@dataclass(frozen=True, slots=True, kw_only=True)
class WholeSlice:
    """A finding's figures on all of its samples, which are those that its condition picks."""

    samples: int
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    change: Change | None = None  # in the primary metric, with two models
    flips: Flips | None = None
    metrics: dict[str, float | None] | None = None  # with one


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A slice that discovery confirmed.

    `sentence` and `whole` describe all of it. The other figures are the evidence: they are of the
    held-out half, so the search has not inflated them.
    """

    name: str
    condition: Condition
    sentence: str
    what: str  # the sentence without the slice's name
    kind: Kind  # what `here` and `elsewhere` measure, for the baseline and then the candidate
    figure: Metric  # the metric that measures the same
    is_of_primary: bool  # whether that is the primary metric
    whole: WholeSlice
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    z: float
    p_value: float
    samples: int
    total_samples: int  # in both halves
    alike: tuple[str, ...]  # the near-duplicates that were merged into it
    change: Change | None = None  # with two models
    flips: Flips | None = None
    metrics: dict[str, float | None] | None = None  # with one

    def added_to(self, rules: Rules, name: str) -> Rules:
        """Return the rules with this as a test case, checked on the figure that found it too."""
        margins, key = list(rules.margins), self.figure.key
        if not self.is_of_primary and not any((m.metric, m.slice) == (key, name) for m in margins):
            margins.append(Margin(key, rules.margin, name))
        return replace(rules, cases={**rules.cases, name: self.condition}, margins=margins)

    def saved_as(self, rules: Rules) -> list[str]:
        """Return the test cases in some rules that check this slice on the figure that found it."""
        alike = (name for name, condition in rules.cases.items() if str(condition) == self.name)
        return [name for name in alike if self.added_to(rules, name).margins == list(rules.margins)]

    def to_dict(self) -> dict[str, Any]:
        where = {
            atom.column: atom.values[0] if isinstance(atom, OneOf) else wanted
            for atom, (_, wanted) in zip(
                atoms(self.condition), written(self.condition)["where"].items(), strict=True
            )
            if hasattr(atom, "column")
        }
        status = "worse" if self.change else "weaker"
        stated = {key: value for key, value in asdict(self).items() if value is not None}
        for name in ("condition", "what", "is_of_primary"):
            del stated[name]
        stated["figure"] = self.figure.key
        stated["whole"] = {k: v for k, v in stated["whole"].items() if v is not None}
        return {"name": self.name, "where": where, "status": status, **stated}


@dataclass(frozen=True, slots=True, kw_only=True)
class Discovery:
    findings: tuple[Finding, ...]  # the strongest evidence first
    searched: int
    attributes: tuple[str, ...]
    summary: str
    held_out: Bools = field(repr=False, compare=False)  # per sample of the dataset
    columns: tuple[Attribute, ...] = field(repr=False, compare=False)  # `attributes`, as codes

    @property
    def table(self) -> pd.DataFrame:
        columns = ["name", "kind", "samples", "total_samples", "z", "p_value", "sentence"]
        rows = [[getattr(each, column) for column in columns] for each in self.findings]
        return pd.DataFrame(rows, columns=["slice", *columns[1:]])


def where_and_what(finding: Finding) -> tuple[str, str]:
    """The two halves of its sentence, for a screen or a report."""
    return in_words(finding.condition), finding.what


def weaknesses(scan: Scan, model: Judged, scope: Scope, task: Task) -> Discovery:
    keys = [metric.key for metric in model.card.metrics]
    findings: dict[str, Finding] = {}
    for lead in scan.leads:
        if str(lead.condition) in findings or len(findings) == _MOST_FINDINGS:
            continue
        whole = scope.slice_of(lead.condition)
        held = whole.keeping(scan.held_out)
        finding = _finding(lead, whole, held, task, _rates_in_words(lead, task))
        findings[finding.name] = replace(
            finding,
            metrics=model.values_of(held, keys),
            whole=replace(finding.whole, metrics=model.values_of(whole, keys)),
        )
    return _discovery(scan, scope, list(findings.values()), "weak slice")


def regressions(scan: Scan, pair: Pair, scope: Scope, task: Task, metric: Metric) -> Discovery:
    """Measure the leads of a scan of two models. `metric` is the primary one."""
    findings: dict[tuple[str, Kind], Finding] = {}
    for lead in scan.leads:
        if len(findings) == _MOST_FINDINGS:
            break
        whole = scope.slice_of(lead.condition)
        held = whole.keeping(scan.held_out)
        on_whole, on_held = (PairedSamples(pair.within(s), s.samples) for s in (whole, held))
        if lead.graded is None and _is_a_trade(lead, pair, on_held, task, metric):
            continue
        (change,) = on_whole.changes([metric.key])
        if lead.graded is not None:
            lead = _in_its_metric(lead, lead.graded, pair, scope, whole, scan.held_out)
            if not _adds_a_large_loss(lead, whole, scan, scope):
                continue
        words = _rates_in_words(lead, task)
        if lead.graded is None and not (metric.is_pass_rate and lead.kind == "pass rate"):
            words += f"; {metric.in_sentence} {metric.verb} {change_in_words(change, metric)} there"
        finding = _finding(lead, whole, held, task, words)
        findings[finding.name, lead.kind] = replace(
            finding,
            change=on_held.evidence({metric: scope.rules.margin})[0].change,
            flips=on_held.flips,
            whole=replace(finding.whole, change=change, flips=on_whole.flips),
        )
    return _discovery(scan, scope, list(findings.values()), "regression")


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
    assert lead.graded is not None
    old, new = lead.all_here
    is_large = (
        old - new > scope.rules.safeguard_width if lead.graded.higher_is_better else new > 2 * old
    )
    collapsed = (
        scope.slice_of(each.condition).samples
        for each in scan.leads
        if each.kind == "pass rate" and each.all_here[0] - each.all_here[1] >= _COLLAPSE
    )
    return is_large and not any(np.array_equal(each, whole.samples) for each in collapsed)


def _is_a_trade(lead: Lead, pair: Pair, held: PairedSamples, task: Task, primary: Metric) -> bool:
    """Whether the loss comes from where the thresholds happen to lie, and not from the model."""
    if lead.kind == "false alarms":
        gain = held.changes([primary.key])[0].value or 0
        return (gain if primary.higher_is_better else -gain) > 0 and not _is_surge(lead)
    return is_a_trade_of_thresholds(pair, held, task)


def is_a_trade_of_thresholds(pair: Pair, paired: PairedSamples, task: Task) -> bool:
    """Whether fewer units pass on some samples only because the thresholds were chosen anew."""
    if task.trade_off_metric is None or pair.has_given_thresholds:
        return False
    return (paired.changes([task.trade_off_metric])[0].value or 0) > 0


def _is_surge(lead: Lead) -> bool:
    (old, new), (old_rest, new_rest) = lead.here, lead.elsewhere
    growth = max(1.0, new_rest / old_rest) if old_rest else 1.0
    return lead.kind == "false alarms" and new >= _SURGE * growth * old


def _finding(lead: Lead, whole: Slice, held: Slice, task: Task, words: str) -> Finding:
    figure = lead.graded or task.pass_rate
    if lead.kind == "false alarms":
        figure = false_alarms
    return Finding(
        name=whole.name,
        condition=lead.condition,
        sentence=f"On {whole.name}, {words}.",
        what=f"{words}.",
        kind=lead.kind,
        figure=figure,
        is_of_primary=figure == task.primary,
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
    )


def _rates_in_words(lead: Lead, task: Task) -> str:
    alarms = lead.kind == "false alarms"
    subject = (
        "the number of false alarms per sample"
        if alarms
        else f"the share of {task.units} that pass"
    )
    here, elsewhere = (
        [f"{rate:.2f}" if alarms else f"{rate:.1%}" for rate in side]
        for side in (lead.all_here, lead.all_elsewhere)
    )
    if (metric := lead.graded) is not None:
        subject = metric.in_sentence
        here, elsewhere = (
            [value_text(each, metric) for each in side]
            for side in (lead.all_here, lead.all_elsewhere)
        )
    if len(here) == 1:
        return f"{subject} is {here[0]}, against {elsewhere[0]} elsewhere"
    return (
        f"{subject} goes from {here[0]} to {here[1]} there, "
        f"and from {elsewhere[0]} to {elsewhere[1]} elsewhere"
    )


def _discovery(scan: Scan, scope: Scope, findings: list[Finding], noun: str) -> Discovery:
    groups = len(np.unique(scope.groups[scope.samples])) if not findings else np.inf
    if not scan.attributes:
        summary = "The samples have no attribute to search by. Add metadata, or their images."
    elif groups < 4 * LEAST_GROUPS:
        summary = (
            f"With {counted(int(groups), 'independent group')} of samples, nothing can be "
            f"confirmed. Discovery takes at least {4 * LEAST_GROUPS}."
        )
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
        attributes=tuple(each.name for each in scan.attributes),
        summary=summary,
        held_out=scan.held_out,
        columns=tuple(scan.attributes),
    )
