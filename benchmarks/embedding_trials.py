"""How often discovery finds a loss on one topic by its embeddings, and what embeddings cost.

python benchmarks/embedding_trials.py trials [TRIALS]   a planted loss, and equal models
python benchmarks/embedding_trials.py [speed]           100,000 vectors of 384 numbers
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slicewise import ImportCheck, Source, Workspace
from slicewise.core.model.dataset_columns import columns_of

TOPICS, CLASSES = 25, 5
NOISE = 2.0  # times the spread of the topics, so two samples of one have a cosine of about 0.2
ACCURACY, LUCK = 0.85, 0.05  # the share of each model's answers that flip for no reason
TRIALS_PER_DATASET = 10  # which has its own topics and clusters
SAME_FROM = 0.8  # the intersection over union from which a finding is the topic


@dataclass(frozen=True)
class Trial:
    outcome: str
    is_found_first: bool


def topics(
    rng: np.random.Generator, samples: int, length: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return each sample's topic and vector. Topics differ in size, by up to three times."""
    shares = rng.uniform(1, 3, TOPICS)
    topic = rng.choice(TOPICS, samples, p=shares / shares.sum())
    vectors = rng.standard_normal((samples, length), np.float32) * np.float32(NOISE)
    vectors += rng.standard_normal((TOPICS, length), np.float32)[topic]
    return topic, vectors


def answers(
    rng: np.random.Generator, truth: pd.DataFrame, loss: NDArray[np.float64]
) -> dict[str, pd.DataFrame]:
    """Return two models' answers. They are equally good, but for each sample's `loss`."""
    is_easy = rng.random(len(truth)) < (ACCURACY - LUCK) / (1 - 2 * LUCK)
    old, new = (is_easy ^ (rng.random(len(truth)) < LUCK) for _ in range(2))
    new &= rng.random(len(truth)) >= loss / ACCURACY
    return {
        name: truth[["id"]].assign(prediction=(truth["truth"] + ~is_right) % CLASSES)
        for name, is_right in {"old": old, "new": new}.items()
    }


def labelled(rng: np.random.Generator, samples: int) -> pd.DataFrame:
    ids = [f"s{at}" for at in range(samples)]
    return pd.DataFrame({"id": ids, "truth": rng.integers(CLASSES, size=samples)})


def as_file(name: str, table: pd.DataFrame) -> Source:
    return Source(f"{name}.parquet", table.to_parquet())


@lru_cache(maxsize=1)
def dataset(
    seed: int, samples: int, length: int
) -> tuple[pd.DataFrame, NDArray[np.int64], ImportCheck]:
    """Return the ground truth, the topics, and a dataset with texts and embeddings.

    The texts' words have nothing to do with the topics, so they only add slices to search.
    """
    rng = np.random.default_rng([0, seed])
    truth, (topic, vectors) = labelled(rng, samples), topics(rng, samples, length)
    words = np.array(["".join(each) for each in rng.choice(list("bdklmnprstaeiou"), (2000, 6))])
    texts = [" ".join(each) for each in words[rng.zipf(1.2, (samples, 10)) % len(words)].tolist()]
    file = as_file("truth", truth.assign(text=texts))
    return truth, topic, Workspace().check(truth=file, embeddings=vectors, task="classification")


def trial(seed: int, *, samples: int = 30_000, loss: float, length: int = 384) -> Trial:
    """Compare two models that differ by `loss` on one topic, with words and embeddings on."""
    truth, topic, own = dataset(seed // TRIALS_PER_DATASET, samples, length)
    rng, workspace = np.random.default_rng([1, seed, int(loss > 0)]), Workspace()
    is_planted = topic == rng.integers(TOPICS)
    models = {n: as_file(n, each) for n, each in answers(rng, truth, loss * is_planted).items()}
    check = workspace.check(truth=as_file("truth", truth), inferences=models, task="classification")
    check = replace(check, imported=replace(check.accepted(), dataset=own.accepted().dataset))
    result = workspace.compare_files(check)
    is_found = np.zeros(samples, dtype=bool)
    for first in result.discover().findings[:1]:
        is_found = columns_of(own.accepted().dataset).samples_where(first.condition)
    overlap = (is_found & is_planted).sum() / (is_found | is_planted).sum()
    return Trial(result.verdict.outcome, bool(overlap >= SAME_FROM))


def print_trials(trials: int) -> None:
    pairs = [(trial(seed, loss=0.2), trial(seed, loss=0)) for seed in range(trials)]
    planted, equal = zip(*pairs, strict=True)
    print(f"Of {trials} trials on 30,000 samples in {TOPICS} topics, with words and embeddings:")
    print(
        f"  a 20-point loss on one topic is found first in {sum(t.is_found_first for t in planted)}"
    )
    print(f"  and fails the candidate in {sum(t.outcome == 'fail' for t in planted)}")
    print(f"  equal models fail in {sum(t.outcome == 'fail' for t in equal)}")
    print(f"  and pass in {sum(t.outcome == 'pass' for t in equal)}")


def write_files(folder: Path) -> None:
    rng, samples = np.random.default_rng(0), 100_000
    truth, (topic, vectors) = labelled(rng, samples), topics(rng, samples, 384)
    for name, table in {"truth": truth, **answers(rng, truth, 0.2 * (topic == 0))}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    np.save(folder / "vectors.npy", vectors)
    truth[["id"]].assign(embedding=list(vectors)).to_parquet(folder / "vectors.parquet")


def measure(title: str, folder: str, arguments: str) -> None:
    """Run `slicewise compare` in a folder, and print its time and its peak memory."""
    command, start = [sys.executable, "-m", "slicewise", "compare"], time.perf_counter()
    process = subprocess.Popen(
        [*command, *arguments.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{title}: the command failed")
    seconds, busy = time.perf_counter() - start, used.ru_utime + used.ru_stime
    print(f"{title:32}{seconds:6.1f} s{busy:6.1f} s of CPU{used.ru_maxrss / 1024:7.0f} MB")


def print_speed() -> None:
    files = "old.csv new.csv --truth truth.csv"
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so this process stays small.
        subprocess.run([sys.executable, __file__, "files", folder], check=True)
        measure("Files", folder, files)
        measure("Files, with .npy", folder, f"{files} --embeddings vectors.npy")
        measure("Files, with .parquet", folder, f"{files} --embeddings vectors.parquet")
        measure("Storing", folder, f"{files} --save --workspace plain")
        for kind in ("npy", "parquet"):
            asked = f"{files} --embeddings vectors.{kind} --save --workspace {kind}"
            measure(f"Storing, with .{kind}", folder, asked)
        measure("Stored runs", folder, "run:1 run:2 --workspace plain")
        measure("Stored runs, with embeddings", folder, "run:1 run:2 --workspace npy")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["trials", *count]:
            print_trials(int(count[0]) if count else 100)
        case [] | ["speed"]:
            print_speed()
        case ["files", folder]:
            write_files(Path(folder))
        case _:
            sys.exit(__doc__)
