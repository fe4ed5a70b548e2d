"""Rankings of stored runs: which rank, against what, and that they never go out of date."""

import pytest

from contenders import Animals
from making import source
from slicewise import Limit, Rules, SlicewiseError
from slicewise.core.intake.file_roles import uploads_in


@pytest.fixture
def stored(workspace):
    animals = Animals()
    models = animals.five()
    suite, runs = animals.stored(workspace, models)
    workspace.decisions.record("approve", None, runs["v1"], reason="The first")
    return animals, models, suite, runs


def replace_inferences(workspace, name, table):
    check = workspace.check(dataset="animals", inferences={name: source(table, "new.csv")})
    workspace.datasets.store(check, replace=True)


def outcomes(ranking):
    return {name: each.outcome for name, each in ranking.verdicts.items()}


@pytest.mark.long
def test_a_suite_is_ranked_against_production_as_its_files_are(workspace, stored):
    animals, models, suite, runs = stored
    ranking = workspace.rank(suite=suite)
    files = workspace.rank_files(animals.check(models), baseline="v1", slice_by=["weather"])
    assert ranking.verdicts == files.verdicts and ranking.matrix().equals(files.matrix())
    assert ranking.models.query("in_production")["model"].tolist() == ["v1"]
    assert workspace.rank(list(runs.values())).baseline is None
    assert workspace.rank([runs["v2"], runs["v2"]], baseline=runs["v4"].id).models[
        "model"
    ].tolist() == ["v4", "v2"]


def test_replaced_inferences_do_not_rank_or_pass_until_they_are_run(workspace, stored):
    animals, _, suite, _ = stored
    assert outcomes(workspace.rank(suite=suite))["v4"] == "pass"
    replace_inferences(workspace, "v4", animals.model(0.5))
    ranking = workspace.rank(suite=suite)
    assert ranking.models.set_index("model").loc["v4", "not_ranked"] == "replaced inferences"
    assert outcomes(ranking)["v4"] == "undecided" and "v4" not in ranking.tied
    workspace.runs.run("v4", suite)
    assert outcomes(workspace.rank(suite=suite))["v4"] == "fail"


def test_production_ranks_beside_its_own_newer_inferences(workspace, stored):
    animals, _, suite, runs = stored
    replace_inferences(workspace, "v1", animals.model(0.99))
    newer = workspace.runs.run("v1", suite)
    ranking = workspace.rank(suite=suite)
    assert (ranking.best, ranking.baseline) == (f"v1 (run {newer.id})", f"v1 (run {runs['v1'].id})")
    assert ranking.models["rank"].notna().all()


def test_a_replaced_baseline_lets_nothing_pass(workspace, stored):
    animals, _, suite, runs = stored
    replace_inferences(workspace, "v5", animals.model(0.99))
    newer = workspace.runs.run("v5", suite)
    ranking = workspace.rank([runs["v4"], newer], baseline=runs["v5"])
    assert outcomes(ranking)["v4"] == "undecided"


def test_corrected_truth_and_new_rules_apply_at_once(workspace, stored):
    animals, models, suite, runs = stored
    workspace.rank(suite=suite).verdicts  # noqa: B018 (so that it is cached)
    corrected = animals.truth.assign(label=models["v5"]["prediction"])
    workspace.datasets.store(
        workspace.check(dataset="animals", truth=source(corrected)), replace=True
    )
    assert workspace.rank(suite=suite).best == "v5"
    workspace.suites.save("animals", suite.name, rules=Rules(limits=[Limit("accuracy", most=0.5)]))
    assert "pass" not in outcomes(workspace.rank(suite=suite)).values()
    assert set(outcomes(workspace.rank(list(runs.values()), baseline="v1")).values()) == {"fail"}


def test_archived_models_are_left_out_and_rejected_ones_are_marked(workspace, stored):
    _, _, suite, runs = stored
    workspace.models.archive("v5")
    workspace.decisions.record("reject", runs["v1"], runs["v2"], reason="Too slow")
    standings = workspace.rank(suite=suite).standings
    rejected = {each.entry.name: each.entry.members[0].is_rejected for each in standings}
    assert rejected == {"v1": False, "v2": True, "v3": False, "v4": False}


def test_a_trade_off_takes_numbers_from_metadata(workspace, stored):
    suite = stored[2]
    for name, latency in {"v1": 40, "v2": "30", "v4": 60, "v5": 10}.items():
        workspace.models.edit(name, metadata={"latency": latency, "owner": "vision"})
    ranking = workspace.rank(suite=suite)
    assert ranking.numbers == ["latency"]
    quick = ranking.trade_off("latency", "accuracy")
    assert set(quick["model"][quick["on_front"]]) == {"v2", "v4", "v5"}
    more = ranking.trade_off("latency", "accuracy", higher_is_better=["latency"])
    assert more["model"][more["on_front"]].tolist() == ["v4"]


def test_seeds_are_stored_with_their_recipe(workspace):
    animals = Animals(300)
    for accuracy in (0.7, 0.9):  # the second file's names are taken
        uploads = uploads_in(source(animals.seeds(accuracy, accuracy), "a.csv"))
        check = workspace.check(truth=source(animals.truth), inferences=uploads)
        for model in workspace.datasets.store(check, "animals", renumber=True).models:
            workspace.runs.run(model, suite := workspace.suites.get("animals"))
    assert workspace.models.get("a seed 1").metadata == {"recipe": "a", "seed": "1"}
    assert len(workspace.rank(suite=suite).models) == 4
    recipes = workspace.rank(suite=suite, recipes="recipe").models
    assert recipes[["model", "seeds"]].to_numpy().tolist() == [["a (2)", 2], ["a", 2]]
    assert any("ranked one by one" in note for note in workspace.rank(suite=suite).notes)
    workspace.models.archive("a seed 1")
    warnings = [
        n.finding for n in workspace.rank(suite=suite, recipes="recipe").notes if n.is_warning
    ]
    assert warnings == ["Some seeds of these recipes are left out: 'a seed 1'."]


def test_the_leaderboard_puts_an_incomplete_run_last(workspace):
    animals = Animals(600)
    models = {"short": animals.model(1).head(20), "whole": animals.model(0.8)}
    board = workspace.runs.leaderboard(animals.stored(workspace, models)[0]).fillna(
        {"outdated": ""}
    )
    assert board[["model", "outdated"]].to_numpy().tolist() == [
        ["whole", ""],
        ["short", "incomplete"],
    ]


def test_nothing_to_rank_is_an_error(workspace):
    with pytest.raises(SlicewiseError, match="Give the runs"):
        workspace.rank()
