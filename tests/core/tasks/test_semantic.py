"""Semantic segmentation against scikit-learn, vernier and public data, and its verdicts."""

import json
import tracemalloc
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle
from vernier import semantic as vernier

from in_process import command
from making import check, compare, evaluate, said
from masks import blocks, damaged, encoded, folder
from slicewise import CalibrationSettings, OneOf, Settings, SlicewiseError, Upload, Workspace
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.readers.masks.runs import Runs
from slicewise.core.stats.reliability import bin_scores


def test_pixels_equal_scikit_learn_and_vernier():
    truth = blocks(6, classes=5)
    model = damaged(truth, 0.3, classes=6)
    truth[:, :3], truth[2] = 255, 255
    evaluation = evaluate(folder(model), truth=folder(truth))
    true, given = truth[truth != 255], model[truth != 255]
    ious, table = oracle.jaccard_score(true, given, average=None), evaluation.per_class()
    assert evaluation.task == "semantic" and table["IoU"].tolist() == pytest.approx(ious, abs=1e-12)
    assert evaluation.values == pytest.approx(
        evaluation.values
        | {
            "miou": ious.mean(),
            "miou_of_true_classes": ious[:5].mean(),
            "dice": oracle.f1_score(true, given, average="macro"),
            "pixel_accuracy": oracle.accuracy_score(true, given),
            "false_alarms": 5,
        },
        abs=1e-12,
    )
    matrix = evaluation.confusion().pivot(index="truth", columns="predicted", values="count")
    assert np.array_equal(matrix, oracle.confusion_matrix(true, given)[:5])
    summary = vernier.Evaluator().evaluate(
        vernier.Dataset.from_arrays(dict(enumerate(truth)), 6, 255),
        vernier.Predictions.from_arrays(dict(enumerate(model))),
    )
    assert evaluation.values["miou"] == pytest.approx(summary.miou, abs=1e-12)


def test_sample_weights_equal_scikit_learn():
    truth, weights = blocks(4), np.array([0.5, 3, 1, 2])
    model = np.stack([damaged(mask, 0.2 * at) for at, mask in enumerate(truth)])
    table = pd.DataFrame({"id": [f"img{at}.png" for at in range(4)], "w": weights})
    metadata = Upload(check(metadata=table).files[0].upload.source, columns={"weight": "w"})
    evaluation = evaluate(folder(model), truth=folder(truth), metadata=metadata)
    each = np.repeat(weights, truth[0].size)
    ious = oracle.jaccard_score(truth.ravel(), model.ravel(), average=None, sample_weight=each)
    assert evaluation.values["miou"] == pytest.approx(ious.mean())
    assert evaluation.per_class()["IoU"].tolist() == pytest.approx(ious)


@pytest.mark.parametrize(
    ("name", "model", "reading", "options"),
    [
        ("seg-rural-streets", "deeplabv3plus", "all_classes", []),
        ("seg-rural-streets", "deeplabv3plus", "truth_0_as_void", ["--void", "0"]),
        ("seg-voc-void-one-image", "ananet", None, []),
    ],
)
def test_public_masks_give_the_expected_figures(data, name, model, reading, options):
    whole = json.loads((data / name / "expected.json").read_text())
    expected, truth = whole.get(reading, whole), data / name / "truth"
    code, printed = command("evaluate", data / name / model, "--truth", truth, "--json", *options)
    found = json.loads(printed)
    assert code == 0 and found["task"] == "semantic" and not found["doubts"]
    figures = [found["metrics"][key] for key in ("miou", "pixel_accuracy", "dice")]
    dice = np.mean(list(expected["dice"].values()))
    assert figures == pytest.approx([expected["miou"], expected["pixel_accuracy"], dice], abs=1e-9)
    void = options[1] if options else None
    evaluation = evaluate(data / name / model, truth=Upload(truth, void=void))
    table = evaluation.per_class().set_index("class")
    assert table["IoU"].to_dict() == pytest.approx(expected["iou"], abs=1e-9)
    assert table["Dice"].to_dict() == pytest.approx(expected["dice"], abs=1e-9)
    if reading == "all_classes":
        matrix = evaluation.confusion().pivot(index="truth", columns="predicted", values="count")
        assert matrix.to_numpy().tolist() == whole["confusion_rows_truth"]
        assert matrix.to_numpy()[1:, 1:].tolist() == whole["published_confusion"]


def test_slices_of_regions_by_class_and_by_size():
    truth = np.zeros((3, 40, 50), dtype=np.uint8)
    truth[0, :2, :5], truth[1, :20, :25] = 1, 1
    model = truth.copy()
    model[0, 0], model[1, :5], model[2, -1] = 0, 0, 1
    evaluation = evaluate(folder(model), truth=folder(truth))
    of_class = evaluation.values_on(OneOf("object.class", ["1"]))
    assert of_class["miou"] == pytest.approx((5 + 375) / (10 + 500 + 50))
    assert (of_class["false_alarms"], of_class["regions_found"]) == (1, 1)
    small = evaluation.values_on(OneOf("object.size", ["small"]))
    assert (small["miou"], small["false_alarms"]) == (0.5, 0)
    costs = evaluation.error_types().set_index("type")["cost"]
    assert costs["spurious"] == pytest.approx((380 / 510 - 380 / 560) / 2)


@pytest.mark.parametrize("binning", ["quantile", "equal-width"])
def test_pixel_calibration_equals_that_of_every_pixel_by_itself(binning):
    truth, rng = blocks(45), np.random.default_rng(2)
    model, levels = damaged(truth, 0.3), rng.integers(90, 256, truth.shape, dtype=np.uint8)
    truth[:, :2] = 255
    maps = {f"confidence/img{at}.png": each for at, each in enumerate(levels)}
    evaluation = evaluate(folder(model, more=maps), truth=folder(truth))
    for on, kept in ((None, True), (OneOf("object.class", ["2"]), model == 2)):
        scored = (truth != 255) & kept
        scores, correct = levels[scored] / 255, (model == truth)[scored]
        plain = bin_scores(scores, correct, bins=15, binning=binning)
        ours = evaluation.calibration(CalibrationSettings(binning=binning), on)
        assert (ours.ece, ours.mce) == pytest.approx((plain.ece, plain.mce), abs=1e-12)
        assert ours.table["count"].tolist() == plain.counts.tolist()
        assert ours.count == ours.histogram()["count"].sum() == len(scores)


def test_probabilities_of_the_foreground_are_calibrated_as_the_confidence_in_the_answer():
    truth = blocks(3, classes=2)
    chances = np.clip(0.4 * truth + np.random.default_rng(0).random(truth.shape) * 0.6, 0, 1)
    model = (chances >= 0.5).astype(np.uint8)
    maps = {f"img{at}_prob.npy": encoded(each, kind="NPY") for at, each in enumerate(chances)}
    evaluation = evaluate(folder(model, more=maps), truth=folder(truth * 255))
    scores = np.maximum(chances, 1 - chances).ravel()
    plain = bin_scores(scores, (model == truth).ravel(), bins=15, binning="equal-width")
    ours = evaluation.calibration(CalibrationSettings(binning="equal-width"))
    assert evaluation.has_probabilities and ours.ece == pytest.approx(plain.ece, abs=1e-12)


def test_the_intervals_of_pixel_calibration_count_images_and_not_pixels():
    truth = blocks(20)
    model = np.where(np.arange(20)[:, None, None] < 5, (truth + 1) % 4, truth)
    maps = {f"img{at}_conf.png": np.full_like(truth[0], 200) for at in range(20)}
    (row,) = (
        evaluate(folder(model, more=maps), truth=folder(truth)).calibration().table.itertuples()
    )
    assert (row.accuracy, row.ci_lo, row.ci_hi) == pytest.approx((0.75, 0.53, 0.89), abs=0.01)


TRUTH = blocks(40)
FAIR = damaged(TRUTH, 0.1)


def verdict_on(baseline, candidate, truth=TRUTH, **how):
    comparison = compare(folder(baseline), folder(candidate), truth=folder(truth), **how)
    return comparison.verdict.outcome, comparison.verdict.reason, [d.id for d in comparison.doubts]


def test_a_better_model_passes_and_one_that_lacks_a_mask_does_not():
    better = damaged(TRUTH, 0.05, seed=2)
    assert verdict_on(FAIR, better)[::2] == ("pass", [])
    outcome, reason, _ = verdict_on(FAIR, better[:-1])
    assert outcome == "undecided" and "img39" in reason


def test_losing_every_small_region_fails_though_their_class_gains():
    truth = np.zeros((80, 32, 32), dtype=np.uint8)
    for at, mask in enumerate(truth):
        side = 20 if at % 2 else 2
        mask[at % 11 :][:side, at % 7 :][:, :side] = 1
    old, new = truth.copy(), truth.copy()
    old[1::2, 12:16], new[::2] = 0, 0
    outcome, reason, _ = verdict_on(old, new, truth)
    assert outcome == "fail" and "regions found" in reason and "better" in reason


def test_a_stray_class_in_the_baseline_cannot_hide_a_loss():
    stray, worse = FAIR.copy(), damaged(TRUTH, 0.125, seed=2)
    stray[:, 0, 0] = 9
    outcome, reason, _ = verdict_on(stray, worse)
    assert outcome == "undecided" and "--metric miou_of_true_classes" in reason
    chosen = Settings(metric="miou_of_true_classes", resamples=50)
    assert verdict_on(stray, worse, settings=chosen)[0] == "fail"


@pytest.mark.parametrize(
    ("key", "baseline"),
    [
        ("class-numbers", FAIR + 1),
        ("class-numbers", np.array([0, 1, 3, 2], dtype=np.uint8)[FAIR]),
        ("chance", np.roll(FAIR, 1, axis=0)),
        ("copy-of-truth", TRUTH),
        ("cut-short", np.concatenate([FAIR[:25], 0 * FAIR[25:]])),
    ],
)
def test_a_misread_baseline_flatters_no_candidate(key, baseline):
    outcome, _, doubts = verdict_on(baseline, FAIR)
    assert outcome != "pass" and doubts == [f"baseline:{key}"]


def test_stored_masks_are_judged_again_on_a_correction_and_travel_in_a_bundle(workspace, tmp_path):
    maps = {f"img{at}_conf.png": np.full_like(TRUTH[0], 200) for at in range(4)}
    named = Upload(folder(TRUTH[:4]), class_map=dict(zip("0123", "abcd", strict=True)), void="a")
    workspace.datasets.store(check(folder(FAIR[:4], more=maps), truth=named), "d")
    workspace.runs.run("model", workspace.suites.get("d"))
    assert not workspace.correction(workspace.check(truth=folder(TRUTH[:4]), dataset="d")).changes

    mended = np.concatenate([FAIR[:1], TRUTH[1:4]])
    correction = workspace.check(truth=folder(mended), dataset="d")
    assert workspace.correction(correction).changes.relabelled.tolist() == ["img0"]
    workspace.datasets.store(correction)
    run = workspace.runs.run("model", workspace.suites.get("d"))
    workspace.bundles.export(tmp_path / "d.zip")
    other = Workspace(tmp_path / "other")
    other.bundles.load(tmp_path / "d.zip")
    scored = mended > 0
    for evaluation in (workspace.evaluate(run), other.evaluate(other.runs.all()[-1])):
        assert evaluation.values["pixel_accuracy"] == (FAIR[:4] == mended)[scored].mean()
        assert evaluation.per_class()["class"].tolist() == ["b", "c", "d"]
        assert evaluation.calibration().count == (scored & (FAIR[:4] > 0))[1:].sum()
        assert said(evaluation, "Calibration leaves out 1 image")
        _, truth, (pixels,) = gallery_of(evaluation, None).label_maps(1)
        assert np.array_equal(truth + 1, TRUTH[1]) and np.array_equal(pixels + 1, FAIR[1])

    workspace.datasets.store(workspace.check(truth=folder(TRUTH[:4, :20]), dataset="d"))
    with pytest.raises(SlicewiseError, match="32 by 24 pixels, and the ground truth's is 32 by 20"):
        workspace.runs.run("model", workspace.suites.get("d"))


@pytest.mark.long
@pytest.mark.parametrize("stored", [False, True])
def test_memory_does_not_grow_with_the_masks(tmp_path, monkeypatch, stored):
    # With several threads, the peak would vary with their timing.
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    monkeypatch.setattr("slicewise.core.model.packed_cells._MOST_IN_MEMORY", 1)
    monkeypatch.setattr("slicewise.db.parquet_chunks._PACKED_CHUNK_BYTES", 100_000)
    noise = encoded(np.random.default_rng(0).integers(4, size=(300, 300), dtype=np.uint8))
    masks, peaks = tmp_path / "masks", {}
    masks.mkdir()
    for count in (2, 20, 40):  # the first only imports what is needed
        for at in range(count):
            (masks / f"{at}.png").write_bytes(noise)
        place = ("--workspace", tmp_path / str(count), "--json")
        tracemalloc.start()
        _, printed = command("evaluate", masks, "--truth", masks, *place, *["--save"] * stored)
        if stored:
            _, printed = command("evaluate", "run:1", *place)
        peaks[count] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]["samples"] == count
    assert (peaks[40] - peaks[20]) / 20 < len(noise) / 5


@pytest.mark.parametrize("shape", [(1, 1), (1, 63), (8, 8), (5, 13), (37, 129)])
@pytest.mark.parametrize("share_of_edges", [0, 0.02, 1])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.int32])
def test_runs_equal_those_of_a_plain_loop(shape, share_of_edges, kind):
    changes = np.random.default_rng(0).random(shape) < share_of_edges
    pixels = (np.cumsum(changes) % 5).reshape(shape).astype(kind)
    runs = Runs.of(pixels)
    expected = [(value, len(list(run))) for value, run in groupby(pixels.flat)]
    assert list(zip(runs.values[runs.places], runs.lengths, strict=True)) == expected


def test_a_mask_is_packed_as_it_always_was():
    """A stored dataset is recognised by these bytes, so other ones would make it a stranger."""
    stored = bytes.fromhex(
        "0300000002000000020000000300000028b52ffd201ad1000000000000070000000200000003000000"
        "01000000010000000100"
    )
    runs = Runs.unpacked(stored)
    assert runs.painted(runs.values).tolist() == [[7, 7, 0], [0, 0, 7]]
    assert runs.packed() == (stored, 67449674514096618)


@pytest.mark.parametrize("longest", [1, 3, 70_000])
def test_a_packed_mask_unpacks_to_its_pixels(longest):
    rng = np.random.default_rng(longest)
    values = rng.integers(1000, size=400).astype(np.uint16)
    pixels = np.repeat(values, rng.integers(1, longest + 1, 400))[None, :]
    runs = Runs.unpacked(Runs.of(pixels).packed()[0])
    assert np.array_equal(runs.painted(runs.values), pixels)
