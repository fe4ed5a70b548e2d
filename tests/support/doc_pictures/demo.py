"""The pictures of the demo."""

import tempfile

from doc_pictures import WINDOW, keep
from driving import App, server


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home, "demo") as url:
        app = App(browser, url, **WINDOW)
        for screen in ("compare", "runs"):
            app.go(screen.capitalize())
            keep(app, screen)
