"""Saving samples as a test case or as must-pass samples, and the list of flagged labels."""

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition
from slicewise.core.phrases import counted, quoted
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.tables import show_table, time_column
from slicewise.pages.widgets.text import announce, errors_shown, plain

_AS_CASE, _AS_MUST_PASS = "A test case", "Must-pass samples"


def offer_saving(viewer: Viewer, items: pd.DataFrame, ticked: pd.DataFrame, kind: str) -> None:
    """Draw a popover that saves samples as a test case, or as must-pass samples of the suite.

    Args:
        viewer: The gallery's viewer.
        items: All the items that pass the filters. They are saved if none is ticked.
        ticked: The items that the user ticked.
        kind: What the items are, such as "Broken", for the default name.
    """
    chosen, selection = items if ticked.empty else ticked, viewer.selection
    label = f"Save all {len(chosen):,}" if ticked.empty else f"Save {len(chosen):,} selected"
    saves = st.session_state.get("saves", 0)
    place = st.popover(
        label, icon=":material/bookmark_add:", key=f"saving-{saves}", on_change="rerun"
    )
    if not place.open:
        return
    condition = viewer.gallery.as_condition(chosen)
    with place:
        with st.form("save-selection", border=False, width=380):
            way = st.radio(
                "Save as",
                [_AS_CASE, _AS_MUST_PASS],
                captions=[
                    "A slice that any suite can take in.",
                    plain(f"One mistake on them fails a candidate on {selection.suite.name}."),
                ],
            )
            usual = f"{kind} with {viewer.names[viewer.gallery.lineup.candidate]}"
            name = st.text_input("Name of the test case", placeholder=usual).strip() or usual
            st.caption("They were chosen after looking, so they test later models, not this one.")
            has_baseline = viewer.runs[0] == selection.baseline
            if has_baseline and (faults := viewer.gallery.baseline_faults(condition)):
                st.warning(
                    f"The baseline makes {counted(faults, 'mistake')} on {condition}, so as "
                    "must-pass samples they would fail it too."
                )
            pressed = st.form_submit_button("Save", type="primary")
        with errors_shown():
            if pressed:
                message = save_case(selection, condition, name, must_pass=way == _AS_MUST_PASS)
                st.session_state["saves"] = saves + 1
                announce(message)


def save_case(selection: Selection, condition: Condition, name: str, *, must_pass: bool) -> str:
    """Save a test case, add it to the suite if it must pass, and return what to announce."""
    workspace, suite = selection.workspace, selection.suite
    if any(case.name == name for case in workspace.suites.cases(suite.dataset)):
        raise SlicewiseError(f"There is a test case {quoted(name)}. Choose another name.")
    case = workspace.suites.save_case(suite.dataset, name, condition)
    saved = f"Saved {case.condition} as the test case {case.name}."
    if not must_pass:
        return f"{saved} Add it to a suite under Suites."
    suite = workspace.suites.add(suite, case.name, must_pass=True)
    follow_suite(selection, suite)
    return f"{saved} They must pass from {suite.name} v{suite.version} on, which is now shown."


def show_flags(selection: Selection) -> None:
    """Draw a table of the dataset's labels that are flagged as wrong, if there are any."""
    flags = selection.workspace.flags.all(selection.suite.dataset)
    if not flags:
        return
    with st.expander(f"Flagged labels ({len(flags):,})", icon=":material/flag:"):
        st.caption("Flags change no result. Upload corrected ground truth under Data.")
        rows = [(flag.sample, flag.object, flag.note, flag.created_at) for flag in flags]
        table = pd.DataFrame(rows, columns=["Sample", "Object", "Note", "Flagged"])
        show_table(table, "flagged-labels", columns={"Flagged": time_column("Flagged")})
