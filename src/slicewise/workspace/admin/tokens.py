"""`workspace.tokens`: who may use a shared server."""

import hashlib
import secrets

from sqlmodel import col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import TokenRecord
from slicewise.core.phrases import quoted
from slicewise.db.tables import TokenRow
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.storage import Storage


class Tokens:
    """The named access tokens of a shared server. Only their hashes are stored."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self) -> list[TokenRecord]:
        """Return the record of every token, revoked ones included, oldest first."""
        with self._storage.reading() as session:
            return [
                TokenRecord(name=row.name, revoked=row.revoked, created_at=row.created_at)
                for row in session.exec(select(TokenRow).order_by(col(TokenRow.id)))
            ]

    def add(self, name: str) -> str:
        """Create a token and return its secret, which cannot be shown again.

        Args:
            name: Who or what the token is for. Decisions that are made with it carry this name.

        Raises:
            SlicewiseError: If the name is invalid or an active token has it. A revoked token's name
                may be reused.
        """
        token, name = f"sw_{secrets.token_urlsafe(32)}", checked_name(name, "token")
        with self._storage.writing() as session:
            row = session.exec(select(TokenRow).filter_by(name=name)).first()
            if row is not None and not row.revoked:
                raise SlicewiseError(f"There is a token {quoted(name)}. Revoke it, to replace it.")
            if row is not None:
                session.delete(row)
                session.flush()
            session.add(TokenRow(name=name, sha256=_hashed(token)))
        return token

    def revoke(self, name: str) -> None:
        """Stop accepting the token with this name.

        Raises:
            SlicewiseError: If there is no such token.
        """
        with self._storage.writing() as session:
            if (row := session.exec(select(TokenRow).filter_by(name=name)).first()) is None:
                raise SlicewiseError(
                    f"There is no token {quoted(name)}. `slicewise tokens` lists them."
                )
            row.revoked = True

    def name_of(self, token: str) -> str | None:
        """Return the name of the token with this secret, or None if it is unknown or revoked."""
        query = select(TokenRow.name).filter_by(sha256=_hashed(token), revoked=False)
        with self._storage.reading() as session:
            return session.exec(query).first()


def _hashed(token: str) -> str:
    """Return a token's SHA-256.

    Its 256 random bits cannot be guessed, so a slow hash would add nothing.
    """
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()
