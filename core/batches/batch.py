"""A batch: the results of the user's own code on some inputs at one commit.

This module imports nothing heavy, since `slicewise run` needs it and must start quickly.
"""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import examples

LOG = "log.txt"
MOST_BYTES_KEPT = 500 * 1024**2  # of a larger output file, a workspace keeps the hash alone
ID_LENGTH = 12  # of the commits' ids in a history
DEFAULT_LABEL = "default"
SINGLE_RUNS = "single runs"  # the batch that `run` and `postprocess` add to
TUNED = " (tuning)"  # ends the name of a batch whose code got settings or arguments from the shell
OWN_KEYS = ("is_failed", "on_target")  # the metrics that Slicewise works out itself
INFINITE = {"inf": math.inf, "-inf": -math.inf}  # which JSON has no numbers for


class MetricSpec(Struct, frozen=True, kw_only=True):
    """A metric, as the project's metrics file declares it.

    Attributes:
        key: Its key in what `run()` returns.
        label: Its name for display.
        smaller_is_better: Its direction.
        target: The value that each input must reach, before any scale, or None.
        scale: What it is multiplied by for display.
        suffix: Its unit for display.
    """

    key: str
    label: str
    smaller_is_better: bool = True
    target: float | None = None
    scale: float = 1
    suffix: str = ""


class Commit(Struct, frozen=True, kw_only=True):
    """The version of the code that a batch ran: a git commit, and any uncommitted edits."""

    id: str  # empty outside git
    branch: str
    message: str
    date: str  # ISO 8601 in UTC, so that it sorts
    has_changes: bool = False  # tracked files differ from it, or there are new source files
    edits: str = ""  # a digest of all the files that are not as committed, if there are any
    history: str = ""  # a line for each recent commit: its id, and then those of its parents
    reference_tips: list[str] = []  # the commits that the reference branch was at

    @property
    def short(self) -> str:
        """A name for the code, which tells one set of edits from another.

        >>> Commit(id="abcdef012", branch="", message="", date="", edits="12345678").short
        'abcdef0+untracked-12345678'
        """
        name = self.id[:7] or "local"
        if self.has_changes:
            name += "+changes"
        elif self.edits and self.id:
            name += "+untracked"
        return f"{name}-{self.edits}" if self.edits else name

    @property
    def subject(self) -> str:
        """The first line of the message."""
        return self.message.partition("\n")[0]


class File(Struct, frozen=True):
    """The hash of a file, and its size in bytes."""

    sha256: str
    st_size: int


class Output(Struct, frozen=True, kw_only=True):
    """One run of the code, on one input under one configuration, and its results if it has any."""

    input: str
    platform: str
    configurations: list[Any] = []
    tuning: dict[str, Any] = {}
    finished: bool = False
    id: str | None = None
    commit: str = ""  # the short form of the one that it was run at
    forwarded: list[str] = []  # the arguments that the code was handed
    type: str = ""  # of the input
    postprocessed: bool = True  # False if that step was left out on request
    metadata: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    failure: str | None = None
    seconds: float = 0
    input_digest: str = ""
    files: dict[str, File] = {}

    @property
    def configs(self) -> list[Any]:
        """The configurations, followed by the tuning parameters if there are any."""
        return [*self.configurations, self.tuning] if self.tuning else list(self.configurations)

    @property
    def identity(self) -> str:
        """A key that is the same for runs of the same input, platform and configs."""
        return json.dumps([self.input, self.platform, self.configs])

    @property
    def settings(self) -> dict[str, Any]:
        """The merged parameters by dotted names, with the platform and the named configs."""
        named = ", ".join(str(each) for each in self.configs if not isinstance(each, dict))
        return {"platform": self.platform, "configs": named} | dict(_flat(params_of(self.configs)))

    def number(self, key: str) -> float | None:
        """Return a metric as a float, perhaps infinite, or None if it is absent or no number."""
        value = self.metrics.get(key)
        if isinstance(value, str):
            return INFINITE.get(value)
        return float(value) if isinstance(value, int | float) else None


class Batch(Struct, frozen=True, kw_only=True):
    """The outputs of a named set of inputs at one commit, and the project's settings then."""

    project: str
    name: str
    label: str
    platform: str  # empty unless one was asked for
    tuning: str = ""  # a digest of any settings and arguments from the shell
    commit: Commit
    user: str
    reference_branches: list[str]
    metrics: list[MetricSpec]  # the primary one first
    ignored: list[str] = []  # patterns of the files that need not be bit-accurate
    outputs: list[Output] = []

    @property
    def dataset(self) -> str:
        """The name of the dataset that it is stored under."""
        return f"{self.project}: {self.name}"

    @property
    def marks(self) -> list[str]:
        """Its label, platform and tuning, where they are not the default."""
        label = "" if self.label == DEFAULT_LABEL else self.label
        return list(filter(None, [label, self.platform, self.tuning and f"tuning-{self.tuning}"]))

    @property
    def model(self) -> str:
        """The name of the model that it is stored as: the project, the commit and the marks."""
        return " ".join([f"{self.project.rpartition('/')[2]}@{self.commit.short}", *self.marks])

    def is_stale(self, output: Output) -> bool:
        """Return whether a finished output was made by other code than this batch's."""
        return output.finished and output.commit not in ("", self.commit.short)

    @property
    def is_on_reference_branch(self) -> bool:
        """Whether it ran a commit of a reference branch, with no changes."""
        return self.commit.branch in self.reference_branches and not self.commit.has_changes


def doubts_about(batch: Batch) -> Iterator[Note]:
    """Yield the reasons to think that a batch's outputs do not show what its code does."""
    commit = batch.commit.short
    if others := sorted({each.commit for each in batch.outputs if each.finished} - {commit, ""}):
        finding = f"Outputs of {commit} were made at {', '.join(others)}."
        yield doubt("other-commit", finding, "Run those inputs again.")
    if any(each.finished and not each.failure for each in batch.outputs):
        yield from unreported(batch.metrics, numeric_keys(batch))


def numeric_keys(batch: Batch) -> list[str]:
    """Return the keys of the user's metrics that have a number in any output, declared first."""
    given = {k: None for each in batch.outputs for k in each.metrics if each.number(k) is not None}
    keys = dict.fromkeys([*(each.key for each in batch.metrics), *given])
    return [key for key in keys if key in given and key not in OWN_KEYS]


def unreported(metrics: Sequence[MetricSpec], given: Collection[str]) -> list[Note]:
    """Return a doubt if the primary metric, or one with a target, is not among those given."""
    ruled = [each.key for at, each in enumerate(metrics) if at == 0 or each.target is not None]
    if not (lacking := [key for key in ruled if key not in given and key not in OWN_KEYS]):
        return []
    finding = f"No run returned {examples(lacking)}, which the metrics file lists."
    return [doubt("no-metric", finding, "Return it as a number, or take it out of that file.")]


def params_of(configs: Sequence[Any], *, keep_super: bool = False) -> dict[str, Any]:
    """Merge the mappings, deeply. A later one wins, and a list is replaced whole.

    As in QA-Board, the word "super" in a list stands for the items of the list that it replaces.

    Args:
        configs: The configs. Any that is no mapping is passed over.
        keep_super: Whether a "super" with nothing before it stays, for a later merge to fill.

    >>> params_of(["base", {"a": {"x": 1, "y": [1]}}, {"a": {"y": [2]}}])
    {'a': {'x': 1, 'y': [2]}}
    >>> params_of([{"a": [1]}, {"a": [0, "super"], "b": ["super", 2]}])
    {'a': [0, 1], 'b': [2]}
    """
    merged: dict[str, Any] = {}
    for config in configs:
        for key, value in config.items() if isinstance(config, dict) else ():
            earlier = merged.get(key)
            if isinstance(value, dict):
                value = params_of([earlier, value], keep_super=keep_super)
            elif isinstance(value, list) and (earlier is not None or not keep_super):
                if not isinstance(earlier, list):
                    earlier = [] if earlier is None else [earlier]
                value = [
                    item for each in value for item in (earlier if each == "super" else [each])
                ]
            merged[key] = value
    return merged


def varying(outputs: Sequence[Output]) -> list[str]:
    """Return the names of the settings that differ between some outputs."""
    every = [each.settings for each in outputs]
    names = dict.fromkeys(name for each in every for name in each)
    return [name for name in names if len({repr(each.get(name)) for each in every}) > 1]


def keyed(outputs: Sequence[Output]) -> dict[str, Output]:
    """Return outputs by a key of their input, and of the settings that vary among its runs.

    Other settings are left out of the key, so that a commit that changes a configuration is still
    compared with the one before.

    >>> runs = [Output(input=i, platform="linux", tuning={"k": k}) for i, k in ("a1", "a2", "b1")]
    >>> list(keyed(runs))
    ['a [k=1]', 'a [k=2]', 'b']
    """
    by_input, found = defaultdict(list), dict[str, Output]()
    for each in outputs:
        by_input[each.input].append(each)
    for own in by_input.values():
        names = varying(own)
        for each in own:
            settings = each.settings
            marks = ", ".join(
                str(settings[name])
                if name in ("platform", "configs")
                else f"{name}={settings[name]}"
                for name in sorted(names)
                if settings.get(name, "") != ""
            )
            key = f"{each.input} [{marks}]" if marks else each.input
            while key in found:
                key += "'"
            found[key] = each
    return found


def with_dropped(batch: Batch, reference: Batch | None) -> Batch:
    """Return `batch` with the outputs that only `reference` has added to it, as not run.

    Otherwise dropping the hard inputs would look like an improvement. Nothing is added to single
    runs, from a batch of another name, or for an input that now runs under new settings.
    """
    if reference is None or reference.name != batch.name or batch.name == SINGLE_RUNS:
        return batch
    ours, theirs = keyed(batch.outputs), keyed(reference.outputs)
    set_anew = {each.input for key, each in ours.items() if key not in theirs}
    dropped = [
        replace(each, finished=False, metrics={}, failure=None, files={})
        for key, each in theirs.items()
        if key not in ours and each.finished and each.input not in set_anew
    ]
    return replace(batch, outputs=[*batch.outputs, *dropped])


def _flat(params: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the values of nested mappings, each with its dotted name."""
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
