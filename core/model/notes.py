"""Notes that tell the user what was guessed, derived or left out, or puts a result in doubt."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from slicewise.core.messages import (
    Message,
    file_heading,
    hints_in,
    in_app,
    joined,
    reworded,
    without_hints,
)
from slicewise.core.phrases import lower_first

# info: how something was read. warning: worth a look, but the verdict stands.
# doubt: blocks a pass. confirmed: a doubt that someone has settled.
Level = Literal["info", "warning", "doubt", "confirmed"]

# The key of a doubt about a test case or a slice is this prefix, followed by its name.
CASE_DOUBT = "case="
# The keys of doubts that say that a result is not the current one. Nobody can confirm those.
OLD_RULES, OLD_TRUTH, OLD_INFERENCES = OUT_OF_DATE = ("old-rules", "old-truth", "old-inferences")

_FIELDS = ("level", "finding", "remedy", "key", "file")
# The parts that may mention an option, each with the key that stores its wording for the app.
_APP_KEYS = {"finding": "finding_in_app", "remedy": "remedy_in_app"}


class Note(Message):
    """A message of one line for the user. It is a string, with its parts as attributes.

    Attributes:
        level: How much it matters. A `doubt` blocks a pass until it is confirmed.
        finding: What was seen, in whole sentences.
        remedy: What to do about it. For a confirmed doubt, how it was confirmed.
        key: The kind of doubt, such as `box-format`. Confirmations refer to it.
        file: The file that it is about, if any.

    >>> Note("It is empty.", level="doubt", remedy="Run it again.", key="empty", file="v1.json")
    'Warning: v1.json: it is empty. Run it again.'
    """

    level: Level
    finding: str
    remedy: str
    key: str
    file: str

    def __new__(
        cls, finding: str, *, level: Level = "info", remedy: str = "", key: str = "", file: str = ""
    ) -> Self:
        heading = "Warning: " if level in ("warning", "doubt") else ""
        line = heading + _sentences(file, finding, remedy)
        note = super().__new__(cls, line, in_app(line), without_hints(line), hints_in(line))
        note.level, note.finding, note.remedy = level, finding, remedy
        note.key, note.file = key, file
        return note

    @property
    def text(self) -> str:
        """The note without the word "Warning", for a place that marks warnings in its own way."""
        return _sentences(self.file, self.finding, self.remedy)

    @property
    def is_warning(self) -> bool:
        """Whether it is a warning or a doubt, which are both shown beside the result."""
        return self.level in ("warning", "doubt")

    def confirmed(self, how: str) -> "Note":
        """Return a note that confirms this doubt. `how` is a sentence that says who or what did."""
        return Note(self.finding, level="confirmed", remedy=how, key=self.key, file=self.file)

    def about(self, file: str) -> "Note":
        """Return a copy of this note that names the file, or the model, that it is about."""
        return Note(self.finding, level=self.level, remedy=self.remedy, key=self.key, file=file)

    def to_dict(self) -> dict[str, str]:
        """Return the note's attributes, and the app's wording of those in which it differs."""
        stored = {name: str(getattr(self, name)) for name in _FIELDS}
        for name, key in _APP_KEYS.items():
            if (wording := in_app(getattr(self, name))) != stored[name]:
                stored[key] = wording
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Return the note that `to_dict` gave. The app's wording is optional."""
        fields = dict(stored)
        for name, key in _APP_KEYS.items():
            if key in fields:
                fields[name] = Message(fields.get(name, ""), fields.pop(key))
        return cls(**fields)


def doubt(key: str, finding: str, remedy: str) -> Note:
    """Return a note that blocks a pass until it is confirmed. The arguments are as in `Note`."""
    return Note(finding, level="doubt", remedy=remedy, key=key)


def warning(finding: str, remedy: str = "") -> Note:
    """Return a note that is shown beside the verdict and does not change it."""
    return Note(finding, level="warning", remedy=remedy)


def with_statement(note: Note, is_stated: bool) -> list[Note]:
    """Return a list of a doubt, followed by its confirmation if `is_stated`.

    Args:
        note: A doubt about how a file was read.
        is_stated: Whether the user explicitly asked for that reading.
    """
    return [note, note.confirmed("That reading was stated.")] if is_stated else [note]


def as_notes(lines: Iterable[str]) -> list[Note]:
    """Return the distinct lines as notes. Plain text becomes a note of the level `info`."""
    return [line if isinstance(line, Note) else Note(line) for line in dict.fromkeys(lines)]


def confirmations_in(lines: Iterable[str]) -> list[Note]:
    """Return the notes that confirm a doubt."""
    return [note for note in as_notes(lines) if note.level == "confirmed"]


def unsettled(lines: Iterable[str]) -> list[Note]:
    """Return the warnings among some notes, and the doubts that none of them confirms."""
    notes = as_notes(lines)
    confirmed = {note.key for note in confirmations_in(notes)}
    return [note for note in notes if note.is_warning and note.key not in confirmed]


def with_notes_as_json(info: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of an `info` dict with its notes as plain JSON, for storage.

    A warning, a doubt, and any note with a key or with a wording for the app becomes a dict. Any
    other note becomes text.
    """
    if "notes" not in info:
        return dict(info)
    stored = [
        note.to_dict() if note.key or note.is_warning or note.in_app != note else str(note)
        for note in as_notes(info["notes"])
    ]
    return {**info, "notes": stored}


def with_notes_from_json(info: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a stored `info` dict with its notes as `Note` objects again."""
    if "notes" not in info:
        return dict(info)
    notes = [
        Note(each) if isinstance(each, str) else Note.from_dict(each) for each in info["notes"]
    ]
    return {**info, "notes": notes}


def _sentences(file: str, finding: str, remedy: str) -> str:
    if file:
        finding = file_heading(file) + reworded(finding, lower_first)
    return reworded(joined(" ", [finding, remedy]), str.rstrip)
