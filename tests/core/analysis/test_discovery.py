import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from making import answers, check, compare, evaluate, zipped
from slicewise import Rules, Settings, SlicewiseError

N = 12_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def facts(rng):
    return {
        "weather": rng.choice(["sun", "rain", "fog", "snow"], N),
        "time": rng.choice(["day", "night"], N),
        "speed": rng.uniform(0, 100, N).round(1),
    }


def pair(rng, facts, broken, fixed=0.03, **options):
    draw = rng.random(len(next(iter(facts.values()))))
    old, new = draw < 1 - fixed, draw >= broken
    return compare(answers(old, **facts), answers(new, **facts), **options)


def names(result, **options):
    return [each.name for each in result.discover(**options).findings]


def test_a_finding_is_confirmed_on_the_held_out_half_and_described_as_a_whole(rng, facts):
    weak = (facts["weather"] == "rain") & (facts["speed"] >= 80)
    comparison = pair(rng, facts, 0.03 + 0.4 * weak)
    (finding,) = comparison.discover().findings
    assert finding.to_dict()["where"] == {"weather": "rain", "speed": {"from": 80}}
    assert finding.total_samples == weak.sum() and 0.4 < finding.samples / weak.sum() < 0.6
    assert finding.flips.units == finding.samples
    assert finding.change.low < -0.4 < finding.change.high
    assert (finding.change.baseline, finding.change.candidate) == pytest.approx(finding.here)
    whole = finding.whole
    assert (whole.samples, whole.flips.broken) == (
        weak.sum(),
        len(comparison.broken(finding.condition)),
    )
    assert finding.sentence.startswith(
        "On weather = rain and speed ≥ 80, the share of samples that pass goes from "
        f"{whole.change.baseline:.1%} to {whole.change.candidate:.1%} there"
    )


def test_a_copy_of_the_models_answer_is_searched_only_when_named(rng, facts):
    table = answers(rng.random(N) > 0.1 + 0.3 * (facts["weather"] == "fog"), **facts)
    evaluation = evaluate(table.assign(band=table["prediction"].map("band {}".format)))
    assert names(evaluation) == ["weather = fog"] and "'band'" in evaluation.discover().summary
    assert "band = " in names(evaluation, attributes=["band", "truth"])[0]


def test_two_separate_regressions_are_both_found_the_stronger_evidence_first(rng, facts):
    wide, deep = facts["weather"] == "fog", (facts["weather"] == "sun") & (facts["speed"] < 10)
    found = names(pair(rng, facts, 0.03 + 0.25 * wide + 0.5 * deep))
    assert found == ["weather = fog", "weather = sun and speed < 10"]


def test_a_worse_spot_inside_a_finding_is_kept_too(rng, facts):
    fog = facts["weather"] == "fog"
    found = names(pair(rng, facts, 0.03 + 0.3 * fog + 0.5 * (fog & (facts["speed"] >= 90))))
    assert sorted(found) == ["weather = fog", "weather = fog and speed ≥ 90"]


def test_a_near_duplicate_is_merged(rng, facts):
    snow = facts["weather"] == "snow"
    facts["road"] = np.where(snow ^ (rng.random(N) < 0.03), "icy", "dry")
    (finding,) = pair(rng, facts, 0.03 + 0.3 * snow).discover().findings
    assert finding.name == "weather = snow" and "road = icy" in finding.alike


def test_a_slice_that_merely_gains_less_is_no_regression(rng, facts):
    assert names(pair(rng, facts, 0.02, np.where(facts["time"] == "day", 0.3, 0.02))) == []


def test_a_small_loss_is_found_among_large_gains(rng, facts):
    weak = (facts["weather"] == "fog") & (facts["time"] == "night")
    fixed = np.where(facts["speed"] < 50, 0.5, 0.0) * ~weak
    assert names(pair(rng, facts, 0.1 * weak, fixed))[0] == "weather = fog and time = night"


def test_one_bad_video_is_no_finding_once_its_frames_are_grouped(rng):
    video = np.arange(N) // 100
    facts = {"video": video, "camera": np.array(list("abcdefghij"))[video % 10]}
    broken = np.where(np.isin(video, [3, 13, 23]), 0.9, 0.03)
    assert names(pair(rng, facts, broken), attributes=["camera"]) == ["camera = d"]
    assert names(pair(rng, facts, broken, settings=Settings(group_by="video"))) == []


def test_depth_limits_the_attributes_in_one_slice(rng, facts):
    weak = (facts["weather"] == "sun") & (facts["time"] == "day") & (facts["speed"] < 30)
    comparison = pair(rng, facts, 0.03 + 0.5 * weak)
    assert [names(comparison, depth=n)[0].count(" and ") for n in (1, 2, 3)] == [0, 1, 2]
    with pytest.raises(SlicewiseError, match="1 to 3 attributes"):
        comparison.discover(depth=4)


def test_one_model_is_searched_for_weakness_missing_values_too(rng, facts):
    unknown = rng.random(N) < 0.1
    facts["speed"][unknown] = np.nan
    evaluation = evaluate(answers(rng.random(N) > 0.05 + 0.3 * unknown, **facts))
    (finding,) = evaluation.discover().findings
    assert finding.name == "speed = (no value)" and finding.to_dict()["status"] == "weaker"
    assert finding.metrics["accuracy"] == pytest.approx(0.65, abs=0.05)


def test_too_few_samples_are_said_to_be_too_few():
    discovery = evaluate(answers([True, False] * 15)).discover()
    assert not discovery.findings and "30 independent groups" in discovery.summary


def test_with_no_metadata_the_class_and_the_length_of_a_text_are_used(rng):
    words = rng.integers(5, 60, 3000)
    text = [f"{at:04d} " + "word " * (n - 1) for at, n in enumerate(words)]
    weak = (words >= 50) | (np.arange(3000) % 3 == 2) & (rng.random(3000) < 0.4)
    found = names(evaluate(answers(~weak, review=text)))
    assert "truth = 2" in found and found[0].startswith("text.length ≥ 2")


def photos(rng, spoilt, spoil):
    files = {}
    for at, is_spoilt in enumerate(spoilt):
        cells = rng.integers(0, 2, (8, 8)) * 160 + rng.integers(20, 60)
        image = Image.fromarray(np.kron(cells, np.ones((4, 4))).astype(np.uint8))
        (spoil(image) if is_spoilt else image).save(buffer := io.BytesIO(), "PNG")
        files[f"{at}.png"] = buffer.getvalue()
    return files


@pytest.mark.parametrize(
    ("measure", "spoil"),
    [
        ("brightness", lambda image: image.point(lambda level: level - 20 + 55)),
        ("contrast", lambda image: image.point(lambda level: 120 + (level - 120) // 4)),
        ("sharpness", lambda image: image.filter(ImageFilter.GaussianBlur(0.7))),
    ],
)
def test_with_no_metadata_the_images_are_measured(rng, measure, spoil):
    spoilt = rng.random(600) < 0.3
    evaluation = evaluate(answers(~spoilt), images=zipped(photos(rng, spoilt, spoil)))
    first = evaluation.discover().findings[0]
    assert any(f"image.{measure}" in name for name in (first.name, *first.alike))


def test_a_test_case_on_brightness_outlives_the_images(rng, workspace, tmp_path):
    dark = rng.random(400) < 0.3
    for name, data in photos(rng, dark, lambda image: image.point(lambda v: v // 4)).items():
        (tmp_path / name).write_bytes(data)
    workspace.datasets.store(check(answers(~dark), images=tmp_path), "d")
    run = workspace.runs.run("model", workspace.suites.get("d"))
    finding = workspace.evaluate(run).discover(["image.brightness"]).findings[0]
    suite = workspace.suites.add(workspace.suites.get("d"), finding.condition)
    for file in tmp_path.glob("*.png"):
        file.unlink()
    reopened = type(workspace)(workspace.path)
    slices = reopened.evaluate(reopened.runs.run("model", suite)).slices
    assert slices["samples"].tolist() == [finding.total_samples]


def street(rng, images=900):
    """Three cars and a small bird to an image, and which images are of the night."""
    night = rng.random(images) < 0.25
    shapes = [(1, [100 * at, 0, 60, 60]) for at in range(3)] + [(2, [0, 200, 12, 12])]
    boxes = [{"image_id": i, "category_id": c, "bbox": b} for i in range(images) for c, b in shapes]
    truth = {
        "images": [{"id": i, "time": "night" if n else "day"} for i, n in enumerate(night)],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "bird"}],
        "annotations": boxes,
    }
    return (
        truth,
        night,
        lambda keeps: [b | {"score": 0.9} for b in boxes if rng.random() < keeps(b)],
    )


def test_a_detectors_finding_may_be_of_objects(rng):
    truth, night, found = street(rng)
    weak = found(lambda box: 0.4 if box["category_id"] == 2 and night[box["image_id"]] else 0.95)
    first = compare(found(lambda _: 0.95), weak, truth=truth).discover().findings[0]
    assert first.name == "time = night and object.class = bird" and first.change.metric == "AP"


def test_new_false_alarms_are_discovered_though_nothing_flips(rng):
    truth, night, found = street(rng)
    old = found(lambda _: 1)
    ghost = {"category_id": 1, "bbox": [400, 400, 50, 50], "score": 0.95}
    ghosts = [ghost | {"image_id": int(at)} for at in np.flatnonzero(night)]
    (finding,) = compare(old, old + ghosts, truth=truth).discover().findings
    assert (finding.name, finding.kind, finding.here) == ("time = night", "false alarms", (0, 1))


def test_a_surge_of_false_alarms_fails_though_ap_rises_and_so_does_its_saved_finding(rng):
    truth, night, found = street(rng)
    ghost = {"category_id": 1, "bbox": [400, 400, 50, 50], "score": 0.6}
    old = found(lambda _: 0.8) + [ghost | {"image_id": at} for at in range(0, 900, 10)]
    new = found(lambda _: 0.95) + [ghost | {"image_id": int(at)} for at in np.flatnonzero(night)]
    how = {"truth": truth, "settings": Settings(threshold=0.5, resamples=100)}
    comparison = compare(old, new, **how)
    (finding,) = comparison.discover().findings
    assert (comparison.verdict.outcome, finding.name) == ("fail", "time = night")
    assert comparison.verdict.reason.startswith("On time = night, false alarms go from")
    unguarded = Rules(safeguards=False)
    assert compare(old, new, rules=unguarded, **how).verdict.outcome == "pass"
    held = compare(old, new, rules=finding.added_to(unguarded, "Night"), **how)
    assert held.verdict.reason.startswith("On Night, false alarms are worse")
