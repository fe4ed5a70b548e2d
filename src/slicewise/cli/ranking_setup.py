"""Turning the arguments of `rank` into a lineup of models."""

from collections.abc import Sequence
from dataclasses import replace
from os.path import lexists, realpath
from pathlib import Path

from slicewise.cli.file_options import FileOptions
from slicewise.cli.question_setup import Setup, set_up
from slicewise.cli.uploads import ModelFile
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.workspace.catalog.current_runs import distinct_runs
from slicewise.workspace.catalog.recipes import Recipes
from slicewise.workspace.catalog.run_names import find_runs, names_a_run
from slicewise.workspace.ranking import Lineup


def set_up_ranking(
    options: FileOptions,
    folder: Path | None,
    arguments: Sequence[Path],
    baseline: str | None,
    recipes: Sequence[str],
) -> tuple[Setup, Lineup]:
    """Find the stored runs, read the files, and settle the baseline. Nothing is stored.

    Args:
        options: The command's options.
        folder: The workspace's folder, or None for the default.
        arguments: The files and the names of runs. With none, every model on a suite is ranked,
            and by default against production.
        baseline: A run or a file, which is then ranked too, or the name of a ranked model.
        recipes: What was given to --recipe.

    Raises:
        SlicewiseError: The options conflict, a name is unknown, or a file cannot be used.
    """
    is_an_argument = baseline is not None and (names_a_run(baseline) or lexists(baseline))
    paths = list(arguments)
    if baseline is not None and is_an_argument and (paths or not names_a_run(baseline)):
        paths.insert(0, Path(baseline))
    paths = _once_each(sorted(paths, key=lambda each: not names_a_run(str(each))))
    setup = set_up(options, folder, [ModelFile(path, None) for path in paths], is_ranking=True)
    workspace, runs = setup.place.workspace, list(setup.question.runs)
    if not paths and baseline is not None and is_an_argument:
        runs[:0] = find_runs(workspace, [baseline], setup.options.dataset, setup.options.suite)
    question = replace(setup.question, runs=tuple(distinct_runs(runs)))
    lineup = Lineup(question=question, recipes=_recipes(recipes))
    if baseline is None:
        is_released = not paths and workspace.decisions.is_in_production(runs[0])
        return setup, replace(lineup, baseline=0 if is_released else None)
    if not is_an_argument:
        return setup, lineup.against(baseline)
    if names_a_run(baseline):
        return setup, replace(lineup, baseline=0)
    places = [len(question.runs) + at for at, file in enumerate(setup.file_places) if file == 0]
    lineup = replace(lineup, baseline=places[0])
    if not set(places) <= set(lineup.baseline_places):
        names = examples(lineup.names[at] for at in places)
        raise SlicewiseError(
            f"{quoted(baseline)} holds several models: {names}. Name the baseline."
        )
    return setup, lineup


def _once_each(paths: Sequence[Path]) -> list[Path]:
    """Return the first of each set of paths that lead to one file."""
    first: dict[str, Path] = {}
    for path in paths:
        first.setdefault(realpath(path), path)
    return list(first.values())


def _recipes(typed: Sequence[str]) -> Recipes:
    """Parse --recipe, which is one key of metadata, or any number of NAME=PATTERN."""
    if len(typed) == 1 and "=" not in typed[0]:
        return typed[0]
    patterns: dict[str, list[str]] = {}
    for entry in typed:
        name, _, pattern = (part.strip() for part in entry.partition("="))
        if not (name and pattern):
            raise SlicewiseError(
                f"--recipe takes NAME=PATTERN or one key of metadata, and not {quoted(entry)}."
            )
        patterns.setdefault(name, []).append(pattern)
    return patterns
