"""Checks that a model's sentences, tokens and tags line up with those of the ground truth."""

import unicodedata
from collections.abc import Iterable, Sequence

from slicewise.core.errors import InputError, Problem
from slicewise.core.messages import option_hint
from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import counted, quoted, shortened
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.entities.cells import Tagged, tokens_in
from slicewise.core.tasks.entities.sentences import Sentence, first_parting

_LONGEST_QUOTE = 30
_LEAST_MOVED, _LEAST_SHARE, _TIMES_THE_OTHER_WAY = 10, 0.01, 5


def check_tokens(table: Table, column: str, sentences: Sequence[Sentence | None]) -> None:
    """Raise an InputError at the first place where a file's tokens part from the ground truth's.

    Args:
        table: A model's file.
        column: Its column of tokens.
        sentences: The true sentence of each of its first rows, or None where there is none.
    """
    cells = table.text(column).to_pylist()
    for row, (cell, sentence) in enumerate(zip(cells, sentences, strict=False)):
        if not cell or sentence is None or not sentence.tokens:
            continue
        ours, theirs = tokens_in(cell), sentence.words
        if (at := first_parting(ours, theirs)) is None:
            continue
        here, there = (quoted(w[at]) if at < len(w) else "no more tokens" for w in (ours, theirs))
        remedy = (
            f"Its tokens part from the ground truth's at token {at + 1} of sentence {row + 1:,}: "
            f"it has {here}, and the ground truth has {there}. Tag the same tokens, or if they "
            "are only spelt in another way, leave them unread"
            + option_hint("--column", "tokens=")
            + "."
        )
        raise _error(table, row, remedy)


def check_texts(table: Table, column: str, sentences: Sequence[Sentence | None]) -> None:
    """Raise an InputError at the first text that is not the ground truth's, as `check_tokens`."""
    for row, sentence in enumerate(sentences):
        own = table.cell(column, row)
        if not own or sentence is None or not sentence.text:
            continue
        ours, theirs = (list(text.rstrip()) for text in (own, sentence.text))
        if ours == theirs or (at := first_parting(ours, theirs)) is None:
            continue
        here, there = (shortened(text[at:], _LONGEST_QUOTE) for text in (own, sentence.text))
        is_accents = len({unicodedata.normalize("NFC", t) for t in (own, sentence.text)}) == 1
        remedy = (
            f"Its text parts from the ground truth's at character {at}: it has {quoted(here)}, and "
            f"the ground truth has {quoted(there)}"
            + (", with accents that are stored in another way" if is_accents else "")
            + ". Spans count characters, so give both the same text."
        )
        raise _error(table, row, remedy)


def misfit(tagged: Tagged, sentence: Sentence) -> str | None:
    """Return a sentence on why some entities cannot be those of a sentence, or None."""
    if tagged.tokens is None:
        end = max((entity.end for entity in tagged.entities), default=0)
        if sentence.text and end > len(sentence.text):
            return f"A span ends at {end:,}, and the text has {len(sentence.text):,} characters."
    elif not sentence.tokens:
        return "It has a tag for each token, and the ground truth has no column of tokens."
    elif tagged.tokens != len(sentence.tokens):
        return (
            f"It has {counted(tagged.tokens, 'tag')} for {counted(len(sentence.tokens), 'token')}, "
            f"so they part at token {min(tagged.tokens, len(sentence.tokens)) + 1}."
        )
    return None


def shift_doubts(sentences: Iterable[tuple[Tagged, Tagged]]) -> list[Note]:
    """Doubt tags of which many would be right one token earlier, or many one token later.

    A model's own errors go either way, so they seldom move whole entities in one direction.

    Args:
        sentences: The true entities of each sentence, and the model's.
    """
    moved, total = {-1: 0, 1: 0}, 0
    for truth, answer in sentences:
        if truth.tokens is None or answer.tokens is None:
            continue
        true, given = (
            {(e.start, e.end, e.type.casefold()) for e in side.entities} for side in (truth, answer)
        )
        missed, total = true - given, total + len(true)
        for start, end, kind in given - true:
            for step in moved:
                moved[step] += (start + step, end + step, kind) in missed
    fewer, more = sorted(moved.values())
    if more < max(_LEAST_MOVED, _LEAST_SHARE * total, _TIMES_THE_OTHER_WAY * fewer):
        return []
    finding = (
        f"Its tags seem to be one token off: {more:,} of its wrong entities would be right one "
        f"token {'earlier' if moved[-1] == more else 'later'}."
    )
    remedy = "Check that no tag belongs to a mark such as [CLS], or to a piece of a word."
    return [doubt("tag-offsets", finding, remedy)]


def _error(table: Table, row: int, remedy: str) -> InputError:
    file, number = table.locate(row)
    return InputError([Problem(file=file, row=number, remedy=remedy)])
