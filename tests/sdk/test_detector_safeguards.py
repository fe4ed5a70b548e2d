"""The mean of the images' F1 hides some large losses, and none of those passes."""

import numpy as np
import pytest

from slicewise.workflow import object_detection, test
from slicewise.workflow.annotation import LabeledBoundingBox, ScoredLabeledBoundingBox

IMAGES = [object_detection.TestSample(f"{n}.jpg") for n in range(100)]
AT_HALF = object_detection.ThresholdConfiguration(0.5)


def corners(place):
    return (20 * place, 0), (20 * place + 10, 10)


def suite_of(labels_in, **cases):
    """A suite in which image n has an object of each of `labels_in(n)`."""

    def truth(n):
        boxes = [LabeledBoundingBox(*corners(at), own) for at, own in enumerate(labels_in(n))]
        return object_detection.GroundTruth(boxes)

    made = [
        object_detection.TestCase(name, test_samples=[(IMAGES[n], truth(n)) for n in members])
        for name, members in (cases or {"Every": range(100)}).items()
    ]
    return object_detection.TestSuite("Streets", test_cases=made)


def run_of(name, suite, found_in, how=AT_HALF):
    """Test a model that gives image n each (place, label, score) of `found_in(n)`."""

    def infer(sample):
        found = found_in(int(sample.locator.removesuffix(".jpg")))
        boxes = [ScoredLabeledBoundingBox(*corners(at), *rest) for at, *rest in found]
        return object_detection.Inference(bboxes=boxes)

    evaluator = object_detection.ObjectDetectionEvaluator([how])
    return test(object_detection.Model(name, infer=infer), suite, evaluator)[0]


def blocking(result):
    return {(each.slice, each.metric) for each in result.blocking_checks}


@pytest.mark.parametrize(
    ("in_crowds", "metric"), [(None, "mAP"), (0.4, "pooled_recall")], ids=["lost", "unsure"]
)
def test_a_loss_in_a_few_crowded_images_does_not_pass(workspace, in_crowds, metric):
    def size(n):
        return 40 if n < 3 else 1

    def old(n):
        return [(at, "person", 0.9) for at in range(size(n))] + [(99, "person", 0.6)] * (n > 70)

    def new(n):
        scores = [0.9 if at < 15 else in_crowds for at in range(size(n))]
        return [(at, "person", score) for at, score in enumerate(scores) if score]

    suite = suite_of(lambda n: ["person"] * size(n))
    result = workspace.compare(run_of("old", suite, old), run_of("new", suite, new))
    assert result.change.low > 0 and result.verdict.outcome != "pass"
    assert ("All samples", metric) in blocking(result)
    assert result.candidate.values["pooled_recall"] == pytest.approx((97 + 45) / (97 + 120))


@pytest.mark.long
def test_a_lost_class_fails_and_an_upgrade_passes(workspace):
    def labels(n):
        return ["car"] * 5 + ["car" if n % 4 else "bicycle"]

    def model(finds_bicycles, cars_missed):
        def found_in(n):
            own = [(at, label, 0.9) for at, label in enumerate(labels(n))]
            return own[cars_missed * (n % 2) : 6 if finds_bicycles or n % 4 else 5]

        return found_in

    suite = suite_of(labels)
    old = run_of("old", suite, model(True, 2))
    result = workspace.compare(old, run_of("blind", suite, model(False, 0)))
    assert result.change.low > 0 and result.verdict.outcome == "fail"
    assert ("label = bicycle", "mAP") in blocking(result)
    better = run_of("better", suite, model(True, 1))
    assert workspace.compare(old, better).verdict.outcome == "pass"
    lost = result.per_class().iloc[0]
    assert lost[["class", "count", "baseline AP", "candidate AP"]].tolist() == ["bicycle", 25, 1, 0]


def test_the_pooled_figures_are_those_that_the_evaluator_reports(workspace):
    rng = np.random.default_rng(0)
    found = [
        [(int(rng.integers(4)), str(rng.choice(["a", "b"])), round(rng.random(), 1)) for _ in "123"]
        for _ in IMAGES
    ]
    result = workspace.evaluate(run_of("m", suite_of(lambda _: "aab"), found.__getitem__))
    reported = result.reported.set_index(["slice", "metric"])["value"]["Every"]
    assert [result.values[key] for key in ("mAP", "pooled_recall", "pooled_F1")] == pytest.approx(
        [reported[key] for key in ("mean_AP", "micro_Recall", "micro_F1")]
    )


def test_a_class_that_the_first_test_case_lacks_gets_its_threshold_from_the_suite(workspace):
    def found_in(n):
        return [(0, "car", 0.9)] if n < 20 else [(0, "bus", 0.8), (5, "bus", 0.1)]

    suite = suite_of(lambda n: ["car" if n < 20 else "bus"], Cars=range(20), Buses=range(20, 40))
    run = run_of("m", suite, found_in, object_detection.ThresholdConfiguration())
    assert (run.metrics["F1"], run.metrics["count_FP"]) == (1, 0)
