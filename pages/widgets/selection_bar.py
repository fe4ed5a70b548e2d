"""The bar above every results screen, in which the suite and the runs are chosen."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

from slicewise.core.messages import in_app
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.settings import Settings
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import link, stop_empty
from slicewise.pages.widgets.selection import Selection, follow_suite
from slicewise.pages.widgets.selection_settings import (
    choose_primary,
    choose_settings,
    settings_in_words,
    with_costs,
)
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.staleness import Staleness
from slicewise.workspace.side_by_side import run_name


def choose_suite(
    workspace: Workspace, runs: list[RunRecord], *, names_dataset: bool = True
) -> SuiteRecord:
    """Draw a selectbox of the suite versions that `runs` were made on, and return the choice.

    The default is the suite of the selected candidate, or else of the dataset's newest run.
    Each label ends in the suite's dataset, unless `names_dataset` is false.
    """
    used = {run.suite_id for run in runs}
    suites = {str(s.id): s for s in reversed(workspace.suites.all(history=True)) if s.id in used}
    labels = {key: f"{s.name} v{s.version}" for key, s in suites.items()}
    if names_dataset:
        labels = {key: f"{labels[key]} · {s.dataset}" for key, s in suites.items()}
    candidate, dataset = choices.get("candidate"), choices.get("dataset")
    newest = max(runs, key=lambda run: (str(run.id) == candidate, run.dataset == dataset, run.id))
    return suites[choices.select("Suite", "suite", labels, str(newest.suite_id))]


def stop_if_suite_is_unused(workspace: Workspace, runs: list[RunRecord]) -> None:
    """If the URL names a suite that none of `runs` is on, say so and stop the script."""
    named = choices.get("suite")
    if named is None or any(str(run.suite_id) == named for run in runs):
        return
    for suite in workspace.suites.all(history=True):
        if str(suite.id) == named:
            st.info(
                plain(f"{suite.name} v{suite.version}, on {suite.dataset}, has no runs.")
                + " None was made yet, or they were deleted."
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button("Show another suite", on_click=choices.change, args=("suite", None))
                link("runs", "Go to Runs")
            st.stop()


def choose_side(selection: Selection) -> RunRecord | None:
    """Draw the choice between the comparison and one model alone. Return that one's run, if any."""
    sides = {"both": "Comparison", "baseline": "Baseline alone", "candidate": "Candidate alone"}
    side = choices.segments("Whose results", "side", sides, "both")
    return {"baseline": selection.baseline, "candidate": selection.candidate}.get(side)


def choose_configuration(offered: list[Configuration]) -> Configuration:
    """Return the chosen configuration, by default the first. Draw a selectbox if they differ."""
    keys = {hashlib.sha256(repr(each).encode()).hexdigest()[:8]: each for each in offered}
    if len(keys) == 1:
        return offered[0]
    labels = {key: str(each) for key, each in keys.items()}
    return keys[
        choices.select("Configuration", "configuration", labels, next(iter(keys)), width=420)
    ]


def choose_runs(workspace: Workspace, among: list[RunRecord] | None = None) -> Selection:
    """Draw the bar, and return what is selected in it. If there are no runs, stop the script.

    Args:
        workspace: The open workspace.
        among: The runs to offer. By default, all of the workspace's.
    """
    every = workspace.runs.all() if among is None else among
    if not every:
        stop_empty("There are no runs yet. Drop two models' files on Home.", "home", "Go to Home")
    if among is None:
        stop_if_suite_is_unused(workspace, every)
    with st.container(border=True, gap="xsmall"):
        left, middle, right, last = st.columns(
            [4.8, 4.1, 3.3, 2.2], gap="xsmall", vertical_alignment="bottom"
        )
        with left:
            suite = choose_suite(workspace, every)
        choices.keep("dataset", suite.dataset)
        runs = [run for run in every if run.suite_id == suite.id]
        production = workspace.decisions.production_run(suite.dataset, suite)
        older, newer = _newest_two(workspace, runs)
        linked = _named_in_url(every, suite)
        offered = {str(run.id): run for run in runs}
        offered |= {str(run.id): run for run in linked if str(run.id) == choices.get("candidate")}
        others = {run.id: run for run in (production, *linked) if run and run not in runs}
        runs = [*others.values(), *runs]
        by_id = {str(run.id): run for run in runs}
        staleness = workspace.runs.staleness(runs)
        labels = {
            key: run_name(run, runs) + _status_suffix(staleness[run.id], run == production)
            for key, run in by_id.items()
        }
        with right:
            own = {key: labels[key] for key in offered}
            candidate = by_id[choices.select("Candidate", "candidate", own, newer)]
        with middle:
            default = newer if str(candidate.id) == older else older
            if production and not workspace.decisions.is_in_production(candidate):
                default = str(production.id)
            if among and by_id.get(default, candidate).dataset_version != candidate.dataset_version:
                default = choices.NONE  # it was run under other relations
            labels = {choices.NONE: "(no baseline)", **labels}
            baseline = by_id.get(choices.select("Baseline", "baseline", labels, default))
        selection = Selection(
            workspace=workspace,
            suite=suite,
            runs=runs,
            baseline=baseline,
            candidate=candidate,
            settings=Settings(),
            configuration=choose_configuration(list(candidate.configurations)),
        )
        with last, st.popover("Advanced", width="stretch"):
            selection = replace(selection, settings=choose_settings(selection))
        last_row = st.container(horizontal=True, vertical_alignment="center")
        if any(staleness[run.id].truth for run in selection.chosen):
            selection = _choose_truth(selection, staleness)
        if staleness[candidate.id].inferences and candidate != production:
            _offer_newest_inferences(selection)
        if (newest := workspace.suites.get(suite.dataset, suite.name)).id != suite.id:
            _offer_newest(selection, newest)
        selection = with_costs(selection)
        with last_row:
            selection = choose_primary(selection)
            st.caption(settings_in_words(selection), width="stretch")
        if why := selection.models()[0].why_primary:
            st.caption(plain(in_app(why)))
    return selection


def _named_in_url(runs: list[RunRecord], suite: SuiteRecord) -> list[RunRecord]:
    """Return the runs that the URL names, and stop the script if one is on another dataset.

    They need not be on the suite: a link's baseline may be a model that was in production then.
    """
    ids = [choices.get("baseline"), choices.get("candidate"), *choices.get_several("models")]
    named = [run for run in runs if str(run.id) in ids]
    for run in named:
        if run.dataset != suite.dataset:
            st.warning(
                plain(f"This link is to run {run.id}, which is on {run.dataset} and not on ")
                + plain(f"{suite.dataset}. Only runs on one dataset can be compared."),
                icon=":material/link_off:",
            )
            st.button(
                "Show the suite's own runs", on_click=choices.change, args=("suite", suite.id)
            )
            st.stop()
    return named


def _status_suffix(staleness: Staleness, is_in_production: bool) -> str:
    """Return what follows a run's name in a list."""
    if is_in_production:
        return " (in production)"
    if staleness.inferences:
        return " (replaced)"
    return " (older truth)" if staleness.truth else ""


def _say_changed(words: str) -> None:
    st.markdown(f":orange[:material/history: **{plain(words)}**]", width="content")


def _choose_truth(selection: Selection, staleness: Mapping[int, Staleness]) -> Selection:
    """Say that the dataset has changed, and offer to read the runs as they were made."""
    if selection.task.is_of_relations:
        _say_changed("The relations have since changed.")
        return selection
    if not all(staleness[run.id].truth for run in selection.chosen):
        return selection  # the newer run is on the newest, and Notes says that both are scored so
    own = max(run.dataset_version for run in selection.chosen)
    newest = selection.workspace.datasets.get(selection.suite.dataset).version
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed("The dataset has since been corrected.")
        views = {"newest": f"Score on the newest, v{newest}", "own": f"Read as it was, on v{own}"}
        view = choices.segments("Ground truth", "truth", views, "newest")
    return replace(selection, is_on_old_truth=view == "own")


def _offer_newest_inferences(selection: Selection) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed(f"The inferences of {selection.candidate.model} have since been replaced.")
        pressed = st.button("Use the newest")
    if pressed:
        with st.spinner("Running the model again"):
            run = selection.workspace.runs.repeat(selection.candidate)
        if run.suite_id != selection.suite.id:
            choices.change("suite", run.suite_id)
        choices.change("candidate", run.id)
        st.rerun()


def _offer_newest(selection: Selection, newest: SuiteRecord) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed("This suite has since changed.")
        pressed = st.button(f"Use its newest rules, v{newest.version}")
    if pressed:
        follow_suite(selection, newest)
        st.rerun()


def _newest_two(workspace: Workspace, runs: list[RunRecord]) -> tuple[str, str]:
    """Return the usual runs of the two newest models that are not archived."""
    latest = {run.model: str(run.id) for run in workspace.runs.representative_last(runs)}
    models = sorted(workspace.models.all(archived=True), key=lambda model: not model.archived)
    ids = [choices.NONE, *(latest[model.name] for model in models if model.name in latest)]
    return ids[-2], ids[-1]
