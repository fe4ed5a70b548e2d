"""The outcome rate at each score, for each group. It needs no probabilities."""

import pandas as pd
import streamlit as st

from slicewise.charts.breakdowns import MOST_GROUPS, outcome_by_score
from slicewise.core.phrases import listed
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_NO_GROUPS = "(no groups)"
_COLUMNS = {
    "model": "Model",
    "group": "Group",
    "score_lo": st.column_config.NumberColumn("Scores from", format="%.4g"),
    "score_hi": st.column_config.NumberColumn("Scores to", format="%.4g"),
    "count": tables.count_column("Count"),
    "rate": tables.percent_column("Outcome rate"),
    "low": tables.percent_column("Interval from"),
    "high": tables.percent_column("Interval to"),
}


def has_only_raw_scores(selection: Selection) -> bool:
    """Return whether no chosen model states probabilities, while one gives other scores."""
    models = [selection.evaluation(run) for run in selection.chosen]
    return any(each.has_raw_scores for each in models) and not any(
        each.has_probabilities for each in models
    )


def show_raw_scores(selection: Selection) -> None:
    """Draw the outcome rates, and say why there is no reliability curve."""
    st.caption("These scores are not probabilities, so the charts show the outcome rate at each.")
    show_outcome_rates(selection)


def show_outcome_rates(selection: Selection) -> None:
    """Draw, for each chosen model, how often the outcome is positive at each of its scores."""
    result = selection.evaluation(selection.candidate)
    names = {name: name for name in (_NO_GROUPS, *result.group_columns)}
    usual = next((rule.column for rule in result.rules.gaps if rule.column in names), _NO_GROUPS)
    column = choices.select("For each group of", "outcomes", names, usual, width=300)
    found = {}
    for run in selection.chosen:
        rates = selection.evaluation(run).outcome_rates(None if column == _NO_GROUPS else column)
        if rates is not None:
            found[selection.name(run)] = rates
    if lacking := [name for name in selection.colours if name not in found]:
        st.info(f"There is no score from {plain(listed(lacking))} that tells two outcomes apart.")
    if not found:
        return
    for name, rates in found.items():
        st.subheader(plain(name), anchor=False)
        show_chart(outcome_by_score, rates)
    words = f"A point needs {LEAST_GROUPS} scores or more. Bars are 95% Wilson intervals."
    if column != _NO_GROUPS:
        words = (
            "Where the lines lie together, a score means the same for every group. The charts have "
            f"up to {MOST_GROUPS} groups. {words}"
        )
    st.caption(words)
    table = pd.concat(found, names=["model"]).reset_index("model").reset_index(drop=True)
    shown = table.assign(**{name: table[name] * 100 for name in ("rate", "low", "high")})
    tables.show_table(table, "outcome-rates", shown=shown[list(_COLUMNS)], columns=_COLUMNS)
