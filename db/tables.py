"""The database schema. Any change here needs a migration, and a test checks that it has one."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, MetaData, UniqueConstraint
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

# SQLite alters a table by rebuilding it, which can only drop constraints that have names.
_CONSTRAINT_NAMES = {
    "ix": "ix_%(column_0_label)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
SCHEMA = MetaData(naming_convention=_CONSTRAINT_NAMES)


def now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(UTC)


# A registry of our own keeps these tables apart from those of a program that uses SQLModel too.
class Row(SQLModel, registry=registry(metadata=SCHEMA)):
    """The base of all tables, with an integer primary key."""

    metadata = SCHEMA

    id: int = Field(default=None, primary_key=True)


class DatedRow(Row):
    """The base of the tables that record when each row was made."""

    created_at: datetime = Field(default_factory=now)


class KnownElsewhereRow(DatedRow):
    """Names change, so in a bundle such a row is known by the time of its making."""

    # When its counterparts in other workspaces were made, where that differs.
    origins: list[str] = Field(default_factory=list, sa_type=JSON)


class BulkRow(Row, table=True):
    """Some named frames, held in chunks, and the JSON that explains them."""

    __tablename__ = "bulk"

    digest: str
    info: dict[str, Any] = Field(sa_type=JSON)


class ChunkRow(Row, table=True):
    """Consecutive rows of one frame, encoded as Parquet."""

    __tablename__ = "chunk"
    __table_args__ = (UniqueConstraint("bulk_id", "frame", "position"),)

    bulk_id: int = Field(foreign_key="bulk.id")
    frame: str
    position: int
    parquet: bytes
    crc32: int  # neither SQLite nor Parquet would notice a flipped bit


class ModelRow(KnownElsewhereRow, table=True):
    """A registered model. `attributes` holds the user's metadata about it."""

    __tablename__ = "model"

    name: str = Field(unique=True)
    description: str = ""
    attributes: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    threshold: float | None = None
    archived: bool = False


class DatasetRow(KnownElsewhereRow, table=True):
    """A dataset's name and task. Its contents are in its versions."""

    __tablename__ = "dataset"

    name: str = Field(unique=True)
    task: str
    # Only for one that is written from Python, whose program goes on using an old name.
    former_names: list[str] = Field(default_factory=list, sa_type=JSON)


class DatasetVersionRow(DatedRow, table=True):
    """One version of a dataset. `files` records how each of its files was read."""

    __tablename__ = "dataset_version"
    __table_args__ = (UniqueConstraint("dataset_id", "version"),)

    dataset_id: int = Field(foreign_key="dataset.id")
    version: int
    samples: int
    bulk_id: int = Field(foreign_key="bulk.id")
    files: list[dict[str, Any]] = Field(sa_type=JSON)


class RevisionRow(DatedRow, table=True):
    """One upload of a model's inferences. For each sample, the latest that holds it is current."""

    __tablename__ = "inference_revision"
    __table_args__ = (UniqueConstraint("model_id", "dataset_id", "revision"),)

    model_id: int = Field(foreign_key="model.id")
    dataset_id: int = Field(foreign_key="dataset.id")
    revision: int
    samples: int
    bulk_id: int = Field(foreign_key="bulk.id")
    files: list[dict[str, Any]] = Field(sa_type=JSON)


class AnswerRow(Row, table=True):
    """One inference from Python, or the error in its place. Only db/journal.py uses these."""

    __tablename__ = "answer"

    model_id: int = Field(foreign_key="model.id")  # an index would double each commit's pages
    dataset_id: int = Field(foreign_key="dataset.id")
    key: str
    answer: str | None
    error: str | None


class CaseRow(DatedRow, table=True):
    """One version of a test case."""

    __tablename__ = "test_case"
    __table_args__ = (UniqueConstraint("dataset_id", "name", "version"),)

    dataset_id: int = Field(foreign_key="dataset.id")
    name: str
    version: int
    condition: dict[str, Any] = Field(sa_type=JSON)
    description: str = ""
    dataset_version: int | None = None  # for a case from Python, the version with its truth


class SuiteRow(DatedRow, table=True):
    """One version of a test suite. `SuiteCaseRow` links it to its test cases."""

    __tablename__ = "test_suite"
    __table_args__ = (UniqueConstraint("dataset_id", "name", "version"),)

    dataset_id: int = Field(foreign_key="dataset.id")
    name: str
    version: int
    rules: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    description: str = ""


class SuiteCaseRow(Row, table=True):
    """The link from a version of a suite to a version of a test case."""

    __tablename__ = "test_suite_case"
    __table_args__ = (UniqueConstraint("suite_id", "position"),)

    suite_id: int = Field(foreign_key="test_suite.id")
    case_id: int = Field(foreign_key="test_case.id")
    position: int
    must_pass: bool = False


class OutcomesRow(DatedRow, table=True):
    """A model's inferences as of one revision, judged on one dataset version. Runs share it."""

    __tablename__ = "outcomes"
    __table_args__ = (
        UniqueConstraint("dataset_version_id", "revision_id", "configuration", "method"),
    )

    dataset_version_id: int = Field(foreign_key="dataset_version.id")
    revision_id: int = Field(foreign_key="inference_revision.id")
    configuration: str  # as JSON
    method: int  # the JUDGING_METHOD that made them. Only today's are used
    bulk_id: int = Field(foreign_key="bulk.id")


class RunRow(DatedRow, table=True):
    """One model's outcomes scored on one version of a suite, with the resulting metrics."""

    __tablename__ = "run"

    model_id: int = Field(foreign_key="model.id", index=True)
    suite_id: int = Field(foreign_key="test_suite.id", index=True)
    outcomes_id: int = Field(foreign_key="outcomes.id")  # of the first configuration
    options: dict[str, Any] = Field(sa_type=JSON)
    samples: int
    missing: int
    metrics: list[dict[str, Any]] = Field(sa_type=JSON)  # for each configuration in its options


class DecisionRow(DatedRow, table=True):
    """A release decision. `frozen` holds its evidence as it was at the time."""

    __tablename__ = "decision"

    dataset_id: int = Field(foreign_key="dataset.id")
    baseline_id: int | None = Field(foreign_key="run.id")
    candidate_id: int = Field(foreign_key="run.id")
    action: str
    reason: str
    verdict: str
    made_by: str
    frozen: dict[str, Any] = Field(sa_type=JSON)


class MilestoneRow(DatedRow, table=True):
    """A run that is pinned under a name, for later runs to be compared with."""

    __tablename__ = "milestone"
    __table_args__ = (UniqueConstraint("dataset_id", "name"),)

    dataset_id: int = Field(foreign_key="dataset.id")
    name: str
    run_id: int = Field(foreign_key="run.id")


class ImageMeasuresRow(Row, table=True):
    """The measures of a dataset version's images, such as their brightness.

    They are stored so that a test case on them outlives the folder of images.
    """

    __tablename__ = "image_measures"

    dataset_version_id: int = Field(foreign_key="dataset_version.id", unique=True)
    bulk_id: int = Field(foreign_key="bulk.id")


class FlagRow(DatedRow, table=True):
    """A label that someone has flagged as wrong."""

    __tablename__ = "label_flag"
    __table_args__ = (UniqueConstraint("dataset_id", "sample", "object"),)

    dataset_id: int = Field(foreign_key="dataset.id")
    sample: str
    object: str
    note: str


class MirrorRow(DatedRow, table=True):
    """The source of the images whose locators begin with a prefix. No folder means fsspec."""

    __tablename__ = "mirror"

    prefix: str = Field(unique=True)
    folder: str | None


class JobRow(DatedRow, table=True):
    """A background job, with its request and its progress."""

    __tablename__ = "job"

    kind: str
    request: dict[str, Any] = Field(sa_type=JSON)
    status: str = "queued"
    progress: float = 0.0
    message: str = ""
    result: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    heartbeat_at: datetime = Field(default_factory=now)


class TokenRow(DatedRow, table=True):
    """An access token of a shared server."""

    __tablename__ = "token"

    name: str = Field(unique=True)
    sha256: str = Field(unique=True)  # the token itself is never stored
    revoked: bool = False


# Ids are in links and in other processes' caches, so that of a deleted row must not come back.
for _table in SCHEMA.tables.values():
    _table.dialect_options["sqlite"]["autoincrement"] = _table.name != "answer"
