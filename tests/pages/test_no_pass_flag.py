"""Where an evaluator does not say when a sample passes, no screen says that one did."""

import re
from dataclasses import dataclass

import counting
from screens import opened, switched
from slicewise import workflow
from slicewise.cli.display import print_comparison
from slicewise.report import Report


@dataclass(frozen=True)
class Distance(workflow.MetricsTestSample):
    error: float


def distances(samples, truths, answers):
    errors = (abs(said.value - true.value) for true, said in zip(truths, answers, strict=True))
    return workflow.EvaluationResults(list(zip(samples, map(Distance, errors), strict=True)))


def test_samples_are_only_called_answered(workspace):
    suite = counting.suite("s", c=range(4))
    for value in (1, 2):
        model = counting.Model(f"m{value}", lambda _, value=value: counting.Square(value))
        workflow.test(model, suite, distances)

    app = opened("compare")
    assert not [each for each in app.metric if each.label.startswith(("Broken", "Fixed"))]
    assert "Broken and fixed" not in str([each.options for each in app.button_group])
    for shown in (switched(app, "samples"), opened("samples", baseline="none", show="all-fail")):
        assert next(e for e in shown.button_group if e.label == "Show").options == ["Answered (4)"]


def test_no_report_says_that_nothing_broke(workspace, capsys):
    suite = counting.suite("s", c=range(4))
    models = (counting.Model(f"m{n}", lambda _, n=n: counting.Square(n)) for n in (1, 2))
    result = workspace.compare(*(workflow.test(each, suite, distances)[0] for each in models))
    print_comparison(result, result.to_dict())
    for text in (capsys.readouterr().out, Report(result).markdown(), Report(result).html()):
        assert "does not say when a sample passes" in text
        assert not re.search(r"Broken|Fixed|broken or fixed|breaks 0|fixes 0", text)
