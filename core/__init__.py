"""The evaluation itself. It knows no Streamlit and no SQL."""
