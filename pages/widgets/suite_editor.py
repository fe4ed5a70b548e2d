"""Making and editing suites."""

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.records import ALL_SAMPLES
from slicewise.core.settings import Settings
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import announce, errors_shown
from slicewise.workspace import Workspace

_NEW = "(a new suite)"


def list_suites(workspace: Workspace, dataset: str) -> None:
    history = st.toggle("Show earlier versions", key="suite-history")
    rows = [
        {
            "Suite": suite.name,
            "Version": suite.version,
            "Margin": suite.margin,
            "Grouped by": suite.group_by,
            "Test cases": "; ".join(
                f"{case.name} (v{case.version}{', required' * (case.name in suite.required)})"
                for case in suite.cases
            ),
            "Must pass": "; ".join(case.name for case in suite.must_pass),
        }
        for suite in workspace.suites.all(dataset, history=history)
    ]
    show_table(pd.DataFrame(rows), "suites")


def edit_suite(workspace: Workspace, dataset: str) -> None:
    form = f"{form_key('suite')}-{dataset}"
    suites = {suite.name: suite for suite in workspace.suites.all(dataset)}
    left, right = st.columns(2)
    edited = suites.get(left.selectbox("Suite", [_NEW, *suites], key=f"{form}-edited"))
    form = f"{form}-{edited and edited.id}"
    name = edited.name if edited else right.text_input("Name of the suite", key=f"{form}-name")
    cases: list[str] = []
    required: list[str] = []
    if name != ALL_SAMPLES:
        cases = st.multiselect(
            "Test cases",
            [case.name for case in workspace.suites.cases(dataset)],
            [case.name for case in edited.cases] if edited else [],
            key=f"{form}-cases",
            help="The suite holds every sample that is in at least one of them.",
        )
        required = st.multiselect(
            "Required",
            cases,
            [case for case in edited.required if case in cases] if edited else [],
            key=f"{form}-required",
            placeholder="None",
            help="Any test case that is shown to be worse fails the candidate. A required one "
            "must also be shown to be no worse.",
        )
    must_pass = st.multiselect(
        "Must pass",
        [case.name for case in workspace.suites.cases(dataset)],
        [case.name for case in edited.must_pass] if edited else [],
        key=f"{form}-must-pass",
        placeholder="None",
        help="One mistake in any of these test cases fails the candidate.",
    )
    settings, columns = edited or Settings(), list(workspace.datasets.metadata(dataset).columns)
    left, right = st.columns(2)
    margin = left.number_input(
        "Margin",
        0.0,
        0.99,
        float(settings.margin),
        0.005,
        "%g",
        key=f"{form}-margin",
        help="The loss that is tolerated: 0.01 is one point.",
    )
    group_by = right.selectbox(
        "Samples that fail together",
        [None, *columns],
        [None, *columns].index(settings.group_by) if settings.group_by in columns else 0,
        lambda column: column or "(none)",
        key=f"{form}-groups",
        help="Frames of one video or scans of one patient count as one witness, not as many.",
    )
    if not st.button(
        "Save as a new version" if edited else "Save suite", type="primary", key=f"{form}-save"
    ):
        return
    with errors_shown():
        if edited is None and name.strip() in suites:
            raise SlicewiseError(f"There is a suite {quoted(name)}. Choose it above to edit it.")
        saved = workspace.suites.save(
            dataset,
            name,
            cases,
            required=required,
            must_pass=must_pass,
            margin=margin,
            group_by=group_by,
        )
        clear_form("suite")
        if edited and saved.id == edited.id:
            announce(f"Nothing changed, so {saved.name} stays at version {saved.version}.")
        announce(f"Saved the suite {saved.name}, version {saved.version}. Run it under Runs.")
