"""Scored answers on Samples, and the judge on Compare."""

import numpy as np

from making import check
from scored import marked
from screens import opened, pressed, said


def stored(workspace, old, new):
    models = workspace.datasets.store(check(old, new), "QA").models
    return [workspace.runs.run(model, workspace.suites.get("QA")) for model in models]


def test_a_broken_answer_is_shown_as_text_with_a_diff_and_folded(workspace):
    hostile = "See ![x](http://example.com/a.png) <b>now</b>\n    indented"
    old = marked([True], output="See the sea", reference="the sea", reason="Right.")
    new = marked([False], output=hostile + " more" * 200, reference="the sea", reason="# Wrong")
    stored(workspace, old, new)
    app = pressed(opened("samples"), "Look closer")
    written = " ".join(each.value for each in app.markdown)
    assert "![x]" not in written and "<b>" not in written
    assert "See :orange-background[**the sea**]" in written
    assert "\N{NO-BREAK SPACE}" * 4 in written
    assert {"Why 0?", "the sea", "# Wrong"} <= {each.value for each in app.text}
    assert any(each.label.endswith("more words") for each in app.expander)


def test_saying_that_the_marks_are_random_corrects_the_verdict(workspace):
    at = np.arange(600)
    old = marked(at >= 0, "a", human=np.where(at % 3, np.nan, 1))
    new = marked(at >= 0, "b", human=np.where(at % 3, np.nan, at % 5 > 0))
    stored(workspace, old, new)
    app = opened("compare", tab="judge")
    assert "Pass:" in said(app.success) and "may flatter" in said(app.warning)
    app = pressed(app, "The marked samples were chosen at random")
    assert not app.exception and "corrected for the judge's bias" in said(app.error)
