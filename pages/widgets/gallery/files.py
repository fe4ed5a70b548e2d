"""Views of the files that a sample defined in Python names: players, previews and assets."""

import math
import mimetypes
from collections.abc import Sequence
from pathlib import PurePosixPath

import streamlit as st

from slicewise.charts.photos import TRUTH_COLOUR
from slicewise.charts.sample_parts import Panel, as_jpeg
from slicewise.core.errors import SlicewiseError, reason_of
from slicewise.core.model.python_objects import (
    Part,
    annotations_in,
    assets_of,
    fields_of,
    file_name,
    in_words,
)
from slicewise.core.phrases import counted, shortened
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.recordings import AUDIO_TYPES
from slicewise.core.readers.images.locators import Locators
from slicewise.pages.widgets.text import errors_shown, plain

LONGEST_ON_A_CARD, LONGEST = 240, 20_000
_MOST_BYTES_ON_A_CARD, _MOST_BYTES = 4 * 1024**2, 200 * 1024**2
_MOST_ASSETS, _ASSETS_ACROSS, _ASSET_SIZE = 12, 4, (400, 280)
_TEXT_SUFFIXES = (".txt", ".md", ".rst", ".csv", ".json", ".html", ".xml", ".log")


def show_file(locators: Locators, part: Part, *, key: str | None) -> None:
    """Draw a video, a sound or a document, or say why it cannot be read.

    Args:
        locators: Where the file is.
        part: The part or the asset that names it.
        key: A key for its download button, or None on a card, where it is shown briefly.
    """
    name = f":gray[{plain(part.name)}:] " if part.name else ""
    file, on_a_card = file_name(part.content), key is None
    if on_a_card and (thumbnail := thumbnail_of(part)):
        _show_image(locators, thumbnail)
        st.caption(f":material/movie: {name}{plain(file)}{_span_in_words(part)}")
        return
    most_bytes = _MOST_BYTES_ON_A_CARD if on_a_card else _MOST_BYTES
    try:
        with locators.open_locator(part.content) as stream:
            data = stream.read(most_bytes + 1)
    except SlicewiseError as error:
        st.caption(f":material/hide_source: {name}{plain(part.content)}: {plain(reason_of(error))}")
        return
    if len(data) > most_bytes:
        advice = "Look closer to open it." if on_a_card else "It is too large to open here."
        st.caption(f"{name}{plain(file)}. {advice}")
    elif part.kind in ("Video", "Audio"):
        _show_player(part, data, on_a_card=on_a_card)
        if name or any(part.span):
            st.caption(f"{name}{plain(file)}{_span_in_words(part)}")
    else:
        st.caption(f":material/description: {name}{plain(file)}")
        if part.kind == "PlainText" or file.lower().endswith(_TEXT_SUFFIXES):
            with errors_shown():
                longest = LONGEST_ON_A_CARD if on_a_card else LONGEST
                st.markdown(f"> {plain(shortened(text_of(file, data), longest))}")
        if key is not None:
            kind = "application/octet-stream"
            st.download_button("Download it", data, file, kind, f"file-{key}", on_click="ignore")


def thumbnail_of(part: Part) -> Part | None:
    """Return the image that stands for a video, if it has one."""
    found = assets_of(part.fields.get("thumbnail")) if part.kind == "Video" else []
    return next((each for each in found if each.kind == "Image"), None)


def _show_player(part: Part, data: bytes, *, on_a_card: bool) -> None:
    file = file_name(part.content).lower()
    # Streamlit's players take whole seconds.
    first, last = part.span
    start = math.floor(first or 0)
    end = math.ceil(last) if last is not None and last > start else None
    if part.kind == "Audio":
        kind = AUDIO_TYPES.get(PurePosixPath(file).suffix, "audio/wav")
        st.audio(data, kind, start_time=start, end_time=end)
        return
    kind = mimetypes.guess_type(file)[0] or ""
    st.video(
        data,
        kind if kind.startswith("video/") else "video/mp4",
        start_time=start,
        end_time=end,
        width="stretch" if on_a_card else 560,
    )


def _span_in_words(part: Part) -> str:
    start, end = part.span
    if not start and not end:
        return ""
    return plain(f", from {start or 0:g} s" + ("" if end is None else f" to {end:g} s"))


def show_assets(locators: Locators, title: str, assets: Sequence[Part]) -> None:
    """Draw some assets under a title, each with any further fields that it has."""
    if not assets:
        return
    st.markdown(f"**{plain(title)}**")
    shown = assets[:_MOST_ASSETS]
    across = _ASSETS_ACROSS if all(each.kind == "Image" for each in shown) else 2
    for at, asset in enumerate(shown):
        if at % across == 0:
            columns = st.columns(across, gap="xsmall")
        with columns[at % across].container(gap="xsmall"):
            lines = [
                f"{name}: {in_words(value)}"
                for name, value in fields_of(asset.fields)
                if name not in ("locator", "thumbnail", "start", "end") and value is not None
            ]
            if asset.kind == "Image":
                _show_image(locators, asset)
                lines.insert(0, f"{asset.name}: {file_name(asset.content)}")
            else:
                show_file(locators, asset, key=f"{title}-{at}")
            if lines:
                st.caption(plain("\n".join(lines[:12])))
    if more := len(assets) - len(shown):
        st.caption(f"And {counted(more, 'more asset')}.")


def _show_image(locators: Locators, asset: Part) -> None:
    panel = Panel(locators, asset, _ASSET_SIZE[0])
    if panel.photo.remark:
        st.caption(f":material/hide_image: {plain(panel.photo.remark)}")
        return
    own = annotations_in([value for _, value in fields_of(asset.fields)])
    st.image(as_jpeg(panel.drawn([(own, TRUTH_COLOUR)], _ASSET_SIZE).image), width="stretch")
