"""Entry point for `streamlit run app.py`. The `slicewise` command starts the same app."""

import streamlit as st

from slicewise.app import OPTIONS, main

# Streamlit looks for this very call to know that pages/ is not to be served by itself.
app = st.App(main, **OPTIONS)
