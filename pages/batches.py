"""The Batches screen: the outputs of the user's own code at a commit, against a reference."""

from collections.abc import Callable

import streamlit as st

from slicewise.core.batches.batch import varying
from slicewise.pages.views.batches.output_files import show_outputs
from slicewise.pages.views.batches.summary import (
    show_batch_verdict,
    show_bit_accuracy,
    show_inputs,
    show_tuning,
)
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.batch_choice import choose_batches
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

heading("Batches", "Your own code at each commit: its metrics, logs and output files.")
workspace = current_workspace()
if not (records := workspace.batches.all()):
    st.info("No batch has been shared yet. In your project's folder, run:")
    st.code("slicewise init\nslicewise --share batch example", "sh")
    link("home", "Or open the demo, from Home")
    st.stop()

chosen = choose_batches(workspace, records)
show_batch_verdict(chosen)
views: dict[str, Callable[[], object]] = {
    "Inputs": lambda: show_inputs(chosen),
    "Output files": lambda: show_outputs(chosen),
}
if varying(chosen.batch.outputs):
    views["Tuning"] = lambda: show_tuning(chosen)
if chosen.reference:
    views["Bit accuracy"] = lambda: show_bit_accuracy(chosen)
choices.show_tabs(views)
