"""The schema of a bundle's manifest.

docs/server.md describes the format. Any change to the fields here makes a new format.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

FORMAT = 3
FORMAT_WITHOUT_EMBEDDINGS = 2  # written where it will do, so that an older server takes the push
MANIFEST = "bundle.json"

Json = dict[str, Any]
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Name = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z", max_length=200)]
Moment = Annotated[datetime, Meta(tz=True)]
Place = Annotated[int, Meta(ge=0)]  # an index into one of the same dataset's lists


class Bulk(Struct, kw_only=True):
    """Some data frames, and the JSON that describes them."""

    digest: Hash
    info: Json
    frames: dict[str, list[Hash]]  # each one's Parquet chunks, under parts/


class Model(Struct, kw_only=True):
    """A registered model."""

    name: Name
    created_at: Moment
    description: str
    metadata: Json
    threshold: float | None
    archived: bool


class Version(Struct, kw_only=True):
    """One version of a dataset."""

    created_at: Moment
    bulk: Bulk
    files: list[Json]
    after: list[Hash]  # the digests of all the versions before it, in the bundle or not
    measures: Bulk | None


class Case(Struct, kw_only=True):
    """One version of a test case."""

    name: Name
    created_at: Moment
    condition: Json
    description: str
    version: Place | None  # for a test case from Python, the version with its ground truth


class Suite(Struct, kw_only=True):
    """One version of a test suite."""

    name: Name
    created_at: Moment
    rules: Json
    description: str
    cases: list[Place]
    must_pass: list[Place]


class Revision(Struct, kw_only=True):
    """One upload of a model's inferences."""

    model: Name
    created_at: Moment
    bulk: Bulk
    files: list[Json]


class Run(Struct, kw_only=True):
    """A run, without its outcomes. The reader computes those again."""

    id: Annotated[int, Meta(gt=0, lt=2**62)]  # in the workspace that it came from
    created_at: Moment
    version: Place
    revision: Place
    suite: Place
    slice_by: list[list[str]]
    threshold: float | None
    configurations: Annotated[list[Json], Meta(min_length=1)]
    reported: list[Json] | None
    samples: Place
    missing: Place
    metrics: list[dict[str, int | float | None]]


class Decision(Struct, kw_only=True):
    """A release decision. `baseline` and `candidate` are positions among the dataset's runs."""

    created_at: Moment
    baseline: Place | None
    candidate: Place
    action: Literal["approve", "reject", "waive"]
    reason: str
    verdict: Literal["pass", "fail", "undecided"]
    made_by: str
    frozen: Json


class Milestone(Struct, kw_only=True):
    """A pinned run."""

    name: Name
    created_at: Moment
    run: Place


class Flag(Struct, kw_only=True):
    """A label that someone has flagged as wrong."""

    created_at: Moment
    sample: str
    object: str
    note: str


class Dataset(Struct, kw_only=True):
    """A dataset, with everything that is stored on it. Each list has the oldest first."""

    name: Name
    task: str
    created_at: Moment
    versions: Annotated[list[Version], Meta(min_length=1)]
    cases: list[Case]
    suites: list[Suite]
    revisions: list[Revision]
    runs: list[Run]
    decisions: list[Decision]
    milestones: list[Milestone]
    flags: list[Flag]
    answers: dict[Name, Bulk]  # each model's journal, so that nothing is inferred twice
    former_names: list[Name] = []  # by which a program may still know it


class Header(Struct):
    """The part of the manifest that is read first, to tell its format."""

    format: int


class Contents(Header, kw_only=True):
    """The whole manifest."""

    slicewise: str  # the version that wrote it
    models: list[Model]
    datasets: list[Dataset]  # one that was made from another comes after it
    files: list[Hash]  # under files/


def fields_of(source: Any, names: str) -> dict[str, Any]:
    """Return `created_at` and the space-separated fields `names` of an object, as a dict."""
    return {name: getattr(source, name) for name in ("created_at", *names.split())}
