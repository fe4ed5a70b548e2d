"""Saying how two sets of rules differ, and merging two edits of the same rules."""

from collections.abc import Mapping
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.rules import Rules
from slicewise.core.rules.document import from_document

# The keys of a rules file, in words.
_PARTS = {
    "margin": "margin",
    "group_by": "grouping",
    "exact": "choice of exact tests",
    "samples": "choice of samples",
    "slice_by": "slices",
    "required": "required slices",
    "reference": "reference slices",
    "cases": "test cases",
    "must_pass": "must-pass samples",
    "margins": "further margins",
    "limits": "limits",
    "coverage": "coverage",
    "safeguards": "safeguards",
    "safeguard_width": "width of the safeguards",
    "accepted": "accepted losses",
}


def changes_in_words(usual: Rules, applied: Rules) -> str:
    """Return how some rules differ from the usual ones. It is empty if they do not.

    >>> changes_in_words(Rules(group_by="video"), Rules(margin=0.05, required=["Night"]))
    "margin 0.05 in place of 0.01; grouping none in place of 'video'; other required slices"
    """
    before, after, changes = usual.to_dict(), applied.to_dict(), []
    for key, words in _PARTS.items():
        if before.get(key) == after.get(key):
            continue
        if key in ("margin", "group_by", "safeguard_width"):
            old, new = (_value_in_words(getattr(each, key)) for each in (usual, applied))
            changes.append(f"{words} {new} in place of {old}")
        elif key == "safeguards":
            changes.append(f"safeguards {'on' if applied.safeguards else 'off'}")
        else:
            changes.append(f"other {words}")
    return "; ".join(changes)


def _value_in_words(value: float | str | None) -> str:
    if value is None:
        return "none"
    return quoted(value) if isinstance(value, str) else f"{value:g}"


def with_both_edits(original: Rules, saved: Rules, edited: Rules) -> Rules:
    """Return rules with the changes of two people who began from the same ones.

    Args:
        original: What both began from.
        saved: What the first has saved.
        edited: What the second wants to save.

    Raises:
        SlicewiseError: If both changed the same rule or test case, each in another way.
    """
    documents = [each.to_dict() for each in (original, saved, edited)]
    merged = {}
    for key, words in _PARTS.items():
        if key in ("cases", "must_pass"):
            cases: list[Mapping[str, Any]] = [each.get(key, {}) for each in documents]
            merged[key] = {
                name: chosen
                for name in {**cases[2], **cases[1]}
                if (chosen := _either(f"test case {quoted(name)}", *(c.get(name) for c in cases)))
            }
        elif (chosen := _either(words, *(each.get(key) for each in documents))) is not None:
            merged[key] = chosen
    return from_document(merged)


def _either(words: str, original: Any, saved: Any, edited: Any) -> Any:
    if original not in (saved, edited) and saved != edited:
        raise SlicewiseError(
            f"Someone else has changed the {words} meanwhile, in another way, so nothing is saved. "
            "Load their version, and make your edit again."
        )
    return saved if edited == original else edited
