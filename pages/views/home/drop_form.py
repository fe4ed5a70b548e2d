"""The form on Home that goes from dropped files straight to a comparison or a ranking."""

import time
from collections.abc import Sequence

import streamlit as st

from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.seeds import RECIPE
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks import task_named
from slicewise.pages.views.home.column_choice import choose_columns
from slicewise.pages.views.home.file_choice import choose_files, name_models, with_baseline_first
from slicewise.pages.widgets.correction import show_correction
from slicewise.pages.widgets.dataset_matches import matches_of
from slicewise.pages.widgets.files import Files, ask_for_files, clear_form, form_key
from slicewise.pages.widgets.import_check.form import Chosen, checked
from slicewise.pages.widgets.navigation import go, link
from slicewise.pages.widgets.progress import show_progress
from slicewise.pages.widgets.text import errors_shown, plain
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.matching import DatasetMatch
from slicewise.workspace.submission import Submission, Submitted

_FORM, _SUBMITTED = "drop", "submitted"
_NEW = "\0new"


def drop_form(workspace: Workspace) -> bool:
    """Draw the form. Its button stores the files, runs the models and opens the results.

    Returns:
        Whether any files are chosen in it.
    """
    form, files = form_key(_FORM), {}
    with errors_shown():
        if submitted := st.session_state.get(_SUBMITTED):
            _open_results(workspace, submitted)
        files = ask_for_files(
            "Drop files to compare models",
            form,
            several=True,
            help="Any number of models' inferences, the ground truth unless they hold it or it is "
            "stored, and any metadata, images or embeddings. Folders can come as zips.",
        )
        if files:
            _read_files(workspace, files, form)
    return bool(files)


def _read_files(workspace: Workspace, files: Files, form: str) -> None:
    """Draw the choices about the files, the import check, and the button that goes on."""
    columns = choose_columns(workspace, files, form)
    if columns == []:
        return
    if (sorted_out := (columns, {}) if columns else choose_files(files, form)) is None:
        return
    models, parts = sorted_out
    if not models:
        if list(parts) == ["embeddings"]:
            st.info("Add the models' inferences too, or store these embeddings with a dataset.")
            link("data", "To add embeddings to a stored dataset, go to Data")
        elif not parts.get("truth") and len(files) > 1:
            st.info("These files look alike. Say above which is the ground truth, and each model.")
        else:
            st.info("Add the models' inferences, or say above which files hold them.")
            link("data", "To store ground truth alone, go to Data")
        return
    naming = {part: keyed for part, keyed in parts.items() if part != "embeddings"}
    matches = matches_of(workspace, {**naming, "inferences": models[0].keyed}, form)
    cells = iter(st.columns(3))
    target = _NEW
    if stored := [d.name for d in workspace.datasets.all() if task_named(d.task).reads_files]:
        with next(cells):
            target = _choose_dataset(stored, matches, form)
    _show_matches(matches, target)
    if not target:
        return
    dataset = None if target == _NEW else target
    place_of_name = None if dataset else next(cells)
    has_baseline = len(models) > 1 and not (dataset and workspace.decisions.production(dataset))
    if has_baseline:
        with next(cells):
            models = with_baseline_first(models, form)
    name = None
    if place_of_name:
        typed = place_of_name.text_input(
            "Name of the dataset", key=f"{form}-dataset", placeholder="Optional"
        )
        name = typed.strip() or None
    chosen = Chosen(
        truth=parts.get("truth"),
        metadata=parts.get("metadata"),
        images=parts.get("images"),
        embeddings=parts.get("embeddings"),
        inferences=name_models(models, form, has_baseline=has_baseline),
        dataset=dataset,
    )
    action = st.container()
    check = checked(workspace, chosen, form)
    if check.error is None:
        with action, errors_shown():
            _offer_running(workspace, check, name, form)


def _choose_dataset(stored: list[str], matches: Sequence[DatasetMatch], form: str) -> str:
    """Ask which dataset the files are for. Return its name, `_NEW`, or "" until it is chosen."""
    likely = [each.dataset.name for each in matches]
    options = list(dict.fromkeys([*likely, _NEW, *stored]))
    is_in_doubt = bool(matches) and not matches[0].is_certain
    chosen = st.selectbox(
        "Dataset",
        options,
        None if is_in_doubt else 0,
        lambda name: "(a new dataset)" if name == _NEW else name,
        key=f"{form}-target-{likely}-{is_in_doubt}",
        placeholder="Choose one",
    )
    return chosen or ""


def _show_matches(matches: Sequence[DatasetMatch], target: str) -> None:
    """Say how the files match the chosen dataset, or each that they might be for."""
    if not target:
        lines = "\n".join(f"- {plain(each)}" for each in matches)
        question = "These files may be for a stored dataset. Choose it above, or a new dataset."
        st.info(f"{question}\n{lines}", icon=":material/help:")
    for match in matches:
        if match.dataset.name == target:
            icon = "check_circle" if match.is_certain else "info"
            st.markdown(f":material/{icon}: {plain(match)}")


def _offer_running(workspace: Workspace, check: ImportCheck, name: str | None, form: str) -> None:
    """Say what is stored and compared, and draw the button that does it."""
    # Someone else may store a model or decide on one while the form is open.
    state = check, name, len(workspace.models.uploads()), len(workspace.decisions.all())
    earlier = st.session_state.get(f"{form}-submission")
    if earlier is None or earlier[0] != state:
        earlier = st.session_state[f"{form}-submission"] = state, Submission(workspace, check, name)
    submission: Submission = earlier[1]
    for given, free in submission.names.items():
        if free != given.strip():
            taken = f"{quoted(given)} has other inferences on this dataset, and keeps them."
            st.info(plain(f"{taken} This file is stored as {quoted(free)}, unless you name it."))
    is_confirmed = True
    if submission.correction:
        show_correction(submission.correction)
        is_confirmed = st.checkbox(plain(f"Store this as a new version of {submission.dataset}"))
    columns = check.slice_columns
    is_alone = len(submission.names) == 1 and not (
        submission.production or submission.earlier_model
    )
    st.markdown(plain(_in_words(submission)))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        slice_by = st.multiselect(
            "Slice by",
            list(columns),
            key=f"{form}-slice-by-{list(columns)}",
            placeholder="Add metadata to see where it got worse" if not columns else "Optional",
            help="Each value becomes a slice that is held to the margin. Every class and column is "
            "searched for large losses anyway.",
        )
        pressed = st.button(
            "Test it alone" if is_alone else "Compare",
            type="primary",
            icon=":material/compare_arrows:",
            disabled=not is_confirmed,
        )
    if pressed:
        submitted = submission.start(slice_by=slice_by, new_version=is_confirmed)
        clear_form(_FORM)
        st.session_state[_SUBMITTED] = submitted
        st.rerun()


def _in_words(submission: Submission) -> str:
    """Say which models are compared with which, and where they are stored."""
    names = list(submission.names.values())
    if submission.is_new:
        where = f"The files are stored as the new dataset {quoted(submission.dataset)}."
    else:
        where = f"The suite is {quoted(submission.suite_name)}, of {quoted(submission.dataset)}."
    if submission.production:
        baseline = f"{submission.production.model}, which is in production"
    elif submission.earlier_model:
        baseline = f"{submission.earlier_model}, the dataset's newest other model"
    elif len(names) > 1:
        baseline = names.pop(0)
    else:
        return f"To compare {names[0]}, add another model's inferences. {where}"
    candidates = f"{names[0]} is" if len(names) == 1 else f"{counted(len(names), 'model')} are"
    return f"{candidates} compared with {baseline}. {where}"


def _open_results(workspace: Workspace, submitted: Submitted) -> None:
    """Wait for the runs and open them, or show why their job did not finish."""
    # No polling fragment here: its next tick can race the change of page, and leave that blank.
    place, shown = st.empty(), None
    while (job := workspace.jobs.get(submitted.job.id)).active:
        if job != shown:
            with place.container():
                show_progress(shown := job)
        time.sleep(0.05)
        if _SUBMITTED not in st.session_state:  # asking lets a click or a closed tab stop this loop
            return
    del st.session_state[_SUBMITTED]
    if job.status != "done":
        place.error(plain(job.message))
        return
    baseline, candidates = submitted.runs(workspace)
    chosen = {
        "dataset": submitted.suite.dataset,
        "suite": submitted.suite.id,
        "baseline": baseline.id if baseline else "none",
        "candidate": candidates[-1].id,
    }
    if baseline is None or len(candidates) == 1:
        go("compare", **chosen)
    is_released = workspace.decisions.is_in_production(baseline)
    # Seeds that came together are ranked as their recipes, as in the shell.
    recipes = [
        workspace.models.get(run.model).metadata.get(RECIPE) for run in (baseline, *candidates)
    ]
    has_seeds = any(each and recipes.count(each) > 1 for each in recipes)
    go(
        "runs",
        **chosen,
        against=None if is_released else baseline.id,
        recipe=RECIPE if has_seeds else None,
    )
