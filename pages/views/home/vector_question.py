"""The question about a dropped file that may hold either embeddings or a model's scores."""

from pathlib import PurePath

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.file_roles import Held, unclear_vectors
from slicewise.core.phrases import examples
from slicewise.core.readers.files.source import Source
from slicewise.pages.widgets.files import Files
from slicewise.pages.widgets.text import plain

_ANSWERS: dict[Held, str] = {
    "scores": "A model's scores",
    "embeddings": "Embeddings",
    "unused": "Leave it out",
}


def ask_about_vectors(files: Files, form: str) -> dict[Source, Held] | None:
    """Ask what each unclear file holds, and return the answers, or None while any is open.

    Raises:
        SlicewiseError: If several files are said to hold embeddings.
    """
    unclear, answers = unclear_vectors(list(files.values())), {}
    for key, source in files.items():
        if source in unclear:
            label = plain(f"What does {PurePath(source.name).name} hold?")
            answer = st.radio(
                label,
                list(_ANSWERS),
                None,
                _ANSWERS.__getitem__,
                f"{form}-holds-{key}",
                horizontal=True,
            )
            if answer:
                answers[source] = answer
    if len(answers) < len(unclear):
        st.info("Embeddings and a model's scores can look alike. Say above which is which.")
        return None
    if len(several := [each.name for each, held in answers.items() if held == "embeddings"]) > 1:
        raise SlicewiseError(
            f"A dataset has one set of embeddings, and {examples(several)} each hold some. "
            "Leave out all but one."
        )
    return answers
