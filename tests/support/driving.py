"""A real server process, and a real Chromium to work the app as a person would."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import expect, sync_playwright

from forking import Forked

expect.set_options(timeout=60_000)

# Without these, Chromium calls home as it starts.
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_WITHOUT_A_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one takes a core
# A tab lives for seconds, too few to repay the highest tier of compiling or a small heap.
_SHORT_LIVED = [
    "--js-flags=--no-turbofan --single-threaded-gc --min-semi-space-size=64"
    " --max-semi-space-size=64 --initial-old-space-size=512"
]


def find_chromium():
    """The headless shell is preferred: it is the same engine, without the browser's own windows."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return os.environ.get("SLICEWISE_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=_QUIET + _WITHOUT_A_GPU + _SHORT_LIVED
        )
        yield browser
        browser.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def running(command, port, **options):
    return _serving(partial(subprocess.Popen, command, stdin=subprocess.DEVNULL, **options), port)


@contextmanager
def _serving(start, port):
    process = start()
    try:
        _wait_until_healthy(process, port)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait(30)


def server(workspace, *command, port=None, cold=False):
    """Run the app. A `cold` one starts from nothing, as a user's does, which takes seconds more."""
    port = port or free_port()
    options = ["--workspace", str(workspace), "--port", str(port), "--no-browser"]
    if cold or sys.platform != "linux":
        return running([sys.executable, "-m", "slicewise", *command, *options], port)
    return _serving(partial(Forked, [*command, *options]), port)


def _wait_until_healthy(process, port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"http://127.0.0.1:{port}/_stcore/health", timeout=2).close()
            return
        except urllib.error.HTTPError as refusal:
            if refusal.code == 401:
                return
        except OSError:
            time.sleep(0.2)
    raise AssertionError("the server did not start")


class App:
    """One browser tab.

    It waits with counts and lists of texts. Any other `expect` describes the whole page at each
    try that fails, which is slow.
    """

    def __init__(self, browser, url, *, width=1440, height=1400, **options):
        self.page = browser.new_page(
            viewport={"width": width, "height": height}, reduced_motion="reduce", **options
        )
        self.page.add_init_script(_STAND_STILL)
        self.requested = []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.main = self.page.get_by_test_id("stMain")
        self.dialog = self.page.get_by_test_id("stDialog")
        self.visit(url)

    def visit(self, url):
        self.page.goto(url)
        expect(self.main.get_by_role("heading").first.locator("visible=true")).to_have_count(1)
        self.settle()

    def settle(self):
        """Wait until the script has stopped and stays stopped."""
        idle = self.page.locator('[data-test-script-state="notRunning"]')
        for _ in range(2):
            self.page.wait_for_timeout(200)
            expect(idle).to_have_count(1)
        unfinished = '[data-stale="true"], [data-testid="stSkeleton"]'
        expect(self.main.locator(unfinished)).to_have_count(0)
        assert "a fault of its own" not in self.main.inner_text()

    def go(self, screen):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).click()
        self.page.wait_for_function("name => document.title.startsWith(name)", arg=screen)
        self.settle()

    def press(self, label, role="button"):
        name = re.compile(rf"(^|\s){re.escape(label)}($|\s)")
        self.main.get_by_role(role, name=name).locator("visible=true").first.click()
        self.settle()

    def tab(self, label):
        self.press(label, "tab")

    def click_text(self, text, nth=0):
        self.main.get_by_text(text, exact=True).locator("visible=true").nth(nth).click()
        self.settle()

    def field(self, label, nth=0):
        escaped_or_not = "".join(rf"\\?{re.escape(char)}" for char in label)
        name = re.compile(rf"^(Selected .*\. )?{escaped_or_not}$")
        fields = self.page.get_by_label(name).and_(self.page.locator("input, textarea"))
        return fields.locator("visible=true").nth(nth)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()
        self.settle()

    def choose(self, label, *options, nth=0):
        for option in options:
            self.field(label, nth).click()
            self.field(label, nth).fill(option)
            self.page.get_by_role("option", name=option, exact=True).click()
            self.settle()
            if self.page.get_by_role("listbox").count():
                self.page.keyboard.press("Escape")

    def upload(self, label, *paths):
        uploaders = self.main.get_by_test_id("stFileUploader").locator("visible=true")
        uploader = uploaders.filter(has_text=label).first
        uploader.locator("input[type=file]").set_input_files([str(path) for path in paths])
        self.sees(str(paths[-1])[-4:])
        self.settle()

    def upload_folder(self, label, path):
        column = self.main.get_by_test_id("stColumn").filter(has_text=label).first
        column.get_by_test_id("stPopoverButton").locator("visible=true").click()
        self.page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(path)
        self.sees("Import check")
        self.page.keyboard.press("Escape")
        self.settle()

    def sees(self, text):
        expect(self.main).to_contain_text([text])

    def table(self, *headers, until=bool):
        """The text of the rows in the first table that has these headers, once they are ready."""
        for _ in range(100):
            if until(rows := self._rows(headers)):
                return rows
        raise AssertionError(f"the table stayed as it was: {rows}")

    def _rows(self, headers):
        tables = self.main.get_by_test_id("stDataFrame").locator("visible=true")
        for header in headers:
            tables = tables.filter(has=self.page.locator("th").get_by_text(header, exact=True))
        expect(tables.first.locator("tbody td").first).to_have_count(1)
        self.page.wait_for_timeout(400)  # the grid updates its accessible copy a moment late
        return tables.first.evaluate(_ROWS)

    def record_a_clip(self):
        """A WebM video, 160 pixels wide."""
        return bytes(self.page.evaluate(_RECORD_A_CLIP))

    def download(self, label, nth=0):
        with self.page.expect_download() as download:
            self.main.get_by_role("button", name=label).locator("visible=true").nth(nth).click()
        return download.value.path().read_bytes()


# With no GPU, every frame of a fade, a spinner or a blinking caret is painted by the CPU.
_STAND_STILL = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after {
        animation-duration: 0s !important; animation-delay: 0s !important;
        transition: none !important; caret-animation: manual !important}`);
    document.adoptedStyleSheets.push(sheet);
}"""
_RECORD_A_CLIP = """async () => {
    const canvas = Object.assign(document.createElement("canvas"), {width: 160, height: 90});
    const recorder = new MediaRecorder(canvas.captureStream(), {mimeType: "video/webm"});
    const done = new Promise(resolve => recorder.ondataavailable = event => resolve(event.data));
    recorder.start();
    for (let frame = 0; frame < 12; frame++) {
        canvas.getContext("2d").fillRect(frame * 10, 30, 8, 30);
        await new Promise(resolve => setTimeout(resolve, 50));
    }
    recorder.stop();
    return [...new Uint8Array(await (await done).arrayBuffer())];
}"""
_ROWS = """grid => {
    const names = [...grid.querySelectorAll("th")].map(cell => cell.textContent);
    return [...grid.querySelectorAll("tbody tr")].map(row => Object.fromEntries(
        [...row.querySelectorAll("td")].map((cell, at) => [names[at], cell.textContent])));
}"""
