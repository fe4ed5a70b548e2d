"""Coverage of the operating domain, and the form that declares that domain."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from slicewise.charts.coverage import coverage_gaps
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.verdict.coverage import coverage_in_words
from slicewise.core.model.rules.domain import Domain
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.domain_form import domain_form
from slicewise.pages.widgets.navigation import samples_button
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.text import announce, errors_shown, plain

_MOST_DRAWN = 12


def show_coverage(selection: Selection, result: Evaluation | Comparison) -> None:
    """Draw the form for the operating domain, and how well the samples cover that domain."""
    suite, saved = selection.suite, selection.suite.rules.coverage
    if saved is None:
        st.info(
            "Which conditions will the model meet? Declare them, and see which have too little "
            "data to show a weakness."
        )
    domain = saved
    form = st.expander("The operating domain", expanded=saved is None, icon=":material/edit:")
    with form, errors_shown():
        domain = domain_form(selection.workspace, suite.dataset, saved, f"domain-{suite.id}")()
        changed = replace(suite.rules, coverage=domain) != suite.rules
        if st.button("Save to the suite", type="primary", disabled=not changed):
            suite = selection.workspace.suites.edit(suite, replace(suite.rules, coverage=domain))
            follow_suite(selection, suite)
            announce(f"Saved the domain with {suite.name} v{suite.version}, which is now shown.")
    if domain is not None and (table := result.coverage(domain)) is not None:
        _show_gaps(selection, table, domain)


def _show_gaps(selection: Selection, table: pd.DataFrame, domain: Domain) -> None:
    gaps = table[table["status"] != "covered"]
    (st.warning if len(gaps) else st.success)(plain(coverage_in_words(table, domain)))
    if len(gaps):
        show_chart(coverage_gaps, gaps.head(_MOST_DRAWN))
    units = selection.task.units.capitalize()
    columns = {
        "slice": "Condition",
        "status": "Status",
        "samples": tables.count_column("Samples"),
        **({} if units == "Samples" else {"units": tables.count_column(units)}),
        "needed_units": tables.count_column(f"{units} needed"),
        "more_samples": tables.count_column("More samples needed"),
    }
    listed = table.drop(columns="condition")
    tables.show_table(
        listed, "coverage", shown=table[list(columns)], columns=columns, status="status"
    )
    st.caption(
        "A condition is covered when such a weakness would be found four times in five, and it has "
        f"{LEAST_GROUPS} independent groups of samples."
    )
    tested = table[table["samples"] > 0]
    held = {row["slice"]: row for row in tested.to_dict("records")}
    if held:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            names = {name: name for name in held}
            row = held[choices.select("Condition", "condition", names, next(iter(held)), width=420)]
            label = f"See its {counted(row['samples'], 'sample')}"
            samples_button(label, where=row["condition"], side=choices.get("side"))
