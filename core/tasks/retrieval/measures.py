"""trec_eval's measures of a ranking, for all queries at once."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, is_among, place_in_run, ratio


def in_ranked_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort rows by `sample`, and each sample's by falling `score`, as trec_eval does.

    It holds scores in single precision, and puts the higher `item` first where they are then equal.
    """
    with np.errstate(over="ignore"):
        score = rows["score"].to_numpy().astype(np.float32)
    sample = rows["sample"].to_numpy()
    is_next = (sample[1:] > sample[:-1]) | ((sample[1:] == sample[:-1]) & (score[1:] <= score[:-1]))
    order = np.arange(len(rows)) if is_next.all() else np.lexsort((-score, sample))
    # Sorting texts is slow, so only the items that tie are sorted.
    sample, score = sample[order], score[order]
    repeats = np.pad((sample[1:] == sample[:-1]) & (score[1:] == score[:-1]), 1)
    tied = np.flatnonzero(repeats[:-1] | repeats[1:])
    item = pd.factorize(rows["item"].take(order[tied]), sort=True)[0]
    order[tied] = order[tied][np.lexsort((-item, -score[tied], sample[tied]))]
    return rows.take(order)


def measures(ranked: pd.DataFrame, relevant: pd.DataFrame, queries: int) -> pd.DataFrame:
    """Return a row for each query, with a column for each measure under trec_eval's name for it.

    A query with no relevant item, or with no ranking, scores 0.

    Args:
        ranked: Each retrieved `item` and its `sample`, from `in_ranked_order`.
        relevant: Each relevant `item`, its `sample`, and its `relevance`, which is 1 or more.
        queries: The number of samples.

    >>> ranked = pd.DataFrame({"sample": 0, "item": ["a", "b", "c"]})
    >>> relevant = pd.DataFrame({"sample": 0, "item": ["b", "d"], "relevance": 1})
    >>> measures(ranked, relevant, 1).round(3).to_numpy().tolist()
    [[0.25, 0.5, 0.1, 0.5, 0.387]]
    """
    ranks = ranked[["sample", "item"]].assign(rank=place_in_run(ranked["sample"].to_numpy()) + 1)
    ranks = ranks[is_among(ranks["item"], relevant["item"])]
    hits = ranks.merge(relevant, on=["sample", "item"]).sort_values(["sample", "rank"])
    query, rank = hits["sample"].to_numpy(), hits["rank"].to_numpy()
    hits_so_far = place_in_run(query) + 1

    def total(values: Floats | Bools) -> Floats:
        return np.bincount(query, values, queries).astype(np.float64)

    best = relevant.sort_values(["sample", "relevance"], ascending=[True, False])
    ideal = _gain_at_10(best, place_in_run(best["sample"].to_numpy()) + 1, queries)
    to_find = np.bincount(best["sample"].to_numpy(), minlength=queries)
    return pd.DataFrame(
        {
            "map": ratio(total(hits_so_far / rank), to_find),
            "recip_rank": total((hits_so_far == 1) / rank),
            "P_10": total(rank <= 10) / 10,
            "recall_100": ratio(total(rank <= 100), to_find),
            "ndcg_cut_10": ratio(_gain_at_10(hits, rank, queries), ideal),
        }
    ).fillna(0.0)


def _gain_at_10(items: pd.DataFrame, rank: Ints, queries: int) -> Floats:
    """Return each query's discounted cumulative gain, for relevant items at these ranks."""
    gains = (rank <= 10) * items["relevance"].to_numpy() / np.log2(rank + 1)
    return np.bincount(items["sample"].to_numpy(), gains, queries).astype(np.float64)
