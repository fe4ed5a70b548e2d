"""The task, the roles and the shape are checked against the data before they are used."""

import itertools
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from rouge_score.rouge_scorer import RougeScorer
from sklearn import metrics

from making import check, compare, evaluate, refusal, said, source
from slicewise import Rules, Upload
from slicewise.core.intake.file_roles import guess_roles
from slicewise.core.model.conditions import OneOf


def table(**columns):
    return pd.DataFrame({"id": range(len(next(iter(columns.values())))), **columns})


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


# The task


def test_chosen_columns_count_in_the_guess():
    lab = np.arange(40) / 4
    columns = {"truth": "depth_lab", "prediction": "depth_model"}
    result = evaluate(table(depth_lab=lab, depth_model=lab + 0.125), columns=columns)
    assert result.task == "regression" and result.values["mae"] == pytest.approx(0.125)


def test_a_chosen_column_of_classes_wins_over_a_named_one_of_numbers():
    rows = table(target=np.arange(40) / 3, kind=list("ab") * 20, prediction=list("ab") * 20)
    assert evaluate(rows, columns={"truth": "kind"}).task == "classification"


@pytest.mark.parametrize("in_one_file", [True, False])
@pytest.mark.parametrize("steps", [[1, 2, 3, 4, 5], [0.5, 1, 1.5, 2], list(range(20, 60))])
def test_answers_between_the_true_values_are_amounts(steps, in_one_file):
    rng = np.random.default_rng(0)
    true = rng.choice(steps, 200)
    answers = (true + rng.normal(0, 0.3, 200)).round(3)
    if in_one_file:
        result = evaluate(table(actual=true, predicted=answers))
    else:
        result = evaluate(table(predicted=answers), truth=table(actual=true))
    assert result.values["mae"] == pytest.approx(metrics.mean_absolute_error(true, answers))


def test_a_confidence_beside_class_numbers_is_no_amount():
    rows = table(label=np.arange(60) % 3, prediction=np.linspace(0.01, 0.99, 60))
    assert "--task regression" in refusal(rows)


@pytest.mark.parametrize(("count", "spread"), [(20, 2), (40, 2), (500, 9), (500, 15)])
def test_whole_numbers_with_near_misses_are_asked_about(count, spread):
    rng = np.random.default_rng(1)
    ages = rng.integers(18, 90, count)
    rows = table(actual=ages, predicted=ages + rng.normal(0, spread, count).round().astype(int))
    assert "--task regression" in refusal(rows)
    assert evaluate(rows, task="regression").task == "regression"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("classes", "count", "right"), [(10, 80, 0.3), (1000, 100, 0.7), (5, 40, 0.7)]
)
def test_class_numbers_are_not_asked_about(seed, classes, count, right):
    rng = np.random.default_rng(seed)
    true = rng.integers(0, classes, count)
    answers = np.where(rng.random(count) < right, true, rng.integers(0, classes, count))
    assert evaluate(table(label=true, prediction=answers)).task == "classification"


def test_long_texts_under_label_are_texts_and_long_class_names_are_not():
    true = [f"the train from platform {at % 4} leaves for the coast" for at in range(40)]
    worded = [f"a train at platform {at} goes to the coast" for at in range(40)]
    inputs = [f"please say where train number {at} is going today" for at in range(40)]
    result = evaluate(table(text=inputs, label=true, predict=worded))
    scores = map(RougeScorer(["rougeL"]).score, true, worded)
    assert result.values["rougeL"] == pytest.approx(np.mean([s["rougeL"].fmeasure for s in scores]))
    assert evaluate(table(label=true, predict=true[:30] + true[:10])).task == "classification"


def test_short_answers_under_reference_are_matched_to_the_letter():
    rows = table(reference=["2.75", "-8", "20", "7"], prediction=["275", "8", "2.0", "7"])
    assert evaluate(rows).values["exact_match"] == 0.25


@pytest.mark.parametrize(
    ("true", "task"),
    [(["cat", "dog"] * 20, "classification"), (np.arange(40) / 3, "regression")],
)
def test_classes_or_amounts_under_reference_are_asked_about(true, task):
    rows = table(reference=true, prediction=true[::-1], site=["a"] * 40)
    assert f"--task {task}" in refusal(rows)
    assert evaluate(rows, task=task).samples == 40


# The roles


def test_a_log_of_the_evaluation_harness_with_no_score_is_refused_by_name():
    log = lines(
        {
            "doc_id": at,
            "doc": {"answer": f"she has {at} eggs in all now"},
            "target": f"she has {at} eggs in all now",
            "filtered_resps": ["3"],
        }
        for at in range(30)
    )
    for task in (None, "text"):
        assert "lm-evaluation-harness" in refusal(log, task=task)


def test_a_gold_answer_taken_for_the_models_is_in_doubt():
    gold = [f"answer {at}" for at in range(30)]
    copy = table(reference=gold, gold_answer=gold, note=["x"] * 30)
    assert [each.note.key for each in evaluate(copy).doubts] == ["copy-of-truth"]
    assert evaluate(copy.rename(columns={"gold_answer": "prediction"})).doubts == []


@pytest.mark.parametrize("verdicts", [[True, False], [1, 0], ["pass", "FAIL"]])
def test_a_files_own_verdict_is_not_passed_over(verdicts):
    texts = [f"so the answer is {at}" for at in range(40)]
    rows = table(reference=texts, output=[f"{each} eggs" for each in texts], passed=verdicts * 20)
    assert evaluate(rows).values == {"passed": 0.5}
    assert compare(rows, rows, task="text").verdict.outcome == "undecided"


@pytest.mark.parametrize("task", [None, "multilabel"])
@pytest.mark.parametrize("prefix", ["prob_", ""])
@pytest.mark.parametrize("names", [["x", "y", "z"], ["silver", "gold", "copper"], list("abc")])
def test_a_label_may_be_named_like_a_role(names, prefix, task):
    rng = np.random.default_rng(0)
    true, on = rng.random((50, 3)) < 0.4, rng.random((50, 3)) < 0.7
    result = evaluate(
        table(**{prefix + name: on[:, at] * 1 for at, name in enumerate(names)}),
        truth=table(**{name: true[:, at] * 1 for at, name in enumerate(names)}),
        task=task,
    )
    assert result.values["micro_f1"] == pytest.approx(metrics.f1_score(true, on, average="micro"))
    assert result.values["hamming_loss"] == pytest.approx(metrics.hamming_loss(true, on))


def test_flags_that_both_files_share_are_a_classifiers_metadata():
    true, night, rain = np.random.default_rng(0).integers(0, 2, (3, 50))
    answers = np.append(true[:40], 1 - true[40:])
    model = table(y=answers, night=night, rain=rain)
    result = evaluate(model, truth=table(y=true, night=night, rain=rain))
    assert result.task == "classification" and result.values["accuracy"] == 0.8


@pytest.mark.parametrize("named", ["cat", "dog"])
@pytest.mark.parametrize("column", ["confidence", "score"])
def test_a_score_is_for_the_one_class_that_every_row_names(named, column):
    rng = np.random.default_rng(0)
    true = rng.choice(["cat", "dog"], 300)
    score = np.clip(rng.normal(0.3 + 0.4 * (true == named), 0.15), 0.01, 0.99)
    good, bad = (table(label=true, prediction=named, **{column: s}) for s in (score, 1 - score))
    expected = metrics.roc_auc_score(true == named, score)
    assert evaluate(good).values["roc_auc"] == pytest.approx(expected)
    assert compare(good, bad).verdict.outcome == "fail"


def test_a_model_that_accepts_everything_does_not_pass_as_one_that_names_one_class():
    true = np.arange(400) % 2
    score = 0.2 + 0.6 * true
    old, new = (table(label=true, prediction=said, confidence=score) for said in (true, 1))
    assert [each.id for each in compare(old, new).doubts] == ["candidate:one-label"]


def test_one_column_name_serves_both_files():
    columns = {"truth": "Survived", "prediction": "Survived"}
    truth = Upload(source(table(Survived=[0, 1] * 5)), columns={"truth": "Survived"})
    result = evaluate(table(Survived=[1, 1] + [0, 1] * 4), truth=truth, columns=columns)
    assert result.values["accuracy"] == 0.9 and not said(result, "not used")


def test_a_models_only_column_is_never_taken_for_the_truth():
    old, new = (table(predicted_age=np.arange(50) + shift) for shift in (0.5, 1.5))
    assert "--truth" in str(check(old, new, task="regression").error)


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        (["a", "b", "c"], ["unused"] * 3),
        (["test", "old", "new"], ["truth", "baseline", "candidate"]),
        (["val", "pred_labels_1", "pred_labels_2"], ["truth", "baseline", "candidate"]),
        (["solution", "resnet", "vit"], ["truth", "baseline", "candidate"]),
    ],
)
def test_the_order_of_dropped_files_decides_no_role(names, roles):
    for order in itertools.permutations(range(3)):
        files = [source(table(label=["a", "b"]), f"{names[at]}.csv") for at in order]
        assert guess_roles(files) == [roles[at] for at in order]


# The shape


@pytest.mark.parametrize("task", ["multilabel", "classification"])
@pytest.mark.parametrize("written", [json.dumps, str, " ".join])
def test_entity_tags_are_refused_for_other_tasks(written, task):
    tags = [written(["O"] * at + ["B-PER", "I-PER", "O"]) for at in range(10)]
    assert "BIO tags" in refusal(table(labels=tags, predictions=tags), task=task)


def test_a_row_for_each_token_is_scored():
    rows = table(label=["O", "B-PER", "I-PER", "O"], prediction=["O", "B-PER", "O", "O"])
    assert evaluate(rows).values["accuracy"] == 0.75


def test_other_sequences_are_asked_about():
    tags = [json.dumps(["DET", "NOUN", "VERB", "DET", "NOUN"][: 4 + at % 2]) for at in range(10)]
    assert "--task multilabel" in refusal(table(labels=tags, predictions=tags))


# Text


@pytest.mark.parametrize(
    ("reference", "answer", "rouge"),
    [
        ("bán cá", "bàn cà", 0),
        ("iPhone Pro Max 很好", "iPhone Pro Max 太差", 0.6),
        ("crème brûlée", unicodedata.normalize("NFD", "crème brûlée"), 1),
        ("كَتَبَ الولد", "كُتُب الولد", 0.5),
        ("काम करो", "कम करो", 0.5),
        ("Straße frei", "STRASSE frei", 1),
        ("İstanbul güzel", "istanbul güzel", 1),
    ],
)
def test_every_letter_of_every_script_counts(reference, answer, rouge):
    result = evaluate(table(reference=[reference], prediction=[answer]))
    assert result.values["rougeL"] == pytest.approx(rouge)


def test_two_ways_to_write_an_accent_match_to_the_letter():
    rows = table(reference=["é à"], prediction=[unicodedata.normalize("NFD", "é à")])
    values = evaluate(rows).values
    assert (values["exact_match"], values["wer"]) == (1, 0)


def test_on_ascii_the_scores_are_those_of_rouge_score():
    rng = np.random.default_rng(0)
    true, answers = (
        ["x " + "".join(rng.choice(list("abAB01 _-'.!"), 30)) for _ in range(100)] for _ in "ab"
    )
    values = evaluate(table(reference=true, prediction=answers)).values
    scores = list(map(RougeScorer(["rouge1", "rouge2", "rougeL"]).score, true, answers))
    for key in scores[0]:
        assert values[key] == pytest.approx(np.mean([each[key].fmeasure for each in scores]))


# Rows with no ground truth, and spellings of metadata


@pytest.mark.parametrize("ids", ["both", "truth", "neither", "one file"])
@pytest.mark.parametrize(
    ("true", "answers", "key", "value"),
    [
        (["a", "", "b", "", "a"], list("abbbb"), "accuracy", 2 / 3),
        ([0, "NA", 1, "", 0], [0, 1, 1, 1, 1], "accuracy", 2 / 3),
        ([1.5, "NA", 2.5, "", 4], [1.4, 99, 2.7, 99, 4.3], "mae", 0.2),
    ],
)
def test_rows_with_no_ground_truth_are_left_out_and_counted(true, answers, key, value, ids):
    truth, model = table(label=true, site=list("vwxyv")), table(prediction=answers)
    truth["id"] = model["id"] = [4, 3, 2, 1, 0]
    if ids == "one file":
        truth, model = None, truth.assign(prediction=answers)
    elif ids != "both":
        truth, model = truth.drop(columns=["id"] * (ids == "neither")), model.drop(columns="id")
    task = "regression" if key == "mae" else None
    result = evaluate(model, truth=truth, task=task, slice_by=["site"])
    assert result.samples == 3 and result.values[key] == pytest.approx(value)
    assert sorted(result.slice_names) == ["site = v", "site = x"]
    assert said(result, "left out 2 unlabelled samples") and not said(result, "lacks")


def test_an_empty_cell_beside_one_label_may_be_the_other_class():
    rows = table(label=["fraud", "", "fraud", ""], prediction=["fraud"] * 4)
    assert "Give the sample its true label" in refusal(rows)


def test_metadata_in_another_spelling_is_one_value():
    spellings = ["Café", "Café", "café", unicodedata.normalize("NFD", "Café"), "\uff23afé", "Bar"]
    rows = table(label=list("ab") * 6, prediction=["a"] * 12, place=spellings * 2)
    result = evaluate(rows, slice_by=["place"])
    assert sorted(result.slice_names) == ["place = Bar", "place = Café"]
    assert said(result, "in column 'place', read")
    cases = compare(rows, rows, rules=Rules(cases={"Cafés": OneOf("place", ["café"])}))
    assert cases.slices["samples"].tolist() == [10]


def test_file_names_and_free_texts_keep_their_spelling():
    rows = table(label=list("abab"), prediction=list("aaab"), file_name=["a", "A", "b", "B"])
    metadata = check(rows.assign(words=["Hi", "hi", "no", "so"])).accepted().dataset.metadata
    assert metadata["file_name"].nunique() == metadata["words"].nunique() == 4


# Lists of flags, tags between spaces, money, and marks for no label


@pytest.mark.parametrize("labels", [2, 6])
@pytest.mark.parametrize("written", [int, float, bool, "score"])
def test_lists_of_one_length_hold_a_flag_or_a_score_for_each_label(labels, written):
    rng = np.random.default_rng(0)
    true, score = rng.random((80, labels)) < 0.4, rng.random((80, labels)).round(3)
    on = score >= 0.5
    answers = score if written == "score" else on.astype(written)
    rows = (
        {"y_true": a, "y_pred": b}
        for a, b in zip((true * 1).tolist(), answers.tolist(), strict=True)
    )
    result = evaluate(lines(rows))
    assert result.values["micro_f1"] == pytest.approx(metrics.f1_score(true, on, average="micro"))
    assert result.values["hamming_loss"] == pytest.approx(metrics.hamming_loss(true, on))


def test_flags_and_names_are_not_mixed():
    flags, names = ["[1, 1, 0]", "[0, 0, 1]"], ["[0, 1]", "[2]"]
    assert "list of 3" in refusal(table(labels=flags, predictions=names))
    assert "row 3" in refusal(table(labels=flags, predictions=["[1, 1, 0]", "[0, null, 1]"]))
    assert "list their names" in refusal(table(labels=names, predictions=flags), task="multilabel")


@pytest.mark.parametrize("tags", [["NOUN", "VERB", "DET"], ["0", "1"], ["css", "sql", "go", "c#"]])
@pytest.mark.parametrize("most", [5, 14])
def test_several_tags_between_spaces_are_asked_about(tags, most):
    rng = np.random.default_rng(0)
    cells = [rng.choice(tags, rng.integers(2, most + 1)) for _ in range(100)]
    rows = table(label=[" ".join(c) for c in cells], prediction=[" ".join(c[::-1]) for c in cells])
    if most > 5 and tags[0] == "css":  # many words in lower case, answered freely
        assert evaluate(rows).task == "text"
    else:
        assert "--task multilabel" in refusal(rows)


@pytest.mark.parametrize("written", ["${:,.2f}", "{:.2f} €", "£{:,.0f}"])
def test_prices_with_a_currency_sign_are_amounts(written):
    prices = np.arange(40) * 1000 + 1000
    rows = table(actual=list(map(written.format, prices)), predicted=prices + 2.5)
    assert evaluate(rows).values["mae"] == 2.5


def test_two_currencies_are_refused():
    rows = table(actual=["$1.5", "€2.5", "$3.5"], predicted=[1, 2, 3])
    assert "€2.5" in refusal(rows, task="regression")


@pytest.mark.parametrize("labels", [["0", "1", "-1"], ["cat", "dog", "nan"]])
def test_a_mark_for_no_label_that_is_never_given_is_in_doubt(labels):
    rows = table(label=labels * 4, prediction=[*labels[:2], labels[0]] * 4)
    assert [each.note.key for each in evaluate(rows).doubts] == ["unlabelled"]
    assert evaluate(rows.assign(prediction=labels[::-1] + labels * 3)).doubts == []
