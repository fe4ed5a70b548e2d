"""A project's settings: qaboard.yaml, and the file of metrics that it names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

from slicewise.core.batches.batch import MetricSpec
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.runner.yaml_entry import Entry

SETTINGS = "qaboard.yaml"
HOST = "windows" if os.name == "nt" else "linux"
CONFIGS = ("configs", "configurations", "configuration")
_OF_INPUTS = ("database", "globs", "glob", "use_parent_folder", *CONFIGS)
_USED = {
    "project": ("name", "entrypoint", "reference_branch", "not_code"),
    "inputs": (*_OF_INPUTS, "batches", "types"),
    "outputs": ("metrics",),
    "bit_accuracy": ("ignore",),
}


@dataclass(frozen=True, kw_only=True)
class InputType:
    """The settings for one type of input.

    Attributes:
        name: Its name in `inputs.types`, or "default".
        database: The folder of the inputs.
        globs: The patterns that find inputs in a folder.
        use_parent_folder: Whether the input is the folder of a match, and not the match.
        configs: The configs of a run that is given none.
    """

    name: str
    database: Path
    globs: list[str]
    use_parent_folder: bool
    configs: list[Any]


class Project:
    """A project's settings, from the nearest qaboard.yaml at or above the folder `start`.

    Attributes:
        root: The folder of qaboard.yaml.
        config: That file's contents, as plain data.
        name: The project's name.
        entrypoint: The file that defines `run()`.
        reference_branches: The branches that results are compared with by default.
        not_code: Patterns of the untracked files that do not count as code.
        ignored: Patterns of the output files that need not be bit-accurate.
        metrics: The declared metrics, the primary one first.
        notes: Messages on the keys that were ignored.

    Raises:
        SlicewiseError: There is no such file, or a setting is invalid.
    """

    def __init__(self, start: Path) -> None:
        folders = (start, *start.parents)
        if (root := next((each for each in folders if (each / SETTINGS).is_file()), None)) is None:
            raise SlicewiseError(
                f"There is no {SETTINGS} here or above. Write a starter project (slicewise init)."
            )
        self.root, self._settings = root, Entry.load(root / SETTINGS, SETTINGS)
        section, self._inputs = self._settings.get("project"), self._settings.get("inputs")
        self.config = self._settings.value or {}
        self.name = section.get("name").text(root.name)
        self.entrypoint = self._file(section.get("entrypoint"), "qa/main.py")
        named = section.get("reference_branch").text()
        self.reference_branches = [named] if named else ["main", "master"]
        self.not_code = [each.text() for each in section.get("not_code").flattened()]
        ignored = self._settings.get("bit_accuracy").get("ignore")
        self.ignored = [each.text() for each in ignored.flattened()]
        self.notes = self._settings.unused(_USED)
        for name, used in _USED.items():
            self.notes += self._settings.get(name).unused(used)
        self.metrics = self._metrics(self._settings.get("outputs").get("metrics"))

    def input_type(self, name: str | None, asked_at: Entry | None = None) -> InputType:
        """Return an input type, with the settings that it lacks taken from `inputs`.

        Args:
            name: The type's name, or None for the default one.
            asked_at: The entry that an error points to. By default it points to --type.

        Raises:
            SlicewiseError: There is no such type.
        """
        types = self._inputs.get("types").items()
        default = types.pop("default", None)
        usual = default.text() if default and not default.is_mapping else "default"
        if default and default.is_mapping:
            types["default"] = default
        if name not in (None, usual, *types):
            raise (asked_at or Entry("--type", None)).error(
                f"There is no input type {quoted(name)}. Add it to inputs.types in {SETTINGS}."
            )

        def setting(*spellings: str) -> Entry:
            own = types.get(name or usual)
            return (own and own.get(*spellings)) or self._inputs.get(*spellings)

        return InputType(
            name=name or usual,
            database=self.database(setting("database")) or self.root,
            globs=[each.text() for each in setting("globs", "glob").flattened()],
            use_parent_folder=setting("use_parent_folder").flag(False),
            configs=[each.value for each in setting(*CONFIGS).flattened()],
        )

    def database(self, entry: Entry) -> Path | None:
        """Return the folder of inputs that an entry names, or None if the entry is absent.

        Args:
            entry: A path, or one for each operating system. A relative one starts at the project.

        Raises:
            SlicewiseError: It has no path for this system, or the folder does not exist.
        """
        if entry.is_mapping and not (entry := entry.get(HOST)):
            raise entry.error(f"The database has no path for {HOST}. Add `{HOST}: PATH`.")
        if not entry:
            return None
        folder = Path(os.path.normpath(self.root / os.path.expanduser(entry.text())))
        if not os.path.isdir(folder):
            raise entry.error(f"There is no folder {folder}. Name the one that holds the inputs.")
        return folder

    def databases(self) -> Iterator[Path]:
        """Yield the folders of inputs that the settings name, where they are on this machine."""
        types = self._inputs.get("types").items().values()
        for section in (self._inputs, *(each for each in types if each.is_mapping)):
            with suppress(SlicewiseError):
                if folder := self.database(section.get("database")):
                    yield folder

    def batch_files(self) -> list[Entry]:
        """Load the files that `inputs.batches` names, or else qa/batches.yaml if there is one."""
        if not (named := self._inputs.get("batches")):
            usual = self.root / "qa/batches.yaml"
            return [self._load(usual)] if usual.is_file() else []
        paths: list[Path] = []
        for each in named.flattened():
            matches = sorted(glob(each.text(), root_dir=self.root, recursive=True))
            paths += [self.root / match for match in matches] or [self._file(each, "")]
        return list(map(self._load, paths))

    def _file(self, entry: Entry, default: str) -> Path:
        """Return the existing file that an entry names, relative to the project."""
        if not os.path.isfile(path := self.root / entry.text(default)):
            raise entry.error(
                f"There is no file {quoted(entry.text(default))}. Give {entry.name} a path from "
                f"the folder of {SETTINGS}."
            )
        return path

    def _load(self, path: Path) -> Entry:
        return Entry.load(path, Path(os.path.relpath(path, self.root)).as_posix())

    def _metrics(self, named: Entry) -> list[MetricSpec]:
        """Read the metrics file. The default metric comes first, and then the main ones."""
        if not named and not (self.root / "qa/metrics.yaml").is_file():
            return []
        file = self._load(self._file(named, "qa/metrics.yaml"))
        self.notes += file.unused(["available_metrics", "default_metric", "main_metrics"])
        if not (available := file.get("available_metrics")) and self._looks_like_metrics(file):
            raise file.error("It lists no metric. Put the entries under `available_metrics:`.")
        specs = {key: self._metric(key, each) for key, each in available.items().items()}
        if (default := file.get("default_metric")) and default.text() not in specs:
            raise default.error(
                f"There is no metric {quoted(default.text())}. Choose from: {examples(specs, 20)}."
            )
        first = [each.text() for each in (*default.listed(), *file.get("main_metrics").listed())]
        return [specs[key] for key in dict.fromkeys([*first, *specs]) if key in specs]

    @staticmethod
    def _looks_like_metrics(file: Entry) -> bool:
        return any(each.is_mapping for each in file.items().values())

    def _metric(self, key: str, entry: Entry) -> MetricSpec:
        self.notes += entry.unused(MetricSpec.__struct_fields__)
        if (scale := entry.get("scale").number()) is not None and scale <= 0:
            raise entry.get("scale").error("A scale must be above 0, like 1000 for milliseconds.")
        return MetricSpec(
            key=key,
            label=entry.get("label").text().strip() or key,
            smaller_is_better=entry.get("smaller_is_better").flag(True),
            target=entry.get("target").number(),
            scale=scale or 1,
            suffix=entry.get("suffix").text(),
        )
