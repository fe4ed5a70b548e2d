from itertools import permutations

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco
from statsmodels.stats.proportion import proportion_confint

from slicewise import metamorphic as m
from slicewise.core.robustness.relations.rates import Violations
from slicewise.detection import inference

IMAGE = Image.new("L", (100, 100), 50)


def outcome(before, after, task, *, threshold=None, relation=None, tolerance=None):
    answers = iter([before, after])
    relation = relation or m.blur(tolerance=tolerance)
    result = m.check(lambda _: next(answers), [IMAGE], relation, task=task, threshold=threshold)
    return result.violating[0].kind if result.violations else ("kept", "wavered")[result.wavered]


def box(score, x=10, label="car"):
    return {"label": label, "score": score, "bbox": [x, 10, 20, 20]}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([box(0.9)], [box(0.55)], "kept"),
        ([box(0.3)], [], "kept"),
        ([box(0.53)], [box(0.46)], "wavered"),
        ([box(0.46)], [box(0.53)], "wavered"),
        ([box(0.9)], [box(0.46)], "vanished"),
        ([box(0.51)], [], "vanished"),
        ([box(0.53), box(0.9, 60)], [box(0.46)], "vanished"),
        ([box(0.9), box(0.8, 12)], [box(0.9)], "vanished"),
        ([], [box(0.9)], "appeared"),
        ([box(0.9)], [box(0.9, 20)], "moved"),
        ([box(0.9)], [box(0.9, label="bus")], "changed class"),
        ([inference.BoundingBox("car", 0.9, (10, 10), (30, 30))], [box(0.9, label="Car")], "kept"),
    ],
)
def test_a_detection_that_wavers_is_counted_apart_from_one_that_vanishes(before, after, expected):
    assert outcome(before, after, "detection") == expected


def test_the_threshold_and_the_tolerance_decide():
    assert outcome([box(0.3)], [], "detection", threshold=0.2) == "vanished"
    assert outcome([box(0.9)], [box(0.9, 12)], "detection", tolerance=0.1) == "moved"
    assert outcome([box(0.9)], [box(0.9, 20)], "detection", tolerance=0.7) == "kept"


@pytest.mark.long
def test_crowded_detections_are_paired_as_well_as_trying_every_way_does():
    rng, kept = np.random.default_rng(0), 0
    for _ in range(150):
        old, new = ([box(s, x) for s, x in rng.uniform((0.42, 0), (0.7, 9), (3, 2))] for _ in "ab")
        overlap = coco.iou(*([each["bbox"] for each in side] for side in (old, new)), [0] * 3)

        def fits(a, b, old=old, new=new, overlap=overlap):
            low, high = sorted([old[a]["score"], new[b]["score"]])
            return high < 0.5 or (overlap[a, b] >= 0.5 and (low >= 0.5 or high - low <= 0.1))

        can_pair = any(all(map(fits, range(3), order)) for order in permutations(range(3)))
        assert (outcome(old, new, "detection") in ("kept", "wavered")) == can_pair
        kept += can_pair
    assert 30 < kept < 120


@pytest.mark.parametrize(
    ("before", "after", "task", "how", "expected"),
    [
        (np.int64(3), "3", "classification", {}, "kept"),
        (np.array(["cat"]), ("Cat", 0.6), "classification", {}, "kept"),
        (True, False, "classification", {}, "changed"),
        ([0.1, 0.2, 0.7], np.array([[0.4, 0.1, 0.5]]), "classification", {}, "kept"),
        ([("a", 0.6), ("b", 0.4)], [{"label": "b", "score": 0.9}], "classification", {}, "changed"),
        (0.52, 0.48, "classification", {}, "changed"),
        (0.52, 0.48, "classification", {"tolerance": 0.05}, "wavered"),
        ("a", "b", "classification", {"tolerance": 0.9}, "changed"),
        (0.52, 0.48, "classification", {"threshold": 0.8}, "kept"),
        (
            {"no": 0.1, "yes": 0.9},
            {"no": 0.3, "yes": 0.7},
            "classification",
            {"threshold": 0.8},
            "changed",
        ),
        (["a", "b"], {"b", "a"}, "multilabel", {}, "kept"),
        (["a"], [], "multilabel", {}, "changed"),
        (
            {"a": 0.9, "b": 0.52},
            {"a": 0.6, "b": 0.49},
            "multilabel",
            {"tolerance": 0.05},
            "wavered",
        ),
        (np.array([1, 0, 0]), np.array([0, 1, 0]), "multilabel", {}, "changed"),
        (np.float32(1000), np.float32(1000.0001), "regression", {}, "kept"),
        (0.1 + 0.2, 0.3, "regression", {}, "kept"),
        (1_700_000_000, 1_700_000_001, "regression", {}, "changed"),
        (100_000.0, 100_000.05, "regression", {}, "changed"),
        (10, np.array([10.4]), "regression", {}, "changed"),
        (10, 10.4, "regression", {"tolerance": 0.5}, "kept"),
        ("a red car", "A red  car", "text", {}, "kept"),
        ("a red car", "a red bus", "text", {}, "changed"),
        ("a red car", "a red bus", "text", {"tolerance": 0.4}, "kept"),
    ],
)
def test_each_kind_of_output(before, after, task, how, expected):
    assert outcome(before, after, task, **how) == expected


def test_a_users_own_relation_is_two_small_functions():
    darker = m.Relation("inverted", ImageOps.invert, lambda before, after: after > before)
    assert outcome(1, 2, "regression", relation=darker) == "kept"
    assert outcome(2, 2, "regression", relation=darker) == "changed"
    turned = m.Relation("half turn", lambda i: i.rotate(180), expect=lambda n: {6: 9}.get(n, n))
    assert outcome(6, 9, "classification", relation=turned) == "kept"
    assert outcome(6, 6, "classification", relation=turned) == "changed"
    longer = m.Relation("tail", lambda text, strength: text + "!" * int(strength), strength=[1, 5])
    found = m.check(lambda text: len(text) > 4, ["ab", "abcd"], longer).relations
    assert {name: each.violations for name, each in found.items()} == {"tail 1": 1, "tail 5": 2}


@pytest.mark.parametrize(("violations", "samples"), [(0, 10), (0, 29), (1, 30), (12, 360), (7, 7)])
def test_bounds_are_clopper_and_pearsons_with_violations_or_few_samples(violations, samples):
    found = Violations(samples=samples, violations=violations)
    one_sided = proportion_confint(violations, samples, 0.1, "beta")[1]
    assert found.upper_bound == pytest.approx(one_sided, abs=1e-12)
    assert found.interval == pytest.approx(proportion_confint(violations, samples, 0.05, "beta"))


@pytest.mark.long
@pytest.mark.parametrize(("samples", "bound"), [(5000, "0.06%"), (30_000, "0.01%")])
def test_clean_samples_give_the_rule_of_three(samples, bound):
    images = (Image.new("L", (2, 1), at % 256) for at in range(samples))
    result = m.check(lambda image: image.getpixel((0, 0)), images, m.horizontal_flip())
    assert (result.samples, result.violations, result.upper_bound) == (samples, 0, 3 / samples)
    assert f"no violation in {samples:,}: under {bound}, with 95% confidence" in str(result)
