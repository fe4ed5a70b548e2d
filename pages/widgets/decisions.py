"""Controls that record a release decision and download the report."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import DECIDED
from slicewise.core.model.records import Action, DecisionRecord
from slicewise.core.phrases import shortened
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.session import signed_in_as
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.report import Report
from slicewise.report.decision import overrides_in_words
from slicewise.workspace.caveats import overridden_rules

_MEANINGS: dict[Action, str] = {
    "approve": "It goes into production, and is the next default baseline.",
    "reject": "It stays out of production, or leaves it.",
    "waive": "It goes into production in spite of the verdict.",
}
ICONS = {"approve": "verified", "reject": "block", "waive": "gavel"}


def show_decision(selection: Selection) -> DecisionRecord | None:
    """Show the latest decision on the candidate, and return it if it covers the result shown."""
    found = selection.workspace.decisions.latest_on(selection.question, selection.result())
    if found is None:
        return None
    decision, why_not = found
    if why_not is None:
        words = [decision_in_words(decision), plain(overrides_in_words(decision.evidence))]
        st.markdown("  \n".join(filter(None, words)), width="stretch")
        return decision
    day = f"{decision.created_at.astimezone():%Y-%m-%d}"
    earlier = f"There is a decision on {decision.candidate.model} from {day}, under History."
    st.caption(plain(f"{earlier} {why_not}"), width="stretch")
    return None


def decision_in_words(decision: DecisionRecord) -> str:
    """Return a line of Markdown that says what was decided, when, by whom and why."""
    day = f"{decision.created_at.astimezone():%Y-%m-%d}"
    by = f" by {plain(decision.made_by)}" if decision.made_by else ""
    reason = shortened(decision.reason, 300)
    return (
        f":material/{ICONS[decision.action]}: **{DECIDED[decision.action]}: "
        f"{plain(decision.candidate.model)}**, on {day}{by}. {plain(reason)}"
    )


def offer_decision(selection: Selection) -> None:
    """Draw the Decide popover, whose form approves, rejects or waives the candidate."""
    made = st.session_state.get("decisions", 0)
    place = st.popover(
        "Decide", icon=":material/gavel:", type="primary", key=f"deciding-{made}", on_change="rerun"
    )
    if not place.open:
        return
    workspace, new = selection.workspace, selection.candidate
    how: dict[str, Any] = {
        "settings": selection.settings,
        "configuration": selection.configuration,
        "suite": selection.suite,
    }
    with place, errors_shown():
        if selection.is_on_old_truth:
            st.info("A decision takes the newest ground truth. Show that first.", width=420)
            return
        verdict = workspace.decisions.verdict(selection.baseline, new, **how)
        actions: list[Action] = (
            ["approve", "reject"] if verdict.outcome == "pass" else ["reject", "waive"]
        )
        if obstacle := workspace.decisions.obstacle(
            selection.baseline, new, settings=selection.settings, suite=selection.suite
        ):
            actions = ["reject"]
            st.info(plain(obstacle), width=420)
        elif (held := workspace.decisions.production(new.dataset)) and (
            held.candidate.suite != new.suite
        ):
            words = f"{held.candidate.model} was released on another suite: {held.candidate.suite}."
            st.warning(plain(words), width=420)
        for note in overridden_rules(selection.question):
            st.warning(plain(f"{note.finding} The record will say so."), width=420)
        with st.form("decision", border=False, width=420):
            if selection.baseline is None and not obstacle:
                st.caption(plain(verdict.reason))
            action = st.radio(
                plain(f"What is decided about {selection.name(new)}?"),
                actions,
                format_func=str.capitalize,
                captions=[_MEANINGS[each] for each in actions],
            )
            reason = st.text_area("Reason", placeholder="For whoever reads this in a year")
            st.caption(
                "The record freezes the runs, their files' hashes, the rules and the settings."
            )
            pressed = st.form_submit_button("Record the decision", type="primary")
        if pressed:
            how |= {"reason": reason, "made_by": signed_in_as()}
            workspace.decisions.record(action, selection.baseline, new, **how)
            st.session_state["decisions"] = made + 1
            choices.keep("against", None)  # Runs then opens against whatever is in production
            after = "" if action == "reject" else f" {new.model} is now in production."
            announce(f"The decision is on record, under History.{after}")


def offer_report(selection: Selection, decision: DecisionRecord | None) -> None:
    """Draw the downloads of the report, which includes `decision`, and of the files for CI."""
    suite, result = selection.suite, selection.result()
    report = Report(
        result,
        decision=decision,
        subtitle=f"{suite.dataset} · {suite.name} v{suite.version}",
        colours=[selection.colour(run) for run in selection.chosen],
    )
    download("Download the report", report.html, "report.html", "text/html")
    if isinstance(result, Comparison):
        with st.popover("For CI", type="tertiary"):
            download("Summary for a pull request", report.markdown, "summary.md", "text/markdown")
            download("Checks as JUnit XML", report.junit, "junit.xml", "application/xml")
            download("Rules as TOML", result.rules.to_toml, "rules.toml", "application/toml")


def download(
    label: str, text: Callable[[], str], name: str, kind: str, key: str | None = None
) -> None:
    """Draw a button that downloads a text file.

    Args:
        label: The button's label.
        text: Returns the file's content. It is called only on a click.
        name: The file's name.
        kind: The file's MIME type.
        key: The button's key, if it needs one.
    """
    st.download_button(
        label, text, name, kind, key=key, on_click="ignore", icon=":material/download:"
    )
