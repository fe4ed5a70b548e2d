"""The last tab of Runs: every run on one suite, with all of its metrics."""

import streamlit as st

from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import SuiteRecord
from slicewise.core.tasks import task_for
from slicewise.pages.widgets import choices, tables
from slicewise.workspace import Workspace


def show_leaderboard(
    workspace: Workspace, suite: SuiteRecord, configuration: Configuration
) -> None:
    """Draw every run on a version of a suite, best first, with the metrics that it recorded."""
    runs = [run for run in workspace.runs.all() if run.suite_id == suite.id]
    board = workspace.runs.leaderboard(suite, configuration)
    task = task_for(configuration)
    archived = board["model"].isin(
        [m.name for m in workspace.models.all(archived=True) if m.archived]
    )
    if not archived.all() and choices.get("hidden") != "1":
        board = board[~archived]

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
    made = tables.time_column("Made")
    primary = workspace.suites.primary_metric(suite.dataset, suite, configuration)
    metrics = [primary, *task.metrics_beside(primary)]
    tables.show_metric_columns(board, "leaderboard", columns, metrics, created_at=made)
    st.caption("A run is one model on one version of a suite. It never changes afterwards.")
