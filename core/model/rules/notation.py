"""Reading and writing conditions in the notation of a rules file."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from typing import Any

import msgspec

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import (
    AllOf,
    AnyOf,
    Between,
    Condition,
    Contains,
    Listed,
    OneOf,
    Region,
    Value,
    all_of,
    is_date,
    plain_value,
    to_json,
)
from slicewise.core.model.regions import centre_in
from slicewise.core.model.rules.domain import Level
from slicewise.core.phrases import quoted

_EMPTY = {"empty": True}
_ENDS = ("from", "below")
_OF_A_REGION = ("name", "centre", "radius", "outside", "distances")
_OF_WORDS = ("contains", "contains_all", "lacks")


def read_condition(case: str, table: Any) -> Condition:
    """Read a test case's condition from its table in a rules file.

    Args:
        case: The name of the test case, for error messages.
        table: A dict with exactly one of `where`, `ids`, `any` and `all`. `ids` may come with
            `objects`, and with the `region` that Slicewise writes for a cluster.

    Raises:
        SlicewiseError: If the table, or a value in it, is not written correctly.

    >>> str(read_condition("x", {"where": {"weather": ["fog", "rain"], "speed": {"from": 50}}}))
    'weather in (fog, rain) and speed ≥ 50'
    """
    match table:
        case {"where": dict(where), **others} if not others:
            return all_of([_read_atom(column, each) for column, each in where.items()])
        case {"ids": list(ids), **others} if not others:
            return Listed([str(_read_value("ids", each)) for each in ids])
        case {"ids": list(ids), "objects": list(keys), **others} if not others:
            return Listed([str(_read_value("ids", each)) for each in ids], list(map(str, keys)))
        case {"ids": list(), "region": dict(region), **others} if others.keys() <= {"objects"}:
            return _read_region(case, region, read_condition(case, {"ids": table["ids"], **others}))
        case {"all": list(parts), **others} if not others:
            return AllOf([read_condition(case, each) for each in parts])
        case {"any": list(parts), **others} if not others:
            return AnyOf([read_condition(case, each) for each in parts])
    raise SlicewiseError(
        f"The test case {quoted(case)} needs exactly one of where, ids, any and all, such as "
        'where = {weather = "rain"} or ids = ["17", "42"].'
    )


def _read_region(case: str, table: Mapping[str, Any], members: Condition) -> Region:
    """Read the table `region` of a test case that was saved from a cluster."""
    assert isinstance(members, Listed)
    with suppress(msgspec.ValidationError):
        fields = {**table, "samples": members.samples, "objects": members.objects}
        region = msgspec.convert(fields, Region)
        is_usable = centre_in(region) is not None and 0 <= region.radius < math.inf
        if is_usable and table.keys() <= set(_OF_A_REGION):
            return region
    raise SlicewiseError(
        f"The region of the test case {quoted(case)} is damaged. Copy it again as Slicewise wrote "
        "it, or leave it out to keep the listed samples alone."
    )


def _read_atom(column: str, wanted: Any) -> Condition:
    """Read one entry of a `where` table."""
    if isinstance(wanted, dict) and wanted and wanted.keys() <= set(_OF_WORDS):
        return all_of([part for key in wanted for part in _read_words(column, key, wanted[key])])
    if isinstance(wanted, dict) and wanted.keys() == {"not"}:
        return OneOf(column, _read_values(column, wanted["not"]), negate=True)
    if isinstance(wanted, list):
        return OneOf(column, _read_values(column, wanted))
    if isinstance(wanted, dict) and wanted.keys() <= set(_ENDS) and _has_dates(wanted):
        return _read_dates(column, wanted)
    level = read_level(column, wanted)
    return Between(column, *level) if isinstance(level, tuple) else OneOf(column, [level])


def _read_words(column: str, key: str, wanted: Any) -> list[Contains]:
    """Read the words that a text must contain one of, contain all of, or lack."""
    words = wanted if type(wanted) is list else [wanted]
    if not words or not all(isinstance(each, str) and each.strip() for each in words):
        raise SlicewiseError(
            f"{key} takes a word or a list of words, in quotes. For {quoted(column)}, write it as "
            f'{{{key} = "refund"}}.'
        )
    if key == "contains_all":
        return [Contains(column, [each]) for each in words]
    return [Contains(column, words, negate=key == "lacks")]


def _has_dates(ends: Mapping[str, Any]) -> bool:
    return any(isinstance(end, date) or is_date(end) for end in ends.values())


def _read_dates(column: str, wanted: Mapping[str, Any]) -> Between:
    """Read a range of dates, whose ends are TOML's dates or texts that are spelt alike."""
    ends = [str(wanted[end]) for end in _ENDS if end in wanted]
    if not all(map(is_date, ends)) or ends != sorted(set(ends)):
        raise SlicewiseError(
            f"The range of {quoted(column)} cannot be used. Write it as "
            "{from = 2024-03-01, below = 2024-04-01}."
        )
    return Between(column, *(str(wanted[end]) if end in wanted else None for end in _ENDS))


def read_level(column: str, wanted: Any) -> Level:
    """Read one value, or one range such as `{from = 30, below = 80}`, of a column.

    Args:
        column: The column's name, for error messages.
        wanted: What the file holds.

    Returns:
        The value, None for `{empty = true}`, or a range's two ends with None for an open one.

    Raises:
        SlicewiseError: If it is neither a usable value nor a usable range.
    """
    if not isinstance(wanted, dict) or not wanted.keys() <= set(_ENDS):
        return _read_value(column, wanted)
    ends = [wanted[end] for end in _ENDS if end in wanted]
    are_numbers = all(type(end) in (int, float) and math.isfinite(end) for end in ends)
    if not are_numbers or (len(ends) == 2 and ends[0] >= ends[1]):
        raise SlicewiseError(
            f"The range of {quoted(column)} cannot be used. Write it as {{from = 30, below = 80}}."
        )
    return wanted.get("from"), wanted.get("below")


def _read_values(column: str, wanted: Any) -> list[Value]:
    return [_read_value(column, each) for each in (wanted if type(wanted) is list else [wanted])]


def _read_value(column: str, value: Any) -> Value:
    if value == _EMPTY:
        return None
    if type(value) in (str, int) or (type(value) is float and math.isfinite(value)):
        return plain_value(value)
    if isinstance(value, bool | date | time):
        raise SlicewiseError(
            f"Put the value {value} of {quoted(column)} in quotes, spelt as the data spells it."
        )
    raise SlicewiseError(
        f"{quoted(column)} cannot be {quoted(value)}. Give a value, a list of them, "
        "{not = ...}, {empty = true}, {contains = ...}, "
        "or a range such as {from = 30, below = 80}. "
        'A column with a dot needs quotes, as in "object.class".'
    )


def written(condition: Condition) -> dict[str, Any]:
    """Return a condition as the table that `read_condition` reads."""
    if isinstance(condition, Listed):
        objects = {} if condition.objects is None else {"objects": list(condition.objects)}
        table: dict[str, Any] = {"ids": list(condition.samples), **objects}
        if isinstance(condition, Region):
            stated = to_json(condition)
            table["region"] = {name: stated[name] for name in _OF_A_REGION}
        return table
    if isinstance(condition, AnyOf):
        return {"any": list(map(written, condition.parts))}
    parts = condition.parts if isinstance(condition, AllOf) else [condition]
    where = {p.column: _written_atom(p) for p in parts if isinstance(p, OneOf | Between | Contains)}
    # A `where` table cannot hold a nested part, a list of ids, or the same column twice.
    if len(where) == len(parts):
        return {"where": where}
    return {"all": list(map(written, parts))}


def _written_atom(atom: OneOf | Between | Contains) -> Any:
    if isinstance(atom, Contains):
        words = atom.words[0] if len(atom.words) == 1 else list(atom.words)
        return {"lacks" if atom.negate else "contains": words}
    if isinstance(atom, Between):
        return _written_range(atom.low, atom.high)
    values = list(map(written_level, atom.values))
    wanted = values[0] if len(values) == 1 else values
    return {"not": wanted} if atom.negate else wanted


def written_level(level: Level) -> Value | Mapping[str, Any]:
    """Return a value or a range in the form that `read_level` reads."""
    if isinstance(level, tuple):
        return _written_range(*level)
    return _EMPTY if level is None else plain_value(level)


def _written_range(low: Value, high: Value) -> dict[str, Value]:
    ends = zip(_ENDS, (low, high), strict=True)
    return {name: plain_value(end) for name, end in ends if end is not None}
