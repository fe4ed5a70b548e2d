"""Upgrading what workspace format 0001 and bundle format 1 stored as text: their warnings."""

from typing import Any

_HEADING = "Warning: "
# Words that a warning of those formats holds, and the key of the doubt that it is now.
_DOUBTS = {
    "its boxes fit far better as": "box-format",
    "so they look like fractions": "box-format",
    "reach outside their images": "box-format",
    "its class numbers": "class-numbers",
    "its image numbers are moved": "image-numbers",
    "which the ground truth lacks, and never": "class-names",
    "most confident boxes lie on an object": "chance",
    "its scores rank impostors first": "score-direction",
    "If it is a distance": "score-direction",
    "equals the ground truth in every row": "copy-of-truth",
    "it holds no detections at all": "empty",
}
_HARMLESS = ("It takes that one's place", "cannot be read, such as", "only its boxes can be scored")


def upgraded_info(info: dict[str, Any]) -> dict[str, Any]:
    """Return a dataset's or an upload's `info` with each warning as a note that has a level."""
    if "notes" not in info:
        return info
    return info | {"notes": [_upgraded_note(line) for line in info["notes"]]}


def _upgraded_note(line: str) -> str | dict[str, str]:
    """Convert a warning's text to a note with a level. Other lines are returned unchanged."""
    if not line.startswith(_HEADING):
        return line
    finding = line.removeprefix(_HEADING)
    if any(words in finding for words in _HARMLESS):
        return {"level": "warning", "finding": finding}
    key = next((key for words, key in _DOUBTS.items() if words in finding), "reading")
    return {"level": "doubt", "finding": finding, "key": key}
