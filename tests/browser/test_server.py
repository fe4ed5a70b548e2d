"""How the app is started, and whom it answers."""

import http.client
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from driving import App, free_port, running, server

ROOT = Path(__file__).parents[2]


def status(url, **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    connection.request("GET", "/", headers=headers)
    return connection.getresponse().status


def test_the_demo_opens_filled_and_a_link_keeps_the_choice(browser, workspace):
    with server(workspace.path, "demo", cold=True) as url:
        app = App(browser, url)
        app.go("Suites")
        assert app.field("Dataset").input_value() == "Synthetic streets"
        app.go("Robustness")
        app.go("Home")
        app.press("See the verdict", "link")
        app.sees("Fail: detector-v2 may not replace detector-v1")
        app.press("See what went wrong in Near pedestrians at night")
        app.sees("detector-v2: missed")
        assert "hide_image" not in app.main.inner_text()
        app.go("Compare")
        app.choose("Suite", "Scanning conditions v1 · Handwritten digits")
        app.sees("Fail: digits-v3 may not replace digits-v2")
        app.choose("Baseline", "digits-v1")
        app.go("Slices")
        other = App(browser, app.page.url)
        assert "digits-v1" in other.table("Slice")[0]
        other.go("Data")
        other.click_text("Example files")
        assert other.download("truth.csv") == (ROOT / "sample_data/digits/truth.csv").read_bytes()
    assert not workspace.exists


def test_streamlit_run_serves_a_cold_deep_link_and_only_to_this_machine(browser):
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    with running([*command, f"--server.port={port}"], port, cwd=ROOT) as url:
        app = App(browser, f"{url}/compare")
        app.sees("There are no runs yet")
        assert "Set up" in app.page.get_by_test_id("stSidebarNav").inner_text()
        assert status(url) == 200
        assert status(url, Host="evil.test") == status(url, Origin="http://evil.test") == 400


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_listens_on_loopback_alone(workspace):
    port = free_port()
    with server(workspace.path, port=port):
        sockets = [
            line.split()
            for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()
        ]
    listening = [row[1] for row in sockets if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{port:04X}"]


def test_a_port_that_is_taken_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = ["-m", "slicewise", "--no-browser", "--port", str(taken.getsockname()[1])]
        done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 2 and "Choose another (--port)" in done.stderr
