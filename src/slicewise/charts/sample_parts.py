"""Pictures and timelines of the parts of a sample from the Python SDK, with their annotations."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import PAPER, Canvas, Mark, Photo, window_on
from slicewise.core.errors import SlicewiseError, reason_of
from slicewise.core.model.python_objects import KIND, ROLE, SHAPES, Described, Part, label_of
from slicewise.core.model.shapes import Rle
from slicewise.core.readers.images.image_files import mask_in, overlay_in, upright
from slicewise.core.readers.images.locators import Locators

_MOST_MARKS, _MOST_MASKS, _MOST_TILES, _GAP = 60, 4, 6, 4
_MOST_SEGMENTS, _MOST_ROWS, _OVERLAY_OPACITY = 600, 24, 0.6

Layer = tuple[Sequence[Described], str]  # some annotations, and their colour


class Panel:
    """One image of a sample, read once and then drawn with any layers of annotations.

    Args:
        locators: Where the image and any masks are.
        part: The part of the sample that names the image.
        side: About how many pixels are needed along a side, so that a large image decodes quickly.
    """

    def __init__(self, locators: Locators, part: Part, side: int) -> None:
        self._locators, self.part = locators, part
        try:
            with locators.open_locator(part.content) as stream:
                image, size = upright(stream, labelled_as=None, scale=1, side=side)
            self.photo = Photo(image=image, size=size)
        except SlicewiseError as error:
            self.photo = Photo(image=None, size=(0, 0), remark=reason_of(error))

    def drawn(self, layers: Sequence[Layer], size: tuple[int, int], *, text: int = 20) -> Canvas:
        """Return a canvas of a size with the layers drawn on the image, in the font size `text`.

        Of several layers, the first is the ground truth, and is dashed. A mask with transparency
        keeps its own colours only in a single layer, since several would hide each other.
        """
        photo = self.photo
        if len(layers) == 1:
            photo, others = self._with_overlays(layers[0][0])
            layers = [(others, layers[0][1])]
        marks = [
            replace(
                mark,
                colour=colour,
                dashed=at == 0 and len(layers) > 1,
                text_at="bottom" if at else "top",
            )
            for at, (annotations, colour) in enumerate(layers)
            for mark in self._marks(annotations)
        ]
        if not photo.size[0]:
            reach = (
                np.reshape([m.box for m in marks], (-1, 2, 2)).sum(axis=1).max(axis=0, initial=1)
            )
            photo = replace(photo, size=tuple(1.1 * reach))
        return Canvas(photo, window_on(photo, None, size[0] / size[1]), size, text).draw(marks)

    def _with_overlays(self, annotations: Sequence[Described]) -> tuple[Photo, list[Described]]:
        """Return the photo with any transparent masks laid over it, and the other annotations."""
        image, others = self.photo.image, list(annotations)
        bitmaps = [each for each in annotations if each[KIND] == "Mask" and "labels" not in each]
        for each in bitmaps[:_MOST_MASKS] if image else ():
            with suppress(SlicewiseError), self._locators.open_locator(each["locator"]) as stream:
                if image and (overlay := overlay_in(stream, image.size)):
                    alpha = overlay.getchannel("A").point(lambda v: round(v * _OVERLAY_OPACITY))
                    image = Image.composite(overlay.convert("RGB"), image, alpha)
                    others.remove(each)
        return replace(self.photo, image=image), others

    def _marks(self, annotations: Sequence[Described]) -> Iterator[Mark]:
        masks = [each for each in annotations if each[KIND] == "Mask"][:_MOST_MASKS]
        for each in [each for each in annotations if each[KIND] in SHAPES][:_MOST_MARKS]:
            with suppress(KeyError, TypeError, ValueError):  # a user's subclass may hold anything
                yield _shape(each)
        if not self.photo.image:
            return
        for each in masks:
            with suppress(SlicewiseError), self._locators.open_locator(each["locator"]) as stream:
                pixels = mask_in(stream, (int(self.photo.size[0]), int(self.photo.size[1])))
                yield from _regions(pixels, each)


def _shape(annotation: Described) -> Mark:
    kind, is_box = annotation[KIND], annotation[KIND] == "BoundingBox"
    given = [annotation["top_left"], annotation["bottom_right"]] if is_box else annotation["points"]
    points = np.array(given, dtype=float)[:, :2] if len(given) else np.zeros(0)
    if not np.isfinite(points).all():
        raise ValueError("a point is not finite")
    low, high = points.min(axis=0), points.max(axis=0)
    mark = Mark(box=(*low, *(high - low)), colour="", text=label_of(annotation))
    if is_box:
        return mark
    joined = {"Keypoints": 0, "Polyline": len(points) - 1, "Polygon": len(points)}[kind]
    bones = [(at, (at + 1) % len(points)) for at in range(joined)]
    return replace(mark, points=points, bones=bones, boxed=False, dotted=not joined)


def _regions(pixels: Any, annotation: Described) -> Iterator[Mark]:
    from pycocotools.mask import encode, toBbox

    named = {
        label_of({**annotation, "label": name}): pixels == int(value)
        for value, name in annotation.get("labels", {}).items()
    }
    for name, region in list((named or {label_of(annotation): pixels > 0}).items())[:_MOST_MARKS]:
        if region.any():
            encoded = encode(np.asfortranarray(region, dtype=np.uint8))
            mask: Rle = {"size": encoded["size"], "counts": encoded["counts"].decode()}
            yield Mark(
                box=tuple(toBbox(encoded).tolist()), colour="", text=name, mask=mask, boxed=False
            )


def contact_sheet(
    panels: Sequence[tuple[Panel, Sequence[Layer]]], size: tuple[int, int]
) -> Image.Image:
    """Return one image of a size with a tile for each of the first six panels and its layers.

    Each tile is named if there are several.
    """
    shown = panels[:_MOST_TILES]
    across = min(len(shown), 2 if len(shown) < 5 else 3)
    counts = across, ceil(len(shown) / across)
    wide, tall = ((side - _GAP * (n - 1)) // n for side, n in zip(size, counts, strict=True))
    sheet = Image.new("RGB", size, PAPER)
    for at, (panel, layers) in enumerate(shown):
        canvas = panel.drawn(layers, (wide, tall), text=20 if across == 1 else 15)
        if len(shown) > 1:
            canvas.write(panel.part.name, PAPER, 0, 0)
        sheet.paste(canvas.image, (at % across * (wide + _GAP), at // across * (tall + _GAP)))
    return sheet


def as_jpeg(image: Image.Image) -> bytes:
    """Encode an image as JPEG, without the chroma subsampling that blurs thin coloured lines."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()


def timeline(layers: Sequence[Layer], names: Sequence[str]) -> alt.LayerChart | None:
    """Draw the time segments of each named layer, or return None if there are none.

    A layer has a row for each `group` of its segments, such as a speaker, and for each field of an
    evaluator's results.
    """
    rows = pd.DataFrame(
        [
            (side, _row_name(side, each), each.get("start"), each.get("end"), _caption(each))
            for side, (annotations, _) in zip(names, layers, strict=True)
            for each in [a for a in annotations if a[KIND] == "TimeSegment"][:_MOST_SEGMENTS]
        ],
        columns=["side", "row", "start", "end", "label"],
    )
    if rows.empty:
        return None
    if rows["row"].nunique() > _MOST_ROWS:
        rows["row"] = rows["side"]
    order = [row for s in names for row in sorted(set(rows["row"][rows["side"] == s])) or [s]]
    colours = alt.Scale(domain=list(names), range=[colour for _, colour in layers])
    base = alt.Chart(rows).encode(
        y=alt.Y("row:N", title=None, scale=alt.Scale(domain=order), axis=alt.Axis(labelLimit=320)),
        x=alt.X("start:Q", title="Seconds", scale=alt.Scale(zero=True)),
        tooltip=["label:N", "start:Q", "end:Q"],
    )
    bars = base.mark_bar(opacity=0.6, size=20, stroke="white").encode(
        x2="end:Q", color=alt.Color("side:N", scale=colours, legend=None)
    )
    # A label is cut short where the next segment of its row starts. The tooltip has all of it.
    starts = pd.to_numeric(rows["start"], errors="coerce").sort_values()
    following = starts.groupby(rows["row"]).shift(-1).fillna(np.inf)
    room = alt.expr("max(min(scale('x', datum.following), width) - scale('x', datum.start) - 8, 1)")
    words = base.properties(data=rows.assign(following=following.clip(upper=1e9))).mark_text(
        align="left", dx=4, color="#1b2430", limit=room
    )
    layer = [bars, words.encode(text="label:N")]
    return alt.LayerChart(layer=layer, height=30 * len(order) + 70)


def _row_name(side: str, segment: Described) -> str:
    parts = side, segment.get(ROLE), segment.get("group")
    return " · ".join(str(each) for each in parts if each is not None)


def _caption(segment: Described) -> str:
    return label_of({name: each for name, each in segment.items() if name != ROLE})
