"""Recipes: the seeds of one way of training, ranked and compared as one."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from contenders import Animals
from making import compare, refusal, source
from scored import marked
from slicewise import Limit, Listed, Rules, SlicewiseError, Workspace
from slicewise.core.intake.file_roles import uploads_in
from slicewise.core.intake.seeds import seeds_in


def checked(animals, **tables):
    uploads = {}
    for name, table in tables.items():
        uploads |= uploads_in(source(table, f"{name}.csv"))
    return Workspace().check(truth=source(animals.truth, "truth.csv"), inferences=uploads)


def compared(animals, old, new, **options):
    return Workspace().rank_files(checked(animals, old=old, new=new), baseline="old", **options)


def by_seed(animals, table):
    return np.array([animals.passes(own.reset_index()) for _, own in table.groupby("seed")])


def test_with_no_luck_of_samples_the_interval_is_welchs():
    animals = Animals()
    old, new = animals.seeds(0.85, 0.87, 0.83), animals.seeds(0.9, 0.86, 0.88, 0.93)
    change = compared(animals, old, new, rules=Rules(exact=True)).comparison("new").change
    before, after = (by_seed(animals, each).mean(axis=1) for each in (old, new))
    expected = ttest_ind(after, before, equal_var=False).confidence_interval()
    assert (change.baseline, change.candidate) == pytest.approx((before.mean(), after.mean()))
    assert (change.low, change.high) == pytest.approx(tuple(expected))


def test_seeds_that_agree_leave_the_interval_of_the_samples():
    animals = Animals()
    old, new = animals.model(0.85), animals.model(0.87)
    thrice = [pd.concat(each.assign(seed=at) for at in range(3)) for each in (old, new)]
    change = compared(animals, *thrice).comparison("new").change
    single = Workspace().compare_files(animals.check({"old": old, "new": new})).change
    assert (change.low, change.high) == pytest.approx((single.low, single.high), abs=5e-4)


def test_two_seeds_fail_each_other_and_their_recipes_do_not():
    animals = Animals(10_000)
    old, new = animals.seeds(0.88, 0.84, 0.86), animals.seeds(0.83, 0.87, 0.85)
    first = {n: t[t["seed"] == 0].drop(columns="seed") for n, t in {"a": old, "b": new}.items()}
    assert Workspace().compare_files(animals.check(first)).verdict.outcome == "fail"
    ranking = compared(animals, old, new)
    assert ranking.verdict_of("new").outcome == "undecided" and set(ranking.tied) == {"old", "new"}
    assert not any("luck of training" in note for note in ranking.notes)


def test_a_better_recipe_passes_and_a_worse_one_fails():
    animals = Animals()
    weak, strong = animals.seeds(0.8, 0.805, 0.795), animals.seeds(0.9, 0.905, 0.895)
    verdict = compared(animals, weak, strong).verdict_of("new")
    assert verdict.outcome == "pass" and "3 seeds against 3 seeds" in verdict.reason
    assert compared(animals, strong, weak).verdict_of("new").outcome == "fail"


def test_a_slice_that_no_rule_names_fails_a_recipe_if_every_seed_loses_it():
    animals = Animals()
    old, new = animals.seeds(0.8, 0.8, 0.8), animals.seeds(0.95, 0.95, 0.95, in_snow=-0.6)
    verdict = compared(animals, old, new).verdict_of("new")
    assert verdict.outcome == "fail" and "weather = snow" in verdict.reason


def test_a_slice_that_one_seed_loses_blocks_a_pass():
    animals = Animals()
    unlucky = animals.model(0.99, in_snow=-0.6).assign(seed=9)
    new = pd.concat([animals.seeds(0.9, 0.9), unlucky])
    verdict = compared(animals, animals.seeds(0.8, 0.8, 0.8), new).verdict_of("new")
    assert verdict.outcome == "undecided" and "'new seed 9'" in verdict.reason


def test_a_seed_that_is_cut_short_blocks_a_pass_and_a_rank():
    animals = Animals()
    ranking = compared(animals, animals.seeds(0.8, 0.8), animals.seeds(0.9, 0.9, 0.9)[:-100])
    assert ranking.verdict_of("new").outcome == "undecided" and ranking.best == "old"


def test_limits_and_must_pass_samples_hold_for_every_seed():
    animals = Animals()
    old, new = animals.seeds(0.7, 0.7, 0.7), animals.seeds(0.92, 0.92, 0.88)
    limited = compared(animals, old, new, rules=Rules(limits=[Limit("accuracy", least=0.9)]))
    assert limited.verdict_of("new").outcome == "fail"
    passes = by_seed(animals, new)
    sample = animals.truth["id"][passes[0] & passes[1] & ~passes[2]].iloc[0]
    named = compared(animals, old, new, rules=Rules(must_pass={"key": Listed([sample])}))
    assert named.verdict_of("new").outcome == "fail"


def test_a_few_samples_with_hardly_a_flip_do_not_pass():
    animals, place = Animals(100), np.arange(100)
    old = pd.concat(animals.answering(place < 90).assign(seed=at) for at in range(3))
    new = pd.concat(animals.answering(place < 90 + (at == 0)).assign(seed=at) for at in range(3))
    assert compared(animals, old, new).verdict_of("new").outcome == "undecided"
    assert compared(animals, old, old).verdict_of("new").outcome == "pass"


def test_one_table_holds_models_and_their_seeds():
    animals = Animals(300)
    parts = {"a": animals.seeds(0.7, 0.8), "b": animals.model(0.9).assign(seed="")}
    check = checked(animals, sweep=pd.concat(t.assign(model=n) for n, t in parts.items()))
    assert list(check.accepted().inferences) == ["a seed 0", "a seed 1", "b"]
    ranking = Workspace().rank_files(check)
    assert ranking.models[["model", "seeds"]].to_numpy().tolist() == [["b", 1], ["a", 2]]
    assert ranking.value("a", "accuracy") == pytest.approx(by_seed(animals, parts["a"]).mean())
    assert "With one seed, the luck of training is not covered: 'b'." in ranking.notes


def test_files_that_each_state_their_model_and_seed_are_one_recipe():
    animals = Animals(300)
    files = {f"run{at}": animals.model(0.8).assign(model="a", seed=at) for at in (1, 2)}
    check = checked(animals, **files)
    assert {name: each.recipe for name, each in seeds_in(check).items()} == {
        "run1": "a",
        "run2": "a",
    }
    notes = Workspace().compare_files(check).notes
    assert any(note.is_warning and "seeds of the recipe 'a'" in note for note in notes)


def test_two_files_of_one_name_are_two_recipes():
    animals = Animals(300)
    uploads = [uploads_in(source(animals.seeds(a, a), "preds.csv")) for a in (0.7, 0.9)]
    named = {
        f"{name} of {at}": each for at, own in enumerate(uploads) for name, each in own.items()
    }
    check = Workspace().check(truth=source(animals.truth), inferences=named)
    assert Workspace().rank_files(check).models["model"].tolist() == ["preds (2)", "preds"]


def test_a_seed_of_each_sample_is_metadata_and_several_are_not_one_model():
    animals = Animals(60)
    assert list(uploads_in(source(animals.model(0.8).assign(seed=np.arange(60) % 3)))) == ["file"]
    assert "names several seeds" in refusal(animals.seeds(0.8, 0.9), truth=animals.truth)


@pytest.mark.parametrize(
    ("recipes", "words"),
    [
        ({"x": "z*"}, "No model is called"),
        ({"x": "a*", "y": "a1"}, "only one"),
        ({"a1": "b*"}, "both called 'a1'"),
        ("optimiser", "in its metadata"),
    ],
)
def test_recipes_that_make_no_sense_are_refused(recipes, words):
    animals = Animals(60)
    check = animals.check({name: animals.model(0.8) for name in ("a1", "a2", "b1")})
    with pytest.raises(SlicewiseError, match=words):
        Workspace().rank_files(check, recipes=recipes)


def scored_recipes(old, new):
    """Rank two recipes of three seeds that agree, and return that with one seed's comparison."""
    uploads = {}
    for name, table in {"old": old, "new": new}.items():
        seeds = pd.concat(table.assign(seed=at) for at in range(3))
        uploads |= uploads_in(source(seeds, f"{name}.csv"))
    ranking = Workspace().rank_files(
        Workspace().check(inferences=uploads, task="scores"), baseline="old"
    )
    return ranking.verdict_of("new"), compare(old, new, task="scores").verdict


def test_equal_marks_on_a_few_samples_pass_no_recipe():
    table = pd.DataFrame({"id": range(10), "passed": np.arange(10) < 8})
    assert [each.outcome for each in scored_recipes(table, table)] == ["undecided"] * 2


def test_a_few_ratings_that_hardly_change_pass_no_recipe():
    ratings = np.resize([4, 4, 5, 3, 4], 30)
    old, new = (marked(ratings > 0, name).drop(columns="passed") for name in "ab")
    verdicts = scored_recipes(
        old.assign(rating=ratings), new.assign(rating=ratings + (np.arange(30) == 0))
    )
    assert [each.outcome for each in verdicts] == ["undecided"] * 2


def test_a_recipe_with_clearly_better_scores_passes():
    place = np.arange(300)
    verdicts = scored_recipes(marked(place % 2 == 0, "a"), marked(place % 10 < 9, "b"))
    assert [each.outcome for each in verdicts] == ["pass"] * 2
