"""A job in CI starts with nothing stored, and its baseline is on the server."""

import pytest

from counting import Model, Result, Square, suite
from driving import server
from slicewise import Workspace
from slicewise.workflow import EvaluationResults, test


@pytest.mark.long
def test_a_fresh_job_judges_the_servers_baseline_with_its_evaluator(tmp_path, monkeypatch):
    team = Workspace(tmp_path / "team")
    team.models.all()

    def job(name, off_by, within):
        def evaluate(samples, truths, answers):
            errors = [abs(a.value - b.value) for a, b in zip(truths, answers, strict=True)]
            return EvaluationResults(
                [(s, Result(e, e <= within)) for s, e in zip(samples, errors, strict=True)]
            )

        monkeypatch.setenv("SLICEWISE_WORKSPACE", str(tmp_path / name))
        model = Model(name, infer=lambda n: Square(n.value**2 + off_by * (n.value % 2)))
        test(model, suite("S", all=range(100)), evaluate)
        return team.runs.all()[-1]

    with server(team.path) as url:
        monkeypatch.setenv("SLICEWISE_URL", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        first = job("first", 2, within=0)
        honest, loosened = job("honest", 0, within=0), job("loosened", 2, within=5)
    assert team.compare(first, honest).verdict.outcome == "pass"
    comparison = team.compare(first, loosened)
    assert comparison.change.value == 0 and "evaluator has changed" in comparison.verdict.reason
