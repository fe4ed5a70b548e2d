"""The Gaps tab: a metric for each group, the gaps between them, and a rule that limits those."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from slicewise.charts.breakdowns import metric_by_group
from slicewise.core.analysis.breakdown import wording
from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.rules import GapLimit
from slicewise.core.phrases import counted
from slicewise.pages.views.slices.figures import choose_figure, show_figures
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.text import announce, errors_shown, plain

_METHOD = """
The *gap* is the largest value of the metric minus the smallest. The widest of many noisy gaps reads
high, so its interval allows for that choice, and the change is tested for each pair of groups, with
Holm's correction. A rate of counts, such as the false positive rate, has Wilson's interval, and a
gap between two has Newcombe's. Other metrics are resampled. Samples that fail together count as one
witness, and both models are scored on the same samples.
"""


def show_gaps(
    selection: Selection, result: Evaluation | Comparison, colours: Mapping[str, str]
) -> None:
    """Draw the gaps of a metric between the values of a column, for one model or for two.

    Args:
        selection: The selected suite and runs.
        result: The comparison, or one model's evaluation.
        colours: The colour of each of its models, by name.
    """
    ruled = next(iter(result.ruled_gaps), None)
    columns = list(dict.fromkeys([*(g.column for g in result.ruled_gaps), *result.group_columns]))
    if not columns:
        st.info("Gaps are between the values of a column, such as a region. Add metadata with one.")
        link("data", "Go to Data")
        return
    sliced = (by[0] for by in result.rules.slice_by if by[0] in columns)
    usual = ruled.column if ruled else next(sliced, columns[0])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = choices.select("Groups", "gap", {name: name for name in columns}, usual, width=200)
        figure = ruled.metric if ruled else result.usual_gap_figure
        metric = choose_figure(result.figures, figure, "gap_metric")
        named = (rule.values for rule in result.rules.gaps if rule.column == column)
        values = choices.multiselect(
            "Only between",
            "between",
            {each: each for each in result.values_of_column(column)},
            next(named, ()),
            placeholder="All values",
            wrap=True,
        )
    with st.spinner("Weighing the evidence"):
        gaps = result.gaps(column, metric.key, values=values)
        st.markdown(f"**{plain(wording.gaps_in_words(gaps))}**")
    show_chart(metric_by_group, gaps.groups, metric, colours)
    show_figures(gaps.groups, "groups", wording.groups_as_text(gaps), list(colours))
    if caveats := wording.caveats_in_words(gaps):
        st.caption(plain(caveats))
    if gaps.has_gap:
        unit = ", in points" if metric.kind == "rate" else ""
        st.subheader(f"Gaps between pairs of groups{unit}", anchor=False)
        show_figures(gaps.pairs, "gaps", wording.pairs_as_text(gaps), list(colours))
        if gaps.is_paired and len(gaps.pairs) > 1:
            st.caption("The status allows for the number of pairs, and the intervals do not.")
        with st.container(horizontal=True, vertical_alignment="center"):
            _offer_a_rule(selection, gaps, values)
            sizes = gaps.groups.set_index("group")["samples"]
            for value in gaps.extremes():
                label = f"See {plain(value)} ({counted(sizes[value], 'sample')})"
                samples_button(label, where=gaps.condition_of(value), side=choices.get("side"))
    with st.expander("How this is worked out"):
        st.markdown(_METHOD)


def _offer_a_rule(selection: Selection, gaps: Gaps, values: Sequence[str]) -> None:
    """Offer to limit the gap that is shown, which makes the suite's next version."""
    suite = selection.suite
    key = f"limiting-{suite.id}"
    with st.popover("Limit this gap", icon=":material/rule:", key=key), errors_shown():
        with st.form("limit-gap", border=False, width=380):
            most, growth = (
                st.number_input(label, 0.0, value=None, step=0.01, format="%g")
                for label in ("The gap is at most", "It grows by at most")
            )
            unit = "0.05 is five points. " if gaps.metric.kind == "rate" else ""
            st.caption(plain(f"{unit}It becomes a rule of {suite.name}, in a new version."))
            pressed = st.form_submit_button("Save the rule", type="primary")
        if pressed:
            rule = GapLimit(gaps.column, gaps.metric.key, most=most, growth=growth, values=values)
            rules = replace(suite.rules, gaps=list(dict.fromkeys([*suite.rules.gaps, rule])))
            suite = selection.workspace.suites.edit(suite, rules)
            follow_suite(selection, suite)
            announce(
                f"Saved the rule in {suite.name} v{suite.version}. Compare now holds models to it."
            )
