"""The form on Home that goes from dropped files straight to a comparison."""

import time
from pathlib import PurePath

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.file_roles import Role, guess_roles, oldest_first, uploads_in
from slicewise.core.phrases import examples
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.pages.widgets.files import Files, ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check.form import Chosen, Keyed, as_corrected, checked
from slicewise.pages.widgets.navigation import link, page
from slicewise.pages.widgets.progress import show_progress
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace
from slicewise.workspace.saving import store_files

_ROLES: dict[Role, str] = {
    "baseline": "Baseline",
    "candidate": "Candidate",
    "truth": "Ground truth",
    "metadata": "Metadata",
    "images": "Images",
}
_SIDES: tuple[Role, Role] = ("baseline", "candidate")
_Offer = tuple[str, str, Upload]  # its label, the name of its model, and how to read it


def quick_compare(workspace: Workspace) -> None:
    """Draw the form. When Compare is pressed, store the files, run both models and open Compare.

    Raises:
        SlicewiseError: If both models have the same name, or the files cannot be opened or stored.
    """
    if job_id := st.session_state.get("quick-job"):
        _open_results(workspace, job_id)
    form = form_key("quick")
    files = ask_for_files(
        "Drop files to compare two models",
        form,
        several=True,
        help="Two models' inferences, the ground truth unless they hold it, and any metadata or "
        "images. Folders can come as zips.",
    )
    if not files:
        return
    roles, names = _choose_roles(_with_images_together(files, form), form)
    if not roles.keys() & {"truth", *_SIDES} and len(files) > 1:
        st.info(
            "These files look alike. Say above which is the ground truth, and which each model."
        )
        return
    if len(names) < 2:
        st.info(
            "Add the other model's inferences, or say above which file holds them. If one file "
            "holds both, choose it twice, and then each model's column."
        )
        link("data", "To test one model alone, store it under Data")
        return
    if names[0] == names[1]:
        if roles["baseline"][1].source is not roles["candidate"][1].source:
            st.info("Both models' files have one name. Check above which of them is the baseline.")
        names = _distinct_names(
            names[0], [as_corrected(form, "inferences", roles[s]) for s in _SIDES]
        )
    action = st.container()
    with action.expander("Names"):
        *cells, last = st.columns(3)
        names = [
            cell.text_input(f"Name of the {side}", key=f"{form}-{side}", placeholder=name).strip()
            or name
            for cell, side, name in zip(cells, _SIDES, names, strict=True)
        ]
        dataset = last.text_input("Name of the dataset", key=f"{form}-dataset").strip()
    if names[0] == names[1]:
        raise SlicewiseError("Both models have the same name. Give each its own.")
    chosen = Chosen(
        truth=roles.get("truth"),
        metadata=roles.get("metadata"),
        images=roles.get("images"),
        inferences={name: [roles[side]] for name, side in zip(names, _SIDES, strict=True)},
    )
    check = checked(workspace, chosen, form)
    if check.error is None:
        with action:
            _offer_comparison(workspace, check, dataset or None, form)


def _distinct_names(name: str, uploads: list[Upload]) -> list[str]:
    """Return distinct names for two models of one name, from their columns or else their roles."""
    columns = [each.columns.get("prediction") or each.columns.get("score", "") for each in uploads]
    is_telling = all(columns) and columns[0] != columns[1]
    return columns if is_telling else [f"{side} ({name})" for side in _SIDES]


def _with_images_together(files: Files, form: str) -> Files:
    """Return the files with all loose images merged into one folder."""
    loose = {key: each for key, each in files.items() if each.name.lower().endswith(IMAGE_SUFFIXES)}
    if not loose:
        return files
    key = f"{form}-images-{hash(tuple(loose))}"
    if key not in st.session_state:
        named = {PurePath(each.name).name: each.data for each in loose.values()}
        st.session_state[key] = Source.of_files("the dropped images", named)
    return {k: each for k, each in files.items() if k not in loose} | {key: st.session_state[key]}


def _choose_roles(files: Files, form: str) -> tuple[dict[Role, Keyed], list[str]]:
    """Draw a selectbox for each role. Return each role's file, and the names of the models."""
    guesses = dict(zip(guess_roles(list(files.values())), files, strict=True))
    names = [PurePath(source.name).name for source in files.values()]
    whole: dict[str, _Offer] = {}
    models: dict[str, _Offer] = {}
    for at, (key, source) in enumerate(files.items()):
        label = f"{names[at]} (file {at + 1})" if names.count(names[at]) > 1 else names[at]
        whole[key] = (label, source.stem, Upload(source))
        if len(within := uploads_in(source)) > 1:
            models |= {f"{key}:{m}": (f"{m} in {label}", m, each) for m, each in within.items()}
            if key == guesses.get("baseline") and "candidate" not in guesses:
                newest = (f"{key}:{model}" for model in oldest_first(within)[-2:])
                guesses |= dict(zip(_SIDES, newest, strict=True))
    chosen: dict[Role, tuple[str, _Offer]] = {}
    for column, (role, label) in zip(st.columns(len(_ROLES)), _ROLES.items(), strict=True):
        offers = whole | models if role in _SIDES else whole
        labels = {"": "(none)"} | {key: offer[0] for key, offer in offers.items()}
        index = list(labels).index(guesses.get(role, ""))
        widget_key = f"{form}-{role}-{'|'.join(files)}"
        if key := column.selectbox(label, list(labels), index, labels.__getitem__, key=widget_key):
            chosen[role] = key, offers[key]
    used = [offer[2].source for _, offer in chosen.values()]
    if unused := [source.name for source in files.values() if source not in used]:
        st.caption(plain(f"Not used: {examples(unused)}. Data takes any number of models."))
    roles = {role: (f"{role}-{key}", offer[2]) for role, (key, offer) in chosen.items()}
    return roles, [chosen[side][1][1] for side in _SIDES if side in chosen]


def _offer_comparison(
    workspace: Workspace, check: ImportCheck, dataset: str | None, form: str
) -> None:
    columns = check.slice_columns
    with st.container(horizontal=True, vertical_alignment="bottom"):
        slice_by = st.multiselect(
            "Slice by",
            list(columns),
            key=f"{form}-slice-by-{list(columns)}",
            placeholder="Add metadata to see where it got worse" if not columns else "Optional",
            help="Each value becomes a slice that is held to the margin. Every class and column is "
            "searched for large losses anyway.",
        )
        pressed = st.button("Compare", type="primary", icon=":material/compare_arrows:")
    if pressed:
        question = workspace.resolve(check=check, slice_by=slice_by)
        stored = store_files(question, dataset=dataset, renumber=True, slices_in_new_suite=True)
        job = workspace.jobs.start(stored.models, [stored.suite], slice_by=stored.slice_by)
        clear_form("quick")
        st.session_state["quick-job"] = job.id
        st.rerun()


def _open_results(workspace: Workspace, job_id: int) -> None:
    """Wait for a job, and then open Compare on its runs, or show why it did not finish."""
    # No polling fragment here: its next tick can race the change of page, and leave that blank.
    place = st.empty()
    while (job := workspace.jobs.get(job_id)).active:
        with place.container():
            show_progress(job)
        time.sleep(0.2)
    del st.session_state["quick-job"]
    if job.status == "done":
        show_runs_next([workspace.runs.get(run) for run in job.runs])
        st.switch_page(page("compare"))
    place.error(plain(job.message))
