"""A batch is judged by its own metrics file, so an edit of that file must not buy a pass."""

import pytest
from msgspec.structs import replace

from projects import share
from slicewise.core.batches.batch import MetricSpec

PSNR = MetricSpec(key="psnr", label="PSNR", smaller_is_better=False, target=30)
TIME = MetricSpec(key="time", label="Time")


def results(psnr):
    return {name: {"metrics": {"psnr": psnr, "time": 1}} for name in "abc"}


@pytest.mark.parametrize(
    ("declared", "psnr", "words"),
    [
        ([replace(PSNR, smaller_is_better=True), TIME], 3, "smaller is now better for 'psnr'"),
        ([TIME], 3, "'psnr' is no longer the primary metric"),
        ([replace(PSNR, target=20), TIME], 40, "the target of 'psnr' is looser"),
        ([replace(PSNR, target=35, label="Quality"), TIME], 41, None),
    ],
)
def test_a_metrics_file_that_asks_less_is_a_doubt(workspace, declared, psnr, words):
    old = share(workspace, 1, results(40), metrics=[PSNR, TIME])
    new = share(workspace, 2, results(psnr), metrics=declared)
    of_batches = workspace.batches.compare(*map(workspace.batches.load, (old, new)))
    for verdict in (of_batches.verdict, workspace.compare(old.run, new.run).verdict):
        assert verdict.outcome == ("undecided" if words else "pass")
        assert words is None or words in verdict.reason
