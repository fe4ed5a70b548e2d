"""Says when the URL names something that is gone, so that no screen shows another in its place."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace

# What each choice names. One that others depend on comes before them.
_NOUNS = {
    "dataset": "dataset",
    "suite": "suite",
    "candidate": "run",
    "baseline": "run",
    "models": "run",
    "against": "run",
    "plan": "dataset",
    "decision": "decision",
    "batch": "batch",
    "reference": "batch",
    "model": "model",
}
_OF_RESULTS = ("dataset", "suite", "candidate", "baseline")
_READ_BY = {
    "models": ("model",),
    "data": ("dataset",),
    "suites": ("dataset",),
    "runs": ("dataset", "suite", "against"),
    "compare": _OF_RESULTS,
    "slices": _OF_RESULTS,
    "calibration": _OF_RESULTS,
    "samples": (*_OF_RESULTS, "models"),
    "robustness": (*_OF_RESULTS, "plan"),
    "batches": ("batch", "reference"),
    "history": ("dataset", "suite", "decision"),
}


def stop_at_dead_link(screen: str) -> None:
    """If a choice that the screen reads names something that is gone, say so and stop the script.

    On the Workspace screen, where things are deleted, such choices are just forgotten.
    """
    if screen == "workspace":
        with suppress(SlicewiseError):  # that screen must open on a damaged workspace
            for key, value in _gone(_NOUNS):
                _forget(key, value)
        return
    for key, value in _gone(_READ_BY.get(screen, ())):
        noun = _NOUNS[key]
        name = value if value.isdecimal() and noun != "dataset" else quoted(value)
        st.title(screen.capitalize(), anchor=False)
        st.warning(
            f"**This link is to {noun} {plain(name)}, which is not in this workspace.** It was "
            f"deleted{' or renamed' if noun == 'dataset' else ''}, or the link is to another "
            "workspace.",
            icon=":material/link_off:",
        )
        st.button(f"Go on without that {noun}", on_click=_forget, args=(key, value))
        st.stop()


def _gone(keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the key and the value of each of these choices that names nothing."""
    known: dict[str, set[str]] = {}
    for key in keys:
        noun = _NOUNS[key]
        if key == "dataset" and "suite" in keys and choices.get("suite"):
            continue  # the suite says which dataset is meant, even if that was renamed
        for value in choices.get_several(key) if key == "models" else [choices.get(key)]:
            if not value or (value == choices.NONE and noun in ("run", "batch")):
                continue
            if noun not in known:
                known[noun] = _all_of(current_workspace(), noun)
            if value not in known[noun]:
                yield key, value


def _all_of(workspace: Workspace, noun: str) -> set[str]:
    """Return how the URL names each dataset, or each suite, and so on."""
    match noun:
        case "dataset":
            return {each.name for each in workspace.datasets.all()}
        case "suite":
            return {str(each.id) for each in workspace.suites.all(history=True)}
        case "run":
            return {str(each.id) for each in workspace.runs.all()}
        case "decision":
            return {str(each.id) for each in workspace.decisions.all()}
        case "batch":
            return {str(each.id) for each in workspace.batches.sharings()}
        case _:
            return {str(each.id) for each in workspace.models.all(archived=True)}


def _forget(key: str, value: str) -> None:
    if key == "models":
        others = [each for each in choices.get_several(key) if each != value]
        choices.keep(key, choices.joined(others) or None)
    else:
        choices.change(key, None)
