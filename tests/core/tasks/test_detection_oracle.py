"""Random scenes with ties, crowds and over 100 detections, held to pycocotools."""

import json

import numpy as np
import pyarrow as pa
import pytest
from vernier.instance import Bbox, Evaluator

from making import compare, evaluate
from scenes import COCO_KEYS, coco_metrics, pycocotools, random_results, random_truth, twelve
from slicewise import CalibrationSettings, Settings
from slicewise.core.tasks.detection import average_precision


def scene(seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, classes=1 + seed % 4, objects=2 + seed % 9)
    return truth, random_results(rng, truth, ties=seed % 5 > 0, flood=130 * (seed % 3 == 0))


@pytest.mark.parametrize("seed", range(60))
def test_twelve_metrics_overall_and_on_slices(seed):
    truth, results = scene(seed)
    found = evaluate(results, truth=truth, slice_by=["side"]).to_dict()
    assert twelve(found["metrics"]) == pytest.approx(
        coco_metrics(pycocotools(truth, results)), abs=1e-9
    )
    each = found["slices"][seed % 2]
    images = [image["id"] for image in truth["images"] if image["side"] == each["where"]["side"]]
    expected = coco_metrics(pycocotools(truth, results, images))
    assert twelve(each["metrics"]) == pytest.approx(expected, abs=1e-9)


def test_the_scenes_hold_what_they_should():
    truth, results = scene(3)
    assert any(each["iscrowd"] for each in truth["annotations"])
    assert len({each["score"] for each in results}) < len(results) / 10
    assert any("beyond the best 100" in note for note in evaluate(results, truth=truth).notes)


def matched(truth, results, threshold):
    """The ids of the objects found, and the number of false alarms, by pycocotools with no cap."""
    kept = [each for each in results if each["score"] >= threshold]
    cells = [
        c
        for c in pycocotools(truth, kept, maxDets=[1, 10, 10_000]).evalImgs
        if c and c["aRng"] == [0, 1e10]
    ]
    found = {
        object_id
        for cell in cells
        for object_id, match, ignored in zip(
            cell["gtIds"], cell["gtMatches"][0], cell["gtIgnore"], strict=True
        )
        if match and not ignored
    }
    return found, sum(int(((c["dtMatches"][0] == 0) & ~c["dtIgnore"][0]).sum()) for c in cells)


@pytest.mark.parametrize("seed", range(6))
def test_flips_and_false_alarms_at_each_models_threshold(seed):
    truth, old = scene(seed)
    new = random_results(np.random.default_rng(seed + 100), truth)
    settings = Settings(baseline_threshold=0.3, candidate_threshold=0.6)
    comparison = compare(old, new, truth=truth, settings=settings)
    (before, old_alarms), (after, new_alarms) = matched(truth, old, 0.3), matched(truth, new, 0.6)
    assert (comparison.flips.broken, comparison.flips.fixed) == (
        len(before - after),
        len(after - before),
    )
    assert comparison.flips.units == sum(not each["iscrowd"] for each in truth["annotations"])
    assert comparison.candidate.values["false_alarms"] == new_alarms
    assert comparison.candidate.values["precision"] == len(after) / (len(after) + new_alarms)
    objects = comparison.flips.units
    assert comparison.candidate.values["f1"] == 2 * len(after) / (objects + len(after) + new_alarms)
    net = len(comparison.new_false_alarms()) - len(comparison.removed_false_alarms())
    assert net == new_alarms - old_alarms


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_the_default_threshold_has_the_best_f1(seed):
    truth, results = scene(seed)
    objects = sum(not each["iscrowd"] for each in truth["annotations"])

    def f1(threshold):
        found, alarms = matched(truth, results, threshold)
        return 2 * len(found) / (len(found) + alarms + objects)

    chosen = evaluate(results, truth=truth).threshold
    assert chosen.origin == "best F1 on this data"
    assert f1(chosen.value) == max(map(f1, {each["score"] for each in results}))


@pytest.mark.parametrize("images", [3, 20, 200, 2000])
def test_many_resamples_at_once_equal_each_alone(images, monkeypatch):
    monkeypatch.setattr(average_precision, "RECALL_POINTS", np.arange(101) / 100)
    rng = np.random.default_rng(images)
    truth = random_truth(rng, images=images)
    card = evaluate(random_results(rng, truth), truth=truth)._judged.card
    fold, weights = card.fold(np.arange(images), COCO_KEYS), rng.poisson(1, (20, images)) * 1.0
    together, alone = fold(weights), [fold(row[None, :]) for row in weights]
    for key in COCO_KEYS:
        assert together[key] == pytest.approx([e[key][0] for e in alone], abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_image_weights_equal_really_duplicated_images(seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng)
    results = random_results(rng, truth, ties=False)
    ids = sorted(image["id"] for image in truth["images"])
    weights = rng.multinomial(len(ids), np.full(len(ids), 1 / len(ids)), size=2)
    card = evaluate(results, truth=truth)._judged.card
    folded = card.fold(np.arange(len(ids)), COCO_KEYS)(weights.astype(float))

    for row, counts in enumerate(weights):
        drawn = list(enumerate(np.repeat(ids, counts)))

        def copies(records, drawn=drawn):
            return [
                r | {"image_id": n} for n, image in drawn for r in records if r["image_id"] == image
            ]

        annotations = [each | {"id": n + 1} for n, each in enumerate(copies(truth["annotations"]))]
        repeated = truth | {"images": [{"id": n} for n, _ in drawn], "annotations": annotations}
        ours = {
            key: None if np.isnan(values[row]) else values[row] for key, values in folded.items()
        }
        assert ours == pytest.approx(coco_metrics(pycocotools(repeated, copies(results))), abs=1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"bins": 7, "min_score": 0.3}, {"n_bins": 7, "min_score": 0.3}),
        ({"iou": 0.75}, {"iou": 0.75}),
        ({"per_class": True, "average": "micro"}, {}),
    ],
)
def test_calibration_matches_vernier(ours, theirs):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=60)
    results = [r for r in random_results(rng, truth, ties=False) if min(r["bbox"][2:]) > 0]
    images = [image | {"side": 0} for image in truth["images"]]
    documents = (json.dumps(each).encode() for each in (truth | {"images": images}, results))
    expected = (
        Evaluator(iou=Bbox())
        .evaluate(*documents, calibration=True)
        .calibration(per_class=True, **theirs)
    )
    found = evaluate(results, truth=truth).calibration(CalibrationSettings(**ours))
    assert (found.ece, found.mce, found.count) == pytest.approx(
        (expected.ece, expected.mce, expected.n_detections)
    )
    table, per_class = (
        pa.record_batch(b).to_pandas()
        for b in (expected._reliability_batch, expected._per_class_batch)
    )
    assert found.table.to_numpy() == pytest.approx(table.to_numpy())
    assert found.per_class["ece"].tolist() == pytest.approx(per_class["ece"].tolist())
