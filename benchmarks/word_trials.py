"""Simulations of the search by words: false fails, power on a word, and the cost to metadata.

python benchmarks/word_trials.py            # the simulations
python benchmarks/word_trials.py --speed    # the time that words add to a large comparison
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import simulated
from slicewise import Comparison, Settings, Workspace
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.tasks import judge

Generator = np.random.Generator
_VOCABULARY, _FLIPS = 20_000, 0.03


def texts(rng: Generator, samples: int, words: int, *, chinese: bool = False) -> pd.Series:
    """Texts of about so many words by Zipf's law, a few of them with digits or code."""
    letters = [chr(0x4E00 + at) for at in range(3000)] if chinese else list("bdfgklmnprstaeiou")
    lengths = rng.integers(*((1, 4) if chinese else (2, 9)), _VOCABULARY)
    known = ["".join(rng.choice(letters, each)) for each in lengths]
    known[200], known[400] = "2024", "f()"
    chances = 1 / np.arange(3, _VOCABULARY + 3)
    ends = np.append(0, np.cumsum(rng.integers(words // 2, words * 3 // 2 + 1, samples)))
    pool = rng.choice(_VOCABULARY, min(ends[-1], 2_000_003), p=chances / chances.sum())
    drawn = pa.array(known, pa.large_string()).take(np.resize(pool.astype(np.int32), ends[-1]))
    space = pa.scalar("" if chinese else " ", pa.large_string())
    return pd.Series(pc.binary_join(pa.LargeListArray.from_arrays(ends, drawn), space), dtype="str")


@cache
def _world(samples: int) -> tuple[Dataset, Dataset, Inferences]:
    """A dataset with texts, the same without them, and a model that is always right."""
    rng = np.random.default_rng(2**40)  # no trial's seed, or its flips would follow the metadata
    table = simulated.metadata(rng, samples)[["weather", "site"]]
    text = texts(rng, samples, 20)
    # The word goes with the weather, so that each could be mistaken for the other.
    has_word = rng.random(samples) < np.where(table["weather"] == "weather 3", 0.15, 0.022)
    table["text"] = text.mask(has_word, text + " Refund?")
    return read(table)


def read(table: pd.DataFrame) -> tuple[Dataset, Dataset, Inferences]:
    """Return what `_world` does, for a table with a column `text`."""
    rows = pd.DataFrame({"id": np.arange(len(table)), "label": np.arange(len(table)) % 3})
    answers = simulated.as_parquet(rows.rename(columns={"label": "prediction"}))
    check = Workspace().check(truth=simulated.as_parquet(rows), inferences={"m": answers})
    dataset = check.accepted().dataset
    with_texts = replace(dataset, metadata=pd.concat([dataset.metadata, table], axis=1))
    # As discovery saw it before it searched words: by the text's length alone.
    lengths = {"text.length": table["text"].str.len().astype(float)}
    without = replace(dataset, metadata=with_texts.metadata.drop(columns="text").assign(**lengths))
    return with_texts, without, check.accepted().inferences["m"]


def compared(
    rng: Generator, datasets: list[Dataset], right: Inferences, loss: np.ndarray, gain: float = 0
) -> list[Comparison]:
    """Compare one random pair of models on each dataset. The new one loses `loss`, or gains."""
    draw, agreed = rng.random(len(loss)), rng.random(len(loss)) < 0.9
    broken, fixed = draw < _FLIPS + loss, draw > 1 - _FLIPS - gain * (loss == 0)
    passes = {"old": broken | (agreed & ~fixed), "new": fixed | (agreed & ~broken)}
    models = []
    for name, passed in passes.items():
        # A wrong answer is the right one of the next sample, whose class is another.
        rows = right.rows.iloc[np.arange(len(loss)) - ~passed].reset_index(drop=True)
        answers = replace(right, rows=rows.assign(sample=right.rows["sample"]))
        models.append(Subject(name=name, outcomes=judge(datasets[0], answers)))
    settings = Settings(resamples=100, seed=int(rng.integers(2**31)))
    return [Comparison(models[0], models[1], Scope.whole(each), settings) for each in datasets]


def equal_models(rng: Generator, samples: int) -> dict[str, bool]:
    """Two models that are equally good everywhere."""
    dataset, _, right = _world(samples)
    (result,) = compared(rng, [dataset], right, np.zeros(samples))
    fails = result.verdict.outcome == "fail"
    return {"fails": fails, "has a finding": bool(result.discover().findings)}


def loss_on_a_word(rng: Generator, samples: int, loss: float) -> dict[str, bool]:
    """A loss on the 3% of texts that say "refund", hidden by a gain of 2 points elsewhere."""
    dataset, without, right = _world(samples)
    planted = columns_of(dataset).text_of("text").containing("refund")
    result, before = compared(rng, [dataset, without], right, loss * planted, 0.02)
    names = [each.name for each in result.discover().findings]
    return {
        "found first": names[:1] == ['text contains "refund"'],
        "fails": result.verdict.outcome == "fail",
        "fails without words": before.verdict.outcome == "fail",
    }


def loss_on_metadata(rng: Generator, samples: int, loss: float) -> dict[str, bool]:
    """A loss on the 6% of samples with one value of a column, hidden in the same way."""
    dataset, without, right = _world(samples)
    planted = (dataset.metadata["weather"] == "weather 3").to_numpy()
    result, before = compared(rng, [dataset, without], right, loss * planted, 0.02)
    fails, failed = (each.verdict.outcome == "fail" for each in (result, before))
    return {"fails": fails, "fails without words": failed, "a fail is lost": failed and not fails}


def simulate(trials: int, samples: int) -> None:
    runs: dict[str, tuple[int, Callable[[Generator], dict[str, bool]]]] = {
        "Equal models": (2 * trials, lambda rng: equal_models(rng, samples)),
        "20 points lost on a word": (trials, lambda rng: loss_on_a_word(rng, samples, 0.2)),
        "10 points lost on metadata": (trials, lambda rng: loss_on_metadata(rng, samples, 0.1)),
    }
    for name, (count, trial) in runs.items():
        results = pd.DataFrame([trial(np.random.default_rng(seed)) for seed in range(count)])
        shares = ", ".join(f"{what} {share:.1%}" for what, share in results.mean().items())
        print(f"{name}, in {count} trials of {samples:,} texts: {shares}", flush=True)


def time_large_sets() -> None:
    sizes = {
        "1,000,000 short texts": (1_000_000, 10, False),
        "100,000 long texts": (100_000, 500, False),
        "1,000,000 short texts in Chinese": (1_000_000, 10, True),
    }
    for name, (samples, words, chinese) in sizes.items():
        rng, word = np.random.default_rng(0), "退款" if chinese else " refund"
        text, planted = texts(rng, samples, words, chinese=chinese), rng.random(samples) < 0.02
        *datasets, right = read(pd.DataFrame({"text": text.mask(planted, text + word)}))
        spent = []
        for result in compared(rng, datasets[::-1], right, 0.2 * planted):
            start = np.array([time.perf_counter(), time.process_time()])
            found = result.discover().findings
            spent.append(np.array([time.perf_counter(), time.process_time()]) - start)
        wall, cpu = spent[1] - spent[0]
        print(f"{name}: words add {wall:.1f} s ({cpu:.1f} s of CPU), and find {found[0].name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--samples", type=int, default=10_000)
    options = parser.parse_args()
    if options.speed:
        time_large_sets()
    else:
        simulate(options.trials, options.samples)
