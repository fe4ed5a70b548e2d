"""The pictures of the guide for a gate in CI."""

import tempfile

from doc_pictures import IMAGES, WINDOW, keep
from doc_pictures.many_models import drop_digits, open_rules
from driving import App, server


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home) as url:
        app = App(browser, url, **WINDOW | {"height": 1060})
        drop_digits(app, "digits-v2.jsonl", "digits-v3.csv")
        app.press("Compare")
        app.sees("may not replace")
        open_rules(app)
        app.choose("Also slice by", "condition")
        app.choose("Required", "condition = faded")
        keep(app, "ci-rules")
        app.press("Save as a new version")
        app.go("Compare")
        app.sees("may not replace")
        app.tab("Rules")
        app.press("For CI")
        keep(app, "ci-checks")
        with app.page.expect_download() as download:
            app.page.get_by_role("button", name="Rules as TOML").click()
        rules = download.value.path().read_text()
        assert rules in (IMAGES.parent / "guides/ci.md").read_text(), rules
        app.page.close()
