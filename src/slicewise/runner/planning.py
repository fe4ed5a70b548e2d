"""Expanding the names of batches, or one input, into the runs to make."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from slicewise.core.batches.batch import Output, params_of
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.runner import unsupported
from slicewise.runner.batch_inputs import Listed, check_pair, listed_inputs, paths_of
from slicewise.runner.matrix import MOST_RUNS, combinations, filled, tuning_grid
from slicewise.runner.project import CONFIGS, FINDING, HOST, RUNNERS, InputType, Limits, Project
from slicewise.runner.yaml_entry import Entry

_DEFAULTS = ("database", "platform", "type", *CONFIGS)  # a file's, for all of its batches
_OF_A_BATCH = (*_DEFAULTS, *FINDING, "inputs", "tests", "matrix", "tuning", "local")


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
        limits: The limits that the project's files set on it.
    """

    output: Output  # not finished yet
    database: Path
    type: str
    limits: Limits = field(default_factory=Limits)

    @property
    def path(self) -> Path:
        """The input's full path."""
        return self.database / self.output.input

    @property
    def environment(self) -> dict[str, str]:
        """The environment variables that its configs set under `ENV`.

        Raises:
            SlicewiseError: They are not plain names with plain values.
        """
        given = params_of(self.output.configs).get("ENV")
        if not isinstance(given, dict):  # then it is a parameter like any other
            return {}
        for name, value in given.items():
            is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
            if not is_plain or not str(name) or "=" in str(name) or "\0" in f"{name}{value}":
                raise SlicewiseError(
                    f"ENV cannot set {quoted(name)} to {quoted(value)}. Write NAME: 'TEXT'."
                )
        return {str(name): str(value) for name, value in given.items()}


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
        self._batches: dict[str, list[tuple[Entry, Entry]]] = {}  # each with its file
        self._aliases: dict[str, Entry] = {}
        self.notes: list[str] = []
        unsupported.refuse_own_listing(project.entrypoint)
        for file in project.batch_files():
            self.notes += file.repeated()
            for name, each in file.items().items():
                # A batch may have one of these names too.
                is_batch = each.is_mapping and each.has("inputs", "tests")
                if name == "aliases" or (name == "groups" and not is_batch):
                    self._aliases |= each.items()
                elif name == "matrix" and not is_batch:
                    self.notes.append(f"{each.place}: a matrix outside a batch is ignored.")
                elif name not in _DEFAULTS and not name.startswith("."):
                    earlier = self._batches.get(name, []) if project.runs_duplicates else []
                    self._batches[name] = [*earlier, (each, file)]

    def plan(self, names: Sequence[str]) -> list[Planned]:
        """Return the runs of some batches, aliases or patterns. A run that two share is made once.

        Raises:
            SlicewiseError: A name or an input is unknown, a batch is invalid, or it is too large.
        """
        found: dict[str, Planned] = {}
        for name in names:
            for batch, file in self._named(name, None, ()):
                for each in self._runs(batch, file):
                    first = found.setdefault(each.output.identity, each)
                    if first.database != each.database:
                        raise batch.error(
                            f"{quoted(each.output.input)} is in two databases. Run them apart."
                        )
                    if first.type != each.type:
                        raise batch.error(
                            f"{quoted(each.output.input)} has two types. Run them apart."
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
            yield from self._batches[name]
        elif matches := [each for each in self._batches if fnmatchcase(each, name)]:
            yield from (batch for each in matches for batch in self._batches[each])
        elif at and name in above:
            raise at.error(f"The alias {quoted(name)} holds itself. Take it out.")
        else:
            known = examples([*self._batches, *self._aliases], 20) or "none"
            remedy = f"There is no batch {quoted(name)}. Choose from: {known}."
            raise at.error(remedy) if at else SlicewiseError(remedy)

    def _runs(self, batch: Entry, file: Entry) -> Iterator[Planned]:
        """Yield a batch's runs: one for each combination of its matrix, input and tuning."""

        def setting(*spellings: str) -> Entry:
            return (batch if batch.has(*spellings) else file).get(*spellings)

        choices, project = self._choices, self._project
        unsupported.refuse(batch, unsupported.IN_A_BATCH)
        self.notes += batch.unused(_OF_A_BATCH)
        if setting("type").text() == "pipeline":
            raise setting("type").error("A pipeline is not supported. Run its batches one by one.")
        kind = project.input_type(choices.type or setting("type").text() or None, setting("type"))
        database = choices.database or project.database(setting("database")) or kind.database
        if not (inputs := list(listed_inputs(batch.get("inputs", "tests"), database))):
            raise batch.error(f"The batch {batch.name} has no input. List some under `inputs:`.")
        placed = [(each, *self._place(each, kind.under(batch), database)) for each in inputs]
        tunings = [
            params_of([listed, given], keep_super=True)
            for listed in tuning_grid(batch.get("tuning"))
            for given in choices.tunings
        ]
        for matrix in combinations(batch.get("matrix")):
            usual = matrix.get("platform") or setting("platform").text(HOST)
            added = _flat([matrix.get(name) for name in CONFIGS])
            # An empty list counts: it says that the batch has none of the default configs.
            is_stated = added or batch.has(*CONFIGS) or file.has(*CONFIGS)
            more = added if is_stated else kind.configs
            if matrix:
                more = _flat(filled(more, matrix, batch.get("matrix")))
            configs = [*_configs(setting(*CONFIGS), matrix), *more]
            for entry, own_kind, folder in placed:
                own = [config for each in entry.configs for config in _configs(each, matrix)]
                every = [*configs, *own, *choices.configs]
                platform = choices.platform or entry.settings.get("platform").text(str(usual))
                typed = str(filled(entry.path.text(), matrix, entry.path))
                for path in paths_of(typed, entry.path, folder, own_kind):
                    for tuning in tunings:
                        yield _planned(path, folder, own_kind, platform, every, tuning)

    def _place(self, entry: Listed, kind: InputType, database: Path) -> tuple[InputType, Path]:
        """Return an input's type and database, which are the batch's unless it has its own."""
        own, choices = entry.settings, self._choices
        self.notes += own.unused(
            [name for name in own.items() if name == "local" or name not in RUNNERS]
        )
        if own.get("type") and not choices.type:
            named = self._project.input_type(own.get("type").text(), own.get("type"))
            kind = replace(named, limits=kind.limits)
        database = choices.database or self._project.database(own.get("database")) or database
        check_pair(entry, database)
        return kind.under(own), database


def _configs(entry: Entry, matrix: dict[str, Any]) -> list[Any]:
    return _flat([filled(each.value, matrix, each) for each in entry.flattened()])


def _flat(values: list[Any]) -> list[Any]:
    """Flatten nested lists, and drop every None."""
    nested = (_flat(each) if isinstance(each, list) else [each] for each in values)
    return [value for each in nested for value in each if value is not None]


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
    return Planned(output=output, database=database, type=kind.name, limits=kind.limits)
