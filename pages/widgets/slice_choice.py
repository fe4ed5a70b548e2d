"""Narrowing a view to one slice."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
import streamlit as st

from slicewise.core.model.conditions import Condition, from_key
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection

_EVERY = "(all samples)"
_MOST_OFFERED = 1000


def explored(offered: Collection[str]) -> list[str]:
    """Return the columns last explored on the Slices screen that are among `offered`."""
    return [name for name in (choices.get("explore") or "").split("\n") if name in offered]


def a_slice(selection: Selection) -> Condition | None:
    """Draw `choose_slice` at a fixed width, and return its result."""
    with st.container(width=420):
        return choose_slice(selection)


def choose_slice(selection: Selection) -> Condition | None:
    """Draw a selectbox of slices, and return the chosen condition, or None for all samples.

    It offers the suite's test cases, the runs' slices, and the values of the other columns.
    """
    run = selection.candidate
    columns = selection.workspace.datasets.slice_columns(run.dataset, run.dataset_version)
    slice_by = [
        *(each for chosen in selection.chosen for each in chosen.slice_by),
        *selection.suite.rules.slice_by,
        explored(columns),
        *columns,
    ]
    cases = (*selection.suite.cases, *selection.suite.must_pass)
    conditions: dict[str, Condition] = {case.name: case.condition for case in cases}
    with suppress(msgspec.MsgspecError, RecursionError):  # a link may have been cut short
        linked = from_key((choices.get("where") or "").encode())
        conditions.setdefault(str(linked), linked)
    for name, condition in selection.evaluation(run).conditions_by(slice_by).items():
        conditions.setdefault(name, condition)
    names = [_EVERY, *list(conditions)[:_MOST_OFFERED], *conditions.keys() & {choices.get("slice")}]
    return conditions.get(choices.select("Slice", "slice", {n: n for n in names}, _EVERY))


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
    return conditions.get(choices.select("Among", "among", names, _EVERY, width=300, help=help))
