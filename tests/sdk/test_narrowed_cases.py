"""A test case that ignores some of an image's boxes does not make the image count twice."""

import pytest

from slicewise import Settings
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.workflow import object_detection, test
from slicewise.workflow.annotation import LabeledBoundingBox, ScoredLabeledBoundingBox

SMALL = LabeledBoundingBox((0, 0), (10, 10), "bird")
LARGE = LabeledBoundingBox((50, 50), (150, 150), "kite")
IMAGES = [object_detection.TestSample(f"sky/{n}.jpg") for n in range(40)]
TRUTHS = {
    "Every": object_detection.GroundTruth([SMALL, LARGE]),
    "Small": object_detection.GroundTruth([SMALL], [LARGE]),
    "Large": object_detection.GroundTruth([LARGE], [SMALL]),
}
QUICK = Settings(resamples=100)


def suite_of(**sizes):
    """A suite whose test cases each hold that many of the first images."""
    cases = [
        object_detection.TestCase(name, test_samples=[(e, TRUTHS[name]) for e in IMAGES[:size]])
        for name, size in sizes.items()
    ]
    return object_detection.TestSuite("Sky", test_cases=cases)


def run_of(name, suite, boxes_in):
    def infer(sample):
        boxes = boxes_in(IMAGES.index(sample))
        found = [ScoredLabeledBoundingBox(b.top_left, b.bottom_right, b.label, 0.8) for b in boxes]
        return object_detection.Inference(bboxes=found)

    fixed = object_detection.ThresholdConfiguration(threshold_strategy=0.5)
    evaluator = object_detection.ObjectDetectionEvaluator([fixed])
    return test(object_detection.Model(name, infer=infer), suite, evaluator)[0]


@pytest.mark.parametrize("sizes", [{"Every": 40, "Small": 24}, {"Small": 24, "Every": 40}])
def test_the_whole_suite_counts_each_image_once(workspace, sizes):
    suite = suite_of(**sizes)
    old = run_of("old", suite, lambda n: [LARGE] if n < 24 else [SMALL, LARGE])
    new = run_of("new", suite, lambda n: [SMALL, LARGE] if n < 24 else [LARGE])
    result = workspace.compare(old, new, settings=QUICK)
    assert (result.samples, result.missing, result.flips.fixed) == (40, 0, 24)
    assert [result.change.baseline, result.change.candidate] == pytest.approx(
        [(24 * 2 / 3 + 16) / 40, (24 + 16 * 2 / 3) / 40]
    )
    small = result.slices.set_index("slice").loc["Small"]
    assert small[["samples", "baseline", "candidate", "fixed"]].tolist() == [24, 0, 1, 24]
    assert len(Gallery(result).items) == 40
    for on in ("Small", result.candidate._scope.condition_of("Small")):
        assert Gallery(result, on).items["kind"].tolist() == ["Fixed"] * 24

    alone = workspace.evaluate(old, settings=QUICK)
    for table in (alone.slices, alone.slices_on("F1")):
        small = table.set_index("slice").loc["Small"]
        assert (small["samples"], small["value"], small["status"]) == (24, 0, "undecided")
    assert alone.slices_by(on="Small").set_index("slice").loc["Small", "failed"] == 24
    matrix = workspace.rank([old, new], settings=QUICK).matrix()
    assert sorted(matrix.loc[matrix["slice"] == "Small", "value"]) == [0, 1]


def test_no_box_is_left_out_where_no_test_case_has_them_all(workspace):
    suite = suite_of(Small=40, Large=40)
    old = run_of("old", suite, lambda _: [SMALL, LARGE])
    result = workspace.compare(old, run_of("new", suite, lambda _: [SMALL]), settings=QUICK)
    assert (result.change.candidate, result.verdict.outcome) == (0.5, "fail")
