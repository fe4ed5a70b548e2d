"""What a finding says of its samples, and how clusters are named."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from making import answers, check, compare, evaluate
from slicewise import Comparison, Contains, Report, Settings, SlicewiseError
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.embeddings import with_embeddings
from slicewise.core.tasks import judge

N = 1600
FILLER = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("t", "nk", "lder", "mpingly")]
SUBJECTS = [[f"{each}{letter}" for letter in "wxyz"] for each in FILLER[:8]]
SUBJECTS[0] = ["oil", "crude", "opec", "barrel"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def subject(rng):
    return rng.integers(8, size=N)


@pytest.fixture
def text(rng, subject):
    return [" ".join([rng.choice(SUBJECTS[n]), "the", *rng.choice(FILLER, 5)]) for n in subject]


def embedded(rng, subject, dataset):
    vectors = rng.normal(size=(8, 16))[subject] + rng.normal(0, 0.1, (N, 16))
    return with_embeddings(dataset, vectors)


def test_a_finding_has_the_words_classes_and_metadata_that_set_it_apart(rng, subject, text):
    inside = subject == 0
    columns = {
        "desk": np.where(inside, "energy", "other"),
        "region": np.where(rng.random(N) < np.where(inside, 0.6, 0.1), "gulf", "rest"),
        "day": rng.choice(["mon", "tue"], N),
        "text": text,
    }
    broken = inside & (rng.random(N) < 0.5)
    old, new = answers(np.ones(N), **columns), answers(~broken, **columns)
    finding = compare(old, new).discover(["desk"]).findings[0]
    explanation = finding.explanation
    assert {each.word for each in explanation.words} == set(SUBJECTS[0])
    word = explanation.words[0]
    assert word.here == pytest.approx(np.mean([word.word in t.split() for t in old.text[inside]]))
    (trait,) = (each for each in explanation.traits if "text length" not in each.name)
    is_gulf = columns["region"] == "gulf"
    assert trait.name == "region = gulf"
    assert (trait.here, trait.elsewhere) == (is_gulf[inside].mean(), is_gulf[~inside].mean())
    assert len(explanation.typical) == 6
    assert all(broken[int(e.id)] and e.text == text[int(e.id)] for e in explanation.typical)
    stated = json.loads(json.dumps(finding.to_dict()))["explanation"]
    assert stated["typical"][0].keys() == {"id", "text"} and stated["traits"][0]["here"] > 0.5


def test_a_slice_with_nothing_in_common_is_given_no_words(rng, text):
    shop = rng.choice(list("abcdefgh"), N)
    explanation = (
        evaluate(answers(shop != "a", shop=shop, text=text)).discover().findings[0].explanation
    )
    assert (explanation.words, explanation.traits, explanation.summary) == ((), (), "")


def test_labels_that_are_no_column_can_set_a_slice_apart(rng):
    night = rng.random(600) < 0.3
    labels = [["owl", "tree"] if rng.random() < (0.8 if n else 0.1) else ["tree"] for n in night]
    rows = [
        {"id": at, "labels": own, "prediction": [] if n else own, "time": "night" if n else "day"}
        for at, (own, n) in enumerate(zip(labels, night, strict=True))
    ]
    traits = evaluate(rows, task="multilabel").discover().findings[0].explanation.traits
    assert [each.name for each in traits] == ["label = owl"]


def test_a_long_text_is_quoted_around_its_word(rng):
    has = rng.random(600) < 0.2
    text = [
        " ".join([*rng.choice(FILLER, 80), "Refund" if own else "thanks", "now"]) for own in has
    ]
    finding = evaluate(answers(~has, text=text)).discover().findings[0]
    assert all(
        "Refund" in each.text and len(each.text) <= 200 for each in finding.explanation.typical
    )


def test_a_cluster_is_named_by_its_words_in_the_verdict_and_the_reports(rng, subject, text):
    broken = (subject == 0) & (rng.random(N) < 0.4)
    fixed = (subject > 0) & (rng.random(N) < 0.08)
    imported = check(answers(~fixed, text=text), answers(~broken, text=text)).accepted()
    dataset = embedded(rng, subject, imported.dataset)
    models = [Subject(name=n, outcomes=judge(dataset, e)) for n, e in imported.inferences.items()]
    comparison = Comparison(*models, Scope.whole(dataset), Settings(resamples=100))
    finding = comparison.discover().findings[0]
    assert sum(word in finding.name for word in SUBJECTS[0]) == 3
    assert comparison.verdict.reason.startswith(f"On {finding.name}, accuracy goes")
    vectors = dataset.embeddings.vectors
    distances = np.linalg.norm(vectors - vectors[subject == 0].mean(axis=0), axis=1)
    first = finding.explanation.typical[0]
    assert first.sample == np.where(broken, distances, np.inf).argmin()
    report = Report(comparison)
    assert first.text in report.html() and "Words that set it apart" in report.markdown()
    assert first.text not in report.markdown()


def test_without_texts_a_cluster_is_named_by_its_values_and_a_typical_file(rng, subject):
    columns = {
        "scene": np.where(subject == 0, "beach", "town"),
        "file_name": [f"a/{n}.jpg" for n in range(N)],
    }
    dataset = embedded(rng, subject, check(answers(np.ones(N), **columns)).accepted().dataset)
    names = columns_of(dataset).clusters["cluster.coarse"]
    (name,) = set(names[subject == 0])
    start = "often scene = beach; like "
    assert name.startswith(start) and subject[int(name.removeprefix(start).split(".")[0])] == 0
    order = rng.permutation(N)
    metadata = dataset.metadata.iloc[order].reset_index(drop=True)
    shuffled = replace(dataset, ids=dataset.ids[order], metadata=metadata)
    shuffled = with_embeddings(shuffled, dataset.embeddings.vectors[order])
    assert set(columns_of(shuffled).clusters["cluster.coarse"]) == set(names)


def test_a_finding_is_saved_under_the_users_name(rng, workspace):
    has = rng.random(600) < 0.2
    text = pd.Series([" ".join(rng.choice(FILLER, 6)) for _ in has]).mask(has, lambda t: t + " tax")
    workspace.datasets.store(check(answers(~has, text=text)), "d")
    suite = workspace.suites.get("d")
    finding = workspace.evaluate(workspace.runs.run("model", suite)).discover().findings[0]
    suite = workspace.suites.add(suite, finding, name=" Taxes ")
    assert finding.saved_as(suite.rules) == ["Taxes"]
    slices = workspace.evaluate(workspace.runs.run("model", suite)).slices
    assert slices[["slice", "samples"]].to_numpy().tolist() == [["Taxes", has.sum()]]
    with pytest.raises(SlicewiseError, match="There is a test case 'Taxes'"):
        workspace.suites.add(suite, Contains("text", "bat"), name="Taxes")
