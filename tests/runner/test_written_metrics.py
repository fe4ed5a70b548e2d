"""A metrics.json that the user's code writes, and metrics that no run reports."""

import pytest

from projects import PSNR, share
from slicewise.core.batches import intake
from slicewise.core.batches.batch import MetricSpec

RUN = "run", "--input", "a.txt"


def writing(text, returned="{}"):
    return f"""
        def run(context):
            (context.output_dir / "metrics.json").write_text({text!r})
            return {returned}
    """


def test_a_fall_that_only_the_file_shows_fails_the_gate(quick):
    listed = "available_metrics: {psnr: {smaller_is_better: false, target: 30}}"
    quick.write({"qa/metrics.yaml": listed})
    quick.code(writing('{"psnr": 40}', "{'is_failed': False}"))
    quick.commit("Good")
    quick("--share", "batch", "all")
    quick.code(writing('{"psnr": 3}', "{'is_failed': False}"))
    quick.commit("Bad", "feature")
    found = quick("batch", "all", "--gate", "--json", code=1)["comparison"]
    assert (found["change"]["value"], found["flips"]["broken"]) == (-37, 1)


def test_what_is_returned_wins_over_the_file_and_the_result_is_strict_json(quick):
    quick.code(writing('{"loss": 5, "psnr": Infinity, "ssim": NaN}', "{'loss': 1}"))
    quick(*RUN)
    merged = {"loss": 1, "psnr": "inf", "ssim": None, "is_failed": False}
    assert quick.read("metrics.json") == merged


def test_the_file_can_fail_the_run(quick):
    quick.code(writing('{"is_failed": true}', "{'loss': 1}"))
    assert "says is_failed" in quick(*RUN, code=1)


@pytest.mark.parametrize("text", ['{"loss": 0.', "[1]"])
def test_a_file_that_cannot_be_merged_fails_the_run_and_is_kept(quick, text):
    quick.code(writing(text))
    assert "kept as metrics.unreadable.txt" in quick(*RUN, code=1)
    assert quick.read("metrics.unreadable.txt") == text


def test_postprocess_may_add_to_the_file_and_an_earlier_runs_file_is_not_merged(quick):
    code = """
        import json
        def run(context): return {"loss": 9} if not context.dryrun else {}
        def postprocess(_, context):
            if not context.dryrun:
                path = context.output_dir / "metrics.json"
                added = {"loss": 1 / SCALE}
                path.write_text(json.dumps(json.loads(path.read_text()) | added))
            return {}
    """
    quick.code(code.replace("SCALE", "0"))
    quick(*RUN, code=1)
    quick.code(code.replace("SCALE", "2"))
    assert quick("postprocess", *RUN[1:], "--json")["metrics"] == {"loss": 0.5, "is_failed": False}
    assert quick("--dryrun", *RUN, "--json")["metrics"] == {"is_failed": False}


@pytest.mark.parametrize("metrics", [{}, {"psnr": None}, {"psnr": "40 dB"}, {"time": 1}])
def test_a_target_that_no_run_reports_blocks_a_pass(workspace, metrics):
    records = [share(workspace, number, {"a": {"metrics": metrics}}) for number in (1, 2)]
    for comparison in (
        workspace.batches.compare(*map(workspace.batches.load, records)),
        workspace.compare(*(each.run for each in records)),
    ):
        assert comparison.verdict.outcome == "undecided"
        assert [each.id for each in comparison.doubts] == [
            "baseline:no-metric",
            "candidate:no-metric",
        ]


def test_it_blocks_batches_that_were_stored_without_that_doubt(workspace, monkeypatch):
    monkeypatch.setattr(intake, "doubts_about", lambda _: ())
    runs = [share(workspace, number, {"a": {"metrics": {}}}).run for number in (1, 2)]
    assert workspace.compare(*runs).verdict.outcome == "undecided"


def test_a_target_on_is_failed_is_always_reported(workspace):
    listed = [PSNR, MetricSpec(key="is_failed", label="Crashed", target=0)]
    runs = [share(workspace, number, {"a": 31}, metrics=listed).run for number in (1, 2)]
    assert workspace.compare(*runs).verdict.outcome == "pass"
