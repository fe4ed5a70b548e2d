"""The pictures of docs/guides/classifier.md, taken by following its steps."""

import tempfile

from doc_pictures import WINDOW, keep
from driving import App, server
from slicewise.sample_data import DIGITS, LOANS


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home) as url:
        app = App(browser, url, **WINDOW)
        compare_the_digits(app)
        compare_the_loans(app)
        limit_the_gap_and_decide(app)
        app.page.close()


def drop(app, name, *files):
    app.go("Home")
    app.upload("Drop files", *files)
    app.type("Name of the dataset", name)
    app.press("Compare")
    app.sees("Broken samples")
    app.settle()


def scroll_to_the_tabs(app):
    tabs = app.main.get_by_role("tablist").first
    tabs.evaluate("tabs => { tabs.style.scrollMarginTop = '70px'; tabs.scrollIntoView(); }")
    app.settle()


def compare_the_digits(app):
    names = "truth.csv", "metadata.csv", "digits-v2.jsonl", "digits-v3.csv"
    drop(app, "Digits", *(DIGITS / name for name in names))
    app.press("Advanced")
    app.choose("Samples that fail together", "original")
    app.page.keyboard.press("Escape")
    app.sees("grouped by original")
    app.sees("Fail: digits-v3 may not replace digits-v2")
    app.sees("See what went wrong")
    app.page.get_by_role("heading", name="Compare").click()
    app.settle()
    keep(app, "classifier-verdict")


def compare_the_loans(app):
    drop(app, "Loans", *(LOANS / f"{name}.csv.gz" for name in ("truth", "risk-v1", "risk-v2")))
    app.sees("Pass: risk-v2 may replace risk-v1")
    app.go("Calibration")
    app.tab("Thresholds")
    scroll_to_the_tabs(app)
    keep(app, "classifier-thresholds")


def limit_the_gap_and_decide(app):
    app.go("Slices")
    app.tab("Gaps")
    app.sees("from 10.89 to 18.04 points")
    scroll_to_the_tabs(app)
    keep(app, "classifier-gaps")
    app.press("Limit this gap")
    app.type("It grows by at most", "0.02")
    app.page.get_by_role("button", name="Save the rule").click()
    app.sees("Saved the rule")
    app.go("Compare")
    app.sees("Fail: risk-v2 may not replace risk-v1")
    app.press("Decide")
    app.type("Reason", "It widens the gap between the age groups")
    app.page.get_by_role("button", name="Record the decision").click()
    app.sees("The decision is on record")
