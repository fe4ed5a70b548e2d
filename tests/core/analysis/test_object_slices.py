"""Slices of objects, against pycocotools' size ranges and classes."""

import numpy as np
import pytest

from making import check, compare, evaluate, refusal, said, zipped
from scenes import pycocotools, random_results, random_truth
from shapes import with_keypoints, with_masks
from slicewise import AllOf, AnyOf, Between, OneOf, Settings

AT_HALF = Settings(threshold=0.5, resamples=50)


def scene(seed, images=20):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, images=images)
    for each in truth["annotations"]:
        each |= {"distance": rng.uniform(0, 60), "attributes": {"hidden": bool(rng.integers(2))}}
    return rng, truth, random_results(rng, truth), random_results(rng, truth)


def ignoring(truth, results, kept, kind="bbox", images=None, **params):
    """pycocotools ignores an object that is too large for every range, or has no keypoints."""
    ignored = {"num_keypoints": 0} if kind == "keypoints" else {"area": 1e11}
    annotations = [each if kept(each) else each | ignored for each in truth["annotations"]]
    return pycocotools(truth | {"annotations": annotations}, results, images, kind, **params)


def ap(evaluation, condition):
    return evaluation.per_class(condition)["AP"].mean()


@pytest.mark.parametrize("seed", range(6))
def test_near_objects_of_a_class_on_one_side_agree_with_pycocotools(seed):
    _, truth, results, _ = scene(seed)
    condition = AllOf(
        [
            Between("object.distance", high=30),
            OneOf("object.class", ["class 2"]),
            OneOf("side", ["a"]),
        ]
    )
    images = [image["id"] for image in truth["images"] if image["side"] == "a"]
    expected = ignoring(truth, results, lambda o: o["distance"] < 30, images=images, catIds=[2])
    assert ap(evaluate(results, truth=truth), condition) == pytest.approx(
        expected.stats[0], abs=1e-12
    )


@pytest.mark.parametrize(("shaped", "kind"), [(with_masks, "segm"), (with_keypoints, "keypoints")])
def test_masks_and_keypoints_slice_in_the_same_way(shaped, kind):
    truth, results = shaped(*scene(0)[:3])
    table = evaluate(results, truth=truth).metrics_by_slice(["object.hidden"]).set_index("slice")
    expected = ignoring(truth, results, lambda o: o["attributes"]["hidden"], kind).stats[:3]
    ours = table.loc["object.hidden = True", ["AP", "AP50", "AP75"]]
    assert ours.tolist() == pytest.approx(expected.tolist(), abs=1e-12)


def test_a_range_of_area_is_a_size_range_of_coco():
    _, truth, results, _ = scene(1)
    evaluation = evaluate(results, truth=truth)
    medium = Between("object.area", 32**2, np.nextafter(96**2, np.inf))
    assert ap(evaluation, medium) == pytest.approx(pycocotools(truth, results).stats[4], abs=1e-12)
    assert (
        evaluation.slices_by(["object.size"])["units"].sum()
        == evaluation.per_class()["count"].sum()
    )


def test_either_an_object_or_its_image_can_put_it_in_a_slice():
    _, truth, results, _ = scene(2)
    side = {image["id"]: image["side"] for image in truth["images"]}
    expected = ignoring(truth, results, lambda o: o["distance"] < 9 or side[o["image_id"]] == "b")
    condition = AnyOf([Between("object.distance", high=9), OneOf("side", ["b"])])
    assert ap(evaluate(results, truth=truth), condition) == pytest.approx(
        expected.stats[0], abs=1e-12
    )


def test_a_class_as_a_slice_has_that_classes_flips_alarms_and_calibration():
    _, truth, old, new = scene(3, images=60)
    whole = compare(old, new, truth=truth, slice_by=["object.class"], settings=AT_HALF)
    truth_alone = truth | {
        "annotations": [a for a in truth["annotations"] if a["category_id"] == 1]
    }
    models = ([each for each in model if each["category_id"] == 1] for model in (old, new))
    alone, name = compare(*models, truth=truth_alone, settings=AT_HALF), "object.class = class 1"
    row = whole.slices.set_index("slice").loc[name]
    assert row[["broken", "fixed"]].tolist() == [alone.flips.broken, alone.flips.fixed]
    assert row[["low", "high"]].tolist() == pytest.approx([alone.change.low, alone.change.high])
    columns = ["id", "x", "y", "baseline score"]
    assert whole.broken(name)[columns].equals(alone.broken()[columns])
    assert len(whole.new_false_alarms(name)) == len(alone.new_false_alarms()) > 0
    assert whole.candidate.calibration(on=name).table.equals(alone.candidate.calibration().table)


def test_a_weak_class_is_held_against_the_other_objects():
    _, truth, results, _ = scene(4, images=80)
    blind = [each for each in results if each["category_id"] != 3 or each["score"] < 0.3]
    evaluation = evaluate(blind, truth=truth, slice_by=["object.class"], settings=AT_HALF)
    worst, classes = evaluation.slices.iloc[0], evaluation.per_class().set_index("class").iloc[:2]
    assert (worst["slice"], worst["status"]) == ("object.class = class 3", "weaker")
    assert worst["gap"] == pytest.approx(-np.average(classes["recall"], weights=classes["count"]))


def test_attributes_come_from_tables_and_xml_too():
    rows = "image,class,x,y,w,h,far,camera\na,cat,0,0,9,9,1,left\n"
    rows += "a,cat,20,0,9,9,0,left\nb,cat,0,0,9,9,0,rear"
    assert check(truth=rows).slice_columns == {"object.far": 2}
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    objects = "".join(f"<object><name>a</name><pose>{p}</pose>{box}</object>" for p in "LLR")
    labels = zipped({"a.xml": f"<annotation>{objects}</annotation>"})
    assert check(truth=labels).slice_columns == {"object.pose": 2}


def test_a_slice_by_an_attribute_says_whose_false_alarms_it_counts():
    _, truth, results, _ = scene(0)
    by_class, hidden = (
        evaluate(results, truth=truth, slice_by=[f"object.{c}"]) for c in ("class", "hidden")
    )
    assert said(hidden, "no 'object.hidden'") and not said(by_class, "A detection has no")


def test_an_unknown_column_lists_those_of_objects_too():
    _, truth, results, _ = scene(0)
    assert "'object.distance'" in refusal(results, truth=truth, slice_by=["distance"])
