"""A dialog that shows one item's ground truth and each model's answer side by side."""

import pandas as pd
import streamlit as st

from slicewise.charts.panels import Panels
from slicewise.core.model.data import OBJECT
from slicewise.core.phrases import shortened
from slicewise.core.tasks.capabilities import NEARLY
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.gallery.answers import show_answers_up_close
from slicewise.pages.widgets.gallery.passages import show_passages
from slicewise.pages.widgets.gallery.sample_parts import (
    Shown,
    in_rows,
    show_fields,
    show_further_outputs,
)
from slicewise.pages.widgets.gallery.variants import show_up_close
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.navigation import go
from slicewise.pages.widgets.text import announce, errors_shown, plain

_MOST_FIELDS, _LONGEST_VALUE = 200, 2000


def badges(viewer: Viewer, item: pd.Series) -> str:
    """Return Markdown badges for an item: a marginal result, its error type, a flagged label."""
    marks = [":orange-badge[only just]"] if item["marginal"] else []
    if viewer.gallery.has_objects and item["detection"] >= 0:
        marks.append(f":gray-badge[{plain(item['error'])}]")
    if viewer.flag_of(item) is not None:
        marks.append(":red-badge[:material/flag: flagged]")
    if "remark" in item:
        marks.append(f":blue-badge[{plain(item['remark'])}]")
    return " ".join(marks)


def offer_more_like(viewer: Viewer, item: pd.Series, key: str) -> None:
    """Draw a button that opens what is most like an item, if the item has an embedding."""
    if (embeddings := viewer.gallery.dataset.embeddings) is None:
        return
    row = item["object" if embeddings.of_objects else "sample"]
    if row < 0 or not embeddings.known[row]:
        return
    if st.button("More like this", key, type="tertiary", icon=":material/scatter_plot:"):
        models = {name: choices.get(name) for name in ("side", "paired", "models")}
        go("samples", **models, like=embeddings.keys[row])


@st.dialog("Side by side", width="large")
def show_detail(viewer: Viewer, item: pd.Series) -> None:
    """Open a dialog with an item in full, its metadata, and a control to flag its label."""
    with st.container(horizontal=True, vertical_alignment="center"):
        what = f"{plain(item['class'])} in " if len(item["class"]) <= 40 else ""
        if viewer.gallery.has_attempts:
            what = ""
        if viewer.gallery.passage_legend:
            what = f"{plain(shortened(item['entity'], 60))} in " if "entity" in item else ""
        title = f"**{item['kind']}**: {what}sample {plain(viewer.name_of(item))}"
        st.markdown(f"{title} {badges(viewer, item)}", width="stretch")
        changed = viewer.gallery.changed
        has_marks = changed.outputs.is_drawn if changed else viewer.gallery.has_marks
        zoomed = (has_marks or viewer.gallery.has_pixels) and not st.toggle("Whole image")
    details, jpegs = viewer.gallery.details(item), []
    if changed:
        show_up_close(viewer, item, zoomed=zoomed)
        _show_details(details)
        return
    if viewer.gallery.has_attempts:
        show_answers_up_close(viewer, item, _titles(viewer)[1:])
        question = viewer.gallery.question(item)
        facts, flag = st.columns([2, 1])
        with facts:
            _show_details({name: text for name, text in details.items() if text != question})
        with flag:
            _offer_flag(viewer, item)
        return
    if viewer.kind == "image":
        panels = viewer.painter.detail(item, zoomed=zoomed)
        jpegs = panels.jpegs
        if panels.remark:
            st.warning(plain(panels.remark), icon=":material/hide_image:")
        _show_further(panels)
        if len(jpegs) == 1:
            st.image(jpegs.pop(), width=480)
    elif viewer.kind == "parts":
        Shown(viewer, item).up_close(_titles(viewer))
    elif viewer.kind == "text":
        st.container(border=True).text(details.pop(viewer.text_column or "", ""))
    if viewer.gallery.passage_legend:
        if viewer.kind == "passage":  # its text is the one that is marked
            details.pop(viewer.text_column or "", None)
        show_passages(viewer, item, _titles(viewer))
    else:
        _show_sides(viewer, item, jpegs)
    if item["marginal"]:
        st.caption(
            f"Only just: it is within {NEARLY:g} of the line, in score or in overlap, so a small "
            "change would have put it on the other side."
        )
    facts, flag = st.columns([2, 1])
    with facts:
        _show_details(details)
    with flag:
        _offer_flag(viewer, item)


def _show_further(panels: Panels) -> None:
    """Draw the pictures that are of no single model, such as the pixels that broke."""
    if not panels.further:
        return
    for column, (title, jpeg, caption) in zip(st.columns(2), panels.further, strict=False):
        with column.container(gap="xsmall"):
            st.markdown(f"**{plain(title)}**")
            st.image(jpeg, width="stretch")
            st.caption(plain(caption))


def _show_details(details: dict[str, str]) -> None:
    with st.container(horizontal=True, border=bool(details), gap="small"):
        for name, value in list(details.items())[:_MOST_FIELDS]:
            label = plain(name.replace(OBJECT, "object ") if name.startswith(OBJECT) else name)
            st.markdown(f":gray[{label}:] {plain(value[:_LONGEST_VALUE])}", width="content")


def _titles(viewer: Viewer) -> list[str]:
    roles = ["Baseline", "Candidate"] if viewer.gallery.lineup.has_baseline else []
    roles += ["Model"] * (len(viewer.names) - len(roles))
    return ["Ground truth", *(f"{r}: {name}" for r, name in zip(roles, viewer.names, strict=True))]


def _show_sides(viewer: Viewer, item: pd.Series, jpegs: list[bytes]) -> None:
    """Draw a column for the ground truth and for each model."""
    titles = _titles(viewer)
    written = None if viewer.gallery.dataset.records is None else Shown(viewer, item)
    texts = [item["class"] if item["detection"] < 0 else "no object matches it"]
    for at, answer in enumerate(viewer.answers(item)):
        error = item.get(f"error {at}") if viewer.gallery.has_objects else None
        adds_nothing = pd.isna(error) or error == "missed" or answer.startswith(str(error))
        texts.append(answer if adds_nothing else f"{answer} (error type: {error})")
    texts = list(map(plain, texts))
    for at, column in enumerate(in_rows(len(titles))):
        with column.container(gap="xsmall", border=not jpegs):
            dot = f"{viewer.dot(at - 1)} " if at else ""
            st.markdown(f"{dot}**{plain(titles[at])}**")
            if jpegs:
                st.image(jpegs[at], width="stretch")
            st.markdown(texts[at])
            if written and at:
                show_further_outputs(written.answers[at - 1])
            if written and viewer.kind == "parts":
                show_fields(written.answers[at - 1].get("inference") if at else written.truth)


def _offer_flag(viewer: Viewer, item: pd.Series) -> None:
    flags, flag = viewer.selection.workspace.flags, viewer.flag_of(item)
    place, key = (viewer.selection.suite.dataset, item["id"]), viewer.gallery.key_of(item)
    if flag is not None:
        st.caption(plain(f"The label is flagged as wrong. {flag.note}"))
        if st.button("Remove the flag"):
            flags.remove(*place, object=key)
            announce(f"Removed the flag from {item['id']}.")
        return
    note = st.text_input("Is the label wrong?", placeholder="Say what it should be")
    with errors_shown():
        if st.button("Flag the label", icon=":material/flag:"):
            flags.add(*place, object=key, note=note)
            announce(f"Flagged the label in {item['id']}. Results change once it is corrected.")
