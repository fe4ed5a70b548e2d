"""The tab of labels that are likely wrong, and of whether the verdict rests on them."""

import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.analysis.gallery.picked import contradicted_items, duplicated_items
from slicewise.core.arrays import is_among
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.cards import show_cards
from slicewise.pages.widgets.gallery.saving import show_flags
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import plain

_METHOD = """
A model is confident of an answer if it is at least as sure of it as of 15% of its right answers of
that kind. The list begins where the less sure model is surest. These are suggestions: models that
were trained alike share mistakes, and a hard sample can look like a wrong label.

Near-duplicates have the same text, or embeddings that are far closer than neighbours usually are.
A label is listed unless most of its copies share it.

The what-if leaves out whole samples, and applies the same rules to the rest. It is no fair test,
since those samples were chosen by looking at the answers. So no decision or gate can use it.
"""


def show_wrong_labels(selection: Selection) -> None:
    """Draw the suspect labels as cards, under what the verdict would be without them."""
    result = selection.result()
    with st.spinner("Looking for wrong labels"):
        found = result.wrong_labels
        table = found.table
    what_if = st.container()
    lists = {
        "models": f"Contradicted by the model{'s' if selection.baseline else ''} "
        f"({len(found.contradicted):,})",
        "duplicates": f"Duplicates that differ ({len(found.duplicated):,})",
    }
    usual = "duplicates" if found.contradicted.empty and len(table) else "models"
    with st.container(horizontal=True, vertical_alignment="center"):
        evidence = choices.segments("Evidence", "evidence", lists, usual)
        if len(table):
            offer_download(lambda: table, "likely-wrong-labels", "Download both lists")
    by_models = evidence == "models"
    words = found.on_models if by_models else found.on_duplicates
    if len(found.contradicted if by_models else found.duplicated):
        order = "Each is shown with its duplicate."
        if by_models:
            is_ranked = found.contradicted["strength"].nunique() > 1
            order = "The likeliest come first." if is_ranked else "They are in no special order."
        st.markdown(f"{plain(words)} {order} Press *Look closer* to check one and flag it.")
        viewer = Viewer(selection, gallery_of(result, None), selection.chosen)
        items = (contradicted_items if by_models else duplicated_items)(viewer.gallery, found)
        show_cards(viewer, items, "Likely wrong labels", f"{evidence}-{id(viewer.gallery)}")
    else:
        st.info(plain(words))
    show_flags(selection)
    with st.expander("How they are found"):
        st.markdown(_METHOD)
    with what_if:
        _show_what_if(selection, result)


def _show_what_if(selection: Selection, result: Evaluation | Comparison) -> None:
    flagged = [each.sample for each in selection.workspace.flags.all(selection.suite.dataset)]
    if flagged:  # a correction may have removed a flagged sample
        is_known = is_among(flagged, gallery_of(result, None).dataset.ids)
        flagged = [each for each, known in zip(flagged, is_known, strict=True) if known]
    questions = {
        "What if both lists were left out?": result.wrong_labels.ids,
        "What if the flagged samples were left out?": flagged,
    }
    if not any(questions.values()):
        return
    with st.container(border=True, gap="xsmall"), st.spinner("Working out the what-if"):
        for question, ids in questions.items():
            if ids:
                st.markdown(f"**{question}** {plain(result.what_if_without(ids).sentence)}")
