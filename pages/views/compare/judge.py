"""The judge against people's marks, and the change corrected for its bias."""

import pandas as pd
import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.messages import in_app
from slicewise.core.model.configuration import Configuration
from slicewise.pages.widgets.navigation import go
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import errors_shown, plain
from slicewise.report import judge_tables


def show_judge(selection: Selection, comparison: Comparison) -> None:
    """Draw the judge's agreement with people, both changes, and the way to use the correction."""
    check = comparison.judge
    assert check is not None
    st.markdown(plain(in_app(check.summary)))
    tables = {
        "judge-changes": judge_tables.changes_table(check),
        "judge-agreement": judge_tables.agreement_table(comparison),
    }
    for name, table in tables.items():
        show_table(pd.DataFrame(table.rows, columns=list(table.headers)), name)
    st.caption(
        "Each model's score is corrected by how far people differ from the judge where they "
        "marked (prediction-powered inference). That holds only if those samples were chosen at "
        "random, and not for being hard or disputed. Broken and fixed samples stay the judge's."
    )
    chosen = selection.configuration.to_dict()
    if check.corrected is None or "human_marks" in chosen:
        return
    label = "The marked samples were chosen at random"
    with errors_shown():
        if st.button(label, help="Runs both models again, so that the verdict is corrected."):
            configuration = Configuration(**chosen, human_marks="random")
            old, new = (
                selection.workspace.runs.rescore(run, configurations=[configuration])
                for run in selection.chosen
            )
            go("compare", baseline=old.id, candidate=new.id, configuration=None, tab="judge")
