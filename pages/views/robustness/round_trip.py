"""Robustness tests of a model that runs elsewhere: download inputs, then upload inferences."""

import streamlit as st

from slicewise.core.model.notes import as_notes
from slicewise.core.phrases import counted
from slicewise.core.readers.files.upload import Upload
from slicewise.core.robustness.intake.replacing import AnswersEffect
from slicewise.pages.views.robustness.relation_form import offer_choosing
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.files import ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check.form import Chosen, checked
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.text import announce, plain
from slicewise.web.downloads import CHANGED_INPUTS, address_of
from slicewise.workspace import Workspace

_REPLACE = "Replace all its answers under relations on this dataset. Its earlier runs stay."
_ADD = "Add this file to its answers, as a further part."


def run_elsewhere(workspace: Workspace) -> None:
    """Draw the download of the changed inputs, and the upload of a model's inferences on them."""
    if not (plans := {each.name: each for each in workspace.robustness.all()}):
        st.info("No relations have been chosen yet.")
        offer_choosing()
        return
    name = choices.select("Relations", "plan", {n: n for n in plans}, list(plans)[-1], width=420)
    plan = workspace.robustness.plan(name)
    inputs = plan.variants["before"].nunique()
    st.caption(plain(f"{counted(inputs, 'input')}, under: {'; '.join(plan.steps)}."))
    if any(step.key is None for step in plan.steps.values()):
        st.info("Some of these relations are written in Python, so they run from there alone.")
        return
    for note in as_notes(plan.dataset.info["notes"]):
        (st.warning if note.is_warning else st.caption)(plain(note.text))
    if len(plan.left_out):
        tables.show_table(plan.left_out.rename(columns=str.capitalize), "left-out")

    form = form_key("changed")
    left, right = st.columns(2, border=True)
    with left:
        st.markdown("**1. Download the inputs, and run the model on all of them**")
        count = inputs + plan.variants["after"].nunique()
        st.caption(f"The zip has {count:,} inputs, the originals too, and a manifest.")
        address = address_of(CHANGED_INPUTS, name, in_demo=bool(choices.get("demo")))
        st.link_button("Download the zip", address, type="primary", icon=":material/download:")
        st.caption("A model that Python can call needs no zip: see `slicewise.metamorphic.test`.")
    with right:
        st.markdown("**2. Upload its inferences**")
        files = ask_for_files("Inferences", f"{form}-files", several=True)
        if not files:
            return
        guess = next(iter(files.values())).stem
        names = list(dict.fromkeys([*(model.name for model in workspace.models.all()), guess]))
        model = st.selectbox(
            "Model",
            names,
            names.index(guess),
            accept_new_options=True,
            help="Choose one, or type a new name to register it.",
        )
    parts = [(key, Upload(source)) for key, source in files.items()]
    chosen = Chosen(
        truth=None,
        metadata=None,
        images=None,
        inferences={model: parts},
        dataset=name,
        is_plan=True,
    )
    check = checked(workspace, chosen, form)
    if check.error is not None:
        return
    (effect,) = workspace.robustness.effects(name, check).values()
    choice = None
    if effect.needs_confirming:
        choice = _ask_about_earlier_answers(model, effect, f"{form}-{list(files)}")
    elif effect.stored and not effect.added:
        st.caption(plain(f"These inferences of {model} are stored already."))
    is_waiting = effect.needs_confirming and choice is None
    if st.button("Store", type="primary", icon=":material/save:", disabled=is_waiting):
        with st.spinner("Checking the relations"):
            (run,) = workspace.robustness.store(
                name, check, replace=choice == _REPLACE, add=choice == _ADD
            )
        clear_form("changed")
        others = [
            r for r in workspace.runs.all() if r.suite_id == run.suite_id and r.model != run.model
        ]
        show_runs_next([*(r for r in others if r.dataset_version == run.dataset_version), run])
        choices.keep("step", None)
        announce(f"Stored the inferences of {run.model}.")


def _ask_about_earlier_answers(model: str, effect: AnswersEffect, key: str) -> str | None:
    """Ask whether to replace or add to a model's stored answers. Return None until answered.

    The question is asked again whenever the model, the files or their effect change.
    """
    advice = "If the file is another model's, type that model's name above."
    st.warning(plain(f"{effect.in_words(model)} {advice}"), icon=":material/warning:")
    return st.radio(
        "If it is this model's",
        [_REPLACE, _ADD] if effect.may_be_part else [_REPLACE],
        index=None,
        key=f"{key}-{model}-{effect}",
    )
