"""Widgets whose values live in the URL, so they survive a refresh, a change of page and sharing.

The URL says what is shown, so a link or the browser's Back replaces every choice. Only the sidebar,
whose links name nothing, takes the session's choices along.

Streamlit's own binding to the URL drops a value that equals the widget's default. Our defaults
change with each new run, so a link must always name its runs.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer
from streamlit.runtime.scriptrunner import get_script_run_ctx

NONE = "none"  # as a baseline or a reference
OF_SAMPLES = (
    *["slice", "where", "show", "class", "error", "search", "least", "most", "whose"],
    *["side", "paired", "models", "area", "like", "evidence"],
)
_OF_COMPARE = ("classes", "case")
_OF_SLICES = (
    *["explore", "among", "searched", "condition", "tested"],
    *["gap", "gap_metric", "between", "dates", "time_metric", "period", "during", "outcomes"],
)
_OF_A_COMPARISON = (
    *["baseline", "candidate", "configuration", "truth"],
    *["primary", "margin", "group_by", "false_positive_cost", "miss_cost", "seed", "discover_by"],
)
_OF_RUNS = (
    *["against", "drawn", "recipe", "x", "y", "higher"],
    *["contenders", "cases", "order", "cells", "hidden"],
)
# Changing a choice clears the choices that depend on it.
_DEPENDENTS = {
    "demo": ["suite", "dataset", "batch", "model"],
    "dataset": ["suite", "edit", "edit_case"],
    "batch": ["reference", "input"],
    "input": ["across", "down"],
    "file": ["across", "down"],
    "suite": [*_OF_A_COMPARISON, *_OF_COMPARE, *_OF_SLICES, *OF_SAMPLES, *_OF_RUNS, "decision"],
    "explore": ["slice"],
    "gap": ["between"],
    "slice": ["where"],
    "area": ["like"],
    "side": ["paired", "whose"],
    "models": ["whose"],
    "baseline": ["baseline_threshold", "calibrated"],
    "candidate": ["candidate_threshold", "calibrated"],
}
# These say what is looked at, and links pass them on. The others are a screen's tab and filters.
_SELECTION = (
    *["demo", "dataset", "suite", "batch", "reference", "model"],
    *_OF_A_COMPARISON,
    *["baseline_threshold", "candidate_threshold", "resamples"],
)
_MOVING_DEFAULTS = ("dataset", "suite", "baseline", "candidate", "batch", "model")
_OF_CALIBRATION = ("slice", "bins", "binning", "floor", "iou", "interval", "average")
_KEYS = {
    *["worst", "every", "curve", "recalibrated", "method"],
    *["archived", "export", "delete", "setting", "zoom", "wipe"],
    *["tab", "rows", "columns", "metric", "file", "view", "shown"],
    *["step", "plan", "relation", "by", "depth", "make", "earlier_suites", "earlier_cases"],
    *_SELECTION,
    *_OF_CALIBRATION,
    *(key for keys in _DEPENDENTS.values() for key in keys),
}


def _kept() -> dict[str, str]:
    """Return this session's choices, by key."""
    kept: dict[str, str] = st.session_state.setdefault("choices", {})
    return kept


def _in_url() -> dict[str, str]:
    return {key: value for key, value in st.query_params.items() if key in _KEYS}


def _write_url() -> None:
    if _in_url() != _kept():
        st.query_params.from_dict(_kept())


def sync_with_url() -> None:
    """Take the choices from the URL. If the sidebar emptied it, write the session's back."""
    context = get_script_run_ctx()
    if (named := _in_url()) or (context is not None and context.is_history_navigation):
        st.session_state["choices"] = named
    else:
        _kept().pop("tab", None)
        _write_url()


def get(key: str) -> str | None:
    """Return the value of a choice, or None if it is not set."""
    return _kept().get(key)


def get_several(key: str) -> list[str]:
    """Return the values of a choice that holds several, such as that of a `multiselect`."""
    return [unquote(value) for value in (get(key) or "").split(",") if value]


def primary_among(keys: Collection[str], usual: str) -> str:
    """Return the primary metric that was chosen on a results screen if it is among `keys`."""
    chosen = get("primary")
    return chosen if chosen is not None and chosen in keys else usual


def slice_in_url() -> dict[str, Any]:
    """Return the choices that name the chosen slice, for a link that is to keep it."""
    return {"slice": get("slice"), "where": get("where")}


def url_name(label: str) -> str:
    """Return how the URL names a tab or a kind of sample.

    >>> url_name("Heat map")
    'heat-map'
    """
    return label.lower().replace(" ", "-")


def joined(values: Iterable[object]) -> str:
    """Return several values as one choice, in the form that `get_several` reads.

    >>> joined([3, "rain, at night"])
    '3,rain%2C at night'
    """
    return ",".join(str(value).replace("%", "%25").replace(",", "%2C") for value in values)


def keep(key: str, value: object) -> None:
    """Store a choice as text in the session and the URL. A value of None removes it."""
    _set(_kept(), key, value)
    _write_url()


def change(key: str, value: object) -> None:
    """Store a choice as `keep` does, and clear the choices that depend on it."""
    _clear_dependents(_kept(), key)
    keep(key, value)


def for_link(chosen: Mapping[str, object]) -> dict[str, str]:
    """Return the query parameters of a link: today's selection, changed by `chosen`.

    The tab and the filters of today are left out, and so is what depends on a choice in `chosen`.
    """
    query = {key: value for key, value in _kept().items() if key in _SELECTION}
    for key in chosen:
        _clear_dependents(query, key)
    for key, value in chosen.items():
        _set(query, key, value)
    return query


def _set(choices: dict[str, str], key: str, value: object) -> None:
    if key not in _KEYS:
        raise KeyError(f"{key!r} would not be read back from the URL. Add it to _KEYS.")
    if value is None:
        choices.pop(key, None)
    else:
        choices[key] = str(value)


def _clear_dependents(choices: dict[str, str], key: str) -> None:
    for dependent in _DEPENDENTS.get(key, []):
        choices.pop(dependent, None)
        _clear_dependents(choices, dependent)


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


def toggle(label: str, key: str, **more: Any) -> bool:
    """Draw a switch that is on when the URL has `key=1`, and return whether it is on."""
    st.session_state[f"choice-{key}"] = is_on = get(key) == "1"
    store = _store_on_change(key, lambda on: 1 if on else None)
    st.toggle(label, key=f"choice-{key}", on_change=store, **more)
    return is_on


def multiselect(
    label: str, key: str, options: Mapping[str, str], default: Sequence[str] = (), **more: Any
) -> list[str]:
    """Draw a multiselect whose values live in the URL, between commas, and return them.

    Args:
        label: The widget's label.
        key: The name of the choice in the URL.
        options: The label of each value. Other values in the URL are left out.
        default: The values to use if the URL lacks `key`.
        **more: Passed to `st.multiselect`.
    """
    named = default if get(key) is None else get_several(key)
    chosen = [value for value in dict.fromkeys(named) if value in options]
    st.session_state[f"choice-{key}"] = chosen
    st.multiselect(
        label,
        list(options),
        format_func=options.__getitem__,
        key=f"choice-{key}",
        on_change=_store_on_change(
            key, lambda values: joined(values) if values or default else None
        ),
        **more,
    )
    return chosen


def tabs(labels: Sequence[str]) -> Sequence[TabContainer]:
    """Draw a screen's tabs, and return them. Only the one named in the URL has `open` set.

    The URL names a tab by its label, in lower case and with hyphens, as in `tab=heat-map`.
    """
    by_name = {url_name(label): label for label in labels}
    if get("tab") not in by_name:
        keep("tab", None)
    st.session_state["choice-tab"] = by_name.get(get("tab") or "", labels[0])
    return st.tabs(labels, key="choice-tab", on_change=_store_on_change("tab", url_name))


def show_tabs(views: Mapping[str, Callable[[], object]]) -> None:
    """Draw `tabs` with the titles in `views`, and call only the open tab's function."""
    for tab, show in zip(tabs(list(views)), views.values(), strict=True):
        if tab.open:
            with tab:
                show()


def _store_on_change(
    key: str, as_choice: Callable[[Any], object] = lambda value: value
) -> Callable[[], None]:
    """Return a callback that stores a widget's new value, through `as_choice`, as choice `key`."""
    return lambda: change(key, as_choice(st.session_state[f"choice-{key}"]))
