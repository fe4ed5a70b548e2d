"""The views of the Workspace screen: export, import, deletion and the integrity check."""

from typing import Any

import streamlit as st

from slicewise.core.phrases import upper_first
from slicewise.pages.views.workspace.bundle_import import import_form
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.web.downloads import EXPORT, address_of
from slicewise.workspace import Workspace

_KINDS = {
    "run": "Run",
    "model": "Model",
    "suite": "Suite",
    "case": "Test case",
    "dataset": "Dataset",
}


def show_state(workspace: Workspace) -> None:
    """Say if the database is not the one that belongs here, or if nothing can be changed."""
    if problem := workspace.upkeep.out_of_place():
        st.warning(plain(problem), icon=":material/warning:")
    if workspace.upkeep.is_read_only:
        st.info(
            "This workspace is read-only. It can be read, exported, checked and backed up, but "
            "nothing can be stored in it.",
            icon=":material/lock:",
        )


def offer_export_import(workspace: Workspace) -> None:
    """Draw the controls that export a bundle from the workspace, and import one into it."""
    names = [each.name for each in workspace.datasets.all()]
    left, right = st.columns(2, border=True)
    with left:
        st.markdown("**Export**")
        st.caption("A bundle is one file with the data, suites, runs and decisions, but no tokens.")
        offered = {"": "All of them"} | {name: name for name in names}
        dataset = choices.select("Dataset", "export", offered, "") or None
        address = address_of(EXPORT, dataset, in_demo=bool(choices.get("demo")))
        st.link_button(
            "Download the bundle", address, icon=":material/download:", disabled=not names
        )
    with right, errors_shown():
        import_form(workspace)


def offer_deleting(workspace: Workspace) -> None:
    """Draw the form that deletes a run, model, suite, test case or dataset, with its dependents."""
    left, right = st.columns([1, 3])
    with left:
        kind: Any = choices.select("Delete a", "delete", _KINDS, "run")
    offered, form = _deletable(workspace, kind), f"{form_key('delete')}-{kind}"
    # This choice stays out of the URL, so that no link arrives with something picked for deletion.
    chosen = right.selectbox("Which", list(offered), None, offered.__getitem__, form)
    if chosen is None:
        st.caption("You see what depends on it before anything is deleted.")
        return
    name, dataset = chosen
    found = workspace.deletion.dependents(kind, name, dataset=dataset)
    if found.decisions:
        st.info(plain(f"It stays, since a decision is never removed. These depend on it: {found}."))
        return
    if found.items:
        listed = "\n".join(f"- {plain(upper_first(each))}" for each in found.items)
        st.warning(f"These depend on it, and go with it:\n{listed}", icon=":material/warning:")
    else:
        st.caption("Nothing depends on it.")
    is_sure = st.checkbox("I understand that this cannot be undone", key=f"{form}-{chosen}-{found}")
    if st.button("Delete for good", type="primary", icon=":material/delete:", disabled=not is_sure):
        workspace.deletion.delete(kind, name, dataset=dataset, with_dependents=bool(found.items))
        clear_form("delete")
        announce(f"Deleted {offered[chosen]}.")


def _deletable(workspace: Workspace, kind: str) -> dict[tuple[str, str | None], str]:
    """Return the label of everything of one kind, keyed by its name and its dataset."""
    if kind == "run":
        runs = workspace.runs.all()[::-1]
        return {(str(r.id), None): f"run {r.id}: {r.model} on {r.suite}, {r.dataset}" for r in runs}
    datasets = workspace.datasets.all()
    if kind in ("model", "dataset"):
        every = datasets if kind == "dataset" else workspace.models.all(archived=True)
        return {(each.name, None): each.name for each in every}
    listed = workspace.suites.all if kind == "suite" else workspace.suites.cases
    return {(e.name, d.name): f"{e.name}, on {d.name}" for d in datasets for e in listed(d.name)}


def show_health(workspace: Workspace) -> None:
    """Draw the buttons that check the database and the files, and clear unused files."""
    st.caption(
        "The check reads the database and every stored file, and changes nothing. To back them "
        "up while the app runs, use the command `slicewise backup FOLDER`."
    )
    with st.container(horizontal=True):
        is_asked = st.button("Check the database and the files", type="primary")
        is_clearing = st.button(
            "Clear unused files",
            help="Those that nothing uses, once they are an hour old. It checks everything first.",
        )
    if is_clearing:
        with errors_shown():
            with st.spinner("Reading everything"):
                freed = workspace.upkeep.clear()
            announce(f"Cleared {freed / 1e6:,.1f} MB.")
    if is_asked:
        with st.spinner("Reading everything"):
            health = workspace.upkeep.check()
        (st.error if health.problems else st.success)(plain(health))
