"""The built-in relations, each as a function that returns a `Relation`.

A list of strengths makes a sweep, with one step for each. Every function raises `SlicewiseError`
for a strength out of range or a negative tolerance. docs/robustness.md says what the tolerance
means for each task.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import check_choice
from slicewise.core.phrases import quoted
from slicewise.core.robustness.relations.relation import Relation, Strengths, built_in

Pairs = Sequence[tuple[int, int]]


def horizontal_flip(
    *, swap: Pairs | None = None, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Mirror the image left to right. Detections must flip with it.

    Args:
        swap: The pairs of keypoints, counted from 0, that change sides. By default they follow from
            the ground truth's names, or from COCO's 17 keypoints.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("horizontal_flip", None, tolerance, seed, **_swap_option(swap))


def vertical_flip(
    *, swap: Pairs | None = None, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Mirror the image top to bottom. Detections must flip with it.

    This is a mirror too, so left and right keypoints swap.

    Args:
        swap: The pairs of keypoints, counted from 0, that change sides. By default they follow from
            the ground truth's names, or from COCO's 17 keypoints.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("vertical_flip", None, tolerance, seed, **_swap_option(swap))


def quarter_turn(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Rotate the image counterclockwise. Detections must turn with it.

    Args:
        strength: The number of quarter turns: 1 (the default), 2 or 3.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("quarter_turn", strength, tolerance, seed)


def resize(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Scale the image. Detections must scale with it.

    Args:
        strength: What both sides are multiplied by, from 0.05 to 4. The default is 0.75.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("resize", strength, tolerance, seed)


def pad(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Add a border around the image. Detections must move with the image.

    Args:
        strength: The share of each side that is added, split at random between its two ends. It
            runs from 0.001 to 2, and the default is 0.1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("pad", strength, tolerance, seed)


def shift(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Move the image in a random direction. Detections must move with it, unless it cuts them off.

    Args:
        strength: The distance, as a share of the side, from 0.001 to 0.5. The default is 0.05.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("shift", strength, tolerance, seed)


def brightness(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Make the image brighter or darker. The output must stay the same.

    Args:
        strength: The gain, from -0.99 to 10. The default, 0.2, is a fifth brighter, and -0.2 is a
            fifth darker.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("brightness", strength, tolerance, seed)


def contrast(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Raise or lower the image's contrast. The output must stay the same.

    Args:
        strength: The gain, from -0.99 to 10. The default, -0.2, is a fifth less contrast, and 0.2
            is a fifth more.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("contrast", strength, tolerance, seed)


def blur(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Apply a Gaussian blur to the image. The output must stay the same.

    Args:
        strength: The sigma in pixels, from 0.2 to 50. The default is 1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("blur", strength, tolerance, seed)


def noise(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Add Gaussian noise to the image. The output must stay the same.

    Args:
        strength: The sigma, where white is 1, from 0.002 to 1. The default is 0.02.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("noise", strength, tolerance, seed)


def jpeg_quality(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Compress the image as a JPEG and decode it again. The output must stay the same.

    Args:
        strength: The JPEG quality, a whole number from 1 to 100. The default is 60.
        tolerance: How far the output may differ. None gives the task's default.
        seed: Only changes the relation's name, since nothing in this change is random.
    """
    return built_in("jpeg_quality", strength, tolerance, seed)


def letter_case(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Put words in capitals, or in lower case if they are in capitals. The output must stay.

    Args:
        strength: The share of the words that change, from 0.001 to 1. The default is 1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("letter_case", strength, tolerance, seed)


def spacing(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Widen the gaps between words. The output must stay the same.

    Args:
        strength: The share of the gaps that get another space, from 0.001 to 1. The default is 0.5.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("spacing", strength, tolerance, seed)


def typos(
    strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Drop, double or swap a letter in some words. The output must stay the same.

    Args:
        strength: The share of the words of four letters or more that get a typo, from 0.001 to 1.
            The default is 0.1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("typos", strength, tolerance, seed)


def swap_terms(
    terms: Mapping[str, str] | Sequence[tuple[str, str]],
    strength: Strengths | None = None,
    *,
    tolerance: float | None = None,
    seed: int = 0,
) -> Relation:
    """Swap whole words or phrases both ways, keeping their capitals. The output must stay.

    Args:
        terms: The pairs to swap, such as `{"he": "she"}`.
        strength: The share of the occurrences that are swapped, from 0.001 to 1. The default is 1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.

    Raises:
        SlicewiseError: If `terms` is empty, or holds anything but pairs of texts that are not
            blank.
    """
    pairs = _pairs(list(terms.items()) if isinstance(terms, Mapping) else terms, str)
    if not pairs or not all(term.strip() for pair in pairs for term in pair):
        raise SlicewiseError('Give the terms to swap, such as {"he": "she", "Paris": "Lagos"}.')
    return built_in("swap_terms", strength, tolerance, seed, pairs=pairs)


def irrelevant_column(
    column: str, strength: Strengths | None = None, *, tolerance: float | None = None, seed: int = 0
) -> Relation:
    """Give a row another of a column's values. The output must stay the same.

    Args:
        column: The column that must not matter.
        strength: How many standard deviations a number moves, from 0.001 to 100. The default is 1.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
    """
    return built_in("irrelevant_column", strength, tolerance, seed, column=column)


def monotonic_column(
    column: str,
    strength: Strengths | None = None,
    *,
    direction: Literal["up", "down"] = "up",
    label: str | int = 1,
    tolerance: float | None = None,
    seed: int = 0,
) -> Relation:
    """Raise or lower the number in one column of a row. The output may only go one way with it.

    Args:
        column: The column to change, which must hold numbers.
        strength: How many standard deviations a number moves, from 0.001 to 100. The default is 1.
        direction: The way that the output may go as the column rises: "up" or "down".
        label: For a classifier, the label whose score is watched.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.

    Raises:
        SlicewiseError: If `direction` is neither "up" nor "down".
    """
    check_choice("direction", direction, ("up", "down"))
    options = {"column": column, "direction": direction, "label": str(label)}
    return built_in("monotonic_column", strength, tolerance, seed, **options)


def _swap_option(swap: Pairs | None) -> dict[str, Any]:
    if swap is None:
        return {}
    pairs = _pairs(swap, int)
    places = [place for pair in pairs for place in pair]
    if len(set(places)) < len(places) or min(places, default=0) < 0:
        raise SlicewiseError("Count the keypoints from 0, and put each in one pair at most.")
    return {"swap": pairs}


def _pairs(given: Any, kind: type) -> list[list[Any]]:
    """Return a list of pairs as lists, after checking that every member is a `kind`."""
    for pair in given if isinstance(given, list | tuple) else [given]:
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        if not is_pair or not all(isinstance(each, kind) for each in pair):
            raise SlicewiseError(f"Give a list of pairs of {kind.__name__}, not {quoted(given)}.")
    return [list(pair) for pair in given]
