"""Retake the docs' pictures from the demo: `python tests/retake_screenshots.py`.

Given a folder, it puts every screen there instead, light at a laptop's width and dark at a
projector's, to be looked over.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("support")))

from PIL import Image

from driving import App, chromium, server
from slicewise.pages.widgets.navigation import SECTIONS

SCREENS = [name for names in SECTIONS.values() for name in names]
WAYS = {"light": (1280, 800), "dark": (1920, 1080)}


def for_the_docs(browser, url):
    app = App(browser, url, width=1360, height=820)
    for screen in ("compare", "samples", "runs"):
        app.go(screen.capitalize())
        app.page.mouse.move(0, 0)
        app.page.screenshot(path=(file := Path(__file__).parents[1] / f"docs/images/{screen}.png"))
        Image.open(file).save(file, optimize=True)  # a palette would turn thin green lines blue


def every_screen(browser, url, folder):
    for scheme, (width, height) in WAYS.items():
        app = App(browser, url, width=width, height=height, color_scheme=scheme)
        for screen in SCREENS:
            app.go(screen.capitalize())
            app.page.screenshot(path=folder / f"{scheme}-{screen}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, server(home, "demo") as url, chromium() as opened:
        if sys.argv[1:]:
            every_screen(opened, url, Path(sys.argv[1]))
        else:
            for_the_docs(opened, url)
