"""Reads a column of metadata as calendar days, however its dates are spelt.

The metadata keeps its cells as they were written. A time of day and its zone are dropped, so a
sample belongs to the day that its cell names.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.numbers import MISSING
from slicewise.core.readers.columns.roles import words_in_name
from slicewise.core.readers.files.findings import Findings
from slicewise.core.spelling import WORDS_FOR_NO_NUMBER

Days = NDArray[np.datetime64]

_ROWS_PROBED = 100
_LEAST_SHARE = 0.8  # of the cells that are not empty, which must be dates
_MOST_TEXTS = 200_000  # without their times, which is more days than five centuries have
_SCATTERED_YEARS = 6
_YEARS = np.datetime64("1800-01-01"), np.datetime64("2200-01-01")
_NO_DATE = (*MISSING, *WORDS_FOR_NO_NUMBER, "nat")
_DATE_WORDS = {"date", "datetime", "timestamp", "time", "day", "at", "dt", "ts"}

_TIME = (
    r"(^|t|[\s,:_]+(at\s+)?)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\b\.?)?"
    r"(\s*(z|utc|gmt|[a-z]{1,3}[sde]t)\b)?(\s*[+-]\d\d(:?\d\d)?)?(\s*[\[(].*[\])])?"
    r"|t\d{6}(z|[+-]\d{4})?$"
)
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*"
_MONTH = re.compile(
    r"(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])"
)
# Without these limits, versions such as 1.2.10 and decimals such as 2024.03 would be dates.
_NO_SPELLING_OF_A_DATE = re.compile(r"(?!\d\d.\d\d.\d\d$)\d\d?[.-]\d\d?[.-]\d\d|\d+\.\d+|[a-z]+")

# The formats are of a text whose parts are set apart by single spaces.
_PLAIN = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %m"]
_ORDERS = {
    "day first": ["%d %m %Y", "%d %m %y"],
    "month first": ["%m %d %Y", "%m %d %y"],
    "year first": ["%y %m %d"],
}
_STATED_ORDERS = {
    "day first": r"dd\W?mm\W?yy|(?<![a-z])dmy(?![a-z])",
    "month first": r"mm\W?dd\W?yy|(?<![a-z])mdy(?![a-z])",
    "year first": r"yy\W?mm\W?dd|(?<![a-z])ymd(?![a-z])",
}


@dataclass(frozen=True, eq=False)
class Dates:
    """A column that holds dates.

    Attributes:
        days: Each cell's day, or NaT. None if the dates cannot be read for sure.
        remark: What was decided or left out, or why they cannot be read. It may be empty.
    """

    days: Days | None
    remark: str = ""


def read_dates(name: str, cells: pd.Series) -> Dates | None:
    """Return a column's dates, or None if it holds something else.

    Args:
        name: The column's name. Numbers are dates only under a name that suggests so, and a name
            such as `date (dd/mm/yyyy)` states the order of day and month.
        cells: Its numbers or texts.

    >>> read_dates("seen", pd.Series(["3/1/2024 9:30 PM", "3/14/2024"])).days.astype(str).tolist()
    ['2024-03-01', '2024-03-14']
    >>> read_dates("seen", pd.Series(["3/1/2024", "3/2/2024"])).days is None
    True
    """
    if pd.api.types.is_numeric_dtype(cells):
        return _from_numbers(name, cells)
    if not pd.api.types.is_string_dtype(cells):
        return None
    probe = cells.dropna()
    probe = probe.iloc[:: len(probe) // _ROWS_PROBED + 1]
    # Most columns of text are told from dates here, at almost no cost.
    if not any(re.search(r"\d.{4}", str(cell)) for cell in probe.tolist()):
        return None
    probe = probe.str.strip().str.lower()
    probe = probe[~probe.isin(_NO_DATE)]
    is_photo = probe.str.endswith((".jpg", ".jpeg", ".png"))
    if not (probe.str.fullmatch(r"\D{0,25}\d.{4,70}") & ~is_photo).sum() > _LEAST_SHARE * len(
        probe
    ):
        return None
    return _from_texts(name, probe) and _from_texts(name, cells)


def note_dates(metadata: pd.DataFrame, findings: Findings) -> None:
    """Note what was decided in reading each column of dates, or why one cannot be read."""
    for name, cells in metadata.items():
        if (dates := read_dates(str(name), cells)) and dates.remark:
            findings.note_about_dataset(dates.remark)


def _from_numbers(name: str, cells: pd.Series) -> Dates | None:
    words = set(words_in_name(name))
    if not words & _DATE_WORDS or not cells.notna().any():
        return None
    least, most = cells.min(), cells.max()
    days, spelling = None, ""
    if 1900_00_00 < least <= most < 2200_00_00:
        digits = cells.round().astype("Int64").astype("str")
        days = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        spelling = "as year, month and day"
    elif words & {"date", "datetime"} and 20_000 < least <= most < 70_000:
        days = pd.to_datetime(cells, unit="D", origin="1899-12-30")
        spelling = "as Excel counts days"
    for per_second, unit in ((1, "seconds"), (1000, "milliseconds")):
        if 6e8 < least / per_second <= most / per_second < 4e9:
            days = pd.to_datetime(cells // per_second, unit="s")
            spelling = f"as {unit} since 1970, in UTC"
    if days is None or days.count() < cells.count():
        return None
    return Dates(_as_days(days), f"read the dates in column {quoted(name)} {spelling}.")


def _from_texts(name: str, cells: pd.Series) -> Dates | None:
    plain = cells.fillna("").str.lower().str.replace(_TIME, " ", regex=True).str.strip()
    codes, texts = pd.factorize(plain)
    if len(texts) > _MOST_TEXTS:
        return None
    parts = pd.Series([_in_parts(each) for each in texts], dtype="str")
    days = _parsed(parts, _PLAIN)
    orders = _orders_that_fit(name, parts.where(np.isnat(days), ""))
    is_read = ~np.isnat([days, *orders.values()]).all(axis=0)
    is_unread = ~is_read & ~np.asarray(texts.isin(_NO_DATE))
    counts = np.bincount(codes)
    if counts[is_read].sum() <= _LEAST_SHARE * counts[is_read | is_unread].sum():
        return None
    column, remarks = f"column {quoted(name)}", []
    if orders:
        order, ordered = next(iter(orders.items()))
        if len(orders) > 1 or _is_half_converted(days, ordered):
            example = quoted(texts[int(np.argmax(~np.isnat(ordered)))])
            remedy = "Write its dates like 2024-03-31"
            if sum((np.isnat(each) == np.isnat(ordered)).all() for each in orders.values()) > 1:
                names = (quoted(f"{name} ({each}/yyyy)") for each in ("dd/mm", "mm/dd"))
                remedy += f", or name the column {' or '.join(names)}"
            return Dates(
                None,
                f"{column} is not read as dates, since its order of day and month is ambiguous or "
                f"mixed, as in {example}. {remedy}.",
            )
        days = np.where(np.isnat(days), ordered, days)
        remarks.append(f"read the dates in {column} with the {order}")
    if is_unread.any():
        remarks.append(f"in {column}, {examples(texts[is_unread], 3)} is no date")
    return Dates(days[codes], f"{'; '.join(remarks)}." if remarks else "")


def _in_parts(text: str) -> str:
    """Return a date's parts between single spaces, with a month's name cut to three letters.

    >>> [_in_parts(each) for each in ("tuesday, march 5th, 2024", "05mar2024", "20240305")]
    ['mar 5 2024', '05 mar 2024', '2024 03 05']
    """
    if _NO_SPELLING_OF_A_DATE.fullmatch(text):
        return ""
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", re.sub(_WEEKDAY, "", text))
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b( of\b)?", "", text)
    text = _MONTH.sub(lambda month: f" {month[0][:3]} ", text)
    return " ".join(re.split(r"[\s,./年月日-]+", text)).strip()


def _parsed(parts: pd.Series, formats: list[str]) -> Days:
    """Return each text's day by the first format that it fits, or NaT."""
    days = np.full(len(parts), np.datetime64("NaT"), "datetime64[D]")
    for form in formats:
        found = _as_days(pd.to_datetime(parts, format=form, errors="coerce"))
        days = np.where(np.isnat(days) & (found >= _YEARS[0]) & (found < _YEARS[1]), found, days)
    return days


def _orders_that_fit(name: str, parts: pd.Series) -> dict[str, Days]:
    """Return the days by each order of a numeric date that nothing rules out."""
    stated = [o for o, words in _STATED_ORDERS.items() if re.search(words, name.lower())]
    read = {order: _parsed(parts, _ORDERS[order]) for order in stated or _ORDERS}
    read = {order: days for order, days in read.items() if not np.isnat(days).all()}
    if not read:
        return {}
    is_date = ~np.isnat(list(read.values())).all(axis=0)
    whole = {order: days for order, days in read.items() if not np.isnat(days[is_date]).any()}
    if not whole:  # some dates fit only one order, and some only another
        return read
    # With two-digit years, a day read as the year would scatter the dates over decades.
    years = {o: len(np.unique(days[is_date].astype("datetime64[Y]"))) for o, days in whole.items()}
    if years.get("year first", 0) > min(years.values()) + _SCATTERED_YEARS:
        del whole["year first"]
    first = next(iter(whole))
    if all(np.array_equal(days, whole[first], equal_nan=True) for days in whole.values()):
        return {first: whole[first]}
    return whole


def _is_half_converted(plain: Days, ordered: Days) -> bool:
    """Whether a spreadsheet seems to have converted the dates that it could read the wrong way.

    It leaves 13/03/2024 as text, and turns 12/03/2024 into the third of December.
    """
    converted, left = (pd.DatetimeIndex(each).dropna().day for each in (plain, ordered))
    return bool(len(converted) and (converted <= 12).all() and (left > 12).all())


def _as_days(times: pd.Series) -> Days:
    return times.to_numpy().astype("datetime64[D]")
