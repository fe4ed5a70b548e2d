"""Reading the classes of metrics that an evaluator returns."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted, upper_first
from slicewise.sdk.evaluators import DECLARED
from slicewise.sdk.serialization import encode, hints_of

_PASS_NAMES = ("passed", "is_correct", "correct")


def sample_metrics(kind: type) -> list[dict[str, Any]]:
    """Describe each number and flag of a metrics dataclass as the fields of a `Metric`.

    The primary metric comes first.

    Raises:
        SlicewiseError: If it is not a dataclass, or its `metric` declarations are invalid.
    """
    if not is_dataclass(kind):
        raise SlicewiseError(f"A sample's metrics must be a dataclass, and not a {kind.__name__}.")
    hints = hints_of(kind)
    declared = {
        f.name: dict(f.metadata.get(DECLARED, {}))
        for f in fields(kind)
        if _scalar_type(hints[f.name])
    }
    if wrong := [f.name for f in fields(kind) if DECLARED in f.metadata and f.name not in declared]:
        raise SlicewiseError(f"The metric {examples(wrong)} must be a float, an int or a bool.")
    flags = [name for name in declared if _scalar_type(hints[name]) is bool]
    passes = [name for name in declared if declared[name].get("passes")]
    primary = [name for name in declared if declared[name].get("primary")]
    if len(primary) > 1 or len(passes) > 1 or not set(passes) <= set(flags):
        raise SlicewiseError(
            f"In {kind.__name__}, one metric may be primary, and one bool may say that a "
            "sample passes."
        )
    passes = passes or [name for name in _PASS_NAMES if name in flags][:1]
    directed = [name for name in declared if declared[name].get("better")]
    return [
        {
            "key": name,
            "label": declared[name].get("label") or _default_label(name, passes),
            "meaning": f"The {'share' if name in flags else 'mean'} of the evaluator's {name}",
            "higher_is_better": name in passes or declared[name].get("better") != "lower",
            "kind": "rate" if name in flags or declared[name].get("rate") else "number",
            "is_pass_rate": name in passes,
            "directed": name in passes or name in directed,
            "undefined_when": "the evaluator gave no value",
        }
        for name in dict.fromkeys([*primary, *passes, *directed, *declared])
    ]


def _default_label(name: str, passes: list[str]) -> str:
    if name in passes and name in _PASS_NAMES:
        return "Pass rate"
    return upper_first(name.replace("_", " ").strip() or name)


def _scalar_type(hint: Any) -> type | None:
    """Return `bool` or `float` for a hint of a flag or a number, even an optional one, or None."""
    kinds = {hint} if get_origin(hint) is None else set(get_args(hint)) - {NoneType}
    if get_origin(hint) not in (None, Union, UnionType) or not all(
        isinstance(k, type) for k in kinds
    ):
        return None
    if all(issubclass(each, bool | np.bool_) for each in kinds):
        return bool
    return float if all(issubclass(each, int | float | np.number) for each in kinds) else None


def flattened(metrics: Any, prefix: str = "") -> Iterator[tuple[str, Any, str | None]]:
    """Yield the name, value and direction of each metric of a test case or a suite.

    Nested metrics get dotted names. Each dataclass in a list, such as one for each class, is named
    by its first text field.

    Raises:
        SlicewiseError: If the metrics are neither a dataclass nor a dict.
    """
    if is_dataclass(metrics):
        items = [
            (f.name, getattr(metrics, f.name), f.metadata.get(DECLARED, {}).get("better"))
            for f in fields(metrics)
        ]
    elif isinstance(metrics, Mapping):
        items = [(str(name), value, None) for name, value in metrics.items()]
    else:
        raise SlicewiseError(f"Metrics must be a dataclass or a dict, and not {quoted(metrics)}.")
    for name, value, better in items:
        if is_dataclass(value) or isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple) and value and all(map(is_dataclass, value)):
            for at, each in enumerate(value):
                own = list(flattened(each))
                title = next((item for item in own if isinstance(item[1], str)), ("", at, None))
                yield from (
                    (f"{prefix}{name}.{title[1]}.{n}", v, b) for n, v, b in own if n != title[0]
                )
        else:
            yield prefix + name, _storable(encode(value)), better


def _storable(plain: Any) -> Any:
    if isinstance(plain, float) and not math.isfinite(plain):
        return None
    if isinstance(plain, list):
        return str(plain)
    return int(plain) if isinstance(plain, bool) else plain
