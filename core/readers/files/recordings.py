"""Finds the recording that a sample of speech names in its metadata or its id."""

import math
from typing import NamedTuple

from slicewise.core.model.data import Dataset

AUDIO_TYPES = {
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
}


class Recording(NamedTuple):
    """The path or address of a sound file, and the whole seconds within which a sample lies."""

    locator: str
    start: int = 0
    end: int | None = None


def is_recording(name: object) -> bool:
    """Return whether a value is the name of a sound file."""
    return isinstance(name, str) and name.lower().endswith(tuple(AUDIO_TYPES))


def recording_of(dataset: Dataset, sample: int) -> Recording | None:
    """Return the recording of the sample at this position, or None if it names none."""
    cells = {name: column.iloc[sample] for name, column in dataset.metadata.items()}
    locator = next(filter(is_recording, [*cells.values(), dataset.ids[sample]]), None)
    if locator is None:
        return None
    offset, duration = cells.get("offset"), cells.get("duration")
    if isinstance(offset, float) and isinstance(duration, float) and offset >= 0 and duration > 0:
        return Recording(locator, math.floor(offset), math.ceil(offset + duration))
    return Recording(locator)
