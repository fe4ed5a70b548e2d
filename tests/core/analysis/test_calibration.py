import pytest

from examples import EXAMPLES
from making import check, evaluate
from slicewise import CalibrationSettings, OneOf
from slicewise.core.tasks.detection.matching import Matcher

# Cats: 4 scores of 0.9, half right. Dogs: 1 score of 0.8, right.
FILE = """label,pred,conf,site
cat,cat,0.9,a
cat,cat,0.9,a
owl,cat,0.9,b
owl,cat,0.9,b
dog,dog,0.8,b
"""


def test_macro_is_the_mean_over_classes_and_micro_pools():
    evaluation = evaluate(FILE)
    macro, micro = (
        evaluation.calibration(
            CalibrationSettings(per_class=True, average=average, binning="equal-width")
        )
        for average in ("macro", "micro")
    )
    assert (macro.ece, macro.mce) == pytest.approx((0.3, 0.3))
    assert (micro.ece, micro.mce) == pytest.approx((0.36, 0.4))
    assert evaluation.calibration(CalibrationSettings(binning="equal-width")).ece == micro.ece
    assert macro.worst(1)[["class", "count"]].to_numpy().tolist() == [["cat", 4]]


def test_the_floor_and_a_slice_choose_the_scores():
    evaluation = evaluate(FILE)
    assert evaluation.calibration(CalibrationSettings(min_score=0.9)).count == 4
    assert evaluation.calibration(on=OneOf("site", ["a"])).ece == pytest.approx(0.1)
    nothing = evaluation.calibration(CalibrationSettings(min_score=0.95))
    assert (nothing.ece, nothing.noise_floor, nothing.table.shape) == (None, None, (0, 9))


def test_refolding_a_stored_run_matches_nothing_again(workspace, monkeypatch):
    example = EXAMPLES["detection"]()
    workspace.datasets.store(check(example.baseline, truth=example.truth), "d")
    run = workspace.runs.run("model", workspace.suites.get("d"))
    monkeypatch.delattr(Matcher, "match")
    evaluation = type(workspace)(workspace.path).evaluate(run)
    changes = [
        {},
        {"bins": 5},
        {"binning": "equal-width"},
        {"min_score": 0.4},
        {"iou": 0.9},
        {"interval": "clopper-pearson"},
        {"per_class": True},
    ]
    results = [evaluation.calibration(CalibrationSettings(**change)) for change in changes]
    assert len({(each.ece, each.table["ci_lo"].sum()) for each in results}) == len(changes)
