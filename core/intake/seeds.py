"""Finds the training seeds that a file holds, and the recipe that each model is a seed of."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import FileCheck, ImportCheck
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.model_rows import seeds_by_row, stated_recipe
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table

RECIPE = "recipe"  # the key of a model's metadata that names its recipe


class Seed(NamedTuple):
    """The recipe that a model was trained by, and its seed. The fields are keys of metadata."""

    recipe: str
    seed: str


def by_seed(name: str, upload: Upload) -> dict[str, Upload]:
    """Return an upload for each seed of one model's inferences, under names like "v2 seed 1".

    A model with a single seed keeps its name and its upload.
    """
    with suppress(SlicewiseError):
        if is_table(upload.source):
            found = seeds_by_row(read_table(upload.source), upload)
            seeds = found.get(None) or found.get(upload.model, [])
            recipe = name if None in found else upload.model
            if len(seeds) > 1:
                return {
                    f"{name} seed {seed}".strip(): replace(upload, model=recipe, seed=seed)
                    for seed in seeds
                }
    return {name: upload}


def seeds_in(check: ImportCheck) -> dict[str, Seed]:
    """Return the recipe and the seed of each checked model whose file states them, by its name.

    Two files of one name that each hold a seed 1 are two recipes, and the second gets a number.
    """
    seeds: dict[str, Seed] = {}
    files_by_recipe: dict[str, list[str]] = {}
    for file in check.files:
        if file.model is None or (seed := _seed_of(file)) is None:
            continue
        if file.upload.seed is not None:
            files = files_by_recipe.setdefault(seed.recipe, [])
            if (digest := file.upload.source.digest) not in files:
                files.append(digest)
            if place := files.index(digest):
                seed = Seed(f"{seed.recipe} ({place + 1})", seed.seed)
        seeds.setdefault(file.model, seed)
    return seeds


def _seed_of(file: FileCheck) -> Seed | None:
    upload = file.upload
    if upload.seed is not None:
        return Seed(upload.model or upload.source.stem, upload.seed)
    with suppress(SlicewiseError):
        if is_table(upload.source) and (stated := stated_recipe(read_table(upload.source))):
            return Seed(*stated)
    return None
