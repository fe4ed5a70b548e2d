"""Only pages opened on this machine may talk to the app."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class LoopbackOnly:
    """Refuse a foreign Host, which is how a web site reaches loopback, and a foreign Origin.

    Streamlit checks the Origin too, but asks an outside service for our public address to do so.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_local(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = PlainTextResponse("Open Slicewise at localhost.", status_code=400)
            await refusal(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    addresses = (f"//{headers.get('host', '')}", headers.get("origin", "//localhost"))
    try:
        return all(urlsplit(address).hostname in _LOOPBACK for address in addresses)
    except ValueError:
        return False
