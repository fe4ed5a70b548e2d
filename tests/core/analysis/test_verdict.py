import numpy as np
import pandas as pd
import pytest

from making import answers, check, compare, flipping
from simulated import metadata
from slicewise import Listed, Margin, OneOf, Rules, Settings, SlicewiseError, Workspace
from slicewise.core.analysis.scoring import paired_change


def verdict_of(settings=None, **counts):
    return compare(*map(answers, flipping(**counts)), settings=settings).verdict


@pytest.mark.parametrize(
    ("counts", "outcome", "words"),
    [
        (
            {"both": 9000, "broken": 50, "fixed": 300},
            "pass",
            "better by 2.7 points (likely between",
        ),
        ({"both": 50_000, "broken": 250, "fixed": 50}, "pass", "worse by 0.40 points"),
        ({"both": 9000, "broken": 300, "fixed": 50}, "fail", "beyond the margin of 1 point"),
        ({"both": 200, "broken": 5, "fixed": 5}, "undecided", "more samples would settle it"),
        ({"fixed": 19}, "undecided", "only 19 independent groups"),
        ({"broken": 5}, "undecided", "only 5 independent groups"),
        ({"broken": 6}, "fail", "worse by 100.0 points"),
        ({"broken": 20}, "fail", "worse by 100.0 points"),
        ({"both": 5, "neither": 3}, "pass", "identical"),
    ],
)
def test_outcome_and_reason(counts, outcome, words):
    verdict = verdict_of(**counts)
    assert verdict.outcome == outcome and words in verdict.reason


def test_the_margin_is_a_setting():
    counts = {"both": 9000, "broken": 300, "fixed": 50}
    assert verdict_of(Settings(margin=0.05), **counts).outcome == "pass"


@pytest.mark.parametrize(("samples", "outcome"), [(380, "undecided"), (381, "pass")])
def test_no_flips_is_evidence_only_with_enough_samples(samples, outcome):
    file = answers(np.ones(samples))
    verdict = compare(file.assign(confidence=0.9), file.assign(confidence=0.8)).verdict
    assert verdict.outcome == outcome
    assert ("about 1 more sample would" in verdict.reason) == (outcome == "undecided")


def with_a_slice(broken_inside):
    old, new = flipping(broken=broken_inside, both=5000, fixed=600)
    side = np.repeat(["day", "night", "day"], [4800 + broken_inside, 200, 600])
    return answers(old, side=side), answers(new, side=side)


def test_one_worse_slice_fails_a_model_that_is_better_overall():
    comparison = compare(*with_a_slice(40), slice_by=["side"])
    assert comparison.change.low > 0 and comparison.verdict.outcome == "fail"
    assert comparison.verdict.reason.startswith("On side = night, accuracy is worse by 20.0 points")
    assert comparison.slices["status"].tolist() == ["worse", "better"]


def test_a_slice_that_is_worse_only_in_its_family_leaves_the_verdict_undecided():
    old, new = with_a_slice(9)
    few = compare(old, new, slice_by=["side"])
    for file in (old, new):
        file["part"] = np.arange(len(file)) % 50
    many = compare(old, new, slice_by=["side", "part"])
    assert (few.verdict.outcome, many.verdict.outcome) == ("fail", "undecided")
    assert "among the slices of the same columns" in many.verdict.reason
    assert many.slices.set_index("slice").loc["side = night", "status"] == "undecided"


def test_a_required_case_must_be_shown_to_be_no_worse(workspace):
    workspace.datasets.store(check(*with_a_slice(1)), "d")
    workspace.suites.save_case("d", "Night", OneOf("side", ["night"]))
    workspace.suites.save_case("d", "Day", OneOf("side", ["day"]))
    verdicts = []
    for required in ([], ["Night"]):
        suite = workspace.suites.save("d", "s", ["Night", "Day"], rules=Rules(required=required))
        runs = [workspace.runs.run(model, suite) for model in ("baseline", "candidate")]
        verdicts.append(workspace.compare(*runs).verdict)
    assert [verdict.outcome for verdict in verdicts] == ["pass", "undecided"]
    assert "required test case Night" in verdicts[1].reason


def test_a_missing_inference_blocks_a_pass_but_not_a_fail():
    old, new = map(answers, flipping(both=9000, broken=50, fixed=300))
    gapped = compare(old, new.iloc[3:])
    assert (gapped.verdict.outcome, gapped.missing, gapped.baseline.samples) == (
        "undecided",
        3,
        9347,
    )
    assert "missing for 3 samples" in gapped.verdict.reason
    assert compare(new, old.iloc[3:]).verdict.outcome == "fail"
    assert compare(old, old.iloc[1:]).verdict.outcome == "undecided"


def test_models_with_no_sample_in_common_are_refused():
    file = answers(np.ones(10))
    with pytest.raises(SlicewiseError, match="no sample in common"):
        compare(file[:5], file[5:], truth=file[["id", "truth"]])


def test_one_bad_video_is_one_witness():
    old, new = flipping(broken=50, both=1450)
    files = [answers(passes, video=np.arange(1500) // 50) for passes in (old, new)]
    frames, videos = compare(*files), compare(*files, settings=Settings(group_by="video"))
    assert frames.verdict.outcome == "fail" and frames.flips.p_value < 1e-9
    assert videos.verdict.outcome == "undecided" and videos.flips.p_value == 1


def test_a_bootstrap_with_no_spread_is_no_evidence():
    images = [{"id": at} for at in range(30)]
    boxes = [{"image_id": at, "category_id": 1, "bbox": [0, 0, 9, 9]} for at in range(30)]
    old, new = ([box | {"score": score} for box in boxes] for score in (0.9, 0.8))
    verdict = compare(old, new, truth={"images": images, "annotations": boxes}).verdict
    assert verdict.outcome == "undecided" and "no variation" in verdict.reason


def street(with_object, empty=0):
    """One object in each of the first images. The first 40 are at night."""
    kinds = ["night"] * 40 + ["day"] * (with_object - 40) + ["empty"] * empty
    own = {"category_id": 1, "bbox": [10, 10, 50, 50]}
    return {
        "images": [{"id": at, "kind": kind} for at, kind in enumerate(kinds)],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"id": at + 1, "image_id": at, **own} for at in range(with_object)],
    }


def boxes(images, score=0.9, left=10):
    own = {"category_id": 1, "bbox": [left, 10, 50, 50], "score": score}
    return [{"image_id": int(at), **own} for at in images]


def test_one_model_at_a_worse_threshold_does_not_pass_as_identical():
    model = boxes(range(500)) + boxes(range(0, 500, 2), 0.3, left=200)
    how = {"truth": street(500), "rules": Rules(margins=[Margin("precision", 0.01)])}
    settings = Settings(baseline_threshold=0.5, candidate_threshold=0.2, resamples=200)
    assert compare(model, model, settings=settings, **how).verdict.outcome == "fail"
    few = Rules(cases={"few": Listed(list("123"))}, margins=[Margin("precision", 0.01, "few")])
    checks = compare(model, model, truth=street(500), settings=settings, rules=few).checks
    assert checks[checks["rule"].str.startswith("Precision")]["outcome"].tolist() != ["pass"]


def test_false_alarms_on_images_with_no_object_can_fail():
    old = boxes(range(100)) + boxes(range(100, 400, 10), left=200)
    new = boxes(range(100)) + boxes(range(100, 400, 2), left=200)
    rules = Rules(
        cases={"empty": OneOf("kind", ["empty"])}, margins=[Margin("false_alarms", 0.01, "empty")]
    )
    verdict = compare(old, new, truth=street(100, 300), rules=rules).verdict
    assert verdict.outcome == "fail" and "false alarms are worse by 120" in verdict.reason


@pytest.mark.parametrize("first_found", [39, 40])
def test_a_slice_that_collapses_wholly_fails_like_one_that_nearly_does(first_found):
    old, new = boxes([*range(40), *range(40, 1000, 2)]), boxes(range(first_found, 1000))
    verdict = compare(old, new, truth=street(1000), slice_by=["kind"]).verdict
    assert verdict.outcome == "fail" and "kind = night" in verdict.reason


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("broken", "passes"), [(10, True), (19, False)])
def test_a_loss_on_a_small_value_blocks_a_pass_wherever_the_halves_fall(broken, passes, seed):
    """The 150 dim samples lose 5 or 11 points, and the others gain a little."""
    rng = np.random.default_rng(seed)
    part, place = np.divmod(rng.permutation(6000), 150)
    table = metadata(rng, 6000).assign(id=range(6000), truth=place % 3)
    table["light"] = np.where(part == 0, "dim", "day")
    was_wrong = place >= 135
    is_wrong = (place >= np.where(part == 0, 137, 140)) | (place < np.where(part == 0, broken, 3))
    old, new = (table.assign(prediction=(place + wrong) % 3) for wrong in (was_wrong, is_wrong))
    verdict = Workspace().compare_files(check(old, new)).verdict
    assert (verdict.outcome == "pass") == passes
    assert passes or "light = dim" in verdict.reason


def test_a_pass_names_a_value_that_is_surely_worse():
    """The 200 dim samples lose 7 points, which is not shown to be over 5."""
    part, place = np.divmod(np.random.default_rng(0).permutation(6000), 200)
    light, was_right = np.where(part == 0, "dim", "day"), place < 180
    is_right = np.where(part == 0, place < 166, place < 184)
    verdict = compare(answers(was_right, light=light), answers(is_right, light=light)).verdict
    assert verdict.outcome == "pass"
    assert "On light = dim, accuracy goes from 90.0% to 83.0%" in verdict.reason


@pytest.mark.parametrize(("samples", "outcome"), [(60, "open"), (600, "pass")])
def test_a_search_that_could_confirm_nothing_is_not_shown_as_passed(samples, outcome):
    right, site = np.arange(samples) % 5 > 0, np.resize(["a", "b", "c"], samples)
    result = compare(
        answers(right, site=site), answers(right | (np.arange(samples) % 2 > 0), site=site)
    )
    assert [each.outcome for each in result.all_checks if each.kind == "discovered"] == [outcome]


def test_what_blocks_a_pass_resamples_only_the_slices_that_can_sway_it(monkeypatch):
    """A loss on one of twelve slices grows from nothing, through borderline, to plain."""
    drawn, resample = [], paired_change.resampled_weights
    monkeypatch.setattr(
        paired_change, "resampled_weights", lambda *a, **k: drawn.append(1) or resample(*a, **k)
    )
    rng, part = np.random.default_rng(5), np.arange(720) % 12
    table = pd.DataFrame({"id": range(720), "truth": rng.normal(size=720), "part": part})
    old, other = rng.normal(size=(2, 720))
    seen = []
    for loss in (0.5, 1.2, 1.35, 3):
        new = other * np.where(part == 0, loss, 0.5)
        files = (table.assign(prediction=table["truth"] + each) for each in (old, new))
        checked = check(*files)
        rules = Rules(slice_by=["part"], required=["part = 1"], safeguards=False)
        early, late = (Workspace().compare_files(checked, rules=rules) for _ in range(2))
        drawn.clear()
        seen.append((early.blocking["outcome"].tolist(), len(drawn)))
        assert early.checks.equals(late.checks) and len(drawn) == 2 * 13
        assert early.verdict == late.verdict
        assert early.blocking.equals(late.checks.query("outcome in ('fail', 'undecided')"))
    assert seen == [([], 2), ([], 3), (["fail"], 3), (["fail"], 3)]
