"""Adds `back_button.js` to the app's page, so that the browser's Back undoes one choice.

A script drawn by Streamlit would run too late, after the first screen has written its defaults.
"""

from collections.abc import Collection
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SCRIPT = b"<script>%s</script>" % Path(__file__).with_name("back_button.js").read_bytes()
# With these, the page would come packed, in part, or not at all.
_DROPPED_HEADERS = (b"accept-encoding", b"range", b"if-none-match", b"if-modified-since")


class BackButton:
    """Middleware that puts the script into the page that is served for each screen.

    Args:
        app: The app to wrap.
        screens: The last part of each screen's address. That of the first screen is empty.
    """

    def __init__(self, app: ASGIApp, screens: Collection[str]) -> None:
        self._app = app
        self._screens = screens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, and add the script to the answer if that is a screen's page."""
        if scope.get("method") != "GET" or scope["path"].rpartition("/")[2] not in self._screens:
            await self._app(scope, receive, send)
            return
        start: Message = {}
        pieces: list[bytes] = []

        async def send_with_script(message: Message) -> None:
            if message["type"] == "http.response.start" and _is_page(message):
                start.update(message)
            elif not start:
                await send(message)
            else:
                pieces.append(message.get("body", b""))
                if not message.get("more_body"):
                    page = b"".join(pieces).replace(b"</head>", _SCRIPT + b"</head>", 1)
                    MutableHeaders(scope=start)["content-length"] = str(len(page))
                    await send(start)
                    await send({"type": "http.response.body", "body": page})

        headers = [each for each in scope["headers"] if each[0] not in _DROPPED_HEADERS]
        await self._app({**scope, "headers": headers}, receive, send_with_script)


def _is_page(start: Message) -> bool:
    return MutableHeaders(scope=start).get("content-type", "").startswith("text/html")
