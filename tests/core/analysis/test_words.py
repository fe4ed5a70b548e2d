"""Slices by the words, digits, code and script of the samples' texts."""

import re
import tomllib
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from making import answers, check, compare, evaluate
from slicewise import AllOf, Contains, Rules, SlicewiseError
from slicewise.core.analysis.comparison import search_in_words
from slicewise.core.analysis.gallery.items import Gallery, GalleryFilter
from slicewise.core.model.conditions import from_json, to_json
from slicewise.core.model.rules.notation import read_condition, written
from slicewise.core.model.texts import characters
from slicewise.core.model.texts.inputs import input_columns
from slicewise.core.model.texts.traits import has_code, has_digits, script_of
from slicewise.core.model.texts.words import WordIndex, containing
from slicewise.db.bulk import pack_dataset

N = 3000
ENGLISH = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("t", "nk", "lder", "mpingly")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def texts_with(rng, word, has, others=ENGLISH, space=" "):
    rows = rng.choice(others, (len(has), 8)).astype(object)
    rows[has, rng.integers(8, size=has.sum())] = word
    return [space.join(row) for row in rows]


def pair(rng, broken, **columns):
    draw = rng.random(len(broken))
    return compare(answers(draw < 0.97, **columns), answers(draw >= broken, **columns))


def arrow(*texts):
    return pa.chunked_array([texts], pa.large_string())


@pytest.mark.parametrize(
    ("phrase", "found", "not_found"),
    [
        (
            "refund",
            ["Refund!", "a\nREFUND", "“refund”", "要refund吗", "no_refund"],
            ["refunds", ""],
        ),
        ("credit card", ["Credit\n card."], ["credit cards", "card credit"]),
        ("crème", ["CRÈME", unicodedata.normalize("NFD", "la crème")], ["creme", "écrème"]),
        ("возврат", ["Возврат, да"], ["возврата"]),
        ("कर", ["कर दो"], ["करें"]),
        ("iade", ["İade", "IADE"], ["iadesi"]),
        ("환불", ["환불을 원해요"], ["환 불"]),
        ("don't", ["Don\N{RIGHT SINGLE QUOTATION MARK}t"], ["dont"]),
        ("c++", ["C++17"], ["abc++", "c"]),
        (".*", ["a.*b"], ["ab"]),
    ],
)
def test_a_phrase_is_found_as_whole_words_in_any_case_and_form(phrase, found, not_found):
    expected = [True] * len(found) + [False] * len(not_found)
    assert containing(arrow(*found, *not_found), phrase).tolist() == expected


def test_the_index_equals_scikit_learns_across_batches(rng, monkeypatch):
    monkeypatch.setattr(characters, "_BATCH_BYTES", 2000)
    words = [*ENGLISH[:30], "Crème", "МИР", "x1", "ABC,", "(def)", "—", ""]
    texts = [" ".join(rng.choice(words, rng.integers(12))) for _ in range(400)]
    oracle = CountVectorizer(binary=True, min_df=50, token_pattern=r"[^\W_]+")
    expected = oracle.fit_transform(texts).toarray()
    index = WordIndex.of(arrow(*texts), 50)
    assert index.words == list(oracle.get_feature_names_out()) and 5 < len(index.words) < 35
    assert (index.held.toarray() == expected).all()


def test_the_index_and_the_condition_agree_in_mixed_scripts():
    texts = arrow("我要退款", "", "款 refund退", "ขอคืนเงิน", "返金して 𠮷", "환불을", "plain", "退")
    index = WordIndex.of(texts, 1)
    assert {"退款", "refund", "คืนเ", "𠮷", "환불"} <= set(index.words)
    for word, held in zip(index.words, index.held.toarray().T, strict=True):
        assert held.tolist() == containing(texts, word).tolist(), word


def test_digits_code_and_script_are_told_apart():
    code = ["```\nx\n```", "def f(x):", "use `ls -l`", "if (a) {\n", "import os", "<b>x</b>"]
    prose = ["See item(s) 3; ok", "I import cars", "Select one from it", "a = b", "``Hi'' ``you''"]
    assert has_code(pd.Series(code + prose)).tolist() == ["yes"] * 6 + ["no"] * 5
    assert has_digits(pd.Series(["a1", "٣", "one", None])).fillna("").tolist() == [
        *["yes", "yes", "no", ""]
    ]
    texts = pd.Series(["مرحبا", "नमस्ते", "สวัสดี", "안녕", "iPhone 怎么退款", "“Ok” π", "🙂", "ᚠᚢ"])
    assert script_of(texts).tolist() == [
        *["Arabic", "Devanagari", "Thai", "Hangul", "Han", "Latin", "no letters", "other"]
    ]


@pytest.mark.parametrize(
    ("word", "others", "space"),
    [
        ("refund", ENGLISH, " "),
        ("退款", [chr(0x4E00 + at) + chr(0x5E00 + at) for at in range(200)], ""),
        ("คืนเงิน", [a + b + c for a in "กขจดตบปมรล" for b in "าะำ" for c in "กดบมยว"], ""),
    ],
    ids=["English", "Chinese", "Thai"],
)
def test_a_loss_on_a_word_is_found_and_fails(rng, word, others, space):
    has = rng.random(N) < 0.05
    comparison = pair(rng, 0.02 + 0.4 * has, note=texts_with(rng, word, has, others, space))
    (finding,) = comparison.discover().findings
    assert finding.to_dict()["where"] == {"note": {"contains": word}}
    assert finding.total_samples == has.sum() and comparison.discover().searched > len(others)
    assert comparison.verdict.outcome == "fail"
    assert any(f'On note contains "{word}", accuracy' in c.finding for c in comparison.failures)


def test_a_loss_on_a_script_is_found(rng):
    has = rng.random(N) < 0.1
    table = str.maketrans("bdfgklmnpraeioust", "бдфгклмнпраеиоуст")
    plain = texts_with(rng, "", has & False)
    text = [each.translate(table) if own else each for each, own in zip(plain, has, strict=True)]
    assert pair(rng, 0.02 + 0.3 * has, text=text).discover().findings[0].name == (
        "text.script = Cyrillic"
    )


def test_a_heat_map_has_a_row_for_each_common_word(rng):
    has = rng.random(600) < 0.3
    evaluation = evaluate(answers(~has, text=texts_with(rng, "refund", has)))
    cells = evaluation.heat_map("text.words", "truth")
    first = cells[cells["row"] == "refund"]
    assert cells["row"].nunique() == 20 and first["samples"].sum() == has.sum()
    assert (first["value"] == 0).all() and cells["value"].max() > 0.5


def test_the_held_out_outcomes_choose_no_word(rng):
    has = rng.random(N) < 0.05
    text = texts_with(rng, "refund", has)
    held_out = pair(rng, np.full(N, 0.03), text=text).discover().held_out
    assert not pair(rng, 0.03 + 0.9 * (has & held_out), text=text).discover().findings


def test_words_change_nothing_about_a_finding_in_the_metadata(rng):
    shop = rng.choice(list("abcdefgh"), N)
    text = texts_with(rng, "refund", (shop == "a") & (rng.random(N) < 0.6))
    comparison = pair(rng, 0.03 + 0.25 * (shop == "a"), shop=shop, text=text)
    without = comparison.discover(["truth", "shop", "text.length"]).findings
    found = comparison.discover().findings
    assert [(f.name, f.z, f.p_value) for f in found] == [(f.name, f.z, f.p_value) for f in without]
    assert found[0].name == "shop = a"


def test_a_models_own_words_are_not_searched(rng):
    broken = rng.random(N) < 0.1
    said = texts_with(rng, "sorry", broken)
    assert "text.words" not in pair(rng, broken * 1.0, explanation=said).discover().attributes
    columns = pd.DataFrame({"gpt": said, "source_text": said, "model_input": said[::-1]})
    assert input_columns(columns) == ["source_text"]


def test_queries_that_are_their_own_ids_are_searched(rng):
    has = rng.random(600) < 0.2
    query = texts_with(rng, "refund", has)
    truth = pd.DataFrame({"query": query, "doc_id": "a", "relevance": 1})
    run = pd.DataFrame({"query": query, "doc_id": np.where(has, "b", "a"), "score": 1.5})
    finding = evaluate(run, truth=truth, task="retrieval").discover().findings[0]
    assert finding.name == 'query contains "refund"'


def test_entities_and_scores_are_searched_by_their_inputs(rng):
    has = rng.random(600) < 0.2
    text = texts_with(rng, "refund", has)
    tags = [["B-X"] + ["O"] * 7, ["O"] * 8]
    tagged = [
        {"id": at, "tokens": each.split(), "tags": tags[0], "prediction": tags[int(has[at])]}
        for at, each in enumerate(text)
    ]
    assert evaluate(tagged, task="entities").discover().findings[0].name == 'text contains "refund"'
    scored = pd.DataFrame({"id": range(600), "prompt": text, "response": text, "score": ~has * 1})
    assert evaluate(scored, task="scores").discover().findings[0].name == 'prompt contains "refund"'


def test_a_dataset_that_was_stored_without_its_prompts_is_still_the_same_one():
    table = pd.DataFrame({"id": [1, 2], "prompt": ["Why is that?", "Who is it?"], "score": [0, 1]})
    dataset = check(table.assign(response="x"), task="scores").accepted().dataset
    info = dataset.info | {"naming_columns": []}
    del info["prompt_columns"]
    earlier = replace(dataset, metadata=dataset.metadata.drop(columns="prompt"), info=info)
    assert pack_dataset(dataset).digest == pack_dataset(earlier).digest


def test_conditions_on_words_are_read_written_and_applied():
    text = ["a refund now", "Refund my card", "my card is lost", None]
    evaluation = evaluate(answers([False] * 4, text=text))
    for wanted, ids in [
        ('{contains = "refund"}', "01"),
        ('{contains = ["now", "is lost"]}', "02"),
        ('{contains_all = ["refund", "card"]}', "1"),
        ('{contains = "card", lacks = "refund"}', "2"),
        ('{lacks = ["refund", "card"]}', "3"),
    ]:
        condition = read_condition("c", tomllib.loads(f"where = {{text = {wanted}}}"))
        assert "".join(sorted(Gallery(evaluation, condition).items["id"])) == ids
        assert read_condition("c", written(condition)) == from_json(to_json(condition)) == condition
    for search, ids in [("text~refund", "01"), ("text~ref", ""), ('text~"my card"', "12")]:
        assert (
            "".join(sorted(Gallery(evaluation).sifted(GalleryFilter(search=search))["id"])) == ids
        )
    assert len(Gallery(evaluation).sifted(GalleryFilter(search="text.script=latin"))) == 3


def test_a_condition_on_words_that_cannot_work_says_why():
    table = answers([True, False] * 20, text=[f"my card {n}" for n in range(40)], size=range(40))
    for condition, why in [
        (Contains("size", "1"), "'size' holds numbers"),
        (Contains("text", " "), "give a word or a phrase"),
        (Contains("txt", "card"), "no column 'txt'"),
    ]:
        with pytest.raises(SlicewiseError, match=why):
            compare(table, table, rules=Rules(cases={"c": condition}))
    with pytest.raises(SlicewiseError, match=re.escape('{contains = "refund"}')):
        read_condition("c", {"where": {"text": {"contains": 5}}})
    misspelt = Rules(cases={"c": AllOf([Contains("text", ["card", "refnud"])])})
    assert any("refnud" in str(each) for each in compare(table, table, rules=misspelt).doubts)


def spoken(rng):
    """References, a model that slips on one in ten, and one that never does but drops numbers."""
    has_number = rng.random(N) < 0.03
    true = pd.Series(texts_with(rng, "1984", has_number))
    slipping = true.where(rng.random(N) > 0.1, true + " er")
    tables = {"transcript": true}, {"hyp": slipping}, {"hyp": true.str.replace("1984", "")}
    return [pd.DataFrame({"id": range(N), **each}) for each in tables], has_number


def test_with_no_input_text_the_references_are_searched(rng):
    (truth, old, new), has_number = spoken(rng)
    result = compare(old, new, truth=truth)
    assert result.change.high < 0 and result.verdict.outcome == "fail"
    found = result.discover().findings[0]
    assert found.name in ("text.has_digits = yes", 'text.reference contains "1984"')
    assert found.total_samples == has_number.sum()


@pytest.mark.parametrize("column", ["transcript", "reference"])
def test_another_column_of_text_does_not_hide_the_references(rng, column):
    (truth, old, new), has_number = spoken(rng)
    truth = truth.rename(columns={"transcript": column})
    truth["title"] = texts_with(rng, "", np.zeros(N, dtype=bool))
    new["hyp"] = new["hyp"].mask(has_number, "thank you for watching")
    result = compare(old, new, truth=truth)
    assert result.verdict.outcome == "fail"
    assert result.discover().findings[0].total_samples == has_number.sum()
    (found,) = result.discover(["text.reference"]).findings
    assert found.condition == Contains("text.reference", "1984")


@pytest.mark.parametrize("by", ["word", "speaker"])
def test_a_collapse_that_is_too_small_to_split_and_breaks_no_pass_fails(rng, by):
    is_hit = np.arange(N) < 24
    true = pd.Series(texts_with(rng, "please", is_hit & (by == "word")))
    speaker = np.where(is_hit & (by == "speaker"), "ann", rng.choice(["bo", "cy"], N))
    truth = pd.DataFrame({"id": range(N), "transcript": true, "speaker": speaker})
    old = truth[["id"]].assign(hyp=true + " er er")  # so no utterance passes
    new = old.assign(hyp=(true + " er").mask(is_hit, "thank you for watching"))
    result = compare(old, new, truth=truth)
    assert result.change.high < 0 and not result.discover().findings
    (failure,) = result.failures
    place = 'text.reference contains "please"' if by == "word" else "speaker = ann"
    assert (failure.slice, failure.metric) == (place, "rougeL")
    accepted = Rules(accepted=[failure.acceptance("known")])
    assert compare(old, new, truth=truth, rules=accepted).verdict.outcome == "pass"


def test_a_rare_word_on_which_a_classifier_collapses_fails(rng):
    has = np.arange(N) < 30
    texts = texts_with(rng, "refund", has)
    old, new = answers(has | (rng.random(N) < 0.9), text=texts), answers(~has, text=texts)
    comparison = compare(old, new)
    assert [each.slice for each in comparison.failures] == ['text contains "refund"']
    assert search_in_words(comparison, comparison.discover()).endswith(
        'no regression on the other half. Tested on all of its samples, text contains "refund" '
        "has a large loss."
    )


def test_references_that_repeat_like_classes_are_not_searched(rng):
    truth = pd.DataFrame({"id": range(N), "reference": rng.choice(["it is so", "it is not"], N)})
    model = truth.set_axis(["id", "hyp"], axis=1)
    assert "text.words" not in evaluate(model, truth=truth, task="text").attributes()
