"""The Robustness screen: metamorphic tests, which change an input and check the output."""

from slicewise.pages.views.robustness.relation_form import choose_relations
from slicewise.pages.views.robustness.results import show_results
from slicewise.pages.views.robustness.round_trip import run_elsewhere
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import errors_shown, heading

heading("Robustness", "Change an input, and see whether the output follows. No labels are needed.")
workspace = current_workspace()
views = {"results": "Results", "choose": "Choose relations", "run": "Run a model elsewhere"}
step = choices.segments("Step", "step", views, "results")
steps = {"results": show_results, "choose": choose_relations, "run": run_elsewhere}
with errors_shown():
    steps[step](workspace)
