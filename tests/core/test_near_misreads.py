"""Files that could be read into a plausible, wrong number."""

import pytest

from making import check, compare, evaluate, refusal, said, source
from scenes import plain_scene
from slicewise import Upload
from slicewise.core.intake.sorting import guess_roles


def warnings_of(result):
    return " ".join(note for note in result.notes if note.startswith("Warning"))


@pytest.mark.parametrize(
    "rows",
    [
        "id,label,predict,p0,p1\na,0,0,.9,.1\nb,1,1,.2,.8\nc,1,0,.6,.4\nd,0,0,.7,.3",
        "id,label,patient_age,p0,p1\na,0,68,.9,.1\nb,1,7,.2,.8\nc,1,1,.6,.4\nd,0,30,.7,.3",
        "id,label,p_value,p_0,p_1\na,0,.95,.9,.1\nb,1,.9,.2,.8\nc,1,.9,.6,.4\nd,0,.8,.7,.3",
        "id,label,probs\na,0,[0.9 0.1]\nb,1,[2.e-01 8.e-01]\nc,1,[0.6  0.4]\nd,0,[0.7 0.3 ]",
    ],
)
def test_only_the_classes_columns_are_their_scores(rows):
    values = evaluate(rows).values
    assert (values["accuracy"], values["brier"]) == pytest.approx((0.75, 0.125))


def test_a_class_spelt_with_other_gaps_is_the_same_class():
    evaluation = evaluate("id,label,pred\na,tabby cat,tabby_cat\nb,tvmonitor,TV monitor\nc,-1,1")
    assert evaluation.values["accuracy"] == 2 / 3 and said(evaluation, "'tabby_cat' as 'tabby cat'")


def test_a_class_under_another_name_is_warned_of():
    assert "--class-map 0=-1" in warnings_of(evaluate("id,label,pred\na,-1,0\nb,1,1\nc,1,1"))
    truth, results = plain_scene()
    named = {
        "categories": [{"id": n, "name": f"class {n}" if n > 1 else "one"} for n in range(1, 5)]
    }
    theirs = named | {"images": truth["images"], "annotations": results}
    truth["categories"][0]["id"] = 9
    truth["annotations"] = [
        each | {"category_id": 9} if each["category_id"] == 1 else each
        for each in truth["annotations"]
    ]
    assert "--class-map 'one=class 1'" in warnings_of(evaluate(theirs, truth=truth))


def test_numbered_scores_beside_named_labels_need_a_mapping():
    rows = 'id,label,pred,probs\na,cat,cat,"[0.9,0.1]"\nb,dog,dog,"[0.2,0.8]"'
    assert "--class-map 0=cat" in refusal(rows)
    assert evaluate(rows, class_map={"0": "cat", "1": "dog"}).values["roc_auc"] == 1


def test_a_row_of_sums_is_warned_of():
    assert "'Total'" in warnings_of(evaluate("id,label,pred\na,1,1\nb,0,0\nTotal,1,1"))


def reboxed(results, change):
    return [each | {"bbox": change(*each["bbox"])} for each in results]


def test_boxes_with_y_first_are_warned_of_and_can_be_chosen():
    truth, results = plain_scene()
    turned = reboxed(results, lambda x, y, w, h: [y, x, y + h, x + w])
    assert "--box-format yxyx" in warnings_of(evaluate(turned, truth=truth))
    assert (
        evaluate(turned, truth=truth, box_format="yxyx").values
        == evaluate(results, truth=truth).values
    )


def test_boxes_of_resized_images_are_warned_of_beside_the_verdict():
    truth, results = plain_scene()
    resized = reboxed(results, lambda *box: [3 * side + 150 for side in box])
    assert "not of resized ones" in warnings_of(compare(resized, results, truth=truth))
    assert not warnings_of(evaluate(results, truth=truth))


def test_corrected_ground_truth_may_not_number_its_images_afresh(workspace):
    truth, results = plain_scene()
    workspace.datasets.store(check(results, truth=truth), "d")
    first, second = truth["images"][:2]
    first["file_name"], second["file_name"] = second["file_name"], first["file_name"]
    assert "gives 2 images another id" in str(
        workspace.check(truth=source(truth), dataset="d").error
    )
    first["file_name"], second["file_name"] = "new.jpg", first["file_name"]
    assert "another file" in workspace.check(truth=source(truth), dataset="d").files[0].warnings[0]


def test_a_correction_is_remembered_though_its_file_was_also_stored_without(workspace):
    truth, results = plain_scene()
    workspace.datasets.store(check(results, truth=truth), "d")
    corrected = {"other": Upload(source(results), box_format="cxcywh")}
    workspace.datasets.store(workspace.check(inferences=corrected, dataset="d"))
    third = workspace.check(inferences={"third": source(results[1:])}, dataset="d")
    assert workspace.datasets.remembered(third.files[0]).box_format == "cxcywh"


def test_a_dropped_list_of_class_names_is_no_metadata():
    files = {"voc.names": "cat\ndog", "labels.txt": "id,label\na,cat", "m.csv": "id,pred\na,cat"}
    roles = guess_roles([source(text, name) for name, text in files.items()])
    assert roles == ["unused", "truth", "baseline"]
