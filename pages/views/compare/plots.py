"""The plots of a task, or of a user's evaluator."""

import streamlit as st

from slicewise.charts.plots import plot_charts
from slicewise.core.analysis.scoring.scope import On
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import a_slice
from slicewise.pages.widgets.text import plain


def show_plots(selection: Selection) -> None:
    """Draw the selected models' plots, two across, for a test case or slice that the user picks."""
    names = list(dict.fromkeys(name for model in selection.models() for name in model.plotted))
    if names and selection.baseline is not None:  # the worst first
        worst = selection.comparison().slices["slice"]
        names = list(dict.fromkeys([*worst[worst.isin(names)], *names]))
    on: On
    if names:
        usual = next((name for name in names if name == choices.get("slice")), names[0])
        on = choices.select("Test case", "case", {name: name for name in names}, usual, width=420)
    else:
        on = a_slice(selection)
    plots = {
        selection.name(run): model.plots(on)
        for run, model in zip(selection.chosen, selection.models(), strict=True)
    }
    charts = plot_charts(plots, selection.colours)
    if not charts:
        st.caption("There is no plot for this slice.")
    for at, (title, chart) in enumerate(charts):
        if at % 2 == 0:
            row = st.columns(2)
        row[at % 2].markdown(f"**{plain(title)}**")
        row[at % 2].altair_chart(chart)
