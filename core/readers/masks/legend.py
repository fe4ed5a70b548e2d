"""Reads a legend: the name of the class that each value, or each colour, of a mask stands for."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import PurePosixPath

from slicewise.core.errors import InputError, file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.class_names import class_map_in, is_names_file
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.known_class_maps import KNOWN_CLASS_MAPS
from slicewise.core.readers.masks.runs import COLOUR

Legend = dict[int, str]  # in the order of its file

_LEGEND_FILE = re.compile(
    r"(class(es|_?names|_?dict|_?map)|label_?(colou?rs|map|names)|legend|id2label|palette)"
    r"\.(txt|csv|tsv|json)",
    re.I,
)
_TRIPLE = r"[(\[]?\s*(\d{1,3})\s*[\s,;]\s*(\d{1,3})\s*[\s,;]\s*(\d{1,3})\s*[)\]]?"
_COLOUR = re.compile(rf"(?<![^\s,;:\"'])(?:{_TRIPLE}|#([0-9a-f]{{6}}))(?![^\s,;:\"'])", re.I)
_NUMBER_FIRST = re.compile(r"(\d+)\s*[\s,;:]\s*(\D.*)")
_NUMBER_LAST = re.compile(r"(\D.*?)\s*[\t,;:]\s*(\d+)")
_AROUND_NAMES = " \t,;:\"'"
_HEADINGS = (
    *("name", "names", "class_name", "class_names", "class name"),
    *("class", "classes", "label", "labels", "category"),
)
_NUMBERS = ("id", "index", "idx", "class_id", "value")
_CHANNELS = (("r", "g", "b"), ("red", "green", "blue"))


def value_text(value: int) -> str:
    """Write a mask's value as users do.

    >>> value_text(7), value_text(COLOUR + 0x804080)
    ('7', '128,64,128')
    """
    if value < COLOUR:
        return str(value)
    return ",".join(map(str, (value - COLOUR).to_bytes(3)))


def value_in(text: str) -> int | None:
    """Return the value that a text is: a number, or a colour as R,G,B or #RRGGBB. Else None."""
    text = text.strip()
    if text.isdecimal():
        return int(text) if int(text) < COLOUR else None
    colour = _COLOUR.fullmatch(text)
    return None if colour is None else _colour_of(colour)


def _colour_of(match: re.Match[str]) -> int | None:
    if match[4]:
        return COLOUR + int(match[4], 16)
    channels = list(map(int, match.groups()[:3]))
    return COLOUR + int.from_bytes(bytes(channels)) if max(channels) <= 255 else None


def legend_in(file: str, class_map: Mapping[str, str]) -> Legend:
    """Return the legend that a class map is.

    A class map takes each line of a file with no "=" for a name, so such lines are parsed here.

    Args:
        file: What to call it in messages.
        class_map: What `class_map_in` gave.

    Raises:
        InputError: If something in it is neither a number nor a colour, or has two names.

    >>> legend_in("", {"0": "sky", "1": "road"}), legend_in("", {"0": "3,sky", "1": "7,road"})
    ({0: 'sky', 1: 'road'}, {3: 'sky', 7: 'road'})
    """
    is_of_lines = all(key.isdecimal() for key in class_map) and "0" in class_map
    pairs = _pairs_in(file, list(class_map.values())) if is_of_lines else None
    legend: Legend = {}
    for key, name in class_map.items() if pairs is None else pairs:
        if (value := value_in(key)) is None or not name:
            raise file_error(
                file,
                f"Its class map has {quoted(f'{key} = {name}')}. Give each number, or each colour "
                "as R,G,B or #RRGGBB, with its name.",
            )
        if legend.setdefault(value, name) != name:
            both = examples([legend[value], name])
            raise file_error(file, f"Its class map gives {key} two names: {both}. Keep one.")
    return legend


def _pairs_in(file: str, lines: Sequence[str]) -> list[tuple[str, str]] | None:
    """Return each value and name that some lines state, or None if they are only names."""
    if lines[0].startswith(("{", '["')) or lines[0] == "[":
        return _pairs_in_json(file, "\n".join(lines))
    if table := _pairs_in_table(file, lines):
        return table
    filled = (line for line in lines if line.strip(_AROUND_NAMES) and not line.startswith("# "))
    rows = [line.replace('"', "").strip(" \t,;") for line in filled]
    for parse in (_numbered_colour, _coloured, _numbered):
        pairs = list(map(parse, rows))
        first = next((at for at, pair in enumerate(pairs) if pair), len(pairs))
        # A title and a header may come first. A line with digits is rather a faulty entry.
        has_header = 0 < first <= 2 and not re.search(r"\d", rows[first - 1])
        if len(pairs) - first > has_header and (has_header or not first) and all(pairs[first:]):
            if parse is _numbered_colour:  # such a line serves masks of either kind
                pairs += map(_coloured, rows[first:])
            return list(filter(None, pairs))
    if any(map(_coloured, rows)):
        raise _faulty_line(file, next(row for row in rows[::-1] if not _coloured(row)))
    if lines[0].casefold() in _HEADINGS:
        return [(str(number), name) for number, name in enumerate(lines[1:])]
    return None


def _pairs_in_table(file: str, lines: Sequence[str]) -> list[tuple[str, str]] | None:
    """Parse a table whose header names the channels, which may be in any order, and the class."""
    for start, separator in product(range(min(len(lines), 3)), ",;\t|"):
        header, *rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        names = [cell.strip().casefold() for cell in header]
        channels = next((each for each in _CHANNELS if set(each) <= set(names)), None)
        if channels is None or not set(names) & set(_HEADINGS):
            continue
        colours, numbers = [], []
        for row in filter(any, rows):
            cells = dict(zip(names, map(str.strip, row), strict=False))
            name = next((cells[n] for n in _HEADINGS if cells.get(n)), None)
            try:
                levels = [float(cells[channel].replace(",", ".")) for channel in channels]
            except (KeyError, ValueError):
                name = None
            if name is None:
                raise _faulty_line(file, separator.join(row))
            colours.append((",".join(f"{level:g}" for level in levels), name))
            numbers += [(cells[column], name) for column in _NUMBERS if column in cells][:1]
        return [*numbers, *colours]
    return None


def _faulty_line(file: str, line: str) -> InputError:
    return file_error(file, f"Its legend has the line {quoted(line)}. Give a colour and a name.")


def _coloured(line: str) -> tuple[str, str] | None:
    """Parse a line with a colour before or after a name, and perhaps a number at its start."""
    # The last three numbers in a row are the colour, since the class's number may come first.
    starts = (_COLOUR.match(line, at) for at in reversed(range(len(line))))
    colour = next((each for each in starts if each and _colour_of(each) is not None), None)
    if colour is None:
        return None
    before, after = (
        part.strip(_AROUND_NAMES) for part in (line[: colour.start()], line[colour.end() :])
    )
    numbered = _numbered(before)
    name = numbered[1] if numbered else after if before.isdecimal() else before or after
    return (colour[0].strip(), name) if name else None


def _numbered_colour(line: str) -> tuple[str, str] | None:
    """Parse a line with a number, a name and a colour, and return the number and the name."""
    number, coloured = re.match(r"\d+", line), _coloured(line)
    if number is None or coloured is None or line.startswith(coloured[0]):
        return None
    return number[0], coloured[1]


def _numbered(line: str) -> tuple[str, str] | None:
    cells = line.split("\t")
    if len(cells) > 2 and cells[0].isdecimal():  # as in ADE20K's objectInfo150.txt
        return cells[0], cells[-1].strip()
    if match := _NUMBER_FIRST.fullmatch(line):
        return match[1], match[2].strip(_AROUND_NAMES)
    if match := _NUMBER_LAST.fullmatch(line):
        return match[2], match[1].strip(_AROUND_NAMES)
    return None


def _pairs_in_json(file: str, text: str) -> list[tuple[str, str]]:
    """Parse a list of names, names by their numbers, or numbers or colours by their names."""
    try:
        stated = json.loads(text)
    except (ValueError, RecursionError):
        stated = None
    if isinstance(stated, list):
        stated = {str(number): name for number, name in enumerate(stated)}
    if isinstance(stated, dict):
        stated = stated.get("id2label", stated)
    if not isinstance(stated, dict):
        raise file_error(file, 'Its JSON of classes cannot be read. Write {"0": "road"}.')
    return [
        (key, value) if isinstance(value, str) and value_in(key) is not None else (str(value), key)
        for key, value in stated.items()
    ]


def known_legend(name: str) -> Legend:
    """Return the legend that has a name, such as "cityscapes"."""
    return legend_in(name, KNOWN_CLASS_MAPS[name])


def is_legend_file(path: str) -> bool:
    """Return whether a file is named like a legend, such as classes.txt or class_dict.csv."""
    return is_names_file(path) or bool(_LEGEND_FILE.fullmatch(PurePosixPath(path).name))


def legend_within(folder: Folder) -> tuple[str, Legend] | None:
    """Return the path and the contents of the legend in a folder of masks, if it has one.

    Raises:
        InputError: If it cannot be read, or the folder has several that differ.
    """
    found = {}
    for member in filter(is_legend_file, folder.sizes):
        file = folder.name_of(member)
        text = text_of(file, folder.read(member))
        if "names" in text or not member.lower().endswith((".yaml", ".yml")):
            found[member] = legend_in(file, class_map_in(file, text))
    if len({tuple(legend.items()) for legend in found.values()}) > 1:
        raise file_error(folder.name, f"Its legends differ: {examples(found)}. Keep one of them.")
    return next(iter(found.items()), None)
