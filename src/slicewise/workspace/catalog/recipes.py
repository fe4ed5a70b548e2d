"""Telling which models are seeds of one recipe, from their metadata or their names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from slicewise.core.analysis.ranking.entries import Contestant
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.seeds import RECIPE
from slicewise.core.model.conditions import value_text
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import examples, quoted

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

# A key of the models' metadata, or each recipe's models by their names or by patterns like "a_*".
Recipes = str | Mapping[str, str | Sequence[str]] | None


def recipes_of(
    recipes: Recipes, models: Sequence[str], contestants: Sequence[Contestant]
) -> list[str | None]:
    """Return the recipe of each model, or None for one that stands alone.

    Raises:
        SlicewiseError: If a key or a pattern fits no model, or a model is in two recipes.
    """
    found = [
        recipes_for(recipes, *each)
        for each in zip(models, (c.metadata for c in contestants), strict=True)
    ]
    if isinstance(recipes, str) and not any(found):
        raise SlicewiseError(f"No model has {quoted(recipes)} in its metadata to name a recipe.")
    for _, pattern in _patterns(recipes):
        if not any(_fits(model, pattern) for model in models):
            raise SlicewiseError(
                f"No model is called {quoted(pattern)}. There are: {examples(models, 20)}."
            )
    for model, own in zip(models, found, strict=True):
        if len(own) > 1:
            raise SlicewiseError(
                f"{quoted(model)} is in the recipes {examples(sorted(own))}, and can be a seed of "
                "only one."
            )
    # Another run of the same model is no further seed.
    last_runs = set({model: at for at, model in enumerate(models)}.values())
    return [
        min(found[at], default=each.recipe) if at in last_runs else None
        for at, each in enumerate(contestants)
    ]


def recipes_for(recipes: Recipes, model: str, metadata: Mapping[str, Any]) -> set[str]:
    """Return the recipes that a model's metadata or name puts it in."""
    if isinstance(recipes, str):
        value = metadata.get(recipes)
        return set() if value in (None, "") else {value_text(value)}
    return {name for name, pattern in _patterns(recipes) if _fits(model, pattern)}


def _patterns(recipes: Recipes) -> Iterator[tuple[str, str]]:
    for name, patterns in recipes.items() if isinstance(recipes, Mapping) else ():
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            yield name, pattern


def _fits(model: str, pattern: str) -> bool:
    return model == pattern or fnmatchcase(model, pattern)


def recipe_keys(workspace: "Workspace", runs: Sequence[RunRecord]) -> list[str]:
    """Return the keys of metadata that could name recipes: some of the runs' models share a value.

    "recipe" comes first. Numbers are left out, since they are measurements or settings.
    """
    names = {run.model for run in runs}
    shared = Counter(
        (key, value)
        for model in workspace.models.all(archived=True)
        if model.name in names
        for key, value in model.metadata.items()
        if key != "seed"
        and value
        and (isinstance(value, str) or (key == RECIPE and isinstance(value, int)))
    )
    keys = dict.fromkeys(key for (key, _), count in shared.items() if count > 1)
    return sorted(keys, key=lambda key: key != RECIPE)
