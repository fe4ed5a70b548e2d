"""The costs on the Thresholds tab: their fields, each model's expected cost, and the cost curve."""

import streamlit as st

from slicewise.charts.curves import cost_curves
from slicewise.core.analysis.curves import cost_in_words, curves_of
from slicewise.core.model.settings import typed_cost
from slicewise.core.phrases import examples
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_FIELDS = {"false_positive_cost": "Cost of a false positive", "miss_cost": "Cost of a miss"}


def show_costs(selection: Selection) -> None:
    """Draw a field for the cost of each kind of mistake and, once both are known, the curve."""
    metadata = selection.workspace.datasets.metadata(selection.suite.dataset)
    numbers = examples(metadata.select_dtypes("number").columns, 8)
    with st.container(border=True):
        st.markdown("**What mistakes cost**")
        for column, (key, label) in zip(st.columns(2), _FIELDS.items(), strict=True):
            ruled = typed_cost(getattr(selection.suite.rules, key))
            with column:
                choices.text(
                    label,
                    key,
                    placeholder=f"The suite's: {ruled}" if ruled else "A number, or a column",
                    help=plain(f"The columns of numbers are {numbers}.") if numbers else None,
                )
        _show_curve(selection)


def _show_curve(selection: Selection) -> None:
    models = selection.named_models()
    if all(model.expected_cost is None for model in models.values()):
        st.caption(
            "With both costs, each model gets an expected cost, which can be the primary metric, "
            "and its cheapest threshold. To keep them for everyone, put them in the suite's rules."
        )
        return
    for name, model in models.items():
        if model.expected_cost is not None:
            st.markdown(f"**{plain(name)}**: {plain(cost_in_words(model))}")
    if (curves := curves_of(models)) and (chart := cost_curves(curves, selection.colours)):
        st.altair_chart(chart)
