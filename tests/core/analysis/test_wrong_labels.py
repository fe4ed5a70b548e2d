"""Likely wrong labels: planted ones are found, and the what-if is never the verdict."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from examples import EXAMPLES
from in_process import command
from making import answers, check, compare, evaluate, flipping, zipped
from map_speed import plant_copies, topics
from slicewise import Settings, SlicewiseError, Workspace
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.analysis.gallery.picked import contradicted_items, duplicated_items
from slicewise.core.analysis.labels.duplicates import (
    conflicts_among_copies,
    conflicts_among_vectors,
)
from slicewise.core.model.embeddings import scaled
from slicewise.sample_data import make_mask_example as parks


def ids(count):
    return [f"s{at}" for at in range(count)]


def suspects(result, evidence="models"):
    table = result.wrong_labels.table
    return table[table["evidence"] == evidence]


def noisy_classifiers(count=1500, wrong=60):
    """Two models that are right 9 times in 10. The first labels are wrong."""
    rng = np.random.default_rng(0)
    real = rng.integers(5, size=count)
    truth = pd.DataFrame({"id": ids(count), "label": (real + (np.arange(count) < wrong)) % 5})
    models = []
    for sharpness in (1, 3):
        odds = np.exp(sharpness * (rng.normal(size=(count, 5)) + 2.6 * np.eye(5)[real]))
        shares = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True)).add_prefix("prob_")
        models.append(shares.assign(id=ids(count)))
    return truth, models, real


def test_planted_label_noise_comes_first_with_the_real_label():
    truth, models, real = noisy_classifiers()
    both = suspects(compare(*models, truth=truth))
    at = both["id"].str[1:].astype(int).to_numpy()
    assert (at < 60).sum() >= 36 and (at < 60).mean() >= 0.9
    assert (both["suggested"].astype(int) == real[at])[at < 60].all()
    assert both["strength"].is_monotonic_decreasing
    alone = suspects(evaluate(models[1], truth=truth))["id"]
    assert set(both["id"]) < set(alone)


def test_noise_planted_in_cifar_comes_first(data):
    table = pd.read_csv(data / "cifar10-probs/probabilities.csv")
    rng, names = np.random.default_rng(0), pd.Index(sorted(set(table["label"])))
    planted = rng.choice(len(table), 300, replace=False)
    moved = names.get_indexer(table["label"][planted]) + rng.integers(1, 10, 300)
    table.loc[planted, "label"] = names[moved % 10]
    found = np.array(evaluate(table).wrong_labels.ids, dtype=int)
    assert np.isin(found[:100], planted).mean() >= 0.9 and np.isin(planted, found).mean() >= 0.7


@pytest.mark.parametrize("score_type", ["probability", "raw"])
def test_a_single_score_is_confident_at_both_ends(score_type):
    label, score = np.arange(200) % 2, np.linspace(0.05, 0.3, 200)
    score = np.where(label, 1 - score, score)
    score[:4] = 0.99, 0.01, 0.51, 0.49
    table = pd.DataFrame({"id": ids(200), "label": label, "score": score})
    assert sorted(suspects(evaluate(table, score_type=score_type))["id"]) == ["s0", "s1"]


def test_one_model_with_no_confidence_accuses_no_label():
    found = evaluate(answers(np.arange(90) > 9)).wrong_labels
    assert found.table.empty and "states no confidence" in found.on_models


def test_regressors_must_both_be_far_off_on_the_same_side():
    rng = np.random.default_rng(0)
    value = rng.normal(50, 10, 200)
    old, new = value + rng.uniform(-1, 1, (2, 200))
    value[:2] += 30, -60
    old[2], new[2], new[3] = old[2] + 30, new[2] - 30, new[3] + 30
    models = (pd.DataFrame({"id": ids(200), "prediction": each}) for each in (old, new))
    result = compare(*models, truth=pd.DataFrame({"id": ids(200), "target": value}))
    assert suspects(result)["id"].tolist() == ["s1", "s0"]


def test_two_detectors_point_at_a_missing_object_and_a_wrong_class():
    def box(image, kind, x, **more):
        return {"image_id": image, "category_id": kind, "bbox": [x, 10, 40, 40], **more}

    real = [box(image, 1 + image % 2, 10) for image in range(1, 61)]
    labelled = [real[1] | {"category_id": 2}, *real[2:]]  # image 1 lacks its object
    truth = {
        "images": [{"id": at, "width": 400, "height": 100} for at in range(1, 61)],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}],
        "annotations": [each | {"id": at + 1} for at, each in enumerate(labelled)],
    }
    found = [each | {"score": 0.95 - each["image_id"] / 200} for each in real]
    unsure, twice = box(4, 1, 200, score=0.66), box(6, 1, 12, score=0.91)
    old, new = ([*found, unsure, twice, box(3, 1, x, score=0.99)] for x in (100, 300))
    result = compare(old, new, truth=truth)
    rows = suspects(result).sort_values("id")[["id", "label", "suggested"]].to_numpy().tolist()
    assert rows == [["1", "no object", "bus"], ["2", "bus", "car"]]
    items = contradicted_items(Gallery(result), result.wrong_labels).sort_values("id")
    assert items["kind"].tolist() == ["Shared false alarms", "Both fail"]


def test_a_pair_that_is_plainly_of_two_people_is_suspected():
    same = np.arange(200) % 2 == 0
    score = np.where(same, 0.6, 0.1) + np.linspace(0, 0.2, 200)
    same[1], score[2] = True, 0.59  # a wrong label, and a near miss
    table = pd.DataFrame({"id": ids(200), "is_same": same, "similarity": score})
    result = evaluate(table, task="verification", settings=Settings(threshold=0.595))
    assert suspects(result)[["id", "suggested"]].to_numpy().tolist() == [["s1", "different"]]


def test_a_class_that_both_models_see_and_a_mask_lacks_is_suspected():
    def masks(lacking=""):
        drawn = {
            name: np.tile(np.uint8([0, 1, 1, 2 - 2 * (name == lacking)]), (4, 1)) for name in "abc"
        }
        return zipped({f"{name}.png": parks.encoded(each) for name, each in drawn.items()})

    result = compare(masks(), masks(), truth=masks("b"), task="semantic")
    items = contradicted_items(Gallery(result), result.wrong_labels)
    assert items[["id", "kind"]].to_numpy().tolist() == [["b", "Shared false alarms"]]


@pytest.mark.parametrize(
    "task", ["scores", "regression", "multilabel", "text", "entities", "retrieval", "segmentation"]
)
def test_a_suspect_is_a_mistake_of_both_models(task):
    example = EXAMPLES[task]()
    result = compare(example.baseline, example.baseline, **example.files)
    items = contradicted_items(Gallery(result), result.wrong_labels)
    assert items["id"].tolist() == suspects(result)["id"].tolist()
    assert len(items) and set(items["kind"]) <= {"Both fail", "Shared false alarms"}
    json.dumps(result.wrong_labels.to_dict(), allow_nan=False)


def test_identical_texts_with_different_labels_need_no_embeddings():
    texts = [f"a text about number {at}" for at in range(60)]
    texts[1] = " A TEXT about  number 0"  # labels 0 and 1
    texts[6] = texts[7] = texts[3]  # labels 0, 0 and 1: only the odd one out
    texts[15] = texts[12]  # the same label
    texts[20] = texts[22] = ""
    table = answers(np.arange(60) > 5, text=texts)
    result = evaluate(table)
    rows = suspects(result, "duplicate")
    assert dict(zip(rows["id"], rows["duplicate"], strict=True)) == {"0": "1", "1": "0", "7": "3"}
    cards = duplicated_items(Gallery(result), result.wrong_labels)
    assert cards["id"].tolist() == ["0", "1", "7", "3"]
    assert suspects(evaluate(table.assign(text="Which digit is this?")), "duplicate").empty
    table["hypothesis"] = [f"claim number {at}" for at in range(60)]
    assert suspects(evaluate(table), "duplicate").empty


def test_numbers_conflict_only_beyond_the_tolerance():
    keys, labels = np.array([0, 0, 1, 1, 2, 2, 2]), np.array([1, 1.5, 1, 5, 9, 2, 2.5])
    found = conflicts_among_copies(keys, np.arange(7), labels, 1)
    assert found[["row", "twin"]].to_numpy().tolist() == [[2, 3], [3, 2], [4, 5]]


@pytest.mark.parametrize(("count", "least"), [(600, 1.0), (5000, 0.95)])
def test_near_duplicates_match_a_search_of_every_pair(count, least):
    embeddings, topic = topics(count, 64)
    plant_copies(embeddings, 100, 0.99)
    embeddings.vectors[200:210] = 0  # these have no vector, and are no copies of each other
    labels = topic.astype(float)
    labels[-100:] = np.where(np.arange(100) < 60, -1, labels[:100])
    found = conflicts_among_vectors(embeddings, np.arange(count), labels, 0)
    assert set(found["row"]) <= {*range(60), *range(count - 100, count - 40)}
    assert len(found) >= least * 120
    distances = cdist(embeddings.vectors[found["row"]], embeddings.vectors)
    assert (distances.argsort(axis=1)[:, 1] == found["twin"]).all()


def test_a_crowd_of_alike_samples_holds_no_near_duplicates():
    embeddings, _ = topics(300, 64)
    embeddings.vectors[:60] = scaled(embeddings.vectors[:60] * 0.1 + embeddings.vectors[0])
    embeddings.vectors[2] = embeddings.vectors[1]
    found = conflicts_among_vectors(embeddings, np.arange(300), np.arange(300.0), 0)
    assert found["row"].tolist() == [1, 2]


def losing_on_duplicates():
    """The candidate only breaks samples that have a copy with another label."""
    texts = [f"a text about number {at // 2 if at < 80 else at}" for at in range(1000)]
    passes = [np.roll(each, 40) for each in flipping(both=958, broken=40, fixed=2)]
    return [answers(each, text=texts) for each in passes]


def test_the_what_if_equals_a_run_without_those_samples_and_changes_nothing():
    models = losing_on_duplicates()
    result = compare(*models)
    what_if = result.what_if_without(result.wrong_labels.ids)
    assert what_if.would_be == compare(*(each[80:] for each in models)).verdict.outcome == "pass"
    assert (what_if.left_out, what_if.actual, what_if.would_change) == (80, "fail", True)
    assert what_if.sentence.endswith("the verdict is still fail.")
    assert result.to_dict() == compare(*models).to_dict()
    assert not result.what_if_without(["500"]).would_change
    assert result.what_if_without(range(1000)).would_be is None
    with pytest.raises(SlicewiseError, match="no sample 'nobody'"):
        result.what_if_without(["1", "nobody"])


def test_missing_inferences_block_the_what_if_too():
    old, new = losing_on_duplicates()
    result = Workspace().compare_files(check(old, new[:-5], truth=old.drop(columns="prediction")))
    assert result.what_if_without(result.wrong_labels.ids).would_be == "undecided"


def test_the_gate_ignores_the_what_if(tmp_path):
    files = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for table, file in zip(losing_on_duplicates(), files, strict=True):
        table.to_csv(file, index=False)
    junit = tmp_path / "junit.xml"
    code, printed = command("compare", *files, "--wrong-labels", "--gate", "--junit", junit)
    assert code == 1 and "<failure" in junit.read_text()
    assert "80 labels differ from that of an identical text" in printed
    assert "would change, to pass" in printed and "Pass:" not in printed
    code, printed = command("compare", *files, "--wrong-labels", "--gate", "--json", "--save")
    figures = json.loads(printed)
    assert (code, figures["verdict"], len(figures["wrong_labels"]["labels"])) == (1, "fail", 80)
    assert figures["wrong_labels"]["what_if"]["would_be"] == "pass"
    assert printed.count('"verdict":') == 1


def test_a_retrieved_item_keeps_the_comma_in_its_name():
    truth = pd.DataFrame({"query": ["q", "r"], "document": ["Rome", "Oslo"], "relevance": 1})
    run = pd.DataFrame({"query": ["q", "r"], "document": ["Paris, Texas", "Oslo"], "score": 1.0})
    card = compare(run, run, truth=truth)._pair.baseline.card
    assert card.objections(np.arange(2))["answer"].tolist() == ["Paris, Texas"]
