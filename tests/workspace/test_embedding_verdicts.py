"""Ways in which embeddings and words could pass a worse model, block a better one, or leak data."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import making
from making import answers, source
from slicewise import Listed, Report, Rules, SlicewiseError, compare
from slicewise.core.analysis.verdict.discovered_losses import is_one_class
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.regions import region_of
from slicewise.core.model.rules import AcceptedLoss, Margin
from slicewise.workspace.sharing import contents
from topics import Topics

WORDS = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("t", "nk", "lder")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def around(rng, topic):
    return np.eye(16)[topic] + rng.normal(0, 0.05, (len(topic), 16))


def checked(workspace, old, new, vectors, **columns):
    models = {"old": old, "new": new}
    files = {name: source(answers(own, **columns), name) for name, own in models.items()}
    return workspace.check(inferences=files, embeddings=vectors)


def test_newcomers_to_a_region_cannot_hide_a_loss_on_its_first_members(workspace, rng):
    at = np.arange(3000)
    vectors = around(rng, np.where(at < 200, at % 2, 0))
    members, everyone = np.flatnonzero((at < 200) & (at % 2 == 0)), np.ones(len(at))
    first = checked(workspace, everyone[:200], everyone[:200], vectors[:200]).accepted().dataset
    region = region_of(first.embeddings, members, "topic", first.ids[members])
    grown = checked(workspace, everyone, ~np.isin(at, members[:15]), vectors)
    rules = Rules(cases={"Saved": region})

    result = workspace.compare_files(grown, rules=rules)
    (failure,) = result.failures
    assert failure.slice == "Saved (first members)"
    assert (failure.loss.baseline, failure.loss.candidate) == (1, 0.85)
    assert result.condition_of(failure) == Listed(region.samples)
    assert len(result.broken(failure.slice)) == 15 and failure.slice in Report(result).markdown()
    loss = AcceptedLoss("accuracy", slice="Saved", baseline=1, candidate=0.85, reason="Known")
    for looser in ({"accepted": [loss]}, {"margins": [Margin("accuracy", 0.3, "Saved")]}):
        result = workspace.compare_files(grown, rules=replace(rules, **looser))
        assert result.verdict.outcome == "pass"


def test_discovery_lists_the_word_that_fails_beside_its_cluster(workspace, rng):
    topic = rng.integers(6, size=1200)
    has = (topic == 0) & (rng.random(1200) < 0.6)
    text = [" ".join([*rng.choice(WORDS, 5), "refund" if own else "thanks"]) for own in has]
    new = ~((topic == 0) & (rng.random(1200) < 0.5))
    check = checked(workspace, np.ones(1200), new, around(rng, topic), text=text)
    result = workspace.compare_files(check)
    failing = {each.slice for each in result.failures if each.kind == "discovered"}
    assert 'text contains "refund"' in failing and len(failing) == 2
    assert {each["name"] for each in result.to_dict()["discovered"]} == failing
    assert result.discover().summary.endswith("without the clusters confirmed 1 other regression.")


@pytest.mark.parametrize(
    ("cluster", "broken", "is_excused"),
    [
        (np.r_[5:210], np.r_[0:200:5], True),
        (np.r_[0:140], np.r_[0:200:5], True),
        (np.r_[0:140], np.r_[0:140:4], False),  # the rest of the class loses nothing
        (np.r_[0:230], np.r_[200:230], False),  # the loss is that of the strays
        (np.r_[0:400], np.r_[0:200:5], False),
    ],
)
def test_a_cluster_that_is_a_class_is_left_to_that_safeguard(rng, cluster, broken, is_excused):
    truth = np.arange(600) // 200
    new = np.where(np.isin(np.arange(600), broken), (truth + 1) % 3, truth)
    old = np.where(np.arange(600) >= 590, 0, truth)
    result = compare(truth, old, new, embeddings=around(rng, truth))
    scope, dataset = result._scope, result._scope.dataset
    region = region_of(dataset.embeddings, cluster, "one", dataset.ids[cluster])
    assert is_one_class(region, scope.slice_of(region), result._pair, scope) == is_excused


def test_embeddings_do_not_block_an_upgrade_that_trades_recall_for_precision():
    rng, size = np.random.default_rng(2), 3000
    truth = rng.integers(6, size=size)
    old = np.where((truth > 0) & (rng.random(size) < 0.12), 0, truth)
    new = np.where((truth == 0) & (rng.random(size) < 0.15), 1, truth)
    topic = np.where(rng.random(size) < 0.03, rng.integers(6, size=size), truth)
    vectors = np.eye(16)[topic] + rng.normal(0, 0.1, (size, 16))
    result = compare(truth, old, new, embeddings=vectors)
    assert result.discover().findings[0].name.startswith("cluster")
    assert result.verdict.outcome == "pass" and not any(n.is_warning for n in result.notes)


def test_a_failure_on_the_candidates_own_vectors_names_that_cause(rng):
    truth = rng.integers(2, size=1500)
    old, new = (np.where(rng.random(1500) < error, 1 - truth, truth) for error in (0.2, 0.15))
    result = compare(truth, old, new, embeddings=around(rng, new))
    assert result.verdict.outcome == "fail"
    assert "come from the candidate itself" in str(result.notes)


def test_vectors_in_another_order_are_warned_of(workspace, rng):
    topic, passes = rng.integers(6, size=400), np.ones(400)
    text = [" ".join([*rng.choice(WORDS[6:], 4), WORDS[each]]) for each in topic]
    vectors = around(rng, topic)
    for given, is_warned in ((vectors, False), (rng.permutation(vectors), True)):
        notes = workspace.compare_files(checked(workspace, passes, passes, given, text=text)).notes
        assert ("in the wrong order" in str(notes)) == is_warned
    workspace.datasets.store(checked(workspace, passes, passes, vectors, text=text), "stored")
    replacing = workspace.check(embeddings=rng.permutation(vectors), dataset="stored")
    assert "in the wrong order" in workspace.correction(replacing).warnings[0].text


@pytest.mark.parametrize("copies", [1, 3])
def test_what_is_posted_quotes_no_text_where_a_cluster_has_no_words(workspace, rng, copies):
    topic = rng.integers(4, size=600)
    text = np.repeat([f"dear {n} my private letter" for n in range(600 // copies)], copies)
    if copies > 1:
        text[topic == 0] = text[0]
        text[(topic == 1) & (rng.random(600) < 0.9)] = text[0]
    new = ~((topic == 0) & (rng.random(600) < 0.6))
    check = checked(workspace, np.ones(600), new, around(rng, topic), text=text)
    facts = columns_of(check.accepted().dataset)
    assert facts.input_texts == ["text"]
    assert not facts.clusters["cluster.coarse"].str.contains("private").any()
    result = workspace.compare_files(check)
    (finding,) = (each for each in result.discover().findings if each.name.startswith("cluster"))
    assert "private" not in finding.explanation.summary
    if copies == 1:
        assert "private" not in Report(result).markdown() + Report(result).junit()


def test_texts_that_differ_between_the_models_are_no_inputs(rng):
    asked = pd.Series([" ".join(rng.choice(WORDS, 5)) for _ in range(900)])
    files = []
    for passes, spelt in ((rng.random(900) < 0.7, asked), (rng.random(900) < 0.8, asked + "?")):
        said = np.where(passes, "sure ", "sorry ") + asked
        files.append(answers(passes, content=said, ticket=spelt))
    result = making.compare(*files)
    assert result.verdict.outcome == "pass" and not result.discover().findings
    assert columns_of(result._scope.dataset).input_texts == ["ticket"]
    assert "column 'content' differ between the models" in str(result.notes)
    truth = files[0][["id", "truth"]].assign(content=asked)
    assert "content" in making.check(*files, truth=truth).accepted().dataset.metadata


def test_only_a_bundle_with_embeddings_is_refused_by_an_older_version(
    workspace, tmp_path, monkeypatch
):
    topics, formats = Topics(120), []
    for name, vectors in (("plain", None), ("embedded", topics.vectors)):
        workspace.datasets.store(workspace.check(**topics.files, embeddings=vectors), name)
        workspace.bundles.export(bundle := tmp_path / f"{name}.zip")
        with zipfile.ZipFile(bundle) as archive:
            formats.append(json.loads(archive.read(contents.MANIFEST))["format"])
    assert formats == [2, 3]
    monkeypatch.setattr(contents, "FORMAT", 2)
    with pytest.raises(SlicewiseError, match="from a newer Slicewise"):
        workspace.bundles.load(bundle)


def test_the_kept_bundle_of_format_3_opens_with_its_embeddings(workspace):
    workspace.bundles.load(Path(__file__).parents[1] / "team/formats/bundle-3.zip")
    run = next(each for each in workspace.runs.all() if each.dataset == "Questions")
    assert workspace.evaluate(run).map.nearest("3", 2)["id"].tolist() == ["3", "7"]
