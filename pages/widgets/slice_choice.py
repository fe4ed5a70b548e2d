"""Narrowing a view to one slice."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import msgspec
import streamlit as st

from slicewise.core.model.conditions import Condition, from_key, name_in_words
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.phrases import quoted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_EVERY = "(all samples)"
_MOST_OFFERED = 1000


@dataclass(frozen=True, slots=True)
class ChosenSlice:
    """The slice that the URL names."""

    name: str
    condition: Condition


def a_slice(selection: Selection) -> Condition | None:
    """Draw `choose_slice` at a fixed width, and return its result."""
    with st.container(width=420):
        return choose_slice(selection)


def choose_slice(selection: Selection) -> Condition | None:
    """Draw a selectbox of slices, and return the chosen condition, or None for all samples.

    It offers the suite's test cases, the runs' slices, and the values of the other columns.
    """
    conditions = dict(islice(_offered(selection).items(), _MOST_OFFERED))
    if chosen := chosen_slice(selection):
        conditions[chosen.name] = chosen.condition
    names = {_EVERY: _EVERY} | {n: name_in_words(n, each) for n, each in conditions.items()}
    return conditions.get(choices.select("Slice", "slice", names, _EVERY))


def chosen_slice(selection: Selection) -> ChosenSlice | None:
    """Return the slice that the URL names, or None for all samples.

    If there is no such slice, a warning says so and the choice is cleared.
    """
    name = choices.get("slice")
    if name is None or name in (_EVERY, ALL_SAMPLES):
        return None
    if (condition := _condition_named(selection, name)) is not None:
        return ChosenSlice(name, condition)
    st.warning(
        plain(f"There is no slice {quoted(name)} here, so all samples are shown."),
        icon=":material/link_off:",
    )
    choices.change("slice", None)
    return None


def _condition_named(selection: Selection, name: str) -> Condition | None:
    with suppress(msgspec.MsgspecError, RecursionError):  # a link may have been cut short
        condition = from_key((choices.get("where") or "").encode())
        return selection.workspace.suites.in_full(selection.suite.dataset, condition)
    model = selection.models()[-1]
    if name in model.slice_names:
        return model.condition_of(name)
    return _offered(selection).get(name)


def _offered(selection: Selection) -> dict[str, Condition]:
    """Return the condition of each slice that can be chosen by its name alone."""
    run = selection.candidate
    columns = selection.workspace.datasets.slice_columns(run.dataset, run.dataset_version)
    of_runs = (by for each in selection.runs for by in each.slice_by)
    slice_by = [
        *(by for by in of_runs if all(name in columns for name in by)),
        *selection.suite.rules.slice_by,
        [name for name in choices.get_several("explore") if name in columns],
        *columns,
    ]
    cases = (*selection.suite.cases, *selection.suite.must_pass)
    conditions: dict[str, Condition] = {case.name: case.condition for case in cases}
    for name, condition in selection.evaluation(run).conditions_by(slice_by).items():
        conditions.setdefault(name, condition)
    return conditions


def choose_among(selection: Selection) -> Condition | None:
    """Draw the Among selectbox, and return the chosen condition, or None for all samples.

    It offers the values of the columns that describe whole samples, and not single objects.
    """
    run, datasets = selection.candidate, selection.workspace.datasets
    of_samples = datasets.metadata(run.dataset, run.dataset_version).columns
    columns = [
        c for c in datasets.slice_columns(run.dataset, run.dataset_version) if c in of_samples
    ]
    conditions = selection.evaluation(run).conditions_by(columns)
    names = {name: name for name in [_EVERY, *list(conditions)[:_MOST_OFFERED]]}
    help = (
        "Each slice is held against the rest of these samples. Among those whose true class is "
        "negative, what fails is a false positive."
    )
    return conditions.get(choices.select("Among", "among", names, _EVERY, width=200, help=help))
