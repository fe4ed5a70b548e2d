"""Reruns a suite's models on its new version, and keeps the same two models selected."""

from collections.abc import Sequence

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.phrases import counted
from slicewise.pages.widgets import choices
from slicewise.workspace import Workspace


def carry_runs_over(workspace: Workspace, suite: SuiteRecord) -> str:
    """Run a suite's models on its new version, and return a sentence on how that went."""
    earlier = workspace.runs.all()
    try:
        with st.spinner("Running the models on the new version"):
            runs = workspace.runs.carry_over(suite)
    except SlicewiseError as error:
        return f"Its models could not all be run again: {error}"
    if not runs:
        return "Run it under Runs."
    _keep_the_sides(earlier, runs)
    return f"{counted(len(runs), 'model')} ran on it again."


def _keep_the_sides(earlier: Sequence[RunRecord], runs: Sequence[RunRecord]) -> None:
    """Select the new runs of the models that were the baseline and the candidate."""
    models, now = {str(run.id): run.model for run in earlier}, {run.model: run.id for run in runs}
    sides = {side: models.get(choices.get(side) or "", "") for side in ("baseline", "candidate")}
    choices.change("suite", runs[0].suite_id)
    for side, model in sides.items():
        choices.keep(side, now.get(model))
