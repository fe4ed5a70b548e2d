"""A typed search over samples and their objects."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.conditions import value_text
from slicewise.core.data import OBJECT
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import Facts
from slicewise.core.phrases import examples, quoted

_TERMS = re.compile(r'(?:"[^"]*"|\S)+')
_TEST = re.compile(r'("[^"]+"|[^"<>=]+)([<>]=?|=)(.+)')
_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def found_by(search: str, facts: Facts, samples: pd.Series, objects: pd.Series) -> Bools:
    """Whether each pair of a sample and an object, or -1, meets every term."""
    columns = {
        "id": facts.ids.to_series(),
        **{n: facts.metadata[n] for n in facts.metadata.columns},
    }
    if facts.objects is not None:
        columns |= {name: facts.objects.table[name] for name in facts.object_columns}
    kept = np.ones(len(samples), dtype=bool)
    for term in _TERMS.findall(re.sub(r"\s*([<>]=?|=)\s*", r"\1", search)):
        test = _TEST.fullmatch(term)
        name, sign, value = (
            part.replace('"', "") for part in (test.groups() if test else ("", "", term))
        )
        found = np.zeros(len(samples), dtype=bool)
        for column in _named(name, columns) if test else columns:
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
