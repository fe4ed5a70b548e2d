"""The Runs screen: every model on a suite side by side, and the form that runs them."""

import streamlit as st

from slicewise.pages.views.runs.curves import show_ranked_curves
from slicewise.pages.views.runs.jobs import show_jobs
from slicewise.pages.views.runs.leaderboard import show_leaderboard
from slicewise.pages.views.runs.lineup import choose_ranking, follow_linked_suite
from slicewise.pages.views.runs.run_form import has_work_waiting, show_run_form
from slicewise.pages.views.runs.standings import show_standings
from slicewise.pages.views.runs.trade_offs import show_trade_offs
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.datasets import choose_dataset
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading, plain

workspace = current_workspace()
heading("Runs", "Every model on one suite: which is best, and where each got worse.")

follow_linked_suite(workspace)
if not workspace.datasets.all():
    stop_empty("There are no runs yet. Drop the models' files on Home.", "home", "Go to Home")
# Two pairs, which go one under the other where four names would be cut off side by side.
pairs = st.grid(2, min_column_width=480)
of_dataset, *bar = (cell for _ in range(2) for cell in pairs.cell().columns(2))
with of_dataset:
    dataset = choose_dataset(workspace)
uploads = workspace.models.uploads()
uploaded = set(uploads["model"][uploads["dataset"] == dataset])
ready = [model.name for model in workspace.models.all() if model.name in uploaded]
if not uploaded:
    stop_empty("No model has inferences for this dataset yet.", "data", "Upload inferences")

runs = [run for run in workspace.runs.all() if run.dataset == dataset]
is_needed = has_work_waiting(workspace, dataset, ready, runs)
with st.expander("Run models on suites", expanded=is_needed, icon=":material/play_circle:"):
    show_run_form(workspace, dataset, ready)
show_jobs(workspace, dataset)
if not runs:
    st.info("There are no runs yet. Choose models and suites above, and press Run.")
    st.stop()

shown = choose_ranking(workspace, runs, bar)
if (newest := workspace.suites.get(dataset, shown.suite.name)).id != shown.suite.id:
    st.warning(f"{plain(newest.name)} is now at version {newest.version}. Run the models on that.")
has_curves = any(model.has_curves for model in shown.ranking.single_models.values())
choices.show_tabs(
    {
        "Ranking": lambda: show_standings(shown),
        "Trade-offs": lambda: show_trade_offs(shown),
        **({"Curves": lambda: show_ranked_curves(shown)} if has_curves else {}),
        "Every run": lambda: show_leaderboard(workspace, shown.suite, shown.configuration),
    }
)
