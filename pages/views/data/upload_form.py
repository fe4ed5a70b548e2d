"""The Data screen's form: choose files, see the check, store."""

from collections import defaultdict
from pathlib import PurePath

import streamlit as st

from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.file_roles import uploads_in
from slicewise.core.phrases import counted
from slicewise.core.readers.files.upload import Upload
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.correction import show_correction
from slicewise.pages.widgets.dataset_matches import matches_of
from slicewise.pages.widgets.datasets import uploaded_datasets
from slicewise.pages.widgets.files import Files, ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check.form import Chosen, Keyed, checked
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.matching import DatasetMatch

_NEW = "(a new dataset)"
_LEFT_OUT = "(leave it out)"
_HELP = {
    "truth": "A table with an id and a label, or boxes as COCO JSON, YOLO text, Pascal VOC XML "
    "or a table. A classifier's inference file may hold it too.",
    "inferences": "A file, folder or zip for each model. One table may hold several models, and "
    "several files may be the parts of one model's run.",
    "metadata": "Optional: a table of ids and columns to slice by. Alone, it makes a dataset with "
    "no labels, for Robustness.",
    "images": "Optional: a folder or zip. YOLO labels need it for the images' sizes. Alone, it "
    "makes a dataset with no labels, for Robustness.",
    "embeddings": "Optional: a vector for each sample or object, as a table with ids or as .npy in "
    "the order of the ground truth. Their clusters are searched for regressions.",
}


def upload_form(workspace: Workspace) -> None:
    """Draw the file inputs, the import check and the button that stores the files."""
    form = form_key("upload")
    stored = [dataset.name for dataset in uploaded_datasets(workspace)]
    left, right = st.columns(2)
    target = left.selectbox("Add to", [_NEW, *stored], key=f"{form}-target")
    dataset = target if target in stored else None
    name = None if dataset else right.text_input("Name of the dataset", key=f"{form}-name")
    labels = {
        "truth": "Corrected ground truth" if dataset else "Ground truth",
        "inferences": "Inferences",
        "metadata": "Metadata",
        "images": "Images",
        "embeddings": "Embeddings",
    }
    files: dict[str, Files] = {}
    cells = [*st.columns(2), *st.columns(3)]
    for column, (part, label) in zip(cells, labels.items(), strict=True):
        with column:
            files[part] = ask_for_files(
                label,
                f"{form}-{part}",
                several=part == "inferences",
                folders=part not in ("metadata", "embeddings"),
                help=_HELP[part],
            )
    if not any(files.values()):
        return
    chosen = Chosen(
        truth=_only(files["truth"]),
        metadata=_only(files["metadata"]),
        images=_only(files["images"]),
        embeddings=_only(files["embeddings"]),
        inferences=_assign_models(workspace, files["inferences"], form),
        dataset=dataset,
    )
    matches = [] if dataset else _offer_matches(workspace, chosen, form)
    if matches and matches[0].has_same_truth is None:
        st.caption("To make a new dataset instead, add its ground truth.")
        return
    check = checked(workspace, chosen, form)
    if check.error is None and check.files:
        _offer_storing(workspace, check, (name or "").strip() or None, form)


def _only(files: Files) -> Keyed | None:
    """Return the single file of an input with its key, or None if there is none."""
    return next(((key, Upload(source)) for key, source in files.items()), None)


def _offer_matches(workspace: Workspace, chosen: Chosen, form: str) -> list[DatasetMatch]:
    """Offer to add the files to each stored dataset whose samples they name, and return those."""
    first_model = next((files[0] for files in chosen.inferences.values()), None)
    files = {"inferences": first_model, "truth": chosen.truth, "images": chosen.images}
    matches = matches_of(workspace, files, form)
    for match in matches:
        name = match.dataset.name
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(plain(match), icon=":material/join_inner:")
            st.button(
                f"Add to {plain(name)}",
                f"{form}-match-{name}",
                on_click=st.session_state.__setitem__,
                args=(f"{form}-target", name),
                type="primary" if match.is_certain else "secondary",
            )
    return matches


def _assign_models(workspace: Workspace, files: Files, form: str) -> dict[str, list[Keyed]]:
    """Ask which model each file of inferences belongs to, and return the files by model."""
    registered = [model.name for model in workspace.models.all()]
    owners: dict[str, list[Keyed]] = defaultdict(list)
    for key, source in files.items():
        file, within = plain(PurePath(source.name).name), uploads_in(source)
        more = f"{form}-more-{key}"
        for _ in range(st.session_state.get(more, 0)):
            within[f"{source.stem} ({len(within) + 1})"] = Upload(source)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for guess, upload in within.items():
                names = list(dict.fromkeys([*registered, guess, *owners]))
                model = st.selectbox(
                    f"Model of {file}: {plain(guess)}" if len(within) > 1 else f"Model of {file}",
                    [*names, _LEFT_OUT] if len(within) > 1 else names,
                    names.index(guess),
                    key=f"{form}-model-{key}-{guess}",
                    accept_new_options=True,
                    help="Choose one, or type a new name to register it.",
                    width=300,
                )
                if model != _LEFT_OUT:
                    owners[model].append((f"{key}-{guess}", upload))
            if source.folder is None:
                st.button(
                    "Another model in this file",
                    f"{more}-button",
                    on_click=st.session_state.__setitem__,
                    args=(more, st.session_state.get(more, 0) + 1),
                    type="tertiary",
                    icon=":material/add:",
                )
    return owners


def _offer_storing(workspace: Workspace, check: ImportCheck, name: str | None, form: str) -> None:
    """Draw what storing would change, the confirmations that it needs, and the Store button."""
    earlier = st.session_state.get(f"{form}-effects")
    if earlier is None or earlier[0] != (check, name):
        effects = workspace.datasets.effects(check, name)
        earlier = ((check, name), effects, workspace.correction(check))
        st.session_state[f"{form}-effects"] = earlier
    _, effects, correction = earlier
    replaced, confirmed = [], []
    if correction is not None:
        show_correction(correction)
        if dropped := len(correction.changes.dropped):
            confirmed.append(st.checkbox(f"Drop {counted(dropped, 'sample')} from the dataset"))
    for model, effect in effects.items():
        if effect.replaced:
            count = counted(effect.replaced, "stored inference")
            others = f" It keeps the other {effect.kept:,}." if effect.kept else ""
            replaced.append(model)
            words = f"Replace {count} of {model}.{others} Its earlier runs are kept, and marked."
            confirmed.append(st.checkbox(plain(words)))
        elif not effect.added:
            st.caption(plain(f"These inferences of {model} are stored already."))
    if not st.button("Store", type="primary", icon=":material/save:", disabled=not all(confirmed)):
        return
    with errors_shown():
        with st.spinner("Storing"):
            stored = workspace.datasets.store(check, name, replace=replaced)
        clear_form("upload")
        dataset = stored.dataset
        choices.change("dataset", dataset.name)
        models = f", with the inferences of {', '.join(stored.models)}" if stored.models else ""
        again = ""
        if outdated := workspace.runs.outdated(dataset.name):
            workspace.jobs.repeat(outdated)
            again = f" Making {counted(len(outdated), 'run')} again on it; see Runs."
        announce(f"Stored {dataset.name}, version {dataset.version}{models}.{again}")
