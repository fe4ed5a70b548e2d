"""The import check: how each file was read, before anything is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import streamlit as st

from slicewise.core.intake.check import FileCheck, ImportCheck
from slicewise.core.readers.source import Source, Upload
from slicewise.core.tasks import task_named
from slicewise.pages.widgets.corrections import corrected, show_corrections
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import plain, show_error
from slicewise.workspace import Workspace

_PARTS = {"truth": "Ground truth", "metadata": "Metadata", "inferences": "Inferences"}

KeyedSource = tuple[str, Source]


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """Files, each with the key that its controls are kept under."""

    truth: KeyedSource | None
    metadata: KeyedSource | None
    inferences: Mapping[str, KeyedSource]
    dataset: str | None = None


def checked(workspace: Workspace, chosen: Chosen, form: str) -> ImportCheck:
    """Check the files and show the result, with the controls to correct it."""
    files: dict[tuple[str, str | None], KeyedSource | None] = {
        ("truth", None): chosen.truth,
        ("metadata", None): chosen.metadata,
        **{("inferences", model): file for model, file in chosen.inferences.items()},
    }
    keys = {place: f"{form}-{place[0]}-{file[0]}" for place, file in files.items() if file}
    uploads = {place: corrected(file[1], keys[place]) for place, file in files.items() if file}
    version = chosen.dataset and workspace.datasets.get(chosen.dataset).id
    signature = [version, keys, [_options(upload) for upload in uploads.values()]]
    earlier = st.session_state.get(f"{form}-check")
    if earlier is None or earlier[0] != signature:
        with st.spinner("Reading the files"):
            fresh = workspace.check(
                truth=uploads.get(("truth", None)),
                metadata=uploads.get(("metadata", None)),
                inferences={model: uploads["inferences", model] for model in chosen.inferences},
                dataset=chosen.dataset,
            )
        earlier = st.session_state[f"{form}-check"] = (signature, fresh)
    check: ImportCheck = earlier[1]

    st.subheader("Import check", anchor=False)
    if check.task:
        st.caption(f"Read as {check.task}. Nothing is stored yet.")
    if check.error:
        show_error(check.error)
        if "(--" in str(check.error) and check.files:
            st.caption("An option in brackets is the shell's name for a control below.")
    for at, file in enumerate(check.files):
        assert check.task is not None
        if key := keys.get((file.part, file.model)):
            _show_file(file, check.task, key, at)
        elif file.samples is None:
            # The first model's file lends the ground truth, and so do its controls.
            _show_file(file, check.task, keys["inferences", next(iter(chosen.inferences))], at)
    return check


def _options(upload: Upload) -> list[object]:
    return [getattr(upload, field.name) for field in fields(upload) if field.name != "file"]


def _show_file(file: FileCheck, task: str, key: str, position: int) -> None:
    name = file.upload.source.name
    refused, gaps = file.samples is None, bool(file.missing or file.unknown)
    colour, icon = "green", "check"
    if refused or gaps or file.warnings:
        colour, icon = ("red", "close") if refused else ("orange", "warning")
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            whose = f" of {plain(file.model)}" if file.model else ""
            st.markdown(f"**{_PARTS[file.part]}{whose}** · {plain(name)}", width="stretch")
            st.badge(file.summary, color=colour, icon=f":material/{icon}:")  # type: ignore[arg-type]
        for warning in file.warnings:
            st.warning(plain(warning), icon=":material/warning:")
        for note in file.notes:
            said = note.removeprefix(f"{name}: ")
            st.caption(plain(said[0].upper() + said[1:]))
        if gaps:
            with st.expander(
                f"The {len(file.unmatched):,} ids that did not match", expanded=not refused
            ):
                show_table(file.unmatched, f"unmatched-{position + 1}")
        if file.preview is not None or file.part == "inferences":
            with st.expander("Preview and corrections", expanded=refused or bool(file.warnings)):
                if file.preview is not None:
                    st.dataframe(file.preview, hide_index=True)
                show_corrections(file, task_named(task), key)
