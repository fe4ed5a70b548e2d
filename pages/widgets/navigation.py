"""The list of screens, and the links and buttons that lead from one to another."""

from pathlib import Path
from typing import NoReturn

import streamlit as st

from slicewise.core.model.conditions import Condition, key_of
from slicewise.core.model.records import BatchRecord
from slicewise.core.model.regions import abridged
from slicewise.pages.widgets import choices

SECTIONS = {
    "": ["home"],
    "Set up": ["models", "data", "suites", "runs"],
    "Results": ["compare", "slices", "calibration", "samples"],
    "More": ["robustness", "batches", "history", "workspace"],
}
_ICONS = {
    "home": "home",
    "models": "deployed_code",
    "data": "upload_file",
    "suites": "checklist",
    "runs": "play_circle",
    "compare": "compare_arrows",
    "slices": "splitscreen",
    "calibration": "show_chart",
    "samples": "photo_library",
    "robustness": "flip",
    "batches": "commit",
    "history": "history",
    "workspace": "database",
}


def page(name: str) -> st.Page:
    """Return the Streamlit page for a screen's name, such as "compare"."""
    return st.Page(
        Path(__file__).parents[1] / f"{name}.py",
        title=name.capitalize(),
        icon=f":material/{_ICONS[name]}:",
        default=name == "home",
    )


def link(name: str, label: str, **chosen: object) -> None:
    """Draw a link to the screen `name`.

    It passes on the selection, changed by `chosen`, and none of today's filters.
    """
    arrow, query = ":material/arrow_forward:", choices.for_link(chosen)
    st.page_link(page(name), label=label, icon=arrow, icon_position="right", query_params=query)


def go(name: str, **chosen: object) -> NoReturn:
    """Open the screen `name` now, as a click on a `link` with the same choices would."""
    st.switch_page(page(name), query_params=choices.for_link(chosen))


def samples_button(
    label: str,
    *,
    primary: bool = False,
    key: str = "",
    where: Condition | str | None = None,
    **filters: str | None,
) -> None:
    """Draw a button that opens the Samples screen with the given filters and no others.

    End the label with the count that it opens, as "(12)" or "40 samples". A test follows those.

    Args:
        label: The button's label.
        primary: Whether to draw it as a primary button.
        key: Tells apart buttons that have the same label.
        where: A condition that picks the samples, and overrides the `slice` filter. It may also be
            given with that filter, as `choices.slice_in_url` returns the two.
        **filters: Values for the choices in `choices.OF_SAMPLES`. `show` is a kind, as "Broken".
    """
    if st.button(
        label,
        f"samples-{key or label}",
        type="primary" if primary else "tertiary",
        icon=":material/photo_library:",
    ):
        if where is not None and not isinstance(where, str):
            filters["slice"], where = str(where), key_of(abridged(where)).decode()
        if kind := filters.get("show"):
            filters["show"] = choices.url_name(kind)
        go("samples", **filters, where=where)


def batch_button(label: str, record: BatchRecord) -> None:
    """Draw a button that opens the Batches screen on a batch."""
    if st.button(label, type="tertiary", icon=":material/commit:"):
        go("batches", batch=record.id)


def stop_empty(message: str, name: str, label: str) -> NoReturn:
    """Stop a screen that has nothing to show, with a message and a link to the screen `name`."""
    st.info(message)
    link(name, label)
    st.stop()
