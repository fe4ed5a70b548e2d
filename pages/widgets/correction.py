"""A preview of what a correction to a dataset would change, shown before it is stored."""

import pandas as pd
import streamlit as st

from slicewise.core.messages import in_app
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import plain
from slicewise.workspace.catalog.corrections import Correction

_MOST_LINES = 12


def show_correction(correction: Correction) -> None:
    """Draw the labels, values and samples that change, and the test cases and verdicts touched."""
    with st.container(border=True):
        st.markdown(f"#### What this changes in {plain(correction.dataset)}", anchors=False)
        lines = correction.changes.sentences
        if not lines:
            st.markdown("No sample, label or value changes.")
            return
        _show_lines(lines)
        for note in correction.warnings:
            st.warning(plain(in_app(note.text)), icon=":material/warning:")
        if correction.cases:
            st.markdown("**Test cases**")
            for case in correction.cases:
                if case.fault:
                    st.warning(plain(in_app(str(case))), icon=":material/warning:")
            _show_lines([str(case) for case in correction.cases if not case.fault])
        with st.spinner("Working out which verdicts it changes"):
            verdicts = correction.verdicts
        if verdicts:
            st.markdown("**Verdicts**")
            rows = [(v.suite, v.baseline, v.candidate, v.before, v.after) for v in verdicts]
            table = pd.DataFrame(rows, columns=["Suite", "Baseline", "Candidate", "Now", "After"])
            show_table(table, "verdicts-of-correction", status="After")
            _show_lines([in_app(str(v)) for v in verdicts if v.before != v.after])
        st.caption("It makes a new version of the dataset, and its models are scored again.")


def _show_lines(lines: list[str]) -> None:
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], f"And {len(lines) - _MOST_LINES:,} more."]
    if lines:
        st.markdown("\n".join(f"- {plain(line)}" for line in lines))
