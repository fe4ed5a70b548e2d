"""The stored datasets that the files of a form may be for."""

from collections.abc import Mapping

import streamlit as st

from slicewise.pages.widgets.import_check.form import Keyed, as_corrected
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.matching import DatasetMatch


def matches_of(
    workspace: Workspace, files: Mapping[str, Keyed | None], form: str
) -> list[DatasetMatch]:
    """Return `workspace.matching_datasets`, kept until a file or a stored dataset changes.

    Args:
        workspace: The open workspace.
        files: The file of each of the parts "inferences", "truth" and "images" that has one.
        form: The form's key.
    """
    uploads = {
        part: as_corrected(form, part, keyed)
        for part in ("inferences", "truth", "images")
        if (keyed := files.get(part))
    }
    signature = [
        workspace.datasets.all(),
        [(part, each.source, each.corrections) for part, each in uploads.items()],
    ]
    earlier = st.session_state.get(f"{form}-matches")
    if earlier is None or earlier[0] != signature:
        with st.spinner("Looking for their dataset"):
            earlier = signature, workspace.matching_datasets(**uploads)
        st.session_state[f"{form}-matches"] = earlier
    matches: list[DatasetMatch] = earlier[1]
    return matches
