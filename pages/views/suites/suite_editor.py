"""Making and editing suites, in a form or from a file of rules."""

from collections.abc import Callable, Sized
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.source import Source
from slicewise.pages.views.suites.rerunning import carry_runs_over
from slicewise.pages.views.suites.rules_editor import rules_form
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.decisions import download
from slicewise.pages.widgets.editing import as_opened
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import announce, errors_shown
from slicewise.workspace import Workspace

_NEW = "(a new suite)"
_MOST_CASES_NAMED = 5


def list_suites(workspace: Workspace, dataset: str) -> None:
    """Draw a table of a dataset's suites, with their rules and test cases."""
    history = choices.toggle("Show earlier versions", "earlier_suites")
    suites = workspace.suites.all(dataset, history=history)
    rows = [
        {
            "Suite": suite.name,
            "Version": suite.version,
            **({"Tags": ", ".join(suite.tags)} if any(each.tags for each in suites) else {}),
            "Primary metric": suite.rules.metric,
            "Margin": suite.rules.margin,
            "Grouped by": suite.rules.group_by,
            "Other rules": _other_rules(suite.rules),
            "Test cases": "; ".join(_case_names(suite)),
            "Must pass": "; ".join(case.name for case in suite.must_pass),
            **({"Description": suite.description} if suite.description else {}),
        }
        for suite in suites
    ]
    table = pd.DataFrame(rows)
    shown = table.assign(**{"Test cases": [_first_few(_case_names(suite)) for suite in suites]})
    is_used = (shown.notna() & (shown != "")).any()
    show_table(table, "suites", shown=shown.loc[:, is_used])


def _case_names(suite: SuiteRecord) -> list[str]:
    return [
        f"{case.name} (v{case.version}{', required' if case.name in suite.rules.required else ''})"
        for case in suite.cases
    ]


def _first_few(names: list[str]) -> str:
    more = len(names) - _MOST_CASES_NAMED
    return "; ".join(names[:_MOST_CASES_NAMED]) + (f"; and {more:,} more" if more > 0 else "")


def _other_rules(rules: Rules) -> str:
    counts: dict[str, Sized] = {
        "margin": rules.margins,
        "limit": rules.limits,
        "limited gap": rules.gaps,
    }
    counts |= {"accepted loss": rules.accepted}
    others = [counted(len(own), noun) for noun, own in counts.items() if own]
    states = {
        "costs": rules.miss_cost is not None,
        "coverage": rules.coverage,
        "exact": rules.exact,
        "safeguards off": not rules.safeguards,
    }
    return ", ".join(others + [words for words, holds in states.items() if holds])


def edit_suite(workspace: Workspace, dataset: str) -> None:
    """Draw the form that creates or edits one of a dataset's suites, and save it on request."""
    form = f"{form_key('suite')}-{dataset}"
    suites = {suite.name: suite for suite in workspace.suites.all(dataset)}
    left, right = st.columns(2)
    with left:
        names = {name: name for name in (_NEW, *suites)}
        edited = suites.get(choices.select("Suite", "edit", names, _NEW))
    edited = as_opened(edited, form, consequence="Saving keeps both edits, unless they clash.")
    form = f"{form}-{edited and edited.id}"
    name = edited.name if edited else right.text_input("Name of the suite", key=f"{form}-name")
    from_file = _from_file(form, edited)
    with errors_shown():
        read = from_file or rules_form(
            workspace, dataset, _with_cases(workspace, dataset, edited, form), form
        )
        if st.button(
            "Save as a new version" if edited else "Save suite", type="primary", key=f"{form}-save"
        ):
            if edited is None and name.strip() in suites:
                raise SlicewiseError(
                    f"There is a suite {quoted(name)}. Choose it above to edit it."
                )
            _save(workspace, dataset, name, read(), edited)


def _from_file(form: str, edited: SuiteRecord | None) -> Callable[[], Rules] | None:
    """Draw the rules' download and upload. Return a function that reads the upload, if any."""
    with st.expander("Keep the rules in a file", icon=":material/description:"):
        st.caption("The command line reads the same file, so CI can hold models to these rules.")
        if edited:
            download(
                "Download the saved rules", edited.rules.to_toml, "rules.toml", "application/toml"
            )
        file = st.file_uploader("Replace them with a file's", key=f"{form}-file")
    if file is None:
        return None
    read = partial(Rules.load, Source(file.name, file.getvalue()))
    with errors_shown():
        st.code(read().to_toml(), "toml", height=260)
    return read


def _with_cases(workspace: Workspace, dataset: str, edited: SuiteRecord | None, form: str) -> Rules:
    """Draw the controls for a suite's test cases, and return its rules with those chosen."""
    saved = {case.name: case.condition for case in workspace.suites.cases(dataset)}
    rules = edited.rules if edited else Rules(samples="cases")
    saved |= {**rules.cases, **rules.must_pass}
    cases = st.multiselect("Test cases", list(saved), list(rules.cases), key=f"{form}-cases")
    left, right = st.columns(2, vertical_alignment="bottom")
    must_pass = left.multiselect(
        "Must pass",
        list(saved),
        list(rules.must_pass),
        key=f"{form}-must-pass",
        placeholder="None",
        help="One mistake in any of these test cases fails the candidate.",
    )
    whole = right.checkbox(
        "Hold every sample",
        rules.samples != "cases",
        key=f"{form}-whole",
        disabled=edited is not None and edited.name == ALL_SAMPLES,
        help="Otherwise the suite holds only the samples that are in one of its test cases.",
    )
    return replace(
        rules,
        samples="all" if whole else "cases",
        cases={name: saved[name] for name in cases},
        must_pass={name: saved[name] for name in must_pass},
    )


def _save(
    workspace: Workspace, dataset: str, name: str, rules: Rules, edited: SuiteRecord | None
) -> None:
    suites = workspace.suites
    saved = suites.edit(edited, rules) if edited else suites.save(dataset, name, rules=rules)
    clear_form("suite")
    choices.keep("edit", None)
    if edited and saved.id == edited.id:
        announce(f"Nothing changed, so {saved.name} stays at version {saved.version}.")
    after = carry_runs_over(workspace, saved)
    announce(f"Saved the suite {saved.name}, version {saved.version}. {after}")
