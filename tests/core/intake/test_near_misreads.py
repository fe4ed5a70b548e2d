"""Files that could be read into a plausible, wrong number."""

import pytest

from making import check, compare, evaluate, refusal, said, source
from scenes import plain_scene
from slicewise import InputError, Rules, Settings, Upload
from slicewise.core.intake.file_roles import guess_roles, oldest_first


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


def test_rows_of_sums_and_means_are_left_out():
    rows = "".join(f"{name},{at + 0.5},{at + 1.5}\n" for at, name in enumerate("abcdefghijkl"))
    for ending in ("Total,72,84\n", "Mean:,6,7\n", "Sum,72,84\nAverage,6,7\n"):
        model = evaluate(f"id,target,pred\n{rows}{ending}")
        assert (model.samples, model.values["mae"], warnings_of(model)) == (12, 1, "")
        assert said(model, "sums up the others")


def test_a_last_word_that_may_be_a_sample_is_scored_and_doubted():
    model = evaluate("id,label,pred\nrun,verb,verb\ncat,noun,noun\nmean,verb,noun")
    assert model.samples == 3 and "'mean', is scored" in warnings_of(model)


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


SCORES = "a,0,.1\nb,1,.9\nc,1,.3\nd,0,.6\ne,1,.8\nf,0,.2"
TRUTH = "id,label\na,0\nb,1\nc,1\nd,0\ne,1\nf,0"


def test_a_models_old_copy_of_the_labels_does_not_become_its_prediction():
    result = evaluate(f"id,label,score\n{SCORES}", truth=TRUTH.replace("f,0", "f,1"))
    assert result.values["accuracy"] == 0.5 and said(result, "differs from the ground truth")


@pytest.mark.parametrize(
    "rows",
    [
        "id,y_true,y_prob,sex_0,sex_1\n" + SCORES.replace("\n", ",1,0\n") + ",0,1",
        "id,prediction\na,[0.1]\nb,[0.9]\nc,[0.3]\nd,[0.6]\ne,[0.8]\nf,[0.2]",
    ],
)
def test_the_one_score_is_found_beside_one_hot_features_and_inside_brackets(rows):
    values = evaluate(rows, truth=TRUTH).values
    assert (values["accuracy"], values["roc_auc"]) == pytest.approx((4 / 6, 8 / 9))


def test_metadata_that_is_named_like_a_score_stays_metadata():
    rows = "id,label,prediction,credit_score,risk_score\na,x,x,700,.2\nb,y,x,500,.9\nc,y,y,700,.4"
    assert len(evaluate(rows, slice_by=["credit_score"]).slices) == 2
    pairs = "id,same,similarity,district\na,1,.9,1\nb,0,.2,2\nc,1,.7,2\nd,0,.1,1"
    assert len(evaluate(pairs, task="verification", slice_by=["district"]).slices) == 2


def test_multilabel_scores_are_not_read_from_the_truths_columns_and_a_new_label_counts():
    truth = "id,labels\na,cat|dog\nb,cat\nc,dog"
    rows = "id,prob_cat,prob_dog,gt_cat,gt_dog\na,.9,.9,1,1\nb,.1,.1,1,0\nc,.1,.1,0,1"
    result = evaluate(rows, truth=truth, task="multilabel")
    assert result.pass_rate == pytest.approx(1 / 3) and said(result, "'prob_cat', 'prob_dog'")
    rows = "id,prob_cat,prob_dog,prob_bird\na,.9,.9,.9\nb,.9,.1,.9\nc,.1,.9,.1"
    assert evaluate(rows, truth=truth, task="multilabel").pass_rate == pytest.approx(1 / 3)


def test_stray_quotes_do_not_swallow_rows():
    rows = 'id\ttext\tlabel\tpred\na\t"it begins\tx\tx\nb\tfine\ty\tx\nc\tends" he said\ty\ty\n'
    result = evaluate(rows)
    assert result.pass_rate == pytest.approx(2 / 3) and said(result, "read as part of the text")
    assert "quotes do not pair up" in refusal(rows.replace("\t", ","))


@pytest.mark.parametrize(
    "run",
    ['{"q1": {"d1": 1.0}, "q2": {}}', '{"query":"q1","docs":["d1"]}\n{"query":"q2","docs":[]}'],
)
def test_a_query_with_nothing_retrieved_scores_zero(run):
    result = evaluate(run, truth="q1 0 d1 1\nq2 0 d2 1\n")
    assert (result.values["map"], result.missing) == (0.5, 0)


def test_trec_lines_may_end_in_a_bare_carriage_return():
    run = "q1 Q0 d1 1 2.0 r\rq2 Q0 d1 1 2.0 r\r"
    assert evaluate(run, truth="q1 0 d1 1\rq2 0 d2 1\r").values["map"] == 0.5


def test_a_loss_at_a_given_threshold_fails_though_ap_is_the_same():
    truth, results = plain_scene(images=200)
    halved = [each | {"score": each["score"] / 2} for each in results]
    how = {"truth": truth, "settings": Settings(threshold=0.4, resamples=20)}
    shared = compare(results, halved, **how)
    assert shared.change.value == 0 and shared.verdict.outcome == "fail"
    unguarded = compare(results, halved, rules=Rules(safeguards=False), **how)
    assert "objects that pass falls from" in warnings_of(unguarded)
    assert not warnings_of(compare(results, halved, truth=truth))


def test_a_query_with_only_a_negative_grade_scores_zero():
    run = "q1 Q0 d1 1 2.0 r\nq2 Q0 d2 1 2.0 r\n"
    assert evaluate(run, truth="q1 0 d1 1\nq2 0 d2 -2\n").values["map"] == 0.5


def test_only_whole_words_say_which_model_is_older():
    for names in (["convnext_v1", "vit_v2"], ["v1", "v2_threshold"], ["z-old", "newModel"]):
        assert oldest_first(names[::-1]) == names


def test_no_spare_column_is_taken_for_a_regressors_answer():
    truth = "id,target\na,10.5\nb,20.5\nc,30.5"
    indexed = ",id,target\n0,a,11.5\n1,b,21.5\n2,c,31.5"
    assert evaluate(indexed, truth=truth, task="regression").values["mae"] == 1
    folded = "id,target,fold\na,11.5,1\nb,21.5,2\nc,31.5,1"
    assert "--column prediction='target'" in refusal(folded, truth=truth, task="regression")
    shuffled = "target,prediction\n20.5,21\n10.5,11\n30.5,31"
    assert "paired by position" in refusal(
        shuffled, truth="target\n10.5\n20.5\n30.5", task="regression"
    )


def test_a_spreadsheets_error_among_true_numbers_is_named():
    rows = "".join(f"{at},{at + 0.5},{at}\n" for at in range(30))
    with pytest.raises(InputError, match="row 32, column 'target': cannot use '#DIV/0!'"):
        evaluate(f"id,target,pred_v1\n{rows}30,#DIV/0!,1")


def test_points_part_the_thousands_in_every_cell_of_a_column():
    rows = "id;target;prediction\na;1.250;1.251,5\nb;2.345,5;2.347\nc;980,5;982,0"
    assert evaluate(rows, task="regression").values["mae"] == 1.5


def test_shapes_that_cvat_has_beside_boxes_are_not_dropped_in_silence():
    truth = (
        '<annotations><image name="a.jpg"><box label="car" xtl="2" ytl="1" xbr="8" ybr="5"/>'
        '<polygon label="car" points="10,1;16,1;16,5"/></image></annotations>'
    )
    result = evaluate(
        "file_name,class,score,xmin,ymin,xmax,ymax\na.jpg,car,.8,2,1,8,5", truth=truth
    )
    assert "1 shape other than an upright box" in warnings_of(result)


def test_files_with_no_header_are_models_and_lend_each_other_their_corrections(workspace):
    truth = source("image,x,y,w,h\n1,10,10,20,20\n2,5,5,20,20\n", "labels.csv")
    old, new = (source(f"1,10.5,10.5,20.5,20.5,0.{n}\n", f"v{n}.txt") for n in (1, 2))
    metadata = source("id,sky\n1,dark\n2,light\n", "scenes.csv")
    assert guess_roles([old, new, metadata, truth]) == [
        "baseline",
        "candidate",
        "metadata",
        "truth",
    ]
    columns = {"id": "column 1", "box": "column 2,column 3,column 4,column 5"}
    uploads = {"old": Upload(old, columns=columns | {"score": "column 6"}), "new": new}
    files = workspace.check(truth=truth, inferences=uploads).files
    offer = workspace.datasets.remembered(files[-1], beside=files)
    assert offer.source is new and offer.columns == uploads["old"].columns
