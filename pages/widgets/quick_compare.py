"""The short way: from dropped files to a comparison."""

import streamlit as st

from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.sorting import Role, guess_roles
from slicewise.core.records import JobRecord
from slicewise.pages.widgets.files import Files, ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check import Chosen, KeyedSource, checked
from slicewise.pages.widgets.navigation import page
from slicewise.pages.widgets.progress import follow
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace

_ROLES: dict[Role, str] = {
    "truth": "Ground truth",
    "metadata": "Metadata",
    "baseline": "Baseline",
    "candidate": "Candidate",
}
_MOST_VALUES_BY_DEFAULT = 12


def quick_compare(workspace: Workspace) -> None:
    if job_id := st.session_state.get("quick-job"):
        follow(workspace, job_id, lambda job: _open_results(workspace, job))
        return
    if failure := st.session_state.pop("quick-failure", None):
        st.error(plain(failure))
    form = form_key("quick")
    files = ask_for_files(
        "Drop files to compare two models",
        form,
        several=True,
        help="Two models' inferences, the ground truth unless they hold it, and any metadata.",
    )
    if not files:
        return
    roles = _choose_roles(files, form)
    if "baseline" not in roles or "candidate" not in roles:
        st.info("Add the other model's inferences, or say above which file holds them.")
        return
    names = [roles[side][1].stem for side in ("baseline", "candidate")]
    if names[0] == names[1]:
        names = [f"{names[0]} (baseline)", f"{names[1]} (candidate)"]
    models = {names[0]: roles["baseline"], names[1]: roles["candidate"]}
    action = st.container()
    chosen = Chosen(truth=roles.get("truth"), metadata=roles.get("metadata"), inferences=models)
    check = checked(workspace, chosen, form)
    if check.error is None:
        with action:
            _offer_comparison(workspace, check, form)


def _choose_roles(files: Files, form: str) -> dict[Role, KeyedSource]:
    guesses = dict(zip(guess_roles(list(files.values())), files, strict=True))
    names = [source.name for source in files.values()]
    labels = {"": "(none)"} | {
        key: name if names.count(name) == 1 else f"{name} (file {at + 1})"
        for at, (key, name) in enumerate(zip(files, names, strict=True))
    }
    roles = {}
    for column, (role, label) in zip(st.columns(len(_ROLES)), _ROLES.items(), strict=True):
        key = column.selectbox(
            label,
            list(labels),
            list(labels).index(guesses.get(role, "")),
            labels.__getitem__,
            key=f"{form}-{role}-{'|'.join(files)}",
        )
        if key:
            roles[role] = (f"{role}-{key}", files[key])
    return roles


def _offer_comparison(workspace: Workspace, check: ImportCheck, form: str) -> None:
    columns = check.slice_columns
    with st.container(horizontal=True, vertical_alignment="bottom"):
        slice_by = st.multiselect(
            "Slice by",
            list(columns),
            [name for name, values in columns.items() if values <= _MOST_VALUES_BY_DEFAULT][:4],
            key=f"{form}-slice-by-{list(columns)}",
            placeholder="Add metadata to see where it got worse" if not columns else "No slices",
        )
        pressed = st.button("Compare", type="primary", icon=":material/compare_arrows:")
    if pressed:
        stored = workspace.datasets.store(check, renumber=True)
        suite = workspace.suites.get(stored.dataset.name)
        job = workspace.jobs.start(stored.models, [suite], slice_by=slice_by)
        clear_form("quick")
        st.session_state["quick-job"] = job.id
        st.rerun()


def _open_results(workspace: Workspace, job: JobRecord) -> None:
    del st.session_state["quick-job"]
    if job.status == "done":
        show_runs_next([workspace.runs.get(run) for run in job.runs])
        st.switch_page(page("compare"))
    st.session_state["quick-failure"] = job.message
