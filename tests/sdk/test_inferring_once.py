import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest

import counting
from counting import Model, Square, calls, evaluate, infer, suite
from slicewise import SlicewiseError
from slicewise.workflow import TestRun, test


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls"


def started(log, killed_at=-1, *reset):
    return subprocess.Popen([sys.executable, counting.__file__, log, str(killed_at), *reset])


def test_once_across_cases_suites_and_calls(log, capsys):
    first, second = suite("A", low=range(30), middle=range(20, 50)), suite("B", high=range(40, 60))
    model = Model("m", infer=partial(infer, log))
    (run,) = test(model, first, evaluate)
    assert calls(log) == list(range(50))
    runs = test(model, first, second, evaluator=evaluate)
    assert calls(log) == list(range(60)) and [each.samples for each in runs] == [50, 20]
    assert test(model, first, second, evaluator=evaluate) == runs
    assert f"/compare?suite={run.suite_id}&candidate={run.id}" in capsys.readouterr().err


@pytest.mark.long
def test_a_killed_run_goes_on_where_it_stopped_and_so_does_a_killed_reset(log, workspace):
    suite("A", every=range(200))
    assert started(log, 120).wait() == -9 and calls(log) == list(range(120))
    assert workspace.runs.all() == []
    assert started(log).wait() == 0 and calls(log) == list(range(200))
    assert started(log, 50, "reset").wait() == -9 and started(log).wait() == 0
    assert calls(log) == sorted([*range(200)] * 2)
    assert [(run.samples, run.metrics["passed"]) for run in workspace.runs.all()] == [(200, 1)]


@pytest.mark.long
def test_processes_at_the_same_time_infer_each_sample_once(log):
    suite("A", every=range(3000))
    assert [each.wait() for each in [started(log), started(log)]] == [0, 0]
    assert calls(log) == list(range(3000))


def test_a_reset_infers_again_and_leaves_the_earlier_run_intact(log, workspace):
    every = suite("A", every=range(40))
    (before,) = test(Model("m", infer=partial(infer, log)), every, evaluate)
    changed = Model("m", infer=partial(infer, log, off_by=4))
    assert test(changed, every, evaluate) == [before]
    (after,) = test(changed, every, evaluate, reset=True)
    assert calls(log) == sorted([*range(40)] * 2)
    assert [workspace.evaluate(run).values for run in (before, after)] == [
        {"passed": 1, "error": 0},
        {"passed": 0.5, "error": 2},
    ]


def test_a_sample_that_raises_is_failed_blocks_a_pass_and_is_tried_again(log, workspace):
    def fragile(sample):
        if sample.value == 7:
            raise OSError("the camera is off")
        return infer(log, sample)

    every = suite("A", every=range(30))
    (sound,) = test(Model("sound", infer=lambda sample: Square(sample.value**2)), every, evaluate)
    (run,) = test(Model("m", infer=fragile), every, evaluate)
    assert run.missing == 1 and workspace.compare(sound, run).verdict.outcome == "undecided"
    assert any("OSError: the camera is off" in note for note in workspace.evaluate(run).notes)
    (run,) = test(Model("m", infer=partial(infer, log)), every, evaluate)
    assert run.missing == 0 and calls(log) == list(range(30))


def test_a_model_that_always_raises_or_returns_the_wrong_type_is_an_error():
    every = suite("A", every=range(3))
    with pytest.raises(SlicewiseError, match="ZeroDivisionError") as raised:
        test(Model("m", infer=lambda _: 1 / 0), every, evaluate)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(SlicewiseError, match="takes a Square here, and not 4"):
        test(Model("m", infer=lambda _: 4), every, evaluate)


def test_a_faulty_evaluator_loses_no_inference(log):
    every, model = suite("A", every=range(10)), Model("m", infer=partial(infer, log))
    with pytest.raises(ZeroDivisionError):
        test(model, every, lambda *_: 1 / 0)
    assert test(model, every, evaluate)[0].samples == len(calls(log)) == 10


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_any_executor_gives_the_same(log, pool):
    with pool(2) as executor:
        model = Model("m", infer=partial(infer, log, off_by=1))
        (run,) = test(model, suite("A", every=range(600)), evaluate, executor=executor)
    assert calls(log) == list(range(600)) and run.metrics["passed"] == 0.5


def test_a_test_run_takes_batches_from_several_threads_with_further_outputs(log, workspace):
    every, model = suite("A", every=range(100)), Model("m", metadata={"size": "small"})
    with pytest.raises(KeyboardInterrupt), TestRun(model, every, evaluate) as run:
        for sample in run.iter_test_samples():
            if sample.value == 10:
                raise KeyboardInterrupt
            run.add_inferences(sample, infer(log, sample))
    with TestRun(model, every, evaluate) as run, ThreadPoolExecutor(4) as pool:
        due = run.load_test_samples()

        def work(batch):
            for sample in batch:
                run.add_inferences(sample, infer(log, sample), metadata={"seconds": 0.25})

        list(pool.map(work, [due[at : at + 8] for at in range(0, len(due), 8)]))
    assert calls(log) == list(range(100))
    last = workspace.datasets.metadata("Squares").index[-1]
    assert workspace.runs.answer(run.runs[0], last)["metadata"] == {"seconds": 0.25}
    assert workspace.models.get("m").metadata == {"size": "small"}
