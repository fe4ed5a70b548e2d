"""The table of built-in changes to an input, each with its name and its range of strengths."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import cos, sin, tau
from random import Random
from typing import Any, Literal

from slicewise.core.readers.images.image_files import Size
from slicewise.core.robustness.relations import image_changes, text_changes
from slicewise.core.robustness.relations.geometry import Flip, Geometry, Place, Resize, Turn
from slicewise.core.robustness.relations.row_changes import Column

Medium = Literal["image", "text", "row"]


@dataclass(frozen=True, slots=True)
class Draw:
    """The parameters for applying one change to one input.

    Attributes:
        strength: How strong the change is, or 0 for a change that has no strength.
        random: The source of random choices, seeded for this input.
        options: The relation's options, such as the terms to swap.
        column: For a change to a row, the values of the column that it changes.
    """

    strength: float
    random: Random
    options: Mapping[str, Any]
    column: Column | None = None


@dataclass(frozen=True, slots=True)
class Strength:
    """The scale on which a change's strength is given.

    Attributes:
        meaning: What the number measures, in words for users.
        usual: The default.
        least: The lowest strength that is allowed.
        most: The highest strength that is allowed.
        wording: A format string that shows a strength in a relation's name.
        is_whole: Whether it must be a whole number.
    """

    meaning: str
    usual: float
    least: float
    most: float
    wording: str
    is_whole: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    """One built-in way to change an input. It has either `move` or `alter`.

    Attributes:
        label: Its name, as a format string that the relation's options fill in.
        takes: The kind of input that it changes.
        strength: The scale of its strength, or None if it has none.
        move: For a change that moves pixels, returns the geometry for an image of a given size.
        alter: For any other change, returns the changed input.
    """

    label: str
    takes: Medium
    strength: Strength | None = None
    move: Callable[[Size, Draw], Geometry] | None = field(default=None, kw_only=True)
    alter: Callable[[Any, Draw], Any] | None = field(default=None, kw_only=True)


def _resized(size: Size, draw: Draw) -> Geometry:
    width, height = (max(round(side * draw.strength), 1) for side in size)
    return Resize(size, (width, height))


def _padded(size: Size, draw: Draw) -> Geometry:
    wider, taller = (max(round(side * draw.strength), 1) for side in size)
    left, top = (round(room * draw.random.random()) for room in (wider, taller))
    return Place(size, (size[0] + wider, size[1] + taller), (left, top))


def _shifted(size: Size, draw: Draw) -> Geometry:
    angle = tau * draw.random.random()
    x, y = cos(angle) * size[0], sin(angle) * size[1]
    reach = max(draw.strength, 1 / max(abs(x), abs(y)))  # a pixel at least
    return Place(size, size, (round(x * reach), round(y * reach)))


def _with_noise(image: Any, draw: Draw) -> Any:
    return image_changes.noisy(image, draw.strength, seed=int(draw.random.random() * 2**53))


def _with_terms_swapped(text: str, draw: Draw) -> str:
    return text_changes.with_terms_swapped(text, draw.options["pairs"], draw.strength, draw.random)


def _other_cell(row: Mapping[str, Any], draw: Draw) -> dict[str, Any]:
    """Return a copy of a row, with another value in the relation's column."""
    assert draw.column is not None
    name = draw.options["column"]
    return {**row, name: draw.column.other_than(row.get(name), draw.strength, draw.random)}


def _share(of: str, usual: float) -> Strength:
    """Return the scale of a strength that is a share of something, such as of the words."""
    return Strength(f"Share of the {of}", usual, 0.001, 1, "{:%}")


_DEVIATIONS = Strength("Standard deviations that a number moves", 1, 0.001, 100, "({:g} sd)")

CHANGES: Mapping[str, Change] = {
    "horizontal_flip": Change("horizontal flip", "image", move=lambda size, _: Flip(size, 0)),
    "vertical_flip": Change("vertical flip", "image", move=lambda size, _: Flip(size, 1)),
    "quarter_turn": Change(
        "quarter turn",
        "image",
        Strength("Quarters, counterclockwise", 1, 1, 3, "x{:g}", is_whole=True),
        move=lambda size, draw: Turn(size, int(draw.strength)),
    ),
    "resize": Change(
        "resize", "image", Strength("New size over old", 0.75, 0.05, 4, "to {:%}"), move=_resized
    ),
    "pad": Change(
        "padding",
        "image",
        Strength("Share of each side added", 0.1, 0.001, 2, "{:%}"),
        move=_padded,
    ),
    "shift": Change(
        "shift", "image", Strength("Share of the side", 0.05, 0.001, 0.5, "{:%}"), move=_shifted
    ),
    "brightness": Change(
        "brightness",
        "image",
        Strength("Gain in brightness", 0.2, -0.99, 10, "{:+%}"),
        alter=lambda image, draw: image_changes.brighter(image, draw.strength),
    ),
    "contrast": Change(
        "contrast",
        "image",
        Strength("Gain in contrast", -0.2, -0.99, 10, "{:+%}"),
        alter=lambda image, draw: image_changes.more_contrast(image, draw.strength),
    ),
    "blur": Change(
        "blur",
        "image",
        Strength("Gaussian sigma, in pixels", 1, 0.2, 50, "{:g} px"),
        alter=lambda image, draw: image_changes.blurred(image, draw.strength),
    ),
    "noise": Change(
        "noise",
        "image",
        Strength("Gaussian sigma, as a share of white", 0.02, 0.002, 1, "{:%}"),
        alter=_with_noise,
    ),
    "jpeg_quality": Change(
        "JPEG quality",
        "image",
        Strength("JPEG quality", 60, 1, 100, "{:g}", is_whole=True),
        alter=lambda image, draw: image_changes.compressed(image, int(draw.strength)),
    ),
    "letter_case": Change(
        "letter case",
        "text",
        _share("words", 1),
        alter=lambda text, draw: text_changes.other_case(text, draw.strength, draw.random),
    ),
    "spacing": Change(
        "spacing",
        "text",
        _share("gaps", 0.5),
        alter=lambda text, draw: text_changes.wider_gaps(text, draw.strength, draw.random),
    ),
    "typos": Change(
        "typos",
        "text",
        _share("longer words", 0.1),
        alter=lambda text, draw: text_changes.with_typos(text, draw.strength, draw.random),
    ),
    "swap_terms": Change(
        "swapped terms ({terms})",
        "text",
        _share("terms", 1),
        alter=_with_terms_swapped,
    ),
    "irrelevant_column": Change("{column} must not matter", "row", _DEVIATIONS, alter=_other_cell),
    "monotonic_column": Change("{column} may only {push}", "row", _DEVIATIONS, alter=_other_cell),
}
