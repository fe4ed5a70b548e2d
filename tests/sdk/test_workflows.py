"""Workflows' types, test cases, suites and evaluators."""

import enum
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pydantic
import pytest

from counting import (
    Model,
    Number,
    Result,
    Square,
    TestCase,
    TestSuite,
    evaluate,
    infer,
    pairs,
    suite,
)
from making import source
from slicewise import Limit, OneOf, Report, SlicewiseError, workflow
from slicewise.workflow import (
    BarPlot,
    Composite,
    ConfusionMatrix,
    Curve,
    CurvePlot,
    DataObject,
    Document,
    EvaluationResults,
    Evaluator,
    EvaluatorConfiguration,
    GroundTruth,
    Histogram,
    Image,
    Inference,
    Metadata,
    MetricsTestCase,
    annotation,
    define_workflow,
    metric,
    test,
)


class Shift(enum.Enum):
    DAY = "day"


@dataclass(frozen=True)
class Contract(Document):
    number: int
    metadata: Metadata = field(default_factory=dict)


@pydantic.dataclasses.dataclass(frozen=True)
class CheckedContract(Document):
    number: int
    metadata: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Pose(annotation.Keypoints):
    score: float
    label: str


@dataclass(frozen=True)
class Scene(Composite):
    pair: workflow.ImagePair
    clip: workflow.Video
    caption: workflow.Text


@dataclass(frozen=True)
class InOnePart(DataObject):
    shapes: list[annotation.Annotation]


@dataclass(frozen=True)
class Everything(GroundTruth, Inference):
    pair: InOnePart | None
    either: Pose | annotation.Label
    by_name: dict[int, tuple[float, ...]]
    shift: Shift
    taken: datetime
    free: Any


SHAPES = [
    annotation.ScoredLabeledBoundingBox((0, 1), (2.5, 3), "car", 0.5),
    annotation.LabeledPolygon([(0, 0), (1, 0), (0, 1)], "roof"),
    annotation.Polyline([(0, 0), (1, 0)]),
    Pose([(1, 2)], 0.9, "sitting"),
    annotation.SegmentationMask({1: "road"}, "mask.png"),
    annotation.ScoredTimeSegment(1, 2.5, float("inf")),
]
EVERYTHING = Everything(
    InOnePart(SHAPES),
    annotation.ScoredLabel("a", 1),
    {3: (1.5,)},
    Shift.DAY,
    datetime.fromisoformat("2026-01-02T03:04"),
    {"x": [SHAPES[0]]},
)


@pytest.mark.parametrize(
    "sample",
    [
        Contract("a.pdf", 7, {"pages": 3, "id": "x", "tags": ["a"]}),
        CheckedContract("a.pdf", "7", {"pages": 3}),
        Scene(
            workflow.ImagePair(Image("l.png"), Image("r.png")),
            workflow.Video("v.mp4"),
            workflow.Text("é \ud83d"),
        ),
    ],
)
def test_samples_ground_truths_and_inferences_come_back_as_they_were(sample):
    _, case, suite, model = define_workflow("W", type(sample), Everything, Everything)
    case.create("c", test_samples=[(sample, EVERYTHING)])
    assert case.load("c").load_test_samples() == [(sample, EVERYTHING)]
    seen = []

    def remember(*lists):
        seen.extend(lists[:3])
        return EvaluationResults([(sample, Result(0, True))])

    test(
        model("m", infer=lambda _: EVERYTHING), suite.create("s", test_cases=[case("c")]), remember
    )
    assert seen == [[sample], [EVERYTHING], [EVERYTHING]]


def test_metadata_is_no_part_of_a_samples_identity_and_every_other_field_is(workspace):
    _, case, *_ = define_workflow("W", Contract, Square, Square)
    samples = [
        Contract("a", 1, {"v": 1}),
        Contract("a", np.int64(1), {"v": 1}),
        Contract("a", 2),
        Contract("b", 1),
    ]
    made = case("c", test_samples=[(each, Square(0)) for each in samples])
    with made.edit() as editor:
        editor.add(Contract("a", 1, {"v": 2}), Square(0))
    assert workspace.datasets.metadata("W")["v"].fillna(0).tolist() == [2, 0, 0]
    with pytest.raises(SlicewiseError, match="two ground truths"):
        case("d", test_samples=[(samples[0], Square(1)), (samples[1], Square(2))])


def test_an_edit_makes_a_version_only_if_it_changes_something():
    case = TestCase.create("c", "Small ones", pairs(range(3)))
    with case.edit(reset=True) as editor:
        for pair in pairs([2, 1, 0]):
            editor.add(*pair)
    with pytest.raises(KeyError), case.edit() as editor:
        editor.remove(Number(0))
        raise KeyError
    assert (case.version, case.description) == (1, "Small ones")
    with case.edit() as editor:
        editor.remove(Number(0))
        editor.add(Number(1), Square(-1))
    with case.edit() as editor:
        editor.description("Two")
    assert (TestCase.load("c").version, case.description) == (3, "Two")
    assert [[t.value for _, t in TestCase.load("c", n).load_test_samples()] for n in (1, 3)] == [
        [0, 1, 4],
        [-1, 4],
    ]
    with pytest.warns(match="reset=True"):
        assert TestCase("c", test_samples=pairs([9])).version == 3


def test_a_suite_follows_its_cases_and_keeps_its_rules(workspace):
    every = suite("A", low=range(4), high=range(2, 8))
    stored = workspace.suites.get("Squares", "A")
    workspace.suites.save(
        "Squares", "A", rules=replace(stored.rules, margin=0.2, required=["low", "high"])
    )
    with every.edit() as editor:
        editor.add(TestCase("low"))
    assert every.version == 2
    with TestCase("low").edit() as editor:
        editor.add(Number(3), Square(0))  # which "high" holds too
    assert [(case.name, case.version) for case in TestSuite("A").test_cases] == [
        ("low", 2),
        ("high", 2),
    ]
    assert [case.version for case in TestSuite.load("A", 1).test_cases] == [1, 1]
    with every.edit() as editor:
        editor.remove(TestCase("low"))
    rules = workspace.suites.get("Squares", "A").rules
    assert (list(rules.cases), rules.margin, rules.required) == (["high"], 0.2, ("high",))


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda: TestCase.load("other"), "no test case 'other'"),
        (lambda: TestCase.load("c", 2), "no version 2"),
        (lambda: TestCase.create("c"), "already"),
        (lambda: TestCase("d", test_samples=[Number(1)]), "as a pair"),
        (lambda: TestCase("d", test_samples=[(Number(b"x"), Square(1))]), "bytes cannot be stored"),
        (lambda: test(Model("m", infer=str), TestSuite("typo")), "has no test case"),
        (lambda: test(Model("m"), TestSuite("A")), "no `infer`"),
        (lambda: define_workflow("W", Number, dict, Square), "three dataclasses"),
    ],
)
def test_a_slip_is_refused_with_its_cause(act, words):
    suite("A", c=range(3))
    with pytest.raises(SlicewiseError, match=words):
        act()


@dataclass(frozen=True)
class Tolerance(EvaluatorConfiguration):
    within: int


@dataclass(frozen=True)
class Overall(MetricsTestCase):
    worst: float = metric("lower")


PLOTS = [
    CurvePlot("Curve", "x", "y", [Curve([0, 1], [1, 2], "a")]),
    Histogram("Histogram", "x", "y", [0, 1, 2], [3, 4]),
    BarPlot("Bars", "x", "y", ["a"], [1]),
    ConfusionMatrix("Matrix", ["a", "b"], [[1, 2], [3, 4]]),
]


class Within(Evaluator):
    def compute_test_sample_metrics(self, test_case, inferences, configuration=None):
        errors = [(sample, abs(truth.value - answer.value)) for sample, truth, answer in inferences]
        return [(sample, Result(error, error <= configuration.within)) for sample, error in errors]

    def compute_test_case_metrics(self, test_case, inferences, metrics, configuration=None):
        return Overall(max(each.error for each in metrics))

    def compute_test_case_plots(self, test_case, inferences, metrics, configuration=None):
        return PLOTS

    def compute_test_suite_metrics(self, test_suite, metrics, configuration=None):
        return {"cases": len(metrics)}


def within(samples, truths, answers, cases, configuration):
    errors = [abs(a.value - b.value) for a, b in zip(truths, answers, strict=True)]
    results = [Result(error, error <= configuration.within) for error in errors]
    split = [(case, own) for case, _, own in cases.iter(samples, errors)]
    return EvaluationResults(
        list(zip(samples, results, strict=True)),
        [(case, Overall(max(own))) for case, own in split],
        [(case, PLOTS) for case, _ in split],
        {"cases": len(split)},
    )


def two_models(tmp_path, *judge):
    every = suite("A", every=range(400), even=range(0, 400, 2))
    models = [
        Model(f"off by {n}", infer=partial(infer, tmp_path / "log", off_by=n)) for n in (0, 3)
    ]
    return [test(model, every, *judge)[0] for model in models]


@pytest.mark.parametrize(
    "judge", [[Within([Tolerance(0), Tolerance(5)])], [within, [Tolerance(0), Tolerance(5)]]]
)
def test_a_class_or_a_function_gives_every_analysis_in_each_configuration(
    tmp_path, workspace, judge
):
    old, new = two_models(tmp_path, *judge)
    strict, loose = (workspace.compare(old, new, configuration=each) for each in new.configurations)
    assert [str(each) for each in new.configurations] == ["within=0", "within=5"]
    assert (strict.verdict.outcome, strict.flips.broken, loose.flips.broken) == ("fail", 200, 0)
    assert strict.discover().findings[0].name == "parity = odd"
    assert strict.metrics.set_index("metric").loc["error", "change"] == 1.5
    assert strict.reported.to_numpy().tolist() == [
        ["All samples", "cases", 2, 2, 0, ""],
        ["every", "worst", 0, 3, 3, "worse"],
        ["even", "worst", 0, 0, 0, ""],
    ]
    assert strict.candidate.plots("even") == PLOTS and Report(strict).html().count("image/svg") >= 4


def test_rules_added_later_hold_reported_metrics_to_limits_without_the_users_code(
    tmp_path, workspace
):
    old, new = two_models(tmp_path, Within([Tolerance(5)]))
    assert workspace.compare(old, new).verdict.outcome == "pass"
    rules = replace(
        workspace.suites.get("Squares", "A").rules, limits=[Limit("worst", most=2, slice="*")]
    )
    later = workspace.suites.save("Squares", "A", rules=rules)
    verdict = workspace.compare(old, workspace.runs.run(new.model, later)).verdict
    assert verdict.outcome == "fail" and verdict.reason.startswith(
        "On every, worst is 3.0000, over"
    )


def test_a_case_made_in_the_app_and_uploaded_metadata_serve_the_sdk(tmp_path, workspace):
    suite("A", every=range(10))
    ids = workspace.datasets.metadata("Squares").index
    extra = source("id,batch\n" + "\n".join(f"{key},{'ab'[at % 2]}" for at, key in enumerate(ids)))
    workspace.datasets.store(workspace.check(metadata=extra, dataset="Squares"))
    workspace.suites.save_case("Squares", "b", OneOf("batch", ["b"]))
    TestCase("more", test_samples=pairs([50]))
    assert [sample.value for sample, _ in TestCase.load("b").load_test_samples()] == [1, 3, 5, 7, 9]
    assert "made in Python" in str(workspace.check(truth=extra, dataset="Squares").error)


@pytest.mark.long
def test_corrected_ground_truth_is_never_scored_with_stale_results(tmp_path, workspace):
    old, new = two_models(tmp_path, Within([Tolerance(0)]))
    with TestCase("every").edit() as editor:
        editor.add(Number(1), Square(4))
    (newer,) = test(Model(new.model), TestSuite("A"), Within([Tolerance(0)]))
    mixed = workspace.compare(old, newer)
    assert (mixed.missing, mixed.flips.broken, mixed.flips.fixed) == (0, 199, 1)
    assert mixed.reported.set_index("slice")["baseline"].to_dict() == {
        "every": 3,
        "even": 0,
        "All samples": 2,
    }
    stale = workspace.compare(old, new)
    assert (stale.missing, stale.flips.broken) == (1, 199)
    with pytest.raises(SlicewiseError, match="another evaluator"):
        workspace.compare(old, test(Model(new.model), TestSuite("A"), evaluate, baselines=[])[0])


def test_with_no_direction_and_no_pass_there_is_no_verdict(tmp_path, workspace):
    @dataclass(frozen=True)
    class Bare:
        error: float | None
        remark: str

    def bare(samples, truths, answers):
        return EvaluationResults(
            [
                (s, Bare(a.value - t.value if s.value else None, "ok"))
                for s, t, a in zip(samples, truths, answers, strict=True)
            ]
        )

    comparison = workspace.compare(*two_models(tmp_path, bare))
    assert comparison.candidate.values == {"error": pytest.approx(600 / 399)}
    assert (
        comparison.verdict.outcome == "undecided"
        and "which way is better" in comparison.verdict.reason
    )
    assert 'error: float = metric("lower")' in comparison.verdict.reason
