"""Slips in a program that would otherwise let a worse model pass."""

from dataclasses import dataclass

import pytest

from counting import Model, Number, Square, TestCase, pairs, suite
from slicewise import SlicewiseError, classification
from slicewise.workflow import EvaluationResults, MetricsTestSample, metric, test


@dataclass(frozen=True)
class Error(MetricsTestSample):
    error: float = metric("lower")


def errors_within(tolerance):
    def evaluate(samples, truths, answers):
        errors = (abs(a.value - b.value) / tolerance for a, b in zip(truths, answers, strict=True))
        return EvaluationResults(list(zip(samples, map(Error, errors), strict=True)))

    return evaluate


def off_by(name, errors):
    return Model(name, infer=lambda each: Square(each.value**2 + errors(each.value)))


def test_a_metric_that_only_the_candidate_lacks_blocks_a_pass_and_both_means_leave_it_out(
    workspace,
):
    numbers = suite("S", all=range(200))
    (old,) = test(off_by("old", lambda n: 1 + n % 2 * 9), numbers, errors_within(1))
    broken = off_by("new", lambda n: float("nan") if n % 2 else n / 1000)
    (new,) = test(broken, test_suite=numbers, evaluator=errors_within(1))
    comparison = workspace.compare(old, new)
    assert comparison.verdict.outcome == "undecided" and "100 samples" in comparison.verdict.reason
    assert (comparison.change.baseline, old.metrics["error"]) == (1, 5.5)


def test_a_changed_evaluator_blocks_a_pass_until_both_are_tested_with_it(workspace):
    numbers, old = suite("S", all=range(200)), off_by("old", lambda n: 1 + n % 3)
    (first,) = test(old, numbers, errors_within(1))
    (new,) = test(off_by("new", lambda n: 2 + n % 4), numbers, errors_within(5))
    assert "evaluator has changed" in workspace.compare(first, new).verdict.reason
    (again,) = test(old, numbers, errors_within(5))
    assert workspace.compare(again, new).verdict.outcome == "fail"


def test_a_new_case_changes_neither_the_metadata_nor_the_truth_of_another():
    whole = TestCase("whole", test_samples=pairs(range(9)))
    TestCase("bare", test_samples=[(Number(n), Square(n * n)) for n in range(3)])
    with pytest.raises(SlicewiseError, match="other ground truth in the test case 'whole'"):
        TestCase("other", test_samples=[(Number(2), Square(5))])
    assert TestCase.load("whole") == whole and whole.load_test_samples() == pairs(range(9))


def pets():
    images = [classification.TestImage(f"{n}.jpg", labels=["ab"[n % 2]]) for n in range(20)]
    return classification.TestSuite("S", test_cases=[classification.TestCase("C", images=images)])


@pytest.mark.parametrize("answer", [[("a", 0.9)], [("a", 0.9), ("b", 0.1)]])
def test_a_classifier_that_gives_no_label_is_wrong(answer):
    model = classification.Model("m", lambda image: answer * (image.labels == ["a"]))
    (run,) = classification.test(model, pets())
    assert (run.metrics["accuracy"], run.missing) == (0.5, 0)


def test_unusable_inferences_say_how_to_be_rid_of_them():
    with pytest.raises(SlicewiseError, match="reset=True") as raised:
        classification.test(classification.Model("m", lambda _: [(0, 0.7), (1, 0.3)]), pets())
    assert "--" not in str(raised.value)


def test_an_evaluators_own_settings_are_part_of_what_it_is(workspace):
    @dataclass
    class Within:
        tolerance: float

        def __call__(self, samples, truths, answers):
            errors = (abs(a.value - b.value) for a, b in zip(truths, answers, strict=True))
            scaled = (Error(each / self.tolerance) for each in errors)
            return EvaluationResults(list(zip(samples, scaled, strict=True)))

    numbers = suite("S", all=range(100))
    (old,) = test(off_by("old", lambda n: 1 + n % 2), numbers, Within(1))
    (new,) = test(off_by("new", lambda n: 3 + n % 3), numbers, Within(10))
    comparison = workspace.compare(old, new)
    assert comparison.change.value > 0 and comparison.verdict.outcome == "fail"


def test_a_score_is_for_the_one_class_that_a_classifier_names():
    def scoring(name, of_b, of_a):
        return classification.Model(name, lambda i: [("b", of_b if i.labels == ["b"] else of_a)])

    suite = pets()
    for model, area in ((scoring("good", 0.9, 0.1), 1), (scoring("inverted", 0.1, 0.9), 0)):
        (run,) = classification.test(model, suite)
        assert (run.metrics["roc_auc"], run.metrics["accuracy"]) == (area, area)
