"""Regression, multilabel, verification, text and retrieval: their numbers and their files."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from making import check, compare, evaluate, refusal, said, source
from slicewise import Configuration, OneOf, Rules, Settings, Source, Upload, Workspace
from slicewise.core.intake.file_roles import uploads_in
from slicewise.sample_data import TASKS, make_task_examples


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_afad_equals_its_expected_values(data):
    folder, truth = data / "afad-age", {"truth": "age"}
    files = {name: folder / "converted" / f"{name}.csv" for name in ("ordinal", "coral")}
    checked = Workspace().check(
        truth=Upload(folder / "afad_test.csv", columns=truth), inferences=files, task="regression"
    )
    comparison = Workspace().compare_files(
        checked, slice_by=["gender"], configuration=Configuration(tolerance=5)
    )
    known, keys = expected(folder), ["mae", "rmse", "r2", "mean_error"]
    for model in (comparison.baseline, comparison.candidate):
        own, by_gender = known["models"][model.model], model.metrics_by_slice().set_index("slice")
        assert [model.values[key] for key in keys] == pytest.approx(
            [own[key] for key in keys], abs=1e-9
        )
        for gender, figures in own["by_gender"].items():
            assert by_gender.loc[f"gender = {gender}", keys].tolist() == pytest.approx(
                [figures[key] for key in keys], abs=1e-9
            )
    flips = known["flips"]["ordinal -> coral"]
    assert (comparison.flips.broken, comparison.flips.fixed) == (
        flips["negative"],
        flips["positive"],
    )


def test_deepface_equals_its_expected_values(data):
    file, known = (
        Source.open(data / "deepface-pairs/face-recognition-pivot.csv"),
        expected(data / "deepface-pairs"),
    )

    def upload(name):
        return Upload(file, columns={"score": name}, score_type="distance")

    for name, own in known["models"].items():
        checked = Workspace().check(inferences={name: upload(name)})
        for target in (0.1, 0.01):
            values = (
                Workspace()
                .evaluate_files(checked, configuration=Configuration(target_fmr=target))
                .values
            )
            assert 1 - values["fnmr"] == pytest.approx(own["tpr_at_fpr"][str(target)], abs=1e-9)
        assert (values["roc_auc"], values["eer"]) == pytest.approx(
            (own["roc_auc"], own["eer"]), abs=1e-9
        ), name
    for pair, flips in known["flips"].items():
        old, new = (known["models"][name]["threshold"] for name in pair.split(" -> "))
        checked = Workspace().check(inferences={name: upload(name) for name in pair.split(" -> ")})
        found = (
            Workspace()
            .compare_files(
                checked, settings=Settings(baseline_threshold=old, candidate_threshold=new)
            )
            .flips
        )
        assert (found.units, found.broken, found.fixed) == (
            280,
            flips["negative"],
            flips["positive"],
        )


@pytest.mark.long
def test_the_headlines_equal_their_expected_values_as_a_table_and_as_lines(data):
    folder = data / "headline-summaries"
    table = Workspace().check(
        inferences=uploads_in(Source.open(folder / "converted/summaries.csv"))
    )
    lines = check(
        folder / "sum.sys1.eng", folder / "sum.sys2.eng", truth=folder / "sum.ref.eng", task="text"
    )
    for comparison in map(Workspace().compare_files, (table, lines)):
        for model, name in ((comparison.baseline, "sys1"), (comparison.candidate, "sys2")):
            known = expected(folder)["models"][name]["unstemmed"]
            assert {key: model.values[key] for key in known} == pytest.approx(known, abs=1e-9)


def test_a_trec_comment_is_skipped_and_a_hashtag_is_a_query():
    run = "# made on Monday\n#\n#tag Q0 d1 1 2.0 r\n# one two three four five\nq Q0 d9 1 1.0 r\n"
    model = evaluate(run, truth="# judged\n#tag 0 d1 1\nq 0 d2 1\n")
    assert (model.samples, model.values["map"]) == (2, 0.5)


def test_trec_equals_its_expected_values_and_trec_evals_own_output(data):
    folder = data / "trec-eval-test"
    model, known = evaluate(folder / "results.test", truth=folder / "qrels.test"), expected(folder)
    assert model.values == pytest.approx(
        {key: known["mean"][key] for key in model.values}, abs=1e-9
    )
    printed = pd.read_csv(folder / "out.test.a", sep=r"\s+", header=None, index_col=0)[2]
    assert [f"{value:.4f}" for value in model.values.values()] == printed[
        list(model.values)
    ].tolist()
    assert model.failures()[["id", "answer"]].to_numpy().tolist() == [
        ["303", "first relevant at rank 19"]
    ]


@pytest.mark.parametrize("task", ["regression", "multilabel", "verification", "text"])
def test_an_example_file_alone_is_a_comparison_of_its_task(task):
    models = uploads_in(Source.open(TASKS / f"{task}.csv"))
    comparison = Workspace().compare_files(Workspace().check(inferences=models))
    assert (comparison.task, list(models)) == (task, ["v1", "v2"])
    assert not [name for name in comparison.attributes() if "v1" in name or "v2" in name]
    assert len(comparison.candidate.plots()) == 2


def test_the_script_makes_the_committed_examples(tmp_path):
    make_task_examples.write(tmp_path / "made")
    made, kept = ({f.name: f.read_text() for f in d.iterdir()} for d in (tmp_path / "made", TASKS))
    assert made == kept


def weighted(evaluation, weights):
    folded = evaluation._judged.card.fold(np.arange(len(weights)), list(evaluation.values))
    return {key: values[0] for key, values in folded(weights[None, :] * 1.0).items()}


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_under_weights_matches_scikit_learn(offset):
    rng = np.random.default_rng(0)
    truth, weights = rng.normal(offset, 3, 300), rng.integers(3, size=300)
    answer = truth + rng.normal(0.5, 1, 300)
    found = weighted(evaluate(pd.DataFrame({"y_true": truth, "y_pred": answer})), weights)
    oracles = {"mae": sk.mean_absolute_error, "rmse": sk.root_mean_squared_error, "r2": sk.r2_score}
    assert {k: found[k] for k in oracles} == pytest.approx(
        {k: f(truth, answer, sample_weight=weights) for k, f in oracles.items()}
    )
    assert found["within_tolerance"] == pytest.approx(
        np.average(abs(answer - truth) <= truth.std() / 4, weights=weights)
    )


def test_an_error_of_just_the_tolerance_passes_and_a_flat_truth_has_no_r2():
    model = evaluate(
        "target,prediction\n0.3,0.4\n0.3,0.5\n0.3,",
        task="regression",
        configuration=Configuration(tolerance=0.1),
    )
    assert (model.pass_rate, model.missing, model.values["r2"]) == (0.5, 1, None)


LABELS = ["cat", "dog", "night owl"]


def as_sets(marks, write):
    return [write([name for name, on in zip(LABELS, row, strict=True) if on]) for row in marks]


@pytest.mark.parametrize("truth_as", ["|".join, "; ".join, ",".join, json.dumps, str, "columns"])
@pytest.mark.parametrize("answers_as", ["|".join, "prob_{}", "{}"])
def test_label_sets_in_any_form_match_scikit_learn(truth_as, answers_as):
    rng = np.random.default_rng(0)
    true, weights, ids = rng.random((200, 3)) < 0.4, rng.integers(3, size=200), {"id": range(200)}
    score = np.clip(true * 0.4 + rng.normal(0.3, 0.15, true.shape), 0, 1)
    truth = (
        pd.DataFrame(true * 1, columns=LABELS)
        if truth_as == "columns"
        else pd.DataFrame({"labels": as_sets(true, truth_as)})
    )
    if isinstance(answers_as, str):
        answers = pd.DataFrame(score, columns=map(answers_as.format, LABELS))
    else:
        answers = pd.DataFrame({"prediction": as_sets(score >= 0.5, answers_as)})
    found = weighted(
        evaluate(answers.assign(**ids), truth=truth.assign(**ids), task="multilabel"), weights
    )
    given = {"y_true": true, "y_pred": score >= 0.5, "sample_weight": weights}
    assert found == pytest.approx(
        {
            "accuracy": sk.accuracy_score(**given),
            "micro_f1": sk.f1_score(**given, average="micro"),
            "macro_f1": sk.f1_score(**given, average="macro"),
            "precision": sk.precision_score(**given, average="micro"),
            "recall": sk.recall_score(**given, average="micro"),
            "hamming_loss": sk.hamming_loss(**given),
        }
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["tench, Tinca tinca", "great white shark, white shark, man-eater"],
        list(range(40)),
        ["a|b", "c|d"],
        [0.5, 1.5],
    ],
)
def test_a_classifiers_labels_are_not_taken_for_another_task(labels):
    assert (
        check(pd.DataFrame({"label": labels * 3, "prediction": labels * 3})).task
        == "classification"
    )


PAIRS = pd.DataFrame(
    [
        ("a1", "a2", "same", 0.9, "ref"),
        ("a1", "a3", "same", None, "ref"),
        ("b1", "b2", "same", 0.55, "ref"),
        ("a1", "b1", "different", 0.6, "ref"),
        ("a2", "b2", "different", 0.2, "ref"),
        ("a3", "b2", "different", None, "ref"),
        ("c1", "a1", "different", 0.8, "new"),
        ("c1", "b1", "different", 0.7, "new"),
    ],
    columns=["image_a", "image_b", "same", "similarity", "part"],
)


def test_a_failure_to_enrol_misses_its_genuine_pairs_and_stays_among_the_impostors():
    values = evaluate(PAIRS, settings=Settings(threshold=0.5)).values
    assert [values[key] for key in ("fnmr", "fmr", "fte")] == pytest.approx([1 / 3, 3 / 5, 1 / 6])


def test_the_threshold_is_set_on_the_reference_cases_and_holds_for_every_slice():
    cases = {name: OneOf("part", [name]) for name in ("ref", "new")}
    everywhere, marked = (
        Workspace().evaluate_files(check(PAIRS), rules=Rules(cases=cases, reference=reference))
        for reference in ([], ["ref"])
    )
    assert (everywhere.threshold.value, marked.threshold.value) == (0.8, 0.55)
    assert marked.metrics_by_slice()["fmr"].tolist() == pytest.approx([1 / 3, 1])
    assert said(marked, "3 impostor pairs cannot show an FMR of 0.001")


def test_pairs_are_joined_by_their_sides_in_any_order():
    truth, scores = PAIRS.drop(columns="similarity"), PAIRS[["image_a", "image_b", "similarity"]]
    assert evaluate(scores[::-1], truth=truth).values == evaluate(PAIRS).values


def test_a_distance_is_known_by_its_name_and_a_score_that_runs_the_wrong_way_is_warned_of():
    flipped = PAIRS.dropna().assign(similarity=lambda pairs: 1 - pairs["similarity"])[:4]
    assert evaluate(flipped.rename(columns={"similarity": "distance"})).values["roc_auc"] == 0.75
    assert said(evaluate(flipped), "Warning: model: its scores rank impostors first")


def test_pairs_are_grouped_by_identity_unless_that_is_turned_off():
    checked = Workspace().check(inferences=uploads_in(Source.open(TASKS / "verification.csv")))
    settings = Settings(), Settings(group_by="")
    assert [Workspace().compare_files(checked, settings=s).rules.group_by for s in settings] == [
        "identity",
        None,
    ]


def test_rouge_by_hand_and_an_empty_answer_is_wrong_and_not_missing():
    file = pd.DataFrame(
        {"reference": ["The cat sat down", "a b", "x y"], "prediction": ["cat, the sat", "", "x y"]}
    )
    model = evaluate(file)
    assert model.missing == 0 and dict(list(model.values.items())[:5]) == pytest.approx(
        {
            "rougeL": (4 / 7 + 1) / 3,
            "rouge1": (6 / 7 + 1) / 3,
            "rouge2": 1 / 3,
            "wer": (3 + 2) / 8,
            "exact_match": 1 / 3,
        }
    )


@pytest.mark.parametrize("text", ["Привет, большой мир", "你好世界", "नमस्ते दुनिया"])
def test_a_right_answer_in_another_script_scores_in_full(text):
    model = evaluate(pd.DataFrame({"reference": [text], "prediction": [text]}), task="text")
    assert model.values["rouge2"] == 1


QRELS = "q1 0 a 1\nq1 0 b 0\nq1 0 c 2\nq2 0 a 1\n"


@pytest.mark.parametrize(
    "run",
    [
        "q1 Q0 a 1 0.5 x\r\nq1\tQ0\tb\t2\t0.5\tx\r\n\r\nq1 Q0 c 3 1e-1 x\r\n",  # b wins the tie
        "query,doc,rank\nq1,a,2\nq1,b,1\nq1,c,3",
        "qid,docid\nq1,b\nq1,a\nq1,c",
        '{"query_id": "q1", "doc_id": "b", "distance": 0.1}\n{"query_id": "q1", "doc_id": "a", '
        '"distance": 0.2}\n{"query_id": "q1", "doc_id": "c", "distance": 0.3}',
    ],
)
def test_a_ranking_in_any_form_and_a_query_that_it_lacks(run):
    model = evaluate(run, truth=QRELS, configuration=Configuration(top=1))
    assert (model.values["map"], model.values["recip_rank"]) == pytest.approx(
        ((1 / 2 + 2 / 3) / 2, 1 / 2)
    )
    assert (model.missing, model.pass_rate) == (1, 0)


@pytest.mark.parametrize(
    ("model", "files", "words"),
    [
        ("q1 Q0 a 1 0.5 x\nq1 Q0 b 2 0.4\n", {"truth": QRELS}, "row 2"),
        ("q1 Q0 a 1 0.5 x\nq1 Q0 a 2 0.4 x\n", {"truth": QRELS}, "with another value"),
        ("q9 Q0 a 1 0.5 x\n", {"truth": QRELS}, "None of its queries"),
        ("q1 Q0 a 1 0.5 x\n", {}, "no ground truth"),
        ("target,prediction\n1.5,abc", {"task": "regression"}, "cannot use 'abc'"),
        ("id,a,b\n1,2,3", {"task": "regression"}, "--column truth=NAME"),
        ("same,score\nmaybe,0.5\nno,0.1", {"task": "verification"}, "cannot use 'maybe'"),
        ("same,score\n1,0.5\n1,0.1", {}, "no impostor pair"),
        ('labels,prediction\n"[0, 1, 1]",a', {"task": "multilabel"}, "a list of 3 flags"),
        ("labels,prob_a,prob_b\na|b,0.5,7.5", {"task": "multilabel"}, "--score-type logit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(model, files, words):
    assert words in refusal(model, **files)


def test_two_files_that_disagree_on_the_truth_are_refused():
    files = [source(f"target,prediction\n{value},1.5\n2.5,2", "m") for value in (1.5, 9.5)]
    assert "other ground truth" in str(check(*files, task="regression").error)


def test_a_small_loss_in_mae_is_held_to_a_share_of_the_baselines():
    truth = np.random.default_rng(0).normal(size=400)
    error = np.random.default_rng(1).normal(size=400)
    old, *others = (
        pd.DataFrame({"target": truth, "prediction": truth + k * error}) for k in (1, 1.005, 1.02)
    )
    assert [compare(old, new).verdict.outcome for new in others] == ["pass", "fail"]


@pytest.mark.parametrize(
    "write", [tuple, set, np.array, " ".join, lambda each: list(np.array(each))]
)
def test_sets_of_labels_are_read_however_pandas_saved_them(write):
    sets = [["dog", "fish"], ["dog"], ["cat", "dog"], ["fish"], ["cat", "fish"], []]
    table = pd.DataFrame({"id": range(6), "truth": list(map(json.dumps, sets))})
    table["prediction"] = [str(write(each)) for each in sets]
    assert evaluate(table, task="multilabel").values["accuracy"] == 1


def test_the_closest_of_several_references_counts_in_any_script():
    references = [["the cat sat", "a dog ran"], ["привет мир"], ["more plain words"]]
    rows = [{"id": n, "reference": own, "prediction": own[-1]} for n, own in enumerate(references)]
    values = evaluate(rows, task="text").values
    assert (values["rougeL"], values["exact_match"]) == (1, 1)


TWO_QUERIES = "q1 0 a 1\nq2 0 c 1\n"


@pytest.mark.parametrize(
    "run",
    [
        {"q1": {"a": 0.9, "b": 0.1}, "q2": {"c": 1, "d": 2}},
        [{"query": "q1", "docs": ["a", "b"]}, {"query": "q2", "docs": ["d", "c"]}],
        [
            {"qid": q, "doc_ids": d, "scores": [1, 2]}
            for q, d in (("q1", ["b", "a"]), ("q2", ["c", "d"]))
        ],
    ],
)
def test_a_ranking_may_be_nested(run):
    assert evaluate(run, truth=TWO_QUERIES).values["map"] == 0.75


def test_scores_that_contradict_the_ranks_are_warned_of():
    run = "query,doc,rank,score\nq1,a,1,0.1\nq1,b,2,0.9\nq2,c,1,0.2\nq2,d,2,0.8\n"
    assert said(evaluate(run, truth=TWO_QUERIES), "--score-type distance")
