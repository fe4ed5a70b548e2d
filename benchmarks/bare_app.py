"""A Streamlit app with the screens and tabs that `app_speed.py` visits, and a line in each."""

from functools import partial

import streamlit as st

TOUR = {
    "Compare": ["Worst slices", "Rules", "Broken and fixed", "Classes", "Metrics"],
    "Slices": ["Discover", "Heat map", "Slices"],
    "Calibration": ["Bins", "Per class", "Reliability"],
    "Samples": [],
    "Runs": [],
}


def show(screen: str) -> None:
    st.title(screen)
    labels = TOUR[screen][::-1] or ["All"]  # the tour ends on the tab that a screen opens on
    for label, tab in zip(labels, st.tabs(labels, on_change="rerun"), strict=True):
        if tab.open:
            tab.write(f"This is {label}.")


if __name__ == "__main__":
    st.navigation([st.Page(partial(show, each), title=each, url_path=each) for each in TOUR]).run()
