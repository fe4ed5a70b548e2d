"""Error types, against hotcoco's TIDE and against scenes whose answer is plain."""

import hotcoco
import numpy as np
import pytest

from making import compare, evaluate
from slicewise import OneOf, Settings

NAMES = {"class": "Cls", "location": "Loc", "both": "Both", "duplicate": "Dupe"}
NAMES |= {"background": "Bkg", "missed": "Miss"}
EVERYTHING = Settings(threshold=0)


def scattered(seed):
    """Objects anywhere, so that no two IoUs or scores tie."""
    rng = np.random.default_rng(seed)
    boxes = np.column_stack([rng.uniform(0, 150, (150, 2)), rng.uniform(20, 70, (150, 2))])
    images, classes = rng.integers(1, 31, 150), rng.integers(1, 5, 150)
    truth = truth_of(zip(images.tolist(), classes.tolist(), boxes.tolist(), strict=True), 30, 4)
    near = rng.integers(150, size=260)
    moved = np.abs(boxes[near] + rng.normal(size=(260, 4)) * rng.choice([2, 9, 40], (260, 1)))
    called = np.where(rng.random(260) < 0.25, rng.integers(1, 5, 260), classes[near])
    columns = images[near].tolist(), called.tolist(), moved.tolist(), rng.random(260).tolist()
    return truth, results_of(zip(*columns, strict=True))


def truth_of(objects, images=1, classes=2):
    return {
        "images": [{"id": n, "width": 400, "height": 400} for n in range(1, images + 1)],
        "categories": [{"id": n, "name": f"c{n}"} for n in range(1, classes + 1)],
        "annotations": [
            {"id": n, "image_id": i, "category_id": c, "bbox": b, "area": b[2] * b[3], "iscrowd": 0}
            for n, (i, c, b) in enumerate(objects, 1)
        ],
    }


def results_of(found):
    return [{"image_id": i, "category_id": c, "bbox": b, "score": s} for i, c, b, s in found]


@pytest.mark.parametrize("seed", range(8))
def test_counts_and_costs_agree_with_hotcoco(seed):
    truth, results = scattered(seed)
    ours = evaluate(results, truth=truth, settings=EVERYTHING).error_types().set_index("type")
    coco = hotcoco.COCO(truth)
    oracle = hotcoco.COCOeval(coco, coco.load_res(results), "bbox")
    oracle.evaluate()
    theirs = oracle.tide_errors()
    counts = ours["false_alarms"].to_dict() | {"missed": ours["misses"]["missed"]}
    assert counts == {ours: theirs["counts"][name] for ours, name in NAMES.items()}
    costs = {ours: theirs["delta_ap"][name] for ours, name in NAMES.items()}
    assert ours["cost"].to_dict() == pytest.approx(costs, abs=1e-9)
    assert min(counts.values()) > 0


def at(x, width=20):
    return [x, 0, width, 20]


TRUTH = truth_of([(1, 1, at(x)) for x in (0, 50, 100, 150, 200, 250)] + [(1, 2, at(350))])
RESULTS = results_of(
    [
        *[(1, 1, at(0), 0.9), (1, 1, at(1), 0.8), (1, 2, at(50), 0.8), (1, 1, at(100, 6), 0.8)],
        *[(1, 2, at(150, 6), 0.8), (1, 1, at(300), 0.8), (1, 1, at(250), 0.3)],
    ]
)


def test_every_miss_and_false_alarm_has_its_type():
    comparison = compare([], RESULTS, truth=TRUTH, settings=Settings(threshold=0.5, resamples=20))
    misses, alarms = comparison.candidate.failures(), comparison.new_false_alarms()
    assert dict(misses[["x", "error"]].to_numpy()) == {
        **{50: "class", 100: "location"},
        **dict.fromkeys([150, 200, 250, 350], "missed"),
    }
    expected = {1: "duplicate", 50: "class", 100: "location", 150: "both", 300: "background"}
    assert dict(alarms[["x", "error"]].to_numpy()) == expected
    table = comparison.error_types()
    assert table["candidate misses"].tolist() == [1, 1, 0, 0, 0, 4]
    assert table["baseline misses"].tolist() == [0, 0, 0, 0, 0, 7]


def test_a_slice_of_objects_still_sees_the_other_classes():
    evaluation = evaluate(RESULTS, truth=TRUTH, settings=Settings(threshold=0.5))
    first, second = (OneOf("object.class", [name]) for name in ("c1", "c2"))
    assert evaluation.error_types(first)["misses"].tolist() == [1, 1, 0, 0, 0, 3]
    assert evaluation.error_types(first)["false_alarms"].tolist() == [0, 1, 0, 1, 1, 0]
    assert evaluation.error_types(second)["false_alarms"].tolist() == [1, 0, 1, 0, 0, 0]
    assert ["c1", "c2", 1] in evaluation.confusion(first).to_numpy().tolist()
