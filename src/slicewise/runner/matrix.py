"""Expanding a batch's matrix, or a grid of tuning parameters, into all its combinations."""

import re
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from slicewise.core.phrases import examples, quoted
from slicewise.runner.yaml_entry import Entry

MOST_RUNS = 100_000
_VARIABLE = re.compile(r"\$\{matrix((?:\.[^.\[\]}]+|\[[^\]]+\])+)\}")
_STEP = re.compile(r"\.([^.\[\]]+)|\[([^\]]+)\]")


def combinations(entry: Entry) -> list[dict[str, Any]]:
    """Return every combination of the values in a grid.

    Args:
        entry: A mapping from names to lists of values, or a list of such mappings. An absent entry
            gives one empty combination.

    Raises:
        SlicewiseError: A name has no value, or there are more than `MOST_RUNS` combinations.
    """
    found: list[dict[str, Any]] = []
    for grid in entry.listed():
        choices = {name: [v.value for v in each.listed()] for name, each in grid.items().items()}
        for name, values in choices.items():
            if not values:
                raise grid.get(name).error(f"{quoted(name)} has no value. List some, like [1, 2].")
        if len(found) + prod(map(len, choices.values())) > MOST_RUNS:
            raise grid.error(f"It makes over {MOST_RUNS:,} combinations. List fewer values.")
        found += [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
    return found or [{}]


def tuning_grid(entry: Entry) -> list[dict[str, Any]]:
    """Return the combinations of a grid, which may be under QA-Board's `parameter_search`.

    Raises:
        SlicewiseError: The `search_type` is not "grid", or the grid is invalid.
    """
    if entry.is_mapping and entry.get("parameter_search"):
        if (kind := entry.get("search_type")).text("grid") != "grid":
            raise kind.error("Only a grid is searched. Write search_type: grid.")
        entry = entry.get("parameter_search")
    return combinations(entry)


def filled(value: Any, variables: Mapping[str, Any], at: Entry) -> Any:
    """Return a value with every ${matrix.NAME}, or .FIELD or [FIELD] of one, replaced.

    Args:
        value: Plain data. A variable that makes up a whole text keeps its own type.
        variables: One combination of the matrix.
        at: The entry that an error points to.

    Raises:
        SlicewiseError: The matrix has no such variable.
    """
    if isinstance(value, dict):
        return {filled(k, variables, at): filled(v, variables, at) for k, v in value.items()}
    if isinstance(value, list):
        return [filled(each, variables, at) for each in value]
    if not isinstance(value, str):
        return value
    if whole := _VARIABLE.fullmatch(value):
        return _looked_up(whole, variables, at)
    return _VARIABLE.sub(lambda each: str(_looked_up(each, variables, at)), value)


def _looked_up(match: re.Match[str], variables: Mapping[str, Any], at: Entry) -> Any:
    try:
        value: Any = variables
        steps = [dotted or bracketed for dotted, bracketed in _STEP.findall(match[1])]
        # A name may have dots of its own, and the longest that the matrix has is meant.
        names = [".".join(steps[:count]) for count in range(len(steps), 0, -1)]
        name = next((each for each in names if each in variables), steps[0])
        for step in (name, *steps[len(steps) - names.index(name) :]):
            is_place = step.removeprefix("-").isdigit() and not (
                isinstance(value, dict) and step in value
            )
            value = value[int(step) if is_place else step]
    except (LookupError, TypeError, ValueError):
        raise at.error(
            f"The matrix has no {match[0]}. Add it. It has: {examples(variables) or 'nothing'}."
        ) from None
    return value
