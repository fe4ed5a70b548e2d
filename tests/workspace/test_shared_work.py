"""Work that is done once for several callers, and gives each what it would have got alone."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples import detection
from making import check
from slicewise import Settings, Workspace
from slicewise.core.analysis.ranking.estimates import Estimates
from slicewise.core.parallel import SharedCache


def test_threads_share_one_result_and_wait_for_no_other():
    calls, started, may_end = [], threading.Event(), threading.Event()

    def compute(key):
        calls.append(key)
        if key == "slow":
            started.set()
            assert may_end.wait(30)
        return [key]

    cache = SharedCache(compute, 2)
    with ThreadPoolExecutor(3) as pool:
        results = [pool.submit(cache, "slow") for _ in range(3)]
        started.wait(30)
        assert cache("quick") == ["quick"]
        may_end.set()
    assert len({id(each.result()) for each in results}) == 1
    cache("third"), cache("quick")
    assert calls == ["slow", "quick", "third", "quick"]


def test_a_ranking_shares_a_comparison_only_on_the_same_terms(filled):
    suite = filled.suites.get("d")
    old, new = (filled.runs.run(model, suite) for model in ("baseline", "candidate"))
    comparison = filled.compare(old, new)
    assert filled.rank([old, new], baseline=old).comparison("candidate") is comparison
    for settings in (Settings(margin=0.2), Settings(candidate_threshold=0.9)):
        ranking = filled.rank([old, new], baseline=old, settings=settings)
        assert ranking.comparison("candidate") is not comparison
    assert filled.compare(old, new) is comparison

    backwards = filled.rank([old, new], baseline=new).comparison("baseline")
    assert filled.compare(new, old) is backwards
    assert backwards.to_dict() == Workspace(filled.path).compare(new, old).to_dict()


def test_two_detectors_are_ranked_with_the_resamples_of_their_comparison(workspace, monkeypatch):
    example = detection()
    checked = check(example.baseline, example.candidate, **example.files)
    alone = workspace.rank_files(checked).models
    monkeypatch.delattr(Estimates, "_resampled_errors")
    shared = workspace.rank_files(checked, baseline="baseline").models
    assert alone["gap_low"][1] < alone["gap"][1] < alone["gap_high"][1]
    for end in ("gap_low", "gap_high"):
        assert shared[end][1] == pytest.approx(alone[end][1], abs=1e-9)
