"""The rows of the rules form that limit gaps between groups."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from slicewise.core.model.rules import GapLimit, Rules
from slicewise.workspace import Workspace


def gaps_form(
    workspace: Workspace, dataset: str, rules: Rules, key: str
) -> list[Callable[[], GapLimit]]:
    """Draw a row for each rule on a gap, and return a function that builds each from its fields.

    The arguments are those of `rules_form`.
    """
    st.caption(
        "Between the values of a column. The gap is held to its limit at any sample size, and its "
        "growth must be shown to be within its own. 0.05 is five points."
    )
    rows: dict[int, GapLimit | None] = st.session_state.setdefault(
        f"{key}-gaps", dict(enumerate(rules.gaps))
    )
    values = workspace.datasets.group_values(dataset)
    labels = {each.key: each.label for each in workspace.suites.gap_metrics(dataset)}
    builders = [
        _row(rows, at, f"{key}-gap-{at}", f"gap {place}", values, labels)
        for place, at in enumerate(list(rows), start=1)
    ]
    fresh = st.session_state[f"{key}-gap-next"] = max(
        [st.session_state.get(f"{key}-gap-next", 0), *(at + 1 for at in rows)]
    )
    st.button(
        "Limit a gap",
        f"{key}-add-gap",
        help=None if values else "It takes a column of metadata with a few values.",
        on_click=rows.__setitem__,
        args=(fresh, None),
        icon=":material/add:",
        type="tertiary",
        disabled=not values,
    )
    return builders


def _row(
    rows: dict[int, GapLimit | None],
    at: int,
    key: str,
    name: str,
    values: dict[str, list[str]],
    labels: dict[str, str],
) -> Callable[[], GapLimit]:
    rule = rows[at]
    cells = st.columns([2.4, 3, 2, 2.4, 0.5], vertical_alignment="bottom")
    columns = list(dict.fromkeys([*([rule.column] if rule else []), *values]))
    column = cells[0].selectbox(f"Column of {name}", columns, key=f"{key}-column")
    usual = rule.metric if rule else "fpr" if "fpr" in labels else next(iter(labels))
    keys = list(dict.fromkeys([*labels, usual]))
    metric = cells[1].selectbox(
        f"Metric of {name}",
        keys,
        keys.index(usual),
        lambda k: labels.get(k, k),
        key=f"{key}-metric",
    )
    most, growth = (
        cell.number_input(
            f"{label} ({name})",
            0.0,
            value=None if (end := getattr(rule, field, None)) is None else float(end),
            step=0.01,
            format="%g",
            key=f"{key}-{field}",
        )
        for cell, field, label in ((cells[2], "most", "At most"), (cells[3], "growth", "Growth"))
    )
    cells[4].button(
        ":material/close:",
        f"{key}-remove",
        help=f"Remove {name}",
        on_click=rows.__delitem__,
        args=(at,),
        type="tertiary",
    )
    saved = list(rule.values) if rule and rule.column == column else []
    between = st.multiselect(
        f"Only between ({name})",
        list(dict.fromkeys([*values.get(column, []), *saved])),
        saved,
        key=f"{key}-{column}-values",
        placeholder="All values",
    )
    return partial(GapLimit, column, metric, most=most, growth=growth, values=between)
