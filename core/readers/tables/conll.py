"""Reads CoNLL columns, a token a line with a blank line after each sentence, as a table.

The table has a row for each sentence, and each cell lists that sentence's tokens or tags.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.roles import plain_name
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.headerless import LABEL, numbered
from slicewise.core.readers.tables.table import Table, build_table, column_from_cells
from slicewise.core.readers.tables.tag_forms import TAG, usual_tags

TOKEN_NAMES = {"tokens", "token", "words", "word"}
_SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".bmes")
_BYTES_PROBED, _MOSTLY = 2**17, 0.9
_OUTSIDE = re.compile(r"[Oo]\b(?<!\w.)")  # a word of its own; a leading \b would search slowly
# CoNLL-2000 and 2003 mark these phrases with tags of the same form, in the column before.
_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_PHRASES |= {"NC", "PC", "VC"}

_Line = tuple[int, list[str]]  # its number in the file, and its fields


def looks_like_conll(source: Source) -> bool:
    """Return whether a text file has a column of tags such as B-PER, or a line of them each."""
    head = source.utf8[:_BYTES_PROBED].decode(errors="ignore")
    if not _OUTSIDE.search(head):  # either form has this tag, and most tables do not
        return False
    sentences = list(_sentences(head))
    lines = [fields for sentence in sentences for _, fields in sentence]
    if _has_a_sentence_a_line(lines):
        return True
    if not lines:
        return False
    width = _usual_width(lines)
    is_parted = 1 < len(sentences) < len(lines) / 1.5
    # A table of lists of tags may have blank rows too, but its lines vary in their number of words.
    is_in_columns = sum(len(fields) == width for fields in lines) > len(lines) / 2
    is_named = source.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
    if not (is_named or (is_parted and is_in_columns)):
        return False
    columns = _columns(lines[_has_header(lines[0]) :], width)
    return any(_holds_tags(cells) and "O" in cells for cells in columns)


def read_conll(source: Source) -> Table:
    """Read a file that `looks_like_conll`. Of two columns of tags, the first is the truth.

    Raises:
        InputError: If a line lacks a tag where the others have one.
    """
    sentences = list(_sentences(source.utf8.decode()))
    lines = [line for sentence in sentences for line in sentence]
    if _has_a_sentence_a_line([fields for _, fields in lines]):
        cells = column_from_cells([fields for _, fields in lines])
        rows = np.array([number for number, _ in lines])
        notes = ["each line was read as the tags of one sentence."]
        return build_table(source.name, [LABEL], [cells], rows, notes=notes)
    header = None
    if _has_header(lines[0][1]):
        header = lines.pop(0)[1]
        sentences = list(filter(None, [sentences[0][1:], *sentences[1:]]))
    width = len(header) if header else _usual_width([fields for _, fields in lines])
    columns = _columns([fields for _, fields in lines], width)
    names = dict(enumerate(header)) if header else _guessed_names(columns)
    _check_tags(source.name, lines, [columns[at] for at in names if _holds_tags(columns[at])])
    ends = np.cumsum([len(sentence) for sentence in sentences]).tolist()
    bounds = list(zip([0, *ends], ends, strict=False))
    table = build_table(
        source.name,
        list(names.values()),
        [column_from_cells([columns[at][a:b] for a, b in bounds]) for at in names],
        np.array([sentence[0][0] for sentence in sentences]),
    )
    aliases = {numbered(width)[at]: name for at, name in names.items()}
    read = ", ".join(f"{column} as {quoted(name)}" for column, name in aliases.items())
    note = f"it has CoNLL columns, and each sentence is a sample. Read {read}."
    return replace(table, aliases=aliases, notes=(note,))


def _sentences(text: str) -> Iterator[list[_Line]]:
    """Yield the lines of each sentence, without comments and the marks of a new document."""
    sentence: list[_Line] = []
    first_token = re.search(r"^(?!#|-DOCSTART-)\S.*", text, re.MULTILINE)
    width = len(first_token[0].split()) if first_token else 0
    for number, line in enumerate(re.split(r"\r*\n|\r", text), start=1):
        if not line.strip() or line.startswith("-DOCSTART-"):
            if sentence:
                yield sentence
            sentence = []
            continue
        # Other white space, such as a no-break space, can be a token.
        fields = re.split(r" *\t *" if "\t" in line else " +", line.strip(" \t"))
        is_comment = line.startswith("#") and not any(map(TAG.fullmatch, fields[1:]))
        # A token may be a hashtag, and its tag may have another form.
        if not is_comment or (len(fields) == width and (sentence or fields[0] != "#")):
            width = len(fields)
            sentence.append((number, fields))
    if sentence:
        yield sentence


def _has_a_sentence_a_line(lines: Sequence[list[str]]) -> bool:
    if len(set(map(len, lines))) < 3:
        return False
    tags = {tag for fields in lines[:-1] for tag in fields}  # the last line may be cut
    return "O" in tags and all(map(TAG.fullmatch, tags))


def _has_header(first: list[str]) -> bool:
    is_tagged = any(map(TAG.fullmatch, first))
    return not is_tagged and len(first) > 1 and not TOKEN_NAMES.isdisjoint(map(plain_name, first))


def _usual_width(lines: Sequence[list[str]]) -> int:
    return Counter(map(len, lines)).most_common(1)[0][0]


def _columns(lines: Sequence[list[str]], width: int) -> list[list[str]]:
    """Return the cells of each column, counted from the right, as a token may hold a space."""

    def fitted(fields: list[str]) -> list[str]:
        spare = len(fields) - width
        if spare < 0:
            return [""] * -spare + fields
        return [" ".join(fields[: spare + 1]), *fields[spare + 1 :]] if spare else fields

    columns = [list(cells) for cells in zip(*map(fitted, lines), strict=True)]
    for cells in columns[1:]:
        if usual := usual_tags(cells):
            cells[:] = [usual.get(cell, cell) for cell in cells]
    return columns


def _holds_tags(cells: list[str]) -> bool:
    tagged = sum(count for cell, count in Counter(cells).items() if TAG.fullmatch(cell))
    return tagged >= _MOSTLY * len(cells)


def _guessed_names(columns: list[list[str]]) -> dict[int, str]:
    """Return the name of the column of tokens and of each column of tags, by their places."""
    types = {
        at: {cell[2:] for cell in set(cells) if cell != "O"}
        for at, cells in enumerate(columns)
        if _holds_tags(cells)
    }
    names = {at: numbered(len(columns))[at] for at in types}
    of_entities = [at for at, own in types.items() if not own or not own <= _PHRASES] or list(types)
    if len(of_entities) == 1:
        names[of_entities[0]] = LABEL
    elif len(of_entities) == 2:
        names |= dict(zip(of_entities, ("truth", "prediction"), strict=True))
    words = (at for at, cells in enumerate(columns[: min(types, default=0)]) if _has_words(cells))
    token_place = next(words, None)
    return names if token_place is None else {token_place: "tokens", **names}


def _has_words(cells: list[str]) -> bool:
    """Return whether a column holds more than the tokens' numbers."""
    return not all(map(str.isdigit, cells))


def _check_tags(file: str, lines: Sequence[_Line], columns: Sequence[list[str]]) -> None:
    bad: set[int] = set()
    for cells in columns:
        if others := {cell for cell in set(cells) if not TAG.fullmatch(cell)}:
            bad.update(at for at, cell in enumerate(cells) if cell in others)
    remedy = "Give each token a tag in every column of tags, such as O, B-PER or I-PER."
    problems = [
        Problem(file=file, row=lines[at][0], value=" ".join(lines[at][1]), remedy=remedy)
        for at in sorted(bad)[:PROBLEMS_SHOWN]
    ]
    if problems:
        raise InputError(problems, len(bad))
