"""The gallery's search box: words, `column=value`, `column<number` and `column~word`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import OBJECT
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.model.texts.inputs import TextColumn
from slicewise.core.model.texts.traits import TRAITS
from slicewise.core.phrases import examples, quoted

_TERMS = re.compile(r'(?:"[^"]*"|\S)+')
_TEST = re.compile(r'("[^"]+"|[^"<>=]+)([<>]=?|=)(.+)')
_HAS_WORD = re.compile(r'("[^"]+"|[^"<>=~]+)(~)(.*[^"\s].*)')
_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


@dataclass(frozen=True, slots=True, eq=False)
class _Term:
    """One term of a search, with the columns that it looks in. A bare word has no `sign`."""

    text: str
    columns: Mapping[str, pd.Series]
    sign: str
    value: str


def found_by(search: str, facts: DatasetColumns, samples: pd.Series, objects: pd.Series) -> Bools:
    """Return, for each item, whether it meets every term of a search.

    Args:
        search: Terms separated by spaces. A bare word may be anywhere in the id or a text column.
        facts: The dataset's columns.
        samples: Each item's sample.
        objects: Each item's object, or -1 if it has none.

    Raises:
        SlicewiseError: If a term names an unknown column, or has < or > with text on a side.
    """
    kept = np.ones(len(samples), dtype=bool)
    for term in _terms(search, facts):
        kept &= _found_by_term(term, facts, samples, objects)
    return kept


def why_nothing_is_found(
    search: str, facts: DatasetColumns, samples: pd.Series, objects: pd.Series
) -> str | None:
    """Return why no item meets a search, or None if one does. The arguments are `found_by`'s."""
    terms = _terms(search, facts)
    if not terms or found_by(search, facts, samples, objects).any():
        return None
    for term in terms:
        if not any(_meets(cells, term).any() for cells in term.columns.values()):
            return _why_nothing_meets(term)
        if not _found_by_term(term, facts, samples, objects).any():
            return f"The dataset has {quoted(term.text)}, but nothing that is listed here has."
    return "Each term finds something, but nothing here meets all of them. Take one out."


def _why_nothing_meets(term: _Term) -> str:
    if not term.sign:
        return (
            f"No id or text in the metadata contains {quoted(term.value)}. "
            "To search a number, name its column, as in column=5."
        )
    if term.sign == "~":
        return f"No text in {examples(term.columns)} has the whole word {quoted(term.value)}."
    held = " ".join(_contents(name, cells) for name, cells in term.columns.items())
    return f"Nothing in the dataset meets {quoted(term.text)}. {held}"


def _contents(name: str, cells: pd.Series) -> str:
    """Return a sentence on what a column holds: its range, or its commonest values."""
    if cells.isna().all():
        return f"{quoted(name)} is empty."
    if _has_numbers(cells):
        low, high = (f"{float(end):g}" for end in (cells.min(), cells.max()))
        return f"{quoted(name)} runs from {low} to {high}."
    return f"{quoted(name)} has {examples(map(str, cells.value_counts().index), 8)}."


def _terms(search: str, facts: DatasetColumns) -> list[_Term]:
    columns = {
        "id": facts.ids.to_series(),
        **{n: facts.metadata[n] for n in facts.metadata.columns},
    }
    if facts.objects is not None:
        columns |= {name: facts.objects.table[name] for name in facts.object_columns}
    columns |= {name: facts.of_samples(name) for name in facts.input_texts}
    traits = (name for name in TRAITS if name in facts.derived and name in search.casefold())
    columns |= {name: facts.of_samples(name) for name in traits}
    terms = []
    for text in _TERMS.findall(re.sub(r"\s*([<>]=?|=)\s*", r"\1", search)):
        test = _TEST.fullmatch(text)
        # A tilde after anything but a column's name is just a part of the text to find.
        has_word = _HAS_WORD.fullmatch(text)
        if has_word and has_word[1].strip('"').casefold() in map(str.casefold, columns):
            test = has_word
        parts = test.groups() if test else ("", "", text)
        name, sign, value = (part.replace('"', "") for part in parts)
        names = _named(name, columns) if test else list(columns)
        if sign in _ORDERS:
            names = _with_numbers(names, columns)
        terms.append(_Term(text, {each: columns[each] for each in names}, sign, value))
    return terms


def _found_by_term(
    term: _Term, facts: DatasetColumns, samples: pd.Series, objects: pd.Series
) -> Bools:
    found = np.zeros(len(samples), dtype=bool)
    for name, cells in term.columns.items():
        # The appended False is what the object -1 looks up.
        by_row = np.append(_meets(cells, term), False)
        found |= by_row[objects if name in facts.object_columns else samples]
    return found


def _has_numbers(cells: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(cells)


def _with_numbers(names: list[str], columns: Mapping[str, pd.Series]) -> list[str]:
    """Return those of the named columns that hold numbers. It is an error if none does."""
    numeric = [name for name, cells in columns.items() if _has_numbers(cells)]
    if usable := [name for name in names if name in numeric]:
        return usable
    name = names[0]
    alike_first = sorted(numeric, key=lambda each: not each.startswith(name))
    others = f" The columns of numbers are {examples(alike_first, 10)}." if numeric else ""
    raise SlicewiseError(
        f"{quoted(name)} holds text, so it takes = and not < or >. "
        f"{_contents(name, columns[name])}{others}"
    )


def _named(name: str, columns: Mapping[str, pd.Series]) -> list[str]:
    wanted = name.casefold()
    named = [each for each in columns if each.casefold() in (wanted, OBJECT + wanted)]
    if not named:
        raise SlicewiseError(
            f"There is no column {quoted(name)} to search. The columns are {examples(columns, 30)}."
        )
    return named


def _meets(cells: pd.Series, term: _Term) -> Bools:
    """Return whether each cell meets a term. With no sign, its text must contain the value."""
    sign, value, numeric = term.sign, term.value.casefold(), _has_numbers(cells)
    if sign == "~":
        return TextColumn(cells).containing(term.value)
    if sign in _ORDERS:
        limit = float(pd.to_numeric(value, errors="coerce"))
        if np.isnan(limit):
            raise SlicewiseError(f"{quoted(value)} is no number, so nothing is {sign} it.")
        return np.asarray(_ORDERS[sign](cells.to_numpy(float), limit))
    if numeric and not sign:
        return np.zeros(len(cells), dtype=bool)
    codes, values = pd.factorize(cells)
    text = (
        pd.Index(list(map(value_text, values)) if numeric else values).astype("str").str.casefold()
    )
    fits = text == value if sign else text.str.contains(value, regex=False)
    return np.asarray(np.append(fits, False)[codes])
