"""The overlaps, matching, rates and plots that evaluators are built from, against oracles."""

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask
from sklearn import metrics as sklearn

from slicewise import SlicewiseError
from slicewise.workflow import classification, metrics, visualization
from slicewise.workflow.annotation import (
    BoundingBox,
    ClassificationLabel,
    Keypoints,
    LabeledBoundingBox,
    Polygon,
    ScoredBoundingBox,
    ScoredClassificationLabel,
    ScoredLabeledBoundingBox,
)


def corners(rng, count):
    starts = rng.uniform(0, 12, (count, 2))
    return [(tuple(each), tuple(each + rng.uniform(15, 25, 2))) for each in starts]


def coco_ious(found, true):
    a, b = ([[*e.top_left, e.width, e.height] for e in side] for side in (found, true))
    return np.reshape(mask.iou(a, b, [0] * len(b)), (len(a), len(b)))


def by_pascal_rule(true, ignored, found):
    """Each detection's object, "false" or "ignored", by a plain loop over pycocotools' IoUs."""
    results, taken = {}, set()
    found = sorted(found, key=lambda each: -each.score)
    for each, row in zip(found, coco_ious(found, true + ignored), strict=True):
        best = int(row.argmax()) if len(row) and row.max() >= 0.5 else None
        if best is None or best in taken:
            results[each.score] = "false"
        elif best < len(true):
            results[each.score] = true[best]
            taken.add(best)
    return results


def test_matching_follows_pascal_voc_in_crowded_scenes():
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(150):
        true, ignored = ([BoundingBox(*e) for e in corners(rng, rng.integers(n))] for n in (5, 3))
        found = [ScoredBoundingBox(*e, rng.random()) for e in corners(rng, rng.integers(7))]
        ours = metrics.match_inferences(true, found, ignored_ground_truths=ignored)
        results = {each.score: "false" for each in ours.unmatched_inf}
        results |= {each.score: box for box, each in ours.matched}
        assert results == by_pascal_rule(true, ignored, found)
        assert ours.unmatched_gt == [each for each in true if each not in results.values()]
        for box, each in ours.matched:
            assert each.iou == pytest.approx(coco_ious([each], [box])[0, 0])
        assert not any(hasattr(each, "iou") for each in found)
        kinds |= {type(each) for each in results.values()} | {len(results) < len(found)}
    assert kinds == {str, BoundingBox, True, False}


def test_a_wrong_label_is_a_miss_and_a_false_alarm_that_are_paired():
    here, there = ((0, 0), (10, 10)), ((50, 50), (60, 60))
    cat, dog = LabeledBoundingBox(*here, "cat", frame=1), LabeledBoundingBox(*there, "dog", frame=1)
    fox = ScoredLabeledBoundingBox(*here, "fox", 0.9, frame=1)
    late = ScoredLabeledBoundingBox(*there, "dog", 0.8, frame=2)
    found = metrics.match_inferences_multiclass([cat, dog], [fox, late])
    assert found == metrics.MulticlassInferenceMatches([(dog, late)], [(cat, fox)], [fox])
    found = metrics.match_inferences_multiclass([dog], [late], required_match_fields=["frame"])
    assert (found.matched, found.unmatched_gt) == ([], [(dog, None)])
    with pytest.raises(SlicewiseError, match="pascal"):
        metrics.match_inferences([], [], mode="coco")
    with pytest.raises(SlicewiseError, match="no score"):
        metrics.match_inferences([cat], [dog])


def test_the_iou_of_polygons_is_that_of_their_pixels():
    rng = np.random.default_rng(1)
    for _ in range(20):  # most of these cross themselves
        outlines = rng.uniform(0, 1500, (2, 6, 2))
        a, b = mask.frPyObjects(outlines.reshape(2, -1).tolist(), 1500, 1500)
        ours = metrics.iou(*(Polygon(each.tolist()) for each in outlines))
        assert ours == pytest.approx(mask.iou([a], [b], [0])[0, 0], abs=2e-3)
    box = BoundingBox((4, 2), (0, 0))
    assert (box.width, box.height, box.area, box.aspect_ratio) == (4, 2, 8, 2)
    assert metrics.iou(box, Polygon([(0, 0), (4, 0), (0, 2)])) == 0.5
    assert metrics.iou(box, BoundingBox((2, 0), (6, 2))) == pytest.approx(1 / 3)
    for wrong in (Keypoints([(0, 0), (1, 1), (0, 1)]), BoundingBox((0, 0), (np.nan, 1))):
        with pytest.raises(SlicewiseError, match="finite"):
            metrics.iou(box, wrong)


@pytest.mark.parametrize("counts", [(5, 2, 3, 7), (0, 0, 3, 1), (0, 2, 0, 0)])
def test_rates_match_scikit_learn_and_are_0_where_undefined(counts):
    tp, fp, fn, tn = counts
    true, said = np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts)
    expected = sklearn.precision_recall_fscore_support(true, said, labels=[1, 0], zero_division=0)
    ours = metrics.precision(tp, fp), metrics.recall(tp, fn), metrics.f1_score(tp, fp, fn)
    assert ours == pytest.approx([each[0] for each in expected[:3]])
    assert metrics.accuracy(*counts) == sklearn.accuracy_score(true, said)
    assert metrics.specificity(tn, fp) == pytest.approx(expected[1][1])
    assert metrics.fpr(tn, fp) == pytest.approx(1 - expected[1][1])


def test_average_precision_takes_the_best_precision_further_on():
    area = metrics.compute_average_precision([0.6, 1, 0.5, 0.4], [0.75, 0.25, 0.5, 0.75])
    assert area == pytest.approx(0.25 * 1 + 0.5 * 0.6)
    assert metrics.compute_average_precision([], []) == 0


def test_a_classifiers_plots_match_scikit_learn():
    rng = np.random.default_rng(2)
    is_owl = rng.random(80) < 0.4
    scores = np.clip(rng.normal(0.4 + 0.2 * is_owl, 0.2), 0.11, 0.95).round(2)
    truths = [ClassificationLabel("owl" if each else "hen") for each in is_owl]
    said = [ScoredClassificationLabel("owl", each) for each in scores]

    (roc,) = classification.compute_roc_curves(truths, [[e] for e in said], ["owl"]).curves
    expected = sklearn.roc_curve(is_owl, scores, drop_intermediate=False)
    np.testing.assert_allclose([roc.x, roc.y], expected[:2])
    assert classification.compute_roc_curves(truths[:1], [said[:1]]) is None
    curves = classification.compute_threshold_curves(truths, said)
    at_half = sklearn.precision_recall_fscore_support(is_owl, scores >= 0.5, average="binary")
    assert [each.y[each.x.index(0.5)] for each in curves] == pytest.approx(at_half[:3])
    names = [each.label for each in truths], np.where(scores >= 0.5, "owl", "hen").tolist()
    matrix = classification.compute_confusion_matrix(*names)
    assert matrix.matrix == sklearn.confusion_matrix(*names).tolist()
    span = classification.get_histogram_range(scores)
    assert span == (0.1, 0.96, 43) and classification.get_histogram_range([1.5]) is None
    assert sum(classification.create_histogram(scores, span, title="Scores").frequency) == 80
    assert classification.get_label_confidence("hen", said[:1]) == 0


def test_an_activation_map_is_clear_where_it_is_weak_and_red_where_it_is_strong():
    colours = visualization.colorize_activation_map(np.array([[0.1, 1.0]]))
    (weak, strong) = np.asarray(Image.open(visualization.encode_png(colours, mode="RGBA")))[0]
    assert weak[3] == 0 and strong[3] == 255 and strong[:3].argmax() == 0
    with pytest.raises(SlicewiseError, match="from 0 to 1"):
        visualization.colorize_activation_map(np.array([[7.5]]))
