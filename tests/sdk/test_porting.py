"""The names, keywords and behaviour that scripts written for Kolena's client rely on."""

import importlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pydantic
import pytest

import counting
import slicewise
from slicewise import SlicewiseError, Workspace, fr, workflow
from slicewise.charts.plots import plot_charts
from slicewise.core.model import plots
from slicewise.core.model.python_objects import KIND
from slicewise.sdk.serialization import encode, key_of
from slicewise.workflow import log, object_detection
from slicewise.workflow.annotation import (
    LabeledBoundingBox,
    LabeledTimeSegment,
    ScoredLabeledBoundingBox,
    SegmentationMask,
    TimeSegment,
)
from slicewise.workflow.asset import ImageAsset
from slicewise.workflow.evaluator_function import EvaluationResults, TestCases, no_op_evaluator
from slicewise.workflow.plot import AxisConfig, BarPlot, Curve, CurvePlot, Histogram, Plot
from slicewise.workflow.test_run import TestRun, test

checked = pydantic.dataclasses.dataclass(frozen=True)


@checked
class Meeting(workflow.Audio):
    slides: list[ImageAsset]
    metadata: workflow.Metadata = field(default_factory=dict)


@checked
class Turns(workflow.GroundTruth, workflow.Inference):
    turns: list[LabeledTimeSegment]


@checked
class Heard(workflow.MetricsTestSample):
    is_correct: bool
    gaps: list[TimeSegment]


@checked
class Share(workflow.MetricsTestCase):
    right: float | np.floating


@checked
class Count(workflow.MetricsTestSuite):
    meetings: int


class Patience(workflow.EvaluatorConfiguration):  # it has no decorator
    seconds: float


_, Case, Suite, Model = workflow.define_workflow("Meetings", Meeting, Turns, Turns)


def turns(speaker):
    return Turns([LabeledTimeSegment(start=0, end=2, label="hello", group=speaker)])


def by_speaker(samples, truths, answers, test_cases: TestCases, configuration: Patience):
    heard = [
        Heard(true.turns[0].group == said.turns[0].group, [TimeSegment(0, configuration.seconds)])
        for true, said in zip(truths, answers, strict=True)
    ]
    shares, drawn = [], []
    for case, _, _, _, own in test_cases.iter(samples, truths, answers, heard):
        shares.append((case, Share(np.mean([each.is_correct for each in own]))))
        curve = Curve([1, 2], [3, 4], extra={"Threshold": np.array([0.1, 0.2])})
        drawn.append((case, [CurvePlot("Trade-off", "x", "y", [curve])]))
    return EvaluationResults(
        list(zip(samples, heard, strict=True)), shares, drawn, Count(len(samples))
    )


@pytest.fixture
def meetings():
    pairs = [
        (Meeting(f"s3://a/{n}.wav", [ImageAsset("s3://a/1.png")]), turns("ab"[n % 2]))
        for n in range(4)
    ]
    cases = Case.init_many(data=[("All", pairs), ("First", pairs[:1])], reset=True)
    return Suite("Weekly", test_cases=cases, reset=True, tags={"office", "weekly"})


def test_a_run_is_uploaded_evaluated_and_loaded_again(meetings, workspace):
    model = Model.create("always-a", metadata={"size": "small"}, tags={"rule"})
    run = TestRun(
        model=model, test_suite=meetings, evaluator=by_speaker, configurations=[Patience(seconds=1)]
    )
    due = run.load_test_samples()
    assert due == meetings.load_test_samples()[0][1] and run.test_suite is meetings
    with pytest.raises(SlicewiseError, match="takes a Turns"):
        run.upload_inferences([(due[0], turns("a")), (due[1], None)])
    assert run.load_test_samples() == due
    run.upload_inferences([(each, turns("a")) for each in due])
    (stored,) = run.evaluate()

    assert stored.metrics["is_correct"] == 0.5 and stored.configuration.label == "seconds=1"
    loaded = Model.load("always-a").load_inferences(Case.load("All"))
    assert [(t.turns[0].group, i.turns[0].group) for _, t, i in loaded[:2]] == [
        ("a", "a"),
        ("b", "a"),
    ]
    assert loaded[0][0].slides == [ImageAsset("s3://a/1.png")]
    (plot,) = workspace.evaluate(stored).plots("First")
    assert plot.curves[0].extra == {"Threshold": [0.1, 0.2]}
    (again,) = test(Model("always-a"), Suite.load("Weekly", version="1"), no_op_evaluator)
    assert again.missing == 0
    with pytest.raises(SlicewiseError, match="already"):
        Model.create("always-a")


def test_tags_find_suites_and_models_and_outlast_other_edits(meetings, workspace, tmp_path):
    Suite.create("Daily", test_cases=meetings.test_cases, tags=["office"])
    assert [each.name for each in Suite.load_all()] == ["Weekly", "Daily"]
    assert Suite.load_all(tags={"office", "weekly"}) == [meetings]
    with meetings.edit() as editor:
        editor.tags.add("long")
    with Case.load("First").edit() as editor:
        editor.add(Meeting("s3://a/9.wav", []), turns("a"))
    workspace.suites.edit(workspace.suites.get("Meetings", "Weekly"), slicewise.Rules(margin=0.1))
    assert Suite("Weekly").tags == {"office", "weekly", "long"}
    assert Suite("Daily", tags={"home"}).tags == {"home"}

    test(Model("m", lambda _: turns("a"), {"tags": "its own"}, {"rule"}), meetings)
    test(
        counting.Model("other", lambda _: counting.Square(0), tags={"rule"}),
        counting.suite("s", c=[0]),
    )
    workspace.models.edit("m", metadata={"tags": "still"})
    (found,) = Model.load_all(tags={"rule"})
    assert (found.name, found.tags, found.metadata) == ("m", {"rule"}, {"tags": "still"})

    workspace.bundles.export(tmp_path / "all.zip")
    other = Workspace(tmp_path / "other")
    other.bundles.load(tmp_path / "all.zip")
    assert other.suites.get("Meetings", "Weekly").tags == ("long", "office", "weekly")
    assert other.models.get("m").tags == ("rule",)


def test_what_cannot_work_fails_before_any_inference(meetings):
    calls = []
    model = Model("m", infer=calls.append)
    with pytest.raises(SlicewiseError, match="fifth argument"):
        test(model, meetings, counting.evaluate, [Patience(1)])
    with pytest.raises(SlicewiseError, match="takes the samples"):
        test(model, meetings, lambda truth, inference: None)
    assert not calls
    for module, name in [
        ("", "PointCloud"),
        (".annotation", "LabeledBoundingBox3D"),
        (".asset", "PointCloudAsset"),
    ]:
        with pytest.raises(ImportError, match=f"{name} has no counterpart"):
            getattr(importlib.import_module(f"slicewise.workflow{module}"), name)
    with pytest.raises(SlicewiseError, match="api_token"):
        slicewise.initialize(api_token="secret")
    with pytest.raises(SlicewiseError, match="its own 'area'"):
        LabeledBoundingBox((0, 0), (1, 1), "cat", area=9)
    with pytest.raises(TypeError, match="pased"):
        counting.Result(0, True, pased=False)


def test_initialize_chooses_what_is_logged(capsys):
    for verbose in (False, True):
        slicewise.initialize(verbose=verbose)
        log.info("Reading")
        log.warn("Odd")
        assert list(log.progress_bar(iter("ab"), total=2)) == ["a", "b"]
        printed = capsys.readouterr().err
        assert "Odd" in printed and ("Reading" in printed) == verbose


def test_clips_are_samples_and_a_whole_video_keeps_its_id():
    @dataclass(frozen=True)
    class Numbered(workflow.Video):
        number: int

    assert key_of(Numbered("a.mp4", 3)) == key_of({"locator": "a.mp4", "number": 3})
    assert key_of(workflow.Video("a.mp4", start=1, end=2)) != key_of(workflow.Video("a.mp4"))
    with pytest.raises(SlicewiseError, match="start first"):
        workflow.Video("a.mp4", start=2, end=1)


@pytest.mark.parametrize("decorator", [dataclass(frozen=True), checked])
def test_a_video_with_its_own_start_and_end_keeps_the_order_of_its_arguments(decorator):
    @decorator
    class Clip(workflow.Video):
        camera: str
        end: int
        start: int

    clip = Clip("a.mp4", "door", 9, 2)
    assert (clip.camera, clip.start, clip.end) == ("door", 2, 9)
    assert isinstance(clip, workflow.Video) and encode(clip)[KIND] == "Video"


def test_plots_honour_their_axes_and_show_extra_series():
    def drawn(plot: Plot):
        stored = plots.from_json(plots.to_json(plot))
        return plot_charts({"m": [stored]}, {"m": "#123456"})[0][1].to_dict()

    axis = AxisConfig(type="log")
    histogram = drawn(
        Histogram("h", "x", "y", [1, 2, 4, 8], [4, 0, 2], x_config=axis, y_config=axis)
    )
    assert [histogram["layer"][0]["encoding"][side]["scale"]["type"] for side in "xy"] == [
        "log"
    ] * 2
    heights = [row["y"] for row in max(histogram["datasets"].values(), key=len)]
    assert heights == [1, 4, 1, 2, 1]  # an empty bucket drops to the floor
    assert (
        drawn(BarPlot("b", "x", "y", ["a"], [5], axis))["encoding"]["y"]["scale"]["type"] == "log"
    )
    curves = drawn(CurvePlot("c", "x", "y", [Curve([1], [2], extra={"a.b": [3]}), Curve([1], [1])]))
    assert curves["layer"][-1]["encoding"]["tooltip"][-1]["title"] == "a.b"
    with pytest.raises(SlicewiseError, match="extra"):
        CurvePlot("c", "x", "y", [Curve([1], [2], extra={"t": []})])


def test_judging_a_baseline_again_leaves_the_files_of_the_tested_model(tmp_path):
    @dataclass(frozen=True)
    class Errors(workflow.MetricsTestSample):
        mask: SegmentationMask

    def write_errors(samples, truths, answers):
        Path(file := tmp_path / "errors.png").write_text(str(answers[0].value))
        return EvaluationResults([(s, Errors(SegmentationMask({}, str(file)))) for s in samples])

    for value in (1, 2):
        model = counting.Model(f"m{value}", lambda _, value=value: counting.Square(value))
        test(model, counting.suite("s", c=[0]), write_errors)
    assert (tmp_path / "errors.png").read_text() == "2"


SMALL = LabeledBoundingBox((0, 0), (10, 10), "bird")
LARGE = LabeledBoundingBox((50, 50), (150, 150), "kite")


def sky(*, with_large=LARGE):
    images = [object_detection.TestSample(f"sky/{n}.jpg") for n in range(24)]
    truths = {
        "Every": object_detection.GroundTruth(bboxes=[SMALL, with_large], ignored_bboxes=[]),
        "Small": object_detection.GroundTruth([SMALL], [with_large]),
    }
    cases = [
        object_detection.TestCase(name, test_samples=[(e, truth) for e in images], reset=True)
        for name, truth in truths.items()
    ]
    return object_detection.TestSuite("Sky", test_cases=cases, reset=True)


def detector(name, boxes, calls, *, ignored=False):
    def infer(sample):
        calls.append(sample)
        found = [ScoredLabeledBoundingBox(b.top_left, b.bottom_right, b.label, 0.8) for b in boxes]
        stray = ScoredLabeledBoundingBox((300, 300), (310, 310), "kite", 0.4)
        is_ignored = ignored and sample.locator == "sky/0.jpg"
        return object_detection.Inference(bboxes=[*found, stray], ignored=is_ignored)

    return object_detection.Model(name, infer=infer)


@pytest.mark.long
def test_a_test_case_may_count_only_some_boxes_and_each_image_is_inferred_once(workspace):
    suite, calls = sky(), []
    fixed = object_detection.ThresholdConfiguration(
        threshold_strategy=0.3, min_confidence_score=0.2
    )
    evaluator = object_detection.ObjectDetectionEvaluator(
        configurations=[object_detection.ThresholdConfiguration("F1-Optimal", 0.5), fixed]
    )
    (good,) = test(detector("good", [SMALL, LARGE], calls), suite, evaluator)
    assert len(calls) == 24
    assert [each["count_FP"] for each in good.configurations.values()] == [0, 1]
    (blind,) = test(detector("blind", [LARGE], calls), suite, evaluator)
    reported = workspace.evaluate(blind).reported.set_index(["slice", "metric"])["value"]
    assert [reported[n, "micro_Recall"] for n in ("Every", "Small")] == [0.5, 0]
    assert reported["Every", "PerClass.kite.AP"] == 1
    comparison = workspace.compare(good, blind)
    assert comparison.verdict.outcome == "fail" and comparison.rules.group_by == "locator"
    (shy,) = test(detector("shy", [SMALL, LARGE], calls, ignored=True), suite, evaluator)
    assert workspace.compare(good, shy).verdict.outcome != "pass"

    assert sky().version == suite.version
    moved = LabeledBoundingBox((60, 60), (150, 150), "kite")
    every, small = (case.load_test_samples()[0][1] for case in sky(with_large=moved).test_cases)
    assert (every.n_bboxes, small.bboxes, small.ignored_bboxes) == (2, [SMALL], [moved])
    assert every.bboxes == [SMALL, moved]


def test_the_tags_of_registered_faces_become_columns_of_their_pairs(workspace):
    with fr.TestImages.register() as registrar:
        registrar.add("a.jpg", "office", 80, 60, np.array([1, 2, 30, 40]), tags={"glasses": "yes"})
        registrar.add("b.jpg", "street", 80, 60, tags={"glasses": "no"})
        registrar.add_augmented("a.jpg", "dim.jpg", {"gamma": 2})
        with pytest.raises(SlicewiseError, match="twice"):
            registrar.add("a.jpg", "office", 80, 60)
    pairs = [("a.jpg", "dim.jpg", True), ("b.jpg", "new.jpg", False)]
    case = fr.TestCase("Pairs", test_samples=pairs)

    assert fr.TestImages.load()["locator"].tolist() == ["a.jpg", "b.jpg"]
    office = fr.TestImages.load("office", include_augmented=True)
    assert office["bounding_box"].tolist() == [[1, 2, 30, 40]] * 2
    assert [len(each) for each in fr.TestImages.iter(case, batch_size=2)] == [2, 1]
    assert case.load_test_samples() == pairs
    assert workspace.suites.count("Face verification", slicewise.OneOf("a.glasses", ["yes"])) == 1
