"""The controls that correct how a file is read."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import FileCheck
from slicewise.core.messages import OPTION_LABELS, ROLE_LABELS
from slicewise.core.readers.files.class_names import class_map_in
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.separators import SEPARATORS
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS
from slicewise.core.readers.files.upload import BoxFormat, ScoreType, Upload
from slicewise.core.tasks.base import Task

_GUESS = "\0guess"
_ROLES_BY_PART = {
    "truth": ("id", "truth", "box", "tokens"),
    "metadata": ("id",),
    "embeddings": ("id",),
    "images": (),
}
_SCORE_TYPES = {
    "probability": "Probability, 0 to 1",
    "logit": "Logit",
    "raw": "Raw: higher is positive",
    "distance": "Distance: lower is positive",
}
_SWITCHES = {
    "skip_unknown": "Those that the ground truth lacks.",
    "count_difficult": "Pascal VOC ignores them.",
    "ignore_as_crowd": "Each then excuses every detection inside it, not only one that fits it.",
}
_TEXT_OPTIONS = {
    "separator": (SEPARATORS, "Between the cells of a text table. Any other mark can be typed."),
    "encoding": (
        ("utf-8", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252", "gb18030", "shift_jis"),
        "Any other that Python knows can be typed.",
    ),
}
_CLASS_MAP_HELP = (
    "A line such as `kitten = cat` for each class to rename, or the names alone in the order of "
    "their numbers."
)


def corrected(start: Upload, key: str) -> Upload:
    """Return the upload `start`, with the corrections made so far in the controls under `key`."""
    return replace(start, **st.session_state.setdefault(f"{key}-corrections", start.corrections))


def adopt(upload: Upload, key: str) -> None:
    """Replace the corrections of the controls under `key` with those of `upload`."""
    st.session_state[f"{key}-corrections"] = upload.corrections


def ask_about_text(upload: Upload, key: str) -> None:
    """Draw selectboxes for a file's separator and encoding, unless it is a folder or binary."""
    source, kept = upload.source, st.session_state[f"{key}-corrections"]
    with suppress(SlicewiseError):
        if source.folder is not None or source.content.startswith(BINARY_OPENINGS):
            return

    def keep(option: str) -> None:
        chosen = st.session_state[f"{key}-{option}"]
        value: Any = None if chosen == _GUESS else chosen
        try:
            replace(upload, **{option: value})
        except SlicewiseError as error:
            st.session_state["correction-error"] = str(error)
        else:
            kept[option] = value

    for option, (usual, hint) in _TEXT_OPTIONS.items():
        shown = st.session_state[f"{key}-{option}"] = getattr(upload, option) or _GUESS
        st.selectbox(
            OPTION_LABELS[option],
            list(dict.fromkeys([_GUESS, *usual, shown])),
            format_func=lambda name: "Guess" if name == _GUESS else name,
            accept_new_options=True,
            help=hint,
            key=f"{key}-{option}",
            on_change=keep,
            args=(option,),
        )


class Controls:
    """The widgets that correct how one file is read.

    They are drawn after the import check that uses their values. So each stores its value in a
    callback, which Streamlit calls before it runs the script again.

    Args:
        file: The result of checking the file.
        task: The task that the file is read for.
        key: The prefix of the widgets' keys, which was also given to `corrected`.
        lends: Whether this is a model's file that also supplies the ground truth.
    """

    def __init__(self, file: FileCheck, task: Task, key: str, *, lends: bool) -> None:
        self._file, self._task, self._key = file, task, key
        self._part = "inferences" if lends else file.part
        self._kept: dict[str, Any] = st.session_state[f"{key}-corrections"]

    def show(self) -> None:
        """Draw the controls for the file's columns, reading options, separator and encoding."""
        file, task = self._file, self._task
        roles = [
            role
            for role in task.files.roles
            if role in _ROLES_BY_PART.get(self._part, task.files.roles)
        ]
        by_part = {
            "inferences": task.files.upload_options,
            "truth": task.files.truth_upload_options,
        }
        options = by_part.get(self._part, ())
        with st.grid(4):
            for role in roles if file.choices else ():
                if self._is_open(role):
                    self._role(role)
            for option in options:
                self._option(option)
            ask_about_text(file.upload, self._key)

    def ask_about_omitted_images(self) -> None:
        """Ask whether an image that the file omits was never run, or had no detections."""
        st.radio(
            "An image that the file does not name",
            [False, True],
            format_func=lambda partial: (
                "was never run" if partial else "was run, with nothing found"
            ),
            horizontal=True,
            help="Objects in an image with nothing found are misses. An image that was never run "
            "is left out, and blocks a pass until its inferences come.",
            **self._bound("partial", self._file.upload.partial),
        )

    def _is_open(self, role: str) -> bool:
        """Return whether the user may choose the column for a role in this file."""
        file = self._file
        if role == "seed":
            return role in file.columns or role in file.upload.columns
        if set(file.choices) < set(file.layout):  # label files, whose other fields are fixed
            return role == "score"
        return role != "truth" or file.part != "inferences" or "box" not in self._task.files.roles

    def _bound(self, name: str, shown: Any, parse: Any = lambda value: value) -> dict[str, Any]:
        """Set a widget's value, and return the `key` and `on_change` that store its edits."""
        key = f"{self._key}-{name}"
        st.session_state[key] = shown

        def keep() -> None:
            try:
                value = parse(st.session_state[key])
            except SlicewiseError as error:
                st.session_state["correction-error"] = str(error)
                return
            if name in ROLE_LABELS:
                columns = self._kept.get("columns", {}) | {name: value}
                self._kept["columns"] = {r: c for r, c in columns.items() if c != _GUESS}
            else:
                self._kept[name] = value

        return {"key": key, "on_change": keep}

    def _role(self, role: str) -> None:
        """Draw the control that chooses the column, or columns, for a role."""
        file, label = self._file, ROLE_LABELS[role]
        set_to = file.upload.columns.get(role)
        guess = "Guess" if set_to is not None else f"{file.columns.get(role, 'None')} (guessed)"
        if role == "box":
            st.multiselect(
                label,
                file.choices,
                placeholder=guess,
                max_selections=4,
                help="Four columns in the order of the box format, or one that holds lists.",
                **self._bound(
                    role,
                    [name for name in (set_to or "").split(",") if name in file.choices],
                    lambda names: ",".join(names) or _GUESS,
                ),
            )
            return
        labels = {_GUESS: guess, "": "(none)"} | {c: c for c in [*file.choices, set_to] if c}
        pattern = "A column, or a pattern such as `prob_*` for one per class."
        st.selectbox(
            label,
            list(labels),
            format_func=lambda name: labels.get(name, name),
            accept_new_options=role == "score",
            help=pattern if role == "score" else None,
            **self._bound(role, _GUESS if set_to is None else set_to),
        )

    def _option(self, option: str) -> None:
        """Draw the control for one reading option."""
        value, label = getattr(self._file.upload, option), OPTION_LABELS.get(option, "")
        match option:
            case "score_type":
                kinds, named = get_args(ScoreType), _SCORE_TYPES.__getitem__
                st.selectbox(label, kinds, format_func=named, **self._bound(option, value))
            case "box_format":
                guess = "Guess" if value else f"{self._file.box_format or 'None'} (guessed)"
                st.selectbox(
                    label,
                    [_GUESS, *get_args(BoxFormat)],
                    format_func=lambda name: guess if name == _GUESS else name,
                    help="Corner and size, two corners, or centre and size; pixels or fractions.",
                    **self._bound(option, value or _GUESS, lambda f: None if f == _GUESS else f),
                )
            case "positive":
                bound = self._bound(option, value or "", lambda text: text.strip() or None)
                st.text_input(label, placeholder="If there are two", **bound)
            case "void":
                bound = self._bound(option, value or "", lambda text: text.strip() or None)
                hint = "The values that are not scored, such as `0, 255`, or `none`."
                st.text_input(label, placeholder="Guess", help=hint, **bound)
            case "class_map":
                self._class_map("\n".join(f"{old} = {new}" for old, new in value.items()))
            case "class_shift":
                bound = self._bound(option, value)
                st.number_input(label, -1000, 1000, help="Added to class numbers.", **bound)
            case "id_shift":
                bound = self._bound(option, value)
                st.number_input(label, step=1, help="Added to image numbers.", **bound)
            case _ if option in _SWITCHES:
                st.checkbox(label, help=_SWITCHES[option], **self._bound(option, value))

    def _class_map(self, text: str) -> None:
        bound = self._bound("class_map", text, lambda typed: class_map_in("Class map", typed))
        st.text_area("Class map", placeholder="0 = cat", help=_CLASS_MAP_HELP, height=96, **bound)
        key = f"{self._key}-names"

        def read_names() -> None:
            try:
                if file := st.session_state[key]:
                    names = class_map_in(file.name, text_of(file.name, file.getvalue()))
                    self._kept["class_map"] = names
            except SlicewiseError as error:
                st.session_state["correction-error"] = str(error)

        st.file_uploader(
            "File of class names",
            key=key,
            on_change=read_names,
            max_upload_size=10,
            help="Such as `classes.txt`, `obj.names` or `data.yaml`. It fills the class map.",
        )
