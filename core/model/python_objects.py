"""Samples, ground truths and inferences from Python, as the plain JSON that they are stored in.

A dataclass is an object with "$class". One built on a known type has "$kind" too, which is all that
the app needs to show it, so it never imports the user's code.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from slicewise.core.phrases import counted

CLASS, KIND = "$class", "$kind"
MEDIA = ("Image", "Video", "Audio", "Text", "Document")
ASSETS = ("ImageAsset", "VideoAsset", "AudioAsset", "PlainTextAsset", "DocumentAsset")
SHAPES = ("BoundingBox", "Polygon", "Polyline", "Keypoints")
ANNOTATIONS = (*SHAPES, "Mask", "Label", "TimeSegment", "TextSegment")
# The kinds of part that an annotation can be drawn on, where that is not an image.
_DRAWN_ON = {"TimeSegment": ("Video", "Audio"), "TextSegment": ("Text",), "Label": ()}
# Added to an annotation for drawing: the name of the field that it was found under, and a word for
# its caption where it is no plain answer, such as "FN" for a box that an evaluator says was missed.
FIELD, ROLE = "$field", "$role"

Described = Mapping[str, Any]
Place = tuple[str, ...]  # the names of the fields that lead to something


@dataclass(frozen=True, slots=True)
class Part:
    """One image, video, sound, text or document of a sample, or one asset."""

    place: Place
    kind: str
    content: str  # its locator, or its text
    fields: Described = field(default_factory=dict, compare=False)  # all that is stored of it

    @property
    def span(self) -> tuple[float | None, float | None]:
        """The seconds at which a clip starts and ends, where it says."""
        start, end = (self.fields.get(name) for name in ("start", "end"))
        return _seconds(start), _seconds(end)

    @property
    def name(self) -> str:
        """The dotted path to the part, which is empty if it is the whole sample."""
        return ".".join(self.place)


def _seconds(value: Any) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < 1e7 else None


def fields_of(value: Described) -> Iterator[tuple[str, Any]]:
    """Yield the names and values of an object's fields, without its class and kind tags."""
    return ((name, each) for name, each in value.items() if name not in (CLASS, KIND))


def _objects_of_kind(
    value: Any, kinds: tuple[str, ...], place: Place, outside: tuple[str, ...] = ()
) -> Iterator[tuple[Place, Described]]:
    """Yield each nested object of these kinds with its path, but none within an `outside` kind."""
    if isinstance(value, list):
        for at, each in enumerate(value):
            if isinstance(each, list | dict):
                yield from _objects_of_kind(each, kinds, (*place, str(at)), outside)
    elif isinstance(value, dict):
        if value.get(KIND) in kinds:
            yield place, value
        for name, each in () if value.get(KIND) in outside else fields_of(value):
            yield from _objects_of_kind(each, kinds, (*place, name), outside)


def parts_of(sample: Described) -> list[Part]:
    """Return the images, videos, sounds, texts and documents in a sample.

    >>> image = {KIND: "Image", "locator": "a.jpg"}
    >>> [part.name for part in parts_of({"front": image, "rear": image})], parts_of(image)[0].name
    (['front', 'rear'], '')
    """
    return [
        Part(
            place,
            each[KIND],
            _without_surrogates(str(each["text" if each[KIND] == "Text" else "locator"])),
            each,
        )
        for place, each in _objects_of_kind(sample, MEDIA, ())
    ]


def assets_of(value: Any) -> list[Part]:
    """Return the assets in a value, each as the kind of part that it is shown like."""
    return [
        Part(
            place,
            each[KIND].removesuffix("Asset"),
            _without_surrogates(str(each.get("locator"))),
            each,
        )
        for place, each in _objects_of_kind(value, ASSETS, (), ASSETS)
    ]


def annotations_in(value: Any) -> list[Described]:
    """Return the annotations in a value, other than those in its assets."""
    return [each for _, each in _objects_of_kind(value, ANNOTATIONS, (), ASSETS)]


def annotations_by_part(value: Any, parts: list[Part]) -> list[list[Described]]:
    """Return the annotations in a ground truth or an inference, as a list for each part.

    An annotation belongs to the part whose path begins its own, or else to the only part that it
    could be drawn on, such as the only image for a box. Any other is left out.
    """
    found: list[list[Described]] = [[] for _ in parts]
    for place, annotation in _objects_of_kind(value, ANNOTATIONS, (), ASSETS):
        kinds = _DRAWN_ON.get(annotation[KIND], ("Image",))
        fitting = [at for at, part in enumerate(parts) if part.kind in kinds]
        fitting = fitting or list(range(len(parts)))  # such as a label, or times in a document
        under = [at for at in fitting if place[: len(parts[at].place)] == parts[at].place]
        if under or len(fitting) == 1:
            name = next((each for each in place[::-1] if not each.isdecimal()), "")
            found[(under or fitting)[-1]].append({**annotation, FIELD: name})
    return found


def text_at(value: Any, name: str) -> str | None:
    """Return the text in a value's field, given its dotted name, or None if there is none."""
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if isinstance(value, dict):
        value = value.get("text", value.get("label"))
    return _without_surrogates(value) if isinstance(value, str) else None


def locators_in(value: Any) -> Iterator[str]:
    """Yield the path or URL of each image, video, sound, document, asset and mask in a value."""
    return (
        str(each["locator"])
        for _, each in _objects_of_kind(value, (*MEDIA, *ASSETS, "Mask"), ())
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
    if value.get(KIND) in ASSETS:
        return file_name(str(value.get("locator")))
    fields = [(name, each) for name, each in fields_of(value) if each is not None]
    if len(fields) == 1:
        return _words(fields[0][1])
    return "; ".join(f"{name}: {_words(each)}" for name, each in fields)


def file_name(locator: str) -> str:
    """Return the last part of a path or URL, without any query."""
    return locator.replace("\\", "/").partition("?")[0].rpartition("/")[2]


def _is_brief(value: Any) -> bool:
    return not isinstance(value, list | dict) or (
        isinstance(value, dict) and value.get(KIND) == "Label"
    )


def label_of(annotation: Described) -> str:
    """Return an annotation's caption: its role, its label and its score, where it has them."""
    score = annotation.get("score", annotation.get("confidence"))
    scored = f"{score:.2f}" if isinstance(score, float | int) else ""
    words = f"{annotation.get('label', '')} {scored}".strip()
    return ": ".join(filter(None, [annotation.get(ROLE), words]))
