"""Storing datasets, inferences and outcomes as chunks in blobs.

A database row for each box would be hundreds of times slower.
"""

import hashlib
import json
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sqlmodel import Session, col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences, Info, Outcomes, Tables
from slicewise.core.model.embeddings import Embeddings
from slicewise.core.model.notes import (
    Note,
    confirmations_in,
    with_notes_as_json,
    with_notes_from_json,
)
from slicewise.core.model.packed_cells import PackedCell, Spool
from slicewise.db.database import Database, added
from slicewise.db.parquet_chunks import ChunkedFrame, decoded
from slicewise.db.tables import BulkRow, ChunkRow

EMBEDDINGS = "embeddings"  # the frame that a dataset with embeddings has
_VECTORS, _NUMBERS_PER_FRAME = "vectors.", 2**21

_Load = Callable[[str], pd.DataFrame]


@dataclass(frozen=True, slots=True)
class Packed:
    """Data frames that are encoded and ready to store.

    Encoding comes before the transaction, so that the write lock is held briefly.

    Attributes:
        chunks: Each frame's Parquet chunks, by the frame's name.
        info: The JSON that describes the frames.
        digest: A hash of the frames' values and of `info` without its notes.
    """

    chunks: Mapping[str, Iterable[PackedCell]]
    info: Info
    digest: str


def pack(frames: Mapping[str, pd.DataFrame], info: Info) -> Packed:
    """Encode named frames and their `info` for storage, and compute their digest."""
    chunked = {name: ChunkedFrame(frame) for name, frame in frames.items()}
    with ThreadPoolExecutor(2) as pool:
        chunks = {name: each.chunks(pool) for name, each in chunked.items()}
        digest = _digest(chunked, info)
        encoded = {name: list(each) for name, each in chunks.items()}
    return Packed(encoded, with_notes_as_json(info), digest)


def _digest(frames: Mapping[str, ChunkedFrame], info: Info) -> str:
    # Notes name files, and the same data under another file name is the same data.
    meaning = {key: value for key, value in info.items() if key != "notes"}
    digest = hashlib.sha256(json.dumps(meaning, sort_keys=True).encode())
    for name, frame in frames.items():
        for part in frame.hashed_parts(name):
            digest.update(part)
    return digest.hexdigest()


def copy(session: Session, bulk_id: int, more_info: Info) -> int:
    """Store a copy of some data with `more_info` added and the same digest. Return its id."""
    row = session.get_one(BulkRow, bulk_id)
    spool = Spool()
    chunks = {
        name: list(map(spool.add, chunks_of(session, bulk_id, name)))
        for name in frames_in(session, bulk_id)
    }
    return store(session, Packed(chunks, row.info | more_info, row.digest))


def store(session: Session, packed: Packed) -> int:
    """Store packed frames, and return their bulk id."""
    bulk = added(session, BulkRow(digest=packed.digest, info=packed.info))
    for frame, chunks in packed.chunks.items():
        for position, chunk in enumerate(map(bytes, chunks)):
            added(
                session,
                ChunkRow(
                    bulk_id=bulk.id,
                    frame=frame,
                    position=position,
                    parquet=chunk,
                    crc32=zlib.crc32(chunk),
                ),
            )
    return bulk.id


def digest_of(session: Session, bulk_id: int) -> str:
    """Return the digest of some stored data."""
    return session.get_one(BulkRow, bulk_id).digest


def info_of(session: Session, bulk_id: int) -> Info:
    """Return the `info` of some stored data, with its notes still as JSON."""
    return session.get_one(BulkRow, bulk_id).info


def confirmations_of(session: Session, bulk_id: int) -> list[Note]:
    """Return the doubts about some data that have been confirmed."""
    return confirmations_in(with_notes_from_json(info_of(session, bulk_id))["notes"])


def add_confirmations(session: Session, bulk_id: int, notes: Iterable[str]) -> None:
    """Record the confirmed doubts among some notes. The data and its digest stay as they are."""
    known = {note.key for note in confirmations_of(session, bulk_id)}
    if new := [note.to_dict() for note in confirmations_in(notes) if note.key not in known]:
        row = session.get_one(BulkRow, bulk_id)
        row.info = row.info | {"notes": [*row.info["notes"], *new]}


def frames_in(session: Session, bulk_id: int) -> list[str]:
    """Return the names of the frames in some stored data."""
    return list(session.exec(select(ChunkRow.frame).filter_by(bulk_id=bulk_id).distinct()))


def store_once(session: Session, packed: Packed) -> int:
    """Return the id of stored data with the same digest, and store the frames if there is none."""
    earlier = session.exec(select(BulkRow.id).where(BulkRow.digest == packed.digest)).first()
    return earlier or store(session, packed)


def chunks_of(session: Session, bulk_id: int, frame: str) -> Iterator[bytes]:
    """Yield a frame's Parquet chunks in order.

    Raises:
        SlicewiseError: If a chunk fails its checksum.
    """
    query = select(ChunkRow.parquet, ChunkRow.crc32).filter_by(bulk_id=bulk_id, frame=frame)
    one_by_one = query.order_by(col(ChunkRow.position)).execution_options(yield_per=1)
    with session.exec(one_by_one) as rows:
        for chunk, crc32 in rows:
            if zlib.crc32(chunk) != crc32:
                raise SlicewiseError(
                    "Stored data is damaged. Run `slicewise check`, and use a backup."
                )
            yield chunk


def load_frame(session: Session, bulk_id: int, frame: str) -> pd.DataFrame:
    """Load one frame of some stored data."""
    return decoded(chunks_of(session, bulk_id, frame))


def pack_dataset(dataset: Dataset) -> Packed:
    """Encode a dataset for storage."""
    ids = pd.DataFrame({"id": dataset.ids})
    frames = {"ids": ids, "metadata": dataset.metadata, "truth": dataset.truth}
    if dataset.records is not None:
        frames["records"] = dataset.records
    if dataset.embeddings is not None:
        frames |= _frames_of(dataset.embeddings)
    packed = pack(frames, dataset.info)
    if not (prompts := dataset.shared_info.get("prompt_columns")):
        return packed
    # The ground truth has the prompts' hashes, so a dataset is the same one without their texts.
    info = {key: value for key, value in dataset.info.items() if key != "prompt_columns"}
    info["naming_columns"] = [name for name in info["naming_columns"] if name not in prompts]
    frames["metadata"] = dataset.metadata.drop(columns=prompts, errors="ignore")
    chunked = {name: ChunkedFrame(frame) for name, frame in frames.items()}
    return Packed(packed.chunks, packed.info, _digest(chunked, info))


def load_dataset(session: Session, bulk_id: int, task: str) -> Dataset:
    """Load a stored dataset, given its bulk id and its task's name."""
    load = partial(load_frame, session, bulk_id)
    return as_dataset(load, frames_in(session, bulk_id), info_of(session, bulk_id), task)


def as_dataset(load: _Load, frames: Collection[str], info: Info, task: str) -> Dataset:
    """Build a dataset from stored parts. `load` returns each of the `frames` by its name."""
    ids, truth = pd.Index(load("ids")["id"]), load("truth")
    metadata = load("metadata").reindex(pd.RangeIndex(len(ids)))
    records = load("records") if "records" in frames else None
    info = with_notes_from_json(info)
    return Dataset(
        task=task,
        ids=ids,
        metadata=metadata,
        truth=truth,
        info=info,
        records=records,
        embeddings=_as_embeddings(load, frames) if EMBEDDINGS in frames else None,
    )


def _frames_of(embeddings: Embeddings) -> dict[str, pd.DataFrame]:
    """Return the keys and the clusters, and the vectors' numbers end to end in several frames.

    That way neither storing nor loading needs a second copy of all the vectors.
    """
    key, numbers = "object" if embeddings.of_objects else "id", embeddings.vectors.reshape(-1)
    frames = {EMBEDDINGS: embeddings.clusters.assign(**{key: embeddings.keys})}
    for at, first in enumerate(range(0, len(numbers), _NUMBERS_PER_FRAME)):
        part = numbers[first : first + _NUMBERS_PER_FRAME]
        frames[f"{_VECTORS}{at}"] = pd.DataFrame({"number": part}, copy=False)
    return frames


def _as_embeddings(load: _Load, frames: Collection[str]) -> Embeddings:
    rows, count = load(EMBEDDINGS), sum(name.startswith(_VECTORS) for name in frames)
    numbers, end = np.empty(count * _NUMBERS_PER_FRAME, np.float32), 0
    for at in range(count):
        part = load(f"{_VECTORS}{at}")["number"].to_numpy()
        numbers[end : end + len(part)] = part
        end += len(part)
    key = "object" if "object" in rows else "id"
    return Embeddings(
        vectors=numbers[:end].reshape(len(rows), -1),
        keys=pd.Index(rows[key]).rename(None),
        of_objects=key == "object",
        stored_clusters=rows.drop(columns=key),
    )


def pack_inferences(inferences: Inferences, answers: pd.DataFrame | None = None) -> Packed:
    """Encode inferences for storage.

    `answers` has each `id`'s `answer` as Python gave it, for the Samples screen.
    """
    ids = pd.DataFrame({"id": inferences.ids, "failed": inferences.failed})
    return pack(
        {"ids": ids, "rows": inferences.rows} | ({} if answers is None else {"answers": answers}),
        inferences.info,
    )


def load_inferences(session: Session, bulk_id: int) -> Inferences:
    """Load the inferences of one upload."""
    return as_inferences(partial(load_frame, session, bulk_id), info_of(session, bulk_id))


def as_inferences(load: _Load, info: Info) -> Inferences:
    """Build inferences from stored parts. `load` returns a frame by its name."""
    ids = load("ids")
    return Inferences(
        ids=pd.Index(ids["id"]),
        failed=ids["failed"].to_numpy(),
        rows=load("rows"),
        info=with_notes_from_json(info),
    )


def load_outcomes(database: Database, bulk_id: int) -> Outcomes:
    """Open stored outcomes. Each table is read when it is first used."""

    def load(frame: str) -> pd.DataFrame:
        with database.reading() as session:
            return load_frame(session, bulk_id, frame)

    with database.reading() as session:
        frames = frames_in(session, bulk_id)
        info = with_notes_from_json(info_of(session, bulk_id))
    return Outcomes(tables=Tables({f: partial(load, f) for f in frames}), info=info)
