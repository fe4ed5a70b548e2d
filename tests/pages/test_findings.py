"""The cards of findings, where one slice has several."""

import numpy as np

from making import check
from scored import marked
from screens import opened


def test_two_scores_that_collapse_on_one_slice_get_a_card_each(workspace):
    ids = np.arange(1000)
    topic, passes = np.array([*"ABCD"])[ids % 4], ids % 7 > 0
    old = marked(passes, "old", topic=topic, toxicity=ids % 99 == 0, faithfulness=ids % 31 > 0)
    new = old.assign(toxicity=topic == "C", faithfulness=topic != "C")
    scores = {"toxicity": int, "faithfulness": int}
    workspace.datasets.store(check(old.astype(scores), new.astype(scores)), "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"))
    app = opened("slices", tab="discover", resamples="20")
    assert [each.label for each in app.button].count("Save as a test case") == 2
