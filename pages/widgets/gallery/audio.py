"""A player for the recording that a sample names."""

from pathlib import PurePosixPath

import pandas as pd
import streamlit as st

from slicewise.core.errors import SlicewiseError, reason_of
from slicewise.core.readers.files.recordings import AUDIO_TYPES, recording_of
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_MOST_BYTES_ON_A_CARD, _MOST_BYTES = 4 * 1024**2, 200 * 1024**2


def show_player(viewer: Viewer, item: pd.Series, *, on_a_card: bool) -> None:
    """Draw a player if an item's sample names a recording, or say why that cannot be read."""
    recording = recording_of(viewer.gallery.dataset, item["sample"])
    if recording is None:
        return
    most_bytes = _MOST_BYTES_ON_A_CARD if on_a_card else _MOST_BYTES
    try:
        with viewer.locators.open_locator(recording.locator) as stream:
            data = stream.read(most_bytes + 1)
    except SlicewiseError as error:
        if not on_a_card:
            advice = "To hear it, name its folder under Image sources, below the cards."
            st.caption(f":material/volume_off: {plain(reason_of(error))} {advice}")
        return
    if len(data) > most_bytes:
        st.caption("Look closer to hear it." if on_a_card else "It is too large to play here.")
        return
    kind = AUDIO_TYPES[PurePosixPath(recording.locator.lower()).suffix]
    st.audio(data, kind, start_time=recording.start, end_time=recording.end)
