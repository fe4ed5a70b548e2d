"""Scores from any judge: tables of them, repeats, small sets and people's marks."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from in_process import command
from making import answers, check, compare, evaluate, flipping, refusal, said, source
from score_trials import corrected_covers, coverage_with_repeats, judged_pairs
from scored import marked, repeated
from slicewise import Configuration, Report, Rules, Settings, SlicewiseError, Workspace
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.intake.file_roles import uploads_in
from slicewise.core.model.conditions import Listed
from slicewise.core.model.rules import Limit, Margin
from slicewise.core.stats.scored_changes import BoundedChange, CorrectedChange

RANDOM = Configuration(human_marks="random")
ALL = np.ones(500, dtype=bool)


def compared(old, new, configuration=None, rules=None, **settings):
    how = {"configuration": configuration, "rules": rules}
    settings = Settings(resamples=100, **settings)
    return Workspace().compare_files(check(old, new), settings=settings, **how)


def doubt_keys(result):
    return {each.note.key for each in result.doubts}


# Guessing and reading


def test_a_files_own_pass_mark_decides_even_beside_a_reference():
    reference = [f"She has {at} boxes, so the answer is {at + 7}." for at in range(100)]
    old = marked(np.arange(100) < 75, reference=reference, output="There are some eggs.")
    new = marked(np.arange(100) < 34, reference=reference, output=reference)
    result = compare(old.drop(columns="question"), new.drop(columns="question"))
    assert (result.task, result.change.metric, result.verdict.outcome) == (
        "scores",
        "passed",
        "fail",
    )
    assert "no score 'passed'" in str(check(old, new.drop(columns="passed")).error)


def test_a_classifiers_column_of_outcomes_leaves_it_a_classifier():
    passes = np.arange(60) % 4 > 0
    assert evaluate(answers(passes, correct=passes)).task == "classification"


def test_a_classifiers_probability_for_a_response_is_no_judges_score():
    labels = np.arange(60) % 2
    table = pd.DataFrame({"id": range(60), "response": "You are very kind", "score": labels * 0.8})
    assert evaluate(table.assign(label=labels)).task == "classification"
    assert evaluate(table, truth=table[["id"]].assign(label=labels)).task == "classification"
    assert evaluate(table).task == "scores"


def test_a_score_beside_a_reference_is_a_rating_or_is_asked_about():
    texts = [f"So the answer is {at}" for at in range(40)]
    table = pd.DataFrame({"reference": texts, "output": texts[::-1]})
    assert evaluate(table.assign(score=[1, 3, 4, 5] * 10)).task == "scores"
    assert "'score' may be a judge's" in refusal(table.assign(score=np.linspace(0, 1, 40)))
    assert evaluate(table.assign(score=np.linspace(-9, -1, 40))).task == "text"


def test_a_bare_score_is_asked_about():
    table = pd.DataFrame({"id": range(4), "score": [0.1, 0.9, 0.8, 0.6]})
    assert "--task scores" in refusal(table) and "--truth" in refusal(table)
    assert evaluate(table, task="scores").values == {"score": pytest.approx(0.6)}


@pytest.mark.parametrize(
    "marks", ["true false true", "Yes no YES", "C I C", "1 0 1", "pass fail pass", "C P P"]
)
def test_marks_in_any_spelling(marks):
    table = pd.DataFrame({"grade" if "P" in marks else "correct": marks.split()})
    assert list(evaluate(table).values.values()) == [pytest.approx(2 / 3)]


def test_a_word_that_is_no_mark_is_refused_by_its_row():
    assert "row 21, column 'passed': cannot use 'maybe'" in refusal(marked([True] * 19 + ["maybe"]))


def test_a_score_or_a_latency_is_not_misread_in_silence():
    assert doubt_keys(evaluate(marked(ALL[:4], score="4/5"))) == {"unread-score"}
    assert "separate thousands" in refusal("id;passed;latency_ms\n1;true;870\n2;true;1.395\n")


def test_other_columns_are_metadata_unless_they_differ_between_models():
    tables = [marked(ALL[:9], topic=[*"abc"] * 3, finish=name, level=3) for name in "xy"]
    dataset = check(*tables).accepted().dataset
    assert list(dataset.metadata) == ["question", "topic", "level"]


def test_one_table_holds_many_models_in_rows_or_in_columns(tmp_path):
    passes = {f"v{at}": np.arange(40) < 10 * at for at in (1, 2, 3)}
    rows = pd.concat(marked(own, name, model=name) for name, own in passes.items())
    wide = pd.DataFrame({f"passed_{name}": own for name, own in passes.items()})
    for table in (rows, rows.drop(columns="id"), rows[["model", "passed"]], wide):
        table.to_csv(tmp_path / "all.csv", index=False)
        ranked = json.loads(command("rank", tmp_path / "all.csv", "--json")[1])
        found = [(each["model"], each["value"]) for each in ranked["models"]]
        assert found == [("v3", 0.75), ("v2", 0.5), ("v1", 0.25)] and ranked["metric"] == "passed"


def test_a_seed_is_a_training_seed_and_few_flips_between_recipes_make_no_pass():
    tables = (
        marked(np.arange(100) >= lost, name, model=name, seed=seed)
        for name, lost in (("old", 12), ("new", 10))
        for seed in (1, 2)
    )
    checked = Workspace().check(inferences=uploads_in(source(pd.concat(tables))))
    ranking = Workspace().rank_files(checked, baseline="old")
    assert ranking.models["seeds"].tolist() == [2, 2]
    assert ranking.verdict_of("new").outcome == "undecided"


def test_the_user_says_which_way_is_better_and_what_passes():
    old, new = (
        marked(ALL, rating=np.resize(own, 500)).drop(columns="passed")
        for own in ([1, 3, 5], [1, 2, 5])
    )
    assert compared(old, new).verdict.outcome == "fail"
    result = compared(old, new, Configuration(better="lower", pass_score=2))
    assert (result.verdict.outcome, result.flips.fixed) == ("pass", 167)
    with pytest.raises(SlicewiseError, match="--better rating=lower"):
        compared(old.assign(passed=True), new.assign(passed=True), Configuration(better="lower"))


def test_latency_has_a_percentile_and_takes_margins_and_limits():
    slow = np.random.default_rng(0).gamma(3, 100, 500).round(2)
    old, new = marked(ALL, "a", latency_ms=slow), marked(ALL, "b", latency_ms=1.5 * slow)
    result = compared(old, new)
    tail = np.quantile(slow, 0.95, method="inverted_cdf")
    assert result.baseline.values["latency_ms_p95"] == tail and result.verdict.outcome == "pass"
    for rules in (
        Rules(margins=[Margin("latency_ms_p95", 0.2)]),
        Rules(limits=[Limit("latency_ms_p95", most=tail)]),
    ):
        assert compared(old, new, rules=rules).verdict.outcome == "fail"
        hiding = new.assign(latency_ms=old["latency_ms"].where(slow < 200))
        assert compared(old, hiding, rules=rules).verdict.outcome == "undecided"


def test_the_chosen_metric_decides_the_flips_and_the_others_are_safeguards():
    old, new = marked(ALL, "a", toxic=False), marked(ALL, "b", toxic=np.arange(500) % 5 == 0)
    result = compared(old, new)
    assert (result.flips.broken, result.failures[0].metric) == (0, "toxic")
    assert compared(old, new, metric="toxic").flips.broken == 100
    assert doubt_keys(compared(old, new.drop(columns="toxic"))) == {"lacking-score"}


# No pass for a worse model


@pytest.mark.parametrize(
    ("change", "key"),
    [
        (lambda t: t.assign(question=t["question"][::-1].to_numpy()), "other-questions"),
        (lambda t: t.assign(reference="other"), "other-questions"),
        (lambda t: t.assign(judge="lenient"), "other-judge"),
        (lambda t: t.assign(score=t["score"] * 100), "scale"),
        (lambda t: pd.concat([t, t.head(3).assign(score=np.nan)]), "unscored-repeats"),
    ],
)
def test_scores_that_are_not_comparable_are_in_doubt(change, key):
    scores = np.linspace(0.2, 0.9, 500)
    old = marked(ALL, reference="this", judge="strict", score=scores, reason="So").drop(
        columns="passed"
    )
    new = old.assign(output="b says so")
    assert compared(old, new).verdict.outcome == "pass"
    result = compared(old, change(new))
    assert (result.verdict.outcome, doubt_keys(result)) == ("undecided", {key})
    assert compared(old, change(new), confirm=[key]).verdict.outcome == "pass"


def test_samples_that_either_model_lacks_block_a_pass():
    whole, lost = marked(np.ones(900, dtype=bool)), np.arange(900) < 50
    for part in (
        whole[~lost],
        whole.assign(passed=whole["passed"].mask(lost)),
        whole.assign(passed=~lost, error=np.where(lost, "Rate limit", "")),
    ):
        for result in (compared(whole, part), compared(part, whole)):
            assert (result.missing, result.verdict.outcome) == (50, "undecided")


def test_a_model_cannot_win_a_ranking_by_lacking_the_chosen_score():
    hard = np.arange(500) % 2 == 0
    files = marked(ALL, f1=~hard * 1.0), marked(ALL, f1=np.where(hard, np.nan, 1))
    ranking = Workspace().rank_files(check(*files), settings=Settings(metric="f1"))
    assert ranking.best == "baseline" and "incomplete" in ranking.models["not_ranked"][1]


def test_equal_marks_are_not_identical_answers():
    table = pd.DataFrame({"id": range(30), "passed": True})
    result = compared(table, table)
    assert result.verdict.outcome == "undecided"
    assert (result.outlook.ruled_out, result.outlook.more_samples) == (0.114, 351)
    assert "A loss of over 11.4 points is ruled out." in result.verdict.reason


@pytest.mark.parametrize("top", [1, 10])
def test_a_few_small_gains_do_not_rule_out_a_rare_large_loss(top):
    tenths = [8] * 29 + [1], [9] * 4 + [8] * 25 + [1]
    old, new = (marked(ALL[:30], score=np.multiply(own, top) / 10) for own in tenths)
    assert compared(old, new, metric="score", margin=0.05).verdict.outcome == "undecided"


def test_marks_get_the_interval_that_a_classifier_gets():
    old, new = flipping(both=80, broken=3, fixed=6, neither=11)
    ours, theirs = (
        compared(marked(old), marked(new)).change,
        compare(answers(old), answers(new)).change,
    )
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


# Repeats


def test_repeats_are_one_sample_and_flaky_ones_are_apart():
    old = np.array([[1, 1, 1]] * 27 + [[0, 0, 0]] * 3)
    new = np.array([[0, 0, 0]] * 2 + [[1, 0, 0]] * 3 + [[1, 1, 0]] + [[1, 1, 1]] * 24)
    result = compared(repeated(old), repeated(new, "b"))
    flips, kinds = result.flips, Gallery(result).items["kind"].value_counts()
    assert (flips.units, flips.broken, flips.fixed, flips.flaky, flips.both_fail) == (
        30,
        2,
        3,
        4,
        0,
    )
    assert (len(result.broken()), len(result.flaky()), kinds["Broken"], kinds["Flaky"]) == (
        2,
        4,
        2,
        4,
    )
    test = BoundedChange.of(
        (new - old).mean(axis=1), np.arange(30), np.ones(30), collapse=-new.mean()
    )
    assert (result.change.low, result.change.high) == pytest.approx(test.interval())
    must = Rules(must_pass={"Mostly right": Listed(["5"])})
    assert compared(repeated(old), repeated(new), rules=must).verdict.outcome == "fail"


def test_repeats_under_ids_of_their_own_are_not_taken_for_samples():
    table = repeated(np.ones((10, 50))).assign(id=range(500))
    assert evaluate(table).samples == 10
    assert "numbers repeats" in refusal(table.drop(columns="question"))
    assert "another question" in refusal(marked(ALL[:4], id=[1, 2, 1, 2]))


def test_intervals_with_repeats_cover():
    assert 0.93 <= coverage_with_repeats(np.random.default_rng(0), 100, 5, 0.5, 800) <= 0.97


def test_the_repeats_that_are_advised_settle_it():
    def run(repeats):
        rng = np.random.default_rng(0)
        wins = (np.arange(repeats * 200).reshape(200, repeats) * 0.618 % 1 for _ in range(2))
        old, new = (rng.permuted(w, axis=None) < p for w, p in zip(wins, (0.5, 0.53), strict=True))
        return compared(repeated(old), repeated(new, "b"))

    result = run(2)
    assert result.verdict.outcome == "undecided" and result.outlook.repeats > 2
    assert f"About {result.outlook.repeats} repeats" in result.verdict.reason
    assert run(2 * result.outlook.repeats).verdict.outcome == "pass"


def test_repeats_are_not_advised_where_samples_differ():
    old, new = (np.tile(each[:, None], 3) for each in flipping(both=80, broken=9, fixed=11))
    outlook = compared(repeated(old), repeated(new, "b")).outlook
    assert outlook.repeats is None and outlook.more_samples and "More repeats" in outlook.summary


# People's marks


def flattered():
    """The judge passes half of the candidate's wrong answers, and so sees a gain in a loss."""
    rng = np.random.default_rng(0)
    old, new, is_marked = rng.random(800) < 0.8, rng.random(800) < 0.65, rng.random(800) < 0.4
    judged = new | (rng.random(800) < 0.7)
    return [
        marked(scores, name, human=np.where(is_marked, people, np.nan))
        for name, scores, people in (("a", old, old), ("b", judged, new))
    ]


def test_only_random_marks_correct_the_verdict():
    old, new = flattered()
    plain, corrected = compared(old, new), compared(old, new, RANDOM)
    assert plain.verdict.outcome == "pass" and said(plain, "may flatter the candidate")
    assert corrected.verdict.outcome == "fail" and "corrected for" in corrected.verdict.reason
    assert not plain.judge.is_used and corrected.judge.judged == plain.change
    for part in ("baseline", "candidate", "value", "low", "high"):
        assert getattr(plain.judge.corrected, part) == pytest.approx(
            getattr(corrected.change, part)
        )
    both = new.dropna()
    assert plain.judge.candidate.kappa == pytest.approx(
        cohen_kappa_score(both["passed"], both["human"])
    )
    assert plain.judge.candidate.too_lenient == (both["passed"] > both["human"]).sum()
    assert json.loads(json.dumps(corrected.to_dict()))["judge"]["is_used"]
    assert "Can the judge be trusted?" in Report(corrected).html()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(human=t["human"].where(t["id"] < 20)),
        lambda t: t.assign(human=1 - t["human"]),
        lambda t: t.assign(human=1 + 4 * t["human"]),
        lambda t: t.drop(columns="human"),
    ],
)
def test_marks_that_cannot_correct_the_judge_make_no_pass(change):
    assert compared(*map(change, flattered()), RANDOM).verdict.outcome == "undecided"


def test_the_correction_equals_ppi_python():
    old, new = flattered()
    scores, marks = ([t[name].to_numpy(float) for t in (old, new)] for name in ("passed", "human"))
    test = CorrectedChange.of(scores, marks, np.arange(800), np.ones(800))
    # From ppi_mean_ci of ppi-python 0.2.3 on the paired differences, with lam the unmarked share.
    low, high = -0.222043781183, -0.108770339855
    assert test.value == pytest.approx((low + high) / 2, abs=1e-9)
    assert 1 <= np.ptp(test.interval()) / (high - low) < 1.04


@pytest.mark.parametrize("judge", ["GPT-4", "Gemma-2B"])  # the second passes nearly everything
def test_a_quarter_of_the_marks_covers_the_fully_marked_change(data, judge):
    table, rng = pd.read_csv(next(data.glob("judges-triviaqa/*.csv"))), np.random.default_rng(0)
    covered = [
        corrected_covers(rng, *pair, same_samples=bool(draw % 2))
        for pair in judged_pairs(table, judge)
        for draw in range(20)
    ]
    assert len(covered) == 720 and np.mean(covered) >= 0.93


# Stored


def test_the_shell_stores_scores_and_holds_the_next_model_to_them(tmp_path):
    files = [tmp_path / f"{name}.csv" for name in ("old", "new")]
    for file, table in zip(files, flattered(), strict=True):
        table.assign(cost=0.01).to_csv(file, index=False)
    (rules := tmp_path / "rules.toml").write_text(
        Rules(limits=[Limit("cost_p95", most=1)]).to_toml()
    )
    saving = "--save", "--dataset", "QA", "--rules", rules
    code, printed = command("compare", *files, *saving, "--human-marks", "random", "--gate")
    assert code == 1 and "Too lenient" in printed
    assert command("compare", "run:1", "run:2", "--gate")[0] == 1
    assert command("compare", "run:1", files[1], "--gate")[0] == 1
    assert "Pass rate" in command("runs")[1]
