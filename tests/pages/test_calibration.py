"""The Calibration screen: where the slider stands, the histogram, and its choices in the URL."""

import numpy as np
import pandas as pd
import pytest

from making import evaluate, source
from screens import opened, said
from slicewise import CalibrationSettings, Settings

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.beta(1, 3, 300).round(4)
TRUTH = (RANDOM.random(300) < SCORES).astype(int)
TWO_COLUMNS = pd.DataFrame({"truth": TRUTH, "proba_0": 1 - SCORES, "proba_1": SCORES})


def labelled(labels):
    return pd.DataFrame({"truth": TRUTH, "prediction": labels.astype(int), "score": SCORES})


def stored(workspace, **files):
    inferences = {name: source(file, f"{name}.csv") for name, file in files.items()}
    workspace.datasets.store(workspace.check(inferences=inferences), "d")
    return [workspace.runs.run(name, workspace.suites.get("d")) for name in files]


def test_the_slider_stands_where_the_figures_are_from(workspace):
    stored(workspace, m=TWO_COLUMNS)
    app = opened("calibration", tab="thresholds")
    figures = [each.value for each in app.metric]
    assert app.slider[0].value == 0.5 and "0.5" in app.slider[0].label
    at_half = opened("calibration", tab="thresholds", candidate_threshold="0.5")
    assert [each.value for each in at_half.metric] == figures


def test_labels_that_no_threshold_gives_are_said_to_be_so(workspace):
    labels = SCORES >= 0.5
    labels[np.argsort(SCORES)[:3]] = True
    stored(workspace, m=TWO_COLUMNS.assign(prediction=labels.astype(int)))
    app = opened("calibration", tab="thresholds")
    assert "The nearest is 0.5, and would change 3 labels" in said(app.caption)


@pytest.mark.parametrize(
    "file", [TWO_COLUMNS, labelled(SCORES >= 0.3), labelled(SCORES >= 0.5), labelled(SCORES > 0.7)]
)
def test_the_threshold_nearest_to_the_labels_gives_the_same_figures(file):
    own = evaluate(file)
    threshold, changed = own.thresholds.nearest_to_labels()
    moved = evaluate(file, settings=Settings(threshold=threshold))
    assert changed == 0 and moved.values == own.values


def test_the_histogram_has_equal_steps_whatever_the_bins():
    calibration = evaluate(TWO_COLUMNS).calibration(CalibrationSettings(binning="quantile"))
    counts = calibration.histogram()
    assert calibration.table["count"].std() < 1 < counts["count"].std()
    assert (counts["score_hi"] - counts["score_lo"]).tolist() == pytest.approx([0.05] * 20)
    stated = calibration.table
    middles = (counts["score_lo"] + 0.025) @ counts["count"] / 300
    assert middles == pytest.approx(stated["mean_score"] @ stated["count"] / 300, abs=0.005)
    by_class = [calibration.histogram(each)["count"] for each in calibration.per_class["class"]]
    assert sum(by_class).tolist() == counts["count"].tolist()
    assert calibration.histogram("no such class")["count"].sum() == 0


def test_a_link_reopens_the_tab_and_its_choices(workspace):
    old, _ = stored(
        workspace, old=TWO_COLUMNS, new=TWO_COLUMNS.assign(proba_0=SCORES, proba_1=1 - SCORES)
    )
    app = opened("calibration", tab="per-class")
    app.multiselect(key="choice-calibrated").set_value([str(old.id)]).run()
    app.number_input(key="choice-worst").set_value(1).run()
    again = opened("calibration", **app.query_params)
    assert again.dataframe[0].value["model"].tolist() == ["old"]
    app = opened("calibration", tab="recalibrate", recalibrated="old", method="isotonic")
    assert app.selectbox(key="choice-recalibrated").value == "old"
    assert "Isotonic" in said([*app.success, *app.info, *app.error])
