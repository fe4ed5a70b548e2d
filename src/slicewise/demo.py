"""The demo: detectors on synthetic streets, digit classifiers, risk models and a denoiser."""

import json
import lzma
import zipfile
from pathlib import Path
from typing import Any

import msgspec

from slicewise.core.batches.batch import Batch
from slicewise.core.model.conditions import AllOf, Condition, OneOf
from slicewise.core.model.rules import GapLimit, Limit, Rules
from slicewise.core.model.rules.domain import Domain
from slicewise.core.robustness.intake.answers import manifest_of
from slicewise.sample_data import DENOISE, DIGITS, LOANS, QUESTIONS, ROBUSTNESS, STREETS
from slicewise.sample_data.relations import RELATIONS, digit_images, digit_pixels
from slicewise.workspace import Workspace

STORY = """
Two detectors were trained to find cars, cyclists and pedestrians in **synthetic street scenes**.
The newer, **detector-v2**, sees farther and has the higher AP. May it replace **detector-v1**?

With no rules at all, Slicewise finds that v2 misses what is near at night, and gives no pass. The
suite *Road safety* has a test case for near pedestrians, and fails it. The cause is that v2
brightens dark pictures, which burns out people in the headlights.
"""
MORE_STORIES = """
- **Synthetic loans.** risk-v2 is far better than risk-v1, and passes. But it widens the gap between
  the young and the old in good customers who are turned away, so the suite *Fair lending* fails it.
- **Handwritten digits**, of E. Alpaydin and C. Kaynak from the UCI repository. The most accurate
  classifier fails on faded digits, which nobody had asked about.
- **Short questions.** Two small language models each answered 60 questions three times.
  flan-t5-small is three times as quick as flan-t5-base, but gets too many more wrong to replace it.
- **Robustness** has the detectors and the classifiers on flipped, blurred and noisy images.
- **Batches** has three commits of an image denoiser, the last of which wipes out thin lines.
"""
STORY_DATASET, STORY_SUITE = "Synthetic streets", "Road safety"
STORY_MODELS = "detector-v1", "detector-v2"  # the baseline and the candidate
LOANS_DATASET, LOANS_SUITE = "Synthetic loans", "Fair lending"
LOANS_MODELS = "risk-v1", "risk-v2"
_TIMES = {"day": "by day", "dusk": "at dusk", "night": "at night"}
_MARKER = "demo-is-filled"


def demo_beside(workspace: Workspace) -> Workspace:
    """Return the demo's workspace, which is a folder inside the user's. It may be empty."""
    return Workspace(workspace.path / "demo")


def filled_demo(beside: Workspace) -> Workspace:
    """Return the demo's workspace inside `beside`, filling it first if that is not done yet."""
    demo = demo_beside(beside)
    if not (is_demo(demo) and demo.exists):
        _add_denoiser(demo)
        _add_digits(demo)
        # A model's colour follows the order of storing, and the first two suit the main story.
        streets = {"truth": STREETS / "truth.json", "images": STREETS / "images"}
        detectors = _store(demo, STORY_DATASET, STREETS, **streets)
        _add_loans(demo)
        _add_questions(demo)
        _add_streets(demo, detectors)  # the app opens on the newest run
        # Last, so that a fill that was cut short is taken up again. Each step can be repeated.
        (demo.path / _MARKER).touch()
    return demo


def is_demo(workspace: Workspace) -> bool:
    """Return whether a workspace is a demo that has been completely filled."""
    return (workspace.path / _MARKER).exists()


def _add_denoiser(demo: Workspace) -> None:
    """Add the denoiser's batches, computed beforehand since the app runs no user code."""
    with zipfile.ZipFile(DENOISE) as archive:
        for batch in msgspec.json.decode(archive.read("batches.json"), type=list[Batch]):
            demo.batches.share(batch, lambda output, name: archive.open(output.files[name].sha256))


def _add_questions(demo: Workspace) -> None:
    """Add the answers that examples/two_language_models.py got from two language models."""
    dataset, models = "Short questions", ("flan-t5-base", "flan-t5-small")
    inferences = {model: QUESTIONS / f"{model}.jsonl.gz" for model in models}
    demo.datasets.store(demo.check(inferences=inferences), dataset)
    suite = demo.suites.save(dataset, "All samples", [], rules=Rules(slice_by=["topic"]))
    for model in models:
        description = f"Google's {model}, sampled three times at a temperature of 0.3."
        demo.models.edit(model, description=description)
        demo.runs.run(model, suite)


def _add_digits(demo: Workspace) -> None:
    dataset = "Handwritten digits"
    files = {"truth": DIGITS / "truth.csv", "metadata": DIGITS / "metadata.csv"}
    models = _store(
        demo, dataset, DIGITS, **files, images=digit_images(), embeddings=digit_pixels()
    )
    cases = [case.name for case in demo.suites.save_cases_by(dataset, "condition")]
    _add_relations(demo, dataset)
    for name, held in (("All samples", []), ("Scanning conditions", cases)):
        # Each digit is there once under each condition, and a hard one fails under several.
        suite = demo.suites.save(dataset, name, held, rules=Rules(group_by="original"))
        for model in models:
            demo.runs.run(model, suite)


def _add_loans(demo: Workspace) -> None:
    models = _store(demo, LOANS_DATASET, LOANS, truth=LOANS / "truth.csv.gz")
    fair = Rules(slice_by=["age"], gaps=[GapLimit("age", "fpr", growth=0.02)])
    for name, rules in (("All samples", Rules(slice_by=["age"])), (LOANS_SUITE, fair)):
        suite = demo.suites.save(LOANS_DATASET, name, rules=rules)
        for model in models:
            demo.runs.run(model, suite)


def _add_streets(demo: Workspace, models: list[str]) -> None:
    dataset = STORY_DATASET
    _add_relations(demo, dataset)
    near = [OneOf("object.class", ["pedestrian"]), OneOf("object.distance", ["near"])]
    conditions: dict[str, Condition] = {
        **{each.capitalize(): OneOf("time_of_day", [each]) for each in _TIMES},
        **{each.capitalize(): OneOf("weather", [each]) for each in ("rain", "fog")},
        "Far objects": OneOf("object.distance", ["far"]),
        "Cyclists": OneOf("object.class", ["cyclist"]),
        **{
            f"Near pedestrians {words}": AllOf([*near, OneOf("time_of_day", [time])])
            for time, words in _TIMES.items()
        },
    }
    for name, condition in conditions.items():
        demo.suites.save_case(dataset, name, condition)
    domain = Domain(
        values={"weather": ["clear", "rain", "fog", "snow"], "time_of_day": list(_TIMES)},
        combine=[["weather", "time_of_day"]],
    )
    safety = Rules(limits=[Limit("false_alarms_per_sample", most=1)], coverage=domain)
    for name, held, rules in (("All samples", [], None), (STORY_SUITE, list(conditions), safety)):
        suite = demo.suites.save(dataset, name, held, rules=rules)
        runs = [demo.runs.run(model, suite) for model in models]
    if not demo.decisions.all(dataset):
        demo.decisions.record(
            "approve",
            None,
            runs[0],
            reason="The first detector, as the demo begins.",
            made_by="demo",
        )


def _add_relations(demo: Workspace, dataset: str) -> None:
    """Add a dataset's relations, with the answers that sample_data/make_robustness.py computed."""
    relations, choices = RELATIONS[dataset]
    name = demo.robustness.prepare(dataset, *relations, **choices).name
    manifest = manifest_of(demo.robustness.plan(name))
    for model, answers in json.loads(lzma.decompress(ROBUSTNESS.read_bytes()))[dataset].items():
        demo.robustness.add_answers(name, model, dict(zip(manifest["id"], answers, strict=True)))


def _store(demo: Workspace, dataset: str, folder: Path, **files: Any) -> list[str]:
    """Store a folder's dataset and the models that it describes, and return their names."""
    models = json.loads((folder / "models.json").read_text(encoding="utf-8"))
    inferences = {model["name"]: folder / model["file"] for model in models}
    demo.datasets.store(demo.check(**files, inferences=inferences), dataset)
    for each in models:
        demo.models.edit(each["name"], description=each["description"], metadata=each["metadata"])
    return list(inferences)
