"""Clusters of embeddings in discovery, as test cases, and through corrections and bundles."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from embedding_trials import trial
from in_process import command
from slicewise import Listed, OneOf, Region, Rules, SlicewiseError, Source, Workspace, compare
from slicewise.core.analysis.slices import search
from slicewise.core.model.clusters import clusters_of
from slicewise.core.model.conditions import key_of
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.regions import abridged
from slicewise.core.model.rules.loosening import loosenings
from topics import LENGTH, Topics, as_file

SMALL, GROWN = Topics(), Topics(1400)
OTHER_MODEL = np.linalg.qr(np.random.default_rng(1).normal(size=(LENGTH, LENGTH)))[0]


@pytest.fixture(scope="module")
def compared():
    workspace = Workspace()
    return workspace.compare_files(workspace.check(**SMALL.files, embeddings=SMALL.vectors))


@pytest.fixture
def region(compared):
    return compared.discover().findings[0].condition


def members(check, condition):
    dataset = check.accepted().dataset
    return set(dataset.ids[columns_of(dataset).meeting(condition)])


def stored_runs(workspace, embeddings=SMALL.vectors):
    workspace.datasets.store(workspace.check(**SMALL.files, embeddings=embeddings), "topics")
    return [workspace.runs.run(model, workspace.suites.get("topics")) for model in SMALL.answers]


def test_clusters_are_the_topics_whatever_the_order_of_the_rows():
    ids, order = pd.Index(SMALL.ids), np.random.default_rng(0).permutation(SMALL.size)
    clusters = clusters_of(SMALL.vectors, ids)
    assert adjusted_rand_score(SMALL.topic, clusters["coarse"]) == 1
    assert clusters_of(SMALL.vectors[order], ids[order]).equals(
        clusters.iloc[order].reset_index(drop=True)
    )


def test_copies_of_one_vector_share_a_cluster():
    clusters = clusters_of(np.eye(60, dtype=np.float32)[SMALL.topic], pd.Index(SMALL.ids))
    assert clusters.nunique().to_dict() == {"coarse": 6}


def test_the_topic_that_lost_is_found_and_fails_the_candidate(compared, region):
    assert isinstance(region, Region) and set(region.samples) == SMALL.lost
    assert [each.slice for each in compared.losses if each.kind == "discovered"] == [str(region)]


def test_a_few_trials_find_the_planted_topic_and_fail_no_equal_model():
    assert trial(0, samples=8000, loss=0.3, length=128).is_found_first
    assert trial(0, samples=2000, loss=0, length=32).outcome != "fail"


def test_clusters_that_crowd_out_a_finding_do_not_lift_its_failure(workspace, monkeypatch):
    """A search with clusters may miss what one without them finds. Here it misses everything."""
    real = search.Scan.__init__

    def crowded(scan, *arguments, **options):
        real(scan, *arguments, **options)
        if "cluster.coarse" in scan.attributes:
            scan.leads, scan.columns = [], []

    monkeypatch.setattr(search.Scan, "__init__", crowded)
    metadata = as_file(pd.DataFrame({"id": SMALL.ids, "site": SMALL.topic}))
    check = workspace.check(**SMALL.files, metadata=metadata, embeddings=SMALL.vectors)
    result = workspace.compare_files(check, rules=Rules(margin=0.2))
    assert result.verdict.outcome == "fail" and "site = 2" in result.verdict.reason


def test_a_region_in_a_rules_file_takes_in_new_samples_of_its_topic(workspace, region):
    rules = Rules.load(Source("rules.toml", Rules(cases={"lost": region}).to_toml().encode()))
    assert key_of(rules.cases["lost"]) == key_of(region)
    rounded = GROWN.vectors.astype(np.float16)
    assert members(workspace.check(**GROWN.files, embeddings=rounded), region) == GROWN.lost


def test_every_region_holds_just_its_cluster_where_clusters_touch(workspace):
    noise = np.random.default_rng(0).normal(size=SMALL.vectors.shape)
    facts = columns_of(workspace.check(**SMALL.files, embeddings=noise).accepted().dataset)
    for name in facts.clusters["cluster.coarse"].unique():
        region = facts.clusters.with_regions(cluster := OneOf("cluster.coarse", [name]))
        assert region.outside and (facts.meeting(region) == facts.meeting(cluster)).all()


@pytest.mark.parametrize("vectors", [None, GROWN.vectors @ OTHER_MODEL, GROWN.vectors[:, 1:]])
def test_without_its_model_a_region_keeps_its_members_and_blocks_a_pass(workspace, region, vectors):
    old = GROWN.files["inferences"]["old"]
    files = GROWN.files | {"inferences": {"old": old, "same": Source("same.csv", old.data)}}
    check = workspace.check(**files, embeddings=vectors)
    assert members(check, region) == SMALL.lost
    result = workspace.compare_files(check, rules=Rules(cases={"lost": region}))
    assert result.verdict.outcome == "undecided"
    assert "only the members that it was saved with" in result.verdict.reason


def test_a_damaged_region_is_refused_and_a_plain_list_loosens_it(region):
    rules = Rules(cases={"lost": region})
    with pytest.raises(SlicewiseError, match="region of the test case 'lost' is damaged"):
        Rules.load(Source("r.toml", rules.to_toml().replace(region.centre, "cut").encode()))
    assert loosenings(rules, Rules(cases={"lost": Listed(region.samples)}), primary=["accuracy"])


def test_shell_stored_runs_and_a_push_agree(workspace, tmp_path, compared, region):
    old, new, truth, _ = SMALL.write(tmp_path)
    SMALL.table[::-1].to_csv(table := tmp_path / "vectors.csv", index=False)
    asked = "compare", old, new, "--truth", truth, "--embeddings", table, "--gate", "--json"
    code, printed = command(*asked, "--save", "--dataset", "topics")
    found = json.loads(printed)
    assert code == 1 and set(found["discovered"][0]["case"]["ids"]) == SMALL.lost
    assert found["reason"] == compared.verdict.reason
    workspace.suites.save_case("topics", "lost", region)
    workspace.bundles.export(bundle := tmp_path / "topics.zip")
    server = Workspace(tmp_path / "server")
    server.bundles.load(bundle, made_by="ci")
    assert server.compare(*server.runs.all()).verdict.reason == compared.verdict.reason
    assert key_of(server.suites.cases("topics")[0].condition) == key_of(region)

    other = workspace.check(embeddings=SMALL.vectors @ OTHER_MODEL, dataset="topics")
    workspace.datasets.store(other)
    workspace.bundles.export(bundle := tmp_path / "again.zip")
    with pytest.raises(SlicewiseError, match="change the embeddings of 'topics'"):
        server.bundles.load(bundle, made_by="ci")


def test_embeddings_outdate_runs_and_outlast_corrections(workspace, region):
    runs = stored_runs(workspace, embeddings=None)
    adding = workspace.check(embeddings=SMALL.table, dataset="topics")
    assert not workspace.correction(adding).needs_confirming
    workspace.datasets.store(adding)
    assert all(workspace.runs.staleness(runs).values())
    assert str(region) in [each.slice for each in workspace.compare(*runs).losses]
    again = workspace.check(embeddings=SMALL.vectors * (1 + 1e-5) + 1e-5, dataset="topics")
    assert workspace.datasets.store(again).dataset.version == 2
    cluster = OneOf("cluster.coarse", [region.name])
    saved = workspace.suites.save_case("topics", "lost", cluster).condition

    growing = workspace.check(
        **GROWN.files | {"truth": as_file(GROWN.truth[::-1])}, dataset="topics"
    )
    assert "no embedding for 500 samples" in str(workspace.compare_files(growing).notes)
    workspace.datasets.store(growing)
    assert workspace.suites.count("topics", saved) == len(SMALL.lost)
    filling = workspace.check(embeddings=GROWN.table, dataset="topics")
    assert not workspace.correction(filling).needs_confirming
    workspace.datasets.store(filling)
    assert workspace.suites.count("topics", saved) == len(GROWN.lost)
    assert workspace.suites.in_full("topics", abridged(saved)) == saved


def test_other_embeddings_than_the_stored_ones_cannot_pass_a_model(workspace):
    stored_runs(workspace)
    noise = np.random.default_rng(0).normal(size=SMALL.vectors.shape)
    check = workspace.check(**SMALL.files, embeddings=noise, dataset="topics")
    result = workspace.compare_files(check, rules=Rules(margin=0.2))
    assert result.verdict.outcome != "pass"
    assert "embeddings of 900 samples are replaced" in str(result.doubts)


def test_a_cluster_of_objects_that_the_candidate_misses_is_found(workspace):
    boxes = [
        {"image_id": at % 300, "category_id": 1, "bbox": [at // 300 * 20, 0, 9, 9]}
        for at in range(SMALL.size)
    ]
    truth = {
        "images": [{"id": at} for at in range(300)],
        "annotations": boxes,
        "categories": [{"id": 1, "name": "cat"}],
    }
    found = [box | {"score": 0.9} for box in boxes]
    models = {
        "old": found,
        "new": [b for b, topic in zip(found, SMALL.topic, strict=True) if topic],
    }
    check = workspace.check(
        truth=Source("truth.json", json.dumps(truth).encode()),
        inferences={n: Source(f"{n}.json", json.dumps(m).encode()) for n, m in models.items()},
        embeddings=SMALL.vectors,
    )
    workspace.datasets.store(check, "cats")
    runs = [workspace.runs.run(model, workspace.suites.get("cats")) for model in models]
    finding = workspace.compare(*runs).discover().findings[0]
    assert finding.name.startswith("object cluster") and finding.whole.here == (1, 0)
    assert workspace.suites.count_objects("cats", finding.condition) == (SMALL.topic == 0).sum()
    assert finding.to_dict()["case"]["objects"]


@pytest.mark.parametrize("form", ["arrays", "shuffled frame", "series of vectors"])
def test_compare_pairs_vectors_as_it_pairs_the_models(form):
    columns = [SMALL.truth["truth"], *(each["prediction"] for each in SMALL.answers.values())]
    vectors = {
        "arrays": SMALL.vectors,
        "shuffled frame": pd.DataFrame(SMALL.vectors).sample(frac=1, random_state=1),
        "series of vectors": pd.Series(list(SMALL.vectors))[::-1],
    }[form]
    given = [each.to_numpy() if form == "arrays" else each[::-1] for each in columns]
    found = compare(*given, embeddings=vectors).discover().findings[0].condition
    assert {f"s{each}" for each in found.samples} == SMALL.lost
