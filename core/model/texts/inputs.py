"""Choosing the columns that hold the samples' input texts, and keeping what is found in them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.texts.characters import as_texts
from slicewise.core.model.texts.words import WordIndex, containing, is_unspaced, within_budget
from slicewise.core.parallel import cached_property
from slicewise.core.readers.columns.roles import (
    is_named_like_an_outcome,
    is_named_like_an_output,
    words_in_name,
)
from slicewise.core.stats.design_effects import LEAST_GROUPS

TEXT_WORDS = "text.words"  # the attribute by which discovery searches the texts' words
TEXT_REFERENCE = "text.reference"  # the column of each sample's true text, where a task has one

_ONLY_INPUT_WORDS = {"prompt", "question", "query", "input", "inputs", "instruction", "problem"}
_INPUT_WORDS = _ONLY_INPUT_WORDS | {
    *["text", "sentence", "content", "message", "messages", "conversation", "utterance"],
    *["review", "comment", "tweet", "title", "body", "source", "src", "article", "document"],
    *["passage", "context", "premise", "hypothesis"],
}
_ANSWER_WORDS = {
    *["answer", "answers", "response", "responses", "reply", "completion", "generation", "hyp"],
    *["generated", "outputs", "reason", "reasoning", "rationale", "explanation", "feedback"],
    *["judge", "verdict", "critique", "baseline", "candidate", "translation", "transcription"],
    *["reference", "references", "ref", "target", "expected", "gold", "truth", "label"],
}
_ROWS_PROBED, _CHARACTERS_PROBED, _MOST_COLUMNS = 200, 200, 3
_LEAST_WORDS_IF_NAMED, _LEAST_WORDS = 1.5, 4  # in a text, on average
_MOST_INDEXED_BYTES = 40_000_000
_MOST_PHRASES_KEPT = 64


def input_columns(columns: pd.DataFrame) -> list[str]:
    """Return the columns of free text that the models seem to have been given, the likeliest first.

    They are up to three that are named like an input, or else the one with the most words. A column
    that is named like a model's answer, a judge's remark or the ground truth is never among them.

    >>> texts = ["Where is it?", "How much is that?"]
    >>> input_columns(pd.DataFrame({"query": texts, "response_text": texts, "source": "web"}))
    ['query']
    """
    probe: pd.DataFrame = columns.iloc[:: len(columns) // _ROWS_PROBED + 1].select_dtypes("str")
    named, others = {}, {}
    for name in map(str, probe.columns):
        parts, texts = set(words_in_name(name)), probe[name].dropna()
        is_of_a_model = is_named_like_an_output(name) or is_named_like_an_outcome(name)
        if is_of_a_model or parts & _ANSWER_WORDS or texts.nunique() <= max(len(texts) / 4, 1):
            continue
        words = float(np.mean([_words_in(each[:_CHARACTERS_PROBED]) for each in texts]))
        if parts & _INPUT_WORDS and words >= _LEAST_WORDS_IF_NAMED:
            named[name] = words
        elif words >= _LEAST_WORDS:
            others[name] = words
    if named:
        return sorted(named, key=lambda name: -named[name])[:_MOST_COLUMNS]
    return [max(others, key=others.__getitem__)] if others else []


def could_be_an_answer(cells: pd.Series) -> bool:
    """Return whether a column would be taken for an input, though its name leaves that open."""
    is_open = _ONLY_INPUT_WORDS.isdisjoint(words_in_name(str(cells.name)))
    return is_open and bool(input_columns(cells.to_frame()))


def _words_in(text: str) -> float:
    """Estimate a text's number of words. Without spaces, a word has about two characters."""
    return len(text.split()) + sum(map(is_unspaced, text)) / 2


class TextColumn:
    """A column of texts, which keeps the phrases that were looked for and its last index."""

    def __init__(self, cells: pd.Series) -> None:
        self._cells = cells
        self._index: tuple[Ints, Ints, WordIndex] | None = None
        self._found: dict[str, Bools] = {}

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        """The texts, with an empty one where there is none."""
        return as_texts(self._cells)

    def containing(self, phrase: str) -> Bools:
        """Return a mask of the texts that contain a word or a phrase. It must not be changed."""
        if (found := self._found.get(phrase)) is None:
            if len(self._found) >= _MOST_PHRASES_KEPT:
                self._found = {}
            found = self._found[phrase] = containing(self.texts, phrase)
        return found

    def index(self, rows: Ints) -> tuple[Ints, WordIndex]:
        """Index the words that are common enough to be tested in some rows.

        Returns:
            The rows that were read, and their index. Of very much text, a random part is read.
        """
        kept = self._index
        if kept is None or not np.array_equal(kept[0], rows):
            read = within_budget(self.texts, rows, _MOST_INDEXED_BYTES)
            kept = self._index = rows, read, WordIndex.of(self.texts.take(read), LEAST_GROUPS)
        return kept[1:]
