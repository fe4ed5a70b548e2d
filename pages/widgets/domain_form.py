"""The form that declares the operating domain: the conditions that a model will meet."""

import re
from collections.abc import Callable
from itertools import combinations, islice, pairwise, product

import pandas as pd
import streamlit as st

from slicewise.core.model.conditions import all_of, plain_value, value_text
from slicewise.core.model.rules.domain import MOST_CONDITIONS, Domain, Level, atom_of
from slicewise.core.phrases import quoted
from slicewise.core.stats.ranges import readable_edges
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace

_MOST_VALUES, _MOST_NUMBERS, _MOST_COMBINED = 100, 12, 8


def domain_form(
    workspace: Workspace, dataset: str, saved: Domain | None, key: str
) -> Callable[[], Domain | None]:
    """Draw the form for an operating domain.

    Args:
        workspace: The open workspace.
        dataset: The name of the dataset whose columns are offered.
        saved: The domain to fill the form with, if any.
        key: A prefix for the widgets' keys.

    Returns:
        A function that builds the domain from the fields, or returns None if no column is chosen.
    """
    tables = workspace.datasets.metadata(dataset), workspace.datasets.objects(dataset)
    cells = {name: table[name] for table in tables for name in table.columns}
    before = dict(saved.values) if saved else {}
    names = st.multiselect(
        "Columns that describe the conditions",
        list(dict.fromkeys([*cells, *before])),
        list(before),
        key=f"{key}-columns",
        placeholder="Such as weather and time of day",
    )
    if not names:
        return lambda: None
    values = {
        name: _levels(name, cells.get(name), list(before.get(name, [])), f"{key}-{name}")
        for name in names
    }
    left, right = st.columns(2)
    earlier = [tuple(each) for each in saved.combine if set(each) <= set(names)] if saved else []
    offered = [each for size in (2, 3) for each in combinations(names[:_MOST_COMBINED], size)]
    combine = left.multiselect(
        "Every combination of",
        earlier + [each for each in offered if set(each) not in map(set, earlier)],
        earlier,
        " and ".join,
        key=f"{key}-combine-{names}",
        placeholder="Each value on its own",
    )
    combinations_by_label = {
        str(all_of([atom_of(*item) for item in each.items()])): each
        for each in [*(saved.skip if saved else ()), *_combinations(values, combine)]
        if all(level in values.get(name, ()) for name, level in each.items())
    }
    skip = right.multiselect(
        "Except these, which cannot occur",
        list(combinations_by_label),
        [name for name, each in combinations_by_label.items() if saved and each in saved.skip],
        key=f"{key}-skip",
        placeholder="None",
    )
    left, right = st.columns(2, vertical_alignment="bottom")
    weakness = left.number_input(
        "Weakness worth detecting, in points",
        0.1,
        99.9,
        round(saved.weakness * 100, 9) if saved else 10.0,
        1.0,
        "%g",
        key=f"{key}-weakness",
        help="How far a condition's pass rate may fall below the usual one before you must know.",
    )
    required = right.checkbox(
        "A pass needs every condition covered",
        bool(saved and saved.required),
        key=f"{key}-required",
    )
    return lambda: Domain(
        values=values,
        combine=combine,
        skip=[combinations_by_label[name] for name in skip],
        weakness=round(weakness / 100, 11),
        required=required,
    )


def _combinations(
    values: dict[str, list[Level]], combine: list[tuple[str, ...]]
) -> list[dict[str, Level]]:
    """List the combinations of values for each group of columns, up to `MOST_CONDITIONS`."""
    every = (
        dict(zip(names, levels, strict=True))
        for names in combine
        for levels in product(*(values[name] for name in names))
    )
    return list(islice(every, MOST_CONDITIONS))


def _levels(name: str, cells: pd.Series | None, before: list[Level], key: str) -> list[Level]:
    """Draw the control for a column's values or ranges, and return those chosen."""
    known = pd.Series([], dtype=float) if cells is None else cells.dropna()
    ranges = [each for each in before if isinstance(each, tuple)]
    if ranges or (
        not before and pd.api.types.is_numeric_dtype(known) and known.nunique() > _MOST_NUMBERS
    ):
        return _ranges(name, known, before, key)
    present = known.value_counts().head(_MOST_VALUES)
    seen = sorted(map(plain_value, present.index[present > 0]), key=str)
    offered: dict[str, Level] = {
        value_text(v): v for v in (*seen, *before) if not isinstance(v, tuple)
    }
    chosen = st.multiselect(
        f"Values of {plain(name)}",
        list(offered),
        [text for text, value in offered.items() if value in (before or seen)],
        key=key,
        accept_new_options=True,
        wrap=True,
        help="Type any that the data lacks so far.",
    )
    levels = [offered.get(text, text) for text in chosen]
    return before if set(levels) == set(before) else levels


def _ranges(name: str, known: pd.Series, before: list[Level], key: str) -> list[Level]:
    """Draw a field for the points at which to cut a numeric column, and return the ranges."""
    ends = {end for each in before if isinstance(each, tuple) for end in each if end is not None}
    edges = (
        sorted(ends)
        if before
        else readable_edges(known.sort_values().to_numpy(float), [1 / 3, 2 / 3])
    )
    usual = ", ".join(map(value_text, edges))
    typed = st.text_input(f"Cut {plain(name)} into ranges at", usual, key=f"{key}-edges")
    if before and typed == usual:
        return before
    cuts = pd.to_numeric(pd.Series(re.findall(r"[^\s,;]+", typed), dtype="str"), errors="coerce")
    if not (cuts.abs() < float("inf")).all():
        st.error(plain(f"{quoted(typed)} is no list of numbers. Write one such as 30, 80."))
        return []
    return list(pairwise([None, *sorted(set(cuts.astype(float))), None]))
