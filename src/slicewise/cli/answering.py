"""What `evaluate` and `compare` do: work out the results, store and print them, and gate."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from click.exceptions import Exit

from slicewise.cli import analyses, breakdowns, display, saving_runs
from slicewise.cli.options import GATE_CODES
from slicewise.cli.question_setup import Setup
from slicewise.cli.report_files import Outputs, storing
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.typed_thresholds import chosen_thresholds
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.model.records import RunRecord
from slicewise.report import Report
from slicewise.workspace.resolve import Question


def answer_and_gate(setup: Setup, report_paths: Mapping[str, Path | None]) -> None:
    """Answer the question that was set up. With --gate, exit with the code of the worst verdict.

    Args:
        setup: The models, the question and the options.
        report_paths: Where to write each kind of report other than HTML, if anywhere.
    """
    results = _answer(setup, report_paths)
    if setup.options.gate:
        exit_by_verdicts(each.verdict for each in results)


def exit_by_verdicts(verdicts: Iterable[Verdict]) -> NoReturn:
    """Exit with the code of the worst verdict."""
    outcomes = {each.outcome for each in verdicts}
    raise Exit(next(code for word, code in GATE_CODES.items() if word in outcomes))


def outputs_of(setup: Setup, report_paths: Mapping[str, Path | None]) -> Outputs:
    """Return the report files to write, after checking that none is one of the inputs."""
    options = setup.options
    inputs = [
        *(model.path for model in setup.files),
        *options.truths,
        options.metadata,
        options.embeddings,
        options.rules,
    ]
    return Outputs({"html": options.report, **report_paths}, inputs)


def subtitle_of(setup: Setup, question: Question) -> str:
    """Return a report's subtitle, which names the ground truth and the rules."""
    options, suite = setup.options, question.suite
    truth = options.dataset or (options.truth.name if options.truth else "")
    rules = f"{suite.name} v{suite.version}" if suite else ""
    rules = options.rules.name if options.rules else rules
    return " · ".join(filter(None, (truth, rules)))


def _answer(setup: Setup, report_paths: Mapping[str, Path | None]) -> list[Any]:
    """Work out each configuration's result, store and write what was asked for, and print them."""
    options, remote = setup.options, setup.place.remote
    outputs = outputs_of(setup, report_paths)
    thresholds = chosen_thresholds(
        [model.threshold or options.threshold for model in setup.models], partial(_models_at, setup)
    )
    question = setup.question.at_thresholds(thresholds)
    if options.deploy:
        saving_runs.check_deployable(setup, question, thresholds)
    results = question.results()
    stores = options.save or options.deploy
    if stores:
        for result in results:  # bad usage must store nothing
            analyses.check_usage(result, setup.calibration, options)
    runs: Sequence[RunRecord] = question.runs
    saved: dict[str, Any] = {}
    with storing(remote or setup.place.workspace, outputs) if stores else nullcontext():
        if options.save:
            file_thresholds = thresholds[len(question.runs) :]
            question, runs, saved = saving_runs.save_files(setup, question, file_thresholds)
            results = question.results()
        if options.deploy:
            saved["deployed"] = saving_runs.deploy_thresholds(setup, runs, thresholds)
        outputs.write(_report(setup, question, results))
        if options.save and remote:
            saved |= saving_runs.push_runs(setup, remote, runs)
    display.report(results, setup.calibration, saved, options)
    return results


def _models_at(setup: Setup, thresholds: list[float | None]) -> list[Evaluation]:
    """Evaluate each model at its threshold. None stands for the model's own."""
    question = setup.question.at_thresholds(thresholds)
    if len(setup.models) == 1:
        return [question.evaluation()]
    comparison = question.comparison()
    return [comparison.baseline, comparison.candidate]


def _report(setup: Setup, question: Question, results: list[Any]) -> Report:
    options = setup.options
    return Report(
        results if len(setup.models) == 2 else results[0],
        discover=analyses.named_attributes(options) or analyses.searches(results[0], options),
        subtitle=subtitle_of(setup, question),
        calibration=setup.calibration,
        gaps=breakdowns.asked_gaps(results[0], options),
        over_time=breakdowns.timeline_of(results[0], options),
        slice_metric=options.slice_metric,
    )
