"""The controls that say which columns of one dropped table are the ground truth and the models."""

from dataclasses import replace

import streamlit as st

from slicewise.core.intake.chosen_columns import table_with_no_named_truth, upload_of_column
from slicewise.core.phrases import examples
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import ScoreType, Upload
from slicewise.core.readers.tables.table import Table
from slicewise.pages.views.home.file_choice import Offer
from slicewise.pages.widgets.dataset_matches import matches_of
from slicewise.pages.widgets.files import Files
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace

_SCORE_TYPES: dict[ScoreType, str] = {
    "raw": "A higher score means the positive class, as with deciles or points of risk",
    "distance": "A lower score means the positive class",
    "logit": "They are logits",
}


def choose_columns(workspace: Workspace, files: Files, form: str) -> list[Offer] | None:
    """Ask for the columns of a lone table in which no column is named like ground truth.

    Returns:
        A model for each chosen column, or an empty list while a question is open. It is None if the
        files are to be read in the usual way.
    """
    (key, source), *others = files.items()
    if others or (table := table_with_no_named_truth(source)) is None:
        return None
    matches = matches_of(workspace, {"inferences": (key, Upload(source))}, f"{form}-whole")
    holds_truth = st.toggle(
        "This table holds the ground truth too",
        not matches,
        key=f"{form}-holds-truth-{key}",
        help="Turn this off if the ground truth is stored, or if the table holds a judge's scores.",
    )
    return _ask(source, table, key, f"{form}-columns-{key}") if holds_truth else None


def _ask(source: Source, table: Table, file_key: str, key: str) -> list[Offer]:
    """Draw the table's first rows and the questions, and return the models once all are settled."""
    preview = st.container()
    left, right = st.columns([2, 3])
    truth = left.selectbox(
        "Column of the ground truth",
        list(table.columns),
        None,
        key=f"{key}-truth",
        placeholder="What really happened",
    )
    chosen = right.multiselect(
        "Columns of the models",
        list(table.columns),
        key=f"{key}-models",
        placeholder="Their scores or predictions, the baseline first",
        wrap=True,
    )
    columns = [name for name in chosen if name != truth]
    if truth is None or not columns:
        preview.dataframe(table.preview(), hide_index=True)
        st.info("Choose the columns above. If the ground truth is in another file, drop that too.")
        return []
    uploads = {name: upload_of_column(source, truth, name) for name in columns}
    score_type = None
    if beyond := [name for name, (_, is_beyond) in uploads.items() if is_beyond]:
        score_type = st.radio(
            plain(f"The scores in {examples(beyond)} do not run from 0 to 1. What do they mean?"),
            list(_SCORE_TYPES),
            None,
            _SCORE_TYPES.__getitem__,
            key=f"{key}-score-type",
        )
        if score_type is None:
            return []
    offers = []
    for name, (upload, is_beyond) in uploads.items():
        read = replace(upload, score_type=score_type) if is_beyond and score_type else upload
        # The import check keeps corrections under this key, so another answer needs another key.
        offers.append(Offer(f"{file_key}:{truth}:{name}:{read.score_type}", name, name, read))
    return offers
