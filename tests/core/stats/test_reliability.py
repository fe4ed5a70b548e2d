import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from slicewise.core.stats.reliability import bin_scores, noise_floor, reliability_table


@pytest.mark.parametrize(
    ("binning", "strategy"), [("quantile", "quantile"), ("equal-width", "uniform")]
)
def test_bins_match_scikit_learn(binning, strategy):
    rng = np.random.default_rng(0)
    scores = rng.random(500)
    correct = rng.random(500) < scores**2
    accuracy, mean_score = calibration_curve(correct, scores, n_bins=12, strategy=strategy)
    table = reliability_table(bin_scores(scores, correct, bins=12, binning=binning), "wilson")
    assert table["accuracy"].tolist() == pytest.approx(accuracy)
    assert table["gap"].tolist() == pytest.approx(accuracy - mean_score)


def test_a_score_on_an_edge_goes_up_and_the_last_bin_is_closed():
    scores = np.array([0, 0.3, 0.7, 1])
    bins = bin_scores(scores, scores > 0.5, bins=10, binning="equal-width")
    assert bins.members.tolist() == [0, 3, 7, 9]


def test_an_empty_bin_has_a_count_and_no_measurements():
    bins = bin_scores(np.array([0.9]), np.array([True]), bins=2, binning="equal-width")
    table = reliability_table(bins, "clopper-pearson")
    assert " ".join(table) == "bin_id score_lo score_hi mean_score accuracy count gap ci_lo ci_hi"
    assert table["count"].tolist() == [0, 1]
    assert table.loc[0, ["mean_score", "accuracy", "gap", "ci_lo", "ci_hi"]].isna().all()
    assert bins.mce == pytest.approx(0.1)


@pytest.mark.parametrize("n", [50, 1000, 12_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_noise_floor_is_the_ece_of_a_perfect_model(n, is_weighted):
    rng = np.random.default_rng(1)
    scores = rng.random(n)
    options = {"bins": 15, "binning": "quantile"}
    options["weights"] = rng.uniform(1, 2, n) if is_weighted else None
    trials = [bin_scores(scores, rng.random(n) < scores, **options) for _ in range(300)]
    expected = np.mean([bins.ece for bins in trials])
    assert noise_floor(scores, trials[0], seed=0) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("scores", "counts"),
    [
        ([0] * 50 + [1] * 50, [50, 50]),
        ([0] * 45 + [0.2, 0.8] + [1] * 53, [45, 2, 53]),
        ([0.1] * 5 + [0.5] * 90 + [0.9] * 5, [5, 90, 5]),
    ],
)
def test_a_tied_score_that_fills_a_quantile_has_a_bin_of_its_own(scores, counts):
    scores = np.array(scores, dtype=float)
    correct = np.random.default_rng(0).random(100) < 0.5
    bins = bin_scores(scores, correct, bins=5, binning="quantile")
    parts = np.split(np.arange(100), np.cumsum(counts)[:-1])
    assert bins.counts[bins.counts > 0].tolist() == counts
    assert bins.ece == pytest.approx(sum(abs((correct - scores)[p].sum()) for p in parts) / 100)
