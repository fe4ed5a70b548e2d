"""Views of a sample defined in Python, part by part: its images, sounds, texts and files."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts.panels import THUMBNAIL, brightened
from slicewise.charts.photos import TRUTH_COLOUR
from slicewise.charts.sample_parts import Layer, Panel, as_jpeg, contact_sheet, timeline
from slicewise.core.model.python_objects import (
    CLASS,
    FIELD,
    KIND,
    ROLE,
    SHAPES,
    Described,
    Part,
    annotations_by_part,
    assets_of,
    in_words,
    parts_of,
)
from slicewise.core.phrases import shortened
from slicewise.pages.widgets.gallery.files import (
    LONGEST,
    LONGEST_ON_A_CARD,
    show_assets,
    show_file,
    thumbnail_of,
)
from slicewise.pages.widgets.gallery.text_segments import marked_texts
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_MOST_PARTS, _MOST_ACROSS = 24, 4
_PANEL = (640, 420)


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
        self._sample, self.truth = (
            json.loads(records[n].iloc[item["sample"]]) for n in ("sample", "truth")
        )
        self.answers = [_in_configuration(each, viewer) for each in viewer.stored_answers(item)]
        self.parts = parts_of(self._sample)[:_MOST_PARTS]
        given = (annotations_by_part(each, self.parts) for each in (self._sample, self.truth))
        found = [[_with_roles(a + b) for a, b in zip(*given, strict=True)]]
        for answer in self.answers:
            inferred = annotations_by_part(answer.get("inference"), self.parts)
            details = annotations_by_part(answer.get("details"), self.parts)
            found.append([_with_roles(a, b) for a, b in zip(inferred, details, strict=True)])
        self._colours = [TRUTH_COLOUR, *map(brightened, viewer.colours)]
        self._layers: dict[Part, list[Layer]] = {
            part: [(side[at], colour) for side, colour in zip(found, self._colours, strict=True)]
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
            self._show_other(part, on_a_card=True)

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
            self._show_other(part, on_a_card=False)
            if (segments := timeline(self._layers[part], titles)) is not None:
                st.altair_chart(segments)
        self._show_text_segments(titles)
        self._show_assets(titles)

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

    def _show_other(self, part: Part, *, on_a_card: bool) -> None:
        """Draw a text, a video, a sound or a document."""
        if part.kind == "Text":
            name = f":gray[{plain(part.name)}:] " if part.name else ""
            longest = LONGEST_ON_A_CARD if on_a_card else LONGEST
            st.markdown(f"> {name}{plain(shortened(part.content, longest))}")
        else:
            show_file(self._viewer.locators, part, key=None if on_a_card else part.name)

    def _show_text_segments(self, titles: list[str]) -> None:
        sides = [[self._sample, self.truth]]
        sides += [[each.get("inference"), each.get("details")] for each in self.answers]
        for title, side, colour in zip(titles, sides, self._colours, strict=True):
            holders = [*side[::-1], self._sample, self.truth]
            if texts := list(marked_texts(side, holders, colour, LONGEST)):
                st.container(border=True).markdown("  \n".join([f"**{plain(title)}**", *texts]))

    def _show_assets(self, titles: list[str]) -> None:
        thumbnails = {thumbnail.content for part in self.parts if (thumbnail := thumbnail_of(part))}
        own = [each for each in assets_of(self._sample) if each.content not in thumbnails]
        sides = [own, assets_of(self.truth)]
        sides += [assets_of(a.get("inference")) + assets_of(a.get("details")) for a in self.answers]
        for title, assets in zip(["Files of the sample", *titles], sides, strict=True):
            show_assets(self._viewer.locators, title, assets)


def _in_configuration(answer: dict[str, Any], viewer: Viewer) -> dict[str, Any]:
    """Keep only the evaluator's details in the chosen configuration, without its name."""
    chosen = viewer.selection.configuration
    if chosen.evaluator is None or not chosen.label or "details" not in answer:
        return answer
    suffix = f" ({chosen.label})"
    own = {k.removesuffix(suffix): v for k, v in answer["details"].items() if k.endswith(suffix)}
    return answer | {"details": own}


def _with_roles(given: list[Described], judged: Sequence[Described] = ()) -> list[Described]:
    """Caption ignored annotations as such, and those of an evaluator with the name of their field.

    Otherwise a missed box would look as if the model had found it. A shape is drawn only once.
    """
    drawn: dict[str, Described] = {}
    for each in judged:
        drawn.setdefault(_outline_of(each), {**each, ROLE: each[FIELD]})
    others = (each for each in given if not drawn or _outline_of(each) not in drawn)
    return [
        *(
            {**each, ROLE: "ignored"} if each[FIELD].startswith("ignored") else each
            for each in others
        ),
        *drawn.values(),
    ]


def _outline_of(annotation: Described) -> str:
    """Return a text that two annotations share only if they would be drawn as the same mark."""
    if annotation[KIND] not in SHAPES:
        return str(annotation)
    return str([annotation.get(n) for n in (KIND, "top_left", "bottom_right", "points", "label")])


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
