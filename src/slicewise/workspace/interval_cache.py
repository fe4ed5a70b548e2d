"""A disk cache of standard errors that were slow to resample. It may be emptied at any time."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from slicewise.core.analysis.scoring.paired_change import Errors
from slicewise.core.model.data import JUDGING_METHOD
from slicewise.core.stats.bootstrap import RESAMPLING_METHOD

_WORTH_KEEPING = 0.1  # seconds


@dataclass(frozen=True)
class IntervalCache:
    """The cache for one comparison.

    Attributes:
        folder: Where the entries are kept.
        comparison: A key for everything that determines the errors, apart from each question.
    """

    folder: Path
    comparison: str

    @classmethod
    def of(cls, workspace: Path, *facts: object) -> "IntervalCache":
        """Return a workspace's cache for the comparison that the reprs of `facts` identify."""
        methods = JUDGING_METHOD, RESAMPLING_METHOD, version("slicewise")
        return cls(workspace / "cache", repr((methods, facts)))

    def __call__(self, question: bytes, work_out: Callable[[], Errors]) -> Errors:
        """Return the cached errors for a key, or compute them and keep them if that was slow."""
        file = self.folder / hashlib.sha256(self.comparison.encode() + question).hexdigest()
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(file.read_bytes()))
        started = time.perf_counter()
        errors = work_out()
        if time.perf_counter() - started >= _WORTH_KEEPING:
            with suppress(OSError):
                self.folder.mkdir(exist_ok=True)
                part = self.folder / os.urandom(8).hex()
                part.write_text(json.dumps(errors))
                part.replace(file)
        return errors
