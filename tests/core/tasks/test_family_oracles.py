"""Masks, boundaries, keypoints and configurations against pycocotools and vernier."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco
from vernier.instance import Boundary, Evaluator

import make_coco
from making import compare, evaluate
from scenes import COCO_KEYS, coco_metrics, pycocotools, random_results, random_truth, twelve
from shapes import with_keypoints, with_masks
from slicewise import Configuration
from slicewise.core.model.run_lengths import measure_runs
from slicewise.core.model.shapes import mask_patches
from slicewise.core.tasks.detection import average_precision

KEYPOINT_KEYS = [
    f"{kind}{part}" for kind in ("AP", "AR") for part in ("", "50", "75", "_medium", "_large")
]


def scene(seed, shaped=None, flood=0, **options):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng)
    results = random_results(rng, truth, flood=flood)
    return (truth, results) if shaped is None else shaped(rng, truth, results, **options)


def defined(keys, stats):
    return {key: None if value == -1 else value for key, value in zip(keys, stats, strict=True)}


@pytest.mark.parametrize("seed", range(8))
def test_masks_agree_with_pycocotools(seed):
    truth, results = scene(seed, with_masks, flood=110 * (seed == 0))
    ours, theirs = evaluate(results, truth=truth), pycocotools(truth, results, kind="segm")
    assert ours.task == "segmentation" and 0 < ours.values["AP"] < 1
    assert twelve(ours.values) == pytest.approx(coco_metrics(theirs), abs=1e-12)


def test_the_boxes_of_masks_agree_with_pycocotools():
    truth, results = scene(0, with_masks)
    expected = pytest.approx(coco_metrics(pycocotools(truth, results)), abs=1e-12)
    assert twelve(evaluate(results, truth=truth, task="detection").values) == expected
    as_boxes = evaluate(results, truth=truth, configuration=Configuration(task="detection"))
    assert twelve(as_boxes.values) == expected


@pytest.mark.parametrize(
    ("seed", "width"), [(0, 0.02), (1, 0.02), (2, 0.008), (3, 0.05), (4, 0.001)]
)
def test_boundaries_agree_with_vernier(seed, width):
    truth, results = scene(seed, with_masks)
    configuration = Configuration(task="boundary", boundary_width=width)
    ours = evaluate(results, truth=truth, configuration=configuration)
    boxed = [each | {"bbox": coco.toBbox(each["segmentation"]).tolist()} for each in results]
    files = (json.dumps(each).encode() for each in (truth, boxed))
    theirs = defined(COCO_KEYS, Evaluator(iou=Boundary(width)).evaluate(*files).stats)
    with_boxes = evaluate(boxed, truth=truth, configuration=configuration)
    assert twelve(with_boxes.values) == pytest.approx(theirs, abs=1e-12)
    assert (
        ours.values["AP"] == with_boxes.values["AP"] < evaluate(results, truth=truth).values["AP"]
    )


@pytest.mark.parametrize("seed", range(8))
def test_keypoints_agree_with_pycocotools(seed):
    truth, results = scene(seed, with_keypoints, flood=30 * (seed == 0))
    ours, theirs = evaluate(results, truth=truth), pycocotools(truth, results, kind="keypoints")
    assert ours.task == "keypoints" and list(ours.values)[:10] == KEYPOINT_KEYS
    expected = defined(KEYPOINT_KEYS, theirs.stats)
    assert {key: ours.values[key] for key in KEYPOINT_KEYS} == pytest.approx(expected, abs=1e-12)


def test_own_sigmas_come_from_the_configuration_or_the_category():
    truth, results = scene(0, with_keypoints, count=4)
    sigmas = [0.02, 0.05, 0.1, 0.03]
    expected = pycocotools(truth, results, kind="keypoints", kpt_oks_sigmas=np.array(sigmas))
    given = evaluate(results, truth=truth, configuration=Configuration(sigmas=sigmas))
    stating = truth | {"categories": [each | {"sigmas": sigmas} for each in truth["categories"]]}
    assert given.values == evaluate(results, truth=stating).values
    assert given.values["AP"] == pytest.approx(expected.stats[0], abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_thresholds_sizes_and_caps_agree_with_pycocotools(seed):
    truth, results = scene(seed, flood=130)
    ious, sizes, caps = [0.05, 0.3, 0.7, 1.0], {"far": (0, 600), "near": (500, 1e10)}, [2, 5, 120]
    ours = evaluate(
        results, truth=truth, configuration=Configuration(ious=ious, sizes=sizes, caps=caps)
    )
    ranges = [[0, 1e10], *map(list, sizes.values())]
    theirs = pycocotools(
        truth,
        results,
        iouThrs=np.array(ious),
        maxDets=caps,
        areaRng=ranges,
        areaRngLbl=["all", *sizes],
    ).eval

    def mean(values):
        return values[values > -1].mean()

    precision, recall = theirs["precision"][..., -1], theirs["recall"]
    expected = {"AP": mean(precision[..., 0])}
    expected |= {f"AP{100 * iou:g}": mean(precision[at, ..., 0]) for at, iou in enumerate(ious)}
    expected |= {f"AP_{size}": mean(precision[..., at]) for at, size in enumerate(sizes, 1)}
    expected |= {f"AR{cap}": mean(recall[..., 0, at]) for at, cap in enumerate(caps)}
    expected |= {f"AR_{size}": mean(recall[..., at, -1]) for at, size in enumerate(sizes, 1)}
    assert dict(list(ours.values.items())[:-4]) == pytest.approx(expected, abs=1e-12)
    assert (ours.pass_iou, ours.calibration().iou) == (0.05, 0.05)


def test_objects_pass_at_one_half_wherever_it_stands_among_the_thresholds():
    truth, results = scene(0)
    usual = evaluate(results, truth=truth)
    wider = evaluate(results, truth=truth, configuration=Configuration(ious=[0.2, 0.5, 0.9]))
    assert wider.failures().equals(usual.failures()) and wider.threshold == usual.threshold


@pytest.mark.parametrize("iou", [0.5, 0.75])
def test_precision_recall_curves_are_those_of_pycocotools(iou):
    truth, results = scene(3)
    curves = evaluate(results, truth=truth).precision_recall(iou=iou)
    expected = pycocotools(truth, results).eval["precision"][round((iou - 0.5) * 20), :, :3, 0, -1]
    assert curves["precision"].to_numpy() == pytest.approx(expected.T.ravel(), abs=1e-12)


def test_run_lengths_are_measured_as_pycocotools_decodes_them():
    rng = np.random.default_rng(0)
    masks = [rng.random(rng.integers(1, 60, 2)) < rng.random() ** 3 for _ in range(2000)]
    masks += [np.ones((3000, 4000), dtype=bool), np.zeros((1, 1), dtype=bool)]
    texts = [coco.encode(np.asfortranarray(m, np.uint8))["counts"].decode() for m in masks]
    pixels, areas = measure_runs(texts)
    rles = [{"counts": text, "size": m.shape} for text, m in zip(texts, masks, strict=True)]
    for mask, (left, top, patch) in zip(masks, mask_patches(rles), strict=True):
        held = mask[top : top + patch.shape[0], left : left + patch.shape[1]]
        assert np.array_equal(patch, held) and patch.sum() == mask.sum()
    assert (pixels.tolist(), areas.tolist()) == ([m.size for m in masks], [m.sum() for m in masks])


def test_curves_that_are_resampled_in_parts_give_the_same_interval(monkeypatch, tmp_path):
    make_coco.generate(tmp_path, n_images=40)
    truth, old, new = (tmp_path / f"{name}.json" for name in ("gt", "model_a", "model_b"))
    whole = compare(old, new, truth=truth).change
    monkeypatch.setattr(average_precision, "_POINTS_IN_A_PART", 100)
    in_parts = compare(old, new, truth=truth).change
    assert whole.low < whole.high
    assert (in_parts.low, in_parts.high) == pytest.approx((whole.low, whole.high), abs=1e-6)
