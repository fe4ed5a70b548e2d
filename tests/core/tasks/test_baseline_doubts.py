"""A baseline that was cut off at a higher score, or written twice, lets no worse detector pass."""

import numpy as np
import pytest

from gate_cases import detect, scene, strays
from making import compare
from scenes import pycocotools
from slicewise import Listed, Rules, Settings

TRUTH = scene(np.random.default_rng(0), images=120)
TRUTH["annotations"] = [each | {"area": 3600, "iscrowd": 0} for each in TRUTH["annotations"]]


def detector(jitter, least_score=0.0, scale=1.0):
    """Return detections whose scores are spread evenly, so that a quarter are under 0.25."""
    found = detect(np.random.default_rng(1), TRUTH, jitter=jitter)
    scores = np.random.default_rng(2).uniform(0.001, 1, len(found)).round(4).tolist()
    return [
        each | {"score": score * scale}
        for each, score in zip(found, scores, strict=True)
        if score >= least_score
    ]


def test_a_worse_candidate_does_not_pass_on_its_low_scores():
    baseline, candidate = detector(2, least_score=0.25), detector(2.3)
    result = compare(baseline, candidate, truth=TRUTH)
    assert result.change.value > 0.1 and result.verdict.outcome == "undecided"
    (doubt,) = result.doubts
    cut = pycocotools(TRUTH | {"info": {}}, detector(2.3, least_score=0.25)).stats[0]
    assert doubt.id == "baseline:score-floor" and f"an AP of {cut:.1%} against" in doubt.note
    confirmed = compare(baseline, candidate, truth=TRUTH, settings=Settings(confirm=[doubt.id]))
    assert confirmed.verdict.outcome == "pass"


@pytest.mark.parametrize(
    "candidate",
    [{"jitter": 1.5}, {"jitter": 2}, {"jitter": 2, "scale": 0.3}],
    ids=["better", "the same", "on a lower scale"],
)
def test_a_candidate_that_is_no_worse_when_cut_off_alike_passes(candidate):
    result = compare(detector(2, least_score=0.25), detector(**candidate), truth=TRUTH)
    assert result.verdict.outcome == "pass" and not result.doubts


@pytest.mark.parametrize("repeated", [40, 400])
def test_a_worse_candidate_does_not_pass_a_baseline_that_was_written_twice(repeated):
    once = detector(2)
    result = compare(once + once[:repeated], detector(2.1), truth=TRUTH)
    assert result.change.value > 0 and result.verdict.outcome == "undecided"
    assert (
        f"it repeats {repeated} of its {len(once) + repeated} detections" in result.verdict.reason
    )


@pytest.mark.parametrize(
    ("candidate", "outcome"),
    [
        ({"jitter": 2.3}, "undecided"),
        ({"jitter": 1.5}, "pass"),
        ({"jitter": 2, "scale": 0.3}, "pass"),
    ],
    ids=["worse", "better", "on a lower scale"],
)
def test_false_alarms_do_not_hide_that_a_baseline_was_cut_off(candidate, outcome):
    alarms = strays(np.random.default_rng(3), TRUTH, 2, 1, 0.25, 0.26)
    baseline, candidate = detector(2, least_score=0.25) + alarms, detector(**candidate)
    result = compare(baseline, candidate, truth=TRUTH)
    assert len(baseline) > len(candidate) and result.verdict.outcome == outcome
    assert [each.id for each in result.doubts] == ["baseline:score-floor"] * (outcome != "pass")


def test_the_floor_is_that_of_the_images_that_are_compared():
    baseline = [each for each in detector(2) if each["image_id"] >= 80 or each["score"] >= 0.25]
    rules = Rules(cases={"Night": Listed(list(map(str, range(80))))}, samples="cases")
    result = compare(baseline, detector(2.3), truth=TRUTH, rules=rules)
    assert result.samples == 80 and result.verdict.outcome == "undecided"
    assert [each.id for each in result.doubts] == ["baseline:score-floor"]
