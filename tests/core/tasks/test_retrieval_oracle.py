"""Each query's measures equal trec_eval's, which pytrec_eval runs."""

import numpy as np
import pandas as pd
import pytest
from pytrec_eval import RelevanceEvaluator

from making import check
from slicewise.core.tasks import judge

MEASURES = ["map", "recip_rank", "P_10", "recall_100", "ndcg_cut_10"]
ITEMS = [f"{start}{number}" for start in ("d", "D", "é", "文", "😀", "ﬁ") for number in range(30)]
SCORES = {
    "all different": lambda rng, size: rng.normal(size=size),
    "many ties": lambda rng, size: rng.choice([-1.0, -0.0, 0.0, 2.0], size),
    "ties in single precision": lambda rng, size: 1 + rng.random(size) * 3e-7,
    "beyond single precision": lambda rng, size: rng.choice([1e50, 1e60, 1e-60, 0, -1e50], size),
}


def drawn(rng, values, column, queries):
    sizes = rng.choice([1, 3, 10, 11, 101, 150], len(queries))
    items = np.concatenate([rng.choice(ITEMS, size, replace=False) for size in sizes])
    rows = {"query_id": np.repeat(queries, sizes), "doc_id": items, column: values(rng, len(items))}
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def nested(rows, column):
    return {
        query: dict(zip(own["doc_id"], own[column].tolist(), strict=True))
        for query, own in rows.groupby("query_id")
    }


@pytest.mark.parametrize("scores", SCORES)
def test_every_query_scores_as_in_trec_eval(scores):
    rng, queries = np.random.default_rng(0), [f"q{number}" for number in range(80)]
    truth = drawn(rng, lambda rng, size: rng.integers(-2, 4, size), "relevance", queries)
    ranking = drawn(rng, SCORES[scores], "score", queries[:-3])
    read = check(ranking, truth=truth).accepted()
    units = judge(read.dataset, read.inferences["model"]).tables["units"]

    # A query whose only grades are below 0 crashes trec_eval.
    grades = nested(truth.assign(relevance=truth["relevance"].clip(lower=0)), "relevance")
    oracle = RelevanceEvaluator(grades, {"map", "recip_rank", "P.10", "recall.100", "ndcg_cut.10"})
    expected = pd.DataFrame(oracle.evaluate(nested(ranking, "score"))).T
    expected = expected.reindex(read.dataset.ids, fill_value=0.0)[MEASURES].to_numpy()
    assert truth.groupby("query_id")["relevance"].max().min() <= 0 < expected.mean(axis=0).min()
    assert units[MEASURES].to_numpy() == pytest.approx(expected, abs=1e-9)


def test_a_ranking_that_finds_nothing_scores_zero():
    read = check("query_id,doc_id,score\nq,a,1\n", truth="query_id,doc_id\nq,b\n").accepted()
    units = judge(read.dataset, read.inferences["model"]).tables["units"]
    assert units[MEASURES].to_numpy().tolist() == [[0.0] * 5]
