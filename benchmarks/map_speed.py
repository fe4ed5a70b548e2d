"""Time the map, "more like this" and the search for near-duplicates, and check what they find.

python benchmarks/map_speed.py [VECTORS]
"""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from slicewise.core.analysis.labels.duplicates import conflicts_among_vectors
from slicewise.core.arrays import Floats, Ints
from slicewise.core.model.embeddings import Embeddings, scaled

TOPICS, LENGTH = 25, 384


def topics(count: int, length: int = LENGTH, seed: int = 0) -> tuple[Embeddings, Ints]:
    """Return vectors and their topics. Two of one topic have a cosine similarity of about 0.3."""
    rng = np.random.default_rng(seed)
    topic, centres = rng.integers(TOPICS, size=count), rng.normal(size=(TOPICS, length))
    vectors = rng.standard_normal((count, length), dtype=np.float32)
    for at, centre in enumerate(centres):
        vectors[topic == at] += 0.65 * centre
    return Embeddings(vectors=scaled(vectors), keys=pd.Index(map(str, range(count)))), topic


def plant_copies(embeddings: Embeddings, pairs: int, similarity: float) -> None:
    """Make each of the last `pairs` vectors a near-duplicate of one of the first."""
    spread = np.sqrt((1 / similarity**2 - 1) / embeddings.length)
    noise = np.random.default_rng(1).normal(0, spread, (pairs, embeddings.length))
    embeddings.vectors[-pairs:] = scaled(embeddings.vectors[:pairs] + noise)


def purity(places: Floats, topic: Ints) -> float:
    """Return the share of each point's ten nearest others on a map that are of its own topic."""
    probes = slice(None, None, len(places) // 5000 + 1)
    nearest = np.asarray(KDTree(places).query(places[probes], 11)[1])[:, 1:]
    return float((topic[nearest] == topic[probes, None]).mean())


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{name}: {time.process_time() - started:.2f} s of CPU")


def main(count: int) -> None:
    embeddings, topic = topics(count)
    with timed("Layout"):
        layout = embeddings.layout
    centred = embeddings.vectors[:5000] - embeddings.mean
    by_pca = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    print(f"  Neighbours of the same topic: {purity(layout, topic):.1%}", end=", ")
    print(f"and by PCA {purity(by_pca, topic[:5000]):.1%}")
    with timed("More like this"):
        embeddings.distances_to(embeddings.vectors[0]).argsort()
    pairs, labels = count // 100, topic.astype(float)
    labels[-pairs:] = TOPICS
    for similarity in (0.99, 0.96):
        plant_copies(embeddings, pairs, similarity)
        with timed(f"Near-duplicates at a similarity of {similarity}"):
            rows = conflicts_among_vectors(embeddings, np.arange(count), labels, 0)["row"]
        others = rows.between(pairs, count - pairs - 1).sum()
        print(f"  Found {(rows < pairs).sum():,} of {pairs:,} planted pairs, and {others} others")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
