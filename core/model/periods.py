"""Days, weeks and months: the columns that every column of dates gives, and ranges of dates."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from slicewise.core.readers.columns.dates import Days

Period = Literal["day", "week", "month"]
PERIODS: tuple[Period, ...] = get_args(Period)

_NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_LEAST_MONTHS = 4
_ONE_DAY = np.timedelta64(1, "D")


def period_column(column: str, period: Period) -> str:
    """Return the name of the derived column that holds a date column's days, weeks or months."""
    return f"{column}.{period}"


def period_starts(days: Days, period: Period) -> Days:
    """Return the first day of each day's period. A week begins on Monday."""
    if period == "week":
        monday = np.datetime64("1970-01-05")
        return days - (days - monday).astype(np.int64) % 7 * _ONE_DAY
    return days.astype("datetime64[M]" if period == "month" else days.dtype).astype(days.dtype)


def period_names(days: Days, period: Period) -> pd.Series:
    """Return the name of each day's period. Names sort as their periods do, and weeks are ISO's.

    >>> [period_names(np.array(["2024-12-30"], "datetime64[D]"), each)[0] for each in PERIODS]
    ['2024-12-30', '2025-W01', '2024-12']
    """
    codes, distinct = pd.factorize(days.astype("datetime64[s]"))
    names = pd.Series(pd.DatetimeIndex(distinct).strftime(_NAMES[period]), dtype="str").array
    return pd.Series(names.take(codes, allow_fill=True))


def calendar_edges(days: Days, most: int) -> list[str]:
    """Return the dates at which to cut some days into at most `most` ranges.

    They are the starts of months where there are enough of those, since "since March" reads best.

    >>> calendar_edges(np.arange("2024-01-10", "2024-04-20", dtype="datetime64[D]"), 12)
    ['2024-02-01', '2024-03-01', '2024-04-01']
    """
    starts = np.unique(days[~np.isnat(days)])
    if len(starts) > most:
        months = np.unique(period_starts(starts, "month"))
        starts = (
            months if len(months) >= _LEAST_MONTHS else np.unique(period_starts(starts, "week"))
        )
    for months_in_one in (3, 12):
        if len(starts) > most:
            whole = starts.astype("datetime64[M]").astype(np.int64) // months_in_one * months_in_one
            starts = np.unique(whole).astype("datetime64[M]").astype("datetime64[D]")
    return [str(each) for each in starts[:: len(starts) // (most + 1) + 1][1:]]
