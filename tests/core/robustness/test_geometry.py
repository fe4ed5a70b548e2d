"""Seeded properties of the changes that move pixels."""

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

import blobs
from slicewise import SlicewiseError
from slicewise import metamorphic as m
from slicewise.core.robustness.relations.outputs.shapes import Shapes
from slicewise.core.robustness.relations.relation import steps_of

SWAP = [(1, 2)]
MOVES = [
    m.horizontal_flip(swap=SWAP),
    m.vertical_flip(swap=SWAP),
    m.quarter_turn([1, 2, 3]),
    m.resize([0.7, 2, 3]),
    m.pad([0.05, 0.6]),
    m.shift([0.01, 0.08]),
]
STEPS = {step.name: step for step in steps_of(MOVES)}


def annotations(rng, size):
    """Irregular masks, clear of the edges that a shift cuts off."""
    found = []
    for _ in range(rng.integers(1, 4)):
        mask = np.zeros(size[::-1], bool)
        inner = tuple(slice(side // 8 + 1, -side // 8 - 1) for side in mask.shape)
        mask[inner] = rng.random(mask[inner].shape) < 0.4
        points = np.column_stack([rng.random((5, 2)) * size, rng.integers(0, 3, 5)])
        box = (rng.random(4) * 30).tolist()
        found.append({"label": "a", "bbox": box, "mask": mask, "keypoints": points})
    return found


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("shape", [None, "masks", "keypoints"])
def test_a_change_and_its_inverse_return_the_same_annotations(name, shape):
    step, outputs, rng = STEPS[name], Shapes(shape), np.random.default_rng(0)
    for trial in range(15):
        size = tuple(rng.integers(24, 90, 2).tolist())
        given, geometry = outputs.answer(annotations(rng, size)), step.geometry(size, str(trial))
        moved = outputs.moved(given, geometry, step, {})
        back = outputs.moved(moved, geometry.inverse, step, {})
        assert geometry.inverse.new_size == size and moved != given
        for old, new in zip(given, back, strict=True):
            assert new["bbox"] == pytest.approx(old["bbox"], abs=1e-9)
            if shape == "keypoints":
                np.testing.assert_allclose(new["keypoints"], old["keypoints"], atol=1e-9)
            elif shape == "masks" and name != "resize to 70%":  # which has fewer pixels to hold it
                assert new["segmentation"] == old["segmentation"]


@pytest.mark.parametrize("name", STEPS)
def test_annotations_go_where_the_pixels_go(name):
    """The oracle is the changed image itself."""
    step, rng = STEPS[name], np.random.default_rng(1)
    for trial in range(10):
        image = blobs.scene(rng, left=trial % 2 == 0)
        geometry, outputs = step.geometry(image.size, str(trial)), Shapes("masks")
        (expected,) = outputs.moved(outputs.answer(blobs.detect(image)), geometry, step, {})
        (actual,) = outputs.answer(blobs.detect(step.apply(image, str(trial), {})))
        is_exact = "resize" not in name
        assert actual["bbox"] == pytest.approx(expected["bbox"], abs=0 if is_exact else 1)
        overlap = coco.iou([actual["segmentation"]], [expected["segmentation"]], [0])[0, 0]
        assert overlap >= (1 if is_exact else 0.8)


@pytest.mark.parametrize("task", ["detection", "segmentation"])
def test_a_model_that_is_equivariant_by_construction_has_no_violation(task):
    rng = np.random.default_rng(2)
    looks = m.brightness(-0.2), m.contrast(), m.blur(), m.noise(), m.jpeg_quality(90)
    images = [blobs.scene(rng) for _ in range(25)]
    result = m.check(blobs.detect, images, *MOVES, m.shift(0.3), *looks, task=task)
    assert (result.samples, result.violations, result.left_out) == (25, 0, [])


def test_left_and_right_keypoints_swap_in_a_mirror():
    rng = np.random.default_rng(3)
    images = [blobs.scene(rng) for _ in range(20)]

    def violations(relation):
        return m.check(blobs.detect, images, relation, task="keypoints").violations

    assert violations(m.horizontal_flip(swap=SWAP)) == violations(m.pad()) == 0
    assert violations(m.horizontal_flip(swap=[])) == 20
    with pytest.raises(SlicewiseError, match=r"which of the 3 keypoints.*swap="):
        violations(m.horizontal_flip())


def test_a_persons_17_keypoints_swap_as_in_coco():
    points = np.column_stack([np.arange(17.0), np.arange(17.0), np.ones(17)])
    (step,), outputs = steps_of([m.horizontal_flip()]), Shapes("keypoints")
    given = outputs.answer([{"keypoints": points}])
    (moved,) = outputs.moved(given, step.geometry((100, 50), ""), step, {})
    order = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
    assert moved["keypoints"] == [[100 - at, at, 1] for at in order]


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_a_planted_left_right_bias_is_caught_at_the_planted_rate(rate):
    """Only red is missed on the right, so the share of red images is the rate."""
    rng = np.random.default_rng(4)
    is_red, images = rng.random(400) < rate, []
    for red in is_red:
        grey = blobs.scene(rng, left=rng.random() < 0.5).convert("L").point(lambda v: 255 * (v > 0))
        blank = Image.new("L", grey.size)
        images.append(Image.merge("RGB", (grey, blank, blank) if red else (blank, grey, blank)))
    result = m.check(blobs.blind_on_the_right, images, m.horizontal_flip(), task="detection")
    assert [each.input for each in result.violating] == np.flatnonzero(is_red).tolist()
    assert result.interval[0] < rate < result.interval[1]
    assert {each.kind for each in result.violating} == {"vanished", "appeared"}
    assert not m.check(
        blobs.blind_on_the_right, images, m.vertical_flip(), task="detection"
    ).violations
