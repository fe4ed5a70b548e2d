"""The Discover tab, which searches for weak or regressed slices and saves them as test cases."""

import pandas as pd
import streamlit as st

from slicewise.core.analysis.comparison import Comparison, search_in_words
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.typical import typical_items
from slicewise.core.analysis.scoring.wording import points
from slicewise.core.analysis.slices.discovery import Finding, where_and_what
from slicewise.core.analysis.slices.search import MOST_DEPTH
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import counted, examples, upper_first
from slicewise.pages.views.slices.explanation import show_explanation
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.navigation import link, samples_button
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import announce, errors_shown, plain

_METHOD = """
The samples are split in two at random, with each group kept whole. The search runs on one half,
and what it proposes is tested on the other. A finding must differ from the rest there after
Benjamini and Hochberg's correction, and on both halves together it must stand out among every slice
searched. A regression must also lose more than the margin itself. The figures on a card are of the
whole slice.

The strongest evidence comes first, not the largest loss. A narrower slice is dropped unless it is
worse than the rest of the wider one, and near-duplicates are merged.

The words of texts are searched too, and so are the clusters of any embeddings. A card's samples
are the most typical of those that show the loss. Its words and values only describe the slice:
they are the ones that are far more common there than elsewhere.
"""


def show_discovery(
    selection: Selection, result: Evaluation | Comparison, run: RunRecord | None
) -> None:
    """Draw the search's controls, run it on `result`, and draw a card for each finding.

    `run` is the run that `result` evaluates, or None for a comparison.
    """
    top = st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    )
    words = top.empty()
    with top.popover("What to search"):
        offered, usual = result.attributes(), result.attributes(usual=True)
        chosen = choices.multiselect(
            "Attributes",
            "searched",
            {name: name for name in offered},
            usual,
            width=460,
            wrap=True,
            help="Brightness, contrast and sharpness read every image once, and are then kept.",
        )
        depths = {str(most): str(most) for most in range(1, MOST_DEPTH + 1)}
        depth = int(
            choices.select("Most attributes in one slice", "depth", depths, str(MOST_DEPTH))
        )
    with st.spinner("Searching"):
        discovery = result.discover(None if chosen == usual else chosen, depth=depth)
    words.markdown(plain(search_in_words(result, discovery)))
    if discovery.findings:
        gallery, sheets = typical_items(result, discovery.findings)
        viewer = Viewer(selection, gallery, [run] if run else selection.chosen)
        for at, finding in enumerate(discovery.findings):
            with st.container(border=True, gap="xsmall"):
                _show_finding(viewer, finding, sheets[at], at)
        with st.container(horizontal=True, vertical_alignment="center"):
            offer_download(lambda: discovery.table, "discovered")
            st.caption(_what_counts(result))
    else:
        st.caption("More samples, metadata or embeddings would give the search more to go on.")
        link("data", "Go to Data")
    with st.expander("How slices are discovered"):
        st.markdown(_METHOD)


def _what_counts(result: Evaluation | Comparison) -> str:
    """Return a caption on how a finding affects the verdict."""
    saved = "Once it is saved, every candidate is held to the margin on the figure that found it."
    if isinstance(result, Evaluation) or not result.rules.safeguards:
        return f"A finding leaves the verdict alone. {saved}"
    width = points(result.rules.safeguard_width)
    return f"A finding of the usual search fails the candidate if it loses over {width}. {saved}"


def _show_finding(viewer: Viewer, finding: Finding, typical: pd.DataFrame, at: int) -> None:
    where, what = where_and_what(finding)
    st.markdown(f"##### :red[▼] {plain(where)}\n{plain(upper_first(what))}")
    facts = [counted(finding.whole.samples, "sample")]
    if flips := finding.whole.flips:
        facts.append(f"{flips.broken:,} broken and {flips.fixed:,} fixed")
    facts.append(f"confirmed on the {finding.samples:,} that were held out (z = {finding.z:.1f})")
    if finding.alike:
        facts.append(f"nearly the same as {examples(finding.alike, 2)}")
    st.caption(plain(" · ".join(facts)))
    show_explanation(finding.explanation, viewer, typical)
    _offer_actions(viewer.selection, finding, at)


def _offer_actions(selection: Selection, finding: Finding, at: int) -> None:
    """Draw the controls that name and save a finding, and that open its samples."""
    suite, alarms = selection.suite, finding.kind == "false alarms"
    saved = finding.saved_as(suite.rules)
    if finding.change:
        kind = "New false alarms" if alarms else "Broken"
    else:
        kind = "False alarms" if alarms else "Failed"
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if saved:
            st.markdown(f":green[:material/check:] In {plain(suite.name)}, as {plain(saved[0])}")
        name = not saved and st.text_input(
            "Name of the test case",
            key=f"name-of-{finding.figure.key}-{finding.name}",
            placeholder="Name it (optional)",
            label_visibility="collapsed",
            width=220,
        )
        pressed = not saved and st.button(
            "Save as a test case",
            f"save-finding-{at}",
            help=plain(f"It is added to {suite.name}, which gets a new version."),
            type="primary" if at == 0 else "secondary",
            icon=":material/bookmark_add:",
        )
        show = None if finding.kind == "grade" else kind  # a grade can fall with no flip
        label = f"See its {counted(finding.whole.samples, 'sample')}"
        if (flips := finding.whole.flips) and show == "Broken":
            label = f"See what broke ({flips.broken:,})"
        side = choices.get("side")
        samples_button(label, key=f"finding-{at}", where=finding.condition, show=show, side=side)
    if pressed:
        with errors_shown():
            suite = selection.workspace.suites.add(suite, finding, name=name or None)
            follow_suite(selection, suite)
            case = (name or "").strip() or finding.saved_as(suite.rules)[0]
            announce(
                f"Saved {case} as a test case. It counts from {suite.name} "
                f"v{suite.version} on, which is now shown."
            )
