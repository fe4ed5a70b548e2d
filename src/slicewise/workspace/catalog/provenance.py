"""Recording how each stored file was read, and suggesting the same for files of its layout."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from slicewise.core.intake.check import FileCheck
from slicewise.core.readers.files.folders import DiskFolder
from slicewise.core.readers.files.upload import Upload

_OF_ONE_FILE = ("model", "seed", "partial")


def is_kept(file: FileCheck) -> bool:
    """Return whether the workspace keeps a copy of a file.

    It keeps all but a folder of images, and embeddings, which are large and are stored whole.
    """
    if file.part == "embeddings":
        return False
    return file.part != "images" or not isinstance(file.upload.source.folder, DiskFolder)


def provenance(file: FileCheck) -> dict[str, Any]:
    """Describe, as JSON, how a file was read, so that it or a similar one can be read again."""
    return {
        "name": file.upload.source.name,
        "sha256": file.upload.source.digest if is_kept(file) else None,
        "part": file.part,
        "model": file.model,
        "layout": _layout_key(file),
        "columns": dict(file.columns),
        "corrections": file.upload.corrections,
    }


def _layout_key(file: FileCheck) -> str:
    return hashlib.sha256(json.dumps([file.part, *file.layout]).encode()).hexdigest()[:16]


def _picks_outputs(stored: dict[str, Any]) -> bool:
    """Return whether a stored file's corrections choose the prediction or the score column."""
    return bool({"prediction", "score"} & stored["corrections"].get("columns", {}).keys())


def remembered(file: FileCheck, stored: Iterable[dict[str, Any]]) -> Upload | None:
    """Return the file with the corrections last used for its layout, if they differ from its own.

    Args:
        file: The checked file.
        stored: The `provenance` of earlier files, newest first. The same model's are preferred.
    """
    alike = [each for each in stored if file.layout and each["layout"] == _layout_key(file)]
    own = [each for each in alike if each["model"] == file.model]
    if not own:
        # Where one file held several models, each one's columns were its own.
        hashes = [each["sha256"] for each in alike]
        alike = [e for e in alike if hashes.count(e["sha256"]) == 1 or not _picks_outputs(e)]
    for each in own or alike:
        if earlier := {k: v for k, v in each["corrections"].items() if k not in _OF_ONE_FILE}:
            offered = replace(file.upload, file=file.upload.source, **earlier)
            return None if offered.corrections == file.upload.corrections else offered
    return None
