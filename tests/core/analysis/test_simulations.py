"""A few trials of each simulation in benchmarks/, which runs them in full."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import simulations

BY_NAME = {each.name: each for each in simulations.SIMULATIONS}
QUICK = {
    "Interval covers: accuracy, 1,000 samples": 60,
    "Interval covers: accuracy, 30 groups of 50": 60,
    "Interval covers: accuracy, about 4 flips": 60,
    "At the margin, passes: accuracy": 40,
    "At the margin, passes: accuracy in groups": 40,
    "Equal models fail: 399 slices in groups": 6,
    "Equal models have a finding: classifiers": 10,
    "Equal models have a finding: in groups": 10,
    "An even loss of 4 points has a finding": 6,
    "Planted loss is first: two values, 20% disagree": 3,
    "Planted loss is first: three values, 20% disagree": 3,
    "Planted loss is first: a value and a range, 20% disagree": 3,
    **{name: 5 for name in BY_NAME if name.startswith("Gate")},
    **{name: 5 for name in BY_NAME if name.startswith(("Ranking", "Recipes"))},
}


@pytest.mark.parametrize(("name", "trials"), QUICK.items())
@pytest.mark.long
def test_a_few_trials_meet_the_target(name, trials):
    assert BY_NAME[name].meets_its_target(BY_NAME[name].hits(trials), trials)


@pytest.mark.parametrize(
    ("name", "trial"),
    [
        (
            "Interval covers: AP of 80 classes, 30 groups of 10",
            partial(simulations.ap_is_covered, videos=True),
        ),
        ("At the margin, passes: AP", simulations.ap_at_the_margin_passes),
    ],
)
@pytest.mark.long
def test_a_few_trials_of_ap_meet_the_target(name, trial):
    small = replace(BY_NAME[name], trial=partial(trial, population=2000))
    assert small.meets_its_target(small.hits(25), 25)


def test_a_miss_is_noticed():
    covering = BY_NAME["Interval covers: accuracy, 1,000 samples"]
    assert [covering.meets_its_target(hits, 60) for hits in (50, 57)] == [False, True]


@pytest.mark.long
def test_rain_at_night_is_found_first_while_ap_rises():
    assert simulations.rain_at_night_is_first(np.random.default_rng(1), images=2000)
