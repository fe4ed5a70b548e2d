"""Narrowing a view to one slice."""

from slicewise.core.conditions import Condition
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection

_EVERY = "(all samples)"
_MOST_OFFERED = 1000


def choose_slice(selection: Selection) -> Condition | None:
    """Offer the suite's test cases, the runs' slices, and the values of the other columns."""
    run = selection.candidate
    columns = selection.workspace.datasets.slice_columns(run.dataset, run.dataset_version)
    slice_by = [*(each for chosen in selection.chosen for each in chosen.slice_by), *columns]
    conditions: dict[str, Condition] = {case.name: case.condition for case in selection.suite.cases}
    for name, condition in selection.evaluation(run).conditions_by(slice_by).items():
        conditions.setdefault(name, condition)
    names = [_EVERY, *list(conditions)[:_MOST_OFFERED]]
    return conditions.get(choices.select("Slice", "slice", {n: n for n in names}, _EVERY))
