"""The demo: three digit classifiers under five conditions."""

import json

from slicewise.sample_data import DIGITS
from slicewise.workspace import Workspace

DATASET = "Handwritten digits"
SUITE = "Scanning conditions"
STORY = """
Three models read handwritten digits that are clean, blurred, noisy, tilted or faded. The newest,
**digits-v3**, learnt from damaged digits and is clearly the most accurate. It also dropped the
contrast step that the others have. May it replace **digits-v2**?

The digits are by E. Alpaydin and C. Kaynak, from the UCI repository. The models were really
trained, and these are their real outputs.
"""
_MARKER = "demo-is-filled"


def filled_demo(beside: Workspace) -> Workspace:
    """Return the demo's workspace, which is a folder inside the user's, filling it if need be."""
    demo = Workspace(beside.path / "demo")
    if not (is_demo(demo) and demo.exists):
        _fill(demo)
        # Last, so that a fill that was cut short is taken up again. Each step can be repeated.
        (demo.path / _MARKER).touch()
    return demo


def is_demo(workspace: Workspace) -> bool:
    return (workspace.path / _MARKER).exists()


def _fill(demo: Workspace) -> None:
    models = json.loads((DIGITS / "models.json").read_text(encoding="utf-8"))
    check = demo.check(
        truth=DIGITS / "truth.csv",
        metadata=DIGITS / "metadata.csv",
        inferences={model["name"]: DIGITS / model["file"] for model in models},
    )
    demo.datasets.store(check, DATASET)
    for model in models:
        demo.models.edit(
            model["name"], description=model["description"], metadata=model["metadata"]
        )

    cases = demo.suites.save_cases_by(DATASET, "condition")
    # Each digit is there once under each condition, and a hard one fails under several.
    everything = demo.suites.save(DATASET, "All samples", [], group_by="original")
    conditions = demo.suites.save(
        DATASET, SUITE, [case.name for case in cases], group_by="original"
    )
    for suite in (everything, conditions):
        for model in models:
            demo.runs.run(model["name"], suite)
