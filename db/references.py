"""Which kept files and which bulk data the rows refer to."""

import json
from collections.abc import Iterable, Iterator

from sqlmodel import Session, select

from slicewise.core.batches.batch import MOST_BYTES_KEPT
from slicewise.db import bulk
from slicewise.db.tables import (
    DatasetVersionRow,
    ImageMeasuresRow,
    OutcomesRow,
    RevisionRow,
    RunRow,
)

Upload = DatasetVersionRow | RevisionRow


def uploads(session: Session) -> list[Upload]:
    """Return every dataset version and every revision of inferences."""
    return [*session.exec(select(DatasetVersionRow)), *session.exec(select(RevisionRow))]


def files_of(session: Session, rows: Iterable[Upload]) -> dict[str, str]:
    """Return the name of each kept file that these uploads refer to, by its hash."""
    return {digest: name for row in rows for digest, name in _files(session, row) if digest}


def _files(session: Session, row: Upload) -> Iterator[tuple[str | None, str]]:
    info = bulk.info_of(session, row.bulk_id)
    yield (info.get("images") or {}).get("sha256"), "a zip of images"
    yield from ((file["sha256"], file["name"]) for file in row.files)
    if "batch" not in info:
        return
    for output in bulk.load_frame(session, row.bulk_id, "answers")["answer"]:
        for name, file in json.loads(output)["files"].items():
            if file["st_size"] <= MOST_BYTES_KEPT:
                yield file["sha256"], name


def bulk_in_use(session: Session) -> set[int]:
    """Return the ids of the bulk data that any row refers to."""
    kinds = DatasetVersionRow, RevisionRow, OutcomesRow, ImageMeasuresRow
    used = {each for kind in kinds for each in session.exec(select(kind.bulk_id))}
    return used | {o["reported"] for o in session.exec(select(RunRow.options)) if "reported" in o}
