"""The one check that every request meets first: its Host, its Origin, and its token.

Streamlit's own checks cover only the WebSocket, and ask an outside service for our address.
"""

import time
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slicewise.core.messages import option_hint
from slicewise.web import sign_in
from slicewise.web.policy import begin_sharing, is_loopback, policy
from slicewise.web.visitors import SignIn, sign_ins

_TRUSTED_SECONDS = 1  # a page asks for hundreds of files, so a token is not looked up for each
_POLICY_VIOLATION = 1008


class Guard:
    """ASGI middleware that refuses foreign hosts and origins, and requires a token when shared.

    It puts the token's name in an HTTP request's `scope["user"]`, or None if no sign-in is needed.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._policy = app, policy()
        self._name_at = lru_cache(maxsize=256)(lambda visitor, when: sign_ins.name_of(visitor))
        if self._policy.needs_sign_in:
            begin_sharing(self._policy)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        asked = HTTPConnection(scope)
        refusal = self._refusal(asked)
        if refusal is None and not self._policy.needs_sign_in:
            return await self._app({**scope, "user": None}, receive, send)
        visitor = SignIn.of(asked.headers, asked.cookies)
        if scope["type"] == "websocket":
            # Streamlit resumes the session that a tab names here, with all that its screen held.
            is_own = sign_ins.may_resume(visitor, scope.get("subprotocols", ()))
            if refusal or not is_own or sign_ins.name_of(visitor) is None:
                return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
            return await self._app(scope, _until_ended(visitor, receive, send), send)
        request = Request(scope, receive)
        if refusal is not None:
            response = refusal
        elif sign_in.is_filled_form(request):
            response = await sign_in.take_form(request)
        elif (name := self._name_for(request, visitor)) is None:
            response = sign_in.ask_for_token(request)
        else:
            return await self._app({**scope, "user": name}, receive, send)
        return await response(scope, receive, send)

    def _refusal(self, asked: HTTPConnection) -> Response | None:
        """Return an error response if the request's Host or Origin is foreign, or else None.

        An unshared server also refuses any connection that is not loopback. The Host check stops a
        web site from using its visitor's browser to reach a private server.
        """
        host, origin = asked.headers.get("host", ""), asked.headers.get("origin")
        ends = [(asked.scope.get(end) or ("",))[0] for end in ("server", "client")]
        try:
            is_ours = urlsplit(f"//{host}").hostname in {*self._policy.hosts, ends[0]}
            is_ours &= origin is None or urlsplit(origin).netloc.lower() == host.lower()
        except ValueError:
            is_ours = False
        if self._policy.needs_sign_in:
            words = (
                "This server does not answer to that name. Its operator can add it"
                + option_hint("--allow-host")
                + "."
            )
        else:
            is_ours &= all(map(is_loopback, ends))
            words = "Open Slicewise at localhost."
        return None if is_ours else PlainTextResponse(words, 400)

    def _name_for(self, request: Request, visitor: SignIn) -> str | None:
        """Return the name of the sender's token. A GET may use a look-up up to a second old."""
        if request.method != "GET" or sign_ins.has_ended(visitor):
            return sign_ins.name_of(visitor)
        return self._name_at(visitor, time.monotonic() // _TRUSTED_SECONDS)


def _until_ended(visitor: SignIn, receive: Receive, send: Send) -> Receive:
    """Check each message of an open tab, so that no click gets through once its sign-in ends."""

    async def checked() -> Message:
        message = await receive()
        if message["type"] != "websocket.receive" or sign_ins.name_of(visitor) is not None:
            return message
        await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}

    return checked
