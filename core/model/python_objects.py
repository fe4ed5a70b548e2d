"""Samples, ground truths and inferences from Python, as the plain JSON that they are stored in.

A dataclass is an object with "$class". One built on a known type has "$kind" too, which is all that
the app needs to show it, so it never imports the user's code.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from slicewise.core.phrases import counted

CLASS, KIND = "$class", "$kind"
MEDIA = ("Image", "Video", "Text", "Document")
ANNOTATIONS = ("BoundingBox", "Polygon", "Polyline", "Keypoints", "Mask", "Label", "TimeSegment")

Described = Mapping[str, Any]
Place = tuple[str, ...]  # the names of the fields that lead to something


@dataclass(frozen=True, slots=True)
class Part:
    """One image, video, text or document of a sample."""

    place: Place
    kind: str
    content: str  # its locator, or its text

    @property
    def name(self) -> str:
        """The dotted path to the part, which is empty if it is the whole sample."""
        return ".".join(self.place)


def fields_of(value: Described) -> Iterator[tuple[str, Any]]:
    """Yield the names and values of an object's fields, without its class and kind tags."""
    return ((name, each) for name, each in value.items() if name not in (CLASS, KIND))


def _objects_of_kind(
    value: Any, kinds: tuple[str, ...], place: Place
) -> Iterator[tuple[Place, Described]]:
    """Yield each nested object of one of these kinds, with the path to it."""
    if isinstance(value, list):
        for at, each in enumerate(value):
            if isinstance(each, list | dict):
                yield from _objects_of_kind(each, kinds, (*place, str(at)))
    elif isinstance(value, dict):
        if value.get(KIND) in kinds:
            yield place, value
        for name, each in fields_of(value):
            yield from _objects_of_kind(each, kinds, (*place, name))


def parts_of(sample: Described) -> list[Part]:
    """Return the images, videos, texts and documents in a sample.

    >>> image = {KIND: "Image", "locator": "a.jpg"}
    >>> [part.name for part in parts_of({"front": image, "rear": image})], parts_of(image)[0].name
    (['front', 'rear'], '')
    """
    return [
        Part(
            place,
            each[KIND],
            _without_surrogates(str(each["text" if each[KIND] == "Text" else "locator"])),
        )
        for place, each in _objects_of_kind(sample, MEDIA, ())
    ]


def annotations_by_part(value: Any, parts: list[Part]) -> list[list[Described]]:
    """Return the annotations in a ground truth or an inference, as a list for each part.

    An annotation belongs to the part whose path begins its own, or else to the sample's only part.
    Any other is left out.
    """
    found: list[list[Described]] = [[] for _ in parts]
    for place, annotation in _objects_of_kind(value, ANNOTATIONS, ()):
        under = [at for at, part in enumerate(parts) if place[: len(part.place)] == part.place]
        if under:
            found[under[-1]].append(annotation)
        elif len(parts) == 1:
            found[0].append(annotation)
    return found


def locators_in(value: Any) -> Iterator[str]:
    """Yield the path or URL of each image, video, document and mask in a value."""
    return (
        str(each["locator"])
        for _, each in _objects_of_kind(value, (*MEDIA, "Mask"), ())
        if "locator" in each
    )


def scalars(value: Described, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each number and text that is outside any list, with its dotted name after `prefix`.

    A `metadata` field adds nothing to the name. Annotations other than labels are skipped.
    """
    for name, each in value.items():
        if isinstance(each, dict):
            if each.get(KIND) in (None, "Label", *MEDIA):
                yield from scalars(each, prefix if name == "metadata" else f"{prefix}{name}.")
        elif not isinstance(each, list) and name not in (CLASS, KIND):
            yield prefix + name, _without_surrogates(each) if isinstance(each, str) else each


def in_words(value: Any, most: int = 200) -> str:
    """Summarise a value in at most `most` characters.

    >>> in_words({CLASS: "Truth", "label": "cat", "objects": [{KIND: "BoundingBox"}] * 2})
    'label: cat; objects: 2 items'
    """
    text = _without_surrogates(_words(value))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _without_surrogates(text: str) -> str:
    """Replace lone surrogates, which Python's strings can hold but tables and pages cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _words(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        if len(value) <= 8 and all(map(_is_brief, value)):
            return ", ".join(map(_words, value)) or "none"
        labels = Counter(each.get("label") if isinstance(each, dict) else None for each in value)
        if None in labels or len(labels) > 3:
            return counted(len(value), "item")
        return ", ".join(f"{count} {label}" for label, count in labels.items())
    if not isinstance(value, dict):
        return str(value)
    if value.get(KIND) in ANNOTATIONS:
        return label_of(value) or value[KIND]
    fields = [(name, each) for name, each in fields_of(value) if each is not None]
    if len(fields) == 1:
        return _words(fields[0][1])
    return "; ".join(f"{name}: {_words(each)}" for name, each in fields)


def _is_brief(value: Any) -> bool:
    return not isinstance(value, list | dict) or (
        isinstance(value, dict) and value.get(KIND) == "Label"
    )


def label_of(annotation: Described) -> str:
    """Return an annotation's caption: its label and its score, where it has them."""
    score = annotation.get("score", annotation.get("confidence"))
    scored = f"{score:.2f}" if isinstance(score, float | int) else ""
    return f"{annotation.get('label', '')} {scored}".strip()
