"""Evaluating batches of detections while a model trains."""

import random
import threading

import numpy as np
import pytest
from pycocotools import mask as coco

from making import evaluate, source
from scenes import random_results, random_truth
from shapes import with_keypoints, with_masks
from slicewise import BackgroundEvaluator, Configuration, InputError, SlicewiseError
from slicewise.sdk import background


def scene(shaped=lambda rng, *files: files):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=24)
    silent = truth["images"][0]["id"]
    results = [each for each in random_results(rng, truth) if each["image_id"] != silent]
    return shaped(rng, truth, results)


def batches_of(truth, results, seed, size=5):
    ids = [image["id"] for image in truth["images"]]
    random.Random(seed).shuffle(ids)
    groups = [ids[first : first + size] for first in range(0, len(ids), size)]
    return [([each for each in results if each["image_id"] in group], group) for group in groups]


def figures(evaluation):
    return {key: value for key, value in evaluation.to_dict().items() if key != "notes"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("task", "files"),
    [("detection", scene()), ("boundary", scene(with_masks)), ("keypoints", scene(with_keypoints))],
)
def test_the_final_result_is_bit_equal_in_any_order(task, files, seed):
    truth, results = files
    evaluator = BackgroundEvaluator(
        source(truth), configuration=Configuration(task=task), slice_by=["side"]
    )
    for batch, _ in batches_of(truth, results, seed):
        evaluator.submit(batch)
        if seed == 0:
            evaluator.snapshot()
    whole = evaluate(results, truth=truth, task=task, slice_by=["side"])
    assert figures(evaluator.finish()) == figures(whole)


def test_a_snapshot_is_of_the_images_so_far():
    truth, results = scene()
    batch, ids = batches_of(truth, results, 0, size=20)[0]
    seen = {
        part: [e for e in truth[part] if e[key] in ids]
        for part, key in (("images", "id"), ("annotations", "image_id"))
    }
    with BackgroundEvaluator(source(truth)) as evaluator:
        evaluator.submit(batch, images=ids)
        snapshot, alone = evaluator.snapshot(), evaluate(batch, truth=truth | seen)
    assert (snapshot.samples, snapshot.missing, snapshot.values) == (20, 4, alone.values)
    assert snapshot.calibration().table.equals(alone.calibration().table)


def test_submitting_does_not_wait_and_copies_the_batch(monkeypatch):
    truth, results = scene()
    release, take = threading.Event(), BackgroundEvaluator._take
    monkeypatch.setattr(background, "_SECONDS_GATHERED", 0)
    monkeypatch.setattr(
        BackgroundEvaluator, "_take", lambda *given: release.wait(60) and take(*given)
    )
    evaluator = BackgroundEvaluator(source(truth))
    for batch, _ in batches_of(truth, results, 0):
        arrays = [
            each | {"bbox": np.array(each["bbox"]), "score": np.float64(each["score"])}
            for each in batch
        ]
        evaluator.submit(arrays)
        for each in arrays:
            each["bbox"][:] = 0
    assert evaluator._read is None
    release.set()
    assert evaluator.finish().values == evaluate(results, truth=truth).values


@pytest.mark.parametrize("form", [dict, coco.decode, lambda rle: coco.decode(rle)[None] > 0])
def test_masks_may_be_bytes_or_bitmaps(form):
    truth, results = scene(with_masks)
    masks = [
        each["segmentation"] | {"counts": each["segmentation"]["counts"].encode()}
        for each in results
    ]
    evaluator = BackgroundEvaluator(source(truth))
    evaluator.submit(
        [each | {"segmentation": form(m)} for each, m in zip(results, masks, strict=True)]
    )
    assert evaluator.finish().values == evaluate(results, truth=truth).values


@pytest.mark.parametrize("fault", [{"score": float("nan")}, {"image_id": -7}, {"category_id": 99}])
def test_an_error_reaches_the_caller_and_names_its_batch(fault):
    truth, results = scene()
    (first, _), (second, _), *_ = batches_of(truth, results, 0)
    with (
        pytest.raises(InputError, match="batch 2, row 1"),
        BackgroundEvaluator(source(truth)) as evaluator,
    ):
        evaluator.submit(first)
        evaluator.submit([second[0] | fault, *second[1:]])
    for call in (evaluator.snapshot, evaluator.finish, lambda: evaluator.submit([])):
        with pytest.raises(InputError):
            call()


def test_a_repeated_image_is_harmless_only_if_it_is_the_same():
    truth, results = scene()
    batch = batches_of(truth, results, 0)[0][0]
    evaluator = BackgroundEvaluator(source(truth))
    for each in (results, batch, []):
        evaluator.submit(each)
    assert (
        evaluator.snapshot().calibration().count
        == evaluate(results, truth=truth).calibration().count
    )
    evaluator.submit(batch[1:])
    with pytest.raises(SlicewiseError, match="Batch 4 gives an image other detections"):
        evaluator.finish()


def test_boxes_on_ground_truth_with_masks_are_scored_as_boxes():
    truth, results = scene()
    masked = with_masks(np.random.default_rng(0), truth)[0]
    evaluator = BackgroundEvaluator(source(masked))
    evaluator.submit([], images=[truth["images"][0]["id"]])
    assert evaluator.snapshot().values["AP"] == 0
    evaluator.submit(results)
    assert (evaluator.snapshot().samples, evaluator.snapshot().task) == (24, "detection")
    assert evaluator.finish().values == evaluate(results, truth=masked).values


def test_what_looks_misread_is_warned_of_and_unknown_images_are_refused():
    truth, results = scene()
    exact = [each | {"score": 0.9} for each in truth["annotations"]]
    turned = [each | {"category_id": each["category_id"] % 3 + 1} for each in exact]
    corners = [
        e | {"bbox": np.cumsum(np.reshape(e["bbox"], (2, 2)), axis=0).ravel()} for e in exact
    ]
    for batch, words in (
        (turned, "count other classes"),
        (corners, "--box-format xyxy"),
        (results, ""),
    ):
        evaluator = BackgroundEvaluator(source(truth))
        evaluator.submit(batch)
        doubts = " ".join(note for note in evaluator.snapshot().notes if note.startswith("Warning"))
        assert words in doubts and bool(words) == bool(doubts)
    evaluator.submit([], images=[-1])
    with pytest.raises(InputError, match="batch 2: The ground truth has no image '-1'"):
        evaluator.finish()


def test_calibration_comes_as_arrow():
    truth, results = scene()
    calibration = evaluate(results, truth=truth).calibration()
    tables = calibration.to_arrow()
    assert tables["reliability"].to_pylist() == calibration.to_dict()["bins"]
    assert tables["per_class"]["ece"].to_pylist() == calibration.per_class["ece"].tolist()
