"""Test cases that count only some of an image's objects, such as the small ones.

Such a test case moves the other objects from `bboxes` to `ignored_bboxes`. A row of a dataset has
one ground truth, so the test case gets a *copy*: a row whose id is the sample's with a suffix.
Copies share the sample's inference. The whole suite leaves out a row that another one covers, and
intervals treat all the rows of an image as one group.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from slicewise.core.model.data import Record, Records

_COPY = re.compile(r"([0-9a-f]{16})~[0-9a-f]{8}")
_LISTS, _COUNT = ("bboxes", "ignored_bboxes"), "n_bboxes"


def sample_of(key: str) -> str:
    """Return the id of the sample that a row is a copy of, or else the row's own id."""
    return found[1] if "~" in key and (found := _COPY.fullmatch(key)) else key


def can_ignore_objects(truth: str) -> bool:
    """Return whether a ground truth, as JSON, has lists of objects and of ignored ones."""
    return _LISTS[1] in truth and _pooled(truth) is not None  # the first test only saves parsing


def with_copies(case: str, records: Records, known: Records, held: Collection[str]) -> Records:
    """Return a test case's records by the ids of their rows, which are copies where needed.

    Args:
        case: The test case's name.
        records: Its records, by sample id.
        known: The records that the dataset has, by row id.
        held: The ids of the rows that the test case holds now.
    """
    suffix = "~" + hashlib.blake2b(case.encode(), digest_size=4).hexdigest()
    rows = {}
    for key, record in records.items():
        differs = key in known and known[key][1] != record[1]
        is_copy = differs and (key + suffix in held or _has_same_objects(record, known[key]))
        rows[key + suffix if is_copy else key] = record
    return rows


def covering_rows(records: Records) -> list[str]:
    """Return for each row the ids, between spaces, of its image's rows that count all that it does.

    Of two rows that ignore the same objects, the earlier covers the later.
    """
    by_sample: dict[str, list[str]] = defaultdict(list)
    for key in records:
        by_sample[sample_of(key)].append(key)
    covering = {}
    for keys in (each for each in by_sample.values() if len(each) > 1):
        ignored = [_ignored(records[key][1]) for key in keys]
        for at, (key, own) in enumerate(zip(keys, ignored, strict=True)):
            covering[key] = " ".join(
                keys[place]
                for place, other in enumerate(ignored)
                if other < own or (other == own and place < at)
            )
    return [covering.get(key, "") for key in records]


def _ignored(text: str) -> set[str]:
    """Return the objects that a ground truth ignores, each as JSON."""
    objects = (json.loads(text) or {}).get("ignored_bboxes") or ()
    return {json.dumps(each, sort_keys=True) for each in objects}


def _has_same_objects(one: Record, other: Record) -> bool:
    """Return whether two ground truths of an image differ only in which objects they ignore."""
    pooled = _pooled(one[1])
    return pooled is not None and pooled == _pooled(other[1]) and "locator" in json.loads(one[0])


def _pooled(text: str) -> tuple[list[str], dict[str, Any]] | None:
    """Return a ground truth's objects, ignored or not, and its other fields, if it has objects."""
    truth = json.loads(text)
    if not isinstance(truth, dict) or not all(isinstance(truth.get(n), list) for n in _LISTS):
        return None
    objects = sorted(json.dumps(each, sort_keys=True) for name in _LISTS for each in truth[name])
    return objects, {name: each for name, each in truth.items() if name not in (*_LISTS, _COUNT)}
