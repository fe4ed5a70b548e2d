"""Two runs are compared only as one and the same evaluator judges them."""

import random
from dataclasses import dataclass, replace

import pandas as pd
import pytest

import shell
from counting import Model, Number, Result, Square, TestCase, TestSuite, suite
from making import source
from slicewise import Settings, SlicewiseError, Workspace, metamorphic
from slicewise.db import bulk
from slicewise.workflow import EvaluationResults, Evaluator, EvaluatorConfiguration, metric, test

SETTINGS = {"within": 0}
CONFIRMED = Settings(confirm=["evaluator-changed"])


class Within(Evaluator):
    def __init__(self, within=0, scale=1, configurations=None):
        super().__init__(configurations)
        self._within, self.config = within, {"scale": scale}

    def compute_test_sample_metrics(self, test_case, inferences, configuration=None):
        within = self._within + (configuration.more if configuration else 0)
        errors = [(sample, abs(truth.value - said.value)) for sample, truth, said in inferences]
        return [(sample, Result(error, error <= within)) for sample, error in errors]

    def compute_test_case_metrics(self, test_case, inferences, metrics, configuration=None):
        return {"worst": max(each.error for each in metrics) * self.config["scale"]}


@dataclass(frozen=True)
class Slack(EvaluatorConfiguration):
    more: int


def is_close(error):
    return error <= SETTINGS["within"]


def through_a_helper(samples, truths, answers):
    errors = [abs(a.value - b.value) for a, b in zip(truths, answers, strict=True)]
    return EvaluationResults(
        [(s, Result(e, is_close(e))) for s, e in zip(samples, errors, strict=True)]
    )


def off(name, by, every=4):
    return Model(name, infer=lambda n: Square(n.value**2 + by * (n.value % every == 0)))


def tested(model, evaluator, on="S", **options):
    return test(model, TestSuite(on), evaluator, **options)[0]


tested.__test__ = False


def open_doubts(result):
    return [each.note.key for each in result.doubts if not each.is_confirmed]


def under_another_margin(workspace, run):
    rules = replace(workspace.suites.get(run.dataset, run.suite).rules, margin=0.05)
    return workspace.runs.carry_over(workspace.suites.save(run.dataset, run.suite, rules=rules))


@pytest.fixture(autouse=True)
def numbers():
    suite("S", all=range(120))


def test_a_loosened_helper_shows_no_gain_and_blocks_until_it_is_confirmed(workspace, monkeypatch):
    old = tested(off("old", 2), through_a_helper)
    monkeypatch.setitem(SETTINGS, "within", 5)
    new = tested(off("new", 2), through_a_helper)
    assert (old.metrics["passed"], new.metrics["passed"]) == (0.75, 1)
    comparison = workspace.compare(old, new)
    assert (comparison.change.value, comparison.flips.fixed) == (0, 0)
    assert comparison.verdict.outcome == "undecided"
    assert "other results on 30 samples" in comparison.verdict.reason
    gate = "compare", "run:1", "run:2", "--gate"
    assert shell.run(*gate).returncode != 0
    assert shell.run(*gate, "--confirm", "candidate:evaluator-changed").returncode == 0


def test_a_baseline_that_was_tested_later_and_more_strictly_flatters_no_candidate(workspace):
    new = tested(off("new", 4, every=2), Within(5))
    old = tested(off("old", 2), Within(0))
    assert new.metrics["passed"] > old.metrics["passed"]
    comparison = workspace.compare(old, new)
    assert (comparison.change.value, comparison.verdict.outcome) == (-0.25, "fail")


@pytest.mark.long
def test_a_loosening_that_leaves_the_baseline_alone_shows_in_the_model_that_failed(workspace):
    flawless = tested(off("old", 0), Within(0))
    assert workspace.compare(flawless, tested(off("new", 3), Within(0))).verdict.outcome == "fail"
    for name in ("new", "new", "renamed"):
        loosened = tested(off(name, 3), Within(5))
        assert open_doubts(workspace.compare(flawless, loosened)) == ["evaluator-changed"]
    again = tested(Model("old"), Within(5))
    assert again.has_same_inferences(flawless)
    assert not open_doubts(workspace.compare(again, loosened))


@pytest.mark.long
def test_an_honest_model_passes_and_testing_again_makes_no_further_run(workspace):
    def all_three():
        return [tested(off(f"v{n}", 2, every=2**n), Within()) for n in (1, 2, 3)]

    runs = all_three()
    assert all_three() == runs
    assert workspace.compare(runs[0], runs[2]).verdict.outcome == "pass"
    assert not open_doubts(workspace.compare(runs[2], runs[0]))
    assert (
        workspace.compare(*under_another_margin(workspace, runs[0])[:2]).verdict.outcome == "pass"
    )


def test_a_changed_metric_of_a_test_case_is_shown_alike_for_both(workspace):
    old, new = tested(off("old", 8), Within()), tested(off("new", 8, every=8), Within(scale=0.5))
    comparison = workspace.compare(old, new)
    assert comparison.reported.to_numpy().tolist() == [["all", "worst", 4, 4, 0, ""]]
    assert "it reports another 'worst'" in comparison.verdict.reason


def test_each_configuration_is_scored_alike_and_a_new_one_is_in_doubt(workspace):
    old = tested(off("old", 2), Within(configurations=[Slack(0)]))
    new = tested(off("new", 3, every=8), Within(configurations=[Slack(0), Slack(2)]))
    known, added = (workspace.compare(old, new, configuration=c) for c in new.configurations)
    assert (known.change.value, open_doubts(known)) == (0.125, [])
    assert (added.change.value, open_doubts(added)) == (-0.125, ["evaluator-changed"])


@pytest.mark.long
def test_production_stays_on_its_run_while_the_evaluator_changes(workspace):
    first = tested(off("old", 2, every=2), Within(5))
    workspace.decisions.record("approve", None, first, reason="The first")
    new = tested(off("new", 2), Within(0))
    with pytest.raises(SlicewiseError, match="evaluator has changed"):
        workspace.decisions.record("approve", first, new, reason="Better")
    assert workspace.compare(first, new, settings=CONFIRMED).verdict.outcome == "pass"
    tested(Model("old"), Within(0))
    assert workspace.decisions.production_run("Squares") == first
    new = tested(Model("new"), Within(0))
    decision = workspace.decisions.record("approve", first, new, reason="Better")
    assert decision.evidence["change"]["value"] == 0.25
    assert workspace.decisions.all()[0].candidate == first


def test_a_costly_evaluator_judges_few_and_the_remedy_serves_for_the_rest(workspace, monkeypatch):
    monkeypatch.setattr("slicewise.sdk.rejudging._SECONDS", 0)
    calls = []

    def costly(*lists):
        calls.append(len(lists[0]))
        return through_a_helper(*lists)

    first, second, _ = (tested(off(f"v{n}", n, every=2), costly) for n in (1, 2, 3))
    workspace.decisions.record("approve", None, first, reason="The first")
    calls.clear()
    new = tested(off("new", 0), costly)
    assert len(calls) == 3  # itself, production and the last
    assert workspace.compare(first, new).verdict.outcome == "pass"
    verdict = workspace.compare(second, new).verdict
    assert verdict.outcome == "undecided" and 'baselines=["run:2"]' in verdict.reason
    named = tested(Model("new"), costly, baselines=["run:2"])
    assert (
        named.has_same_inferences(new)
        and workspace.compare(second, named).verdict.outcome == "pass"
    )
    with pytest.raises(SlicewiseError, match="list of runs"):
        tested(Model("new"), costly, baselines="run:2")


def test_an_evaluator_that_raises_on_the_baseline_still_makes_its_run(workspace):
    def fragile(samples, truths, answers):
        assert answers[0].value == 0
        return through_a_helper(samples, truths, answers)

    old, new = tested(off("old", 2), through_a_helper), tested(off("new", 0), fragile)
    comparison = workspace.compare(old, new)
    assert comparison.verdict.outcome == "undecided"
    workspace.runs.confirm(comparison.doubts[0], old, new)
    assert workspace.compare(old, new).verdict.outcome == "pass"
    other = tested(off("other", 3), through_a_helper, baselines=[])
    assert workspace.compare(other, new).verdict.outcome == "undecided"


def test_an_evaluators_cache_and_its_clock_are_no_change(workspace):
    @dataclass(frozen=True)
    class Timed:
        passed: bool
        seconds: float = metric("lower")

    class Caching(Evaluator):
        def __init__(self):
            self.seen = {}

        def compute_test_sample_metrics(self, test_case, inferences, configuration=None):
            return [
                (n, Timed(self.seen.setdefault(n.value, truth == said), random.random()))
                for n, truth, said in inferences
            ]

    old, new = tested(off("old", 2), Caching()), tested(off("new", 0), Caching())
    comparison = workspace.compare(old, new)
    assert (comparison.flips.fixed, open_doubts(comparison)) == (30, [])


def test_suites_that_were_tested_apart_are_compared_together(workspace):
    suite("T", more=range(120, 200))
    for model in (off("old", 2), off("new", 0)):
        for name in "ST":
            tested(model, Within(), name)
    every = workspace.suites.get("Squares")
    old, new = (workspace.runs.run(name, every) for name in ("old", "new"))
    comparison = workspace.compare(old, new)
    assert (comparison.samples, comparison.verdict.outcome) == (200, "pass")


@pytest.mark.parametrize(
    ("corrected", "words"),
    [
        ((Number(1, {"parity": "odd"}), Square(5)), "ground truth of 1 sample has changed"),
        ((Number(1, {"parity": "even"}), Square(1)), "metadata of some samples has changed"),
    ],
)
def test_results_from_before_a_correction_do_not_pass(workspace, corrected, words):
    old, new = tested(off("old", 2), Within()), tested(off("new", 0), Within())
    with TestCase("all").edit() as editor:
        editor.add(*corrected)
    repeated = workspace.runs.repeat(new)
    for verdict in (workspace.compare(old, repeated).verdict, workspace.evaluate(repeated).verdict):
        assert verdict.outcome == "undecided" and words in verdict.reason
    assert workspace.compare(old, tested(Model("new"), Within())).verdict.outcome == "pass"


def test_the_evidence_travels_in_a_bundle(workspace, tmp_path):
    tested(off("old", 2), Within(0))
    tested(off("new", 0), Within(0))
    tested(off("loose", 2), Within(5))
    workspace.bundles.export(tmp_path / "all.zip")
    (other := Workspace(tmp_path / "other")).bundles.load(tmp_path / "all.zip")
    assert other.compare(1, 2).verdict.outcome == "pass"
    assert other.compare(1, 3).verdict == workspace.compare(1, 3).verdict
    assert open_doubts(other.compare(1, 3)) == ["evaluator-changed"]


def test_runs_from_before_there_was_evidence_serve_as_baselines(workspace, monkeypatch):
    pack = bulk.pack_inferences
    with monkeypatch.context() as earlier:
        earlier.setattr("slicewise.sdk.custom.with_evidence", lambda m, *_: m.judging.reported)
        earlier.setattr(
            bulk,
            "pack_inferences",
            lambda own, shown: pack(replace(own, info=own.info | {"code": "1a"}), shown),
        )
        old, twin, new = (tested(off(n, by), Within()) for n, by in [("a", 2), ("b", 2), ("c", 0)])
    assert workspace.compare(old, twin).verdict.outcome == "pass"
    assert workspace.compare(old, new).verdict.outcome == "undecided"
    assert tested(Model("a"), Within()).has_same_inferences(old)
    again = tested(Model("c"), Within())
    assert (
        again.has_same_inferences(new) and workspace.compare(old, again).verdict.outcome == "pass"
    )


@pytest.mark.long
def test_a_relations_own_test_is_applied_to_both_models(workspace):
    table = pd.DataFrame({"id": range(80), "x": range(80)})
    workspace.datasets.store(workspace.check(metadata=source(table)), "Rows")
    limits = {"within": 1}
    nudged = metamorphic.Relation(
        "nudged", lambda row: {"x": row["x"] + 1}, lambda a, b: abs(a - b) <= limits["within"]
    )

    def run(name, jump, every):
        def infer(row):
            return jump * (row["x"] // every)

        return metamorphic.test(name, infer, "Rows", nudged, task="regression")

    old, better = run("old", 2, 4), run("better", 1, 4)
    assert run("old", 2, 4) == old
    assert workspace.compare(*under_another_margin(workspace, old)).verdict.outcome == "pass"
    limits["within"] = 5
    comparison = workspace.compare(old, run("worse", 4, 2))
    assert (comparison.change.value, open_doubts(comparison)) == (0, ["evaluator-changed"])
    assert better.dataset_version == 1
