"""The folder that a run writes to. A marker file says that Slicewise made it, and for which run."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from slicewise.core.batches.batch import DEFAULT_LABEL, LOG, File, Output
from slicewise.core.errors import SlicewiseError
from slicewise.runner.child import plain

_MARKER = ".slicewise-run.json"
_METRICS, _INPUTS, _OUTPUTS = "metrics.json", "manifest.inputs.json", "manifest.outputs.json"
_UNREADABLE = "metrics.unreadable.txt"
_OWN_FILES = (_MARKER, LOG, _METRICS, _INPUTS, _OUTPUTS)
_LONGEST_NAME = 80


class _Marker(msgspec.Struct):
    label: str
    output: Output
    failed_in: str | None = None


class OutputFolder:
    """One run's folder, with its metrics, manifests and marker.

    Args:
        path: The folder, which need not exist.
        label: The experiment's label.
        planned: The run's output before it starts.
    """

    def __init__(self, path: Path, label: str, planned: Output) -> None:
        self.path, self._label, self._planned = path, label, planned

    @classmethod
    def under(
        cls, root: Path, label: str, planned: Output, taken: Collection[Path] = ()
    ) -> "OutputFolder":
        """Choose a run's folder, named after its platform, label, input and configs.

        A hash is added if another run has that name, as happens with a-b.png and a/b.png.

        Args:
            root: The project's folder of outputs.
            label: The experiment's label.
            planned: The run's output before it starts.
            taken: The folders already chosen for other runs.
        """
        marks = [planned.platform] if label == DEFAULT_LABEL else [planned.platform, label]
        stem = PurePosixPath(planned.input)
        names = [str(stem.parent / stem.stem), *map(json.dumps, planned.configs)]
        plain = root / "--".join(map(_slug, marks)) / "--".join(map(_slug, names))[:_LONGEST_NAME]
        digest = hashlib.sha256(f"{label}\n{planned.identity}".encode()).hexdigest()[:8]
        usual = cls(plain, label, planned)
        other = cls(plain.with_name(f"{plain.name}--{digest}"), label, planned)
        is_anothers = plain in taken or (usual._marker() is not None and not usual._is_ours())
        return other if is_anothers or other._is_ours() else usual

    def existing(self) -> Output | None:
        """Return this run's finished output from an earlier command, or None."""
        marker = self._marker() if self._is_ours() else None
        return marker.output if marker and marker.output.finished else None

    @property
    def failed_in(self) -> str | None:
        """The step in which the last run failed, "run" or "postprocess", or None."""
        return marker.failed_in if (marker := self._marker()) else None

    def check(self) -> None:
        """Refuse a folder that has something in it, unless Slicewise made it."""
        is_free = not os.path.lexists(self.path) or (
            self.path.is_dir() and not any(self.path.iterdir())
        )
        if self.path.is_symlink() or not (is_free or self._marker()):
            raise SlicewiseError(
                f"Slicewise did not make {self.path}, so it will not empty it. Move it away."
            )

    def prepare(self, *, empty: bool) -> None:
        """Create and mark the folder and, if `empty` is true, delete all else in it.

        The marker is written first and kept, so the folder is still recognised after an
        interruption.
        """
        self.check()
        if empty or not self._marker():
            self._mark(self._planned, None)
        if not empty:
            return
        for each in self.path.iterdir():
            if each.is_dir() and not each.is_symlink():
                shutil.rmtree(each)
            elif each.name != _MARKER:
                each.unlink()

    def metrics_stamp(self) -> tuple[int, ...] | None:
        """Return something that changes whenever metrics.json is written. None if there is none."""
        if not (path := self.path / _METRICS).is_file():
            return None
        facts = path.stat()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns

    def written_metrics(self, since: tuple[int, ...] | None) -> dict[str, Any]:
        """Return what the user's code wrote to metrics.json after `metrics_stamp` gave `since`.

        Raises:
            SlicewiseError: It is no JSON object. It is kept under another name.
        """
        if self.metrics_stamp() in (None, since):
            return {}
        path = self.path / _METRICS
        try:
            if isinstance(found := json.loads(path.read_bytes()), dict):
                return dict(plain(found))
            cause = "holds no JSON object"
        except (ValueError, OverflowError, RecursionError) as error:
            cause = f"cannot be read ({error})"
        path.replace(self.path / _UNREADABLE)
        raise SlicewiseError(
            f"The {_METRICS} that it wrote {cause}, and is kept as {_UNREADABLE}. Write it like "
            '{"loss": 0.5}, or under another name'
        )

    def finish(self, output: Output, source: Path, failed_in: str | None) -> Output:
        """Write the metrics and the manifests, and return the finished output with its files.

        Args:
            output: The run's results. If it is only postprocessed, it keeps the digest of the input
                that it was run on.
            source: The input's file or folder.
            failed_in: The step that failed, or None.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        made = {name: each for name, each in _files(self.path) if name not in _OWN_FILES}
        inputs, outputs = _manifest(dict(_files(source))), _manifest(made)
        named = {str(PurePosixPath(output.input, name)): each for name, each in inputs.items()}
        for name, contents in ((_METRICS, output.metrics), (_INPUTS, named), (_OUTPUTS, outputs)):
            self._write(name, contents)
        digest = output.input_digest or _digest(inputs)
        files = outputs | _manifest({LOG: self.path / LOG} if (self.path / LOG).is_file() else {})
        output = msgspec.structs.replace(output, finished=True, files=files, input_digest=digest)
        self._mark(output, failed_in)
        return output

    def amend(self, output: Output) -> None:
        """Replace the output that the marker records, if the run has finished."""
        if self.existing():
            self._mark(output, self.failed_in)

    def _mark(self, output: Output, failed_in: str | None) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self._write(_MARKER, _Marker(self._label, output, failed_in))

    def _write(self, name: str, contents: Any) -> None:
        """Write a JSON file by renaming, so it is whole and follows no link left by the code."""
        text = json.dumps(msgspec.to_builtins(contents, str_keys=True), indent=2)
        (part := self.path / f"{_MARKER}.part").write_text(text)
        part.replace(self.path / name)

    def _marker(self) -> _Marker | None:
        with suppress(OSError, ValueError):
            return msgspec.convert(json.loads((self.path / _MARKER).read_bytes()), _Marker)
        return None

    def _is_ours(self) -> bool:
        marker, wanted = self._marker(), (self._label, self._planned.identity)
        return marker is not None and (marker.label, marker.output.identity) == wanted


def input_digest(source: Path) -> str:
    """Return what a run of this file or folder would have as its `input_digest` now."""
    return _digest(_manifest(dict(_files(source))))


def _digest(manifest: Mapping[str, File]) -> str:
    return hashlib.sha256(msgspec.json.encode(manifest)).hexdigest()


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-").lower()[:_LONGEST_NAME] or "input"


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    """Yield each file under `path` with its relative name.

    Pipes and devices are left out, since hashing one might never end.
    """
    every = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for each in [path] if path.is_file() else sorted(every):
        if each.is_file():
            yield each.relative_to(path).as_posix().encode(errors="replace").decode(), each


def _manifest(files: Mapping[str, Path]) -> dict[str, File]:
    return {name: _described(path) for name, path in files.items()}


def _described(path: Path) -> File:
    with path.open("rb") as stream:
        return File(hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())
