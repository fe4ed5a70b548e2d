"""The pictures of the guide for language models."""

import tempfile

from doc_pictures import WINDOW, keep
from driving import App, server
from slicewise.sample_data import QUESTIONS


def retake(browser):
    with tempfile.TemporaryDirectory() as home, server(home) as url:
        app = App(browser, url, **WINDOW | {"height": 1000})
        app.upload("Drop files", *sorted(QUESTIONS.glob("*.jsonl.gz")))
        app.type("Name of the dataset", "Short questions")
        app.choose("Slice by", "topic")
        app.press("Compare")
        app.sees("Fail: flan-t5-small may not replace flan-t5-base")
        app.settle()
        keep(app, "llm-verdict")
        app.press("See all that broke")
        app.sees("Look closer")
        keep(app, "llm-answers")
        app.page.close()
