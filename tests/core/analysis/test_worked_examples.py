"""Textbook cases of regression, slice and metamorphic testing, with their known answers."""

import numpy as np
import pytest

from making import answers, compare, evaluate, flipping
from slicewise.core.stats.proportions import poisson_z, zero_failure_bound


def test_accuracy_rises_a_point_while_200_samples_break():
    comparison = compare(*map(answers, flipping(both=9300, broken=200, fixed=300, neither=200)))
    change, flips = comparison.change, comparison.flips
    assert (change.baseline, change.candidate, change.value) == pytest.approx((0.95, 0.96, 0.01))
    assert (flips.broken, flips.fixed, flips.broken / flips.units) == (200, 300, 0.02)


def test_from_9000_to_9200_with_150_broken_takes_350_fixed():
    sample = np.arange(10_000)
    flips = compare(answers(sample < 9000), answers((sample >= 150) & (sample < 9350))).flips
    assert (flips.both_pass + flips.fixed, flips.broken, flips.fixed) == (9200, 150, 350)


@pytest.mark.parametrize(
    ("samples", "misses", "z", "status"),
    [(50, 3, 2, "no clear difference"), (200, 12, 4, "weaker"), (400, 20, 4.2, "weaker")],
)
def test_a_weak_condition_against_an_overall_miss_rate_of_two_percent(samples, misses, z, status):
    sample = np.arange(10_000)
    passes = (sample >= misses) & (sample < 10_000 - (200 - misses))
    file = answers(passes, condition=np.where(sample < samples, "hard", "other"))
    row = evaluate(file, slice_by=["condition"]).slices.set_index("slice").loc["condition = hard"]
    assert (round(row["poisson_z"], 1), row["status"]) == (z, status)
    assert poisson_z(misses, samples, 0.02) == pytest.approx(row["poisson_z"])


@pytest.mark.parametrize(("samples", "percent"), [(5000, 0.06), (30_000, 0.01)])
def test_no_violation_bounds_the_rate_by_the_rule_of_three(samples, percent):
    assert 100 * zero_failure_bound(samples) == pytest.approx(percent)
