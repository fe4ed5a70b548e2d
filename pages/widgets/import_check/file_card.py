"""One file's card in the import check."""

import pandas as pd
import streamlit as st

from slicewise.core.intake.check import FileCheck
from slicewise.core.messages import file_heading, in_app
from slicewise.core.phrases import counted, upper_first
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.base import Task
from slicewise.pages.widgets.import_check.controls import Controls, adopt
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import plain

_PARTS = {
    "truth": "Ground truth",
    "metadata": "Metadata",
    "images": "Images",
    "embeddings": "Embeddings",
    "inferences": "Inferences",
}


def show_file(
    file: FileCheck, task: Task, offer: Upload | None, key: str, position: int, lends: bool
) -> None:
    """Draw a file's card: how it was read, any warnings, a preview and the corrections.

    Args:
        file: The result of checking the file.
        task: The task that it is read for.
        offer: An upload with the corrections that a similar file was read with, if any.
        key: The prefix of its controls' keys.
        position: The file's index in the check, which names the download of unmatched ids.
        lends: Whether this is a model's file that also supplies the ground truth.
    """
    name, controls = file.upload.source.name, Controls(file, task, key, lends=lends)
    refused, gaps = file.samples is None, bool(file.missing or file.unknown)
    colour, icon = "green", "check"
    if refused or gaps or file.warnings:
        colour, icon = ("red", "close") if refused else ("orange", "warning")
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            whose = f" of {plain(file.model)}" if file.model else ""
            part = "Inputs" if file.part == "truth" and not task.has_truth else _PARTS[file.part]
            st.markdown(f"**{part}{whose}** · {plain(name)}", width="stretch")
            st.badge(file.summary, color=colour, icon=f":material/{icon}:")  # type: ignore[arg-type]
        for warning in file.warnings:
            st.warning(_sentence(warning, name), icon=":material/warning:")
        if offer:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.info(f"A file like this was read with: {plain(offer.corrections_in_words())}.")
                st.button("Use that again", f"{key}-again", on_click=adopt, args=(offer, key))
        if file.notes:
            st.caption(" ".join(_sentence(note, name) for note in file.notes))
        if file.empty or file.upload.partial:
            controls.ask_about_omitted_images()
        if gaps or file.empty:
            # Metadata for only some samples is what a correction looks like.
            is_surprising = gaps and not refused and (file.part != "metadata" or bool(file.unknown))
            with st.expander(_unmatched_title(file), expanded=is_surprising):
                show_table(file.unmatched, f"unmatched-{position + 1}")
        if file.part != "images":
            with st.expander("Preview and corrections", expanded=refused or bool(file.warnings)):
                _show_preview(file)
                controls.show()


def _sentence(line: str, file: str) -> str:
    """Return a note as Markdown, without the file's name in front."""
    said = in_app(line).removeprefix(in_app(file_heading(file)))
    return plain(upper_first(said))


def _unmatched_title(file: FileCheck) -> str:
    unmatched = len(file.missing) + len(file.unknown)
    facts = []
    if unmatched:
        facts.append(f"{counted(unmatched, 'id')} did not match")
    if file.empty:
        facts.append(f"nothing was found in {counted(len(file.empty), 'sample')}")
    return upper_first(", and ".join(facts))


def _show_preview(file: FileCheck) -> None:
    left, right = st.columns([5, 2]) if file.classes else (st.container(), st.container())
    if file.preview is not None:
        left.dataframe(file.preview, hide_index=True)
    if file.classes:
        rows = [(written, meant or "(no true class)") for written, meant in file.classes.items()]
        mapping = pd.DataFrame(rows, columns=["Class in this file", "Read as"])
        right.dataframe(mapping, hide_index=True, height="content" if len(rows) < 6 else 213)
