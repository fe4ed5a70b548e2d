"""An output image beside the reference's, with zoom, a wipe and a difference map."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from PIL.Image import Image
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts import output_images as pictures
from slicewise.core.batches.file_differences import PixelDifference
from slicewise.core.readers.images.image_files import values_in
from slicewise.pages.widgets import choices

_VIEWS = {"sides": "Side by side", "wipe": "Wipe", "difference": "Difference map"}
_ZOOMS, _PERCENTS = (1, 2, 4, 8, 16, 32), range(101)


# A stored file is named by its hash, so these cannot go stale.
@lru_cache(maxsize=2)
def _values(path: Path) -> np.ndarray:
    with path.open("rb") as stream:
        return values_in(stream)


@lru_cache(maxsize=1)
def _difference(old: Path, new: Path) -> PixelDifference:
    return PixelDifference.of(_values(old), _values(new))


def show_images(paths: Mapping[str, Path], first_column: int) -> None:
    """Draw one output image, or two in a view that compares them, with controls to zoom.

    Args:
        paths: Each image's file by its title, the reference's first.
        first_column: Which of two columns the first image goes in, counted from 0.
    """
    images, view = list(map(_values, paths.values())), "sides"
    is_pair = len(images) == 2
    is_alike = is_pair and images[0].shape[:2] == images[1].shape[:2]
    top = st.container()
    if is_pair:
        with top:
            view = choices.segments("View", "view", _VIEWS, view)
    place, controls = (
        (st.container(), st.columns(3)) if view == "sides" else _picture_beside_controls()
    )
    centre = _difference(*paths.values()).centre if is_alike else (0.5, 0.5)
    with controls[0]:
        zoom = _slide("Zoom", "zoom", _ZOOMS, 1, "x")
    aim: dict[str, Any] = {"disabled": zoom == 1, "help": "It starts at the largest difference."}
    with controls[1]:
        across = _slide("Across", "across", _PERCENTS, round(100 * centre[0]), "%", **aim)
    with controls[2]:
        down = _slide("Down", "down", _PERCENTS, round(100 * centre[1]), "%", **aim)
    window = pictures.Window(zoom, (across / 100, down / 100))
    if view == "sides":
        columns = place.columns(2)[first_column:]
        for column, image in zip(columns, pictures.as_shown(images, window), strict=False):
            with column:
                _show(image)
    elif view == "wipe":
        with controls[0]:
            line = _slide("Wipe", "wipe", _PERCENTS, 50, "%")
        controls[0].caption("The reference is left of the line, and this batch right of it.")
        old, new = pictures.as_shown(images, window)
        with place:
            _show(pictures.wiped(old, new, line / 100))
    else:
        difference = _difference(*paths.values())
        with place:
            _show(pictures.difference_map(difference, window))
        with controls[0]:
            _explain(difference)


def _slide(label: str, key: str, steps: Sequence[int], default: int, unit: str, **more: Any) -> int:
    """Draw a slider over `steps` whose value lives in the URL under `key`, and return the value."""
    chosen = next((step for step in steps if str(step) == choices.get(key)), default)
    st.session_state[widget := f"slide-{key}"] = chosen
    st.select_slider(
        label,
        steps,
        format_func=lambda step: f"{step}{unit}",
        key=widget,
        on_change=lambda: choices.keep(key, st.session_state[widget]),
        **more,
    )
    return chosen


def _picture_beside_controls() -> tuple[DeltaGenerator, list[DeltaGenerator]]:
    """Return a wide column for the picture, and a narrow one for all three controls."""
    picture, side = st.columns([2.2, 1], gap="medium")
    return picture, [side] * 3


def _explain(difference: PixelDifference) -> None:
    if not difference.changed:
        st.markdown("**No pixel differs.**")
        return
    st.markdown(
        f"**{difference.changed:,} of {difference.gaps.size:,} pixels differ**, by up to "
        f"{difference.largest:.4g} and by {difference.gaps.mean():.3g} on average."
    )
    st.image(pictures.as_png(pictures.heat_scale()), width="stretch", output_format="PNG")
    st.caption(
        f"From no difference to {difference.largest:.4g}, on a scale that favours small ones."
    )


def _show(image: Image) -> None:
    st.image(pictures.as_png(image), width="stretch", output_format="PNG")
