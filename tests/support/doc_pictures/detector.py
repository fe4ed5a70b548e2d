"""The pictures of the guide for detectors, taken while following its steps."""

import tempfile

from playwright.sync_api import expect

from doc_pictures import IMAGES, WINDOW, keep
from driving import App, server
from slicewise.sample_data import STREETS

FILES = ("truth.json", "detector-v1.json", "detector-v2.json", "images")


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home) as url:
        app = App(browser, url, **WINDOW)
        paths = "\n".join(str(STREETS / name) for name in FILES)
        app.type("Drop files to compare models: path", paths)
        app.type("Name of the dataset", "Streets")
        app.press("Compare")
        app.sees("See what went wrong in")
        app.settle()
        keep(app, "detector-verdict")

        app.press("See what went wrong in")
        app.press("Look closer")
        expect(app.dialog.locator("img")).to_have_count(3)
        app.settle()
        app.dialog.get_by_role("dialog").screenshot(path=IMAGES / "detector-box.jpg", quality=88)
        app.page.keyboard.press("Escape")

        app.go("Compare")
        app.press("Decide")
        app.type("Reason", "It misses near pedestrians at night.")
        app.page.get_by_role("button", name="Record the decision").click()
        app.sees("Rejected: detector-v2")
