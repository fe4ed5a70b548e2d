import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from slicewise.core.stats.multiple_testing import benjamini_hochberg, holm
from slicewise.core.stats.proportions import (
    clopper_pearson_interval,
    fisher_p_value,
    newcombe_interval,
    wilson_interval,
    zero_failure_bound,
)

COUNTS = [(0, 1), (1, 1), (0, 30), (7, 30), (30, 30), (3, 9000)]


@pytest.mark.parametrize(("hits", "n"), COUNTS)
@pytest.mark.parametrize(
    ("ours", "method"), [(wilson_interval, "wilson"), (clopper_pearson_interval, "beta")]
)
def test_interval_matches_statsmodels(ours, method, hits, n):
    expected = proportion_confint(hits, n, method=method)
    assert tuple(map(float, ours(hits, n))) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("first", COUNTS)
@pytest.mark.parametrize("second", [(0, 10), (48, 80), (500, 500)])
def test_newcombe_interval_matches_statsmodels(first, second):
    expected = confint_proportions_2indep(*first, *second, method="newcomb")
    assert newcombe_interval(*first, *second) == pytest.approx(expected, abs=1e-12)


def test_fisher_on_the_lady_tasting_tea():
    assert fisher_p_value(4, 4, 0, 4) == pytest.approx(2 / 70)


@pytest.mark.parametrize("most", [3, 30, 2000, 2_000_000])
def test_fisher_is_scipys(most):
    rng = np.random.default_rng(most)
    for _ in range(60):
        n, other_n = rng.integers(most, size=2).tolist()
        rate = rng.choice([0, 0.001, 0.3, 0.5, 0.99, 1])
        hits = int(rng.binomial(n, rate * rng.choice([1, 0.99, 0.5])))
        other_hits = int(rng.binomial(other_n, rate))
        expected = fisher_exact([[hits, n - hits], [other_hits, other_n - other_hits]]).pvalue
        found = fisher_p_value(hits, n, other_hits, other_n)
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-290)


@pytest.mark.parametrize(("ours", "method"), [(holm, "holm"), (benjamini_hochberg, "fdr_bh")])
def test_corrections_match_statsmodels(ours, method):
    p_values = (np.random.default_rng(0).random(40) ** 4).round(3)
    assert ours(p_values) == pytest.approx(multipletests(p_values, method=method)[1])


def test_few_clean_trials_get_the_exact_one_sided_bound():
    assert zero_failure_bound(10) == pytest.approx(proportion_confint(0, 10, 0.1, "beta")[1])
