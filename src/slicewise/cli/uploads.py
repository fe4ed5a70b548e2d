"""Turning files and the options on how to read them into uploads, and uploads into options."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from slicewise.cli.file_options import FileOptions
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.file_roles import (
    columns_in,
    model_name_in,
    names_by_folder,
    oldest_first,
    uploads_by_model,
)
from slicewise.core.intake.seeds import by_seed
from slicewise.core.intake.truth_sets import one_truth
from slicewise.core.intake.weight_column import WEIGHT
from slicewise.core.phrases import examples
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.model_rows import models_by_row
from slicewise.core.readers.files.class_names import class_map_in
from slicewise.core.readers.files.known_class_maps import KNOWN_CLASS_MAPS
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import BoxFormat, ScoreType, Upload
from slicewise.core.readers.tables.delimited import fits_separator
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.tasks import all_tasks

_SHARED_ROLES = ("id", "truth", "box", WEIGHT)  # any of the files may have these
_Chosen = tuple[int, str | None, Upload]  # the place of a model's file, its name, and its upload


@dataclass(frozen=True)
class ModelFile:
    """One model, as it is given on the command line.

    Attributes:
        path: Its inferences, or the name of a stored run.
        name: Its name, or None to derive one from the file.
        columns: ROLE=NAME overrides for this model alone.
        threshold: Its own threshold, as typed.
    """

    path: Path
    name: str | None
    columns: Sequence[str] = ()
    threshold: str | None = None


class Uploads:
    """A command's files, each with the options that apply to it.

    Args:
        options: The command's options.
        models: The models that are files.
        takes_all: Whether each file gives all of its models and seeds, as for a ranking.
        takes_seeds: Whether the one model that a file otherwise gives may have several seeds.

    Attributes:
        truth: The ground truth, or None.
        metadata: The file of further columns, or None.
        embeddings: The file of vectors, or None.
        inferences: Each model's upload, by the model's name.
        places: For each of those, the place of its file in `models`.

    Raises:
        SlicewiseError: A file cannot be opened, an option is malformed, or names clash.
    """

    def __init__(
        self,
        options: FileOptions,
        models: list[ModelFile],
        *,
        takes_all: bool = False,
        takes_seeds: bool = False,
    ) -> None:
        self._options, self._models = options, models
        paths = [*options.truths, options.metadata, *(model.path for model in models)]
        self._files = _as_stated([path for path in paths if path], options)
        if options.truths and len(references := dict.fromkeys(options.truths)) > 1:
            together = one_truth([self._files[path].source for path in references])
            self._files[options.truths[0]] = Upload(together)
        columns = _columns(options.column, "--column")
        self._shared = self._shared_columns(columns)
        self._own = {role: name for role, name in columns.items() if role not in _SHARED_ROLES}
        self.metadata = options.metadata and self._upload(options.metadata)
        self.embeddings = options.embeddings and _embeddings(options.embeddings, options, columns)
        self.truth = options.truth and replace(
            self._upload(options.truth),
            class_map=_class_map(options.truth_class_map),
            box_format=cast(BoxFormat | None, options.truth_box_format),
            count_difficult=options.count_difficult,
            ignore_as_crowd=options.ignore_as_crowd,
            void=options.void,
        )
        uploads = [self._inferences(model) for model in models]
        chosen = self._all_models(uploads) if takes_all else self._one_model_each(uploads)
        self.inferences: dict[str, Upload] = {}
        self.places: list[int] = []
        for name, (place, _, upload) in zip(self._names(chosen), chosen, strict=True):
            seeds = by_seed(name, upload) if takes_all or takes_seeds else {name: upload}
            self.inferences |= seeds
            self.places += [place] * len(seeds)

    def _one_model_each(self, uploads: list[Upload]) -> list[_Chosen]:
        found = self._models_within(uploads)
        return [
            (at, *found.get(at, (model.name, upload)))
            for at, (model, upload) in enumerate(zip(self._models, uploads, strict=True))
        ]

    def _all_models(self, uploads: list[Upload]) -> list[_Chosen]:
        chosen: list[_Chosen] = []
        for at, upload in enumerate(uploads):
            if len(within := _models_of(upload)) < 2:
                chosen.append((at, None, upload))
            else:
                chosen += [(at, name, _as_model(upload, name, own)) for name, own in within.items()]
        return chosen

    def _shared_columns(self, columns: dict[str, str]) -> dict[Path, dict[str, str]]:
        """Return, for each file, the overrides of id, truth, box and weight that apply to it."""
        options = self._options
        shared = {role: name for role, name in columns.items() if role in _SHARED_ROLES}
        followed = {path: columns_in(file.source, shared) for path, file in self._files.items()}
        # A column that no file has goes to the first, whose error then lists what it has.
        for role, name in shared.items():
            if not any(role in roles for roles in followed.values()):
                first = self._models[0].path if role == "box" else options.truth
                followed[first or self._models[0].path][role] = name
        return followed

    def _upload(self, path: Path) -> Upload:
        return replace(
            self._files[path], columns=self._shared[path], positive=self._options.positive
        )

    def _inferences(self, model: ModelFile) -> Upload:
        options = self._options
        own = self._own | _columns(model.columns, "--candidate-column")
        return replace(
            self._upload(model.path),
            columns=self._shared[model.path] | own,
            model=model.name,
            score_type=cast(ScoreType, options.score_type),
            class_map=_class_map(options.class_map),
            class_shift=options.class_shift,
            id_shift=options.id_shift,
            box_format=cast(BoxFormat | None, options.box_format),
            skip_unknown=options.skip_unknown,
            partial=options.partial,
        )

    def _models_within(self, uploads: list[Upload]) -> dict[int, tuple[str, Upload]]:
        """Choose a model from each file that holds several, and return its name and upload by
        place.

        The choice is by name. A file of two models that is given twice needs no names.
        """
        found = {}
        for at, (model, upload) in enumerate(zip(self._models, uploads, strict=True)):
            chosen = upload.columns.keys() & {"prediction", "score", "model"}
            within = {} if chosen else uploads_by_model(upload.source)
            if len(within) < 2:
                continue
            name = model.name
            if len(within) == 2 and [each.source for each in uploads] == [upload.source] * 2:
                other = self._models[1 - at].name
                left = [each for each in oldest_first(within) if each != other]
                name = name or left[at if len(left) == 2 else 0]
            if name is not None and name in within:
                found[at] = name, _as_model(upload, name, within[name])
                continue
            option = ("--baseline-name", "--candidate-name")[at] if len(uploads) > 1 else "--name"
            raise SlicewiseError(
                f"{upload.source.name}: It holds several models: {examples(within, 20)}. Name one "
                f"({option}), or choose the columns (--column prediction=NAME)."
            )
        return found

    def _names(self, chosen: list[_Chosen]) -> list[str]:
        """Name each model that has no name after whatever tells its file from the others."""
        given = [name for _, name, _ in chosen]
        stems = [upload.source.stem for _, _, upload in chosen]
        folders = [self._models[at].path.absolute().parent.name for at, _, _ in chosen]
        outputs = [u.columns.get("prediction") or u.columns.get("score") for _, _, u in chosen]
        sides = ["baseline", "candidate"] if len(chosen) == 2 else range(1, len(chosen) + 1)
        for guesses in (
            [model_name_in(upload.source) for _, _, upload in chosen],
            stems,
            [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)],
            names_by_folder([self._models[at].path.absolute() for at, _, _ in chosen]),
            [output or stem for output, stem in zip(outputs, stems, strict=True)],
            [f"{stem} ({side})" for stem, side in zip(stems, sides, strict=True)],
        ):
            names = [name or guess for name, guess in zip(given, guesses, strict=True)]
            if len(set(names)) == len(names):
                return names
        if len(chosen) == 2:
            raise SlicewiseError("Both models have the same name. Give each its own.")
        repeated = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise SlicewiseError(
            f"Several files hold a model called {examples(repeated)}. Give each model once."
        )


def _embeddings(path: Path, options: FileOptions, columns: dict[str, str]) -> Upload:
    """Open the file of vectors, without reading a large one as a table to see which options fit."""
    upload = Upload(Source.open(path))
    if not upload.source.data.startswith(BINARY_OPENINGS) and not _is_unicode(upload):
        upload = replace(upload, encoding=options.encoding)
    return replace(upload, columns={"id": columns["id"]} if columns.get("id") else {})


def _models_of(upload: Upload) -> dict[str, Upload]:
    """Return the models in a file, unless the options have chosen one model's columns."""
    if upload.columns.keys() & {"prediction", "score"} or "model" in upload.columns:
        names = models_by_row(read_table(upload.source), upload) if is_table(upload.source) else []
        return {name: Upload(upload.source) for name in names}
    return uploads_by_model(upload.source)


def _as_model(upload: Upload, name: str, found: Upload) -> Upload:
    """Return an upload that reads one of its file's models, with the columns found for it."""
    return replace(upload, columns={**found.columns, **upload.columns}, model=name)


def _as_stated(paths: Sequence[Path], options: FileOptions) -> dict[Path, Upload]:
    """Open the files, giving --encoding and --separator to those that they fit, or else to all."""
    # What is stored must be the very bytes that were read, so then they are held.
    files = {
        path: Upload(Source.open(path, may_reread=not options.save))
        for path in dict.fromkeys(paths)
    }
    if options.encoding is not None:
        for path in [path for path in files if not _is_unicode(files[path])] or list(files):
            files[path] = replace(files[path], encoding=options.encoding)
    if options.separator is not None:
        stated = {path: replace(file, separator=options.separator) for path, file in files.items()}
        fitting = {path: file for path, file in stated.items() if fits_separator(file.source)}
        files |= fitting or stated
    return files


def _is_unicode(file: Upload) -> bool:
    with suppress(SlicewiseError):
        return file.source.encoding.startswith("utf") and b"\0" not in file.source.utf8[:4096]
    return False


def as_options(upload: Upload, part: str) -> str:
    """Return the options that would repeat an upload's corrections, as one line for a shell.

    Args:
        upload: The upload.
        part: What the file holds. "truth" selects the --truth- form of an option.
    """
    words = []
    for name, value in upload.corrections.items():
        of_truth = part == "truth" and name in ("box_format", "class_map")
        prefix = "--truth-" if of_truth else "--"
        option = prefix + name.removesuffix("s").replace("_", "-")
        if isinstance(value, dict):
            words += [word for key, to in value.items() for word in (option, f"{key}={to}")]
        elif name != "model":
            words += [option] if value is True else [option, str(value)]
    return shlex.join(words)


def _class_map(entries: Sequence[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in entries:
        inline = ("=" in entry or entry in KNOWN_CLASS_MAPS) and not Path(entry[:200]).is_file()
        mapping |= class_map_in(entry, entry if inline else Source.open(entry).utf8.decode())
    return mapping


def _columns(entries: Sequence[str], option: str) -> dict[str, str]:
    for entry in entries:
        if "=" not in entry:
            raise SlicewiseError(f"{option} takes ROLE=NAME, and {entry!r} has no '='.")
    columns = {key.strip(): name.strip() for key, _, name in (e.partition("=") for e in entries)}
    roles = dict.fromkeys(role for task in all_tasks().values() for role in task.files.roles)
    roles[WEIGHT] = None
    if unknown := [role for role in columns if role not in roles]:
        raise SlicewiseError(
            f"{option} knows no role {unknown[0]!r}. Choose from: {', '.join(roles)}."
        )
    return columns
