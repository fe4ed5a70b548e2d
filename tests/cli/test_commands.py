"""The command-line contract, through real processes."""

import json
import subprocess
import sys

import numpy as np
import pytest

import in_process
from labelled import as_images, as_yolo, class_names, on_disk
from making import answers, flipping
from scenes import (
    COCO_KEYS,
    coco_metrics,
    plain_scene,
    pycocotools,
    random_results,
    random_truth,
    twelve,
)
from shapes import with_keypoints, with_masks

NINE_COLUMNS = "bin_id score_lo score_hi mean_score accuracy count gap ci_lo ci_hi"


@pytest.fixture
def write_pair(tmp_path):
    def write(**counts):
        for name, passes in zip(("old", "new"), flipping(**counts), strict=True):
            site = np.resize(["[red]north", "south\x1b[2J"], len(passes))
            answers(passes, site=site, conf=0.8).to_csv(tmp_path / f"{name}.csv", index=False)
        return "old.csv", "new.csv"

    return write


@pytest.mark.long
def test_evaluate_prints_the_contract_and_stores_nothing(slicewise, tmp_path, workspace):
    rng = np.random.default_rng(0)
    truth = random_truth(rng)
    results = random_results(rng, truth)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "m.json").write_text(json.dumps(results))
    options = ["--slice-by", "side", "--bins", "4", "--binning", "equal-width", "--json"]
    result = slicewise("evaluate", "m.json", "--truth", "truth.json", *options)
    assert (result["task"], result["samples"]) == ("detection", 8)
    assert list(result["metrics"]) == [*COCO_KEYS, "precision", "recall", "false_alarms", "f1"]
    assert twelve(result["metrics"]) == pytest.approx(coco_metrics(pycocotools(truth, results)))
    assert [list(row) for row in result["calibration"]["bins"]] == [NINE_COLUMNS.split()] * 4
    assert [(each["where"], each["samples"]) for each in result["slices"]] == [
        ({"side": "a"}, 4),
        ({"side": "b"}, 4),
    ]
    assert slicewise("runs", "--json") == [] and not workspace.path.exists()


@pytest.mark.parametrize(
    ("counts", "verdict", "code"),
    [
        ({"both": 900, "broken": 2, "fixed": 98}, "pass", 0),
        ({"both": 900, "broken": 98, "fixed": 2}, "fail", 1),
        ({"both": 90, "broken": 5, "fixed": 5}, "undecided", 3),
    ],
)
def test_the_gate_exits_with_the_verdict(slicewise, write_pair, counts, verdict, code):
    result = slicewise(
        "compare", *write_pair(**counts), "--slice-by", "site", "--gate", "--json", code=code
    )
    change, units = result["change"], sum(counts.values())
    assert (result["verdict"], change["metric"], result["discovered"]) == (verdict, "accuracy", [])
    assert change["value"] == pytest.approx((counts["fixed"] - counts["broken"]) / units)
    assert change["low"] < change["value"] < change["high"]
    assert (result["flips"]["units"], result["flips"]["broken"]) == (units, counts["broken"])
    assert result["baseline"]["metrics"]["log_loss"] is None
    assert {"where", "samples", "change", "flips", "status"} <= result["slices"][0].keys()


def test_tables_are_readable_and_users_text_stays_text(slicewise, write_pair):
    files = write_pair(both=900, broken=100)
    compared = slicewise("compare", *files, "--slice-by", "site")  # no --gate, so a fail exits 0
    assert "FAIL. Accuracy is worse by 10.0 points" in compared
    for shown in (compared, slicewise("evaluate", files[1], "--slice-by", "site")):
        assert "90.0%" in shown and "site = [red]north" in shown and "\x1b" not in shown


def test_one_file_may_hold_both_models(slicewise, tmp_path):
    (tmp_path / "all.csv").write_text("y_true,first,second\ncat,cat,cat\ndog,cat,dog\n")
    columns = ["--column", "prediction=first", "--candidate-column", "prediction=second"]
    result = slicewise("compare", "all.csv", "all.csv", *columns, "--json")
    assert (result["baseline"]["model"], result["candidate"]["model"]) == ("first", "second")
    assert result["change"]["value"] == 0.5


def test_saved_runs_are_listed_from_the_workspace_named(slicewise, write_pair):
    slicewise("compare", *write_pair(both=8, fixed=2), "--save", "--workspace", "here")
    runs = slicewise("--workspace", "here", "runs", "--json")
    assert [(run["model"], run["suite"], run["metrics"]["accuracy"]) for run in runs] == [
        ("old", "All samples", 0.8),
        ("new", "All samples", 1),
    ]
    assert "Accuracy 80.0%" in slicewise("runs", "--workspace", "here")
    assert "No runs are stored yet" in slicewise("runs")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["bad.csv"], "bad.csv, row 3, column 'score': cannot use '87.5'. Probabilities run"),
        (["absent.csv"], "absent.csv: There is no such file"),
        (["old.csv", "--slice-by", "city"], "no column 'city'. The columns are"),
        (["old.csv", "--column", "colour=x"], "knows no role 'colour'"),
        (["old.csv", "--task", "poetry"], "'poetry' is not available"),
        (["old.csv", "--bins", "many"], "--bins"),
    ],
)
def test_bad_input_exits_2_and_stores_nothing(
    slicewise, write_pair, tmp_path, workspace, arguments, words
):
    write_pair(both=3)
    (tmp_path / "bad.csv").write_text("id,label,score\n1,1,0.5\n2,0,87.5\n")
    assert words in slicewise("evaluate", *arguments, "--save", "--json", code=2)
    assert not workspace.path.exists()


def test_a_pass_stays_a_pass_when_the_reader_of_its_output_leaves(write_pair, tmp_path):
    command = [sys.executable, "-m", "slicewise", "compare", *write_pair(both=9), "--gate"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_the_models_in_one_file_are_found_or_named(slicewise, tmp_path):
    (tmp_path / "all.csv").write_text("label,pred_v2,pred_v1\ncat,cat,cat\ndog,dog,cat\n")
    assert slicewise("compare", "all.csv", "all.csv", "--json")["change"]["value"] == 0.5
    assert slicewise("evaluate", "all.csv", "--name", "v1", "--json")["metrics"]["accuracy"] == 0.5
    assert "several models: 'v2', 'v1'. Name one (--name)" in slicewise(
        "evaluate", "all.csv", code=2
    )


def test_folders_with_their_images_and_a_file_of_class_names(slicewise, tmp_path):
    truth, results = plain_scene()
    on_disk(tmp_path / "labels", as_yolo(truth, truth["annotations"], names=None))
    on_disk(tmp_path / "found", as_yolo(truth, results, names=None))
    on_disk(tmp_path, as_images(truth) | {"obj.names": "\r\n".join(class_names(truth))})
    names = ["--class-map", "obj.names", "--truth-class-map", "obj.names"]
    result = slicewise(
        "evaluate", "found", "--truth", "labels", "--images", "images", *names, "--json"
    )
    assert twelve(result["metrics"]) == pytest.approx(coco_metrics(pycocotools(truth, results)))


@pytest.mark.long
def test_parts_corrections_and_remembered_columns(slicewise, tmp_path):
    files = {"truth": "id,label\na,cat\nb,dog\n", "fixed": "id,label\na,cat\nb,cat\n"}
    on_disk(tmp_path, files | {"one": "id,says\na,cat\n", "two": "id,says\nb,cat\n"})
    save = ["--save", "--dataset", "d", "--json", "--column", "prediction=says", "--name"]
    slicewise("evaluate", "one", "--truth", "truth", *save, "m")
    hint = slicewise("evaluate", "two", "--dataset", "d", code=2)
    assert hint.strip().endswith("was last stored with: --column prediction=says")
    assert slicewise("evaluate", "two", *save, "m")["samples"] == 2
    correction = ["evaluate", "two", "--truth", "fixed", *save, "other"]
    assert "Confirm that it is a correction (--replace)" in slicewise(*correction, code=2)
    assert [run["model"] for run in slicewise(*correction, "--replace")["rescored"]] == ["m"]
    runs = [run for run in slicewise("runs", "--json") if run["model"] == "m"]
    assert [(run["samples"], run["metrics"]["accuracy"]) for run in runs] == [
        (1, 1),
        (2, 0.5),
        (2, 1),
    ]


@pytest.mark.long
def test_several_configurations_and_slices_of_objects(slicewise, tmp_path):
    rng = np.random.default_rng(0)
    truth = random_truth(rng)
    truth, results = with_masks(rng, truth, random_results(rng, truth))
    on_disk(tmp_path, {"gt": json.dumps(truth), "dt": json.dumps(results)})
    options = [
        "--truth",
        "gt",
        "--slice-by",
        "object.class",
        "--caps",
        "1,5,100",
        "--error-types",
        "--save",
    ]
    options += ["--also", "task=detection sizes=a=:900, b=900:", "--also", "task=boundary ious=0.3"]
    result = slicewise("evaluate", "dt", *options, "--json")
    boxes, boundary = result["also"]
    assert result["metrics"]["AP"] == pytest.approx(
        pycocotools(truth, results, kind="segm").stats[0]
    )
    assert boxes["metrics"]["AP"] == pytest.approx(pycocotools(truth, results).stats[0])
    assert {"AP_a", "AP_b", "AR5"} < boxes["metrics"].keys() and "AP30" in boundary["metrics"]
    assert result["slices"][0]["where"] == {"object.class": "class 1"}
    assert (
        sum(row["false_alarms"] for row in boxes["error_types"]) == boxes["metrics"]["false_alarms"]
    )
    (run,) = slicewise("runs", "--json")
    assert [c["metrics"] for c in run["configurations"]] == [
        each["metrics"] for each in (result, boxes, boundary)
    ]
    shown = slicewise("compare", "dt", "dt", *options[:-5], "--also", "task=boundary", "--gate")
    assert shown.count("PASS") == 2 and "Candidate cost in AP" in shown
    assert "has no '='" in slicewise("evaluate", "dt", "--truth", "gt", "--also", "boxes", code=2)


def test_sigmas_from_a_file(slicewise, tmp_path):
    rng = np.random.default_rng(0)
    truth = random_truth(rng)
    truth, results = with_keypoints(rng, truth, random_results(rng, truth), count=2)
    on_disk(tmp_path, {"gt": json.dumps(truth), "dt": json.dumps(results), "s": "[0.05,\n0.1]"})
    assert "--sigmas" in slicewise("evaluate", "dt", "--truth", "gt", code=2)
    result = slicewise("evaluate", "dt", "--truth", "gt", "--sigmas", "s", "--json")
    expected = pycocotools(truth, results, kind="keypoints", kpt_oks_sigmas=np.array([0.05, 0.1]))
    assert result["metrics"]["AP"] == pytest.approx(expected.stats[0])


def test_an_interrupted_command_does_not_exit_like_a_failed_gate(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("slicewise.cli.question_setup.set_up", interrupt)
    assert in_process.command("compare", "old.csv", "new.csv", "--gate")[0] == 130
