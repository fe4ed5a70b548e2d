"""The frozen records that a workspace returns. They hold names in place of foreign keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from slicewise.core.batches.batch import Batch
from slicewise.core.model.conditions import Condition
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRecord:
    """A registered model. `threshold` is the score threshold that it is deployed with, if any."""

    id: int
    name: str
    description: str
    metadata: Mapping[str, Any]
    threshold: float | None
    archived: bool
    created_at: datetime
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetRecord:
    """One version of a dataset."""

    id: int
    name: str
    task: str
    version: int
    samples: int
    files: tuple[str, ...]
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class RevisionRecord:
    """One upload of a model's inferences."""

    id: int
    model: str
    dataset: str
    revision: int
    samples: int
    files: tuple[str, ...]
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseRecord:
    """One version of a test case.

    For one from Python, `dataset_version` is the version that has its ground truth.
    """

    id: int
    dataset: str
    name: str
    version: int
    condition: Condition
    description: str
    dataset_version: int | None = field(repr=False)
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class SuiteRecord:
    """One version of a test suite."""

    id: int
    dataset: str
    name: str
    version: int
    description: str
    cases: tuple[CaseRecord, ...]
    must_pass: tuple[CaseRecord, ...]  # those in which a candidate may make no mistake
    rules: Rules  # with the conditions of both
    created_at: datetime
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    """One model's inferences, scored on one version of a suite and of its dataset.

    Attributes:
        revision: The number of the upload of inferences that was scored.
        slice_by: The combinations of columns that it is sliced by, beyond the suite's.
        threshold: The score threshold, or None if the task chose it.
        samples: How many samples were scored.
        missing: How many samples have no inference.
        configurations: The metrics' values in each configuration.
    """

    id: int
    model: str
    dataset: str
    dataset_version: int
    suite: str
    suite_version: int
    suite_id: int
    revision: int
    slice_by: tuple[tuple[str, ...], ...]
    threshold: float | None
    samples: int
    missing: int
    configurations: Mapping[Configuration, Mapping[str, float | None]]
    created_at: datetime
    outcomes_id: int = field(repr=False)
    reported_id: int | None = field(repr=False)

    @property
    def configuration(self) -> Configuration:
        """The first configuration, which is shown unless another is asked for."""
        return next(iter(self.configurations))

    @property
    def task(self) -> str:
        """The name of the task in the first configuration."""
        return self.configuration.task or ""

    @property
    def metrics(self) -> Mapping[str, float | None]:
        """The metrics' values in the first configuration, by key."""
        return self.configurations[self.configuration]

    def to_dict(self) -> dict[str, Any]:
        """Return the run as plain JSON, as `slicewise runs --json` prints it."""
        facts = (
            "id model suite suite_version dataset dataset_version task samples missing threshold"
        )
        return {fact: getattr(self, fact) for fact in facts.split()} | {
            "metrics": dict(self.metrics),
            "configurations": [
                {"configuration": each.to_dict(), "metrics": dict(metrics)}
                for each, metrics in self.configurations.items()
            ],
            "created_at": self.created_at.isoformat(),
        }

    def has_same_inferences(self, other: "RunRecord") -> bool:
        """Return whether two runs have the same inferences, on any suite and threshold."""
        ours = self.dataset, self.model, self.revision
        return ours == (other.dataset, other.model, other.revision)


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchRecord:
    """A batch as it was shared at one time. `batch` has no outputs until they are loaded."""

    id: int  # that of its revision
    batch: Batch
    run: RunRecord
    is_replaced: bool = field(compare=False)  # whether it has been shared again since


Action = Literal["approve", "reject", "waive"]


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionRecord:
    """A release decision and its evidence. Later changes to the workspace do not alter it."""

    id: int
    action: Action
    reason: str
    baseline: RunRecord | None
    candidate: RunRecord
    verdict: str
    made_by: str  # a token's name, or else the account on the machine
    rules: Rules
    settings: Settings
    configuration: Configuration
    evidence: Mapping[str, Any]  # files' hashes, thresholds, metrics and checks, as plain JSON
    created_at: datetime

    @property
    def dataset_version(self) -> int:
        """The version of the ground truth that it was made on."""
        return max(run.dataset_version for run in (self.baseline, self.candidate) if run)

    def to_dict(self) -> dict[str, Any]:
        """Return the decision and its evidence as plain JSON."""
        own = {
            name: getattr(self, name) for name in ("id", "action", "reason", "verdict", "made_by")
        }
        # A decision that was imported has the numbers of the workspace where it was made.
        frozen = dict(self.evidence)
        sides = {"baseline": self.baseline, "candidate": self.candidate}
        runs = {side: run for side, run in sides.items() if run is not None}
        for side, run in runs.items():
            frozen[side] = frozen[side] | {"run": run.id, "revision": run.revision}
        frozen["dataset"] = frozen["dataset"] | {"version": self.dataset_version}
        frozen["suite"] = frozen["suite"] | {"version": self.candidate.suite_version}
        return own | {"created_at": self.created_at.isoformat(), **frozen}


@dataclass(frozen=True, slots=True, kw_only=True)
class MilestoneRecord:
    """A pinned run that later runs are compared with."""

    name: str
    run: RunRecord
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class FlagRecord:
    """A label that someone has flagged as wrong. It changes no result."""

    sample: str
    object: str  # its key; empty for the sample as a whole
    note: str
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class MirrorRecord:
    """Where to find the images whose locators begin with `prefix`."""

    prefix: str
    folder: str | None  # None fetches them with fsspec


@dataclass(frozen=True, slots=True, kw_only=True)
class TokenRecord:
    """An access token of a shared server, without its secret."""

    name: str
    revoked: bool
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class JobRecord:
    """The state of a background job. `runs` holds the ids of the runs that it has finished."""

    id: int
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float  # from 0 to 1
    message: str
    runs: tuple[int, ...]
    created_at: datetime
    datasets: tuple[str, ...]  # those that it makes runs on
    is_dismissed: bool  # whether someone has seen how it ended, and put that away

    @property
    def active(self) -> bool:
        """Whether the job is queued or running."""
        return self.status in ("queued", "running")
