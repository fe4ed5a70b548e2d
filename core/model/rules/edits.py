"""Describing how two sets of rules differ, and merging two edits of the same rules."""

from dataclasses import fields
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.rules import CASE_KEYS, Rules, from_document
from slicewise.core.phrases import quoted


def changes_in_words(usual: Rules, applied: Rules) -> str:
    """Describe how the `applied` rules differ from the `usual` ones, or return "" if they do not.

    >>> changes_in_words(Rules(group_by="video"), Rules(margin=0.05, required=["Night"]))
    "margin 0.05 in place of 0.01; grouping none in place of 'video'; other required slices"
    """
    before, after = usual.to_dict(), applied.to_dict()
    changes = []
    for rule in fields(Rules):
        key, words = rule.name, rule.metadata["words"]
        if before.get(key) == after.get(key):
            continue
        if rule.type in (float, str | None, float | str | None):
            old, new = (_value_in_words(getattr(each, key)) for each in (usual, applied))
            changes.append(f"{words} {new} in place of {old}")
        elif rule.type is bool:
            changes.append(f"{words} {'on' if getattr(applied, key) else 'off'}")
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
    for rule in fields(Rules):
        if rule.name in CASE_KEYS:
            value = _merge_cases(*(each.get(rule.name, {}) for each in documents))
        else:
            value = _merge(rule.metadata["words"], *(each.get(rule.name) for each in documents))
        if value is not None:
            merged[rule.name] = value
    return from_document(merged)


def _merge_cases(
    original: dict[str, Any], saved: dict[str, Any], edited: dict[str, Any]
) -> dict[str, Any]:
    """Merge tables of test cases one case at a time, so that edits of different cases both hold."""
    merged = {}
    for name in edited | saved:
        versions = original.get(name), saved.get(name), edited.get(name)
        if case := _merge(f"test case {quoted(name)}", *versions):
            merged[name] = case
    return merged


def _merge(words: str, original: Any, saved: Any, edited: Any) -> Any:
    """Return whichever version of a value was changed. `words` names it if the two conflict."""
    if original not in (saved, edited) and saved != edited:
        raise SlicewiseError(
            f"Someone else has changed the {words} meanwhile, in another way, so nothing is saved. "
            "Load their version, and make your edit again."
        )
    return saved if edited == original else edited
