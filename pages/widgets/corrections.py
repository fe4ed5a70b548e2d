"""The controls that correct how a file is read."""

from typing import Any, get_args

import streamlit as st

from slicewise.core.intake.check import FileCheck
from slicewise.core.readers.source import BoxFormat, ScoreType, Source, Upload
from slicewise.core.tasks import all_tasks
from slicewise.core.tasks.base import Task

_GUESS = "\0guess"
_ROLE_LABELS = {
    "id": "Sample id",
    "truth": "Ground truth",
    "prediction": "Predicted label",
    "score": "Score",
}
_ROLES_BY_PART = {"truth": ("id", "truth"), "metadata": ("id",)}
_SCORE_TYPES = {
    "probability": "Probability, 0 to 1",
    "logit": "Logit",
    "raw": "Raw: higher is positive",
    "distance": "Distance: lower is positive",
}


def corrected(source: Source, key: str) -> Upload:
    """The controls are drawn after the check that they shape, so their values come from state."""

    def chosen(name: str, default: Any) -> Any:
        return st.session_state.get(f"{key}-{name}", default)

    roles = dict.fromkeys(role for task in all_tasks().values() for role in task.roles)
    pairs = (line.partition("=") for line in chosen("class_map", "").splitlines())
    return Upload(
        source,
        columns={role: chosen(role, _GUESS) for role in roles if chosen(role, _GUESS) != _GUESS},
        score_type=chosen("score_type", "probability"),
        positive=chosen("positive", "").strip() or None,
        class_map={old.strip(): new.strip() for old, sign, new in pairs if sign},
        class_shift=chosen("class_shift", 0),
        box_format=chosen("box_format", "xywh"),
        skip_unknown=chosen("skip_unknown", False),
        partial=chosen("partial", False),
    )


def show_corrections(file: FileCheck, task: Task, key: str) -> None:
    with st.grid(4):
        for role in _ROLES_BY_PART.get(file.part, task.roles) if file.choices else ():
            _role(file, role, f"{key}-{role}")
        if file.part == "inferences":
            for option in task.options:
                _option(option, f"{key}-{option}")


def _role(file: FileCheck, role: str, key: str) -> None:
    set_to = file.upload.columns.get(role)
    guess = "Guess" if set_to is not None else f"{file.columns.get(role, 'None')} (guessed)"
    labels = {_GUESS: guess, "": "(none)"} | {c: c for c in [*file.choices, set_to] if c}
    st.selectbox(
        _ROLE_LABELS.get(role, role.capitalize()),
        list(labels),
        format_func=labels.__getitem__,
        key=key,
        accept_new_options=role == "score",
        help="A column, or a pattern such as `prob_*` for one per class."
        if role == "score"
        else None,
        persist_state="page",
    )


def _option(option: str, key: str) -> None:
    kept: dict[str, Any] = {"key": key, "persist_state": "page"}
    match option:
        case "score_type":
            st.selectbox(
                "Score type", get_args(ScoreType), format_func=_SCORE_TYPES.__getitem__, **kept
            )
        case "box_format":
            formats = "Corner and size, two corners, or centre and size; in pixels or fractions."
            st.selectbox("Box format", get_args(BoxFormat), help=formats, **kept)
        case "positive":
            st.text_input("Positive class", placeholder="If there are two", **kept)
        case "class_map":
            mapping = "One line for each class: its name in this file, `=`, and the ground truth's."
            st.text_area("Class map", placeholder="0 = cat", help=mapping, height="content", **kept)
        case "class_shift":
            st.number_input("Class shift", -1000, 1000, 0, help="Added to class numbers.", **kept)
        case "skip_unknown":
            st.checkbox("Skip unknown images", help="Those that the ground truth lacks.", **kept)
        case "partial":
            st.checkbox("Partial run", help="An image with no detection was never run.", **kept)
