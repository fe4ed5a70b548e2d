"""The import check: how the files were read, before anything is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from slicewise.charts.import_preview import pictures
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.weight_column import UnsettledWeights
from slicewise.core.readers.files.folders import DiskFolder
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks import all_tasks, task_named
from slicewise.pages.widgets.files import read_paths_again
from slicewise.pages.widgets.import_check.controls import ask_about_text, corrected
from slicewise.pages.widgets.import_check.file_card import show_file
from slicewise.pages.widgets.import_check.weights import WeightChoice
from slicewise.pages.widgets.text import plain, show_error
from slicewise.workspace import Workspace

Keyed = tuple[str, Upload]  # the key that its controls are kept under, and where they start
_GUESS = "guess"
_DETECTION_COLOUR = "#ffab00"


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """The files that are chosen for an import, each with the key of its controls.

    Attributes:
        truth: The ground truth, if any.
        metadata: The metadata, if any.
        images: The folder or zip of images, if any.
        inferences: Each model's files, by the model's name.
        embeddings: The vectors of the samples or the objects, if any.
        dataset: The stored dataset to add them to, or None for a new one.
        is_plan: Whether the inferences are on that dataset's changed inputs, for robustness.
    """

    truth: Keyed | None
    metadata: Keyed | None
    images: Keyed | None
    inferences: Mapping[str, Sequence[Keyed]]
    embeddings: Keyed | None = None
    dataset: str | None = None
    is_plan: bool = False


def as_corrected(form: str, part: str, keyed: Keyed) -> Upload:
    """Return an upload with the user's corrections so far.

    Args:
        form: The form's key.
        part: What the file holds: "truth", "metadata", "images", "embeddings" or "inferences".
        keyed: The file's key, and its upload before any correction.
    """
    return corrected(keyed[1], _key(form, part, keyed))


def _key(form: str, part: str, keyed: Keyed) -> str:
    return f"{form}-{part}-{keyed[0]}"


def checked(workspace: Workspace, chosen: Chosen, form: str) -> ImportCheck:
    """Check the chosen files, draw the result with controls to correct it, and return it.

    The result is cached under the key `form`, until a file, a correction or the task changes.
    """
    keys: dict[Upload, str] = {}

    own_files = [keyed and keyed[0] for keyed in (chosen.truth, chosen.metadata)]
    weights = WeightChoice(f"{form}-weights-{chosen.dataset}-{own_files}")

    def upload(part: str, keyed: Keyed) -> Upload:
        current = weights.applied_to(as_corrected(form, part, keyed))
        keys[current] = _key(form, part, keyed)
        return current

    parts = {"truth": chosen.truth, "metadata": chosen.metadata, "images": chosen.images}
    parts["embeddings"] = chosen.embeddings
    task = None if chosen.dataset else st.session_state.get(f"{form}-task")
    request: dict[str, Any] = {part: upload(part, keyed) for part, keyed in parts.items() if keyed}
    request["inferences"] = {
        model: [upload("inferences", keyed) for keyed in files]
        for model, files in chosen.inferences.items()
    }
    task = None if task == _GUESS else task
    request |= {"dataset": chosen.dataset, "task": task}
    signature = [
        chosen.dataset and workspace.datasets.get(chosen.dataset).id,
        task,
        [(model, len(files)) for model, files in chosen.inferences.items()],
        [(key, each.source, each.corrections) for each, key in keys.items()],
    ]
    earlier = st.session_state.get(f"{form}-check")
    if earlier is None or earlier[0] != signature:
        with st.spinner("Reading the files"):
            read = (
                workspace.robustness.check(request["dataset"], request["inferences"])
                if chosen.is_plan
                else workspace.check(**request)
            )
            earlier = (signature, read, keys, {})
        st.session_state[f"{form}-check"] = earlier
    check: ImportCheck = earlier[1]
    control_keys, drawn_pictures = earlier[2:]
    _show_heading(check, chosen, form, weights)
    for at, file in enumerate(check.files):
        # A model's file that lends the ground truth has one set of controls, shown once.
        lends = file.part == "truth" and chosen.truth is None and bool(chosen.inferences)
        if check.task and (not lends or len(check.files) == 1):
            offer = workspace.datasets.remembered(file, beside=check.files)
            show_file(file, task_named(check.task), offer, control_keys[file.upload], at, lends)
    if not check.files:  # no task could be guessed, which a separator or an encoding may mend
        if chosen.dataset is None:
            st.caption("To choose a file's columns, first choose the task above.")
        for each, key in keys.items():
            with st.expander(plain(each.source.name), expanded=True), st.grid(4):
                ask_about_text(each, key)
    if check.error is None and not chosen.is_plan:
        _show_pictures(check, form, drawn_pictures)
    return check


def _show_heading(check: ImportCheck, chosen: Chosen, form: str, weights: WeightChoice) -> None:
    st.subheader("Import check", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if chosen.dataset is None:
            guessing = st.session_state.get(f"{form}-task", _GUESS) == _GUESS
            guess = f"{check.task} (guessed)" if check.task and guessing else "Guess"
            labels = {_GUESS: guess} | {
                name: name for name, each in all_tasks().items() if each.reads_files
            }
            st.selectbox("Task", list(labels), 0, labels.__getitem__, f"{form}-task", width=260)
        weights.show(check)
        read_as = f"Read as {check.task}. " if check.task else ""
        st.caption(f"{read_as}Nothing is stored yet.")
        if check.error and any(_is_on_disk(file.upload) for file in check.files):
            st.button("Read again", on_click=read_paths_again, icon=":material/refresh:")
    if message := st.session_state.pop("correction-error", None):
        st.error(plain(message))
    if isinstance(check.error, UnsettledWeights):
        weights.ask(check.error)
    elif check.error:
        show_error(check.error)


def _is_on_disk(upload: Upload) -> bool:
    return isinstance(vars(upload.source).get("folder"), DiskFolder)


def _show_pictures(check: ImportCheck, form: str, drawn: dict[str | None, Any]) -> None:
    """Draw a few samples as they were read. `drawn` caches the pictures for each model."""
    imported = check.accepted()
    models = list(imported.inferences)
    model = st.session_state.get(f"{form}-drawn")
    model = model if model in models else next(iter(models), None)
    if model not in drawn:
        drawn[model] = list(pictures(imported, model, _DETECTION_COLOUR))
    if not drawn[model]:
        return
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**A few samples, as read**", width="stretch")
            if len(models) > 1 and "box" in task_named(imported.dataset.task).files.roles:
                hidden: Any = {"label_visibility": "collapsed", "width": 260}
                st.selectbox("Model drawn", models, key=f"{form}-drawn", **hidden)
        for column, picture in zip(st.columns(4), drawn[model], strict=False):
            column.image(picture.image, width="stretch")
            column.caption(plain(" · ".join(filter(None, [picture.sample, picture.remark]))))
        if "box" in task_named(imported.dataset.task).files.roles:
            whose = ""
            if model:
                whose = f" The most confident boxes of {plain(model)} are amber, named below."
            st.caption(f"Ground truth is green, named above the box.{whose}")
