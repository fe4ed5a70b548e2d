"""Crediting what a bundle brings to the token that sent it, whatever names it holds."""

from datetime import UTC, datetime
from typing import Any

from sqlmodel import Session, select

from slicewise.core.model.notes import Note, with_statement
from slicewise.db.tables import BulkRow
from slicewise.workspace.sharing import contents as c


def sign(session: Session, contents: c.Contents, sender: str) -> None:
    """Put the sender's name on each decision and each confirmation of a doubt.

    Those that are here already keep their makers' names.
    """
    how = f"It was confirmed by {sender} on {datetime.now(UTC):%Y-%m-%d}."
    for dataset in contents.datasets:
        claims: set[str] = set()
        for data in [v.bulk for v in dataset.versions] + [r.bulk for r in dataset.revisions]:
            for note in filter(_names_someone, data.info["notes"]):
                here = session.exec(select(BulkRow.info).filter_by(digest=data.digest)).all()
                if not any(note in info.get("notes", ()) for info in here):
                    claims.add(str(note.get("remedy", "")))
                    note["remedy"] = how
                    note.pop("remedy_in_app", None)  # or the app would still show the claim
        for decision in dataset.decisions:
            decision.made_by = sender
            for claim in filter(None, claims):  # a verdict quotes the confirmations it rests on
                for part in decision.frozen.keys() & {"why", "checks"}:
                    decision.frozen[part] = _replaced(decision.frozen[part], claim, how)


def _names_someone(stored: str | c.Json) -> bool:
    """A reading that was stated with the upload settles a doubt too, and has no name on it."""
    if isinstance(stored, str) or stored.get("level") != "confirmed":
        return False
    note = Note.from_dict(stored)
    return note.remedy != with_statement(note, is_stated=True)[-1].remedy


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, old, new) for key, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, old, new) for each in value]
    return value.replace(old, new) if isinstance(value, str) else value
