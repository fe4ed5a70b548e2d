"""Standard errors that are kept on disk."""

import pytest

from examples import EXAMPLES
from making import check
from slicewise import Rules, Settings, Workspace
from slicewise.core.analysis.scoring import paired_change
from slicewise.workspace import interval_cache


@pytest.mark.long
def test_they_serve_another_process_and_only_the_same_question(workspace, monkeypatch):
    monkeypatch.setattr(interval_cache, "_WORTH_KEEPING", 0)
    example = EXAMPLES["detection"]()
    files = check(example.baseline, example.candidate, **example.files)
    workspace.datasets.store(files, "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"))
    questions = [
        {"settings": Settings(resamples=20, **settings), "rules": Rules(slice_by=by)}
        for settings, by in [
            ({}, ["side", "object.class"]),
            ({"seed": 1}, []),
            ({"threshold": 0.9}, []),
            ({"group_by": "side"}, []),
        ]
    ]

    def figures(comparison):
        return comparison.metrics.to_json(), comparison.slices.to_json()

    wanted = [figures(workspace.compare_files(files, **each)) for each in questions]
    assert [figures(workspace.compare(1, 2, **each)) for each in questions] == wanted
    with monkeypatch.context() as patch:
        patch.setattr(
            paired_change, "resampled_weights", lambda *_, **__: pytest.fail("resampled again")
        )
        assert [figures(Workspace().compare(1, 2, **each)) for each in questions] == wanted
    for file in (workspace.path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:5])
    assert figures(Workspace().compare(1, 2, **questions[0])) == wanted[0]
