"""The Suites screen: create and edit test cases, suites and their rules."""

import streamlit as st

from slicewise.pages.views.suites.case_editor import (
    case_from_conditions,
    cases_by_value,
    list_cases,
)
from slicewise.pages.views.suites.suite_editor import edit_suite, list_suites
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.datasets import choose_dataset
from slicewise.pages.widgets.files import clear_form
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

workspace = current_workspace()
heading(
    "Suites",
    "A test case is a saved slice of the samples. A suite groups the test cases that a model must "
    "pass, with its rules. Editing makes a new version, and earlier runs stay as they were.",
)
dataset = choose_dataset(workspace)
if "choice-edit" not in st.session_state:  # the screen has just been opened
    clear_form("suite")
    clear_form("case")
cases, suites = choices.tabs(["Test cases", "Suites and rules"])

# Both are drawn, since Streamlit forgets what was typed into a form that a run does not reach.
with cases:
    list_cases(workspace, dataset)
    with st.container(border=True):
        st.markdown("**Make test cases**")
        ways = {"conditions": "From conditions", "values": "One per value"}
        if choices.segments("Make test cases", "make", ways, "conditions") == "conditions":
            case_from_conditions(workspace, dataset)
        else:
            cases_by_value(workspace, dataset)
with suites:
    list_suites(workspace, dataset)
    with st.container(border=True):
        edit_suite(workspace, dataset)
