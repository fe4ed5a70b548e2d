"""The pictures of the guide for many models."""

import tempfile

from doc_pictures import WINDOW, keep
from driving import App, server
from slicewise.sample_data import DIGITS


def drop_digits(app, *models):
    """Drop some models' files on Home with the digits, and name the dataset."""
    app.upload("Drop files", *(DIGITS / name for name in (*models, "metadata.csv", "truth.csv")))
    app.type("Name of the dataset", "Digits")


def open_rules(app):
    """Open the rules of the first suite, and say which samples fail together."""
    app.go("Suites")
    app.tab("Suites and rules")
    app.choose("Suite", "All samples")
    app.choose("Samples that fail together", "original")


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home) as url:
        app = App(browser, url, **WINDOW | {"height": 1060})
        drop_digits(app, "digits-v1.json", "digits-v2.jsonl", "digits-v3.csv")
        app.choose("Slice by", "condition")
        app.press("Compare")
        app.sees("has the best accuracy")
        open_rules(app)
        app.press("Save as a new version")
        app.go("Runs")
        app.sees("has the best accuracy")
        keep(app, "many-models-ranking")
        app.main.locator(".matrix td.worse a, .matrix td a.worse").first.click()
        app.sees("may not replace")
        app.settle()
        keep(app, "many-models-cell")
        app.page.close()
