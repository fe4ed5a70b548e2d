"""The app's screens, one Streamlit script each. A screen selects, calls the workspace and draws."""
