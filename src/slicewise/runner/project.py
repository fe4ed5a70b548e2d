"""A project's settings: qaboard.yaml, and the file of metrics that it names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import Any

from slicewise.core.batches.batch import MetricSpec
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.runner import unsupported
from slicewise.runner.on_existing import ON_EXISTING, OnExisting
from slicewise.runner.yaml_entry import Entry

SETTINGS = "qaboard.yaml"
HOST = "windows" if os.name == "nt" else "linux"
CONFIGS = ("configs", "configurations", "configuration")
FINDING = ("globs", "glob", "use_parent_folder")  # how inputs are found in a folder
RUNNERS = ("local", "lsf", "celery", "dask", "windows", "kubernetes")  # QA-Board's
_OF_INPUTS = ("database", "runners", *FINDING, *CONFIGS)
_USED = {
    "project": ("name", "entrypoint", "reference_branch", "not_code"),
    "inputs": (*_OF_INPUTS, "batches", "groups", "allow_duplicate_batches", "types"),
    "outputs": ("metrics", "action_on_existing"),
    "runners": ("local",),
    "bit_accuracy": ("ignore",),
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The settings of QA-Board's local runner. None leaves a choice to the command line.

    Attributes:
        timeout: The seconds after which a run fails.
        concurrency: The most runs at once.
    """

    timeout: float | None = None
    concurrency: int | None = None

    def under(self, local: Entry) -> "Limits":
        """Return the limits with those that a `local` mapping gives in their place."""
        timeout, concurrency = self.timeout, self.concurrency
        if local.has("timeout"):
            timeout = max(local.get("timeout").number() or 0, 0) or None
        if count := int(local.get("concurrency").number() or 0):
            # -1 means every core, and -2 all but one.
            concurrency = count if count > 0 else max((os.cpu_count() or 1) + 1 + count, 1)
        return Limits(timeout=timeout, concurrency=concurrency)


@dataclass(frozen=True, kw_only=True)
class InputType:
    """The settings for one type of input.

    Attributes:
        name: Its name in `inputs.types`, or "default".
        database: The folder of the inputs.
        globs: The patterns that find inputs in a folder.
        use_parent_folder: Whether the input is the folder of a match, and not the match.
        configs: The configs of a run that is given none.
        limits: The limits on its runs.
    """

    name: str
    database: Path
    globs: list[str]
    use_parent_folder: bool
    configs: list[Any]
    limits: Limits

    def under(self, settings: Entry) -> "InputType":
        """Return the type with a batch's or an input's own globs and limits in place of its own."""
        globs = self.globs
        if settings.has("globs", "glob"):
            globs = [each.text() for each in settings.get("globs", "glob").flattened()]
        return replace(
            self,
            globs=globs,
            use_parent_folder=settings.get("use_parent_folder").flag(self.use_parent_folder),
            limits=self.limits.under(settings.get("local")),
        )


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
        runs_duplicates: Whether batches of one name in several files all run, and not the last.
        notes: Messages on the keys that were ignored.

    Raises:
        SlicewiseError: There is no such file, or a setting is invalid or not supported.
    """

    def __init__(self, start: Path) -> None:
        folders = (start, *start.parents)
        if (root := next((each for each in folders if (each / SETTINGS).is_file()), None)) is None:
            raise SlicewiseError(
                f"There is no {SETTINGS} here or above. Write a starter project (slicewise init)."
            )
        self.root, self._settings = root, Entry.load(root / SETTINGS, SETTINGS)
        unsupported.refuse(self._settings, unsupported.IN_SETTINGS)
        unsupported.refuse_inheriting(self._settings, root / SETTINGS, _USED)
        section, self._inputs = self._settings.get("project"), self._settings.get("inputs")
        self.config = self._settings.value or {}
        self.name = (
            self._filled(section.get("name"), root_path=root, project_path=root) or root.name
        )
        self.runs_duplicates = self._inputs.get("allow_duplicate_batches").flag(False)
        self.entrypoint = self._file(section.get("entrypoint"), "qa/main.py")
        named = section.get("reference_branch").text()
        self.reference_branches = [named] if named else ["main", "master"]
        self.not_code = [each.text() for each in section.get("not_code").flattened()]
        ignored = self._settings.get("bit_accuracy").get("ignore")
        self.ignored = [each.text() for each in ignored.flattened()]
        self.notes = self._settings.unused([*_USED, "root", "include"])
        for name, used in _USED.items():
            self.notes += self._settings.get(name).unused(used)
        self.metrics = self._metrics(self._settings.get("outputs").get("metrics"))

    def check_comparable(self) -> None:
        """Refuse to compare by other rules than those that the settings give for `qa gate`."""
        unsupported.refuse(self._settings, unsupported.IN_A_COMPARISON)

    def check_bit_accuracy_settings(self) -> None:
        """Refuse to check bit accuracy on other files or commits than the settings ask for."""
        unsupported.refuse(self._settings.get("bit_accuracy"), unsupported.IN_BIT_ACCURACY)

    def action_on_existing(self) -> OnExisting:
        """Return what a batch does by default with an input that has results."""
        entry = self._settings.get("outputs").get("action_on_existing")
        if (action := entry.text("run")) not in ON_EXISTING:
            raise entry.error(f"{quoted(action)} is not supported. Choose {examples(ON_EXISTING)}.")
        return action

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
            return (own if own and own.has(*spellings) else self._inputs).get(*spellings)

        limits = Limits().under(self._settings.get("runners").get("local"))

        return InputType(
            name=name or usual,
            database=self.database(setting("database")) or self.root,
            globs=[each.text() for each in setting("globs", "glob").flattened()],
            use_parent_folder=setting("use_parent_folder").flag(False),
            configs=[each.value for each in setting(*CONFIGS).flattened()],
            limits=limits.under(setting("runners").get("local")),
        )

    def database(self, entry: Entry) -> Path | None:
        """Return the folder of inputs that an entry names, or None if the entry is absent.

        Args:
            entry: A path, or one for each operating system. A relative one starts at the project.

        Raises:
            SlicewiseError: It has no path for this system, or the folder does not exist.
        """
        if not entry:
            return None
        folder = Path(os.path.normpath(self.root / self._location(entry)))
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
        if not (named := self._inputs.get("groups", "batches")):
            usual = self.root / "qa/batches.yaml"
            return [self._load(usual)] if usual.is_file() else []
        paths: list[Path] = []
        for each in named.flattened():
            typed = self._location(each)
            matches = sorted(glob(typed, root_dir=self.root, recursive=True))
            if not matches and not os.path.isfile(self.root / typed):
                raise each.error(
                    f"There is no file {quoted(typed)}. Give a path from the folder of {SETTINGS}."
                )
            paths += [self.root / match for match in matches or [typed]]
        return list(map(self._load, dict.fromkeys(paths)))

    def _location(self, entry: Entry) -> str:
        """Return the path that an entry gives for this system, with its variables filled in."""
        if entry.is_mapping and not (entry := entry.get(HOST, "path")):
            raise entry.error(f"It has no path for {HOST}. Add `{HOST}: PATH`.")
        path = os.path.expanduser(os.path.expandvars(entry.text()))
        return path.replace("{project}", self.name).replace("{subproject}", ".")

    @staticmethod
    def _filled(entry: Entry, **paths: Path) -> str:
        """Return a text with fields such as {project_path.name} filled in."""
        if not any("{" + name in entry.text() for name in paths):
            return entry.text()
        try:
            return entry.text().format(**paths)
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise entry.error(
                f"{entry.name} cannot be filled in ({error}). Write it out."
            ) from None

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
        listed = {key: each for key, each in available.items().items() if not key.startswith(".")}
        specs = {key: self._metric(key, each) for key, each in listed.items()}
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
