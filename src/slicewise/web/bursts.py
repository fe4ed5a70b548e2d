"""Sends a screen to the browser in a few bursts, so that the browser draws it fewer times.

Streamlit sends each element as soon as the script has made it, and the browser renders the whole
page again whenever some have arrived. That costs the browser more than the script costs the server.
"""

import asyncio
import time
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

LONGEST_HOLD = 0.4  # in seconds, so that a slow screen still appears piece by piece
_SHORTEST_HOLD = 0.03  # enough for what a script draws in one go
_LONGEST_URGENT = 1024  # in bytes; a longer message need not be parsed


class Bursts:
    """Middleware that holds a WebSocket's messages until a script starts, stops or shows a notice.

    Other bursts are `LONGEST_HOLD` apart, so what follows a long wait, as a verdict does, is hardly
    held at all. The order of the messages is kept.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on. A WebSocket's answers go through an outbox."""
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        outbox = _Outbox(send)
        try:
            await self._app(scope, receive, outbox.add)
        finally:
            outbox.stop_waiting()


class _Outbox:
    """The messages that are held for one browser tab."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._held: list[Message] = []
        self._sending = asyncio.Lock()
        self._timer: asyncio.Task[None] | None = None
        self._last_sent = time.monotonic()

    async def add(self, message: Message) -> None:
        self._held.append(message)
        if _is_urgent(message):
            async with self._sending:
                self.stop_waiting()  # with the lock held, the timer is not halfway through sending
                await self._send_all()
        elif self._timer is None:
            self._timer = asyncio.create_task(self._send_later())

    def stop_waiting(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    async def _send_later(self) -> None:
        await asyncio.sleep(max(self._last_sent + LONGEST_HOLD - time.monotonic(), _SHORTEST_HOLD))
        async with self._sending:
            # The tab may have closed meanwhile, which Streamlit learns by itself.
            with suppress(OSError, RuntimeError):
                await self._send_all()
            self._timer = None

    async def _send_all(self) -> None:
        while self._held:
            await self._send(self._held.pop(0))
        self._last_sent = time.monotonic()


def _is_urgent(message: Message) -> bool:
    """Return whether a message opens or closes the socket, starts or stops a run, or is a notice.

    A notice, such as "Still checking", must take the place of an earlier verdict at once.
    """
    if (payload := message.get("bytes")) is None:
        return True
    if len(payload) > _LONGEST_URGENT:
        return False
    parsed = ForwardMsg.FromString(payload)
    is_notice = parsed.delta.new_element.alert.format == Alert.INFO
    return bool(is_notice or parsed.HasField("session_status_changed"))
