"""One new file is all that a task takes. It is found as if it lay in `core/tasks`."""

import importlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from making import check
from screens import opened, said, switched
from slicewise import Configuration, Report, Settings
from slicewise.cli.commands import app
from slicewise.core import tasks
from slicewise.core.errors import SlicewiseError
from slicewise.core.model import options
from slicewise.core.model.configuration import parse_configuration

FILE = Path(__file__).parents[1] / "support/extra_task/heading.py"
N = 2000
TRUTH = np.arange(N) * 7 % 360
SEA = np.resize(["calm", "calm", "calm", "calm", "rough"], N)


@pytest.fixture(autouse=True)
def with_the_task(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(options, "_DECLARED", dict(options.declared_options()))
        patch.setattr(tasks, "__path__", [*tasks.__path__, str(FILE.parent)])
        tasks.all_tasks.cache_clear()
        importlib.reload(importlib.import_module("slicewise.core.tasks.heading"))
        yield
    tasks.all_tasks.cache_clear()
    tasks.task_for.cache_clear()


def bearings(turns):
    answers = (TRUTH + turns) % 360
    return pd.DataFrame({"id": range(N), "truth": TRUTH, "prediction": answers, "sea": SEA})


OLD = bearings(np.resize([14, -13, 12], N))
# It is closer on average, and points the wrong way in a third of the rough seas.
NEW = bearings(np.where((SEA == "rough") & (np.arange(N) % 3 == 0), 100, 1))


def test_the_file_is_short():
    assert len(FILE.read_text().splitlines()) < 80


def test_it_gets_the_verdict_safeguards_discovery_and_the_report(workspace):
    comparison = workspace.compare_files(check(OLD, NEW, task="heading"))
    assert (comparison.change.metric, comparison.change.baseline) == ("mean_turn", 13.0005)
    assert comparison.change.candidate == pytest.approx(1 + 99 * 133 / N)
    assert comparison.verdict.outcome == "fail"
    assert comparison.discover().findings[0].name == "sea = rough"
    findings = " ".join(comparison.blocking["finding"])
    assert "Reversals go from 0.0% to 6.7%" in findings
    page = Report(comparison).html()
    assert "Broken bearings" in page and "were on course, and are now off course" in page
    assert "Mean turn" in page


def test_its_option_is_in_python_and_the_shell(workspace, tmp_path):
    strict = Configuration(widest_turn=12.5)
    evaluation = workspace.evaluate_files(check(OLD, task="heading"), configuration=strict)
    assert evaluation.pass_rate == 666 / N

    OLD.to_csv(file := tmp_path / "old.csv", index=False)
    command = ["evaluate", str(file), "--task", "heading", "--widest-turn", "12.5", "--json"]
    printed = json.loads(CliRunner().invoke(app, command).stdout)
    assert printed["configuration"] == {"task": "heading", "widest_turn": 12.5}


def test_errors_name_its_option_and_offer_only_tasks_that_read_files():
    with pytest.raises(SlicewiseError, match="The widest turn 'abc' is no number"):
        parse_configuration({"widest_turn": "abc"})
    with pytest.raises(SlicewiseError, match="heading") as refused:
        tasks.task_named("headin")
    assert "workflow" not in str(refused.value)
    delay = options.number_option("eta", "ETA grace", "", default=1.0, least=0.0, most=9.0)
    assert delay.describe(2) == "ETA grace 2"


def test_it_gets_the_screens(workspace):
    workspace.datasets.store(check(OLD, NEW, task="heading"), "d")
    runs = [workspace.runs.run(m, workspace.suites.get("d")) for m in ("baseline", "candidate")]
    assert workspace.compare(*runs, settings=Settings(resamples=200)).flips.broken == 133
    shown = opened("compare", resamples="200")
    labels = [each.label for each in shown.metric]
    assert labels[0] == "Mean turn of baseline" and "Broken bearings" in labels
    assert "may not replace" in said(shown.error)
    assert "Widest turn 1" in [each.label for each in switched(shown, "runs").text_input]
    for screen in ("slices", "samples", "calibration", "history", "suites"):
        assert not switched(shown, screen).exception
