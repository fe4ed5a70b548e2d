"""Real models' inferences, held to the answers that other tools and their authors give."""

import json

import pytest
from pycocotools import mask as coco
from vernier.instance import Boundary, Evaluator

from making import compare, evaluate, refusal, said
from scenes import twelve
from slicewise import CalibrationSettings, Rules, Settings, Upload


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def assert_calibration(evaluation, expected):
    for name, errors in expected.items():
        settings = CalibrationSettings(bins=int(name.split("_")[0]), binning="equal-width")
        found = evaluation.calibration(settings)
        assert {"ece": found.ece, "mce": found.mce} == pytest.approx(errors, abs=1e-9)


@pytest.mark.parametrize("model", ["resnet101", "densenet161", "resnext101_32x8d"])
def test_imagenet_accuracy_and_published_ece(data, model):
    folder = data / "imagenet-torchvision"
    expected, evaluation = expected_in(folder)["models"][model], evaluate(folder / f"{model}.csv")
    assert evaluation.values["accuracy"] == pytest.approx(expected["accuracy"], abs=1e-12)
    assert evaluation.values["macro_f1"] == pytest.approx(expected["macro_f1"], abs=1e-12)
    assert_calibration(evaluation, expected["calibration"])
    ece = evaluation.calibration(CalibrationSettings(bins=10, binning="equal-width")).ece
    assert round(100 * ece, 2) == expected["published_ece_percent_10_bins"]


def test_imagenet_flips(data):
    folder = data / "imagenet-torchvision"
    for pair, expected in expected_in(folder)["flips"].items():
        flips = compare(*(folder / f"{name}.csv" for name in pair.split(" -> "))).flips
        assert {"n": flips.units, "negative": flips.broken, "positive": flips.fixed} == expected


def test_cifar10(data):
    folder = data / "cifar10-probs"
    expected, evaluation = expected_in(folder), evaluate(folder / "probabilities.csv")
    expected["roc_auc"] = expected["roc_auc_ovr_macro"]
    for key in ("accuracy", "macro_f1", "log_loss", "roc_auc"):
        assert evaluation.values[key] == pytest.approx(expected[key], abs=1e-9)
    assert_calibration(evaluation, expected["calibration"])
    matrix = evaluation.confusion().pivot(index="truth", columns="predicted", values="count")
    assert matrix.fillna(0).to_numpy().tolist() == expected["confusion_matrix"]


def test_compas(data, workspace):
    folder = data / "compas"
    expected = expected_in(folder)
    models = {
        score: Upload(
            folder / "compas-scores-two-years.csv",
            columns={"truth": "two_year_recid", "score": score},
            score_type="raw",
        )
        for score in ("decile_score", "v_decile_score")
    }
    result = workspace.compare_files(
        workspace.check(inferences=models),
        slice_by=["race", "sex", "age_cat"],
        settings=Settings(threshold=5),
    ).to_dict()
    keys = ["fpr", "fnr", "accuracy", "macro_f1", "roc_auc"]
    pairs = [
        (result["baseline"], expected["decile_score"]["all"]),
        (result["candidate"], expected["v_decile_score"]["all"]),
    ]
    for each in result["baseline"]["slices"]:
        ((column, value),) = each["where"].items()
        pairs.append((each, expected["decile_score"][column][value]))
    assert len(pairs) == 13
    for found, right in pairs:
        assert found["samples"] == right["n"]
        assert [found["metrics"][key] for key in keys] == pytest.approx(
            [right[key] for key in keys], abs=1e-9
        )
    rates = {
        each["name"]: round(100 * each["metrics"]["fpr"], 2)
        for each in result["baseline"]["slices"]
    }
    assert (rates["race = African-American"], rates["race = Caucasian"]) == (44.85, 23.45)
    flips = expected["flips"]["decile_score -> v_decile_score"]
    assert (result["flips"]["broken"], result["flips"]["fixed"]) == (
        flips["negative"],
        flips["positive"],
    )


def assert_detector(evaluation, expected, *, tied_bins=0):
    """`tied_bins` counts the bins of one tied score, which vernier merges with their neighbours."""
    assert twelve(evaluation.values) == pytest.approx(expected["stats"], abs=1e-9)
    per_class = evaluation.per_class().set_index("class")["AP"].dropna().to_dict()
    assert per_class == pytest.approx(expected["per_class_AP"], abs=1e-9)
    found = evaluation.calibration()
    ours = {
        "ece": found.ece,
        "mce": found.mce,
        "n_detections": found.count,
        "effective_n_bins": len(found.table) - tied_bins,
    }
    assert ours == pytest.approx(expected["vernier_calibration"], abs=1e-9)


@pytest.mark.parametrize("model", ["MSDS-RCNN", "MBNet", "MLPD"])
def test_kaist_metrics_by_day_and_night(data, model):
    folder = data / "kaist-3-detectors/converted"
    expected = expected_in(folder.parent)["models"][model]
    evaluation = evaluate(
        folder / f"{model}.json",
        truth=folder / "gt.json",
        metadata=folder / "image_metadata.csv",
        slice_by=["time_of_day"],
    )
    assert_detector(evaluation, expected, tied_bins=model == "MSDS-RCNN")
    slices = {
        each["where"]["time_of_day"]: each["metrics"] for each in evaluation.to_dict()["slices"]
    }
    for time in ("day", "night"):
        assert twelve(slices[time]) == pytest.approx(expected["by_time_of_day"][time], abs=1e-9)


def test_kaist_results_as_they_were_published(data):
    folder = data / "kaist-3-detectors"
    box = ",".join(f"column {at}" for at in range(2, 6))
    evaluation = evaluate(
        folder / "MBNet_result.txt",
        truth=Upload(folder / "KAIST_annotation.json", ignore_as_crowd=True),
        columns={"id": "column 1", "box": box, "score": "column 6"},
        class_map={"(object)": "person"},
        id_shift=-1,
    )
    assert_detector(evaluation, expected_in(folder)["models"]["MBNet"])
    assert said(evaluation, "corrections: classes (object) = person; id shift -1.")


@pytest.mark.parametrize("threshold", [0, 0.5])
def test_kaist_object_flips(data, threshold):
    folder = data / "kaist-3-detectors/converted"
    for pair, expected in expected_in(folder.parent)["flips"][f"score>={threshold}"].items():
        files = (folder / f"{name}.json" for name in pair.split(" -> "))
        flips = compare(
            *files, truth=folder / "gt.json", settings=Settings(threshold=threshold)
        ).flips
        found = {
            "n": flips.units,
            "negative": flips.broken,
            "positive": flips.fixed,
            "both": flips.both_pass,
        }
        assert found == expected


def test_coco_val2014_boxes(data):
    folder = data / "coco-val2014-100"
    results, truth = (
        folder / "instances_val2014_fakebbox100_results.json",
        folder / "instances_val2014_100.json",
    )
    assert_detector(evaluate(results, truth=truth), expected_in(folder)["bbox"])


@pytest.mark.parametrize(
    ("name", "truth", "results", "kind", "task"),
    [
        (
            "coco-val2014-100",
            "instances_val2014_100",
            "instances_val2014_fakesegm100_results",
            "segm",
            None,
        ),
        ("balloon-masks", "balloon_val_coco_format", "coco_instances_results", "segm", None),
        ("balloon-masks", "balloon_val_coco_format", "coco_instances_results", "bbox", "detection"),
        ("coco-keypoints-4", "example_coco_val", "example_coco_preds", "keypoints", None),
        ("coco-keypoints-4", "example_coco_val", "test_coco_det_AP_H_56", "bbox", None),
    ],
)
def test_masks_and_keypoints(data, name, truth, results, kind, task):
    folder = data / name
    evaluation = evaluate(folder / f"{results}.json", truth=folder / f"{truth}.json", task=task)
    expected, calibration = expected_in(folder)[kind], evaluation.calibration()
    stats = {key: evaluation.values[key] for key in expected["stats"]}
    assert stats == pytest.approx(expected["stats"], abs=1e-9)
    by_class = evaluation.per_class().set_index("class")["AP"].dropna().to_dict()
    assert by_class == pytest.approx(expected["per_class_AP"], abs=1e-9)
    theirs = [expected["vernier_calibration"][key] for key in ("ece", "mce", "n_detections")]
    assert [calibration.ece, calibration.mce, calibration.count] == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "truth", "results"),
    [
        ("coco-val2014-100", "instances_val2014_100", "instances_val2014_fakesegm100_results"),
        ("balloon-masks", "balloon_val_coco_format", "coco_instances_results"),
    ],
)
def test_boundaries_of_real_masks_agree_with_vernier(data, name, truth, results):
    truth, results = (json.loads((data / name / f"{n}.json").read_text()) for n in (truth, results))
    results = [{"bbox": coco.toBbox(each["segmentation"]).tolist()} | each for each in results]
    theirs = Evaluator(iou=Boundary()).evaluate(*(json.dumps(e).encode() for e in (truth, results)))
    ours = twelve(evaluate(results, truth=truth, task="boundary").values)
    assert list(ours.values()) == pytest.approx(list(theirs.stats), abs=1e-9)


VOC_TRUTHS = [
    "coco_format_v1",
    "coco_format_v2",
    "pascalvoc_format",
    "yolo_format",
    "cvat_format",
    "openimages_format",
]


@pytest.mark.parametrize("results", ["coco_format", "abs_xywh", "rel_xywh"])
@pytest.mark.parametrize("truth", VOC_TRUTHS)
def test_voc100_has_one_ap_in_every_format(data, truth, results):
    folder = data / "voc100-formats"
    wanted = json.loads((folder / "expected.json").read_text())["bbox"]["stats"]
    names = dict(enumerate((folder / "voc.names").read_text().split()))
    evaluation = evaluate(
        folder / "dets" / results,
        truth=Upload(folder / "gts" / truth, count_difficult=True),
        images=folder / "images",
        class_map={} if results == "coco_format" else names,
    )
    rounded = results == "rel_xywh" or truth in ("yolo_format", "openimages_format")
    assert twelve(evaluation.values) == pytest.approx(wanted, abs=2e-3 if rounded else 1e-9)
    assert evaluation.values["AP"] == pytest.approx(wanted["AP"], abs=1e-4)


def test_voc100_ignores_its_difficult_objects(data):
    folder = data / "voc100-formats"
    boxes = json.loads((folder / "expected.json").read_text())["boxes_per_export"]
    evaluation = evaluate(folder / "dets/coco_format", truth=folder / "gts/pascalvoc_format")
    assert (
        evaluation.per_class()["count"].sum() == boxes["pascal_voc"] - boxes["pascal_voc_difficult"]
    )


def test_voc100_detections_numbered_by_another_list_are_refused(data):
    folder = data / "voc100-formats"
    message = refusal(folder / "dets/rel_xywh", truth=folder / "gts/yolo_format")
    assert "'14' lies mostly on 'person'" in message


def test_a_more_accurate_imagenet_model_passes_the_safeguards_of_a_thousand_classes(data):
    folder = data / "imagenet-torchvision"
    comparison = compare(folder / "densenet161.csv", folder / "resnext101_32x8d.csv")
    assert comparison.verdict.outcome == "pass" and comparison.doubts == []


def test_a_detector_that_finds_no_person_fails_and_the_class_is_named(data):
    folder = data / "coco-val2014-100"
    results = json.loads((folder / "instances_val2014_fakebbox100_results.json").read_text())
    blind = [each for each in results if each["category_id"] != 1]
    verdict = compare(results, blind, truth=folder / "instances_val2014_100.json").verdict
    assert verdict.outcome == "fail" and verdict.reason.startswith("On the class person, AP")


def test_kaists_finding_is_described_whole_and_fails_once_it_is_saved(data):
    folder = data / "kaist-3-detectors/converted"
    models = folder / "MSDS-RCNN.json", folder / "MLPD.json"
    files = {"truth": folder / "gt.json", "metadata": folder / "image_metadata.csv"}
    comparison = compare(*models, **files)
    (finding,) = comparison.discover().findings
    assert (finding.name, comparison.doubts) == ("set = set06", [])
    assert finding.here == pytest.approx((0.727, 0.625), abs=1e-3)
    assert finding.whole.flips.broken == len(comparison.broken(finding.condition))
    assert finding.whole.change.value > 0 and "AP is better" in finding.sentence
    saved = compare(*models, rules=finding.added_to(Rules(), "Campus"), **files).verdict
    assert saved.outcome == "fail" and saved.reason.startswith("On Campus, recall is worse")
