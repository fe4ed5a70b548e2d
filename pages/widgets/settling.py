"""Settling what blocks a pass: confirming a doubt, or accepting a loss with a reason."""

import streamlit as st

from slicewise.core.analysis.checks import Check
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.doubts import Doubt
from slicewise.pages.widgets.option_names import with_controls_named
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.session import signed_in_as
from slicewise.pages.widgets.text import announce, errors_shown, plain

_MOST_DOUBTS = 6
_WHOSE = {"truth": "the ground truth", "suite": "the suite"}


def show_doubts(selection: Selection) -> None:
    """Show each doubt that blocks a pass, with the tick that confirms the file as it was read."""
    open_doubts = {each.id: each for each in selection.result().doubts if not each.is_confirmed}
    for doubt in list(open_doubts.values())[:_MOST_DOUBTS]:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            said = plain(with_controls_named(f"{doubt.note.finding} {doubt.note.remedy}"))
            title = f"In doubt: {plain(_whose(doubt, selection))}."
            st.markdown(f":orange[:material/warning: **{title}**] {said}", width="stretch")
            is_ticked = st.checkbox(
                "It is right as it is",
                key=f"confirm-{doubt.id}-{[run.id for run in selection.chosen]}",
                help="Your name is recorded with the upload, and this no longer blocks a pass.",
            )
        if is_ticked:
            with errors_shown():
                selection.workspace.runs.confirm(doubt, *selection.chosen, made_by=signed_in_as())
                announce("The doubt is settled, and that is on record.")


def _whose(doubt: Doubt, selection: Selection) -> str:
    run = selection.chosen[0 if doubt.about == "baseline" else -1]
    return _WHOSE.get(doubt.about) or selection.name(run)


def offer_accepting(selection: Selection, comparison: Comparison) -> None:
    """Offer to accept the losses of one slice, which makes the suite's next version."""
    by_slice: dict[str, list[Check]] = {}
    for loss in comparison.losses:
        by_slice.setdefault(loss.slice, []).append(loss)
    if not (places := list(by_slice)):
        return
    key = f"accepting-{selection.suite.id}"
    with st.popover("Accept a loss", icon=":material/handshake:", key=key), errors_shown():
        name = st.selectbox("Where", places, width=420) if len(places) > 1 else places[0]
        with st.form("accept", border=False, width=420):
            for finding in _one_for_each_metric(by_slice[name]):
                st.markdown(plain(finding))
            reason = st.text_input("Why is that acceptable?")
            st.caption(
                plain(
                    f"It becomes a rule of {selection.suite.name}, in a new version. It covers "
                    "this loss at about this size, and no larger or further one."
                )
            )
            pressed = st.form_submit_button("Accept this loss", type="primary")
        if pressed:
            suite = selection.workspace.suites.accept(
                selection.suite, *by_slice[name], reason=reason
            )
            follow_suite(selection, suite)
            announce(f"The loss is accepted from {suite.name} v{suite.version} on.")


def _one_for_each_metric(losses: list[Check]) -> list[str]:
    """A margin and a safeguard may both have found the same loss."""
    return list({loss.metric: loss.finding for loss in losses}.values())
