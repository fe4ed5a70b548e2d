"""Retake the docs' pictures: `python tests/retake_screenshots.py [NAME...]`.

Each name is a module in `tests/support/doc_pictures`, and with no name all are retaken. With
`--every-screen FOLDER`, it instead saves each of the demo's screens there to be looked over, at
1024 and 1920 pixels, light and dark.
"""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("support")))

import doc_pictures
from driving import App, chromium, server
from slicewise.pages.widgets.navigation import SECTIONS

SCREENS = [name for names in SECTIONS.values() for name in names]
SIZES = [(1024, 768), (1920, 1080)]


def every_screen(browser, folder):
    with tempfile.TemporaryDirectory() as home, server(home, "demo") as url:
        for (width, height), scheme in product(SIZES, ("light", "dark")):
            app = App(browser, url, width=width, height=height, color_scheme=scheme)
            for screen in SCREENS:
                app.go(screen.capitalize())
                app.page.screenshot(path=folder / f"{width}-{scheme}-{screen}.png")
            app.page.close()


def main():
    every = [each.name for each in pkgutil.iter_modules(doc_pictures.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=every)
    parser.add_argument("--every-screen", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with chromium() as browser:
        if options.every_screen:
            every_screen(browser, options.every_screen)
        else:
            for name in options.names:
                importlib.import_module(f"doc_pictures.{name}").retake(browser)


if __name__ == "__main__":
    main()
