"""Chooses how a gallery's samples are shown, from their kind of media and not from the task."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any, Literal

import pandas as pd

from slicewise.charts.mask_panels import MaskPainter
from slicewise.charts.panels import Painter
from slicewise.charts.variant_panels import ChangedPainter, painter_for
from slicewise.core.analysis.gallery.items import Gallery, answer_text
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.python_objects import locators_in
from slicewise.core.model.records import FlagRecord, RunRecord
from slicewise.core.parallel import SharedCache
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_painter = SharedCache(painter_for, 4)  # it keeps its last pages, so a click redraws none


class Viewer:
    """A gallery, with what the cards and the dialog need in order to draw its items.

    An *item* is a row of `gallery.unsorted`.

    Attributes:
        selection: The selected runs.
        gallery: The gallery.
        runs: The run of each of the gallery's models.
        names: Their display names.
        colours: Their colours.
        text_column: The metadata column that holds each sample's text, if any.
        truth_columns: The metadata columns that repeat the ground truth.
        locators: Opens the samples' images and other files.
    """

    def __init__(self, selection: Selection, gallery: Gallery, runs: Sequence[RunRecord]) -> None:
        self.selection, self.gallery, self.runs = selection, gallery, runs
        self.names = [selection.name(run) for run in runs]
        self.colours = tuple(selection.colour(run) for run in runs)
        facts = columns_of(gallery.dataset)
        self.text_column, self.truth_columns = facts.text_column, facts.truth_columns
        self.locators = facts.locators

    @cached_property
    def kind(self) -> Literal["image", "parts", "text", "table", "change", "passage"]:
        """How a sample is drawn.

        "parts" is for a sample defined in Python, and "change" for a robustness variant of a text
        or a row. A "passage" needs nothing beside the text that its task marks up.
        """
        if self.gallery.changed:
            return "image" if self.gallery.changed.plan.medium == "image" else "change"
        if self.gallery.dataset.records is not None and not self.gallery.has_marks:
            return "parts"
        if self.gallery.has_marks or self.gallery.has_pixels or self.locators.are_images:
            return "image"
        if self.gallery.passage_legend and (self.gallery.has_objects or self.text_column is None):
            return "passage"
        return "table" if self.text_column is None else "text"

    @cached_property
    def painter(self) -> Painter | MaskPainter | ChangedPainter:
        """The object that renders the gallery's images, in the models' colours."""
        return _painter(self.gallery, self.locators, self.colours)

    def dot(self, model: int) -> str:
        """Return a dot in the colour of the model at an index, as Markdown."""
        return f':color[●]{{foreground="{self.colours[model]}"}}'

    @cached_property
    def flags(self) -> dict[tuple[str, str], FlagRecord]:
        """The dataset's flagged labels, by sample id and object key."""
        flags = self.selection.workspace.flags.all(self.selection.suite.dataset)
        return {(flag.sample, flag.object): flag for flag in flags}

    def flag_of(self, item: pd.Series) -> FlagRecord | None:
        """Return the flag on an item's label, or None if it has none."""
        return self.flags.get((item["id"], self.gallery.key_of(item))) if self.flags else None

    def name_of(self, item: pd.Series) -> str:
        """Return an item's display name.

        A sample defined in Python is named after its first file, since its id is a hash.
        """
        if self.kind == "parts" and (records := self.gallery.dataset.records) is not None:
            for locator in locators_in(json.loads(records["sample"].iloc[item["sample"]])):
                return PureWindowsPath(locator).name or locator
        return self.gallery.name_of(item)

    @property
    def legend(self) -> str:
        """A caption that explains the colours, marks and numbers on the cards. It may be empty."""
        meaning = self.gallery.score_meaning
        numbers = f"The number in brackets is {plain(meaning)}." if meaning else ""
        if changed := self.gallery.changed:
            drawn = "Dashed green is where the relation expects a detection. Numbers are scores."
            return drawn if changed.outputs.is_drawn else "The arrow leads from expected to actual."
        if self.gallery.has_pixels:
            return f"{MaskPainter.legend(self.gallery)} {numbers}"
        if self.gallery.has_attempts:
            other = "the other answer" if len(self.names) == 2 else "the first model's answer"
            return f"Marked words are not in {other}." if len(self.names) > 1 else ""
        if self.kind == "parts":
            return f"Green is the ground truth, and each model has its colour. {numbers}"
        if self.gallery.passage_legend:
            return self.gallery.passage_legend
        marks = "Dashed green is the ground truth. Numbers are scores."
        return marks if self.gallery.has_marks else numbers

    def stored_answers(self, item: pd.Series) -> list[dict[str, Any]]:
        """Return what each model returned in Python for an item. Uploaded ones give `{}`."""
        return [self.selection.workspace.runs.answer(run, item["id"]) for run in self.runs]

    def answers(self, item: pd.Series) -> list[str]:
        """Return each model's answer for an item, as plain text."""
        return [answer_text(item, at) for at in range(len(self.names))]
