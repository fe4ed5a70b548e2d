"""Widgets whose values live in the URL, so they survive a refresh, a change of page and sharing.

Streamlit's own binding to the URL drops a value that equals the widget's default. Our defaults
change with each new run, so a link must always name its runs.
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
# Changing a choice clears the choices that depend on it.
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
    """Return this session's choices, by key."""
    kept: dict[str, str] = st.session_state.setdefault("choices", {})
    return kept


def sync_with_url() -> None:
    """Read the choices from the URL, and write back those that a change of page cleared."""
    _kept().update({key: value for key, value in st.query_params.items() if key in _KEYS})
    if any(key not in st.query_params for key in _kept()):
        st.query_params.update(_kept())


def get(key: str) -> str | None:
    """Return the value of a choice, or None if it is not set."""
    return _kept().get(key)


def keep(key: str, value: object) -> None:
    """Store a choice as text in the session and the URL. A value of None removes it."""
    if value is None:
        _kept().pop(key, None)
        st.query_params.pop(key, None)
    elif get(key) != str(value):
        _kept()[key] = st.query_params[key] = str(value)


def change(key: str, value: object) -> None:
    """Store a choice as `keep` does, and clear the choices that depend on it."""
    keep(key, value)
    for dependent in _DEPENDENTS.get(key, []):
        change(dependent, None)


def reset() -> None:
    """Clear the whole session state and the URL, as when moving to another workspace."""
    st.session_state.clear()
    st.query_params.clear()


def select(label: str, key: str, options: Mapping[str, str], default: str, **more: Any) -> str:
    """Draw a selectbox whose value lives in the URL, and return the chosen value.

    Args:
        label: The widget's label.
        key: The name of the choice in the URL.
        options: The label of each value.
        default: The value to use if the URL has none of the options.
        **more: Passed to `st.selectbox`.
    """
    return _one_of(st.selectbox, label, key, options, default, **more)


def segments(label: str, key: str, options: Mapping[str, str], default: str) -> str:
    """Draw a choice as a row of buttons, and return the chosen value.

    The arguments are those of `select`, but the options' labels are read as Markdown.
    """
    hidden = {"required": True, "label_visibility": "collapsed"}
    return _one_of(st.segmented_control, label, key, options, default, **hidden)


def text(label: str, key: str, **more: Any) -> str:
    """Draw a text input whose value lives in the URL under `key`, and return the text."""
    keep(key, get(key) or None)
    st.session_state[f"choice-{key}"] = typed = get(key) or ""
    st.text_input(label, key=f"choice-{key}", on_change=_store_on_change(key), **more)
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
        on_change=_store_on_change(key),
        **more,
    )
    return chosen


def number(label: str, key: str, *, low: float, high: float, **more: Any) -> float | None:
    """Draw a number input whose value lives in the URL.

    Args:
        label: The widget's label.
        key: The name of the choice in the URL.
        low: The smallest value allowed. Its type, int or float, is that of the result.
        high: The largest value allowed.
        **more: Passed to `st.number_input`.

    Returns:
        The number, or None if the field is empty or the URL's value is invalid or out of range.
    """
    try:
        value = float(get(key) or math.nan)
    except ValueError:
        value = math.nan
    chosen = type(low)(value) if low <= value <= high else None
    keep(key, chosen)
    st.session_state[f"choice-{key}"] = chosen
    st.number_input(
        label, low, high, value=None, key=f"choice-{key}", on_change=_store_on_change(key), **more
    )
    return chosen


def _store_on_change(key: str) -> Callable[[], None]:
    """Return a callback that stores a widget's new value as the choice `key`."""
    return lambda: change(key, st.session_state[f"choice-{key}"])
