"""What `rank` does, and `compare` for files of seeds: rank, store, print and gate."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slicewise.cli import ranking_display, saving_runs
from slicewise.cli.answering import exit_by_verdicts, outputs_of, subtitle_of
from slicewise.cli.question_setup import Setup
from slicewise.cli.report_files import storing
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.typed_thresholds import chosen_thresholds
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord
from slicewise.report import Report
from slicewise.workspace.ranking import Lineup

ReportPaths = Mapping[str, Path | None]
Sides = tuple[str | None, str | None]  # something typed for the baseline, and for the others


def rank_and_gate(
    setup: Setup, lineup: Lineup, thresholds: Sides, report_paths: ReportPaths
) -> None:
    """Rank the models and print them. With --gate, exit with the code of the worst verdict.

    Args:
        setup: The files and the options.
        lineup: The models, with their baseline and recipes.
        thresholds: Those that were typed for the baseline, and for the other models.
        report_paths: Where to write each kind of report other than HTML, if anywhere.

    Raises:
        SlicewiseError: An option needs a verdict, and there is no baseline or no candidate.
    """
    options = setup.options
    has_candidates = 0 < len(lineup.baseline_places) < len(lineup.names)
    if (options.gate or report_paths["junit"]) and not has_candidates:
        flag = "--gate" if options.gate else "--junit"
        raise SlicewiseError(f"{flag} takes verdicts, so a --baseline and another model.")
    rankings, saved = _answer(setup, lineup, thresholds, report_paths)
    ranking_display.report(rankings, setup.calibration, saved, options)
    _gate(setup, rankings)


def compare_recipes(setup: Setup, report_paths: ReportPaths) -> None:
    """Compare a baseline and a candidate of which one or both are a file of several seeds."""
    baseline, candidate = setup.models
    sides = [0] * len(setup.question.runs)
    sides += [len(setup.question.runs) + place for place in setup.file_places]
    lineup = Lineup(question=setup.question, baseline=0)
    if lineup.baseline_places != [at for at, side in enumerate(sides) if side == 0]:
        raise SlicewiseError("Both models have the same name. Give each its own.")
    thresholds = baseline.threshold, candidate.threshold
    rankings, saved = _answer(setup, lineup, thresholds, report_paths)
    ranking_display.report_recipes(rankings, saved, setup.options)
    _gate(setup, rankings)


def _gate(setup: Setup, rankings: Sequence[Ranking]) -> None:
    if setup.options.gate:
        exit_by_verdicts(verdict for each in rankings for verdict in each.verdicts.values())


def _answer(
    setup: Setup, lineup: Lineup, typed: Sides, report_paths: ReportPaths
) -> tuple[list[Ranking], dict[str, Any]]:
    """Rank in each configuration, store and write what was asked for, and say what was stored."""
    options, remote, outputs = setup.options, setup.place.remote, outputs_of(setup, report_paths)
    lineup = _at_thresholds(lineup, typed, options.threshold)
    if options.deploy:
        saving_runs.check_deployable(setup, lineup.question, lineup.thresholds)
    rankings = _rankings(lineup)
    ranking_display.check_usage(rankings, setup.calibration, options)  # it must store nothing
    runs: Sequence[RunRecord] = lineup.question.runs
    saved: dict[str, Any] = {}
    stores = options.save or options.deploy
    with storing(remote or setup.place.workspace, outputs) if stores else nullcontext():
        if options.save:
            of_files = list(lineup.thresholds[len(runs) :])
            question, runs, saved = saving_runs.save_files(setup, lineup.question, of_files)
            lineup = lineup.asking(question)
            rankings = _rankings(lineup)
            lineup.record_confirmations(rankings)
        if options.deploy:
            saved["deployed"] = saving_runs.deploy_thresholds(setup, runs, lineup.thresholds)
        outputs.write(Report(rankings, subtitle=subtitle_of(setup, lineup.question)))
        if options.save and remote:
            saved |= saving_runs.push_runs(setup, remote, runs)
    return rankings, saved


def _rankings(lineup: Lineup) -> list[Ranking]:
    return [lineup.ranking(each) for each in lineup.question.configurations]


def _at_thresholds(lineup: Lineup, typed: Sides, for_all: str | None) -> Lineup:
    """Return the lineup with each model at the threshold that was typed for it, if any."""
    # The baseline comes first, since equal false alarms follow the first model.
    of_baseline = lineup.baseline_places
    order = sorted(range(len(lineup.names)), key=lambda at: at not in of_baseline)
    words = [typed[at not in of_baseline] or for_all for at in order]
    chosen = chosen_thresholds(words, partial(_models_at, lineup, order))
    return replace(lineup, thresholds=[chosen[order.index(at)] for at in range(len(order))])


def _models_at(
    lineup: Lineup, order: list[int], thresholds: list[float | None]
) -> list[Evaluation]:
    """Evaluate the models at some places, each at its threshold."""
    own = [thresholds[order.index(at)] for at in range(len(order))]
    evaluations = replace(lineup, thresholds=own).evaluations()
    return [evaluations[at] for at in order]
