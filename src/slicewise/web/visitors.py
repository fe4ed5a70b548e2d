"""Who is signed in. A sign-in is one browser's use of a token, from the form until Sign out."""

import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from slicewise.web.policy import policy

_COOKIE = re.compile(r"(?P<id>[0-9a-f]{32})\.(?P<token>.+)")


@dataclass(frozen=True, kw_only=True)
class SignIn:
    """The credentials that a request presents, which may be invalid."""

    token: str = field(default="", repr=False)
    id: str = ""  # empty for a program, which sends its token with each request

    @classmethod
    def begin(cls, token: str) -> "SignIn":
        """Start a browser's sign-in with a token, under a new random id."""
        return cls(token=token, id=secrets.token_hex(16))

    @classmethod
    def of(cls, headers: Mapping[str, str], cookies: Mapping[str, str]) -> "SignIn":
        """Read a program's token from the headers, or else a browser's sign-in from its cookie."""
        kind, _, token = headers.get("authorization", "").partition(" ")
        if kind.lower() == "bearer":
            return cls(token=token)
        found = _COOKIE.fullmatch(cookies.get(policy().cookie, ""))
        return cls(**found.groupdict()) if found else cls()

    @property
    def cookie(self) -> str:
        """The value of the cookie that holds this sign-in."""
        return f"{self.id}.{self.token}"


class SignIns:
    """The sign-ins that have ended, and the one that each tab was opened under.

    An open tab keeps its connection when its browser's cookie is deleted, so the server must
    remember the end. Memory is enough for that, since no connection outlives the process.
    """

    def __init__(self) -> None:
        self._ended: set[str] = set()
        self._of_session: dict[str, SignIn] = {}

    def name_of(self, visitor: SignIn) -> str | None:
        """Return the token's name. None if it is unknown or revoked, or the sign-in has ended."""
        if not visitor.token or self.has_ended(visitor):
            return None
        return policy().workspace.tokens.name_of(visitor.token)

    def has_ended(self, visitor: SignIn) -> bool:
        """Return whether this browser has signed out."""
        return visitor.id in self._ended

    def end(self, visitor: SignIn) -> None:
        """End a browser's sign-in. Its token still works elsewhere."""
        if visitor.id and self.name_of(visitor) is not None:
            self._ended.add(visitor.id)

    def bind(self, session_id: str, visitor: SignIn) -> SignIn:
        """Return the sign-in of a Streamlit session, which is the first that it was seen with."""
        if visitor.token:  # a session shows none while it is disconnected
            self._of_session.setdefault(session_id, visitor)
        return self._of_session.get(session_id, visitor)

    def may_resume(self, visitor: SignIn, session_ids: Iterable[str]) -> bool:
        """Whether none of these sessions belongs to another sign-in."""
        return all(self._of_session.get(each, visitor) == visitor for each in session_ids)


sign_ins = SignIns()
