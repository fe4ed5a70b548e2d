"""Columns that are derived from a text: whether it has digits or code, and its script."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Ints
from slicewise.core.model.texts.characters import (
    as_texts,
    beyond_ascii,
    code_points,
    in_batches,
    matching,
)

_SIGNS_OF_CODE = (
    r"```",
    r"`[^`\s'][^`\n']{0,80}`",
    r"\w\(\)",  # a call with no argument
    r"\b[A-Za-z_]\w*[._]\w*[A-Za-z]{2}\([\w\"']{2}",  # os.path(x) or read_csv(x), but no "word(s)"
    r"\b(?:def|function|fn|func) \w+\(",
    r"(?m:\)\s?\{\s*$|^\s*\};?\s*$|^\s*\w+ = .*;\s*$|\w\(.*\);\s*$)",
    r"(?m:^\s*(?:from [\w.]+ import \w|import [\w.]+(?: as \w+)?;?\s*$|#include ?[<\"]))",
    r"[\w)\]] (?:===?|!==?|\+=|:=|&&) [\w(\"']",
    r"</[A-Za-z]\w*>",
    r"\bSELECT .+ FROM \w",
    r'\{\s*"\w+":',
)
# Unicode's names, which RE2 knows. Chinese is written in Han, and Korean in Hangul.
_SCRIPTS = (
    *["Latin", "Han", "Hiragana", "Katakana", "Hangul", "Cyrillic", "Greek", "Arabic", "Hebrew"],
    *["Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada"],
    *["Malayalam", "Sinhala", "Thai", "Lao", "Tibetan", "Myanmar", "Khmer", "Georgian"],
    *["Armenian", "Ethiopic", "Mongolian", "Syriac", "Thaana", "Tifinagh", "Cherokee"],
)
_SCRIPT_NAMES = (*_SCRIPTS, "Japanese", "other", "no letters")
_LATIN, _HAN, _HIRAGANA, _KATAKANA, _HANGUL = range(5)
_JAPANESE, _OTHER, _NO_LETTERS = range(len(_SCRIPTS), len(_SCRIPT_NAMES))
_LETTERS_IN_A_SYLLABLE = 3  # or a brand's name would outweigh a sentence in Chinese


def has_digits(cells: pd.Series) -> pd.Series:
    """Return "yes" for each text that has a digit of any script, and "no" for the others."""
    return _named(cells, lambda batch: matching(batch, r"\p{Nd}").astype(int), ("no", "yes"))


def has_code(cells: pd.Series) -> pd.Series:
    """Return "yes" for each text that seems to hold source code or markup, and otherwise "no".

    >>> has_code(pd.Series(["Why does df.head() fail?", "Import duty (if any); thanks"])).tolist()
    ['yes', 'no']
    """
    pattern = "|".join(_SIGNS_OF_CODE)
    return _named(cells, lambda batch: matching(batch, pattern).astype(int), ("no", "yes"))


def script_of(cells: pd.Series) -> pd.Series:
    """Return the script that most of each text's letters are in.

    >>> script_of(pd.Series(["Crème", "Где мой iPad?", "退款", "返金して", "42"])).tolist()
    ['Latin', 'Cyrillic', 'Han', 'Japanese', 'no letters']
    """
    return _named(cells, _scripts_of_batch, _SCRIPT_NAMES)


TRAITS = {"text.has_digits": has_digits, "text.has_code": has_code, "text.script": script_of}


def _named(cells: pd.Series, code: Callable[[pa.Array], Ints], names: tuple[str, ...]) -> pd.Series:
    """Return the name of each text's code, with no value where there is no text."""
    codes = np.concatenate(in_batches(code, as_texts(cells)))
    codes[cells.isna().to_numpy()] = -1
    return pd.Series(pd.array(list(names), dtype="str").take(codes, allow_fill=True))


def _scripts_of_batch(texts: pa.Array) -> Ints:
    scripts = np.where(matching(texts, r"\pL"), _LATIN, _NO_LETTERS)
    others = np.flatnonzero(matching(texts, r"[^\PL\p{Latin}]", beyond_ascii(texts)))
    if not len(others):
        return scripts
    points, owners = code_points(texts.take(others))
    width = len(_SCRIPT_NAMES)
    cells = owners.astype(np.intp) * width + _scripts_of_characters(points)
    counts = np.bincount(cells, minlength=len(others) * width).reshape(-1, width)
    counts[:, _NO_LETTERS] = 0
    counts[:, [_HAN, _HIRAGANA, _KATAKANA, _HANGUL]] *= _LETTERS_IN_A_SYLLABLE
    kana = counts[:, _HIRAGANA] + counts[:, _KATAKANA]
    counts[:, _JAPANESE] = np.where(kana > 0, kana + counts[:, _HAN] + 1, 0)
    scripts[others] = counts.argmax(axis=1)
    return scripts


def _scripts_of_characters(points: Ints) -> Ints:
    distinct = np.flatnonzero(np.bincount(points))
    characters = pa.array(list(map(chr, distinct)))
    unknown = matching(characters, r"[^\PL\p{Common}]")
    table = np.full(distinct[-1] + 1, _NO_LETTERS, dtype=np.uint8)
    table[distinct[unknown]] = _OTHER
    for number, script in enumerate(_SCRIPTS):
        own = matching(characters, rf"\p{{{script}}}", unknown)
        table[distinct[own]] = number
        unknown &= ~own
    return table[points]
