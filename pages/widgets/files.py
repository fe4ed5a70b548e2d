"""Getting files from the user: uploaded, or by their path."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from slicewise.core.readers.source import Source
from slicewise.sample_data import DIGITS

_EXAMPLES = {
    "truth.csv": "Ground truth",
    "metadata.csv": "Metadata to slice by",
    "digits-v1.json": "Inferences: a label with its confidence",
    "digits-v2.jsonl": "Inferences: a list of label and confidence pairs",
    "digits-v3.csv": "Inferences: a column per class",
}

Files = dict[str, Source]  # by a key that changes when the file does


def ask_for_files(label: str, key: str, *, several: bool = False, help: str | None = None) -> Files:
    chosen = st.file_uploader(label, accept_multiple_files=several, key=f"{key}-upload", help=help)
    uploads = [chosen] if isinstance(chosen, UploadedFile) else chosen or []
    path_label = f"{label}: path"
    if several:
        typed = st.text_area(
            path_label,
            key=f"{key}-path",
            placeholder="or paths on this machine, one a line",
            label_visibility="collapsed",
            height="content",
        )
    else:
        typed = st.text_input(
            path_label,
            key=f"{key}-path",
            placeholder="or a path on this machine",
            label_visibility="collapsed",
            disabled=bool(uploads),
        )
    # Windows' "Copy as path" puts quotes around it.
    paths = [line.strip().strip('"') for line in typed.splitlines() if line.strip()]
    openers = {each.file_id: partial(_uploaded, each) for each in uploads}
    if several or not uploads:
        openers |= {_path_key(path): partial(Source.open, path) for path in paths}

    # A source keeps what was parsed from it, so it is kept for as long as it is chosen.
    earlier: Files = st.session_state.get(f"{key}-sources", {})
    files = {name: earlier.get(name) or opener() for name, opener in openers.items()}
    st.session_state[f"{key}-sources"] = files
    return files


def _uploaded(upload: UploadedFile) -> Source:
    return Source(upload.name, upload.getvalue())


def _path_key(path: str) -> str:
    with suppress(OSError, ValueError, RuntimeError):
        return f"{path}@{Path(path).expanduser().stat().st_mtime_ns}"
    return path


def form_key(name: str) -> str:
    """A prefix for the keys of a form's widgets, which `clear_form` changes."""
    return f"{name}-{st.session_state.get(f'round-of-{name}', 0)}"


def clear_form(name: str) -> None:
    for key in [key for key in st.session_state if str(key).startswith(f"{form_key(name)}-")]:
        del st.session_state[key]
    st.session_state[f"round-of-{name}"] = st.session_state.get(f"round-of-{name}", 0) + 1


def offer_examples() -> None:
    with st.expander("Example files", icon=":material/download:"):
        st.caption(
            "Three models' real outputs on handwritten digits (Alpaydin and Kaynak, UCI). "
            "For a detector, give COCO JSON."
        )
        for name, meaning in _EXAMPLES.items():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.download_button(
                    name, (DIGITS / name).read_bytes, name, on_click="ignore", width=170
                )
                st.text(meaning)
