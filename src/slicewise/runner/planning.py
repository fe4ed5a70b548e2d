"""Expanding the names of batches, or one input, into the runs to make."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from glob import glob, has_magic
from pathlib import Path
from typing import Any

from slicewise.core.batches.batch import Output, params_of
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.runner.matrix import MOST_RUNS, combinations, filled, tuning_grid
from slicewise.runner.project import CONFIGS, HOST, SETTINGS, InputType, Project
from slicewise.runner.yaml_entry import Entry

_DEFAULTS = ("database", "platform", "type", *CONFIGS)  # a file's, for all of its batches
_OF_A_BATCH = (*_DEFAULTS, "inputs", "matrix", "tuning")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The command-line options that override the project's settings for every run.

    Attributes:
        platform: Replaces the platform.
        type: Replaces the input type.
        database: Replaces the folder of the inputs.
        configs: Are added after each run's own.
        tunings: Sets of parameters. Each input is run once with each.
    """

    platform: str | None = None
    type: str | None = None
    database: Path | None = None
    configs: Sequence[Any] = ()
    tunings: Sequence[dict[str, Any]] = field(default_factory=lambda: [{}])


@dataclass(frozen=True, kw_only=True)
class Planned:
    """A run that is still to be made.

    Attributes:
        output: Its input, platform and configs, with no results yet.
        database: The folder that the input's path starts from.
        type: The name of the input's type.
    """

    output: Output  # not finished yet
    database: Path
    type: str

    @property
    def path(self) -> Path:
        """The input's full path."""
        return self.database / self.output.input


def plan_one(project: Project, typed: str, choices: Choices) -> Planned:
    """Plan the run of a single input.

    Args:
        project: The project.
        typed: The input's path, from the folder of the inputs.
        choices: The overrides from the command line.

    Raises:
        SlicewiseError: There is no such input, or no such input type.
    """
    kind = project.input_type(choices.type)
    database = choices.database or kind.database
    if not typed or not os.path.exists(path := database / typed):
        raise SlicewiseError(f"There is no input {quoted(typed)} in {database}. Check its path.")
    configs = [*kind.configs, *choices.configs]
    return _planned(path, database, kind, choices.platform or HOST, configs, choices.tunings[0])


class Planner:
    """Reads a project's batch files, and expands their batches into runs.

    Args:
        project: The project.
        choices: The overrides from the command line.

    Attributes:
        notes: Messages on the keys that were ignored. `plan` adds to them.
    """

    def __init__(self, project: Project, choices: Choices) -> None:
        self._project, self._choices = project, choices
        self._batches: dict[str, tuple[Entry, Entry]] = {}  # each with its file
        self._aliases: dict[str, Entry] = {}
        self.notes: list[str] = []
        for file in project.batch_files():
            self.notes += file.repeated()
            self._aliases |= file.get("aliases").items()
            self._batches |= {
                name: (each, file)
                for name, each in file.items().items()
                if name not in ("aliases", *_DEFAULTS) and not name.startswith(".")
            }

    def plan(self, names: Sequence[str]) -> list[Planned]:
        """Return the runs of some batches, aliases or patterns. A run that two share is made once.

        Raises:
            SlicewiseError: A name or an input is unknown, a batch is invalid, or it is too large.
        """
        found: dict[str, Planned] = {}
        for name in names:
            for batch, file in self._named(name, None, ()):
                for each in self._runs(batch, file):
                    if found.setdefault(each.output.identity, each).database != each.database:
                        raise batch.error(
                            f"{quoted(each.output.input)} is in two databases. Run them apart."
                        )
                    if len(found) > MOST_RUNS:
                        raise batch.error(f"It makes over {MOST_RUNS:,} runs. Split it.")
        return list(found.values())

    def _named(
        self, name: str, at: Entry | None, above: tuple[str, ...]
    ) -> Iterator[tuple[Entry, Entry]]:
        """Yield each batch that a name means, with its file.

        `at` is where an alias lists the name, and `above` holds the aliases being expanded.
        """
        if name in self._aliases and name not in above:
            if not (members := list(self._aliases[name].flattened())):
                raise self._aliases[name].error(f"The alias {quoted(name)} is empty. List batches.")
            for each in members:
                yield from self._named(each.text(), each, (*above, name))
        elif name in self._batches:
            yield self._batches[name]
        elif matches := [each for each in self._batches if fnmatchcase(each, name)]:
            yield from (self._batches[each] for each in matches)
        elif at and name in above:
            raise at.error(f"The alias {quoted(name)} holds itself. Take it out.")
        else:
            known = examples([*self._batches, *self._aliases], 20) or "none"
            remedy = f"There is no batch {quoted(name)}. Choose from: {known}."
            raise at.error(remedy) if at else SlicewiseError(remedy)

    def _runs(self, batch: Entry, file: Entry) -> Iterator[Planned]:
        """Yield a batch's runs: one for each combination of its matrix, input and tuning."""

        def setting(*spellings: str) -> Entry:
            return batch.get(*spellings) or file.get(*spellings)

        choices, project = self._choices, self._project
        self.notes += batch.unused(_OF_A_BATCH)
        kind = project.input_type(choices.type or setting("type").text() or None, setting("type"))
        database = choices.database or project.database(setting("database")) or kind.database
        if not (inputs := list(_inputs_of(batch.get("inputs")))):
            raise batch.error(f"The batch {batch.name} has no input. List some under `inputs:`.")
        tunings = tuning_grid(batch.get("tuning"))
        for matrix in combinations(batch.get("matrix")):
            platform = matrix.get("platform") or setting("platform").text(HOST)
            added = _flat([matrix.get("configs", matrix.get("configurations"))])
            configs = _configs(batch.get(*CONFIGS), matrix) + added
            configs = configs or _configs(file.get(*CONFIGS), matrix) or kind.configs
            for entry, own in inputs:
                every = [*configs, *_configs(own, matrix), *choices.configs]
                for path in _paths(str(filled(entry.text(), matrix, entry)), entry, database, kind):
                    yield from (
                        _planned(
                            path,
                            database,
                            kind,
                            choices.platform or str(platform),
                            every,
                            params_of([listed, given]),
                        )
                        for listed in tunings
                        for given in choices.tunings
                    )


def _inputs_of(inputs: Entry) -> Iterator[tuple[Entry, Entry]]:
    """Yield each path with its own configs: `- a.png`, `- a.png: [...]` or `- [a.png, {...}]`."""
    none = Entry(inputs.file, None)
    for each in inputs.listed():
        parts = each.listed()
        if each.is_mapping:
            yield from ((own.key, own) for own in each.items().values())
        elif each.is_list and len(parts) == 2 and not parts[0].is_list and _is_config(parts[1]):
            yield parts[0], parts[1]
        elif each.is_list:
            yield from _inputs_of(each)
        elif each:
            yield each, none


def _is_config(entry: Entry) -> bool:
    return entry.is_mapping or entry.is_list


def _configs(entry: Entry, matrix: dict[str, Any]) -> list[Any]:
    return _flat([filled(each.value, matrix, each) for each in entry.flattened()])


def _flat(values: list[Any]) -> list[Any]:
    """Flatten nested lists, and drop every None."""
    nested = (_flat(each) if isinstance(each, list) else [each] for each in values)
    return [value for each in nested for value in each if value is not None]


def _paths(typed: str, at: Entry, database: Path, kind: InputType) -> list[Path]:
    """Return the inputs that a path or a pattern names.

    A folder is replaced by what `inputs.globs` finds in it. With no globs it is an input itself.
    """
    matches = [typed] if os.path.exists(database / typed) else []
    if not matches and has_magic(typed):
        matches = sorted(glob(typed, root_dir=database, recursive=True))
    found: list[Path] = []
    for path in (database / each for each in matches):
        if path.is_dir() and kind.globs:
            inside = sorted(each for pattern in kind.globs for each in _under(path, pattern))
            found += [each.parent if kind.use_parent_folder else each for each in inside]
        else:
            found.append(path)
    if matches and not found:
        raise at.error(
            f"Nothing in {quoted(typed)} matches {examples(kind.globs)}. Check inputs.globs in "
            f"{SETTINGS}."
        )
    if not found:
        raise at.error(f"There is no input {quoted(typed)} in {database}. Check its path.")
    return found


def _under(folder: Path, pattern: str) -> list[Path]:
    """Find a pattern at any depth. Unlike Path.rglob, this follows links and skips hidden files."""
    return [folder / each for each in glob(f"**/{pattern}", root_dir=folder, recursive=True)]


def _planned(
    path: Path,
    database: Path,
    kind: InputType,
    platform: str,
    configs: list[Any],
    tuning: dict[str, Any],
) -> Planned:
    path = Path(os.path.normpath(path))
    if not path.is_relative_to(database):
        database = Path(path.anchor)
    name = path.relative_to(database).as_posix()
    output = Output(input=name, platform=platform, configurations=configs, tuning=tuning)
    return Planned(output=output, database=database, type=kind.name)
