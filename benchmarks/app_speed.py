"""How long people wait in Chromium, on a real server that asks for a token, beside two peers.

    python benchmarks/app_speed.py [--work coco|million] [--browsers N]

For each work, one browser uploads the files and waits for the verdict. Its peer is `slicewise
compare` on the same files, and the two verdicts must agree. It then goes round the results screens
twice. On the first work, ten browsers then do that together on a new server, each from another
screen, with a second between clicks. A wait lasts from the click until the script has stopped. Its
peer is the same tour of `bare_app.py`, whose tabs are all but empty. The script fails on a miss.
"""

import argparse
import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from playwright.async_api import Browser, Locator, Page, Playwright, async_playwright
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from bare_app import TOUR
from slicewise.web.server import CONFIG

WORKS = {"coco": "make_coco.py", "million": "make_million.py"}
SLICEWISE = [sys.executable, "-m", "slicewise"]
GATE = {0: "pass", 1: "fail", 3: "undecided"}
BARE = "a bare page"
ROUNDS = ("first", "again")
PATIENCE_MS = 180_000
Waits = dict[tuple[str, str, str], list[float]]  # by round, kind and place

_CLICK = """target => {
    const app = document.querySelector("[data-test-script-state]"), start = performance.now();
    const isIdle = () => app.dataset.testScriptState === "notRunning";
    const seconds = () => (performance.now() - start) / 1000;
    let stopped;
    const observer = new MutationObserver(() => { stopped = isIdle() && seconds() });
    observer.observe(app, {attributeFilter: ["data-test-script-state"]});
    window.waited = () => isIdle() && (observer.disconnect(), stopped || seconds());
    target.click();
}"""
# Playwright's own waits look only every half second.
_PRESS_COMPARE = """() => {
    const buttons = [...document.querySelectorAll("[data-testid=stMain] button[kind=primary]")];
    const button = buttons.find(each => each.textContent.endsWith("Compare"));
    return button && (button.click(), true);
}"""
_VERDICT = """() => Object.entries({pass: "Success", fail: "Error", undecided: "Warning"}).find(
    ([_, look]) => document.querySelector(`[data-testid=stAlertContent${look}] h4`)
)?.[0]"""


@dataclass(frozen=True)
class Row:
    """A wait in seconds, beside its target and its peer's."""

    name: str
    seconds: float
    target: float
    peer: str
    peer_seconds: float

    @property
    def is_missed(self) -> bool:
        return bool(self.seconds > self.target)

    def __str__(self) -> str:
        outcome = f"target {self.target:g} s: {'MISSED' if self.is_missed else 'met'}"
        peer = f"{self.peer} {self.peer_seconds:.2f} s"
        return f"{self.name:40}{self.seconds:6.2f} s   {peer:22}{outcome}"


@dataclass(frozen=True)
class Visitor:
    page: Page
    answered: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, frame: bytes | str) -> None:
        message = ForwardMsg.FromString(frame) if len(frame) < 1000 else ForwardMsg()
        if message.HasField("script_finished"):
            self.answered.set()

    async def wait_after_clicking(self, target: Locator) -> float:
        """A busy browser may never draw the running state, so the server's word is awaited."""
        self.answered.clear()
        await target.first.evaluate(_CLICK)
        await asyncio.wait_for(self.answered.wait(), PATIENCE_MS / 1000)
        return float(await (await self.page.wait_for_function("() => waited()")).json_value())


@contextmanager
def server(workspace: Path) -> Iterator[tuple[str, str, psutil.Process]]:
    """Yield its address, a token and its process."""
    port, command = _free_port(), [*SLICEWISE, "--workspace", str(workspace)]
    token = subprocess.check_output(
        [*command, "tokens", "--add", f"port-{port}"], text=True
    ).strip()
    with _listening([*command, "--port", str(port), "--no-browser", "--sign-in"], port) as process:
        yield f"http://127.0.0.1:{port}", token, process


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _listening(command: list[str], port: int) -> Iterator[psutil.Process]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def signed_in(browser: Browser, url: str, token: str, text: str = "Drop files") -> Visitor:
    """Open a page, sign in, and wait for some text on it."""
    visitor = await opened(browser, url)
    page = visitor.page
    await page.get_by_label("Your token").fill(token)
    await page.get_by_role("button", name="Sign in").click()
    await page.get_by_text(text).first.wait_for()
    return visitor


async def opened(browser: Browser, url: str) -> Visitor:
    page = await browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    page.set_default_timeout(PATIENCE_MS)
    visitor = Visitor(page)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: visitor.hear(f)))
    await page.goto(url)
    return visitor


def in_the_shell(files: Path) -> tuple[float, str]:
    """Return the seconds that `slicewise compare` takes on some files, and its verdict."""
    truth = next(files.glob("gt.*"), files / "truth.csv")
    command = [*SLICEWISE, "--workspace", str(files.with_name("unused")), "compare", "--gate"]
    command += [*map(str, sorted(files.glob("model_*"))), f"--truth={truth}"]
    command += [f"--metadata={each}" for each in files.glob("metadata.*")]
    start = time.perf_counter()
    ended = subprocess.run(command, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, GATE[ended.returncode]


async def upload_to_verdict(page: Page, files: Path) -> tuple[float, str]:
    """Return the seconds from choosing some files until their verdict is shown, and the verdict."""
    start = time.perf_counter()
    await page.locator("input[type=file]").first.set_input_files(sorted(files.iterdir()))
    await page.wait_for_function(_PRESS_COMPARE, polling=50)
    preview = time.perf_counter() - start
    verdict = await (await page.wait_for_function(_VERDICT, polling=50)).json_value()
    seconds = time.perf_counter() - start
    await page.locator('[data-test-script-state="notRunning"]').wait_for()
    whole = time.perf_counter() - start
    print(f"  preview at {preview:.1f} s, verdict at {seconds:.1f} s, all else at {whole:.1f} s")
    return seconds, verdict


async def go_round(visitors: list[Visitor], rounds: Sequence[str] = ROUNDS) -> Waits:
    """Take each visitor round the screens and their tabs, and return all the waits."""
    waits: Waits = defaultdict(list)
    pause_ms = 1000 if len(visitors) > 1 else 500

    async def click(visitor: Visitor, target: Locator, key: tuple[str, str, str]) -> None:
        await asyncio.sleep(pause_ms / 1000)
        waits[key].append(await visitor.wait_after_clicking(target))
        if await visitor.page.evaluate("document.body.textContent.includes('a fault of its own')"):
            sys.exit(f"{key[2]} failed.")

    async def tour(first: int, visitor: Visitor) -> None:
        links = visitor.page.get_by_test_id("stSidebarNav")
        for turn, screen in product(rounds, np.roll(list(TOUR), -first).tolist()):
            await click(visitor, links.get_by_role("link", name=screen), (turn, "screen", screen))
            for tab in TOUR[screen]:
                target = visitor.page.get_by_role("tab", name=tab)
                await click(visitor, target, (turn, "click", f"{screen}, {tab}"))

    await asyncio.gather(*(tour(at + 1, each) for at, each in enumerate(visitors)))
    for each in visitors:
        await each.page.close()
    return waits


def among(waits: Waits, kind: str, turn: str | None = None) -> list[float]:
    keys = (key for key in waits if key[1] == kind and turn in (None, key[0]))
    return [seconds for key in keys for seconds in waits[key]]


@asynccontextmanager
async def watched(process: psutil.Process) -> AsyncIterator[None]:
    """Print the server's peak memory in a block, and how much CPU time it took."""
    memory = [0]

    def cpu_seconds() -> float:
        return float(sum(process.cpu_times()[:2]))

    async def watch() -> None:
        while True:
            memory.append(process.memory_info().rss)
            await asyncio.sleep(0.1)

    watching, before, start = asyncio.create_task(watch()), cpu_seconds(), time.perf_counter()
    yield
    watching.cancel()
    cores = (cpu_seconds() - before) / (time.perf_counter() - start)
    print(f"  the server kept {cores:.2f} cores busy, and peaked at {max(memory) / 2**20:,.0f} MB")


async def bare_waits(browser: Browser, browsers: int) -> Waits:
    """Return the waits of some browsers that go round the bare app once."""
    port = _free_port()
    options = [f"--{key}={str(value).lower()}" for key, value in CONFIG.items()]
    options += [f"--server.port={port}", "--server.headless=true", "--logger.level=warning"]
    options += ["--logger.hideWelcomeMessage=true"]  # it would look up the public address
    script = str(Path(__file__).with_name("bare_app.py"))
    with _listening([sys.executable, "-m", "streamlit", "run", script, *options], port):
        visitors = [await opened(browser, f"http://127.0.0.1:{port}") for _ in range(browsers)]
        for each in visitors:
            await each.page.get_by_role("tab").first.wait_for()
        return await go_round(visitors, ROUNDS[:1])


async def one_browser(browser: Browser, work: str, files: Path, bare: Waits) -> list[Row]:
    print(f"{work}, one browser:")
    shell, expected = in_the_shell(files)
    with server(files.with_name("workspace")) as (url, token, process):
        visitor = await signed_in(browser, url, token)
        async with watched(process):
            seconds, verdict = await upload_to_verdict(visitor.page, files)
            if verdict != expected:
                sys.exit(f"The app's verdict is {verdict}, and the shell's is {expected}.")
            waits = await go_round([visitor])
    for _, kind, place in (key for key in waits if key[0] == ROUNDS[0]):
        print(f"  {place:28}", *(f"{t} {waits[t, kind, place][0]:.2f} s" for t in ROUNDS), sep="  ")
    rows = [Row(f"Upload to verdict, {work}", seconds, 8, "the shell", shell)]
    for turn in ROUNDS:
        click, bare_click = (median(among(*of)) for of in ((waits, "click", turn), (bare, "click")))
        screen, bare_screen = max(among(waits, "screen", turn)), max(among(bare, "screen"))
        rows.append(Row(f"The median click, {work}, {turn}", click, 0.3, BARE, bare_click))
        rows.append(Row(f"The slowest screen, {work}, {turn}", screen, 1, BARE, bare_screen))
    return rows


async def many_browsers(browser: Browser, work: str, workspace: Path, browsers: int) -> list[Row]:
    print(f"{work}, {browsers} browsers:")
    with server(workspace) as (url, token, process):
        visitors = [await signed_in(browser, url, token) for _ in range(browsers)]
        async with watched(process):
            waits = await go_round(visitors)
    bare, rows = median(among(await bare_waits(browser, browsers), "click")), []
    for turn, kind in product(ROUNDS, ("screen", "click")):
        middle, late = np.quantile(among(waits, kind, turn), [0.5, 0.95])
        print(f"  {kind}, {turn}: median {middle:.2f} s, 95% {late:.2f} s")
        if kind == "click":
            rows.append(
                Row(f"The median click, {browsers} browsers, {turn}", middle, 1, BARE, bare)
            )
    return rows


async def launched(playwright: Playwright) -> Browser:
    """Start the Chromium that SLICEWISE_CHROMIUM names, or else one that is on the PATH."""
    names = ("chromium", "chromium-headless-shell", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    return await playwright.chromium.launch(
        executable_path=os.environ.get("SLICEWISE_CHROMIUM") or found,
        args=["--disable-gpu", "--disable-software-rasterizer"],
    )


async def measure(files: dict[str, Path], browsers: int) -> list[Row]:
    """Measure each work, given the folder of its files. Its workspace is made beside that."""
    rows: list[Row] = []
    async with async_playwright() as playwright:
        browser = await launched(playwright)
        bare = await bare_waits(browser, 1)
        for work, folder in files.items():
            rows += await one_browser(browser, work, folder, bare)
        if browsers > 1:
            work, folder = next(iter(files.items()))
            rows += await many_browsers(browser, work, folder.with_name("workspace"), browsers)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, help="By default, both.")
    parser.add_argument("--browsers", type=int, default=10, help="1 leaves out the crowd.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        files = {w: Path(scratch, w, "files") for w in ([options.work] if options.work else WORKS)}
        for work, folder in files.items():
            folder.parent.mkdir()
            maker = Path(__file__).with_name(WORKS[work])
            subprocess.run([sys.executable, maker, folder], check=True)
        rows = asyncio.run(measure(files, options.browsers))
    print(*rows, sep="\n")
    sys.exit(any(row.is_missed for row in rows))


if __name__ == "__main__":
    main()
