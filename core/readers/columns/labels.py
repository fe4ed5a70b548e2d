"""Normalises class labels, so that different spellings of one class are treated as the same."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Ints, dictionary_encoded
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.spelling import spelling_key

_WHOLE_NUMBER = re.compile(r"(-?\d{1,15})(?:[.,]0+)?")
_FULL_STOP = re.compile(r"(?<=\w\w)\.$")  # as a language model ends its answer
_GAPS = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")  # between letters
_BOOLEANS = {"true": "1", "false": "0"}


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Return a label's normalised form, which is equal for all spellings of it.

    >>> {label_key(label) for label in ["1", "1.0", "True"]}, label_key(" Cat ")
    ({'1'}, 'cat')
    """
    key = _FULL_STOP.sub("", spelling_key(label))
    number = _WHOLE_NUMBER.fullmatch(key)
    return number[1] if number else _BOOLEANS.get(key, key)


def label_number(label: str) -> int | None:
    """Return the whole number that a label such as "3" or "3.0" stands for, or else None."""
    number = _WHOLE_NUMBER.fullmatch(label.strip())
    return int(number[1]) if number else None


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """Sort labels with the numbers first, by value, and then the others alphabetically.

    >>> in_natural_order(["10", "dog", "2", "Cat"])
    ['2', '10', 'Cat', 'dog']
    """
    return sorted(labels, key=lambda s: (label_number(s) is None, label_number(s), label_key(s)))


def distinct(cells: pa.Array) -> tuple[list[str], Ints]:
    """Return a column's distinct values, the commonest first, and each cell's index among them."""
    encoded = dictionary_encoded(cells)
    codes = encoded.indices.to_numpy()
    order = np.argsort(-np.bincount(codes), kind="stable")
    return encoded.dictionary.take(order).to_pylist(), np.argsort(order).astype(np.int32)[codes]


def translated(label: str, upload: Upload, *, also_called: str = "") -> str:
    """Apply the user's class mapping to a label, or if that lacks it, the class shift.

    Args:
        label: The label as the file has it.
        upload: The file's options, which hold the mapping and the shift.
        also_called: Another name to look up in the mapping, such as the class's id.
    """
    if upload.class_map:
        mapping = _mapping_by_key(tuple(upload.class_map.items()))
        if meant := mapping.get(label_key(label)) or mapping.get(label_key(also_called)):
            return meant
    number = label_number(label)
    if number is None or not upload.class_shift:
        return label
    return str(number + upload.class_shift)


@lru_cache(maxsize=4)
def _mapping_by_key(pairs: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {label_key(str(written)): str(meant) for written, meant in pairs}


def as_spelt_in(
    names: Sequence[str], labels: Sequence[str], findings: Findings | None
) -> list[str]:
    """Respell labels that differ from exactly one class in spaces, hyphens or underscores.

    Args:
        names: The ground truth's classes.
        labels: A model's labels.
        findings: Where the respelling is noted, if anywhere.

    Returns:
        One label for each of `labels`.

    >>> as_spelt_in(["tabby cat", "diningtable", "1"], ["tabby_cat", "Dining Table", "-1"], None)
    ['tabby cat', 'diningtable', '-1']
    """
    known, by_letters = Classes(names), defaultdict(list)
    for name in names:
        by_letters[_GAPS.sub("", label_key(name))].append(name)
    spelt = []
    for label in labels:
        alike = by_letters[_GAPS.sub("", label_key(label))] if known.find(label) is None else []
        spelt.append(alike[0] if len(alike) == 1 else label)
    if findings and (changed := [(a, b) for a, b in zip(labels, spelt, strict=True) if a != b]):
        more = ", and others alike" if len(changed) > 1 else ""
        findings.note(f"read the label {quoted(changed[0][0])} as {quoted(changed[0][1])}{more}.")
    return spelt


def class_map_hint(written: str, meant: str) -> str:
    """Return the hint at the class map from `written` to `meant`, quoted for a shell."""
    return option_hint("--class-map", shlex.quote(f"{written}={meant}"))


def doubt_class_names(extra: Sequence[str], unused: Sequence[str], findings: Findings) -> None:
    """Record a doubt that a model has other names for some of the ground truth's classes.

    Args:
        extra: The model's classes that the ground truth lacks, at least one.
        unused: The ground truth's classes that the model never predicts, at least one.
        findings: Where the doubt is recorded.
    """
    likeliest = get_close_matches(extra[0], unused, n=1, cutoff=0)[0]
    findings.doubt(
        "class-names",
        f"It names {examples(extra)}, which the ground truth lacks, and never {examples(unused)}.",
        "If they are the same classes, say which is which"
        + class_map_hint(extra[0], likeliest)
        + ".",
    )


class Classes:
    """A growing list of classes, in which a label is found under any of its spellings.

    Attributes:
        names: Each class, in the spelling in which it was first seen. Its index is its code.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._codes = {label_key(name): code for code, name in enumerate(self.names)}
        self._exact = {name: code for code, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, label: str) -> int | None:
        """Return the code of a label's class, or None. An exact spelling takes precedence."""
        return self._exact.get(label, self._codes.get(label_key(label)))

    def codes(self, labels: Sequence[str], findings: Findings | None = None) -> Ints:
        """Return each label's code, adding the classes that are new. An empty label gets -1.

        Labels that were matched under another spelling are noted in `findings`, if it is given.
        """
        codes = [self._code(label) if label else -1 for label in labels]
        respelt = [
            f"{quoted(label)} as {quoted(self.names[code])}"
            for label, code in zip(labels, codes, strict=True)
            if label and label != self.names[code]
        ]
        if findings and respelt:
            more = ", and others alike" if len(respelt) > 5 else ""
            findings.note(f"read the label {', '.join(respelt[:5])}{more}.")
        return np.array(codes, dtype=np.int32)

    def _code(self, label: str) -> int:
        code = self.find(label)
        if code is None:
            code = self._codes[label_key(label)] = len(self.names)
            self.names.append(label)
        return code
