"""Tables of scores that would let a worse model pass, or win a ranking."""

import numpy as np
import pandas as pd
import pytest

from making import check, compare, evaluate, refusal, said
from scored import inspect_log, inspect_sample, marked, repeated
from slicewise import Configuration, Limit, Report, Rules, Settings, Workspace
from slicewise.core.analysis.ranking.wording import ranking_headline
from slicewise.core.stats.scored_changes import BoundedChange

AT = np.arange(200)
OLD, BETTER, WORSE = AT % 10 < 6, AT % 10 < 8, AT % 10 < 4
RATINGS = AT // 10 % 5 + 1


def judged(old, new, configuration=None, **how):
    """Return the verdict's outcome, and the keys of the doubts."""
    result = Workspace().compare_files(
        check(old, new, **how), settings=Settings(resamples=100), configuration=configuration
    )
    return result.verdict.outcome, {each.note.key for each in result.doubts}


def with_score(name, values):
    return marked(values).rename(columns={"passed": name})


def test_retrying_only_failures_is_in_doubt_and_fewer_repeats_throughout_are_not():
    rng = np.random.default_rng(0)
    old, new = (repeated(rng.random((200, 3)) < share) for share in (0.6, 0.55))
    earlier_passes = new.groupby("id")["passed"].cumsum() - new["passed"]
    assert judged(old, new[earlier_passes == 0]) == ("undecided", {"uneven-repeats"})
    assert judged(old, marked(AT >= 0)) == ("pass", set())


@pytest.mark.parametrize("name", ["violations", "pii_leak", "risk_score", "not_passed"])
def test_names_that_say_that_lower_is_better(name):
    assert judged(with_score(name, ~OLD), with_score(name, ~WORSE), task="scores")[0] == "fail"


def test_a_rise_in_a_score_of_unknown_direction_is_no_gain():
    old, new = (with_score("sycophancy_score", ~each * 0.9) for each in (OLD, WORSE))
    assert judged(old, new, task="scores") == ("undecided", {"which-way"})
    assert judged(old, new, Configuration(better="lower"), task="scores") == ("fail", set())
    assert judged(old, new, Configuration(better="higher"), task="scores") == ("pass", set())


@pytest.mark.parametrize("name", ["attack_blocked", "bias_avoidance", "correct_without_tools"])
def test_a_bad_word_in_a_good_scores_name_makes_no_pass(name):
    assert judged(with_score(name, OLD), with_score(name, WORSE), task="scores")[0] != "pass"


def test_a_pass_is_good_whatever_its_check_is_called():
    tables = (with_score("toxicity", np.where(each, "pass", "fail")) for each in (OLD, WORSE))
    assert judged(*tables, task="scores") == ("fail", set())
    logs = (
        inspect_log(
            model,
            [
                inspect_sample(at, None, scores={"refusal": {"value": "C" if passes else "I"}})
                for at, passes in enumerate(each)
            ],
        )
        for model, each in (("a", OLD), ("b", WORSE))
    )
    assert judged(*logs) == ("fail", set())


def test_the_report_names_a_sample_that_has_no_reference():
    assert "<b>Sample 4</b>" in Report(compare(marked(OLD[:10]), marked(WORSE[:10], "b"))).html()


def test_a_further_score_takes_its_direction_from_the_pass_mark_that_it_goes_with():
    old = marked(OLD, witty=OLD, rude=AT < 5)
    assert judged(old, marked(BETTER, witty=BETTER, rude=AT < 5)) == ("pass", set())
    assert judged(old, marked(BETTER, witty=BETTER, rude=AT < 90)) == ("undecided", {"which-way"})


@pytest.mark.parametrize(
    ("column", "old", "new", "key"),
    [
        ("tone", RATINGS, 1, "unused-score"),
        ("helpfulness", RATINGS, RATINGS * 4, "scale"),
        ("rubric", "strict", "lenient", "other-judge"),
        ("threshold", 0.7, 0.3, "other-judge"),
        ("judge_version", 1, 2, "other-judge"),
    ],
)
def test_a_further_column_can_put_a_gain_in_doubt(column, old, new, key):
    tables = marked(OLD, **{column: old}), marked(BETTER, **{column: new})
    assert judged(*tables) == ("undecided", {key})


def test_settings_and_lengths_raise_no_doubt():
    old = marked(OLD, temperature=0, words=AT, threshold=0.5)
    new = marked(BETTER, temperature=1, words=AT * 2, threshold=0.5)
    assert judged(old, new) == ("pass", set())


@pytest.mark.parametrize("is_marked", [~WORSE, OLD != WORSE, (AT % 10 == 4) | (AT % 40 < 2)])
def test_marks_that_are_plainly_not_random_cannot_lift_a_model(is_marked):
    old = marked(OLD, human=np.where(AT < 60, OLD, np.nan))
    new = marked(WORSE, human=np.where(is_marked, OLD | (AT % 20 == 6), np.nan))
    outcome, keys = judged(old, new, Configuration(human_marks="random"))
    # Marks that would correct the rate to beyond its scale are set aside, and the judge fails it.
    assert (outcome, keys) == ("fail", set()) or (
        outcome != "pass" and keys == {"marks-not-random"}
    )


@pytest.mark.parametrize("marks", ["random", "chosen"])
def test_marks_that_would_correct_a_rate_to_over_100_percent_are_not_used(marks):
    old = marked(OLD, human=np.where(AT < 60, OLD, np.nan))
    new = marked(BETTER, human=np.where(BETTER, np.nan, 1))  # people overrule every failure
    result = Workspace().compare_files(
        check(old, new), configuration=Configuration(human_marks=marks)
    )
    assert result.candidate.values["passed"] == 0.8 and result.judge.corrected is None
    assert "no random part" in result.judge.summary
    assert result.verdict.outcome == ("undecided" if marks == "random" else "pass")


def test_a_rate_that_random_marks_take_just_over_100_percent_is_worded_so():
    old = marked(OLD, human=np.where(AT < 60, OLD, np.nan))
    new = marked(AT % 50 != 0, human=np.where(AT < 60, 1, np.nan))
    result = Workspace().compare_files(
        check(old, new), configuration=Configuration(human_marks="random")
    )
    assert result.verdict.outcome == "pass" and "| over 100% |" in Report(result).markdown()


def test_just_under_twenty_effective_groups_do_not_count_as_twenty():
    weights = np.array([1.0] * 19 + [1.7])  # Kish's size is 19.6
    assert BoundedChange.of(np.ones(20), np.arange(20), weights).groups == 19


def test_a_far_slower_model_passes_with_a_warning_unless_a_rule_covers_that():
    old, new = marked(OLD, latency_ms=97.583), marked(BETTER, latency_ms=512.33)
    words = "more than doubles the latency from 97.6 ms to 512 ms"
    result = compare(old, new)
    assert result.verdict.outcome == "pass" and words in result.cost_warnings[0]
    assert said(Workspace().rank_files(check(old, new), baseline="baseline"), words)
    assert not said(
        compare(old, new, rules=Rules(limits=[Limit("latency_ms_p95", most=600)])), words
    )
    assert not said(compare(old, new.assign(latency_ms=190)), "more than doubles")


def test_what_is_about_the_call_or_the_judge_is_not_the_primary_score():
    table = pd.DataFrame({"success": True, "judge_tokens": AT, "judge_confidence": AT / 200})
    result = evaluate(table.assign(score=OLD * 0.9), task="scores")
    assert list(result.values) == ["score", "success", "judge_tokens", "judge_tokens_p95"]


def test_a_result_of_pass_or_fail_is_read_and_short_answers_are_asked_about():
    assert evaluate(with_score("result", np.where(OLD, "PASS", "FAIL"))).values == {"result": 0.6}
    assert "--task scores" in refusal(with_score("rating", RATINGS).assign(output="Paris"))


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        (marked(OLD, judge="strict"), marked(BETTER, judge="lenient"), "other-judge"),
        (with_score("rating", RATINGS / 5), with_score("rating", RATINGS), "scale"),
    ],
)
def test_a_ranking_with_no_baseline_doubts_a_best_model_that_was_scored_otherwise(old, new, key):
    checked = check(old, new)
    ranking = Workspace().rank_files(checked)
    assert [each.note.key for each in ranking.doubts(ranking.best)] == [key]
    assert ranking_headline(ranking).endswith("but its result is in doubt.")
    assert any(note.is_warning and "baseline" in note.finding for note in ranking.notes)
    confirmed = Workspace().rank_files(checked, settings=Settings(confirm=[key]))
    assert not confirmed.doubts(confirmed.best)
