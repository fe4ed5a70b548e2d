"""The table of metrics that a user's own code reported for whole test cases and suites."""

from typing import Any

import pandas as pd
import streamlit as st

from slicewise.core.analysis.scoring.wording import number_text
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.selection import Selection


def show_reported(selection: Selection) -> None:
    """Draw the reported metrics of the selected models, with the change if there are two."""
    table, names = selection.result().reported, [selection.name(run) for run in selection.chosen]
    figures = [name for name in ("value", "baseline", "candidate", "change") if name in table]
    labels = dict(zip(figures, [*names, "Change"], strict=False))
    columns = {"slice": "Test case", "metric": "Metric", "reading": "Reading"}
    tables.show_table(
        table,
        "reported",
        shown=table.assign(**{name: table[name].map(_text) for name in figures}),
        columns=columns | {name: tables.figure_column(label) for name, label in labels.items()},
        status="reading" if "reading" in table else None,
    )
    st.caption(
        "Your own code gave these for whole test cases, so they have no interval. They count "
        "toward the verdict only through a limit in the suite's rules."
    )


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:,}" if isinstance(value, int) else number_text(value)
