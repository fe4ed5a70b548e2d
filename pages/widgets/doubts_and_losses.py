"""Controls that unblock a pass: confirming a doubted file, or accepting a loss with a reason."""

import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.verdict.checks import Check
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.messages import in_app
from slicewise.core.model.evaluator_evidence import is_about_evaluator
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.session import signed_in_as
from slicewise.pages.widgets.text import announce, errors_shown, plain

_MOST_DOUBTS = 6
_WHOSE = {"truth": "The ground truth", "suite": "The suite"}


def show_doubts(selection: Selection) -> None:
    """Show each doubt that blocks a pass, with the tick that confirms the file as it was read."""
    result = selection.result()
    # The bar above the screen says what is out of date, and offers the current result.
    open_doubts = {d.id: d for d in result.doubts if d.can_be_confirmed and not d.is_confirmed}
    in_verdict = result.doubt_in_verdict if isinstance(result, Comparison) else None
    for doubt in list(open_doubts.values())[:_MOST_DOUBTS]:
        whose = plain(_whose(doubt, selection))
        key = f"{doubt.id}-{[run.id for run in selection.chosen]}"
        with st.container(border=True, gap="xsmall"):
            if doubt != in_verdict:
                said = plain(f"{in_app(doubt.note.finding)} {in_app(doubt.note.remedy)}")
                st.markdown(f":orange[:material/warning: **{whose} is in doubt.**] {said}")
            with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
                is_of_file = not is_about_evaluator(doubt.note)
                is_ticked = st.checkbox(
                    f"{whose} is right as it was {'read' if is_of_file else 'judged'}",
                    key=f"confirm-{key}",
                    help="This is recorded for good, with your name, and then blocks no pass.",
                )
                is_pressed = is_ticked and st.button("Record that", f"record-{key}", type="primary")
                if is_of_file and doubt.about != "suite":
                    link("data", "Or upload it again, corrected")
        if is_pressed:
            with errors_shown():
                selection.workspace.runs.confirm(doubt, *selection.chosen, made_by=signed_in_as())
                announce("The doubt is settled, and that is on record.")


def _whose(doubt: Doubt, selection: Selection) -> str:
    """Return the name of what a doubt is about: the ground truth, the suite or a model."""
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
    """Return one finding per metric, since a margin and a safeguard may find the same loss."""
    return list({loss.metric: loss.finding for loss in losses}.values())
