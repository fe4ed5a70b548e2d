"""A screen's messages are held until its script stops, but never for long, and none is lost."""

import asyncio
from types import SimpleNamespace

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from slicewise.web import bursts

ACCEPT, CLOSE = {"type": "websocket.accept"}, {"type": "websocket.close"}


def sent(**fields):
    return {"type": "websocket.send", "bytes": ForwardMsg(**fields).SerializeToString()}


def text(body):
    return sent(delta={"new_element": {"markdown": {"body": body}}})


def status(is_running):
    return sent(session_status_changed={"script_is_running": is_running})


def serve(script, arrived):
    async def app(scope, receive, send):
        await script(send)

    async def slowly(message):
        await asyncio.sleep(0)
        arrived.append(message)

    asyncio.run(bursts.Bursts(app)({"type": "websocket"}, None, slowly))


def test_elements_wait_for_the_end_of_the_script_or_of_the_socket(monkeypatch):
    monkeypatch.setattr(bursts, "LONGEST_HOLD", 60)
    messages = [ACCEPT, status(True), text("a"), text("b" * 999), status(False), text("c"), CLOSE]
    arrived, counts = [], []

    async def script(send):
        for message in messages:
            await send(message)
            counts.append(len(arrived))

    serve(script, arrived)
    assert arrived == messages and counts == [1, 2, 2, 2, 5, 5, 7]


def test_a_notice_is_not_held(monkeypatch):
    monkeypatch.setattr(bursts, "LONGEST_HOLD", 60)
    notice = sent(delta={"new_element": {"alert": {"body": "Still checking", "format": "INFO"}}})
    arrived = []
    serve(lambda send: send(notice), arrived)
    assert arrived == [notice]


def test_a_slow_script_s_elements_go_out_meanwhile_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(bursts, "LONGEST_HOLD", 0)
    messages, arrived = [*(text(str(at)) for at in range(20)), status(False)], []

    async def script(send):
        for message in messages[:-1]:
            await send(message)
        async with asyncio.timeout(10):
            while not arrived:
                await asyncio.sleep(0)
        await send(messages[-1])  # while the others are still going out

    serve(script, arrived)
    assert arrived == messages


def test_what_follows_a_long_wait_is_not_held_again(monkeypatch):
    monkeypatch.setattr(bursts, "LONGEST_HOLD", 60)
    clock, arrived = SimpleNamespace(monotonic=lambda: 0), []
    monkeypatch.setattr(bursts, "time", clock)

    async def script(send):
        await send(status(True))
        clock.monotonic = lambda: 61
        await send(text("the verdict"))
        async with asyncio.timeout(10):
            while len(arrived) < 2:
                await asyncio.sleep(0)

    serve(script, arrived)
    assert arrived == [status(True), text("the verdict")]
