"""An output image beside the reference's, with zoom, a wipe and a difference map."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import streamlit as st
from PIL.Image import Image
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts import output_images as pictures
from slicewise.core.batches.file_differences import PixelDifference
from slicewise.core.readers.images.image_files import values_in
from slicewise.pages.widgets import choices

_VIEWS = {"sides": "Side by side", "wipe": "Wipe", "difference": "Difference map"}


# A stored file is named by its hash, so these cannot go stale.
@lru_cache(maxsize=2)
def _values(path: Path) -> np.ndarray:
    with path.open("rb") as stream:
        return values_in(stream)


@lru_cache(maxsize=1)
def _difference(old: Path, new: Path) -> PixelDifference:
    return PixelDifference.of(_values(old), _values(new))


def show_images(paths: Mapping[str, Path]) -> None:
    """Draw one output image, or two in a view that compares them, with controls to zoom.

    Args:
        paths: Each image's file by its title, the reference's first.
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
    zoom = controls[0].select_slider(
        "Zoom", [1, 2, 4, 8, 16, 32], format_func="{}x".format, key="zoom"
    )
    across, down = (
        column.slider(
            label,
            0,
            100,
            round(100 * at),
            format="%d%%",
            disabled=zoom == 1,
            help="It starts at the largest difference.",
        )
        for column, label, at in zip(controls[1:], ("Across", "Down"), centre, strict=True)
    )
    window = pictures.Window(zoom, (across / 100, down / 100))
    if view == "sides":
        for column, image in zip(place.columns(2), pictures.as_shown(images, window), strict=False):
            with column:
                _show(image)
    elif view == "wipe":
        line = controls[0].slider("Wipe", 0, 100, 50, format="%d%%")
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
