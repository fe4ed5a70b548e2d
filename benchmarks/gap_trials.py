"""How often the intervals of gaps between groups cover the truth, and how often a rule errs.

Run it with `python benchmarks/gap_trials.py [TRIALS]`. Each trial draws a test set for two
classifiers whose false positive rates are known, and reads it as Slicewise reads any file.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simulated import as_parquet
from slicewise import Comparison, Rules, Settings, Upload, Workspace
from slicewise.core.stats.proportions import TAIL

_OWN_LUCK = 0.2  # the share of samples on which the candidate has luck of its own
_TESTS_IN_A_FILE = 100


@dataclass(frozen=True)
class Setting:
    """Each group's false positive rate under the two models, and how the samples are drawn."""

    baseline: Sequence[float]
    candidate: Sequence[float]
    samples: int = 500  # in each group
    visits: int = 1  # samples of one person, which share half of their luck
    is_weighted: bool = False
    metric: str = "fpr"

    @property
    def change(self) -> float:
        """The true change in the gap. Positives never fail, so they dilute any other metric's."""
        return float(np.ptp(self.candidate) - np.ptp(self.baseline)) / (1 + (self.metric != "fpr"))


_TWO = Setting((0.10, 0.22), (0.06, 0.25))
SETTINGS = {
    "two groups, from 12 to 19 points": _TWO,
    "the same with 100 samples in each": replace(_TWO, samples=100),
    "the same in people of 5 samples": replace(_TWO, visits=5),
    "the same with sample weights": replace(_TWO, is_weighted=True),
    "the same in balanced accuracy": replace(_TWO, metric="balanced_accuracy"),
    "rare alarms, from 2 to 4 points": Setting((0.01, 0.03), (0.01, 0.05), samples=1500),
    "four groups": Setting((0.05, 0.15, 0.2, 0.3), (0.04, 0.16, 0.2, 0.36)),
    "no gap before": Setting((0.15, 0.15), (0.1, 0.25)),
    "six groups, no gap before or after": Setting((0.15,) * 6, (0.15,) * 6),
}


def comparison_of(rng: np.random.Generator, setting: Setting, tests: int) -> Comparison:
    """Draw several independent test sets as one file, each with group names of its own."""
    groups = len(setting.baseline)
    group = np.repeat(np.arange(groups * tests), setting.samples)
    person = np.arange(len(group)) // setting.visits
    truth = rng.random(len(group)) < 0.2

    def luck() -> np.ndarray:
        shared = rng.random(person[-1] + 1)[person]
        return np.where(rng.random(len(group)) < 0.5, shared, rng.random(len(group)))

    old = luck()
    new = np.where(rng.random(len(group)) < _OWN_LUCK, luck(), old)
    table = pd.DataFrame({"id": np.arange(len(group)), "label": truth * 1})
    files = {
        name: as_parquet(table[["id"]].assign(prediction=(truth | is_alarm) * 1))
        for name, is_alarm in (
            ("old", old < np.take(setting.baseline, group % groups)),
            ("new", new < np.take(setting.candidate, group % groups)),
        )
    }
    table = table.assign(group=group, person=person)
    if setting.is_weighted:
        table["w"] = rng.lognormal(0, 0.8, len(table))
    columns = {"weight": "w"} if setting.is_weighted else {}
    check = Workspace().check(truth=Upload(as_parquet(table), columns=columns), inferences=files)
    rules = Rules(group_by="person" if setting.visits > 1 else None)
    return Workspace().compare_files(check, rules=rules, settings=Settings(resamples=200))


def rates_in(setting: Setting, trials: int, seed: int = 0) -> dict[str, float]:
    """Return the share of trials in which the interval covers, and in which a rule errs.

    The rule allows exactly the true growth, so both a fail and a pass should be rare.
    """
    rng, groups, rows = np.random.default_rng(seed), len(setting.baseline), []
    for done in range(0, trials, _TESTS_IN_A_FILE):
        tests = min(_TESTS_IN_A_FILE, trials - done)
        comparison = comparison_of(rng, setting, tests)
        for first in range(0, groups * tests, groups):
            values = [str(each) for each in range(first, first + groups)]
            gaps = comparison.gaps("group", setting.metric, values=values)
            assert gaps.widest is not None
            found = gaps.growth_tests(setting.change)
            covers = gaps.widest["low"] <= setting.change <= gaps.widest["high"]
            rows.append((covers, found["p_beyond"].min() < TAIL, found["p_within"].max() < TAIL))
    return dict(zip(("covers", "fails", "passes"), np.mean(rows, axis=0).tolist(), strict=True))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name, each in SETTINGS.items():
        rates = ", ".join(f"{word} {rate:.1%}" for word, rate in rates_in(each, count).items())
        print(f"{name}: {rates}", flush=True)
