"""The controls that say which dropped file is which, and what the models are called."""

from dataclasses import dataclass, replace
from pathlib import PurePath

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.file_roles import (
    Role,
    guess_roles,
    legend_beside,
    model_name_in,
    names_by_folder,
    oldest_first,
    uploads_in,
)
from slicewise.core.intake.truth_sets import one_truth, truth_set_among
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.legend import is_legend_file
from slicewise.core.readers.tables.logs.lm_eval import is_part_of_a_run
from slicewise.pages.views.home.vector_question import ask_about_vectors
from slicewise.pages.widgets.files import Files
from slicewise.pages.widgets.import_check.form import Keyed, as_corrected
from slicewise.pages.widgets.text import plain

_PARTS: dict[Role, str] = {
    "truth": "Ground truth",
    "metadata": "Metadata",
    "images": "Images",
    "embeddings": "Embeddings",
}


@dataclass(frozen=True, slots=True)
class Offer:
    """A file, or one model of a file, that can be chosen.

    Attributes:
        key: What its controls are kept under.
        label: How it is listed.
        name: What its model is called, unless the user says otherwise.
        upload: How it is read, before any correction.
    """

    key: str
    label: str
    name: str
    upload: Upload

    @property
    def keyed(self) -> Keyed:
        """The file as the import check takes it."""
        return self.key, self.upload


def choose_files(files: Files, form: str) -> tuple[list[Offer], dict[str, Keyed]] | None:
    """Draw the choice of the models, the ground truth, the metadata, the images and embeddings.

    Returns:
        The models, oldest first, and the file of each other part that has one. It is None while a
        question about a file is open.
    """
    files = _with_runs_together(files, form)
    files = _with_truth_together(_with_images_together(files, form), form)
    if (stated := ask_about_vectors(files, form)) is None:
        return None
    roles = dict(zip(files, guess_roles(list(files.values()), stated), strict=True))
    names = [PurePath(source.name).name for source in files.values()]
    model_names = _model_names(list(files.values()))
    whole: dict[str, Offer] = {}
    models: dict[str, Offer] = {}
    again: dict[str, Offer] = {}
    guessed: list[Offer] = []
    for at, (key, source) in enumerate(files.items()):
        label = names[at]
        if model_names[at].endswith(f"/{source.stem}"):  # its folder tells it from its namesakes
            label = model_names[at].removesuffix(source.stem) + label
        elif names.count(label) > 1:
            label += f" (file {at + 1})"
        whole[key] = Offer(key, label, model_names[at], Upload(source))
        own = [whole[key]]
        if roles[key] != "embeddings" and len(within := uploads_in(source)) > 1:
            own = [Offer(f"{key}:{m}", f"{m} in {label}", m, each) for m, each in within.items()]
        models |= {each.key: each for each in (*own, whole[key])}
        if roles[key] in ("baseline", "candidate"):
            guessed += own
        if source.folder is None:
            more = f"another column of {label}"
            again[f"{key}+"] = Offer(f"{key}+", more, source.stem, Upload(source))
    models |= again
    order = oldest_first(each.name for each in guessed)
    guessed.sort(key=lambda each: order.index(each.name))
    of_files = "|".join(files)
    keys = st.multiselect(
        "Models",
        list(models),
        [each.key for each in guessed],
        lambda key: models[key].label,
        key=f"{form}-models-{of_files}",
        help="Each model's inferences. A file that holds several models can be chosen for each.",
        wrap=True,
    )
    parts: dict[str, Offer] = {}
    labels = {"": "(none)"} | {key: each.label for key, each in whole.items()}
    for column, (part, label) in zip(st.columns(len(_PARTS)), _PARTS.items(), strict=True):
        index = list(labels).index(next((key for key in roles if roles[key] == part), ""))
        widget_key = f"{form}-{part}-{of_files}"
        if key := column.selectbox(label, list(labels), index, labels.__getitem__, key=widget_key):
            parts[part] = whole[key]
    chosen = [models[key] for key in keys]
    if parts.get("truth") in chosen:  # a model's file lends its ground truth, if it has any
        del parts["truth"]
    used = [each.upload.source for each in (*chosen, *parts.values())]
    if (truth := parts.get("truth")) and (
        legend := legend_beside(truth.upload.source, files.values())
    ):
        named = replace(truth.upload, class_map=legend)
        parts["truth"] = replace(truth, key=f"{truth.key}+legend", upload=named)
        used += [source for source in files.values() if is_legend_file(source.name)][:1]
    if unused := [source.name for source in files.values() if source not in used]:
        st.caption(plain(f"Not used: {examples(unused)}."))
    return chosen, {part: each.keyed for part, each in parts.items()}


def _model_names(sources: list[Source]) -> list[str]:
    """Name each file's model. Files of one name are told apart by their folders, if known."""
    names = [model_name_in(source) for source in sources]
    for name in set(names):
        alike = [at for at, own in enumerate(names) if own == name == sources[at].stem]
        told_apart = names_by_folder([PurePath(sources[at].name) for at in alike])
        if len(set(told_apart)) > 1:
            for at, own in zip(alike, told_apart, strict=True):
                names[at] = own
    return names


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


def _with_truth_together(files: Files, form: str) -> Files:
    """Return the files with Kaldi's, or several references, merged into one ground truth."""
    if not (parts := truth_set_among(list(files.values()))):
        return files
    key = f"{form}-truth-set-{hash(tuple(each.digest for each in parts))}"
    if key not in st.session_state:
        st.session_state[key] = one_truth(parts)
    return {k: each for k, each in files.items() if each not in parts} | {
        key: st.session_state[key]
    }


def _with_runs_together(files: Files, form: str) -> Files:
    """Return the files with those of lm-evaluation-harness in one folder, as it wrote them.

    A run has a file for each task, and its model is named in yet another.
    """
    loose = {key: each for key, each in files.items() if is_part_of_a_run(PurePath(each.name).name)}
    named = {PurePath(each.name).name: each.data for each in loose.values()}
    if len(named) < max(len(loose), 2) or any(each.is_on_disk for each in loose.values()):
        return files
    key = f"{form}-runs-{hash(tuple(loose))}"
    if key not in st.session_state:
        st.session_state[key] = Source.of_files("lm-eval", named)
    return {k: each for k, each in files.items() if k not in loose} | {key: st.session_state[key]}


def with_baseline_first(models: list[Offer], form: str) -> list[Offer]:
    """Ask which model is the baseline, and return the models with that one first."""
    # A log's file is named by its date and a hash, which do not tell whose it is.
    labels = {
        each.key: each.label if each.name in each.label else f"{each.name} in {each.label}"
        for each in models
    }
    key = st.selectbox(
        "Baseline",
        list(labels),
        format_func=labels.__getitem__,
        key=f"{form}-baseline-{'|'.join(labels)}",
        help="The model that the others might replace.",
    )
    return sorted(models, key=lambda each: each.key != key)


def name_models(models: list[Offer], form: str, *, has_baseline: bool) -> dict[str, list[Keyed]]:
    """Draw a field for each model's name, and return the files by those names.

    Args:
        models: The chosen models.
        form: The form's key.
        has_baseline: Whether the first of them is the baseline.

    Raises:
        SlicewiseError: If two models are given one name.
    """
    usual = _distinct_names(models, form, has_baseline)
    files_of_first_name = {each.upload.source for each in models if each.name == models[0].name}
    if has_baseline and len(files_of_first_name) > 1:
        st.info("Several models' files have one name. Check which of them is the baseline.")
    named: dict[str, list[Keyed]] = {}
    with st.expander("Names of the models"), st.grid(3):
        typed = [
            st.text_input(
                f"Name of {plain(model.label)}", key=f"{form}-name-{model.key}", placeholder=name
            )
            for model, name in zip(models, usual, strict=True)
        ]
    for model, own, default in zip(models, typed, usual, strict=True):
        if (name := own.strip() or default) in named:
            raise SlicewiseError(f"Two models are called {quoted(name)}. Give each its own name.")
        named[name] = [model.keyed]
    return named


def _distinct_names(models: list[Offer], form: str, has_baseline: bool) -> list[str]:
    """Return the models' names. Namesakes are told apart by their columns, roles or places."""
    names = [each.name for each in models]
    for name in {each for each in names if names.count(each) > 1}:
        places = [at for at, each in enumerate(models) if each.name == name]
        chosen = (as_corrected(form, "inferences", models[at].keyed).columns for at in places)
        distinct = [each.get("prediction") or each.get("score", "") for each in chosen]
        if not all(distinct) or len(set(distinct)) < len(places):
            distinct = [f"{name} {number + 1}" for number in range(len(places))]
            if has_baseline and len(models) == 2:
                distinct = [f"baseline ({name})", f"candidate ({name})"]
        for at, own in zip(places, distinct, strict=True):
            names[at] = own
    return names
