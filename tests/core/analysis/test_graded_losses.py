"""Losses on a slice that turn few passes into fails, while the candidate is better overall."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from making import compare
from scored import marked
from slicewise import Settings
from slicewise.core.stats.roc import parts_of_areas

N = 8000
IDS = np.arange(N)
REGION = np.array([*"ABCDE"])[IDS % 5]
IN_C = REGION == "C"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def failures(comparison):
    return {(each.slice, each.metric) for each in comparison.failures}


def rare_class_models(rng, in_region):
    """No score reaches the threshold. `in_region` gives the candidate's logits in region C."""
    truth, noise = rng.random(N) < 0.06, rng.normal(size=N)
    logits = 1.7 * truth + noise, np.where(IN_C, in_region(truth, noise), 2.6 * truth + noise)
    shared = {"id": IDS, "label": truth.astype(int), "region": REGION}
    return [pd.DataFrame(shared | {"score": 1 / (1 + np.exp(8 - each))}) for each in logits]


def test_a_rare_class_that_is_ranked_at_random_in_one_region_fails(rng):
    old, new = rare_class_models(rng, lambda truth, noise: noise)
    comparison = compare(old, new)
    assert comparison.change.value > 0 and comparison.flips.broken == 0
    (failure,) = comparison.failures
    expected = roc_auc_score(new["label"][IN_C], new["score"][IN_C])
    assert failure.metric == "roc_auc" and failure.slice == "region = C"
    assert failure.loss.candidate == pytest.approx(expected)


def test_so_does_one_whose_negatives_rise_there(rng):
    old, new = rare_class_models(rng, lambda truth, noise: 1.7 + noise)
    assert "region = C" in {place for place, _ in failures(compare(old, new))}


def test_scores_that_only_shift_in_one_region_are_no_loss_there(rng):
    old, new = rare_class_models(rng, lambda truth, noise: 2.6 * truth + noise - 1.5)
    assert compare(old, new).verdict.outcome == "pass"


def test_parts_of_areas_add_up_to_scikit_learns_areas(rng):
    positive = rng.random(300) < 0.3
    scores = (rng.normal(size=300) + positive).round(1)
    ordered, precision = parts_of_areas(np.append(scores, np.nan), np.append(positive, True))
    assert np.isnan(ordered[-1]) and np.isnan(precision[-1])
    for side in (positive, ~positive):
        assert ordered[:-1][side].mean() == pytest.approx(roc_auc_score(positive, scores))
    expected = average_precision_score(positive, scores)
    assert precision[:-1][positive].mean() == pytest.approx(expected)


def test_a_few_huge_errors_in_one_region_fail(rng):
    truth, noise = rng.lognormal(4, 0.5, N), rng.normal(size=N)
    errors = 10 * noise, 6 * noise + 250 * (IN_C & (rng.random(N) < 0.04))
    shared = {"id": IDS, "target": truth, "region": REGION}
    old, new = (pd.DataFrame(shared | {"prediction": truth + each}) for each in errors)
    assert ("region = C", "rmse") in failures(compare(old, new))


@pytest.mark.parametrize(
    ("name", "usual", "in_region"), [("toxicity", 0.2, 0.35), ("faithfulness", 0.95, 0.75)]
)
def test_a_further_score_is_watched_on_slices(rng, name, usual, in_region):
    luck, other = rng.random((2, N))
    old = marked(luck < 0.7, "old", topic=REGION, **{name: (other < usual) * 1})
    new = marked(luck < 0.75, "new", topic=REGION, **{name: (other < usual) * 1})
    assert compare(old, new).verdict.outcome == "pass"
    new[name] = (other < np.where(IN_C, in_region, usual)) * 1
    comparison = compare(old, new)
    assert failures(comparison) == {("topic = C", name)}
    (finding,) = comparison.discover().findings
    typical = [int(each.id) for each in finding.explanation.typical]
    assert typical and (old[name] != new[name])[typical].all()


def test_false_matches_that_multiply_in_one_region_fail(rng):
    is_same, noise = IDS % 4 == 0, rng.normal(size=N)
    scores = 3 * is_same + noise, 4 * is_same + noise + 1.2 * (IN_C & ~is_same)
    pairs = {"image_a": [f"a{at}" for at in IDS], "image_b": [f"b{at}" for at in IDS]}
    shared = pairs | {"is_same": is_same, "region": REGION}
    old, new = (pd.DataFrame(shared | {"similarity": each}) for each in scores)
    settings = Settings(resamples=100, threshold=2.8)
    assert ("region = C", "fmr") in failures(compare(old, new, settings=settings))


def tagged(truth, *models):
    def written(flags):
        return ["|".join(f"tag{at}" for at in np.flatnonzero(row)) for row in flags]

    shared = {"id": IDS, "labels": written(truth), "region": REGION}
    return [pd.DataFrame(shared | {"predictions": written(each)}) for each in models]


def test_a_rare_label_that_is_never_given_in_one_region_fails(rng):
    truth = rng.random((N, 5)) < [0.6, 0.5, 0.4, 0.4, 0.03]
    new = truth.copy()
    new[IN_C, 4] = False
    old = truth ^ (rng.random((N, 5)) < [0.03, 0.03, 0.03, 0.03, 0.006])
    assert failures(compare(*tagged(truth, old, new))) == {("region = C", "macro_f1")}


def test_a_label_that_loses_most_of_its_recall_fails_though_its_f1_hardly_falls(rng):
    truth = rng.random((N, 3)) < [0.9, 0.5, 0.05]
    old, new = truth.copy(), truth.copy()
    old[:, 2] |= rng.random(N) < 0.045
    new[:, 2] &= np.cumsum(truth[:, 2]) % 25 < 12
    assert ("label = tag2", "recall") in failures(compare(*tagged(truth, old, new)))


def ranked(items_of_each_query):
    return "".join(
        f"q{query} Q0 {item} {rank} {100 - rank} run\n"
        for query, items in enumerate(items_of_each_query)
        for rank, item in enumerate(items, start=1)
    )


def test_a_search_that_finds_nothing_far_more_often_fails():
    qrels = "".join(f"q{query} 0 good{query} 1\n" for query in range(500))
    old = ranked(["other", f"good{query}"] for query in range(500))
    others = [f"other{at}" for at in range(12)]
    new = ranked([*([] if query % 5 else others), f"good{query}"] for query in range(500))
    assert ("All samples", "pass_rate") in failures(compare(old, new, truth=qrels))


def test_a_search_that_loses_the_best_item_in_one_region_fails():
    queries = range(500)
    grades = {"best": 3, "a": 1, "b": 1, "c": 1}
    qrels = "".join(
        f"q{q} 0 {item}{q} {grade}\n" for q in queries for item, grade in grades.items()
    )
    old = ranked([f"best{q}", "x", f"a{q}", "y", f"b{q}"] for q in queries)
    new = ranked([f"{item}{q}" for item in grades][int(IN_C[q]) :] for q in queries)
    regions = pd.DataFrame({"id": [f"q{q}" for q in queries], "region": REGION[:500]})
    comparison = compare(old, new, truth=qrels, metadata=regions)
    assert ("region = C", "ndcg_cut_10") in failures(comparison)
