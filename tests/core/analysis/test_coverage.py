"""In seeded simulations, 95% intervals cover the true change about 95% of the time."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from making import answers, check, compare
from slicewise import Settings, Workspace
from slicewise.core.stats.paired import PairedCounts, tango_interval


@pytest.mark.parametrize(("n", "broken", "fixed"), [(50, 0.01, 0.02), (400, 0.1, 0.05)])
def test_tangos_interval_covers_with_few_flips_and_with_many(n, broken, fixed):
    draws = np.random.default_rng(0).multinomial(n, [broken, fixed, 1 - broken - fixed], 1500)
    ends = np.array([tango_interval(PairedCounts(n=n, broken=b, fixed=f)) for b, f, _ in draws])
    assert ((ends[:, 0] <= fixed - broken) & (fixed - broken <= ends[:, 1])).mean() >= 0.93


@pytest.mark.long
def test_grouping_restores_the_coverage_that_videos_take_away():
    rng, video = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    covered = {None: [], "video": []}
    for _ in range(100):
        # Two equally good models, each with videos of its own that it finds hard.
        files = [answers(rng.random(600) < rng.beta(4, 1, 30)[video], video=video) for _ in "ab"]
        checked = check(*files)
        for group_by, found in covered.items():
            change = Workspace().compare_files(checked, settings=Settings(group_by=group_by)).change
            found.append(change.low <= 0 <= change.high)
    assert np.mean(covered[None]) < 0.8 and np.mean(covered["video"]) >= 0.9


def test_the_bootstrap_interval_is_as_wide_as_the_change_really_varies():
    rng = np.random.default_rng(0)

    def draw():
        label = rng.integers(2, size=400)
        shared = label + rng.normal(size=400)
        return label, *(1 / (1 + np.exp(-shared - rng.normal(0, s, 400))) for s in (0.3, 0.8))

    draws = [draw() for _ in range(300)]
    spread = np.std([roc_auc_score(y, new) - roc_auc_score(y, old) for y, old, new in draws])
    label, *scores = draws[0]
    files = [{"label": label.tolist(), "score": score.tolist()} for score in scores]
    row = compare(*files, settings=Settings()).metrics.set_index("metric").loc["roc_auc"]
    assert (row["high"] - row["low"]) / (2 * 1.96) == pytest.approx(spread, rel=0.12)
