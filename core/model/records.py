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
    """A registered model.

    Attributes:
        id: Its number in this workspace.
        name: Its name.
        description: Free text about it.
        metadata: Further facts about it, as plain JSON.
        threshold: The score threshold that it is deployed with, if any.
        archived: Whether it is hidden from the lists.
        created_at: When it was stored.
        tags: Words to find it by.
    """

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
    """One version of a dataset.

    Attributes:
        id: Its number in this workspace.
        name: The dataset's name.
        task: The name of its task.
        version: The number of this version, from 1.
        samples: How many samples it has.
        files: The names of the files that this version was made from.
        created_at: When it was stored.
    """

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

    Attributes:
        id: Its number in this workspace.
        dataset: The dataset's name.
        name: The test case's name.
        version: The number of this version, from 1.
        condition: The condition that picks its samples or objects.
        description: Free text about it.
        dataset_version: For a test case from Python, the version of the dataset that has its ground
            truth.
        created_at: When it was stored.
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
    """One version of a test suite.

    Attributes:
        id: Its number in this workspace.
        dataset: The dataset's name.
        name: The suite's name.
        version: The number of this version, from 1.
        description: Free text about it.
        cases: Its test cases.
        must_pass: The test cases in which a candidate may make no mistake.
        rules: Its rules, which include the conditions of both kinds of test case.
        created_at: When it was stored.
        tags: Words to find it by.
    """

    id: int
    dataset: str
    name: str
    version: int
    description: str
    cases: tuple[CaseRecord, ...]
    must_pass: tuple[CaseRecord, ...]
    rules: Rules
    created_at: datetime
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    """One model's inferences, scored on one version of a suite and of its dataset.

    Attributes:
        id: Its number in this workspace.
        model: The model's name.
        dataset: The dataset's name.
        dataset_version: The version of the ground truth that it was scored on.
        suite: The suite's name.
        suite_version: The version of the suite.
        revision: The number of the upload of inferences that was scored.
        slice_by: The combinations of columns that it is sliced by, beyond the suite's.
        threshold: The score threshold, or None if the task chose it.
        samples: How many samples were scored.
        missing: How many samples have no inference.
        configurations: The metrics' values in each configuration.
        created_at: When it was stored.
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
    """A batch as it was shared at one time.

    Attributes:
        id: The number of this upload of its results.
        batch: The batch. It has no outputs until `workspace.batches.load` reads them.
        run: The run that scored it.
        is_replaced: Whether the batch has been shared again since.
    """

    id: int
    batch: Batch
    run: RunRecord
    is_replaced: bool = field(compare=False)


Action = Literal["approve", "reject", "waive"]


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionRecord:
    """A release decision and its evidence. Later changes to the workspace do not alter it.

    Attributes:
        id: Its number in this workspace.
        action: What was decided. To waive is to release a candidate that does not pass.
        reason: The reason that was given.
        baseline: The run that the candidate was compared against, or None for a first model.
        candidate: The run that was decided on.
        verdict: The outcome at the time: `pass`, `fail` or `undecided`.
        made_by: Who decided. That is a token's name, or else the account on the machine.
        rules: The rules that applied.
        settings: The settings that applied.
        configuration: How the inferences were judged.
        evidence: The files' hashes, the thresholds, the metrics and the checks, as plain JSON.
        created_at: When it was stored.
    """

    id: int
    action: Action
    reason: str
    baseline: RunRecord | None
    candidate: RunRecord
    verdict: str
    made_by: str
    rules: Rules
    settings: Settings
    configuration: Configuration
    evidence: Mapping[str, Any]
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
    """A pinned run that later runs are compared with.

    Attributes:
        name: The milestone's name.
        run: The run that is pinned.
        created_at: When it was pinned.
    """

    name: str
    run: RunRecord
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class FlagRecord:
    """A label that someone has flagged as wrong. It changes no result.

    Attributes:
        sample: The sample's id.
        object: The key of an object in the sample. Empty for the sample as a whole.
        note: What is thought to be wrong.
        created_at: When it was stored.
    """

    sample: str
    object: str
    note: str
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class MirrorRecord:
    """An image source, which says where to find the images behind some locators.

    Attributes:
        prefix: What those locators begin with.
        folder: The local folder that holds the images, or None if fsspec fetches them.
    """

    prefix: str
    folder: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class TokenRecord:
    """An access token of a shared server, without its secret.

    Attributes:
        name: Who or what it is for.
        revoked: Whether it is no longer accepted.
        created_at: When it was stored.
    """

    name: str
    revoked: bool
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class JobRecord:
    """The state of a background job.

    Attributes:
        id: Its number in this workspace.
        status: How far it has got, or how it ended.
        progress: The share of its work that is done, from 0 to 1.
        message: What it is doing, or why it ended.
        runs: The ids of the runs that it has finished.
        created_at: When it was stored.
        datasets: The names of the datasets that it makes runs on.
        is_dismissed: Whether someone has seen how it ended, and told the app to stop showing that.
    """

    id: int
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    message: str
    runs: tuple[int, ...]
    created_at: datetime
    datasets: tuple[str, ...]
    is_dismissed: bool

    @property
    def active(self) -> bool:
        """Whether the job is queued or running."""
        return self.status in ("queued", "running")
