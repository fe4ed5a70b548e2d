"""Detection files that would give a wrong number if they were taken at their word."""

import pytest

from labelled import jpeg
from making import check, doubts, evaluate, refusal, said, zipped
from scenes import coco_metrics, plain_scene, pycocotools, twelve

TRUTH, RESULTS = plain_scene()
EXPECTED = pytest.approx(coco_metrics(pycocotools(TRUTH, RESULTS)), abs=1e-9)
IDS = [image["id"] for image in TRUTH["images"]]
NEXT = dict(zip(IDS, IDS[1:] + IDS[:1], strict=True))


def with_file_names(name_of):
    return TRUTH | {"images": [i | {"file_name": name_of(i["id"])} for i in TRUTH["images"]]}


@pytest.mark.parametrize("written_id", [NEXT.get, lambda _: 0], ids=["another's", "all 0"])
def test_a_file_name_on_a_result_wins_over_its_id(written_id):
    truth = with_file_names("val/photo-{}.jpg".format)
    named = [
        r | {"image_id": written_id(r["image_id"]), "file_name": f"photo-{r['image_id']}.jpg"}
        for r in RESULTS
    ]
    assert twelve(evaluate(named, truth=truth).values) == EXPECTED
    assert "on every row" in refusal([*named, RESULTS[0]], truth=truth)
    assert "'other.jpg'" in refusal([RESULTS[0] | {"file_name": "other.jpg"}], truth=truth)


def test_the_id_serves_where_the_truth_names_no_files():
    truth = TRUTH | {"images": [{"id": each} for each in IDS]}
    named = [r | {"file_name": "a.jpg"} for r in RESULTS]
    assert twelve(evaluate(named, truth=truth).values) == EXPECTED


@pytest.mark.parametrize("stem_of", [NEXT.get, lambda n: n + 5000], ids=["shuffled", "others"])
def test_ids_that_fit_only_as_file_stems_are_joined_so(stem_of):
    truth = with_file_names(lambda each: f"images/{stem_of(each):06}.jpg")
    by_stem = [r | {"image_id": stem_of(r["image_id"])} for r in RESULTS]
    evaluation = evaluate(by_stem, truth=truth)
    assert twelve(evaluation.values) == EXPECTED and said(evaluation, "numbers in the images' file")
    assert twelve(evaluate(RESULTS, truth=truth).values) == EXPECTED
    assert doubts(check(RESULTS, by_stem, truth=truth)) == []


def test_stems_that_fit_a_little_better_are_a_doubt_that_file_names_settle():
    swapped = {IDS[3]: IDS[4], IDS[4]: IDS[3]}
    truth = with_file_names(lambda each: f"{swapped.get(each, each)}.jpg")
    by_stem = [
        box | {"image_id": swapped.get(box["image_id"], box["image_id"]), "score": 0.9}
        for box in TRUTH["annotations"]
    ]
    assert doubts(check(by_stem, truth=truth)) == ["image-numbers"]
    named = [r | {"file_name": f"{r['image_id']}.jpg"} for r in by_stem]
    assert doubts(check(named, truth=truth)) == []
    assert evaluate(named, truth=truth).values["recall"] == 1


def test_ids_as_text_are_joined_to_numbers_and_that_is_said():
    def quoted(rows, key):
        return [row | {key: str(row[key])} for row in rows]

    results = quoted(RESULTS, "image_id")
    truth = TRUTH | {"images": quoted(TRUTH["images"], "id")}
    truth["annotations"] = quoted(TRUTH["annotations"], "image_id")
    evaluation = evaluate(results, truth=TRUTH)
    assert twelve(evaluation.values) == EXPECTED and said(evaluation, "are text, and were joined")
    assert said(evaluate(RESULTS, truth=truth), "are numbers, and were joined")
    assert not said(evaluate(results, truth=truth), "were joined")


def test_each_box_of_a_voc_object_counts_and_a_part_does_not():
    corners = "<bndbox><xmin>{0}</xmin><ymin>{0}</ymin><xmax>{1}</xmax><ymax>{1}</ymax></bndbox>"
    boxes = "".join(corners.format(at, at + 40) for at in (10, 70, 130))
    part = f"<part><name>wheel</name>{corners.format(12, 20)}</part>"
    labels = {"a.xml": f"<annotation><object><name>van</name>{part}{boxes}</object></annotation>"}
    found = "image,class,score,xmin,ymin,xmax,ymax\na.jpg,van,0.9,10,10,50,50\n"
    values = evaluate(found, truth=zipped(labels)).values
    assert (values["recall"], values["AP"]) == pytest.approx((1 / 3, 34 / 101))


@pytest.mark.parametrize(
    ("stated", "is_doubted"),
    [
        ({"bbox": [20, 20, 100, 100], "area": 1}, True),
        ({"bbox": [20, 20, 100, 100], "area": 0}, True),
        ({}, True),  # the box around one point has no area
        ({"bbox": [20, 20, 100, 100], "area": 900}, False),
        ({"bbox": [20, 20, 100, 100]}, False),
    ],
)
def test_an_area_that_gives_oks_no_scale_is_a_doubt(stated, is_doubted):
    fish = {"image_id": 1, "category_id": 1, "keypoints": [30, 30, 2, 0, 0, 0]}
    category = {"id": 1, "name": "fish", "keypoints": ["nose", "tail"], "sigmas": [0.05, 0.05]}
    truth = {"images": [{"id": 1}], "categories": [category], "annotations": [fish | stated]}
    assert doubts(check(truth=truth)) == ["keypoint-areas"] * is_doubted


@pytest.mark.parametrize(("orientation", "is_said"), [(6, True), (None, False)])
def test_a_declared_size_is_held_to_the_upright_photo(orientation, is_said):
    box = {"image_id": 1, "category_id": 1, "bbox": [50, 50, 20, 20]}
    image = {"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}
    photos = zipped({"a.jpg": jpeg((200, 100), orientation=orientation)})
    truth = {"images": [image], "annotations": [box]}
    evaluation = evaluate([box | {"score": 0.9}], truth=truth, images=photos)
    assert evaluation.values["AP"] == 1
    assert said(evaluation, "200 x 100 against 100 x 200") == is_said


def test_lvis_is_refused_by_name():
    federated = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = TRUTH | {"images": [image | federated for image in TRUTH["images"]]}
    assert "LVIS" in refusal(RESULTS, truth=truth)
