"""Neither another seed nor another order of the rows turns a borderline verdict into a pass."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from making import answers, check, compare, source
from slicewise import Settings, SlicewiseError
from slicewise.core.intake.file_roles import uploads_in
from slicewise.core.model.id_order import id_order


def borderline(seed):
    """Two models' files. The second gains overall, and loses 15 points on one site at night."""
    rng, site = np.random.default_rng(seed), np.resize(list("abcd"), 1200)
    shift = np.where(np.arange(1200) < 600, "day", "night")
    old, is_hit = rng.random(1200) < 0.8, (site == "a") & (shift == "night")
    new = (old | (rng.random(1200) < 0.5)) & ~(is_hit & (rng.random(1200) < 0.3))
    return answers(old, site=site, shift=shift), answers(new, site=site, shift=shift)


def shuffled(files, seed):
    return [each.sample(frac=1, random_state=seed) for each in files]


def runs_of(workspace, files):
    workspace.datasets.store(check(*files), "d")
    suite = workspace.suites.get("d")
    return [workspace.runs.run(name, suite) for name in ("baseline", "candidate")]


def test_a_lucky_seed_cannot_be_approved(workspace):
    runs, lucky = runs_of(workspace, borderline(9)), Settings(seed=2)
    result = workspace.compare(*runs, settings=lucky)
    assert not result.discover().findings and result.verdict.outcome == "undecided"
    assert result.verdict.reason.startswith("With the usual seed and resamples")
    assert result.blocking.equals(result.checks.head(len(result.blocking)))
    with pytest.raises(SlicewiseError, match="Only a pass can be approved"):
        workspace.decisions.record("approve", *runs, reason="r", settings=lucky)


def test_few_resamples_give_no_pass_that_the_usual_number_denies():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"id": range(300), "truth": rng.normal(0, 10, 300)})
    error, noise = rng.normal(0, 1, (2, 300))
    files = [truth.assign(prediction=truth["truth"] + e) for e in (error, error + noise * 0.1)]
    usual = compare(*files, settings=Settings())
    needed = usual.change.high / usual.change.baseline
    for margin, outcome in ((needed * 0.98, "undecided"), (needed * 2, "pass")):
        results = [compare(*files, settings=Settings(margin=margin, resamples=n)) for n in (20, 30)]
        assert min(each.change.high for each in results) < margin * usual.change.baseline
        assert {each.verdict.outcome for each in results} == {outcome}


def ranked(workspace, settings, seeds, **noises):
    """A ranking of regressors, each of which is the baseline with some noise added."""
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"id": range(300), "truth": rng.normal(0, 10, 300)})
    error, noise = rng.normal(0, 1, (2, 300))
    uploads = {}
    for name, size in {"old": 0, **noises}.items():
        table = truth[["id"]].assign(prediction=truth["truth"] + error + noise * size)
        if seeds > 1:
            table = pd.concat(table.assign(seed=at) for at in range(seeds))
        uploads |= uploads_in(source(table, f"{name}.csv"))
    checked = workspace.check(truth=source(truth, "truth.csv"), inferences=uploads)
    return workspace.rank_files(checked, baseline="old", settings=settings)


def test_few_resamples_give_a_recipe_no_pass_that_the_usual_number_denies(workspace):
    usual = ranked(workspace, Settings(), 2, new=0.1).comparison("new").change
    margin = usual.high / usual.baseline * 0.98
    lucky = ranked(workspace, Settings(margin=margin, resamples=30), 2, new=0.1).comparison("new")
    assert lucky.change.high < margin * usual.baseline and lucky.p_value_of_pass > 0.025
    assert lucky.verdict.outcome == "undecided"
    assert lucky.verdict.reason.startswith("With the usual seed and resamples")
    wide = ranked(workspace, Settings(margin=2 * margin, resamples=30), 2, new=0.1)
    assert wide.verdict_of("new").outcome == "pass"


def test_few_resamples_do_not_get_a_pass_through_the_correction_for_many_candidates(workspace):
    usual = ranked(workspace, Settings(), 1, new=0.1).comparison("new").change
    for resamples in (1000, 30):
        settings = Settings(margin=usual.high / usual.baseline * 1.04, resamples=resamples)
        ranking = ranked(workspace, settings, 1, new=0.1, poor=1)
        assert ranking.comparison("new").verdict.outcome == "pass"
        assert ranking.verdict_of("new").outcome == "undecided"


@pytest.mark.parametrize("group_by", [None, "visit"])
def test_the_order_of_the_rows_moves_no_half_and_no_interval(group_by):
    visit = [f"v{at % 400}" if at % 7 else None for at in range(1200)]
    files = [each.assign(visit=visit) for each in borderline(5)]
    settings = Settings(group_by=group_by, metric="mcc", resamples=50)
    one, other = (compare(*own, settings=settings) for own in (files, shuffled(files, 0)))
    assert one.verdict == other.verdict and one.change.low == pytest.approx(other.change.low)
    rows = shuffled(files, 0)[0]["id"]
    assert (one.discover().held_out[rows] == other.discover().held_out).all()


def test_a_decision_that_was_drawn_by_position_reopens_as_it_was_made(workspace):
    runs = runs_of(workspace, shuffled(borderline(9), 0))
    made = workspace.decisions.record("reject", *runs, reason="r")
    older = replace(made, evidence={k: v for k, v in made.evidence.items() if k != "drawn_by"})
    outcomes = [workspace.decisions.comparison(each).verdict.outcome for each in (made, older)]
    assert outcomes == ["undecided", "pass"]


@pytest.mark.parametrize("form", ["{}", "val/{}.jpg", "{0}é/the same words/{0}", "x" * 300 + "{}"])
def test_ids_are_ordered_by_their_length_and_then_their_bytes(form):
    numbers = np.random.default_rng(0).permutation(300).tolist()
    texts = [*map(form.format, numbers), *(f"{form.format(n)} and more {n % 7}" for n in numbers)]
    texts += [f"{form.format(1)} a long tie {n}" for n in numbers]
    wanted = sorted(texts, key=lambda text: (len(text.encode()), text.encode()))
    ids = pd.Index(["left out", *texts], dtype="str")[1:]
    assert ids[id_order(ids)].tolist() == wanted and id_order(pd.Index(wanted)) is None
