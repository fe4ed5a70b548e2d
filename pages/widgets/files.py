"""File inputs (an upload, a folder or a local path), keys for forms, and the example files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from slicewise.core.readers.files.source import Source
from slicewise.sample_data import DIGITS, TASKS, make_mask_example

_EXAMPLES = {
    "truth.csv": "Ground truth",
    "metadata.csv": "Metadata to slice by",
    "digits-v1.json": "Inferences: a label with its confidence",
    "digits-v2.jsonl": "Inferences: a list of label and confidence pairs",
    "digits-v3.csv": "Inferences: a column per class",
}
Files = dict[str, Source]  # by a key that its controls are kept under
_Openers = dict[str, tuple[object, Callable[[], Source]]]  # with what changes when the file does


def ask_for_files(
    label: str, key: str, *, several: bool = False, folders: bool = True, help: str | None = None
) -> Files:
    """Draw an uploader and a field for local paths, and return the files that are given.

    Args:
        label: The uploader's label.
        key: A prefix for the widgets' keys.
        several: Whether to accept more than one file.
        folders: Whether to offer uploading a folder.
        help: The uploader's tooltip.

    Returns:
        Each file's source, by a key that stays the same while the file is chosen.
    """
    chosen = st.file_uploader(label, accept_multiple_files=several, key=f"{key}-upload", help=help)
    uploads = [chosen] if isinstance(chosen, UploadedFile) else chosen or []
    openers: _Openers = {each.file_id: (None, partial(_uploaded, each)) for each in uploads}
    with st.container(horizontal=True, gap="xsmall"):
        typed = _ask_for_paths(f"{label}: path", f"{key}-path", several, bool(uploads))
        if folders:
            with st.popover("", icon=":material/drive_folder_upload:", help="Upload a folder"):
                openers |= _ask_for_folders(f"{label}: folder", f"{key}-folder")
    openers |= {path: (_modification_stamp(path), partial(Source.open, path)) for path in typed}
    # A source keeps what was parsed from it, so it is kept for as long as it is chosen.
    earlier = st.session_state.get(f"{key}-sources", {})
    kept = {
        (name, stamp): earlier.get((name, stamp)) or opener()
        for name, (stamp, opener) in list(openers.items())[: None if several else 1]
    }
    st.session_state[f"{key}-sources"] = kept
    return {name: source for (name, _), source in kept.items()}


def _ask_for_paths(label: str, key: str, several: bool, has_upload: bool) -> list[str]:
    if several:
        hint = "or local paths, one a line"
        typed = st.text_area(
            label, key=key, placeholder=hint, label_visibility="collapsed", height=68
        )
    else:
        hint = "or a local path"
        typed = st.text_input(
            label, key=key, placeholder=hint, label_visibility="collapsed", disabled=has_upload
        )
    # Windows' "Copy as path" puts quotes around it.
    return [line.strip().strip('"') for line in typed.splitlines() if line.strip()]


def _ask_for_folders(label: str, key: str) -> _Openers:
    uploads = st.file_uploader(label, accept_multiple_files="directory", key=key, width=360)
    st.caption("For thousands of files, a zip or a path is quicker.")
    by_folder: dict[str, list[UploadedFile]] = defaultdict(list)
    for each in uploads:
        by_folder[each.name.partition("/")[0] if "/" in each.name else "folder"].append(each)
    return {
        f"{name}/": (tuple(each.file_id for each in files), partial(_uploaded_folder, name, files))
        for name, files in by_folder.items()
    }


def _uploaded(upload: UploadedFile) -> Source:
    return Source(upload.name, upload.getvalue())


def _uploaded_folder(name: str, uploads: Sequence[UploadedFile]) -> Source:
    return Source.of_files(name, {u.name.removeprefix(f"{name}/"): u.getvalue() for u in uploads})


def _modification_stamp(path: str) -> object:
    """Return a value that changes when a path must be read again, or None if it is unreadable."""
    with suppress(OSError, ValueError, RuntimeError):
        return Path(path).expanduser().stat().st_mtime_ns, st.session_state.get("readings", 0)
    return None


def read_paths_again() -> None:
    """Make `ask_for_files` read every local path again.

    A folder's modification time does not change when a file in it is edited.
    """
    st.session_state["readings"] = st.session_state.get("readings", 0) + 1


def form_key(name: str) -> str:
    """Return the prefix for the keys of a form's widgets. `clear_form` changes it."""
    return f"{name}-{st.session_state.get(f'round-of-{name}', 0)}"


def clear_form(name: str) -> None:
    """Reset a form, by deleting its widgets' state and giving it a new `form_key`."""
    for key in [key for key in st.session_state if str(key).startswith(f"{form_key(name)}-")]:
        del st.session_state[key]
    st.session_state[f"round-of-{name}"] = st.session_state.get(f"round-of-{name}", 0) + 1


def offer_examples() -> None:
    """Draw an expander with a download button for each example file."""
    with st.expander("Example files", icon=":material/download:"):
        st.caption(
            "Three models' real outputs on handwritten digits (Alpaydin and Kaynak, UCI). "
            "For a detector, give COCO JSON, YOLO text, Pascal VOC XML or a table of boxes."
        )
        for name, meaning in _EXAMPLES.items():
            _offer_example(DIGITS / name, meaning)
        st.caption(
            "Made-up examples of the other tasks. Each table holds the truth and two models."
        )
        with st.container(horizontal=True):
            for file in sorted(TASKS.iterdir()):
                st.download_button(file.name, file.read_bytes, file.name, on_click="ignore")
        st.caption("Drawn label masks: the truth, two models, the pictures and their metadata.")
        with st.container(horizontal=True):
            for name in make_mask_example.FILES:
                drawn = partial(make_mask_example.file_named, name)
                st.download_button(name, drawn, name, key=f"masks-{name}", on_click="ignore")


def _offer_example(file: Path, meaning: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(file.name, file.read_bytes, file.name, on_click="ignore", width=170)
        st.text(meaning)
