"""A chart is built once, and again whenever what it shows has changed."""

import json

from streamlit.testing.v1 import AppTest

SCRIPT = """
import altair as alt, pandas as pd, streamlit as st
from slicewise.pages.widgets.charts import show_chart

def titled(table, colour):
    st.session_state["built"] = st.session_state.get("built", 0) + 1
    return alt.Chart(table, title=f"{table.to_dict('list')} {colour}").mark_point()

with st.columns(2)[1]:
    show_chart(titled, pd.DataFrame(st.session_state["table"]), colour=st.session_state["colour"])
"""


def test_a_kept_chart_follows_its_arguments():
    app = AppTest.from_string(SCRIPT, default_timeout=60)
    first = {"a": [1, 2]}, "red"
    others = [({"a": [2, 1]}, "red"), ({"b": [1, 2]}, "red"), ({"a": [1, 2]}, "blue")]
    others += [({"a": [[1], [2, 3]]}, "red")]
    for table, colour in (first, *others, first):
        app.session_state["table"], app.session_state["colour"] = table, colour
        (chart,) = app.run().columns[1].get("vega_lite_chart")
        assert json.loads(chart.proto.spec)["title"] == f"{table} {colour}"
    assert app.session_state["built"] == 5
