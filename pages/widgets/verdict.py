"""The top of the Compare screen: the verdict and the figures behind it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.flips import FlipsOfRepeats
from slicewise.core.analysis.scoring.wording import signed_text, value_text, verdict_headline
from slicewise.core.analysis.slices.discovery import where_and_what
from slicewise.core.analysis.verdict.checks import place_in_words
from slicewise.core.messages import in_app
from slicewise.core.model.records import SuiteRecord
from slicewise.core.tasks import task_for
from slicewise.core.tasks.capabilities import false_alarms
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets.navigation import go, link, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import plain
from slicewise.report.tables import exceptions

_MOST_EXCEPTIONS = 5
# Streamlit cuts a card's label short, and its end is the model's name.
_WRAPPED_LABELS = """<style>
.st-key-headline [data-testid="stMetricLabel"] :is(div, p) {
    white-space: normal; overflow: visible; overflow-wrap: break-word;
}
.st-key-headline [data-testid="stMetricValue"] { font-size: clamp(1.4rem, 2.4vw, 2.25rem); }
@media (max-width: 1300px) {
    .st-key-headline [data-testid="stMetricLabel"] { min-height: 2.6rem; }
}
</style>"""


def reserve_verdict(comparison: Comparison) -> DeltaGenerator:
    """Return a placeholder for the verdict, which says "Still checking" until that is known.

    It also replaces any earlier verdict, which Streamlit would leave on the screen meanwhile.
    """
    place = st.empty()
    if not comparison.is_verdict_ready:
        place.info(
            "#### :material/hourglass_top: Still checking\n"
            "There is no verdict until every class and slice has been searched for regressions."
        )
    return place


def show_verdict(
    comparison: Comparison, names: Iterable[str], place: DeltaGenerator | None = None
) -> None:
    """Draw the verdict with its reason, followed by its warnings.

    Args:
        comparison: The comparison.
        names: The display names of the baseline and the candidate.
        place: A placeholder from `reserve_verdict`. By default, the verdict is drawn here.
    """
    old, new = map(plain, names)
    place = place or reserve_verdict(comparison)
    verdict = comparison.verdict
    alert, icon = {
        "pass": (place.success, "check_circle"),
        "fail": (place.error, "cancel"),
        "undecided": (place.warning, "help"),
    }[verdict.outcome]
    headline = verdict_headline(verdict.outcome, old, new, task_for(comparison.configuration))
    alert(f"#### :material/{icon}: {headline}\n{plain(in_app(verdict.reason))}")
    show_warnings(comparison)
    if verdict.outcome == "pass":
        for exception in exceptions(comparison.checks)[:_MOST_EXCEPTIONS]:
            st.caption(plain(exception))
    if comparison.missing:
        st.warning(
            f"{comparison.missing:,} of the suite's samples lack an inference from one model or "
            "both, and are left out. Notes has examples."
        )


def show_warnings(result: Evaluation | Comparison) -> None:
    """Draw those of a result's notes that are warnings."""
    for note in result.notes:
        if note.level == "warning":
            st.warning(plain(in_app(note.text)), icon=":material/warning:")


def warn_of_findings(comparison: Comparison) -> None:
    """Show the strongest discovered regression that no test case holds to the margin yet."""
    with st.spinner("Searching for hidden regressions"):
        findings = comparison.discover().findings
    worse = {(check.slice, check.metric) for check in comparison.failures if check.kind == "margin"}
    new = [
        each
        for each in findings
        if not each.saved_as(comparison.rules) and (each.name, each.figure.key) not in worse
    ]
    if not new:
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        more = f" And {len(new) - 1} more." if len(new) > 1 else ""
        where, what = map(plain, where_and_what(new[0]))
        explanation = new[0].explanation
        quoted = [f"For example: “{each.text}”" for each in explanation.typical[:1] if each.text]
        about = " ".join(filter(None, [explanation.summary, *quoted]))
        st.markdown(
            f":orange[:material/search: **Discovered.**] On {where}, {what}{more}"
            + (f"  \n:small[:gray[{plain(about)}]]" if about else ""),
            width="stretch",
        )
        if st.button("Look at it", icon=":material/arrow_forward:", icon_position="right"):
            go("slices", tab="discover")


def show_checks(comparison: Comparison, suite: SuiteRecord) -> None:
    """Draw a table of every check behind the verdict, with its outcome, and a link to `suite`."""
    table = comparison.checks
    shown = table[["outcome", "rule", "finding"]].rename(columns=str.capitalize)
    shown["Finding"] = [in_app(check.finding) for check in comparison.all_checks]
    columns = {"Outcome": st.column_config.TextColumn(width=100)}
    show_table(table, "checks", shown=shown, columns=columns, status="Outcome")
    st.caption(
        "These are all the checks behind the verdict. An open one is not settled, but it does not "
        "block a pass."
    )
    link("suites", "Edit the rules", tab="suites-and-rules", edit=suite.name)


def link_to_samples(comparison: Comparison) -> None:
    """Draw buttons that open the samples behind the gravest loss and the counts of flips."""
    blocking = (*comparison.failures, *comparison.losses)  # a loss may also leave it undecided
    failed = [check for check in blocking if comparison.condition_of(check)]
    with st.container(horizontal=True, vertical_alignment="center", key="links-to-samples"):
        if failed:
            check = failed[0]
            place = place_in_words(check.slice, comparison.condition_of(check))
            label = f"See what went wrong in {plain(place)}"
            show = "New false alarms" if check.metric == false_alarms.key else None
            if check.condition is None or check.slice in comparison.slice_names:
                samples_button(label, slice=check.slice, show=show)
            else:
                samples_button(label, where=check.condition, show=show)
        if comparison.rules.gaps:
            link("slices", "See the gaps", tab="gaps")
        if not task_for(comparison.configuration).has_pass_rule:
            samples_button(f"See the samples ({comparison.samples:,})", show="Answered")
            return
        samples_button(f"See all that broke ({comparison.flips.broken:,})", show="Broken")
        samples_button(f"See what was fixed ({comparison.flips.fixed:,})", show="Fixed")
        if isinstance(flips := comparison.flips, FlipsOfRepeats):
            samples_button(f"See what is flaky ({flips.flaky:,})", show="Flaky")
        if alarms := comparison.false_alarm_flips:
            samples_button(f"See the new false alarms ({alarms[0]:,})", show="New false alarms")


def _figure(value: float | None, metric: Metric) -> str:
    return value_text(value, replace(metric, suffix=plain(metric.suffix)))


def show_headline_figures(selection: Selection, comparison: Comparison) -> None:
    """Draw cards for each model's primary metric, the flips and any new false alarms."""
    metric, flips = selection.primary, comparison.flips
    before, after = (model.values[metric.key] for model in selection.models())
    change = None if before is None or after is None else after - before
    old, new = (plain(selection.name(run)) for run in selection.chosen)
    unit, label = selection.task.units, plain(metric.label)
    added, removed = comparison.false_alarm_flips or (None, None)
    figures = {
        f"Broken {unit}": (
            flips.broken,
            "The baseline passes them and the candidate fails them. Each is a negative flip.",
        ),
        f"Fixed {unit}": (
            flips.fixed,
            "The baseline fails them and the candidate passes them. Each is a positive flip.",
        ),
    }
    widths = [1.25, 1.25, 1.1, 1.1]
    if not selection.task.has_pass_rule:
        figures, widths = {}, widths[:2]
    if added is not None:
        widths.append(1.2)
    st.html(_WRAPPED_LABELS)
    first, second, *rest = st.container(key="headline").columns(widths, gap="xsmall")
    card: dict[str, Any] = {"border": True, "height": "stretch"}
    first.metric(f"{label} of {old}", _figure(before, metric), help=plain(metric.meaning), **card)
    second.metric(
        f"{label} of {new}",
        _figure(after, metric),
        f"{signed_text(change, metric)}{plain(metric.unit)}" if change else None,
        ("normal" if metric.higher_is_better else "inverse") if metric.directed else "off",
        **card,
    )
    for column, (label, (count, meaning)) in zip(rest, figures.items(), strict=False):
        column.metric(label, f"{count:,}", help=meaning, **card)
    if added is not None and removed is not None:
        rest[-1].metric(
            "New false alarms",
            f"{added:,}",
            f"{removed:,} removed",
            "off",
            delta_arrow="off",
            help="A false alarm is a false positive. Only the candidate raises the new ones, and "
            "only the baseline the removed ones.",
            **card,
        )
