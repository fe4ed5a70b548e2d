"""How often the intervals of given scores cover the truth, with repeats and with people's marks.

python benchmarks/score_trials.py [TRIALS] [TriviaQA_Judges_w_HumanJudgement_V1.csv]
"""

import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from slicewise.core.stats.scored_changes import BoundedChange, CorrectedChange

Generator = np.random.Generator
Floats = NDArray[np.float64]
MARKED = 0.25


def chances(rng: Generator, questions: int, loss: float) -> tuple[Floats, Floats]:
    """Each question's chance of a right answer from two models, which find much the same hard."""
    ease = rng.normal(1, 2.5, questions)
    old, new = (ease + rng.normal(0, 1, questions) for _ in range(2))
    return expit(old), expit(new - loss)


def coverage_with_repeats(
    rng: Generator, questions: int, repeats: int, loss: float, trials: int
) -> float:
    """The share of trials whose interval holds the change on all questions that could be asked."""
    old, new = chances(rng, 2_000_000, loss)
    truth, covered = float((new - old).mean()), 0
    for _ in range(trials):
        before, after = (rng.binomial(repeats, p) / repeats for p in chances(rng, questions, loss))
        test = BoundedChange.of(
            after - before, np.arange(questions), np.ones(questions), collapse=-after.mean()
        )
        low, high = test.interval()
        covered += low <= truth <= high
    return covered / trials


def corrected_covers(rng: Generator, judge: Floats, people: Floats, *, same_samples: bool) -> bool:
    """Hide all but a quarter of two models' marks. Is the fully marked change in the interval?"""
    size = judge.shape[1]
    kept = [rng.permutation(size) < MARKED * size for _ in range(2)]
    marks = np.where([kept[0], kept[0 if same_samples else 1]], people, np.nan)
    test = CorrectedChange.of(
        (judge[0], judge[1]), (marks[0], marks[1]), np.arange(size), np.ones(size)
    )
    low, high = test.interval()
    return bool(low <= (people[1] - people[0]).mean() <= high)


def judged_pairs(table: pd.DataFrame, judge: str) -> Iterator[tuple[Floats, Floats]]:
    """Yield a judge's scores and people's marks for each pair of models."""
    scored = table.dropna(subset=judge).astype({judge: float, "HumanJudgement": float})
    by_model = scored.pivot_table([judge, "HumanJudgement"], "question", "model")
    for pair in combinations(by_model[judge].columns, 2):
        scores, marks = (by_model[name][list(pair)].dropna() for name in (judge, "HumanJudgement"))
        yield scores.to_numpy().T, marks.to_numpy().T


def main(trials: int, path: str | None) -> None:
    """Print the coverage in each setting."""
    rng = np.random.default_rng(0)
    for questions in (30, 100, 300):
        for repeats in (1, 3, 5, 10):
            found = [coverage_with_repeats(rng, questions, repeats, x, trials) for x in (0, 0.5)]
            print(f"{questions} questions, {repeats} repeats: {found[0]:.1%} and {found[1]:.1%}")
    for judge in ("GPT-4", "Llama-7B", "Gemma-2B", "EM") if path else ():
        pairs = list(judged_pairs(pd.read_csv(str(path)), judge))
        for same in (True, False):
            draws = range(trials // 20)
            shares = [
                np.mean([corrected_covers(rng, *pair, same_samples=same) for _ in draws])
                for pair in pairs
            ]
            which = "the same" if same else "other"
            print(f"{judge}, {which} samples: {np.mean(shares):.1%}, least {min(shares):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000, sys.argv[2] if sys.argv[2:] else None)
