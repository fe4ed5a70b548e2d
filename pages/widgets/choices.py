"""Choices that live in the URL, and so survive a refresh, a change of page and being shared.

Streamlit's own binding drops a value that equals the widget's default. Our defaults move with each
new run, so a link must name its runs.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

OF_SAMPLES = ("slice", "where", "show", "class", "error", "search", "least", "most", "whose")
_OF_A_SUITE = (
    "baseline",
    "candidate",
    "margin",
    "group_by",
    "configuration",
    "explore",
    "among",
    "truth",
)
# Changing a choice forgets those that were made in its light.
_DEPENDENTS = {
    "demo": ["suite", "dataset", "batch", "model"],
    "dataset": ["suite"],
    "batch": ["reference", "input"],
    "suite": [*_OF_A_SUITE, *OF_SAMPLES],
    "baseline": ["baseline_threshold"],
    "candidate": ["candidate_threshold"],
}
_MOVING_DEFAULTS = ("dataset", "suite", "baseline", "candidate", "batch", "model")
_OF_CALIBRATION = ("slice", "bins", "binning", "floor", "iou", "interval", "average")
_KEYS = {
    *["resamples", "rows", "columns", "metric", "file", "view", "shown", "side"],
    *["step", "plan", "relation", "by", "model"],
    *OF_SAMPLES,
    *_OF_CALIBRATION,
    *_DEPENDENTS,
    *(key for keys in _DEPENDENTS.values() for key in keys),
}


def _kept() -> dict[str, str]:
    kept: dict[str, str] = st.session_state.setdefault("choices", {})
    return kept


def sync_with_url() -> None:
    """Adopt what the URL says, and put back what a change of page cleared from it."""
    _kept().update({key: value for key, value in st.query_params.items() if key in _KEYS})
    if any(key not in st.query_params for key in _kept()):
        st.query_params.update(_kept())


def get(key: str) -> str | None:
    return _kept().get(key)


def keep(key: str, value: object) -> None:
    if value is None:
        _kept().pop(key, None)
        st.query_params.pop(key, None)
    elif get(key) != str(value):
        _kept()[key] = st.query_params[key] = str(value)


def change(key: str, value: object) -> None:
    keep(key, value)
    for dependent in _DEPENDENTS.get(key, []):
        change(dependent, None)


def reset() -> None:
    """Start afresh, as on moving to another workspace."""
    st.session_state.clear()
    st.query_params.clear()


def select(label: str, key: str, options: Mapping[str, str], default: str, **more: Any) -> str:
    """A selectbox over `options`, which maps values to their labels."""
    return _one_of(st.selectbox, label, key, options, default, **more)


def segments(label: str, key: str, options: Mapping[str, str], default: str) -> str:
    """The same as a row of buttons, whose labels are Markdown."""
    hidden = {"required": True, "label_visibility": "collapsed"}
    return _one_of(st.segmented_control, label, key, options, default, **hidden)


def text(label: str, key: str, **more: Any) -> str:
    keep(key, get(key) or None)
    st.session_state[f"choice-{key}"] = typed = get(key) or ""
    st.text_input(label, key=f"choice-{key}", on_change=_adopt(key), **more)
    return typed


def _one_of(
    widget: Any, label: str, key: str, options: Mapping[str, str], default: str, **more: Any
) -> str:
    if get(key) not in options:
        if get(key) is not None:
            change(key, None)
        keep(key, default if key in _MOVING_DEFAULTS else None)
    st.session_state[f"choice-{key}"] = chosen = _kept().get(key, default)
    widget(
        label,
        list(options),
        format_func=options.__getitem__,
        key=f"choice-{key}",
        on_change=_adopt(key),
        **more,
    )
    return chosen


def number(label: str, key: str, *, low: float, high: float, **more: Any) -> float | None:
    """A number that may be left empty. One that a URL has out of range is dropped."""
    try:
        value = float(get(key) or math.nan)
    except ValueError:
        value = math.nan
    chosen = type(low)(value) if low <= value <= high else None
    keep(key, chosen)
    st.session_state[f"choice-{key}"] = chosen
    st.number_input(
        label, low, high, value=None, key=f"choice-{key}", on_change=_adopt(key), **more
    )
    return chosen


def _adopt(key: str) -> Callable[[], None]:
    return lambda: change(key, st.session_state[f"choice-{key}"])
