"""The Data screen's form: choose files, see the check, store."""

from pathlib import PurePath

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.phrases import counted
from slicewise.pages.widgets.files import Files, ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check import Chosen, KeyedSource, checked
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.workspace import Workspace

_NEW = "(a new dataset)"


def upload_form(workspace: Workspace) -> None:
    form = form_key("upload")
    stored = [dataset.name for dataset in workspace.datasets.all()]
    left, middle, _ = st.columns(3)
    target = left.selectbox("Add to", [_NEW, *stored], key=f"{form}-target")
    dataset = target if target in stored else None
    name = None if dataset else middle.text_input("Name of the dataset", key=f"{form}-name")

    left, middle, right = st.columns(3)
    with left:
        truth = ask_for_files(
            "Corrected ground truth" if dataset else "Ground truth",
            f"{form}-truth",
            help="A table with an id and a label, or COCO JSON. An inference file may hold it too.",
        )
    with middle:
        metadata = ask_for_files(
            "Metadata", f"{form}-metadata", help="Optional: a table of ids and columns to slice by."
        )
    with right:
        inferences = ask_for_files(
            "Inferences", f"{form}-inferences", several=True, help="One file for each model."
        )
    if not (truth or metadata or inferences):
        return
    chosen = Chosen(
        truth=next(iter(truth.items()), None),
        metadata=next(iter(metadata.items()), None),
        inferences=_whose(workspace, inferences, form),
        dataset=dataset,
    )
    check = checked(workspace, chosen, form)
    if check.error is None:
        _offer_storing(workspace, check, (name or "").strip() or None)


def _whose(workspace: Workspace, files: Files, form: str) -> dict[str, KeyedSource]:
    registered = [model.name for model in workspace.models.all()]
    owners = {}
    with st.grid(3):
        for key, source in files.items():
            names = list(dict.fromkeys([*registered, source.stem]))
            model = st.selectbox(
                f"Model of {plain(PurePath(source.name).name)}",
                names,
                names.index(source.stem),
                key=f"{form}-model-{key}",
                accept_new_options=True,
                help="Choose one, or type a new name to register it.",
            )
            owners[model] = (key, source)
    if len(owners) < len(files):
        raise SlicewiseError(
            "Two files are given to one model. Choose another, or add them in turn."
        )
    return owners


def _offer_storing(workspace: Workspace, check: ImportCheck, name: str | None) -> None:
    replaced = workspace.datasets.replaces(check)
    confirmed = [
        st.checkbox(
            plain(
                f"Replace {counted(count, 'stored inference')} of {model}. Its earlier runs stay."
            )
        )
        for model, count in replaced.items()
    ]
    if st.button("Store", type="primary", icon=":material/save:", disabled=not all(confirmed)):
        with errors_shown():
            with st.spinner("Storing"):
                stored = workspace.datasets.store(check, name, replace=bool(replaced))
            clear_form("upload")
            dataset = stored.dataset
            models = f", with the inferences of {', '.join(stored.models)}" if stored.models else ""
            announce(f"Stored {dataset.name}, version {dataset.version}{models}.")
