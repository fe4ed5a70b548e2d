"""Adding a bundle's versions of a dataset, so that no correction that was made here is undone."""

import json
from dataclasses import dataclass, replace
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.dataset_changes import weights_change
from slicewise.core.intake.embedding_changes import embeddings_change, with_earlier_embeddings
from slicewise.core.intake.merging import with_earlier_columns
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, records_in
from slicewise.core.model.python_objects import in_words
from slicewise.core.phrases import counted, quoted
from slicewise.db import bulk, datasets
from slicewise.db.tables import DatasetVersionRow
from slicewise.workspace.robustness.plans import is_prepared
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.sharing.arrival import Arrival, ClashError, OvertakenError
from slicewise.workspace.sharing.lineage import Lineage, Stamp, both_edits
from slicewise.workspace.sharing.reading import Bundle

_Parts = dict[tuple[str, str], Any]  # by "sample" or "truth" and an id, or "column" and a name
_EMBEDDINGS = ("embeddings", "")  # they are one part, since two models' vectors do not mix


@dataclass(frozen=True, kw_only=True)
class Versions:
    """What became of a bundle's versions of a dataset.

    Attributes:
        rows: The version here for each of them.
        before: The version that was in force until now, unless the dataset is new.
        newest: The one that is in force now.
        up_to_date: The digests of those that were not made in ignorance of `before`.
    """

    rows: list[DatasetVersionRow]
    before: DatasetVersionRow | None
    newest: DatasetVersionRow
    up_to_date: set[str]


def is_from_code(version: c.Version) -> bool:
    """Whether a program states its samples, as for a workflow, a robustness plan or a batch."""
    info = version.bulk.info
    return "records" in version.bulk.frames or "source" in info or "has_output_files" in info


def add_versions(arrival: Arrival, bundle: Bundle) -> Versions:
    """Add the versions that are new, and put the right one in force.

    Raises:
        SlicewiseError: If both sides have changed the ground truth, and that cannot be merged. Or
            if a push drops samples, unconfirmed.
    """
    session, home, given = arrival.session, arrival.home, arrival.given.versions
    earlier = datasets.versions(session, home.id)
    ours = [Stamp(bulk.digest_of(session, row.bulk_id), row.created_at) for row in earlier]
    lineage = Lineage(ours, _stamps(given))
    rows, up_to_date = [], {str(each.contents) for each in ours[-1:]}
    for version, place in zip(given, lineage.places_here(), strict=True):
        if place is None:
            row = _add(arrival, version, "files", **bundle.stored(session, version.bulk))
            if ours and Lineage(ours, _stamps([version])).follows:
                up_to_date.add(version.bulk.digest)
        else:
            row = earlier[place]
            bundle.add_confirmations(session, row.bulk_id, version.bulk)
        if version.measures is not None:
            datasets.add_image_measures(session, row.id, bundle.packed(version.measures))
        rows.append(row)

    if lineage.follows:
        newest = rows[-1]
    elif lineage.is_past:
        newest = _put_in_force(arrival, earlier[-1])
    else:
        shared = None if lineage.shared is None else earlier[lineage.shared]
        newest = _reconciled(arrival, shared, earlier[-1], rows[-1])
    digest = bulk.digest_of(session, newest.bulk_id)
    if ours and digest != ours[-1].contents:
        _check_no_sample_is_dropped(arrival, earlier[-1], newest)
        _check_weights_are_kept(arrival, earlier[-1], newest)
        _check_embeddings_are_kept(arrival, earlier[-1], newest)
        arrival.changes.append(f"{quoted(home.name)} is now at version {newest.version}.")
    before = earlier[-1] if earlier else None
    return Versions(rows=rows, before=before, newest=newest, up_to_date=up_to_date | {digest})


def _stamps(held: list[c.Version]) -> list[Stamp]:
    """Return all the sender's versions up to the last that the bundle holds."""
    stamps: list[Stamp] = []
    for version in held:
        stamps += [Stamp(digest, None) for digest in version.after[len(stamps) :]]
        stamps.append(Stamp(version.bulk.digest, version.created_at))
    return stamps


def _add(arrival: Arrival, given: Any, copied: str, **more: Any) -> DatasetVersionRow:
    number = len(datasets.versions(arrival.session, arrival.home.id)) + 1
    return arrival.add(DatasetVersionRow, given, copied, version=number, **more)


def _put_in_force(arrival: Arrival, row: DatasetVersionRow) -> DatasetVersionRow:
    """The last version is the one in force, so one that others were added after is repeated."""
    last = datasets.versions(arrival.session, arrival.home.id)[-1]
    digests = {bulk.digest_of(arrival.session, each.bulk_id) for each in (last, row)}
    return last if len(digests) == 1 else _add(arrival, row, "files bulk_id samples")


def _reconciled(
    arrival: Arrival,
    shared: DatasetVersionRow | None,
    here: DatasetVersionRow,
    arrived: DatasetVersionRow,
) -> DatasetVersionRow:
    """Return the version to be in force, where both sides have changed the ground truth."""
    session, name, last = arrival.session, quoted(arrival.home.name), arrival.given.versions[-1]
    if "has_output_files" in last.bulk.info:  # each sharing of a batch states its inputs anew
        return arrived
    # A live test states its plan anew too, but one that was prepared by hand is someone's work.
    is_restated = "source" in last.bulk.info and not is_prepared(
        bulk.load_dataset(session, here.bulk_id, arrival.home.task)
    )
    if arrival.choices.replace or is_restated:
        arrival.notes.append(
            f"This version of {name} takes the place of another, which stays as version "
            f"{here.version}."
        )
        return arrived
    rows = [row for row in (shared, here, arrived) if row is not None]
    if all("records" in bulk.frames_in(session, row.bulk_id) for row in rows):
        return _with_both_edits(arrival, shared, here, arrived)
    raise SlicewiseError(
        f"The dataset {name} has other ground truth here. "
        + arrival.choices.other_name
        + ", or confirm that this is a correction"
        + option_hint("--replace")
        + "."
    )


def _with_both_edits(
    arrival: Arrival,
    shared: DatasetVersionRow | None,
    here: DatasetVersionRow,
    arrived: DatasetVersionRow,
) -> DatasetVersionRow:
    """Merge two edits of a dataset that is written from Python, sample by sample."""
    session, home = arrival.session, arrival.home
    sides = [bulk.load_dataset(session, row.bulk_id, home.task) for row in (here, arrived)]
    before = _parts(bulk.load_dataset(session, shared.bulk_id, home.task)) if shared else {}
    ours, theirs = map(_parts, sides)
    merged, clashes = both_edits(before, ours, theirs)
    if clashes:
        raise _clash(arrival, clashes, ours, theirs)
    if merged == theirs:
        return arrived
    if merged == ours:
        return _put_in_force(arrival, here)
    if (build := arrival.choices.build) is None:
        raise OvertakenError(
            f"The samples of {quoted(home.name)} were edited both here and there, and only their "
            "program can merge that. It does when it tests a model with SLICEWISE_URL set. "
            + arrival.choices.other_name
            + ", or confirm that the edits here are lost"
            + option_hint("--replace")
            + "."
        )
    ids = [key for kind, key in merged if kind == "sample"]
    dataset = build({key: (merged["sample", key], merged["truth", key]) for key in ids})
    for side, parts in zip(sides, (ours, theirs), strict=True):
        own = [key[1] for key in merged if key[0] == "column" and parts.get(key) == merged[key]]
        dataset = replace(dataset, metadata=with_earlier_columns(dataset, side, only=own))
        if _EMBEDDINGS in merged and parts.get(_EMBEDDINGS) == merged[_EMBEDDINGS]:
            dataset = with_earlier_embeddings(dataset, side)
    packed = bulk.pack_dataset(dataset)
    return datasets.add_version(session, home.id, packed, samples=len(dataset), files=[])


def _parts(dataset: Dataset) -> _Parts:
    """Split a dataset into what can be edited on its own. Columns may be uploaded in the app."""
    parts: _Parts = {}
    for key, (sample, truth) in records_in(dataset, slice(None)).items():
        parts["sample", key], parts["truth", key] = sample, truth
    for name in dataset.metadata.columns.difference(dataset.info["own_columns"]):
        parts["column", name] = dataset.metadata[name].set_axis(dataset.ids).dropna().to_dict()
    if dataset.embeddings is not None:
        parts[_EMBEDDINGS] = dataset.embeddings.digest
    return parts


def _clash(
    arrival: Arrival, clashes: list[tuple[str, str]], ours: _Parts, theirs: _Parts
) -> ClashError:
    kind, key = first = clashes[0]
    if kind == "column":
        finding = f"The column {quoted(key)} has other values"
    elif first == _EMBEDDINGS:
        finding = "The embeddings differ"
    else:
        sample = in_words(json.loads((theirs | ours)["sample", key]))
        finding = f"The sample {quoted(sample)} has other metadata"
        if kind == "truth":
            values = [quoted(in_words(json.loads(e.get(first, "null")))) for e in (ours, theirs)]
            finding = f"The sample {quoted(sample)} has the ground truth {' or '.join(values)}"
    if others := len(clashes) - 1:
        finding += f", and there is no agreement on {counted(others, 'more edit')} either"
    return ClashError(
        f"{quoted(arrival.home.name)} was edited both here and there, in ways that clash. "
        f"{finding}. Edit one side so that they agree, or confirm that all of yours replaces the "
        "other" + option_hint("--replace") + "."
    )


def _check_weights_are_kept(
    arrival: Arrival, before: DatasetVersionRow, after: DatasetVersionRow
) -> None:
    """Refuse a push that changes the sample weights, since other weights could flatter a model."""
    session, home, rows = arrival.session, arrival.home, (before, after)
    infos = (bulk.info_of(session, row.bulk_id) for row in rows)
    if not arrival.choices.keeps_rules or not any("weight_column" in info for info in infos):
        return
    if change := weights_change(*(bulk.load_dataset(session, r.bulk_id, home.task) for r in rows)):
        raise SlicewiseError(
            f"This would change the sample weights of {quoted(home.name)}, for everybody's models. "
            f"{change} Confirm that" + option_hint("--replace") + "."
        )


def _check_embeddings_are_kept(
    arrival: Arrival, before: DatasetVersionRow, after: DatasetVersionRow
) -> None:
    """Refuse a push that replaces or drops embeddings, since other ones could hide a regression."""
    session, home = arrival.session, arrival.home
    if not arrival.choices.keeps_rules or bulk.EMBEDDINGS not in bulk.frames_in(
        session, before.bulk_id
    ):
        return
    old, new = (bulk.load_dataset(session, row.bulk_id, home.task) for row in (before, after))
    if (change := embeddings_change(old, new)).overwrites:
        raise SlicewiseError(
            f"This would change the embeddings of {quoted(home.name)}, for everybody's models. "
            f"{change.sentence} Confirm that" + option_hint("--replace") + "."
        )


def _check_no_sample_is_dropped(
    arrival: Arrival, before: DatasetVersionRow, after: DatasetVersionRow
) -> None:
    """Dropping the hard samples would loosen every suite. A plan or a batch chooses its own."""
    info = arrival.given.versions[-1].bulk.info
    if not arrival.choices.keeps_rules or "source" in info or "has_output_files" in info:
        return
    old, new = (bulk.load_frame(arrival.session, r.bulk_id, "ids")["id"] for r in (before, after))
    if dropped := int((~old.isin(new)).sum()):
        raise SlicewiseError(
            f"This ground truth lacks {counted(dropped, 'sample')} of {quoted(arrival.home.name)}, "
            "on which nobody's model would be tested any more. Confirm that"
            + option_hint("--replace")
            + "."
        )
