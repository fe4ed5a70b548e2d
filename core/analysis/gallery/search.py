"""The gallery's search box: words, `column=value` and `column<number` over samples and objects."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import OBJECT
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.phrases import examples, quoted

_TERMS = re.compile(r'(?:"[^"]*"|\S)+')
_TEST = re.compile(r'("[^"]+"|[^"<>=]+)([<>]=?|=)(.+)')
_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def found_by(search: str, facts: DatasetColumns, samples: pd.Series, objects: pd.Series) -> Bools:
    """Return, for each item, whether it meets every term of a search.

    Args:
        search: Terms separated by spaces. A bare word may be anywhere in the id or a text column.
        facts: The dataset's columns.
        samples: Each item's sample.
        objects: Each item's object, or -1 if it has none.

    Raises:
        SlicewiseError: If a term names an unknown column, or orders by what is not a number.
    """
    columns = {
        "id": facts.ids.to_series(),
        **{n: facts.metadata[n] for n in facts.metadata.columns},
    }
    if facts.objects is not None:
        columns |= {name: facts.objects.table[name] for name in facts.object_columns}
    kept = np.ones(len(samples), dtype=bool)
    for term in _TERMS.findall(re.sub(r"\s*([<>]=?|=)\s*", r"\1", search)):
        test = _TEST.fullmatch(term)
        parts = test.groups() if test else ("", "", term)
        name, sign, value = (part.replace('"', "") for part in parts)
        found = np.zeros(len(samples), dtype=bool)
        for column in _named(name, columns) if test else columns:
            # The appended False is what the object -1 looks up.
            by_row = np.append(_meets(columns[column], sign, value.casefold()), False)
            found |= by_row[objects if column in facts.object_columns else samples]
        kept &= found
    return kept


def _named(name: str, columns: Mapping[str, pd.Series]) -> list[str]:
    wanted = name.casefold()
    named = [each for each in columns if each.casefold() in (wanted, OBJECT + wanted)]
    if not named:
        raise SlicewiseError(
            f"There is no column {quoted(name)} to search. The columns are {examples(columns, 30)}."
        )
    return named


def _meets(cells: pd.Series, sign: str, value: str) -> Bools:
    """Return whether each cell meets a term. With no `sign`, its text must contain the value."""
    numeric = pd.api.types.is_numeric_dtype(cells)
    if sign in _ORDERS:
        limit = float(pd.to_numeric(value, errors="coerce"))
        if np.isnan(limit):
            raise SlicewiseError(f"{quoted(value)} is no number, so nothing is {sign} it.")
        return np.asarray(
            _ORDERS[sign](cells.to_numpy(float) if numeric else [np.nan] * len(cells), limit)
        )
    if numeric and not sign:
        return np.zeros(len(cells), dtype=bool)
    codes, values = pd.factorize(cells)
    text = (
        pd.Index(list(map(value_text, values)) if numeric else values).astype("str").str.casefold()
    )
    fits = text == value if sign else text.str.contains(value, regex=False)
    return np.asarray(np.append(fits, False)[codes])
