"""How long people wait in Chromium, on a real server that asks for a token.

    python benchmarks/app_speed.py [--work coco|million] [--browsers N]

One browser uploads the files and waits for the verdict. Then all go round the results screens
twice, each from another screen, with a second between clicks. A wait lasts from the click until
the script has stopped.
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
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from playwright.async_api import Browser, Locator, Page, async_playwright
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

WORKS = {"coco": "make_coco.py", "million": "make_million.py"}
TOUR = {
    "Compare": ["Worst slices", "Rules", "Broken and fixed", "Classes", "Metrics"],
    "Slices": ["Discover", "Heat map", "Slices"],
    "Calibration": ["Bins", "Per class", "Reliability"],
    "Samples": [],
    "Runs": [],
}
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
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "slicewise", "--workspace", str(workspace)]
    token = subprocess.check_output([*command, "tokens", "--add", "benchmark"], text=True).strip()
    options = ["--port", str(port), "--no-browser", "--sign-in"]
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", token, psutil.Process(process.pid)
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def signed_in(browser: Browser, url: str, token: str, text: str = "Drop files") -> Visitor:
    """Open a page, sign in, and wait for some text on it."""
    page = await browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    page.set_default_timeout(PATIENCE_MS)
    visitor = Visitor(page)
    page.on("websocket", lambda opened: opened.on("framereceived", lambda f: visitor.hear(f)))
    await page.goto(url)
    await page.get_by_label("Your token").fill(token)
    await page.get_by_role("button", name="Sign in").click()
    await page.get_by_text(text).first.wait_for()
    return visitor


async def upload_to_verdict(page: Page, files: list[Path]) -> None:
    start = time.perf_counter()
    await page.locator("input[type=file]").first.set_input_files(files)
    await page.get_by_text("Read as").first.wait_for()
    print(f"upload to the files' preview: {time.perf_counter() - start:.1f} s")
    await page.get_by_role("button", name="Compare", exact=True).click()
    await page.get_by_test_id("stAlert").get_by_role("heading").wait_for()
    verdict = time.perf_counter() - start
    await page.locator('[data-test-script-state="notRunning"]').wait_for()
    print(f"upload to verdict: {verdict:.1f} s; to all of it: {time.perf_counter() - start:.1f} s")


async def go_round(visitor: Visitor, first: int, waits: Waits) -> None:
    page = visitor.page

    async def click(target: Locator, *key: str) -> None:
        await page.wait_for_timeout(1000)
        waits[key[0], key[1], key[2]].append(await visitor.wait_after_clicking(target))
        if "a fault of its own" in await page.get_by_test_id("stMain").inner_text():
            sys.exit(f"{key[2]} failed.")

    screens, links = list(np.roll(list(TOUR), -first)), page.get_by_test_id("stSidebarNav")
    for turn in ROUNDS:
        for screen in screens:
            await click(links.get_by_role("link", name=screen), turn, "screen", screen)
            for tab in TOUR[screen]:
                await click(page.get_by_role("tab", name=tab), turn, "click", f"{screen}, {tab}")


async def watch_memory(process: psutil.Process, seen: list[int]) -> None:
    while True:
        seen.append(process.memory_info().rss)
        await asyncio.sleep(0.1)


async def measure(folder: Path, files: list[Path], browsers: int) -> None:
    waits: Waits = defaultdict(list)
    memory: list[int] = []
    executable = os.environ.get("SLICEWISE_CHROMIUM") or shutil.which("chromium")
    with server(folder / "workspace") as (url, token, process):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=executable, args=["--disable-gpu", "--disable-software-rasterizer"]
            )
            visitors = [await signed_in(browser, url, token) for _ in range(browsers)]
            watching = asyncio.create_task(watch_memory(process, memory))
            await upload_to_verdict(visitors[0].page, files)
            await asyncio.gather(*(go_round(v, at + 1, waits) for at, v in enumerate(visitors)))
            watching.cancel()
    report(waits)
    print(f"the server's peak memory: {max(memory) / 1024**2:,.0f} MB")


def report(waits: Waits) -> None:
    for _, kind, place in (key for key in waits if key[0] == ROUNDS[0]):
        each = (f"{turn} {np.median(waits[turn, kind, place]):.2f} s" for turn in ROUNDS)
        print(f"  {place:28}", *each, sep="  ")
    for turn, kind in dict.fromkeys(key[:2] for key in waits):
        own = np.concatenate([each for key, each in waits.items() if key[:2] == (turn, kind)])
        middle, late, worst = np.quantile(own, [0.5, 0.95, 1])
        print(f"{kind}, {turn}: median {middle:.2f} s, 95% {late:.2f} s, at most {worst:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, default="coco")
    parser.add_argument("--browsers", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        maker, files = Path(__file__).with_name(WORKS[options.work]), Path(scratch, "files")
        subprocess.run([sys.executable, maker, files], check=True)
        asyncio.run(measure(Path(scratch), sorted(files.iterdir()), options.browsers))


if __name__ == "__main__":
    main()
