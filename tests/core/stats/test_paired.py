from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import xlogy
from scipy.stats import norm
from statsmodels.stats.contingency_tables import mcnemar

from slicewise.core.stats import paired
from slicewise.core.stats.paired import PairedCounts, sign_flip_p_value, tango_interval


def numerical_score_statistic(n, broken, fixed, change):
    """The score statistic, from a constrained likelihood that is maximised numerically."""

    def loss(rate):
        cells = (broken, rate), (fixed, rate + change), (n - broken - fixed, 1 - 2 * rate - change)
        return -sum(xlogy(count, chance) for count, chance in cells)

    bounds = max(0, -change), (1 - change) / 2
    rate = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-13}).x
    return (fixed - broken - n * change) / np.sqrt(n * (2 * rate + change - change**2))


@pytest.mark.parametrize(
    ("n", "broken", "fixed"),
    [(50, 0, 0), (44, 0, 1), (100, 3, 0), (30, 12, 11), (10_000, 200, 300), (25, 20, 5)],
)
def test_tango_ends_are_where_the_numerical_score_test_rejects(n, broken, fixed):
    low, high = tango_interval(PairedCounts(n=n, broken=broken, fixed=fixed))
    statistics = [numerical_score_statistic(n, broken, fixed, end) for end in (low, high)]
    assert statistics == pytest.approx([norm.ppf(0.975), norm.ppf(0.025)], abs=1e-5)


def test_tango_stays_within_the_possible_when_everything_flips():
    low, high = tango_interval(PairedCounts(n=10, broken=10, fixed=0))
    assert low == -1 and -1 < high < 0


def test_a_one_point_margin_takes_381_samples_with_no_flips():
    lows = [tango_interval(PairedCounts(n=n, broken=0, fixed=0))[0] for n in (380, 381)]
    assert lows[0] < -0.01 < lows[1]


@pytest.mark.parametrize(("broken", "fixed"), [(0, 0), (0, 1), (5, 5), (3, 12), (2174, 3143)])
def test_single_units_give_the_exact_mcnemar_test(broken, fixed):
    expected = mcnemar([[0, broken], [fixed, 0]], exact=True).pvalue
    net = np.repeat([-1, 1, 0], [broken, fixed, 7])
    assert sign_flip_p_value(net) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_groups_give_the_share_of_all_sign_flips(seed):
    net = np.random.default_rng(seed).integers(-3, 7, size=11)
    sums = np.array(list(product([-1, 1], repeat=len(net)))) @ net
    assert sign_flip_p_value(net) == pytest.approx(np.mean(np.abs(sums) >= abs(net.sum())))


def test_the_normal_curve_takes_over_smoothly(monkeypatch):
    net = np.random.default_rng(3).integers(-4, 5, size=3000) + (np.arange(3000) < 200)
    exact = sign_flip_p_value(net)
    monkeypatch.setattr(paired, "_MOST_EXACT_FLIPS", 0)
    assert 0.001 < exact < 0.9
    assert sign_flip_p_value(net) == pytest.approx(exact, rel=0.01)
