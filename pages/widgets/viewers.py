"""How a gallery's samples are shown. The kind of media decides, and the task does not."""

from functools import cached_property, lru_cache
from typing import Any, Literal

import pandas as pd

from slicewise.charts.panels import Painter
from slicewise.core.analysis.gallery import Gallery
from slicewise.core.readers.roles import plain_name
from slicewise.core.records import FlagRecord
from slicewise.pages.widgets.selection import Selection
from slicewise.workspace.images import locators_of

_TEXT_NAMES = {"text", "sentence", "prompt", "question", "content", "message", "input", "utterance"}
_LEAST_WORDS_OF_TEXT = 5
_painter = lru_cache(maxsize=4)(Painter)  # it keeps its last pages, so a click redraws none


class Viewer:
    def __init__(self, selection: Selection, gallery: Gallery) -> None:
        self.selection, self.gallery = selection, gallery
        self.names = [selection.name(run) for run in selection.chosen]
        self._locators = locators_of(selection.workspace.images, gallery.dataset)

    @cached_property
    def kind(self) -> Literal["image", "text", "table"]:
        if self.gallery.has_marks or self._locators.are_images:
            return "image"
        return "table" if self.text_column is None else "text"

    @cached_property
    def text_column(self) -> str | None:
        """The column that is named like a text, or else the wordiest that is no category."""
        first: pd.DataFrame = self.gallery.dataset.metadata.head(200).select_dtypes("str")
        words = {name: first[name].str.count(r"\S+").mean() for name in first.columns}
        named = [name for name in words if plain_name(name) in _TEXT_NAMES]
        varied = [name for name in words if first[name].nunique() > len(first) / 4]
        wordy = [name for name in varied if words[name] >= _LEAST_WORDS_OF_TEXT]
        return max(named or wordy, key=words.__getitem__, default=None)

    @cached_property
    def painter(self) -> Painter:
        colours = tuple(self.selection.colour(run) for run in self.selection.chosen)
        return _painter(self.gallery, self._locators, colours)

    @cached_property
    def flags(self) -> dict[tuple[str, str], FlagRecord]:
        flags = self.selection.workspace.flags.all(self.selection.suite.dataset)
        return {(flag.sample, flag.object): flag for flag in flags}

    def flag_of(self, item: pd.Series) -> FlagRecord | None:
        return self.flags.get((item["id"], self.gallery.key_of(item))) if self.flags else None

    @property
    def legend(self) -> str:
        return "Dashed green is the ground truth. Numbers are scores." * self.gallery.has_marks

    def answers(self, item: pd.Series) -> list[str]:
        """What each model made of an item, in words."""
        return [
            _answer(item[f"result {at}"], item.get(f"score {at}")) for at in range(len(self.names))
        ]


def _answer(result: str, score: Any) -> str:
    return result if pd.isna(score) else f"{result} ({score:.2f})"
