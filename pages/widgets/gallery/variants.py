"""Views of a robustness variant, with the original input beside the changed one."""

from typing import Any

import pandas as pd
import streamlit as st

from slicewise.core.model.conditions import value_text
from slicewise.core.robustness.analysis.variant_details import Shown
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain, word_diff

_LONGEST_ON_A_CARD, _LONGEST = 300, 5000


def show_change(viewer: Viewer, item: pd.Series) -> None:
    """Draw on a card how a variant's text or table row differs from the original."""
    assert viewer.gallery.changed is not None
    st.markdown(_in_words(viewer.gallery.changed.inputs(item["sample"]), _LONGEST_ON_A_CARD))


def show_up_close(viewer: Viewer, item: pd.Series, *, zoomed: bool) -> None:
    """Draw a variant's original and changed input, and whether each model kept the relation.

    Args:
        viewer: The viewer of a gallery of variants.
        item: The variant's row in the gallery.
        zoomed: Whether to crop images to the detection in question.
    """
    samples = viewer.gallery.changed
    assert samples is not None
    jpegs = []
    if samples.plan.medium == "image":
        panels = viewer.painter.detail(item, zoomed=zoomed)
        jpegs = panels.jpegs
        if panels.remark:
            st.warning(plain(panels.remark), icon=":material/hide_image:")
    else:
        st.container(border=True).markdown(_in_words(samples.inputs(item["sample"]), _LONGEST))
    if not samples.outputs.is_drawn:
        _show_pair(jpegs)
    for at, (name, answered) in enumerate(
        zip(viewer.names, samples.answers(item["sample"]), strict=True)
    ):
        badge = ":green-badge[kept]" if answered.passed else ":red-badge[violated]"
        words, case = plain(item[f"result {at}"]), answered.case
        if isinstance(case.expected, str) and " " in case.expected:
            words = word_diff(case.expected[:_LONGEST], str(case.actual)[:_LONGEST])
        st.markdown(f"{viewer.dot(at)} **{plain(name)}** {badge} {words}")
        if samples.outputs.is_drawn:
            _show_pair(jpegs[2 * at : 2 * at + 2])


def _show_pair(jpegs: list[bytes]) -> None:
    for column, jpeg, side in zip(st.columns(2), jpegs, ("Original", "Changed"), strict=False):
        column.image(jpeg, side, width="stretch")


def _in_words(shown: Shown, most: int) -> str:
    """Return the change to a text or a row as Markdown, from at most `most` characters."""
    if shown.original is None:
        return plain(shown.remark)
    if isinstance(shown.original, str):
        # A change of case or of spacing does not show in a diff of words.
        old, new = (text[:most] for text in (shown.original, shown.changed))
        if old.casefold().split() != new.casefold().split():
            return word_diff(old, new)
        return f":gray[{plain(old)}]  \n{plain(new.replace('  ', '␣␣'))}"
    cells = (
        f"{name}: {_cell(shown.original.get(name))} → {_cell(new)}"
        for name, new in shown.changed.items()
    )
    return plain("\n".join(cells)[:most])


def _cell(value: Any) -> str:
    return value_text(value) if isinstance(value, str | int | float | None) else str(value)
