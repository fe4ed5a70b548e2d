"""Printing rankings, and comparisons of recipes, as JSON or as tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from slicewise.cli import analyses
from slicewise.cli.display import VERDICT_STYLES, print_closing
from slicewise.cli.file_options import FileOptions
from slicewise.cli.printing import print_json, print_table, say
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.recipes import RecipeComparison
from slicewise.core.analysis.ranking.wording import ranking_headline, verdicts_in_words
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.phrases import counted
from slicewise.report import ranking_text

_MODELS_ACROSS = 6  # more would not fit a line, so the matrix goes on in another table
_MOST_CHECKS = 10


def check_usage(
    rankings: Sequence[Ranking], calibration: CalibrationSettings, options: FileOptions
) -> None:
    """Raise any error that the analyses in `options` would raise for these rankings."""
    for ranking in rankings:
        for _, result in _analysed(ranking, options):
            analyses.check_usage(result, calibration, options)


def report(
    rankings: Sequence[Ranking],
    calibration: CalibrationSettings,
    saved: dict[str, Any],
    options: FileOptions,
) -> None:
    """Print the results of `rank`, as JSON or as tables.

    Args:
        rankings: One for each configuration.
        calibration: How scores are binned.
        saved: What the command stored, as plain JSON.
        options: The command's options.
    """
    if options.as_json:
        _print_json([_figures(each, calibration, options) for each in rankings], saved)
        return
    for ranking in rankings:
        _print_ranking(ranking)
        for name, result in _analysed(ranking, options):
            say(f"\n{name}", "bold")
            analyses.show(result, calibration, options)
    _print_notes(rankings, saved)


def report_recipes(
    rankings: Sequence[Ranking], saved: dict[str, Any], options: FileOptions
) -> None:
    """Print the results of `compare` for rankings that each hold two recipes."""
    comparisons = [each.comparison(name) for each in rankings for name in each.verdicts]
    recipes = [each for each in comparisons if isinstance(each, RecipeComparison)]
    if len(recipes) < len(rankings):
        raise SlicewiseError(
            "The seeds have inferences for no sample in common, so they cannot be compared. Run "
            "all on the same samples."
        )
    if options.as_json:
        _print_json([each.to_dict() for each in recipes], saved)
        return
    for ranking, comparison in zip(rankings, recipes, strict=True):
        _print_ranking(ranking)
        blocking = [c for c in comparison.all_checks if c.is_blocking]
        for check in blocking[1:_MOST_CHECKS]:
            say(f"- Also {check.outcome}: {check.finding}")
    _print_notes(rankings, saved)


def _print_json(figures: Sequence[dict[str, Any]], saved: dict[str, Any]) -> None:
    first, *others = figures
    print_json(first | ({"also": others} if others else {}) | saved)


def _figures(
    ranking: Ranking, calibration: CalibrationSettings, options: FileOptions
) -> dict[str, Any]:
    figures = ranking.to_dict()
    by_name = {each["model"]: each for each in figures["models"]}
    for name, result in _analysed(ranking, options):
        # A comparison's analyses are of both models, and only the candidate's are kept.
        own: dict[str, Any] = {"baseline": {}, "candidate": by_name[name]}
        analyses.add_to(own, result, calibration, options)
        by_name[name] |= {k: v for k, v in own.items() if k not in ("baseline", "candidate")}
    return figures


def _analysed(ranking: Ranking, options: FileOptions) -> Iterator[tuple[str, analyses.Result]]:
    """Yield each model with the result that further analyses are of, if any were asked for.

    Raises:
        SlicewiseError: If they were, and a recipe is ranked.
    """
    asked = ["error_types", "recalibrate", "heat_map", "discover", "wrong_labels"]
    asked += ["gap", "over_time", "slice_metric", "outcome_rates"]
    if not (flags := [name for name in asked if getattr(options, name)]):
        return
    if any(len(each.entry.members) > 1 for each in ranking.standings):
        flag = flags[0].replace("_", "-")
        raise SlicewiseError(f"--{flag} is for single models, and not for recipes of seeds.")
    for name in ranking.models["model"]:
        if isinstance(comparison := ranking.comparison(name), Comparison):
            yield name, comparison
        else:
            yield from ((name, each) for each in ranking.evaluations(name))


def _print_ranking(ranking: Ranking) -> None:
    samples = samples_in_words(ranking.samples, ranking.weighting)
    say(f"{counted(len(ranking.standings), 'model')}: {ranking.configuration}, {samples}")
    say(ranking_headline(ranking), "bold")
    for note in ranking.notes:
        if note.is_warning:
            say(note, "bold yellow")
    table = ranking_text.standings_table(ranking, len(ranking.standings))
    print_table(table.headers, table.rows, words=table.words)
    for table in ranking_text.matrix_tables(ranking, _MODELS_ACROSS, len(ranking.slice_names) + 1):
        print_table(table.headers, table.rows, words=table.words)
    if ranking.verdicts:
        if ranking.slice_names:
            say(ranking_text.LEGEND)
        say(verdicts_in_words(ranking), "bold")
    for name, verdict in ranking.verdicts.items():
        say(f"{name}: {verdict.outcome.upper()}. {verdict.reason}", VERDICT_STYLES[verdict.outcome])


def _print_notes(rankings: Sequence[Ranking], saved: dict[str, Any]) -> None:
    notes = dict.fromkeys(note for each in rankings for note in each.notes if not note.is_warning)
    print_closing({"notes": list(notes), **saved})
