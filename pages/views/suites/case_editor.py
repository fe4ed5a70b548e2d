"""The list of test cases, and the forms that create and edit them."""

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition
from slicewise.core.model.derived_columns import TEXT_LENGTH
from slicewise.core.model.texts.traits import TRAITS
from slicewise.core.phrases import counted, quoted
from slicewise.pages.views.suites.condition_builder import build_condition
from slicewise.pages.views.suites.rerunning import carry_runs_over
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.editing import as_opened
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.tables import count_column, show_table
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.workspace import Workspace

_NEW = "(a new test case)"


def list_cases(workspace: Workspace, dataset: str) -> None:
    """Draw a table of a dataset's test cases, with the number of samples in each."""
    if not workspace.suites.cases(dataset):
        st.info("There are no test cases yet. Make some below, then add them to a suite.")
        return
    history = choices.toggle("Show earlier versions", "earlier_cases")
    cases = workspace.suites.cases(dataset, history=history)
    rows = [
        (case.name, case.version, *_counts(workspace, dataset, case.condition), str(case.condition))
        for case in cases
    ]
    table = pd.DataFrame(rows, columns=["Test case", "Version", "Samples", "Objects", "Condition"])
    if table["Objects"].isna().all():
        table = table.drop(columns="Objects")
    if any(descriptions := [case.description for case in cases]):
        table["Description"] = descriptions
    show_table(table, "test-cases", columns=dict.fromkeys(["Samples", "Objects"], count_column()))


def _counts(
    workspace: Workspace, dataset: str, condition: Condition
) -> tuple[int | None, int | None]:
    """Return the numbers of samples and of objects that match, or None where there is no count."""
    suites = workspace.suites
    try:
        return suites.count(dataset, condition), suites.count_objects(dataset, condition)
    except SlicewiseError:
        return None, None  # a correction took its column away, or made it text


def case_from_conditions(workspace: Workspace, dataset: str) -> None:
    """Draw the form that creates or edits a test case from conditions, and save it on request."""
    form, metadata = f"{form_key('case')}-{dataset}", workspace.datasets.metadata(dataset)
    cases = {case.name: case for case in workspace.suites.cases(dataset)}
    names = {name: name for name in (_NEW, *cases)}
    edited = cases.get(choices.select("Test case", "edit_case", names, _NEW, width=420))
    edited = as_opened(edited, form, consequence="Your edit cannot be saved over that one.")
    form = f"{form}-{edited and edited.id}"
    objects = workspace.datasets.objects(dataset)
    texts = workspace.datasets.texts(dataset)
    columns = {name: table[name] for table in (metadata, objects, texts) for name in table.columns}
    dates = workspace.datasets.dates(dataset)
    free = [name for name in texts.columns if name not in (TEXT_LENGTH, *TRAITS)]
    condition = build_condition(columns, dates, free, form, edited.condition if edited else None)
    if condition is None:
        st.caption("Choose a column and its values to see how many samples match.")
        return
    count = workspace.suites.count(dataset, condition)
    matching = f"**{count:,} of {len(metadata):,} samples**"
    if (chosen := workspace.suites.count_objects(dataset, condition)) is not None:
        matching = f"**{chosen:,} of {len(objects):,} objects**, in {counted(count, 'sample')},"
    st.markdown(f"{matching} match: {plain(condition)}")
    if chosen is not None:
        st.caption("Other objects are ignored, and so are the detections that match them.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = edited.name if edited else _new_name(form, str(condition))
        pressed = st.button("Save as a new version" if edited else "Save test case", type="primary")
    with errors_shown():
        if pressed and edited is None and name in cases:
            raise SlicewiseError(
                f"There is a test case {quoted(name)}. Choose it above to edit it."
            )
        if pressed:
            before = workspace.suites.all(dataset)
            saved = workspace.suites.save_case(dataset, name, condition, edits=edited)
            clear_form("case")
            choices.keep("edit_case", None)
            if edited and saved.id == edited.id:
                announce(f"Nothing changed, so {saved.name} stays at version {saved.version}.")
            words = [f"Saved the test case {saved.name}, version {saved.version}."]
            for suite in workspace.suites.all(dataset):
                if suite not in before:
                    words.append(f"The suite {suite.name} is now at version {suite.version}.")
                    words.append(carry_runs_over(workspace, suite))
            announce(" ".join(words))


def _new_name(form: str, usual: str) -> str:
    typed = st.text_input("Name of the test case", key=f"{form}-name", placeholder=usual, width=420)
    return typed.strip() or usual


def cases_by_value(workspace: Workspace, dataset: str) -> None:
    """Draw the form that saves one test case for each value of a column."""
    columns = workspace.datasets.slice_columns(dataset)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox(
            "Column to split by",
            list(columns),
            None,
            lambda name: f"{name} ({counted(columns[name], 'value')})",
            width=420,
        )
        pressed = st.button("Save test cases", type="primary", disabled=column is None)
    with errors_shown():
        if pressed and column:
            saved = workspace.suites.save_cases_by(dataset, column)
            announce(f"Saved {counted(len(saved), 'test case')}, one for each value of {column}.")
