"""A push waits when a proxy tells it to slow down."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from slicewise import SlicewiseError, Source
from slicewise.workspace.sharing.remote import Remote


@pytest.fixture
def push(workspace, monkeypatch):
    """Push to a server that first answers 429 with each given Retry-After, and then accepts."""
    truth = Source("truth.csv", b"id,label\na,cat\nb,dog\n")
    workspace.datasets.store(workspace.check(truth=truth), "Pets")
    refusals, bodies, waits = [], [], []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(429 if refusals else 200)
            if refusals and (header := refusals.pop(0)):
                self.send_header("Retry-After", header)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"notes": []}')

    def send(*headers):
        refusals.extend(headers)
        remote = Remote(f"http://127.0.0.1:{server.server_port}", "token")
        return remote.push_datasets(workspace, ["Pets"], replace=False)

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield send, bodies, waits
        server.shutdown()


def test_it_waits_as_told_but_not_for_ever_and_sends_the_whole_push_again(push):
    send, bodies, waits = push
    assert send("3", "86400", None) == {"notes": []}
    assert waits == [3, 60, 4]
    assert bodies == [bodies[0]] * 4 and bodies[0].startswith(b"PK")


def test_it_gives_up_and_says_why(push):
    send, bodies, _ = push
    with pytest.raises(SlicewiseError, match=r"too many requests \(429\) after 5 waits"):
        send(*["1"] * 50)
    assert len(bodies) == 6
