"""The top of the Compare screen: the verdict and the figures behind it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.findings import where_and_what
from slicewise.core.analysis.wording import signed_text, value_text, verdict_headline
from slicewise.core.derived import IMAGE_MEASURES
from slicewise.core.phrases import WARNING
from slicewise.core.rules import ALL_SAMPLES
from slicewise.core.tasks import task_for
from slicewise.core.tasks.base import Metric
from slicewise.pages.widgets.navigation import link, page, samples_button
from slicewise.pages.widgets.option_names import with_controls_named
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import plain

_MOST_IMAGES_READ_UNASKED = 2000


def show_verdict(comparison: Comparison, names: Iterable[str]) -> None:
    old, new = map(plain, names)
    verdict = comparison.verdict
    alert, icon = {
        "pass": (st.success, "check_circle"),
        "fail": (st.error, "cancel"),
        "undecided": (st.warning, "help"),
    }[verdict.outcome]
    headline = verdict_headline(verdict.outcome, old, new, task_for(comparison.configuration))
    alert(f"#### :material/{icon}: {headline}\n{plain(verdict.reason)}")
    for note in comparison.notes:
        if note.startswith(WARNING):
            warning = with_controls_named(note.removeprefix(WARNING))
            st.warning(plain(warning), icon=":material/warning:")
    if comparison.missing:
        st.warning(
            f"{comparison.missing:,} of the suite's samples lack an inference from one model or "
            "both, and are left out. Notes has examples."
        )


def warn_of_findings(comparison: Comparison) -> None:
    """A regression that no test case holds yet does not change the verdict, but must be seen."""
    with st.spinner("Searching for hidden regressions"):
        usual = comparison.attributes(usual=True)
        quick = [name for name in usual if name not in IMAGE_MEASURES]
        slow = quick != usual and comparison.samples > _MOST_IMAGES_READ_UNASKED
        findings = comparison.discover(quick if slow else None).findings
    known = {str(each) for each in comparison.rules.cases.values()} | set(comparison.slice_names)
    if not (new := [each for each in findings if each.name not in known]):
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        more = f" And {len(new) - 1} more." * (len(new) > 1)
        where, what = map(plain, where_and_what(new[0]))
        st.markdown(
            f":orange[:material/search: **Discovered.**] On {where}, {what}{more}",
            width="stretch",
        )
        if st.button("Look at it", icon=":material/arrow_forward:", icon_position="right"):
            st.session_state["slices-tab"] = "Discover"
            st.switch_page(page("slices"))


def show_checks(comparison: Comparison) -> None:
    table = comparison.checks
    shown = table[["outcome", "rule", "slice", "finding"]].rename(columns=str.capitalize)
    show_table(table, "checks", shown=shown, status="Outcome")
    st.caption("Every rule behind the verdict. One that is open is not settled, and need not be.")
    link("suites", "Edit the rules")


def link_to_samples(comparison: Comparison) -> None:
    """The ways from the verdict and its counts to what is behind them."""
    failed = comparison.blocking.query("outcome == 'fail'")["slice"]
    with st.container(horizontal=True, gap="medium"):
        for name in failed[failed != ALL_SAMPLES][:1]:
            samples_button(f"See what went wrong in {plain(name)}", slice=name)
        samples_button("See all that broke", show="Broken")
        samples_button("See what was fixed", show="Fixed")
        if comparison.false_alarm_flips:
            samples_button("See the new false alarms", show="New false alarms")


def _figure(value: float | None, metric: Metric) -> str:
    return value_text(value, replace(metric, suffix=plain(metric.suffix)))


def show_headline_figures(selection: Selection, comparison: Comparison) -> None:
    metric, flips = selection.task.metrics[0], comparison.flips
    before, after = (model.values[metric.key] for model in selection.models())
    change = None if before is None or after is None else after - before
    old, new = (plain(selection.name(run)) for run in selection.chosen)
    unit, label = selection.task.units, plain(metric.label)
    added, removed = comparison.false_alarm_flips or (None, None)
    figures = {
        f"Broken {unit}": (flips.broken, "The baseline passes them and the candidate fails them."),
        f"Fixed {unit}": (flips.fixed, "The baseline fails them and the candidate passes them."),
    }
    first, second, *rest = st.columns([1.2, 1.2, 1, 1, *[1.1] * (added is not None)])
    card: dict[str, Any] = {"border": True, "height": "stretch"}
    first.metric(f"{label} of {old}", _figure(before, metric), help=plain(metric.meaning), **card)
    second.metric(
        f"{label} of {new}",
        _figure(after, metric),
        f"{signed_text(change, metric)}{plain(metric.unit)}" if change else None,
        "normal" if metric.higher_is_better else "inverse",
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
            help="Only the candidate raises the new ones, and only the baseline the removed ones.",
            **card,
        )
