"""Altair charts of result frames. They know nothing of Streamlit, so a report can use them too."""
