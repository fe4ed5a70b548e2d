"""Notes: what was guessed, derived or left out, and what puts a result in doubt."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from slicewise.core.phrases import lower_first

# info: how something was read. warning: worth a look, but the verdict stands.
# doubt: blocks a pass. confirmed: a doubt that someone has settled.
Level = Literal["info", "warning", "doubt", "confirmed"]

CASE_DOUBT = "case="  # and the name of a test case or a slice, is the key of a doubt about it
# The keys of doubts that say that a result is not the current one. Nobody can confirm those.
OLD_RULES, OLD_TRUTH, OLD_INFERENCES = OUT_OF_DATE = ("old-rules", "old-truth", "old-inferences")

_FIELDS = ("level", "finding", "remedy", "key", "file")


class Note(str):
    """One line for the user, which is also the text that it prints as.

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
        note = super().__new__(cls, heading + _sentences(file, finding, remedy))
        note.level, note.finding, note.remedy = level, finding, remedy
        note.key, note.file = key, file
        return note

    @property
    def text(self) -> str:
        """The note without the word "Warning", for a place that marks warnings in its own way."""
        return _sentences(self.file, self.finding, self.remedy)

    @property
    def is_warning(self) -> bool:
        """Whether it belongs beside the result, as warnings and doubts do."""
        return self.level in ("warning", "doubt")

    def confirmed(self, how: str) -> "Note":
        """Return the record that this doubt is settled. `how` is a sentence that says by whom."""
        return Note(self.finding, level="confirmed", remedy=how, key=self.key, file=self.file)

    def about(self, file: str) -> "Note":
        """Return the same note about a file, or a model."""
        return Note(self.finding, level=self.level, remedy=self.remedy, key=self.key, file=file)

    def to_dict(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in _FIELDS}


def doubt(key: str, finding: str, remedy: str) -> Note:
    """Return a note that blocks a pass."""
    return Note(finding, level="doubt", remedy=remedy, key=key)


def warning(finding: str, remedy: str = "") -> Note:
    """Return a note that is shown beside the verdict, and leaves it alone."""
    return Note(finding, level="warning", remedy=remedy)


def with_statement(note: Note, is_stated: bool) -> list[Note]:
    """Return a doubt, with its confirmation if the user has insisted on the doubted reading."""
    return [note, note.confirmed("That reading was stated.")] if is_stated else [note]


def as_notes(lines: Iterable[str]) -> list[Note]:
    """Return each line once, with plain text as a note of the level `info`."""
    return [line if isinstance(line, Note) else Note(line) for line in dict.fromkeys(lines)]


def confirmations_in(lines: Iterable[str]) -> list[Note]:
    return [note for note in as_notes(lines) if note.level == "confirmed"]


def unsettled(lines: Iterable[str]) -> list[Note]:
    """Return the warnings among some notes, and the doubts that none of them confirms."""
    notes = as_notes(lines)
    confirmed = {note.key for note in confirmations_in(notes)}
    return [note for note in notes if note.is_warning and note.key not in confirmed]


def with_notes_as_json(info: Mapping[str, Any]) -> dict[str, Any]:
    """Return some data's `info` as it is stored. A plain note is text, and any other an object."""
    if "notes" not in info:
        return dict(info)
    notes = as_notes(info["notes"])
    stored = [note.to_dict() if note.key or note.is_warning else str(note) for note in notes]
    return {**info, "notes": stored}


def with_notes_from_json(info: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `with_notes_as_json`."""
    if "notes" not in info:
        return dict(info)
    return {**info, "notes": [Note(n) if isinstance(n, str) else Note(**n) for n in info["notes"]]}


def _sentences(file: str, finding: str, remedy: str) -> str:
    if file:
        finding = f"{file}: {lower_first(finding)}"
    return f"{finding} {remedy}".rstrip()
