"""The app's charts and pictures as images that are embedded in the HTML report."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import pandas as pd
import vl_convert

from slicewise.charts.variant_panels import painter_for
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.items import Gallery, answer_text, gallery_of
from slicewise.core.model.conditions import Condition
from slicewise.core.model.dataset_columns import columns_of
from slicewise.report.tables import line

_LONGEST_LABEL = 70
_MOST_PICTURE_BYTES = 250_000
_LOOKS = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#e6e9ee",
        "labelColor": "#3d4756",
        "titleColor": "#3d4756",
        "titleFontWeight": "normal",
        "titleFontSize": 12,
    },
    "aria": False,
}


@dataclass(frozen=True, slots=True)
class Example:
    """One gallery item in the report.

    Attributes:
        title: Its class and sample.
        answers: Each model's answer, in words.
        picture: Its thumbnail as a data URL, if it has one.
        text: The sample's text, if it has any.
    """

    title: str
    answers: list[str]
    picture: str | None
    text: str


def chart_image(chart: alt.Chart | alt.LayerChart, width: int, height: int | None = None) -> str:
    """Render a chart as an SVG data URL, in the given width and its own or the given height.

    An SVG that is embedded as an image, and not as markup, can neither run nor fetch anything.
    """
    spec: dict[str, Any] = chart.to_dict() | {"width": width, "config": _LOOKS}
    spec["autosize"] = {"type": "fit", "contains": "padding"}
    spec["height"] = height or spec["height"]
    return _embedded("svg+xml", vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode())


def labelled(rows: pd.DataFrame, column: str = "slice") -> pd.DataFrame:
    """Return the rows with a column's values made into short, printable and distinct labels."""
    labels = pd.Series([line(each, _LONGEST_LABEL) for each in rows[column]], rows.index, "str")
    # Labels that are alike once they are cut differ by trailing spaces, which do not show.
    padding = labels.groupby(labels).cumcount().map(lambda repeats: " " * repeats)
    return rows.assign(**{column: labels + padding})


def examples(
    result: Evaluation | Comparison,
    on: Condition | None,
    kinds: Sequence[str],
    colours: Sequence[str],
    most: int,
) -> list[Example]:
    """Return the clearest gallery items of some kinds, each from a different sample.

    Args:
        result: The evaluation or comparison.
        on: The condition that the items must meet, or None.
        kinds: The kinds of item, such as "Broken". They are taken in the gallery's order.
        colours: Each model's colour.
        most: The most examples to return.
    """
    gallery = gallery_of(result, on)
    items = gallery.items[gallery.items["kind"].isin(kinds)].drop_duplicates("sample").head(most)
    return examples_of(gallery, items, colours)


def examples_of(gallery: Gallery, items: pd.DataFrame, colours: Sequence[str]) -> list[Example]:
    """Return some items of a gallery as examples, given each model's colour."""
    facts = columns_of(gallery.dataset)
    pictures: list[str | None] = [None] * len(items)
    is_of_images = gallery.changed is None or gallery.changed.plan.medium == "image"
    if facts.has_images and is_of_images and len(items):
        pictures = [
            None
            if each.remark or len(each.jpegs[0]) > _MOST_PICTURE_BYTES
            else _embedded("jpeg", each.jpegs[0])
            for each in painter_for(gallery, facts.locators, colours).thumbnails(items)
        ]
    return [
        Example(
            title=_title_of(gallery, item),
            answers=[line(answer_text(item, at), 40) for at in range(len(colours))],
            picture=picture,
            text=line(_text_of(gallery, item), 160),
        )
        for (_, item), picture in zip(items.iterrows(), pictures, strict=True)
    ]


def _title_of(gallery: Gallery, item: pd.Series) -> str:
    truth, name = line(item["class"], 30), line(gallery.name_of(item), 30)
    return f"{truth}, in sample {name}" if truth else f"Sample {name}"


def _text_of(gallery: Gallery, item: pd.Series) -> object:
    if (changed := gallery.changed) is None:
        return gallery.details(item).get(columns_of(gallery.dataset).text_column or "", "")
    is_image = changed.plan.medium == "image"
    return "" if is_image else changed.plan.changed(changed.variant(item["sample"]))


def _embedded(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"
