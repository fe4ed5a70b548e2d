"""Views of a sample defined in Python, part by part: its images, videos, texts and documents."""

import json
import mimetypes
from pathlib import PurePosixPath
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts.panels import THUMBNAIL, brightened
from slicewise.charts.photos import TRUTH_COLOUR
from slicewise.charts.sample_parts import Layer, Panel, as_jpeg, contact_sheet, timeline
from slicewise.core.errors import SlicewiseError, reason_of
from slicewise.core.model.python_objects import (
    CLASS,
    KIND,
    Part,
    annotations_by_part,
    in_words,
    parts_of,
)
from slicewise.core.phrases import shortened
from slicewise.core.readers.files.decoding import text_of
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import errors_shown, plain

_MOST_PARTS, _MOST_ACROSS = 24, 4
_MOST_BYTES_ON_A_CARD, _MOST_BYTES = 4 * 1024**2, 200 * 1024**2
_LONGEST_ON_A_CARD, _LONGEST = 240, 20_000
_PANEL = (640, 420)
_TEXT_SUFFIXES = (".txt", ".md", ".rst", ".csv", ".json", ".html", ".xml", ".log")


class Shown:
    """Draws one sample's parts, with the annotations of the ground truth and of each model.

    Args:
        viewer: The gallery's viewer.
        item: The sample's row in the gallery.

    Attributes:
        truth: The sample's ground truth, parsed from JSON.
        answers: Each model's stored answer.
        parts: The parts that are drawn.
    """

    def __init__(self, viewer: Viewer, item: pd.Series) -> None:
        records = viewer.gallery.dataset.records
        assert records is not None
        self._viewer = viewer
        sample, self.truth = (
            json.loads(records[n].iloc[item["sample"]]) for n in ("sample", "truth")
        )
        self.answers = viewer.stored_answers(item)
        self.parts = parts_of(sample)[:_MOST_PARTS]
        found = [annotations_by_part(self.truth, self.parts)]
        for answer in self.answers:
            inferred = annotations_by_part(answer.get("inference"), self.parts)
            details = annotations_by_part(answer.get("details"), self.parts)
            found.append([a + b for a, b in zip(inferred, details, strict=True)])
        colours = [TRUTH_COLOUR, *map(brightened, viewer.colours)]
        self._layers: dict[Part, list[Layer]] = {
            part: [(side[at], colour) for side, colour in zip(found, colours, strict=True)]
            for at, part in enumerate(self.parts)
        }

    def on_a_card(self) -> None:
        """Draw a thumbnail of the first few images, and up to two other parts."""
        if images := [part for part in self.parts if part.kind == "Image"][:6]:
            panels = [
                (Panel(self._viewer.locators, each, THUMBNAIL[0]), self._layers[each])
                for each in images
            ]
            st.image(as_jpeg(contact_sheet(panels, THUMBNAIL)), width="stretch")
            _say_if_unread([panel for panel, _ in panels])
        for part in [part for part in self.parts if part.kind != "Image"][:2]:
            self._show_other(part, _LONGEST_ON_A_CARD, _MOST_BYTES_ON_A_CARD)

    def up_close(self, titles: list[str]) -> None:
        """Draw every part in full. `titles` names the ground truth and then each model."""
        panels = [
            Panel(self._viewer.locators, part, _PANEL[0])
            for part in self.parts
            if part.kind == "Image"
        ]
        _say_if_unread(panels)
        is_marked = any(
            own
            for panel in panels
            for own, _ in self._layers[panel.part]
            if any(a[KIND] != "Label" for a in own)
        )
        if len(panels) == 1 and is_marked:
            for at, column in enumerate(in_rows(len(titles))):
                column.image(
                    self._picture(panels[0], at), caption=plain(titles[at]), width="stretch"
                )
        else:
            for at, title in enumerate(titles if is_marked else [""]):
                self._show_panels(panels, at, title)
        for part in (each for each in self.parts if each.kind != "Image"):
            self._show_other(part, _LONGEST, _MOST_BYTES)
            if (segments := timeline(self._layers[part], titles)) is not None:
                st.altair_chart(segments)

    def _show_panels(self, panels: list[Panel], side: int, title: str) -> None:
        if title:
            st.markdown(f"**{plain(title)}**")
        for first in range(0, len(panels), _MOST_ACROSS):
            columns = st.columns(min(max(len(panels), 2), _MOST_ACROSS), gap="xsmall")
            for column, panel in zip(columns, panels[first:], strict=False):
                column.image(
                    self._picture(panel, side), caption=plain(panel.part.name), width="stretch"
                )

    def _picture(self, panel: Panel, side: int) -> bytes:
        return as_jpeg(panel.drawn([self._layers[panel.part][side]], _PANEL, text=26).image)

    def _show_other(self, part: Part, longest: int, most_bytes: int) -> None:
        """Draw a text, a video or a document, within limits on its characters and its bytes."""
        name = f":gray[{plain(part.name)}:] " if part.name else ""
        if part.kind == "Text":
            st.markdown(f"> {name}{plain(shortened(part.content, longest))}")
            return
        try:
            with self._viewer.locators.open_locator(part.content) as stream:
                data = stream.read(most_bytes + 1)
        except SlicewiseError as error:
            st.caption(
                f":material/hide_source: {name}{plain(part.content)}: {plain(reason_of(error))}"
            )
            return
        file = PurePosixPath(part.content.replace("\\", "/").partition("?")[0]).name
        if len(data) > most_bytes:
            advice = (
                "Look closer to open it."
                if most_bytes < _MOST_BYTES
                else "It is too large to open here."
            )
            st.caption(f"{name}{plain(file)}. {advice}")
        elif part.kind == "Video":
            kind = mimetypes.guess_type(file)[0] or ""
            st.video(
                data,
                kind if kind.startswith("video/") else "video/mp4",
                width="stretch" if longest < _LONGEST else 560,
            )
        else:
            self._show_document(name, file, data, longest)

    def _show_document(self, name: str, file: str, data: bytes, longest: int) -> None:
        st.caption(f":material/description: {name}{plain(file)}")
        if file.lower().endswith(_TEXT_SUFFIXES):
            with errors_shown():
                st.markdown(f"> {plain(shortened(text_of(file, data), longest))}")
        if longest == _LONGEST:
            st.download_button(
                "Download it",
                data,
                file,
                "application/octet-stream",
                f"document-{name}",
                on_click="ignore",
            )


def in_rows(count: int) -> list[DeltaGenerator]:
    """Return a column for each of `count` things, in as many rows as they need."""
    across = count if count <= _MOST_ACROSS else 3
    rows = (st.columns(across) for _ in range(0, count, across))
    return [column for row in rows for column in row][:count]


def show_fields(value: Any) -> None:
    """Draw a ground truth or an answer as collapsed JSON, if it is a dict or list with content."""
    if isinstance(value, dict | list) and value:
        st.json(_without_tags(value), expanded=False)


def show_further_outputs(answer: dict[str, Any]) -> None:
    """Write a caption with the metadata and details of a model's answer, if it has any."""
    further = {**answer.get("metadata", {}), **answer.get("details", {})}
    if further:
        st.caption(
            "  \n".join(
                f"{plain(name)}: {plain(in_words(value))}"
                for name, value in list(further.items())[:20]
            )
        )


def _without_tags(value: Any) -> Any:
    """Prepare a value for `st.json`: drop type tags, cut long lists, and spell out NaN and inf."""
    if isinstance(value, list):
        return list(map(_without_tags, value[:200]))
    if isinstance(value, dict):
        return {key: _without_tags(each) for key, each in value.items() if key not in (CLASS, KIND)}
    return str(value) if isinstance(value, float) and value - value != 0 else value


def _say_if_unread(panels: list[Panel]) -> None:
    """Write a caption on the first image that could not be read, if any."""
    if remark := next((each.photo.remark for each in panels if each.photo.remark), None):
        st.caption(f":material/hide_image: {plain(remark)}")
