"""Rankings of files: the order, the ties, the verdicts and the matrix."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from contenders import Animals
from making import source
from slicewise import Report, Rules, Settings, SlicewiseError, Workspace
from slicewise.core.stats.pareto import on_pareto_front


def ranked(animals, models, **options):
    return Workspace().rank_files(animals.check(models), **options)


@pytest.fixture(scope="module")
def five():
    animals = Animals()
    models = animals.five()
    return animals, models, ranked(animals, models, baseline="v1", slice_by=["weather"])


def test_values_and_intervals_match_the_oracles(five):
    animals, models, ranking = five
    table = ranking.models.set_index("model")
    assert table["value"].is_monotonic_decreasing and table["rank"].tolist() == [1, 2, 3, 4, 5]
    for name, model in models.items():
        passes = animals.passes(model)
        expected = proportion_confint(passes.sum(), len(passes), method="wilson")
        assert table.loc[name, ["value", "low", "high"]].tolist() == pytest.approx(
            [passes.mean(), *expected]
        )
        f1 = f1_score(animals.truth["label"], model["prediction"], average="macro")
        assert ranking.value(name, "macro_f1") == pytest.approx(f1)


@pytest.mark.parametrize("seed", range(6))
def test_ties_are_those_of_mcnemar_with_holm_over_all_pairs(seed):
    animals = Animals(2000, seed)
    models = {f"m{at}": animals.model(0.9 - 0.004 * at) for at in range(7)}
    ranking, passes = ranked(animals, models), {n: animals.passes(m) for n, m in models.items()}
    pairs = list(combinations(ranking.models["model"], 2))
    p_values = [mcnemar(pd.crosstab(passes[a], passes[b]), exact=True).pvalue for a, b in pairs]
    corrected = dict(zip(pairs, multipletests(p_values, method="holm")[1], strict=True))
    others = ranking.models["model"][1:]
    clear = {n: p for n in others if not 0.03 < (p := corrected[ranking.best, n]) < 0.08}
    assert {n: n in ranking.tied for n in clear} == {n: p > 0.05 for n, p in clear.items()}
    assert 1 <= len(ranking.tied) < len(models)


def test_a_gap_that_one_test_would_show_is_a_tie_among_many_models():
    animals = Animals(1000)
    best = np.arange(1000) < 900
    behind = np.arange(1000) < 890  # ten flips, all one way: p = 0.002
    two = {"best": animals.answering(best), "behind": animals.answering(behind)}
    assert ranked(animals, two).tied == ["best"]
    copies = {f"copy {at}": animals.answering(behind) for at in range(8)}
    assert "behind" in ranked(animals, two | copies).tied


def test_the_matrix_is_what_each_comparison_shows(five):
    animals, models, ranking = five
    cells = ranking.matrix().set_index(["model", "slice"])
    assert cells.index[0] == ("v1", "All samples") and cells.loc["v1", "change"].isna().all()
    for name in ("v2", "v3", "v5"):
        pair = animals.check({"v1": models["v1"], name: models[name]})
        comparison = Workspace().compare_files(pair, slice_by=["weather"])
        expected = comparison.slices.set_index("slice").rename(columns={"candidate": "value"})
        columns = ["samples", "value", "change", "low", "high", "status"]
        own = cells.loc[name].loc[expected.index, columns]
        pd.testing.assert_frame_equal(own, expected[columns], check_dtype=False)
        assert ranking.verdict_of(name) == comparison.verdict
    in_snow = animals.passes(models["v3"])[animals.is_snow].mean()
    assert cells.loc[("v3", "weather = snow"), ["value", "status"]].tolist() == [in_snow, "worse"]


def test_a_model_that_is_tied_with_the_best_can_fail(five):
    ranking = five[2]
    outcomes = {name: each.outcome for name, each in ranking.verdicts.items()}
    assert outcomes == {"v2": "pass", "v3": "fail", "v4": "pass", "v5": "fail"}
    assert "v3" in ranking.tied and ranking.verdict_of("v1") is None


def test_the_matrix_takes_any_metric_and_any_column(five):
    animals, models, ranking = five
    cells = ranking.matrix("macro_f1", slice_by=["label"]).set_index(["model", "slice"])
    assert cells.loc["v5"].index.tolist() == [
        "All samples",
        *(f"label = {c}" for c in ("cat", "dog", "fox")),
    ]
    old, new = (
        f1_score(animals.truth["label"], models[n]["prediction"], average="macro")
        for n in ("v1", "v5")
    )
    whole = cells.loc["v5", "All samples"]
    assert (whole["change"], whole["status"]) == (pytest.approx(new - old), "worse")
    untested = ranking.matrix("macro_f1", slice_by=["label"], tested=False)
    assert untested["status"].isna().all()
    assert untested["change"].tolist() == pytest.approx(cells["change"].tolist(), nan_ok=True)


def test_a_narrow_pass_does_not_hold_among_many_candidates():
    animals, place = Animals(2000), np.arange(2000)
    old = place < 1700
    narrow = (place >= 40) & (place < 1740)  # 40 broken and 40 fixed
    models = {"old": animals.answering(old), "narrow": animals.answering(narrow)}
    assert ranked(animals, models, baseline="old").verdict_of("narrow").outcome == "pass"
    others = {
        f"other {at}": animals.answering(np.roll(old, 60 + at) & (place < 1750)) for at in range(5)
    }
    crowd = ranked(animals, models | others, baseline="old")
    assert crowd.comparison("narrow").verdict.outcome == "pass"
    verdict = crowd.verdict_of("narrow")
    assert verdict.outcome == "undecided" and "among 6 candidates" in verdict.reason


def test_a_model_that_skips_samples_does_not_rank_or_pass():
    animals = Animals(600)
    perfect = animals.answering(np.ones(600, bool)).head(20)
    ranking = ranked(animals, {"v1": animals.model(0.8), "short": perfect}, baseline="v1")
    last = ranking.models.iloc[-1]
    assert (ranking.best, ranking.tied) == ("v1", ["v1"])
    assert (last["model"], last["not_ranked"]) == ("short", "incomplete: 20 of 600 inferences")
    assert pd.isna(last["rank"]) and ranking.verdict_of("short").outcome == "undecided"
    assert set(ranking.matrix()["model"]) == {"v1"}


def test_samples_that_no_model_answers_are_left_out_with_a_warning():
    animals = Animals(600)
    ranking = ranked(animals, {"a": animals.model(0.7)[10:], "b": animals.model(0.9)[10:]})
    assert ranking.best == "b"
    assert "No model has an inference for 10 samples of the suite." in [
        n.finding for n in ranking.notes if n.is_warning
    ]


def test_a_copy_of_the_truth_is_in_doubt():
    animals = Animals(300)
    ranking = ranked(
        animals, {"v1": animals.model(0.8), "copy": animals.truth[["id", "label"]]}, baseline="v1"
    )
    assert ranking.doubts("copy") and not ranking.doubts("v1")
    assert ranking.verdict_of("copy").outcome == "undecided"
    assert "in doubt</span>" in Report(ranking).html()


def test_an_error_is_ranked_lowest_first_and_a_bias_not_at_all():
    rng = np.random.default_rng(1)
    truth = pd.DataFrame({"id": range(400), "target": rng.normal(100, 10, 400)})
    noise = {"rough": 5, "fine": 1, "alike": 1}
    errors = {name: rng.normal(0, size, 400) for name, size in noise.items()}
    files = {
        n: source(truth[["id"]].assign(prediction=truth["target"] + e)) for n, e in errors.items()
    }
    check = Workspace().check(truth=source(truth), inferences=files)
    ranking = Workspace().rank_files(check, settings=Settings(resamples=400))
    assert set(ranking.tied) == {"fine", "alike"}
    rough = ranking.models.set_index("model").loc["rough"]
    gaps = np.abs(errors["rough"]) - np.abs(errors[ranking.best])
    assert rough["gap"] == pytest.approx(gaps.mean())
    assert rough["gap_high"] - rough["gap"] == pytest.approx(1.96 * gaps.std() / 20, rel=0.12)
    with pytest.raises(SlicewiseError, match="Neither way is better"):
        ranking.by("mean_error")
    assert ranking.matrix("mean_error")["value"].notna().all()


def test_a_few_groups_tie_unless_nearly_all_of_them_agree():
    animals, place = Animals(600), np.arange(600)
    animals.truth["video"] = place // 60
    good = animals.answering(place % 60 >= 3)
    models = {
        "good": good,
        "one bad video": animals.answering((place % 60 >= 3) & (place >= 60)),
        "bad in all": animals.answering(place % 60 >= 12),
    }
    ranking = ranked(animals, models, settings=Settings(group_by="video"))
    assert ranking.tied == ["good", "one bad video"] and ranking.models["low"].isna().all()


def test_in_an_exact_suite_only_equal_values_tie():
    animals, place = Animals(100), np.arange(100)
    models = {
        n: animals.answering(np.roll(place < k, s))
        for n, k, s in [("a", 90, 0), ("b", 90, 5), ("c", 89, 0)]
    }
    ranking = ranked(animals, models, rules=Rules(exact=True))
    assert (ranking.tied, ranking.models["rank"].tolist()) == (["a", "b"], [1, 1, 3])


def test_the_pareto_front_is_that_of_a_plain_search():
    x, y = np.random.default_rng(0).integers(8, size=(2, 60)).astype(float)
    points = list(zip(x, y, strict=True))
    expected = [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
    assert on_pareto_front(x, y).tolist() == expected


def test_the_json_is_strict_and_has_the_documented_keys(five):
    result = json.loads(json.dumps(five[2].to_dict(), allow_nan=False))
    assert (result["task"], result["metric"], result["baseline"]) == (
        "classification",
        "accuracy",
        "v1",
    )
    first = result["models"][0]
    assert first["tied_with_best"] is True and first["metrics"]["accuracy"] == first["value"]
    assert [each["name"] for each in first["slices"]] == [
        f"weather = {w}" for w in ("clear", "rain", "snow")
    ]
    assert {each["model"]: each["verdict"] for each in result["models"]}["v1"] is None


def test_names_stay_text_in_every_report():
    animals, name = Animals(300), '<img src=x> | **b** "q"'
    animals.truth["weather"] = animals.truth["weather"].replace("snow", "<script>x</script>")
    models = {"v1": animals.model(0.8), name: animals.model(0.9)}
    report = Report(ranked(animals, models, baseline="v1", slice_by=["weather"]))
    assert "<img" not in report.html() and "<script" not in report.html()
    assert "&lt;img src=x&gt;" in report.html() and "<img" not in report.junit()
    assert "**b**" not in report.markdown() and " <img" not in report.markdown()


@pytest.mark.parametrize("order", [("short", "new", "old"), ("old", "new", "short")])
def test_a_short_file_that_holds_the_truth_does_not_shrink_the_test_set(order):
    animals, place = Animals(1000), np.arange(1000)
    passes = {"old": place % 5 > 0, "new": place < 300, "short": place < 300}
    tables = {n: animals.truth.merge(animals.answering(each)) for n, each in passes.items()}
    tables["short"] = tables["short"].head(300)
    check = Workspace().check(inferences={name: source(tables[name], name) for name in order})
    ranking = Workspace().rank_files(check, baseline="old")
    assert (ranking.samples, ranking.best) == (1000, "old")
    assert [each.outcome for each in ranking.verdicts.values()] == ["fail", "undecided"]


def test_files_that_each_label_samples_of_their_own_are_in_doubt():
    animals = Animals(1000)
    old, new = (animals.truth.merge(animals.model(each)) for each in (0.8, 0.9))
    check = Workspace().check(inferences={"old": source(old[100:]), "new": source(new[:-100])})
    assert [each.id for each in Workspace().compare_files(check).doubts] == [
        "truth:labels-left-out"
    ]
