"""Gaps between groups, the rules on them, and the other breakdowns that share their estimates."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy.stats import fisher_exact
from sklearn import metrics as sk
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import gap_trials
from examples import EXAMPLES
from in_process import command
from making import compare, evaluate, said, source
from slicewise import GapLimit, OneOf, Report, Rules, Settings, SlicewiseError, Workspace
from slicewise.core.analysis.breakdown.wording import gaps_in_words
from slicewise.core.model.rules.loosening import loosenings

RANDOM = np.random.default_rng(0)
SIZE = 1500
TRUTH = (RANDOM.random(SIZE) < 0.3) * 1
REGION = RANDOM.choice(["north", "south", "west"], SIZE)
SCORE = np.clip(0.25 + 0.3 * TRUTH + 0.1 * (REGION == "south") + RANDOM.normal(0, 0.2, SIZE), 0, 1)
SCORED = pd.DataFrame({"truth": TRUTH, "score": SCORE.round(4), "region": REGION})
CALLED = (SCORED["score"] >= 0.5) * 1
WEIGHT = RANDOM.lognormal(0, 0.5, SIZE).round(3)
QUICK = Settings(resamples=50)
GROWTH = Rules(gaps=[GapLimit("group", "fpr", growth=0.02)])


def alarms(*, size=2000, missed=100, **rates):
    """A classifier with these false positive rates. A lower rate's alarms are among a higher's."""
    truth = np.arange(size) >= size * 0.75
    place = np.arange(size) / (size * 0.75)
    found = np.arange(size) < size - missed
    table = pd.concat(
        pd.DataFrame(
            {
                "truth": truth * 1,
                "group": name,
                "prediction": np.where(truth, found, place < rate) * 1,
            }
        )
        for name, rate in rates.items()
    )
    return table.iloc[np.random.default_rng(0).permutation(len(table))]


OLD, WIDER = alarms(a=0.10, b=0.22), alarms(a=0.02, b=0.21, missed=50)


def checks_of_gaps(comparison):
    return [check for check in comparison.all_checks if check.kind.startswith("gap")]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_gaps_equal_fairlearn(is_weighted):
    table = SCORED.assign(w=WEIGHT) if is_weighted else SCORED
    model = evaluate(table, settings=QUICK, columns={"weight": "w"} if is_weighted else {})
    oracles = {
        "fpr": fair.false_positive_rate,
        "fnr": fair.false_negative_rate,
        "recall": fair.true_positive_rate,
        "selection_rate": fair.selection_rate,
        "error_rate": sk.zero_one_loss,
        "precision": sk.precision_score,
        "f1": sk.f1_score,
        "roc_auc": sk.roc_auc_score,
    }
    for key, oracle in oracles.items():
        frame = fair.MetricFrame(
            metrics=oracle,
            y_true=TRUTH,
            y_pred=SCORED["score"] if key == "roc_auc" else CALLED,
            sensitive_features=REGION,
            sample_params={"sample_weight": WEIGHT} if is_weighted else {},
        )
        gaps = model.gaps("region", key)
        by_group = gaps.groups.set_index("group")["value"].to_dict()
        assert by_group == pytest.approx(frame.by_group.to_dict(), abs=1e-12)
        assert gaps.widest["value"] == pytest.approx(frame.difference(), abs=1e-12)
        assert gaps.widest["low"] < gaps.widest["value"] < gaps.widest["high"]
    for row in model.gaps("region", "ece").groups.itertuples():
        own = model.calibration(on=OneOf("region", [row.group]))
        assert row.value == pytest.approx(own.ece) and row.low < row.value < row.high


@pytest.mark.long
@pytest.mark.parametrize("task", EXAMPLES)
def test_every_task_has_gaps_in_its_own_metrics(task):
    example = EXAMPLES[task]()
    files = example.baseline, example.candidate
    comparison = compare(*files, **example.files, settings=Settings(resamples=20))
    expected = comparison.candidate.metrics_by_slice("side")
    for metric in comparison.figures:
        gaps = comparison.gaps("side", metric.key)
        assert json.dumps(gaps.to_dict(), allow_nan=False) and gaps_in_words(gaps)
        if metric.key in expected:
            assert np.allclose(gaps.groups["candidate"], expected[metric.key], equal_nan=True)
    assert len(comparison.candidate.slices_on(comparison.primary.key, "side")) == len(expected)


def test_gaps_have_the_intervals_of_statsmodels():
    model = evaluate(SCORED)
    gaps = model.gaps("region")
    counts = CALLED[TRUTH == 0].groupby(REGION[TRUTH == 0]).agg(["sum", "size"])
    for row in gaps.groups.itertuples():
        expected = proportion_confint(*counts.loc[row.group], method="wilson")
        assert (row.low, row.high) == pytest.approx(expected)
    first = gaps.pairs.iloc[0]
    both = *counts.loc[first["higher"]], *counts.loc[first["lower"]]
    expected = confint_proportions_2indep(*both, method="newcomb")
    assert (first["low"], first["high"]) == pytest.approx(expected)

    south = model.slices_on("fpr", "region").iloc[0]
    own, rest = counts.loc["south"].tolist(), counts.drop("south").sum().tolist()
    table = [[hits, size - hits] for hits, size in (own, rest)]
    assert (south["slice"], south["status"]) == ("region = south", "weaker")
    assert south["p_value"] == pytest.approx(fisher_exact(table).pvalue)
    expected = confint_proportions_2indep(*own, *rest, method="newcomb")
    assert (south["gap_low"], south["gap_high"]) == pytest.approx(expected)


def test_slices_are_tested_on_any_metric():
    noisy = np.where(REGION == "west", RANDOM.random(SIZE), SCORE)
    worse = SCORED.assign(score=noisy)
    alone = evaluate(worse, slice_by="region", settings=QUICK).slices_on("roc_auc").iloc[0]
    rest = sk.roc_auc_score(TRUTH[REGION != "west"], noisy[REGION != "west"])
    assert (alone["slice"], alone["status"]) == ("region = west", "weaker")
    assert alone["rest"] == pytest.approx(rest)
    paired = compare(SCORED, worse, slice_by="region").slices_on("brier")
    assert paired.query("status == 'worse'")["slice"].tolist() == ["region = west"]


def test_a_candidate_that_is_better_for_both_groups_fails_a_rule_on_their_gap():
    unruled = compare(OLD, WIDER, slice_by="group")
    assert unruled.verdict.outcome == "pass" and set(unruled.slices["status"]) == {"better"}
    assert said(unruled, "Warning: By group, the gap in false-positive rate between 'b' and 'a'")
    ruled = compare(OLD, WIDER, slice_by="group", rules=GROWTH)
    assert ruled.verdict.outcome == "fail" and "from 12.00 to 19.00 points" in ruled.verdict.reason
    assert ruled.condition_of(ruled.failures[0]) == OneOf("group", ["b"])
    assert "Gaps between groups" in Report(ruled).markdown()


@pytest.mark.parametrize(
    ("candidate", "outcome"),
    [
        (OLD, "pass"),
        (alarms(a=0.10, b=0.15), "pass"),
        (alarms(a=0.08, b=0.22), "undecided"),  # on the bound
        (alarms(a=0.35, b=0.10), "fail"),  # the groups change places
    ],
)
def test_growth_must_be_shown_to_be_within_its_bound(candidate, outcome):
    comparison = compare(OLD, candidate, rules=GROWTH)
    assert [each.outcome for each in checks_of_gaps(comparison)] == [outcome]
    assert (comparison.p_value_of_pass < 0.025) == (outcome == "pass")


def test_a_gap_cannot_grow_unseen_behind_a_wider_one_or_from_none():
    hidden = alarms(a=0.1, b=0.1, c=0.4), alarms(a=0.1, b=0.2, c=0.4)
    comparison = compare(*hidden, rules=GROWTH)
    assert comparison.ruled_gaps[0].widest["change"] == 0
    assert "'b' and 'a' goes from 0.00 to 10.00" in checks_of_gaps(comparison)[0].finding
    assert checks_of_gaps(comparison)[0].outcome == "fail"


def test_few_flips_are_no_evidence_unless_the_suite_is_exact():
    old, new = (alarms(size=60, missed=missed, a=0.1, b=0.2) for missed in (3, 2))
    assert checks_of_gaps(compare(old, new, rules=GROWTH))[0].outcome == "undecided"
    exact = compare(old, new, rules=replace(GROWTH, exact=True))
    assert checks_of_gaps(exact)[0].outcome == "pass"


def test_a_limit_holds_a_first_model_and_no_rule_lapses():
    def outcome(table, *arguments, **bounds):
        rules = Rules(gaps=[GapLimit("group", *arguments, **bounds)])
        check = Workspace().check(inferences={"m": source(table)})
        return Workspace().evaluate_files(check, rules=rules).verdict.outcome

    assert [outcome(OLD, "fpr", most=most) for most in (0.12, 0.119)] == ["pass", "fail"]
    with_a_small_one = pd.concat([OLD, alarms(size=24, missed=0, c=1)])  # it has 18 negatives
    assert outcome(with_a_small_one, "fpr", most=0.15) == "pass"
    for values in (["a", "b", "c"], ["a", "gone"]):
        assert outcome(with_a_small_one, "fpr", most=0.99, values=values) == "undecided"
    assert outcome(alarms(a=0.1), "fpr", most=0.5) == "undecided"
    assert outcome(OLD, "ece", most=0.5) == "undecided"  # it states no probabilities
    for metric, most, words in (("fpr", 5, "Write 5 points as 0.05"), ("fdr", 0.1, "no metric")):
        with pytest.raises(SlicewiseError, match=words):
            outcome(OLD, metric, most=most)


def test_a_candidate_cannot_escape_by_making_a_metric_undefined():
    silent = OLD.assign(prediction=OLD["prediction"] * (OLD["group"] == "a"))
    rules = Rules(gaps=[GapLimit("group", "precision", most=0.9, growth=0.9)])
    found = checks_of_gaps(compare(OLD, silent, rules=rules))
    assert [each.outcome for each in found] == ["undecided"] * 2


def test_a_group_is_never_passed_over_unsaid():
    small = alarms(size=24, missed=0, c=0.5)
    assert said(compare(*[pd.concat([OLD, small])] * 2, rules=GROWTH), "does not count 'c'")
    old, new = (alarms(size=400, missed=0, a=0.1, b=0.1, c=rate) for rate in (0.1, 0.5))
    heavy = np.where((old["group"] == "c") & (old.index == 299), 1000, 1)
    files = old.assign(w=heavy), new.assign(w=heavy)
    weighted = compare(*files, rules=GROWTH, columns={"weight": "w"})
    assert checks_of_gaps(weighted)[0].outcome == "undecided"


def test_rankings_and_recipes_hold_the_rule():
    def verdicts(files, **options):
        check = Workspace().check(inferences={n: source(f, n) for n, f in files.items()})
        ranking = Workspace().rank_files(check, baseline="old", rules=GROWTH, **options)
        return {name: verdict.outcome for name, verdict in ranking.verdicts.items()}

    fair = alarms(a=0.05, b=0.12)
    assert verdicts({"old": OLD, "wider": WIDER, "fair": fair}) == {"wider": "fail", "fair": "pass"}
    # Alone this one only just passes, so among several candidates that may be luck.
    close = {"close": alarms(a=0.086, b=0.218)}
    assert verdicts({"old": OLD, **close}) == {"close": "pass"}
    others = dict.fromkeys("abcdefgh", WIDER)
    assert verdicts({"old": OLD, **close, **others})["close"] == "undecided"
    for seeds, outcome in (
        ([WIDER, alarms(a=0.021, b=0.21, missed=50)], "fail"),
        ([fair, WIDER], "undecided"),
        ([fair, alarms(a=0.051, b=0.12)], "pass"),
    ):
        files = {"old": OLD} | {f"new {at}": each for at, each in enumerate(seeds)}
        assert verdicts(files, recipes={"new": "new *"}) == {"new": outcome}


def test_rules_on_gaps_are_read_written_and_kept_from_loosening():
    rule = GapLimit("race", "fpr", most=0.2, growth=0, values=["a", "b"])
    rules = Rules(gaps=[rule])
    assert Rules.load(source(rules.to_toml())).gaps == (rule,)
    looser = [{"most": 0.3}, {"growth": None}, {"values": []}, {"column": "sex"}, {"metric": "fnr"}]
    for change in looser:
        assert loosenings(rules, Rules(gaps=[replace(rule, **change)]), primary=["accuracy"])
    stricter = replace(rule, most=0.1, values=["a", "b", "c"])
    assert not loosenings(rules, Rules(gaps=[stricter]), primary=["accuracy"])
    with pytest.raises(SlicewiseError, match="needs a most, a growth or both"):
        Rules.load(source('[[gaps]]\ncolumn = "race"\nmetric = "fpr"'))


@pytest.mark.long
def test_the_interval_of_a_gaps_change_covers():
    rates = gap_trials.rates_in(gap_trials.Setting((0.1, 0.22), (0.06, 0.25)), 200)
    assert 0.91 <= rates["covers"] <= 0.99 and max(rates["fails"], rates["passes"]) <= 0.06


def test_outcome_rates_follow_a_raw_score():
    table = SCORED.assign(score=np.ceil(SCORE * 10))
    model = evaluate(table, score_type="raw")
    rates = model.outcome_rates("region").set_index(["group", "score_lo"])
    expected = table.groupby(["region", "score"])["truth"].mean()
    assert rates["rate"].drop("All samples").to_dict() == pytest.approx(expected.to_dict())
    assert model.has_raw_scores and model.calibration() is None
    binned = evaluate(SCORED.assign(score=SCORE * 900), score_type="raw").outcome_rates(bins=5)
    assert binned["count"].tolist() == [SIZE / 5] * 5


@pytest.mark.long
def test_the_shell_and_the_report_have_every_breakdown(tmp_path):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(SIZE) % 90, unit="D")
    table = SCORED.assign(score=SCORE * 10, day=days.strftime("%d %b %Y"))
    table.to_csv(file := tmp_path / "m.csv", index=False)
    options = ["--score-type", "raw", "--threshold", 5, "--resamples", 20, "--slice-by", "region"]
    options += ["--gap", "region,recall", "--over-time", "day.month,selection_rate"]
    options += ["--slice-metric", "fpr", "--outcome-rates", "region"]
    found = json.loads(command("evaluate", file, *options, "--json")[1])
    by_month = (table["score"] >= 5).groupby(days.strftime("%Y-%m")).mean().to_dict()
    assert {each["period"]: each["value"] for each in found["over_time"]["periods"]} == by_month
    assert found["gaps"][0]["metric"] == "recall" and len(found["gaps"][0]["pairs"]) == 3
    assert found["slices_on"]["slices"][0]["slice"] == "region = south"
    assert {each["group"] for each in found["outcome_rates"]} == {"All samples", *REGION}
    code, printed = command("compare", file, file, *options, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    for words in ("The gap in recall by region stays at", "Selection rate by month of day"):
        assert code == 0 and words in printed and words in page
    assert "outcome rate at each" in page and "False-positive rate by slice" in page
    assert command("evaluate", file, *options[:2], "--gap", "nowhere")[0] == 2


@pytest.mark.parametrize(("a", "b", "is_warned"), [(0.14, 0.22, True), (0.10, 0.15, False)])
def test_a_gap_that_narrows_as_the_better_group_gets_worse_is_warned_of(a, b, is_warned):
    comparison = compare(OLD, alarms(a=a, b=b), rules=GROWTH, settings=QUICK)
    words = "narrower, but 'a', where the baseline did best, got worse: from 10.00% to 14."
    assert any(words in note for note in comparison.notes) == is_warned
    assert (words in gaps_in_words(comparison.gaps("group"))) == is_warned


@pytest.mark.parametrize(("name", "is_searched"), [("risk_score", False), ("amount", True)])
def test_a_comparison_does_not_search_a_copy_of_a_score(name, is_searched):
    old = SCORED.assign(
        **{name: SCORED["score"] * 100, "score_text": CALLED.map(["Lo", "Hi"].__getitem__)}
    )
    new = old.assign(score=SCORED["score"] ** 1.1)
    columns = {"score": "score"}
    searched = compare(old, new, settings=QUICK, columns=columns).discover().attributes
    assert "score_text" not in searched and (name in searched) == is_searched


def test_nor_bands_of_a_score_that_cut_across_its_threshold():
    bands = np.where(SCORED["score"] < SCORED["score"].quantile(0.9), "Low", "High")
    old = SCORED.assign(score_text=bands)
    new = old.assign(score=SCORED["score"] ** 1.1)
    comparison = compare(old, new, settings=QUICK, columns={"score": "score"})
    assert "score_text" not in comparison.discover().attributes
