"""Damaged files that would flatter the model that they are compared with."""

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco

from making import check, compare, doubts, source
from scored import marked
from shapes import SIDE, compressed, outline
from slicewise import Upload

N = 600
IDS = np.arange(N)
IS_DAMAGED = IDS % 7 == 0


def open_doubts(comparison):
    return [each.id for each in comparison.doubts]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("'{}'", ["baseline:class-names"]),
        ("[{}]", ["baseline:class-names"]),
        ("NaN", ["baseline:failed-calls"]),
        ("zebra", []),
        ("{}+", []),
    ],
)
def test_labels_that_stand_for_a_true_one_or_for_none(written, expected):
    truth = np.array(["cat", "dog", "bird"])[IDS % 3]
    new = pd.DataFrame({"id": IDS, "label": truth, "prediction": np.where(IDS % 11, truth, "cat")})
    strays = [written.format(each) for each in new["prediction"]]
    old = new.assign(prediction=np.where(IS_DAMAGED, strays, new["prediction"]))
    assert open_doubts(compare(old, new)) == expected


@pytest.mark.parametrize(
    ("answer", "is_doubted"),
    [
        ("NaN", True),
        ("Error code: 429 - Rate limit exceeded", True),
        ("openai.APITimeoutError: Request timed out.", True),
        ("None of these", False),
        ("Error handling comes first", False),
    ],
)
def test_a_call_that_failed_is_no_wrong_answer(answer, is_doubted):
    expected = ["baseline:failed-calls"] if is_doubted else []
    new = marked(IDS % 11 > 0, "new")
    old = new.assign(
        passed=new["passed"] & ~IS_DAMAGED, output=np.where(IS_DAMAGED, answer, new["output"])
    )
    assert open_doubts(compare(old, new)) == expected

    truth = pd.DataFrame({"id": IDS, "reference": [f"w{at} is by v{at} today" for at in IDS]})
    new = pd.DataFrame({"id": IDS, "prediction": [f"w{at} is by v{at} now" for at in IDS]})
    old = new.assign(prediction=np.where(IS_DAMAGED, answer, new["prediction"]))
    assert open_doubts(compare(old, new, truth=truth)) == expected


def test_a_text_that_is_right_for_some_sample_is_a_real_answer():
    new = marked(IDS % 11 > 0, "new")
    old = new.assign(output=np.where(IS_DAMAGED, "None", new["output"]))
    assert open_doubts(compare(old, new)) == []


def test_a_verifiers_code_for_no_score_is_told_from_a_clipped_score():
    is_same = IDS % 2 == 0
    scores = np.random.default_rng(0).normal(np.where(is_same, 0.4, 0), 0.25)
    pairs = {"image_a": [f"a{at}" for at in IDS], "image_b": [f"b{at}" for at in IDS]}
    new = pd.DataFrame(pairs | {"is_same": is_same, "similarity": scores})
    coded = new.assign(similarity=np.where(IS_DAMAGED, 0, scores))
    assert open_doubts(compare(coded, new)) == ["baseline:wild-value"]
    assert (scores[is_same] < 0).sum() >= 10
    assert open_doubts(compare(new.assign(similarity=scores.clip(0)), new)) == []


def masked_scene():
    """Return ground truth and results that have a box and a mask for each object."""
    objects = [
        {"image_id": at, "category_id": 1, "bbox": [10 + at % 30, 120, 40, 50]} for at in range(100)
    ]
    objects = [each | {"segmentation": compressed([outline(each["bbox"])])} for each in objects]
    truth = {
        "images": [{"id": at, "width": SIDE, "height": SIDE} for at in range(100)],
        "categories": [{"id": 1, "name": "cell"}],
        "annotations": objects,
    }
    return truth, [each | {"score": 0.9} for each in objects]


def redrawn(result, change):
    pixels = change(coco.decode(result["segmentation"]))
    rle = coco.encode(np.asfortranarray(pixels))
    return result | {"segmentation": rle | {"counts": rle["counts"].decode()}}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        pytest.param(np.transpose, ["masks-astray"], id="row by row"),
        pytest.param(np.zeros_like, ["masks-astray"], id="empty"),
        pytest.param(lambda pixels: 1 - pixels, ["masks-astray"], id="inverted"),
        pytest.param(lambda pixels: np.roll(pixels, 9, axis=1), [], id="spilling over"),
    ],
)
def test_masks_that_leave_their_own_boxes(change, expected):
    truth, results = masked_scene()
    results[::5] = [redrawn(each, change) for each in results[::5]]
    assert doubts(check(results, truth=truth)) == expected


@pytest.mark.parametrize("nothing", [None, []])
def test_a_model_that_lost_its_masks_does_not_pass_on_its_boxes(nothing):
    truth, results = masked_scene()
    boxes = [each | {"segmentation": nothing} for each in results]
    assert open_doubts(compare(results, boxes, truth=truth)) == ["candidate:lesser-task"]
    assert open_doubts(compare(boxes, results, truth=truth)) == ["baseline:lesser-task"]
    assert doubts(check(results, boxes, truth=truth, task="detection")) == []
    assert doubts(check(boxes, boxes, truth=truth)) == []


def test_another_models_column_is_not_taken_for_lost_metadata(workspace):
    truth = IDS % 2
    risks = {"first": 1 + truth * 2 + IDS % 3, "second": 1 + truth * 2 + IDS % 5}
    table = source(pd.DataFrame({"id": IDS, "label": truth} | risks), "risks.csv")
    models = {name: Upload(table, columns={"score": name}, score_type="raw") for name in risks}
    workspace.datasets.store(workspace.check(inferences=models), "risks")
    assert doubts(workspace.check(inferences=models, dataset="risks")) == []
