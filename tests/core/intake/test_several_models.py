"""One table may hold the ground truth, metadata and several models' outputs."""

import pytest

from labelled import as_rows
from making import evaluate, refusal, source
from scenes import plain_scene
from slicewise import Workspace
from slicewise.core.intake.file_roles import guess_roles, uploads_in

TOGETHER = {
    "suffixes": "id,label,site,pred_v1,conf_v1,pred_v2,conf_v2\n"
    "a,cat,x,cat,.9,cat,.9\nb,dog,x,cat,.9,dog,.9\n",
    "prefixes": "id,label,site,v1 y_pred,v2 y_pred\na,cat,x,cat,cat\nb,dog,x,cat,dog\n",
    "bare names": "id,label,site,v1,v2\na,cat,x,cat,cat\nb,dog,x,cat,dog\n",
    "single scores": "id,label,site,score_v1,score_v2\na,1,x,.9,.9\nb,0,x,.9,.1\n",
    "class scores": "id,label,site,v1_prob_cat,v1_prob_dog,v2_prob_cat,v2_prob_dog\n"
    "a,cat,x,.9,.1,.9,.1\nb,dog,x,.9,.1,.1,.9\n",
    "nested JSON": [
        {"id": name, "label": label, "site": "x", "v1": {"pred": "cat"}, "v2": {"pred": label}}
        for name, label in [("a", "cat"), ("b", "dog")]
    ],
    "a row each": "id,model,label,site,pred\n"
    "a,v1,cat,x,cat\nb,v1,dog,x,cat\na,v2,cat,x,cat\nb,v2,dog,x,dog\n",
}


@pytest.mark.parametrize("content", TOGETHER.values(), ids=TOGETHER)
def test_each_model_is_found_and_none_becomes_metadata(content):
    workspace, uploads = Workspace(), uploads_in(source(content))
    checked = workspace.check(inferences=uploads)
    assert list(uploads) == ["v1", "v2"]
    assert workspace.compare_files(checked).change.value == 0.5
    assert set(checked.accepted().dataset.metadata) == {"label", "site"}


@pytest.mark.parametrize(
    "content",
    [
        "id,label,pred_cat,pred_dog\na,cat,.9,.1\nb,dog,.2,.8\n",
        "id,pred_cat,pred_dog\na,.9,.1\nb,.2,.8\n",
        "id,label,score_0,score_1\na,0,.9,.1\nb,1,.2,.8\n",
        "id,label,score,smoker,insured\na,0,.1,0,1\nb,1,.8,1,1\n",
        "id,label,pred_label,pred_score\na,cat,cat,.9\n",
        "id,label,pred,model\na,car,car,Golf\nb,van,car,Transit\n",
    ],
)
def test_one_model_is_not_taken_for_several(content):
    assert list(uploads_in(source(content))) == ["file"]


def test_two_detectors_rows_are_never_pooled():
    truth, results = plain_scene()
    rows = as_rows(truth, results)
    both = rows.assign(model="v1").to_csv(index=False)
    both += rows[:20].assign(model="v2").to_csv(index=False, header=False)
    assert "names several models: 'v1', 'v2'" in refusal(both, truth=truth)
    workspace = Workspace()
    checked = workspace.check(truth=source(truth), inferences=uploads_in(source(both)))
    assert workspace.compare_files(checked).baseline.values == evaluate(results, truth=truth).values


def test_dropped_files_are_told_apart():
    contents = {
        "v10.csv": "id,pred\na,cat\n",
        "extra.csv": "id,site\na,x\n",
        "v1.csv": "id,pred\na,cat\n",
        "v9.csv": "id,pred\na,cat\n",
        "labels.csv": "id,label\na,cat\n",
    }
    roles = guess_roles([source(content, name) for name, content in contents.items()])
    assert roles == ["candidate", "metadata", "baseline", "candidate", "truth"]


def test_any_number_of_files_with_only_labels_are_models():
    files = [source("id,label\na,cat\n", f"{name}.csv") for name in ("c", "solution", "a", "b")]
    assert guess_roles(files) == ["candidate", "truth", "baseline", "candidate"]
    assert guess_roles([source("id,label\na,cat\n", "submission.csv")]) == ["baseline"]
    assert guess_roles([source("id,label\na,cat\n", "test.csv")]) == ["truth"]
