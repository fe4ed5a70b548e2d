"""The runs on one suite, best first."""

import streamlit as st

from slicewise.core.tasks import task_for
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.selection import choose_configuration, choose_suite
from slicewise.workspace import Workspace


def show_leaderboard(workspace: Workspace, dataset: str) -> None:
    """Draw a selectbox of a dataset's suites, and the runs on the chosen one, best first."""
    runs = [run for run in workspace.runs.all() if run.dataset == dataset]
    if not runs:
        st.info("There are no runs yet. Choose models and suites above, and press Run.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=420):
            suite = choose_suite(workspace, runs)
        newest_first = [run for run in runs[::-1] if run.suite_id == suite.id]
        configuration = choose_configuration([c for r in newest_first for c in r.configurations])
        link("compare", "Compare two runs")
    board = workspace.runs.leaderboard(suite, configuration)
    task = task_for(configuration)
    archived = board["model"].isin(
        [m.name for m in workspace.models.all(archived=True) if m.archived]
    )
    if archived.any() and not st.toggle("Show archived models"):
        board = board[~archived]

    ranked = board["model"][board["outdated"].isna()]
    superseded = board["outdated"].notna() & board["model"].isin(ranked)
    if superseded.any() and not st.toggle(f"Show superseded runs ({superseded.sum():,})"):
        board = board[~superseded]

    columns = {"model": st.column_config.TextColumn("Model", pinned=True), "run": "Run"}
    if board["outdated"].notna().any():
        board = board.assign(outdated=board["outdated"].fillna("").str.capitalize())
        columns["outdated"] = "Not ranked"
    if board["dataset_version"].nunique() > 1:
        columns["dataset_version"] = "Dataset version"
    deployed = board["run"].map({run.id: run.threshold for run in runs}).astype(float)
    if deployed.notna().any():
        board = board.assign(threshold=deployed)
        columns["threshold"] = st.column_config.NumberColumn("Threshold", format="%.4g")
    columns["samples"] = tables.count_column("Samples")
    if board["missing"].any():
        columns["missing"] = tables.count_column("Missing", "Samples with no inference")
    if (newest := workspace.suites.get(suite.dataset, suite.name)).id != suite.id:
        st.warning(f"This suite is now at version {newest.version}. Run the models on that.")
    made = tables.time_column("Made")
    tables.show_metric_columns(board, "leaderboard", columns, task.metrics, created_at=made)
